import random

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._role.groups import (
    over_defaults,
    template_defaults,
    with_tags,
)

from .builders import role_spec

DEFAULTS = {"instance_types": ["m7i.large"], "root_volume": {"size": 80, "type": "gp3"}, "labels": {"team": "a"}}


def test_mappings_are_merged_and_lists_replaced():
    own = {"name": "a", "instance_types": "c7i.large", "root_volume": {"size": 200}, "labels": "tier=web"}
    assert over_defaults(own, DEFAULTS) == {
        "name": "a",
        "instance_types": ["c7i.large"],
        "root_volume": {"size": 200, "type": "gp3"},
        "labels": {"team": "a", "tier": "web"},
    }


@pytest.mark.parametrize(
    ("own", "defaults", "left"),
    [
        ({"launch_template": {"name": "mine"}}, {"root_volume": {"size": 80}, "disk_size": 40}, {}),
        ({"disk_size": 50}, {"root_volume": {"size": 80, "iops": 4000}}, {"root_volume": {"iops": 4000}}),
        ({"root_volume": {"size": 50}}, {"disk_size": 80}, {}),
        ({"node_role": "arn"}, {"iam": {"policies": ["X"]}}, {}),
        ({"zones": ["us-east-2a"]}, {"subnets": ["subnet-1"]}, {}),
        ({"scaling_config": {"desired_size": 1}}, {"scaling_config": {"initial_size": 2}}, {}),
        ({"state": "absent"}, DEFAULTS, {}),
    ],
)
def test_a_default_gives_way_to_what_it_would_clash_with(own, defaults, left):
    assert over_defaults(own, defaults) == {**left, **own}


def test_a_group_keeps_all_that_it_states_whatever_the_defaults():
    rng = random.Random(15)
    pool = {**DEFAULTS, "disk_size": 30, "node_role": "arn", "zones": ["a"], "launch_template": {"name": "t"}}
    for _round in range(200):
        own, defaults = (dict(rng.sample(list(pool.items()), rng.randrange(len(pool)))) for _side in "ab")
        merged = over_defaults(own, defaults)
        assert own.items() <= merged.items() and over_defaults(merged, defaults) == merged


def test_shared_tags_go_beneath_an_entrys_own_and_never_purge_by_themselves():
    shared = {"cost": "1", "team": "a"}
    assert with_tags({"name": "a"}, shared) == {"name": "a", "tags": shared, "purge_tags": False}
    assert with_tags({"resource_tags": {"team": "b"}}, shared) == {"tags": {"cost": "1", "team": "b"}}
    assert with_tags({"state": "absent"}, shared) == {"state": "absent"}


def test_the_roles_own_marks_in_eks_tags_stay_on_the_cluster():
    assert role_spec(tags={"nodeready.aws/created-by": "role", "cost": 1}).tags == {"cost": "1"}


def test_only_its_own_clusters_get_the_hardened_template():
    assert template_defaults({}, owned=False) == {}
    assert template_defaults({"a": "b"}, owned=False) == {"instance_tags": {"a": "b"}}
    assert template_defaults({}, owned=True)["root_volume"] == {"type": "gp3", "encrypted": True}


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"nodegroup_defaults": {"name": "a"}}, "eks_nodegroup_defaults is not valid: name belongs to one group"),
        ({"nodegroup_defaults": {"root_volumes": {}}}, "Did you mean root_volume?"),
        ({"nodegroups": [{"name": "a", "node_role": "x", "iam": {"policies": "X"}}]}, "node_role names another"),
        ({"node_policies": "X", "node_role_arn": "arn:aws:iam::111122223333:role/n"}, "which the role never changes"),
    ],
)
def test_a_mistake_is_named_by_its_variable(variables, cause):
    with pytest.raises(InputError) as refused:
        role_spec(**variables)
    assert cause in str(refused.value)
