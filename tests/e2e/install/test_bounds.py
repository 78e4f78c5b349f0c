"""Running out of time is red, one cause is one finding, and a remedy that is followed turns the gate green."""

import pytest

from tests.e2e.gate.helpers import finding, gate, roots
from tests.support.modules import succeeds

from .causes import not_created, unbound, unscheduled
from .helpers import containers, thing, workload
from .test_storage import claim, database, with_driver


@pytest.mark.timed
@pytest.mark.parametrize("silent", [{"path": "/pods", "method": "POST"}, {"path": "/deployments/", "method": "GET"}])
def test_work_that_gets_no_answer_in_time_is_red(ready_cluster, silent):
    ready_cluster.fault_proxy().silence(**silent)
    result = gate(ready_cluster, manifests=[workload(cpu="64")], wait_timeout=1)
    assert not result["ready"]
    assert {"not_finished", "not_checked"} & set(roots(result)), result["msg"]
    assert result["elapsed"] < 1 + 12 + 5


@pytest.mark.timed
def test_ten_thousand_objects_end_by_the_deadline_when_the_server_stalls(ready_cluster):
    chart = [thing("v1", "ConfigMap", f"c{number}") for number in range(10_000)]
    ready_cluster.fault_proxy().silence("/configmaps", "POST", skip=500)
    result = gate(ready_cluster, manifests=chart, wait_timeout=1)
    assert roots(result) == ["not_finished"]
    assert "of the chart's 10000 dry-runs unanswered" in result["msg"]
    assert result["elapsed"] < 1 + 12 + 5


def test_five_workloads_refused_for_one_reason_are_one_finding_with_the_servers_own_words(release):
    release.cluster.kube.ensure_namespace("locked", labels={"pod-security.kubernetes.io/enforce": "restricted"})
    release.namespace = "locked"
    configuration = thing(
        "v1", "Secret", "config", stringData={"a": "label each pod or container with securityContext"}
    )
    chart = [workload(f"web{number}", containers=containers(name=f"c{number}")) for number in range(5)]
    result = release.red(
        [*chart, configuration], "admission_denied", "pod or container", not_created("web.", "PodSecurity")
    )
    assert len(result["findings"]) == 1
    assert all(f"Deployment/locked/web{number}" in result["msg"] for number in range(5))
    release.options = {"ignore": [{"code": "admission_denied", "object": "web0"}]}
    assert [each["ignored"] for each in release.gate(chart)["findings"] if each["code"] == "admission_denied"] == [
        False,
        True,
    ]


def test_the_remedies_for_pod_slots_and_a_host_port(release):
    chart = [workload(replicas=30, cpu=None)]
    release.red(chart, "unschedulable", "whatever they request. Add nodes", unscheduled("web", "Too many pods"))
    release.cluster.scale("general", 3)
    release.green(chart)
    port = {"containers": containers("10m", ports=[{"containerPort": 80, "hostPort": 9100}])}
    release.green([workload(replicas=0)])
    release.cluster.kube.apply(workload("exporter", kind="DaemonSet", **port))
    release.cluster.kube.wait_rolled_out("DaemonSet", "exporter", "default")
    chart = [workload("agent", kind="DaemonSet", **port)]
    result = release.red(
        chart, "unschedulable", "held by DaemonSet/default/exporter", unscheduled("agent", "free ports")
    )
    assert "add nodes" not in result["msg"]
    release.cluster.kubectl("delete", "daemonset", "exporter", "--cascade=foreground", check=True)
    release.green(chart)


def test_the_remedies_for_no_default_class_and_a_changed_claim_template(release):
    cause = unbound("data-db-0", "no storage class is set")
    remedy = finding(release.red([database()], "storage_unavailable", "no default", cause), "storage_unavailable")[
        "remedy"
    ]
    assert "aws-ebs-csi-driver" in remedy and "nodeready.aws.eks_storage_class" in remedy
    with_driver(release.cluster)
    succeeds("eks_storage_class", cluster_name=release.cluster.name)
    # When the scheduler looks at a pod that it has refused is its own affair, so the claim is met by a new pod.
    kube = release.cluster.kube
    kube.wait_until(lambda: kube.get("PersistentVolumeClaim", "data-db-0", "default")["spec"].get("storageClassName"))
    release.cluster.kubectl("delete", "pod", "db-0", check=True)
    kube.wait_rolled_out("StatefulSet", "db", "default")
    release.green([database()])
    larger = database()
    larger["spec"]["volumeClaimTemplates"] = [claim(resources={"requests": {"storage": "2Gi"}})]
    field = "spec.volumeClaimTemplates[0].spec.resources.requests.storage would change"
    release.follow(finding(release.red([larger], "admission_denied", field, "Forbidden"), "admission_denied")["remedy"])
    release.green([larger])
