"""Runs the user's helm. It is stopped cleanly if the task ends, even if the task is killed."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from .._core.errors import InputError, WaitTimeout
from .._core.secret_marks import has_credentials
from .._core.wait import Deadline
from .._core.writes import require_cleared

# How long helm gets to record that it was stopped.
_STOP_SECONDS = 10.0
_POLL_SECONDS = 0.02
# Each acts once its input closes, which happens even if this process gets SIGKILL.
_STOPPER = 'read -r line; kill -s TERM "$0"'
_REMOVER = f'read -r line; sleep {_STOP_SECONDS:.0f}; rm -rf -- "$0"'
_OLDEST = (3, 13)
# The commands that leave the cluster alone.
_READS = ("dependency", "pull", "repo", "template", "version")


class HelmOutput(NamedTuple):
    """Holds how one run of helm ended."""

    status: int
    stdout: str
    stderr: str

    @property
    def error(self) -> str:
        """Helm's own error, without the warnings before it, or the logs of hooks, which may hold an error too."""
        if "Logs for pod: " in self.stderr:
            said = self.stderr.rpartition("Error: ")[2] if self.status > 0 else ""
        else:
            said = self.stderr.partition("Error: ")[2] or self.stderr
        return said.strip() or f"helm ended with the status {self.status}"


def find_helm(binary_path: str | None) -> str:
    """Return the path of the program. Raise InputError if there is none."""
    found = shutil.which(os.path.expanduser(binary_path or "helm"))
    if not found:
        where = f"at {binary_path}" if binary_path else "on PATH"
        raise InputError(f"There is no helm program {where}: install Helm 3 or 4, or set binary_path.")
    return os.path.abspath(found)


@contextlib.contextmanager
def _on_death(script: str, argument: str) -> Iterator[None]:
    """Have a shell run the script if this process dies inside the block."""
    quiet = subprocess.DEVNULL
    command = ["/bin/sh", "-c", script, argument]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


@contextlib.contextmanager
def private_folder() -> Iterator[str]:
    """Provide a folder that only this user can read, for values, tokens and charts. It does not outlive the task."""
    with (
        tempfile.TemporaryDirectory(prefix="nodeready-", ignore_cleanup_errors=True) as folder,
        _on_death(_REMOVER, folder),
    ):
        yield folder


class Helm:
    """Runs one helm program. `variables` are laid over the environment, whose own choice of a cluster is dropped.

    `renew` is called before each run and often during it, to keep helm's credentials fresh.
    """

    def __init__(
        self, path: str, variables: Mapping[str, str], deadline: Deadline, renew: Callable[[], None] = lambda: None
    ) -> None:
        self._path, self._deadline, self._renew = path, deadline, renew
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("HELM_KUBE", "HELM_DEBUG"))
        }
        if inherited.get("HELM_DRIVER", "").lower() not in ("", "secret", "secrets"):
            raise InputError(
                "HELM_DRIVER is set, but only releases that helm keeps in Secrets, its default, can be judged."
            )
        self._environment = {**inherited, **variables}

    @cached_property
    def version(self) -> tuple[int, int]:
        """Its major and minor version. Raise InputError for any other program than Helm 3 or 4."""
        found = re.match(r"v(\d+)\.(\d+)", self.run(["version", "--short"]).stdout)
        if not found or not _OLDEST <= (int(found[1]), int(found[2])) < (5, 0):
            raise InputError(f"{self._path} is {found[0] if found else 'not helm'}, but Helm 3.13 to 4 is needed.")
        return int(found[1]), int(found[2])

    @property
    def major(self) -> int:
        """3 or 4."""
        return self.version[0]

    def run(
        self, arguments: Sequence[str], deadline: Deadline | None = None, meanwhile: Callable[[], object] = lambda: None
    ) -> HelmOutput:
        """Run helm to its end, and call `meanwhile` often. If that raises, or time runs out, stop helm first."""
        if arguments[0] not in _READS and "--dry-run=server" not in arguments:
            require_cleared(f"helm {arguments[0]}")
        if any(map(has_credentials, arguments)):
            raise ValueError("Any process could read this command line.")
        deadline = deadline or self._deadline
        deadline.interrupts.check()
        self._renew()
        with (
            deadline.interrupts.undo_block(),
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
            subprocess.Popen(
                [self._path, *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            ) as process,
            _on_death(_STOPPER, str(process.pid)),
        ):
            try:
                while process.poll() is None:
                    if deadline.expired:
                        raise WaitTimeout(f"Time ran out while helm {arguments[0]} was running.")
                    self._renew()
                    meanwhile()
                    deadline.sleep(_POLL_SECONDS)
            finally:
                _stop(process)
            stdout.seek(0)
            stderr.seek(0)
            return HelmOutput(process.returncode, *(file.read().decode(errors="replace") for file in (stdout, stderr)))


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
