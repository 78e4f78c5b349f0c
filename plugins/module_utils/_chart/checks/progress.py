"""What keeps the pods, hooks and claims of an install that is under way from becoming ready. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from ..._core.findings import CONVERGING, ERROR, NODE_GRACE, PERMANENT, Finding
from ..._core.text import counted, one_line, sentence
from ..._core.values import JsonView
from ..._health import pod_faults
from ..._health.pod_faults import RESTART_GRACE, PodCause, PodFault, see_description
from ..._kube.containers import ContainerState, container_states
from ..._kube.objects import Event
from ..._kube.records import Pod, conditions
from ..chart import ChartObject

CODES = {
    "release_failing": """
        While helm waits: a pod, hook, claim or custom resource of the release is not ready. The message gives the
        kubelet's reason and, for a crash, the last lines of the log. [Releases](releases.md#the-watch) says which
        reasons stop helm, and when. With `release_name`, the gate warns with it of what a failed revision has left.
    """,
}

# For what another controller has yet to do: a Secret to mount, or a volume to make.
_PROVISIONING_GRACE = 120.0
FIX_THE_LOG = "Fix what its log shows."
Events = Mapping[str, Sequence[Event]]


@dataclass(frozen=True)
class Progress:
    """Holds one workload, hook or claim of the release as it is now."""

    obj: ChartObject
    # None until helm has made it.
    live: JsonView | None = field(default=None, repr=False)
    # The pods of its newest revision, the claims that they or it wait for, and its pods that are being deleted.
    pods: Sequence[JsonView] = field(default=(), repr=False)
    claims: Sequence[JsonView] = field(default=(), repr=False)
    ending: Sequence[JsonView] = field(default=(), repr=False)

    @property
    def ready(self) -> bool:
        """Whether Kubernetes takes it for ready, or for done."""
        return is_ready(self.obj, self.live)

    @property
    def unready_pods(self) -> list[Pod]:
        """Those that have yet to become Ready or, in a Job or a hook, to succeed."""
        must_end = self.obj.is_hook or self.obj.kind == "Job"
        return [pod for pod in map(Pod.parse, self.pods) if not pod.finished and (must_end or not pod.ready)]


@dataclass(frozen=True)
class Rules:
    """Holds what decides whether something is a fault, and how long it may stand."""

    # The time of day.
    now: float
    # By the uid of each pod that was there before helm began: the states of its containers then, by their names.
    before: Mapping[str, Mapping[str, ContainerState]] = field(default_factory=dict)
    nodes_may_come: bool = False


@dataclass(frozen=True)
class Fault:
    """Holds a finding, whose grace is how long the fault may last while nothing else in the release moves."""

    finding: Finding
    # The uid of the pod or claim that it is about. It is '' for the object itself, and for its failed pods together.
    subject: str = ""
    # This rises each time that the fault comes back. It is None where the status says that it holds now.
    attempts: int | None = None
    # For a crash: how many this run has seen, and the pod and container whose log explains it.
    crashes: int = 0
    crashed: tuple[JsonView, ContainerState] | None = field(default=None, repr=False)
    # Whether the pod may be doing well by now: it only fails a readiness probe, or it pulls its image again.
    is_starting: bool = False


def is_ready(obj: ChartObject, live: JsonView | None) -> bool:
    """Return whether Kubernetes takes the object for ready, or for done."""
    spec, status = (live or {}).get("spec", {}), (live or {}).get("status", {})
    if live is None:
        return False
    if obj.kind not in ("Job", "Pod") and status.get("observedGeneration", 0) < live["metadata"].get("generation", 0):
        return False
    if obj.kind == "Job":
        return conditions(live).get("Complete", {}).get("status") == "True"
    if obj.kind == "Pod":
        return status.get("phase") == "Succeeded" or (not obj.is_hook and Pod.parse(live).ready)
    if obj.kind == "PersistentVolumeClaim":
        return bool(status.get("phase") == "Bound")
    if obj.kind == "DaemonSet":
        return bool(
            min(status.get("numberReady", 0), status.get("updatedNumberScheduled", 0))
            >= status.get("desiredNumberScheduled", 0)
        )
    return bool(status.get("readyReplicas", 0) >= max(spec.get("replicas", 1), status.get("replicas", 0)))


def has_yet_to_start(progress: Progress) -> bool:
    """Return whether no pod of a rolling workload's newest revision is Ready.

    Helm 3 does not wait for as many pods as may be unavailable, and those may be all.
    """
    if (live := progress.live) is None:
        return progress.obj.kind in ("Deployment", "DaemonSet", "StatefulSet") and not progress.obj.is_hook
    spec, status = live.get("spec", {}), live.get("status", {})
    if progress.obj.kind == "Deployment" and not spec.get("paused"):
        wanted = spec.get("replicas", 0)
    elif progress.obj.kind == "DaemonSet" and spec.get("updateStrategy", {}).get("type") == "RollingUpdate":
        wanted = status.get("desiredNumberScheduled", 0)
    else:
        return False
    is_stale = status.get("observedGeneration", 0) < live["metadata"]["generation"]
    return bool(is_stale or (wanted and not any(Pod.parse(each).ready for each in progress.pods)))


def deletion_of(progress: Progress) -> Fault:
    """Return the fault of an object that helm has made, and that is gone."""
    message, remedy = "It was deleted after helm had made it.", "Find what deletes it, and run the task again."
    return Fault(Finding("release_failing", ERROR, progress.obj.ref, message, remedy, PERMANENT))


def faults_of(progress: Progress, events: Events, rules: Rules) -> list[Fault]:
    """Return the faults of the object, its claims and its pods. `events` has those of each uid, the latest first."""
    pods = [(raw, Pod.parse(raw)) for raw in progress.pods]
    found = [*_of_object(progress), *_of_claims(progress, events)]
    failed = [(raw, pod) for raw, pod in pods if _has_failed(raw, pod) and pod.uid not in rules.before]
    if failed and not progress.ready:
        found += _of_failed_pods(progress, failed, events)
    for raw, pod in ((raw, pod) for raw, pod in pods if not pod.finished and not _has_failed(raw, pod)):
        own = events.get(pod.uid, ())
        found += filter(None, [_crash(progress, raw, pod, own, rules) or _obstacle(progress, pod, own, rules)])
    return found


def gravest(faults: Iterable[Fault]) -> list[Fault]:
    """Return one fault for each object: the one that is put up with least."""
    found: dict[str, Fault] = {}
    for fault in sorted(faults, key=lambda each: (each.finding.grace, -each.crashes, each.is_starting)):
        found.setdefault(fault.finding.object, fault)
    return list(found.values())


def _finding(progress: Progress, message: str, remedy: str, grace: float, reason: str = "") -> Finding:
    lead = "The hook's " if progress.obj.is_hook else "Its "
    return Finding("release_failing", ERROR, progress.obj.ref, lead + sentence(message), remedy, grace, reason=reason)


def _of_object(progress: Progress) -> Iterator[Fault]:
    states = {name: each for name, each in conditions(progress.live or {}).items() if each.get("status") == "True"}
    if refusal := states.get("ReplicaFailure"):
        message = f"pods are refused: {one_line(refusal.get('message', ''))}"
        yield Fault(_finding(progress, message, "Remove that cause.", RESTART_GRACE))
    if (failure := states.get("Failed") or states.get("FailureTarget") or {}).get("reason") == "DeadlineExceeded":
        remedy = "Raise its activeDeadlineSeconds, or see what it waits for."
        yield Fault(_finding(progress, f"time is up: {one_line(failure.get('message', ''))}", remedy, CONVERGING))


def _of_claims(progress: Progress, events: Events) -> Iterator[Fault]:
    for metadata in (claim["metadata"] for claim in progress.claims):
        for event in events.get(metadata["uid"], ())[:1]:
            message = f"claim {metadata['name']} gets no volume: {event.message}"
            remedy = f"See why: kubectl -n {metadata['namespace']} describe pvc {metadata['name']}"
            yield Fault(_finding(progress, message, remedy, _PROVISIONING_GRACE), metadata["uid"], event.count)


def _has_failed(raw: JsonView, pod: Pod) -> bool:
    """The phase says so only once the pod's sidecars have been stopped."""
    ends_for_good = raw["spec"].get("restartPolicy") == "Never"
    return pod.phase == "Failed" or (ends_for_good and not pod.container.running and bool(pod.container.crash))


