"""What `require_verified` makes of a ready cluster. Pure."""

from __future__ import annotations

from dataclasses import replace

from .._core.findings import ERROR, PERMANENT, Finding
from .._core.report import Report
from .summary import unverified_reasons


def demand_verified(report: Report, ref: str) -> Report:
    """Add an error for the object `ref`, unless the report is verified or only ignored warnings keep it from that."""
    warnings = {each.key for check in report.checks for each in check.findings if each.severity != ERROR}
    left_open = [each for each in report.findings if each.undecided and each.key not in report.ignored & warnings]
    if not left_open and not report.gaps:
        return report
    message = f"It is ready, but require_verified is set. {unverified_reasons(report)}"
    remedy = " ".join(dict.fromkeys(each.remedy for each in left_open[:5])) or "Let the gate make that check."
    return replace(report, findings=(Finding("not_verified", ERROR, ref, message, remedy, PERMANENT), *report.findings))
