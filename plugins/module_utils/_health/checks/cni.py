"""The CNI and kube-proxy. Pure."""

from __future__ import annotations

from dataclasses import replace

from ..._core.findings import CONVERGING, ERROR, PERMANENT, SHORT_GRACE, WARNING, Check, Finding
from ..._core.text import join_names
from ..._kube.records import Node, Workload
from ..pod_faults import is_crashing
from ..snapshot import Snapshot
from ..system import AWS_CNI, KUBE_PROXY, auto_mode, cnis, daemon_set, needs_cni, waits_for_cni
from ..workloads import Diagnosis, Upstream, diagnose
from .pod_networks import pods_without_network

CODES = {
    "cni_missing": """
        No CNI DaemonSet runs on the nodes, so they never turn Ready. Install the `vpc-cni` add-on, or ignore this code
        when the next install brings the CNI.
    """,
    "cni_not_ready": """
        The CNI's pods are refused, crashing or still starting. When `aws-node` crashes, has no identity of its own, and
        its node role has only AWS's policies but not `AmazonEKS_CNI_Policy`, that is named as the cause.
    """,
    "kube_proxy_not_ready": """
        The same for kube-proxy. An error when no serving node has a working one, and a warning when there is none
        beside `aws-node`.
    """,
}

CNI_POLICY = "AmazonEKS_CNI_Policy"


def check_cni(snapshot: Snapshot, upstream: Upstream) -> Check:
    """Report a CNI or kube-proxy that is missing or not Ready, and pods that get no network."""
    if unreadable := snapshot.unreadable("nodes", "daemonsets"):
        return Check("cni", skipped=unreadable)
    hosts = [node for node in snapshot.nodes if needs_cni(node)]
    if not hosts and (snapshot.nodes or auto_mode(snapshot)):
        return Check("cni", skipped="These nodes bring their own networking.", bears_on_install=False)
    proxy = daemon_set(snapshot, KUBE_PROXY)
    agents = [*cnis(snapshot), *([proxy] if proxy else [])]
    findings = [*_missing(snapshot, hosts), *pods_without_network(snapshot, hosts)]
    findings += [_not_ready(snapshot, each, hosts, upstream) for each in agents if _is_behind(each, hosts)]
    # Other CNIs can do kube-proxy's work themselves.
    if hosts and not proxy and [cni.name for cni in cnis(snapshot)] == [AWS_CNI]:
        message = "There is no kube-proxy. Unless something else does its work, no Service can be reached."
        remedy = "Install the kube-proxy add-on."
        findings.append(Finding("kube_proxy_not_ready", WARNING, snapshot.ref, message, remedy, undecided=True))
    return Check("cni", tuple(findings), "" if hosts else "There is no node for it to run on.")


def _is_behind(agent: Workload, hosts: list[Node]) -> bool:
    """Return whether the DaemonSet lacks Ready pods. Stale counts do too, as does "0 of 0" beside nodes it selects."""
    unproven = (not agent.observed or not agent.desired) and any(map(agent.placement.selects, hosts))
    return unproven or agent.ready < agent.desired


def _missing(snapshot: Snapshot, hosts: list[Node]) -> list[Finding]:
    """Warn if nodes have no CNI DaemonSet, or if an EKS cluster without nodes has none installed."""
    present = cnis(snapshot)
    bare = [node for node in hosts if not any(cni.placement.selects(node) for cni in present)]
    stuck = [node for node in bare if waits_for_cni(node)]
    remedy = "Install the vpc-cni add-on. If this install brings the CNI, pass ignore: [{code: cni_missing}]."
    if stuck or (snapshot.aws and not hosts and not present and not snapshot.aws.fargate_profiles):
        coming = snapshot.is_creating_addon("vpc-cni")
        message = (
            f"No CNI DaemonSet runs on {join_names(node.name for node in stuck)}" if stuck else "No CNI is installed"
        )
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
    """Return the finding for a CNI or kube-proxy that lacks pods: an error if no serving node has a working one."""
    diagnosis = diagnose(snapshot, agent, upstream)
    if agent.name == AWS_CNI and diagnosis.crashing:
        diagnosis = _with_role_hint(snapshot, diagnosis)
    # A node stays Ready after its CNI or kube-proxy has died, and the scheduler goes on using it.
    serving = {node.name for node in hosts if node.ready and not node.cordoned and agent.placement.selects(node)}
    dead_on = serving & {pod.node_name for pod in diagnosis.crashing}
    everywhere = bool(serving) and (agent.ready == 0 or not agent.observed or dead_on == serving)
    return Finding(
        "kube_proxy_not_ready" if agent.name == KUBE_PROXY else "cni_not_ready",
        ERROR if everywhere else WARNING,
        agent.ref,
        f"{agent.ready}/{agent.desired} pods are Ready. {diagnosis.text}",
        diagnosis.remedy,
        diagnosis.grace,
        diagnosis.causes,
        undecided=bool(dead_on),
    )


def _with_role_hint(snapshot: Snapshot, diagnosis: Diagnosis) -> Diagnosis:
    """Add the node role to the diagnosis of a crashing aws-node, if the role may lack the CNI's rights.

    A missing managed policy is only a hint, but beside a crash loop and no identity of its own it is the cause.
    """
    pod, aws = diagnosis.crashing[0], snapshot.aws
    group = aws.groups.get(snapshot.nodes_by_name[pod.node_name].group) if aws and pod.node_name else None
    if not aws or not group or pod.has_aws_identity or not is_crashing(pod, snapshot.now):
        return diagnosis
    role = group["nodeRole"]
    ipv6 = aws.cluster.get("kubernetesNetworkConfig", {}).get("ipFamily") == "ipv6"
    needed = "an IPv6 CNI policy" if ipv6 else CNI_POLICY
    policies = aws.role_policies.get(role)
    if policies and CNI_POLICY in policies and not ipv6:
        return diagnosis
    # A policy of the account's own may grant the same rights.
    if policies is None or ipv6 or not all(name.startswith("Amazon") for name in policies):
        return replace(diagnosis, remedy=f"Check that node role {role} has the rights of {needed}. {diagnosis.remedy}")
    return replace(
        diagnosis,
        text=f"{diagnosis.text} Its node role {role} lacks {CNI_POLICY}, and the pod has no IAM identity of its own.",
        remedy=f"Attach {CNI_POLICY} to that role, or give aws-node a role through Pod Identity or IRSA.",
        grace=PERMANENT,
    )
