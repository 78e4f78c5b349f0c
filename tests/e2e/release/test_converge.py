"""A release is made once, changed when its inputs change, and removed."""

import base64
import functools
import http.server
import json
import subprocess
import sys
import threading

import pytest

from tests.sandbox import CHARTS
from tests.sandbox.processes import find_program
from tests.support.modules import fails

from ..nodegroup.tasks import codes, warned
from .tasks import BOTH_HELMS, DEFINITION, PASSWORD, WIDGET, headings


@BOTH_HELMS
def test_a_chart_that_draws_a_password_gets_a_revision_only_for_a_change(releases, helm):
    file = releases.folder / "my values, new.yaml"
    file.write_text("replicas: 2\nchosen: first-of-two\n")
    task = {"helm": helm, "chart_ref": releases.chart({"templates/login.yaml": PASSWORD}), "values_files": [str(file)]}
    predicted = releases.succeeds(check_mode=True, **task)
    assert predicted["changed"] and predicted["verified"] and releases.history() == []
    assert predicted["msg"].startswith("It would be installed.")

    installed = releases.succeeds(**task)
    assert (installed["changed"], installed["status"]["status"], installed["nodes"]["ready"]) == (True, "deployed", 2)
    assert releases.cluster.kube.get("Deployment", "app", "default")["status"]["readyReplicas"] == 2
    assert not releases.succeeds(**task)["changed"]
    assert not releases.succeeds(**{**task, "values_files": [], "values": file.read_text()})["changed"]

    changed = releases.succeeds(diff=True, values={"chosen": "second-of-two", "replicas": 1}, **task)
    password = base64.b64decode(releases.cluster.kube.get("Secret", "login", "default")["data"]["password"]).decode()
    assert [each["after_header"] for each in changed["diff"]] == [
        "cluster test: release default/app: Deployment/app",
        "cluster test: release default/app: Secret/login",
    ]
    assert "replicas: 1" in changed["diff"][0]["after"] and "(changed)" in changed["diff"][1]["after"]
    assert [each for each in ("first-of-two", "second-of-two", password) if each in json.dumps(changed)] == []

    assert releases.succeeds(**{**task, "values_files": []})["changed"], "values that are left out are reset"
    assert releases.history() == ["superseded", "superseded", "deployed"]


def test_a_release_of_plain_helm_is_left_alone_and_one_that_it_has_changed_is_not(releases):
    chart, cluster = releases.chart({"templates/login.yaml": PASSWORD}), releases.cluster
    cluster.helm("install", "app", chart, "--set", "replicas=2", "--wait", version=3, check=True)
    assert not releases.succeeds(chart_ref=chart, values={"replicas": 2})["changed"]
    assert releases.succeeds(chart_ref=chart)["changed"]
    cluster.helm("upgrade", "app", chart, "--set", "replicas=2", check=True)
    assert releases.succeeds(chart_ref=chart)["changed"]


@pytest.mark.parametrize("first", ["ours", "plain helm"])
def test_a_changed_subchart_is_a_change_although_it_draws_at_random(releases, first):
    def chart(level):
        data = f"{{salt: x{{{{ randAlpha 9 }}}}, level: {level}}}"
        template = f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: inner}}, data: {data}}}"
        inner = {"apiVersion": "v2", "name": "inner", "version": "1.0.0"}
        return releases.chart(
            {"charts/inner/Chart.yaml": inner, "charts/inner/templates/map.yaml": f"# Inner\n{template}"}
        )

    if first == "ours":
        releases.succeeds(chart_ref=chart("info"))
    else:
        releases.cluster.helm("install", "app", chart("info"), "--wait", check=True)
    assert not releases.succeeds(chart_ref=chart("info"))["changed"]
    assert releases.succeeds(chart_ref=chart("debug"))["changed"]
    assert releases.cluster.kube.get("ConfigMap", "inner", "default")["data"]["level"] == "debug"


@BOTH_HELMS
def test_values_arrive_whole_however_they_were_saved(releases, helm):
    file = releases.folder / "values.yaml"
    file.write_text("shown: {a: Grüße 🚀, b: old}\r\n---\r\nshown: {b: new}\r\n", "utf-16")
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata: {{ toJson .Values.shown }}"
    chart = releases.chart({"templates/shown.yaml": template})
    text = "shown: {c: '010'}\n---\nshown: {d: 'yes'}"
    assert releases.succeeds(helm=helm, chart_ref=chart, values_files=[str(file)], values=text)["verified"]
    data = releases.cluster.kube.get("ConfigMap", "shown", "default")["data"]
    assert data == {"a": "Grüße 🚀", "b": "new", "c": "010", "d": "yes"}


