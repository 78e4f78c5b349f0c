"""What the gate is certain to find on a cluster that has only the role's groups or profiles. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import counted
from .._core.values import Json
from .._fargate.spec import ProfileSpec
from .._health.fargate import selects
from .._identity.spec import IdentitySpec
from .._kube.records import SYSTEM_NAMESPACE
from .._nodegroup.spec.nodegroup import NodegroupSpec
from .plan import size_afterwards

_DNS_LABELS = {"k8s-app": "kube-dns", "eks.amazonaws.com/component": "coredns"}
_DNS_TOLERATES = {"CriticalAddonsOnly", "node-role.kubernetes.io/control-plane"}


def certain_failures(groups: Sequence[NodegroupSpec], gate: Json, *, installs_dns: bool) -> Iterator[Finding]:
    """Judge a new cluster by the sizes and taints of its groups. `gate` holds the gate's options."""
    sizes = {group.name: size_afterwards(group, None) for group in groups}
    total, needed = sum(sizes.values()), gate.get("min_nodes", 1)
    if not total:
        return
    if total < needed:
        message = f"The groups start with {counted(total, 'node')}, and eks_min_nodes is {needed}."
        yield Finding("too_few_nodes", ERROR, "Nodes", message, "Enlarge a group, or lower eks_min_nodes.", PERMANENT)
    # A node agent lifts a taint such as node.cilium.io/agent-not-ready by itself.
    barriers = [
        {
            taint.key
            for taint in group.taints or ()
            if taint.effect != "PreferNoSchedule" and "not-ready" not in taint.key
        }
        for group in groups
        if sizes[group.name]
    ]
    message, remedy = "Every group with nodes has a taint", "Add a group without taints"
    if installs_dns and all(keys - _DNS_TOLERATES for keys in barriers):
        message += " that CoreDNS does not tolerate."
        remedy += ", or give the add-on coredns tolerations in its configuration."
        yield Finding("dns_not_ready", ERROR, "Deployment/kube-system/coredns", message, remedy, PERMANENT)
    elif needed and not gate.get("manifests") and all(barriers):
        remedy += ", give eks_manifests, or set eks_min_nodes to 0."
        yield Finding("no_schedulable_nodes", ERROR, "Nodes", f"{message}.", remedy, PERMANENT)


def certain_on_fargate(
    profiles: Sequence[ProfileSpec], identities: Sequence[IdentitySpec], gate: Json, *, installs_dns: bool
) -> Iterator[Finding]:
    """Report what cannot work on a new cluster that has only these profiles. `gate` holds the gate's options."""
    selectors = [selector for each in profiles for selector in each.selectors or ()]
    namespace = gate.get("namespace", "default")
    if installs_dns and not selects(selectors, SYSTEM_NAMESPACE, _DNS_LABELS):
        message, remedy = "No Fargate profile selects CoreDNS.", "Add the selector {namespace: kube-system}."
        yield Finding("dns_not_ready", ERROR, "Deployment/kube-system/coredns", message, remedy, PERMANENT)
    if gate.get("min_nodes", 1) and not selects(selectors, namespace, None):
        remedy = "Select it, name the install's namespace in eks_namespace, or set eks_min_nodes to 0."
        yield Finding("no_nodes", ERROR, "Nodes", f"No profile selects the namespace {namespace}.", remedy, PERMANENT)
    for each in (each for each in identities if each.present and not each.is_irsa):
        ref, message = f"ServiceAccount/{each.subject}", "Pod Identity does not work on Fargate."
        yield Finding("identity_on_fargate", ERROR, ref, message, "Give it method: irsa.", PERMANENT)
