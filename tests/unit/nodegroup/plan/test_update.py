import copy
import random

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws.results import as_result
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.plan.create import creation
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.plan.update import plan_update
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.images import Machine

from ....support.nodegroups import assert_converged, random_options
from ..builders import ROLE, group_spec, live, on_template, template, validated

CLUSTER_VERSION = "1.35"
CONFIGURE, ROLL = "UpdateNodegroupConfig", "UpdateNodegroupVersion"
GPU = {"key": "gpu", "value": "a", "effect": "NO_SCHEDULE"}
NEXT = {"id": "lt-1", "version": "2"}


def calls(group, read_template=None, **options):
    return [
        (step.operation, validated(step)) for step in plan_update(group_spec(**options), group, read_template).steps
    ]


def test_omitted_options_leave_everything_alone():
    group = on_template(labels={"a": "b"}, taints=[GPU], tags={"c": "d"}, nodeRepairConfig={"enabled": True})
    assert calls(group) == []


def test_a_new_label_does_not_touch_the_size():
    assert calls(live(), labels={"myKey": "v"}) == [(CONFIGURE, {"labels": {"addOrUpdateLabels": {"myKey": "v"}}})]


@pytest.mark.parametrize(
    ("sizes", "sent"),
    [
        ({"min_size": 1, "max_size": 20, "initial_size": 2}, None),
        ({"max_size": 30}, {"maxSize": 30}),
        ({"min_size": 15}, {"minSize": 15, "desiredSize": 15}),
        ({"max_size": 5}, {"maxSize": 5, "desiredSize": 5}),
        ({"min_size": 0, "desired_size": 0}, {"minSize": 0, "desiredSize": 0}),
    ],
)
def test_only_sizes_that_change_are_sent(sizes, sent):
    assert calls(live(), scaling_config=sizes) == ([(CONFIGURE, {"scalingConfig": sent})] if sent else [])


@pytest.mark.parametrize(("sizes", "omitted"), [({"desired_size": 0}, "min_size"), ({"min_size": 21}, "max_size")])
def test_a_size_outside_the_live_range_names_the_bound_to_set(sizes, omitted):
    with pytest.raises(InputError, match=f"{omitted} is the live group's, so set it too"):
        calls(live(), scaling_config=sizes)


def test_keys_of_aws_and_eksctl_survive_a_purge():
    keys = {"alpha.eksctl.io/nodegroup-name": "g", "mine": "x"}
    assert calls(live(labels=keys, tags={**keys, "aws:cloudformation:stack-id": "s"}), labels={}, tags={}) == [
        ("UntagResource", {"tagKeys": ["mine"]}),
        (CONFIGURE, {"labels": {"removeLabels": ["mine"]}}),
    ]


def test_without_purging_nothing_is_removed():
    group = live(labels={"a": "b"}, tags={"a": "b"}, taints=[GPU])
    assert calls(group, labels={}, tags={}, taints=[], purge_labels=False, purge_tags=False, purge_taints=False) == []


def test_a_taints_new_value_is_only_added():
    changed = {**GPU, "value": "b"}
    assert calls(live(taints=[GPU]), taints=[changed]) == [(CONFIGURE, {"taints": {"addOrUpdateTaints": [changed]}})]


def test_a_taints_new_effect_is_added_in_one_update_and_the_old_removed_in_the_next():
    changed = {**GPU, "effect": "NO_EXECUTE"}
    assert calls(live(taints=[GPU]), taints=[changed]) == [
        (CONFIGURE, {"taints": {"addOrUpdateTaints": [changed]}}),
        (CONFIGURE, {"taints": {"removeTaints": [GPU]}}),
    ]


def test_a_setting_is_sent_whole_without_the_alternative_it_displaces():
    group = live(updateConfig={"maxUnavailable": 2, "updateStrategy": "MINIMAL"})
    sent = {"updateStrategy": "MINIMAL", "maxUnavailablePercentage": 10}
    assert calls(group, update_config={"max_unavailable_percentage": 10}) == [(CONFIGURE, {"updateConfig": sent})]


