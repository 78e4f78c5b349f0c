import random
from dataclasses import replace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.findings import (
    CONVERGING,
    ERROR,
    PERMANENT,
    WARNING,
    Check,
    Finding,
)
from ansible_collections.nodeready.aws.plugins.module_utils._core.report import Ages, build_report


def made(code, severity=ERROR, grace=CONVERGING, causes=(), name="Thing/kube-system/one"):
    return Finding(code, severity, name, "Broken.", "Fix it.", grace, tuple(causes))


def report(*findings, **options):
    return build_report([Check.of("all", findings)], **options)


def test_the_cause_of_an_error_is_an_error_and_comes_first():
    cause = made("cause", WARNING, PERMANENT)
    result = report(made("symptom", causes=[cause]), cause)
    assert [(each.code, each.severity) for each in result.findings] == [("cause", ERROR), ("symptom", ERROR)]
    assert result.permanently_failed


def test_a_symptom_that_looks_permanent_is_waited_for_while_its_cause_converges():
    assert not report(made("symptom", grace=PERMANENT, causes=[made("cause")])).permanently_failed


@pytest.mark.parametrize("name", [None, "one", "kube-system/one", "thing/kube-system/one", " Thing/kube-system/one "])
def test_ignoring_a_cause_accepts_what_only_it_causes(name):
    result = report(made("symptom", causes=[made("cause")]), ignore=[{"code": "cause", "object": name}])
    assert (result.ready, result.verified, result.warning_lines()) == (True, False, [])


def test_ignoring_one_of_two_causes_or_another_object_accepts_nothing():
    symptom = made("symptom", causes=[made("first"), made("second")])
    assert [each.code for each in report(symptom, ignore=[{"code": "first"}]).errors] == ["second", "symptom"]
    assert not report(made("cause"), ignore=[{"code": "cause", "object": "ne"}]).ready


def test_ignoring_a_mere_warning_leaves_the_verdict_verified():
    assert report(made("risk", WARNING), ignore=[{"code": "risk"}]).verified


def test_a_grace_runs_only_while_the_finding_stands():
    ages, checks = Ages(), [Check.of("all", [made("injecting", grace=20)])]
    permanently_failed = [
        build_report(seen, ages=ages.update(seen, now)).permanently_failed
        for seen, now in ((checks, 0), (checks, 19), ([], 19.5), (checks, 21), (checks, 41))
    ]
    assert permanently_failed == [False, False, False, False, True]


def test_thousands_of_findings_are_grouped():
    listed = report(*(made("pinned", WARNING, name=f"Pod/a/{index}") for index in range(5000))).findings_result()
    assert (len(listed), listed[-1]["object"]) == (11, "4990 more objects")


@pytest.mark.parametrize("seed", range(50))
def test_any_web_of_causes_even_with_loops_gives_an_ordered_report_with_a_root(seed):
    draw = random.Random(seed)
    plain = [made(f"code{index}", draw.choice([ERROR, WARNING])) for index in range(8)]
    result = report(*(each.because(draw.sample(plain, draw.randrange(3))) for each in plain))
    assert len(result.findings) == 8
    assert result.ready == all(each.severity == WARNING for each in plain)
    assert result.ready or not result.errors[0].causes
    position = {each.key: index for index, each in enumerate(result.errors)}
    assert all(position[cause.key] < position[each.key] for each in result.errors for cause in each.causes)


def test_the_result_says_of_each_check_and_finding_where_it_stands():
    broken, doubted = made("a"), made("b", name="Thing/two")
    checks = [Check.of("first", [broken]), Check.of("second", [doubted]), Check("third", skipped="Denied.")]
    built = build_report(checks, [{"code": "b"}])
    assert [tuple(each.values()) for each in built.checks_result()] == [
        *(("first", "failed", ""), ("second", "passed", ""), ("third", "skipped", "Denied."))
    ]
    found = built.findings_result()
    assert [(each["check"], each["ignored"]) for each in found] == [("first", False), ("second", True)]


def test_the_text_gives_roots_with_their_fix_and_then_their_effects():
    root, line = made("root"), "[{}] Thing/kube-system/one: Broken.".format
    assert report(root).explain() == f"{line('root')}\n  Fix: Fix it."
    assert report(made("effect", causes=[root])).explain().endswith(f"Fix it.\nAs a result:\n  - {line('effect')}")
    doubt = made("doubt", WARNING)
    assert report(made("effect", WARNING, causes=[doubt])).warning_lines() == [f"{line('doubt')} Fix: Fix it."]


def test_what_is_certain_comes_before_what_may_pass_and_errors_before_warnings():
    passing = made("passing")
    built = report(made("doubt", WARNING), made("effect", causes=[passing]), passing, made("certain", grace=PERMANENT))
    order = ["certain", "passing", "effect", "doubt"]
    assert [each.code for each in built.findings] == [each["code"] for each in built.findings_result()] == order
    assert built.permanent == {made("certain").key}


@pytest.mark.parametrize("severities", [(ERROR, WARNING), (WARNING, ERROR)])
def test_of_two_findings_on_one_object_the_graver_counts(severities):
    assert not report(*(made("a", each) for each in severities)).ready


def test_findings_with_a_common_cause_are_one_unless_ignored():
    alike = [replace(made("a", name=f"Thing/{name}"), common="same") for name in "xyz"]
    found = report(*alike, ignore=[{"code": "a", "object": "z"}]).findings_result()
    assert [(each["object"], each["message"]) for each in found] == [
        *(("Thing/x", "Broken. The same holds for Thing/y."), ("Thing/z", "Broken."))
    ]
