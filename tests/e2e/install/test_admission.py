from tests.e2e.gate.helpers import check, finding, grant

from .causes import NO_CPU, not_created, unscheduled
from .helpers import containers, enforce_quota, job, quota, thing, workload

ENFORCE = "pod-security.kubernetes.io/enforce"
RESTRICTED = {
    "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": containers(securityContext={"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}),
}
ANYTHING = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
DEFINITION = thing(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "widgets.example.test",
    spec={
        "group": "example.test",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": ANYTHING}],
    },
)
WIDGET = thing("example.test/v1", "Widget", "one")


def policy(cluster, behaviour, resources, *, mutating=False, **how):
    webhooks = cluster.webhooks
    webhooks.register(
        "policy",
        webhooks.url_config("policy"),
        mutating=mutating,
        resources=resources,
    )
    webhooks.behave("policy", behaviour, **how)


def test_a_hook_that_pod_security_refuses(release):
    release.namespace = "locked"
    release.cluster.kube.ensure_namespace("locked", {ENFORCE: "restricted"})
    release.green([workload(**RESTRICTED)])
    chart = [workload(**RESTRICTED), job("migrate", "pre-upgrade")]
    release.red(
        chart,
        "admission_denied",
        "Job/locked/migrate: Its pods would be refused",
        not_created("migrate", "violates PodSecurity"),
    )


def test_a_policy_answers_for_a_namespace_that_does_not_exist_yet(release):
    def no_latest(request):
        return "no latest tags" if request["object"]["spec"]["containers"][0]["image"].endswith(":latest") else None

    policy(release.cluster, "deny", ["pods"], message=no_latest)
    release.namespace = "first"
    release.green([workload()])
    release.namespace = "second"
    account = thing("v1", "ServiceAccount", "own")
    chart = [account, workload(containers=containers(image="app:latest"), serviceAccountName="own")]
    release.red(chart, "admission_denied", "no latest tags", not_created("web", "denied the request: no latest tags"))


def test_a_policy_against_the_stand_in_namespace_is_not_held_against_the_chart(release):
    policy(release.cluster, "deny", ["pods"], message=lambda request: request["namespace"] == "default" and "not here")
    release.namespace = "new"
    release.open([workload()], "admission_denied")
    release.installs()


def test_pods_are_scheduled_as_admission_returns_them(release):
    sidecar = {**containers("1")[0], "name": "proxy"}
    policy(
        release.cluster,
        "mutate",
        ["pods"],
        mutating=True,
        patch=[{"op": "add", "path": "/spec/containers/-", "value": sidecar}],
    )
    release.red([workload(cpu="1")], "unschedulable", "2 lack 2 cpu", unscheduled("web", f"2 {NO_CPU}"))


def test_a_limit_range_fills_in_requests_even_when_the_chart_has_it(release):
    limits = thing(
        "v1", "LimitRange", "sizes", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]}
    )
    release.red([limits, workload(cpu=None)], "unschedulable", "2 lack 3 cpu", unscheduled("web", f"2 {NO_CPU}"))
    release.red(
        [limits, workload("other", cpu=None)], "unschedulable", "2 lack 3 cpu", unscheduled("other", f"2 {NO_CPU}")
    )


def test_a_dead_webhook_matters_only_to_a_chart_that_meets_it(release):
    webhooks = release.cluster.webhooks
    webhooks.register("leftover", webhooks.client_config("gone", "gone"), mutating=False, resources=["services"])
    release.green([workload()])
    service = thing("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    release.red([workload(), service], "webhook_unavailable", "It blocks Service", "failed calling webhook")


def test_what_the_install_creates_is_not_missing(release):
    release.namespace = "new"
    elsewhere = workload("guest")
    elsewhere["metadata"]["namespace"] = "annex"
    runtime = thing("node.k8s.io/v1", "RuntimeClass", "boxed", handler="boxed", overhead={"podFixed": {"cpu": "100m"}})
    chart = [
        *(thing("v1", "Namespace", "annex"), elsewhere, thing("v1", "ServiceAccount", "own"), runtime),
        thing("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1),
        workload(serviceAccountName="own", priorityClassName="urgent", runtimeClassName="boxed"),
    ]
    release.green(chart)
    release.green(chart)


def test_what_nothing_creates_is_missing(release):
    stray = thing("v1", "ConfigMap", "stray")
    stray["metadata"]["namespace"] = "nowhere"
    release.red([stray], "prerequisite_missing", "Namespace/nowhere", 'namespaces "nowhere" not found')
    chart = [workload(serviceAccountName="absent"), workload("ranked", priorityClassName="absent")]
    causes = (
        not_created("web", 'serviceaccount "absent" not found'),
        not_created("ranked", "no PriorityClass with name absent"),
    )
    result = release.red(chart, "prerequisite_missing", "ServiceAccount absent", *causes)
    assert "no PriorityClass with name absent" in result["msg"]


def test_kinds_and_their_definitions(release):
    release.red([DEFINITION, WIDGET], "unknown_kind", "crds/ folder", "no matches for kind")
    result = release.gate([WIDGET], crds=[DEFINITION], include_crds=False)
    assert not result["ready"]
    assert "--include-crds" in finding(result, "unknown_kind")["remedy"]
    result = release.open([WIDGET], "manifests", crds=[DEFINITION])
    assert result["findings"] == []
    release.installs()
    release.green([WIDGET], crds=[DEFINITION])


def test_values_reach_the_cluster_as_helm_sends_them(release):
    seen = []
    policy(release.cluster, "deny", ["configmaps"], message=lambda request: seen.append(request["object"].get("data")))
    words = "{a: =, b: 2024-01-02, c: 1:30, d: 2001-12-14T21:59:43Z, e: 1.2.3, 1: x, on: y., f: !!str 1, g: 1e}"
    text = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: odd}}\ndata: {words}\n"
    release.green(text)
    assert len(seen) > 1
    assert all(data == release.cluster.kube.get("ConfigMap", "odd")["data"] for data in seen)
    release.red(text.replace("y.", "y"), "admission_denied", "expected string", "expected string")


