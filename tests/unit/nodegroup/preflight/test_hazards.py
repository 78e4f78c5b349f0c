from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import NODEGROUP_LABEL, Node
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.preflight.hazards import Hazards
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.aftermath import Aftermath

from ..builders import codes, live

NODES = [
    Node("managed", {NODEGROUP_LABEL: "general"}, provider_id="aws:///us-east-2a/i-managed"),
    Node("own-1", provider_id="aws:///us-east-2a/i-1"),
    Node("own-2", provider_id="aws:///us-east-2a/i-2"),
    Node("fargate", {"eks.amazonaws.com/compute-type": "fargate"}),
]


def shared_role(roles, others=(), planned=()):
    """Check the group whose role is `nodes`. `roles` gives each instance's role, and `others` are live groups."""
    groups = {each["nodegroupName"]: each for each in (live(), *others)}
    scope = SimpleNamespace(
        group_pods=lambda name: SimpleNamespace(all_nodes=lambda: NODES),
        account=SimpleNamespace(
            instances_with_role=lambda role, ids: {each for each in ids if roles.get(each) == role}
        ),
        group_names=lambda: list(groups),
        describe=groups.get,
    )
    return list(Hazards(scope, live()).shared_role(Aftermath({"general", "leaving"}, planned=planned)))


SHARED = {"i-managed": "nodes", "i-1": "nodes", "i-2": "other"}


@pytest.mark.parametrize(
    "others",
    [
        [],
        [live(nodegroupName="leaving")],
        [live(nodegroupName="b", status="DELETING")],
        [live(nodegroupName="b", nodeRole="arn:aws:iam::123456789012:role/b")],
    ],
)
def test_self_managed_nodes_that_would_lose_their_access_are_named(others):
    found = shared_role(SHARED, others)
    assert codes(found) == [("node_role_shared", "error")]
    assert found[0].message.startswith("The self-managed node own-1 has the role of node group general. Deleting")


def test_a_role_that_only_managed_nodes_use_or_that_another_group_keeps_is_not_lost():
    assert shared_role({"i-managed": "nodes", "i-1": "other", "i-2": "other"}) == []
    assert shared_role(SHARED, others=[live(nodegroupName="b")]) == []
    assert shared_role(SHARED, planned=[live(nodegroupName="green")]) == []
