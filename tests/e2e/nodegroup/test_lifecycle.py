import threading

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.parallel import parallel_map, start
from tests.sandbox import CHARTS, is_ready, wait_until
from tests.support.modules import fails, succeeds

from .tasks import codes, size, warned

COMMUNITY_AWS_KEYS = {
    *("nodegroup_name", "nodegroup_arn", "cluster_name", "version", "release_version", "created_at", "modified_at"),
    *("status", "capacity_type", "ami_type", "node_role", "instance_types", "subnets", "taints", "scaling_config"),
    *("remote_access", "labels", "health", "launch_template", "tags", "resources", "update_config", "disk_size"),
}


@pytest.mark.main
def test_create_then_nothing_then_delete(tasks, sandbox, cluster):
    task = {"scaling_config": {"initial_size": 2}, "labels": {"myKey": "v"}}
    planned = tasks.succeeds(check_mode=True, **task)
    assert planned["changed"]
    assert not sandbox.calls.writes

    made = tasks.succeeds(**task)
    assert (
        made["plan"]
        == planned["plan"]
        == ["create node group general with 2 nodes (t3.medium, AL2023_x86_64_STANDARD)"]
    )
    assert [is_ready(node) for node in cluster.nodes("general")] == [True, True]
    assert (made["status"], made["nodes_checked"], made["nodes"]["ready"]) == ("ACTIVE", True, 2)
    assert (made["labels"], sorted(made["subnets"])) == ({"myKey": "v"}, sorted(sandbox.subnets))
    assert {check["status"] for check in made["checks"]} == {"passed"}
    assert made["warnings"] == []
    assert made.keys() >= COMMUNITY_AWS_KEYS
    cluster.helm("install", "web", CHARTS / "web", "--wait", check=True)

    tasks.leaves_alone(**task)
    budget = ("PodDisruptionBudget", "coredns", "kube-system")
    cluster.kube.wait_until(lambda: cluster.kube.get(*budget)["status"]["disruptionsAllowed"], 90)
    assert tasks.succeeds(state="absent", check_mode=True)["changed"]
    assert tasks.succeeds(state="absent")["plan"] == ["delete node group general, which removes 2 nodes"]
    assert tasks.names() == []
    tasks.leaves_alone(state="absent")


def test_a_missing_cluster(sandbox):
    task = {"cluster_name": "nowhere", "name": "general"}
    assert not succeeds("eks_nodegroup", state="absent", **task)["changed"]
    planned = succeeds("eks_nodegroup", check_mode=True, **task)
    assert planned["changed"]
    assert warned(planned, "nothing about its node groups could be checked")
    assert "There is no EKS cluster named nowhere" in fails("eks_nodegroup", **task)["msg"]


def test_active_is_not_enough_while_nodes_are_not_ready(tasks, cluster):
    cluster.add_nodegroup("general", 1)
    (node,) = tasks.node_names()
    cluster.set_node(node, ready=False)
    late = tasks.fails(wait_timeout=1)
    assert "Timed out" in late["msg"]
    assert "PLEG is not healthy" in late["msg"]
    assert (late["status"], late["nodes"]["ready"], codes(late)) == ("ACTIVE", 0, ["nodes_not_ready"])


def test_a_second_task_joins_a_create_and_a_delete(tasks, sandbox):
    for operation, task in (("create", {}), ("delete", {"state": "absent"})):
        setattr(sandbox.timing, operation, 600)
        started = tasks.succeeds(wait=False, **task)
        assert (started["changed"], started["status"]) == (True, f"{operation[:-1].upper()}ING")
        sandbox.calls.clear()
        joining = start(lambda task=task: tasks.succeeds(**task))
        wait_until(lambda: len(sandbox.calls.named("DescribeNodegroup")) > 1)
        assert not joining.done()
        setattr(sandbox.timing, operation, 0)
        assert not joining.result()["changed"]
        assert not sandbox.calls.writes
    assert tasks.names() == []


def test_a_group_being_deleted_is_made_again_once_it_is_gone(tasks, sandbox, cluster):
    old = cluster.add_nodegroup("general", 0)
    sandbox.timing.delete = 1
    tasks.succeeds(state="absent", wait=False)
    assert tasks.succeeds(scaling_config=size(0))["nodegroup_arn"] != old["nodegroupArn"]


def test_a_lost_reply_and_two_runs_at_once_make_one_group(tasks, sandbox):
    lost = sandbox.faults.lose_reply("eks", "CreateNodegroup")
    together = threading.Barrier(2)

    def create(number):
        together.wait()
        return tasks.succeeds()

    first, second = parallel_map(create, range(2))
    assert first["nodegroup_arn"] == second["nodegroup_arn"]
    assert (lost.hits, len(tasks.node_names())) == (1, 1)


def test_a_role_that_eks_cannot_see_yet_is_waited_for(tasks, sandbox):
    lag = sandbox.faults.iam_lag(calls=2)
    assert tasks.succeeds(scaling_config=size(0))["changed"]
    assert lag.hits == 2


def test_without_kubernetes_the_nodes_are_said_to_be_unchecked(aws_only):
    made = aws_only.succeeds()
    assert (made["status"], made["nodes_checked"]) == ("ACTIVE", False)
    assert warned(made, "The nodes were not checked")
    assert [check["name"] for check in made["checks"] if check["status"] == "skipped"] == ["cni"]


def test_a_playbook_shows_progress_and_the_diff(tasks, playbook):
    ran = playbook([{"nodeready.aws.eks_nodegroups": tasks.options(nodegroups=[{"name": "general"}])}], "--diff")
    assert (ran.rc, ran.changed) == (0, 1), ran.output
    assert "\n  general: create node group general with 1 node" in ran.output
    assert f"+++ after: cluster {tasks.cluster.name}: node group general" in ran.output
