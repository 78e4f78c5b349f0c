import time
from dataclasses import replace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.advice import NEW_ROLE, OLD_ROLE, missing_pin
from ansible_collections.nodeready.aws.plugins.module_utils._scheduling.fit import CANNOT_FIT, FITS, UNDECIDED, judge

from .builders import HOST, ZONE, apart, near, node, on_any_of, resident, spread, wanted


def test_the_reasons_are_counted_in_one_line():
    nodes = [node("a", taints=[("gpu", "NoSchedule")]), node("b", taints=[("gpu", "NoSchedule")]), node("c", "400m")]
    (shortfall,) = judge(nodes, [], [wanted("web", cpu="500m")]).shortfalls
    assert shortfall.message == "0/3 nodes fit: 2 have untolerated taint gpu:NoSchedule, 1 lacks 500m cpu."


def test_workloads_that_fit_alone_must_fit_together():
    (shortfall,) = judge([node("a"), node("b")], [], [wanted("db", 2, "1500m"), wanted("web", 1, "1")]).shortfalls
    assert shortfall.message == "0/2 nodes fit: 2 lack 1 cpu. That is with db placed too."


def test_a_daemon_set_needs_every_node_that_it_targets():
    nodes = [node("a"), node("b", cordoned=True), node("c", "100m", taints=[("gpu", "NoSchedule")])]
    agent = wanted("agent", cpu="1", daemon=True)
    assert judge(nodes, [], [agent]).verdict == FITS
    (shortfall,) = judge(nodes, [resident("db", "b", "1500m")], [agent]).shortfalls
    assert shortfall.message.startswith("Its pod cannot run on 1 of its 2 nodes.")


@pytest.mark.parametrize(("effect", "verdict"), [("NoSchedule", FITS), ("NoExecute", CANNOT_FIT)])
def test_node_name_skips_all_but_the_kubelets_checks(effect, verdict):
    nodes = [node("a", taints=[("gpu", effect)], cordoned=True)]
    assert judge(nodes, [], [wanted("web", nodeName="a", affinity=near("absent"))]).verdict == verdict


@pytest.mark.parametrize(
    ("residents", "pods", "cause"),
    [
        ([], [wanted("small", 2, "1"), wanted("large", 1, "2")], "packing_order"),
        ([resident("old", "a", "2")], [wanted("web", 2, "2", priority=1)], "preemption"),
        ([resident("old", "a", "2", deleting=True)], [wanted("web", 2, "2")], "terminating_pods"),
        ([], [wanted("web", cpu="9", schedulerName="volcano")], "custom_scheduler"),
        ([], [wanted("db", schedulerName="volcano"), wanted("web", affinity=near("db"))], "custom_scheduler"),
        ([], [wanted("web", cpu="9", schedulingGates=[{"name": "kueue"}])], "gates"),
        ([], [wanted("web", resourceClaims=[{"name": "gpu"}])], "unmodelled"),
    ],
)
def test_what_could_go_either_way_is_undecided(residents, pods, cause):
    fit = judge([node("a"), node("b")], residents, pods)
    assert (fit.verdict, {doubt.cause for doubt in fit.doubts}) == (UNDECIDED, {cause})


@pytest.mark.parametrize(
    "pod",
    [
        wanted("web", cpu="3", priority=1),
        wanted("web", cpu="2", priority=1, preemptionPolicy="Never"),
        wanted("web", cpu="3", resourceClaims=[{"name": "gpu"}]),
    ],
)
def test_a_doubt_that_cannot_help_leaves_it_red(pod):
    assert judge([node("a")], [resident("old", "a", "2")], [pod]).verdict == CANNOT_FIT


OLD, NEW, BOTH = (OLD_ROLE,), (NEW_ROLE,), (OLD_ROLE, NEW_ROLE)


@pytest.mark.parametrize(
    ("chart", "cluster", "advice"),
    [
        *((BOTH, roles, "") for roles in (OLD, NEW, BOTH)),
        (OLD, OLD, ""),
        (NEW, NEW, ""),
        (OLD, NEW, "only the old name"),
        (OLD, BOTH, "only the old name"),
        (NEW, OLD, "only the new name"),
        (NEW, BOTH, "only the new name"),
        *((roles, (), "EKS never has such nodes") for roles in (OLD, NEW, BOTH)),
    ],
)
def test_control_plane_placement_under_either_name(chart, cluster, advice):
    nodes = [
        node("worker"),
        node("cp", labels=dict.fromkeys(cluster, ""), taints=[(key, "NoSchedule") for key in cluster]),
    ]
    pod = wanted("web", affinity=on_any_of(*chart), tolerations=[{"key": key, "operator": "Exists"} for key in chart])
    fit = judge(nodes, [], [pod])
    assert fit.verdict == (CANNOT_FIT if advice else FITS)
    assert all(advice in shortfall.remedy for shortfall in fit.shortfalls)


@pytest.mark.parametrize(
    ("spec", "pin"),
    [
        ({"nodeName": "gone"}, "gone"),
        ({"nodeSelector": {HOST: "gone"}}, "gone"),
        ({"nodeSelector": {HOST: "a", "disk": "ssd"}}, ""),
    ],
)
def test_a_pin_to_a_vanished_node_is_named(spec, pin):
    assert missing_pin(wanted("mon", **spec), [node("a")]) == pin


@pytest.fixture(scope="module")
def large():
    """1,000 nodes in three zones, each with 1 of its 4 cores free."""
    nodes = [node(f"n{index}", "4", "abc"[index % 3]) for index in range(1000)]
    kinds = [resident(f"app{index}", "", affinity=apart(f"app{index}")) for index in range(30)]
    return nodes, [replace(kind, node_name=each.name) for each in nodes for kind in kinds]


@pytest.mark.parametrize(
    ("pods", "verdict"),
    [
        ([wanted("web", 2000, "500m")], FITS),
        ([wanted("web", 2001, "500m")], CANNOT_FIT),
        ([wanted("web", 10**9, "1m")], CANNOT_FIT),
        ([wanted("web", 1000, affinity=apart("web"))], FITS),
        ([wanted("web", 4, affinity=apart("web", ZONE))], CANNOT_FIT),
        ([wanted("web", 1000, "1", topologySpreadConstraints=spread("web", ZONE))], FITS),
        ([wanted("web", 3000, topologySpreadConstraints=spread("web", HOST)), wanted("agent", daemon=True)], FITS),
        ([wanted("web", 200, topologySpreadConstraints=spread("web", ZONE, HOST))], FITS),
        ([wanted("db", 3, affinity=apart("db", ZONE)), wanted("web", 50, affinity=near("db", ZONE))], FITS),
        ([wanted("db", 600, "600m"), wanted("web", 401, "600m")], CANNOT_FIT),
        ([wanted("small", 1000, "500m"), wanted("large", 400, "1")], UNDECIDED),
        ([wanted(f"web{index}", 3, affinity=apart(f"web{index}")) for index in range(40)], FITS),
    ],
)
def test_a_large_cluster_is_decided_by_counting(large, pods, verdict):
    started = time.process_time()
    assert judge(*large, pods).verdict == verdict
    assert time.process_time() - started < 3
