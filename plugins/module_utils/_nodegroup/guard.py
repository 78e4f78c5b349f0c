"""Judges what goes with one group's own writes, and keeps the clearance for them."""

from __future__ import annotations

from dataclasses import replace

from .._core.checks import run_checks, skipped_lines
from .._core.context import Context
from .._core.errors import InputError
from .._core.steps import Step
from .._core.values import Json
from .._core.writes import Clearance, as_named, verdict
from .plan.steps import CONFIGURE, CREATE, DELETE, ROLL, GroupPlan
from .preflight.hazards import Hazards
from .replace.aftermath import Aftermath
from .scope import Scope
from .spec.nodegroup import NodegroupSpec
from .spec.scaling import desired_size
from .writes import CONFIGURE_GROUP, DELETE_GROUP, RECREATE_GROUP, ROLL_GROUP

_WRITES = {CONFIGURE: CONFIGURE_GROUP, ROLL: ROLL_GROUP, DELETE: DELETE_GROUP}


class Guard:
    """Refuses a plan that would take along what the task does not name. A drain has a guard of its own."""

    def __init__(self, context: Context, scope: Scope, spec: NodegroupSpec) -> None:
        self.clearance = Clearance()
        self._context, self._scope, self._spec = context, scope, spec
        self._aftermath = Aftermath()

    def judge(self, plan: GroupPlan, aftermath: Aftermath, *, nodes_final: bool) -> None:
        """Raise InputError for a loss that is not ignored."""
        self._aftermath = aftermath
        if plan.before is None or plan.does(CREATE):
            return
        checks = Hazards(self._scope, plan.before).of_plan(plan, self._spec, aftermath, nodes_final=nodes_final)
        writes = [write for operation, write in _WRITES.items() if plan.does(operation)]
        if plan.does(ROLL) and not plan.evicting_taints and desired_size(plan.after or {}) >= desired_size(plan.before):
            # A change of labels beside a roll ends no node, so it does not make a budget's passing state a loss.
            writes = [replace(write, losses=ROLL_GROUP.losses) for write in writes]
        self.clearance = verdict(writes, run_checks(checks, for_losses=True), self._spec.ignore)
        report = self.clearance.report
        for line in skipped_lines(report) if desired_size(plan.before) else ():
            self._context.warn(line)
        if not report.ready:
            what = "deleted" if plan.does(DELETE) else "updated"
            raise InputError(f"Node group {self._spec.name} was not {what}.\n{report.explain()}")

    def clearance_for(self, step: Step, group: Json | None) -> Clearance:
        """Return the clearance for a step. One that has become needed since the plan was judged is judged now."""
        if step.operation == DELETE and self._spec.present:
            return as_named(RECREATE_GROUP)
        if step.operation in _WRITES and not self.clearance.calls.issuperset(_WRITES[step.operation].calls):
            self.judge(GroupPlan(group, (step,)), self._aftermath, nodes_final=False)
        return self.clearance
