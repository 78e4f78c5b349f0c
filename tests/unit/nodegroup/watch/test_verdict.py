from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.findings import (
    CONVERGING,
    ERROR,
    PERMANENT,
    Check,
    Finding,
)
from ansible_collections.nodeready.aws.plugins.module_utils._core.report import build_report
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.watch.verdict import (
    is_broken,
    is_done,
    lacked_service_role,
    serves,
)

LACKING = {"message": "EKS was unable to assume the service-linked role."}


def health(*codes, ready=2, total=2, grace=CONVERGING):
    report = build_report([Check.of("group", [Finding(code, ERROR, "Nodegroup/a", "", "", grace) for code in codes])])
    return SimpleNamespace(report=report, ready_nodes=ready, nodes=None if total is None else [None] * total)


@pytest.mark.parametrize(
    ("status", "seen", "is_serving", "done"),
    [
        ("ACTIVE", health(), True, True),
        ("DEGRADED", health(ready=3, total=3), True, True),
        ("ACTIVE", health(ready=0, total=None), True, True),
        ("ACTIVE", health(ready=1), False, True),
        ("ACTIVE", health("nodes_not_ready"), False, False),
        ("UPDATING", health(ready=1), False, False),
        ("CREATING", health(), False, False),
        ("CREATING", health(ready=0, total=None), False, False),
        ("CREATING", health(ready=1, total=1), False, False),
        ("CREATING", health(ready=1), False, True),
    ],
)
def test_when_a_group_of_two_serves_and_when_its_wait_ends(status, seen, is_serving, done):
    group = {"status": status, "scalingConfig": {"desiredSize": 2}}
    assert (serves(group, seen), is_done(group, seen)) == (is_serving, done)


@pytest.mark.parametrize(
    ("seen", "broken", "also_in_an_update"),
    [
        (health(), False, False),
        (health("nodegroup_failed", "webhook_deadlock"), True, True),
        (health("nodegroup_degraded"), True, False),
        (health("nodegroup_degraded", "webhook_deadlock"), False, False),
        (health("launch_failed"), False, False),
        (health("launch_failed", grace=PERMANENT), True, False),
        (health("cni_missing", grace=PERMANENT), False, False),
    ],
)
def test_what_fails_a_task_that_does_not_wait(seen, broken, also_in_an_update):
    assert (is_broken(seen), is_broken(seen, being_updated=True)) == (broken, also_in_an_update)


@pytest.mark.parametrize(
    ("members", "may_go"),
    [
        ({}, True),
        ({"status": "DEGRADED"}, False),
        ({"resources": {"autoScalingGroups": [{"name": "a"}]}}, False),
        ({"health": {"issues": [LACKING, {"code": "NodeCreationFailure"}]}}, False),
        ({"health": {"issues": []}}, False),
    ],
)
def test_only_a_group_that_never_had_an_instance_is_made_anew_unasked(members, may_go):
    assert lacked_service_role({"status": "CREATE_FAILED", "health": {"issues": [LACKING]}, **members}) is may_go
    assert not lacked_service_role(None) and not lacked_service_role({"status": "CREATE_FAILED"})
