"""Keeps any autoscaler from adding nodes to a group that is being drained, by lowering its maximum size."""

from __future__ import annotations

from ..._aws.errors import AwsError
from ..._aws.held_sizes import SIZES_TAG, own_sizes, remembered_sizes
from ..._aws.lookup import find_nodegroup
from ..._aws.writes import follow_update, write_eks
from ..._core.context import Context
from ..._core.writes import as_named
from ..plan.planner import GroupPlanner
from ..plan.steps import CONFIGURE, UNTAG
from ..scope import Scope
from ..spec.nodegroup import Defaults, Hold, NodegroupSpec
from ..watch.verdict import SETTLED
from ..watch.waiter import GroupBroken, GroupWaiter, UpdateFailed
from ..writer import Writer
from ..writes import HOLD_MAXIMUM

_UNDO_SECONDS = 20.0


def cap(context: Context, scope: Scope, name: str) -> bool:
    """Hold the group's maximum at its present size. Return whether anything was written."""
    waiter = GroupWaiter(context, scope, name)
    writer = Writer(context, scope, waiter, lambda step: as_named(HOLD_MAXIMUM))
    try:
        if (group := waiter.read()) and group["status"] in (*SETTLED, "UPDATING"):
            writer.update(GroupPlanner(context, scope, NodegroupSpec(name, hold=Hold.CAPPED), Defaults()), wait=True)
    except (AwsError, GroupBroken, UpdateFailed) as error:
        # A broken group must still be replaceable, and the drain takes the nodes that are added.
        context.warn(f"An autoscaler may add nodes to {name} while it is drained, as its max_size stays. {error}")
    return writer.changed


def uncap(scope: Scope, name: str) -> None:
    """Give the group its maximum back, even after an interrupt or a timeout."""
    aws = scope.aws.in_region(scope.aws.region, scope.aws.context.deadline.for_undoing(_UNDO_SECONDS))
    group = find_nodegroup(aws, scope.name, name)
    if group is None or remembered_sizes(group).keys() != {"maxSize"}:
        return
    if (most := own_sizes(group)["maxSize"]) != group["scalingConfig"]["maxSize"] or group["status"] == "UPDATING":
        with as_named(HOLD_MAXIMUM).sending():
            reply = write_eks(
                aws, CONFIGURE, clusterName=scope.name, nodegroupName=name, scalingConfig={"maxSize": most}
            )
        # Until it has succeeded, only the tag knows the maximum.
        update = {"name": scope.name, "nodegroupName": name, "updateId": reply["update"]["id"]}
        follow_update(aws, f"node group {name}", "giving its max_size back", update)
    write_eks(aws, UNTAG, resourceArn=group["nodegroupArn"], tagKeys=[SIZES_TAG])
