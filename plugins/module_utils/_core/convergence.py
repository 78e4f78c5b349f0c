"""Takes one resource through its plan, whatever other runs, lost replies and lagging reads do meanwhile."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .context import Context
from .diffs import about
from .errors import NodereadyError, NotFound, ServiceError, TransientError
from .resource import Follow, Resource, State
from .steps import Effect, Plan, Step
from .values import Json
from .wait import AWS_POLL_SECONDS, Deadline, Pending, wait_for
from .writes import Clearance

R = TypeVar("R", bound=Resource[Any])
T = TypeVar("T")

# How long reads may go on showing a resource's old settings after an update.
OLD_SETTINGS_SECONDS = 60.0


class Convergence(Generic[R]):
    """Takes one resource to its wanted state. The constructor reads and plans, and only `apply` writes.

    `plan` always holds the steps that were sent, followed by those still to send.
    """

    def __init__(self, context: Context, resource: R) -> None:
        self.resource = resource
        self.live = resource.read()
        self.plan: Plan = resource.plan(self.live)
        self.sent: list[Step] = []
        self._clearance = Clearance()
        self._context = context
        self._stale = self._touched = False
        self._exists = resource.present and not self.plan.has(Effect.CREATE)
        self._unanswered: Step | None = None
        self._failing_since: float | None = None
        self._new = self._lost = context.deadline.anew(0)

    @property
    def changed(self) -> bool:
        """Whether anything was written, or in check mode would be. A write whose reply was lost counts."""
        return bool(self.plan.steps if self._context.check_mode else self.sent or self._unanswered)

    def result(self) -> Json:
        """Return the resource's return values, with `changes` and, if there are any, `diff`."""
        sides = {"before": self.plan.before, "after": self.plan.after}
        diff = {"diff": about(self.resource.subject, sides)} if self.plan.steps else {}
        return {**self.resource.result(self.live, self.plan), "changes": self.plan.lines, **diff}

    def apply(self, clearance: Clearance, recheck: Callable[[], Clearance], *, wait: bool) -> None:
        """Send the steps in order. With `wait`, return only when the resource is well, or gone.

        `clearance` is the preflight's. `recheck` judges the steps that a new plan has added, and raises to refuse them.
        """
        subject, self._clearance = self.resource.subject, clearance
        while self._remaining:
            if started := self._wait(subject, lambda: self._start_next(recheck)):
                more_operations = any(step.effect is not Effect.EDIT for step in self._remaining[1:])
                self._finish(*started, wait=wait or more_operations)
        if wait:
            self._wait(f"{subject} to be {'ACTIVE' if self.resource.present else 'deleted'}", self._settle)
        elif self._stale:
            self._wait(subject, self._read, self._context.deadline.anew(self.resource.unseen_seconds))

    @property
    def _remaining(self) -> tuple[Step, ...]:
        return self.plan.steps[len(self.sent) :]

    def _start_next(self, recheck: Callable[[], Clearance]) -> tuple[Step, Follow | None] | Pending | None:
        """Send the next step if the resource can take it. Return None if the plan has changed instead."""
        step = self._remaining[0]
        if (self._failing_since is not None or self._obstacle(step)) and not self._plan_again(step, recheck):
            return None
        if obstacle := self._obstacle(step):
            self._touched = True
            return obstacle
        try:
            with self._clearance.sending(), self.resource.clearance.sending():
                return step, self.resource.send(step, self.live)
        except ServiceError as error:
            if isinstance(error, NotFound) and step.effect in (Effect.REMOVE, Effect.DELETE):
                return step, None
            now = self._context.deadline.clock.now()
            since = self._failing_since = now if self._failing_since is None else self._failing_since
            if error.maybe_applied:
                self._unanswered, self._lost = step, self._context.deadline.within(self.resource.lost_seconds(step))
            if not self._plan_again(step, recheck):
                return None
            if now - since >= self.resource.retry_seconds(step, error):
                raise
            return Pending(f"{self.resource.subject}: {error}")

    def _obstacle(self, step: Step) -> Pending | None:
        """Return what must pass before the step can be sent, or None if it can be sent now."""
        subject = self.resource.subject
        if step is self._unanswered and not self._lost.expired:
            return Pending(f"{subject}: looking whether {step.operation} was applied")
        if self.live is None or step.effect not in (Effect.CREATE, Effect.UPDATE):
            return None
        busy = step.effect is Effect.CREATE or self.resource.status(self.live).state is not State.IDLE
        return self.resource.progress(self.live, final=False) if busy else None

    def _plan_again(self, step: Step, recheck: Callable[[], Clearance]) -> bool:
        """Read, and replace the remaining steps with what is needed now. Return whether `step` is still the next."""
        self._read()
        known, fresh = [each.call for each in self.plan.steps], self.resource.plan(self.live)
        # A lagging read may ask again for what was sent.
        needed = [each for each in fresh.steps if each.call not in known[: len(self.sent)]]
        if needed and needed[0].call == step.call:
            return True
        if step is self._unanswered and step.call not in [each.call for each in needed]:
            self._note_sent(step)
        self._failing_since = None
        self._exists = self.resource.present and not fresh.has(Effect.CREATE)
        self.plan = Plan(self.plan.before if self.sent else fresh.before, fresh.after, (*self.sent, *needed))
        if any(each.call not in known for each in needed):
            self._clearance = recheck()
        return False

    def _note_sent(self, step: Step) -> None:
        self.sent.append(step)
        self._stale, self._unanswered, self._failing_since = True, None, None
        self._touched |= step.effect is not Effect.EDIT
        if step.effect is Effect.CREATE:
            self._exists, self._new = True, self._context.deadline.anew(self.resource.unseen_seconds)

    def _finish(self, step: Step, follow: Follow | None, *, wait: bool) -> None:
        """Wait until reads show what a step has done, so that the next is judged on that."""
        self._note_sent(step)
        subject, deadline = self.resource.subject, self._context.deadline

        def shown() -> Pending | None:
            self._read()
            if step.call in [each.call for each in self.resource.plan(self.live).steps]:
                return Pending(f"{subject}: AWS reported success in {step.summary}, but shows the old settings")
            return None

        if step.effect is Effect.CREATE:
            self._wait(subject, self._read, deadline.anew(self.resource.unseen_seconds))
        elif step.effect is Effect.UPDATE and wait:
            if follow:
                follow()
            self._wait(subject, shown, deadline.within(OLD_SETTINGS_SECONDS))

    def _read(self) -> None:
        """Read the resource. One that the task relies on must not vanish, or it would be created anew."""
        subject, live = self.resource.subject, self.resource.read()
        if self._exists and live is None and not self._new.expired:
            raise TransientError(f"The new {subject} is not listed yet.")
        if self._exists and (live is None or self.resource.status(live).state is State.DELETING):
            raise NodereadyError(f"The {subject} was deleted while this task was waiting for it.")
        self.live, self._stale = live, False

    def _settle(self) -> Pending | None:
        """Poll the resource after its last step. Return None once it is gone or healthy, and raise if it has failed."""
        if self._stale:
            self._read()
        self._stale = True
        if self.live is None:
            return None
        status = self.resource.status(self.live)
        if status.state is not State.IDLE:
            self._touched = True
            return self.resource.progress(self.live, final=True)
        waiting = Pending(f"{self.resource.subject}: {status.text}")
        return self.resource.health(self.live, touched=self._touched) or (None if self.resource.present else waiting)

    def _wait(self, what: str, poll: Callable[[], T | Pending], deadline: Deadline | None = None) -> T:
        context = self._context
        return wait_for(what, poll, deadline or context.deadline, interval=AWS_POLL_SECONDS, progress=context.progress)
