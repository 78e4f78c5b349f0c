"""Holds the simulated kubelet, in strict mode, to what the real one has shown for the same pods."""

import contextlib
import re

from tests.real_node.case import filled_in
from tests.real_node.failures import FAILURES
from tests.real_node.recordings import Recording
from tests.sandbox import wait_until

# Each case, with the container that is held in a state.
HELD = {
    "crash": ("main", "CrashLoopBackOff"),
    "crash-after-4-seconds": ("main", "CrashAfterReady"),
    "crash-of-an-init": ("setup", "CrashLoopBackOff"),
    "crash-of-a-sidecar": ("proxy", "CrashAfterReady"),
    "missing-secret": None,
    "missing-volume": None,
    "invalid-image": None,
}


def facts(objects):
    """The states that containers are in, and the warnings. Exit codes and probes are the containers' own doing."""
    found = set()
    for each in objects:
        for state in (
            x for key in ("initContainerStatuses", "containerStatuses") for x in each.get("status", {}).get(key, ())
        ):
            ((kind, details),) = state["state"].items()
            words = general(details.get("message") or "")
            # The real kubelet starts a pod in steps, and any of them may pass between two looks.
            if details.get("reason") not in ("ContainerCreating", "PodInitializing"):
                found.add((state["name"], kind, details.get("reason"), words, state["ready"]))
        if each.get("type") == "Warning" and each["reason"] != "Unhealthy":
            found.add((each["reason"], general(each["message"])))
    return found


def general(message):
    return re.sub(r"app-\w+-\w+_[\w-]+\([\w-]+\)|\d+s", "...", message)


def test_it_shows_the_same_states_and_warnings(sandbox, ready_cluster):
    sandbox.timing.backoff_scale = 0.3
    cluster, real = ready_cluster.strict(), {}
    for case in (each for each in FAILURES if each.name in HELD):
        (workload,) = filled_in(case.objects, REGISTRY="registry.test", NAMESPACE=case.name)
        spec = workload["spec"]["template"]["spec"]
        del spec["nodeSelector"]
        for container in (*spec["containers"], *spec.get("initContainers", ())):
            if HELD[case.name] and container["name"] == HELD[case.name][0]:
                container["image"] = case.name
                cluster.hold_image(case.name, HELD[case.name][1])
        cluster.kube.ensure_namespace(case.name)
        cluster.kube.apply(workload, case.name)
        recording = Recording(case.name)
        real[case.name] = facts(x for second, _key, _new in recording.changes for x in recording.at(second).values())
    seen = {name: set() for name in HELD}

    def has_shown_all():
        for name in HELD:
            seen[name] |= facts([*cluster.kube.list("Pod", name), *cluster.kube.list("Event", name)])
        return all(real[name] <= seen[name] for name in HELD)

    with contextlib.suppress(TimeoutError):
        wait_until(has_shown_all, 60, interval=0.1)
    # A container that ends at once may never be seen to run.
    missed = {(name, "running", None, "", False) for name in ("main", "setup")}
    assert {name: each - missed for name, each in seen.items()} == {name: each - missed for name, each in real.items()}
