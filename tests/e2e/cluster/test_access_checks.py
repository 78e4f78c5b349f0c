"""Changes to access entries that would lock out the caller or the nodes."""

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._access.spec import parse_entries
from ansible_collections.nodeready.aws.plugins.module_utils._access.task import predict_entries
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import NodereadyError
from tests.support.modules import fails, succeeds

from .predicting import codes, predict

ADMIN, VIEW = {"policy": "AmazonEKSClusterAdminPolicy"}, {"policy": "AmazonEKSViewPolicy"}


def entry(arn, name="test", **options):
    return {"cluster_name": name, "principal_arn": arn, **options}


def predicted(*entries, mode="API_AND_CONFIG_MAP", **options):
    lines, warnings = predict(predict_entries, parse_entries(entries), authentication_mode=mode, **options)
    return list(lines.values()), warnings


def still_administers(principal):
    """Making a StorageClass is beyond every policy but the cluster admin's."""
    return succeeds("eks_storage_class", cluster_name="test", **principal.credentials)["changed"]


def map_role(cluster, arn, groups):
    data = {"mapRoles": yaml.safe_dump([{"rolearn": arn, "username": "mapped", "groups": groups}])}
    metadata = {"name": "aws-auth", "namespace": "kube-system"}
    cluster.kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def test_the_caller_keeps_its_own_access_until_it_accepts_the_loss(sandbox, cluster):
    me = sandbox.add_role_session("deployer")
    cluster.grant_access(me)
    mine = entry(me.iam_arn, **me.credentials)
    for change in (
        {"state": "absent"},
        {"access_policies": [VIEW]},
        {"access_policies": [{**ADMIN, "namespaces": ["shop"]}]},
        {"access_policies": [], "kubernetes_groups": ["unbound"], "check_mode": True},
    ):
        assert codes(fails("eks_access_entry", **mine, **change)) == ["caller_access_lost"]
    assert sandbox.calls.writes == [] and still_administers(me)
    gone = succeeds("eks_access_entry", state="absent", ignore=[{"code": "caller_access_lost"}], **mine)
    assert gone["changed"] and gone["warnings"] == []


def test_groups_count_for_what_rbac_binds_to_them(sandbox, cluster):
    me = sandbox.add_user("ops")
    cluster.grant_access(me, groups=["admins", "unbound"])
    rbac = "rbac.authorization.k8s.io"
    cluster.kube.apply(
        {
            "apiVersion": f"{rbac}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "admins"},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": rbac, "kind": "Group", "name": "admins"}],
        }
    )
    mine = entry(me.arn, **me.credentials)
    assert succeeds("eks_access_entry", access_policies=[], kubernetes_groups=["admins"], **mine)["findings"] == []
    assert "the rights of group admins" in fails("eks_access_entry", kubernetes_groups=[], **mine)["msg"]
    assert still_administers(me)


def test_a_new_entry_does_not_replace_the_callers_mapping_in_aws_auth(sandbox, cluster):
    me, stranger = sandbox.add_role_session("mapped"), sandbox.add_role_session("stranger")
    map_role(cluster, me.iam_arn, ["system:masters"])
    mine = entry(me.iam_arn, **me.credentials)
    assert "mapping in aws-auth" in fails("eks_access_entry", access_policies=[VIEW], **mine)["msg"]
    assert succeeds("eks_access_entry", access_policies=[ADMIN], **mine)["warnings"] == []
    assert succeeds("eks_access_entry", state="absent", **mine)["warnings"] == [], "aws-auth takes over again"
    assert still_administers(me)
    first = entry(stranger.iam_arn, access_policies=[VIEW], **stranger.credentials)
    assert succeeds("eks_access_entry", **first)["warnings"] == []


def test_the_entry_of_a_node_role_stays(sandbox, ready_cluster):
    nodes = entry(sandbox.node_role())
    for change in ({"state": "absent"}, {"kubernetes_groups": []}):
        result = fails("eks_access_entry", **nodes, **change)
        assert codes(result) == ["node_access_lost"] and "node group general" in result["msg"]
    assert sandbox.calls.writes == [] and ready_cluster.nodegroup("general")["status"] == "ACTIVE"
    map_role(ready_cluster, sandbox.node_role(), ["system:bootstrappers", "system:nodes"])
    assert succeeds("eks_access_entry", state="absent", **nodes)["changed"]
    assert codes(fails("eks_access_entry", **nodes)) == ["node_access_lost"], "a STANDARD entry would hide the mapping"


def test_so_does_that_of_a_self_managed_node(sandbox, cluster):
    role, iam = sandbox.node_role("own-nodes"), sandbox.client("iam")
    succeeds("eks_access_entry", **entry(role, type="EC2_LINUX"))
    assert succeeds("eks_access_entry", check_mode=True, **entry(role, state="absent"))["warnings"] == []
    profile = iam.create_instance_profile(InstanceProfileName="own")["InstanceProfile"]
    iam.add_role_to_instance_profile(InstanceProfileName="own", RoleName="own-nodes")
    launch = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1, "SubnetId": sandbox.subnets[0]}
    [instance] = sandbox.client("ec2").run_instances(IamInstanceProfile={"Arn": profile["Arn"]}, **launch)["Instances"]
    spec = {"providerID": f"aws:///us-east-2a/{instance['InstanceId']}"}
    cluster.kube.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "own"}, "spec": spec})
    assert "role of node own" in fails("eks_access_entry", **entry(role, state="absent"))["msg"]


