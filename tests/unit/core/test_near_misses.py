import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.near_misses import near_misses
from ansible_collections.nodeready.aws.plugins.module_utils._doctor import variables as doctor
from ansible_collections.nodeready.aws.plugins.module_utils._role import variables as role


def meant(name, meanings=role.MEANINGS, stated=(), alone=False):
    found = [each.message for each in near_misses([name], meanings, stated, alone=alone)]
    return found[0].removesuffix("?").rpartition(" ")[2] if found else None


@pytest.mark.parametrize(
    ("typed", "variable", "also_beside_it"),
    [
        ("eks_stat", "eks_state", True),
        ("EKS_STATE", "eks_state", True),
        ("eksstate", "eks_state", True),
        ("esk_state", "eks_state", True),
        ("eks_orphan", "eks_orphans", True),
        ("eks_verison", "eks_version", True),
        ("eks_public_access_cidr", "eks_public_access_cidrs", True),
        ("eks_node_groups", "eks_nodegroups", True),
        ("eks_kube_config", "eks_kubeconfig", True),
        ("eks_managed_node_groups", "eks_nodegroups", False),
        ("eks_cluster_version", "eks_version", False),
        ("eks_subnet_ids", "eks_subnets", False),
        ("eks_aws_profile", "eks_profile", False),
        ("eks_account_id", "eks_account", False),
        ("eks_delete_protection", "eks_deletion_protection", False),
    ],
)
def test_a_near_miss_of_the_roles_variable(typed, variable, also_beside_it):
    assert meant(typed) == variable
    assert meant(typed, stated=[variable]) == (variable if also_beside_it else None)


@pytest.mark.parametrize(
    "name",
    [
        *("eks_team", "eks_environment", "eks_chart_repo", "eks_cluster_info", "ecs_state", "es_version", "state"),
        *("aws_region", "eks_cluster_arn", "eks_app_version", "eksctl_version", "eks_cni_version", "eks_max_nodes"),
        *("eks_nodegroup_name", "eks_oidc_provider_arn", "eks_storage_size", "eks_ci_role_arn", "eks_kubeconfig_dir"),
    ],
)
def test_the_users_own_variables_pass(name):
    assert meant(name) is None


@pytest.mark.parametrize(
    ("typed", "variable"),
    [
        *((each, "eks_upgrade_to") for each in ("eks_upgrade", "eks_upgade_to", "eks_upgrade_version", "upgrade_to")),
        ("eks_report", "eks_reports"),
        ("eks_regoin", "eks_region"),
        *((each, "eks_profile") for each in ("profile", "aws_profile", "ks_profile", "eka_profile")),
        ("eks_context", "eks_kubeconfig_context"),
    ],
)
def test_a_near_miss_in_the_doctors_playbook(typed, variable):
    assert meant(typed, doctor.MEANINGS, alone=True) == variable


def test_the_code_is_an_error_on_the_variable():
    (finding,) = near_misses(["eks_stat"], role.MEANINGS, (), alone=False)
    assert (finding.code, finding.severity, finding.object) == ("variable_misspelt", "error", "Variable/eks_stat")
