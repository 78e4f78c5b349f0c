"""Runs the real ansible-playbook on localhost."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from .processes import find_program


@dataclass
class PlaybookResult:
    rc: int
    output: str  # stdout and stderr together.

    @property
    def recap(self):
        """The counts of the play recap: ok, changed, failed, skipped and so on."""
        lines = re.findall(r"^\S+\s+: (ok=\d+ .*)$", self.output, re.MULTILINE)
        return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", lines[-1])} if lines else {}

    @property
    def changed(self):
        return self.recap["changed"]


class RunningPlaybook:
    def __init__(self, command, env, log):
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                env=env,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait(self, timeout=300):
        try:
            return PlaybookResult(self.process.wait(timeout), self.output)
        except subprocess.TimeoutExpired:
            self.kill()
            raise TimeoutError(f"The playbook still ran after {timeout} s:\n{self.output}") from None

    def signal(self, number):
        """Signal the playbook's process group, as a terminal or a CI system does."""
        os.killpg(self.process.pid, number)

    def descendants(self):
        """The ids of its workers and modules."""
        return _tree(self.process.pid)[1:]

    def kill(self):
        """SIGKILL the playbook and its modules, which Ansible runs in sessions of their own."""
        if self.process.poll() is not None:
            return
        for pid in _freeze_tree(self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()


def _children(parent):
    if not Path("/proc/self/stat").exists():
        found = subprocess.run(["pgrep", "-P", str(parent)], capture_output=True, text=True).stdout
        return [int(pid) for pid in found.split()]
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                children.append(int(stat.parent.name))
    return children


def _tree(pid):
    return [pid, *(each for child in _children(pid) for each in _tree(child))]


def _freeze_tree(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
    return [pid, *(each for child in _children(pid) for each in _freeze_tree(child))]


def share_bytecode(ansible_home):
    """The collection is compiled once for all."""
    shared = Path(os.environ.get("NODEREADY_CACHE", ansible_home.parent)) / "bytecode"
    for folder in (shared, ansible_home):
        folder.mkdir(parents=True, exist_ok=True)
    (ansible_home / "nodeready-bytecode").symlink_to(shared)


class Playbooks:
    """Call it to run a playbook: a path, a list of tasks, or a list of plays. It inherits `os.environ`."""

    def __init__(self, directory):
        self._directory = Path(directory)
        self._started = []
        share_bytecode(self._directory / ".ansible")

    def __call__(self, playbook, *flags, timeout=300, **options):
        return self.start(playbook, *flags, **options).wait(timeout)

    def start(self, playbook, *flags, vars=None, env=None, under=()):
        """`env` adds variables; None as a value removes one. `under` is a command that runs ansible-playbook."""
        stem = self._directory / f"playbook-{uuid.uuid4().hex[:8]}"
        if isinstance(playbook, list):
            is_plays = playbook and "hosts" in playbook[0]
            plays = playbook if is_plays else [{"hosts": "localhost", "gather_facts": False, "tasks": playbook}]
            playbook = stem.with_suffix(".yml")
            playbook.write_text(json.dumps(plays, default=str, indent=1))
        stem.with_suffix(".json").write_text(json.dumps(vars or {}, default=str))
        inventory = stem.with_suffix(".ini")
        inventory.write_text(f"localhost ansible_connection=local ansible_python_interpreter='{sys.executable}'\n")
        command = [
            *under,
            find_program("ansible-playbook"),
            "-i",
            inventory,
            "-e",
            f"@{stem}.json",
            *flags,
            Path(playbook).resolve(),
        ]
        own = {
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_HOME": str(self._directory / ".ansible"),
            "ANSIBLE_REMOTE_TMP": str(self._directory / ".ansible" / "remote"),
            "ANSIBLE_PIPELINING": "1",
            "PYTHONUNBUFFERED": "1",
        }
        environment = {
            name: str(value) for name, value in {**os.environ, **own, **(env or {})}.items() if value is not None
        }
        self._started.append(RunningPlaybook(command, environment, stem.with_suffix(".log")))
        return self._started[-1]

    def close(self):
        for running in self._started:
            running.kill()
