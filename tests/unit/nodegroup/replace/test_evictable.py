from dataclasses import replace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.findings import PERMANENT
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node, Pod
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.evictable import (
    Budget,
    blocking_budgets,
    failing_job,
    is_starting,
    pinned,
    returned,
    undrainable,
)
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.nodegroup import DrainRules

from ..builders import codes
from .builders import evictable

HOSTNAME = "kubernetes.io/hostname"


def budget(selector, allowed=0, healthy=1, namespace="shop", name="web", **more):
    status = {"disruptionsAllowed": allowed, "currentHealthy": healthy, "expectedPods": 1, **more}
    metadata = {"name": name, "namespace": namespace}
    return Budget.parse({"metadata": metadata, "spec": {"selector": selector}, "status": status})


def assert_is(finding, code, ref, words, remedy, severity="error"):
    assert (finding.code, finding.severity, finding.object, finding.grace) == (code, severity, ref, PERMANENT)
    assert words in finding.message and remedy in finding.remedy


def test_daemon_static_and_finished_pods_need_no_moving():
    static = {"annotations": {"kubernetes.io/config.mirror": "x"}}
    assert [evictable(owner="DaemonSet"), evictable(metadata=static), evictable(phase="Succeeded")] == [None] * 3


@pytest.mark.parametrize(
    ("pod", "rule", "severities"),
    [
        (evictable(), budget({"matchLabels": {"app": "web"}}), ["error"]),
        (evictable(), budget({}), ["error"]),
        (evictable(), budget({}, healthy=0), ["warning"]),
        (evictable(), budget({}, allowed=1), []),
        (evictable(), budget(None), []),
        (evictable(), budget({}, namespace="other"), []),
        (evictable(phase="Pending"), budget({}), []),
    ],
)
def test_a_budget_blocks_for_good_only_when_all_its_pods_are_healthy(pod, rule, severities):
    assert [finding.severity for finding in blocking_budgets([pod], [rule], "it stops")] == severities


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (DrainRules(), ["bare_pod", "emptydir_data"]),
        (DrainRules(delete_bare_pods=True), ["emptydir_data"]),
        (DrainRules(delete_emptydir_data=True), ["bare_pod"]),
    ],
)
def test_each_kind_of_loss_needs_its_own_consent(rules, expected):
    pods = [evictable(), evictable("bare", owner=None), evictable("cache", volumes=[{"name": "tmp", "emptyDir": {}}])]
    assert [finding.code for finding in undrainable(pods, rules)] == expected


def test_a_pin_matters_only_when_no_staying_node_meets_it():
    pods = [evictable(nodeSelector={HOSTNAME: "host-1"})]
    assert codes(pinned(pods, {}, [Node("new", {HOSTNAME: "host-2"})])) == [("pinned_to_leaving_node", "error")]
    assert codes(pinned(pods, {}, [Node("new", {HOSTNAME: "host-1"})])) == []


def test_a_budget_is_read_whole_and_what_it_lacks_is_zero():
    assert budget(None, 3, 2, desiredHealthy=4) == Budget(
        "shop", "web", None, allowed=3, healthy=2, expected=1, required=4
    )
    assert Budget.parse({"metadata": {"name": "web", "namespace": "shop"}}) == Budget("shop", "web", None)
    assert not budget({"matchLabels": {"app": "db"}}).selects(evictable().pod) and budget({}).selects(evictable().pod)


@pytest.mark.parametrize(
    ("budgets", "severity", "words", "remedy"),
    [
        ([budget({})], "error", "no eviction of pod shop/web-1, with 1 of 1 healthy, so it stops", "Add a replica"),
        ([budget({}, healthy=0)], "warning", "with 0 of 1 healthy", "Make its pods healthy"),
        (
            [budget({}, 1), budget({}, 1, name="x")],
            "error",
            "the budgets shop/web and shop/x all select",
            "Keep one budget",
        ),
    ],
)
def test_a_blocking_budget_is_named_with_its_way_out(budgets, severity, words, remedy):
    (found,) = blocking_budgets([evictable()], budgets, "it stops")
    assert_is(found, "disruption_blocked", "PodDisruptionBudget/shop/web", words, remedy, severity)


