"""Each case on the real node. Those marked `main` are the ones that `make test-long` runs."""

import pytest

from .failures import FAILURES
from .successes import SUCCESSES
from .verdicts import assert_named

MAIN = {
    *("no-probe", "two-crashes-of-a-set", "init-awaits-database", "token-not-found"),
    *("crash-after-4-seconds", "missing-command", "liveness-kills", "root-image", "missing-tag"),
}

pytestmark = pytest.mark.timeout(1800)


def each_of(cases):
    listed = [pytest.param(x, id=x.name, marks=[pytest.mark.main] if x.name in MAIN else []) for x in cases]
    listed.sort(key=lambda each: -each.values[0].seconds)  # As they set off.
    return pytest.mark.parametrize("case", listed)


@each_of(SUCCESSES)
def test_a_slow_success_is_left_to_finish(trials, case):
    result = trials[case.name]().release
    assert not result["failed"] and result["status"]["status"] == "deployed", result["msg"]


@each_of(FAILURES)
def test_a_failure_is_named_by_the_release_the_gate_and_the_doctor(trials, case):
    trial = trials[case.name]()
    if case.refused:
        assert trial.refusal["failed"] and not trial.refusal["changed"], trial.refusal["msg"]
        assert trial.refusal["findings"][0]["code"] == case.refused, trial.refusal["msg"]
    assert trial.release["failed"] and trial.release["status"]["status"] == "failed", trial.release["msg"]
    assert_named(case, trial.release["findings"])
    assert not trial.gate["verified"]
    told = [each for each in trial.gate["findings"] if each["code"] == "release_failing"]
    assert any(case.evidence in each["message"] and case.fix in each["remedy"] for each in told), trial.gate["findings"]
    own = [each for each in trial.doctor["findings"] if f"/{case.name}/" in each["object"] + each["message"]]
    assert any(case.evidence in each["message"] for each in own), own
