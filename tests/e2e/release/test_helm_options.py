"""The options that kubernetes.core.helm has too, judged by what helm makes of them."""

import base64
import http.server
import json

from tests.sandbox import CHARTS

from ..guides.support import served
from .tasks import BOTH_HELMS, HOOK, packed

SET = {
    "raw": ["a.b=1,a.c=true,d=007,e=null,f={x,2},g[1].h=i", r"k\.l=m\,n,o=,p=1.5,q=-3,r=a=b", "list[0]=new"],
    "string": ["s=1,t=true"],
    "json": ['u={"v": [1, "w"]},x=2'],
}


def values_of(releases, name="app"):
    return json.loads(releases.cluster.helm("get", "values", name, "-o", "json", check=True).stdout)


@BOTH_HELMS
def test_set_values_mean_what_they_mean_to_helm(releases, helm):
    (file := releases.folder / "text").write_text("two\nlines")
    (lower := releases.folder / "lower.yaml").write_text("list: [old, kept]\na: {z: 1}")
    stated = [(kind, each) for kind, listed in {**SET, "file": [f"y={file}"]}.items() for each in listed]
    flags = [f"--set{'' if kind == 'raw' else f'-{kind}'}={each}" for kind, each in stated]
    releases.cluster.helm("install", "plain", CHARTS / "web", "-f", lower, *flags, version=helm, check=True)
    set_values = [{"value": each, "value_type": kind} for kind, each in stated]
    releases.succeeds(helm=helm, values_files=[str(lower)], set_values=set_values)
    assert values_of(releases) == values_of(releases, "plain")


@BOTH_HELMS
def test_the_switches_reach_helm(releases, helm):
    cluster = releases.cluster
    cluster.hold_pods("migrate-")
    task = {
        "helm": helm,
        "chart_ref": releases.chart({"templates/hook.yaml": HOOK}),
        "disable_hook": True,
        "history_max": 2,
    }
    releases.succeeds(values={"a": 1}, wait=True, **task)
    cluster.hold_image("web:typo", "CrashLoopBackOff")
    releases.fails(values={"image": "web:typo"}, crash_limit=1, **task)
    releases.succeeds(values={"b": 2, "replicas": 2}, reuse_values=True, force=True, **task)
    assert values_of(releases) == {"a": 1, "b": 2, "replicas": 2}
    assert not releases.succeeds(reset_values=False, **task)["changed"]

    cluster.hold_image("web:slow", "ContainerCreating")
    unwatched = releases.succeeds(values={"image": "web:slow"}, wait=False, **task)
    assert (unwatched["changed"], unwatched["verified"]) == (True, False)
    assert releases.history() == ["superseded", "deployed"]
    releases.succeeds(state="absent", purge=False, **task)
    assert releases.history()[-1] == "uninstalled"
    assert releases.succeeds(replace=True, **task)["action"] == "install"


def test_a_post_renderer_and_a_dependency_are_followed(releases):
    (program := releases.folder / "rewrite").write_text("#!/bin/sh\nsed s/web:1/web:2/\n")
    program.chmod(0o755)
    inner = releases.chart(
        {"templates/web.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: inner}}"}, name="inner"
    )
    chart = releases.chart({}, dependencies=[{"name": "inner", "version": "1.0.0", "repository": f"file://{inner}"}])
    task = {"helm": 3, "chart_ref": chart, "post_renderer": str(program), "dep_up": True}
    releases.succeeds(**task)
    assert releases.cluster.kube.find("ConfigMap", "inner", "default") and not releases.succeeds(**task)["changed"]
    program.write_text("#!/bin/sh\nsed s/web:1/web:3/\n")
    assert "web:3" in releases.succeeds(diff=True, **task)["diff"][0]["after"]


class WithLogin(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}":
            super().do_GET()
        else:
            self.send_error(401)


@BOTH_HELMS
def test_a_repository_that_was_added_keeps_its_login_and_is_updated_on_request(releases, monkeypatch, helm):
    (folder := releases.folder / "charts").mkdir()
    home = {
        "HELM_REPOSITORY_CONFIG": str(folder.with_name("repositories.yaml")),
        "HELM_REPOSITORY_CACHE": str(folder.with_name("cache")),
    }
    for name, value in home.items():
        monkeypatch.setenv(name, value)
    packed(folder, "web")
    with served(folder, WithLogin) as url:
        releases.cluster.helm("repo", "add", "own", url, "--username=me", "--password=hunter2", env=home, check=True)
        task = {"helm": helm, "check_mode": True}
        assert releases.succeeds(chart_ref="web", chart_repo_url=f"{url}/", **task)["changed"]
        packed(folder, "web", version="2.0.0")
        releases.cluster.helm("repo", "index", folder, check=True)
        assert "cannot be fetched" in releases.fails(chart_ref="own/web", chart_version="2.0.0", **task)["msg"]
        assert releases.succeeds(chart_ref="own/web", chart_version="2.0.0", update_repo_cache=True, **task)["changed"]
