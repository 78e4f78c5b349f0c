"""Plain objects as a release."""

import re
import subprocess

import yaml

from tests.sandbox.kube.control_plane import HELM_PROGRAMS
from tests.support.modules import succeeds

from ..nodegroup.tasks import codes
from .tasks import BOTH_HELMS, WIDGET, definition, headings

TEXT = '{{ $labels.job }} is <no value>\n---\n# Source: x\n\t"Grüße" 🚀 \u2028 yes\\n'


def settings(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


@BOTH_HELMS
def test_they_arrive_as_they_are_and_go_when_they_leave_the_list(releases, helm):
    kube = releases.cluster.kube
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    objects = [{**WIDGET, "spec": {"size": "s"}}, definition(spec=("size",)), settings(rule=TEXT), namespace]
    task = {"helm": helm, "namespace": "shop"}
    installed = releases.succeeds(objects=[*objects, settings("old", a="1")], **task)
    assert installed["verified"] and kube.get("ConfigMap", "settings", "shop")["data"] == {"rule": TEXT}

    as_text = yaml.safe_dump_all(objects)
    pruned = releases.succeeds(objects=as_text, diff=True, **task)
    assert headings(pruned) == ["ConfigMap/old"] and not kube.find("ConfigMap", "old", "shop")
    assert not releases.succeeds(objects=[yaml.safe_dump(objects[0]), *objects[1:]], **task)["changed"]

    misspelt = releases.refuses(objects=[{**WIDGET, "spec": {"sise": "s"}}, *objects[1:]], **task)
    assert "sise" in misspelt["msg"]
    releases.succeeds(state="absent", **task)
    assert (
        not kube.find("ConfigMap", "settings", "shop")
        and "deletionTimestamp" not in kube.get("Namespace", "shop")["metadata"]
    )


@BOTH_HELMS
def test_one_that_exists_is_taken_over_on_request(releases, helm):
    releases.cluster.kube.apply(settings(a="theirs"), "default")
    refused = releases.refuses(helm=helm, objects=[settings(a="ours")])
    assert codes(refused) == ["ownership_conflict"] and "set take_ownership to true" in refused["msg"]
    assert releases.succeeds(helm=helm, objects=[settings(a="ours")], take_ownership=True)["verified"]
    assert releases.cluster.kube.get("ConfigMap", "settings", "default")["data"] == {"a": "ours"}
    assert not releases.succeeds(helm=helm, objects=[settings(a="ours")])["changed"]


@BOTH_HELMS
def test_what_another_release_takes_over_is_not_deleted_by_the_old_one(releases, helm):
    def uids():
        listed = releases.cluster.kube.list("ConfigMap", "default", labelSelector="app.kubernetes.io/managed-by=Helm")
        return {each["metadata"]["name"]: each["metadata"]["uid"] for each in listed}

    def converge(**objects):
        listed = [
            {"name": name, "namespace": "default", "objects": list(map(settings, own)), "take_ownership": name == "new"}
            for name, own in objects.items()
        ]
        task = {"cluster_name": "test", "list_name": "ours", "purge": True, "binary_path": HELM_PROGRAMS[helm]}
        return succeeds("eks_releases", releases=listed, **task)

    converge(old="ab")
    before = uids()
    converge(old="b", new="a")
    assert converge(new="ab")["purged"] == ["default/old"] and uids() == before


def test_a_claim_that_no_pod_uses_yet_is_not_waited_for(releases):
    releases.cluster.add_storage()
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "gp2", "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec}
    assert releases.succeeds(objects=[claim])["warnings"] == []


def test_a_vaulted_value_stays_out_of_the_diff_that_replaces_or_removes_it(releases, playbook):
    (password := releases.folder / "password").write_text("open")
    (vault := releases.folder / "vault.yml").write_text("hook: https://hooks.test/NewHook333\nlicence: Licence444555\n")
    subprocess.run(
        ["ansible-vault", "encrypt", "--vault-password-file", password, vault], check=True, capture_output=True
    )
    releases.succeeds(objects=[settings(to="to: https://hooks.test/OldHook111", other="Licence444555")])
    task = releases.options(objects=[settings(to="to: {{ hook }}")])
    flags = ("--diff", "--vault-password-file", password, "-e", f"@{vault}")
    output = playbook([{"nodeready.aws.eks_release": task}], *flags).output
    assert "ConfigMap/settings" in output and not re.search("OldHook|NewHook|Licence4", output), output


def test_a_slip_removes_nothing(releases):
    releases.succeeds(objects=[settings(a="1")])
    for options, cause in [
        ({"objects": []}, "There is no object"),
        ({"objects": "# nothing"}, "There is no object"),
        ({"objects": [settings("other"), ""]}, "entry 2 of objects"),
        ({"objects": [[], [settings("other")]]}, "entry 1 of objects"),
        ({"objects": yaml.safe_dump(settings()) + yaml.safe_dump(settings("other"))}, "repeats a key"),
        ({"objects": [{**settings(), "dta": {}}], "helm": 3}, "Correct that field"),
        ({"objects": "pools.yml"}, "lookup('file'"),
        ({"objects": [settings(), settings()]}, "twice"),
        ({"objects": [settings()], "values": {"a": 1}}, "takes no values"),
        ({"objects": [WIDGET]}, "does not serve Widget"),
    ]:
        assert cause in releases.refuses(**options)["msg"]
