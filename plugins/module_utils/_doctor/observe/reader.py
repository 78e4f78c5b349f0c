"""Reads all namespaces into the census."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._aws.session import Aws
from ..._chart.observe.reads import Reads, name_of
from ..._core.parallel import parallel_map, start
from ..._core.values import Json
from ..._health.pod_faults import is_crashing
from ..._health.snapshot import Drivers, Snapshot
from ..._health.storage import CONTROLLERS
from ..._helm.record import Revision, StoredObject, StoredRelease, latest, secret_name
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.objects import Event
from ..._kube.records import Pod, Workload
from ..census import Autoscaler, Census, Claim, Identities, Job
from ..checks.jobs import failed_jobs
from ..routes import Backend, Route, Routes
from .events import read_warnings
from .identities import IdentityReader, annotated_identity
from .inventory import InventoryReader
from .pods import PodReader

Release = tuple[str, str]


class CensusReader:
    """Starts its reads at once, so that they go on beside those of the snapshot. A forbidden one is recorded."""

    def __init__(self, kube: KubeClient) -> None:
        self._reads, self._inventory = Reads(kube), InventoryReader(kube)
        self._pod_reader = PodReader(self._reads, self._inventory)
        items = self._inventory.items
        self._pods = start(self._pod_reader.troubled)
        self._releases = start(self._read_releases)
        self._warnings = start(partial(read_warnings, self._reads))
        self._routes = start(self._read_routes)
        self._workloads = [
            start(partial(items, kinds.BY_NAME[x], partial(Workload.parse, x))) for x in ("Deployment", "StatefulSet")
        ]
        self._jobs = start(lambda: items(kinds.JOBS, Job.parse))
        self._suspended = start(lambda: items(kinds.CRON_JOBS, _if_suspended))
        self._claims = start(lambda: items(kinds.CLAIMS, Claim.parse))
        self._classes = start(lambda: items(kinds.STORAGE_CLASSES, dict))
        self._autoscalers = start(lambda: items(kinds.AUTOSCALERS, Autoscaler.parse))
        self._accounts = start(lambda: items(kinds.SERVICE_ACCOUNTS, annotated_identity, metadata_only=True))
        self._namespaces = start(lambda: items(kinds.NAMESPACES, name_of))

    def complete(self, snapshot: Snapshot, aws: Aws | None) -> tuple[Snapshot, Census]:
        """Return the snapshot with all workloads, all troubled pods and their events, and the rest of what was read."""
        jobs = {each.workload.ref: each for each in self._jobs.result()}
        active = [each.workload for each in jobs.values() if each.is_active]
        lists = (snapshot.workloads, *(each.result() for each in self._workloads), active)
        workloads = {each.ref: each for found in lists for each in found}.values()
        (releases, manifests), routes = self._releases.result(), self._routes.result()
        claims, classes, autoscalers = self._claims.result(), self._classes.result(), self._autoscalers.result()
        annotated, _names = self._accounts.result(), self._namespaces.result()
        # After the manifests, so that an object of a release that is new is not missed.
        listing = start(partial(self._inventory.complete, snapshot))
        distinct = {(each.namespace, each.name): each for each in (*self._pods.result(), *snapshot.pods)}
        pods = [_under_cron_job(pod, jobs.get(pod.owner)) for pod in distinct.values()]
        crashing = [x for x in pods if is_crashing(x, snapshot.now) or snapshot.now < x.container.recovers_at]
        failed = failed_jobs(jobs.values(), set(self._suspended.result()))
        words = start(partial(self._pod_reader.last_words, crashing, failed))
        identities = Identities(given={(x.spec.namespace, x.spec.service_account): None for x in annotated})
        if aws and snapshot.aws:
            users: tuple[Workload | Pod, ...] = (*(each for each in workloads if each.desired), *pods)
            hosts = {pod.node_name for pod in crashing if pod.owner in words.result()}
            identities = IdentityReader(aws, dict(snapshot.aws.cluster)).read(
                annotated,
                {(each.namespace, each.service_account) for each in users},
                [node for node in snapshot.nodes if node.name in hosts],
            )
        events, warnings = self._warnings.result()
        events += self._reads.items(kinds.EVENTS, Event.parse, fields="reason=Killing") if crashing else []
        inventory = listing.result()
        census = Census(
            tuple(claims),
            {name_of(each): each for each in classes},
            self._drivers(workloads, pods) if claims else Drivers(),
            releases,
            manifests,
            self._pod_reader.rejected() if any(x.ready < x.desired and x.kind != "Job" for x in workloads) else {},
            self._pod_reader.controllers,
            words.result(),
            tuple(failed),
            tuple(each for each in jobs.values() if each.is_hook),
            tuple(autoscalers),
            replace(routes, routes=(*routes.routes, *sorted(self._inventory.routes, key=lambda each: each.ref))),
            inventory,
            identities,
            warnings,
        )
        denied = snapshot.denied | self._reads.denied | {x.plural for x in inventory.denied if x.kind in kinds.BY_NAME}
        events = [*snapshot.events, *self._pod_reader.masked(events, pods)]
        return replace(
            snapshot, workloads=tuple(workloads), pods=tuple(pods), events=tuple(events), denied=denied
        ), census

    def _read_routes(self) -> Routes:
        items = self._inventory.items
        services = items(kinds.SERVICES, Backend.parse)
        endpoints: dict[tuple[str, str], bool] = {}
        ports = defaultdict(set)
        for service, ready, names in items(kinds.ENDPOINT_SLICES, _endpoints):
            endpoints[service] = ready or endpoints.get(service, False)
            ports[service].update(names)
        classes = items(kinds.INGRESS_CLASSES, lambda raw: (name_of(raw), raw["spec"].get("controller", "")))
        ingresses = items(kinds.INGRESSES, partial(Route.parse, "Ingress"))
        return Routes(tuple(ingresses), tuple(services), endpoints, dict(ports), dict(classes))

    def _read_releases(
        self,
    ) -> tuple[dict[Release, tuple[Revision, ...]], Mapping[Release, tuple[StoredObject, ...] | None]]:
        found = defaultdict(list)
        for release, revision in self._inventory.items(kinds.SECRETS, _revision, metadata_only=True):
            found[release].append(revision)
        deployed = [(key, last) for key, each in found.items() if (last := latest(each)) and last.status == "deployed"]
        # Few at a time, as a manifest is large while it is parsed.
        objects = parallel_map(lambda pair: self._objects_of(*pair), deployed, workers=2)
        manifests = {key: each for (key, _last), each in zip(deployed, objects, strict=True)}
        return {key: tuple(each) for key, each in found.items()}, manifests

    def _objects_of(self, release: Release, revision: Revision) -> tuple[StoredObject, ...] | None:
        fields = f"metadata.name={secret_name(release[1], revision.revision)}"
        for stored in self._reads.items(kinds.SECRETS, StoredRelease.parse, release[0], fields=fields):
            return tuple(replace(each, content={}) for each in stored.objects) if stored.complete else None
        return ()

    def _drivers(self, workloads: Iterable[Workload], pods: Sequence[Pod]) -> Drivers:
        registered = defaultdict(set)
        for node in self._reads.items(kinds.CSI_NODES, dict):
            for driver in node["spec"].get("drivers") or ():
                registered[driver["name"]].add(name_of(node))
        controllers = tuple(each for each in workloads if each.name in CONTROLLERS.values())
        of_controllers = tuple(pod for pod in pods if pod.owner_name in CONTROLLERS.values())
        return Drivers(self._reads.items(kinds.CSI_DRIVERS, name_of), dict(registered), controllers, of_controllers)


def _under_cron_job(pod: Pod, job: Job | None) -> Pod:
    return replace(pod, owner_kind="CronJob", owner_name=job.cron_job) if job and job.cron_job else pod


def _if_suspended(raw: Json) -> str | None:
    return f"CronJob/{raw['metadata']['namespace']}/{name_of(raw)}" if raw["spec"].get("suspend") else None


def _endpoints(raw: Json) -> tuple[tuple[str, str], bool, list[str]] | None:
    """Return a slice's Service, whether an endpoint is ready, and its ports' names. None if it has no endpoint."""
    metadata, endpoints = raw["metadata"], raw.get("endpoints") or ()
    service = metadata["namespace"], (metadata.get("labels") or {}).get("kubernetes.io/service-name", "")
    ready = any(each.get("conditions", {}).get("ready") is not False for each in endpoints)
    return (service, ready, [each.get("name", "") for each in raw.get("ports") or ()]) if endpoints else None


def _revision(raw: Json) -> tuple[Release, Revision] | None:
    metadata = raw["metadata"]
    labels = metadata.get("labels") or {}
    return (
        ((metadata["namespace"], labels.get("name", "")), Revision.parse(raw))
        if labels.get("owner") == "helm"
        else None
    )
