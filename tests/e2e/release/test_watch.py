"""While helm waits: what stops it, what does not, and what it leaves."""

import base64
import copy
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._chart.checks import progress as rules
from tests.sandbox import CHARTS, wait_until
from tests.sandbox.processes import find_program
from tests.support.modules import run_module

from ..first_run.support import cured_once_shown
from ..gate.helpers import gate
from ..nodegroup.tasks import codes, warned
from .tasks import BOTH_HELMS, DEFINITION, HOOK, PASSWORD, WIDGET, hook

BAD = {"image": "web:crashing"}


@BOTH_HELMS
@pytest.mark.main
def test_a_crash_loop_stops_helm_with_the_log_and_no_secret(strict, helm):
    cluster = strict.cluster
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            strict.fails, helm=helm, values=BAD, chart_ref=strict.chart({"templates/login.yaml": PASSWORD})
        )
        secret = wait_until(lambda: cluster.kube.find("Secret", "login", "default") or running.done(), 60)
        password = base64.b64decode(secret["data"]["password"]).decode()
        cluster.set_log("app-", f"connecting as app:{password}\n\x1b[31m{{{{ 7 * 7 }}}} FATAL: no database\n")
    result = running.result()
    assert codes(result) == ["release_failing"] and result["changed"] and not result["ready"]
    for words in (
        "Deployment/default/app",
        "container web ended with exit code 1",
        "| connecting as app:********",
        "FATAL",
    ):
        assert words in result["msg"]
    assert password not in str(result) and "\x1b" not in result["msg"]
    assert strict.history() == ["failed"] == [result["status"]["status"]]
    assert strict.succeeds(helm=helm)["status"]["status"] == "deployed", "the old pod's crashes do not count"


@pytest.mark.timed
def test_two_crashes_are_no_failure_and_the_third_is_named_at_once(sandbox, strict, progress):
    sandbox.timing.backoff_scale = 0.4
    task = strict.options(values=BAD)
    cure = lambda: strict.cluster.release_image(BAD["image"])  # noqa: E731
    assert not cured_once_shown(lambda: run_module("eks_release", **task), progress, "crashed 2 times", cure)["failed"]

    def crashed_thrice():
        pods = strict.cluster.kube.list("Pod", "default", labelSelector="app.kubernetes.io/instance=other")
        states = [each for pod in pods for each in pod["status"].get("containerStatuses", ())]
        return any(each["restartCount"] + ("running" not in each["state"]) >= 3 for each in states) and time.monotonic()

    strict.cluster.hold_pods("other-")
    with ThreadPoolExecutor() as pool:
        moment = pool.submit(wait_until, crashed_thrice, 60)
        assert "has crashed 3 times" in strict.fails(name="other")["msg"]
        assert time.monotonic() - moment.result() < 5


@BOTH_HELMS
def test_atomic_undoes_it_after_the_evidence_is_in(strict, helm):
    failed = strict.fails(helm=helm, values=BAD, atomic=True, crash_limit=1)
    assert "FATAL: no database" in failed["msg"] and "It was uninstalled." in failed["msg"] and strict.history() == []
    strict.succeeds(helm=helm)
    failed = strict.fails(helm=helm, values=BAD, atomic=True, crash_limit=1)
    assert "FATAL: no database" in failed["msg"] and "rolled back to revision 1" in failed["msg"]
    assert strict.history() == ["superseded", "failed", "deployed"]
    assert not strict.succeeds(helm=helm)["changed"]


def test_a_crashing_hook_is_named_and_its_remains_do_not_fail_the_next_run(strict):
    strict.cluster.hold_pods("migrate-")
    strict.cluster.set_log("migrate-", "relation users does not exist")
    chart = strict.chart({"templates/hook.yaml": HOOK})
    message = strict.fails(chart_ref=chart)["msg"]
    assert "Job/default/migrate: The hook's pod" in message and "relation users does not exist" in message
    strict.cluster.release_pods("migrate-")
    assert strict.succeeds(chart_ref=chart)["status"]["revision"] == 2


@BOTH_HELMS
@pytest.mark.parametrize("event", ["pre-install", "post-install"])
def test_the_log_of_a_hook_outlives_helms_deletion_of_it(strict, helm, event):
    cluster = strict.cluster
    cluster.set_log("migrate-", "relation users does not exist")
    template = {"spec": {**HOOK["spec"]["template"]["spec"], "restartPolicy": "Never"}}
    job = hook(event, "hook-failed", backoffLimit=0, template=template)
    cluster.hold_pods("migrate-", "Failed")
    result = strict.fails(helm=helm, chart_ref=strict.chart({"templates/hook.yaml": job}))
    assert codes(result) == ["release_failing"] and not cluster.kube.find("Job", "migrate", "default")
    assert "relation users does not exist" in result["msg"] and "backoffLimit" in result["msg"]


