"""Why a workload that the cluster needs has no Ready pods. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .._core.findings import CONVERGING, NODE_GRACE, PERMANENT, Finding
from .._core.text import counted, join_names, sentence
from .._kube.records import Node, Pod, Workload
from .._kube.selectors import Taint
from .._kube.webhooks import Match, Webhook
from .pod_faults import RESTART_GRACE, container_fault
from .snapshot import Snapshot
from .system import is_booting, is_fargate, is_rolling, nodes_expected, provisioner, waits_for_cni

_PASSING_TAINT_SUFFIXES = ("not-ready", "unreachable", "uninitialized", "unregistered", "-pressure", "-unavailable")


@dataclass(frozen=True)
class Upstream:
    """Findings of earlier checks that may explain why a workload does not run."""

    nodes: tuple[Finding, ...] = ()
    pinned: tuple[Finding, ...] = ()
    # The nodes_not_ready finding of each NotReady node, by the node's name.
    not_ready: Mapping[str, Finding] = field(default_factory=dict)
    # The finding that every pod slot is taken.
    full: tuple[Finding, ...] = ()
    webhooks: Mapping[tuple[str, str], Finding] = field(default_factory=dict)


@dataclass(frozen=True)
class Diagnosis:
    """Why a workload or a webhook does not work, with the parts that a finding needs."""

    # A sentence that begins with the workload's name.
    text: str
    remedy: str
    grace: float = CONVERGING
    causes: tuple[Finding, ...] = ()
    crashing: tuple[Pod, ...] = ()
    # The workload behind a webhook, if the text tells of it.
    subjects: tuple[str, ...] = ()


def webhook_key(webhook: Webhook) -> tuple[str, str]:
    """Return what identifies a webhook: its configuration and its name, which alone is not unique."""
    return webhook.ref, webhook.name


def passes_by_itself(taint: Taint) -> bool:
    """Return whether Kubernetes or a node agent lifts this taint once the node is healthy."""
    return taint.key.endswith(_PASSING_TAINT_SUFFIXES)


def refusal(snapshot: Snapshot, workload: Workload) -> str:
    """Return the latest reason given for refusing the workload's pods, or ''. It may be old, so it is no proof."""
    return workload.failure or snapshot.refusals.get(workload.uid, "")


def stops_pods_of(snapshot: Snapshot, webhook: Webhook, workload: Workload) -> bool:
    """Return whether the webhook, when down, keeps this workload's pods from being created."""
    if not webhook.fail_closed or webhook.exempted:
        return False
    match = webhook.match(snapshot.pod_creation(workload))
    return match is Match.YES or (match is Match.MAYBE and f'"{webhook.name}"' in refusal(snapshot, workload))


def diagnose(snapshot: Snapshot, workload: Workload, upstream: Upstream) -> Diagnosis:
    """Return why the workload lacks Ready pods.

    It names the first that holds: scaled to zero, pods crashing, their nodes down, pods refused, no node for them, or
    still starting.
    """
    name = f"{workload.kind} {workload.namespace}/{workload.name}"
    describe = f"kubectl -n {workload.namespace} describe pods -l '{workload.selector}'"
    if workload.desired == 0 and workload.kind != "DaemonSet":
        scale = f"kubectl -n {workload.namespace} scale {workload.kind.lower()} {workload.name} --replicas=1"
        return Diagnosis(f"{name} is scaled to zero.", f"Scale it up: {scale}", PERMANENT)
    pods = snapshot.live_pods_of(workload)
    if faults := [
        each for pod in pods if not _is_stale(snapshot, pod) and (each := container_fault(pod, snapshot.now))
    ]:
        text = f"{name} has {counted(len(faults), 'pod')} in {faults[0].state}"
        return Diagnosis(text, faults[0].remedy, RESTART_GRACE, crashing=tuple(each.pod for each in faults))
    if hosts := _hosts_down(snapshot, workload):
        return _on_nodes_down(snapshot, workload, name, hosts, upstream)
    starting = any(pod.node_name for pod in pods) and workload.kind != "DaemonSet"
    created = workload.created_pods if "pods" in snapshot.denied else len(pods)
    if not starting and created < workload.desired and (refused := why_refused(snapshot, workload, upstream)):
        return refused
    if not starting and workload.kind != "DaemonSet" and (unplaced := _unplaced(snapshot, workload, name, upstream)):
        return unplaced
    if not pods and (unreadable := snapshot.unreadable("pods")):
        return Diagnosis(f"{name} lacks Ready pods. {unreadable}", f"See why: {describe}")
    return Diagnosis(f"{name} is still starting.", f"If it stays so, see why: {describe}")


def _is_stale(snapshot: Snapshot, pod: Pod) -> bool:
    """Return whether the pod's kubelet is gone, so that its status is only the last one known."""
    node = snapshot.nodes_by_name.get(pod.node_name)
    return node is not None and not node.ready and not is_booting(node)


def _hosts_down(snapshot: Snapshot, workload: Workload) -> list[Node]:
    """Return the NotReady nodes that alone explain the workload's lack of Ready pods, or []."""
    # A StatefulSet's pod is not replaced until its kubelet has confirmed the deletion.
    pods = snapshot.pods_of(workload) if workload.kind == "StatefulSet" else snapshot.live_pods_of(workload)
    if workload.kind == "DaemonSet":
        pods = [pod for pod in pods if not pod.ready] if len(pods) >= workload.desired else []
    hosts = [snapshot.nodes_by_name[pod.node_name] for pod in pods if pod.node_name in snapshot.nodes_by_name]
    # A node that waits for its CNI is the effect of a DaemonSet that does not run, and not the cause.
    if any(node.ready or (workload.kind == "DaemonSet" and waits_for_cni(node)) for node in hosts):
        return []
    return hosts


