import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.plan.scaling_group_tags import (
    PARTS,
    tag_change,
    tags_for,
)

NODE = "k8s.io/cluster-autoscaler/node-template/"
GROUP = {
    "nodegroupName": "gpu",
    "capacityType": "SPOT",
    "diskSize": 80,
    "labels": {"team": "ml"},
    "taints": [{"key": "gpu", "effect": "NO_SCHEDULE"}],
    "tags": {"Cost": "1", "nodeready.aws/name": "gpu", "alpha.eksctl.io/x": "y"},
}
ALWAYS = {"Cost": "1", f"{NODE}label/team": "ml", f"{NODE}taint/gpu": ":NoSchedule"}
FROM_ZERO = {
    f"{NODE}label/eks.amazonaws.com/nodegroup": "gpu",
    f"{NODE}label/eks.amazonaws.com/capacityType": "SPOT",
    f"{NODE}resources/ephemeral-storage": "80G",
}


@pytest.mark.parametrize(
    ("minimum", "parts", "tags"),
    [(1, PARTS, ALWAYS), (0, PARTS, ALWAYS | FROM_ZERO), (0, {"tags"}, {"Cost": "1"}), (0, (), {})],
)
def test_the_tags_that_a_group_calls_for(minimum, parts, tags):
    assert tags_for({**GROUP, "scalingConfig": {"minSize": minimum}}, parts) == tags


def test_a_given_tag_wins_over_a_derived_one():
    own = {f"{NODE}label/team": "other"}
    assert tags_for({**GROUP, "tags": own}, {"labels"}) == own


def test_only_what_the_group_gave_is_removed_and_never_what_eks_relies_on():
    before = dict.fromkeys(
        ("goes", f"{NODE}label/a", "k8s.io/cluster-autoscaler/enabled", "kubernetes.io/cluster/ci"), ""
    )
    change = tag_change({**before, "theirs": "", "same": "1"}, {**before, "gone": ""}, {"same": "1", "new": "2"})
    assert (change.put, change.remove) == ({"new": "2"}, ["goes", f"{NODE}label/a"])
