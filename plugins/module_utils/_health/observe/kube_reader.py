"""Reads Kubernetes into a Snapshot. It lists healthy pods only until it has found a free slot."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from ..._core.cache import Cache
from ..._core.parallel import parallel_map, start
from ..._core.values import Json
from ..._kube import kinds
from ..._kube.aws_auth import RoleMappings, read_aws_auth
from ..._kube.client import KubeClient
from ..._kube.errors import KubeDenied, KubeError, KubeUnreachable
from ..._kube.kinds import Kind
from ..._kube.objects import Definition, Event, Namespace, Service
from ..._kube.records import SYSTEM_NAMESPACE, Node, Pod, Workload
from ..._kube.selectors import NodeTerm, parse_node_terms
from ..._kube.webhooks import CONVERSION, MUTATING, VALIDATING, Webhook, parse_webhooks
from ..checks.nodes import open_nodes
from ..checks.pod_networks import SANDBOX_FAILURE
from ..options import GateOptions
from ..ownership import release_workloads
from ..registry import EXTRA_READS
from ..snapshot import Drivers, Release, Snapshot
from ..storage import CONTROLLERS, default_class, driver_of
from ..system import APP_LABEL, CA_INJECTOR, CLUSTER_AUTOSCALERS, CNI_CONTROLLERS, KARPENTER, app_name, system_workloads
from .release_reader import ReleaseReader
from .slot_reader import SlotReader

T = TypeVar("T")

_WATCHED_APPS = (*CLUSTER_AUTOSCALERS, KARPENTER, CA_INJECTOR)
_SCALED_KINDS = ("Deployment", "StatefulSet")
_DNS_LABEL = "k8s-app in (kube-dns,coredns)"
# Definitions are large, and rarely change.
_DEFINITIONS_SECONDS = 30.0
_NODE_POOLS_SECONDS = 2.0
_REUSE_SECONDS = 2.5


class KubeReader:
    """Takes snapshots of one cluster. A forbidden read is recorded in Snapshot.denied."""

    def __init__(self, kube: KubeClient, cluster_name: str) -> None:
        self._kube = kube
        self._cluster_name = cluster_name
        self._cache = Cache(kube.deadline.clock)
        self._releases = ReleaseReader(kube)
        self._slots = SlotReader(kube)
        self._denied: set[str] = set()
        self._last: Snapshot | None = None

    def snapshot(self, options: GateOptions | None, *, may_reuse: bool = False) -> Snapshot:
        """Read the cluster. Without `options`, read only what bears on nodes, and raise if those are forbidden.

        Most of a long wait passes with no node Ready, and then little can improve without a node changing. With
        `may_reuse`, a recent snapshot is returned again during that time, if the nodes are the same.
        """
        self._denied = set()
        nodes = tuple(
            self._items(kinds.NODES, Node.parse) if options else self._kube.items(kinds.NODES.path(), Node.parse)
        )
        last = None if self._denied or (self._last and "nodes" in self._last.denied) else self._last
        unchanged = last and last.nodes == nodes and time.time() - last.now < _REUSE_SECONDS
        if may_reuse and last and unchanged and not any(node.ready for node in nodes):
            return last
        snapshot = self._read_cluster(nodes, options)
        snapshot = self._with_backends(snapshot)
        if options and not options.has_manifests:
            snapshot = self._with_release_pods(self._with_drivers(snapshot), options)
        snapshot = self._with_troubled_pods(snapshot)
        snapshot = replace(snapshot, events=self._events(snapshot), volume_terms=self._volume_terms(snapshot.pods))
        self._last = replace(snapshot, denied=frozenset(self._denied))
        return self._last

    def _read_cluster(self, nodes: tuple[Node, ...], options: GateOptions | None) -> Snapshot:
        """Make, side by side, the reads that do not depend on each other."""
        reads: dict[str, Callable[[], Any]] = {
            "namespaces": self._namespaces,
            "workloads": self._known_workloads,
            "pods": self._pending_pods,
            "webhooks": self._webhooks,
            "dns_service": self._dns_service,
            "mapped_roles": self._mapped_roles,
            "node_pools": self._node_pools,
        }
        if options:
            reads["listed"] = lambda: {kind: tuple(self._items(kind, parse)) for kind, parse in EXTRA_READS.items()}
            reads["definitions"] = self._definitions
            reads["release"] = lambda: self._release(options)
        if options and not options.has_manifests:
            hosts = open_nodes(Snapshot(nodes=nodes), options)
            reads["full_nodes"] = lambda: self._allowed(kinds.PODS.plural, partial(self._slots.full_nodes, hosts))
            reads["default_class"] = lambda: default_class(self._items(kinds.STORAGE_CLASSES, dict))
        started = {name: start(read) for name, read in reads.items()}
        results = {name: future.result() for name, future in started.items()}
        defined = results.get("definitions", ())
        results["definitions"] = tuple(definition for definition, _webhooks in defined)
        results["webhooks"] += tuple(each for _definition, webhooks in defined for each in webhooks)
        return Snapshot(now=time.time(), cluster_name=self._cluster_name, nodes=nodes, **results)

    def _items(self, kind: Kind, parse: Callable[[Json], T], namespace: str = "", **query: Any) -> list[T]:
        return self._allowed(kind.plural, lambda: self._kube.items(kind.path(namespace), parse, **query)) or []

    def _allowed(self, resource: str, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except KubeDenied as error:
            if error.status != 403:
                raise
            self._denied.add(resource)
            return None

    def _namespaces(self) -> dict[str, Namespace] | None:
        found = self._items(kinds.NAMESPACES, Namespace.parse, metadata_only=True)
        return {namespace.name: namespace for namespace in found} or None

    def _workloads(self, kind: str, namespace: str = "", labels: str = "") -> list[Workload]:
        return self._items(kinds.BY_NAME[kind], partial(Workload.parse, kind), namespace, labels=labels)

    def _known_workloads(self) -> tuple[Workload, ...]:
        apps = ",".join((*_WATCHED_APPS, *CNI_CONTROLLERS, *CONTROLLERS.values()))
        return _distinct(
            self._workloads("DaemonSet"),
            self._workloads("Deployment", SYSTEM_NAMESPACE),
            *(self._workloads("Deployment", labels=f"{key} in ({apps})") for key in (APP_LABEL, "app", "k8s-app")),
        )

    def _webhooks(self) -> tuple[Webhook, ...]:
        def read(kind: str) -> list[Webhook]:
            return list(chain(*self._kube.items(kinds.BY_NAME[kind].path(), partial(parse_webhooks, kind))))

        found = [self._allowed(kinds.BY_NAME[kind].plural, partial(read, kind)) for kind in (MUTATING, VALIDATING)]
        return tuple(webhook for webhooks in found for webhook in webhooks or ())

    def _definitions(self) -> list[tuple[Definition, tuple[Webhook, ...]]]:
        """Return each with its conversion webhook. They are streamed, as their schemas make a page of them large."""
        read = partial(
            self._kube.cached_items,
            kinds.DEFINITIONS.path(),
            lambda raw: (Definition.parse(raw), parse_webhooks(CONVERSION, raw)),
        )
        cached = partial(self._cache.get, CONVERSION, _DEFINITIONS_SECONDS, read)
        return self._allowed(kinds.DEFINITIONS.plural, cached) or []

    def _dns_service(self) -> Service | None:
        labelled = self._items(kinds.SERVICES, dict, SYSTEM_NAMESPACE, labels=_DNS_LABEL)
        # A metrics Service may carry the same label.
        serving = [raw for raw in labelled if any(port["port"] == 53 for port in raw["spec"].get("ports") or ())]
        return self._with_endpoints(serving[0]) if serving else self._service((SYSTEM_NAMESPACE, "kube-dns"))

    def _service(self, key: tuple[str, str]) -> Service | None:
        raw = self._allowed(kinds.SERVICES.plural, lambda: self._kube.find(kinds.SERVICES.path(*key)))
        return self._with_endpoints(raw) if raw else None

    def _with_endpoints(self, raw: Json) -> Service:
        namespace, name = raw["metadata"]["namespace"], raw["metadata"]["name"]
        labels = f"kubernetes.io/service-name={name}"
        return Service.parse(raw, self._items(kinds.ENDPOINT_SLICES, dict, namespace, labels=labels))

    def _mapped_roles(self) -> RoleMappings | None:
        data = self._allowed("aws-auth", partial(read_aws_auth, self._kube))
        return None if data is None else RoleMappings.parse(data)

    def _node_pools(self) -> tuple[str, ...]:
        """Return the API group of each NodePool's node class. Any failure but a 404 is recorded as a denied read."""

        def node_class_group(raw: Json) -> str:
            return str(raw["spec"]["template"]["spec"].get("nodeClassRef", {}).get("group", ""))

        # One short attempt: when nodes are missing, Karpenter's own conversion webhook may well be down.
        try:
            listed = self._kube.request("GET", kinds.NODE_POOLS.path(), timeout=_NODE_POOLS_SECONDS)
        except (KubeError, KubeUnreachable) as error:
            if not (isinstance(error, KubeError) and error.status == 404):
                self._denied.add(kinds.NODE_POOLS.plural)
            return ()
        return tuple(map(node_class_group, listed.get("items") or ()))

    def _pending_pods(self) -> tuple[Pod, ...]:
        read = partial(self._kube.cached_items, kinds.PODS.path(), Pod.parse, fields="status.phase=Pending")
        return tuple(self._allowed(kinds.PODS.plural, read) or ())

    def _release(self, options: GateOptions) -> Release:
        read = partial(self._releases.read, options.namespace, options.release_name)
        return (self._allowed(kinds.SECRETS.plural, read) if options.release_name else None) or Release()

    def _with_backends(self, snapshot: Snapshot) -> Snapshot:
        keys = sorted({webhook.service for webhook in snapshot.webhooks if webhook.service})
        services = {
            key: service for key, service in zip(keys, parallel_map(self._service, keys), strict=True) if service
        }
        places = [(kind, name) for name in {key[0] for key in services} for kind in _SCALED_KINDS]
        backends = parallel_map(lambda place: self._workloads(*place), places)
        return replace(snapshot, services=services, workloads=_distinct(snapshot.workloads, *backends))

    def _with_drivers(self, snapshot: Snapshot) -> Snapshot:
        """Add what shows whether the driver of the default StorageClass runs."""
        if snapshot.default_class is None:
            return snapshot
        driver = driver_of(snapshot.default_class)
        names = start(lambda: self._items(kinds.CSI_DRIVERS, lambda raw: raw["metadata"]["name"]))
        hosts = {node for node, drivers in self._items(kinds.CSI_NODES, _node_and_drivers) if driver in drivers}
        controllers = tuple(each for each in snapshot.workloads if each.name == CONTROLLERS.get(driver))
        pods = tuple(pod for each in controllers if not each.ready for pod in self._pods_of(each))
        return replace(snapshot, drivers=Drivers(names.result(), {driver: hosts} if hosts else {}, controllers, pods))

    def _with_release_pods(self, snapshot: Snapshot, options: GateOptions) -> Snapshot:
        """Add the workloads in the release's namespaces, and the pods of those of its own that lack Ready ones."""
        if not options.release_name:
            return snapshot
        recorded = snapshot.release.stored.objects if snapshot.release.stored else ()
        places = {(kind, options.namespace) for kind in _SCALED_KINDS}
        places |= {(each.kind, each.namespace) for each in recorded if each.kind in _SCALED_KINDS}
        found = parallel_map(lambda place: self._workloads(*place), sorted(places))
        snapshot = replace(snapshot, workloads=_distinct(snapshot.workloads, *found))
        own = release_workloads(snapshot, options)
        return self._with_pods_of(snapshot, [each for each in own if each.ready < max(each.desired, each.created_pods)])

    def _with_troubled_pods(self, snapshot: Snapshot) -> Snapshot:
        watched = [workload for workload in snapshot.workloads if app_name(workload) in _WATCHED_APPS]
        return self._with_pods_of(snapshot, _distinct(_troubled(snapshot), watched))

    def _with_pods_of(self, snapshot: Snapshot, workloads: Iterable[Workload]) -> Snapshot:
        pods = chain(snapshot.pods, *parallel_map(self._pods_of, workloads))
        return replace(snapshot, pods=tuple({pod.uid: pod for pod in pods}.values()))

    def _pods_of(self, workload: Workload) -> list[Pod]:
        return self._items(kinds.PODS, Pod.parse, workload.namespace, labels=str(workload.selector))

    def _events(self, snapshot: Snapshot) -> tuple[Event, ...]:
        short = {each.namespace for each in _troubled(snapshot) if each.created_pods < each.desired}
        queries = [(namespace, "FailedCreate") for namespace in sorted(short)]
        if any(pod.node_name and pod.phase == "Pending" for pod in snapshot.pods):
            queries.append(("", SANDBOX_FAILURE))
        return tuple(
            event
            for namespace, reason in queries
            for event in self._items(kinds.EVENTS, Event.parse, namespace, fields=f"reason={reason}")
        )

    def _volume_terms(self, pods: Iterable[Pod]) -> dict[tuple[str, str], tuple[NodeTerm, ...]]:
        """Return, by (namespace, claim), where the bound volumes of the unscheduled pods can be used."""
        claims = {(pod.namespace, claim) for pod in pods if not pod.node_name for claim in pod.claims}
        if not claims:
            return {}
        volumes = self._items(kinds.VOLUMES, _claim_and_terms)
        return {claim: terms for claim, terms in volumes if terms and claim in claims}

    def conversion_error(self, webhook: Webhook, seconds: float) -> str:
        """Read one object through a conversion webhook, and return the webhook's error or ''.

        With no objects, or no permission to list them, a broken webhook does not show.
        """
        try:
            self._kube.request("GET", webhook.converted_path, query={"limit": 1}, timeout=seconds)
        except KubeUnreachable as error:
            return "context deadline exceeded" if error.timed_out else ""
        except KubeError as error:
            return error.detail if "conversion webhook" in error.detail else ""
        return ""


def _node_and_drivers(csi_node: Json) -> tuple[str, list[str]]:
    return csi_node["metadata"]["name"], [each["name"] for each in csi_node["spec"].get("drivers") or ()]


def _claim_and_terms(volume: Json) -> tuple[tuple[str, str], tuple[NodeTerm, ...] | None]:
    claim = volume["spec"].get("claimRef") or {}
    bound = volume.get("status", {}).get("phase") == "Bound"
    terms = parse_node_terms((volume["spec"].get("nodeAffinity") or {}).get("required")) if bound else None
    return (claim.get("namespace", ""), claim.get("name", "")), terms


def _troubled(snapshot: Snapshot) -> list[Workload]:
    """Return the system workloads that lack Ready pods, and the backends of Services without a ready endpoint."""
    services = (snapshot.dns_service, *snapshot.services.values())
    unserved = [snapshot.backend_of(service) for service in services if service and not snapshot.serves(service)]
    return [*(each for each in system_workloads(snapshot) if each.ready < each.desired), *filter(None, unserved)]


def _distinct(*lists: Iterable[Workload]) -> tuple[Workload, ...]:
    return tuple({workload.ref: workload for workload in chain(*lists)}.values())
