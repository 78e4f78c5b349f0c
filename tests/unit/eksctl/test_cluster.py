import pytest

from .support import POLICY, ROLE, refused, variables

NOTHING = {"eks_cluster_name": "shop", "eks_nodegroups": [], "eks_storage": False, "eks_min_nodes": 0}
NOTHING |= {"eks_defaults_of": "eksctl", "eks_metrics_server": True}
POLICIES = {"eks_cluster_policies": ["AmazonEKSVPCResourceController"]}


def test_a_name_alone_states_nothing_that_would_change_a_live_cluster():
    assert variables("") == variables("metadata: {name: shop, version: auto}") == NOTHING | POLICIES


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("metadata: {name: shop, region: eu-west-1}", {"eks_region": "eu-west-1"}),
        ("metadata: {name: shop, forceUpdateVersion: true}", {"eks_force_upgrade": True}),
        (f"iam: {{withOIDC: true, serviceRoleARN: '{ROLE}'}}", {"eks_oidc_provider": True, "eks_role_arn": ROLE}),
        ("iam: {withOIDC: false}", {}),
        ("kubernetesNetworkConfig: {ipFamily: IPv6}", {"eks_ip_family": "ipv6"}),
        ("kubernetesNetworkConfig: {serviceIPv4CIDR: 10.9.0.0/16}", {"eks_service_ipv4_cidr": "10.9.0.0/16"}),
        (
            "cloudWatch: {clusterLogging: {enableTypes: ['*'], logRetentionInDays: 30}}",
            {
                "eks_logging": ["api", "audit", "authenticator", "controllerManager", "scheduler"],
                "eks_log_retention_days": 30,
            },
        ),
        ("cloudWatch: {clusterLogging: {enableTypes: [audit]}}", {"eks_logging": ["audit"]}),
        ("secretsEncryption: {keyARN: key}", {"eks_encryption_key_arn": "key"}),
        ("upgradePolicy: {supportType: STANDARD}", {"eks_support_type": "standard"}),
        ("zonalShiftConfig: {enabled: false}", {"eks_zonal_shift": False}),
        ("controlPlaneScalingConfig: {tier: tier-xl}", {"eks_control_plane_tier": "tier-xl"}),
        (f"iam: {{serviceRolePermissionsBoundary: '{POLICY}'}}", {"eks_permissions_boundary": POLICY}),
    ],
)
def test_a_setting_becomes_its_variable(fields, expected):
    assert variables(fields) == {**NOTHING, **({} if "eks_role_arn" in expected else POLICIES), **expected}


def test_auto_mode_keeps_an_empty_list_of_pools_apart_from_none():
    usual = {
        "eks_cluster_name": "shop",
        "eks_nodegroups": [],
        "eks_storage": False,
        "eks_defaults_of": "eksctl",
        "eks_auto_mode": True,
        "eks_metrics_server": True,
        **POLICIES,
    }
    assert variables("autoModeConfig: {enabled: true}") == usual
    assert variables("autoModeConfig: {enabled: true, nodePools: []}") == {**usual, "eks_auto_mode_node_pools": []}


def test_a_fargate_profile_gets_the_shared_role_and_the_private_subnets():
    fields = f"""
        iam: {{fargatePodExecutionRoleARN: '{ROLE}'}}
        vpc: {{subnets: {{public: {{a: {{id: subnet-1}}}}, private: {{a: {{id: subnet-2}}}}}}}}
        fargateProfiles: [{{name: jobs, selectors: [{{namespace: ci, labels: {{run: yes}}}}]}}]
    """
    selectors = [{"namespace": "ci", "labels": {"run": "yes"}}]
    assert variables(fields)["eks_fargate_profiles"] == [
        {"name": "jobs", "selectors": selectors, "role_arn": ROLE, "subnets": ["subnet-2"]}
    ]


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ("metadata: {region: eu-west-1}", "metadata.name"),
        ("metadata: {name: shop, version: latest}", "metadata.version"),
        ("metadata: {name: shop, version: 1.3}", "metadata.version"),
        ("nodeGroups: [{name: old}]", "nodeGroups"),
        ("outpost: {controlPlaneOutpostARN: arn}", "outpost"),
        ("cloudWatch: {clusterLogging: {enableTypes: [audits]}}", "cloudWatch.clusterLogging.enableTypes"),
        ("autoModeConfig: {nodePools: [system]}", "autoModeConfig.nodePools"),
        ("fargateProfiles: [{name: jobs}]", "fargateProfiles[0].selectors"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, path):
    assert list(refused(fields)) == [path]


def test_eksctls_defaults_can_be_turned_off():
    assert variables("iam: {vpcResourceControllerPolicy: false}") == NOTHING
    assert "eks_metrics_server" not in variables("addonsConfig: {disableDefaultAddons: true}")
    assert "eks_metrics_server" not in variables("metadata: {name: shop, region: cn-north-1}")
