import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._health.pod_faults import pod_fault
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Pod

LOOP = "CrashLoopBackOff"


def at(seconds):
    return f"1970-01-01T00:{seconds // 60:02}:{seconds % 60:02}Z"


def ended(code=137, lasted=4):
    times = {"startedAt": at(900 - lasted), "finishedAt": at(900)}
    return {"terminated": {"exitCode": code, "reason": "OOMKilled" if code else "Completed", **times}}


def running(since):
    return {"running": {"startedAt": at(since)}}


def waiting(reason):
    return {"waiting": {"reason": reason}}


def container(state, restarts=3, last=None, ready=False):
    return {
        "state": state,
        "restartCount": restarts,
        "lastState": (last or ended()) if restarts else {},
        "ready": ready,
    }


def parsed(*containers, init=(), policy="Always"):
    status = {"phase": "Running", "containerStatuses": containers, "initContainerStatuses": init}
    return Pod.parse({"metadata": {"name": "a", "namespace": "b"}, "spec": {"restartPolicy": policy}, "status": status})


INITIALIZING = container(waiting("PodInitializing"), 0)
CASES = {
    "backing off": (parsed(container(waiting(LOOP))), LOOP),
    "just ended again": (parsed(container(ended())), LOOP),
    "a server that keeps ending with 0": (parsed(container(ended(0))), LOOP),
    "just started again": (parsed(container(running(998))), LOOP),
    "an init container that runs again": (parsed(INITIALIZING, init=[container(running(998))]), LOOP),
    "an init container that ended again": (parsed(INITIALIZING, init=[container(ended())]), LOOP),
    "the second container cannot pull": (parsed(INITIALIZING, container(waiting("ErrImagePull"), 0)), "ErrImagePull"),
    "it has outlived its last run": (parsed(container(running(940))), ""),
    "it is ready now": (parsed(container(running(998), ready=True)), ""),
    "one restart": (parsed(container(running(998), 1)), ""),
    "the last run was long": (parsed(container(running(998), last=ended(lasted=800))), ""),
    "an init container that succeeded in the end": (parsed(INITIALIZING, init=[container(ended(0))]), ""),
    "a job that succeeded in the end": (parsed(container(ended(0)), policy="OnFailure"), ""),
}


@pytest.mark.parametrize(("pod", "failure"), CASES.values(), ids=CASES)
def test_a_crash_loop_is_seen_in_every_part_of_its_round(pod, failure):
    assert getattr(pod_fault(pod, now=1000), "reason", "") == failure


def test_the_restarts_and_the_last_exit_are_those_of_the_failing_container():
    pod = parsed(container(running(10), 9, ended(0), ready=True), container(waiting(LOOP)))
    assert (pod.waiting_reason, pod.container.restarts, pod.container.crash.code, pod.container.crash.reason) == (
        LOOP,
        3,
        137,
        "OOMKilled",
    )
