"""Updates on an EKS whose reads lag behind its writes."""

from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.errors import AwsNotFound
from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.report import Report
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._core.writes import Clearance
from ansible_collections.nodeready.aws.plugins.module_utils._health.group_watch import GroupHealth
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.plan.planner import GroupPlanner
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.nodegroup import Defaults
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.watch.waiter import GroupWaiter
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.writer import Writer

from ..clock import FakeClock
from .builders import group_spec, live


def upgrade(update_shows_at=0, version_shows_at=0):
    """The writes made. An autoscaler shrinks the group while it rolls."""
    clock, writes = FakeClock(), []

    def call(service, operation, **request):
        if operation != "DescribeUpdate":
            writes.append(operation)
        elif clock.now() < update_shows_at:
            raise AwsNotFound("eks:DescribeUpdate", "ResourceNotFoundException", "No update found")
        return {"update": {"id": "update-1", "status": "Successful"}}

    def describe(name):
        version = "1.34" if clock.now() >= version_shows_at else "1.33"
        return live(version=version, scalingConfig={"minSize": 1, "maxSize": 20, "desiredSize": 5})

    watch = SimpleNamespace(look=lambda group: GroupHealth(None, Report(), ""))
    scope = SimpleNamespace(
        name="ci",
        cluster={"version": "1.34"},
        aws=SimpleNamespace(call=call),
        watch=SimpleNamespace(group=lambda name, ignore: watch),
        describe=describe,
    )
    run = scope.aws.context = Context(Deadline(600, clock))
    waiter = GroupWaiter(run, scope, "general")
    waiter.group = live()
    writer = Writer(run, scope, waiter, lambda step: Clearance())
    writer.update(GroupPlanner(run, scope, group_spec(version="1.34"), Defaults()), wait=True)
    return writes


@pytest.mark.parametrize("lag", ["update_shows_at", "version_shows_at"])
def test_a_roll_that_shows_late_is_sent_once(lag):
    assert upgrade(**{lag: 5}) == ["UpdateNodegroupVersion"]


def test_an_update_that_never_shows_fails():
    with pytest.raises(AwsNotFound):
        upgrade(update_shows_at=600)
