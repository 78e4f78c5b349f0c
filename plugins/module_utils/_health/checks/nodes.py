"""Whether there are enough nodes, Ready and open to ordinary pods. Pure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._aws.held_sizes import is_stopped
from ..._core.findings import CONVERGING, ERROR, PERMANENT, WARNING, Check, Finding
from ..._core.text import counted, join_names, sentence
from ..._kube.records import CORDON_LABEL, Node, Placement
from ..options import GateOptions
from ..snapshot import Snapshot
from ..system import (
    awaited_groups,
    is_booting,
    is_fargate,
    is_rolling,
    is_windows,
    nodes_expected,
    provisioner,
    waits_for_cni,
)
from ..workloads import passes_by_itself

CODES = {
    "no_nodes": """
        The cluster or a named group has no nodes. With `cluster_name`, the gate says why: there is no group, all are
        scaled to zero, one has failed, or one has yet to deliver. A warning where Auto Mode, Fargate or an autoscaler
        can add nodes.
    """,
    "too_few_nodes": "The same, where there are some nodes but fewer than `min_nodes` or the group's minimum.",
    "nodes_not_ready": "Nodes have joined but are not Ready, listed by reason. A warning while enough others serve.",
    "no_schedulable_nodes": """
        Too few nodes take a pod without tolerations: they are cordoned, tainted, under pressure, Windows, or of another
        `architecture`. Taints that a node agent lifts by itself are waited for. If the chart tolerates the taint, pass
        its manifests.
    """,
    "nodes_cordoned": "A warning: some nodes are cordoned, and enough others serve.",
    "nodes_under_pressure": """
        A warning: some nodes are short of memory, disk or process ids, and enough others serve.
    """,
    "mixed_architectures": """
        A warning: `architecture` is given and some nodes have another. The scheduler does not look inside images, so
        the chart needs a node selector.
    """,
}

ARCHITECTURE_LABEL = "kubernetes.io/arch"
# What explains missing nodes, by node group name.
GroupCauses = Mapping[str, Sequence[Finding]]

_ORDINARY_POD = Placement()
_OTHER_COMPUTE = ("autoscaling:DescribeAutoScalingGroups", "eks:DescribeFargateProfile", "eks:ListFargateProfiles")


def group_ref(name: str) -> str:
    """Return a node group as the object of a finding: 'Nodegroup/NAME'."""
    return f"Nodegroup/{name}"


def required_size(snapshot: Snapshot, options: GateOptions, name: str) -> int:
    """Return how many Ready nodes a named group must have."""
    group = snapshot.aws.groups.get(name) if snapshot.aws else None
    if group is None:
        return 1
    size = group["scalingConfig"]
    return int(size["desiredSize"] if options.full_size else min(size["desiredSize"], max(size["minSize"], 1)))


def check_nodes(snapshot: Snapshot, options: GateOptions, cni: Sequence[Finding], group_causes: GroupCauses) -> Check:
    """Report too few nodes, nodes that are not Ready, and nodes that the install cannot use.

    `cni` and `group_causes` are earlier findings, which are linked as causes.
    """
    if unreadable := snapshot.unreadable("nodes"):
        return Check("nodes", skipped=unreadable)
    nodes = [node for node in snapshot.nodes if not is_fargate(node)]
    by_group: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        by_group[node.group].append(node)
    source = provisioner(snapshot, options.namespace)
    lacking = not source and sum(not _obstacle(node, options) for node in nodes) < options.min_nodes
    findings = []
    for name in sorted({*by_group, *options.nodegroups}):
        members = by_group[name]
        need = required_size(snapshot, options, name) if name in options.nodegroups else 0
        if len(members) < need:
            findings.append(_group_short(name, len(members), need).because(group_causes.get(name, ())))
        if not all(node.ready for node in members):
            needed = sum(node.ready for node in members) < need or (lacking and _could_help(members, options))
            findings.append(_not_ready(snapshot, name, members, needed, cni, group_causes.get(name, ())))
    if len(nodes) < options.min_nodes or not nodes:
        findings.append(_cluster_short(snapshot, options, len(nodes), source, group_causes))
    findings += _unusable_nodes(snapshot, options, nodes, source)
    return Check.of("nodes", findings)


def not_ready_by_node(snapshot: Snapshot, findings: Iterable[Finding]) -> dict[str, Finding]:
    """Return, by the name of each NotReady node, that one of `findings` which reports it."""
    reported = {each.object: each for each in findings if each.code == "nodes_not_ready"}
    refs = {
        node.name: group_ref(node.group) if node.group else snapshot.ref for node in snapshot.nodes if not node.ready
    }
    return {name: reported[ref] for name, ref in refs.items() if ref in reported}


def open_nodes(snapshot: Snapshot, options: GateOptions) -> list[Node]:
    """Return the nodes that take the install's pods now, if they have room."""
    return [node for node in snapshot.nodes if not is_fargate(node) and not _obstacle(node, options)]


