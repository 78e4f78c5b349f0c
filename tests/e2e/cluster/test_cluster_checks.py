"""What eks_cluster refuses before its first write."""

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._cluster import preflight
from ansible_collections.nodeready.aws.plugins.module_utils._cluster.network import subnets_vpc
from ansible_collections.nodeready.aws.plugins.module_utils._cluster.spec import parse_cluster
from ansible_collections.nodeready.aws.plugins.module_utils._cluster.versions import default_version
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import NodereadyError
from tests.support.gateways import add_nat_gateway
from tests.support.modules import fails, succeeds

from .predicting import checking_aws


@pytest.fixture
def new(account):
    return {"name": "ci", "role_arn": account.cluster_role(), "subnets": account.subnets, "version": "1.35"}


def refusal(sandbox, **task):
    """Return the findings of a task that is refused alike in check mode and for real, having written nothing."""
    sandbox.calls.clear()
    planned, real = (fails("eks_cluster", check_mode=mode, tags={"a": "b"}, **task) for mode in (True, False))
    assert (planned, real["changed"], sandbox.calls.writes) == (real, False, [])
    errors = (finding for finding in real["findings"] if finding["severity"] == "error")
    return {(finding["code"], finding["object"]): finding["message"] for finding in errors}


def codes(sandbox, **task):
    return sorted(code for code, _ in refusal(sandbox, **task))


def map_in_aws_auth(cluster, **data):
    metadata = {"name": "aws-auth", "namespace": "kube-system"}
    texts = {key: yaml.safe_dump(entries) for key, entries in data.items()}
    cluster.kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": texts})


def test_a_version_that_is_not_offered_is_refused_from_either_source(account, new):
    assert codes(account, **{**new, "version": "1.99"}) == ["version_not_offered"]
    account.faults.deny("eks", "DescribeClusterVersions")
    account.create_cluster("newest", version="1.36")
    assert codes(account, name="newest", version="1.37") == ["version_not_offered"]
    assert succeeds("eks_cluster", **new)["findings"] == []


def test_all_unusable_roles_and_keys_are_named_at_once(account, new):
    task = {
        **new,
        "role_arn": account.node_role(),
        "auto_mode": True,
        "auto_mode_node_role_arn": "arn:aws:iam::999999999999:role/nodes",
        "encryption_key_arn": account.client("kms", region="eu-west-1").create_key()["KeyMetadata"]["Arn"],
    }
    assert codes(account, **task) == ["key_unusable", "role_of_other_account", "role_untrusted"]
    assert codes(account, **{**new, "role_arn": new["role_arn"].replace("role/", "role/path/")}) == ["role_missing"]


def test_a_missing_role_is_refused_but_assumed_in_check_mode(account, new):
    task = {**new, "role_arn": new["role_arn"] + "-typo"}
    account.calls.clear()
    assert succeeds("eks_cluster", check_mode=True, **task)["warnings"] == []
    assert fails("eks_cluster", **task)["findings"][0]["code"] == "role_missing"
    assert account.calls.writes == []


def test_a_bad_key_or_node_role_stops_the_upgrade_before_it(account, bare_cluster):
    kms = account.client("kms")
    disabled = kms.create_key()["KeyMetadata"]["Arn"]
    kms.disable_key(KeyId=disabled)
    signing = kms.create_key(KeySpec="ECC_NIST_P256", KeyUsage="SIGN_VERIFY")["KeyMetadata"]["Arn"]
    missing = f"{disabled.partition('/')[0]}/1234abcd-12ab-34cd-56ef-1234567890ab"
    for key, cause in ((disabled, "Disabled"), (signing, "ECC_NIST_P256"), (missing, "no such key")):
        (message,) = refusal(account, name="ci", version="1.34", encryption_key_arn=key).values()
        assert cause in message
    auto_mode = {"auto_mode": True, "auto_mode_node_role_arn": account.cluster_role()}
    assert codes(account, name="ci", version="1.34", **auto_mode) == ["role_untrusted"]
    assert bare_cluster.describe()["version"] == "1.33"


def test_a_caller_without_the_optional_reads_is_told_what_was_skipped(account, new):
    user = account.add_user("ops", ["eks:DescribeCluster", "eks:CreateCluster", "ec2:DescribeSubnets", "iam:PassRole"])
    key = account.client("kms").create_key()["KeyMetadata"]["Arn"]
    keys = {"access_key": user.access_key, "secret_key": user.secret_key}
    made = succeeds("eks_cluster", encryption_key_arn=key, **new, **keys)
    assert made["status"] == "ACTIVE"
    assert [" was skipped. " in warning for warning in made["warnings"]] == [True] * 4
    account.calls.clear()
    (warning,) = succeeds("eks_cluster", encryption_key_arn=key, **new, **keys)["warnings"]
    assert "support was skipped" in warning
    assert set(account.calls.operations) == {"DescribeCluster", "DescribeClusterVersions"}


def test_an_upgrade_waits_for_trailing_groups(account, bare_cluster):
    bare_cluster.add_nodegroup("old")
    succeeds("eks_cluster", name="ci", version="1.34")
    assert list(refusal(account, name="ci", version="1.35")) == [("nodegroup_version_behind", "Nodegroup/old")]


def test_mode_api_is_refused_until_everyone_in_aws_auth_has_an_entry(sandbox, cluster):
    developers, nodes = sandbox.add_role_session("developers"), sandbox.node_role()
    map_in_aws_auth(
        cluster,
        mapRoles=[{"rolearn": developers.iam_arn, "groups": ["dev"]}, {"rolearn": nodes, "groups": ["system:nodes"]}],
        mapUsers=[{"userarn": sandbox.owner.arn, "groups": ["system:masters"]}],
    )
    task = {"name": cluster.name, "authentication_mode": "API"}
    assert codes(sandbox, **task) == ["access_entry_missing"] * 2
    cluster.grant_access(developers)
    (message,) = refusal(sandbox, **task).values()
    assert "The nodes with that role" in message
    done = succeeds("eks_cluster", ignore=[{"code": "access_entry_missing", "object": nodes.split("/")[-1]}], **task)
    assert done["access_config"]["authentication_mode"] == "API" and any(each["ignored"] for each in done["findings"])


