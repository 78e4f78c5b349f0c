"""Causes that only AWS knows."""

import pytest

from tests.sandbox import wait_until

from .helpers import NO_NODES, codes, deployment, finding, gate, green, red, roots, untolerated

KMS = "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state."
ONLY_FARGATE = untolerated("eks.amazonaws.com/compute-type")


def failed_group(sandbox, cluster, name):
    sandbox.faults.fail_next_nodegroup(code="NodeCreationFailure", message="Instances failed to join", name=name)
    cluster.add_nodegroup(name)


@pytest.mark.main
def test_a_failed_group_is_the_root_cause_of_having_no_nodes(sandbox, cluster):
    failed_group(sandbox, cluster, "general")
    result = red(cluster, "nodegroup_failed", NO_NODES)
    assert "NodeCreationFailure" in result["msg"]
    assert finding(result, "no_nodes")["caused_by"] == [{"code": "nodegroup_failed", "object": "Nodegroup/general"}]


def test_a_sick_group_beside_a_serving_one_is_an_error_only_when_named(sandbox, ready_cluster):
    failed_group(sandbox, ready_cluster, "gpu")
    assert codes(green(ready_cluster), "warning") == ["nodegroup_failed"]
    assert roots(gate(ready_cluster, nodegroups=["general", "gpu"])) == ["nodegroup_failed"]
    assert "It has general and gpu" in gate(ready_cluster, nodegroups=["genral"])["msg"]


def test_a_failed_group_does_not_end_the_wait_for_another(sandbox, cluster):
    failed_group(sandbox, cluster, "gpu")
    sandbox.timing.node_boot = 3
    cluster.add_nodegroup("general", wait=False)
    green(cluster)


def test_failed_launches_are_named_while_the_group_is_still_creating(sandbox, cluster):
    sandbox.faults.fail_launches(message=KMS)
    cluster.add_nodegroup("general", wait=False)
    result = red(cluster, "launch_failed", NO_NODES, nodegroups=["general"])
    assert "InvalidKMSKey" in result["msg"]
    assert cluster.nodegroup("general")["status"] == "CREATING"


def test_one_zone_without_capacity_is_tolerated(sandbox, cluster):
    message = "InsufficientInstanceCapacity - We currently do not have sufficient capacity in this zone."
    sandbox.faults.fail_launches(message=message, zone=f"{sandbox.region}a")
    cluster.add_nodegroup("general", wait=False)
    green(cluster, nodegroups=["general"])


def test_a_stale_degraded_status_is_outranked_by_live_objects(ready_cluster):
    ready_cluster.add_addon("coredns", resolveConflicts="OVERWRITE")
    ready_cluster.set_addon_status("coredns", "DEGRADED", issues=["InsufficientNumberOfReplicas"])
    ready_cluster.set_nodegroup_status("general", "DEGRADED", issues=["AsgInstanceLaunchFailures"])
    result = green(ready_cluster, nodegroups=["general"])
    assert codes(result) == ["nodegroup_degraded"]
    assert "It has the Ready nodes it needs" in result["warnings"][0]


def test_a_failed_add_on_is_a_warning(ready_cluster):
    ready_cluster.add_addon("eks-pod-identity-agent")
    ready_cluster.set_addon_status("eks-pod-identity-agent", "UPDATE_FAILED", issues=["ConfigurationConflict"])
    assert "ConfigurationConflict" in finding(green(ready_cluster), "addon_degraded")["message"]


def test_an_unmapped_node_role_is_named_with_both_stores(sandbox, cluster):
    cluster.add_nodegroup("general", size=0)
    sandbox.client("eks").delete_access_entry(clusterName=cluster.name, principalArn=sandbox.node_role())
    if cluster.kube.find("ConfigMap", "aws-auth", "kube-system"):
        cluster.kube.delete("ConfigMap", "aws-auth", "kube-system")
    cluster.scale("general", 2, wait=False)
    message = red(cluster, "node_role_unmapped", NO_NODES)["msg"]
    assert (
        f"{sandbox.node_role()} is missing from the access entries and from ConfigMap kube-system/aws-auth" in message
    )


