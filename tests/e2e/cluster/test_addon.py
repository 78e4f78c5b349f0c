import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._addon import resource
from tests.support.modules import fails, succeeds

CNI = {"cluster_name": "ci", "name": "vpc-cni", "resolve_conflicts": "OVERWRITE"}
DNS = {"cluster_name": "ci", "name": "coredns", "resolve_conflicts": "OVERWRITE"}


@pytest.mark.main
def test_an_addon_is_installed_changed_and_removed(account, bare_cluster):
    identity = [{"service_account": "aws-node", "role_arn": account.role("cni", "pods.eks.amazonaws.com")}]
    task = {**CNI, "configuration": {"env": {"WARM_IP_TARGET": "2"}}, "pod_identity": identity, "tags": {"a": "1"}}
    planned = succeeds("eks_addon", check_mode=True, **task)
    assert planned["changed"] and account.calls.writes == []
    installed = succeeds("eks_addon", **task)
    assert (installed["status"], installed["diff"]) == ("ACTIVE", planned["diff"])
    assert not succeeds("eks_addon", **{**task, "configuration": "env:\n  WARM_IP_TARGET: '2'\n"})["changed"]
    assert not succeeds("eks_addon", **CNI)["changed"]

    changed = succeeds("eks_addon", version="latest", configuration={}, pod_identity=[], tags={"b": "2"}, **CNI)
    assert changed["changes"] == [f"changing {what}" for what in ("version", "configuration", "pod_identity", "tags")]
    assert changed["addon_version"] != installed["addon_version"] and changed["tags"] == {"b": "2"}
    assert not succeeds("eks_addon", version="default", **CNI)["changed"], "default does not step back"

    assert succeeds("eks_addon", state="absent", **CNI)["changed"]
    assert not succeeds("eks_addon", state="absent", **CNI)["changed"]
    assert account.calls.writes.operations == [
        "CreateAddon",
        "UpdateAddon",
        "TagResource",
        "UntagResource",
        "DeleteAddon",
    ]


def test_only_a_stated_default_follows_the_cluster(bare_cluster):
    old = succeeds("eks_addon", **CNI)["addon_version"]
    succeeds("eks_cluster", name="ci", version="1.34")
    assert not succeeds("eks_addon", **CNI)["changed"]
    assert succeeds("eks_addon", version="default", **CNI)["addon_version"] != old


def test_a_conflict_names_the_way_out_which_then_works(account, bare_cluster):
    refused = fails("eks_addon", cluster_name="ci", name="vpc-cni")
    assert "ConfigurationConflict" in refused["msg"] and "OVERWRITE" in refused["msg"]
    assert succeeds("eks_addon", **CNI)["status"] == "ACTIVE"
    assert [call.params["preserve"] for call in account.calls.named("DeleteAddon")] == [True]


def test_a_failed_update_or_deletion_is_reported_and_tried_again(account, bare_cluster):
    succeeds("eks_addon", **CNI)
    account.faults.fail_next_update(code="AdmissionRequestDenied", message="A webhook said no.")
    assert "A webhook said no." in fails("eks_addon", version="latest", **CNI)["msg"]
    assert succeeds("eks_addon", version="latest", **CNI)["status"] == "ACTIVE"
    account.faults.fail_next_delete(code="InternalFailure", message="Try later.")
    assert "could not be deleted. InternalFailure: Try later." in fails("eks_addon", state="absent", **CNI)["msg"]
    assert succeeds("eks_addon", state="absent", **CNI)["changed"]


def test_degraded_fails_only_the_task_that_changed_the_addon(bare_cluster, monkeypatch):
    monkeypatch.setattr(resource, "DEGRADED_GRACE_SECONDS", 0.0)
    assert "InsufficientNumberOfReplicas" in fails("eks_addon", **DNS)["msg"]
    assert "DEGRADED" in succeeds("eks_addon", **DNS)["warnings"][0]
    allowed = succeeds("eks_addon", version="latest", allow_degraded=True, **DNS)
    assert allowed["changed"] and "DEGRADED" in allowed["warnings"][-1]


def test_one_bad_entry_stops_the_whole_list(account, bare_cluster):
    good = {"name": "eks-pod-identity-agent"}
    for bad, cause in [
        ({"name": "core-dns"}, "no add-on named core-dns"),
        ({"name": "coredns", "version": "v0.1"}, "no version v0.1"),
        ({"name": "coredns", "config": {}}, "Entry 2 of addons is not valid: config"),
    ]:
        assert cause in fails("eks_addons", cluster_name="ci", addons=[good, bad])["msg"]
    assert account.calls.writes == []


def test_every_failure_of_a_list_is_told_and_the_rest_is_installed(account, bare_cluster):
    account.faults.lose_reply("eks", "CreateAddon")
    names = ["vpc-cni", "kube-proxy", "eks-pod-identity-agent"]
    failed = fails("eks_addons", cluster_name="ci", addons=[{"name": name} for name in names])
    assert "vpc-cni is CREATE_FAILED" in failed["msg"] and "kube-proxy is CREATE_FAILED" in failed["msg"]
    assert failed["changed"] and bare_cluster.addon("eks-pod-identity-agent")["status"] == "ACTIVE"


def test_a_missing_cluster_is_an_error_only_when_something_would_be_installed(account):
    assert "no EKS cluster named ci" in fails("eks_addon", **CNI)["msg"]
    assert succeeds("eks_addon", check_mode=True, **CNI)["changed"]
    assert not succeeds("eks_addon", state="absent", **CNI)["changed"]
