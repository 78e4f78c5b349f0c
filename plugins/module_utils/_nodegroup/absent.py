"""A node group that the task deletes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .._core.context import Context
from .._core.findings import WARNING
from .._core.report import Report
from .._core.steps import Step
from .._core.values import Json
from .._core.writes import Clearance
from .converge import GroupConvergence
from .plan.steps import GroupPlan, deletion
from .replace.aftermath import Aftermath
from .replace.retirement import Retirement
from .scope import Scope
from .spec.nodegroup import BatchOptions, NodegroupSpec


class AbsentGroup(GroupConvergence):
    """Deletes a group. With `purged_for`, the listed groups that it is not among, its nodes are drained first."""

    def __init__(
        self,
        context: Context,
        scope: Scope,
        spec: NodegroupSpec,
        options: BatchOptions,
        purged_for: Collection[str] | None = None,
    ) -> None:
        super().__init__(context, scope, spec, options)
        self._purged_for = purged_for

    @property
    def removed(self) -> Json | None:
        """The live group."""
        return self.plan.before

    def _prepare(self) -> None:
        live, spec, scope = self._waiter.read(), self.spec, self._scope
        self.plan = GroupPlan(live, (deletion(live),) if live and live["status"] != "DELETING" else ())
        if live and (kept := self._purged_for) is not None:
            self._retirement = Retirement(self.context, scope, live, kept, spec.drain, spec.ignore, purge=True)
        if scope.exists:
            # A failed eksctl stack outlives the group. That is worth a warning, but the group itself is absent.
            left_behind = scope.watch.group(spec.name, spec.ignore).look(None).report.errors
            self._preflight = Report(findings=tuple(replace(each, severity=WARNING) for each in left_behind))

    def _begin(self) -> None:
        if not self._retirement:
            self._delete(wait=False)

    def _apply(self, aftermath: Aftermath) -> None:
        if self._retirement:
            self._retirement.close(aftermath)
            self._retirement.drain()
            self._delete(wait=self._wait, before_attempt=self._retirement.drain)
        else:
            self._delete(wait=self._wait)

    def _lines(self) -> list[str]:
        return [*(self._retirement.pauses if self._retirement and self.plan.steps else ()), *self.plan.lines]

    def _clearance_for(self, step: Step) -> Clearance:
        return self._retirement.clearance if self._retirement else super()._clearance_for(step)
