from dataclasses import replace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._health.pod_faults import (
    PodCause,
    container_fault,
    crash_fault,
    is_crashing,
    is_pulling,
    pod_fault,
    rejection,
    setup_fault,
)
from ansible_collections.nodeready.aws.plugins.module_utils._kube.containers import Exit
from ansible_collections.nodeready.aws.plugins.module_utils._kube.objects import Event
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Pod

DESCRIBE, LOGS = "See why: kubectl -n shop describe pod web", "See why: kubectl -n shop logs web --all-containers"


def waiting(reason, message="", /, **ended):
    container = {"name": "a", "restartCount": 3, "state": {"waiting": {"reason": reason, "message": message}}}
    status = {"phase": "Pending", "containerStatuses": [{**container, "lastState": {"terminated": ended}}]}
    return Pod.parse(
        {"metadata": {"name": "web", "namespace": "shop", "uid": "1"}, "spec": {"containers": []}, "status": status}
    )


@pytest.mark.parametrize(
    ("reason", "message", "cause", "is_final"),
    [
        ("ImagePullBackOff", "i/o timeout", PodCause.IMAGE_PULL, False),
        ("ErrImagePull", 'failed to resolve reference "web:2": web:2: not found', PodCause.IMAGE_PULL, True),
        (
            "ErrImagePull",
            'failed to resolve reference "web:2": failed to authorize: 404 Not Found',
            PodCause.IMAGE_PULL,
            False,
        ),
        ("ErrImagePull", "failed to copy: content digest sha256:0: not found", PodCause.IMAGE_PULL, False),
        ("ErrImagePull", "no match for platform in manifest", PodCause.IMAGE_PULL, True),
        ("InvalidImageName", "bad", PodCause.IMAGE_PULL, True),
        ("CreateContainerConfigError", 'secret "db" not found', PodCause.CONFIGURATION, False),
        ("CreateContainerError", "no command", PodCause.RUNTIME, False),
        ("CreateContainerError", "no command specified", PodCause.RUNTIME, True),
    ],
)
def test_a_container_that_never_ran_is_explained_by_the_kubelet(reason, message, cause, is_final):
    pod = waiting(reason, message)
    fault = container_fault(pod, 0)
    assert (fault.cause, fault.is_final, fault.state) == (cause, is_final, f"{reason}: {message}.")
    assert fault.remedy.endswith(DESCRIBE) and (fault.remedy != DESCRIBE or not is_final)
    assert not is_crashing(pod, 0)


@pytest.mark.parametrize(
    ("ended", "words", "remedy"),
    [
        ({"exitCode": 1}, "1", LOGS),
        ({"exitCode": 137, "reason": "OOMKilled"}, "137 (OOMKilled)", f"Raise its memory limit. {LOGS}"),
    ],
)
def test_a_crash_is_explained_by_its_last_exit(ended, words, remedy):
    pod = waiting("CrashLoopBackOff", "back-off 40s", **ended)
    fault = pod_fault(pod, 0)
    assert (fault.state, fault.remedy) == (
        f"CrashLoopBackOff: 3 restarts, and container a ended with exit code {words}.",
        remedy,
    )
    assert is_crashing(pod, 0) and not fault.is_final


def test_starting_is_no_fault_and_lacking_a_node_is_not_the_containers():
    assert pod_fault(waiting("ContainerCreating"), 0) is None
    assert pod_fault(waiting("Unschedulable"), 0).cause is PodCause.UNSCHEDULABLE
    assert container_fault(waiting("Unschedulable"), 0) is None


def test_a_crash_loop_lasts_through_a_short_run():
    pod = waiting("", exitCode=1)
    pod = replace(pod, container=replace(pod.container, running=True, recovers_at=100.0))
    assert container_fault(pod, 99).reason == "CrashLoopBackOff" and is_crashing(pod, 99)
    assert pod_fault(pod, 100) is None


@pytest.mark.parametrize(("mounts", "is_final"), [((), True), (("/application",), True), (("/app/",), False)])
def test_a_missing_program_is_final_unless_a_volume_may_yet_get_it(mounts, is_final):
    pod = waiting("RunContainerError", exitCode=128, reason="StartError", message='exec: "/app/run": no such file')
    fault = pod_fault(replace(pod, container=replace(pod.container, mount_paths=mounts)), 0)
    assert fault.is_final is is_final and fault.remedy.endswith(DESCRIBE)


def event(reason, message="", at=100, container="a"):
    return Event(reason, "1", message, 4, at, container)


