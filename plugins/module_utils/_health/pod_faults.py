"""Why a pod does not run, by its status and events. Each caller decides how long it puts up with each cause. Pure."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from .._core.text import counted, one_line, sentence
from .._kube.containers import CRASH_LOOP, Exit
from .._kube.objects import Event
from .._kube.records import Pod

# A container may well fail once or twice while what it depends on starts.
RESTART_GRACE = 60.0


class PodCause(Enum):
    """Says what keeps a pod from running."""

    CRASH_LOOP = "CrashLoop"
    IMAGE_PULL = "ImagePull"
    # A Secret, a ConfigMap or a security setting.
    CONFIGURATION = "Configuration"
    # The runtime cannot create the container.
    RUNTIME = "Runtime"
    UNSCHEDULABLE = "Unschedulable"
    # The kubelet has refused or evicted the pod.
    REJECTED = "Rejected"
    # A volume or the pod's network is not set up.
    SETUP = "Setup"


# By the reason that the kubelet or the scheduler gives.
CAUSES = {
    **dict.fromkeys((CRASH_LOOP, "RunContainerError", "PostStartHookError"), PodCause.CRASH_LOOP),
    **dict.fromkeys(("ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName"), PodCause.IMAGE_PULL),
    "CreateContainerConfigError": PodCause.CONFIGURATION,
    "CreateContainerError": PodCause.RUNTIME,
    "Unschedulable": PodCause.UNSCHEDULABLE,
}
# The events that alone tell why a pod's containers are not started. Other warnings, however recent, stop nothing.
SETUP_EVENTS = ("FailedAttachVolume", "FailedCreatePodSandBox", "FailedMapVolume", "FailedMount")
_NAME_THE_IMAGE = "Correct the image in the chart's values, or push it."
# By what the kubelet says: the way out, and whether every further attempt must fail.
_KNOWN = [
    (re.compile(pattern), advice, is_final)
    for pattern, advice, is_final in (
        (r'failed to resolve (?:reference "[^"]+"|image): \S+: not found|manifest unknown', _NAME_THE_IMAGE, True),
        (r"no match for platform|no matching manifest", "Use an image that is built for the node's platform.", True),
        (r"^InvalidImageName", "Correct the image's name in the chart's values.", True),
        (r"^ErrImageNeverPull", "Set imagePullPolicy to IfNotPresent, or put the image on the nodes.", True),
        (r"pull.*(?:401 Unauthorized|403 Forbidden|access denied)", "Check its name and imagePullSecrets.", False),
        (r"has runAsNonRoot and image|breaks non-root policy", "Set runAsUser to a number other than 0.", True),
        (r"no command specified", "Give the container a command, as its image has none.", True),
        (r'exec: "[^"]+": ', "Correct the container's command, or use an image that has that program.", True),
        (r"error mounting", "Correct the container's mounts. A subPath must suit what it covers.", False),
        (r'(?i)(?:secret|configmap) "[^"]+" not found', "Create it, or correct the reference.", False),
        (r"hostPath type check failed", "Correct the volume's path or type, or make it on the nodes.", False),
        (r"no runtime for", "Use nodes that have this runtime, or another runtimeClassName.", False),
        (r"^SysctlForbidden", "Take the sysctl out, or add it to the kubelet's allowedUnsafeSysctls.", True),
        (r"^PodOSNotSupported", "Correct the pod's os, or select nodes of that system.", True),
        (r"^AppArmor", "Take the AppArmor profile out, or use nodes that have it.", True),
    )
]
# The layers of the runtime each put their own words in front.
_WRAPPING = re.compile(
    r"rpc error: code = \w+ desc = |failed to create containerd task: .*container process: |: unknown$"
)
_PROGRAM = re.compile(r'exec: "([^"]+)"')
_KILLED = re.compile(r"failed (liveness|startup) probe|FailedPostStartHook")
_AFTER_A_KILL = {
    "liveness": "If it only starts slowly, give it a startupProbe. Otherwise see to what its livenessProbe checks.",
    "startup": "If it only starts slowly, raise its startupProbe's failureThreshold. Otherwise correct that probe.",
    "": "Correct its postStart hook.",
}


@dataclass(frozen=True)
class PodFault:
    """Holds the cause, with the reason as kubectl shows it and the kubelet's own words."""

    pod: Pod
    cause: PodCause
    reason: str
    # For a crash, this says how the container ended.
    evidence: str = ""
    # The way out, where the evidence shows it.
    advice: str = ""
    # Whether no further attempt can succeed.
    is_final: bool = False
    # Where an event is the only sign: how often it has come.
    attempts: int = 0

    @property
    def state(self) -> str:
        """The reason and its evidence, as they end a sentence: 'CrashLoopBackOff: 3 restarts, and ...'."""
        evidence, container = self.evidence, self.pod.container
        if self.cause is PodCause.CRASH_LOOP and container.crash:
            evidence = f"{counted(container.restarts, 'restart')}, and {evidence}"
        return f"{self.reason}: {sentence(evidence)}" if evidence else f"{self.reason}."

    @property
    def remedy(self) -> str:
        """The way out, and where to look. A container that never ran has no log."""
        pod, crash = self.pod, self.pod.container.crash
        has_log = self.cause is PodCause.CRASH_LOOP and not (crash and crash.reason == "StartError")
        logs = f"See why: kubectl -n {pod.namespace} logs {pod.name} --all-containers"
        return f"{self.advice} {logs if has_log else see_description(pod)}".strip()


