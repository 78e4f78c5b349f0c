"""An add-on that something relies on stays, on the real control plane."""

import pytest

from tests.sandbox import CHARTS
from tests.support.modules import fails, succeeds

from .predicting import codes

NETWORKING = ("vpc-cni", "kube-proxy", "coredns")
AGENT, EBS = "eks-pod-identity-agent", "aws-ebs-csi-driver"
RELEASED = ["eks:DescribeCluster", "eks:DescribeAddon", "eks:DescribeAddonVersions", "eks:DeleteAddon"]


def removal(*names, **options):
    return {"cluster_name": "test", "addons": [{"name": name, "state": "absent"} for name in names], **options}


def refused(result):
    return sorted(each["object"].rpartition("/")[2] for each in result["findings"] if each["severity"] == "error")


def manage(cluster, names=NETWORKING):
    for name in names:
        cluster.add_addon(name)
    return cluster


def run_pods(cluster, kind, name, **pod):
    labels = {"app": name}
    spec = {"containers": [{"name": name, "image": name}], **pod}
    cluster.kube.apply(
        {
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": {"name": name, "namespace": "kube-system"},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
        }
    )
    cluster.kube.wait_rolled_out(kind, name, "kube-system")


def configure_cilium(cluster, data):
    metadata = {"name": "cilium-config", "namespace": "kube-system"}
    cluster.kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def test_networking_stays_under_serving_nodes_until_that_is_accepted(sandbox, ready_cluster):
    manage(ready_cluster)
    task = removal(*NETWORKING)
    task["addons"].append({"name": AGENT})
    for check_mode in (True, False):
        result = fails("eks_addons", check_mode=check_mode, **task)
        assert (refused(result), result["changed"]) == (sorted(NETWORKING), False)
    assert "2 nodes" in result["msg"] and sandbox.calls.writes == []
    ready_cluster.helm("install", "web", CHARTS / "web", "--wait", check=True)

    assert succeeds("eks_addon", cluster_name="test", name="vpc-cni", state="absent", preserve=True)["findings"] == []
    assert ready_cluster.kube.get("DaemonSet", "aws-node", "kube-system")["status"]["numberReady"] == 2

    ignore = [{"code": "addon_in_use", "object": "coredns"}]
    assert refused(fails("eks_addons", **removal("coredns", "kube-proxy", ignore=ignore))) == ["kube-proxy"]
    [finding] = succeeds("eks_addons", **removal("coredns", ignore=ignore))["findings"]
    assert finding["ignored"] and not ready_cluster.kube.find("Deployment", "coredns", "kube-system")


def test_cilium_replaces_only_what_it_is_set_up_to(ready_cluster):
    manage(ready_cluster, NETWORKING[:2])
    task = removal("vpc-cni", "kube-proxy")
    one_node = {"kubernetes.io/hostname": ready_cluster.nodes()[0]["metadata"]["labels"]["kubernetes.io/hostname"]}
    run_pods(ready_cluster, "DaemonSet", "cilium", hostNetwork=True, nodeSelector=one_node)
    configure_cilium(ready_cluster, {"kube-proxy-replacement": "true"})
    assert fails("eks_addons", **task)["msg"].count("It serves 1 node ") == 2

    run_pods(ready_cluster, "DaemonSet", "cilium", hostNetwork=True)
    configure_cilium(ready_cluster, {"cni-chaining-mode": "aws-cni", "kube-proxy-replacement": "false"})
    assert refused(fails("eks_addons", **task)) == ["kube-proxy", "vpc-cni"]

    configure_cilium(ready_cluster, {"kube-proxy-replacement": "true"})
    assert succeeds("eks_addons", **task)["warnings"] == []
    ready_cluster.helm("install", "web", CHARTS / "web", "--wait", check=True)


def test_coredns_goes_once_another_dns_serves(ready_cluster):
    manage(ready_cluster, ["coredns"])

    def serve(name, selector):
        spec = {"selector": selector, "ports": [{"port": 53, "protocol": "UDP"}]}
        metadata = {"name": name, "namespace": "kube-system"}
        ready_cluster.kube.apply({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})

    serve("kube-dns-upstream", {"k8s-app": "kube-dns"})
    serve("dns", {"app": "dns"})
    assert refused(fails("eks_addons", **removal("coredns"))) == ["coredns"]
    run_pods(ready_cluster, "Deployment", "dns")

    def served():
        slices = ready_cluster.kube.list("EndpointSlice", "kube-system", labelSelector="kubernetes.io/service-name=dns")
        return any(endpoint["conditions"]["ready"] for each in slices for endpoint in each["endpoints"] or ())

    ready_cluster.wait(served, "the other DNS")
    assert succeeds("eks_addons", **removal("coredns"))["changed"]


