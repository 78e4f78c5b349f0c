"""Finds the pods that are not Ready, have just restarted or are being deleted, and reads the logs of crashes."""

from __future__ import annotations

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from functools import partial

from ..._chart.observe.last_words import LastWords, read_last_words, read_redactor
from ..._chart.observe.reads import Reads
from ..._chart.redaction import Redactor
from ..._core.parallel import parallel_map
from ..._core.text import sentence
from ..._core.values import Json, timestamp
from ..._health.controllers import Controller, controller_in
from ..._health.pod_faults import PodFault, crash_fault, rejection
from ..._kube import kinds
from ..._kube.objects import Event
from ..._kube.protobuf import Field, message
from ..._kube.records import Pod, conditions, controller_of
from ..._scheduling.pod_fields import METADATA
from ..census import Job
from .inventory import InventoryReader

# Looking for bytes in protobuf is far cheaper than decoding a healthy pod. These are a PodCondition's first two fields,
# the start of a deletionTimestamp after the creationTimestamp, and a ready container's restartCount above 1.
_READY, _DELETING, _RESTARTED = (
    b"\n\x05Ready\x12\x04True",
    b"\x10\x00\x4a\x08\x08",
    re.compile(rb"\x20\x01\x28[^\x00\x01]"),
)
_SECONDS = message({1: Field("seconds", int)})
_STATE = message({2: Field("running", message({1: Field("startedAt", lambda data: _as_text(_SECONDS(data)))}))})
_STATUS = message(
    {
        1: Field("phase"),
        2: Field("conditions", message({1: Field("type"), 2: Field("status")}, shared=True), list),
        8: Field("containerStatuses", message({2: Field("state", _STATE), 5: Field("restartCount", int)}), list),
    }
)
_FIELDS = message(
    {1: Field("metadata", METADATA), 2: Field("spec", message({10: Field("nodeName")})), 3: Field("status", _STATUS)}
)
# A container that has run for longer has outlived any run of a crash loop.
_RECOVERED_SECONDS = 910
# Of one owner's pods in one state, so many are read whole. The rest are taken to be like the first.
_SAMPLES = 5
_MOST_LOGS = 50
_QUOTING = ("FailedPostStartHook", "Unhealthy")


