"""Runs and measures whole playbooks, this collection's and its peers', on one sandbox."""

import functools
import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tests.sandbox.playbook import Playbooks
from tests.support.checkout import export_release

HERE = Path(__file__).parent
PEERS = ("community/aws", "kubernetes/core")
# Prints its children's CPU time and peak memory. Asked from here, the latter would start at this process's own size.
_METER = (
    sys.executable,
    "-Sc",
    "import os, resource, sys; status = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:]); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(sum(used[:2]), used.ru_maxrss); sys.exit(status)",
)


@dataclass(frozen=True)
class Measured:
    seconds: float
    ended: float
    # Of the largest process, which is the module wherever it matters.
    megabytes: float
    output: str
    # Of the playbook and all that it starts, without the sandbox's servers.
    cpu_seconds: float


class Bench:
    def __init__(self, sandbox, directory, repeats, quick=False):
        self.quick = quick
        self.released = Path(directory) / "released"
        export_release(self.released)
        # Ours runs from a built package, as a user's does.
        self.built = Path(directory) / "built"
        galaxy = functools.partial(subprocess.run, check=True, stdin=subprocess.DEVNULL, capture_output=True)
        galaxy(["ansible-galaxy", "collection", "build", "--output-path", directory, HERE.parents[1]])
        (package,) = Path(directory).glob("*.tar.gz")
        galaxy(
            ["ansible-galaxy", "collection", "install", "--offline", "--force", "--no-deps", "-p", self.built, package]
        )
        self.sandbox = sandbox
        self.repeats = repeats
        self._playbooks = Playbooks(directory)
        install = [HERE.parents[1] / "scripts" / "env-for", HERE / "requirements.txt"]
        prefix = subprocess.run(install, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
        self._peers = next(Path(prefix).glob("lib/python*/site-packages"))

    def peer_versions(self):
        manifests = {name: self._peers / "ansible_collections" / name / "MANIFEST.json" for name in PEERS}
        return ", ".join(
            f"{name.replace('/', '.')} {json.loads(path.read_text())['collection_info']['version']}"
            for name, path in manifests.items()
        )

    def run(self, tasks, *flags, succeeds=True, meanwhile=None, collections=None):
        """`meanwhile` is called while the playbook runs. `collections` holds another version of this collection."""
        paths = f"{collections or self.built}:{self._peers}"
        started = time.monotonic()
        running = self._playbooks.start(
            tasks,
            *flags,
            env={"ANSIBLE_COLLECTIONS_PATH": paths, "ANSIBLE_PIPELINING": "false"},
            under=_METER,
        )
        try:
            if meanwhile:
                meanwhile()
            status = running.process.wait()
        finally:
            running.kill()
        ended = time.monotonic()
        if (status == 0) != succeeds:
            raise AssertionError(
                f"The playbook should have {'passed' if succeeds else 'failed'}:\n{running.output[-3000:]}"
            )
        cpu_seconds, kilobytes = map(float, running.output.split()[-2:])
        return Measured(ended - started, ended, kilobytes / 1024, running.output, cpu_seconds)

    def median(self, tasks, *flags):
        runs = [self.run(tasks, *flags) for _ in range(self.repeats)]
        middle = sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]
        return replace(middle, megabytes=max(each.megabytes for each in runs))

    def side_by_side(self, *runs):
        """The median seconds of each callable. They take turns, so that a busy moment slows all alike."""
        rounds = [[run() for run in runs] for _ in range(self.repeats)]
        return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def row(work, peer, ours, goal, met):
    print(f"| {work} | {peer} | {ours} | {goal} | {'yes' if met else 'NO'} |", flush=True)
