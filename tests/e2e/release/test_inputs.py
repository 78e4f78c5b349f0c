"""A release reads its inputs as helm does, goes only where the task says, and shows none of their secrets."""

import base64
import random
from pathlib import Path

import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.e2e.guides.support import repository

from ..nodegroup.tasks import codes
from .tasks import BOTH_HELMS, hook

SECRET = "hunter2-hunter2"
SETTINGS = """
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {{ toJson .Values.settings }}
"""


def settings(releases):
    return releases.cluster.kube.get("ConfigMap", "settings", "default")["data"]


def test_a_kubeconfig_must_lead_to_the_named_cluster_if_only_by_a_tunnel(sandbox, releases):
    cluster = releases.cluster
    sandbox.create_cluster("prod")
    for task in ({}, {"state": "absent"}):
        refused = releases.refuses(cluster_name="prod", kubeconfig=str(cluster.kubeconfig), **task)
        assert "That is another cluster" in refused["msg"]
    tunnel = yaml.safe_load(Path(cluster.kubeconfig).read_text())
    entry = tunnel["clusters"][0]["cluster"]
    entry |= {"server": entry["server"].replace("127.0.0.1", "localhost"), "tls-server-name": "127.0.0.1"}
    assert releases.succeeds(cluster_name="test", kubeconfig=tunnel)["verified"]


def test_a_password_in_plain_values_is_masked_and_other_values_show(strict):
    chart = strict.chart(
        {
            "templates/settings.yaml": SETTINGS.replace(
                ".Values.settings", '(dict "a" .Values.db.password "b" .Values.db.host)'
            )
        }
    )
    strict.cluster.set_log("app-", f"FATAL: the server refuses {SECRET}\n")
    values = {"db": {"password": SECRET, "host": "db.example.test"}, "image": "web:crashing"}
    result = strict.fails(chart_ref=chart, values=values, diff=True)
    assert "the server refuses ********" in result["msg"] and "db.example.test" in str(result["diff"])
    assert SECRET not in str(result)


def test_what_helm_quotes_of_a_hooks_log_is_masked_too(strict):
    strict.cluster.hold_image("migrate", "Failed")
    strict.cluster.set_log("migrate", f"Error: {SECRET}\n")
    job = hook("pre-install", backoffLimit=0)
    job["metadata"]["annotations"]["helm.sh/hook-output-log-policy"] = "hook-failed"
    job["spec"]["template"] = {"spec": {**job["spec"]["template"]["spec"], "restartPolicy": "Never"}}
    result = strict.fails(chart_ref=strict.chart({"templates/hook.yaml": job}), values={"password": SECRET})
    assert "Error: ********" in result["msg"] and SECRET not in str(result)


def test_a_vaulted_value_is_masked_under_any_key(releases, playbook, tmp_path):
    (tmp_path / "key").write_text("open sesame")
    vault = VaultLib([("default", VaultSecret(b"open sesame"))])
    for name, text in {
        "vault.yml": f"motto: {SECRET}\nseed: hidden-1",
        "a.yml": "a: hidden-2",
        "b": "hidden-3",
    }.items():
        (tmp_path / name).write_bytes(vault.encrypt(text))
    derived = {
        "encoded": "{{ seed | b64encode }}",
        "parsed": f"{{{{ (lookup('file', '{tmp_path}/a.yml') | from_yaml).a }}}}",
        "read": f"{{{{ lookup('ansible.builtin.file', '{tmp_path}/b') }}}}",
    }
    task = releases.options(
        chart_ref=releases.chart({"templates/settings.yaml": SETTINGS}),
        values={"settings": {"motto": "{{ motto }}", "colour": "vermilion", **derived}},
    )
    play = {"hosts": "localhost", "gather_facts": False, "vars_files": [str(tmp_path / "vault.yml")]}
    flags = "-vvv", "--diff", "--vault-password-file", str(tmp_path / "key")
    result = playbook([{**play, "tasks": [{"nodeready.aws.eks_release": task}]}], *flags)
    assert result.rc == 0 and "vermilion" in result.output
    assert [key for key, value in settings(releases).items() if value in result.output] == ["colour"]
    assert settings(releases)["motto"] == SECRET


def test_a_login_in_an_address_works_and_is_on_no_command_line(releases):
    log, spy = releases.folder / "arguments", releases.folder / "spy"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec helm "$@"\n')
    spy.chmod(0o755)
    with repository(releases.folder, "web") as url:
        login = url.replace("://", f"://ci@corp.example:{SECRET}@")
        for source in (
            {"chart_ref": "web", "chart_repo_url": login},
            {"chart_ref": f"{login}/web-1.0.0.tgz"},
            {"chart_ref": f"{url}/web-1.0.0.tgz?private_token={SECRET}"},
        ):
            assert SECRET not in str(releases.succeeds(binary_path=str(spy), **source))
    assert "upgrade --install" in log.read_text() and SECRET not in log.read_text()


@BOTH_HELMS
def test_only_the_files_that_helm_loads_count(releases, helm):
    names = "{{ range $path, $_ := .Files }}{{ $path }} {{ end }}"
    listing = SETTINGS.replace("{{ toJson .Values.settings }}", f'{{files: "{names}"}}')
    chart = Path(
        releases.chart({"templates/settings.yaml": listing, ".helmignore": ".DS_Store\n*.bak\nbuild/\n/top\n"})
    )
    task = {"helm": helm, "chart_ref": str(chart)}
    releases.succeeds(**task)

    def add(name, size=1):
        (chart / name).parent.mkdir(exist_ok=True)
        with (chart / name).open("wb") as file:
            file.truncate(size)
        return releases.succeeds(**task)["changed"]

    assert not any([add(".DS_Store"), add("files/old.bak"), add("top"), add("build/huge", 500_000_000)])
    assert add("files/top") and settings(releases)["files"].split() == [".helmignore", "files/top"]


@BOTH_HELMS
def test_a_values_file_that_ends_in_a_block_scalar_is_read_as_by_helm(releases, helm):
    chart, file = releases.chart({"templates/settings.yaml": SETTINGS}), releases.folder / "values.yaml"
    file.write_text("settings:\n  script: |\n    echo hello")
    releases.succeeds(helm=helm, chart_ref=chart, values_files=[str(file)])
    rendered = releases.cluster.helm("template", chart, "-f", file, "-s", "templates/settings.yaml", version=helm)
    assert settings(releases) == yaml.safe_load(rendered.stdout)["data"]


def test_values_that_helms_record_cannot_hold_are_red_beforehand(releases):
    noise = base64.b64encode(random.Random(1).randbytes(2_200_000)).decode()
    assert codes(releases.refuses(values={"blob": noise})) == ["release_too_large"]


def test_an_account_that_nothing_can_confirm_is_refused(releases):
    refused = releases.refuses(kubeconfig=str(releases.cluster.kubeconfig), account="111111111111")
    assert "Give cluster_name too" in refused["msg"]