def test_each_loss_names_its_pod_and_owner():
    pods = [evictable(), evictable("bare", owner=None), evictable("cache", volumes=[{"name": "tmp", "emptyDir": {}}])]
    bare, scratch = undrainable(pods, DrainRules())
    assert_is(bare, "bare_pod", "Pod/shop/bare", "Pod shop/bare has no controller", "delete_bare_pods")
    assert_is(scratch, "emptydir_data", "StatefulSet/shop/web", "Pod shop/cache keeps data", "delete_emptydir_data")
    (pin,) = pinned([evictable(nodeSelector={HOSTNAME: "host-1"})], {}, [])
    assert_is(pin, "pinned_to_leaving_node", "StatefulSet/shop/web", "host-1", "remove the pin")


def on_disruption(action):
    return {"podFailurePolicy": {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]}}


@pytest.mark.parametrize(
    ("spec", "failed", "running", "fails"),
    [
        ({"backoffLimit": 0}, 0, 1, True),
        ({"backoffLimit": 1}, 0, 1, False),
        ({"backoffLimit": 1}, 0, 2, True),
        ({}, 5, 1, False),
        ({}, 6, 1, True),
        ({"backoffLimit": 0}, 1, 0, False),
        ({"backoffLimit": 0, **on_disruption("Ignore")}, 0, 1, False),
        ({"backoffLimit": 0, **on_disruption("Count")}, 0, 1, True),
    ],
)
def test_an_eviction_uses_up_one_of_a_jobs_retries(spec, failed, running, fails):
    job = {
        "metadata": {"name": "load", "namespace": "shop"},
        "spec": spec,
        **({"status": {"failed": failed}} if failed else {}),
    }
    found = list(failing_job(job, {"Job/shop/load": running} if running else {}))
    assert len(found) == fails
    for each in found:
        assert_is(each, "job_would_fail", "Job/shop/load", f"backoffLimit of {spec.get('backoffLimit', 6)} ", "Wait")


@pytest.mark.parametrize(
    ("selector", "severity", "remedy"), [({}, "error", "Narrow"), (None, "warning", "None is needed")]
)
def test_a_pod_that_comes_back_is_an_error_only_under_a_budget(selector, severity, remedy):
    found = returned(evictable(), [budget(selector)])
    assert_is(found, "pod_returns", "StatefulSet/shop/web", "shop/web-1", remedy, severity)


@pytest.mark.parametrize(
    ("is_ready", "surges", "required", "blocks"),
    [(True, True, 1, False), (True, True, 2, True), (False, True, 1, True), (True, False, 1, True)],
)
def test_a_budget_that_is_met_lets_a_pod_go_once_it_has_a_successor(is_ready, surges, required, blocks):
    pod = evictable()
    pod = replace(pod, pod=replace(pod.pod, ready=is_ready))
    strict = replace(budget({}), required=required)
    assert bool(list(blocking_budgets([pod], [strict], "", [pod.pod.owner] * surges))) == blocks


NEW, OLD = 971.0, 970.0


@pytest.mark.parametrize(
    ("pod", "node", "expected"),
    [
        ({"since": NEW}, {"since": OLD}, True),
        ({"since": NEW, "ready": True}, {"since": OLD}, True),
        ({"since": OLD}, {"since": NEW}, False),
        ({"since": NEW, "deleting": True}, {"since": OLD}, False),
        ({"since": NEW, "waiting_reason": "CrashLoopBackOff"}, {"since": OLD}, False),
        ({"since": OLD, "node_name": "", "waiting_reason": "Unschedulable"}, {"since": NEW}, True),
        ({"since": OLD, "node_name": "", "waiting_reason": "Unschedulable"}, {"since": OLD}, False),
        ({"since": OLD, "node_name": ""}, {"since": NEW, "ready": False}, False),
    ],
)
def test_pods_are_starting_for_a_while_after_they_or_the_nodes_have_moved(pod, node, expected):
    pods = [Pod("shop", "up", node_name="a", ready=True, since=OLD), Pod("shop", "web", **{"node_name": "a", **pod})]
    assert is_starting(pods, [Node("a", **node)], 1000.0) is expected
