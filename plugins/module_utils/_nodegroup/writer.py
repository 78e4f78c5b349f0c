"""Sends a group's steps to EKS, one at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .._aws.errors import AwsBusy, AwsConflict, AwsError, AwsNotFound, AwsUnreachable
from .._aws.writes import write_eks
from .._core.context import Context
from .._core.errors import NodereadyError, ServiceError, WaitTimeout
from .._core.steps import Step
from .._core.values import Json
from .._core.wait import AWS_POLL_SECONDS, Pending, retry, wait_for
from .._core.writes import Clearance
from .plan.planner import GroupPlanner
from .plan.steps import CONFIGURE, CREATE, DELETE, ROLL, TAG, UNTAG
from .scope import Scope
from .spec.launch_templates import UNWRITTEN
from .template.own import OwnTemplate
from .watch.verdict import BUSY
from .watch.waiter import CATCH_UP_SECONDS, GroupWaiter, UpdateFailed

_UPDATE_TYPES = {CONFIGURE: "ConfigUpdate", ROLL: "VersionUpdate"}
_MOST_REPEATS = 2


class Writer:
    """Sends one node group's writes, and sends them again while EKS is busy. `sent` lists those that EKS took.

    The draft of the group's `own` template is written just before the request that names it. `before_launch` runs
    before that, and before a creation.
    """

    def __init__(
        self,
        context: Context,
        scope: Scope,
        waiter: GroupWaiter,
        clearance_for: Callable[[Step], Clearance],
        own: OwnTemplate | None = None,
        before_launch: Callable[[], None] = lambda: None,
    ) -> None:
        self._context, self._scope, self._waiter, self._own = context, scope, waiter, own
        self._name, self._before_launch = waiter.name, before_launch
        self._clearance_for = clearance_for
        self.sent: list[Step] = []
        self.changed = False
        self._unanswered: Step | None = None
        self._begun: tuple[Step, Json] | None = None

    @property
    def deleted(self) -> bool:
        """Whether the last step that was sent deleted the group."""
        return bool(self.sent) and self.sent[-1].operation == DELETE

    def create(self, step: Step) -> bool:
        """Create the group. Return False if it existed, made by another run or by an attempt whose reply was lost."""

        def attempt() -> bool | Pending:
            try:
                self._waiter.group = self._send(step)["nodegroup"]
            except AwsConflict as error:
                if self._waiter.read() is None:
                    return Pending(f"{self._name}: {error.detail}")
                self.changed = True
                self.sent.append(step)
                return False
            return True

        return self._until_accepted(attempt)

    def delete(self, step: Step, before_attempt: Callable[[], None] = lambda: None) -> None:
        """Ask EKS to delete the group. `before_attempt` runs just before each attempt, and raises to keep the group."""

        def attempt() -> bool | Pending:
            if self._unanswered and (self._waiter.read() or {"status": "DELETING"})["status"] == "DELETING":
                self.sent.append(step)
                return True
            before_attempt()
            try:
                self._waiter.group = self._send(step)["nodegroup"]
            except AwsNotFound:
                self._waiter.group = None
            except AwsConflict as error:
                group = self._waiter.read()
                if group and group["status"] != "DELETING":
                    return Pending(f"{self._name}: {error.detail}")
            self.changed = True
            return True

        self._until_accepted(attempt)

    def begin_update(self, planner: GroupPlanner) -> None:
        """Send the first update if the group is idle. `update` waits for it, and sends the rest."""
        group = self._waiter.group
        steps = planner.update(group).steps if group and group["status"] not in BUSY else ()
        if steps and (reply := self._send_unless_busy(steps[0])) is not None:
            self._begun = steps[0], reply

    def update(self, planner: GroupPlanner, *, wait: bool) -> None:
        """Send updates until none is needed. Plan again before each, since an autoscaler or another run may act."""
        waiter = self._waiter
        if self._begun:
            self._confirm(planner, *self._begun)
        if wait and waiter.group and waiter.group["status"] == "UPDATING":
            self._join(planner)
        while waiter.group and (steps := planner.update(waiter.group).steps):
            step = steps[0]
            if self.sent.count(step) == _MOST_REPEATS:
                raise NodereadyError(f"Something keeps undoing this in node group {self._name}: {step.summary}.")
            if step.operation in _UPDATE_TYPES and waiter.group["status"] in BUSY:
                if self._join(planner):
                    continue
                self._context.warn(f"Run the task again once the nodes of {self._name} are Ready, to {step.summary}.")
                return
            reply = self._send_unless_busy(step)
            if reply is None:
                continue
            if "update" in reply and len(steps) == 1 and not wait:
                waiter.group = {**(waiter.read() or waiter.group), "status": "UPDATING"}
                return
            self._confirm(planner, step, reply)

    def _confirm(self, planner: GroupPlanner, step: Step, reply: Json) -> None:
        if "update" in reply:
            self._waiter.until_updated(reply["update"]["id"])
        if "scalingConfig" in step.request:
            # It was enforced. An autoscaler that has moved it since is not fought.
            planner.spec = replace(planner.spec, scaling=replace(planner.spec.scaling, desired=None))

        def shown(group: Json) -> bool:
            left = planner.update(group)
            again = [each for each in left.steps if each.operation == step.operation]
            # Someone else may have changed another setting meanwhile.
            return not again or (step.operation != ROLL and _settings(step).isdisjoint(_settings(again[0])))

        self._waiter.until_shown(shown, step.summary)

    def _join(self, planner: GroupPlanner) -> bool:
        try:
            return self._waiter.until_idle()
        except UpdateFailed as error:
            group = self._waiter.read()
            needed = planner.update(group).steps if group else ()
            # An update of a kind that is still needed was most likely this task's, from an earlier run.
            if any(_UPDATE_TYPES.get(step.operation) == error.kind for step in needed):
                raise
            self._context.warn(str(error))
            return self._waiter.until_idle()

    def _send_unless_busy(self, step: Step) -> Json | None:
        """Return None, after reading the group again, if EKS is busy or the reply was lost."""
        try:
            return self._send(step)
        except (AwsConflict, AwsBusy, AwsUnreachable) as error:
            if self._context.deadline.expired:
                raise WaitTimeout(
                    f"Timed out waiting for node group {self._name} to take an update: {error}"
                ) from error
        self._context.deadline.sleep(AWS_POLL_SECONDS)
        self._waiter.read()
        return None

    def _until_accepted(self, attempt: Callable[[], bool | Pending]) -> bool:
        what = f"EKS to take the request for node group {self._name}"
        return wait_for(
            what, attempt, self._context.deadline, interval=AWS_POLL_SECONDS, progress=self._context.progress
        )

    def _send(self, step: Step) -> Json:
        clearance = self._clearance_for(step)
        if step.operation in (TAG, UNTAG):
            named = {"resourceArn": (self._waiter.group or {})["nodegroupArn"]}
        else:
            named = {"clusterName": self._scope.name, "nodegroupName": self._name}
        request, is_new = step.request, step.request.get("launchTemplate", {}).get("version") == UNWRITTEN
        if is_new or step.operation == CREATE:
            self._before_launch()
        if is_new and self._own:
            request = {**request, "launchTemplate": self._own.publish()}
        try:
            with clearance.sending():
                reply = retry(
                    lambda: write_eks(self._scope.aws, step.operation, **named, **request),
                    self._context.deadline,
                    lambda error: CATCH_UP_SECONDS if is_new and _misses_template(error) else 0.0,
                )
        except ServiceError as error:
            if error.maybe_applied:
                self.changed, self._unanswered = True, step
            raise
        self.changed, self._unanswered = True, None
        self.sent.append(step)
        for line in step.lines:
            self._context.progress(f"{self._name}: {line}")
        return reply


def _misses_template(error: Exception) -> bool:
    """Return whether EKS says that a template, its version or its security group is not there, as when EC2 lags."""
    detail = error.detail.lower() if isinstance(error, AwsError) else ""
    is_missing = any(words in detail for words in ("not be found", "not found", "does not exist"))
    return is_missing and ("launch template" in detail or "security group" in detail)


def _settings(step: Step) -> set[str]:
    """Return each value that a step sends, with its place in the request."""
    members = {name: value if isinstance(value, dict) else {"": value} for name, value in step.request.items()}
    return {repr((name, *setting)) for name, value in members.items() for setting in value.items()}
