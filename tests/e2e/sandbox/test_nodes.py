"""Simulated nodes, as real helm and the real controllers see them."""

from tests.sandbox import CHARTS, is_ready, wait_until


def waiting_reasons(cluster, selector):
    pods = cluster.kube.list("Pod", labelSelector=selector)
    statuses = [status for pod in pods for status in pod["status"].get("containerStatuses", [])]
    return {status["state"]["waiting"]["reason"] for status in statuses if "waiting" in status["state"]}


def test_helm_fails_without_nodes_and_succeeds_with_them(cluster):
    assert cluster.helm("install", "early", CHARTS / "web", "--wait", "--timeout=1s").returncode != 0

    group = cluster.add_nodegroup("general", labels={"team": "a"})

    assert group["status"] == "ACTIVE"
    nodes = cluster.nodes("general")
    assert [is_ready(node) for node in nodes] == [True, True]
    assert {node["metadata"]["labels"]["topology.kubernetes.io/zone"] for node in nodes} == {"us-east-2a", "us-east-2b"}
    assert {node["metadata"]["labels"]["team"] for node in nodes} == {"a"}
    cluster.helm("install", "late", CHARTS / "web", "--wait", "--timeout=30s", check=True)


def test_nodes_wait_for_the_cni_to_have_an_identity(sandbox, cluster):
    role = sandbox.node_role("bare", ["AmazonEKSWorkerNodePolicy"])
    cluster.add_nodegroup("general", size=1, wait=False, nodeRole=role)

    wait_until(lambda: waiting_reasons(cluster, "k8s-app=aws-node") == {"CrashLoopBackOff"})
    assert "NetworkPluginNotReady" in str(cluster.nodes()[0]["status"]["conditions"])
    assert cluster.nodegroup("general")["status"] == "CREATING"

    sandbox.client("iam").attach_role_policy(RoleName="bare", PolicyArn="arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy")
    wait_until(lambda: cluster.nodegroup("general")["status"] == "ACTIVE")


def test_a_pod_webhook_deadlocks_a_cluster_scaled_to_zero(ready_cluster):
    cluster = ready_cluster
    bundle = f"caBundle={cluster.webhooks.ca_bundle}"
    cluster.helm("install", "operator", CHARTS / "operator", "--set", bundle, "--wait", check=True)

    cluster.scale("general", 0)
    cluster.scale("general", 1, wait=False)

    def refusals():
        events = cluster.kube.list(
            "Event", "kube-system", fieldSelector="reason=FailedCreate,involvedObject.name=aws-node"
        )
        return [event for event in events if "no endpoints available for service" in event["message"]]

    wait_until(refusals)
    wait_until(cluster.nodes)
    assert [is_ready(node) for node in cluster.nodes()] == [False]


def test_a_claim_binds_only_once_the_ebs_driver_runs(ready_cluster):
    cluster = ready_cluster
    cluster.helm("install", "db", CHARTS / "stateful", "--set", "storageClass=gp2", check=True)
    wait_until(lambda: cluster.kube.list("Event", "default", fieldSelector="reason=ExternalProvisioning"))
    assert cluster.kube.list("PersistentVolume") == []

    assert cluster.add_storage()["status"] == "ACTIVE"

    cluster.kube.wait_rolled_out("StatefulSet", "db")
    assert cluster.kube.get("PersistentVolumeClaim", "data-db-0")["status"]["phase"] == "Bound"
    assert {node["spec"]["drivers"][0]["name"] for node in cluster.kube.list("CSINode")} == {"ebs.csi.aws.com"}


def test_pods_and_nodes_can_be_held_and_released(cluster):
    cluster.add_node("one")
    cluster.wait_for_dns()

    cluster.hold_pods("coredns")
    assert waiting_reasons(cluster, "k8s-app=kube-dns") == {"CrashLoopBackOff"}
    cluster.release_pods("coredns")
    cluster.set_node("one", ready=False, pressure="DiskPressure")
    taints = {taint["key"] for taint in cluster.nodes()[0]["spec"]["taints"]}
    assert taints == {"node.kubernetes.io/not-ready", "node.kubernetes.io/disk-pressure"}

    cluster.set_node("one")
    cluster.wait_for_dns()


def test_a_job_completes(cluster):
    cluster.add_node("one")
    pod = {"restartPolicy": "Never", "containers": [{"name": "job", "image": "job"}]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": {"spec": pod}}}
    cluster.kube.create(job)

    assert wait_until(lambda: cluster.kube.get(job)["status"].get("succeeded")) == 1