def test_so_does_that_of_a_fargate_profile_unless_the_check_is_denied(account, bare_cluster):
    role = account.role("fargate", "eks-fargate-pods.amazonaws.com")
    succeeds("eks_access_entry", **entry(role, "ci", type="FARGATE_LINUX"))
    profile = {"fargateProfileName": "apps", "podExecutionRoleArn": role, "selectors": [{"namespace": "apps"}]}
    account.client("eks").create_fargate_profile(clusterName="ci", **profile)
    account.faults.deny("eks", "ListNodegroups")
    removal = entry(role, "ci", state="absent")
    assert "Fargate profile apps" in fails("eks_access_entry", **removal)["msg"]
    old = account.add_user("old", ["eks:DescribeCluster", "eks:*AccessEntry", "eks:ListAssociatedAccessPolicies"])
    result = succeeds("eks_access_entry", **removal, **old.credentials)
    assert result["changed"] and "was skipped" in result["warnings"][0]


def test_the_last_administrator_is_kept_and_a_list_is_judged_as_a_whole(account, bare_cluster):
    other, heir = account.add_user("other"), account.add_user("heir")
    bare_cluster.grant_access(other, namespaces=["shop"])
    removal = entry(account.owner.arn, "ci", state="absent")
    assert codes(fails("eks_access_entry", **removal, **other.credentials)) == ["last_admin_removed"]

    bare_cluster.grant_access(heir)
    assert succeeds("eks_access_entry", check_mode=True, **removal, **other.credentials)["findings"] == []
    both, accepted = [removal, entry(heir.arn, state="absent")], [{"code": "caller_access_lost"}]
    with pytest.raises(NodereadyError, match="last_admin_removed"):
        predicted(*both, ignore=accepted)
    lines, warnings = predicted(*both, entry(other.arn, access_policies=[ADMIN]), ignore=accepted)
    assert lines[1] == f"delete the access entry of {heir.arn}"
    assert lines[2].endswith("(granting AmazonEKSClusterAdminPolicy)") and "last_admin_removed" not in str(warnings)


def test_a_missing_principal_is_refused_but_check_mode_assumes_it(account, bare_cluster):
    ghost = entry(f"arn:aws:iam::{account.account_id}:user/ghost", "ci")
    assert codes(fails("eks_access_entry", **ghost)) == ["principal_missing"]
    assert succeeds("eks_access_entry", check_mode=True, **ghost)["warnings"] == []
    assert account.calls.writes == []
    foreign = entry("arn:aws:iam::999999999999:role/theirs", "ci", access_policies=[VIEW])
    assert succeeds("eks_access_entry", **foreign)["changed"]
    account.calls.clear()
    assert not succeeds("eks_access_entry", **foreign)["changed"]
    assert account.calls.operations == ["DescribeCluster", "DescribeAccessEntry", "ListAssociatedAccessPolicies"]


def test_a_prediction_without_a_cluster_tells_every_fault(account):
    ghost, dev = f"arn:aws:iam::{account.account_id}:role/ghost", account.add_user("dev").arn
    with pytest.raises(NodereadyError) as refusal:
        predicted(
            entry(account.owner.arn, access_policies=[VIEW]),
            entry(ghost),
            entry(dev, access_policies=[{"policy": "AmazonEKSVeiwPolicy"}]),
            entry(account.add_user("root").arn, kubernetes_groups=["system:masters"]),
        )
    for cause in ("[caller_access_lost]", "[principal_missing]", "Did you mean AmazonEKSViewPolicy?", "system:masters"):
        assert cause in str(refusal.value)
    good = [entry(account.owner.arn, access_policies=[ADMIN]), entry(ghost)]
    assert predicted(*good, planned_roles=[ghost]) == ([f"create the access entry of {ghost}"], [])
    assert account.calls.writes == []


def test_a_prediction_knows_the_entries_that_a_switch_of_mode_makes(sandbox):
    sandbox.create_cluster("ci", accessConfig={"authenticationMode": "CONFIG_MAP"}).add_nodegroup("general", size=1)
    dev = entry(sandbox.add_user("dev").arn, access_policies=[VIEW])
    assert predicted(dev) == ([f"create the access entry of {dev['principal_arn']}"], [])
    with pytest.raises(NodereadyError, match="takes no access entries"):
        predicted(dev, mode="CONFIG_MAP")
    with pytest.raises(NodereadyError, match="caller_access_lost"):
        predicted(entry(sandbox.owner.arn, access_policies=[VIEW]))
    with pytest.raises(NodereadyError, match="node_access_lost"):
        predicted(entry(sandbox.node_role(), state="absent"), mode="API")
