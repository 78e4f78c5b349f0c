"""What the doctor finds is wrong, or too young to judge. Pure."""

from __future__ import annotations

from dataclasses import replace

from .._core.findings import ERROR, PERMANENT, WARNING, Finding

# Until then, what has not failed outright is taken to be starting. It is helm's default timeout.
STARTING_SECONDS = 300
_TOO_YOUNG = "TooYoung"


def error(code: str, ref: str, message: str, remedy: str) -> Finding:
    """Return an error of a running cluster."""
    return Finding(code, ERROR, ref, message, remedy, PERMANENT)


def too_young(finding: Finding) -> Finding:
    """Return the finding as one that may yet pass. It is not reported, but names its object in the first line."""
    return replace(finding, severity=WARNING, reason=_TOO_YOUNG, causes=())


def unless_young(finding: Finding, age: float) -> Finding:
    """Return the finding, as one that may yet pass if what it tells of has not lasted for long."""
    return finding if age > STARTING_SECONDS else too_young(finding)


def is_young(finding: Finding) -> bool:
    """Return whether the finding may yet pass."""
    return finding.reason == _TOO_YOUNG
