"""What someone has changed or deleted is repaired, and what controllers set is left to them."""

import base64
import json

from ..nodegroup.tasks import codes, warned
from .tasks import BOTH_HELMS, PASSWORD, WIDGET, definition, headings

SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"a": "1", "b": "2"}}
OWN = "/apis/example.test/v1/namespaces/default/widgets/own"


def container(**more):
    return {"podSpec": {"initContainers": [{"name": "first", "image": "first:1", **more}]}}


def pod_spec(releases):
    return releases.cluster.kube.get("Deployment", "app", "default")["spec"]["template"]["spec"]


@BOTH_HELMS
def test_edits_and_deletions_are_repaired_with_no_new_revision(releases, helm):
    kube = releases.cluster.kube
    files = {
        "crds/widget.yaml": definition(spec=("size",)),
        "templates/widget.yaml": {**WIDGET, "spec": {"size": "small"}},
        "templates/settings.yaml": SETTINGS,
        "templates/login.yaml": PASSWORD,
    }
    stated = container(env=[{"name": "X", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}}])
    task = {
        "helm": helm,
        "chart_ref": releases.chart(files),
        "values": {**stated, "resources": {"limits": {"cpu": 0.5}}},
    }
    releases.succeeds(**task)
    spec, login = pod_spec(releases), kube.get("Secret", "login", "default")["data"]
    assert not releases.succeeds(**task)["changed"]

    releases.kubectl("set", "image", "deployment/app", "web=other:2")
    releases.kubectl("scale", "deployment/app", "--replicas=3")
    edit = {"name": "first", "env": [{"name": "X", "value": "1", "valueFrom": None}, {"name": "MINE", "value": "1"}]}
    releases.kubectl(
        "patch", "deployment/app", "-p", json.dumps({"spec": {"template": {"spec": {"initContainers": [edit]}}}})
    )
    releases.kubectl("patch", "configmap/settings", "-p", '{"data": {"a": null, "mine": "3"}}')
    releases.kubectl("patch", "widget/own", "--type=merge", "-p", '{"spec": {"size": "large"}}')
    releases.kubectl("delete", "service/app", "secret/login")
    drifted = ["ConfigMap/settings", "Deployment/app", "Secret/login", "Service/app", "Widget/own"]

    left = releases.succeeds(drift="warn", **task)
    assert (left["changed"], left["verified"]) == (False, False) and codes(left, "warning").count(
        "release_drifted"
    ) == 5
    assert warned(left, "containers[web].image")
    proxy = releases.cluster.fault_proxy()
    predicted = releases.succeeds(check_mode=True, diff=True, **task)
    assert predicted["changed"] and headings(predicted) == drifted and proxy.writes == []
    assert "image: other:2" in predicted["diff"][1]["before"] and "other:2" not in predicted["diff"][1]["after"]
    assert login["password"] not in json.dumps(predicted)

    repaired = releases.succeeds(**task)
    assert (repaired["changed"], repaired["verified"], repaired["action"]) == (True, True, "repair")
    spec["initContainers"][0]["env"].append({"name": "MINE", "value": "1"})
    assert pod_spec(releases) == spec and kube.get("Secret", "login", "default")["data"] == login
    assert kube.get("ConfigMap", "settings", "default")["data"] == {"a": "1", "b": "2", "mine": "3"}
    assert kube.get(OWN)["spec"] == {"size": "small"} and kube.find("Service", "app", "default")
    assert not releases.succeeds(**task)["changed"] and releases.history() == ["deployed"]
    values = ["--reuse-values", "--set=image=web:3,replicas=2"]
    releases.cluster.helm("upgrade", "app", task["chart_ref"], *values, version=helm, check=True)


