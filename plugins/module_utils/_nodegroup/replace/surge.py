"""Moves pods with no gap: each is evicted only once a successor is Ready in its place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from ..._core.context import Context
from ..._core.parallel import parallel_map
from ..._core.wait import Pending
from .balancers import Balancers
from .evictable import EvictablePod
from .group_pods import GroupPods
from .marks import to_the_end
from .moves import Move
from .pod_writes import detach, evict
from .ready_counts import Handover
from .recovery import Recovery, RecoveryWait

_REMEDY = (
    "Remove the cause, in the workload or the new nodes, and run the task again. To evict its pods without waiting, "
    "ignore workload_not_ready for this object."
)
# More pods than this, starting at once, would mostly wait for each other's image pulls.
_MOST_AT_ONCE = 100

# The pods that have yet to move this way, and their workloads' moves.
Read = Callable[[], tuple[list[EvictablePod], Mapping[str, Move]]]


class Surge:
    """Moves all of a group's workloads side by side, each within its own maxSurge. A fault costs no Ready pod."""

    def __init__(
        self, context: Context, group_pods: GroupPods, recovery: Recovery, balancers: Balancers, seconds: float
    ) -> None:
        self._kube, self._group, self._recovery, self._balancers = (
            group_pods.kube,
            group_pods.group,
            recovery,
            balancers,
        )
        headline = f"The drain of node group {self._group} was stopped, as a new pod does not turn Ready."
        self._wait = RecoveryWait(context, recovery, seconds, headline, _REMEDY)

    def move(self, read: Read) -> None:
        """Detach and evict until `read` gives no pod. Each write starts the timeout anew."""
        while self._wait.until("the successors to be Ready", lambda: self._advance(*read())):
            pass

    def _advance(self, pods: list[EvictablePod], moves: Mapping[str, Move]) -> Pending | bool:
        """Return whether anything was written, or False once no pod is left."""
        # These go first, so that a node leaves a load balancer only as its pod behind that one does.
        if any(moves[each.pod.owner].is_local for each in pods):
            pods = [each for each in pods if moves[each.pod.owner].is_local or each.pod.detached]
        if not pods:
            return False
        with self._recovery.lock:
            handovers = self._recovery.handovers({each.pod.owner: moves[each.pod.owner] for each in pods})
            starting, due = list(to_detach(pods, handovers)), list(to_evict(pods, handovers))
            to_the_end(lambda each: detach(self._kube, each), starting)
            nodes = {each.pod.node_name for each in due}
            is_balanced = self._balancers.serve(nodes)
            refusals = [] if is_balanced else parallel_map(lambda each: evict(self._kube, each), due)
        if is_balanced:
            self._balancers.leave(nodes)
        if starting or is_balanced or None in refusals:
            return True
        waiting = self._wait.judge(self._group, [each.status for each in handovers.values()])
        if why := min(filter(None, refusals), default=""):
            return Pending(f"{self._group}: {why}")
        return waiting if isinstance(waiting, Pending) else Pending(f"{self._group}: the successors are Ready")


def to_detach(pods: Sequence[EvictablePod], handovers: Mapping[str, Handover]) -> Iterator[EvictablePod]:
    """Yield the pods whose successors may start now. Pure."""
    room = {owner: each.room for owner, each in handovers.items()}
    overall = _MOST_AT_ONCE - sum(each.pod.detached for each in pods)
    for each in pods:
        if not each.pod.detached and room[each.pod.owner] > 0 and overall > 0:
            room[each.pod.owner] -= 1
            overall -= 1
            yield each


def to_evict(pods: Sequence[EvictablePod], handovers: Mapping[str, Handover]) -> Iterator[EvictablePod]:
    """Yield the detached pods that their workloads can do without. Pure."""
    spare = {owner: each.spare for owner, each in handovers.items()}
    for each in pods:
        if each.pod.detached and (spare[each.pod.owner] > 0 or not each.pod.ready):
            spare[each.pod.owner] -= each.pod.ready
            yield each
