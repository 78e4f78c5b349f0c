import pytest

from .support import ROLE, group, notes, refused_in_group, variables, with_group

BOTH = "vpc: {subnets: {public: {out: {id: subnet-1}}, private: {a: {id: subnet-2}, b: {id: subnet-3}}}}"


def test_no_default_can_roll_replace_or_shrink_a_live_group():
    assert group("") == {
        "propagate_tags": False,
        "name": "web",
        "instance_types": ["m5.large"],
        "scaling_config": {"initial_size": 2},
        "if_new": {"min_size": 2, "max_size": 2},
        "subnet_type": "public",
        "labels": {"alpha.eksctl.io/cluster-name": "shop", "alpha.eksctl.io/nodegroup-name": "web"},
        "purge_labels": False,
    }


@pytest.mark.parametrize(
    ("fields", "sizes", "if_new"),
    [
        ("minSize: 1, maxSize: 5, desiredCapacity: 3", {"min_size": 1, "max_size": 5, "initial_size": 3}, None),
        ("minSize: 0, maxSize: 5", {"min_size": 0, "max_size": 5, "initial_size": 0}, None),
        ("minSize: 3", {"min_size": 3, "initial_size": 3}, {"max_size": 3}),
        ("maxSize: 1", {"max_size": 1, "initial_size": 1}, {"min_size": 1}),
        ("desiredCapacity: 4", {"initial_size": 4}, {"min_size": 4, "max_size": 4}),
        ("desiredCapacity: 0", {"initial_size": 0}, {"min_size": 0, "max_size": 1}),
    ],
)
def test_a_group_starts_at_the_size_that_eksctl_gives_it(fields, sizes, if_new):
    assert (group(fields)["scaling_config"], group(fields).get("if_new")) == (sizes, if_new)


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
        ("instanceSelector: {memory: lots}", "", "instanceSelector.memory"),
        ("nodeRepairConfig: {maxParallelNodesRepairedCount: 2}", "", "nodeRepairConfig.enabled"),
        ("subnets: [unheard-of]", BOTH, "subnets"),
        ("subnets: [a], availabilityZones: [b]", BOTH, "subnets"),
        ("", "vpc: {subnets: {private: {a: {id: subnet-2}}}}", "privateNetworking"),
        ("", "privateCluster: {enabled: true}", "privateNetworking"),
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
    ("fields", "rest", "nat", "subnet_type"),
    [
        ("", "", "public_nodes", "public"),
        ("privateNetworking: true", "", "none", "private"),
        ("", "fargateProfiles: [{name: a, selectors: [{namespace: a}]}]", "none", "public"),
    ],
)
def test_a_network_without_nat_gets_endpoints_only_for_what_is_private(fields, rest, nat, subnet_type):
    found = variables(with_group(fields, f"vpc: {{nat: {{gateway: Disable}}}}\n{rest}"))
    assert (found["eks_vpc"]["nat"], found["eks_nodegroups"][0]["subnet_type"]) == (nat, subnet_type)


def test_a_selector_chooses_the_types_of_a_new_group_alone():
    found = group("minSize: 1, maxSize: 2, instanceSelector: {vCPUs: 2, memory: 0.5GiB, cpuArchitecture: arm64}")
    assert found["if_new"] == {"vcpus": 2, "memory_mib": 512, "architecture": "arm64"}
    assert "instance_types" not in found
