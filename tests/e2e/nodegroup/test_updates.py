import base64
import random

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.results import as_result
from ansible_collections.nodeready.aws.plugins.module_utils._core.parallel import parallel_map, start
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.options import NODEGROUP_OPTIONS
from tests.sandbox import wait_until
from tests.support.nodegroups import assert_converged, random_options

from ..first_run.support import cured_once_shown
from .tasks import Tasks, codes, size, warned

OVERRIDE = {
    "node_monitoring_condition": "NetworkingReady",
    "node_unhealthy_reason": "InterfaceNotUp",
    "min_repair_wait_time_mins": 10,
    "repair_action": "Reboot",
}
FIRST = {
    "scaling_config": size(0, maximum=2),
    "labels": {"myKey": "a", "goes": "a"},
    "taints": [{"key": "gpu", "value": "a", "effect": "NO_SCHEDULE"}, {"key": "goes", "effect": "NO_EXECUTE"}],
    "tags": {"CostCentre": "a", "goes": "a"},
    "update_config": {"max_unavailable": 2, "update_strategy": "MINIMAL"},
    "node_repair_config": {
        "enabled": True,
        "max_unhealthy_node_threshold_count": 2,
        "max_parallel_nodes_repaired_percentage": 20,
        "node_repair_config_overrides": [OVERRIDE],
    },
    "warm_pool_config": {
        "enabled": True,
        "min_size": 1,
        "max_group_prepared_capacity": 3,
        "pool_state": "RUNNING",
        "reuse_on_scale_in": True,
    },
    "version": "1.33",
    "release_version": "1.33.1-20250601",
}
SECOND = {
    "scaling_config": size(1, minimum=1),
    "labels": {"myKey": "b"},
    "taints": [{"key": "gpu", "value": "b", "effect": "PREFER_NO_SCHEDULE"}],
    "tags": {"CostCentre": "b"},
    "update_config": {"max_unavailable_percentage": 25, "update_strategy": "DEFAULT"},
    "node_repair_config": {
        "enabled": True,
        "max_unhealthy_node_threshold_percentage": 30,
        "max_parallel_nodes_repaired_count": 3,
        "node_repair_config_overrides": [{**OVERRIDE, "repair_action": "Replace"}],
    },
    "warm_pool_config": {
        "enabled": True,
        "min_size": 0,
        "max_group_prepared_capacity": 4,
        "pool_state": "STOPPED",
        "reuse_on_scale_in": False,
    },
    "version": "1.34",
    "release_version": "1.34.1-20251120",
}
# Options that are not members of a group, or that other tests here and in test_replace.py send.
# test_own_template.py has these.
OWN_TEMPLATE = (
    *("root_volume", "metadata_options", "instance_tags", "security_groups", "kubelet", "user_data", "image_id"),
    *("zones", "subnet_type", "placement_group", "efa", "on_immutable_change", "roll"),
)
ELSEWHERE = {"name", "state", "launch_template", "force", "on_failed", "replaces", "drain", "ignore", "allow_rollback"}
ELSEWHERE |= {"propagate_tags"}
NODE_CONFIG = base64.b64encode(b"apiVersion: node.eks.aws/v1alpha1").decode()


@pytest.fixture
def behind(sandbox):
    """A cluster at 1.33."""
    sandbox.timing.instant()
    return Tasks(sandbox, sandbox.create_cluster("test", version="1.33"))


def upgrade(tasks):
    tasks.sandbox.client("eks").update_cluster_version(name="test", version="1.34")


def test_every_option_is_created_and_then_updated_or_refused(behind, sandbox):
    sandbox.client("ec2").create_key_pair(KeyName="ops")
    fixed = {
        "node_role": behind.role,
        "subnets": sandbox.subnets[:1],
        "instance_types": ["m6g.large", "m7g.large"],
        "ami_type": "AL2023_ARM_64_STANDARD",
        "capacity_type": "SPOT",
        "disk_size": 50,
    }
    access = {"remote_access": {"ec2_ssh_key": "ops", "source_sg": [sandbox.security_group]}}
    purges = {"purge_labels": True, "purge_taints": True, "purge_tags": True}
    assert {*FIRST, *fixed, *access, *purges, *ELSEWHERE, *OWN_TEMPLATE} == set(NODEGROUP_OPTIONS)
    for mutable in (FIRST, SECOND):
        if mutable is SECOND:
            upgrade(behind)
        task = {**mutable, **fixed, **access, **purges}
        assert behind.succeeds(**task)["changed"]
        live = as_result(behind.cluster.nodegroup("general"))
        assert {option: live[option] for option in (*mutable, *fixed)} == {**mutable, **fixed}
        assert live["remote_access"] == {"ec2_ssh_key": "ops", "source_security_groups": [sandbox.security_group]}
        behind.leaves_alone(**task)
    assert not [call for call in sandbox.calls if call.status >= 400]

    others = {
        "node_role": sandbox.node_role(name="other"),
        "subnets": sandbox.subnets,
        "instance_types": ["m6g.large"],
        "ami_type": "BOTTLEROCKET_ARM_64",
        "capacity_type": "ON_DEMAND",
        "disk_size": 60,
        "remote_access": {"ec2_ssh_key": "other"},
    }
    refusal = behind.refuses(labels={"also": "wanted"}, **others)["msg"]
    assert all(option in refusal for option in others)
    assert "'replaces: general'" in refusal