@pytest.mark.parametrize("compute", [None, "auto"])
def test_no_nodes_and_auto_mode_nodes_need_no_networking_addon(cluster, compute):
    manage(cluster)
    if compute:
        cluster.add_node("one", labels={"eks.amazonaws.com/compute-type": compute})
    result = succeeds("eks_addons", **removal(*NETWORKING))
    assert (result["changed"], result["warnings"], cluster.kube.list("DaemonSet", "kube-system")) == (True, [], [])


def test_a_driver_stays_for_its_volumes_and_the_agent_for_its_associations(sandbox, ready_cluster):
    ready_cluster.add_storage()
    ready_cluster.helm("install", "db", CHARTS / "stateful", "--set", "storageClass=gp2", "--wait", check=True)
    assert "1 volume (default/" in fails("eks_addons", **removal(EBS))["msg"]
    assert "kube-system/ebs-csi-controller-sa" in fails("eks_addons", **removal(AGENT))["msg"]
    assert sandbox.calls.writes == []

    ready_cluster.helm("uninstall", "db", "--wait", check=True)
    for claim in ready_cluster.kube.list("PersistentVolumeClaim", "default"):
        ready_cluster.kube.delete("PersistentVolumeClaim", claim["metadata"]["name"], "default")
    ready_cluster.wait(lambda: not ready_cluster.kube.list("PersistentVolume"), "the volume to go")
    assert succeeds("eks_addons", **removal(EBS, AGENT))["findings"] == [], "the association goes with the driver"


def test_custom_resources_are_not_deleted_with_their_definition(sandbox, cluster):
    manage(cluster, ["vpc-cni"])
    group, kube = "crd.k8s.amazonaws.com", cluster.kube
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"plural": "eniconfigs", "kind": "ENIConfig"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"eniconfigs.{group}"},
        "spec": {"group": group, "scope": "Cluster", "names": names, "versions": [version]},
    }
    kube.apply(definition, manager="eks")
    cluster.wait(lambda: kube.find(f"/apis/{group}/v1/eniconfigs"), "the definition to be served")
    assert succeeds("eks_addons", check_mode=True, **removal("vpc-cni"))["findings"] == []
    kube.apply({"apiVersion": f"{group}/v1", "kind": "ENIConfig", "metadata": {"name": "zone-a"}})
    result = fails("eks_addons", **removal("vpc-cni"))
    assert codes(result) == ["addon_deletes_objects"] and "1 object (zone-a)" in result["msg"]
    assert sandbox.calls.writes == []


def test_without_kubernetes_the_node_groups_decide_and_without_those_the_check_is_skipped(account):
    cluster = manage(account.create_cluster("test"), ["vpc-cni"])
    cluster.add_nodegroup("general")
    assert "The node group general has nodes" in fails("eks_addons", **removal("vpc-cni"))["msg"]
    assert account.calls.writes == []
    result = succeeds("eks_addons", **removal("vpc-cni"), **account.add_user("old", RELEASED).credentials)
    assert result["changed"] and any("dependents (vpc-cni) was skipped" in line for line in result["warnings"])


def test_overwrite_is_refused_only_for_edits_made_in_the_cluster(cluster):
    task = {"cluster_name": "test", "name": "vpc-cni", "resolve_conflicts": "OVERWRITE"}
    assert succeeds("eks_addon", check_mode=True, **task)["findings"] == []
    edit = [{"op": "replace", "path": "/spec/template/spec/containers/0/env/0/value", "value": "true"}]
    cluster.kube.patch(cluster.kube.path("DaemonSet", "aws-node", "kube-system"), edit)
    assert codes(fails("eks_addon", **task)) == ["addon_overwrites_edits"]
    assert succeeds("eks_addon", ignore=["addon_overwrites_edits"], **task)["changed"]