def test_objects_that_the_api_refuses(release):
    release.red([workload(cpu="1GB")], "admission_denied", "quantities must match", "quantities must match")
    release.green([workload()])
    moved = workload()
    moved["spec"]["selector"]["matchLabels"]["v"] = moved["spec"]["template"]["metadata"]["labels"]["v"] = "2"
    release.red([moved], "admission_denied", "field is immutable", "field is immutable")


def test_what_only_helm_4_refuses_is_left_open(release):
    release.open([workload(nodeSelectr={"a": "b"})], "helm_version_matters")
    release.fails("field not declared in schema")
    release.green([workload()])
    release.cluster.kube.patch(
        release.cluster.kube.path("Deployment", "web"), {"spec": {"replicas": 2}}, fieldManager="hand"
    )
    release.open([workload()], "helm_version_matters")
    release.fails(r'conflict with "hand".*\.spec\.replicas')


def test_an_object_that_belongs_to_no_release(release):
    taken = thing("v1", "ConfigMap", "taken")
    release.cluster.kube.apply(taken)
    release.red([taken], "ownership_conflict", "belongs to no helm release", "cannot be imported")


def test_quota_counts_all_replicas_and_replaced_pods_once(release):
    def web(replicas, image):
        return workload("web", replicas, containers=containers("200m", image), more={"strategy": {"type": "Recreate"}})

    enforce_quota(release.cluster, **{"requests.cpu": "400m"})
    release.green([web(2, "one")])
    release.green([web(2, "two")])
    # Its controller may have counted in the middle of the replacement. A changed quota is counted anew.
    enforce_quota(release.cluster, **{"requests.cpu": "400m", "pods": "10"})
    over_quota = not_created("web", "exceeded quota: budget, requested: requests.cpu=200m")
    release.red([web(3, "two")], "quota_exceeded", "200m more requests.cpu, with 400m of 400m used", over_quota)


def test_quota_counts_objects_together(release):
    enforce_quota(release.cluster, configmaps="2")
    chart = [thing("v1", "ConfigMap", name) for name in ("one", "two")]
    release.red(chart, "quota_exceeded", "2 more configmaps, with 1 of 2 used", "exceeded quota")


def test_a_quota_that_the_chart_creates(release):
    chart = [quota(pods="1"), workload("web", 3)]
    release.open(chart, "quota_exceeded")
    release.green(chart[:1])
    enforce_quota(release.cluster, pods="1")
    release.red(chart, "quota_exceeded", "3 more pods", not_created("web", "exceeded quota: budget, requested: pods=1"))


def test_a_reader_gets_a_verdict_on_capacity_and_is_told_what_was_not_tried(release):
    for file in ("gate-clusterrole.yml", "manifests-clusterrole.yml"):
        grant(release.cluster, file, "readers")
    release.options = {"kubeconfig": str(release.cluster.kubeconfig_for("reader", ["readers"]))}
    result = release.open([workload()], "manifests")
    assert "may not create" in check(result, "manifests")["reason"]
    assert [check(result, name)["status"] for name in ("quota", "storage", "scheduling")] == ["passed"] * 3
    release.installs()
    release.red([workload("large", cpu="3")], "unschedulable", "2 lack 3 cpu", unscheduled("large", f"2 {NO_CPU}"))
