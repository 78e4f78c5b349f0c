"""Webhooks that cannot come back, because their own backend needs a write that they refuse while down. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ..._core.findings import PERMANENT, WARNING, Finding, Severity
from ..._core.text import join_names
from ..._kube.records import Node, Workload
from ..._kube.selectors import Taint
from ..._kube.webhooks import NAME_LABEL, Match, Request, Webhook
from ..snapshot import ESSENTIAL, Snapshot
from ..system import auto_mode, cni_support, cnis, fargate_profile, is_booting, is_fargate
from ..workloads import stops_pods_of, webhook_key

CODES = {
    "webhook_deadlock": """
        A webhook refuses something that its own backend needs in order to come back. Its severity follows the same
        rule. See [The webhook deadlock](../guides/webhook-deadlock.md).
    """,
    "webhook_deadlock_risk": """
        That will happen if all nodes go at once. The remedy gives the selector that prevents it. It is a warning, but
        an error for a task that removes the last nodes.
    """,
}

_BOOTING_NODE = Node("", taints=(Taint("node.kubernetes.io/not-ready", "", "NoSchedule"),))


@dataclass(frozen=True)
class NeededWrite:
    """A write without which a webhook's backend cannot serve."""

    request: Request
    # Completes 'it refuses ...'.
    what: str
    # Whether the backend needs it only in order to get a Ready node.
    for_node: bool = False
    # The workload whose controller makes the request, where it creates a pod.
    creator: Workload | None = None


@dataclass(frozen=True)
class Link:
    """`blocker` refuses something that `backend` needs."""

    backend: Workload
    need: NeededWrite
    blocker: Webhook


@dataclass(frozen=True)
class Deadlock:
    """A webhook that stays down because it refuses, itself or through other webhooks, what its backend needs."""

    webhook: Webhook
    # From this webhook's backend round to the webhook itself.
    cycle: tuple[Link, ...]
    # All that its backend is refused, by this webhook or by others that are down.
    refused: tuple[Link, ...]


def find_deadlocks(snapshot: Snapshot, *, cold: bool = False) -> list[Deadlock]:
    """Return the present deadlocks or, with `cold`, those that replacing every node at once would cause."""
    down = {} if snapshot.denied & ESSENTIAL else _down_backends(snapshot, cold)
    links = {
        key: [
            Link(backend, need, blocker)
            for need in _needs(snapshot, backend, cold)
            for blocker, _backend in down.values()
            if _refuses(snapshot, blocker, need, cold)
        ]
        for key, (_webhook, backend) in down.items()
    }
    cycles = {key: _shortest_cycle(key, links) for key in down}
    return [Deadlock(down[key][0], cycle, tuple(links[key])) for key, cycle in cycles.items() if cycle]


def _down_backends(snapshot: Snapshot, cold: bool) -> dict[tuple[str, str], tuple[Webhook, Workload]]:
    """Return each fail-closed webhook that is down, with its backend. With `cold`, all count as down."""
    down = {}
    for webhook in snapshot.webhooks:
        service = snapshot.services.get(webhook.service) if webhook.service else None
        if service and webhook.fail_closed and webhook.rules and (cold or not snapshot.serves(service)):
            backend = snapshot.backend_of(service)
            if backend and (backend.desired or backend.kind == "DaemonSet"):
                down[webhook_key(webhook)] = webhook, backend
    return down


def _refuses(snapshot: Snapshot, webhook: Webhook, need: NeededWrite, cold: bool) -> bool:
    """Return whether the webhook, while it is down, refuses this write."""
    if cold:
        return webhook.match(need.request) in ((Match.YES, Match.MAYBE) if need.creator else (Match.YES,))
    if need.creator:
        return stops_pods_of(snapshot, webhook, need.creator)
    return not webhook.exempted and webhook.match(need.request) is Match.YES


