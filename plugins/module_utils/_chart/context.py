"""What was read from the cluster to judge a chart. Pure."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .._core.errors import ServiceError
from .._core.findings import Finding
from .._core.values import JsonView
from .._health.options import GateOptions
from .._health.snapshot import NO_AWS, Snapshot
from .._kube.records import Pod, Workload, helm_release
from .._kube.rights import Right
from .._scheduling.pods import RunningPod
from .._scheduling.supply import Supply
from .chart import Chart, ChartObject
from .manifests import mapping_at

# The name under which a denied list of the pods in the chart's own namespaces is recorded.
OWN_PODS = "the release's pods"


@dataclass(frozen=True)
class Storage:
    """The cluster's classes, claims, volumes and CSI drivers. It is empty for a chart that needs no storage."""

    classes: Mapping[str, JsonView] = field(default_factory=dict)
    # By (namespace, name), in the namespaces of the chart.
    claims: Mapping[tuple[str, str], JsonView] = field(default_factory=dict)
    # Those that are free, or meant for a claim in those namespaces.
    volumes: Mapping[str, JsonView] = field(default_factory=dict)
    # The CSIDriver objects.
    drivers: frozenset[str] = frozenset()
    # Those of them whose volumes need no attaching, and those that report how much room each node has.
    unattached: frozenset[str] = frozenset()
    capacity_bound: frozenset[str] = frozenset()
    # By driver, then node: how many volumes it can attach there. None is no limit.
    registered: Mapping[str, Mapping[str, int | None]] = field(default_factory=dict)
    controllers: tuple[Workload, ...] = ()
    controller_pods: tuple[Pod, ...] = ()


@dataclass(frozen=True)
class Subnet:
    """Holds what decides whether a load balancer can be put into a subnet."""

    id: str
    tags: Mapping[str, str]
    free_addresses: int
    # Whether it routes to an internet gateway. None if its route table cannot be seen.
    public: bool | None


@dataclass(frozen=True)
class BalancerNetwork:
    """What gives Services and Ingresses their addresses. It is empty for a chart that has no need of that."""

    ingress_classes: Mapping[str, JsonView] = field(default_factory=dict)
    # Of the AWS Load Balancer Controller. None if it is absent, or its image does not show the version.
    controller_ready: bool | None = None
    controller_version: tuple[int, ...] | None = None
    subnets: tuple[Subnet, ...] = ()
    # Why the subnets were not read, as a sentence, or ''.
    unread: str = ""


@dataclass(frozen=True)
class Identities:
    """The service accounts of the chart's controllers that have an IAM role, by namespace and name."""

    accounts: frozenset[tuple[str, str]] = frozenset()
    # Why they were not read, as a sentence, or ''.
    unread: str = ""


def _no_supply() -> Supply:
    raise ServiceError(NO_AWS)


@dataclass(frozen=True)
class ChartContext:
    """A chart, with all the cluster state that its checks need apart from the answers to dry-runs."""

    snapshot: Snapshot
    options: GateOptions
    chart: Chart
    # The live object of each chart object that has one. Most built-in kinds have only their metadata.
    existing: Mapping[ChartObject, JsonView] = field(default_factory=dict)
    # By workload: its pod template after helm's update, with what an earlier attempt or someone else has added.
    merged_templates: Mapping[ChartObject, JsonView] = field(default_factory=dict)
    # The release's workloads that the upgrade deletes, as 'KIND/NAMESPACE/NAME'.
    dropped: frozenset[str] = frozenset()
    quotas: tuple[JsonView, ...] = ()
    limit_ranges: tuple[JsonView, ...] = ()
    running_pods: tuple[RunningPod, ...] = ()
    # By owner: the pods of the chart's existing and dropped workloads. Only those that are not Ready have a status.
    old_pods: Mapping[str, list[JsonView]] = field(default_factory=dict)
    storage: Storage = field(default_factory=Storage)
    network: BalancerNetwork = field(default_factory=BalancerNetwork)
    identities: Identities = field(default_factory=Identities)
    # By (group, kind): the live definitions of the chart's custom kinds.
    definitions: Mapping[tuple[str, str], JsonView] = field(default_factory=dict)
    # The objects that the caller may not get.
    unread: tuple[ChartObject, ...] = ()
    # Whether the caller may write helm's record, and if so what else helm needs that it lacks.
    runs_helm: bool = False
    lacking_rights: frozenset[Right] = frozenset()
    # That helm's record of the release would be too large. It is worked out once, not at each poll.
    record_finding: Finding | None = None
    # Reads where new nodes can come from, or raises ServiceError. Only pods that do not fit are worth its calls.
    supply: Callable[[], Supply] = _no_supply

    @cached_property
    def _stored(self) -> Mapping[str, JsonView] | None:
        stored = self.snapshot.release.stored
        return {each.ref: each.content for each in stored.objects} if stored and stored.complete else None

    def stored_content(self, obj: ChartObject) -> JsonView:
        """Return the object as it is in the revision that the upgrade starts from, or {} if it is not known there."""
        namespace = obj.manifest.metadata.get("namespace") or self.options.namespace
        return (self._stored or {}).get(f"{obj.kind}/{namespace}/{obj.name}", {})

    def drops(self, ref: str, metadata: JsonView) -> bool:
        """Return whether the upgrade deletes this live object of a built-in kind, because it has left the chart."""
        # A Deployment's annotations are copied to its ReplicaSets, and operators copy them too.
        release = f"{self.options.namespace}/{self.options.release_name}"
        ours = helm_release(metadata) == release and not metadata.get("ownerReferences")
        kind, namespace, name = ref.split("/", 2)
        own = self.chart.find(kind, name, namespace)
        # A hook of the same name takes the object's place before that, and is deleted in its stead.
        annotations = mapping_at(own.manifest.metadata if own else metadata, "annotations")
        return (
            self.chart.upgrade
            and (ours if self._stored is None else ref in self._stored)
            and annotations.get("helm.sh/resource-policy") != "keep"
            and (own is None or own.is_hook)
        )

    def lacks_namespace(self, name: str) -> bool:
        """Return whether the namespace is known not to exist. That is False if namespaces could not be listed."""
        namespaces = self.snapshot.namespaces
        return bool(name) and namespaces is not None and name not in namespaces
