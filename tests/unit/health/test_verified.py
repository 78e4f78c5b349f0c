import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.findings import (
    ERROR,
    PERMANENT,
    WARNING,
    Check,
    Finding,
)
from ansible_collections.nodeready.aws.plugins.module_utils._core.report import build_report
from ansible_collections.nodeready.aws.plugins.module_utils._health.verified import demand_verified


def found(severity, name="a", **more):
    return Finding("doubt", severity, f"Pod/{name}", f"{name} is in doubt.", f"Look at {name}.", **more)


@pytest.mark.parametrize(
    ("check", "ignore", "passes"),
    [
        (Check.of("a", []), None, True),
        (Check.of("a", [found(WARNING)]), None, True),
        (Check.of("a", [found(WARNING, undecided=True)]), None, False),
        (Check.of("a", [found(WARNING, undecided=True)]), [{"code": "doubt"}], True),
        (Check.of("a", [found(ERROR)]), [{"code": "doubt"}], False),
        (Check("a", skipped="Denied."), None, False),
        (Check("a", skipped="Denied.", bears_on_install=False), None, True),
    ],
)
def test_what_was_left_open_is_an_error(check, ignore, passes):
    report = build_report([check], ignore)
    assert report.ready and demand_verified(report, "Cluster/ci").ready is passes


@pytest.mark.parametrize(
    ("check", "cause", "remedy"),
    [
        (Check("quota", skipped="Denied."), "Denied.", "Let the gate make that check."),
        (
            Check.of("a", [found(WARNING, x, undecided=True) for x in "abcdef"]),
            "doubt",
            " ".join(f"Look at {x}." for x in "abcde"),
        ),
    ],
)
def test_the_error_comes_first_and_says_what_was_left_open(check, cause, remedy):
    report = build_report([check])
    first, *others = demand_verified(report, "Cluster/ci").findings
    assert (first.code, first.object, first.remedy, first.grace) == ("not_verified", "Cluster/ci", remedy, PERMANENT)
    assert cause in first.message and tuple(others) == report.findings
