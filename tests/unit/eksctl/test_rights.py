import pytest

from .support import POLICY, ROLE, group, refused_in_group, variables, with_group


def test_a_group_with_policies_gets_a_role_of_its_own():
    switches = "albIngress: true, awsLoadBalancerController: true, xRay: true, ebs: false, appMesh: null"
    entry = group(f"iam: {{attachPolicyARNs: ['{POLICY}'], withAddonPolicies: {{{switches}}}}}")
    assert entry["iam"] == {"policies": [POLICY], "presets": ["load_balancer_controller", "xray"]}
    assert "iam" not in group("iam: {withAddonPolicies: {ebs: false}}")
    assert group(f"iam: {{instanceRoleARN: '{ROLE}'}}")["node_role"] == ROLE


def test_boundaries_must_agree():
    of_nodes = f"iam: {{instanceRolePermissionsBoundary: '{POLICY}'}}"
    same, other = (f"iam: {{serviceRolePermissionsBoundary: '{POLICY}{more}'}}" for more in ("", "2"))
    assert variables(with_group(of_nodes, same))["eks_permissions_boundary"] == POLICY
    assert refused_in_group(of_nodes, other) == ["iam.instanceRolePermissionsBoundary"]


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ("instanceRoleName: nodes", "instanceRoleName"),
        ("withAddonPolicies: {appMeshPreview: true}", "withAddonPolicies.appMeshPreview"),
        (f"instanceRoleARN: '{ROLE}', withAddonPolicies: {{ebs: true}}", "instanceRoleARN"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, path):
    assert refused_in_group(f"iam: {{{fields}}}") == [f"iam.{path}"]
