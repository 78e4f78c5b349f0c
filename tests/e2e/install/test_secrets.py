"""No Secret value is shown, and no object is stored."""

import base64
import json

import yaml

from tests.e2e.gate.helpers import check

from .causes import unscheduled
from .helpers import Release, job, thing, workload

PLAIN, HIDDEN = "correct-horse-battery", "staple9"
ENCODED = {value: base64.b64encode(value.encode()).decode() for value in (PLAIN, HIDDEN)}
SECRET = thing("v1", "Secret", "login", stringData={"password": PLAIN}, data={"token": ENCODED[HIDDEN]})


def test_no_value_shows_at_the_highest_verbosity(release, playbook):
    def echo(request):
        data = request["object"].get("data", {})
        decoded = [base64.b64decode(value).decode() for value in data.values()]
        return f"weak: {json.dumps(data)} {decoded}" if "password" in data else None

    webhooks = release.cluster.webhooks
    webhooks.register("policy", webhooks.url_config("policy"), mutating=False, resources=["secrets"])
    webhooks.behave("policy", "deny", message=echo)
    text = release.render([SECRET, workload()])
    variables = release.folder.parent / "manifests.yml"
    variables.write_text(
        yaml.safe_dump({"text": text, "objects": [SECRET, workload()], "broken": f"{text}\n{PLAIN}: : a"})
    )
    tasks = [
        {
            "nodeready.aws.eks_cluster_ready": {"cluster_name": "test", "manifests": f"{{{{ {name} }}}}", **options},
            "ignore_errors": True,
        }
        for name, options in (("text", {}), ("objects", {}), ("broken", {}), ("objects", {"misspelt": 1}))
    ]
    output = playbook(tasks, "-vvvv", "-e", f"@{variables}").output
    assert output.count("[admission_denied] Secret/default/login: It would be refused") >= 2
    assert "not valid YAML at line" in output
    assert "misspelt is not an option" in output
    for value in (*ENCODED, *ENCODED.values()):
        assert value not in output
    release.fails("denied the request: weak")


def test_every_write_is_a_dry_run_and_nothing_is_stored(release):
    def versions():
        kinds = ("Namespace", "Secret", "ServiceAccount", "Service", "Job", "ConfigMap")
        listed = (each["metadata"] for kind in kinds for each in release.cluster.kube.list(kind))
        return {each["uid"]: each["resourceVersion"] for each in listed}

    release.green([SECRET])
    proxy, before = release.cluster.fault_proxy(), versions()
    changed = {**SECRET, "stringData": {"password": "another"}}
    service = thing("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    result = release.gate([changed, service, thing("v1", "Namespace", "annex"), workload(), job("seed", "pre-upgrade")])
    assert result["verified"], result
    # An access review is a question, which the API server does not store.
    sent = [each for each in proxy.requests if each.method != "GET" and "selfsubjectaccessreviews" not in each.path]
    assert {request.method for request in sent} == {"POST", "PATCH"}
    assert all("All" in request.query["dryRun"] for request in sent)
    assert versions() == before
    assert release.cluster.kube.list("Deployment", "default") == release.cluster.kube.list("Pod", "default") == []
    release.installs()


def test_the_chart_is_not_blamed_for_a_cluster_without_nodes(cluster, tmp_path):
    release = Release(cluster, tmp_path)
    result = release.gate([workload()])
    assert "unschedulable" not in result["msg"]
    assert (result["findings"][0]["code"], check(result, "scheduling")["status"]) == ("no_nodes", "skipped")
    release.fails(unscheduled("web", "no nodes available"))
