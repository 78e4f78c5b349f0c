import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.aftermath import Aftermath
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.moves import Move
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.spreads import blocking_spreads

from .builders import evictable

SPREAD = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}


@pytest.mark.parametrize(
    ("pods", "surge", "groups", "changed", "blocks"),
    [
        (3, 1, "old old", {}, True),
        (2, 1, "old old", {}, False),
        (3, 2, "old old", {}, False),
        (3, 1, "old", {}, False),
        (3, 0, "old", {}, True),
        (3, 1, "old old other", {}, False),
        (3, 1, "old old new", {}, True),
        (3, 1, "old old", {"maxSkew": 2}, False),
        (3, 1, "old old", {"nodeTaintsPolicy": "Honor"}, False),
        (3, 1, "old old", {"whenUnsatisfiable": "ScheduleAnyway"}, False),
        (3, 1, "old old", {"topologyKey": "zone"}, False),
    ],
)
def test_two_new_nodes_take_max_skew_pods_each_while_an_old_one_is_empty(pods, surge, groups, changed, blocks):
    spread = {**SPREAD, "labelSelector": {"matchLabels": {"app": "web"}}, **changed}
    moving = [evictable(topologySpreadConstraints=[spread])] * pods
    nodes = [Node(name, {"eks.amazonaws.com/nodegroup": name}) for name in groups.split()]
    aftermath = Aftermath({"old"}, planned=[{"nodegroupName": "new", "scalingConfig": {"desiredSize": 2}}])
    assert bool(list(blocking_spreads(moving, {moving[0].pod.owner: Move(surge)}, nodes, "old", aftermath))) == blocks
