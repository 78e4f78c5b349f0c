"""A temporary directory and child programs that never outlive their owner."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .loopback import clean_environment
from .waiting import SandboxError, wait_until


class PortTaken(SandboxError):
    """Another process took a port between choosing and binding it."""


def find_program(name):
    path = shutil.which(name)
    if path is None:
        raise SandboxError(f"The sandbox needs {name} on PATH: run the command through scripts/with-env.")
    return path


class Program:
    def __init__(self, name, arguments, directory, group, env=None):
        self.name = name
        self.log = directory / f"{Path(name).name}.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [find_program(name), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=directory,
                env={**clean_environment(), **(env or {})},
                process_group=group,
            )

    @property
    def running(self):
        return self.process.poll() is None

    def log_tail(self):
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])

    def check_running(self):
        if not self.running:
            tail = self.log_tail()
            error = PortTaken if "address already in use" in tail else SandboxError
            raise error(f"{self.name} exited with status {self.process.returncode}:\n{tail}")

    def wait_healthy(self, healthy, timeout=120):
        try:
            wait_until(lambda: self.check_running() or healthy(), timeout, interval=0.1)
        except TimeoutError:
            raise SandboxError(f"{self.name} was not healthy after {timeout} s:\n{self.log_tail()}") from None

    def stop(self):
        self.process.kill()  # Nothing it holds is worth a graceful exit.
        self.process.wait()


class Workspace:
    """Programs join the process group of a janitor, which cleans up if `close()` is never reached."""

    def __init__(self):
        fits_a_socket = len(tempfile.gettempdir()) < 75  # The path of a Unix socket has about 100 bytes.
        self.directory = Path(tempfile.mkdtemp(prefix="nodeready-", dir=None if fits_a_socket else "/tmp"))
        self._programs = []
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("janitor.py")), str(self.directory)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def start(self, name, arguments, env=None):
        program = Program(name, arguments, self.directory, self._janitor.pid, env)
        self._programs.append(program)
        return program

    def write(self, name, content):
        path = self.directory / name
        path.touch(mode=0o600)
        path.write_text(content)
        return str(path)

    def close(self):
        for program in reversed(self._programs):
            program.stop()
        shutil.rmtree(self.directory, ignore_errors=True)
        self._janitor.communicate(b"done")
