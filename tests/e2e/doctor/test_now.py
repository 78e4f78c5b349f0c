"""What is wrong now: each root cause once, with what it stops."""

import time

import pytest

from tests.sandbox import CHARTS

from ..gate.helpers import PERMISSIONS, codes, grant
from ..install.helpers import containers, enforce_quota, job, thing, workload
from .objects import api_service, claim, mounting
from .scene import Scene
from .support import await_pods, deploy, doctor, roots, skipped


@pytest.mark.main
def test_a_healthy_cluster_gets_a_few_lines_and_no_request_but_reads(ready_cluster, sandbox):
    ready_cluster.helm("install", "app", CHARTS / "web", "--wait", check=True)
    proxy = ready_cluster.fault_proxy()
    sandbox.calls.clear()
    result = doctor(ready_cluster, later=3600)
    assert result["msg"].startswith("Cluster test in us-east-2 is healthy. 2 of 2 nodes Ready.")
    assert (sorted(codes(result)), skipped(result)) == (["endpoint_open", "extended_support"], {})
    assert len(result["msg"].splitlines()) == 4 and not sandbox.calls.writes
    assert {request.method for request in proxy.requests} == {"GET"}


def test_pods_that_are_stuck_for_one_reason_are_one_finding(ready_cluster):
    cluster = ready_cluster.strict()
    cluster.add_nodegroup("large", 2, instanceTypes=["m5.4xlarge"])
    cluster.hold_image("shop/api:typo")
    cluster.hold_pods("worker")
    for number in range(4):
        deploy(cluster, f"api-{number}", 50, "shop/api:typo", f"team-{number}")
    deploy(cluster, "worker", 8)
    for name in ("big", "bigger"):
        deploy(cluster, name, 2, cpu="64")
    secret = containers(envFrom=[{"secretRef": {"name": "login"}}])
    cluster.kube.apply([workload(name, containers=secret) for name in ("one", "other")], namespace="default")
    for count, state in ((200, "ImagePull"), (8, "CrashLoop"), (4, "Unschedulable"), (2, "ConfigError")):
        await_pods(cluster, count, state)

    result = doctor(cluster)
    found = roots(result)
    assert set(found) == {
        ("pod_cannot_start", "Image/shop/api:typo"),
        ("pod_crashing", "Deployment/default/worker"),
        ("unschedulable", "Deployment/default/big"),
        ("reference_missing", "Secret/default/login"),
    }
    assert [code for code, _object in found] == [
        "pod_cannot_start",
        "pod_crashing",
        "unschedulable",
        "reference_missing",
    ]
    image = found["pod_cannot_start", "Image/shop/api:typo"]
    assert "That stops 200 pods of" in image["message"] and len(image["affects"]) == 4
    assert "That stops 8 pods." in found["pod_crashing", "Deployment/default/worker"]["message"]
    assert "has 4 root causes" in result["msg"]
    assert doctor(cluster, ignore=[code for code, _object in found])["healthy"]


def test_a_crashing_driver_is_the_root_of_its_claims_pods_and_addon(ready_cluster):
    cluster = ready_cluster
    cluster.add_storage()
    cluster.hold_pods("ebs-csi-controller")
    await_pods(cluster, 2, "CrashLoop")
    storage = thing("storage.k8s.io/v1", "StorageClass", "fast", provisioner="ebs.csi.aws.com")
    cluster.kube.apply([storage, claim("data", storageClassName="fast")], namespace="default")
    cluster.kube.apply(claim("lost", storageClassName="gp9"), namespace="default")
    deploy(cluster, "db", **mounting("data"))
    await_pods(cluster, 1, "Unschedulable")
    cluster.set_addon_status("aws-ebs-csi-driver", "DEGRADED", issues=["InsufficientNumberOfReplicas"])
    cluster.set_status("ACTIVE", issues=["IamRoleNotFound"])

    found = roots(doctor(cluster))
    of_class = found.pop(("storage_unavailable", "StorageClass/fast"))
    assert of_class["affects"] == [
        "Deployment/default/db",
        "Deployment/kube-system/ebs-csi-controller",
        "PersistentVolumeClaim/default/data",
    ]
    assert set(found) == {("storage_unavailable", "StorageClass/gp9"), ("cluster_health_issue", "Cluster/test")}


