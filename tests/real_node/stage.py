"""A cluster with the real node, on which cases run side by side, each in a namespace of its own."""

import contextlib
import itertools
import json
import tempfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tests.sandbox import Sandbox, wait_until
from tests.support.registry import Registry

from .case import filled_in
from .images import Front, push_images
from .node import NAME, real_node

# A pod costs the emulated cores three seconds. So the cases set off one by one, and only while the guest keeps up.
_SECONDS_APART = 2.0
_QUIET_CORES = 1.3
_SLOTS = 3


class Run:
    """One case in one namespace. Nothing of it is left once it is closed."""

    def __init__(self, stage, case):
        self.case, self.namespace, self.cluster = case, case.name, stage.cluster
        self._names = {**stage.hosts, "NAMESPACE": case.name, '"PORT"': str(next(stage.ports))}
        self.chart = stage.folder / case.name
        self._closed = threading.Event()

    def __enter__(self):
        kube = self.cluster.kube
        kube.ensure_namespace(self.namespace)
        if f"example.com/{self.namespace}" in json.dumps(self._filled_in(self.case.objects)):
            slots = {f"example.com/{self.namespace}": str(_SLOTS)}
            kube.patch(kube.path("Node", NAME), {"status": {"capacity": slots}}, subresource="status")
            wait_until(lambda: slots.keys() <= kube.get("Node", NAME)["status"]["allocatable"].keys(), 120)
        if self.case.before:
            self._write(self.case.before)
            self.helm(300).check_returncode()
        self._write(self.case.objects)
        if self.case.later:
            threading.Thread(target=self._apply_later, args=self.case.later, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        # The namespace's controller would take its time, while crash loops use the cores.
        for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod"):
            self.cluster.kube.request("DELETE", self.cluster.kube.path(kind, None, self.namespace))
        self.cluster.kube.delete("Namespace", self.namespace)

    def _filled_in(self, objects):
        return filled_in(objects, **self._names)

    def _write(self, objects):
        (self.chart / "templates").mkdir(parents=True, exist_ok=True)
        (self.chart / "Chart.yaml").write_text("apiVersion: v2\nname: app\nversion: 1.0.0\n")
        (self.chart / "templates/all.yaml").write_text("\n---\n".join(map(_yaml, self._filled_in(objects))))

    def _apply_later(self, seconds, objects):
        wait_until(lambda: self._closed.is_set() or self.cluster.kube.list("Pod", self.namespace), 300, interval=0.5)
        if not self._closed.wait(seconds):
            self.cluster.kube.apply(self._filled_in(objects), self.namespace)

    def helm(self, seconds):
        """Install with plain helm, and return the CompletedProcess."""
        flags = (f"--namespace={self.namespace}", "--wait", f"--timeout={seconds}s")
        command = ("upgrade", "--install", "app", self.chart, *flags)
        return self.cluster.helm(*command, version=self.case.helm, timeout=seconds + 120)


def _yaml(resource):
    return "\n".join(f"{key}: {json.dumps(value)}" for key, value in resource.items())


class Stage(contextlib.ExitStack):
    def __init__(self, cases):
        super().__init__()
        self._cases = len(cases)

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.sandbox = stack.enter_context(Sandbox())
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nodeready-cases-")))
            registry = stack.enter_context(Registry())
            front = stack.enter_context(contextlib.closing(Front(registry)))
            push_images(registry)
            self.hosts, self.ports = {"REGISTRY": registry.host, "FRONT": front.host}, itertools.count(20000)
            self.cluster = self.sandbox.create_cluster("test")
            self.cluster.add_nodegroup("general")
            self._qemu = stack.enter_context(real_node(self.cluster, registry, self._cases, [front.host]))
            self.push(stack.pop_all())
        return self

    def start(self, jobs):
        """Start `work(run)` for each (work, case), the longest first. Return the futures by the cases' names."""
        jobs = sorted(jobs, key=lambda job: -job[1].seconds)
        pool = self.enter_context(ThreadPoolExecutor(len(jobs) + 1))
        futures = {case.name: Future() for _work, case in jobs}

        def run(work, case):
            try:
                with Run(self, case) as one:
                    futures[case.name].set_result(work(one))
            except Exception as error:
                futures[case.name].set_exception(error)

        def set_off():
            for work, case in jobs:
                pool.submit(run, work, case)
                time.sleep(_SECONDS_APART)
                wait_until(self._is_quiet, 300)

        pool.submit(set_off)
        return futures

    def _is_quiet(self):
        """Whether the guest has spent little of a second on the cores, or waiting for them."""

        def busy_seconds():
            tasks = Path(f"/proc/{self._qemu.process.pid}/task").glob("*/schedstat")
            return sum(int(word) for each in tasks for word in each.read_text().split()[:2]) / 1e9

        before = busy_seconds()
        time.sleep(1)
        return busy_seconds() - before < _QUIET_CORES