def _shortest_cycle(start: tuple[str, str], links: Mapping[tuple[str, str], list[Link]]) -> tuple[Link, ...]:
    """Return the shortest chain of refusals that leads from a webhook back to itself, or ()."""
    paths: list[tuple[Link, ...]] = [(link,) for link in links[start]]
    visited = set()
    for path in paths:
        reached = webhook_key(path[-1].blocker)
        if reached == start:
            return path
        if reached not in visited:
            visited.add(reached)
            paths.extend((*path, link) for link in links[reached])
    return ()


def _needs(snapshot: Snapshot, backend: Workload, cold: bool) -> Iterator[NeededWrite]:
    """Yield each write that must succeed before the backend can serve."""
    if _needs_a_node(snapshot, backend, cold):
        yield from _node_needs(snapshot, cold)
    yield from _pod_needs(snapshot, backend, exist=not cold and bool(snapshot.live_pods_of(backend)), for_node=False)
    slices = snapshot.request("endpointslices", backend.namespace, None, operation="UPDATE", group="discovery.k8s.io")
    yield NeededWrite(slices, f"endpoint updates in {backend.namespace}")
    # A StatefulSet's new pod takes the name of the old one, which must go first.
    if backend.kind == "StatefulSet" and (cold or not all(map(snapshot.is_live, snapshot.pods_of(backend)))):
        deletion = snapshot.request("pods", backend.namespace, backend.pod_labels, operation="DELETE")
        yield NeededWrite(deletion, f"to delete the old pods of {backend.namespace}/{backend.name}")


def _pod_needs(snapshot: Snapshot, workload: Workload, *, exist: bool, for_node: bool) -> Iterator[NeededWrite]:
    namespace, labels, name = workload.namespace, workload.pod_labels, f"{workload.namespace}/{workload.name}"
    if not exist:
        yield NeededWrite(snapshot.pod_creation(workload), f"the pods of {name}", for_node, workload)
    binding = snapshot.request("pods", namespace, {}, subresource="binding")
    yield NeededWrite(binding, f"to bind the pods of {name} to a node", for_node)
    status = snapshot.request("pods", namespace, labels, operation="UPDATE", subresource="status")
    yield NeededWrite(status, f"status updates for the pods of {name}", for_node)


def _needs_a_node(snapshot: Snapshot, backend: Workload, cold: bool) -> bool:
    """Return whether the backend can run only after another node has turned Ready."""
    placement = backend.placement
    if fargate_profile(snapshot, backend.namespace, backend.pod_labels):
        return False
    pods = snapshot.live_pods_of(backend)
    if any(pod.node_name and is_fargate(snapshot.nodes_by_name[pod.node_name]) for pod in pods):
        return False
    if placement.host_network and (backend.kind == "DaemonSet" or not placement.repelled_by(_BOOTING_NODE)):
        return False
    if cold:
        return True
    if any(pod.node_name and snapshot.nodes_by_name[pod.node_name].ready for pod in pods):
        return False
    if not any(node.ready and placement.allows(node) for node in snapshot.nodes):
        return True
    # The Ready nodes are full, and the new ones cannot become Ready. A node that just turned Ready may not
    # have been tried yet, and then the scheduler's message is not about capacity.
    full = any(words in pod.waiting_message for pod in pods for words in ("Insufficient", "Too many pods"))
    return full and not all(node.ready for node in snapshot.nodes)


def _has_its_pod(snapshot: Snapshot, agent: Workload) -> bool:
    """Return whether the pod that the next node needs from this workload has been created."""
    pods = snapshot.live_pods_of(agent)
    if agent.kind != "DaemonSet":
        return bool(pods) or agent.ready >= agent.desired
    booting = {node.name for node in snapshot.nodes if is_booting(node)}
    # With every pod in place, they are not listed. That includes a node which has only just turned Ready.
    complete = agent.ready >= agent.desired > 0 or (not booting and agent.created_pods >= agent.desired > 0)
    alive = bool(booting) or any(node.ready for node in snapshot.nodes)
    return (complete and alive) or any(pod.node_name in booting or not pod.node_name for pod in pods)


