"""What AWS alone shows about an add-on before it is written."""

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._addon.spec import parse_addons
from ansible_collections.nodeready.aws.plugins.module_utils._addon.task import predict_addons
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import NodereadyError
from tests.support.modules import fails, succeeds

from .predicting import codes, predict

EBS = {"cluster_name": "ci", "name": "aws-ebs-csi-driver", "allow_degraded": True}


def identity(arn):
    return [{"service_account": "ebs-csi-controller-sa", "role_arn": arn}]


def predicted(*addons, kubernetes=None, **options):
    return predict(predict_addons, parse_addons(addons), kubernetes=kubernetes, **options)


@pytest.fixture
def ghost(account):
    return f"arn:aws:iam::{account.account_id}:role/ghost"


def test_a_role_that_cannot_work_is_refused_but_check_mode_assumes_it(account, bare_cluster, ghost):
    task = {**EBS, "service_account_role_arn": ghost, "pod_identity": identity(account.node_role())}
    assert codes(fails("eks_addon", **task)) == ["addon_role_missing", "addon_role_untrusted"]
    for cluster_name in ("ci", "planned"):
        planned = succeeds("eks_addon", check_mode=True, **{**task, "cluster_name": cluster_name})
        assert (planned["changed"], planned["warnings"]) == (True, [])
    assert account.calls.writes == []


def test_what_an_update_drops_is_named_without_its_values(account, bare_cluster):
    role = account.role("ebs", "pods.eks.amazonaws.com")
    task = {**EBS, "pod_identity": identity(role), "configuration": {"controller": {"a": "hush", "b": 1}}}
    assert succeeds("eks_addon", **task)["findings"] == []
    result = fails("eks_addon", pod_identity=[], configuration={"controller": {"b": 2}}, **EBS)
    assert codes(result) == ["addon_settings_dropped"], "an empty pod_identity names what goes"
    assert "defaults: controller.a." in result["msg"] and "hush" not in result["msg"]
    other = [{"service_account": "ebs-csi-node-sa", "role_arn": role}]
    assert "addon_identity_dropped" in codes(fails("eks_addon", pod_identity=other, **EBS))

    account.calls.clear()
    assert not succeeds("eks_addons", cluster_name="ci", addons=[{"name": "coredns", "state": "absent"}])["changed"]
    assert not succeeds("eks_addon", resolve_conflicts="OVERWRITE", **task)["changed"]
    assert set(account.calls.operations) == {"DescribeCluster", "DescribeAddon", "DescribePodIdentityAssociation"}


def test_the_released_permissions_still_install(account, bare_cluster):
    actions = [
        "eks:DescribeCluster",
        "eks:DescribeAddon",
        "eks:DescribeAddonVersions",
        "eks:CreateAddon",
        "iam:PassRole",
    ]
    task = {
        **EBS,
        "pod_identity": identity(account.role("ebs", "pods.eks.amazonaws.com")),
        "configuration": {"node": {}},
    }
    result = succeeds("eks_addon", **task, **account.add_user("old", actions).credentials)
    assert result["changed"] and sum("was skipped" in line for line in result["warnings"]) == 4


def test_an_association_is_renewed_with_a_failed_addon_and_one_of_another_role_is_never_taken_over(
    account, bare_cluster
):
    task = {**EBS, "pod_identity": identity(account.role("ebs", "pods.eks.amazonaws.com"))}
    account.faults.fail_next_addon(code="InternalFailure", message="Try later.")
    assert "CREATE_FAILED" in fails("eks_addon", **task)["msg"]
    assert len(succeeds("eks_addon", **task)["pod_identity_associations"]) == 1
    succeeds("eks_addon", state="absent", preserve=True, **EBS)
    task["pod_identity"] = identity(account.role("other", "pods.eks.amazonaws.com"))
    account.calls.clear()
    assert codes(fails("eks_addon", **task)) == ["addon_identity_taken"] and account.calls.writes == []


def test_a_mistyped_name_or_setting_names_the_nearest(account, bare_cluster):
    for cluster_name in ("ci", "planned"):
        assert (
            "Did you mean coredns?"
            in fails("eks_addon", check_mode=True, cluster_name=cluster_name, name="core-dns")["msg"]
        )
    [warning] = succeeds("eks_addon", cluster_name="ci", name="core-dns", state="absent")["warnings"]
    assert "[addon_unknown]" in warning and "Did you mean coredns?" in warning
    result = fails("eks_addon", cluster_name="ci", name="coredns", configuration={"replicacount": 3})
    assert codes(result) == ["addon_setting_unknown"] and "Did you mean replicaCount?" in result["msg"]
    assert account.calls.writes == []


def test_a_prediction_without_a_cluster_tells_every_fault(account, ghost):
    driver = {"name": "aws-ebs-csi-driver", "pod_identity": identity(ghost)}
    with pytest.raises(NodereadyError) as refusal:
        predicted({"name": "core-dns"}, {"name": "vpc-cni", "version": "v0"}, driver)
    first, second, *rest = str(refusal.value).splitlines()
    assert "Did you mean coredns?" in first and "no version v0" in second and "[addon_role_missing]" in rest[1]
    assert predicted(driver, planned_roles=[ghost]) == (["create add-on aws-ebs-csi-driver"], [])
    assert predicted({"name": "coredns"}, kubernetes="1.34") == (["create add-on coredns v1.20.1-eksbuild.1"], [])
    assert account.calls.writes == []


def test_a_prediction_follows_the_next_version_and_survives_denied_reads(account, bare_cluster):
    bare_cluster.add_addon("kube-proxy", addonVersion="v1.32.1-eksbuild.1")
    bare_cluster.add_addon("vpc-cni")
    wanted = [{"name": "kube-proxy", "version": "default"}, {"name": "vpc-cni", "state": "absent", "preserve": True}]
    assert predicted(*wanted, kubernetes="1.34")[0] == [
        "update add-on kube-proxy from v1.32.1-eksbuild.1 to v1.34.1-eksbuild.1",
        "delete add-on vpc-cni, keeping its Kubernetes objects",
    ]
    pinned = {"name": "kube-proxy", "version": "v1.32.1-eksbuild.1"}
    assert predicted(pinned, kubernetes="1.33") == ([], [])
    with pytest.raises(NodereadyError, match=r"for Kubernetes 1\.34"):
        predicted(pinned, kubernetes="1.34")
    account.faults.deny("eks", "DescribeAddon")
    lines, warnings = predicted(*wanted)
    assert lines == [] and len(warnings) == 2 and account.calls.writes == []