def test_for_random_pairs_of_states_check_mode_predicts_the_run_that_converges(tasks):
    def converge(seed):
        rng, name = random.Random(seed), f"group-{seed}"
        tasks.succeeds(name, **random_options(rng))
        before, options = as_result(tasks.cluster.nodegroup(name)), random_options(rng)
        predicted = tasks.succeeds(name, check_mode=True, **options)
        assert as_result(tasks.cluster.nodegroup(name)) == before
        done = tasks.succeeds(name, **options)
        assert [predicted.get(key) for key in ("changed", "plan", "diff")] == [
            done.get(key) for key in ("changed", "plan", "diff")
        ]
        after = as_result(tasks.cluster.nodegroup(name))
        for result in (after, done, predicted):
            assert_converged(options, before, result)
        assert not tasks.succeeds(name, **options)["changed"]
        assert as_result(tasks.cluster.nodegroup(name)) == after
        return done["changed"]

    assert sum(parallel_map(converge, range(10), workers=3)) >= 8


def test_an_autoscalers_size_survives_other_changes(tasks, cluster):
    task = {"scaling_config": {"min_size": 1, "max_size": 4, "initial_size": 1}}
    tasks.succeeds(**task)
    cluster.scale("general", 3)
    nodes = tasks.node_names()
    assert tasks.succeeds(labels={"team": "a"}, **task)["scaling_config"]["desired_size"] == 3
    assert tasks.node_names() == nodes
    assert tasks.succeeds(scaling_config={"min_size": 4})["nodes"]["ready"] == 4


def test_to_zero_and_back(tasks, cluster):
    cluster.add_nodegroup("general", 1)
    night = tasks.succeeds(scaling_config=size(0))
    assert "which removes 1 node" in night["plan"][0]
    assert codes(night) == []
    cluster.scale("general", 0)
    tasks.leaves_alone(scaling_config=size(0))
    assert tasks.succeeds(scaling_config=size(2))["nodes"] == {"desired": 2, "total": 2, "ready": 2}


def test_template_versions_roll_forward_and_back_without_an_upgrade(behind):
    identifier = behind.template({"InstanceType": "t4g.small"}, {"InstanceType": "t4g.medium"})
    made = behind.succeeds(launch_template={"name": "nodes"}, release_version="1.33.1-20250601")
    assert (made["launch_template"]["version"], made["ami_type"]) == ("1", "AL2023_ARM_64_STANDARD")
    upgrade(behind)
    wait_until(lambda: behind.cluster.describe()["version"] == "1.34")
    for asked, number in (("$Latest", "2"), ("$Default", "1")):
        nodes, task = behind.node_names(), {"launch_template": {"id": identifier, "version": asked}}
        rolled = behind.succeeds(**task)
        assert rolled["plan"][0].endswith(f"to {number}, which replaces 1 node")
        assert (rolled["version"], rolled["release_version"]) == ("1.33", "1.33.1-20250601")
        assert behind.node_names().isdisjoint(nodes)
        behind.leaves_alone(**task)
        behind.leaves_alone(launch_template={"name": "nodes"})
    assert "with a version 9" in behind.refuses(launch_template={"name": "nodes", "version": 9})["msg"]


def test_a_custom_image_rolls_by_template_alone(tasks):
    tasks.template(*({"ImageId": image, "UserData": NODE_CONFIG} for image in ("ami-11111111", "ami-22222222")))
    made = tasks.succeeds(launch_template={"name": "nodes"}, scaling_config=size(0))
    assert (made["ami_type"], made["warnings"]) == ("CUSTOM", [])
    assert tasks.succeeds(launch_template={"name": "nodes", "version": 2})["release_version"] == "ami-22222222"


def test_versions_that_eks_cannot_give_are_refused(aws_only):
    assert "only at the cluster's version, 1.34" in aws_only.refuses(version="1.33")["msg"]
    aws_only.cluster.add_nodegroup("general")
    assert "cannot be downgraded to 1.33 unasked" in aws_only.refuses(version="1.33")["msg"]
    assert "upgrade the cluster first" in aws_only.refuses(version="1.35")["msg"]
    assert "write it in quotes" in aws_only.refuses(version=1.30)["msg"]


