"""The one rule for writes that delete or replace, and the clearance without which no client sends one.

A feature declares each kind of such a write as a Write, with what goes along with it. `judge` looks for those things,
and refuses each that it finds. docs/reference/writes.md lists every Write.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from .checks import Checks, enforce_made, run_checks
from .context import Context
from .errors import NodereadyError
from .findings import ERROR, Check
from .report import Ignore, Report, build_report

_CLEARED: ContextVar[frozenset[str]] = ContextVar("cleared", default=frozenset())


@dataclass(frozen=True)
class Write:
    """Describes one kind of write that deletes, replaces or cannot be undone."""

    # As their clients name them: 'eks:DeleteAddon', 'DELETE pods', 'PATCH *' for any kind, or 'helm uninstall'.
    calls: tuple[str, ...]
    # For the docs: what in a task asks for it, and what it does to the thing that the task names.
    asked_by: str
    effect: str
    # What else can go with it, by finding code: data, or anything that the task does not name.
    losses: Mapping[str, str] = field(default_factory=dict)


class Unjudged(NodereadyError):
    """A client was asked for a write that no clearance covers."""


@dataclass(frozen=True)
class Clearance:
    """Holds the calls that may be sent, and the report on what goes with them."""

    calls: frozenset[str] = frozenset()
    report: Report = field(default_factory=Report)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Let the clients send these calls, in the block and in the threads that it starts."""
        token = _CLEARED.set(_CLEARED.get() | self.calls)
        try:
            yield
        finally:
            _CLEARED.reset(token)


def require_cleared(call: str) -> None:
    """Raise Unjudged unless a clearance covers the call. Each client asks this of all but reads and creations."""
    if not {call, f"{call.partition(' ')[0]} *"} & _CLEARED.get():
        raise Unjudged(
            f"{call} was not sent, as nothing has judged what goes with it. This is a fault in nodeready.aws: please "
            "report it."
        )


def verdict(writes: Iterable[Write], checks: Iterable[Check], ignore: Ignore) -> Clearance:
    """Apply the rule: a loss is an error, whatever its check says. The calls are cleared if no error is left. Pure."""
    writes = tuple(writes)
    losses = {code for write in writes for code in write.losses}
    strict = (
        replace(check, findings=tuple(replace(x, severity=ERROR) if x.code in losses else x for x in check.findings))
        for check in checks
    )
    report = build_report(strict, ignore)
    return Clearance(frozenset(call for write in writes for call in write.calls if report.ready), report)


def judge(context: Context, writes: Iterable[Write], checks: Checks, ignore: Ignore, refusal: str) -> Clearance:
    """Run the checks that look for what goes with these writes, and any others. Warn and raise as `enforce` does."""
    writes = tuple(writes)
    clearance = verdict(writes, run_checks(checks, for_losses=any(each.losses for each in writes)), ignore)
    enforce_made(context, clearance.report, refusal)
    return clearance


def as_named(*writes: Write) -> Clearance:
    """Return the clearance for writes that take nothing but what the task names."""
    if any(write.losses for write in writes):
        raise ValueError("A write that can lose something has to be judged.")
    return verdict(writes, (), None)
