"""eks_release and eks_releases, beside kubernetes.core.helm and helmfile. All wait, and all run Helm 3."""

import subprocess
import tempfile
import threading
import time
from pathlib import Path

import yaml

from tests.sandbox import CHARTS, wait_until
from tests.sandbox.processes import find_program
from tests.support.registry import Registry

from .bench import HERE, row

_START_SECONDS = 8


def _ready(cluster):
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()


def _release(name, image, **values):
    return {
        "name": name,
        "namespace": "default",
        "chart_ref": str(CHARTS / "web"),
        "values": {"image": image, **values},
    }


def _ours(cluster, *releases):
    return [
        {
            "nodeready.aws.eks_releases": {
                "cluster_name": cluster.name,
                "releases": list(releases),
                "binary_path": _helm3(),
            }
        }
    ]


def _peers(cluster, *releases):
    return [
        {"kubernetes.core.helm": {**each, "kubeconfig": str(cluster.kubeconfig), "wait": True, "binary_path": _helm3()}}
        for each in releases
    ]


def _helm3():
    """kubernetes.core 6 does not support Helm 4."""
    return find_program("helm3")


def _helmfile(cluster, folder, releases):
    """What runs `helmfile sync`, and returns its seconds. `apply` would need the plugin helm-diff."""
    install = [HERE.parents[1] / "scripts" / "env-for", HERE / "helmfile.yml"]
    prefix = subprocess.run(install, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    listed = [
        {"name": each["name"], "namespace": each["namespace"], "chart": each["chart_ref"], "values": [each["values"]]}
        for each in releases
    ]
    state = {"helmBinary": _helm3(), "helmDefaults": {"wait": True}, "releases": listed}
    (file := Path(folder, "helmfile.yaml")).write_text(yaml.safe_dump(state))
    environment = cluster.plane.client_environment(env={"HELMFILE_UPGRADE_NOTICE_DISABLED": "1"})

    def run():
        started = time.monotonic()
        subprocess.run(
            [f"{prefix}/bin/helmfile", "-f", file, "sync", "--skip-deps"],
            env=environment,
            check=True,
            capture_output=True,
        )
        return time.monotonic() - started

    return run


def hopeless(bench, cluster):
    _ready(cluster)
    with Registry() as registry:
        good, missing = registry.push("web:1", "amd64"), f"{registry.host}/web:2"
        cluster.hold_image(missing)
        peer = None if bench.quick else bench.run(_peers(cluster, _release("peer", missing)), succeeds=False)
        cases = {
            "pull": _release("a", missing),
            "be scheduled": _release("b", good, resources={"requests": {"cpu": "64"}}),
        }
        for what, release in cases.items():
            runs = [bench.run(_ours(cluster, release), succeeds=False) for _ in range(bench.repeats)]
            assert all("image_missing" in each.output or "[unschedulable]" in each.output for each in runs)
            assert not cluster.kube.find("Deployment", release["name"], "default")
            seconds = sorted(each.seconds for each in runs)[len(runs) // 2]
            theirs = f"{peer.seconds:.0f} s, no cause" if peer and what == "pull" else "not run"
            row(f"A chart that cannot {what}", theirs, f"{seconds:.1f} s, nothing installed", "5 s", seconds <= 5)


def crash_loop(bench, cluster):
    _ready(cluster)
    cluster.strict().hold_pods("app-")
    moments = []

    def crashed_thrice():
        states = [
            each for pod in cluster.kube.list("Pod", "default") for each in pod["status"].get("containerStatuses", ())
        ]
        return any(each["restartCount"] + ("running" not in each["state"]) >= 3 for each in states)

    with Registry() as registry:
        task = _ours(cluster, _release("app", registry.push("web:1", "amd64")))
        run = bench.run(
            task, succeeds=False, meanwhile=lambda: moments.append(wait_until(crashed_thrice, 120) and time.monotonic())
        )
    assert "has crashed 3 times" in run.output
    delay = run.ended - moments[0]
    row(
        "Delay from a pod's third crash to the task's failure",
        "not run",
        f"{delay:.1f} s, with the cause",
        "5 s",
        delay <= 5,
    )


def ten(bench, cluster):
    cluster.add_nodegroup("general", size=4)
    cluster.wait_for_dns()
    stop = threading.Event()

    def start_pods_late():
        born = {}
        while not stop.wait(0.2):
            for name in (
                each["metadata"]["name"]
                for each in cluster.kubelet.pods.all()
                if each["metadata"]["namespace"] == "default"
            ):
                prefix = name.partition("-")[0] + "-"
                if (
                    time.monotonic() - born.setdefault(prefix, time.monotonic()) >= _START_SECONDS
                    and (None, prefix) in cluster.kubelet.holds
                ):
                    cluster.release_pods(prefix)

    with Registry() as registry, tempfile.TemporaryDirectory() as folder:
        image = registry.push("web:1", "amd64")
        small = {"resources": {"requests": {"cpu": "10m"}}}
        listed = [[_release(f"{side}{x}", image, **small) for x in range(10)] for side in ("peer", "file", "own")]
        for release in (each for of_side in listed for each in of_side):
            cluster.hold_pods(f"{release['name']}-", "ContainerCreating")
        threading.Thread(target=start_pods_late, daemon=True).start()
        tasks = _peers(cluster, *listed[0]), _ours(cluster, *listed[2])
        runs = (
            lambda: bench.run(tasks[0]).seconds,
            _helmfile(cluster, folder, listed[1]),
            lambda: bench.run(tasks[1]).seconds,
        )
        try:
            _beside(f"Ten new releases, whose pods take {_START_SECONDS} s", [run() for run in runs], 1)
        finally:
            stop.set()
        assert all("changed=0" in bench.run(each).output for each in tasks)
        _beside("Ten unchanged releases", bench.side_by_side(*runs), 3)


def _beside(work, seconds, goal):
    core, helmfile, ours = seconds
    ratio = min(core, helmfile) / ours
    row(
        work,
        f"kubernetes.core {core:.1f} s, helmfile {helmfile:.1f} s",
        f"{ours:.1f} s, {ratio:.1f}x",
        f"{goal}x",
        ratio >= goal,
    )