def test_the_entries_that_eks_should_make_are_confirmed_before_the_last_switch(sandbox):
    cluster = sandbox.create_cluster("ci", version="1.35", accessConfig={"authenticationMode": "CONFIG_MAP"})
    cluster.add_nodegroup("general", size=1)
    assert succeeds("eks_cluster", check_mode=True, name="ci", authentication_mode="API")["findings"] == []

    late = [{"userarn": sandbox.add_user("late").arn, "groups": ["dev"]}]
    sandbox.faults.after_write(lambda call: map_in_aws_auth(cluster, mapUsers=late), operation="UpdateClusterConfig")
    refused = fails("eks_cluster", name="ci", authentication_mode="API")
    assert [finding["object"] for finding in refused["findings"]] == ["User/late"]
    assert cluster.describe()["accessConfig"]["authenticationMode"] == "API_AND_CONFIG_MAP"


def test_auto_mode_nodes_that_run_pods_are_not_terminated_unasked(sandbox, cluster):
    task = {"name": cluster.name}
    succeeds("eks_cluster", auto_mode=True, auto_mode_node_role_arn=sandbox.node_role(), **task)
    for pool in ("system", "general-purpose"):
        cluster.add_node(pool, labels={"eks.amazonaws.com/compute-type": "auto", "karpenter.sh/nodepool": pool})
    cluster.kube.delete("Deployment", "coredns", "kube-system")
    cluster.kube.wait_until(lambda: not cluster.kube.list("Pod", "kube-system", labelSelector="k8s-app=kube-dns"))
    spec = {"nodeName": "general-purpose", "containers": [{"name": "web", "image": "web"}]}
    cluster.kube.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "default"}, "spec": spec}
    )
    for change in ({"auto_mode": False}, {"auto_mode_node_pools": ["system"]}):
        assert "default/web" in refusal(sandbox, **task, **change)["auto_mode_nodes_in_use", "NodePool/general-purpose"]
    assert succeeds("eks_cluster", auto_mode_node_pools=["general-purpose"], **task)["changed"]
    off = succeeds("eks_cluster", auto_mode=False, ignore=[{"code": "auto_mode_nodes_in_use"}], **task)
    assert not off["compute_config"]["enabled"]


def test_ranges_that_leave_out_serving_nodes_are_refused(sandbox, cluster):
    cluster.add_node("private")
    limited = {"name": cluster.name, "public_access_cidrs": ["203.0.113.0/24"]}
    assert "nodes can join only if" in succeeds("eks_cluster", check_mode=True, **limited)["warnings"][0]

    address = add_nat_gateway(sandbox, sandbox.subnets[0]).address
    (message,) = refusal(sandbox, **limited).values()
    assert address in message
    assert succeeds("eks_cluster", name=cluster.name, public_access_cidrs=[f"{address}/32"])["changed"]
    assert codes(sandbox, **limited) == ["endpoint_locks_out_nodes"]

    own = {"status": {"addresses": [{"type": "ExternalIP", "address": "203.0.113.7"}]}}
    cluster.kube.patch(cluster.kube.path("Node", "private"), own, subresource="status")
    assert succeeds("eks_cluster", check_mode=True, **limited)["changed"]
    private = {"endpoint_private_access": True, "endpoint_public_access": False}
    closed = succeeds("eks_cluster", name=cluster.name, ignore=["extended_support"], **private)
    assert ["may lose access" in warning for warning in closed["warnings"]] == [True]


def test_tags_fit_the_limit_before_anything_changes(account):
    cluster = account.create_cluster("ci", version="1.33", tags={f"old{n}": "" for n in range(40)})
    task = {"name": "ci", "version": "1.34", "tags": {f"new{n}": "" for n in range(40)}}
    assert "would have 80 tags" in fails("eks_cluster", **task)["msg"]
    assert "reserves" in fails("eks_cluster", name="ci", version="1.34", tags={"AWS:x": "y"})["msg"]
    assert cluster.describe()["version"] == "1.33"
    assert succeeds("eks_cluster", purge_tags=True, **task)["tags"] == task["tags"]
    assert succeeds("eks_cluster", name="ci", state="absent", tags={"aws:x": "y"})["changed"]


def test_deleting_what_is_not_there_says_where_it_looked(account):
    result = succeeds("eks_cluster", name="typo", state="absent")
    assert not result["changed"] and f"typo in us-east-2 of account {account.account_id}" in result["msg"]


def test_the_checks_of_a_whole_run_accept_only_planned_roles(account, new):
    aws, role = checking_aws(0), new["role_arn"] + "-planned"
    wanted = parse_cluster({**new, "role_arn": role})
    preflight.check_cluster(aws, wanted, None, planned=[role])
    with pytest.raises(NodereadyError, match="role_missing"):
        preflight.check_cluster(aws, wanted, None, planned=[])
    with pytest.raises(NodereadyError, match=r"does not offer Kubernetes 1\.99"):
        preflight.require_offered_version(aws, "1.99")
    assert (default_version(aws), subnets_vpc(aws, account.subnets)) == ("1.35", account.vpc_id)
    account.faults.deny()
    assert (default_version(aws), subnets_vpc(aws, account.subnets), aws.context.reporter.warnings) == (None, None, [])