def test_a_failed_update_fails_the_task_although_the_group_is_active_again(tasks, sandbox, cluster):
    cluster.add_nodegroup("general", 0)
    sandbox.faults.fail_next_update(code="ClusterUnreachable", message="No answer from the cluster.")
    failed = tasks.fails(labels={"a": "b"})
    assert "ended as Failed: ClusterUnreachable: No answer from the cluster." in failed["msg"]
    assert cluster.nodegroup("general")["status"] == "ACTIVE"


@pytest.mark.parametrize("outcome", ["succeeds", "fails"])
def test_an_update_in_flight_is_joined_and_not_sent_again(tasks, sandbox, cluster, outcome):
    cluster.add_nodegroup("general", 0)
    sandbox.timing.update = 600
    if outcome == "fails":
        sandbox.faults.fail_next_update()
    assert tasks.succeeds(labels={"a": "b"}, wait=False)["status"] == "UPDATING"
    sandbox.calls.clear()
    joining = start(lambda: getattr(tasks, outcome)(labels={"a": "b"}))
    wait_until(lambda: len(sandbox.calls.named("DescribeUpdate")) > 1)
    sandbox.timing.update = 0
    assert not joining.result()["changed"]
    assert not sandbox.calls.writes


def test_eks_being_busy_while_it_reads_active_is_waited_out(tasks, sandbox, cluster):
    cluster.add_nodegroup("general", 0)
    sandbox.faults.error("eks", "UpdateNodegroupConfig", "ResourceInUseException", calls=1)
    assert tasks.succeeds(labels={"a": "b"})["labels"] == {"a": "b"}


def test_a_roll_or_delete_names_the_budget_and_pins_in_its_way_and_is_forced_only_on_request(tasks, sandbox, cluster):
    tasks.template({"InstanceType": "t3.small"}, {"InstanceType": "t3.medium"})
    cluster.add_nodegroup("general", 1, launchTemplate={"name": "nodes"})
    cluster.wait_for_dns()  # Until then, its budget is in the way too.
    (node,) = cluster.nodes()
    tasks.deploy("mon", nodeSelector={"kubernetes.io/hostname": node["metadata"]["labels"]["kubernetes.io/hostname"]})
    tasks.deploy()
    tasks.budget()
    sandbox.timing.drain_timeout = 0.3
    task = {"launch_template": {"name": "nodes", "version": "2"}}

    for planned in (task, {"state": "absent"}):
        assert codes(tasks.refuses(**planned)) == ["disruption_blocked", "pinned_to_leaving_node"]

    failed = tasks.fails(ignore=["disruption_blocked", "pinned_to_leaving_node"], **task)["msg"]
    assert "PodEvictionFailure" in failed
    assert f"allows no eviction of pod default/{tasks.pods()[0]['metadata']['name']}" in failed
    assert "force: true" in failed
    assert tasks.succeeds(force=True, ignore=["pinned_to_leaving_node"], **task)["launch_template"]["version"] == "2"


def test_scaling_to_zero_is_refused_for_the_deadlock_that_scaling_back_then_names(tasks, cluster):
    cluster.add_nodegroup("general", 1)
    cluster.webhooks.register("policy", cluster.webhooks.install_backend("policy", "policy-system"), resources=["pods"])
    assert not codes(tasks.succeeds(scaling_config=size(1)), "warning")
    assert codes(tasks.refuses(scaling_config=size(0))) == ["webhook_deadlock_risk"]
    tasks.succeeds(scaling_config=size(0), ignore=["webhook_deadlock_risk"])
    cluster.scale("general", 0)

    tasks.succeeds(scaling_config=size(1), wait=False)
    stuck = tasks.fails(scaling_config=size(1))
    assert codes(stuck)[0] == "webhook_deadlock"
    assert "Timed out" not in stuck["msg"]
    assert warned(tasks.leaves_alone(scaling_config=size(1), wait=False), "webhook_deadlock")


@pytest.mark.parametrize("task", [{"state": "absent"}, {"scaling_config": size(0)}], ids=["delete", "shrink"])
def test_a_budget_whose_pod_is_only_starting_is_waited_for(tasks, cluster, progress, task):
    cluster.add_nodegroup("general", 1)
    cluster.wait_for_dns()
    tasks.deploy(replicas=2)
    tasks.budget(pods=2)
    one = tasks.pods()[0]["metadata"]["name"]

    cluster.hold_pods(one, "ImagePullBackOff")
    tasks.await_budget("web", 1)
    assert codes(tasks.refuses(**task)) == ["disruption_blocked"]
    cluster.hold_pods(one, "NotReady")
    assert tasks.succeeds(ignore=["disruption_blocked"], check_mode=True, **task)["changed"]
    assert not any("default/web" in line for line in progress)

    result = cured_once_shown(lambda: tasks.run(**task), progress, "default/web", lambda: cluster.release_pods(one))
    assert result["changed"] and not result["failed"], result["msg"]
