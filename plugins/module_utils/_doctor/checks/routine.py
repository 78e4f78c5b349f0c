"""Tells what is routine in a running cluster from what the gate's checks find. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..._core.findings import CONVERGING, ERROR, WARNING, Check, Finding
from ..._core.text import sentence
from ..._health.checks.webhooks import FAILS_OPEN
from ..._health.snapshot import Snapshot
from ..._health.system import is_being_reclaimed, is_booting, is_fargate, provisioner
from ..._kube.records import Node, Workload
from ..._kube.webhooks import CONVERSION
from ..inventory import Inventory
from ..patience import STARTING_SECONDS, error, too_young

# The gate only warns of these, as an install may work in spite of them.
_WRONG_NOW = (
    *("addon_degraded", "api_unavailable", "cluster_health_issue", "nodegroup_failed", "nodegroup_degraded"),
    *("launch_failed", "nodes_not_ready", "storage_unavailable", "webhook_deadlock", "webhook_unavailable"),
)
# A metal instance can take 20 minutes to end.
_ENDING_SECONDS = 1800


def without_routine(snapshot: Snapshot, inventory: Inventory) -> Snapshot:
    """Return the snapshot without the nodes that are shutting down on purpose, and webhooks that are never called."""
    ending = {
        node.name
        for node in snapshot.nodes
        if not node.ready and is_leaving(snapshot, node) and snapshot.now - node.since < _ENDING_SECONDS
    }
    daemons = Counter(x.owner for x in snapshot.pods if x.node_name in ending and x.owner_kind == "DaemonSet")
    idle = {x.name for x in snapshot.definitions if not x.is_converted or inventory.objects.get(x.kind) == {}}

    def without_ending(workload: Workload) -> Workload:
        return replace(workload, desired=max(workload.ready, workload.desired - daemons[workload.ref]))

    return replace(
        snapshot,
        nodes=tuple(node for node in snapshot.nodes if node.name not in ending),
        pods=tuple(pod for pod in snapshot.pods if pod.node_name not in ending),
        workloads=tuple(without_ending(each) if each.ref in daemons else each for each in snapshot.workloads),
        webhooks=tuple(x for x in snapshot.webhooks if x.kind != CONVERSION or x.configuration not in idle),
    )


def is_leaving(snapshot: Snapshot, node: Node) -> bool:
    """Return whether an autoscaler, a Spot notice or a roll is taking the node away."""
    group = snapshot.aws.groups.get(node.group, {}) if snapshot.aws else {}
    is_rolled = node.cordoned and group.get("status") in ("UPDATING", "DELETING")
    return node.deleting or is_rolled or is_being_reclaimed(node, snapshot.now)


def for_running_cluster(snapshot: Snapshot, check: Check) -> Check:
    """Return one of the gate's checks as it bears on a cluster that is in use."""
    findings = tuple(each for finding in check.findings for each in _judged(snapshot, finding))
    check = replace(check, findings=findings)
    return _with_closed_nodes(snapshot, check) if check.name == "nodes" else check


def _judged(snapshot: Snapshot, finding: Finding) -> Iterator[Finding]:
    if finding.code == "no_nodes" and finding.severity == WARNING:  # One is added for a pod that needs it.
        return
    if finding.code == "nodes_cordoned" and all(is_leaving(snapshot, x) for x in snapshot.nodes if x.cordoned):
        return
    is_starting = finding.code in ("cni_not_ready", "kube_proxy_not_ready") and finding.grace == CONVERGING
    if (is_starting and finding.severity == WARNING and not finding.causes) or (
        (is_starting or finding.code == "nodes_not_ready") and _only_new_nodes_are_down(snapshot)
    ):
        yield too_young(finding)
    # A webhook that fails open stops nothing.
    elif finding.code in _WRONG_NOW and finding.reason != FAILS_OPEN:
        yield replace(finding, severity=ERROR)
    else:
        yield finding


def _only_new_nodes_are_down(snapshot: Snapshot) -> bool:
    down = [node for node in snapshot.nodes if not node.ready]
    return bool(down) and all(is_booting(node) and snapshot.now - node.created < STARTING_SECONDS for node in down)


def _with_closed_nodes(snapshot: Snapshot, check: Check) -> Check:
    """Add an error if no pod could be replaced. Taints do not count, since a cluster may have them on every node."""
    ready = [node for node in snapshot.nodes if node.ready and not is_fargate(node)]
    reasons = [each for each in check.findings if each.code in ("nodes_cordoned", "nodes_under_pressure")]
    if not reasons or provisioner(snapshot, "default") or not all(x.cordoned or x.pressures for x in ready):
        return check
    message = " ".join(["No node takes new pods.", *(each.message for each in reasons)])
    closed = error("no_schedulable_nodes", snapshot.ref, message, " ".join(sentence(x.remedy) for x in reasons))
    return replace(check, findings=(closed, *(each for each in check.findings if each not in reasons)))
