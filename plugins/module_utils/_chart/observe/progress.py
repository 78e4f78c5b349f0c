"""Reads the pods, hooks and claims of a release, and the logs of those that crash."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ..._core.findings import Finding
from ..._core.parallel import parallel_map
from ..._core.values import Json, JsonView
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.containers import ContainerState, container_states
from ..._kube.errors import KubeDenied
from ..._kube.objects import Event, by_subject
from ..._kube.records import Pod, controller_of
from ..._kube.selectors import Selector
from ..chart import Chart, ChartObject
from ..checks.progress import FIX_THE_LOG, Fault, Progress, Rules, faults_of, gravest, is_ready
from ..manifests import Manifest
from ..redaction import Redactor
from ..references import SECRET
from .last_words import LastWords, read_last_words, read_redactor

T = TypeVar("T")

_WATCHED = ("Deployment", "StatefulSet", "DaemonSet", "Job", "Pod", "PersistentVolumeClaim")
_DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"


class ProgressReader:
    """Reads what helm waits for in one install, upgrade, rollback or delete. A denied list counts as empty."""

    def __init__(self, kube: KubeClient, manifests: Sequence[Manifest], namespace: str, operation: str) -> None:
        self._kube, self._manifests = kube, manifests
        self.chart = Chart.of(manifests, {}, namespace, operation=operation)
        named = (obj for obj in self.chart.all_of(*_WATCHED) if obj.manifest.metadata.get("name"))
        # Helm waits for no hook but a Job or a Pod.
        self._objects = [obj for obj in named if (obj.kind in ("Job", "Pod") if obj.is_hook else operation != "delete")]
        # The uids of earlier runs' hooks, and by each object that needs no further look, its version then.
        self._stale: set[str] = set()
        self._passed: dict[ChartObject, str] = {}

    def note_what_was_before(self) -> dict[str, dict[str, ContainerState]]:
        """From now on pass over the hooks of earlier runs. Return the states of the containers of each pod."""
        found = [
            (obj, live)
            for obj, live in zip(self._objects, parallel_map(self._live, self._objects), strict=True)
            if live
        ]
        self._stale = {live["metadata"]["uid"] for obj, live in found if obj.is_hook}
        return {
            pod["metadata"]["uid"]: {state.name: state for state in container_states(pod)}
            for pods in parallel_map(lambda each: self._pods(*each), found)
            for pod in pods
        }

    def read(self, *, only_unready: bool = False) -> list[Progress]:
        """Return the objects with their pods. A hook that does not exist has yet to run, or has run."""
        found = filter(None, parallel_map(lambda obj: self._read(obj, only_unready), self._objects))
        return [each for each in found if each.live or not (each.obj.is_hook or each.obj.kind == "Job")]

    def pass_over(self, done: Iterable[Progress]) -> None:
        """Leave these objects out for as long as they stay as they are."""
        self._passed |= {each.obj: each.live["metadata"].get("resourceVersion", "") for each in done if each.live}

    def faults(self, seen: Sequence[Progress], rules: Rules) -> list[Fault]:
        """Return the faults of the objects, their claims and their pods."""
        queries = set()
        for each in seen:
            states = [state for pod in each.pods for state in container_states(pod)]
            has_crashed = any(state.crash for state in states)
            if has_crashed or each.claims or each.unready_pods:
                queries.add((each.obj.namespace, "type=Warning"))
            if has_crashed:
                queries.add((each.obj.namespace, "reason=Killing"))
            if any(state.waiting_reason for state in states):
                queries.add((each.obj.namespace, "reason=Pulling"))
        listed = parallel_map(lambda x: self._items(kinds.EVENTS, x[0], Event.parse, fields=x[1]), sorted(queries))
        events = by_subject(event for found in listed for event in found)
        return [fault for each in seen for fault in faults_of(each, events, rules)]

    def findings_now(self, *, only_unready: bool) -> tuple[list[Progress], list[Finding]]:
        """Return what helm would wait for, and the gravest fault of each object, explained."""
        seen = [x for x in self.read(only_unready=only_unready) if x.obj.is_hook or x.obj.kind != "Job"]
        return [each for each in seen if not each.ready], self.explained(gravest(self.faults(seen, Rules(time.time()))))

    def explained(self, faults: Iterable[Fault]) -> list[Finding]:
        """Return the findings with the logs of crashes. The release's and the pods' Secrets are masked."""
        faults = list(faults)
        redact, complete = self.redactor(x.crashed[0] for x in faults if x.crashed) if faults else (str, True)

        def explain(fault: Fault) -> Finding:
            finding, masking = fault.finding, redact if complete else None
            words = read_last_words(self._kube, *fault.crashed, masking) if fault.crashed else LastWords()
            remedy = finding.remedy.replace(FIX_THE_LOG, words.advice or FIX_THE_LOG)
            return replace(finding, message=redact(finding.message) + words.text, remedy=remedy)

        return parallel_map(explain, faults)

    def redactor(self, pods: Iterable[JsonView] = ()) -> tuple[Callable[[str], str], bool]:
        """Return what masks Secrets, and whether all could be read. The live ones may hold other random values."""
        own = ((obj.namespace, obj.name) for obj in self.chart.all_of(SECRET))
        redact = read_redactor(self._kube, pods, self._manifests, own)
        return redact or Redactor(self._manifests), redact is not None

    def _live(self, obj: ChartObject) -> Json | None:
        with suppress(KubeDenied):
            return self._kube.find(kinds.BY_NAME[obj.kind].path(obj.namespace, obj.name))
        return None

    def _read(self, obj: ChartObject, only_unready: bool) -> Progress | None:
        try:
            live = self._kube.find(kinds.BY_NAME[obj.kind].path(obj.namespace, obj.name))
        except KubeDenied:
            return None
        if live is None:
            return Progress(obj)
        is_passed = self._passed.get(obj) == live["metadata"].get("resourceVersion", "")
        if live["metadata"]["uid"] in self._stale or (is_ready(obj, live) and (only_unready or is_passed)):
            return None
        if obj.kind == "PersistentVolumeClaim":
            return Progress(obj, live, claims=[] if is_ready(obj, live) else [live])
        every = self._pods(obj, live)
        ending = [each for each in every if "deletionTimestamp" in each["metadata"]]
        newest = self._newest_labels(obj, live).items()
        staying = (each for each in every if "deletionTimestamp" not in each["metadata"])
        pods = [each for each in staying if newest <= (each["metadata"].get("labels") or {}).items()]
        names = sorted({name for pod in map(Pod.parse, pods) if not pod.node_name for name in pod.claims})
        claims: list[Json | None] = []
        with suppress(KubeDenied):
            claims = [self._kube.find(kinds.CLAIMS.path(obj.namespace, name)) for name in names]
        unbound = [each for each in claims if each and each.get("status", {}).get("phase") != "Bound"]
        return Progress(obj, live, pods, unbound, ending)

    def _pods(self, obj: ChartObject, live: Json) -> list[Json]:
        """Return the object's pods, of any revision. Their owner decides, as selectors may overlap."""
        if obj.kind in ("Pod", "PersistentVolumeClaim"):
            return [live] if obj.kind == "Pod" else []
        selected = self._items(
            kinds.PODS, obj.namespace, dict, labels=str(Selector.parse(live["spec"].get("selector")))
        )
        return [each for each in selected if controller_of(each["metadata"]) == (obj.kind, obj.name)]

    def _newest_labels(self, obj: ChartObject, live: Json) -> dict[str, str]:
        """Return what marks the pods of the newest revision. An upgrade may be what cures the old ones.

        A StatefulSet's old pods count: one that is not Ready holds up the rest.
        """
        annotations = live["metadata"].get("annotations", {})
        if obj.kind == "DaemonSet" and (generation := annotations.get("deprecated.daemonset.template.generation")):
            return {"pod-template-generation": generation}
        if obj.kind != "Deployment":
            return {}
        selector = str(Selector.parse(live["spec"].get("selector")))
        for each in self._items(kinds.REPLICA_SETS, obj.namespace, _metadata, labels=selector, metadata_only=True):
            revision = each.get("annotations", {}).get(_DEPLOYMENT_REVISION)
            if revision == annotations.get(_DEPLOYMENT_REVISION) and controller_of(each) == (obj.kind, obj.name):
                return {"pod-template-hash": each["labels"]["pod-template-hash"]}
        return {}

    def _items(
        self,
        kind: kinds.Kind,
        namespace: str,
        parse: Callable[[Json], T],
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> list[T]:
        with suppress(KubeDenied):
            return self._kube.items(
                kind.path(namespace), parse, labels=labels, fields=fields, metadata_only=metadata_only
            )
        return []


def _metadata(raw: Json) -> Json:
    return dict(raw["metadata"])
