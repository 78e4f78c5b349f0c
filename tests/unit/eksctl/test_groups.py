import pytest

from .support import ROLE, group, notes, refused_in_group, variables, with_group

BOTH = "vpc: {subnets: {public: {out: {id: subnet-1}}, private: {a: {id: subnet-2}, b: {id: subnet-3}}}}"
SIZES = "State both for web"


def test_no_default_can_roll_replace_or_shrink_a_live_group():
    assert group("") == {
        "propagate_tags": False,
        "name": "web",
        "instance_types": ["m5.large"],
        "scaling_config": {"initial_size": 2},
        "labels": {"alpha.eksctl.io/cluster-name": "shop", "alpha.eksctl.io/nodegroup-name": "web"},
        "purge_labels": False,
    }


@pytest.mark.parametrize(
    ("fields", "sizes", "differs"),
    [
        ("minSize: 1, maxSize: 5, desiredCapacity: 3", {"min_size": 1, "max_size": 5, "initial_size": 3}, False),
        ("minSize: 0, maxSize: 5", {"min_size": 0, "max_size": 5, "initial_size": 0}, False),
        ("minSize: 3", {"min_size": 3, "initial_size": 3}, False),
        ("maxSize: 1", {"max_size": 1, "initial_size": 1}, False),
        ("desiredCapacity: 4", {"initial_size": 4}, True),
        ("desiredCapacity: 0", {"initial_size": 0}, True),
    ],
)
def test_a_group_starts_at_the_size_that_eksctl_gives_it(fields, sizes, differs):
    assert group(fields)["scaling_config"] == sizes
    assert (SIZES in notes(with_group(fields))) == differs


def test_what_was_added_to_a_live_group_stays():
    entry = group("taints: [{key: gpu, value: true, effect: NoSchedule}], tags: {a: b}, spot: true")
    assert entry["taints"] == [{"key": "gpu", "value": "true", "effect": "NoSchedule"}]
    assert (entry["purge_taints"], entry["purge_tags"], entry["capacity_type"]) == (False, False, "SPOT")


def test_repair_actions_get_the_names_that_eks_knows():
    override = "nodeMonitoringCondition: C, nodeUnhealthyReason: R, minRepairWaitTimeMins: 10, repairAction: Restart"
    details = f"maxParallelNodesRepairedCount: 2, nodeRepairConfigOverrides: [{{{override}}}]"
    fields = f"nodeRepairConfig: {{enabled: true, {details}}}"
    assert group(fields)["node_repair_config"] == {
        "enabled": True,
        "max_parallel_nodes_repaired_count": 2,
        "node_repair_config_overrides": [
            {
                "node_monitoring_condition": "C",
                "node_unhealthy_reason": "R",
                "min_repair_wait_time_mins": 10,
                "repair_action": "Reboot",
            }
        ],
    }
    assert "Restart (read as Reboot)" in notes(with_group(fields))


def test_each_group_gets_the_subnets_of_its_kind():
    found = variables(
        f"{BOTH}\nmanagedNodeGroups:\n"
        "- {name: a, privateNetworking: true, availabilityZones: [us-east-2a]}\n"
        "- {name: b}\n"
        "- {name: c, privateNetworking: true, subnets: [b, subnet-9]}"
    )
    assert found["eks_node_subnets"] == ["subnet-2", "subnet-3"]
    assert [(each.get("subnets"), each.get("zones")) for each in found["eks_nodegroups"]] == [
        (None, ["us-east-2a"]),
        (["subnet-1"], None),
        (["subnet-3", "subnet-9"], None),
    ]
    assert variables(with_group("", BOTH))["eks_node_subnets"] == ["subnet-1"]


def test_nodes_get_session_manager_where_eksctl_gives_it():
    assert variables(with_group(""))["eks_node_policies"] == ["AmazonSSMManagedInstanceCore"]
    assert "eks_node_policies" not in variables(with_group(f"iam: {{instanceRoleARN: '{ROLE}'}}"))


@pytest.mark.parametrize(
    ("fields", "rest", "path"),
    [
        ("minSize: 3, desiredCapacity: 2", "", ""),
        ("instanceType: a, instanceTypes: [b]", "", "instanceType"),
        ("instanceSelector: {gpus: 0}", "", "instanceSelector"),
        ("nodeRepairConfig: {maxParallelNodesRepairedCount: 2}", "", "nodeRepairConfig.enabled"),
        ("subnets: [unheard-of]", BOTH, "subnets"),
        ("subnets: [a], availabilityZones: [b]", BOTH, "subnets"),
        ("", "vpc: {subnets: {private: {a: {id: subnet-2}}}}", "privateNetworking"),
        ("", "vpc: {nat: {gateway: Disable}}", "privateNetworking"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, rest, path):
    assert refused_in_group(fields, rest) == [path]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("MinSize: 3, iam: {withAddonPolicies: {ImageBuilder: true}}", {"iam": {"presets": ["image_builder"]}}),
        ("labels: {a: x, A: y}", {"labels": {**group("")["labels"], "a": "x", "A": "y"}}),
        ("placement: {groupName: near}", {"placement_group": "near"}),
        (
            "iam: {withAddonPolicies: {appMesh: true}}",
            {"iam": {"policies": ["AWSAppMeshFullAccess", "AWSCloudMapFullAccess"]}},
        ),
        (
            "taints: {gpu: 'true:NoSchedule', db: NoExecute}",
            {"taints": [{"key": "gpu", "value": "true", "effect": "NoSchedule"}, {"key": "db", "effect": "NoExecute"}]},
        ),
    ],
)
def test_a_field_is_read_as_eksctl_reads_it(fields, expected):
    assert group(fields).items() >= expected.items()


@pytest.mark.parametrize(
    ("fields", "is_named"),
    [("instanceType: g5.xlarge", True), ("instanceType: g5.xlarge, amiFamily: Bottlerocket", False), ("", False)],
)
def test_a_missing_device_plugin_is_named(fields, is_named):
    assert ("device plugin" in notes(with_group(fields))) is is_named
