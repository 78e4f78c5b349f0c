"""The root cause of each pod that does not run, and of each workload that lacks pods. Pure.

Pods that are stuck for one reason get findings with the same code and object, and so become one.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from ..._chart.observe.last_words import LastWords
from ..._core.findings import Finding
from ..._core.text import duration, sentence
from ..._health.pod_faults import PodCause, PodFault, container_fault, crash_fault, see_description, setup_fault
from ..._health.snapshot import Snapshot
from ..._health.system import fargate_profile, nodes_expected, provisioner
from ..._health.workloads import Upstream, refusal, why_refused
from ..._kube.objects import Event
from ..._kube.records import Pod, Workload
from ..census import Census
from ..patience import STARTING_SECONDS, error, too_young
from .identities import Chains

CODES = {
    "pod_crashing": "A workload's containers keep ending, or cannot be run. The message ends with the masked log.",
    "pod_not_ready": """
        A pod has not been Ready for five minutes, although nothing has failed outright. The message gives the latest
        event about its volumes or its probes.
    """,
}

_IMAGE = re.compile(r'image (?:tag |name )?"([^"]+)"')
_REFERENCE = re.compile(r'(secret|configmap) "([^"]+)" not found|in (secret|configmap) [^/ ]+/(\S+)', re.IGNORECASE)
# With so many restarts, a container that is Ready between its crashes counts as crashing.
_LOOP_RESTARTS = 5
_KINDS = {"secret": "Secret", "configmap": "ConfigMap"}


def _is_at_work(pod: Pod) -> bool:
    """Return whether the pod need not be Ready: it waits in a queue, or is a batch pod whose containers run in turn."""
    has_begun = pod.phase == "Running" or (pod.has_address and pod.waiting_reason == "PodInitializing")
    return pod.waiting_reason == "SchedulingGated" or (pod.is_batch and has_begun)


def _is_recovering(snapshot: Snapshot, pod: Pod) -> bool:
    """Return whether a container has crashed repeatedly, and has yet to outlive its last run."""
    return pod.container.restarts > 1 and snapshot.now < pod.container.recovers_at and snapshot.is_live(pod)


def starting(snapshot: Snapshot, stopped: Collection[str]) -> Iterator[Finding]:
    """Yield what lacks Ready pods for no known fault. A roll that keeps all its replicas Ready lacks none."""
    steady = [each for each in snapshot.workloads if each.kind != "Job"]
    owners = {x.owner for x in snapshot.pods if snapshot.is_live(x) and not x.ready and not _is_at_work(x)}
    owners = (owners | {x.ref for x in steady}) - {x.ref for x in steady if x.ready >= x.desired}
    owners |= {pod.owner for pod in snapshot.pods if _is_recovering(snapshot, pod)}
    return (too_young(error("pod_not_ready", each, "", "")) for each in sorted(owners) if each not in stopped)


class Causes:
    """Finds root causes. `known` holds the findings of the gate's checks, which are used wherever one explains."""

    def __init__(
        self,
        snapshot: Snapshot,
        census: Census,
        upstream: Upstream,
        known: Sequence[Finding],
        claims: Mapping[tuple[str, str], Finding],
        events: Mapping[str, Sequence[Event]],
        chains: Chains,
    ) -> None:
        self._chains = chains
        self._snapshot, self._census, self._upstream = snapshot, census, upstream
        self._claims, self._events = claims, events
        self._network = next((x for x in known if x.code in ("pod_addresses_exhausted", "pod_sandbox_failing")), None)
        self._closed = next((each for each in known if each.code == "no_schedulable_nodes"), None)
        self._about: dict[str, list[Finding]] = defaultdict(list)
        for finding in known:
            for ref in {finding.object, *finding.subjects}:
                self._about[ref].append(finding)
        self._has_ready_node = any(node.ready for node in snapshot.nodes)
        self._selects_a_node = cache(lambda placement: any(map(placement.selects, snapshot.nodes)))
        # What can add a node differs between pods only by their Fargate profile.
        self._sources: dict[str, str] = {}
        self._pinned = {each.object: each for each in upstream.pinned}
        self._nodes_expected = nodes_expected(snapshot)
        pods = [pod for pod in snapshot.pods if not pod.ready and not pod.finished]
        self._displaced = {pod.owner: down for pod in pods if (down := upstream.not_ready.get(pod.node_name))}
        self._starting = {
            pod.owner
            for pod in pods
            if pod.node_name and not pod.deleting and snapshot.now - pod.since <= STARTING_SECONDS
        }
        self._admitted = {pod.owner: pod.since for pod in sorted(pods, key=lambda x: x.since) if pod.container.name}
        # The first finding for each reason, which stands for all that share it.
        self._first: dict[object, Finding] = {}

    def of_pod(self, pod: Pod) -> Finding | None:
        """Return why the pod does not run, or None if it does, is ending, or may only be starting."""
        snapshot, age = self._snapshot, self._snapshot.now - pod.since
        container, events = pod.container, self._events.get(pod.uid, ())
        if pod.ready and container.crash and container.restarts >= _LOOP_RESTARTS and _is_recovering(snapshot, pod):
            return self._failing(crash_fault(pod, container.crash, events))
        if pod.ready or pod.finished:
            return None
        if down := self._upstream.not_ready.get(pod.node_name):
            return down
        if not snapshot.is_live(pod):
            return None
        if fault := container_fault(pod, snapshot.now, events):
            return self._failing(fault)
        if of_claim := next(filter(None, (self._claims.get((pod.namespace, name)) for name in pod.claims)), None):
            return of_claim
        if pod.waiting_reason == "Unschedulable":
            return self._unscheduled(pod, age)
        setup = setup_fault(pod, events)
        said = setup.evidence if setup else next((each.message for each in events if each.reason == "Unhealthy"), "")
        # The kubelet itself ends a start that outlasts its startupProbe.
        is_within_probe = container.running and container.starting and not container.restarts
        if age <= STARTING_SECONDS or is_within_probe or _is_at_work(pod):
            return None
        # Volumes are set up first, so a pod that lacks one has not yet asked for an address.
        if not pod.has_address and self._network and (not setup or setup.reason == "FailedCreatePodSandBox"):
            return self._network
        if missing := self._missing_reference(pod, said):
            return missing
        state = pod.waiting_reason or "running, but not Ready,"
        message = f"Pod {pod.name} has been {state} for {duration(age)}. {sentence(said) if said else ''}".strip()
        remedy = setup.remedy if setup else see_description(pod)
        link = self._chains.of_pod(pod) if pod.phase == "Running" else None
        return self._one(pod.owner, "pod_not_ready", pod.owner, message, remedy).because(filter(None, [link]))

    def _failing(self, fault: PodFault) -> Finding:
        pod, failure = fault.pod, fault.reason
        said = sentence(fault.evidence) if fault.evidence else ""
        if fault.cause is PodCause.IMAGE_PULL:
            image = _IMAGE.search(pod.waiting_message)
            ref = f"Image/{image[1]}" if image else pod.owner
            general = f"Check the image's name, its tag and the rights to pull it. {fault.remedy}"
            remedy = fault.remedy if fault.advice else general
            return self._one(ref, "pod_cannot_start", ref, f"It cannot be pulled ({failure}). {said}".strip(), remedy)
        if fault.cause is PodCause.CONFIGURATION:
            message = f"The kubelet does not start it. {said}".strip()
            missing = self._missing_reference(pod, pod.waiting_message)
            return missing or self._one(pod.owner, "pod_cannot_start", pod.owner, message, fault.remedy)
        link = None if fault.advice else self._chains.of_pod(pod)
        if not link and (explained := self.explaining(pod.owner)):
            return explained[0]
        words = self._census.last_words.get(pod.owner, LastWords())
        remedy = (fault.advice or words.advice) if words.advice else fault.remedy
        crash = self._one(pod.owner, "pod_crashing", pod.owner, f"It is in {fault.state}", remedy)
        return crash.because(filter(None, [link]))

    def _missing_reference(self, pod: Pod, said: str) -> Finding | None:
        if not (found := _REFERENCE.search(said)):
            return None
        ref = f"{_KINDS[(found[1] or found[3]).lower()]}/{pod.namespace}/{found[2] or found[4]}"
        return self._one(ref, "reference_missing", ref, sentence(said), "Create it, or correct the pods' reference.")

    def _unscheduled(self, pod: Pod, age: float) -> Finding | None:
        upstream, source = self._upstream, self._source(pod)
        if pinned := self._pinned.get(pod.owner):
            return pinned
        # A claim that is only being provisioned gives the same reason.
        may_pass = source or self._nodes_expected or "PersistentVolumeClaim" in pod.waiting_message
        if may_pass and age <= STARTING_SECONDS:
            return None
        if upstream.nodes and not source and not self._has_ready_node:
            return upstream.nodes[0]
        if not source and (down := self._displaced.get(pod.owner)):
            return down
        if self._closed and self._selects_a_node(pod.placement):
            return self._closed
        if upstream.full and "Too many pods" in pod.waiting_message:
            return upstream.full[0]
        said = re.split(r"\.? (?:no new claims|preemption:)", pod.waiting_message)[0]
        remedy = "Add nodes that suit it, or lower its requests."
        remedy = f"See why {source} has added no node in {duration(age)}." if source else remedy
        remedy = "Another pod has its host port there. Change one of the two." if "free ports" in said else remedy
        message, asked = f"No node takes its pods: {sentence(said)}", None
        if "node affinity/selector" in said:  # The scheduler does not say which labels.
            asked = pod.placement.node_selector, pod.placement.node_terms
            message += f" They select {labels}." if (labels := str(pod.placement.node_selector)) else ""
        return self._one((said, source, asked), "unschedulable", pod.owner, message, remedy)

    def _source(self, pod: Pod) -> str:
        profile = fargate_profile(self._snapshot, pod.namespace, pod.labels)
        if profile not in self._sources:
            self._sources[profile] = provisioner(self._snapshot, pod.namespace, pod.labels)
        return self._sources[profile]

    def of_workload(self, workload: Workload) -> Finding | None:
        """Return why a workload has fewer pods than it wants, or None if nothing refuses them."""
        trouble = why_refused(self._snapshot, workload, self._upstream)
        if trouble is None or not workload.desired:
            return None
        if trouble.causes:
            return trouble.causes[0]
        # A starting pod shows that a refusal is past, or that a roll moves on. An ordered set waits for its last pod.
        if workload.ref in self._starting or (workload.updates_in_order and workload.ready < workload.created_pods):
            return None
        said = refusal(self._snapshot, workload)
        if quota := re.search(r"(?:exceeded|failed) quota: ([\w.-]+)", said):
            ref, remedy = f"ResourceQuota/{workload.namespace}/{quota[1]}", "Raise the quota, or lower the requests."
            return self._one(ref, "quota_exceeded", ref, f"It refuses pods: {sentence(said)}", remedy)
        reason = workload.namespace, said.partition("is forbidden: ")[2] or said
        return self._one(
            reason, "admission_denied", workload.ref, f"Its pods are refused: {sentence(said)}", trouble.remedy
        )

    def of_rejections(self, workload: Workload) -> Finding | None:
        """Return why the kubelet refuses the workload's pods, unless a later pod has got past that."""
        fault = self._census.rejected.get(workload.ref)
        if fault is None or self._admitted.get(workload.ref, 0) > fault.pod.since:
            return None
        message = f"The kubelet fails its pods with {fault.state}"
        return self._one(workload.ref, "pod_cannot_start", workload.ref, message, fault.remedy)

    def explaining(self, owner: str) -> list[Finding]:
        """Return the gate's findings that tell of this workload, as those about DNS or a webhook's backend do."""
        return self._about.get(owner, [])

    def _one(self, reason: object, code: str, ref: str, message: str, remedy: str) -> Finding:
        return self._first.setdefault((code, reason), error(code, ref, message, remedy))