def test_a_dead_node_or_webhook_explains_what_it_stops(ready_cluster):
    cluster = ready_cluster
    node = cluster.nodes()[0]["metadata"]["name"]
    deploy(cluster, "web", 3, nodeName=node)
    cluster.kube.wait_rolled_out("Deployment", "web", "default")
    cluster.set_node(node, ready="Unknown")
    cluster.kube.wait_until(lambda: not cluster.kube.get("Deployment", "web", "default")["status"].get("readyReplicas"))
    (found,) = roots(doctor(cluster, later=400)).values()
    assert found["code"] == "nodes_not_ready" and "Deployment/default/web" in found["affects"]
    cluster.set_node(node)
    cluster.kube.wait_rolled_out("Deployment", "web", "default")

    only_default = {"matchLabels": {"kubernetes.io/metadata.name": "default"}}
    absent = cluster.webhooks.client_config("policy", "policy-system")
    cluster.webhooks.register("policy", absent, mutating=False, resources=["pods"], namespaceSelector=only_default)
    cluster.kube.wait_until(lambda: cluster.kubectl("run", "x", "--image=x", "--dry-run=server").returncode)
    deploy(cluster, "api", 2)
    cluster.kube.wait_until(lambda: "ReplicaFailure" in str(cluster.kube.get("Deployment", "api", "default")))
    (found,) = roots(doctor(cluster)).values()
    assert (found["code"], found["affects"]) == ("webhook_unavailable", ["Deployment/default/api"])


def test_what_may_only_be_starting_gets_five_minutes(ready_cluster):
    cluster = ready_cluster
    cluster.hold_pods("slow", "NotReady")
    deploy(cluster, "slow", 7)
    await_pods(cluster, 7 + 6, "Running")
    young = doctor(cluster)
    assert (young["failed"], young["healthy"], young["too_young"]) == (False, False, ["Deployment/default/slow"])
    assert "no fault so far. 2 of 2 nodes Ready. Too young to judge: Deployment/default/slow." in young["msg"]
    assert doctor(cluster, ignore=[{"code": "pod_not_ready", "object": "default/slow"}])["healthy"]
    (found,) = roots(doctor(cluster, later=400)).values()
    assert found["code"] == "pod_not_ready" and "That stops 7 pods." in found["message"]


def test_failed_releases_and_refused_pods_lead_to_their_causes(ready_cluster):
    cluster = ready_cluster
    enforce_quota(cluster, pods="0")
    assert cluster.helm("install", "app", CHARTS / "web", "--wait", "--timeout", "2s").returncode
    result = doctor(cluster)
    assert set(roots(result)) == {("quota_exceeded", "ResourceQuota/default/budget")}
    assert "As a result:\n  - [release_failed] Release/default/app" in result["msg"]


def test_a_job_whose_pods_are_refused_is_found_and_those_of_a_cron_job_are_one(ready_cluster):
    cluster, paused = ready_cluster, job("paused")
    paused["spec"]["suspend"] = True
    cluster.kube.apply([job("migrate", serviceAccountName="typo"), paused], namespace="default")
    cluster.hold_pods("nightly")
    cluster.kubectl("create", "cronjob", "nightly", "--image=example", "--schedule=0 0 1 1 *", check=True)
    for number in range(3):
        cluster.kubectl("create", "job", f"nightly-{number}", "--from=cronjob/nightly", check=True)
    await_pods(cluster, 3, "CrashLoop")
    cluster.kube.wait_until(lambda: "FailedCreate" in str(cluster.kube.list("Event", "default")))
    assert set(roots(doctor(cluster))) == {
        ("admission_denied", "Job/default/migrate"),
        ("pod_crashing", "CronJob/default/nightly"),
    }


