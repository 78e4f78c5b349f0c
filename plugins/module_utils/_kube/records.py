"""Nodes, pods and workloads as small frozen records, made from the API's JSON. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from .._core.text import one_line
from .._core.values import JsonView, timestamp
from . import kinds
from .containers import ContainerState, worst_container
from .selectors import NodeTerm, Selector, Taint, Toleration, parse_node_terms, terms_match, untolerated

SYSTEM_NAMESPACE = "kube-system"
NODEGROUP_LABEL = "eks.amazonaws.com/nodegroup"
HOSTNAME_LABEL = "kubernetes.io/hostname"
CORDON_TAINT = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
# Stored format: the label of a node that a drain has cordoned.
CORDON_LABEL = "nodeready.aws/cordoned"
TEMPLATE_LABEL = "pod-template-hash"
# Stored format: on a pod that a drain has taken out of its ReplicaSet, the TEMPLATE_LABEL that it had.
DETACHED_ANNOTATION = "nodeready.aws/pod-template-hash"
_AWS_IDENTITY_VOLUMES = ("aws-iam-token", "eks-pod-identity-token")
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")


def conditions(raw: JsonView) -> dict[str, JsonView]:
    """Return an object's status conditions by their type."""
    return {condition["type"]: condition for condition in raw.get("status", {}).get("conditions") or ()}


def account_of(pod: JsonView) -> str:
    """Return the name of a pod's service account."""
    return str(pod["spec"].get("serviceAccountName") or pod["spec"].get("serviceAccount") or "default")


def object_ref(kind: str, namespace: str, name: str) -> str:
    """Return 'KIND/NAME' or 'KIND/NAMESPACE/NAME', as a finding names an object."""
    return "/".join(filter(None, (kind, namespace, name)))


def helm_release(metadata: JsonView) -> str:
    """Return 'NAMESPACE/NAME' of the helm release that owns an object, or ''."""
    annotations = metadata.get("annotations") or {}
    name = annotations.get("meta.helm.sh/release-name")
    return f"{annotations.get('meta.helm.sh/release-namespace', '')}/{name}" if name else ""


@dataclass(frozen=True, slots=True)
class Node:
    """Holds what decides whether a node takes pods: its readiness, labels, taints and allocatable resources."""

    name: str
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    ready: bool = True
    not_ready_reason: str = ""
    pressures: tuple[str, ...] = ()
    allocatable: Mapping[str, str] = field(default_factory=dict)
    provider_id: str = ""
    created: float = 0.0
    # 0 if it is not cordoned, or has yet to get the taint that says since when.
    cordoned_at: float = 0.0
    # The kubelet's, as 'MAJOR.MINOR', or '' if it has not said.
    version: str = ""
    deleting: bool = False
    # When it last turned Ready or stopped being so.
    since: float = 0.0

    @classmethod
    def parse(cls, raw: JsonView) -> Node:
        """Return the record of the API's object. A node with no Ready condition is not ready."""
        spec, states = raw.get("spec", {}), conditions(raw)
        readiness = states.get("Ready", {})
        ready = readiness.get("status") == "True"
        reason = readiness.get("message") or readiness.get("reason") or "the kubelet has not reported yet"
        cordons = (each.get("timeAdded") for each in spec.get("taints") or () if each["key"] == CORDON_TAINT.key)
        return cls(
            name=raw["metadata"]["name"],
            labels=raw["metadata"].get("labels") or {},
            cordoned_at=timestamp(next(cordons, None)),
            taints=tuple(map(Taint.parse, spec.get("taints") or ())),
            cordoned=bool(spec.get("unschedulable")),
            ready=ready,
            not_ready_reason="" if ready else one_line(reason),
            pressures=tuple(name for name in _PRESSURES if states.get(name, {}).get("status") == "True"),
            allocatable=raw.get("status", {}).get("allocatable") or {},
            provider_id=spec.get("providerID", ""),
            created=timestamp(raw["metadata"].get("creationTimestamp")),
            version=".".join(
                re.findall(r"\d+", raw.get("status", {}).get("nodeInfo", {}).get("kubeletVersion", ""))[:2]
            ),
            deleting="deletionTimestamp" in raw["metadata"],
            since=timestamp(readiness.get("lastTransitionTime")),
        )

    @property
    def group(self) -> str:
        """Its managed node group, or ''."""
        return self.labels.get(NODEGROUP_LABEL, "")


