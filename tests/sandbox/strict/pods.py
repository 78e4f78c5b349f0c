"""Takes a pod through the kubelet's steps: volumes, init containers in order, then the other containers."""

from dataclasses import dataclass

from ..kube.statuses import now
from . import images, references
from .containers import Container, describe

_LOOK_AGAIN = 0.5  # At the latest, so that a change of timing applies and events repeat.


@dataclass
class Report:
    """A pod's status. It stays equal from one pass to the next while nothing happens."""

    phase: str
    networked: bool
    incomplete: list
    init_statuses: list
    statuses: list

    @property
    def unready(self):
        sidecars = [each for each in self.init_statuses if each["started"] and each["name"] not in self.incomplete]
        return [each["name"] for each in sidecars + self.statuses if not each["ready"]]

    @property
    def ready(self):
        return not self.unready

    def _conditions(self):
        def about(names, reason, adjective):
            return (reason, f"containers with {adjective} status: [{' '.join(names)}]") if names else (None, None)

        why = about(self.unready, "ContainersNotReady", "unready")
        why = {"Succeeded": ("PodCompleted", None), "Failed": ("PodFailed", None)}.get(self.phase, why)
        yield "PodScheduled", True, None, None
        yield "PodReadyToStartContainers", self.networked and self.phase in ("Pending", "Running"), None, None
        yield "Initialized", not self.incomplete, *about(self.incomplete, "ContainersNotInitialized", "incomplete")
        yield "ContainersReady", self.ready, *why
        yield "Ready", self.ready, *why

    def status(self, pod, host_address, address):
        live = pod["status"].get("conditions", [])
        since = {(each["type"], each["status"]): each.get("lastTransitionTime") for each in live}
        conditions = [
            {
                "type": kind,
                "status": str(holds),
                "reason": reason,
                "message": message,
                "lastTransitionTime": since.get((kind, str(holds))) or now(),
            }
            for kind, holds, reason, message in self._conditions()
        ]
        return {
            "phase": self.phase,
            "conditions": conditions,
            "hostIP": host_address,
            "hostIPs": [{"ip": host_address}],
            "startTime": pod["status"].get("startTime") or now(),
            "initContainerStatuses": self.init_statuses,
            "containerStatuses": self.statuses,
            **({"podIP": address, "podIPs": [{"ip": address}]} if self.networked else {}),
        }