def test_a_rolled_back_eksctl_stack_explains_a_group_that_eks_never_had(sandbox, cluster):
    sandbox.add_eksctl_stack(cluster.name, nodegroup="general", status="ROLLBACK_COMPLETE", reason="No such subnet")
    assert "No such subnet" in red(cluster, "stack_failed", NO_NODES)["msg"]
    assert codes(gate(cluster, nodegroups=["general"]), "error")[:2] == ["stack_failed", "nodegroup_missing"]


@pytest.mark.parametrize(
    ("status", "expected"), [("ROLLBACK_COMPLETE", ["stack_failed"]), ("UPDATE_ROLLBACK_COMPLETE", [])]
)
def test_a_stack_beside_a_healthy_group_is_at_most_a_warning(sandbox, ready_cluster, status, expected):
    sandbox.add_eksctl_stack(ready_cluster.name, nodegroup="general", status=status)
    sandbox.add_eksctl_stack(ready_cluster.name, nodegroup="other", status="ROLLBACK_COMPLETE")
    assert codes(green(ready_cluster, nodegroups=["general"])) == expected


def test_zero_nodes_are_legitimate_under_auto_mode(sandbox):
    cluster = sandbox.create_cluster(
        "auto",
        bootstrapSelfManagedAddons=False,
        computeConfig={"enabled": True, "nodePools": ["general-purpose"], "nodeRoleArn": sandbox.node_role()},
        storageConfig={"blockStorage": {"enabled": True}},
        kubernetesNetworkConfig={"elasticLoadBalancing": {"enabled": True}},
    )
    result = gate(cluster)
    assert (result["ready"], result["verified"], codes(result)) == (True, False, ["no_nodes"])


def fargate_node(cluster):
    label = {"eks.amazonaws.com/compute-type": "fargate"}
    taint = {"key": "eks.amazonaws.com/compute-type", "value": "fargate", "effect": "NoSchedule"}
    cluster.add_node("fargate-1", labels=label, taints=[taint])
    tolerant = {"spec": {"template": {"spec": {"tolerations": [{"operator": "Exists"}]}}}}
    cluster.kube.patch(cluster.kube.path("Deployment", "coredns", "kube-system"), tolerant)
    cluster.wait_for_dns()


def test_a_fargate_profile_serves_only_its_own_namespaces(sandbox, cluster):
    eks = sandbox.client("eks")
    role = sandbox.role("pods", "eks-fargate-pods.amazonaws.com", ["AmazonEKSFargatePodExecutionRolePolicy"])
    profile = {"clusterName": cluster.name, "fargateProfileName": "shops"}
    eks.create_fargate_profile(**profile, podExecutionRoleArn=role, selectors=[{"namespace": "shop-*"}])
    wait_until(lambda: eks.describe_fargate_profile(**profile)["fargateProfile"]["status"] == "ACTIVE")
    fargate_node(cluster)
    served = gate(cluster, namespace="shop-eu")
    assert (served["ready"], served["verified"]) == (True, False)
    assert "Fargate profile shops" in finding(served, "no_nodes")["message"]
    red(cluster, "no_nodes", ONLY_FARGATE, namespace="billing")


def test_an_autoscaler_counts_only_while_it_runs(cluster):
    cluster.add_nodegroup("general", size=0)
    fargate_node(cluster)
    labels = {"app.kubernetes.io/name": "aws-cluster-autoscaler"}
    cluster.kube.create(deployment("autoscaler", "default", labels))
    red(cluster, "no_nodes", ONLY_FARGATE)
    cluster.kube.apply(deployment("running", "default", labels, tolerations=[{"operator": "Exists"}]))
    cluster.kube.wait_rolled_out("Deployment", "running", "default")
    result = gate(cluster)
    assert (result["ready"], result["verified"]) == (True, False)
    assert "Cluster Autoscaler can add one" in finding(result, "no_nodes")["message"]
