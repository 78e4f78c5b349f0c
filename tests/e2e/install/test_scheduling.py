import pytest

from tests.e2e.gate import helpers
from tests.e2e.gate.helpers import codes, finding
from tests.unit.scheduling.builders import apart, near, on_any_of, spread

from .causes import NO_CPU, NO_MATCH, not_created, unscheduled
from .helpers import HOST, ZONE, containers, hooked, job, thing, workload

OLD, NEW = "node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"


def messages(result):
    return {each["object"].rpartition("/")[2]: f"{each['message']} {each['remedy']}" for each in result["findings"]}


@pytest.mark.main
def test_a_chart_that_uses_every_rule_and_fits(release):
    port = containers(ports=[{"containerPort": 80, "hostPort": 80}])
    sidecar = [{**containers()[0], "name": "side", "restartPolicy": "Always"}]
    release.green(
        [
            workload("db", 2, kind="StatefulSet", affinity=apart("db"), initContainers=sidecar),
            workload("web", 2, affinity=near("db"), topologySpreadConstraints=spread("web", ZONE)),
            workload("agent", kind="DaemonSet", containers=port),
            workload("pinned", kind="ReplicaSet", nodeName=release.cluster.nodes()[0]["metadata"]["name"]),
            helpers.pod("bare", nodeSelector={"kubernetes.io/os": "linux"}),
            job("seed"),
            job("check", "test", cpu="64"),
            job("farewell", "pre-delete", cpu="64"),
        ]
    )


def test_each_workload_is_named_with_the_rule_that_refuses_it(release):
    cluster = release.cluster
    cluster.add_node("gpu", labels={ZONE: "elsewhere"}, taints=[{"key": "gpu", "effect": "NoSchedule"}])
    port = containers("10m", ports=[{"containerPort": 80, "hostPort": 80}])
    chart = {
        "0/3 nodes fit: 2 lack 3 cpu, 1 has untolerated taint gpu:NoSchedule": workload("large", cpu="3"),
        "2 lack 4 cpu": workload("init", initContainers=[{**containers("4")[0], "name": "init"}]),
        "3 lack the label disk=ssd": workload("selective", nodeSelector={"disk": "ssd"}),
        "2 have host port 80/TCP in use": workload("port", 3, containers=port),
        "2 are ruled out by pod anti-affinity": workload("apart", 3, "10m", affinity=apart("apart")),
        "2 have no pod with app=absent": workload("near", affinity=near("absent")),
        "2 would exceed its maxSkew of 1": workload("even", 3, "10m", topologySpreadConstraints=spread("even", ZONE)),
        "cannot run on 2 of its 2 nodes": workload("agent", cpu="2", kind="DaemonSet"),
    }
    causes = [
        unscheduled("large", f"2 {NO_CPU}"),
        unscheduled("init", f"2 {NO_CPU}"),
        unscheduled("selective", NO_MATCH),
        unscheduled("port", "didn't have free ports"),
        unscheduled("apart", "didn't match pod anti-affinity rules"),
        unscheduled("near", "didn't match pod affinity rules"),
        unscheduled("even", "didn't match pod topology spread constraints"),
        unscheduled("agent", f"1 {NO_CPU}"),
    ]
    said = messages(release.red(list(chart.values()), "unschedulable", "Fix: Lower its requests", *causes))
    for text, made in chart.items():
        assert text in said[made["metadata"]["name"]]


def test_workloads_that_fit_alone_but_not_together(release):
    release.red(
        [workload("db", 2, "1"), workload("web", 1, "1")],
        "unschedulable",
        "placed too",
        unscheduled("db|web", f"2 {NO_CPU}"),
    )


def test_a_chart_that_tolerates_the_cordon_needs_no_open_node(release):
    for node in release.cluster.nodes():
        release.cluster.kube.patch(node, {"spec": {"unschedulable": True}})
    release.cluster.kube.wait_until(lambda: all(node["spec"].get("taints") for node in release.cluster.nodes()))
    release.green([workload(tolerations=[{"operator": "Exists"}])])
    release.red([workload("other")], "unschedulable", "2 are cordoned", unscheduled("other", "were unschedulable"))