def _of_failed_pods(progress: Progress, failed: list[tuple[JsonView, Pod]], events: Events) -> Iterator[Fault]:
    """A Job makes a new pod for each attempt, and any workload does for one that the kubelet has rejected."""
    raw, pod = max(failed, key=lambda each: each[1].since)
    if rejected := pod_faults.rejection(pod):
        message = f"pod {pod.name} was failed by the kubelet with {rejected.state}"
        grace = PERMANENT if rejected.is_final else RESTART_GRACE
        yield Fault(_finding(progress, message, rejected.remedy, grace), "", len(failed))
    elif crash := pod.container.crash:
        found = pod_faults.crash_fault(pod, crash, events.get(pod.uid, ()))
        yield replace(_crash_of(progress, raw, found, len(failed)), subject="")


def _crash(progress: Progress, raw: JsonView, pod: Pod, events: Sequence[Event], rules: Rules) -> Fault | None:
    """Return the crashes of the container that has had most, unless it has got over them."""
    before = rules.before.get(pod.uid, {})

    def counted_crashes(state: ContainerState) -> int:
        """An earlier run's crashes count only if their loop has never ended."""
        earlier = before.get(state.name)
        return state.crashes - (earlier.crashes if earlier and not _is_looping(earlier) else 0)

    crashing = (x for x in container_states(raw) if x.crash and (not x.running or rules.now < x.recovers_at))
    state = max(crashing, key=counted_crashes, default=None)
    is_held_otherwise = state and pod_faults.CAUSES.get(state.waiting_reason) not in (None, PodCause.CRASH_LOOP)
    if state is None or state.crash is None or is_held_otherwise or counted_crashes(state) <= 0:
        return None
    found = pod_faults.crash_fault(replace(pod, container=state), state.crash, events)
    fault = _crash_of(progress, raw, found, counted_crashes(state))
    if pod.uid in rules.before and state.name in before and _is_looping(before[state.name]):
        # The upgrade may be its cure, so it takes a crash after that has had time to reach the pod.
        return replace(fault, finding=replace(fault.finding, grace=RESTART_GRACE), crashes=0)
    return fault


