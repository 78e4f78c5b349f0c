from types import SimpleNamespace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._chart.checks.progress import (
    Progress,
    Rules,
    deletion_of,
    faults_of,
    gravest,
    has_yet_to_start,
    is_ready,
)
from ansible_collections.nodeready.aws.plugins.module_utils._core.findings import CONVERGING, NODE_GRACE, PERMANENT
from ansible_collections.nodeready.aws.plugins.module_utils._kube.containers import ContainerState, Exit
from ansible_collections.nodeready.aws.plugins.module_utils._kube.objects import Event

READY = [{"type": "Ready", "status": "True"}]
MISSING = 'failed to resolve reference "web:2": web:2: not found'
OLD, LOOPING = ({"before": {"1": {"main": ContainerState(**x)}}} for x in ({}, {"crash": Exit(1), "restarts": 1}))
DESCRIBE = "See why: kubectl -n shop describe pod web"


def obj(kind="Deployment", is_hook=False):
    return SimpleNamespace(kind=kind, is_hook=is_hook, ref=f"{kind}/shop/app")


def live(spec=None, **status):
    metadata = {"name": "web", "namespace": "shop", "uid": "1", "generation": 2}
    return {
        "metadata": metadata,
        "spec": {"containers": [], **(spec or {})},
        "status": {"observedGeneration": 2, **status},
    }


def pod(state, restarts=0, last=None, phase="Pending"):
    container = {"name": "main", "state": state, "restartCount": restarts, "lastState": {"terminated": last}}
    return live({"nodeName": "a"}, phase=phase, containerStatuses=[container])


def waiting(reason, message="", **more):
    return pod({"waiting": {"reason": reason, "message": message}}, **more)


def crashed(restarts, reason="Error"):
    return waiting("CrashLoopBackOff", restarts=restarts, last={"exitCode": 3, "reason": reason}, phase="Running")


def unscheduled(message):
    return live(
        phase="Pending",
        conditions=[{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}],
    )


def event(reason):
    return {"1": [Event(reason, "1", "Readiness said so")]}


def fault_of(progress, events, **rules):
    return next(iter(gravest(faults_of(progress, events, Rules(0, **rules)))), None)


@pytest.mark.parametrize(
    ("of", "raw", "ready"),
    [
        (obj(), None, False),
        (obj(), live(), False),
        (obj(), live(readyReplicas=1), True),
        (obj(), live({"replicas": 0}), True),
        (obj(), live({"replicas": 2}, readyReplicas=1), False),
        (obj(), live({"replicas": 1}, readyReplicas=1, replicas=2), False),
        (obj(), live(readyReplicas=1, observedGeneration=1), False),
        (obj(), {"metadata": {"generation": 1}, "spec": {"replicas": 0}}, False),
        (obj("DaemonSet"), live(), True),
        (obj("DaemonSet"), live(desiredNumberScheduled=1, numberReady=1, updatedNumberScheduled=1), True),
        (obj("DaemonSet"), live(desiredNumberScheduled=1, numberReady=1), False),
        (obj("DaemonSet"), live(desiredNumberScheduled=1, updatedNumberScheduled=1), False),
        (obj("Job"), live(observedGeneration=0, conditions=[{"type": "Complete", "status": "True"}]), True),
        (obj("Job"), live(conditions=[{"type": "Failed", "status": "True"}]), False),
        (obj("Pod"), live(phase="Running", conditions=READY), True),
        (obj("Pod"), live(phase="Running"), False),
        (obj("Pod", is_hook=True), live(phase="Running", conditions=READY), False),
        (obj("Pod", is_hook=True), live(phase="Succeeded"), True),
        (obj("PersistentVolumeClaim"), {"metadata": {}, "status": {"phase": "Bound"}}, True),
        (obj("PersistentVolumeClaim"), live(phase="Pending"), False),
    ],
)
def test_when_an_object_is_ready(of, raw, ready):
    assert is_ready(of, raw) is ready


