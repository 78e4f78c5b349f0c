"""What the statuses of a pod's containers say: why one is waiting, and how it last ended. Pure."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.values import JsonView, timestamp

CRASH_LOOP = "CrashLoopBackOff"
# The reasons of a container that only waits for its turn.
_STARTING = ("", "ContainerCreating", "PodInitializing")
# The kubelet forgets its back-off once a container has run for this long.
_STABLE_SECONDS = 600.0
_MARGIN_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class Exit:
    """Holds how one run of a container has ended."""

    code: int
    reason: str = ""
    # The runtime's words if it could not start the container, and otherwise the container's own.
    message: str = ""
    started: float = 0.0


@dataclass(frozen=True, slots=True)
class ContainerState:
    """Holds the state of one container."""

    name: str = ""
    waiting_reason: str = ""
    waiting_message: str = ""
    running: bool = False
    ready: bool = False
    # Whether it is being created, or has yet to pass its startup probe.
    starting: bool = False
    restarts: int = 0
    # The last one, unless that was the success of a container which is meant to end.
    crash: Exit | None = None
    # For one that runs again after a crash: when it will have outlived its last run.
    recovers_at: float = 0.0
    has_readiness_probe: bool = False
    mount_paths: tuple[str, ...] = ()

    @property
    def crashes(self) -> int:
        """How often it has crashed. The kubelet counts a crash only once it has started the container again."""
        return self.restarts + bool(self.crash and not self.running)

    @property
    def crashing_until(self) -> float:
        """When a container that runs again after several crashes, and is not ready, no longer counts as crashing."""
        return self.recovers_at if self.restarts > 1 and not self.ready else 0.0


def container_states(raw: JsonView) -> list[ContainerState]:
    """Return the states of a pod's containers, the init containers last. A sidecar that was stopped is left out."""
    spec, status = raw["spec"], raw.get("status", {})
    specs = {each["name"]: each for key in ("containers", "initContainers") for each in spec.get(key) or ()}
    main, policy = status.get("containerStatuses") or (), spec.get("restartPolicy", "Always")
    is_over = status.get("phase") in ("Succeeded", "Failed") or "deletionTimestamp" in raw["metadata"]
    endings = [(each.get("state") or {}).get("terminated") for each in main]
    is_final = (ended is not None and (policy == "Never" or not ended.get("exitCode")) for ended in endings)
    is_over |= policy != "Always" and bool(main) and all(is_final)
    states = [_parse(each, specs.get(each.get("name"), {}), "Never" if is_over else policy) for each in main]
    for each in status.get("initContainerStatuses") or ():
        own = specs.get(each.get("name"), {})
        if own.get("restartPolicy") != "Always":
            states.append(_parse(each, own, "Never" if is_over or policy == "Never" else "OnFailure"))
        elif not is_over:
            states.append(_parse(each, own, "Always"))
    return states


def worst_container(raw: JsonView) -> ContainerState:
    """Return the state of the pod's container that is furthest from running well. Of equals, the first."""
    return max(container_states(raw), key=_trouble, default=ContainerState())


def _trouble(state: ContainerState) -> tuple[bool, float, bool, bool, int]:
    failed = bool(state.crash) and not state.running
    return (
        state.waiting_reason not in _STARTING,
        state.crashing_until,
        failed,
        bool(state.waiting_reason),
        state.restarts,
    )


def _parse(container: JsonView, spec: JsonView, restart_policy: str) -> ContainerState:
    """Return one container's state. The kubelet says CrashLoopBackOff for only a part of each round of a loop."""
    state, restarts = container.get("state") or {}, container.get("restartCount", 0)
    waiting = state.get("waiting") or {}
    ended = state.get("terminated") or (container.get("lastState") or {}).get("terminated") or {}
    reason, crash, recovers_at = waiting.get("reason", ""), None, 0.0
    if ended and (ended.get("exitCode") or restart_policy == "Always"):
        started = timestamp(ended.get("startedAt") or ended.get("finishedAt"))
        crash = Exit(ended.get("exitCode", 0), ended.get("reason", ""), ended.get("message", ""), started)
        lasted = timestamp(ended.get("finishedAt")) - started
        if "terminated" in state and restarts and restart_policy != "Never":
            reason = CRASH_LOOP
        elif "running" in state and lasted < _STABLE_SECONDS:
            recovers_at = timestamp(state["running"].get("startedAt")) + 1.5 * lasted + _MARGIN_SECONDS
    return ContainerState(
        name=container.get("name", ""),
        waiting_reason=reason,
        waiting_message=waiting.get("message", ""),
        running="running" in state,
        ready=bool(container.get("ready")),
        starting=reason == "ContainerCreating" or ("running" in state and container.get("started") is False),
        restarts=restarts,
        crash=crash,
        recovers_at=recovers_at,
        has_readiness_probe="readinessProbe" in spec,
        mount_paths=tuple(each["mountPath"] for each in spec.get("volumeMounts") or ()) if crash else (),
    )
