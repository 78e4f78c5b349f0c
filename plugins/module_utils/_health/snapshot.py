"""What was read from Kubernetes and AWS in one poll. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._aws.access_entries import StaleEntry
from .._core.findings import Finding
from .._core.values import JsonView
from .._helm.record import Revision, StoredObject, StoredRelease
from .._kube import kinds
from .._kube.aws_auth import RoleMappings
from .._kube.kinds import Kind
from .._kube.objects import ApiService, Definition, Event, Namespace, Service
from .._kube.records import Node, Pod, Workload
from .._kube.selectors import NodeTerm
from .._kube.webhooks import NAME_LABEL, Request, Webhook

NO_AWS = "No cluster_name was given, so AWS was not asked."
# Without these there is no telling whether nodes, the CNI and DNS work.
ESSENTIAL = frozenset({"daemonsets", "deployments", "endpointslices", "nodes", "services"})


@dataclass(frozen=True)
class Stack:
    """A CloudFormation stack of eksctl that is in a failed state."""

    name: str
    status: str
    reason: str = ""


@dataclass(frozen=True)
class AwsState:
    """Replies as AWS gave them. What is only needed to explain a fault is read only when there is one."""

    cluster: JsonView
    groups: Mapping[str, JsonView] = field(default_factory=dict)
    # By node group name: the failed eksctl stack, and Auto Scaling's activities, newest first.
    stacks: Mapping[str, Stack] = field(default_factory=dict)
    activities: Mapping[str, tuple[JsonView, ...]] = field(default_factory=dict)
    access_entries: frozenset[str] | None = None
    # By node role ARN: the entries that are older than their role.
    stale_entries: Mapping[str, StaleEntry] = field(default_factory=dict)
    # Managed policy names by node role ARN.
    role_policies: Mapping[str, frozenset[str]] = field(default_factory=dict)
    addons: tuple[JsonView, ...] = ()
    fargate_profiles: tuple[JsonView, ...] = ()
    # How many instances the cluster's self-managed Auto Scaling groups want. None when that is not known.
    self_managed_size: int | None = None
    free_addresses: Mapping[str, int] = field(default_factory=dict)
    # IAM actions that the caller lacks, and those that got no useful answer.
    denied: frozenset[str] = frozenset()
    unanswered: frozenset[str] = frozenset()
    # Those of the latter that were throttled or met a fault, and so will be answered later.
    postponed: frozenset[str] = frozenset()
    # When the task began.
    since: float = 0.0


@dataclass(frozen=True)
class Release:
    """What helm has stored of the named release. It is empty if there is none, or if it could not be read."""

    revisions: tuple[Revision, ...] = ()
    # The revision that an upgrade starts from.
    stored: StoredRelease | None = None
    # Those of its objects whose kind the cluster no longer serves.
    unserved: tuple[StoredObject, ...] = ()


@dataclass(frozen=True)
class PodSlots:
    """Nodes whose pod slots are all taken, and whether any pod there is being deleted or is a Job's."""

    nodes: tuple[Node, ...]
    total: int
    deleting: bool = False
    jobs: bool = False