LIVENESS = [event("Killing", "Container a failed liveness probe"), event("Unhealthy", "Liveness probe failed: 404")]
HOOK = [event("Killing", "FailedPostStartHook"), event("FailedPostStartHook", "PostStartHook failed")]
KILLED = "was killed for its liveness probe, with exit code {}. Liveness probe failed: 404"


@pytest.mark.parametrize(
    ("crash", "events", "evidence", "advice"),
    [
        (Exit(1, started=100), LIVENESS, KILLED.format(1), "If it only starts slowly, give it a startupProbe"),
        (Exit(137, started=101), LIVENESS, KILLED.format(137), "startupProbe"),
        (Exit(143, started=101), LIVENESS, KILLED.format(143), "startupProbe"),
        (Exit(1, started=101), LIVENESS, "ended with exit code 1", None),
        (Exit(137), [replace(each, container="b") for each in LIVENESS], "ended with exit code 137", None),
        (Exit(137), LIVENESS[1:], "ended with exit code 137", None),
        (Exit(137), [event("Killing", "Stopping container a")], "ended with exit code 137", None),
        (
            Exit(137),
            [event("Killing", "a failed startup probe")],
            "was killed for its startup probe, with exit code 137.",
            "failureThreshold",
        ),
        (
            Exit(137),
            HOOK,
            "was killed for its postStart hook, with exit code 137. PostStartHook failed",
            "its postStart",
        ),
        (Exit(0), [], "ended with exit code 0", "in the foreground"),
        (Exit(128, "StartError", "error mounting x: unknown"), [], "could not be started: error mounting x", "subPath"),
    ],
)
def test_who_ended_a_container(crash, events, evidence, advice):
    pod = waiting("CrashLoopBackOff")
    fault = crash_fault(pod, crash, events)
    assert (fault.pod, fault.cause, fault.evidence) == (pod, PodCause.CRASH_LOOP, f"container a {evidence}")
    assert (advice in fault.advice if advice else fault.advice == "") and fault.is_final is False
    looping = replace(pod, container=replace(pod.container, crash=crash))
    assert container_fault(looping, 0, events).evidence == fault.evidence


@pytest.mark.parametrize(
    ("phase", "reason", "is_final"),
    [
        ("Failed", "SysctlForbidden", True),
        ("Failed", "Evicted", False),
        *(("Failed", reason, None) for reason in ("", "PodInitializing", "ErrImagePull")),
        ("Pending", "Evicted", None),
    ],
)
def test_which_pods_the_kubelet_has_rejected(phase, reason, is_final):
    pod = Pod("shop", "web", phase=phase, waiting_reason=reason, waiting_message="Because")
    fault = rejection(pod)
    expected = None if is_final is None else (pod, PodCause.REJECTED, f"{reason}: Because.", is_final, 0)
    assert (fault and (fault.pod, fault.cause, fault.state, fault.is_final, fault.attempts)) == expected


@pytest.mark.parametrize(
    ("times", "pulling"),
    [
        ({}, False),
        ({"Pulling": 1}, True),
        ({"Pulling": 5, "Failed": 4, "BackOff": 6}, True),
        ({"Pulling": 5, "Failed": 5}, False),
        ({"Pulling": 5, "FailedMount": 6}, False),
        ({"Scheduled": 5}, False),
    ],
)
def test_a_pull_is_under_way_if_it_began_after_the_last_failure(times, pulling):
    assert is_pulling([event(reason, at=at) for reason, at in times.items()]) is pulling


def test_a_failed_setup_counts_until_the_pod_is_past_it():
    pod, events = Pod("shop", "web"), [event("Scheduled"), event("FailedMount", "hostPath type check failed")]
    fault = setup_fault(pod, events)
    assert (fault.pod, fault.cause, fault.attempts) == (pod, PodCause.SETUP, 4) and "volume's path" in fault.advice
    assert fault.state == "FailedMount: hostPath type check failed."
    assert setup_fault(pod, events[:1]) is setup_fault(pod, [event("Pulling", at=101), *events]) is None
    assert (
        setup_fault(replace(pod, phase="Running"), events)
        is setup_fault(replace(pod, has_address=True), events)
        is None
    )


@pytest.mark.parametrize(
    ("policy", "code", "crashing"), [("OnFailure", 3, True), ("OnFailure", 0, False), ("Never", 3, False)]
)
def test_a_batch_pod_between_two_runs_is_crashing_if_it_will_be_restarted(policy, code, crashing):
    container = {"name": "a", "restartCount": 2, "state": {"terminated": {"exitCode": code}}}
    raw = {"metadata": {"name": "web", "namespace": "shop"}, "spec": {"restartPolicy": policy}}
    assert is_crashing(Pod.parse({**raw, "status": {"containerStatuses": [container]}}), 0) is crashing
