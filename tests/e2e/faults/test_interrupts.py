"""A playbook that is interrupted or killed leaves nothing cordoned, and nothing that goes on writing."""

import signal
import sys
from pathlib import Path

import pytest

from tests.sandbox import wait_until

from ..nodegroup.tasks import Tasks, assert_no_trace


def is_gone(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.fixture
def draining(sandbox, ready_cluster, playbook):
    """Starts a replacement, and returns once its drain waits for a successor."""
    sandbox.timing.instant()
    tasks = Tasks(sandbox, ready_cluster)
    tasks.deploy(replicas=2)
    ready_cluster.hold_pods("web-", "ContainerCreating", group="green")

    def start(**keywords):
        task = {"nodeready.aws.eks_nodegroup": tasks.options(name="green", replaces="general"), **keywords}
        running = playbook.start([task])
        wait_until(lambda: len(tasks.pods()) == 3, timeout=120)
        return tasks, running, running.descendants()

    return start


@pytest.mark.parametrize(
    ("number", "as_module"),
    [
        (signal.SIGINT, False),
        (signal.SIGTERM, False),
        (signal.SIGKILL, False),
        (signal.SIGINT, True),
        (signal.SIGKILL, True),
    ],
    ids=lambda value: getattr(value, "name", "module" if value else "worker"),
)
def test_a_drain_ends_with_its_playbook_and_lifts_its_cordons(draining, sandbox, ready_cluster, number, as_module):
    tasks, running, processes = draining(vars={"nodeready_run_as_module": as_module})
    running.signal(number)
    assert running.wait().rc != 0
    if number == signal.SIGINT:
        assert tasks.cordoned() == set(), "the prompt returns only after the undoing"
    ready_cluster.release_pods("web-")
    wait_until(lambda: all(map(is_gone, processes)))
    assert_no_trace(ready_cluster)
    assert (ready_cluster.nodegroup("general")["tags"], tasks.names()) == ({}, ["general", "green"])
    assert not sandbox.calls.named("DeleteNodegroup")


def test_the_timeout_keyword_ends_a_drain_and_lifts_its_cordons(draining):
    tasks, running, _processes = draining(timeout=25)
    assert running.wait().rc != 0
    assert (tasks.cordoned(), tasks.names()) == (set(), ["general", "green"])


def test_a_module_on_a_remote_host_stops_when_its_connection_closes(draining, ready_cluster, tmp_path):
    # Stands in for ssh. As on another host, no signal reaches the module, and only this process reads its output.
    ssh = tmp_path / "ssh"
    ssh.write_text('#!/bin/sh\nfor last; do :; done\nsetsid /bin/sh -c "$last" | cat\n')
    ssh.chmod(0o755)
    remote = {"ansible_connection": "ssh", "ansible_ssh_executable": str(ssh), "ansible_ssh_args": ""}
    tasks, running, processes = draining(vars={**remote, "ansible_python_interpreter": sys.executable})
    running.signal(signal.SIGKILL)
    wait_until(lambda: all(map(is_gone, processes)))
    assert (tasks.cordoned(), tasks.names()) == (set(), ["general", "green"])


@pytest.mark.parametrize("as_module", [False, True], ids=["worker", "module"])
def test_no_write_follows_the_one_during_which_the_playbook_was_killed(sandbox, playbook, as_module):
    started = []

    def kill(call):
        started.append(started[0].descendants())
        started[0].signal(signal.SIGKILL)
        wait_until(lambda: is_gone(started[0].process.pid))

    sandbox.faults.after_write(kill, calls=1)
    task = {"nodeready.aws.eks_iam_role": {"cluster_name": "ci", "purpose": "{{ item }}"}, "loop": ["node", "cluster"]}
    started.append(playbook.start([task], vars={"nodeready_run_as_module": as_module}))
    wait_until(lambda: len(started) == 2 and all(map(is_gone, started[1])), timeout=60)
    assert sandbox.calls.writes.operations == ["CreateRole"]
