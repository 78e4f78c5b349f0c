"""One function for each rule by which a node refuses a pod. Each returns the reason, or None if the node passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from .._core.text import counted
from .._kube.records import CORDON_TAINT, Node
from .._kube.selectors import terms_match, untolerated
from .demands import POD_SLOTS, HostPort
from .pods import PodRequest
from .quantities import spell

Rule = Literal[
    "node_name",
    "node_selector",
    "node_affinity",
    "cordon",
    "taint",
    "volume",
    "topology_label",
    "host_port",
    "resources",
    "pod_anti_affinity",
    "pod_affinity",
    "topology_spread",
]
_SINGULAR = {"are": "is", "have": "has", "lack": "lacks", "do": "does"}
_REASONS_SHOWN = 5


class Reason(NamedTuple):
    """Why a node refuses a pod."""

    rule: Rule
    # What the nodes do, in the plural: 'lack 500m cpu'.
    text: str
    lacks_pod_slot: bool = False

    def of(self, nodes: int) -> str:
        """Word the reason for a number of nodes, such as '1 lacks 500m cpu'."""
        verb, rest = self.text.split(" ", 1)
        return f"{nodes} {_SINGULAR.get(verb, verb) if nodes == 1 else verb} {rest}"


def summary(reasons: Counter[Reason], nodes: int) -> str:
    """Count the reasons in one line, such as '0/3 nodes fit: 2 have untolerated taint X, 1 lacks 500m cpu'."""
    ranked = sorted(reasons.items(), key=lambda item: (-item[1], item[0]))
    parts = [reason.of(count) for reason, count in ranked[:_REASONS_SHOWN]]
    if rest := sum(count for reason, count in ranked[_REASONS_SHOWN:]):
        parts.append(f"and {counted(rest, 'node')} for other reasons")
    return f"{nodes - reasons.total()}/{nodes} nodes fit: {', '.join(parts) or 'the cluster has none'}"


def node_name(pod: PodRequest, node: Node) -> Reason | None:
    """Refuse every node but the one in the pod's nodeName, if that is set."""
    return None if pod.node_name in ("", node.name) else Reason("node_name", f"are not named {pod.node_name}")


def node_selector(pod: PodRequest, node: Node) -> Reason | None:
    """Refuse a node that lacks a label of the pod's nodeSelector."""
    for requirement in pod.placement.node_selector.requirements:
        if not requirement.matches(node.labels):
            return Reason("node_selector", f"lack the label {requirement}")
    return None


def node_affinity(pod: PodRequest, node: Node) -> Reason | None:
    """Refuse a node that matches no term of the pod's required node affinity."""
    terms = pod.placement.node_terms
    if terms_match(terms, node.name, node.labels):
        return None
    return Reason("node_affinity", f"do not match its node affinity ({' or '.join(map(str, terms or ()))})")


def cordon(pod: PodRequest, node: Node) -> Reason | None:
    """Refuse a cordoned node, unless the pod tolerates that or bypasses the scheduler."""
    if node.cordoned and not pod.bypasses_scheduler and untolerated([CORDON_TAINT], pod.placement.tolerations):
        return Reason("cordon", "are cordoned")
    return None


def taints(pod: PodRequest, node: Node) -> Reason | None:
    """Refuse a node with an untolerated taint. Only NoExecute stops a pod that bypasses the scheduler."""
    for taint in untolerated(node.taints, pod.placement.tolerations):
        if taint.effect == "NoExecute" or not pod.bypasses_scheduler:
            return Reason("taint", f"have untolerated taint {taint}")
    return None


def volumes(pod: PodRequest, node: Node) -> Reason | None:
    """Refuse a node from which one of the pod's volumes cannot be used."""
    for reach in pod.volumes:
        if not reach.includes(node):
            return Reason("volume", f"cannot use {reach.what}")
    return None


def topology_labels(pod: PodRequest, node: Node) -> Reason | None:
    """Refuse a node that lacks a topology key of the pod's affinity or spread constraints."""
    for purpose, keys in (("pod affinity", pod.affinity), ("topology spread", pod.spreads)):
        for each in keys:
            if each.key not in node.labels:
                return Reason("topology_label", f"lack the label {each.key} for its {purpose}")
    return None


def host_ports(pod: PodRequest, taken: Collection[HostPort]) -> Reason | None:
    """Refuse a node on which one of the pod's host ports is taken."""
    for port in pod.ports:
        if any(map(port.clashes, taken)):
            return Reason("host_port", f"have host port {port} in use")
    return None


def resources(pod: PodRequest, free: Mapping[str, int]) -> Reason | None:
    """Refuse a node that has less free than the pod requests, and name every resource that is short."""
    short = [name for name, units in pod.demand.items() if units > free.get(name, 0)]
    if not short:
        return None
    needs = ("a free pod slot" if name == POD_SLOTS else f"{spell(name, pod.demand[name])} {name}" for name in short)
    return Reason("resources", f"lack {' and '.join(sorted(needs))}", lacks_pod_slot=POD_SLOTS in short)


def pod_anti_affinity(node: Node, closed: Mapping[str, Collection[str]]) -> Reason | None:
    """Refuse a node in a `closed` domain. Those hold, by topology key, a pod that this one may not be near."""
    for key, domains in closed.items():
        if node.labels.get(key) in domains:
            return Reason("pod_anti_affinity", f"are ruled out by pod anti-affinity on {key}")
    return None


def pod_affinity(pod: PodRequest, node: Node, anchored: Mapping[str, Collection[str]], own_kind: bool) -> Reason | None:
    """Refuse a node outside the `anchored` domains, which hold a pod that matches every term.

    A pod that matches its own terms (`own_kind`) may go anywhere while no other pod matches them.
    """
    if own_kind and not any(anchored.values()):
        return None
    for term in pod.affinity:
        if node.labels.get(term.key) not in anchored[term.key]:
            return Reason("pod_affinity", f"have no pod with {term.selector or 'any label'} in the same {term.key}")
    return None


def topology_spread(key: str, max_skew: int, pods_here: int, fewest: int) -> Reason | None:
    """Refuse a node if maxSkew would be exceeded. `pods_here` counts its domain's matching pods, with the new one."""
    if pods_here - fewest <= max_skew:
        return None
    return Reason("topology_spread", f"would exceed its maxSkew of {max_skew} over {key}")


def targeting(pod: PodRequest, node: Node) -> Reason | None:
    """Apply the rules that decide which nodes a DaemonSet wants at all. The rest can leave one of its pods Pending."""
    reasons = (rule(pod, node) for rule in (node_name, node_selector, node_affinity, cordon, taints))
    return next(filter(None, reasons), None)