def test_a_refusal_that_is_past_or_that_a_roll_works_around_is_no_error(ready_cluster):
    cluster = ready_cluster
    enforce_quota(cluster, pods="0")
    cluster.hold_pods("db-", "ContainerCreating")
    cluster.kube.apply(workload("db", 3, kind="StatefulSet"), namespace="default")
    cluster.kube.wait_until(lambda: "FailedCreate" in str(cluster.kube.list("Event", "default")))
    assert set(roots(doctor(cluster))) == {("quota_exceeded", "ResourceQuota/default/budget")}
    enforce_quota(cluster, pods="6")
    cluster.kubectl("annotate", "statefulset", "db", "retry=1", check=True)
    await_pods(cluster, 1, "ContainerCreating")
    deploy(cluster, "api", 4)
    cluster.kube.wait_rolled_out("Deployment", "api", "default")
    cluster.hold_image("v2", "ContainerCreating")
    rolled = workload("api", 4, containers=containers("1m", "v2"))
    rolled["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}
    cluster.kube.apply(rolled, namespace="default")
    await_pods(cluster, 2, "ContainerCreating")
    cluster.kube.wait_until(lambda: "ReplicaFailure" in str(cluster.kube.get("Deployment", "api", "default")))
    young = doctor(cluster)
    assert not young["failed"] and young["too_young"] == ["StatefulSet/default/db"]
    assert doctor(cluster, later=400)["failed"]


def test_when_no_node_takes_pods_that_is_the_root_cause(ready_cluster):
    cluster = ready_cluster
    first, second = (node["metadata"]["name"] for node in cluster.nodes())
    cluster.kubectl("cordon", first, check=True)
    assert doctor(cluster)["healthy"]
    cluster.set_node(second, pressure="DiskPressure")
    cluster.kube.wait_until(lambda: "disk-pressure" in str(cluster.kube.get("Node", second)["spec"]))
    assert set(roots(doctor(cluster))) == {("no_schedulable_nodes", "Cluster/test")}
    deploy(cluster, "web")
    await_pods(cluster, 1, "Unschedulable")
    (found,) = roots(doctor(cluster)).values()
    assert (found["code"], found["affects"]) == ("no_schedulable_nodes", ["Deployment/default/web"])


def test_a_pod_without_a_place_follows_from_its_dead_node_and_selectors_stay_apart(ready_cluster):
    cluster = ready_cluster
    deploy(cluster, "big", 2, cpu="1200m")
    cluster.kube.wait_rolled_out("Deployment", "big", "default")
    pod = cluster.kube.list("Pod", "default")[0]
    cluster.set_node(pod["spec"]["nodeName"], ready="Unknown")
    cluster.kube.wait_until(lambda: cluster.kube.get("Deployment", "big", "default")["status"]["readyReplicas"] == 1)
    # A dead kubelet confirms no deletion. The sandbox's does.
    cluster.kube.patch(
        cluster.kube.path("Pod", pod["metadata"]["name"], "default"), {"metadata": {"finalizers": ["example.com/hold"]}}
    )
    cluster.kube.delete("Pod", pod["metadata"]["name"], "default")
    deploy(cluster, "one", nodeSelector={"tier": "typo"})
    deploy(cluster, "other", nodeSelector={"kubernetes.io/arch": "arm64"})
    await_pods(cluster, 3, "Unschedulable")
    found = roots(doctor(cluster, later=400))
    assert "Deployment/default/big" in found.pop(("nodes_not_ready", "Nodegroup/general"))["affects"]
    assert "They select tier=typo." in found.pop(("unschedulable", "Deployment/default/one"))["message"]
    assert set(found) == {("unschedulable", "Deployment/default/other")}


def test_a_controller_that_crashes_without_rights_is_told_its_preset(ready_cluster):
    ready_cluster.hold_pods("karpenter")
    deploy(ready_cluster, "karpenter", image="public.ecr.aws/karpenter/controller:1.8.0")
    await_pods(ready_cluster, 1, "CrashLoop")
    (found,) = roots(doctor(ready_cluster)).values()
    assert found["code"] == "controller_without_identity" and "preset: karpenter" in found["remedy"]


@pytest.mark.parametrize("rights", ["documented", "AmazonEKSViewPolicy"])
def test_read_rights_are_enough_and_what_they_hide_is_named(ready_cluster, sandbox, rights):
    user = sandbox.add_user("on-call", (PERMISSIONS / "doctor-policy.json").read_text())
    if rights == "documented":
        ready_cluster.grant_access(user, None, groups=["on-call"])
        for file in ("gate-clusterrole.yml", "doctor-clusterrole.yml"):
            grant(ready_cluster, file, "on-call")
    else:
        ready_cluster.grant_access(user, rights)
    ready_cluster.hold_pods("web")
    deploy(ready_cluster, "web")
    await_pods(ready_cluster, 1, "CrashLoop")
    result = doctor(ready_cluster, access_key=user.access_key, secret_key=user.secret_key, upgrade_to="1.35")
    assert set(roots(result)) == {("pod_crashing", "Deployment/default/web")}
    unseen = skipped(result)
    assert "Not checked: releases. The caller may not list secrets." in result["msg"]
    expected = {"deletions", "releases", "upgrade_removed_apis"}
    assert set(unseen) == expected if rights == "documented" else "nodes" in unseen
    ready_cluster.release_pods("web")
    ready_cluster.kube.wait_rolled_out("Deployment", "web", "default")
    result = doctor(ready_cluster, access_key=user.access_key, secret_key=user.secret_key)
    assert not result["failed"] and not result["healthy"] and "Not checked: " in result["msg"].splitlines()[0]


def test_without_kubernetes_it_is_not_healthy_and_still_asks_aws(ready_cluster, sandbox):
    ready_cluster.set_nodegroup_status("general", "DEGRADED", issues=["Ec2SubnetNotFound"])
    stranger = sandbox.add_user("stranger", (PERMISSIONS / "doctor-policy.json").read_text())
    keys = {"access_key": stranger.access_key, "secret_key": stranger.secret_key}
    result = doctor(ready_cluster, ignore=["access_denied"], **keys)
    assert [code for code, _object in roots(result)] == ["access_denied", "nodegroup_degraded"]
    assert skipped(result)["workloads"] == "Kubernetes could not be read."


def test_any_cluster_can_be_examined_through_a_kubeconfig(ready_cluster, sandbox):
    sandbox.calls.clear()
    result = doctor(ready_cluster, kubeconfig=str(ready_cluster.kubeconfig), upgrade_to="1.35")
    assert result["healthy"] and sandbox.calls == [] and "AWS was not asked" in skipped(result)["support"]


def test_having_no_nodes_is_the_root_of_all_that_needs_one(cluster):
    assert set(roots(doctor(cluster))) == {("no_nodes", "Cluster/test")}
    cluster.add_nodegroup("general", 0)
    deploy(cluster, "web", 10)
    deploy(cluster, "metrics")
    cluster.kubectl("expose", "deployment", "metrics", "--port=443", check=True)
    cluster.kube.apply(api_service("metrics.k8s.io", "default", "metrics"))
    await_pods(cluster, 11, "Unschedulable")
    cluster.kube.wait_until(lambda: "False" in str(cluster.kube.get("APIService", "v1beta1.metrics.k8s.io")["status"]))
    for later in (0, 3600):
        result = doctor(cluster, later)
        assert set(roots(result)) == {("no_nodes", "Cluster/test")} and "api_unavailable" in codes(result)
        assert "Deployment/default/web" in roots(result)["no_nodes", "Cluster/test"]["affects"]


def test_a_missing_oidc_provider_or_agent_is_the_root_even_while_the_pods_are_ready(ready_cluster, sandbox):
    role, kube = sandbox.role("app", "pods.eks.amazonaws.com"), ready_cluster.kube
    for name, annotations in (("annotated", {"eks.amazonaws.com/role-arn": role}), ("associated", {})):
        kube.apply({**thing("v1", "ServiceAccount", name), "metadata": {"name": name, "annotations": annotations}})
    where = {"clusterName": "test", "namespace": "default", "serviceAccount": "associated"}
    sandbox.client("eks").create_pod_identity_association(**where, roleArn=role)
    assert doctor(ready_cluster)["healthy"]
    for name in ("annotated", "associated"):
        deploy(ready_cluster, name, serviceAccountName=name)
        kube.wait_rolled_out("Deployment", name)
    assert {key: each["affects"] for key, each in roots(doctor(ready_cluster)).items()} == {
        ("oidc_provider_missing", "Cluster/test"): ["Deployment/default/annotated"],
        ("identity_agent_missing", "Addon/eks-pod-identity-agent"): ["Deployment/default/associated"],
    }


def test_an_uninstall_is_aged_from_when_it_began(ready_cluster):
    ready_cluster.helm("install", "app", CHARTS / "web", "--wait", check=True)
    labels = {"status": "uninstalling", "modifiedAt": str(int(time.time()) + 86400)}
    record = ready_cluster.kube.path("Secret", "sh.helm.release.v1.app.v1", "default")
    ready_cluster.kube.patch(record, {"metadata": {"labels": labels}})
    assert doctor(ready_cluster, later=86400 + 10)["too_young"] == ["Release/default/app"]
    assert set(roots(doctor(ready_cluster, later=86400 + 400))) == {("helm_release_stuck", "Release/default/app")}


def test_what_is_in_doubt_is_not_healthy_until_it_is_ignored(ready_cluster, sandbox):
    scene = Scene(sandbox, ready_cluster, "shop")
    scene.ready_app(**scene.account("arn:aws:iam::999988887777:role/app"))
    scene.warn(scene.add(thing("v1", "ConfigMap", "rules")), "InvalidRule", "Line 3 cannot be parsed")
    result = doctor(ready_cluster)
    assert not result["failed"] and not result["healthy"] and "Line 3 cannot be parsed" in result["msg"]
    assert result["msg"].splitlines()[0].endswith("Left open: identity_role_unchecked and recurring_warning.")
    result = doctor(ready_cluster, ignore=["identity_role_unchecked", "recurring_warning"])
    assert result["healthy"] and "Ignored: identity_role_unchecked and" in result["msg"].splitlines()[0]


def test_a_job_that_keeps_failing_is_shown_before_it_gives_up(ready_cluster):
    ready_cluster.hold_pods("load", "Failed")
    ready_cluster.set_log("load", "no such file: rows.csv\n")
    load = job("load")
    ready_cluster.kube.apply({**load, "spec": {**load["spec"], "parallelism": 2, "completions": 2}})
    ready_cluster.kube.wait_until(lambda: ready_cluster.kube.get(load)["status"].get("failed", 0) > 1)
    result = doctor(ready_cluster)
    assert "Left open: job_failed." in result["msg"] and "| no such file: rows.csv" in result["msg"]
