"""Nodes, the CNI and DNS."""

from datetime import UTC, datetime
from functools import partial

import pytest

from tests.e2e.first_run.support import cured_once_shown
from tests.sandbox import is_ready, wait_until

from .helpers import (
    NO_NODES,
    NODES_NOT_READY,
    PROMPTLY,
    check,
    codes,
    deployment,
    finding,
    gate,
    green,
    helm_install,
    pod,
    pods_stuck,
    red,
    roots,
    untolerated,
)

TAINT = {"key": "dedicated", "value": "db", "effect": "NO_SCHEDULE"}


@pytest.mark.main
def test_a_healthy_cluster_is_verified_and_nothing_is_written(sandbox, ready_cluster):
    proxy = ready_cluster.fault_proxy()
    result = green(ready_cluster, nodegroups=["general"], namespace="shop", release_name="app")
    assert (result["verified"], result["changed"], result["findings"]) == (True, False, [])
    counts = {"total": 2, "ready": 2, "schedulable": 2}
    assert result["nodes"] == {**counts, "architectures": ["amd64"], "groups": {"general": counts}}
    assert {each["status"] for each in result["checks"]} == {"passed"}
    assert not sandbox.calls.writes
    sent = [each for each in proxy.requests if each.method != "GET"]
    assert len(sent) == 5
    assert all("All" in each.query["dryRun"] for each in sent)


@pytest.mark.timed
def test_a_cluster_without_a_node_group_says_so(cluster):
    result = red(cluster, "no_nodes", NO_NODES, wait_timeout=600, within=PROMPTLY)
    assert "no node group" in finding(result, "no_nodes")["message"]
    assert finding(result, "dns_not_ready")["caused_by"] == [{"code": "no_nodes", "object": "Cluster/test"}]
    assert check(result, "cni")["status"] == "skipped"


def test_a_cluster_scaled_to_zero_is_red_unless_that_is_accepted(cluster):
    cluster.add_nodegroup("general", size=0)
    assert "general wants 0" in red(cluster, "no_nodes", NO_NODES, nodegroups=["general"])["msg"]
    accepted = gate(cluster, nodegroups=["general"], min_nodes=0)
    assert (accepted["ready"], accepted["verified"]) == (True, False)


def test_booting_nodes_are_waited_for(sandbox, cluster, progress):
    sandbox.timing.node_boot = 600
    cluster.add_nodegroup("general", wait=False)
    assert not gate(cluster, wait=False)["ready"]
    boot = partial(setattr, sandbox.timing, "node_boot", 0)
    result = cured_once_shown(partial(green, cluster, nodegroups=["general"]), progress, "waiting for", boot)
    assert result["nodes"]["ready"] >= 1


@pytest.mark.timed
def test_a_wait_ends_by_its_deadline_with_the_last_state(sandbox, cluster):
    sandbox.faults.never_join()
    cluster.add_nodegroup("general", wait=False)
    result = red(cluster, "no_nodes", NO_NODES, wait_timeout=2, within=PROMPTLY)
    assert "after 2 s" in result["msg"]
    assert "group general has yet to deliver" in result["msg"]


def test_not_ready_nodes_are_listed_and_only_the_minimum_counts(ready_cluster):
    # Both DNS pods may have gone to the node that was Ready first. With that one down, red would be right.
    dns = [
        pod["spec"]["nodeName"]
        for pod in ready_cluster.kube.list("Pod", "kube-system", labelSelector="k8s-app=kube-dns")
        if is_ready(pod)
    ]
    sick = min((node["metadata"]["name"] for node in ready_cluster.nodes()), key=dns.count)
    ready_cluster.set_node(sick, ready=False, message="container runtime is down")
    wait_until(lambda: gate(ready_cluster, wait=False)["nodes"]["ready"] == 1)
    result = green(ready_cluster)
    assert f"{sick}: container runtime is down" in finding(result, "nodes_not_ready")["message"]
    assert roots(gate(ready_cluster, min_nodes=2, wait=False)) == ["nodes_not_ready"]
    assert "too_few_nodes" in roots(gate(ready_cluster, min_nodes=3))


