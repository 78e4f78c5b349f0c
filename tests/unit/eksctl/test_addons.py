import pytest

from .support import POLICY, ROLE, notes, refused, variables

EFS = {"namespace": "kube-system", "service_account": "efs-csi-controller-sa", "preset": ["efs_csi"]}


def test_the_settings_of_an_add_on_are_passed():
    fields = 'name: CoreDNS, version: latest, configurationValues: \'{"a": "${B}"}\', resolveConflicts: overwrite'
    assert variables(f"addons: [{{{fields}}}]")["eks_addons"] == [
        {"name": "coredns", "version": "latest", "configuration": '{"a": "${B}"}', "resolve_conflicts": "OVERWRITE"}
    ]
    assert "addons[0].configurationValues holds a $VARIABLE" in notes(f"addons: [{{{fields}}}]")


def test_storage_comes_only_with_its_driver():
    assert variables("addons: [{name: coredns}]")["eks_storage"] is False
    assert "eks_storage" not in variables("addons: [{name: aws-ebs-csi-driver}]")


def test_default_add_ons_that_are_turned_off_keep_their_pods():
    assert variables("addonsConfig: {disableDefaultAddons: true}\naddons: [{name: coredns}]")["eks_addons"] == [
        {"name": "coredns"},
        {"name": "vpc-cni", "state": "absent", "preserve": True},
        {"name": "kube-proxy", "state": "absent", "preserve": True},
    ]


@pytest.mark.parametrize(
    ("addon", "rest", "options", "identity"),
    [
        ("vpc-cni, attachPolicyARNs: ['arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy']", "", {}, None),
        ("aws-ebs-csi-driver, wellKnownPolicies: {ebsCSIController: true}", "", {}, None),
        (f"other, serviceAccountRoleARN: '{ROLE}'", "", {"service_account_role_arn": ROLE}, None),
        (
            f"vpc-cni, podIdentityAssociations: [{{serviceAccountName: aws-node, roleARN: '{ROLE}'}}]",
            "",
            {"pod_identity": [{"service_account": "aws-node", "role_arn": ROLE}]},
            None,
        ),
        (
            f"vpc-cni, attachPolicyARNs: ['{POLICY}']",
            "",
            {},
            {"namespace": "kube-system", "service_account": "aws-node", "policies": [POLICY]},
        ),
        (
            "other, podIdentityAssociations: [{namespace: a, serviceAccountName: b, permissionPolicyARNs: [p]}]",
            "",
            {},
            {"namespace": "a", "service_account": "b", "policies": ["p"]},
        ),
        ("aws-efs-csi-driver", "", {}, None),
        ("aws-efs-csi-driver", "iam: {withOIDC: true}", {}, EFS),
        ("aws-efs-csi-driver", "addonsConfig: {autoApplyPodIdentityAssociations: true}", {}, EFS),
        ("aws-efs-csi-driver, useDefaultPodIdentityAssociations: true", "", {}, EFS),
    ],
)
def test_an_add_on_gets_its_rights(addon, rest, options, identity):
    found = variables(f"addons: [{{name: {addon}}}]\n{rest}")
    assert found["eks_addons"] == [{"name": addon.partition(",")[0], **options}]
    assert found.get("eks_pod_identities") == (identity and [identity])


@pytest.mark.parametrize(
    ("addon", "path"),
    [
        ("coredns, version: 1.11", "addons[0].version"),
        ("coredns, namespaceConfig: {namespace: dns}", "addons[0].namespaceConfig"),
        ("coredns, permissionsBoundary: b", "addons[0].permissionsBoundary"),
        ("other, attachPolicyARNs: [p]", "addons[0]"),
        ("vpc-cni, attachPolicyARNs: [p], serviceAccountRoleARN: r", "addons[0]"),
    ],
)
def test_what_cannot_be_honoured_is_refused(addon, path):
    assert list(refused(f"addons: [{{name: {addon}}}]")) == [path]


@pytest.mark.parametrize(
    ("addons", "is_kept"),
    [
        ("[{name: aws-ebs-csi-driver}]", False),
        (f"[{{name: aws-ebs-csi-driver, serviceAccountRoleARN: '{ROLE}'}}]", True),
        ("[]", True),
    ],
)
def test_the_drivers_rights_that_are_stated_twice_are_given_once(addons, is_kept):
    metadata = "{name: ebs-csi-controller-sa, namespace: kube-system}"
    account = f"{{metadata: {metadata}, wellKnownPolicies: {{ebsCSIController: true}}}}"
    assert ("eks_pod_identities" in variables(f"addons: {addons}\niam: {{serviceAccounts: [{account}]}}")) is is_kept