def test_a_login_and_a_misspelt_options_value_stay_out_of_the_log(releases, playbook):
    wrong = [
        {"value": {"password": "hunter2"}},
        {"chart_ref": "web", "chart_repo_url": "http://me:hunter2@127.0.0.1:1"},
    ]
    tasks = [{"nodeready.aws.eks_release": releases.options(**each), "ignore_errors": True} for each in wrong]
    output = playbook(tasks, "-vvv").output
    # From 2.19 on, Ansible quotes the lines of the playbook around a failed task.
    shown = "\n".join(line for line in output.splitlines() if not line.lstrip()[:1].isdigit())
    assert "Did you mean values?" in shown and "cannot be fetched" in shown and "hunter2" not in shown


def test_values_reach_helm_by_no_command_line_and_no_file_stays(releases, monkeypatch):
    log, spy, temporary = (releases.folder / name for name in ("arguments", "spy", "tmp"))
    spy.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {find_program("helm")} "$@"\n')
    spy.chmod(0o755)
    temporary.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.setenv("HELM_KUBEAPISERVER", "https://127.0.0.1:1")
    releases.succeeds(binary_path=str(spy), values={"chosen": "hunter2-hunter2"})
    assert "upgrade --install app" in log.read_text() and "hunter2" not in log.read_text()
    assert [each.name for each in temporary.iterdir() if each.name.startswith("nodeready")] == []


@BOTH_HELMS
def test_it_renders_with_the_clusters_version_apis_and_objects(releases, helm):
    seen = """
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  version: {{ .Capabilities.KubeVersion.Version }}
  upgrade: "{{ .Release.IsUpgrade }}"
  nodes: "{{ len (lookup "v1" "Node" "" "").items }}"
"""
    version = releases.cluster.kube.get("/version")["gitVersion"]
    for upgrade, chart in (
        ("false", releases.chart({"templates/seen.yaml": seen})),
        ("true", releases.chart({"templates/seen.yaml": seen + '  more: "1"'})),
    ):
        result = releases.succeeds(helm=helm, diff=True, chart_ref=chart)
        shown = next(each["after"] for each in result["diff"] if each["after_header"].endswith("seen"))
        assert version in shown and f'upgrade: "{upgrade}"' in shown and 'nodes: "2"' in shown
    refused = releases.refuses(helm=helm, chart_ref=releases.chart({}, kubeVersion="<1.20.0-0"))
    assert "kubeVersion" in refused["msg"]


@BOTH_HELMS
def test_a_chart_that_uses_its_own_definition_and_what_stays_of_it(releases, helm):
    releases.cluster.add_storage()
    widget = '{{ if .Capabilities.APIVersions.Has "example.test/v1/Widget" }}\n' + json.dumps(WIDGET) + "\n{{ end }}"
    chart = releases.chart({"crds/widget.yaml": DEFINITION, "templates/widget.yaml": widget}, base="stateful")
    task = {"helm": helm, "chart_ref": chart, "values": {"storageClass": "gp2"}}
    installed = releases.succeeds(diff=True, **task)
    assert "Widget/own" in headings(installed) and installed["verified"] and not installed["warnings"]
    assert releases.cluster.kube.find("/apis/example.test/v1/namespaces/default/widgets/own")

    predicted, removed = (releases.succeeds(state="absent", check_mode=check, **task) for check in (True, False))
    claims = [
        f"default/{each['metadata']['name']}" for each in releases.cluster.kube.list("PersistentVolumeClaim", "default")
    ]
    assert predicted["kept"] == removed["kept"] == {"claims": claims, "definitions": ["widgets.example.test"]}
    assert claims and warned(removed, "billed") and releases.history() == []
    assert not releases.succeeds(state="absent", **task)["changed"]


def test_an_uninstall_does_not_take_others_objects_along(releases):
    releases.succeeds(chart_ref=releases.chart({"templates/definition.yaml": DEFINITION}))
    releases.cluster.kube.create("/apis/example.test/v1/namespaces/default/widgets", WIDGET)
    assert codes(releases.refuses(state="absent")) == ["uninstall_deletes_objects"]
    assert releases.succeeds(state="absent", ignore=["uninstall_deletes_objects"])["changed"]


@BOTH_HELMS
def test_nor_does_an_upgrade_that_drops_a_definition(releases, helm):
    cluster, path = releases.cluster, "/apis/example.test/v1/namespaces/default/widgets"
    releases.succeeds(helm=helm, chart_ref=releases.chart({"templates/definition.yaml": DEFINITION}))
    cluster.kube.create(path, WIDGET)
    refused = releases.refuses(helm=helm)
    assert codes(refused) == ["uninstall_deletes_objects"]
    command = refused["findings"][0]["remedy"].partition("kubectl ")[2].split()
    subprocess.run([find_program("kubectl"), *command], env=cluster.plane.client_environment(), check=True)
    assert releases.succeeds(helm=helm)["changed"] and cluster.kube.find(f"{path}/own")