ROLLING = {"updateStrategy": {"type": "RollingUpdate"}}


@pytest.mark.parametrize(
    ("kind", "raw", "unready", "awaited"),
    [
        ("Deployment", live({"replicas": 2}, updatedReplicas=1), 1, True),
        ("Deployment", live({"replicas": 2}), 0, True),
        ("Deployment", live({"replicas": 2}, updatedReplicas=2), 1, False),
        ("Deployment", live({"replicas": 2}, updatedReplicas=2, observedGeneration=1), 0, True),
        ("Deployment", {"metadata": {"generation": 1}}, 0, True),
        ("Deployment", live({"replicas": 2, "paused": True}), 1, False),
        ("Deployment", live(), 0, False),
        ("DaemonSet", live(ROLLING, desiredNumberScheduled=2), 0, True),
        ("DaemonSet", live(ROLLING, desiredNumberScheduled=2, updatedNumberScheduled=1), 0, False),
        ("DaemonSet", live(ROLLING), 0, False),
        ("DaemonSet", live(desiredNumberScheduled=2), 0, False),
        ("StatefulSet", live({"replicas": 2, **ROLLING}, desiredNumberScheduled=2), 2, False),
    ],
)
def test_what_is_waited_for_after_helm_has_ended(kind, raw, unready, awaited):
    made = raw.get("status", {}).get("updatedReplicas") or raw.get("status", {}).get("updatedNumberScheduled", 0)
    pods = [live()] * unready + [live(conditions=READY)] * (made - unready)
    assert has_yet_to_start(Progress(obj(kind), raw, pods)) is awaited


@pytest.mark.parametrize(
    ("raw", "events", "rules", "grace", "words", "remedy"),
    [
        (
            crashed(1),
            {},
            {},
            PERMANENT,
            "has crashed 2 times: container main ended with exit code 3 (Error)",
            "raise crash_limit.",
        ),
        (crashed(2), {}, {}, PERMANENT, "has crashed 3 times", "its log"),
        (crashed(2, "OOMKilled"), {}, {}, PERMANENT, "crashed 3 times", "memory limit"),
        (crashed(2), {}, LOOPING, 60, "has crashed 3 times", "its log"),
        (pod({"running": {}}, 3, {"exitCode": 0}), {}, {}, PERMANENT, "has crashed 3 times", "foreground"),
        (crashed(3), {}, {"before": {"1": {"main": ContainerState(restarts=3)}}}, PERMANENT, "crashed 1 time", "log"),
        (waiting("ErrImagePull", MISSING), {}, {}, PERMANENT, "is in ErrImagePull: failed", DESCRIBE),
        (waiting("ErrImagePull", MISSING), {}, OLD, 60, "is in ErrImagePull", DESCRIBE),
        (waiting("ImagePullBackOff", "timeout"), {}, {}, 60, "is in ImagePullBackOff: timeout", DESCRIBE),
        (unscheduled("no room"), {}, {}, NODE_GRACE, "is not scheduled: no room", DESCRIBE),
        (unscheduled("no room"), {}, {"nodes_may_come": True}, CONVERGING, "is not scheduled", DESCRIBE),
        (unscheduled("has unbound claims"), {}, {}, CONVERGING, "is not scheduled", DESCRIBE),
        (waiting("ContainerCreating"), event("FailedMount"), {}, 120, "cannot start: Readiness said", DESCRIBE),
        (waiting("ContainerCreating"), event("FailedAttachVolume"), {}, CONVERGING, "cannot start", DESCRIBE),
        (
            pod({"running": {}}, phase="Running"),
            event("Unhealthy"),
            {},
            CONVERGING,
            "is not Ready: Readiness said",
            DESCRIBE,
        ),
    ],
)
def test_for_how_long_a_pods_fault_is_put_up_with(raw, events, rules, grace, words, remedy):
    fault = fault_of(Progress(obj(), live(), [raw]), events, **rules)
    found = fault.finding
    assert (found.code, found.severity, found.object, found.grace) == ("release_failing", "error", obj().ref, grace)
    assert found.message.startswith("Its pod web ") and words in found.message and remedy in found.remedy
    assert bool(fault.crashed) == ("crashed" in words)
    assert (found.reason == "Unschedulable") == ("scheduled" in words)