def _on_nodes_down(
    snapshot: Snapshot, workload: Workload, name: str, hosts: list[Node], upstream: Upstream
) -> Diagnosis:
    """Return the diagnosis for pods on NotReady nodes, with the findings of those nodes as its causes."""
    causes = {each.key: each for node in hosts if (each := upstream.not_ready.get(node.name))}.values()
    # Kubernetes evicts a Deployment's pods in time, so what ails their nodes must not end the wait for them.
    may_move = workload.kind == "Deployment" and any(
        node.ready and workload.placement.allows(node) for node in snapshot.nodes
    )
    which = "lacks Ready pods" if workload.kind == "DaemonSet" else "has its pods"
    return Diagnosis(
        f"{name} {which} only on NotReady nodes: {join_names(node.name for node in hosts)}.",
        f"If it stays so, see why: kubectl describe node {hosts[0].name}",
        causes=tuple(each for each in causes if not (may_move and each.causes)),
    )


def why_refused(snapshot: Snapshot, workload: Workload, upstream: Upstream) -> Diagnosis | None:
    """Return what keeps the workload's pods from being created: a webhook that is down, or the last refusal."""
    name = f"{workload.kind} {workload.namespace}/{workload.name}"
    blockers = [
        webhook
        for webhook in snapshot.webhooks
        if webhook_key(webhook) in upstream.webhooks and stops_pods_of(snapshot, webhook, workload)
    ]
    if blockers:
        text = f"{name} cannot create pods, because webhook {blockers[0].name} is down."
        causes = tuple(upstream.webhooks[webhook_key(webhook)] for webhook in blockers)
        return Diagnosis(text, "Fix that webhook.", causes=causes)
    if reason := refusal(snapshot, workload):
        target = f"{workload.kind.lower()} {workload.name}"
        wake = f"kubectl -n {workload.namespace} annotate --overwrite {target} retry=$RANDOM"
        remedy = f"Remove that cause. If it is gone already, end the controller's back-off: {wake}"
        return Diagnosis(f"{name} was last refused a pod with: {sentence(reason)}", remedy, RESTART_GRACE)
    return None


def _unplaced(snapshot: Snapshot, workload: Workload, name: str, upstream: Upstream) -> Diagnosis | None:
    """Return why the workload's pods have no node, or None if nothing shows that they cannot get one."""
    if pinned := tuple(finding for finding in upstream.pinned if finding.object == workload.ref):
        return Diagnosis(f"{name} is pinned to a node that is gone.", pinned[0].remedy, causes=pinned)
    waiting = [pod for pod in snapshot.live_pods_of(workload) if pod.waiting_reason == "Unschedulable"]
    if "nodes" in snapshot.denied:
        return _unscheduled(name, waiting[0], CONVERGING) if waiting else None
    if source := provisioner(snapshot, workload.namespace, workload.pod_labels):
        return Diagnosis(f"{name} is waiting for a node from {source}.", f"If none comes, look at {source}.")
    nodes = [node for node in snapshot.nodes if not is_fargate(node)]
    if not any(node.ready and workload.placement.allows(node) for node in nodes):
        in_time = any(_will_allow(workload, node) for node in nodes) or nodes_expected(snapshot) or is_rolling(snapshot)
        if in_time or not nodes:
            return Diagnosis(f"{name} has no Ready node to run on.", "Bring up a node.", causes=upstream.nodes)
        text = f"{name} fits no node: {_count_reasons(workload, nodes)}."
        remedy = "Add a node group that it can use, or give it the tolerations and selector to use these nodes."
        return Diagnosis(text, remedy, PERMANENT)
    if waiting:
        more_coming = nodes_expected(snapshot) or not all(node.ready for node in nodes)
        causes = upstream.full if "Too many pods" in waiting[0].waiting_message else ()
        return _unscheduled(name, waiting[0], CONVERGING if more_coming else NODE_GRACE, causes)
    return None


def _unscheduled(name: str, pod: Pod, grace: float, causes: tuple[Finding, ...] = ()) -> Diagnosis:
    text = f"{name} is not scheduled: {sentence(pod.waiting_message)}"
    return Diagnosis(text, "Add nodes, or make room on those there are.", grace, causes)


def _will_allow(workload: Workload, node: Node) -> bool:
    return workload.placement.selects(node) and all(map(passes_by_itself, workload.placement.repelled_by(node)))


def _count_reasons(workload: Workload, nodes: Iterable[Node]) -> str:
    """Return a count of the nodes by why the workload cannot use them, such as '2 cordoned in group a'."""
    reasons: Counter[str] = Counter()
    for node in nodes:
        lasting = sorted(str(each) for each in workload.placement.repelled_by(node) if not passes_by_itself(each))
        reason = "cordoned" if node.cordoned else f"with taint {lasting[0]}" if lasting else "outside its node selector"
        reasons[f"{reason}{f' in group {node.group}' if node.group else ''}"] += 1
    return ", ".join(f"{count} {reason}" for reason, count in reasons.most_common(5))