def pod_fault(pod: Pod, now: float, events: Sequence[Event] = ()) -> PodFault | None:
    """Return what the status of an unfinished pod shows, or None. `events` are its own, the latest first.

    A crash loop includes the short runs between back-offs.
    """
    cause = CAUSES.get(pod.waiting_reason) or (PodCause.CRASH_LOOP if now < pod.container.crashing_until else None)
    if cause is PodCause.CRASH_LOOP and pod.container.crash:
        return crash_fault(pod, pod.container.crash, events)
    return cause and _fault(pod, cause, pod.waiting_reason, pod.waiting_message)


def _fault(pod: Pod, cause: PodCause, reason: str, said: str, attempts: int = 0) -> PodFault:
    known = (each for pattern, *each in _KNOWN if pattern.search(f"{reason}: {said}"))
    advice, is_final = next(known, ("", False))
    return PodFault(pod, cause, reason, _WRAPPING.sub("", said), str(advice), bool(is_final), attempts)


def crash_fault(pod: Pod, crash: Exit, events: Sequence[Event] = ()) -> PodFault:
    """Return why the pod's container has ended so: by itself, for its memory, by the kubelet, or before it ran."""
    name = f"container {pod.container.name}"

    def fault(evidence: str, advice: str = "", *, is_final: bool = False) -> PodFault:
        return PodFault(pod, PodCause.CRASH_LOOP, CRASH_LOOP, f"{name} {evidence}", advice, is_final)

    if crash.reason == "StartError":
        said = _fault(pod, PodCause.RUNTIME, crash.reason, one_line(crash.message, 900))
        program = _PROGRAM.search(crash.message)
        # Something else may yet put the program into a volume.
        is_mounted = program and program[1].startswith(tuple(f"{x.rstrip('/')}/" for x in pod.container.mount_paths))
        return fault(f"could not be started: {said.evidence}", said.advice, is_final=said.is_final and not is_mounted)
    ending = f"exit code {crash.code} ({crash.reason})" if crash.reason else f"exit code {crash.code}"
    if crash.reason == "OOMKilled":
        return fault(f"ended with {ending}", "Raise its memory limit.")
    own = [each for each in events if each.container == pod.container.name]
    # The kubelet sends fewer events as a loop goes on, so a signal's exit code makes an older one count.
    kills = (x for x in own if x.reason == "Killing" and (x.last_seen >= crash.started or crash.code in (137, 143)))
    if killed := next(filter(None, (_KILLED.search(each.message) for each in kills)), None):
        probe = killed[1] or ""
        words = (each.message for each in own if each.message.lower().startswith((f"{probe} probe", "poststart")))
        killer = f"{probe} probe" if probe else "postStart hook"
        return fault(f"was killed for its {killer}, with {ending}. {next(words, '')}".strip(), _AFTER_A_KILL[probe])
    stays = "Its command must keep running, in the foreground. What is meant to end belongs in a Job."
    return fault(f"ended with {ending}", "" if crash.code else stays)


def rejection(pod: Pod) -> PodFault | None:
    """Return why the kubelet has refused or evicted a pod that has failed, or None."""
    is_rejected = pod.phase == "Failed" and pod.waiting_reason not in ("", *CAUSES, "PodInitializing")
    return _fault(pod, PodCause.REJECTED, pod.waiting_reason, pod.waiting_message) if is_rejected else None


def setup_fault(pod: Pod, events: Sequence[Event]) -> PodFault | None:
    """Return what last failed in setting up the pod's volumes or network, unless the pod has got past that."""
    latest = next((each for each in events if each.reason in SETUP_EVENTS), None)
    if latest is None or pod.phase != "Pending" or pod.has_address or is_pulling(events):
        return None
    return _fault(pod, PodCause.SETUP, latest.reason, latest.message, latest.count)


def is_pulling(events: Sequence[Event]) -> bool:
    """Return whether a pull has begun since the last failure. The pod's status stays as it was until that ends."""
    pulled = max((each.last_seen for each in events if each.reason == "Pulling"), default=0)
    return pulled > max((each.last_seen for each in events if each.reason in ("Failed", *SETUP_EVENTS)), default=0)


def container_fault(pod: Pod, now: float, events: Sequence[Event] = ()) -> PodFault | None:
    """Return the fault of a pod that has a node, or None."""
    fault = pod_fault(pod, now, events)
    return None if fault and fault.cause is PodCause.UNSCHEDULABLE else fault


def is_crashing(pod: Pod, now: float) -> bool:
    """Return whether the pod is in a crash loop."""
    fault = pod_fault(pod, now)
    return fault is not None and fault.cause is PodCause.CRASH_LOOP


def see_description(pod: Pod) -> str:
    """Return the remedy that points at the pod's events."""
    return f"See why: kubectl -n {pod.namespace} describe pod {pod.name}"