@dataclass(frozen=True, slots=True)
class Placement:
    """Holds the part of a pod's spec that says which nodes it may use, apart from their capacity."""

    node_selector: Selector = field(default_factory=Selector)
    node_terms: tuple[NodeTerm, ...] | None = None
    tolerations: tuple[Toleration, ...] = ()
    host_network: bool = False

    @classmethod
    def parse(cls, spec: JsonView) -> Placement:
        """Return the placement in a pod's spec. Preferred affinity is left out."""
        affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
        return cls(
            node_selector=Selector.of(spec.get("nodeSelector")),
            node_terms=parse_node_terms(affinity.get("requiredDuringSchedulingIgnoredDuringExecution")),
            tolerations=tuple(map(Toleration.parse, spec.get("tolerations") or ())),
            host_network=bool(spec.get("hostNetwork")),
        )

    def selects(self, node: Node) -> bool:
        """Return whether the node matches the node selector and the required node affinity."""
        return self.node_selector.matches(node.labels) and terms_match(self.node_terms, node.name, node.labels)

    def repelled_by(self, node: Node) -> list[Taint]:
        """Return the node's taints that keep the pod away. A cordon counts as one."""
        return untolerated({*node.taints, CORDON_TAINT} if node.cordoned else node.taints, self.tolerations)

    def allows(self, node: Node) -> bool:
        """Return whether the node is selected, and none of its taints keeps the pod away."""
        return self.selects(node) and not self.repelled_by(node)


@dataclass(frozen=True, slots=True)
class Pod:
    """Holds a pod's owner, node and state, and why it is waiting."""

    namespace: str
    name: str
    labels: Mapping[str, str] = field(default_factory=dict)
    # 'Deployment', 'DaemonSet' and so on, with that object's name. Both are '' for a bare pod.
    owner_kind: str = ""
    owner_name: str = ""
    node_name: str = ""
    phase: str = "Pending"
    ready: bool = False
    deleting: bool = False
    has_address: bool = False
    # Why a container is not running, why the scheduler has not placed the pod, or why its kubelet has failed it.
    waiting_reason: str = ""
    waiting_message: str = ""
    placement: Placement = field(default_factory=Placement)
    claims: tuple[str, ...] = ()
    # Whether IRSA or Pod Identity gave it AWS credentials of its own.
    has_aws_identity: bool = False
    uid: str = ""
    # The one in the worst state.
    container: ContainerState = field(default_factory=ContainerState)
    # When it last turned Ready or stopped being so, or else when it was created.
    since: float = 0.0
    # Whether it is out of its ReplicaSet, and serves on until its successor is Ready.
    detached: bool = False
    # Whether its containers are meant to end, as those of a Job are.
    is_batch: bool = False
    service_account: str = "default"

    @classmethod
    def parse(cls, raw: JsonView) -> Pod:
        """Return the record of the API's object. The owner of a Deployment's pod is the Deployment."""
        metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status", {})
        owner_kind, owner_name = controller_of(metadata)
        container, states = worst_container(raw), conditions(raw)
        reason, message = container.waiting_reason, container.waiting_message
        if not reason and (scheduled := states.get("PodScheduled", {})).get("status") == "False":
            reason, message = scheduled.get("reason", ""), scheduled.get("message", "")
        if status.get("phase") == "Failed" and status.get("reason"):
            reason, message = status["reason"], status.get("message", "")
        volumes = spec.get("volumes") or ()
        return cls(
            namespace=metadata["namespace"],
            name=metadata["name"],
            labels=metadata.get("labels") or {},
            owner_kind=owner_kind,
            owner_name=owner_name,
            node_name=spec.get("nodeName", ""),
            phase=status.get("phase", "Pending"),
            ready=states.get("Ready", {}).get("status") == "True",
            deleting="deletionTimestamp" in metadata,
            has_address=bool(status.get("podIP")),
            waiting_reason=reason,
            waiting_message=one_line(message, 900),
            placement=Placement.parse(spec),
            claims=tuple(
                each["persistentVolumeClaim"]["claimName"] for each in volumes if "persistentVolumeClaim" in each
            ),
            has_aws_identity=any(each["name"] in _AWS_IDENTITY_VOLUMES for each in volumes),
            uid=metadata.get("uid", ""),
            container=container,
            since=timestamp(states.get("Ready", {}).get("lastTransitionTime") or metadata.get("creationTimestamp")),
            detached=DETACHED_ANNOTATION in (metadata.get("annotations") or {}),
            is_batch=spec.get("restartPolicy", "Always") != "Always",
            service_account=account_of(raw),
        )

    @property
    def owner(self) -> str:
        """'KIND/NAMESPACE/NAME' of its controller, or of the pod itself."""
        return f"{self.owner_kind or 'Pod'}/{self.namespace}/{self.owner_name or self.name}"

    @property
    def finished(self) -> bool:
        """Whether it has succeeded or failed, and so will not run again."""
        return self.phase in ("Succeeded", "Failed")


