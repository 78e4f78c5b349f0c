import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._doctor.checks.recurring import recurs
from ansible_collections.nodeready.aws.plugins.module_utils._kube.objects import Event


@pytest.mark.parametrize(
    ("count", "lasted", "silent", "expected"),
    [
        *((3, 60, 0, True), (2, 60, 0, False), (9, 59, 0, False), (10, 0, 0, True)),
        *((10, 0, 599, True), (10, 0, 600, False), (10, 900, 899, True), (10, 900, 900, False)),
        *((10, 9000, 1199, True), (10, 9000, 1200, False)),
    ],
)
def test_when_a_warning_still_recurs(count, lasted, silent, expected):
    assert recurs(Event("Failed", "1", "", count, last_seen=lasted), lasted + silent) is expected


def test_what_a_budget_says_during_a_drain_is_routine():
    assert not recurs(Event("UnmanagedPods", "1", "", 10, last_seen=60), 60)