@BOTH_HELMS
def test_a_crashing_delete_hook_is_named_and_leaves_a_release_that_can_be_mended(strict, helm):
    strict.succeeds(helm=helm, chart_ref=strict.chart({"templates/hook.yaml": hook("pre-delete")}))
    strict.cluster.hold_pods("migrate-")
    strict.cluster.set_log("migrate-", "cannot deregister")
    message = strict.fails(helm=helm, state="absent")["msg"]
    assert "as a hook fails" in message and "cannot deregister" in message and "disable_hook: true" in message
    assert strict.history() == ["failed"] and strict.cluster.kube.find("Deployment", "app", "default")
    strict.succeeds(helm=helm)
    assert strict.succeeds(helm=helm, state="absent")["changed"] and strict.history() == []


def test_a_pod_that_helm_3_does_not_wait_for_is_waited_for(sandbox, strict):
    sandbox.timing.backoff_scale = 1.0
    text = (CHARTS / "web/templates").glob("*.yaml")
    files = {
        f"templates/{each.name}": each.read_text().replace("maxUnavailable: 0", "maxUnavailable: 1") for each in text
    }
    task = {"helm": 3, "chart_ref": strict.chart(files)}
    for _run in range(2):
        message = strict.fails(values={**BAD, "replicas": 1, "podSpec": {"hostname": f"run{_run}"}}, **task)["msg"]
        assert "helm did not wait for it" in message and "FATAL: no database" in message
    assert strict.history()[-1] == "failed"
    strict.succeeds(values={"replicas": 1}, **task)
    assert strict.cluster.kube.get("Deployment", "app", "default")["status"]["readyReplicas"] == 1
    strict.succeeds(values={**BAD, "replicas": 1}, ignore=[{"code": "release_failing", "object": "app"}], **task)


def test_atomic_does_not_bring_back_a_release_that_was_uninstalled(strict):
    strict.succeeds()
    strict.cluster.helm("uninstall", "app", "--keep-history", "--wait", check=True)
    assert "It was uninstalled." in strict.fails(values=BAD, atomic=True, crash_limit=1)["msg"]
    assert strict.history()[1:] == ["uninstalled"] and not strict.cluster.kube.find("Deployment", "app", "default")


def test_a_rollback_is_not_pending_while_its_pods_are_waited_for(strict, playbook):
    strict.succeeds()
    strict.cluster.hold_pods("app-", "ContainerCreating")
    strict.cluster.release_image(BAD["image"])
    running = playbook.start([{"nodeready.aws.eks_release": strict.options(values=BAD, atomic=True, wait_timeout=15)}])
    wait_until(lambda: strict.history() == ["superseded", "failed", "deployed"], 90)
    assert running.process.poll() is None, "the task waits for the pods, and helm does not"
    running.signal(signal.SIGKILL)
    running.wait()


