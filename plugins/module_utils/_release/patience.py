"""When a fault of an install has lasted too long, and when its containers have stayed up for long enough. Pure.

A release is stopped only while it stands still. What is starting may be just what a failing pod needs.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .._chart.chart import Chart
from .._chart.checks.progress import Fault, Progress
from .._chart.manifests import mapping_at
from .._chart.references import containers_of
from .._core.findings import CONVERGING, PERMANENT
from .._core.values import JsonView, as_text, timestamp
from .._kube.containers import ContainerState, container_states
from .._kube.records import Pod

# What was awaited may take a moment to serve, so one more crash after it has started proves nothing.
_CRASHES_SINCE = 2
# How long past its grace period a pod still counts as ending by itself.
_ENDING_SECONDS = 30.0
_FOR_A_HOST = re.compile("HOST|ADDR|SERVER|ENDPOINT|SERVICE$", re.IGNORECASE)
# In a URL, before a port, or under the cluster's domain.
_ADDRESS = re.compile(
    r"(?://|@)([a-z0-9-]+)(?![\w-]|:\w*@)|(?<![\w./-])([a-z0-9-]+)(?:[: ]\d{2,5}(?![\w@])|\.[a-z0-9-]+\.svc)"
)

# By the uid of each pod that was there before helm began, the states of its containers then.
Before = Mapping[str, Mapping[str, ContainerState]]


@dataclass
class _History:
    """Holds when the release last moved for a fault, the fault's attempts then, and those at the last look."""

    since: float
    attempts_then: int = 0
    attempts: int = 0


class Patience:
    """Remembers the faults from one look to the next."""

    def __init__(self, chart: Chart, crash_limit: int) -> None:
        self._crash_limit = crash_limit
        self._histories: dict[tuple[str, str], _History] = {}
        self._milestones: set[tuple[str, str]] = set()
        self._services = {
            each.name: mapping_at(each.content, "spec", "selector").items() for each in chart.all_of("Service")
        }

    def overdue(
        self, seen: Sequence[Progress], faults: Sequence[Fault], now: float, *, others_start: bool = False
    ) -> list[Fault]:
        """Take in one look, and return the faults for which helm is to be stopped.

        `now` is the time of day. `others_start` says that something of the release without pods is starting.
        """
        milestones = set(_milestones(seen))
        has_moved, self._milestones = bool(milestones - self._milestones), self._milestones | milestones
        is_busy = others_start or any(_is_moving(each, now) for each in seen)
        by_ref, by_subject = {each.obj.ref: each for each in seen}, {each.subject: each for each in faults}
        unready = [(each, pod, by_subject.get(pod.uid)) for each in seen for pod in each.unready_pods] if faults else []
        found, earlier, self._histories = [], self._histories, {}
        starting: dict[tuple[str, bool], set[str]] = {}
        for fault in faults:
            key, is_crash = (fault.finding.object, fault.subject), bool(fault.crashed)
            if (kind := (fault.finding.object, is_crash)) not in starting:
                starting[kind] = set(self._starting_for(by_ref[fault.finding.object], unready, is_crash=is_crash))
            may_be_helped = is_busy or bool(starting[kind] - {fault.subject}) or _awaits_sibling(fault)
            history = self._histories[key] = earlier.get(key) or _History(now)
            has_recurred = fault.attempts is None or fault.attempts > history.attempts
            history.attempts = max(history.attempts, fault.attempts or 0)
            if may_be_helped or (has_moved and not is_crash):
                history.since, history.attempts_then = now, history.attempts
            if has_recurred and self._is_overdue(fault, history, now):
                found.append(fault)
        # A container that runs between two crashes has no fault for a while.
        self._histories |= {key: each for key, each in earlier.items() if each.attempts and key not in self._histories}
        return found

    def _is_overdue(self, fault: Fault, history: _History, now: float) -> bool:
        if fault.crashes:
            fresh = history.attempts - history.attempts_then
            return fault.crashes >= self._crash_limit and fresh >= min(self._crash_limit, _CRASHES_SINCE)
        return now - history.since >= fault.finding.grace

    def _starting_for(
        self, failing: Progress, unready: Sequence[tuple[Progress, Pod, Fault | None]], *, is_crash: bool
    ) -> Iterator[str]:
        """Yield the uids of the pods whose start may end a fault of this object."""
        waiters: dict[str, bool] = {}
        for owner, pod, fault in unready:
            is_healthy = fault is None or fault.is_starting or fault.finding.grace == CONVERGING
            # A pod that meets an obstacle has a grace of its own, and a crash may only follow from it.
            if not (is_healthy or (is_crash and fault and not fault.crashed and fault.finding.grace > PERMANENT)):
                continue
            if owner is failing:
                # Replicas are alike, but one may hold the room that another needs, and the members of a set meet.
                if not is_crash or owner.obj.kind == "StatefulSet":
                    yield pod.uid
                continue
            if owner.obj.ref not in waiters:
                waiters[owner.obj.ref] = self._names(owner, failing) and not self._names(failing, owner)
            if not waiters[owner.obj.ref]:
                yield pod.uid

    def _names(self, user: Progress, used: Progress) -> bool:
        """Return whether the variables or the command of one workload name a Service of another."""
        if not user.pods or not used.pods:
            return False
        labels = mapping_at(used.pods[0], "metadata", "labels").items()
        words = {name for each in containers_of(user.pods[0]["spec"]) for name in hosts_named(each)}
        return any(name in words and selector and selector <= labels for name, selector in self._services.items())


