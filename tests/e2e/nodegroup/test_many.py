"""eks_nodegroups."""

import base64
import threading
import time
from collections import Counter

from ansible_collections.nodeready.aws.plugins.module_utils._core.parallel import start
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup import batch, converge
from tests.sandbox import wait_until

from .tasks import Tasks, size, warned


def empty(name, **options):
    return {"name": name, "scaling_config": size(0), **options}


def outcomes(result):
    return {group["name"]: (group["changed"], group["failed"]) for group in result["nodegroups"]}


def test_groups_are_created_at_the_same_time_and_polled_gently(tasks, sandbox, cluster):
    groups = [{"name": f"group-{number}"} for number in range(5)]
    proxy = cluster.fault_proxy()
    sandbox.timing.create = 600
    running = start(lambda: tasks.many(groups))
    wait_until(lambda: len(sandbox.calls.named("CreateNodegroup")) == 5)
    wait_until(lambda: len(sandbox.calls.named("DescribeNodegroup")) >= 5 * 5)
    sandbox.timing.create = 0
    result = running.result()
    assert [group["nodes"]["ready"] for group in result["nodegroups"]] == [1] * 5

    seconds = sandbox.calls[-1].time - sandbox.calls[0].time
    counts = Counter(call.operation for call in sandbox.calls)
    assert (counts["DescribeCluster"], counts["DescribeRouteTables"]) == (1, 1)
    assert counts["GetRole"] <= 2  # Once for its trust, and once to compare it with its access entry.
    assert counts["DescribeNodegroup"] <= 5 * (7 + seconds / 2)
    assert sum(request.path == "/api/v1/nodes" for request in proxy.requests) <= 11 + 2 * seconds


def test_more_groups_than_threads_are_all_under_way_at_the_same_time(tasks, sandbox, monkeypatch):
    monkeypatch.setattr(batch, "_MOST_AT_ONCE", 2)
    apply, threads = converge.GroupConvergence.apply, set()

    def noting(group, aftermath):
        threads.add(threading.current_thread())
        apply(group, aftermath)

    monkeypatch.setattr(converge.GroupConvergence, "apply", noting)
    names = [f"group-{number}" for number in range(5)]
    for duration, operation, groups in [
        ("create", "CreateNodegroup", [empty(name) for name in names]),
        ("update", "UpdateNodegroupConfig", [empty(name, labels={"a": "b"}) for name in names]),
        ("delete", "DeleteNodegroup", []),
    ]:
        threads.clear()
        sandbox.calls.clear()
        setattr(sandbox.timing, duration, 600)
        running = start(lambda groups=groups: tasks.many(groups, purge=True))
        wait_until(lambda operation=operation: len(sandbox.calls.named(operation)) == 5)
        setattr(sandbox.timing, duration, 0)
        assert outcomes(running.result()) == dict.fromkeys(names, (True, False))
        assert ([x.operation for x in sandbox.calls.writes if x.service == "eks"], len(threads)) == ([operation] * 5, 2)


def test_a_group_that_fails_while_it_queues_for_a_thread_is_reported_and_not_sent_twice(tasks, sandbox, monkeypatch):
    monkeypatch.setattr(batch, "_MOST_AT_ONCE", 1)
    tasks.many([empty("a"), empty("b")])
    sandbox.faults.fail_next_update(name="b", code="Unknown")
    result = tasks.many([empty(name, labels={"a": "b"}) for name in "ab"])
    assert outcomes(result) == {"a": (True, False), "b": (True, True)}
    assert len(sandbox.calls.named("UpdateNodegroupConfig")) == 2


def test_ten_unchanged_groups_cost_one_read_each_and_no_preflight(tasks, sandbox, cluster):
    groups = [empty(f"group-{number}") for number in range(10)]
    for group in groups:
        cluster.add_nodegroup(group["name"], scalingConfig={"minSize": 0, "maxSize": 4, "desiredSize": 0})
    tasks.many(groups)
    sandbox.calls.clear()
    proxy = cluster.fault_proxy()
    began = time.monotonic()
    result = tasks.many(groups)
    seconds = time.monotonic() - began
    assert (result["changed"], set(outcomes(result).values())) == (False, {(False, False)})
    counts = Counter(call.operation for call in sandbox.calls)
    assert counts.pop("DescribeNodegroup") == 10
    assert sum(counts.values()) < 10
    assert {call.service for call in sandbox.calls}.isdisjoint({"ec2", "iam"})
    assert sum(request.path == "/api/v1/nodes" for request in proxy.requests) <= 1 + 2 * seconds


