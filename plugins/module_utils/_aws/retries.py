"""Decides when botocore sends a request again. Its own rules ignore deadlines, and resend writes that have no token."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from .._core.wait import Deadline, retry_pause
from .errors import AwsBusy, AwsUnreachable, from_exception, from_reply

BUSY_SECONDS = 90.0
UNREACHABLE_SECONDS = 20.0
# For a call that the task can do without.
OPTIONAL_BUSY_SECONDS = 1.5
# For any read of a check that is otherwise skipped.
CHECK_SECONDS = 8.0
# A connection that broke had been made, so even a call that gives up on a service out of reach is sent again.
_BROKEN_SECONDS = 5.0
# These only make something new. Any other write needs a clearance.
_CREATIONS = ("Add", "Allocate", "Attach", "Authorize", "Create", "Enable", "Import", "Tag")
_READS = ("BatchGet", "Describe", "Get", "List", "Simulate")


@dataclass
class Retries:
    """Holds the time limits of one call. Clients are shared, so each call leaves its own in CURRENT for their hook."""

    action: str
    deadline: Deadline
    started: float
    unreachable_seconds: float
    busy_seconds: float = BUSY_SECONDS
    # Whether any attempt so far may have been carried out.
    maybe_applied: bool = False

    def allow(self, error: Exception | None) -> bool:
        """Return whether there is time left to try again after this error."""
        limit = self.unreachable_seconds if isinstance(error, AwsUnreachable) else self.busy_seconds
        if isinstance(error, AwsUnreachable) and error.maybe_applied:
            limit = max(limit, min(_BROKEN_SECONDS, self.busy_seconds))
        in_time = not self.deadline.expired and self.deadline.clock.now() - self.started < limit
        return in_time and isinstance(error, (AwsBusy, AwsUnreachable))

    def failure(self, error: Exception) -> Exception:
        """Return the failure that ends the call. Throttling or a refused connection leaves earlier attempts open."""
        failure = from_exception(error, self.action)
        if self.maybe_applied and isinstance(failure, (AwsBusy, AwsUnreachable)):
            failure.maybe_applied = True
        return failure


CURRENT: ContextVar[Retries] = ContextVar("retries")


def is_read(operation: str) -> bool:
    """Return whether an operation's name shows that it changes nothing."""
    return operation.startswith(_READS)


def is_harmless(operation: str) -> bool:
    """Return whether an operation's name shows that it deletes and replaces nothing."""
    return operation.startswith((*_READS, *_CREATIONS))


def needs_retry(operation: Any, attempts: int, response: Any, caught_exception: Any, **_rest: Any) -> int | None:
    """Pause and return 0 to have the same request sent again, with the same idempotency token.

    A write without a token is not resent if it may have been applied. Its caller has to look first.
    """
    retries, error = CURRENT.get(), None
    if caught_exception:
        error = from_exception(caught_exception, retries.action)
    elif response[0].status_code >= 300:
        error = from_reply(response[1], retries.action)
    members = operation.input_shape.members.values() if operation.input_shape else ()
    repeatable = is_read(operation.name) or any(member.metadata.get("idempotencyToken") for member in members)
    retries.maybe_applied |= getattr(error, "maybe_applied", False)
    if not retries.allow(error) or (retries.maybe_applied and not repeatable):
        return None
    retries.deadline.sleep(retry_pause(attempts))
    return 0