def controller_of(metadata: JsonView) -> tuple[str, str]:
    """Return the kind and name of a pod's controller, or ('', ''). A Deployment stands in for its ReplicaSet."""
    detached = (metadata.get("annotations") or {}).get(DETACHED_ANNOTATION)
    for owner in metadata.get("ownerReferences") or ():
        if owner.get("controller") or (detached and owner["kind"] == "ReplicaSet"):
            suffix = f"-{detached or (metadata.get('labels') or {}).get(TEMPLATE_LABEL)}"
            if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
                return "Deployment", owner["name"].removesuffix(suffix)
            return owner["kind"], owner["name"]
    return "", ""


@dataclass(frozen=True, slots=True)
class Workload:
    """Holds the pod template and the replica counts of a Deployment, StatefulSet or DaemonSet."""

    kind: str
    namespace: str
    name: str
    selector: Selector = field(default_factory=Selector)
    pod_labels: Mapping[str, str] = field(default_factory=dict)
    placement: Placement = field(default_factory=Placement)
    host_paths: tuple[str, ...] = ()
    # Environment variables with literal values are kept for DaemonSets only, where they configure the CNI.
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    desired: int = 0
    created_pods: int = 0
    ready: int = 0
    # False until the controller has seen the latest spec. The counts mean little before that.
    observed: bool = True
    # Why the controller cannot create pods, where it says so.
    failure: str = ""
    uid: str = ""
    # 'NAMESPACE/NAME' of the helm release that its annotations name, or ''.
    release: str = ""
    # Whether it is a StatefulSet whose rolling update replaces no pod while one is not Ready.
    updates_in_order: bool = False
    service_account: str = "default"

    @classmethod
    def parse(cls, kind: str, raw: JsonView) -> Workload:
        """Return the record of the API's object. `kind` is needed, as the items of a list do not state theirs."""
        metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status", {})
        pod_spec = spec["template"].get("spec", {})
        daemon = kind == "DaemonSet"
        failure = conditions(raw).get("ReplicaFailure", {})
        variables = (each for container in pod_spec.get("containers", ()) for each in container.get("env") or ())
        return cls(
            kind=kind,
            namespace=metadata["namespace"],
            name=metadata["name"],
            selector=Selector.parse(spec.get("selector")),
            pod_labels=spec["template"].get("metadata", {}).get("labels") or {},
            placement=Placement.parse(pod_spec),
            host_paths=tuple(each["hostPath"]["path"] for each in pod_spec.get("volumes") or () if "hostPath" in each),
            settings={each["name"]: each.get("value", "") for each in variables} if daemon else {},
            desired=status.get("desiredNumberScheduled", 0) if daemon else spec.get("replicas", 1),
            created_pods=status.get("currentNumberScheduled" if daemon else "replicas", 0),
            ready=status.get("numberReady" if daemon else "readyReplicas", 0),
            observed=status.get("observedGeneration", 0) >= metadata.get("generation", 0),
            failure=one_line(failure.get("message", "")) if failure.get("status") == "True" else "",
            uid=metadata.get("uid", ""),
            release=helm_release(metadata),
            updates_in_order=kind == "StatefulSet"
            and spec.get("podManagementPolicy") != "Parallel"
            and (spec.get("updateStrategy") or {}).get("type") != "OnDelete",
            service_account=account_of({"spec": pod_spec}),
        )

    @property
    def ref(self) -> str:
        """'KIND/NAMESPACE/NAME', as a finding names it."""
        return f"{self.kind}/{self.namespace}/{self.name}"

    @property
    def path(self) -> str:
        """Its path in the API."""
        return kinds.BY_NAME[self.kind].path(self.namespace, self.name)
