"""eks_adopt: another tool's cluster gets the role's defaults, loses nothing, and keeps its delete guard."""

import pytest

from tests.support.modules import fails, succeeds
from tests.support.role import addons_of

from .support import ADDONS, PLAYBOOK, passed

ADOPT = {"eks_cluster_name": "test", "eks_adopt": True}


def addons(planned):
    return {name: addon["resolve_conflicts"] for name, addon in addons_of(planned).items()}


@pytest.mark.parametrize(
    ("how", "managed"),
    [
        (ADOPT, ADDONS),
        ({"eks_tags": {"nodeready.aws/created-by": "role"}}, ["aws-ebs-csi-driver", "eks-pod-identity-agent"]),
    ],
    ids=["eks_adopt", "by tag"],
)
def test_an_adopted_cluster_converges_and_still_needs_its_name_to_be_deleted(
    sandbox, ready_cluster, playbook, how, managed
):
    sandbox.timing.instant()
    for _run in range(1 if how is ADOPT else 2):
        passed(playbook(PLAYBOOK, vars={"eks_cluster_name": "test", **how}))
    assert sorted(sandbox.client("eks").list_addons(clusterName="test")["addons"]) == managed
    steps = succeeds("eks_plan", name="test")
    assert "storage" in steps["steps"] and steps["changes"] == []
    assert "set eks_confirm_delete to test" in fails("eks_plan", name="test", state="absent", adopt=True)["msg"]


def test_settings_that_a_takeover_would_reset_are_named_first(ready_cluster):
    prefixes = {"name": "aws-node", "env": [{"name": "ENABLE_PREFIX_DELEGATION", "value": "true"}]}
    patch = {"spec": {"template": {"spec": {"containers": [prefixes]}}}}
    ready_cluster.kube.patch(ready_cluster.kube.path("DaemonSet", "aws-node", "kube-system"), patch, strategic=True)
    corefile = {"Corefile": ".:53 {\n  forward . /etc/resolv.conf\n}\ncorp:53 {\n  forward . 10.1.1.1\n}\n"}
    metadata = {"name": "coredns", "namespace": "kube-system"}
    ready_cluster.kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": corefile})
    refused = fails("eks_plan", name="test", adopt=True)
    assert [finding["object"] for finding in refused["findings"]] == ["Addon/coredns", "Addon/vpc-cni"]
    assert "ENABLE_PREFIX_DELEGATION=true" in refused["msg"]
    half = [{"name": "vpc-cni", "configuration": {"env": {"WARM_IP_TARGET": "5"}}}]
    assert "ENABLE_PREFIX_DELEGATION=true" in fails("eks_plan", name="test", adopt=True, addons=half)["msg"]
    carried = [{"name": "vpc-cni", "configuration": {"env": {"ENABLE_PREFIX_DELEGATION": "true"}}}]
    accepted = [{"code": "addon_customised", "object": "coredns"}]
    assert (
        addons(succeeds("eks_plan", name="test", adopt=True, addons=carried, ignore=accepted))["vpc-cni"] == "OVERWRITE"
    )


def test_another_cni_and_what_helm_installed_are_left_alone(cluster):
    kube = cluster.kube
    spec = kube.get("DaemonSet", "aws-node", "kube-system")["spec"]
    for name in ("aws-node", "kube-proxy"):
        kube.delete("DaemonSet", name, "kube-system")
    metadata = {"name": "cilium", "namespace": "kube-system"}
    kube.create({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec})
    owned = {"metadata": {"annotations": {"meta.helm.sh/release-name": "dns"}}}
    kube.patch(kube.path("Deployment", "coredns", "kube-system"), owned)
    cluster.add_node("own")
    steps = succeeds("eks_plan", name="test", adopt=True, storage=False)
    assert addons(steps) == {} and "nodegroups" not in steps["steps"]
    assert steps["changes"] == ["cluster test: changing tags"]


def test_adopting_a_mistyped_name_creates_nothing(sandbox):
    sandbox.create_cluster("test", kubernetes=False)
    assert "Did you mean test?" in fails("eks_plan", name="tests", adopt=True, subnets=sandbox.subnets)["msg"]
