"""Follows workloads while their pods move, until each is as Ready as it was."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import inf

from ..._core.cache import Cache
from ..._core.context import Context
from ..._core.errors import NodereadyError, WaitTimeout
from ..._core.findings import Finding
from ..._core.parallel import parallel_map
from ..._core.report import Report
from ..._core.wait import KUBERNETES_POLL_SECONDS, Pending, wait_for
from ..._health.pod_faults import RESTART_GRACE, container_fault
from ..._kube import kinds
from ..._kube.errors import KubeDenied
from ..._kube.records import Pod
from ..._scheduling.pods import UNFINISHED
from .group_pods import GroupPods
from .moves import Move
from .ready_counts import Handover, WorkloadStatus, ready_before

# A container without a readiness probe is Ready for a moment before it crashes.
STEADY_SECONDS = 2.0
_SCALED_KINDS = ("Deployment", "ReplicaSet", "StatefulSet")
# Above this many namespaces, one list of all pods costs less than a list for each.
_FEW_NAMESPACES = 10


class WorkloadsNotReady(NodereadyError):
    """Workloads did not regain their Ready pods after a drain or a roll. `findings` has one error for each."""

    def __init__(self, headline: str, findings: Sequence[Finding]) -> None:
        super().__init__(f"{headline}\n{Report(findings=tuple(findings)).explain()}")
        self.findings = findings


class Recovery:
    """Compares each workload's Ready pods with those that it had before its first eviction.

    One is shared by all groups of a task, since a workload may have pods in several. Hold `lock` to evict.
    """

    def __init__(self, group_pods: GroupPods) -> None:
        self.lock = threading.RLock()
        self._group_pods, self._clock = group_pods, group_pods.kube.deadline.clock
        self._before: dict[str, int] = {}
        # Those whose count an earlier run took, and which may have been scaled or deleted since.
        self._recorded: set[str] = set()
        self._ready_since: dict[str, float] = {}
        self._moved: set[str] = set()
        self._proven: set[str] = set()
        self._failing_since: dict[str, float] = {}
        self._pod_ready_since: dict[str, float] = {}
        self._lists = Cache(self._clock)

    def note(
        self, owners: Iterable[str], new_nodes: Collection[str] = (), recorded: Mapping[str, int] | None = None
    ) -> dict[str, int]:
        """Count the Ready pods of each workload that is new here. Return the counts of all those named."""
        recorded = recorded or {}
        named = {*owners, *recorded}
        with self.lock:
            for owner, pods in self._pods_of(named - self._before.keys()).items():
                # A killed run has left more Ready pods than the workload had.
                is_inflated = owner in recorded and any(pod.detached for pod in pods)
                self._before[owner], self._ready_since[owner] = (
                    0 if is_inflated else ready_before(pods, new_nodes),
                    -inf,
                )
            for owner, count in recorded.items():
                if count > self._before[owner]:
                    self._before[owner] = count
                    self._recorded.add(owner)
            return {owner: self._before[owner] for owner in named}

    def moved(self, owner: str) -> None:
        """Record that the workload has lost a Ready pod, so that it must be seen to recover."""
        self._moved.add(owner)
        self._ready_since.pop(owner, None)

    def statuses(self, owners: Collection[str], may_stay_pending: Collection[str] = ()) -> list[WorkloadStatus]:
        """Count the workloads' Ready pods now. Unscheduled pods of `may_stay_pending` are not expected."""
        with self.lock:
            statuses = []
            for owner, pods in sorted(self._pods_of(owners).items()):
                unplaced = sum(not pod.node_name for pod in pods) if owner in may_stay_pending else 0
                statuses.append(WorkloadStatus.of(owner, pods, self._expected(owner, pods) - unplaced))
                self._track_ready_time(statuses[-1])
            return statuses

    def handovers(self, moves: Mapping[str, Move]) -> dict[str, Handover]:
        """Count the pods of workloads that start a successor first. Hold `lock` over the writes that follow."""
        now, found = self._clock.now(), {}
        for owner, pods in sorted(self._pods_of(moves).items()):
            members, move = [pod for pod in pods if not pod.detached], moves[owner]
            if len(members) == len(pods):
                # A pod that was still starting at the first count is owed a successor too.
                self._before[owner] = max(self._before[owner], sum(pod.ready for pod in pods))
            for pod in members:
                self._pod_ready_since[pod.uid] = min(now, self._pod_ready_since.get(pod.uid, inf)) if pod.ready else inf
            seconds = max(STEADY_SECONDS, move.min_ready_seconds)
            steady = {pod.uid for pod in members if now - self._pod_ready_since[pod.uid] >= seconds}
            found[owner] = Handover.of(owner, pods, self._expected(owner, members), move.surge, steady)
        return found

    def may_lose(self, status: WorkloadStatus) -> int:
        """Return how many of the workload's Ready pods may be evicted now: none until its first moved pod is back."""
        if status.owner in self._moved - self._proven:
            return 0
        return status.may_lose(proven=status.owner in self._proven)

    def is_proven(self, owner: str) -> bool:
        """Return whether the workload has lost no Ready pod, or a moved one has come back."""
        return owner not in self._moved - self._proven

    def is_steady(self, status: WorkloadStatus) -> bool:
        """Return whether the workload has had all its Ready pods for STEADY_SECONDS."""
        return self._clock.now() - self._ready_since.get(status.owner, inf) >= STEADY_SECONDS

    def keeps_failing(self, statuses: Sequence[WorkloadStatus]) -> bool:
        """Return whether every workload that lacks Ready pods has a pod that keeps failing.

        While one workload is only starting, the others may be waiting for it.
        """
        now = self._clock.now()

        def is_failing(pod: Pod) -> bool:
            fails = container_fault(pod, time.time()) is not None
            return fails and now - self._failing_since.setdefault(pod.uid, now) >= RESTART_GRACE

        verdicts = [sum(map(is_failing, each.unready)) for each in statuses if each.missing]
        return bool(verdicts) and all(verdicts)

    def _track_ready_time(self, status: WorkloadStatus) -> None:
        if status.missing:
            self._ready_since.pop(status.owner, None)
            return
        self._ready_since.setdefault(status.owner, self._clock.now())
        if status.owner in self._moved and self.is_steady(status):
            self._proven.add(status.owner)

    def _expected(self, owner: str, pods: Sequence[Pod]) -> int:
        """No more than the workload wants by now: it may have been scaled down, been deleted or finished."""
        before = self._before[owner]
        if sum(pod.ready for pod in pods) >= before:
            return before
        replicas = self._replicas(owner)
        if replicas is None:
            replicas = len(pods) if owner.startswith("Job/") or owner in self._recorded else before
        return min(before, replicas)

    def _replicas(self, owner: str) -> int | None:
        kind, namespace, name = owner.split("/")
        if kind not in _SCALED_KINDS:
            return None
        path = kinds.BY_NAME[kind].path(namespace)

        def read() -> dict[str, int]:
            return dict(
                self._group_pods.items(path, lambda raw: (raw["metadata"]["name"], raw["spec"].get("replicas", 1)))
            )

        try:
            found = self._lists.get(path, KUBERNETES_POLL_SECONDS / 2, read)
        except KubeDenied:
            return None
        # Operators have kinds of these names too, so only one with no pod left is taken for deleted.
        return found[name] if name in found else None if self._pods_of([owner])[owner] else 0

    def _pods_of(self, owners: Collection[str]) -> dict[str, list[Pod]]:
        namespaces = sorted({owner.split("/")[1] for owner in owners})
        paths = [kinds.PODS.path(name) for name in namespaces]
        found = defaultdict(list)
        for pods in parallel_map(
            lambda path: self._group_pods.items(path, Pod.parse, fields=UNFINISHED),
            paths if len(paths) <= _FEW_NAMESPACES else [kinds.PODS.path()],
        ):
            for pod in pods:
                if not pod.deleting:
                    found[pod.owner].append(pod)
        return {owner: found[owner] for owner in owners}


