"""Which workloads a cluster cannot do without, and where more nodes may come from. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from .._kube.records import SYSTEM_NAMESPACE, Node, Workload
from .fargate import profile_for
from .snapshot import Snapshot

AWS_CNI = "aws-node"
KUBE_PROXY = "kube-proxy"
LOCAL_DNS = "node-local-dns"
CNI_CONTROLLERS = ("cilium-operator", "calico-typha", "tigera-operator")
APP_LABEL = "app.kubernetes.io/name"
CLUSTER_AUTOSCALERS = ("cluster-autoscaler", "aws-cluster-autoscaler")
KARPENTER = "karpenter"
CA_INJECTOR = "cainjector"
_COMPUTE_TYPE_LABEL = "eks.amazonaws.com/compute-type"
_CNI_NAMES = (AWS_CNI, "cilium", "calico-node", "canal", "kube-flannel-ds", "kube-flannel", "weave-net", "antrea-agent")
# These write a CNI configuration too, but only chain onto a real CNI.
_CNI_ADDITIONS = ("istio-cni", "linkerd-cni", "multus", "consul", "whereabouts")
_CAPACITY_LABELS = ("eks.amazonaws.com/capacityType", "karpenter.sh/capacity-type")
_DRAIN_TAINTS = ("ToBeDeletedByClusterAutoscaler", "aws-node-termination-handler/", "karpenter.sh/disrupt")
# EKS gives up a drain after this long.
_DRAIN_SECONDS = 900.0
_BROKEN_GROUP = ("CREATE_FAILED", "DELETE_FAILED", "DELETING")


def is_cni(workload: Workload) -> bool:
    """Return whether this is a CNI's DaemonSet, by its name or because it mounts /etc/cni."""
    writes_configuration = any(path.startswith("/etc/cni") for path in workload.host_paths)
    unknown_cni = writes_configuration and not any(name in workload.name for name in _CNI_ADDITIONS)
    return workload.kind == "DaemonSet" and (workload.name in _CNI_NAMES or unknown_cni)


def daemon_set(snapshot: Snapshot, name: str) -> Workload | None:
    """Return the DaemonSet of this name in kube-system, or None."""
    return next((each for each in snapshot.workloads if each.ref == f"DaemonSet/{SYSTEM_NAMESPACE}/{name}"), None)


def cni_support(snapshot: Snapshot) -> list[Workload]:
    """Return what a CNI needs in order to start: kube-proxy, its own controllers, and maybe the Pod Identity agent."""
    has_identity = any(pod.has_aws_identity for cni in cnis(snapshot) for pod in snapshot.live_pods_of(cni))
    names = (KUBE_PROXY, "eks-pod-identity-agent") if has_identity else (KUBE_PROXY,)
    controllers = [each for each in snapshot.workloads if each.name in CNI_CONTROLLERS and each.desired]
    return [*filter(None, (daemon_set(snapshot, name) for name in names)), *controllers]


def app_name(workload: Workload) -> str:
    """Return the application that the labels of the workload's pods name, or ''."""
    return workload.pod_labels.get(APP_LABEL) or workload.pod_labels.get("app", "")


def cnis(snapshot: Snapshot) -> list[Workload]:
    """Return the CNI DaemonSets in use. One that is switched off by a selector that no node meets does not count."""
    found = [workload for workload in snapshot.workloads if is_cni(workload)]
    hosts = [node for node in snapshot.nodes if needs_cni(node)]
    if hosts:
        return [cni for cni in found if any(map(cni.placement.selects, hosts))]
    return [cni for cni in found if not _switched_off(cni)] or found


def _switched_off(cni: Workload) -> bool:
    return any(not each.key.endswith("kubernetes.io/os") for each in cni.placement.node_selector.requirements)


def system_workloads(snapshot: Snapshot) -> list[Workload]:
    """Return the workloads that give pods a network and DNS."""
    dns = snapshot.backend_of(snapshot.dns_service) if snapshot.dns_service else None
    return [*cnis(snapshot), *cni_support(snapshot), *filter(None, (dns, daemon_set(snapshot, LOCAL_DNS)))]


def is_fargate(node: Node) -> bool:
    """Return whether the node is a Fargate one, which runs only the pod that it was made for."""
    return node.labels.get(_COMPUTE_TYPE_LABEL) == "fargate"


def is_windows(node: Node) -> bool:
    """Return whether the node's OS label says Windows."""
    return node.labels.get("kubernetes.io/os") == "windows"


def is_booting(node: Node) -> bool:
    """Return whether the node is NotReady with a live kubelet, unlike the Node that a terminated instance leaves."""
    gone = any(taint.key.endswith(("/unreachable", "/shutdown", "/out-of-service")) for taint in node.taints)
    return not node.ready and not gone and "stopped posting" not in node.not_ready_reason