def test_one_failure_neither_stops_nor_hides_the_others_and_nothing_is_purged(tasks, sandbox, cluster):
    cluster.add_nodegroup("old", 0)
    sandbox.faults.fail_next_nodegroup(name="a", code="InstanceLimitExceeded")
    sandbox.faults.fail_next_nodegroup(name="c", code="Ec2SubnetNotFound")
    result = tasks.many([empty("a"), empty("b"), empty("c")], purge=True)
    assert (result["failed"], result["changed"]) == (True, True)
    assert outcomes(result) == {"a": (True, True), "b": (True, False), "c": (True, True)}
    assert "InstanceLimitExceeded" in result["msg"]
    assert "Ec2SubnetNotFound" in result["msg"]
    assert warned(result, "old was not purged")
    assert "old" in tasks.names()
    assert outcomes(tasks.many([empty("a"), empty("d")])) == {"a": (False, True), "d": (True, False)}


def test_one_refused_item_stops_all_before_any_is_changed(tasks, sandbox, cluster):
    cluster.add_nodegroup("live", 0)
    for groups, complaint in (
        ([empty("bad", version=1.30), empty("worse", labels={"a": ""})], "worse: The label a"),
        ([{"name": "live", "capacity_type": "SPOT"}], "EKS cannot change capacity_type"),
        ([empty("bad", labels={"node-role.kubernetes.io/a": "b"})], "label_refused"),
        ([empty("good")], "good is listed 2 times"),
        ([empty("new", replaces="good")], "both listed and replaced"),
    ):
        result = tasks.many([empty("good"), *groups], purge=True)
        assert (result["failed"], result["changed"]) == (True, False)
        assert complaint in result["msg"]
    assert not sandbox.calls.writes


def test_purge_waits_for_the_listed_groups_and_an_empty_list_deletes_all(tasks, sandbox, cluster):
    cluster.add_nodegroup("old", 0)
    sandbox.timing.create = 600
    planned = tasks.many([empty("new")], purge=True, check_mode=True)
    assert outcomes(planned) == {"new": (True, False), "old": (True, False)}
    assert outcomes(tasks.many([empty("new")], purge=True, wait=False)) == {"new": (True, False)}
    sandbox.timing.create = 0
    assert not tasks.many([empty("new")])["failed"]
    assert outcomes(tasks.many([empty("new")], purge=True)) == {"new": (False, False), "old": (True, False)}
    assert tasks.many([], purge=True)["changed"]
    assert tasks.names() == []
    gone = tasks.many([], purge=True, cluster_name="gone")
    assert (gone["failed"], gone["changed"], gone["nodegroups"]) == (False, False, [])


def test_defaults_apply_at_creation_and_the_version_to_groups_that_state_none(sandbox):
    sandbox.timing.instant()
    tasks = Tasks(sandbox, sandbox.create_cluster("test", version="1.33"))
    tasks.template({"ImageId": "ami-11111111", "UserData": base64.b64encode(b"nodeadm init").decode()})
    groups = [empty("follows"), empty("pinned", version="1.33"), empty("custom", launch_template={"name": "nodes"})]
    made = tasks.many(groups, subnets=sandbox.subnets[:1], version="1.33")
    assert [group["subnets"] for group in made["nodegroups"]] == [sandbox.subnets[:1]] * 3

    later = {"subnets": sandbox.subnets, "node_role": sandbox.node_role(name="other"), "version": "1.34"}
    expected = {"follows": (True, False), "pinned": (False, False), "custom": (False, False)}
    planned = tasks.many(groups, check_mode=True, **later)
    assert outcomes(planned) == expected
    assert warned(planned, "upgrade the cluster first")

    sandbox.timing.update = 1
    sandbox.client("eks").update_cluster_version(name="test", version="1.34")
    upgraded = tasks.many(groups, **later)
    assert outcomes(upgraded) == expected
    assert [group["version"] for group in upgraded["nodegroups"]] == ["1.34", "1.33", "1.33"]