def test_dns_whose_pods_share_a_not_ready_node_is_red_until_they_move(cluster):
    cluster.add_nodegroup("general", size=1)
    cluster.wait_for_dns()
    sick = cluster.nodes()[0]["metadata"]["name"]
    cluster.scale("general", 2)
    cluster.wait_for_dns()
    # A new node is Ready a moment before it loses its not-ready taint.
    wait_until(lambda: not any(node["spec"].get("taints") for node in cluster.nodes()))
    cluster.set_node(sick, ready=False)
    result = wait_until(lambda: (each := gate(cluster, wait=False))["failed"] and each)
    assert (roots(result), codes(result, "error")) == (["nodes_not_ready"], ["nodes_not_ready", "dns_not_ready"])
    assert f"coredns has its pods only on NotReady nodes: {sick}." in result["msg"]
    for dns_pod in cluster.kube.list("Pod", "kube-system", labelSelector="k8s-app=kube-dns"):
        cluster.kube.delete(dns_pod)  # As Kubernetes does after five minutes.
    assert gate(cluster)["ready"]


def test_cordoned_nodes(ready_cluster):
    first, second = (ready_cluster.kube.path("Node", node["metadata"]["name"]) for node in ready_cluster.nodes())
    ready_cluster.kube.patch(first, {"spec": {"unschedulable": True}})
    assert codes(gate(ready_cluster)) == ["nodes_cordoned"]
    ready_cluster.kube.patch(second, {"spec": {"unschedulable": True}})
    result = red(ready_cluster, "no_schedulable_nodes", pods_stuck(r"Unschedulable: .*2 node\(s\) were unschedulable"))
    assert "2 cordoned (group general)" in result["msg"]


def test_nodes_under_pressure(ready_cluster):
    for node in ready_cluster.nodes():
        ready_cluster.set_node(node["metadata"]["name"], pressure="DiskPressure")
    wait_until(lambda: all(node["spec"].get("taints") for node in ready_cluster.nodes()))
    result = red(ready_cluster, "no_schedulable_nodes", untolerated("node.kubernetes.io/disk-pressure"), wait=False)
    assert "2 under DiskPressure" in result["msg"]


def test_a_taint_on_the_only_group_is_named_for_the_install_and_for_dns(cluster):
    cluster.add_nodegroup("db", taints=[TAINT])
    result = red(cluster, "no_schedulable_nodes", untolerated("dedicated"))
    assert "dedicated=db:NoSchedule (group db)" in finding(result, "no_schedulable_nodes")["message"]
    assert "with taint dedicated=db:NoSchedule in group db" in finding(result, "dns_not_ready")["message"]


def test_a_required_architecture(ready_cluster):
    assert gate(ready_cluster, architecture="x86_64")["verified"]
    assert "2 amd64, not arm64" in gate(ready_cluster, architecture="arm64")["msg"]


def without_cni(cluster):
    cluster.kube.delete("DaemonSet", "aws-node", "kube-system")
    cluster.add_nodegroup("general", wait=False)
    wait_until(lambda: len(cluster.nodes()) == 2)


def test_a_missing_cni_is_the_root_cause_and_can_be_accepted(cluster):
    without_cni(cluster)
    result = red(cluster, "cni_missing", NODES_NOT_READY)
    assert codes(result, "error") == ["cni_missing", "nodes_not_ready", "dns_not_ready"]
    accepted = gate(cluster, ignore=[{"code": "cni_missing"}])
    assert (accepted["ready"], accepted["verified"]) == (True, False)
    assert all(each["ignored"] for each in accepted["findings"])


def test_another_cni_is_accepted(cluster):
    without_cni(cluster)
    cilium = deployment("cilium", "kube-system", hostNetwork=True, tolerations=[{"operator": "Exists"}])
    cluster.kube.create({**cilium, "kind": "DaemonSet"})
    assert green(cluster)["verified"]


