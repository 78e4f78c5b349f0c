"""Takes a group out of service for `replaces` or `purge`: checks, moves its pods away, and only then deletes it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._core.checks import Checks, run_checks, skipped_lines
from ..._core.context import Context
from ..._core.errors import InputError, NodereadyError
from ..._core.findings import ERROR, PERMANENT, Check, Finding
from ..._core.report import Ignore, Report, build_report
from ..._core.text import counted, join_names
from ..._core.values import Json
from ..._core.writes import Clearance, verdict
from ..._health.checks.nodes import group_ref
from ..._health.system import provisioner
from ..._kube.errors import KubeDenied, KubeUnreachable
from ..._kube.rights import lacking_rights
from ..plan.steps import deletion
from ..preflight.hazards import Hazards
from ..scope import Scope
from ..spec.nodegroup import DrainRules
from ..spec.scaling import desired_size
from ..watch.waiter import GroupWaiter
from ..writer import Writer
from ..writes import RETIRE_GROUP
from .aftermath import Aftermath
from .balancers import Balancers
from .cap import cap, uncap
from .drain import Drain, DrainOptions
from .evictable import EvictablePod, blocking_budgets, undrainable
from .group_pods import GroupPods
from .marks import CORDON, KEPT, lift, put
from .move_reader import MoveReader
from .moves import pause_lines
from .ready_counts import WorkloadStatus
from .spreads import blocking_spreads

CODES = {
    "last_nodes": """
        Error. `purge` or `replaces` would delete the cluster's last nodes, since every listed group has size 0. Give
        one some nodes, or ignore the code to empty the cluster.
    """,
}

_DRAIN_RIGHTS = (("patch", "nodes"), ("create", "pods/eviction"), ("list", "pods"))


class Retirement:
    """Checks, drains and deletes one node group that is replaced or purged.

    A later run resumes from what is in the cluster: the old group, and the marks on its nodes and pods. A purge
    needs no access to Kubernetes: it skips what it cannot check, and leaves to EKS what it cannot move.
    """

    def __init__(
        self,
        context: Context,
        scope: Scope,
        old: Json,
        successors: Collection[str],
        rules: DrainRules,
        ignore: Ignore,
        *,
        purge: bool = False,
    ) -> None:
        self.old = old
        self.name: str = old["nodegroupName"]
        self.clearance = Clearance()
        self._context, self._scope, self._successors = context, scope, successors
        self._rules, self._ignore, self._purge = rules, ignore, purge
        self._waiter = GroupWaiter(context, scope, self.name)
        self._waiter.group = old
        self._writer = Writer(context, scope, self._waiter, lambda step: self.clearance)
        self._drain: Drain | None = None
        self._moves: MoveReader
        self._wrote = False
        # The plan's line for each workload that lacks a pod while it moves, as of the last `check`.
        self.pauses: list[str] = []

    @property
    def changed(self) -> bool:
        """Whether it has written anything."""
        return self._writer.changed or self._wrote or bool(self._drain and self._drain.changed)

    @property
    def report(self) -> Report:
        """What the last `check` has found."""
        return self.clearance.report

    @property
    def lines(self) -> list[str]:
        """The plan's lines for the drain and the deletion, or none if EKS is deleting the group already."""
        if self._going:
            return []
        drain = f"drain node group {self.name} once {join_names(self._successors)} is ready"
        return [drain, *self.pauses, *deletion(self.old).lines]

    @property
    def _going(self) -> bool:
        return bool(self.old["status"] == "DELETING")

    def check(self, aftermath: Aftermath, *, nodes_final: bool) -> None:
        """Refuse what a drain would lose or could not finish. `nodes_final` is false while nodes are still to come."""
        if self._going:
            return
        if not self._purge and (reason := self._scope.watch.unreachable()):
            raise InputError(f"Node group {self.name} cannot be replaced, since its pods cannot be moved: {reason}")
        last = list(self._last_nodes(aftermath))
        checks = self._checks(aftermath, last, nodes_final=nodes_final or bool(last))
        # A purge goes on where it is refused a read or never had an answer. It does not go on through an outage.
        unseen = (KubeDenied, KubeUnreachable) if self._scope.watch.unreachable() else (KubeDenied,)
        made = []
        for name in ("room", "drain"):
            try:
                made.append(Check.of(name, checks.pop(name)()))
            except unseen as error:
                if not self._purge:
                    raise
                made.append(Check(name, skipped=str(error)))
        made += run_checks(checks, for_losses=True)
        made = [Check.of("last_nodes", last), *made] if last else made
        self.clearance = verdict([RETIRE_GROUP], made, self._ignore)
        if self._purge and desired_size(self.old):
            for line in skipped_lines(self.report):
                self._context.warn(line)
        if not self.report.ready:
            what = "purged" if self._purge else "drained"
            raise InputError(f"Node group {self.name} cannot be {what}.\n{self.report.explain()}")

    def close(self, aftermath: Aftermath) -> None:
        """Check again, now that the new nodes are there, and cordon the old ones."""
        if self._going or not self._waiter.read():
            return
        self.check(aftermath, nodes_final=True)
        if self._purge and not self._can_drain():
            return
        group_pods = self._group_pods()
        self._drain = Drain(self._context, group_pods, self._scope.recovery, self._drain_options(group_pods))
        self._drain.begin()
        self._hold_autoscalers()
        self._wrote |= bool(put(group_pods, CORDON))

    def drain(self) -> None:
        """Move the pods of a group that is closed. It may be called again, since nodes may be added at any time."""
        if self._drain:
            with self.clearance.sending():
                self._drain.empty()

    def finish(self, require_successor: Callable[[], None]) -> None:
        """Drain the group, delete it and wait until it is gone. `require_successor` raises to stop the deletion."""
        if not self._going and self._waiter.group:
            self.drain()
            require_successor()
            self._writer.delete(deletion(self.old), before_attempt=self.drain)
            self._release_successors()
        if self._waiter.group:
            self._waiter.until_gone()

    def undo(self) -> str:
        """After a failure, lift the marks of this run or a killed one. Return how the old group was left."""
        group = self._waiter.group
        if not group or group["status"] == "DELETING" or self._writer.sent:
            return ""
        try:
            if not self._drain and self._scope.watch.unreachable():
                return ""
            lifted = lift(self._scope.watch.kube, self.name)
            self._wrote |= bool(lifted)
            self._release_successors()
            uncap(self._scope, self.name)
        except NodereadyError as error:
            if not self._drain:
                return f"Node group {self.name} was kept."
            return f"Node group {self.name} was kept, and the next run lifts what is left of its drain: {error}"
        if uncordoned := sum(CORDON.label in node.labels for node in lifted):
            return f"Node group {self.name} was kept, and {counted(uncordoned, 'node')} of it uncordoned."
        return f"Node group {self.name} was kept."

    def _hold_autoscalers(self) -> None:
        """The new nodes are empty at first, and the old group is where an autoscaler would put the successors."""
        for name in () if self._purge else self._successors:
            self._wrote |= bool(put(self._scope.group_pods(name), KEPT))
        self._wrote |= cap(self._context, self._scope, self.name)

    def _release_successors(self) -> None:
        for name in () if self._purge else self._successors:
            lift(self._scope.watch.kube, name)

    def _checks(self, aftermath: Aftermath, last: Sequence[Finding], *, nodes_final: bool) -> Checks:
        hazards, misfits = Hazards(self._scope, self.old), set[str]()

        def fit() -> Iterator[Finding]:
            for each in hazards.unschedulable(hazards.evictable_pods, aftermath, nodes_final=nodes_final):
                misfits.update([each.object] if each.code == "pods_do_not_fit" else ())
                yield each.because(last)

        def obstacles() -> Iterator[Finding]:
            evictables, group_pods = hazards.evictable_pods, self._group_pods()
            yield from undrainable(evictables, self._rules)
            nodes = group_pods.all_nodes()
            takers = [each for each in nodes if not nodes_final or each.group not in aftermath.leaving]
            self._moves = MoveReader(self._context, group_pods, takers, partial(self._excuse, misfits))
            moves = self._moves.of(evictables)
            self.pauses = pause_lines(moves)
            surging = {owner for owner, move in moves.items() if move.surge}
            yield from blocking_spreads(evictables, moves, nodes, self.name, aftermath)
            budgets = group_pods.budgets() if evictables else ()
            yield from blocking_budgets(evictables, budgets, "the drain cannot finish", surging)

        return {
            "room": fit,
            "drain": obstacles,
            "jobs": hazards.failing_jobs,
            "pins": lambda: hazards.pins(hazards.evictable_pods),
            # Once the new nodes are there, `room` knows their zones.
            "zones": lambda: () if nodes_final else hazards.zones_at_risk(aftermath.planned, aftermath.leaving),
            "shared_role": lambda: hazards.shared_role(aftermath),
            "webhooks": lambda: hazards.deadlock(aftermath),
        }

    def _excuse(self, misfits: Collection[str], owner: str) -> str:
        """Return why no successor of the workload's pods is waited for, or ''."""
        if self._accepts(WorkloadStatus(owner, 0, 0).finding("")):
            return "workload_not_ready is ignored for it"
        is_accepted = owner in misfits and self._accepts(Finding("pods_do_not_fit", ERROR, owner, "", ""))
        grows = is_accepted and provisioner(self._scope.watch.snapshot(), owner.split("/")[1])
        return "no node has room for it" if is_accepted and not grows else ""

    def _accepts(self, finding: Finding) -> bool:
        return build_report([Check.of("drain", [finding])], self._ignore).ready

    def _last_nodes(self, aftermath: Aftermath) -> Iterator[Finding]:
        if aftermath.nodes_stay or not desired_size(self.old):
            return
        try:
            if any(node.ready and node.group not in aftermath.leaving for node in self._group_pods().all_nodes()):
                return
        except (KubeDenied, KubeUnreachable):
            pass  # EKS alone shows that no managed node stays.
        kept = f"only {join_names(self._successors)}, at size 0" if self._successors else "no group"
        way_out = f"Give a listed group some nodes{', or list this one' * self._purge}."
        yield Finding(
            "last_nodes",
            ERROR,
            group_ref(self.name),
            f"The task keeps {kept}, so the cluster would have no node left.",
            f"{way_out} If the cluster is to be empty, ignore last_nodes.",
            PERMANENT,
        )

    def _can_drain(self) -> bool:
        if any(code == "last_nodes" for code, _object in self.report.ignored):
            return False
        if (
            any(check.skipped for check in self.report.checks if check.name in ("drain", "room"))
            or not self._group_pods().nodes()
        ):
            return False
        if lacking := lacking_rights(self._scope.watch.kube, _DRAIN_RIGHTS):
            self._context.warn(
                f"The drain of node group {self.name} was skipped, as the caller may not {join_names(lacking)}. "
                "EKS stops its pods, whether or not they come back."
            )
        return not lacking

    def _drain_options(self, group_pods: GroupPods) -> DrainOptions:
        def ignored(chosen: str) -> set[str]:
            return {name for code, name in self.report.ignored if code == chosen}

        unschedulable = ignored("pods_do_not_fit")
        new_nodes = [node for node in group_pods.all_nodes() if node.group in self._successors]
        balancers = Balancers(self._context, self._scope.aws, group_pods, self._scope.network.get("vpcId", ""))
        options = DrainOptions(self._rules, self._accepts, self._moves, balancers, new_nodes, unschedulable)
        if not self._purge:
            return options
        waived = [budget for budget in group_pods.budgets() if budget.ref in ignored("disruption_blocked")]

        def left_to_eks(evictable: EvictablePod) -> bool:
            return evictable.pod.owner in unschedulable or any(budget.selects(evictable.pod) for budget in waived)

        return replace(options, left_to_eks=left_to_eks)

    def _group_pods(self) -> GroupPods:
        return self._scope.group_pods(self.name)