@pytest.mark.parametrize(
    ("raw", "events"),
    [
        (waiting("ContainerCreating"), {}),
        (waiting("ContainerCreating"), event("FailedScheduling")),
        (waiting("ContainerCreating"), event("LoggingDisabled")),
        (live(phase="Pending", podIP="10.0.0.1"), event("FailedMount")),
        (pod({"running": {}}, phase="Running"), event("FailedMount")),
        (pod({"terminated": {"exitCode": 0}}, phase="Succeeded"), {}),
    ],
)
def test_a_pod_that_is_only_starting_has_no_fault(raw, events):
    assert fault_of(Progress(obj(), None, [raw]), events) is None


def test_a_jobs_attempts_are_its_failed_pods():
    failed = pod({"terminated": {"exitCode": 1}}, phase="Failed")
    progress = Progress(obj("Job", is_hook=True), live(), [waiting("ContainerCreating"), failed, failed])
    found = fault_of(progress, {}).finding
    assert found.message.startswith("The hook's pod web has crashed 2 times") and "backoffLimit" in found.remedy
    assert found.grace == PERMANENT


def test_the_gravest_of_a_refusal_a_claim_and_a_pod_is_reported():
    refused = live(conditions=[{"type": "ReplicaFailure", "status": "True", "message": "over quota"}])
    claims = [
        {"metadata": {"name": name, "namespace": "shop", "uid": uid}} for name, uid in (("new", "2"), ("data", "1"))
    ]

    def found(raw, *pods):
        finding = fault_of(Progress(obj(), raw, pods, claims), event("ProvisioningFailed")).finding
        return finding.message, finding.remedy, finding.grace

    assert found(live()) == (
        "Its claim data gets no volume: Readiness said so.",
        "See why: kubectl -n shop describe pvc data",
        120,
    )
    assert found(refused) == ("Its pods are refused: over quota.", "Remove that cause.", 60)
    assert found(refused, crashed(2))[2] == PERMANENT


def with_status(raw, **status):
    return {**raw, "status": {**raw["status"], **status}}


def once(raw):
    return {**raw, "spec": {**raw["spec"], "restartPolicy": "Never"}}


FAILED = pod({"terminated": {"exitCode": 1}}, phase="Failed")
NO_PROGRAM = {"exitCode": 128, "reason": "StartError", "message": 'exec: "run": not found'}
PULLING = {"1": [Event("Pulling", "1", "", last_seen=9)]}
KILLED = {"1": [Event("Killing", "1", "failed liveness probe", container="main")]}


