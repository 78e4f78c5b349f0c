"""Runs the checks that come before a write, and turns what they find into warnings or a refusal."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar

from .context import Context
from .errors import InputError, ServiceError
from .findings import Check, Finding
from .parallel import parallel_map
from .report import Ignore, Report, build_report

Checks = dict[str, Callable[[], Iterable[Finding]]]
# Whether the task goes on without the answer to the read that is being made.
IS_OPTIONAL: ContextVar[bool] = ContextVar("is_optional", default=False)


def run_checks(checks: Checks, *, for_losses: bool = False) -> list[Check]:
    """Run the checks at the same time. One whose reads fail is marked as skipped, with the reason.

    Such reads are soon given up, unless the checks look `for_losses`.
    """

    def run_one(name: str) -> Check:
        IS_OPTIONAL.set(not for_losses)  # In this thread alone.
        found: list[Finding] = []
        try:
            # One by one, so that what was found before a denied read still counts.
            for finding in checks[name]():
                found.append(finding)
        except ServiceError as error:
            return Check(name, tuple(found), skipped=str(error))
        return Check(name, tuple(found))

    return parallel_map(run_one, list(checks))


def enforce(context: Context, checks: Checks, ignore: Ignore, refusal: str) -> Report:
    """Run the checks, and warn of their warnings and of each that was skipped.

    An error that is not ignored raises InputError: the sentence `refusal`, then each finding with its way out.
    """
    return enforce_made(context, build_report(run_checks(checks), ignore), refusal)


def enforce_made(context: Context, report: Report, refusal: str) -> Report:
    """Warn and raise as `enforce` does, for checks that have been run."""
    for line in (*report.warning_lines(), *skipped_lines(report)):
        context.warn(line)
    if not report.ready:
        raise InputError(f"{refusal}\n{report.explain()}", findings=report.findings_result())
    return report


def skipped_lines(report: Report) -> list[str]:
    """Return a sentence for each check that was skipped, with the reason."""
    return [f"The check {check.name} was skipped. {check.skipped}" for check in report.checks if check.skipped]
