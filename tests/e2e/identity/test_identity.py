"""Pod Identity and IRSA: a role that only one service account may assume, and nothing left when it goes."""

import json
from pathlib import Path

import pytest

from tests.support.modules import fails, run_module, succeeds

from .support import APP, READ, account, associated, codes, identities, identity, launch_as_karpenter, refused

POLICY = Path(__file__).resolve().parents[3] / "docs/permissions/identities-policy.json"
ROLE_ANNOTATION = "eks.amazonaws.com/role-arn"


def attached(sandbox, arn):
    listed = sandbox.client("iam").list_attached_role_policies(RoleName=arn.rpartition("/")[2])["AttachedPolicies"]
    return [each["PolicyName"] for each in listed]


@pytest.mark.main
def test_an_identity_comes_changes_and_goes(sandbox, bare):
    before, options = account(sandbox), {**APP, "inline_policy": [READ], "policies": ["AmazonS3ReadOnlyAccess"]}
    sandbox.calls.clear()
    planned = identity(check_mode=True, **options)
    assert sandbox.calls.writes == []
    made = identity(**options)
    assert (made["changes"], associated(sandbox)) == (planned["changes"], ["shop/catalog"])
    assert "identity_agent_missing" in codes(made)
    role = sandbox.client("iam").get_role(RoleName=made["role_arn"].rpartition("/")[2])["Role"]
    trust = json.dumps(role["AssumeRolePolicyDocument"])
    assert all(word in trust for word in ("pods.eks.amazonaws.com", '"shop"', '"catalog"', "cluster/ci"))
    assert not identity(**{**options, "inline_policy": json.dumps({"Statement": [READ]})})["changed"]
    assert identity(**APP, inline_policy=[READ])["changed"] and attached(sandbox, made["role_arn"]) == []
    assert identity(**APP, inline_policy=[READ], role_name="catalog")["role_arn"].endswith("role/catalog")
    assert account(sandbox) - before == {"catalog"}
    assert identity(**APP, state="absent")["changed"] and not identity(**APP, state="absent")["changed"]
    assert (account(sandbox), associated(sandbox)) == (before, [])


def test_what_could_not_work_is_refused_before_any_write(sandbox, bare):
    other = sandbox.role("other", "ec2.amazonaws.com", [])
    assert codes(refused(sandbox, **APP, role_arn=other))[0] == "identity_role_untrusted"
    elsewhere = "arn:aws:iam::111122223333:role/app"
    assert codes(refused(sandbox, **APP, role_arn=elsewhere))[0] == "identity_role_missing"
    assert "policy_missing" in codes(refused(sandbox, **APP, policies=["AmazonS3ReadOnly"]))
    iam, document = sandbox.client("iam"), json.dumps({"Version": "2012-10-17", "Statement": [READ]})
    eleven = [iam.create_policy(PolicyName=f"p{n}", PolicyDocument=document)["Policy"]["Arn"] for n in range(11)]
    assert "too_many_policies" in codes(refused(sandbox, **APP, policies=eleven))
    assert "did not make it" in refused(sandbox, **APP, role_name="other", inline_policy=[READ])["msg"]
    assert "Did you mean karpenter?" in refused(sandbox, preset="karpentr")["msg"]
    irsa = {"method": "irsa", "create_service_account": False, "inline_policy": [READ]}
    assert "oidc_provider_missing" in codes(refused(sandbox, **APP, **irsa))


def test_what_is_not_listed_is_named_and_goes_only_with_purge(sandbox, bare):
    theirs = sandbox.role("theirs", "pods.eks.amazonaws.com", [])
    before, eks = account(sandbox), sandbox.client("eks")
    eks.create_pod_identity_association(clusterName="ci", namespace="old", serviceAccount="app", roleArn=theirs)
    identities([{"preset": "external_dns"}, {"preset": "cert_manager"}])
    kept = identities([{"preset": "cert_manager"}])
    assert (kept["changed"], kept["unlisted"]) == (False, ["external-dns/external-dns", "old/app"])
    assert identities([{"preset": "cert_manager"}], purge=True)["purged"] == kept["unlisted"]
    assert (associated(sandbox), len(account(sandbox) - before)) == (["cert-manager/cert-manager"], 1)
    assert "theirs" in account(sandbox)


def test_a_new_identity_says_what_its_pods_will_miss(sandbox, ci):
    spec = {"containers": [{"name": "main", "image": "app"}], "serviceAccountName": "catalog"}
    app = {"namespace": "default", "service_account": "catalog", "inline_policy": [READ]}
    identity(**app, create_service_account=True)
    ci.kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": spec}, namespace="default")
    assert "identity_in_use" in codes(fails("eks_pod_identity", cluster_name="ci", state="absent", **app))
    identity(**app, state="absent", ignore=["identity_in_use"])
    pods = sandbox.role("pods", "eks-fargate-pods.amazonaws.com", [])
    sandbox.client("eks").create_fargate_profile(
        clusterName="ci", fargateProfileName="all", podExecutionRoleArn=pods, selectors=[{"namespace": "def*"}]
    )
    assert {"pods_need_restart", "identity_on_fargate"} <= set(codes(identity(**app)))


