"""Reads what judging a chart needs beyond the Snapshot, and no more than this chart needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from ..._aws.session import Aws
from ..._core.parallel import parallel_map, start
from ..._core.values import Json, JsonView
from ..._health.options import GateOptions
from ..._health.snapshot import Snapshot
from ..._helm.record import latest
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.errors import KubeError
from ..._kube.kinds import Kind, api_path
from ..._kube.rights import Right, is_allowed
from ..chart import Chart, ChartObject, Resource, defined_by
from ..checks.claims import needs_storage
from ..checks.objects import unavailable_api
from ..checks.rights import rights_beyond_writes
from ..context import ChartContext, Storage
from ..manifests import Manifest
from ..pod_templates import WORKLOAD_KINDS
from .identities import read_identities
from .network import read_network
from .pods import AllPods, read_pods
from .reads import Reads, name_of
from .storage import read_storage

_ONE_METADATA = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"}
_READ_IN_FULL = (*WORKLOAD_KINDS, "Service", "Ingress")
# From this many objects of a kind in a namespace, one list tells which of them exist.
_LISTED_FROM = 50


def read_chart_context(
    kube: KubeClient,
    aws: Aws | None,
    snapshot: Snapshot,
    options: GateOptions,
    manifests: Sequence[Manifest],
    all_pods: AllPods | None,
) -> ChartContext:
    """Read the cluster state that the chart's checks need. Add each forbidden read to the snapshot's `denied`."""
    return _Reader(kube, aws, snapshot, options).read(manifests, all_pods)


def read_resources(kube: KubeClient, api_version: str) -> dict[str, Resource]:
    """Return how each kind of one API version is served."""
    listed = (kube.find(api_path(api_version)) or {}).get("resources") or ()
    return {each["kind"]: Resource(each["name"], each["namespaced"]) for each in listed if "/" not in each["name"]}


class _Reader:
    def __init__(self, kube: KubeClient, aws: Aws | None, snapshot: Snapshot, options: GateOptions) -> None:
        self._kube, self._aws, self._snapshot, self._options = kube, aws, snapshot, options
        self._reads = Reads(kube, snapshot.denied)
        self._unread: list[ChartObject] = []

    def read(self, manifests: Sequence[Manifest], all_pods: AllPods | None) -> ChartContext:
        """Discover the chart's kinds, then read its live objects, quotas, pods, storage and network in parallel."""
        reads, snapshot = self._reads, self._snapshot
        versions = sorted({manifest.api_version for manifest in manifests})
        served = dict(zip(versions, parallel_map(self._resources, versions), strict=True))
        if self._options.own_install:
            # The definitions from crds/ that it is given are about to change, so a dry-run would meet the old ones.
            for group, kind in (defined_by(each) for each in manifests if each.from_crds):
                for version in (each for each in served if each.rpartition("/")[0] == group):
                    served[version].pop(kind, None)
        last = latest(snapshot.release.revisions)
        chart = Chart.of(manifests, served, self._options.namespace, bool(last and last.status != "uninstalled"))
        context = ChartContext(snapshot, self._options, chart)
        objects = [obj for obj in chart.objects if obj.resource and not context.lacks_namespace(obj.namespace)]
        namespaces = {obj.namespace for obj in objects} - {""}
        dropped, workloads = self._dropped(context), chart.all_of(*WORKLOAD_KINDS)
        owners = {obj.ref for obj in workloads if not obj.is_hook} | dropped
        own_namespaces = namespaces | {ref.split("/")[1] for ref in dropped}
        pods = start(lambda: read_pods(reads, all_pods, owners, own_namespaces) if all_pods else ((), {}))
        storage = start(lambda: read_storage(reads, snapshot, namespaces) if needs_storage(chart) else Storage())
        network = start(lambda: read_network(reads, self._aws, snapshot, chart))
        identities = start(lambda: read_identities(self._kube, self._aws, snapshot.cluster_name, chart))
        rights = start(lambda: self._rights(chart))
        policies = parallel_map(partial(self._policies, namespaces), [kinds.RESOURCE_QUOTAS, kinds.LIMIT_RANGES])
        return replace(
            context,
            existing=self._existing(objects),
            unread=tuple(self._unread),
            definitions=self._definitions(chart),
            dropped=dropped,
            quotas=policies[0],
            limit_ranges=policies[1],
            running_pods=pods.result()[0],
            old_pods=pods.result()[1],
            storage=storage.result(),
            network=network.result(),
            identities=identities.result(),
            runs_helm=rights.result()[0],
            lacking_rights=rights.result()[1],
            snapshot=replace(snapshot, denied=frozenset(reads.denied)),
        )

    def _resources(self, api_version: str) -> dict[str, Resource]:
        """Discover the kinds of one API version. Full discovery would fail with any unavailable aggregated API."""
        return {} if unavailable_api(self._snapshot, api_version) else read_resources(self._kube, api_version)

    def _existing(self, objects: Sequence[ChartObject]) -> dict[ChartObject, JsonView]:
        collections = defaultdict(list)
        for obj in objects:
            if obj.manifest.metadata.get("name"):
                collections[obj.collection(obj.namespace)].append(obj)
        candidates = [obj for path, alike in collections.items() for obj in self._may_exist(path, alike)]
        return {obj: live for obj, live in zip(candidates, parallel_map(self._live, candidates), strict=True) if live}

    def _may_exist(self, path: str, objects: list[ChartObject]) -> list[ChartObject]:
        if len(objects) < _LISTED_FROM:
            return objects
        names = Reads(self._kube).attempt("", lambda: set(self._kube.items(path, name_of, metadata_only=True)))
        return [obj for obj in objects if names is None or obj.name in names]

    def _live(self, obj: ChartObject) -> Json | None:
        """Get the live object, or None. Of a kind whose status does not matter, only the metadata is read."""
        headers = None if obj.kind in _READ_IN_FULL or not obj.manifest.built_in else _ONE_METADATA
        reads, name = Reads(self._kube), f"get {obj.resource.plural if obj.resource else ''}"
        try:
            live = reads.attempt(name, lambda: self._kube.request("GET", obj.path, headers=headers))
        except KubeError as error:
            if "conversion webhook" in error.detail:
                return None  # The dry-run meets the same webhook, and reports it.
            live = reads.attempt(name, lambda: self._kube.get(obj.path, headers=headers))
        if reads.denied:
            self._unread.append(obj)
        return live

    def _definitions(self, chart: Chart) -> dict[tuple[str, str], JsonView]:
        """Return the live definitions of the chart's custom kinds, by group and kind."""
        names = {
            (obj.manifest.group, obj.kind): f"metadata.name={obj.resource.plural}.{obj.manifest.group}"
            for obj in chart.objects
            if obj.resource and not obj.manifest.built_in
        }
        found = parallel_map(lambda fields: self._reads.items(kinds.DEFINITIONS, dict, fields=fields), names.values())
        return {key: listed[0] for key, listed in zip(names, found, strict=True) if listed}

    def _policies(self, namespaces: Collection[str], kind: Kind) -> tuple[Json, ...]:
        """List quotas or LimitRanges in all namespaces or, if that is forbidden, in the chart's.

        Those of other namespaces only help to choose stand-ins.
        """
        try:
            return tuple(self._kube.items(kind.path(), dict))
        except KubeError as error:
            if error.status != 403:
                raise
        return tuple(item for name in sorted(namespaces) for item in self._reads.items(kind, dict, name))

    def _dropped(self, context: ChartContext) -> frozenset[str]:
        """Return the release's workloads that are no longer in the chart, and that the upgrade deletes."""
        namespace = self._options.namespace
        return frozenset(
            ref
            for kind in (("Deployment", "StatefulSet", "DaemonSet") if context.chart.upgrade else ())
            for raw in self._reads.items(kinds.BY_NAME[kind], dict, namespace, metadata_only=True)
            if context.drops(ref := f"{kind}/{namespace}/{name_of(raw)}", raw["metadata"])
        )

    def _rights(self, chart: Chart) -> tuple[bool, frozenset[Right]]:
        """Return whether the caller may write helm's record and, if so, which rights it lacks that no dry-run tries."""
        allowed = partial(is_allowed, self._kube)
        if allowed(Right("*", "*", "*")):
            return True, frozenset()
        if not allowed(Right("update", "", "secrets", self._options.namespace)):
            return False, frozenset()
        needed = sorted(rights_beyond_writes(chart, self._options.helm_version))
        return True, frozenset(
            right for right, has in zip(needed, parallel_map(allowed, needed), strict=True) if not has
        )