def may_open(snapshot: Snapshot, options: GateOptions) -> bool:
    """Return whether another node may come to take the install's pods, with nobody doing anything."""
    recovering = (node for node in snapshot.nodes if not is_fargate(node) and _passing_obstacle(node, options))
    return (
        nodes_expected(snapshot)
        or is_rolling(snapshot)
        or any(not _lasting_obstacle(node, options) for node in recovering)
    )


def _obstacle(node: Node, options: GateOptions) -> str:
    """Return why the install cannot use the node, or ''."""
    return _lasting_obstacle(node, options) or _passing_obstacle(node, options)


def _lasting_obstacle(node: Node, options: GateOptions) -> str:
    """Return an obstacle that waiting does not remove, or ''. With manifests, only the architecture counts."""
    architecture = node.labels.get(ARCHITECTURE_LABEL)
    if options.architecture and architecture != options.architecture:
        return f"{architecture}, not {options.architecture}"
    if options.has_manifests:
        return ""
    if node.cordoned:
        return "cordoned"
    if is_windows(node):
        return "running Windows"
    taints = sorted(str(taint) for taint in _ORDINARY_POD.repelled_by(node) if not passes_by_itself(taint))
    return f"tainted {taints[0]}" if taints else ""


def _passing_obstacle(node: Node, options: GateOptions) -> str:
    """Return an obstacle that may go away by itself, or ''."""
    if not node.ready:
        return "NotReady"
    if node.pressures:
        return f"under {node.pressures[0]}"
    taints = sorted(str(taint) for taint in _ORDINARY_POD.repelled_by(node) if passes_by_itself(taint))
    return f"tainted {taints[0]}" if taints else ""


def _could_help(nodes: Iterable[Node], options: GateOptions) -> bool:
    return any(not node.ready and not _lasting_obstacle(node, options) for node in nodes)


def _group_short(name: str, joined: int, need: int) -> Finding:
    return Finding(
        "too_few_nodes" if joined else "no_nodes",
        ERROR,
        group_ref(name),
        f"{joined} of the {counted(need, 'node')} it needs {'has' if joined == 1 else 'have'} joined the cluster.",
        "If its instances run but never join, check their route to the API server, their user data and their labels.",
    )


def _not_ready(
    snapshot: Snapshot, group: str, nodes: list[Node], needed: bool, cni: Sequence[Finding], aws: Sequence[Finding]
) -> Finding:
    names: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        if not node.ready:
            names["waiting for the CNI" if waits_for_cni(node) else node.not_ready_reason].append(node.name)
    reasons = " ".join(sentence(f"{join_names(each)}: {reason}") for reason, each in list(names.items())[:5])
    remedy = f"If it stays so, see why: kubectl describe node {next(iter(names.values()))[0]}"
    if silent := [node.name for node in nodes if not node.ready and not is_booting(node)]:
        remedy = (
            "Restart the kubelet or its instance. If the instance is gone for good, run "
            f"`kubectl delete node {silent[0]}`, so that its pods start elsewhere."
        )
    finding = Finding(
        "nodes_not_ready",
        ERROR if needed else WARNING,
        group_ref(group) if group else snapshot.ref,
        f"{sum(node.ready for node in nodes)}/{len(nodes)} nodes are Ready. {reasons}",
        remedy,
    )
    networking = [each for each in cni if each.code.startswith("cni_")] if any(map(waits_for_cni, nodes)) else []
    return finding.because(networking or aws)


def _cluster_short(
    snapshot: Snapshot, options: GateOptions, count: int, source: str, group_causes: GroupCauses
) -> Finding:
    """Return the finding for a cluster with too few nodes, saying whether more can come and why not."""
    code = "too_few_nodes" if count else "no_nodes"
    have = (
        f"The cluster has {counted(count, 'node')}, and min_nodes is {options.min_nodes}"
        if count
        else f"The cluster has no nodes{' outside Fargate' if snapshot.nodes else ''}"
    )
    if source:
        message = f"{have}; {source} can add one for a pod that needs it."
        return Finding(code, WARNING, snapshot.ref, message, "Nothing, if that is intended.", undecided=True)
    aws = snapshot.aws
    if aws is None or "eks:ListNodegroups" in aws.denied:
        hint = "Give cluster_name" if aws is None else "Allow eks:ListNodegroups"
        return Finding(
            code, ERROR, snapshot.ref, f"{have}.", f"Add nodes. {hint}, and the gate looks for the cause in AWS."
        )
    awaited = awaited_groups(snapshot)
    # While one group may yet deliver, another's failure is not why there are no nodes.
    may_deliver = [name for name in awaited if all(each.grace > PERMANENT for each in group_causes.get(name, ()))]
    if may_deliver or (not awaited and nodes_expected(snapshot)):
        group = f"group {join_names(may_deliver)}" if may_deliver else "a self-managed group"
        remedy = "Wait. If instances run but never join, check their network."
        passing = [cause for name in may_deliver for cause in group_causes.get(name, ()) if cause.grace == CONVERGING]
        return Finding(code, ERROR, snapshot.ref, f"{have}; {group} has yet to deliver.", remedy).because(passing)
    causes = [cause for each in group_causes.values() for cause in each]
    if causes:
        return Finding(code, ERROR, snapshot.ref, f"{have}.", "Fix its node groups.").because(causes)
    # Fargate or a self-managed group may be what the cluster runs on.
    grace = CONVERGING if snapshot.awaits(*_OTHER_COMPUTE) else PERMANENT
    if not aws.groups:
        remedy = "Create one with nodeready.aws.eks_nodegroup, or run the role nodeready.aws.eks."
        return Finding(code, ERROR, snapshot.ref, f"{have}, and no node group.", remedy, grace)
    if all(map(is_stopped, aws.groups.values())):
        remedy = "Start it: run the role with eks_state: present, or the groups' tasks with state: present."
        return Finding(code, ERROR, snapshot.ref, f"{have}, since it is stopped.", remedy, grace)
    sizes = join_names(
        (f"{name} wants {group['scalingConfig']['desiredSize']}" for name, group in aws.groups.items()), 5
    )
    remedy = "Raise a group's scaling_config.desired_size."
    return Finding(code, ERROR, snapshot.ref, f"{have}, and no more are asked for: group {sizes}.", remedy, grace)


