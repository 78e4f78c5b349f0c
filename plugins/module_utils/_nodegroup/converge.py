"""One group from the task's first read to its result: `prepare` changes nothing, and `apply` does what it planned."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace

from .._core.context import Context, Reporter
from .._core.errors import NodereadyError, WaitTimeout, as_failure
from .._core.findings import Check
from .._core.report import Report, build_report
from .._core.steps import Step
from .._core.values import Json
from .._core.writes import Clearance
from .guard import Guard
from .key_pairs import import_key_pair
from .outcome import describe, findings_of, warnings_of
from .plan.planner import GroupPlanner
from .plan.steps import DELETE, GroupPlan
from .replace.aftermath import Aftermath
from .replace.recovery import WorkloadsNotReady
from .replace.retirement import Retirement
from .scope import Scope
from .spec.nodegroup import BatchOptions, NodegroupSpec
from .spec.scaling import desired_size
from .watch.waiter import GroupWaiter, UpdateFailed
from .writer import Writer


class GroupConvergence(ABC):
    """Takes one node group through the phases of a task. A failure is kept in `error`, and skips later phases."""

    def __init__(self, context: Context, scope: Scope, spec: NodegroupSpec, options: BatchOptions) -> None:
        # With warnings of its own, so that the task lists them in the order of its groups.
        self.context = replace(context, reporter=Reporter(context.progress))
        self.spec = spec
        self.plan = GroupPlan(None)
        self.error: NodereadyError | None = None
        self._scope, self._wait = scope, options.wait
        self._announced = self._predicted = False
        self._planner = GroupPlanner(self.context, scope, spec, options.defaults)
        self._waiter = GroupWaiter(self.context, scope, spec.name, spec.ignore, wait=options.wait)
        self._guard = Guard(self.context, scope, spec)
        self._writer = Writer(
            self.context, scope, self._waiter, self._clearance_for, self._planner.own, self._import_key
        )
        # Of the group whose nodes are drained: this one, or the one that it replaces.
        self._retirement: Retirement | None = None
        self._preflight = self._workloads = Report()

    @property
    def changed(self) -> bool:
        """Whether anything was written, or would be."""
        written = self._writer.changed or self._planner.own.store.changed
        return self._predicted or written or bool(self._retirement and self._retirement.changed)

    @property
    @abstractmethod
    def removed(self) -> Json | None:
        """The live group that the task is to delete for good: this one, or the one that it replaces."""

    @property
    def emptied_groups(self) -> set[str]:
        """The groups that the plan leaves without nodes."""
        own = {self.spec.name} if self.plan.before and not desired_size(self.plan.after or {}) else set()
        return own | ({self._retirement.name} if self._retirement else set())

    def prepare(self) -> None:
        """Read the group, make its plan and run the preflight checks. Nothing is changed."""
        self._guarded(self._prepare)

    def judge_losses(self, aftermath: Aftermath, *, nodes_final: bool) -> None:
        """Refuse a plan that would take along what the task does not name. Nothing is changed.

        `nodes_final` is false while the task may still add nodes, so that free capacity cannot be judged yet.
        """
        if retirement := self._retirement:
            self._guarded(lambda: retirement.check(aftermath, nodes_final=nodes_final))
        if self.spec.present or not retirement:
            self._guarded(lambda: self._guard.judge(self.plan, aftermath, nodes_final=nodes_final))

    def begin(self) -> None:
        """Send the plan's first write ahead of `apply`, so that EKS works while the group waits for a thread."""
        if self._wait and not self.context.check_mode:
            self._guarded(self._announce, self._begin)

    def apply(self, aftermath: Aftermath) -> None:
        """Send the plan's steps, wait if the task waits, and drain a group that has to go. Check mode only predicts."""
        if self.context.check_mode:
            self._guarded(self._predict)
            return
        with self.context.deadline.interrupts.undo_block() if self._retirement else nullcontext():
            self._guarded(self._announce, lambda: self._apply(aftermath))

    def keep(self, reason: str) -> None:
        """Give up the plan, and fail with this reason."""
        self.plan, self.error = GroupPlan(self.plan.before), self.error or NodereadyError(reason)

    def result(self) -> Json:
        """Return the group's return value, and add its warnings to `context`."""
        health, lines = self._waiter.health, self._lines()
        predicted = self.context.check_mode and not self.error
        retirement = [self._retirement.report] if self._retirement else []
        reports = [self._workloads, self._preflight, *retirement, self._guard.clearance.report]
        for line in warnings_of(self.spec.name, reports, health, failed=bool(self.error)):
            self.context.warn(line)
        if self._waiter.group and health and health.nodes is None and not self.error:
            self.context.warn(self._scope.why_unchecked())
        result = {
            **describe(self.plan.after if predicted else self._described(), health),
            "nodegroup_name": self.spec.name,
            "cluster_name": self._scope.name,
            "plan": lines,
            "findings": findings_of([*([health.report] if health else ()), *reports]),
            "checks": [check for report in reports for check in report.checks_result()],
        }
        if lines and self.changed:
            result["diff"] = self.plan.diff(self.spec.name, lines, self.removed if self.spec.present else None)
        return result

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _apply(self, aftermath: Aftermath) -> None: ...

    def _predict(self) -> None:
        self._predicted = bool(self._lines())

    def _before_first_write(self) -> None:
        pauses = self._retirement.pauses if self._retirement else []
        # Ansible shows warnings only when the task ends, by which time the nodes are gone.
        for line in (*self._preflight.warning_lines(), *self._guard.clearance.report.warning_lines(), *pauses):
            self.context.progress(f"{self.spec.name}: {line}")

    def _described(self) -> Json | None:
        return self._waiter.group

    def _lines(self) -> list[str]:
        return list(self.plan.lines)

    def _clearance_for(self, step: Step) -> Clearance:
        return self._guard.clearance_for(step, self._waiter.group)

    def _announce(self) -> None:
        if not self._announced:
            self._announced = True
            self._before_first_write()

    def _import_key(self) -> None:
        if self.spec.ssh_public_key:
            import_key_pair(self._scope.aws, self._scope.name, self.spec)

    def _delete(self, *, wait: bool, before_attempt: Callable[[], None] = lambda: None) -> None:
        if self.plan.does(DELETE) and not self._writer.deleted:
            self._writer.delete(self.plan.steps[0], before_attempt)
        if wait and self._waiter.group:
            self._waiter.until_gone()

    def _guarded(self, *phases: Callable[[], object]) -> None:
        try:
            for phase in () if self.error else phases:
                phase()
        except Exception as raised:
            error = self.error = as_failure(raised)
            if isinstance(error, WorkloadsNotReady):
                self._workloads = build_report([Check.of("workloads", error.findings)])
            error.args = ("\n".join(filter(None, [str(error), *self._advice(error)])),)

    def _advice(self, error: NodereadyError) -> Iterator[str]:
        if isinstance(error, UpdateFailed) and "PodEvictionFailure" in error.codes:
            # What the task chose to ignore is now the cause.
            yield from replace(self._guard.clearance.report, ignored=frozenset()).warning_lines()
            yield "To replace the nodes regardless of disruption budgets, set force: true."
        if isinstance(error, WaitTimeout) and self._waiter.health:
            yield self._waiter.health.report.explain()
        if self._retirement and not self.context.check_mode and not self._writer.deleted:
            yield self._retirement.undo()