def test_what_controllers_set_and_a_password_that_was_drawn_are_no_drift(releases):
    kube = releases.cluster.kube
    job = {"restartPolicy": "Never", "containers": [{"name": "run", "image": "run"}]}
    files = {
        "templates/login.yaml": PASSWORD,
        "templates/settings.yaml": {**SETTINGS, "data": {"a": "1", "filled": ""}},
        "templates/job.yaml": {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": "once"},
            "spec": {"template": {"spec": job}},
        },
    }
    task = {"chart_ref": releases.chart(files), "helm": 3}
    releases.succeeds(**task)
    releases.kubectl("autoscale", "deployment/app", "--min=2", "--max=3")
    releases.kubectl("scale", "deployment/app", "--replicas=2")
    releases.kubectl("delete", "job/once")
    releases.kubectl("patch", "secret/login", "-p", '{"stringData": {"password": "rotated"}}')
    releases.kubectl("patch", "configmap/settings", "-p", '{"data": {"filled": "x"}}')
    kube.patch(kube.get("ConfigMap", "settings", "default"), {"data": {"a": "9"}}, fieldManager="settings-operator")
    assert not releases.succeeds(**task)["changed"]

    releases.kubectl("patch", "secret/login", "-p", '{"stringData": {"chosen": "other"}}')
    assert not releases.succeeds(ignore=[{"code": "release_drifted", "object": "login"}], **task)["changed"]
    assert releases.succeeds(**task)["changed"]
    data = kube.get("Secret", "login", "default")["data"]
    assert {key: base64.b64decode(value) for key, value in data.items()} == {"password": b"rotated", "chosen": b"none"}


def test_a_repair_loses_no_data_and_one_that_is_refused_is_a_warning(releases):
    releases.cluster.add_storage()
    chart = releases.chart({"templates/settings.yaml": SETTINGS}, base="stateful")
    template = f"{chart}/templates/stateful.yaml"
    with open(template, "a") as file:
        file.write("  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}\n")
    task = {"chart_ref": chart, "values": {"storageClass": "gp2"}, "settle": 0}
    releases.succeeds(**task)
    releases.kubectl("patch", "configmap/settings", "-p", '{"immutable": true, "data": {"a": "9"}}')
    left = releases.succeeds(**task)
    assert not left["changed"] and not left["verified"] and warned(left, "That cannot be undone")

    releases.kubectl("scale", "statefulset/app", "--replicas=2")
    releases.cluster.kube.wait_rolled_out("StatefulSet", "app")
    assert codes(releases.refuses(**task)) == ["volume_deleted"]


def test_a_repair_that_will_not_run_is_red_with_its_cause(releases):
    releases.succeeds()
    releases.cluster.hold_pods("app-", "CrashLoopBackOff")
    releases.kubectl("delete", "deployment/app")
    failed = releases.fails()
    assert failed["changed"] and "although it was repaired" in failed["msg"] and codes(failed) == ["release_failing"]


@BOTH_HELMS
def test_an_upgrade_overwrites_drift_and_blames_the_live_object_for_what_was_added(releases, helm):
    files = {
        "crds/widget.yaml": definition(spec=("size",)),
        "templates/widget.yaml": {**WIDGET, "spec": {"size": "small"}},
    }
    task = {"helm": helm, "chart_ref": releases.chart({**files, "templates/login.yaml": PASSWORD})}
    releases.succeeds(values=container(), **task)
    releases.kubectl("scale", "deployment/app", "--replicas=3")
    releases.kubectl("patch", "widget/own", "--type=merge", "-p", '{"spec": {"size": "large"}}')
    newer = {**container(), "image": "web:2"}
    if helm == 4:
        refused = releases.refuses(values=newer, drift="warn", **task)["msg"]
        assert "live object" in refused and "set force_conflicts to true" in refused and "--" not in refused
    upgraded = releases.succeeds(values=newer, diff=True, **task)
    assert "replicas: 3" in upgraded["diff"][0]["before"] and "Widget/own" in headings(upgraded)
    assert releases.cluster.kube.get("Deployment", "app", "default")["spec"]["replicas"] == 1
    assert releases.cluster.kube.get(OWN)["spec"] == {"size": "small"}

    edit = {"name": "first", "env": [{"name": "X", "value": "1"}]}
    releases.kubectl(
        "patch", "deployment/app", "-p", json.dumps({"spec": {"template": {"spec": {"initContainers": [edit]}}}})
    )
    variable = {"name": "X", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}}
    refused = releases.refuses(values=container(env=[variable]), **task)
    assert codes(refused) == ["live_conflict"] and "kubectl-patch has set" in refused["msg"]
    assert releases.succeeds(values=container(env=[variable]), force_conflicts=True, **task)["verified"]
    assert pod_spec(releases)["initContainers"][0]["env"] == [variable]