def test_a_failed_pull_gets_its_grace_and_a_timeout_names_what_was_waited_for(strict, monkeypatch):
    strict.cluster.hold_image("web:private")
    slow = strict.fails(values={"image": "web:private"}, wait_timeout=15)
    assert "was not ready after 15 s" in slow["msg"] and "is in ImagePullBackOff" in slow["msg"]
    monkeypatch.setattr(rules, "RESTART_GRACE", 1.0)
    assert "will not become ready" in strict.fails(name="other", values={"image": "web:private"})["msg"]
    assert strict.history() == strict.history("other") == ["failed"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_an_interrupted_playbook_leaves_nothing_pending(releases, playbook, number):
    releases.cluster.hold_pods("app-", "ContainerCreating")
    running = playbook.start(
        [{"nodeready.aws.eks_release": releases.options(values={"chosen": "hunter2-hunter2"})}], "-vvv"
    )
    wait_until(
        lambda: "app: waiting for Deployment/default/app" in running.output or running.process.poll() is not None, 90
    )
    assert releases.history() == ["pending-install"], running.output
    running.signal(number)
    wait_until(lambda: releases.history() == ["failed"], 30)
    assert "hunter2" not in running.wait().output


def test_a_release_that_a_killed_helm_left_pending_is_cured_on_request(releases):
    cluster = releases.cluster
    cluster.hold_pods("app-", "ContainerCreating")
    with subprocess.Popen(
        [find_program("helm"), "install", "app", CHARTS / "web", "--wait"], env=cluster.plane.client_environment()
    ) as helm:
        wait_until(lambda: cluster.kube.find("Deployment", "app", "default"))
        helm.kill()
    cluster.release_pods("app-")
    stuck = releases.refuses(wait_timeout=8)
    assert "helm_release_stuck" in codes(stuck) and "clear_pending: true" in stuck["msg"]
    assert releases.succeeds(clear_pending=True, check_mode=True)["changed"] and releases.history() == [
        "pending-install"
    ]
    assert warned(releases.succeeds(clear_pending=True), "is marked as failed")
    assert releases.history()[1:] == ["deployed"]


def test_the_gate_explains_what_plain_helm_failed(strict):
    assert strict.cluster.helm(
        "install", "app", CHARTS / "web", "--set", f"image={BAD['image']}", "--wait", "--timeout=4s"
    ).returncode
    result = gate(strict.cluster, release_name="app")
    assert {"release_failed", "release_failing"} <= set(codes(result, "warning")) and not result["verified"]
    assert (
        warned(result, "exit code 1")
        and warned(result, "FATAL: no database")
        and warned(result, "Revision 1 has failed")
    )


def test_a_timeout_names_a_custom_resource_and_an_uninstall_its_finalizer(releases):
    kube, widget = releases.cluster.kube, copy.deepcopy(WIDGET)
    definition = copy.deepcopy(DEFINITION)
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = True
    kube.apply(definition)
    kube.path("Widget")
    widget["metadata"]["finalizers"] = ["example.test/cleanup"]
    widget["status"] = {"conditions": [{"type": "Ready", "status": "False", "message": "no such issuer"}]}
    late = releases.fails(chart_ref=releases.chart({"templates/widget.yaml": widget}), wait_timeout=15)
    assert "Widget/default/own: It has the condition Ready=False: no such issuer" in late["msg"]
    held = releases.fails(state="absent", wait_timeout=10)["msg"]
    assert "Widget/default/own: It is being deleted, and the finalizer example.test/cleanup holds it" in held
    assert "--no-hooks" not in held


def without_probe(releases):
    text = (CHARTS / "web/templates/web.yaml").read_text().replace("readinessProbe", "startupProbe")
    return releases.chart({"templates/web.yaml": text})


def test_a_release_that_has_not_settled_does_not_stay_deployed(releases, playbook):
    task = releases.options(chart_ref=without_probe(releases), settle=300)
    running = playbook.start([{"nodeready.aws.eks_release": task}])
    wait_until(lambda: releases.history() == ["deployed"], 90)
    running.signal(signal.SIGINT)
    wait_until(lambda: releases.history() == ["failed"], 60)
    with ThreadPoolExecutor() as pool:
        again = pool.submit(run_module, "eks_release", **task, values={"replicas": 2})
        wait_until(lambda: releases.history()[-1] == "deployed", 90)
        releases.cluster.kube.delete("Deployment", "app", "default")
    assert "It was deleted after helm had made it" in again.result()["msg"] and releases.history()[-1] == "failed"


@pytest.mark.parametrize("end", ["interrupt", "crash"])
def test_nor_does_one_whose_helm_is_stopped_just_after_it_has_recorded_success(strict, playbook, end):
    lingering = strict.folder / "lingering"
    lingering.write_text('#!/bin/sh\nhelm "$@" || exit\ncase "$*" in *--description=*) exec sleep 300; esac\n')
    lingering.chmod(0o755)
    task = strict.options(chart_ref=without_probe(strict), binary_path=str(lingering), settle=300)
    running = playbook.start([{"nodeready.aws.eks_release": task}])
    wait_until(lambda: strict.history() == ["deployed"], 90)
    if end == "interrupt":
        running.signal(signal.SIGINT)
    else:
        strict.cluster.hold_pods("app-")
    assert running.wait().rc
    wait_until(lambda: strict.history() == ["failed"], 20)


def test_a_job_that_fails_is_named_and_gives_no_more_time(strict):
    job = {**HOOK, "metadata": {"name": "migrate"}}
    strict.cluster.hold_image("migrate", "CrashLoopBackOff")
    result = strict.fails(chart_ref=strict.chart({"templates/job.yaml": job}), values=BAD)
    assert "will not become ready" in result["msg"]
    assert {each["object"] for each in result["findings"]} >= {"Job/default/migrate", "Deployment/default/app"}


def test_a_container_that_crashes_once_it_is_ready_fails_the_release(strict):
    strict.cluster.hold_image("web:brief", "CrashAfterReady")
    result = strict.fails(chart_ref=without_probe(strict), values={"image": "web:brief"})
    assert "has crashed 3 times" in result["msg"] and "FATAL: no database" in result["msg"]
    assert strict.history() == ["failed"]


def test_helm_4_leaves_a_stateful_set_its_allowance(strict, progress):
    strict.cluster.hold_pods("app-")
    task = strict.options(chart_ref=str(CHARTS / "stateful"), values={"storageClass": "gp2"}, crash_limit=9, settle=0)
    strict.cluster.add_storage()
    cure = lambda: strict.cluster.release_pods("app-")  # noqa: E731
    assert not cured_once_shown(lambda: run_module("eks_release", **task), progress, "crashed 3 times", cure)["failed"]
