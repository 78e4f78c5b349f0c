"""Seeded clusters are patched by blue/green, with kills on the way. `make no-gap` runs a hundred."""

import os
import random
import re
import signal
import threading

import pytest

from tests.sandbox import wait_until
from tests.support.availability import app, budget, disk, install

from .tasks import assert_no_trace

SEEDS = range(int(os.environ.get("NODEREADY_SEEDS", "2")))
# A t3.medium holds six of these beside the system's pods, with or without both of CoreDNS.
CPU, SLOTS = "260m", 6
BUDGETS = (None, {"minAvailable": "100%"}, {"maxUnavailable": 0}, {"maxUnavailable": 1})
PAUSING = ("recreate", "stateful", "volume", "port", "strict", "quota")


def workload(dice, name, kind, replicas, roomy):
    how = {"start": dice.choice((0, 0, 1, 2, 4)), "cpu": CPU}
    if kind == "rolling":
        strategy = {"strategy": {"rollingUpdate": {"maxSurge": dice.choice(("25%", 1, 2, "100%"))}}}
        rule = dice.choice((*BUDGETS, {"minAvailable": replicas}))
        more = {"minReadySeconds": dice.choice((0, 0, 3))}
        return [*app(name, replicas, workload=strategy | more, **how), *([budget(name, **rule)] if rule else [])]
    if kind == "volume":
        objects, volumes = disk(name)
        return [*objects, *app(name, volumes=volumes, **how)]
    if kind == "quota":
        quota = {"metadata": {"name": "pods", "namespace": name}, "spec": {"hard": {"pods": str(replicas + roomy)}}}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        return [
            namespace,
            {"apiVersion": "v1", "kind": "ResourceQuota", **quota},
            *app(name, replicas, namespace=name, **how),
        ]
    how |= {
        "recreate": {"workload": {"strategy": {"type": "Recreate"}}},
        "strict": {"workload": {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}},
        "stateful": {"kind": "StatefulSet"},
        "port": {"ports": [{"containerPort": 80, "hostPort": 8000 + int(name.rpartition("-")[2])}]},
    }[kind]
    return [*app(name, replicas, **how), *([budget(name, maxUnavailable=1)] if dice.random() < 0.3 else [])]


def scene(dice, nodes):
    """Return the objects, and the replicas of what must pause. Half of the clusters have no room for one more pod."""
    room, objects, once = SLOTS * nodes if dice.random() < 0.5 else dice.randint(4, 9), [], {}
    while room:
        kind = dice.choice(PAUSING) if objects and len(once) < 2 and dice.random() < 0.4 else "rolling"
        replicas = 1 if kind in ("volume", "port") else min(room, dice.choice((1, 1, 1, 2, 3)))
        name, roomy = f"{kind}-{room}", kind == "quota" and dice.random() < 0.5
        objects += workload(dice, name, kind, replicas, roomy)
        once |= {} if kind == "rolling" or roomy else {name: replicas}
        room -= replicas
    return objects, once


def stop_at(sandbox, proxy, playbook, task, writes, how):
    """Run the task, and signal it just after so many writes to AWS and Kubernetes. Return whether it got that far."""
    left, lock, running = [writes], threading.Lock(), []

    def count(_write):
        with lock:
            left[0] -= 1
            if left[0] == 0:
                running[0].signal(how)

    hooks = [proxy.after_write(count), sandbox.faults.after_write(count)]
    running.append(playbook.start([{"nodeready.aws.eks_nodegroup": task}]))
    status = running[0].process.wait(400)
    wait_until(lambda: not running[0].descendants(), 90)
    for hook in hooks:
        hook.clear()
    assert left[0] <= 0 or status == 0, running[0].output
    return left[0] <= 0


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_service_that_may_surge_dips_and_nothing_that_runs_once_runs_twice(tasks, sandbox, cluster, playbook, seed):
    dice, kube = random.Random(seed), cluster.kube
    nodes = dice.randint(2, 3)
    cluster.add_nodegroup("general", nodes, scalingConfig={"minSize": 1, "maxSize": 7, "desiredSize": nodes})
    cluster.wait_for_dns()
    objects, once = scene(dice, nodes)
    first = cluster.nodegroup("general")["releaseVersion"]
    sandbox.publish_images()
    task = {"release_version": "latest", "roll": "blue_green", "wait_timeout": 300, "drain": {"timeout": 60}}
    with install(kube, objects) as seen:
        specs = {each["metadata"]["uid"]: each["metadata"]["generation"] for each in kube.list("Deployment")}
        plan = "\n".join(tasks.succeeds(check_mode=True, **task)["plan"])
        assert set(re.findall(r"^pause each pod of \S+/(\S+)", plan, re.MULTILINE)) == once.keys()
        proxy, stops = cluster.fault_proxy(), 0
        for _run in range(dice.choice((0, 1, 1, 2))):
            how = dice.choice((signal.SIGKILL, signal.SIGKILL, signal.SIGINT))
            stops += stop_at(sandbox, proxy, playbook, tasks.options(name="general", **task), dice.randint(1, 36), how)
        if stops and dice.random() < 0.25:
            task["release_version"] = first
        done = tasks.succeeds(**task)
        assert seen.dips <= once.keys() and {name: seen.most[name] for name in once} == once
        wait_until(lambda: seen.ready == seen.before)
    assert (tasks.names(), done["release_version"] == first) == (
        [done["nodegroup_name"]],
        task["release_version"] == first,
    )
    assert done["scaling_config"] == {"min_size": 1, "max_size": 7, "desired_size": nodes}
    assert specs == {each["metadata"]["uid"]: each["metadata"]["generation"] for each in kube.list("Deployment")}
    assert_no_trace(cluster)
    tasks.leaves_alone(**task)
    print(f"seed {seed}: {len(seen.before) - len(once) - 1} may surge, {len(once)} pause, {stops} stops")