def test_a_pin_to_a_node_that_is_gone(release):
    release.red(
        [workload("mon", nodeSelector={HOST: "gone"})],
        "pinned_to_missing_node",
        "pinned to gone",
        unscheduled("mon", NO_MATCH),
    )


def on_control_plane(name, *roles):
    return workload(name, affinity=on_any_of(*roles), tolerations=[{"key": key, "operator": "Exists"} for key in roles])


def test_control_plane_placement(release):
    cluster = release.cluster
    release.red(
        [on_control_plane("either", OLD, NEW)],
        "unschedulable",
        "EKS never has such nodes",
        unscheduled("either", NO_MATCH),
    )
    cluster.add_node("control", labels={NEW: ""}, taints=[{"key": NEW, "effect": "NoSchedule"}])
    good = [on_control_plane("either", OLD, NEW), on_control_plane("new", NEW)]
    release.green(good)
    release.red(
        [*good, on_control_plane("old", OLD)], "unschedulable", "knows only the old name", unscheduled("old", NO_MATCH)
    )


# Helm starts the last hook only if it sees the rest Ready within its short timeout.
@pytest.mark.timed
def test_hooks_run_before_and_after_the_rest_and_not_beside_each_other(release):
    before = [job(name, "pre-install", cpu="1500m") for name in ("one", "two", "three")]
    chart = [*before, workload("web", 2, "1500m")]
    release.green(chart)
    release.red(
        [*chart, job("late", "post-upgrade", cpu="1")],
        "unschedulable",
        "Job/default/late",
        unscheduled("late", f"2 {NO_CPU}"),
    )


def test_an_upgrade_counts_the_pods_it_replaces_once(release):
    def web(image, **strategy):
        return workload("web", 2, containers=containers("1500m", image), more={"strategy": strategy})

    release.green([web("one", rollingUpdate={"maxUnavailable": 1})])
    release.green([web("two", rollingUpdate={"maxUnavailable": 1})])
    release.green([web("two")])
    release.green([workload("renamed", 2, "1500m")])
    release.open([workload("renamed", 2, "1400m")], "rollout_may_stall")
    release.fails(unscheduled("renamed", f"2 {NO_CPU}"))


def test_preemption_is_left_open(release):
    release.cluster.kube.apply(workload("filler", 2, "1500m"))
    release.cluster.kube.wait_rolled_out("Deployment", "filler")
    urgent = thing("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)
    result = release.open([urgent, workload(cpu="1", priorityClassName="urgent")], "scheduling_undecided")
    assert "by preempting" in finding(result, "scheduling_undecided")["message"]
    release.installs()


def test_packing_order_and_other_schedulers_are_left_open(release):
    chart = [workload("small", 2, "700m"), workload("large", 1, "1400m"), workload("own", schedulerName="volcano")]
    said = messages(release.open(chart, "scheduling_undecided"))
    assert "depends on the order" in said["large"]
    assert "scheduler volcano" in said["own"]
    release.fails(unscheduled("own", "not tried by volcano"))


def test_an_autoscaler_may_add_the_node(release):
    cluster = release.cluster
    cluster.kube.apply(helpers.deployment("cluster-autoscaler", "kube-system"))
    cluster.kube.wait_rolled_out("Deployment", "cluster-autoscaler", "kube-system")
    result = release.open([workload("web", 3, "1")], "scheduling_undecided")
    assert "Cluster Autoscaler may add a node" in finding(result, "scheduling_undecided")["message"]
    cluster.scale("general", 3)
    release.installs()


def test_a_daemon_set_for_no_node_installs_with_a_warning(release):
    result = release.green([workload(kind="DaemonSet", nodeSelector={OLD: ""})])
    assert codes(result) == ["daemonset_without_nodes"]


def test_a_hook_cannot_use_an_account_that_comes_after_it(release):
    account, hook = (
        thing("v1", "ServiceAccount", "own"),
        job("migrate", "pre-install,pre-upgrade", serviceAccountName="own"),
    )
    no_account = not_created("migrate", 'serviceaccount "own" not found')
    release.red([account, hook], "prerequisite_missing", "yet when this hook runs", no_account)
    release.red([hooked(account, "pre-upgrade"), hook], "prerequisite_missing", "lower helm.sh/hook-weight", no_account)
    release.green([hooked(account, "pre-upgrade", weight=-1), hook])