def _unusable_nodes(snapshot: Snapshot, options: GateOptions, nodes: list[Node], source: str) -> list[Finding]:
    """Report that too few of the nodes take the install's pods. If enough do, warn of the others."""
    ready = [node for node in nodes if node.ready]
    usable = sum(not _obstacle(node, options) for node in ready)
    in_time = sum(not _lasting_obstacle(node, options) for node in nodes)
    unusable = [node for node in nodes if (_obstacle if node.ready else _lasting_obstacle)(node, options)]
    if unusable and usable < options.min_nodes <= len(nodes):
        reasons = Counter(
            f"{_obstacle(node, options)}{f' (group {node.group})' if node.group else ''}" for node in unusable
        )
        listed = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common(5))
        message = f"{usable}/{len(nodes)} nodes take ordinary pods, and min_nodes is {options.min_nodes}: {listed}."
        remedy = "Uncordon or relieve them, or add a group without taints. If the chart tolerates them, pass manifests."
        grace = (
            CONVERGING
            if in_time >= options.min_nodes or is_rolling(snapshot) or nodes_expected(snapshot)
            else PERMANENT
        )
        if source:
            message += f" {source} can add a node."
        severity = WARNING if source else ERROR
        return [Finding("no_schedulable_nodes", severity, snapshot.ref, message, remedy, grace, undecided=True)]
    findings = []
    if cordoned := [node.name for node in ready if node.cordoned]:
        message = f"{counted(len(cordoned), 'node')} cordoned: {join_names(cordoned)}."
        remedy = "When done: kubectl uncordon NODE"
        if any(CORDON_LABEL in node.labels for node in ready):
            remedy = "A drain has not finished. Unless it is still running, run its playbook again."
        findings.append(Finding("nodes_cordoned", WARNING, snapshot.ref, message, remedy))
    if pressed := [f"{node.name} ({', '.join(node.pressures)})" for node in ready if node.pressures]:
        message = f"{counted(len(pressed), 'node')} under pressure: {join_names(pressed)}."
        findings.append(
            Finding("nodes_under_pressure", WARNING, snapshot.ref, message, "Free or enlarge what ran short.")
        )
    if options.architecture and any(node.labels.get(ARCHITECTURE_LABEL) != options.architecture for node in ready):
        message = (
            f"Some nodes are not {options.architecture}, and the scheduler does not look at an image's architecture."
        )
        remedy = f"Give the chart the node selector {ARCHITECTURE_LABEL}: {options.architecture}."
        findings.append(Finding("mixed_architectures", WARNING, snapshot.ref, message, remedy, undecided=True))
    return findings


def count_nodes(snapshot: Snapshot) -> dict[str, Any]:
    """Return the gate's `nodes` value: total, Ready and schedulable nodes, for the cluster and for each group."""

    def counts(nodes: Sequence[Node]) -> dict[str, int]:
        schedulable = sum(not _obstacle(node, GateOptions()) for node in nodes)
        return {"total": len(nodes), "ready": sum(node.ready for node in nodes), "schedulable": schedulable}

    groups: dict[str, list[Node]] = {name: [] for name in (snapshot.aws.groups if snapshot.aws else ())}
    for node in snapshot.nodes:
        if node.group:
            groups.setdefault(node.group, []).append(node)
    return {
        **counts(snapshot.nodes),
        "architectures": sorted({node.labels.get(ARCHITECTURE_LABEL, "") for node in snapshot.nodes} - {""}),
        "groups": {name: counts(nodes) for name, nodes in sorted(groups.items())},
    }