def hosts_named(container: JsonView) -> set[str]:
    """Return the hosts that a container's command and variables name. A bare word may as well be a database's name."""
    variables = {each["name"]: each.get("value") or "" for each in container.get("env") or ()}
    text = as_text([container.get("command"), container.get("args"), list(variables.values())])
    whole = (value.partition(".")[0] for name, value in variables.items() if _FOR_A_HOST.search(name))
    return {*whole, *(name for found in _ADDRESS.findall(text) for name in found if name)}


def in_doubt_as_down(before: Before, now: float) -> Before:
    """Return the states with each container that runs, but has not outlived its last crash, as still crashing."""
    return {
        uid: {
            name: replace(state, running=False) if now < state.recovers_at else state for name, state in states.items()
        }
        for uid, states in before.items()
    }


def _milestones(seen: Sequence[Progress]) -> Iterator[tuple[str, str]]:
    for progress in seen:
        yield from (("ending", each["metadata"]["uid"]) for each in progress.ending)
        yield from (("up", pod.uid) for pod in map(Pod.parse, progress.pods) if pod.ready or pod.phase == "Succeeded")


def _is_moving(progress: Progress, now: float) -> bool:
    """Return whether an old pod is still ending, or a new one waits out minReadySeconds."""
    live = progress.live or {}
    status = live.get("status", {})
    matures = live.get("spec", {}).get("minReadySeconds") and not progress.ready
    ends = (timestamp(each["metadata"]["deletionTimestamp"]) + _ENDING_SECONDS for each in progress.ending)
    return any(now < each for each in ends) or bool(
        matures and status.get("readyReplicas", 0) > status.get("availableReplicas", 0)
    )


def _awaits_sibling(fault: Fault) -> bool:
    """Return whether another container of a crashing pod is on its first start, as a proxy may be."""
    states = container_states(fault.crashed[0]) if fault.crashed else ()
    return any(each.starting and not each.crash for each in states)


class Settling:
    """Tells whether the new containers that have no readiness probe have been up for `seconds`.

    Kubernetes calls those Ready as soon as they run.
    """

    def __init__(self, seconds: float, before: Before) -> None:
        self._seconds, self._before = seconds, before
        self._first_seen: dict[tuple[str, str, int], float] = {}

    def is_settled(self, progress: Progress, failing: Collection[str], now: float) -> bool:
        """Take in one look. `failing` holds the objects with a container that has not got over a crash."""
        if not self._seconds or progress.obj.is_hook or progress.obj.kind == "Job":
            return True
        runs = [run for raw in progress.pods for run in self._new_runs(raw)]
        latest = max((self._first_seen.setdefault(run, now) for run in runs), default=now - self._seconds)
        return now - latest >= self._seconds and progress.obj.ref not in failing

    def _new_runs(self, raw: JsonView) -> Iterator[tuple[str, str, int]]:
        uid = raw["metadata"]["uid"]
        for state in container_states(raw):
            earlier = self._before.get(uid, {}).get(state.name)
            is_old = earlier and earlier.running and earlier.restarts == state.restarts
            if state.running and state.ready and not state.has_readiness_probe and not is_old:
                yield uid, state.name, state.restarts
