"""Reads that lag, are throttled, or say more than a status."""

import pytest

from tests.support.modules import fails, succeeds

from ..gate.helpers import check, codes, gate, green
from ..nodegroup.tasks import warned
from .support import cured_once_shown

KEY_DISABLED = {"code": "KmsKeyDisabled", "message": "The KMS key is disabled.", "resourceIds": ["key/1"]}


def test_each_task_gets_past_reads_that_miss_what_the_one_before_made(account, tmp_path):
    account.faults.stale_reads(1.5)
    role = succeeds("eks_iam_role", cluster_name="ci", purpose="cluster")["arn"]
    succeeds("eks_cluster", name="ci", role_arn=role, subnets=account.subnets, bootstrap_self_managed_addons=False)
    for module, options in {
        "eks_addon": {"name": "vpc-cni"},
        "eks_access_entry": {"principal_arn": account.add_user("dev").arn},
        "eks_nodegroup": {"name": "general", "node_role": account.node_role()},
        "eks_kubeconfig": {"path": str(tmp_path / "config")},
    }.items():
        account.faults.error("eks", "DescribeCluster", "ResourceNotFoundException", "No cluster found.", calls=1)
        assert succeeds(module, cluster_name="ci", **options)["changed"]
    assert len(account.calls.writes.operations) == len(set(account.calls.writes.operations))


def test_a_new_group_that_one_read_misses_was_not_deleted(sandbox, cluster):
    def misses_it_once_it_was_described():
        operations = sandbox.calls.operations
        since_created = operations[operations.index("CreateNodegroup") :] if "CreateNodegroup" in operations else []
        if is_due := since_created.count("DescribeNodegroup") > 2:
            sandbox.timing.create = 0
        return is_due

    sandbox.timing.create = 1000
    missed = sandbox.faults.error(
        "eks", "DescribeNodegroup", "ResourceNotFoundException", calls=1, when=misses_it_once_it_was_described
    )
    result = succeeds("eks_nodegroup", cluster_name="test", name="general", node_role=sandbox.node_role())
    assert (result["status"], missed.hits) == ("ACTIVE", 1)


def test_a_cluster_is_deleted_although_reads_still_show_its_group(account):
    cluster = account.create_cluster("ci", kubernetes=False)
    cluster.add_nodegroup("general")
    fails("eks_cluster", name="ci", state="absent")
    account.timing.instant()
    lagging = account.faults.stale_reads(1.8)
    account.client("eks").delete_nodegroup(clusterName="ci", nodegroupName="general")
    assert succeeds("eks_cluster", name="ci", state="absent", wait=True)["changed"] and lagging.hits


def test_the_gate_does_not_miss_a_group_that_was_just_made(sandbox, cluster):
    subnets, role = sandbox.subnets, sandbox.node_role()
    gate(cluster, wait=False)  # Loads the modules, so that the next run begins within the lag.
    sandbox.faults.stale_reads(1.8)
    sandbox.client("eks").create_nodegroup(clusterName="test", nodegroupName="general", subnets=subnets, nodeRole=role)
    green(cluster, nodegroups=["general"])


@pytest.mark.timed
def test_a_call_that_only_explains_never_holds_up_a_healthy_gate(sandbox, ready_cluster):
    for spoil, action in [
        (lambda: sandbox.faults.throttle("cloudformation"), "cloudformation:ListStacks"),
        (lambda: sandbox.faults.error("cloudformation", None, "OptInRequired"), "cloudformation:ListStacks"),
        (lambda: sandbox.faults.server_error("eks", "ListAccessEntries"), "eks:ListAccessEntries"),
    ]:
        fault = spoil()
        result = gate(ready_cluster, wait_timeout=15)
        fault.clear()
        assert result["verified"] and result["elapsed"] < 8, result["msg"]
        assert action in check(result, "nodegroups")["reason"]


def test_no_node_group_is_not_final_while_other_compute_cannot_be_read(sandbox, cluster):
    sandbox.faults.throttle("eks", "ListFargateProfiles")
    assert "for an install after" in gate(cluster, wait_timeout=6)["msg"]


def test_a_webhook_that_times_out_for_a_while_is_shown_and_waited_for(ready_cluster, progress):
    webhooks = ready_cluster.webhooks
    webhooks.register("policy", webhooks.install_backend("policy", "tools"), timeoutSeconds=1)
    webhooks.behave("policy", "dropped")
    result = cured_once_shown(
        lambda: gate(ready_cluster), progress, "gave no answer", lambda: webhooks.behave("policy", "allow")
    )
    assert result["verified"]


def test_a_clusters_health_issues_are_told(ready_cluster):
    ready_cluster.set_status("ACTIVE", [KEY_DISABLED])
    assert codes(green(ready_cluster)) == ["cluster_health_issue"]
    for module in ("eks_cluster", "eks_plan"):
        assert warned(succeeds(module, name="test"), "KmsKeyDisabled (key/1): The KMS key is disabled.")