def test_a_lookup_that_had_to_be_blind_leaves_check_mode_unverified_and_warns_nobody(releases):
    files = {"crds/widget.yaml": DEFINITION, "templates/widget.yaml": WIDGET}
    chart = releases.chart({**files, "templates/look.yaml": '{{ $nodes := lookup "v1" "Node" "" "" }}'})
    assert "lookup_unchecked" in codes(releases.succeeds(chart_ref=chart, check_mode=True), "warning")
    installed = releases.succeeds(chart_ref=chart)
    assert (installed["verified"], installed["warnings"]) == (True, [])


def test_charts_come_from_an_archive_a_repository_and_a_registry(releases, registry):
    folder, helm = releases.folder, functools.partial(releases.cluster.helm, check=True)
    helm("package", CHARTS / "web", "--version", "1.2.3", "-d", folder)
    helm("push", folder / "web-1.2.3.tgz", f"oci://{registry.host}/charts", "--plain-http")
    helm("repo", "index", folder)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sources = {
            "archive": {"chart_ref": str(folder / "web-1.2.3.tgz")},
            "repository": {
                "chart_ref": "web",
                "chart_repo_url": f"http://127.0.0.1:{server.server_port}",
                "chart_version": "1.2.3",
            },
            "registry": {"chart_ref": f"oci://{registry.host}/charts/web"},
        }
        for name, source in sources.items():
            assert releases.succeeds(name=name, **source)["status"]["chart"] == "web-1.2.3"
        assert "cannot be fetched" in releases.refuses(**{**sources["repository"], "chart_version": "9.9.9"})["msg"]
        address = f"http://127.0.0.1:{server.server_port}/web-1.2.3.tgz"
        assert "is 1.2.3" in releases.refuses(chart_ref=address, chart_version="2.0.0")["msg"]
        server.shutdown()
    for name, source in sources.items():
        assert not releases.succeeds(name=name, kubeconfig=str(releases.cluster.kubeconfig), **source)["changed"]


def test_a_mistake_is_named_before_anything_is_installed(releases, monkeypatch):
    monkeypatch.chdir(CHARTS.parent)
    (releases.folder / "vault.yaml").write_text("password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\n")
    schema = json.dumps({"properties": {"password": {"pattern": "^x"}}})
    quoting = '{{ fail (printf "%s is weak" .Values.password) }}'
    (releases.folder / "list.yaml").write_text("- a")
    for options, cause in [
        ({"binary_path": "/no/helm"}, "There is no helm program at /no/helm: install Helm 3 or 4, or set binary_path."),
        ({"binary_path": sys.executable}, "Helm 3.13 to 4 is needed"),
        ({"chart_ref": "jenkins"}, "also give chart_repo_url"),
        ({"chart_ref": str(releases.folder)}, "has no Chart.yaml"),
        ({"chart_ref": str(releases.folder / "list.yaml")}, "no whole .tgz archive"),
        ({"chart_version": 1.1}, "must be in quotes"),
        ({"chart_version": "7.0.0"}, "chart_version of release app is 7.0.0"),
        ({"chart_version": "7.0"}, "chart_version of release app is 7.0,"),
        ({"chart_ref": "charts/statefull"}, "Did you mean stateful?"),
        ({"name": "2871"}, "It does not quote the release's name"),
        ({"values_files": [str(releases.folder / "vault.yaml")]}, "Ansible Vault"),
        ({"chart_ref": releases.chart({"values.schema.json": schema}), "values": {"password": "hunter2"}}, "pattern"),
        ({"chart_ref": releases.chart({"templates/a.yaml": quoting}), "values": {"password": "hunter2"}}, "is weak"),
        ({"values": "a: [hunter2"}, "values of release app"),
        ({"values_files": [str(releases.folder / "list.yaml")]}, "must be a mapping"),
        ({"values_files": ["none.yaml"]}, "cannot be read"),
        ({"namespace": "shpo"}, "set create_namespace"),
        (
            {"chart_ref": releases.chart({"templates/bad.yaml": '{{ required "set a host" .Values.host }}'})},
            "set a host",
        ),
        ({"values": {"resources": {"requests": {"cpu": "64"}}}}, "[unschedulable]"),
    ]:
        message = fails("eks_release", **releases.options(**options))["msg"]
        assert cause in message and "hunter2" not in message
    assert releases.cluster.kube.list("Secret", labelSelector="owner=helm") == []
