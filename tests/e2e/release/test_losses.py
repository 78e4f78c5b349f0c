"""Helm deletes no data, and nothing of others, unless the task accepts that. An undo removes only what its run made."""

import json
import os
import signal

import pytest

from tests.sandbox import CHARTS, wait_until

from ..nodegroup.tasks import codes, warned
from .tasks import BOTH_HELMS, DEFINITION, WIDGET, hook

WIDGETS = "/apis/example.test/v1/namespaces/default/widgets"
CLAIM = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "data"},
    "spec": {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "gp2",
        "resources": {"requests": {"storage": "1Gi"}},
    },
}
MOUNTED = {"podSpec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}}
CRASHING = "web:crashing"


def objects(result, code):
    return [each["object"] for each in result["findings"] if each["code"] == code and each["severity"] == "error"]


def volume_of(releases, claim="data"):
    return releases.cluster.kube.get("PersistentVolumeClaim", claim, "default")["spec"]["volumeName"]


def config_map(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


@BOTH_HELMS
@pytest.mark.main
def test_a_misspelt_key_does_not_delete_a_volume(releases, helm):
    releases.cluster.add_storage()
    claim = "{{ if .Values.persistence }}\n" + json.dumps(CLAIM) + "\n{{ end }}"
    task = {"helm": helm, "chart_ref": releases.chart({"templates/claim.yaml": claim})}
    releases.succeeds(values={"persistence": True, **MOUNTED}, **task)
    volume = volume_of(releases)

    for slip in ({"values": {"persistance": True}}, {"state": "absent"}):
        for check_mode in (True, False):
            refused = releases.refuses(check_mode=check_mode, **slip, **task)
            assert objects(refused, "volume_deleted") == ["PersistentVolumeClaim/default/data"]
    assert releases.refuses(ignore=[{"code": "volume_deleted", "object": "other"}], **task)
    assert volume_of(releases) == volume

    assert releases.succeeds(ignore=[{"code": "volume_deleted", "object": "data"}], **task)["changed"]
    wait_until(lambda: not releases.cluster.kube.find("PersistentVolume", volume))


def test_a_claim_goes_with_a_scaled_down_pod_or_its_owner_only_by_leave(releases):
    releases.cluster.add_storage()
    policy = "  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}\n"
    (template,) = (CHARTS / "stateful" / "templates").iterdir()
    chart = releases.chart({f"templates/{template.name}": template.read_text() + policy}, base="stateful")
    releases.succeeds(chart_ref=chart, values={"storageClass": "gp2", "replicas": 2})
    claims = [f"PersistentVolumeClaim/default/data-app-{number}" for number in (0, 1)]
    assert objects(releases.refuses(chart_ref=chart, values={"storageClass": "gp2"}), "volume_deleted") == claims[1:]
    assert objects(releases.refuses(state="absent"), "volume_deleted") == claims


def test_a_claim_that_is_a_hook_is_not_made_anew(releases):
    releases.cluster.add_storage()
    hooked = {**CLAIM, "metadata": {"name": "data", "annotations": {"helm.sh/hook": "pre-install,pre-upgrade"}}}
    chart = releases.chart({"templates/claim.yaml": hooked})
    releases.succeeds(helm=3, chart_ref=chart, values=MOUNTED)
    assert codes(releases.refuses(helm=3, chart_ref=chart, values={**MOUNTED, "replicas": 2})) == ["volume_deleted"]


def test_a_namespace_does_not_take_others_objects_along(releases):
    kube = releases.cluster.kube
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    files = {"templates/namespace.yaml": namespace, "templates/own.yaml": config_map("own", namespace="shop")}
    releases.succeeds(chart_ref=releases.chart(files))
    assert releases.succeeds(state="absent", check_mode=True)["changed"], "its own and automatic objects are no loss"
    kube.apply(config_map("theirs"), namespace="shop")
    for task in ({}, {"state": "absent"}):
        refused = releases.refuses(**task)
        assert objects(refused, "uninstall_deletes_objects") == ["Namespace/shop"]
        assert "1 object of others: ConfigMap/shop/theirs" in refused["msg"]


def test_an_object_with_an_owner_outside_the_release_is_not_the_releases(releases):
    kube = releases.cluster.kube
    releases.succeeds(chart_ref=releases.chart({"templates/definition.yaml": DEFINITION}))

    def add_widget(name, owner):
        reference = {
            "apiVersion": "v1",
            "kind": owner["kind"],
            **{key: owner["metadata"][key] for key in ("name", "uid")},
        }
        kube.create(WIDGETS, {**WIDGET, "metadata": {"name": name, "ownerReferences": [reference]}})

    add_widget("derived", kube.get("Service", "app", "default"))
    assert releases.succeeds(state="absent", check_mode=True)["changed"]
    kube.apply(config_map("theirs"), namespace="default")
    add_widget("foreign", kube.get("ConfigMap", "theirs", "default"))
    assert "1 object of others: Widget/default/foreign" in releases.refuses(state="absent")["msg"]


@BOTH_HELMS
def test_atomic_leaves_a_definition_that_a_first_install_adopted(strict, helm):
    kube = strict.cluster.kube
    marks = {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": "default"},
    }
    kube.apply({**DEFINITION, "metadata": {**DEFINITION["metadata"], **marks}})
    wait_until(lambda: kube.find(WIDGETS))
    kube.create(WIDGETS, WIDGET)
    chart = strict.chart({"templates/definition.yaml": DEFINITION})
    failed = strict.fails(helm=helm, chart_ref=chart, values={"image": CRASHING}, atomic=True)
    assert "It was uninstalled. What was there before stays: CustomResourceDefinition/widgets" in failed["msg"]
    assert strict.history() == [] and kube.find(f"{WIDGETS}/own") and not kube.find("Deployment", "app", "default")


def test_atomic_leaves_the_release_of_a_run_that_got_there_first(releases):
    """Between this task's look at the release and its helm, another run starts to install it."""
    releases.cluster.hold_pods("app-", "ContainerCreating")
    racer, rival = releases.folder / "racer", releases.folder / "rival.pid"
    racer.write_text(f"""#!/bin/sh
case "$*" in *--description=*)
    helm install app {CHARTS / "web"} --kubeconfig {releases.cluster.kubeconfig} --wait --timeout 60s >/dev/null 2>&1 &
    echo $! > {rival}
    until kubectl --kubeconfig {releases.cluster.kubeconfig} get deployment app >/dev/null 2>&1; do sleep 0.1; done
esac
exec helm "$@"
""")
    racer.chmod(0o755)
    try:
        failed = releases.fails(binary_path=str(racer), atomic=True)
    finally:
        # It would write its record into the next test that gets this control plane.
        os.kill(int(rival.read_text()), signal.SIGKILL)
    assert "Nothing was undone, as another run has made the last revision" in failed["msg"]
    assert releases.history() == ["pending-install"] and releases.cluster.kube.find("Deployment", "app", "default")


@BOTH_HELMS
def test_a_failed_rollback_hook_leaves_nothing_pending(strict, helm):
    strict.cluster.hold_image("migrate", "CrashLoopBackOff")
    task = {"helm": helm, "chart_ref": strict.chart({"templates/hook.yaml": hook("pre-rollback")})}
    strict.succeeds(**task)
    failed = strict.fails(values={"image": CRASHING}, atomic=True, **task)
    assert "could not be rolled back" in failed["msg"] and "Job/default/migrate" in failed["msg"]
    assert strict.history()[-1] == "failed"


@pytest.mark.parametrize("caller", ["cluster admin", "namespace admin"])
def test_create_namespace_leaves_one_that_exists_as_it_is(releases, caller):
    cluster, labels = releases.cluster, {"istio-injection": "enabled"}
    cluster.helm("install", "first", CHARTS / "web", "-n", "shop", "--create-namespace", check=True)
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}}
    cluster.kubectl("apply", "--server-side", "--field-manager=helm", "-f-", stdin=json.dumps(namespace), check=True)
    cluster.kubectl("-n", "shop", "create", "rolebinding", "dev", "--clusterrole=admin", "--user=dev", check=True)
    kubeconfig = cluster.kubeconfig_for("dev") if caller == "namespace admin" else cluster.kubeconfig
    result = releases.succeeds(namespace="shop", create_namespace=True, kubeconfig=str(kubeconfig))
    assert result["changed"] and not warned(result, "Namespace")
    assert labels.items() <= cluster.kube.get("Namespace", "shop")["metadata"]["labels"].items()
