"""A node group that the task creates or updates."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._aws.errors import AwsDenied, AwsError
from .._core.context import Context, Reporter
from .._core.errors import InputError, NodereadyError
from .._core.findings import Check, Finding
from .._core.report import Report, build_report
from .._core.text import counted
from .._core.values import Json
from .._kube.records import Node
from .converge import GroupConvergence
from .plan.planner import GroupPlanner
from .plan.scaling_group_tags import PARTS, stated_parts
from .plan.steps import CREATE, DELETE, ROLL, GroupPlan
from .recreation import Recreation
from .replace.aftermath import Aftermath
from .replace.marks import CORDON, is_marked, lift
from .replace.retirement import Retirement
from .scaling_group import ScalingGroupTags
from .scope import Scope
from .spec.nodegroup import BatchOptions, NodegroupSpec
from .spec.scaling import desired_size
from .template.leftovers import delete_leftovers
from .watch.roll import RollWatch
from .watch.verdict import FAILED, is_broken, serves
from .watch.waiter import GroupBroken

# Before each new attempt at a group that failed on its service-linked role. Together they outlast IAM's lag.
_SERVICE_ROLE_PAUSES = (2.0, 10.0, 30.0, 80.0)


class PresentGroup(GroupConvergence):
    """Creates or updates a group, and retires the one that it replaces."""

    def __init__(self, context: Context, scope: Scope, spec: NodegroupSpec, options: BatchOptions) -> None:
        super().__init__(context, scope, spec, options)
        self._recreation = Recreation(self.context, scope, spec, options, self._planner, self._waiter)
        self._roll, self._defaults = RollWatch(self.context, scope, spec), options.defaults
        self._tags = ScalingGroupTags(self.context, scope, spec.name)
        # The plan's lines for what goes before its steps, and whether the marks of an unfinished drain were lifted.
        self._first_lines: list[str] = []
        self._lifted = False
        self._was_unhealthy = False
        # Whether this task created the group. None until it has tried.
        self._created: bool | None = None

    @property
    def changed(self) -> bool:
        """Whether anything was written, or would be."""
        return super().changed or self._tags.changed or self._lifted

    @property
    def removed(self) -> Json | None:
        """The live group that `replaces` names."""
        return self._retirement.old if self._retirement else None

    @property
    def serves(self) -> bool:
        """Whether the group, as last seen, is healthy and at its desired size, so can take other groups' pods."""
        group, health = self._waiter.group, self._waiter.health
        return bool(not self.error and group and health and serves(group, health))

    def may_gain_capacity(self) -> bool:
        """Return whether the task may still give the group nodes, labels or taints that change where pods fit."""
        if self.plan.does(CREATE) or (self.plan.updates and not self.plan.evicting_taints):
            return True
        self._guarded(self._waiter.observe)
        return not self.serves or bool(self._marked_nodes())

    def refuse(self, finding: Finding) -> None:
        """Refuse the plan for a reason that lies outside the group, unless that is ignored."""
        checks = [*self._preflight.checks, Check.of("replaces", [finding])]
        self._guarded(lambda: self._require(build_report(checks, self.spec.ignore)))

    def close_predecessor(self, aftermath: Aftermath) -> None:
        """Check again that the group can take over, and cordon the one that it replaces."""
        if retirement := self._retirement:
            self._guarded(self._require_serving, lambda: retirement.close(aftermath))

    def retire_predecessor(self) -> None:
        """Drain and delete the group that it replaces."""
        if retirement := self._retirement:
            self._guarded(lambda: retirement.finish(self._require_serving))

    def await_workloads(self) -> None:
        """Wait for the workloads that a roll moved. Call it when all groups are done, as their rolls move pods too."""
        if self._wait and not self.context.check_mode:
            self._guarded(self._roll.await_workloads)

    def _prepare(self) -> None:
        live, spec, scope = self._waiter.read(), self.spec, self._scope
        self.plan = GroupPlan(live)
        old = scope.describe(spec.replaces) if spec.replaces else None
        if old:
            whole = self._planner.own.described(old)
            self._retirement = Retirement(self.context, scope, whole, [spec.name], spec.drain, spec.ignore, purge=False)
        if live and live["status"] not in (*FAILED, "DELETING") and not self._recreation.cannot_come_up(live):
            self.plan = self._planner.update(live)
            self._tags.plan(self._planner.own.described(live), self.plan.after or {}, stated_parts(spec))
        else:
            self.plan = GroupPlan(live, (*self._recreation.deletion_first(live), self._planner.create(old)))
        if old and spec.succeeds and spec.blue_green and self.plan.does(CREATE):
            self._first_lines += self._reasons_to_succeed(old)
        if self.plan.steps:
            self._require(self._planner.preflight(self.plan, old))

    def _reasons_to_succeed(self, old: Json) -> list[str]:
        quiet = replace(self.context, reporter=Reporter(self.context.progress))
        planner = GroupPlanner(quiet, self._scope, replace(self.spec, name=old["nodegroupName"]), self._defaults)
        reasons = [] if planner.immutable_changes(old) else planner.roll_reasons(old)
        return [f"update {' and '.join(reasons)}, by blue/green"] if reasons else []

    def _marked_nodes(self) -> list[Node]:
        """Return the nodes, as last seen, that a killed drain has left marked, although the group is now to stay."""
        nodes = (self._waiter.health.nodes if self._waiter.health else None) or ()
        # While it takes over, the marks that keep its nodes are in use.
        return [node for node in nodes if (CORDON.label in node.labels if self._retirement else is_marked(node))]

    def _give_up_drain(self) -> None:
        if nodes := self._marked_nodes():
            self._first_lines.append(f"lift the marks of an unfinished drain from {counted(len(nodes), 'node')}")
            if not self.context.check_mode:
                self._lifted = bool(lift(self._scope.watch.kube, self.spec.name))

    def _require(self, preflight: Report) -> None:
        self._preflight = preflight
        if not preflight.ready:
            what = "created" if self.plan.does(CREATE) else "updated"
            raise InputError(f"Node group {self.spec.name} would fail, so it was not {what}.\n{preflight.explain()}")

    def _before_first_write(self) -> None:
        super()._before_first_write()
        self._was_unhealthy = self.plan.updates and not self._waiter.observe().report.ready
        size = desired_size(self.plan.before or {})
        if self.plan.does(ROLL) and 0 < size <= desired_size(self.plan.after or {}):
            self._roll.before_roll(self._guard.clearance.report)

    def _begin(self) -> None:
        if self.plan.does(DELETE):
            self._delete(wait=False)
        elif not self.plan.does(CREATE):
            self._writer.begin_update(self._planner)
        elif self._waiter.group is None:
            self._created = self._create()

    def _create(self) -> bool:
        """Send the creation. A template that only serves the defaults is dropped if the caller may not use it."""
        own = self._planner.own
        try:
            return self._writer.create(self.plan.steps[-1])
        except AwsError as error:
            denied = isinstance(error, AwsDenied) and "ec2:" in f"{error.action} {error.detail}"
            if not (own.draft and own.optional and (denied or "not authorized to launch" in error.detail)):
                raise
            own.do_without(error)
        delete_leftovers(self.context, self._scope.aws, self._scope.name, self.spec.name)
        self.plan = GroupPlan(self.plan.before, (*self.plan.steps[:-1], self._planner.create(self.removed)))
        return self._writer.create(self.plan.steps[-1])

    def _predict(self) -> None:
        waiter, updating = self._waiter, self.plan.updates
        if waiter.group and not self.plan.does(CREATE) and not self._scope.expected:
            health = waiter.observe()
            is_hopeless = self._wait and health.report.permanently_failed and not updating
            if is_hopeless or is_broken(health, being_updated=updating):
                raise waiter.broken()
            self._give_up_drain()
        super()._predict()

    def _apply(self, aftermath: Aftermath) -> None:
        # First, since only the group as it is now says which tags are to go.
        self._tags.apply()
        for pause in _SERVICE_ROLE_PAUSES:
            try:
                self._converge()
                return
            except GroupBroken:
                failed = self._waiter.group
                if not self._recreation.lacked_service_role(failed):
                    raise
            self.context.progress(f"{self.spec.name}: EKS cannot assume its new service-linked role yet")
            self.context.deadline.sleep(pause)
            steps = (*self._recreation.deletion_first(failed), self._planner.create(self.removed))
            self.plan, self._created = GroupPlan(self.plan.before, steps), None
        self._converge()

    def _converge(self) -> None:
        waiter = self._waiter
        updating = self.plan.updates
        if self.plan.does(CREATE) and self._created is None:
            self._delete(wait=True)
            # Another run may have got there first, and then its group is converged instead.
            self._created = waiter.group is None and self._create()
        if not self._created:
            self._writer.update(self._planner, wait=self._wait)
        if tuple(self._writer.sent) != self.plan.steps:
            # Some of the plan was in flight already, or was overtaken by what was.
            self.plan = replace(self.plan, steps=tuple(self._writer.sent))
        if self.changed:
            self._scope.watch.forget()
        if self._wait:
            waiter.until_healthy(just_updated=self._was_unhealthy)
        elif is_broken(waiter.observe(), being_updated=updating):
            raise waiter.broken()
        self._give_up_drain()
        if self.plan.does(CREATE) and (group := self._described()):
            tags = ScalingGroupTags(self.context, self._scope, self.spec.name)
            tags.plan(group, group, PARTS)
            tags.apply()

    def _require_serving(self) -> None:
        self._scope.watch.forget()
        group = self._waiter.read()
        health = self._waiter.observe()
        if not self.serves or health.nodes is None:
            state = health.status if group else "it does not exist"
            raise NodereadyError(
                f"Node group {self.spec.name} cannot take over yet ({state}).\n{health.report.explain()}".strip()
            )

    def _described(self) -> Json | None:
        """Return the group as last seen, with the settings of its own template unless they cannot be read."""
        group = self._waiter.group
        with suppress(NodereadyError):
            return group and self._planner.own.described(group)
        return group

    def _lines(self) -> list[str]:
        retirement = self._retirement.lines if self._retirement and self._wait else ()
        return [*self._first_lines, *self.plan.lines, *self._tags.lines, *retirement]