class _Pod:
    """What the kubelet remembers of a pod."""

    def __init__(self, pod):
        self.mounted = self.has_run = pod["status"].get("phase") == "Running"
        statuses = [*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", [])]
        reported = {each["name"]: each for each in statuses}
        self.init, self.main = (
            [Container(spec, reported.get(spec["name"])) for spec in pod["spec"].get(field, [])]
            for field in ("initContainers", "containers")
        )

    def phase(self):
        if any(each.failed for each in self.init):
            return "Failed"
        if all(each.finished for each in self.main):
            return "Failed" if any(each.failed for each in self.main) else "Succeeded"
        return "Running" if all(each.has_run for each in self.main) else "Pending"


def _is_sidecar(container):
    return container.spec.get("restartPolicy") == "Always"


class Runtime:
    """`on_run(pod)` is called once, just before a pod is reported as up or as succeeded."""

    def __init__(self, kubelet, store, volumes, events, timing, on_run):
        self._kubelet, self._store, self._volumes, self._events = kubelet, store, volumes, events
        self._timing, self._on_run = timing, on_run
        self._pods = {}

    def begin_pass(self, pods):
        present = {pod["metadata"]["uid"] for pod in pods}
        self._pods = {uid: known for uid, known in self._pods.items() if uid in present}
        self._volumes.attach(pods)

    def advance(self, pod, state):
        """Move a pod towards `state`, the one that the default mode would report at once. Return a Report."""
        uid = pod["metadata"]["uid"]
        known = self._pods.get(uid) or self._pods.setdefault(uid, _Pod(pod))
        for container, spec in zip(known.init + known.main, references.all_containers(pod), strict=True):
            container.follow(spec)
        networked = state != "ContainerCreating" and self._mount(pod, known)
        ready = self._run_containers(pod, known, state, networked)
        phase = known.phase()
        if phase in ("Succeeded", "Failed"):
            for sidecar in (each for each in known.init if each.running):
                sidecar.exit(0, finished=True)
        if not known.has_run and (phase == "Succeeded" or ready.issuperset(known.main)):
            self._on_run(pod)
            known.has_run = True
        return Report(
            phase,
            networked,
            [each.spec["name"] for each in known.init if not self._lets_next_start(each, known)],
            [each.status(each in ready) for each in known.init],
            [each.status(each in ready) for each in known.main],
        )

    def _warn(self, pod, reason, message, **details):
        self._events.warn("Pod", pod, reason, message, **details)
        self._kubelet.wake_in(_LOOK_AGAIN)

    def _mount(self, pod, known):
        if known.mounted:
            return True
        failures = self._volumes.failures(pod)
        for failure in (each for each in failures if each.message):
            self._warn(pod, failure.reason, failure.message, source=failure.source)
        if failures:
            return False
        known.mounted = True
        names = [each["name"] for each in pod["spec"].get("imagePullSecrets", []) if each.get("name")]
        if missing := [name for name in names if not self._store.secrets.get(name, pod["metadata"]["namespace"])]:
            message = "Unable to retrieve some image pull secrets ({}); attempting to pull the image may not succeed."
            self._warn(pod, "FailedToRetrieveImagePullSecret", message.format(", ".join(missing)))
        return True

    @staticmethod
    def _lets_next_start(container, known):
        if _is_sidecar(container):
            return container.running or any(each.has_run for each in known.main)
        return container.finished and not container.failed

    def _run_containers(self, pod, known, state, may_start):
        """Return the containers that are ready."""
        ready = set()
        for container in known.init + known.main:
            if not may_start:
                container.wait("PodInitializing" if known.init else "ContainerCreating")
                continue
            is_init, wanted = container in known.init, state
            if is_init and state != "ImagePullBackOff":
                wanted = "Running" if _is_sidecar(container) else "Succeeded"
            wanted = self._kubelet.image_holds.get(container.spec["image"], wanted)
            self._step(pod, container, wanted, f"spec.{'initContainers' if is_init else 'containers'}")
            if is_init:
                may_start = self._lets_next_start(container, known)
            if (container.running and wanted in ("Running", "CrashAfterReady")) or (
                is_init and may_start and container.finished
            ):
                ready.add(container)
        return ready

    def _step(self, pod, container, wanted, field):
        if container.finished:
            return
        name, image, scale = container.spec["name"], container.spec["image"], self._timing.backoff_scale
        where = {"field_path": f"{field}{{{name}}}"}
        if wanted == "ContainerCreating":
            container.wait(wanted)
        elif wanted == "ImagePullBackOff":
            container.wait(wanted, f'Back-off pulling image "{image}"')
            self._warn(pod, "Failed", "Error: ImagePullBackOff", **where)
        elif container.running:
            if wanted in ("CrashLoopBackOff", "CrashAfterReady"):
                restarts = _is_sidecar(container) or pod["spec"]["restartPolicy"] != "Never"
                self._kubelet.wake_in(min(container.crash(scale, restarts), _LOOK_AGAIN))
        elif (remaining := container.back_off(scale, pod)) is not None:
            self._kubelet.wake_in(min(remaining, _LOOK_AGAIN))
            if "waiting" in container.state:
                message = f"Back-off restarting failed container {name} in pod {describe(pod)}"
                self._warn(pod, "BackOff", message, **where)
        elif obstacle := self._obstacle(pod, container.spec):
            reason, message = obstacle
            container.wait(reason, message)
            if reason == "InvalidImageName":
                self._warn(pod, "InspectFailed", message, **where)
            self._warn(pod, "Failed", f"Error: {reason if reason == 'InvalidImageName' else message}", **where)
        else:
            container.start()
        if container.running and wanted in ("Succeeded", "Failed"):
            container.exit(int(wanted == "Failed"), finished=True)

    def _obstacle(self, pod, spec):
        """The reason and the message that keep a container from starting, or None."""
        image = spec["image"]
        if error := images.parse_error(image):
            cause = f'couldn\'t parse image name "{image}": {error}'
            return "InvalidImageName", f'Failed to apply default image tag "{image}": {cause}'
        for reference in references.of_environment(spec):
            if error := self._store.error(reference, pod["metadata"]["namespace"], in_volume=False):
                return "CreateContainerConfigError", error
        security = {**pod["spec"].get("securityContext", {}), **spec.get("securityContext", {})}
        if security.get("runAsNonRoot") and security.get("runAsUser") == 0:
            subject = f'pod: "{describe(pod)}", container: {spec["name"]}'
            return "CreateContainerConfigError", f"container's runAsUser breaks non-root policy ({subject})"
        return None
