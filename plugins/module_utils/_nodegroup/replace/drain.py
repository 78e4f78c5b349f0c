"""Cordons a group's nodes and moves their pods. Those that pause go a node at a time, as fast as they recover."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from ..._core.context import Context
from ..._core.errors import NodereadyError, WaitTimeout
from ..._core.findings import ERROR, Finding
from ..._core.parallel import parallel_map
from ..._core.text import join_names
from ..._core.wait import Pending
from ..._kube.records import Node, Pod
from ..spec.nodegroup import DrainRules
from .balancers import Balancers
from .evictable import EvictablePod, returned, undrainable
from .group_pods import GroupPods
from .marks import CORDON, KEPT, patch_node, put
from .move_reader import MoveReader
from .moves import Move
from .pod_writes import evict
from .ready_counts import WorkloadStatus, daemons_lost, recorded_counts, recording_patch
from .recovery import Recovery, RecoveryWait
from .surge import Surge

_REMEDY = (
    "Remove the cause, in the workload or the new nodes, and run the task again. To send a pod back, cordon the new "
    "nodes and delete it. To go on without it, ignore workload_not_ready for this object."
)


@dataclass(frozen=True)
class DrainOptions:
    """Holds one drain's rules, the nodes that take over, and the exceptions that the user has accepted."""

    rules: DrainRules
    # Whether the user has chosen to ignore a finding.
    accepted: Callable[[Finding], bool]
    moves: MoveReader
    balancers: Balancers
    # The nodes that are meant to take over.
    new_nodes: Collection[Node] = ()
    # Workloads that were accepted as having no room.
    may_stay_pending: Collection[str] = ()
    # Whether a pod is not evicted, so that EKS stops it with its node.
    left_to_eks: Callable[[EvictablePod], bool] = lambda evictable: False


