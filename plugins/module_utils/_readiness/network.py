"""Pod networking: the CNI, kube-proxy and pod addresses. Pure."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from .._kube.records import Node, Workload
from .._text import counted, some
from .findings import CONVERGING, ERROR, PERMANENT, SHORT_GRACE, WARNING, Check, Finding
from .snapshot import Snapshot
from .system import AWS_CNI, auto_mode, cnis, is_cni_support, needs_cni
from .workloads import Trouble, Upstream, diagnose

CNI_POLICY = "AmazonEKS_CNI_Policy"
SANDBOX_FAILURE = "FailedCreatePodSandBox"
_NO_ADDRESS = "failed to assign an IP address"
_REPEATED = 3
_RECENT_SECONDS = 600


def waits_for_cni(node: Node) -> bool:
    reason = node.not_ready_reason.lower()
    return needs_cni(node) and ("networkplugin" in reason or "network plugin" in reason or "cni" in reason)


def check_cni(snapshot: Snapshot, upstream: Upstream) -> Check:
    hosts = [node for node in snapshot.nodes if needs_cni(node)]
    if not hosts and (snapshot.nodes or auto_mode(snapshot)):
        return Check("cni", skipped="These nodes bring their own networking.", bears_on_install=False)
    agents = [
        *cnis(snapshot),
        *(each for each in snapshot.workloads if is_cni_support(each) and each.name == "kube-proxy"),
    ]
    findings = [*_missing(snapshot, hosts), *_no_addresses(snapshot, hosts)]
    findings += [_not_ready(snapshot, each, hosts, upstream) for each in agents if each.ready < each.desired]
    # A DaemonSet with no pods to run is "0 of 0 ready", which proves nothing.
    return Check("cni", tuple(findings), "" if hosts else "There is no node for it to run on.")


def _missing(snapshot: Snapshot, hosts: list[Node]) -> list[Finding]:
    present = cnis(snapshot)
    bare = [node for node in hosts if not any(cni.placement.selects(node) for cni in present)]
    stuck = [node for node in bare if waits_for_cni(node)]
    remedy = "Install the vpc-cni add-on. If this install brings the CNI, pass ignore: [{code: cni_missing}]."
    if stuck or (snapshot.aws and not hosts and not present and not snapshot.aws.fargate_profiles):
        addons = snapshot.aws.addons if snapshot.aws else ()
        coming = any(each["addonName"] == "vpc-cni" and each["status"] == "CREATING" for each in addons)
        message = f"No CNI DaemonSet runs on {some(node.name for node in stuck)}" if stuck else "No CNI is installed"
        message += ", and without one a node never turns Ready."
        # Off EKS, a distribution may build its CNI into the node.
        grace = (
            CONVERGING if coming else PERMANENT if snapshot.aws or any(node.group for node in stuck) else SHORT_GRACE
        )
        return [Finding("cni_missing", WARNING, snapshot.ref, message, remedy, grace)]
    if any(node.group and node.ready for node in bare):
        message = "Nodes are Ready, but no CNI DaemonSet runs on them. If it was removed, new pods get no address."
        return [Finding("cni_missing", WARNING, snapshot.ref, message, remedy, undecided=True)]
    return []


def _not_ready(snapshot: Snapshot, agent: Workload, hosts: list[Node], upstream: Upstream) -> Finding:
    trouble = diagnose(snapshot, agent, upstream)
    if agent.name == AWS_CNI and trouble.crashing:
        trouble = _with_role_hint(snapshot, trouble)
    # A node stays Ready after its CNI or kube-proxy has died, and the scheduler goes on using it.
    serving = {node.name for node in hosts if node.ready and not node.cordoned}
    dead_on = serving & {pod.node_name for pod in trouble.crashing}
    everywhere = bool(serving) and (agent.ready == 0 or dead_on == serving)
    return Finding(
        "kube_proxy_not_ready" if is_cni_support(agent) else "cni_not_ready",
        ERROR if everywhere else WARNING,
        agent.ref,
        f"{agent.ready}/{agent.desired} pods are Ready. {trouble.text}",
        trouble.remedy,
        trouble.grace,
        trouble.causes,
        undecided=bool(dead_on),
    )


def _with_role_hint(snapshot: Snapshot, trouble: Trouble) -> Trouble:
    """A missing managed policy is only a hint, but beside a crash loop and no identity of its own it is the cause."""
    pod, aws = trouble.crashing[0], snapshot.aws
    group = aws.groups.get(snapshot.nodes_by_name[pod.node_name].group) if aws and pod.node_name else None
    if not aws or not group or pod.has_aws_identity or pod.waiting_reason != "CrashLoopBackOff":
        return trouble
    role = group["nodeRole"]
    policies = aws.role_policies.get(role)
    if policies is None:
        return replace(trouble, remedy=f"Check that node role {role} has {CNI_POLICY}. {trouble.remedy}")
    if CNI_POLICY in policies:
        return trouble
    return replace(
        trouble,
        text=f"{trouble.text} Its node role {role} lacks {CNI_POLICY}, and the pod has no IAM identity of its own.",
        remedy=f"Attach {CNI_POLICY} to that role, or give aws-node a role through Pod Identity or IRSA.",
        grace=PERMANENT,
    )


def _no_addresses(snapshot: Snapshot, hosts: list[Node]) -> list[Finding]:
    failures: Counter[str] = Counter()
    for event in snapshot.events:
        if _NO_ADDRESS in event.message and snapshot.now - event.last_seen < _RECENT_SECONDS:
            failures[event.subject] += event.count
    pods = [
        pod
        for pod in snapshot.pods
        if pod.phase == "Pending" and snapshot.is_live(pod) and failures[pod.uid] >= _REPEATED
    ]
    if not pods:
        return []
    affected = {pod.node_name for pod in pods}
    message = f"{counted(len(pods), 'pod')} on {some(affected)} repeatedly got no IP address."
    free = snapshot.aws.free_addresses if snapshot.aws else {}
    if free:
        message += f" Free addresses: {', '.join(f'{count} in {subnet}' for subnet, count in sorted(free.items()))}."
    remedy = "Add subnets with free addresses, or use instance types that hold more of them."
    if any(cni.settings.get("ENABLE_PREFIX_DELEGATION") == "true" for cni in cnis(snapshot)):
        message += " Prefix delegation is on and needs a free, aligned /28, which a fragmented subnet may not have."
        remedy = "Move the nodes to fresh subnets, or reserve CIDR blocks for prefixes."
    everywhere = affected >= {node.name for node in hosts if node.ready and not node.cordoned}
    severity = ERROR if everywhere else WARNING
    return [Finding("pod_addresses_exhausted", severity, snapshot.ref, message, remedy, PERMANENT, undecided=True)]
