import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kube.objects import ReleaseRevision
from ansible_collections.nodeready.aws.plugins.module_utils._readiness.helm import check_release
from ansible_collections.nodeready.aws.plugins.module_utils._readiness.report import build_report
from ansible_collections.nodeready.aws.plugins.module_utils._readiness.snapshot import Snapshot, Wanted


def judged(age, *statuses):
    revisions = tuple(ReleaseRevision(index, status, 0.0) for index, status in enumerate(statuses, 1))
    return build_report([check_release(Snapshot(now=age, revisions=revisions), Wanted(release_name="app"))])


@pytest.mark.parametrize("statuses", [(), ("deployed",), ("pending-install", "deployed"), ("deployed", "failed")])
def test_only_the_latest_revision_can_be_stuck(statuses):
    assert judged(9999, *statuses).ready


def test_a_helm_that_may_still_be_running_is_waited_for():
    assert (judged(30, "pending-install").ready, judged(30, "pending-install").hopeless) == (False, False)


def test_an_old_pending_upgrade_is_permanent_and_rolls_back_to_the_last_good_revision():
    report = judged(7200, "superseded", "deployed", "failed", "pending-upgrade")
    assert report.hopeless
    assert "made 2 hours ago, is pending-upgrade" in report.explain()
    assert "helm -n default rollback app 2" in report.explain()