class RecoveryWait:
    """A wait that workloads can hold up. It ends with their names when time is up or their pods keep failing."""

    def __init__(self, context: Context, recovery: Recovery, seconds: float, headline: str, remedy: str) -> None:
        self._context, self._recovery, self._seconds = context, recovery, seconds + 2 * STEADY_SECONDS
        self._headline, self._remedy = headline, remedy
        self._short: list[WorkloadStatus] = []

    def until(self, what: str, poll: Callable[[], bool | Pending]) -> bool:
        """Poll until `poll` gives a result. On a timeout, raise WorkloadsNotReady if a workload lacks Ready pods."""
        self._short = []
        deadline = self._context.deadline.within(self._seconds)
        try:
            return wait_for(what, poll, deadline, interval=KUBERNETES_POLL_SECONDS, progress=self._context.progress)
        except WaitTimeout as timeout:
            if self._short:
                raise self._failure() from timeout
            raise

    def judge(self, label: str, statuses: Sequence[WorkloadStatus]) -> Pending | bool:
        """Return True once all are steadily Ready, else Pending. Raise WorkloadsNotReady if they keep failing."""
        self._short = [status for status in statuses if status.missing]
        if self._recovery.keeps_failing(statuses):
            raise self._failure()
        if self._short:
            first = self._short[0]
            return Pending(f"{label}: waiting for {first.owner}, {first.ready}/{first.expected} Ready. {first.cause}")
        if all(map(self._recovery.is_steady, statuses)):
            return True
        return Pending(f"{label}: the moved pods are Ready")

    def _failure(self) -> WorkloadsNotReady:
        return WorkloadsNotReady(self._headline, [status.finding(self._remedy) for status in self._short])