def needs_cni(node: Node) -> bool:
    """Return whether the node depends on a CNI DaemonSet. Fargate, Auto Mode and Windows nodes do not."""
    built_in = node.labels.get(_COMPUTE_TYPE_LABEL) in ("fargate", "auto")
    return not built_in and not is_windows(node)


def waits_for_cni(node: Node) -> bool:
    """Return whether the kubelet gives the network plugin as its reason for being NotReady."""
    reason = node.not_ready_reason.lower()
    return needs_cni(node) and ("networkplugin" in reason or "network plugin" in reason or "cni" in reason)


def auto_mode(snapshot: Snapshot) -> bool:
    """Return whether Auto Mode has a node pool to launch from."""
    compute = (snapshot.aws.cluster.get("computeConfig") or {}) if snapshot.aws else {}
    return bool(compute.get("enabled") and compute.get("nodePools")) or "eks.amazonaws.com" in snapshot.node_pools


def fargate_profile(
    snapshot: Snapshot, namespace: str, labels: Mapping[str, str] | None, status: str = "ACTIVE"
) -> str:
    """Return the name of a profile in this status that takes such pods, or ''. Without `labels`, by namespace."""
    return profile_for(snapshot.aws.fargate_profiles if snapshot.aws else (), namespace, labels, status)


def is_running(snapshot: Snapshot, *names: str) -> bool:
    """Return whether an application of one of these names has a Ready pod on a node that exists."""
    workloads = [workload for workload in snapshot.workloads if app_name(workload) in names]
    if "pods" in snapshot.denied:
        return any(workload.ready for workload in workloads)
    return any(pod.ready for workload in workloads for pod in snapshot.live_pods_of(workload))


def provisioner(snapshot: Snapshot, namespace: str, labels: Mapping[str, str] | None = None) -> str:
    """Return the name, for a message, of what can add a node for such a pod, or '' if nothing can."""
    if auto_mode(snapshot):
        return "EKS Auto Mode"
    if profile := fargate_profile(snapshot, namespace, labels):
        return f"Fargate profile {profile}"
    profiles_unknown = not snapshot.aws or snapshot.unreadable("eks:ListFargateProfiles", "eks:DescribeFargateProfile")
    if profiles_unknown and any(node.ready and is_fargate(node) for node in snapshot.nodes):
        return "Fargate, if a profile matches,"
    if is_running(snapshot, KARPENTER) and (snapshot.node_pools or "nodepools" in snapshot.denied):
        return "Karpenter"
    if is_running(snapshot, *CLUSTER_AUTOSCALERS) and _can_scale_up(snapshot):
        return "Cluster Autoscaler"
    return "An autoscaler, if one runs," if "deployments" in snapshot.denied else ""


def _can_scale_up(snapshot: Snapshot) -> bool:
    if not snapshot.aws or not snapshot.aws.groups:
        return True
    sizes = [group["scalingConfig"] for group in snapshot.aws.groups.values() if group["status"] not in _BROKEN_GROUP]
    return any(size["maxSize"] > size["desiredSize"] for size in sizes)


def awaited_groups(snapshot: Snapshot) -> list[str]:
    """Return the managed groups that have fewer nodes than they desire, and are not failed or being deleted."""
    joined = Counter(node.group for node in snapshot.nodes)
    return [
        name
        for name, group in (snapshot.aws.groups if snapshot.aws else {}).items()
        if group["status"] not in _BROKEN_GROUP and joined[name] < group["scalingConfig"]["desiredSize"]
    ]


def nodes_expected(snapshot: Snapshot) -> bool:
    """Return whether a node that has not registered yet is known to be on its way."""
    self_managed = sum(not node.group and not is_fargate(node) for node in snapshot.nodes)
    desired = snapshot.aws.self_managed_size if snapshot.aws else None
    return bool(awaited_groups(snapshot)) or (desired or 0) > self_managed


def is_rolling(snapshot: Snapshot) -> bool:
    """Return whether nodes are being replaced, which may end a cordon or lift a taint: by an update, or by a drain."""
    updating = any(group["status"] == "UPDATING" for group in (snapshot.aws.groups.values() if snapshot.aws else ()))
    return updating or any(is_being_reclaimed(node, snapshot.now) for node in snapshot.nodes)


def is_being_reclaimed(node: Node, now: float) -> bool:
    """Return whether a Spot notice or an autoscaler has cordoned the node, so that a replacement comes by itself."""
    is_spot = any(node.labels.get(label, "").lower() == "spot" for label in _CAPACITY_LABELS)
    # The taint that tells the time of a cordon comes a moment after it.
    just_cordoned = node.cordoned and now - (node.cordoned_at or now) < _DRAIN_SECONDS
    return (is_spot and just_cordoned) or any(taint.key.startswith(_DRAIN_TAINTS) for taint in node.taints)