class Drain:
    """Evicts the pods of one node group, and stops if a workload does not regain its Ready pods."""

    def __init__(self, context: Context, group_pods: GroupPods, recovery: Recovery, options: DrainOptions) -> None:
        self._context, self._group_pods, self._recovery, self._options = context, group_pods, recovery, options
        self._kube, self._group = group_pods.kube, group_pods.group
        headline = f"The drain of node group {self._group} was stopped, as a workload lacks Ready pods."
        self._wait = RecoveryWait(context, recovery, options.rules.timeout, headline, _REMEDY)
        self._surge = Surge(context, group_pods, recovery, options.balancers, options.rules.timeout)
        self._watched: set[str] = set()
        self._moved: set[str] = set()
        self._records: dict[str, dict[str, int]] = {}
        # The uids of the pods that were on the nodes before their workload's first eviction.
        self._originals: set[str] = set()
        self._returned: set[str] = set()
        self.changed = False

    def begin(self) -> None:
        """Count each workload's Ready pods, and wait for the DaemonSets on the new nodes.

        Also wait for any workload that an earlier run left short, so that running again evicts no more of its pods.
        """
        self._records = dict(self._group_pods.nodes_as(lambda raw: (raw["metadata"]["name"], recorded_counts(raw))))
        recorded = dict(sorted(pair for counts in self._records.values() for pair in counts.items()))
        nodes = self._group_pods.nodes()
        self._note(self._evictables(nodes), recorded)
        old = self._group_pods.pods_on(nodes, Pod.parse)

        def daemons() -> Pending | bool:
            lost = daemons_lost(old, self._group_pods.pods_on(self._options.new_nodes, Pod.parse))
            return self._wait.judge(self._group, [each for each in lost if self._matters(each.owner)])

        self._wait.until("the DaemonSets to run on the new nodes", daemons)
        self._await_recovery(self._watched)

    def empty(self) -> None:
        """Move pods until one read finds all the group's nodes cordoned and empty, and all workloads Ready.

        Those that move with no gap go first, so that a fault of the new nodes shows before any workload has paused.
        """
        while True:
            opened = put(self._group_pods, CORDON)
            self.changed |= bool([*opened, *put(self._group_pods, KEPT)])
            self._surge.move(self._surging_pods)
            nodes = self._group_pods.nodes()
            self._options.balancers.leave([node.name for node in nodes])
            evictables = self._evictables(nodes)
            occupied = [node for node in nodes if _holding_up(node, evictables)]
            if not opened and not occupied and all(node.cordoned for node in nodes):
                self._await_recovery(self._watched)
                return
            for node in occupied:
                self._empty_node(node)
            if self._context.deadline.expired:
                raise WaitTimeout(f"Timed out after {self._context.deadline.seconds:.0f} s draining {self._group}.")

    def _surging_pods(self) -> tuple[list[EvictablePod], dict[str, Move]]:
        """Return the pods that have yet to move with no gap, once their nodes hold their workloads' counts."""
        evictables = self._evictables([node for node in self._group_pods.nodes() if node.cordoned])
        pods = sorted(self._surging(evictables), key=lambda each: (each.pod.node_name, each.name))
        self._require_drainable(pods)
        counts = self._note(pods)
        for node, on_node in groupby(pods, lambda each: each.pod.node_name):
            self._record(node, {each.pod.owner: counts[each.pod.owner] for each in on_node})
        self._moved.update(counts)
        return pods, self._options.moves.of(pods)

    def _surging(self, evictables: list[EvictablePod]) -> list[EvictablePod]:
        """A pod that is not Ready serves nobody, so it needs no successor first."""
        moves = self._options.moves.of(evictables)
        staying = (each for each in evictables if each.pod.owner in moves and not each.pod.deleting)
        return [
            each
            for each in staying
            if (each.pod.detached and self._matters(each.pod.owner)) or (each.pod.ready and moves[each.pod.owner].surge)
        ]

    def _require_drainable(self, evictables: list[EvictablePod]) -> None:
        """A pod may have arrived since the checks, or on a node that an autoscaler has added."""
        for finding in undrainable(evictables, self._options.rules):
            self._leave_or_refuse(finding)

    def _matters(self, owner: str) -> bool:
        return not self._options.accepted(WorkloadStatus(owner, 0, 0).finding(""))

    def _note(self, evictables: list[EvictablePod], recorded: dict[str, int] | None = None) -> dict[str, int]:
        owners = {evictable.pod.owner for evictable in evictables if evictable.pod.owner_kind}
        counts = self._recovery.note(owners, {node.name for node in self._options.new_nodes}, recorded)
        self._watched.update(filter(self._matters, counts))
        return counts

    def _statuses(self, owners: Collection[str]) -> list[WorkloadStatus]:
        return self._recovery.statuses(self._watched & set(owners), self._options.may_stay_pending)

    def _await_recovery(self, owners: Collection[str]) -> None:
        self._wait.until("the moved pods to be Ready", lambda: self._wait.judge(self._group, self._statuses(owners)))

    def _evictables(self, nodes: list[Node]) -> list[EvictablePod]:
        """Return the pods to evict. A replacement that tolerates the cordon is left out: it would only come back."""
        evictables = [
            evictable
            for evictable in self._group_pods.evictable_pods(nodes)
            if not self._options.left_to_eks(evictable)
        ]
        self._originals.update(evictable.pod.uid for evictable in evictables if evictable.pod.owner not in self._moved)
        back = {one.pod.uid: one for one in evictables if one.ignores_cordons and one.pod.uid not in self._originals}
        for evictable in back.values():
            if evictable.pod.owner not in self._returned:
                self._leave_or_refuse(returned(evictable, self._group_pods.budgets()))
                self._returned.add(evictable.pod.owner)
        return [evictable for evictable in evictables if evictable.pod.uid not in back]

    def _leave_or_refuse(self, finding: Finding) -> None:
        text = f"[{finding.code}] {finding.message} {finding.remedy}"
        if finding.severity != ERROR:
            self._context.warn(text)
        elif not self._options.accepted(finding):
            raise NodereadyError(text)

    def _empty_node(self, node: Node) -> None:
        owners: set[str] = set()
        # Each eviction starts the drain's timeout anew.
        while self._wait.until(f"node {node.name} to drain", partial(self._evict_next, node, owners)):
            pass
        self._await_recovery(owners)

    def _evict_next(self, node: Node, owners: set[str]) -> Pending | bool:
        """Return whether a pod was evicted, or False once the node is empty. `owners` collects its workloads."""
        evictables = _holding_up(node, self._evictables([node]))
        if self._surging(evictables):
            return False  # One has turned Ready meanwhile, and `empty` comes back for the rest.
        self._require_drainable(evictables)
        counts = self._note(evictables)
        owners.update(counts)
        self._record(node.name, counts)
        with self._recovery.lock:
            statuses = self._statuses(owners)
            chosen = self._choose([evictable for evictable in evictables if not evictable.pod.deleting], statuses)
            refusals = parallel_map(self._evict, chosen)
        if None in refusals:
            return True
        recovering = self._wait.judge(self._group, statuses)
        if why := min(filter(None, refusals), default=""):
            return Pending(f"{self._group}: draining {node.name}, {why}")
        if evictables and isinstance(recovering, Pending):
            return recovering
        leaving = join_names(evictable.name for evictable in evictables)
        return bool(evictables) and Pending(f"{self._group}: draining {node.name}, waiting for pod {leaving} to stop")

    def _record(self, node: str, counts: dict[str, int]) -> None:
        """Before the first eviction, so that a later run knows the counts however this one ends."""
        record = {**self._records.get(node, {}), **counts}
        if record != self._records.get(node, {}):
            patch_node(self._kube, node, recording_patch(record))
            self._records[node], self.changed = record, True

    def _choose(self, evictables: list[EvictablePod], statuses: list[WorkloadStatus]) -> list[EvictablePod]:
        spare = {status.owner: self._recovery.may_lose(status) for status in statuses}
        moved = self._moved & self._watched
        proven = set(filter(self._recovery.is_proven, moved))
        # A fault of the new nodes hits every workload, so one goes first, and one more for each that has come back.
        newcomers = 1 + len(proven) - len(moved - proven)
        chosen = []
        for evictable in evictables:
            counted = evictable.pod.ready and evictable.pod.owner in spare
            if counted and evictable.pod.owner not in moved:
                if newcomers <= 0 or spare[evictable.pod.owner] <= 0:
                    continue
                newcomers -= 1
                moved.add(evictable.pod.owner)
            if not counted or spare[evictable.pod.owner] > 0:
                chosen.append(evictable)
            if counted:
                spare[evictable.pod.owner] -= 1
        return chosen

    def _evict(self, evictable: EvictablePod) -> str | None:
        self._moved.add(evictable.pod.owner)
        refusal = evict(self._kube, evictable)
        if refusal is None and evictable.pod.ready:
            self._recovery.moved(evictable.pod.owner)
        self.changed |= refusal is None
        return refusal


def _holding_up(node: Node, evictables: list[EvictablePod]) -> list[EvictablePod]:
    """A dead node never confirms that an evicted pod has stopped."""
    return [each for each in evictables if each.pod.node_name == node.name and (node.ready or not each.pod.deleting)]
