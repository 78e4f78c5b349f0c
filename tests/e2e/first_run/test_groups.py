"""What a first node group meets, and what of it passes by itself."""

import pytest

from tests.support.modules import succeeds

from ..gate.helpers import gate
from ..nodegroup.tasks import codes, size, warned
from .support import cured_once_shown

PROFILE = "Value (eks-1) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name."
SPOT = "Could not launch Spot Instances. UnfulfillableCapacity - Unable to fulfill capacity."


@pytest.mark.parametrize("reason", [PROFILE, SPOT], ids=["profile", "spot"])
def test_launches_that_fail_for_a_while_are_shown_and_waited_for(sandbox, tasks, progress, reason):
    fault = sandbox.faults.fail_launches(reason)

    def cure():
        tasks.cluster.wait(lambda: fault.hits >= 8, "both zones to be tried four times")
        fault.clear()

    assert cured_once_shown(tasks.run, progress, reason, cure)["nodes"]["ready"] == 1


def test_the_gate_shows_failing_launches_of_a_group_that_it_was_not_given(sandbox, cluster, progress):
    fault = sandbox.faults.fail_launches(PROFILE)
    cluster.add_nodegroup("general", wait=False)
    assert cured_once_shown(lambda: gate(cluster), progress, PROFILE, fault.clear)["ready"]


def test_a_first_group_that_fails_on_its_service_linked_role_is_made_again(sandbox, tasks):
    sandbox.timing.service_role_lag = 1
    result = tasks.succeeds(labels={"team": "a"})
    assert (result["nodes"]["ready"], result["labels"]) == (1, {"team": "a"}) and warned(result, "service-linked role")
    assert sandbox.calls.writes.operations == [
        "CreateNodegroup",
        "DeleteNodegroup",
        "CreateNodegroup",
        "CreateOrUpdateTags",
    ]


def test_and_so_is_one_that_an_earlier_run_left_but_not_by_a_task_that_only_edits_it(sandbox, tasks, cluster):
    sandbox.timing.service_role_lag = 60
    assert cluster.add_nodegroup("general")["status"] == "CREATE_FAILED"
    sandbox.timing.service_role_lag = 0
    assert "service-linked role" in tasks.refuses(node_role=None, labels={"team": "a"})["msg"]
    assert tasks.succeeds()["nodes"]["ready"] == 1


def test_a_group_waits_for_an_update_of_its_cluster(sandbox, aws_only, progress):
    sandbox.timing.update = 600
    succeeds("eks_cluster", name="test", logging=["audit"], wait=False)
    result = cured_once_shown(aws_only.run, progress, "not in ACTIVE status", sandbox.timing.instant)
    assert result["status"] == "ACTIVE"


def test_a_roll_that_eks_would_refuse_is_refused_first_and_its_remedy_works(tasks, cluster):
    cluster.add_nodegroup("general")
    succeeds("eks_cluster", name="test", version="1.35")
    cluster.set_nodegroup_status("general", "DEGRADED", ["Ec2SecurityGroupNotFound"])
    refused = tasks.refuses(version="1.35", labels={"team": "a"})
    assert codes(refused) == ["nodegroup_cannot_roll"] and "replaces: general" in refused["msg"]
    assert tasks.succeeds("second", replaces="general")["version"] == "1.35"
    assert tasks.names() == ["second"]


def test_a_spot_drain_is_waited_for(sandbox, cluster, progress):
    cluster.add_nodegroup("spot", capacityType="SPOT")
    cluster.wait_for_dns()
    sandbox.timing.node_boot = 600
    cluster.reclaim_spot("spot")
    assert cured_once_shown(lambda: gate(cluster), progress, "2 cordoned", sandbox.timing.instant)["ready"]


def test_a_free_plan_is_told_which_types_it_can_use_and_they_work(sandbox, aws_only):
    sandbox.use_free_plan()
    refused = aws_only.refuses()
    assert codes(refused) == ["instance_type_not_free"] and "t3.medium" in refused["msg"]
    assert "m7i-flex.large" in refused["msg"]
    assert aws_only.succeeds(instance_types=["m7i-flex.large"])["status"] == "ACTIVE"


def test_without_the_right_to_ask_the_launches_tell(sandbox, tasks):
    sandbox.use_free_plan()
    sandbox.faults.deny("freetier")
    result = tasks.fails(scaling_config=size(1))
    assert "launch_failed" in codes(result) and "m7i-flex.large" in result["msg"]
    assert [check["name"] for check in result["checks"] if check["status"] == "skipped"] == ["free_plan"]


def test_throttling_does_not_hide_the_free_plan_and_a_micro_is_warned_of(sandbox, aws_only):
    sandbox.use_free_plan()
    sandbox.faults.throttle("freetier", seconds=3)
    assert codes(aws_only.refuses()) == ["instance_type_not_free"]
    assert "instance_type_tiny" in codes(aws_only.succeeds(instance_types=["t3.micro"], check_mode=True), "warning")