def test_what_eks_leaves_out_counts_as_its_default():
    off = {"enabled": False}
    stated = {"update_config": {"update_strategy": "DEFAULT"}, "warm_pool_config": {**off, "min_size": 3}}
    assert calls(live(), node_repair_config=off, **stated) == []


def test_a_template_roll_pins_the_kubernetes_version_and_the_release():
    sent = {"version": "1.33", "releaseVersion": "1.33.5-20251120", "launchTemplate": NEXT}
    assert calls(on_template(), template("2"), launch_template=NEXT) == [(ROLL, sent)]


def test_an_older_template_is_a_rollback():
    ((operation, sent),) = calls(on_template("3"), template("2"), launch_template=NEXT)
    assert (operation, sent["launchTemplate"]) == (ROLL, NEXT)


def test_an_upgrade_keeps_the_template_version_and_lets_eks_choose_the_release():
    assert calls(on_template("2"), version="1.34", force=True) == [
        (ROLL, {"version": "1.34", "launchTemplate": NEXT, "force": True})
    ]


def test_a_custom_image_rolls_with_no_version():
    group = on_template(amiType="CUSTOM", releaseVersion="ami-1")
    assert calls(group, template("2", ImageId="ami-2"), launch_template=NEXT) == [(ROLL, {"launchTemplate": NEXT})]


@pytest.mark.parametrize(
    ("issues", "order"), [([], [CONFIGURE, ROLL]), ([{"code": "Ec2LaunchTemplateVersionMismatch"}], [ROLL, CONFIGURE])]
)
def test_settings_go_before_a_roll_unless_the_roll_is_the_cure(issues, order):
    made = calls(on_template(health={"issues": issues}), template("2"), launch_template=NEXT, labels={"a": "b"})
    assert [operation for operation, sent in made] == order


def test_the_plan_says_when_nodes_are_removed_or_replaced():
    assert plan_update(group_spec(version="1.34", scaling_config={"max_size": 10}), live(), None).lines == [
        "change max_size from 20 to 10, desired_size from 12 to 10, "
        "which removes 2 nodes regardless of disruption budgets",
        "update Kubernetes from 1.33 to 1.34, which replaces 10 nodes",
    ]


def test_lists_are_compared_as_sets():
    group = live(instanceTypes=["a.large", "b.large"])
    assert (
        calls(group, subnets=["subnet-b", "subnet-a"], instance_types=["b.large", "a.large"], node_role="nodes") == []
    )


@pytest.mark.parametrize(
    ("group", "read_template", "options", "complaint"),
    [
        (live(), None, {"subnets": ["subnet-a"]}, "subnets (subnet-a, subnet-b to subnet-a)"),
        (live(), None, {"instance_types": ["m5.large"]}, "instance_types (t3.medium to m5.large)"),
        (live(), None, {"ami_type": "BOTTLEROCKET_x86_64"}, "ami_type"),
        (live(), None, {"capacity_type": "spot"}, "capacity_type (ON_DEMAND to SPOT)"),
        (live(diskSize=20), None, {"disk_size": 50}, "disk_size (20 to 50)"),
        (live(), None, {"remote_access": {"ec2_ssh_key": "k"}}, "remote_access.ec2_ssh_key (none to k)"),
        (live(), None, {"node_role": "other"}, "node_role"),
        (live(), None, {"launch_template": NEXT}, "launch_template (none to lt-1)"),
        (on_template(), None, {"launch_template": {"name": "other"}}, "launch_template (nodes to other)"),
        (on_template(), template("2", ImageId="ami-1"), {"launch_template": NEXT}, "an EKS image to a custom image"),
        (live(), None, {"version": "1.32"}, "cannot be downgraded to 1.32 unasked"),
        (live(), None, {"release_version": "1.33.5-20251001"}, "cannot take it back to 1.33.5-20251001"),
        (
            live(releaseVersion="1.50.0-1a"),
            None,
            {"release_version": "1.9.0-9f9f9f9f"},
            "cannot take it back to 1.9.0-9f9f9f9f",
        ),
        (on_template(amiType="CUSTOM"), None, {"version": "1.34"}, "runs a custom image"),
    ],
)
def test_what_eks_cannot_change_is_refused(group, read_template, options, complaint):
    with pytest.raises(InputError) as raised:
        calls(group, read_template, labels={"also": "wanted"}, **options)
    assert complaint in str(raised.value)


