"""How a workload's pods move: each after its successor is Ready, or with a pause. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from ..._core.values import JsonView
from ..._kube.records import HOSTNAME_LABEL, TEMPLATE_LABEL, Node
from ..._kube.selectors import Selector
from ..._scheduling.demands import host_ports
from ..._scheduling.quotas import Quota, pod_usage
from ..._scheduling.terms import pod_terms
from .evictable import EvictablePod

_DISKS = ("awsElasticBlockStore", "gcePersistentDisk", "iscsi", "rbd", "fc")
_SHARED_MODES = {"ReadWriteMany", "ReadOnlyMany"}


@dataclass(frozen=True)
class Move:
    """Describes how one workload's pods leave their nodes."""

    # How many successors may run beside the old pods. With 0, a pod is evicted first.
    surge: int = 0
    # Why it pauses or, with a surge, still may. It completes 'since ...'.
    pause: str = ""
    min_ready_seconds: int = 0
    # Whether a load balancer reaches it only through the nodes that run its pods.
    is_local: bool = False


@dataclass(frozen=True)
class Namespace:
    """Holds the objects of a namespace that bear on its pods' moves. Deployments and claims are by name."""

    deployments: Mapping[str, JsonView]
    claims: Mapping[str, JsonView]
    services: Sequence[JsonView] = ()
    quotas: Sequence[Quota] = ()


def move_of(evictable: EvictablePod, namespace: Namespace, nodes: Collection[Node]) -> Move:
    """Return how the workload of this pod moves. `nodes` stand for those that will take its successors."""
    pod = evictable.pod
    deployment = namespace.deployments.get(pod.owner_name) if pod.owner_kind == "Deployment" else None
    if deployment is None:
        return Move(pause="only a Deployment allows a second pod beside the first")
    spec = deployment["spec"]
    services = [each["spec"] for each in namespace.services if _selects(each, pod.labels)]
    if reason := next(_obstacles(evictable, spec, namespace, services, nodes), ""):
        return Move(pause=reason)
    return Move(
        _max_surge(spec),
        "it tolerates cordons, so a successor may land on an old node" if evictable.ignores_cordons else "",
        spec.get("minReadySeconds", 0),
        any(each.get("externalTrafficPolicy") == "Local" for each in services),
    )


def pause_lines(moves: Mapping[str, Move]) -> list[str]:
    """Return the plan's line for each workload that will or may lack a pod while it moves."""
    return [
        f"{'maybe pause' if move.surge else 'pause'} each pod of {owner} as it moves, since {move.pause}"
        for owner, move in sorted(moves.items())
        if move.pause
    ]


def _obstacles(
    evictable: EvictablePod, spec: JsonView, namespace: Namespace, services: Sequence[JsonView], nodes: Collection[Node]
) -> Iterator[str]:
    pod_spec = evictable.raw["spec"]
    if (spec.get("strategy") or {}).get("type") == "Recreate":
        yield "its strategy is Recreate"
    if not _max_surge(spec):
        yield "its maxSurge is 0"
    for name in evictable.pod.claims:
        if _SHARED_MODES.isdisjoint(namespace.claims.get(name, {}).get("spec", {}).get("accessModes") or ()):
            yield f"one pod holds the claim {name}"
    for volume in pod_spec.get("volumes") or ():
        if any(kind in volume for kind in _DISKS):
            yield f"one pod holds the disk {volume['name']}"
    for port in host_ports(pod_spec):
        yield f"one pod holds the host port {port}"
    if any(TEMPLATE_LABEL in each["selector"] for each in services):
        yield f"a Service selects it by {TEMPLATE_LABEL}"
    for key in _full_topologies(evictable, spec.get("replicas", 1), nodes):
        yield f"its anti-affinity leaves no {key} for one more pod"
    for quota in namespace.quotas:
        if quota.covers(evictable.raw) and quota.excess(pod_usage(evictable.raw)):
            yield f"{quota.ref} has no room for one more pod"


def _max_surge(spec: JsonView) -> int:
    stated = ((spec.get("strategy") or {}).get("rollingUpdate") or {}).get("maxSurge", "25%")
    return stated if isinstance(stated, int) else ceil(max(1, spec.get("replicas", 1)) * int(stated.rstrip("%")) / 100)


def _full_topologies(evictable: EvictablePod, replicas: int, nodes: Collection[Node]) -> Iterator[str]:
    """An old pod closes its zone to its successor. It closes its host too, but that goes anyway."""
    pod = evictable.pod
    for term in pod_terms(evictable.raw["spec"], "podAntiAffinity", pod.namespace, pod.labels):
        domains = {node.labels[term.key] for node in nodes if term.key in node.labels and pod.placement.selects(node)}
        if term.key != HOSTNAME_LABEL and term.selector.matches(pod.labels) and len(domains) <= replicas:
            yield term.key


def _selects(service: JsonView, labels: Mapping[str, str]) -> bool:
    selector = service["spec"].get("selector")
    return bool(selector) and Selector.of(selector).matches(labels)