def test_a_cni_without_rights_names_the_node_role(sandbox, cluster):
    role = sandbox.node_role(name="bare", policies=["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly"])
    cluster.add_nodegroup("general", wait=False, nodeRole=role)
    result = red(cluster, "cni_not_ready", NODES_NOT_READY)
    assert f"{role} lacks AmazonEKS_CNI_Policy" in result["msg"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (lambda kube: kube.delete("Deployment", "coredns", "kube-system"), "no workload is behind its Service"),
        (
            lambda kube: kube.patch(kube.path("Deployment", "coredns", "kube-system"), {"spec": {"replicas": 0}}),
            "scaled to zero",
        ),
    ],
)
def test_dead_dns_is_red_though_a_chart_that_resolves_no_name_installs(ready_cluster, fault, said):
    fault(ready_cluster.kube)
    wait_until(lambda: not ready_cluster.kube.list("Pod", "kube-system", labelSelector="k8s-app=kube-dns"))
    result = wait_until(lambda: (each := gate(ready_cluster))["failed"] and each)
    assert roots(result) == ["dns_not_ready"]
    assert said in result["msg"]
    assert helm_install(ready_cluster, True).returncode == 0


def test_only_repeated_address_failures_count(ready_cluster):
    kube = ready_cluster.kube
    for prefix in ("stuck", "app"):
        ready_cluster.hold_pods(prefix, state="ContainerCreating")
    events = []
    for index, node in enumerate(ready_cluster.nodes()):
        stuck = kube.create(pod(f"stuck-{index}", nodeName=node["metadata"]["name"]))["metadata"]
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": stuck["name"], "namespace": "default"},
            "involvedObject": {"kind": "Pod", "namespace": "default", "name": stuck["name"], "uid": stuck["uid"]},
            "reason": "FailedCreatePodSandBox",
            "message": "plugin type=aws-cni failed (add): add cmd: failed to assign an IP address to container",
            "lastTimestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "count": 1,
        }
        events.append(kube.create(event))
    assert gate(ready_cluster)["findings"] == []
    for event in events:
        kube.patch(kube.path("Event", event["metadata"]["name"], "default"), {"count": 7})
    result = red(ready_cluster, "pod_addresses_exhausted", pods_stuck("Waiting: ContainerCreating"), wait=False)
    assert "Free addresses: " in result["msg"]


def test_the_gate_returns_when_the_cluster_turns_ready(ready_cluster, progress):
    paths = [ready_cluster.kube.path("Node", node["metadata"]["name"]) for node in ready_cluster.nodes()]
    starting = {"key": "node.cilium.io/agent-not-ready", "effect": "NoSchedule"}
    for path in paths:
        ready_cluster.kube.patch(path, {"spec": {"taints": [starting]}})
    untaint = partial(ready_cluster.kube.patch, paths[0], {"spec": {"taints": None}})
    assert cured_once_shown(partial(gate, ready_cluster), progress, "agent-not-ready", untaint)["ready"]


def test_hybrid_nodes_that_are_all_offline_stop_nothing_while_cloud_nodes_serve(ready_cluster):
    hybrid = {"eks.amazonaws.com/compute-type": "hybrid"}
    ready_cluster.add_node("mi-1", labels=hybrid)
    pods = {
        "containers": [{"name": "agent", "image": "cilium"}],
        "nodeSelector": hybrid,
        "tolerations": [{"operator": "Exists"}],
    }
    labels = {"k8s-app": "cilium"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pods}}
    cilium = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "cilium", "labels": labels},
        "spec": spec,
    }
    ready_cluster.kube.apply(cilium, "kube-system")
    ready_cluster.kube.wait_until(lambda: ready_cluster.kube.get(cilium, None, "kube-system")["status"]["numberReady"])
    ready_cluster.set_node("mi-1", ready="Unknown")
    ready_cluster.kube.wait_until(
        lambda: not ready_cluster.kube.get(cilium, None, "kube-system")["status"]["numberReady"]
    )
    assert gate(ready_cluster)["ready"]
