"""What to change when pods do not fit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._kube.records import HOSTNAME_LABEL, Node, Placement
from .._kube.selectors import Requirement, untolerated
from .pods import PodRequest
from .rules import Reason, Rule

OLD_ROLE = "node-role.kubernetes.io/master"
NEW_ROLE = "node-role.kubernetes.io/control-plane"

# The later a rule comes, the nearer the node was to taking the pod, and the smaller the change that helps.
_REMEDIES: dict[Rule, str] = {
    "node_name": "Remove nodeName, or name a node that exists.",
    "node_selector": "Change the nodeSelector, or add a node group with that label.",
    "node_affinity": "Change the node affinity, or add a node group that matches it.",
    "cordon": "Uncordon a node, or add nodes.",
    "taint": "Add a toleration for the taint, or add nodes without it.",
    "volume": "Add a node where the volume can be used.",
    "topology_label": "Use a topology key that the nodes have, or label them.",
    "host_port": "Use another host port, run fewer replicas, or add nodes.",
    "resources": "Lower its requests or replicas, or add nodes with that much free.",
    "pod_anti_affinity": "Run fewer replicas, make the anti-affinity preferred, or add nodes in other domains.",
    "pod_affinity": "Start the pods that it must be near, make room beside them, or make the affinity preferred.",
    "topology_spread": "Add usable nodes to the emptiest domain, raise maxSkew, or use ScheduleAnyway.",
}
_SLOT_REMEDY = (
    "A node holds only so many pods, whatever they request. Add nodes (on EKS: the scaling_config of "
    "nodeready.aws.eks_nodegroup), use a larger instance type, or run fewer pods."
)
# A DaemonSet wants every node, so neither more nodes nor fewer replicas help it.
_DAEMON_REMEDIES: dict[Rule, str] = {
    "host_port": "Use another host port, remove what holds this one, or keep it off those nodes with a node selector.",
    "resources": (
        "Make room on those nodes by moving pods to others, keep it off them with a node selector, or give it a "
        "priorityClassName such as system-node-critical, with which it evicts pods."
    ),
}


def remedy(pod: PodRequest, nodes: Sequence[Node], reasons: Iterable[Reason]) -> str:
    """Return the smallest change that could get the pod scheduled, given why the nodes refused it."""
    reasons = list(reasons)
    rules, remedies = {reason.rule for reason in reasons}, {**_REMEDIES, **(_DAEMON_REMEDIES if pod.daemon else {})}
    if not pod.daemon and all(reason.lacks_pod_slot for reason in reasons if reason.rule == "resources"):
        remedies["resources"] = _SLOT_REMEDY
    nearest = next((text for rule, text in reversed(remedies.items()) if rule in rules), "Add nodes.")
    return control_plane_advice(pod.placement, nodes) or nearest


def control_plane_advice(placement: Placement, nodes: Sequence[Node]) -> str:
    """Explain why a pod that asks for a control-plane node gets none. Return '' if that is not the cause."""
    if not nodes or any(map(placement.allows, nodes)):
        return ""
    required = {each.key for each in _requirements(placement) if each.operator in ("In", "Exists")}
    required &= {OLD_ROLE, NEW_ROLE}
    present = {role for node in nodes for role in (OLD_ROLE, NEW_ROLE) if role in node.labels}
    if required and not present:
        old = f" The chart also knows only the old name, which became {NEW_ROLE}." if required == {OLD_ROLE} else ""
        return (
            "It asks for a control-plane node, and this cluster shows none. EKS never has such nodes: "
            f"remove that selector or affinity in the chart's values.{old}"
        )
    if required and not required & present:
        return f"{_knows_only(*required)}, but the nodes are labelled {min(present)}. Select either, in two terms."
    tolerated = [role for role in (OLD_ROLE, NEW_ROLE) if any(each.key == role for each in placement.tolerations)]
    for node in filter(placement.selects, nodes):
        repelling = {taint.key for taint in untolerated(node.taints, placement.tolerations)}
        if len(tolerated) == 1 and len(repelling) == 1 and repelling <= {OLD_ROLE, NEW_ROLE} - set(tolerated):
            return f"{_knows_only(*tolerated)}, but the nodes are tainted {min(repelling)}. Tolerate both."
    return ""


def _knows_only(role: str) -> str:
    return f"The chart knows only the {'old' if role == OLD_ROLE else 'new'} name {role}"


def missing_pin(pod: PodRequest, nodes: Sequence[Node]) -> str:
    """Return the name of the node that the pod is pinned to, if there is no such node. Otherwise return ''."""
    if pod.node_name:
        return "" if any(node.name == pod.node_name for node in nodes) else pod.node_name
    if any(map(pod.placement.selects, nodes)):
        return ""
    known = {name for node in nodes for name in (node.name, node.labels.get(HOSTNAME_LABEL))}
    for each in _requirements(pod.placement):
        if each.key in (HOSTNAME_LABEL, "metadata.name") and each.operator == "In" and known.isdisjoint(each.values):
            return ", ".join(each.values)
    return ""


def _requirements(placement: Placement) -> list[Requirement]:
    selectors = [selector for term in placement.node_terms or () for selector in (term.labels, term.fields)]
    return [each for selector in (placement.node_selector, *selectors) for each in selector.requirements]
