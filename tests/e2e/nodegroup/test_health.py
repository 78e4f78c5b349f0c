"""Broken is never ok, and a lasting cause ends the wait."""

import pytest

from tests.support.modules import succeeds

from .tasks import Tasks, codes, size, warned

EMPTY = {"scaling_config": size(0)}
BAD_KEY = "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state"


def test_a_failed_create_fails_every_later_run_until_it_is_recreated(tasks, sandbox):
    sandbox.faults.fail_next_nodegroup(message="Instances failed to join")
    first = tasks.fails()
    assert (first["changed"], first["status"]) == (True, "CREATE_FAILED")
    for task in ({}, {"wait": False}, {"check_mode": True}, {"ignore": [{"code": "nodegroup_failed"}]}):
        assert "Instances failed to join" in tasks.refuses(**task)["msg"]
    assert "on_failed: recreate" in first["msg"]
    assert "label_refused" in tasks.refuses(on_failed="recreate", labels={"node-role.kubernetes.io/a": "b"})["msg"]

    planned = tasks.succeeds(on_failed="recreate", check_mode=True)
    again = tasks.succeeds(on_failed="recreate")
    assert [line.split()[0] for line in again["plan"]] == ["delete", "create"]
    assert (again["plan"], again["nodes"]["ready"]) == (planned["plan"], 1)
    tasks.leaves_alone(on_failed="recreate")


def test_recreate_refuses_a_group_that_runs_workloads_or_might(tasks, cluster):
    cluster.add_nodegroup("general", 1)
    cluster.wait_for_dns()
    cluster.set_nodegroup_status("general", "CREATE_FAILED", ["NodeCreationFailure"])
    assert "it runs pod kube-system/coredns" in tasks.refuses(on_failed="recreate")["msg"]
    cluster.set_endpoint("refused")
    assert "it may run workloads" in tasks.refuses(on_failed="recreate")["msg"]


def test_a_failed_delete_says_why_and_can_be_tried_again(tasks, sandbox, cluster):
    cluster.add_nodegroup("general", 0)
    sandbox.faults.fail_next_delete(resource_ids=["sg-held"])
    failed = tasks.fails(state="absent")
    assert "Ec2SecurityGroupDeletionFailure (sg-held)" in failed["msg"]
    assert "DELETE_FAILED" in tasks.refuses(wait=False, on_failed="recreate")["msg"]
    assert tasks.succeeds(state="absent")["changed"]
    assert tasks.names() == []


def test_degraded_is_a_warning_while_the_nodes_serve_and_never_blocks_its_cure(tasks, sandbox, cluster):
    cluster.add_nodegroup("general", 1)
    cluster.set_nodegroup_status("general", "DEGRADED", ["Ec2SubnetInvalidConfiguration"], heals_on_update=True)
    assert warned(tasks.leaves_alone(), "nodegroup_degraded")

    sandbox.faults.never_join()
    cluster.scale("general", 2, wait=False)
    for task in ({}, {"wait": False}, {"check_mode": True}):
        assert "Ec2SubnetInvalidConfiguration" in tasks.refuses(**task)["msg"]
    assert tasks.succeeds(scaling_config=size(1), check_mode=True)["changed"]
    mended = tasks.succeeds(scaling_config=size(1))
    assert (mended["status"], mended["findings"]) == ("ACTIVE", [])


def test_a_rolled_back_eksctl_stack_fails_its_own_group_only(tasks, sandbox):
    sandbox.add_eksctl_stack("test", nodegroup="general", status="ROLLBACK_COMPLETE", reason="Out of vCPUs")
    sandbox.add_eksctl_stack("test", nodegroup="other", status="UPDATE_ROLLBACK_COMPLETE")
    assert tasks.succeeds("other", **EMPTY)["findings"] == []
    failed = tasks.refuses(wait=False)
    assert codes(failed) == ["stack_failed"]
    assert "Out of vCPUs" in failed["msg"]
    assert warned(tasks.leaves_alone(state="absent"), "stack_failed")

    assert warned(tasks.succeeds(on_failed="recreate", **EMPTY), "stack_failed")
    assert not sandbox.calls.named("DeleteStack")
    assert codes(tasks.leaves_alone(**EMPTY), "warning") == ["stack_failed"]


@pytest.mark.parametrize("endpoint", [None, "refused"])
def test_failing_launches_end_the_wait_while_eks_still_says_creating(tasks, sandbox, cluster, endpoint):
    cluster.set_endpoint(endpoint)
    sandbox.faults.fail_launches(BAD_KEY)
    failed = tasks.fails()
    assert (failed["status"], codes(failed)[0]) == ("CREATING", "launch_failed")
    assert BAD_KEY in failed["msg"]
    assert "Timed out" not in failed["msg"]


def test_a_corrected_task_need_not_wait_for_eks_to_give_the_group_up(tasks, sandbox):
    failing = sandbox.faults.fail_launches(BAD_KEY)
    tasks.fails()
    assert "set on_failed: recreate" in tasks.refuses(capacity_type="SPOT")["msg"]
    assert codes(tasks.refuses(on_failed="recreate"))[0] == "launch_failed"
    sandbox.faults.after_write(lambda call: failing.clear(), "eks", "DeleteNodegroup")
    made = tasks.succeeds(capacity_type="SPOT", on_failed="recreate")
    assert (made["capacity_type"], made["nodes"]["ready"]) == ("SPOT", 1)


def test_one_zone_may_fail_while_another_delivers(tasks, sandbox):
    short = sandbox.faults.fail_launches(zone=f"{sandbox.region}a")
    assert tasks.succeeds(scaling_config=size(2))["nodes"]["ready"] == 2
    assert short.hits


def test_a_cni_without_its_policy_is_blamed_with_the_role(tasks, sandbox):
    role = sandbox.node_role("no-cni", ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly"])
    failed = tasks.fails(node_role=role)
    assert (failed["status"], codes(failed)[0]) == ("CREATING", "cni_not_ready")
    assert f"{role} lacks AmazonEKS_CNI_Policy" in failed["msg"]
    assert warned(failed, "node_role_policy_missing")


def test_a_missing_cni_is_refused_unless_it_is_installed_next(sandbox):
    sandbox.timing.instant()
    tasks = Tasks(sandbox, sandbox.create_cluster("test", bootstrapSelfManagedAddons=False))
    assert codes(tasks.refuses()) == ["cni_missing"]
    for changed in (True, False):
        made = tasks.succeeds(ignore=[{"code": "cni_missing"}])
        assert (made["changed"], made["status"]) == (changed, "CREATING")
        assert made["nodes"] == {"desired": 1, "total": 1, "ready": 0}
    assert codes(tasks.refuses())[0] == "cni_missing"
    assert warned(tasks.succeeds(labels={"a": "b"}, wait=False), "to set label a=b")


def test_info_gives_each_groups_health_without_failing(tasks, sandbox, cluster):
    cluster.add_nodegroup("general", 1, labels={"myKey": "v"})
    sandbox.faults.fail_next_nodegroup()
    cluster.add_nodegroup("broken", 1)
    broken, general = succeeds("eks_nodegroup_info", cluster_name="test")["nodegroups"]
    assert (broken["healthy"], "nodegroup_failed" in codes(broken)) == (False, True)
    assert (general["healthy"], general["nodes"]["ready"], general["labels"]) == (True, 1, {"myKey": "v"})
    named = succeeds("eks_nodegroup_info", cluster_name="test", names=["general", "missing"])
    assert (named["nodegroups"], named["changed"]) == ([general], False)
