"""Reads the cluster's pods: a little of every one, and more of those that the release owns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from ..._core.errors import NodereadyError
from ..._core.parallel import parallel_map, start
from ..._core.values import Json, JsonView
from ..._core.wait import Deadline
from ..._health.observe.observer import Observer
from ..._kube import kinds
from ..._kube.records import conditions
from ..._scheduling.pod_fields import read_pod_fields
from ..._scheduling.pods import UNFINISHED, RunningPod, RunningPodParser
from ..context import OWN_PODS
from .reads import Reads

_KEPT_METADATA = ("name", "namespace", "labels", "creationTimestamp", "deletionTimestamp")
_FRESH_SECONDS = 5.0


class AllPods:
    """Lists every unfinished pod. That is a gate's slowest read, so the first list runs beside the cluster's checks."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._early: tuple[Future[list[RunningPod]], Deadline] | None = None
        with suppress(NodereadyError):  # The gate says why a cluster cannot be read.
            observer.connect()
            fresh = observer.kube.deadline.anew(_FRESH_SECONDS)
            self._early = start(self._list), fresh

    def _list(self) -> list[RunningPod]:
        kube = self._observer.kube
        return kube.cached_fields(kinds.PODS.path(), read_pod_fields, RunningPodParser(), fields=UNFINISHED)

    def read(self) -> list[RunningPod]:
        """Return the pods. The first list serves once, and only if the cluster did not have to be waited for."""
        early, self._early = self._early, None
        return early[0].result() if early and not early[1].expired and not early[0].exception() else self._list()


def read_pods(
    reads: Reads, all_pods: AllPods, owners: Collection[str], namespaces: Collection[str]
) -> tuple[tuple[RunningPod, ...], dict[str, list[JsonView]]]:
    """Return every unfinished pod, and by owner the pods of `owners`. Those of the release are in `namespaces`."""
    parse = RunningPodParser()

    def slim(raw: Json) -> tuple[RunningPod, Json | None]:
        pod = parse(raw)
        if pod.owner.startswith("Pod/") and (adopter := _adopter(pod.owner)) in owners:
            pod = replace(pod, owner=adopter)
        return pod, _own_pod(raw) if pod.owner in owners else None

    def of_release(namespace: str) -> list[tuple[RunningPod, Json | None]]:
        path = kinds.PODS.path(namespace)
        return reads.attempt(OWN_PODS, lambda: reads.kube.cached_items(path, slim, fields=UNFINISHED)) or []

    pods = [pod for listed in parallel_map(of_release, sorted(namespaces)) for pod in listed]
    others = (pod for pod in reads.attempt(kinds.PODS.plural, all_pods.read) or () if pod.namespace not in namespaces)
    own: dict[str, list[JsonView]] = defaultdict(list)
    for pod, raw in pods:
        if raw:
            own[pod.owner].append(raw)
    return (*others, *(pod for pod, _raw in pods)), dict(own)


def _adopter(ref: str) -> str:
    """Return the StatefulSet that would adopt a pod without an owner, going by the pod's name, or ''."""
    prefix, ordinal = ref.removeprefix("Pod/").rpartition("-")[::2]
    return f"StatefulSet/{prefix}" if ordinal.isdecimal() else ""


def _own_pod(raw: Json) -> Json:
    """Return a pod's spec and some metadata. Only one that is not Ready keeps its status."""
    metadata = {key: value for key, value in raw["metadata"].items() if key in _KEPT_METADATA}
    ready = conditions(raw).get("Ready", {}).get("status") == "True"
    return {"metadata": metadata, "spec": raw["spec"], **({} if ready else {"status": raw.get("status", {})})}
