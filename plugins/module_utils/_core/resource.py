"""What the driver needs to know about one kind of thing that it converges."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from math import inf
from typing import Generic, NamedTuple, TypeVar

from .errors import Conflict, ServiceError, TransientError
from .steps import Plan, Step
from .values import Json
from .wait import Pending
from .writes import Clearance

Live = TypeVar("Live")
# Waits for the operation that a step has started, and raises if that fails.
Follow = Callable[[], None]
# How long reads may miss a new resource.
NEW_RESOURCE_SECONDS = 20.0
LOST_WRITE_SECONDS = 2.0


class State(Enum):
    """Tells whether a resource can take an update now."""

    IDLE = auto()
    BUSY = auto()
    DELETING = auto()


class Status(NamedTuple):
    """Pairs a state with the service's own word for it, such as UPDATING."""

    state: State = State.IDLE
    text: str = ""


class Resource(ABC, Generic[Live]):
    """Reads, plans and writes one thing that a task wants present or absent. The driver does the rest."""

    # How messages name it, such as 'add-on coredns'.
    subject: str
    present: bool = True
    unseen_seconds = NEW_RESOURCE_SECONDS
    # For its writes that delete or replace, unless the task's preflight judges those.
    clearance = Clearance()

    @abstractmethod
    def read(self) -> Live | None:
        """Return what exists, or None. Also fetch whatever else `plan` needs."""

    @abstractmethod
    def plan(self, live: Live | None) -> Plan:
        """Return the steps from `live` to what is wanted. Raise InputError if there is no way."""

    @abstractmethod
    def send(self, step: Step, live: Live | None) -> Follow | None:
        """Make the step's call. If that starts an operation, return what waits for it."""

    @abstractmethod
    def result(self, live: Live | None, plan: Plan) -> Json:
        """Return the task's return values, apart from `changed`, `changes` and `diff`."""

    def status(self, live: Live) -> Status:
        """Return whether an operation is under way."""
        return Status()

    def progress(self, live: Live, *, final: bool) -> Pending | None:
        """Say what an operation under way is waiting for.

        With `final`, no step is left: it may then raise if that will never come, or return None to wait no longer.
        """
        return Pending(f"{self.subject}: {self.status(live).text}")

    def health(self, live: Live, *, touched: bool) -> Pending | None:
        """Judge an idle resource at the end of a wait: raise if it has failed, or return Pending to wait on.

        `touched` is false if the task has neither started nor joined an operation.
        """
        return None

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        """Return for how long a step that is still needed is sent again after this error."""
        return inf if isinstance(error, (Conflict, TransientError)) else 0.0

    def lost_seconds(self, step: Step) -> float:
        """Return for how long a step whose reply was lost is looked for before it is sent again."""
        return LOST_WRITE_SECONDS

    def summary(self, live: Live | None, plan: Plan) -> str:
        """Return one line for a plan that has steps."""
        verb = "delete" if not self.present else "update" if plan.before else "create"
        return f"{verb} {self.subject}" + (f" ({', '.join(plan.lines)})" if verb == "update" else "")