@dataclass(frozen=True)
class Drivers:
    """The CSI drivers that are installed. The pods are those of the controllers that have none Ready."""

    # The CSIDriver objects.
    names: Collection[str] = ()
    # By driver: the nodes that it is registered on.
    registered: Mapping[str, Collection[str]] = field(default_factory=dict)
    controllers: tuple[Workload, ...] = ()
    controller_pods: tuple[Pod, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    """The state of a cluster at the time `now`, as far as the checks need it."""

    now: float = 0.0
    cluster_name: str = ""
    nodes: tuple[Node, ...] = ()
    namespaces: Mapping[str, Namespace] | None = None
    # Every DaemonSet, and the Deployments and StatefulSets behind DNS, webhooks, autoscaling and the release.
    workloads: tuple[Workload, ...] = ()
    # Every Pending pod, and all pods of those workloads that lack Ready pods. Never the healthy rest.
    pods: tuple[Pod, ...] = ()
    # By (namespace, name): the DNS Service and those of webhooks. One that is absent here does not exist.
    services: Mapping[tuple[str, str], Service] = field(default_factory=dict)
    dns_service: Service | None = None
    webhooks: tuple[Webhook, ...] = ()
    definitions: tuple[Definition, ...] = ()
    events: tuple[Event, ...] = ()
    # By (namespace, claim), for unscheduled pods: the nodes that the bound volume can be used from.
    volume_terms: Mapping[tuple[str, str], tuple[NodeTerm, ...]] = field(default_factory=dict)
    # The records of each kind that a check has asked for in its registry entry.
    listed: Mapping[Kind, tuple[Any, ...]] = field(default_factory=dict)
    release: Release = field(default_factory=Release)
    # These three are read only without manifests. The nodes that take ordinary pods, if all of them are full.
    full_nodes: PodSlots | None = None
    default_class: JsonView | None = None
    drivers: Drivers = field(default_factory=Drivers)
    # The API group of each Karpenter NodePool's node class.
    node_pools: tuple[str, ...] = ()
    # The roles in aws-auth. None when it could not be read.
    mapped_roles: RoleMappings | None = None
    aws: AwsState | None = None
    # Kubernetes resources that the caller may not read, such as 'events'. With 'nodes' here, `nodes` is empty.
    denied: frozenset[str] = frozenset()
    # What to grant a caller that is denied an ESSENTIAL read.
    limited_access: Finding | None = None

    @cached_property
    def nodes_by_name(self) -> Mapping[str, Node]:
        """An index of `nodes`, built once."""
        return {node.name: node for node in self.nodes}

    @cached_property
    def refusals(self) -> Mapping[str, str]:
        """The latest reason given for refusing a workload's pods, by its uid."""
        in_order = sorted(self.events, key=lambda each: each.last_seen)
        return {each.subject: each.message for each in in_order if each.reason == "FailedCreate"}

    @property
    def api_services(self) -> tuple[ApiService, ...]:
        """The registered APIs, built-in and aggregated."""
        return self.listed.get(kinds.API_SERVICES, ())

    @property
    def ref(self) -> str:
        """The cluster as the object of a finding: 'Cluster/NAME'."""
        return f"Cluster/{self.cluster_name}"

    def is_live(self, pod: Pod) -> bool:
        """Return False for a pod that has finished, is being deleted or has lost its node, whatever its status says."""
        return not pod.finished and not pod.deleting and not self._is_gone(pod.node_name)

    def _is_gone(self, node_name: str) -> bool:
        return bool(node_name) and node_name not in self.nodes_by_name and "nodes" not in self.denied

    def pods_of(self, workload: Workload) -> list[Pod]:
        """Return the pods that the workload selects. Those of a healthy workload are usually not in the snapshot."""
        return [
            pod for pod in self.pods if pod.namespace == workload.namespace and workload.selector.matches(pod.labels)
        ]

    def live_pods_of(self, workload: Workload) -> list[Pod]:
        """Return those of `pods_of` that pass `is_live`."""
        return [pod for pod in self.pods_of(workload) if self.is_live(pod)]

    def serves(self, service: Service) -> bool:
        """Return whether the Service is an ExternalName, or has a ready endpoint whose node is not gone."""
        return service.external or not all(map(self._is_gone, service.endpoint_nodes))

    def backend_of(self, service: Service) -> Workload | None:
        """Return the workload whose pods the Service selects, or None. Of several, the one with the most replicas."""
        selector = service.selector
        behind = [
            workload
            for workload in self.workloads
            if selector and workload.namespace == service.namespace and selector.matches(workload.pod_labels)
        ]
        return max(behind, key=lambda workload: workload.desired, default=None)

    def awaits(self, *actions: str) -> bool:
        """Return whether one of these calls has failed in a way that passes."""
        return bool(self.aws and self.aws.postponed.intersection(actions))

    def is_creating_addon(self, name: str) -> bool:
        """Return whether EKS is installing this add-on now, or has yet to say."""
        addons = self.aws.addons if self.aws else ()
        return self.awaits("eks:ListAddons", "eks:DescribeAddon") or any(
            addon["addonName"] == name and addon["status"] == "CREATING" for addon in addons
        )

    def namespace_labels(self, name: str) -> Mapping[str, str] | None:
        """Return a namespace's labels, or None if namespaces could not be listed.

        For one that does not exist, they are the labels that `helm --create-namespace` gives it.
        """
        if self.namespaces is None:
            return None
        return self.namespaces[name].labels if name in self.namespaces else {NAME_LABEL: name, "name": name}

    def request(self, resource: str, namespace: str, labels: Mapping[str, str] | None, **details: str) -> Request:
        """Return an admission request to match against webhooks, with its namespace's labels filled in."""
        return Request(resource, namespace, labels, self.namespace_labels(namespace) if namespace else None, **details)

    def pod_creation(self, workload: Workload) -> Request:
        """Return the admission request that creating one of the workload's pods makes."""
        return self.request("pods", workload.namespace, workload.pod_labels)

    def unreadable(self, *resources: str) -> str:
        """Return why a check that needs these Kubernetes resources or IAM actions is skipped, or ''."""
        lacking = [f"list {resource}" for resource in resources if resource in self.denied]
        lacking += [f"call {action}" for action in resources if self.aws and action in self.aws.denied]
        silent = [action for action in resources if self.aws and action in self.aws.unanswered]
        reasons = [f"The caller may not {' or '.join(lacking)}."] if lacking else []
        return " ".join([*reasons, *(f"{action} got no answer." for action in silent)])