def apply(group, step, merges):
    """Apply a step on a model of EKS, which either merges a setting that it is sent or replaces it."""
    request = copy.deepcopy(validated(step))
    if step.operation == "TagResource":
        group["tags"] = {**group.get("tags", {}), **request["tags"]}
    elif step.operation == "UntagResource":
        for key in request["tagKeys"]:
            del group["tags"][key]
    elif step.operation == "UpdateNodegroupVersion":
        group["version"] = request.get("version", CLUSTER_VERSION)
        group["releaseVersion"] = request.get("releaseVersion", "latest")
        group["launchTemplate"]["version"] = request["launchTemplate"]["version"]
    else:
        configure(group, request, merges)


def configure(group, request, merges):
    assert all(request.values())
    sizes = group["scalingConfig"] = {**group["scalingConfig"], **request.pop("scalingConfig", {})}
    assert sizes["minSize"] <= sizes["desiredSize"] <= sizes["maxSize"]
    labels, taints = request.pop("labels", {}), request.pop("taints", {})
    assert all([*labels.values(), *taints.values()])
    group["labels"] = {**group.get("labels", {}), **labels.get("addOrUpdateLabels", {})}
    for key in labels.get("removeLabels", ()):
        del group["labels"][key]
    added, removed = taints.get("addOrUpdateTaints", []), taints.get("removeTaints", [])
    assert not {taint["key"] for taint in added} & {taint["key"] for taint in removed}
    merged = {(taint["key"], taint["effect"]): taint for taint in [*group.get("taints", ()), *added]}
    group["taints"] = [taint for taint in merged.values() if taint not in removed]
    for name, setting in request.items():
        amounts = [member.removesuffix("Count").removesuffix("Percentage") for member in setting]
        assert len(set(amounts)) == len(amounts)
        old = group.get(name, {}) if merges else {}
        kept = {key: value for key, value in old.items() if not key.startswith(tuple(amounts))}
        group[name] = {**kept, **setting}


@pytest.mark.parametrize("merges", [True, False], ids=["EKS merges settings", "EKS replaces settings"])
def test_one_run_converges_as_planned_and_a_second_changes_nothing(merges):
    changed = 0
    for seed in range(300):
        rng = random.Random(seed)
        first = group_spec(node_role=ROLE, subnets=live()["subnets"], **random_options(rng))
        group = on_template("2", **copy.deepcopy(validated(creation(first, None, [Machine.guess("t3.medium")]))))
        assert not plan_update(first, group, None).steps, seed
        before = copy.deepcopy(group)
        options = {**random_options(rng), **rng.choice([{}, {"version": "1.33"}, {"version": "1.34"}])}
        version = template(rng.choice("123"))
        second = group_spec(launch_template={"id": "lt-1", "version": "$Latest"}, **options)

        plan = plan_update(second, before, version)
        for step in plan.steps:
            assert plan_update(second, group, version).steps[0].lines == step.lines, seed
            apply(group, step, merges)

        assert_converged(options, as_result(before), as_result(group))
        assert_converged(options, as_result(before), as_result(plan.after))
        assert group["launchTemplate"]["version"] == version.version
        assert not plan_update(second, group, version).steps, seed
        changed += bool(plan.steps)
    assert changed > 250
