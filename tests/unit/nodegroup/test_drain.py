"""The drain, on a cluster that is a few dicts."""

import threading
from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._errors import NodereadyError, WaitTimeout
from ansible_collections.nodeready.aws.plugins.module_utils._gate.group_watch import GroupHealth
from ansible_collections.nodeready.aws.plugins.module_utils._kube.errors import KubeDenied
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.drain import Drain
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.outcome import warnings_of
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replacement import Replacement
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.survey import Survey
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.tenants import CORDON_LABEL
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.wanted import DrainRules
from ansible_collections.nodeready.aws.plugins.module_utils._readiness.report import Report
from ansible_collections.nodeready.aws.plugins.module_utils._run import Run
from ansible_collections.nodeready.aws.plugins.module_utils._wait import Deadline

from ..clock import FakeClock
from .builders import live, wanted

BUDGET = {"metadata": {"name": "web", "namespace": "shop"}, "spec": {"selector": {}}}


class Cluster:
    """Two old nodes. An evicted pod's successor goes to a new node, or back to its own if it tolerates anything."""

    def __init__(self):
        self.deadline = Deadline(3600, FakeClock())
        self.run = Run({}, self.deadline)
        self.nodes = {name: {"metadata": {"name": name}} for name in ("old-1", "old-2")}
        self.pods, self.budgets, self.evicted = {}, [], []

    def add(self, name, node, phase="Running", owner="web", tolerations=()):
        owners = [{"kind": "ReplicaSet", "name": owner, "controller": True}]
        self.pods[name] = {
            "metadata": {"name": name, "uid": name, "namespace": "shop", "ownerReferences": owners},
            "spec": {"nodeName": node, "tolerations": tolerations},
            "status": {"phase": phase},
        }

    def items(self, path, parse, labels="", fields=""):
        kinds = {"nodes": self.nodes.values(), "pods": self.pods.values(), "poddisruptionbudgets": self.budgets}
        found = kinds[path.rpartition("/")[2]]
        if fields == "status.phase=Pending":
            found = [pod for pod in found if pod["status"]["phase"] == "Pending"]
        if "spec.nodeName=" in fields:
            found = [pod for pod in found if fields.endswith(pod["spec"]["nodeName"])]
        return [parse(each) for each in found]

    def patch(self, path, patch):
        node = self.nodes[path.rpartition("/")[2]]
        node["spec"] = patch["spec"]
        node["metadata"]["labels"] = {key: value for key, value in patch["metadata"]["labels"].items() if value}

    def request(self, method, path, eviction):
        name = eviction["metadata"]["name"]
        spec = self.pods.pop(name)["spec"]
        self.evicted.append(name)
        self.add(f"{name}+", spec["nodeName"] if spec["tolerations"] else "new-1", tolerations=spec["tolerations"])

    def drain(self, accepted=False):
        drain = Drain(self.run, Survey(self, "old"), DrainRules(timeout=30), lambda finding: accepted)
        drain.begin((), {"new-1"})
        drain.empty()

    def cordoned(self):
        return [node.name for node in self.items("nodes", Node.parse) if node.cordoned]


@pytest.fixture
def cluster():
    return Cluster()


@pytest.fixture
def tolerant(cluster):
    for number in "12":
        cluster.add(f"web-{number}", f"old-{number}", tolerations=[{"operator": "Exists"}])
    return cluster


def test_a_pod_that_tolerates_the_cordon_is_evicted_once(tolerant):
    tolerant.drain()
    assert tolerant.evicted == ["web-1", "web-2"]
    (warning,) = tolerant.run.warnings
    assert warning.startswith("[pod_returns] Pod shop/web-1+ tolerates cordons")


def test_a_pod_that_returns_stops_the_drain_when_a_budget_guards_it(tolerant):
    tolerant.budgets.append(BUDGET)
    with pytest.raises(NodereadyError, match="pod_returns"):
        tolerant.drain()
    assert tolerant.evicted == ["web-1"]
    tolerant.drain(accepted=True)
    assert tolerant.evicted == ["web-1", "web-1+", "web-2"]


def test_running_again_evicts_no_more_of_a_workload_that_is_stuck_on_a_new_node(cluster):
    cluster.add("web-1", "new-1", "Pending")
    cluster.add("web-2", "old-2")
    with pytest.raises(WaitTimeout, match="shop/web-1"):
        cluster.drain()
    assert (cluster.evicted, cluster.cordoned()) == ([], [])


@pytest.mark.parametrize(("node", "owner"), [("elsewhere", "web"), ("new-1", "other")])
def test_other_pending_pods_do_not_hold_the_drain_up(cluster, node, owner):
    cluster.add("waiting", node, "Pending", owner)
    cluster.add("web-2", "old-2")
    cluster.drain()
    assert cluster.evicted == ["web-2"]


def test_no_cordon_lands_after_another_has_failed_the_drain(cluster):
    patch, failed = cluster.patch, threading.Event()

    def slow_or_denied(path, body):
        if path.endswith("old-1"):
            raise KubeDenied(path, 403, "no")
        failed.wait(0.1)
        patch(path, body)

    cluster.patch = slow_or_denied
    with pytest.raises(KubeDenied):
        cluster.drain()
    at_failure = cluster.cordoned()
    failed.set()
    assert at_failure == ["old-2"]


@pytest.mark.parametrize(("status", "left"), [("ACTIVE", 0), ("DELETE_FAILED", 0), ("DELETING", 2)])
def test_cordons_are_lifted_unless_the_old_group_is_going(cluster, status, left):
    cluster.drain()
    watch = SimpleNamespace(kube=cluster, unreachable=lambda: "", group=lambda name, ignore: None)
    Replacement(cluster.run, SimpleNamespace(watch=watch), wanted(name="new"), live(status=status)).give_back()
    assert len(cluster.cordoned()) == left


def test_the_cordons_of_an_abandoned_replacement_are_warned_of():
    nodes = (Node("left", {CORDON_LABEL: "true"}, cordoned=True), Node("by-hand", cordoned=True))
    (line,) = warnings_of("old", [], GroupHealth(nodes, Report(), ""), failed=False)
    assert line.startswith("Node left of node group old is cordoned")