def test_irsa_annotates_an_account_that_helm_can_take_over(sandbox, ci, tmp_path):
    before = account(sandbox)
    provider = succeeds("eks_oidc_provider", cluster_name="ci")
    assert provider["issuer"] == ci.describe()["identity"]["oidc"]["issuer"]
    assert not succeeds("eks_oidc_provider", cluster_name="ci")["changed"]
    irsa = {**APP, "method": "irsa", "inline_policy": [READ], "helm_release": "catalog"}
    made = identity(**irsa)
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: app\nversion: 1.0.0\n")
    (tmp_path / "templates/a.yaml").write_text("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: catalog}\n")
    ci.helm("install", "catalog", tmp_path, "--namespace", "shop", check=True)

    def role():
        return ci.kube.get("ServiceAccount", "catalog", "shop")["metadata"]["annotations"].get(ROLE_ANNOTATION)

    assert role() == made["role_arn"] and not identity(**irsa)["changed"]
    assert codes(fails("eks_oidc_provider", cluster_name="ci", state="absent")) == ["oidc_provider_in_use"]
    identity(**APP, inline_policy=[READ])
    assert (role(), associated(sandbox)) == (None, ["shop/catalog"])
    identities(state="absent")
    succeeds("eks_oidc_provider", cluster_name="ci", state="absent")
    assert account(sandbox) == before


def test_an_account_that_kubernetes_would_refuse_stops_the_role_too(sandbox, ci):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}}
    ci.kube.apply({**quota, "spec": {"hard": {"count/serviceaccounts": "0"}}}, namespace="default")
    app = {"namespace": "default", "service_account": "app", "inline_policy": [READ], "create_service_account": True}
    assert "service_account_refused" in codes(refused(sandbox, **app))


def test_karpenters_tags_go_only_where_nobody_has_chosen_and_leave_with_it(sandbox, bare):
    ec2, (first, second, *rest) = sandbox.client("ec2"), sandbox.subnets

    def tagged():
        found = ec2.describe_tags(Filters=[{"Name": "key", "Values": ["karpenter.sh/discovery"]}])["Tags"]
        return {each["ResourceId"]: each["Value"] for each in found if each["ResourceId"].startswith("subnet-")}

    ec2.create_tags(Resources=[first], Tags=[{"Key": "karpenter.sh/discovery", "Value": "other"}])
    assert "select subnets by their ids" in " ".join(identity(preset="karpenter")["warnings"])
    assert tagged() == {first: "other", **dict.fromkeys((second, *rest), "ci")}
    identity(preset="karpenter", state="absent")
    assert tagged() == {first: "other"}
    ec2.create_tags(Resources=[first], Tags=[{"Key": "karpenter.sh/discovery", "Value": "ci"}])
    for state in ("present", "absent"):
        identity(preset="karpenter", state=state)
        assert tagged() == {first: "ci"}
    assert "subnet-0" in refused(sandbox, preset="karpenter", node_subnets=["subnet-0"])["msg"]


def test_karpenter_gets_all_its_parts_and_leaves_none_under_the_documented_policy(sandbox, bare, monkeypatch):
    before = account(sandbox)
    sandbox.demand_implicit_actions()
    for name, value in sandbox.add_user("pipeline", POLICY.read_text()).env.items():
        monkeypatch.setenv(name, value)
    parts = identity(preset="karpenter", tags={"team": "a"})["karpenter"]
    entry = sandbox.client("eks").describe_access_entry(clusterName="ci", principalArn=parts["node_role_arn"])
    assert entry["accessEntry"]["type"] == "EC2_LINUX"
    targets = [sandbox.client("events").list_targets_by_rule(Rule=each)["Targets"] for each in parts["rules"]]
    assert [each["Arn"] for (each,) in targets] == [parts["queue_arn"]] * 5
    assert not identity(preset="karpenter", tags={"team": "a"})["changed"]

    instance = launch_as_karpenter(sandbox, parts["node_role_name"], sandbox.subnets[0])
    assert "karpenter_nodes_left" in codes(refused(sandbox, preset="karpenter", state="absent"))
    sandbox.client("eks").delete_cluster(name="ci")
    assert f"terminate Karpenter's instances {instance}" in identities(state="absent")["changes"]
    assert account(sandbox) == before


@pytest.mark.parametrize("fault", ["lose_reply", "deny"])
def test_a_fault_at_any_write_is_mended_by_the_next_run(sandbox, bare, fault):
    before, options = account(sandbox), {"cluster_name": "ci", "preset": "karpenter", "settle_seconds": 0}
    sandbox.calls.clear()
    identity(preset="karpenter")
    whole, making = account(sandbox), {(call.service, call.operation) for call in sandbox.calls.writes}
    sandbox.calls.clear()
    identity(preset="karpenter", state="absent")
    removing = {(call.service, call.operation) for call in sandbox.calls.writes}
    for state, writes, end in (("present", making, whole), ("absent", removing, before)):
        for service, operation in sorted(writes):
            identity(preset="karpenter", state="absent" if state == "present" else "present")
            injected = getattr(sandbox.faults, fault)(service, operation, calls=1)
            run_module("eks_pod_identity", state=state, **options)
            identity(preset="karpenter", state=state)
            assert (injected.hits, account(sandbox)) == (1, end), operation


def test_a_purge_against_a_misspelt_cluster_fails(sandbox, bare):
    assert (
        "no EKS cluster named cii"
        in fails("eks_pod_identities", cluster_name="cii", pod_identities=[], purge=True)["msg"]
    )