def _node_needs(snapshot: Snapshot, cold: bool) -> Iterator[NeededWrite]:
    """Yield each write that must succeed before a new node can turn Ready."""
    for agent in () if auto_mode(snapshot) else (*cnis(snapshot), *cni_support(snapshot)):
        yield from _pod_needs(snapshot, agent, exist=not cold and _has_its_pod(snapshot, agent), for_node=True)
    if cold or not snapshot.nodes:
        yield NeededWrite(Request("nodes"), "new nodes", for_node=True)
    yield NeededWrite(Request("nodes", operation="UPDATE"), "updates to nodes", for_node=True)
    yield NeededWrite(Request("nodes", operation="UPDATE", subresource="status"), "node status updates", for_node=True)


def describe_cycle(deadlock: Deadlock) -> str:
    """Return the cycle in words: 'webhook A is down ... -> it refuses ... -> webhook A gets no backend'."""
    steps = [f"webhook {deadlock.webhook.name} is down and fails closed"]
    cycle = deadlock.cycle
    for index in reversed(range(len(cycle))):
        link, served = cycle[index], cycle[index - 1].blocker
        backend = f"{link.backend.namespace}/{link.backend.name}"
        steps.append(f"it refuses {link.need.what}")
        if link.need.for_node:
            steps += ["no node turns Ready", f"{link.backend.kind} {backend} has nowhere to run"]
        steps.append(f"webhook {served.name} gets no backend")
    return " -> ".join(steps)


def cure(deadlock: Deadlock) -> str:
    """Return, in words, the lasting change to the webhook that leaves out all that it refuses in this cycle."""
    webhook = deadlock.webhook
    links = (*deadlock.refused, deadlock.cycle[-1])
    requests = [link.need.request for link in links if webhook_key(link.blocker) == webhook_key(webhook)]
    changes = []
    if namespaces := sorted({request.namespace for request in requests if request.namespace}):
        expression = f"{{key: {NAME_LABEL}, operator: NotIn, values: [{', '.join(namespaces)}]}}"
        changes.append(f"add {expression} to the webhook's namespaceSelector.matchExpressions")
    if cluster_scoped := {request.resource for request in requests if not request.namespace}:
        changes.append(f"take {join_names(cluster_scoped)} out of its rules")
    where = f"in the chart of release {webhook.release}" if webhook.release else "in its configuration"
    return f"{' and '.join(changes)}, {where}"


def deadlock_finding(deadlock: Deadlock, severity: Severity) -> Finding:
    """Return the permanent finding for a present deadlock, with its cycle and its cure."""
    webhook = deadlock.webhook
    return Finding(
        "webhook_deadlock",
        severity,
        webhook.ref,
        f"{webhook.title} blocks its own recovery: {describe_cycle(deadlock)}.",
        "Run nodeready.aws.eks_webhook_unblock (in the role: eks_webhook_unblock: true). "
        f"To keep it from happening again, {cure(deadlock)}.",
        PERMANENT,
        subjects=tuple(link.backend.ref for link in deadlock.cycle if link.need.for_node),
    )


def deadlock_risks(snapshot: Snapshot, staying: Collection[Node] = ()) -> list[Finding]:
    """Return a warning for each webhook that would deadlock if all nodes but those `staying` went at once."""
    findings = []
    for deadlock in find_deadlocks(snapshot, cold=True):
        if any(link.backend.placement.allows(node) for link in deadlock.cycle for node in staying):
            continue
        webhook = deadlock.webhook
        doubt = " (unless its matchConditions let those pods by)" if webhook.conditional else ""
        message = f"{webhook.title} will deadlock if all nodes go at once{doubt}: {describe_cycle(deadlock)}."
        findings.append(
            Finding("webhook_deadlock_risk", WARNING, webhook.ref, message, f"To cure it, {cure(deadlock)}.")
        )
    return findings
