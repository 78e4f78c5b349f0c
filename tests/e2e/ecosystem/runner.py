"""Runs a job as AWX does: `ansible-runner transmit | worker | process`, with no container around the worker."""

import contextlib
import json
import subprocess
from pathlib import Path

from tests.sandbox.loopback import clean_environment
from tests.sandbox.playbook import share_bytecode

# Some of what AWX adds to every job's variables.
_OF_AWX = {"awx_job_id": 7, "awx_job_launch_type": "manual", "awx_inventory_name": "fleet", "tower_job_id": 7}


def imported(source):
    """A job gets no inventory plugin, but a script that prints what an earlier sync has exported."""
    command = ["ansible-inventory", "--list", "--export", "-i", source]
    exported = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout
    return _script(exported)


def _script(inventory):
    return f"#!/usr/bin/env python3\nprint({inventory!r})\n"


class Job:
    """Starts at once. `env` is the job's own, such as its credential: the worker has none."""

    def __init__(self, folder, plays, variables, env, inventory=None, flags=()):
        sent, self._received, there = folder / "sent", folder / "received", folder / "worker"
        self.project = there / "project"
        files = {
            "project/site.yml": json.dumps(plays),
            "env/extravars": json.dumps(_OF_AWX | variables),
            "env/envvars": json.dumps({"JOB_ID": "7", "MAX_EVENT_RES": "700000", **env}),
            "env/settings": json.dumps({"pexpect_timeout": 0.2}),
            "inventory/hosts": inventory or _script('{"_meta": {"hostvars": {}}}'),
        }
        for name, text in files.items():
            (sent / name).parent.mkdir(parents=True, exist_ok=True)
            (sent / name).write_text(text)
        (sent / "inventory" / "hosts").chmod(0o700)
        self._stdout = folder / "stdout"
        # No shell starts the worker, so nothing sets PWD.
        environment = {name: value for name, value in clean_environment().items() if name != "PWD"}
        environment |= {
            "AWS_EC2_METADATA_DISABLED": "true",
            "PYTHONUNBUFFERED": "1",
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_HOME": str(there / "home"),
        }
        share_bytecode(there / "home")

        def start(*arguments, stdin, stdout=subprocess.PIPE):
            return subprocess.Popen(["ansible-runner", *arguments], env=environment, stdin=stdin, stdout=stdout)

        transmit = start("transmit", sent, "--playbook", "site.yml", *flags, stdin=subprocess.DEVNULL)
        with transmit.stdout as payload:
            self.worker = start("worker", "--private-data-dir", there, stdin=payload)
        with self.worker.stdout as stream, self._stdout.open("wb") as stdout:
            self._processes = [transmit, self.worker, start("process", self._received, stdin=stream, stdout=stdout)]

    def wait(self):
        """Return the job's status."""
        for process in self._processes:
            process.wait(300)
        return self.artifact("status")

    def close(self):
        """Cancel the job, if it still runs."""
        self.worker.terminate()
        for process in self._processes:
            process.wait(30)

    def survivors(self):
        """The ids of the job's processes that still run. Each has the worker's folder in its command."""
        found = []
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                found += [int(file.parent.name)] if bytes(self.project.parent) in file.read_bytes() else []
        return found

    def artifact(self, name):
        return (self._received / "artifacts" / name).read_text()

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def events(self):
        files = (self._received / "artifacts" / "job_events").glob("*.json")
        return sorted((json.loads(each.read_text()) for each in files), key=lambda event: event["counter"])

    def data(self, *kinds):
        return [each["event_data"] for each in self.events if each["event"] in kinds]