def _is_looping(state: ContainerState) -> bool:
    return bool(state.crash) and not state.running


def _crash_of(progress: Progress, raw: JsonView, found: PodFault, crashes: int) -> Fault:
    pod, limits = found.pod, "crash_limit and the Job's backoffLimit" if progress.obj.kind == "Job" else "crash_limit"
    message = f"pod {pod.name} has crashed {counted(crashes, 'time')}: {found.evidence}"
    remedy = found.advice or f"{FIX_THE_LOG} If it only needs more attempts, raise {limits}."
    finding = _finding(progress, message, remedy, PERMANENT, found.cause.value)
    return Fault(finding, pod.uid, crashes, 0 if found.is_final else crashes, (raw, pod.container))


def _obstacle(progress: Progress, pod: Pod, events: Sequence[Event], rules: Rules) -> Fault | None:
    # An old pod is only in the way until helm has applied the new revision.
    least = RESTART_GRACE if pod.uid in rules.before else PERMANENT

    def fault(message: str, remedy: str, grace: float, reason: str = "") -> Fault:
        return Fault(_finding(progress, f"pod {pod.name} {message}", remedy, max(grace, least), reason), pod.uid)

    found = pod_faults.pod_fault(pod, inf)
    if found and found.cause is PodCause.UNSCHEDULABLE:
        grace = CONVERGING if rules.nodes_may_come or "unbound" in found.evidence else NODE_GRACE
        return fault(f"is not scheduled: {found.evidence}", found.remedy, grace, found.cause.value)
    if found and found.cause is not PodCause.CRASH_LOOP:
        if not found.is_final and pod_faults.is_pulling(events):
            again = fault(f"is pulling its image again, after {found.state}", found.remedy, RESTART_GRACE)
            return replace(again, attempts=0, is_starting=True)
        return fault(f"is in {found.state}", found.remedy, PERMANENT if found.is_final else RESTART_GRACE)
    if found := pod_faults.setup_fault(pod, events):
        # A volume can take six minutes to leave a lost node.
        grace = CONVERGING if found.reason == "FailedAttachVolume" else _PROVISIONING_GRACE
        return replace(fault(f"cannot start: {found.evidence}", found.remedy, grace), attempts=found.attempts)
    if not pod.ready and (probe := next((each for each in events if each.reason == "Unhealthy"), None)):
        name = f"{probe.message.partition(' ')[0].lower()}Probe"
        remedy = f"If it only starts slowly, raise wait_timeout. Otherwise correct its {name}. {see_description(pod)}"
        return replace(fault(f"is not Ready: {probe.message}", remedy, CONVERGING), is_starting=True)
    return None
