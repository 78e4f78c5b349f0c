"""The sandbox cleans up after itself, however it ends, and says why it cannot start."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.sandbox import ControlPlane, SandboxError, wait_until

from .helpers import ROOT

OWNER = """
import signal
from tests.sandbox.processes import Workspace
workspace = Workspace()
print(workspace.start("sleep", ["60"]).process.pid, workspace.directory, flush=True)
signal.pause()
"""


def is_alive(pid):
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not stat.exists() or stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_killed_owner(number):
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=ROOT, stdout=subprocess.PIPE) as owner:
        child, directory = owner.stdout.readline().decode().strip().split(" ", 1)
        assert is_alive(int(child))
        assert os.path.isdir(directory)
        owner.send_signal(number)

    wait_until(lambda: not is_alive(int(child)) and not os.path.exists(directory), timeout=10)


def test_an_early_exit_shows_the_log_and_leaves_nothing(monkeypatch):
    with tempfile.TemporaryDirectory() as directory:  # tmp_path is too long to hold a Unix socket.
        monkeypatch.setattr(tempfile, "tempdir", directory)
        with pytest.raises(SandboxError, match=r"(?s)kube-apiserver exited.*unknown flag: --typo"):
            ControlPlane(apiserver_flags=["--typo"]).start()
        assert os.listdir(directory) == []


def test_a_missing_program_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match="needs etcd on PATH"):
        ControlPlane().start()


def test_a_playbook_sees_the_sandbox(sandbox, playbook):
    task = {"ansible.builtin.command": "printenv AWS_ENDPOINT_URL {{ name_of_region }}"}

    result = playbook([task], "-v", vars={"name_of_region": "AWS_REGION"})

    assert (result.rc, result.changed) == (0, 1), result.output
    assert f"{sandbox.url}\\n{sandbox.region}" in result.output
