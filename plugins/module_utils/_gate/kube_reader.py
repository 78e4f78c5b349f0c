"""Reads Kubernetes into a Snapshot. It never lists healthy pods, so its cost does not grow with them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from .._errors import NodereadyError, require_library
from .._kube.client import Json, KubeClient
from .._kube.errors import KubeDenied, KubeError, KubeUnreachable
from .._kube.objects import ApiService, Event, Namespace, ReleaseRevision, Service
from .._kube.records import Node, Pod, Workload
from .._kube.selectors import NodeTerm, parse_node_terms
from .._kube.webhooks import COLLECTIONS, CONVERSION, MUTATING, VALIDATING, Webhook, parse_webhooks
from .._parallel import each, start
from .._readiness.pod_networks import SANDBOX_FAILURE
from .._readiness.snapshot import SYSTEM_NAMESPACE, Snapshot, Wanted
from .._readiness.system import (
    APP_LABEL,
    CA_INJECTOR,
    CLUSTER_AUTOSCALERS,
    CNI_CONTROLLERS,
    KARPENTER,
    app_name,
    system_workloads,
)
from .cache import Cache

T = TypeVar("T")

_WATCHED_APPS = (*CLUSTER_AUTOSCALERS, KARPENTER, CA_INJECTOR)
_DNS_LABEL = "k8s-app in (kube-dns,coredns)"
# Definitions are large, and rarely change.
_DEFINITIONS_SECONDS = 30.0
_NODE_POOLS_SECONDS = 2.0
_REUSE_SECONDS = 2.5


class KubeReader:
    """A read that the caller may not make is recorded in Snapshot.denied. Only that of nodes raises."""

    def __init__(self, kube: KubeClient, cluster_name: str) -> None:
        self._kube = kube
        self._cluster_name = cluster_name
        self._cache = Cache(kube.deadline.clock)
        self._denied: set[str] = set()
        self._last: Snapshot | None = None

    def snapshot(self, wanted: Wanted | None, *, may_reuse: bool = False) -> Snapshot:
        """Without `wanted`, only what bears on nodes becoming Ready.

        Most of a long wait passes with no node Ready, and then little can improve without a node changing.
        With `may_reuse`, only the nodes are read at each call during that time.
        """
        nodes = tuple(self._kube.items("/api/v1/nodes", Node.parse))
        last = self._last
        unchanged = last and last.nodes == nodes and time.time() - last.now < _REUSE_SECONDS
        if may_reuse and last and unchanged and not any(node.ready for node in nodes):
            return last
        self._denied = set()
        snapshot = self._survey(nodes, wanted)
        snapshot = self._with_backends(snapshot)
        snapshot = self._with_troubled_pods(snapshot)
        snapshot = replace(snapshot, events=self._events(snapshot), volume_terms=self._volume_terms(snapshot.pods))
        self._last = replace(snapshot, denied=frozenset(self._denied))
        return self._last

    def _survey(self, nodes: tuple[Node, ...], wanted: Wanted | None) -> Snapshot:
        reads: dict[str, Callable[[], Any]] = {
            "namespaces": self._namespaces,
            "workloads": self._known_workloads,
            "pods": self._pending_pods,
            "webhooks": lambda: self._webhooks(conversions=wanted is not None),
            "dns_service": self._dns_service,
            "mapped_roles": self._mapped_roles,
            "node_pools": self._node_pools,
        }
        if wanted:
            apis = "/apis/apiregistration.k8s.io/v1/apiservices"
            reads["api_services"] = lambda: tuple(self._items(apis, ApiService.parse))
            reads["revisions"] = lambda: self._revisions(wanted)
        started = {name: start(read) for name, read in reads.items()}
        results = {name: future.result() for name, future in started.items()}
        return Snapshot(now=time.time(), cluster_name=self._cluster_name, nodes=nodes, **results)

    def _items(self, path: str, parse: Callable[[Json], T], **options: Any) -> list[T]:
        return self._allowed(path.rpartition("/")[2], lambda: self._kube.items(path, parse, **options)) or []

    def _allowed(self, resource: str, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except KubeDenied as error:
            if error.status != 403:
                raise
            self._denied.add(resource)
            return None

    def _namespaces(self) -> dict[str, Namespace] | None:
        found = self._items("/api/v1/namespaces", Namespace.parse, metadata_only=True)
        return {namespace.name: namespace for namespace in found} or None

    def _workloads(self, kind: str, namespace: str = "", labels: str = "") -> list[Workload]:
        scope = f"/namespaces/{namespace}" if namespace else ""
        return self._items(f"/apis/apps/v1{scope}/{kind.lower()}s", partial(Workload.parse, kind), labels=labels)

    def _known_workloads(self) -> tuple[Workload, ...]:
        apps = ",".join((*_WATCHED_APPS, *CNI_CONTROLLERS))
        return _distinct(
            self._workloads("DaemonSet"),
            self._workloads("Deployment", SYSTEM_NAMESPACE),
            *(self._workloads("Deployment", labels=f"{key} in ({apps})") for key in (APP_LABEL, "app", "k8s-app")),
        )

    def _webhooks(self, conversions: bool) -> tuple[Webhook, ...]:
        def read(kind: str) -> list[Webhook]:
            return list(chain(*self._kube.items(COLLECTIONS[kind], partial(parse_webhooks, kind))))

        found = [self._allowed(f"{kind.lower()}s", partial(read, kind)) for kind in (MUTATING, VALIDATING)]
        if conversions:
            cached = partial(self._cache.get, CONVERSION, _DEFINITIONS_SECONDS, partial(read, CONVERSION))
            found.append(self._allowed("customresourcedefinitions", cached))
        return tuple(webhook for webhooks in found for webhook in webhooks or ())

    def _dns_service(self) -> Service | None:
        path = f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/services"
        labelled = self._items(path, dict, labels=_DNS_LABEL)
        # A metrics Service may carry the same label.
        serving = [raw for raw in labelled if any(port["port"] == 53 for port in raw["spec"].get("ports") or ())]
        return self._with_endpoints(serving[0]) if serving else self._service((SYSTEM_NAMESPACE, "kube-dns"))

    def _service(self, key: tuple[str, str]) -> Service | None:
        raw = self._allowed("services", lambda: self._kube.find(f"/api/v1/namespaces/{key[0]}/services/{key[1]}"))
        return self._with_endpoints(raw) if raw else None

    def _with_endpoints(self, raw: Json) -> Service:
        namespace, name = raw["metadata"]["namespace"], raw["metadata"]["name"]
        path = f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices"
        return Service.parse(raw, self._items(path, dict, labels=f"kubernetes.io/service-name={name}"))

    def _mapped_roles(self) -> frozenset[str] | None:
        path = f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/configmaps/aws-auth"
        found = self._allowed("aws-auth", lambda: self._kube.find(path) or {})
        if found is None:
            return None
        text = (found.get("data") or {}).get("mapRoles")
        if not text:
            return frozenset()
        try:
            yaml = require_library("yaml", "PyYAML")
        except NodereadyError:
            return None
        try:
            return frozenset(str(entry["rolearn"]) for entry in yaml.safe_load(text) or () if "rolearn" in entry)
        except (yaml.YAMLError, TypeError):
            return frozenset()  # The authenticator cannot read it either.

    def _node_pools(self) -> tuple[str, ...]:
        def node_class_group(raw: Json) -> str:
            return str(raw["spec"]["template"]["spec"].get("nodeClassRef", {}).get("group", ""))

        # One short attempt: when nodes are missing, Karpenter's own conversion webhook may well be down.
        try:
            listed = self._kube.request("GET", "/apis/karpenter.sh/v1/nodepools", timeout=_NODE_POOLS_SECONDS)
        except (KubeError, KubeUnreachable) as error:
            if not (isinstance(error, KubeError) and error.status == 404):
                self._denied.add("nodepools")
            return ()
        return tuple(map(node_class_group, listed.get("items") or ()))

    def _pending_pods(self) -> tuple[Pod, ...]:
        read = partial(self._kube.cached_items, "/api/v1/pods", Pod.parse, fields="status.phase=Pending")
        return tuple(self._allowed("pods", read) or ())

    def _revisions(self, wanted: Wanted) -> tuple[ReleaseRevision, ...]:
        if not wanted.release_name:
            return ()
        path, labels = f"/api/v1/namespaces/{wanted.namespace}/secrets", f"owner=helm,name={wanted.release_name}"
        return tuple(self._items(path, ReleaseRevision.parse, labels=labels, metadata_only=True))

    def _with_backends(self, snapshot: Snapshot) -> Snapshot:
        keys = sorted({webhook.service for webhook in snapshot.webhooks if webhook.service})
        services = {key: service for key, service in zip(keys, each(self._service, keys), strict=True) if service}
        places = [(kind, name) for name in {key[0] for key in services} for kind in ("Deployment", "StatefulSet")]
        backends = each(lambda place: self._workloads(*place), places)
        return replace(snapshot, services=services, workloads=_distinct(snapshot.workloads, *backends))

    def _with_troubled_pods(self, snapshot: Snapshot) -> Snapshot:
        def pods_of(workload: Workload) -> list[Pod]:
            return self._items(
                f"/api/v1/namespaces/{workload.namespace}/pods", Pod.parse, labels=str(workload.selector)
            )

        helpers = [workload for workload in snapshot.workloads if app_name(workload) in _WATCHED_APPS]
        pods = chain(snapshot.pods, *each(pods_of, _distinct(_troubled(snapshot), helpers)))
        return replace(snapshot, pods=tuple({pod.uid: pod for pod in pods}.values()))

    def _events(self, snapshot: Snapshot) -> tuple[Event, ...]:
        short = {each.namespace for each in _troubled(snapshot) if each.created_pods < each.desired}
        wanted = [(f"/api/v1/namespaces/{namespace}/events", "FailedCreate") for namespace in sorted(short)]
        if any(pod.node_name and pod.phase == "Pending" for pod in snapshot.pods):
            wanted.append(("/api/v1/events", SANDBOX_FAILURE))
        return tuple(
            event for path, reason in wanted for event in self._items(path, Event.parse, fields=f"reason={reason}")
        )

    def _volume_terms(self, pods: Iterable[Pod]) -> dict[tuple[str, str], tuple[NodeTerm, ...]]:
        """By (namespace, claim): where the bound volumes of the unscheduled pods can be used."""
        claims = {(pod.namespace, claim) for pod in pods if not pod.node_name for claim in pod.claims}
        if not claims:
            return {}
        volumes = self._items("/api/v1/persistentvolumes", _claim_and_terms)
        return {claim: terms for claim, terms in volumes if terms and claim in claims}

    def conversion_error(self, webhook: Webhook, seconds: float) -> str:
        """Reads one object through the conversion webhook. With no objects, or no leave to list them, nothing shows."""
        try:
            self._kube.request("GET", webhook.converted_path, query={"limit": 1}, timeout=seconds)
        except KubeUnreachable as error:
            return "context deadline exceeded" if error.timed_out else ""
        except KubeError as error:
            return error.detail if "conversion webhook" in error.detail else ""
        return ""


def _claim_and_terms(volume: Json) -> tuple[tuple[str, str], tuple[NodeTerm, ...] | None]:
    claim = volume["spec"].get("claimRef") or {}
    bound = volume.get("status", {}).get("phase") == "Bound"
    terms = parse_node_terms((volume["spec"].get("nodeAffinity") or {}).get("required")) if bound else None
    return (claim.get("namespace", ""), claim.get("name", "")), terms


def _troubled(snapshot: Snapshot) -> list[Workload]:
    services = (snapshot.dns_service, *snapshot.services.values())
    silent = [snapshot.backend_of(service) for service in services if service and not snapshot.serves(service)]
    return [*(each for each in system_workloads(snapshot) if each.ready < each.desired), *filter(None, silent)]


def _distinct(*lists: Iterable[Workload]) -> tuple[Workload, ...]:
    return tuple({workload.ref: workload for workload in chain(*lists)}.values())