@pytest.mark.parametrize(
    ("pods", "events", "rules", "expected", "words"),
    [
        # The subject, the crashes, the attempts, whether it may be starting, the grace and the reason.
        ([crashed(1)], {}, {}, ("1", 2, 2, False, PERMANENT, "CrashLoop"), "raise crash_limit."),
        ([crashed(1)], KILLED, {}, ("1", 2, 2, False, PERMANENT, "CrashLoop"), "its liveness probe"),
        ([crashed(2)], {}, LOOPING, ("1", 0, 3, False, 60, "CrashLoop"), "3 times"),
        ([crashed(2)], {}, OLD, ("1", 3, 3, False, PERMANENT, "CrashLoop"), "3 times"),
        ([waiting("RunContainerError", last=NO_PROGRAM)], {}, {}, ("1", 0, 1, False, PERMANENT, "CrashLoop"), "run"),
        ([FAILED, FAILED], {}, {}, ("", 2, 2, False, PERMANENT, "CrashLoop"), "2 times"),
        ([FAILED], KILLED, {}, ("", 1, 1, False, PERMANENT, "CrashLoop"), "its liveness probe"),
        ([once(with_status(FAILED, phase="Running"))], {}, {}, ("", 1, 1, False, PERMANENT, "CrashLoop"), "1 time"),
        ([with_status(FAILED, phase="Running")], {}, {}, ("1", 1, 1, False, PERMANENT, "CrashLoop"), "1 time"),
        ([with_status(FAILED, reason="Evicted")] * 2, {}, {}, ("", 0, 2, False, 60, ""), f"Evicted. {DESCRIBE}"),
        ([with_status(FAILED, reason="SysctlForbidden")], {}, {}, ("", 0, 1, False, PERMANENT, ""), "the sysctl"),
        ([waiting("ErrImagePull", "timeout")], {}, {}, ("1", 0, None, False, 60, ""), "is in ErrImagePull"),
        ([waiting("ErrImagePull", "timeout")], PULLING, {}, ("1", 0, 0, True, 60, ""), f"timeout. {DESCRIBE}"),
        ([waiting("ErrImagePull", MISSING)], PULLING, {}, ("1", 0, None, False, PERMANENT, ""), "not found"),
        (
            [waiting("CreateContainerError", restarts=1, last={"exitCode": 1})],
            *({}, {}, ("1", 0, None, False, 60, ""), "CreateContainerError"),
        ),
        ([waiting("ContainerCreating")], event("FailedMount"), {}, ("1", 0, 1, False, 120, ""), "cannot start"),
        ([pod({"running": {}})], event("Unhealthy"), {}, ("1", 0, None, True, CONVERGING, ""), "its readinessProbe."),
        ([FAILED], {}, OLD, None, ""),
        ([crashed(2)], {}, {"before": {"1": {"main": ContainerState(restarts=3)}}}, None, ""),
        ([once(pod({"running": {}}))], {}, {}, None, ""),
    ],
)
def test_how_a_fault_is_counted(pods, events, rules, expected, words):
    fault = fault_of(Progress(obj(), live(), pods), events, **rules)
    if expected is None:
        assert fault is None
        return
    found = fault.finding
    assert (fault.subject, fault.crashes, fault.attempts, fault.is_starting, found.grace, found.reason) == expected
    assert words in f"{found.message} {found.remedy}"


def test_the_failed_pods_of_an_object_that_is_ready_are_past():
    assert fault_of(Progress(obj(), live(readyReplicas=1), [FAILED]), {}) is None


@pytest.mark.parametrize(
    ("condition", "reason", "is_late"),
    [("Failed", "DeadlineExceeded", True), ("FailureTarget", "DeadlineExceeded", True), ("Failed", "Other", False)],
)
def test_a_job_whose_time_is_up(condition, reason, is_late):
    raw = live(conditions=[{"type": condition, "status": "True", "reason": reason, "message": "too long"}])
    fault = fault_of(Progress(obj("Job"), raw), {})
    said = fault and (fault.finding.message, "activeDeadlineSeconds" in fault.finding.remedy, fault.finding.grace)
    assert said == (("Its time is up: too long.", True, CONVERGING) if is_late else None)


@pytest.mark.parametrize(
    ("of", "awaited"),
    [
        *((obj(x), True) for x in ("Deployment", "DaemonSet", "StatefulSet")),
        (obj("Job"), False),
        (obj(is_hook=True), False),
    ],
)
def test_a_workload_that_is_gone_is_waited_for_and_named(of, awaited):
    found = deletion_of(Progress(of)).finding
    assert has_yet_to_start(Progress(of)) is awaited
    assert (found.code, found.severity, found.object, found.grace) == ("release_failing", "error", of.ref, PERMANENT)
    assert "was deleted" in found.message and "what deletes it" in found.remedy