class PodReader:
    """Holds in `controllers` the well-known controller of each owner whose pods it has read."""

    def __init__(self, reads: Reads, inventory: InventoryReader) -> None:
        self._reads, self._inventory = reads, inventory
        self.controllers: dict[str, Controller] = {}

    def troubled(self) -> list[Pod]:
        """Return those pods, but for the Pending ones, which the snapshot has."""
        alike = defaultdict(list)
        read = partial(self._reads.kube.cached_fields, kinds.PODS.path(), _unless_well, _outline)
        for outline in filter(None, self._reads.attempt(kinds.PODS.plural, read) or ()):
            alike[outline.owner, outline.deleting, outline.ready].append(outline)
        sampled = [(key, each) for key, outlines in alike.items() for each in outlines[:_SAMPLES]]
        whole = parallel_map(lambda pair: self._sample(pair[1]), sampled)
        found = [(key, pod) for (key, _outline), pod in zip(sampled, whole, strict=True) if pod]
        first = dict(reversed(found))
        rest = ((pod, each) for key, pod in first.items() for each in alike[key][_SAMPLES:])
        return [*(pod for _key, pod in found), *(replace(pod, name=x.name, node_name=x.node_name) for pod, x in rest)]

    def _whole(self, pod: Pod) -> Json | None:
        return next(iter(self._reads.items(kinds.PODS, dict, pod.namespace, fields=f"metadata.name={pod.name}")), None)

    def _sample(self, outline: Pod) -> Pod | None:
        if (raw := self._whole(outline)) is None:
            return None
        self._inventory.note(kinds.PODS, raw)
        if outline.owner_kind == "Deployment" and (controller := controller_in(raw)):
            self.controllers[outline.owner] = controller
        return Pod.parse(raw)

    def rejected(self) -> dict[str, PodFault]:
        """Return, by its owner, the newest pod that the kubelet has refused for good."""
        read = partial(
            self._reads.kube.cached_items,
            kinds.PODS.path(),
            lambda raw: rejection(Pod.parse(raw)),
            fields="status.phase=Failed",
        )
        final = (each for each in self._reads.attempt(kinds.PODS.plural, read) or () if each and each.is_final)
        return {each.pod.owner: each for each in sorted(final, key=lambda each: each.pod.since)}

    def last_words(self, crashing: Sequence[Pod], failed: Iterable[Job]) -> dict[str, LastWords]:
        """Return the log of one pod for each owner. Those with the most crashing pods come first, up to a limit."""
        one = {pod.owner: pod for pod in reversed(crashing)}
        counts = Counter(pod.owner for pod in crashing).most_common()
        reads = {owner: partial(self._words_of_pod, one[owner]) for owner, _count in counts}
        reads |= {job.owner: partial(self._words_of_job, job) for job in failed if job.owner not in reads}
        owners = list(reads)[:_MOST_LOGS]
        return dict(zip(owners, parallel_map(lambda owner: reads[owner](), owners), strict=True))

    def masked(self, events: Sequence[Event], pods: Sequence[Pod]) -> list[Event]:
        """Return the events with the pods' Secrets masked in what a probe or a hook has printed."""
        by_uid = {pod.uid: pod for pod in pods}
        quoting = [by_uid[x.subject] for x in events if x.reason in _QUOTING and x.subject in by_uid]
        one = list({pod.owner: pod for pod in quoting}.values())[:_MOST_LOGS]
        redactors = dict(zip((pod.owner for pod in one), parallel_map(self._redactor, one), strict=True))

        def mask(event: Event) -> Event:
            redact = redactors.get(by_uid[event.subject].owner) if event.subject in by_uid else None
            lead, colon, said = event.message.partition(": ")
            return replace(event, message=f"{lead}{colon}{redact(said)}" if redact else lead)

        return [mask(each) if each.reason in _QUOTING else each for each in events]

    def _redactor(self, pod: Pod) -> Redactor | None:
        raw = self._whole(pod)
        return read_redactor(self._reads.kube, [raw]) if raw else None

    def _last_pod(self, job: Job) -> Json | None:
        pods = self._reads.items(kinds.PODS, dict, job.workload.namespace, labels=str(job.workload.selector))
        return max(
            pods,
            key=lambda raw: (bool(Pod.parse(raw).container.crash), raw["metadata"]["creationTimestamp"]),
            default=None,
        )

    def _words(self, raw: Json | None) -> LastWords:
        kube = self._reads.kube
        return read_last_words(kube, raw, Pod.parse(raw).container, read_redactor(kube, [raw])) if raw else LastWords()

    def _words_of_pod(self, pod: Pod) -> LastWords:
        return self._words(self._whole(pod))

    def _words_of_job(self, job: Job) -> LastWords:
        """Return how its last pod to fail has ended, and then its log."""
        raw = self._last_pod(job)
        words, pod = self._words(raw), Pod.parse(raw) if raw else None
        if pod is None or pod.container.crash is None:
            return words
        fault = crash_fault(pod, pod.container.crash)
        return LastWords(f" Its {sentence(fault.evidence)}{words.text}", fault.advice or words.advice, words.lines)


def _as_text(moment: Json) -> str:
    return datetime.fromtimestamp(moment.get("seconds", 0), timezone.utc).isoformat()


def _unless_well(pod: bytes) -> Json:
    return {} if _READY in pod and _DELETING not in pod and not _RESTARTED.search(pod) else _FIELDS(pod)


def _outline(raw: Json) -> Pod | None:
    """Return the names of a pod that is worth reading. `raw` has only a few fields, unless it came as JSON."""
    if not raw:
        return None
    metadata, status = raw["metadata"], raw["status"]
    ready, deleting = conditions(raw).get("Ready", {}).get("status") == "True", "deletionTimestamp" in metadata
    has_restarted = any(
        each.get("restartCount", 0) > 1
        and time.time() - timestamp(each.get("state", {}).get("running", {}).get("startedAt")) < _RECOVERED_SECONDS
        for each in status.get("containerStatuses") or ()
    )
    if not deleting and (status.get("phase") != "Running" or (ready and not has_restarted)):
        return None
    (kind, name), node = controller_of(metadata), raw["spec"].get("nodeName", "")
    return Pod(metadata["namespace"], metadata["name"], {}, kind, name, node, ready=ready, deleting=deleting)
