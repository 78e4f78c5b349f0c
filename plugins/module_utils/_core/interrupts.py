"""Stops a task whose playbook was interrupted or is gone: it undoes what is temporary, and writes nothing else."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import socket
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from .errors import Interrupted

# How long an interrupted task has for lifting its cordons or restoring a webhook.
UNDO_SECONDS = 60.0
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STDOUT = 1


class Interrupts:
    """Notices that the task must stop. Every pause and every request calls `check` first.

    The playbook counts as gone once `task_file` is removed, one of the processes `parents` has ended, or, with
    `result_on_stdout`, nobody reads the output any more. With `alarm`, the signal of Ansible's `timeout` keyword stops
    the task as the others do.
    """

    def __init__(
        self, task_file: str = "", parents: Sequence[int] = (), *, result_on_stdout: bool = False, alarm: bool = False
    ) -> None:
        self._signals = (*STOP_SIGNALS, signal.SIGALRM) if alarm else STOP_SIGNALS
        self.signal_number: int | None = None
        self._task_file, self._parents, self._result_on_stdout = task_file, parents, result_on_stdout
        self._reason = ""
        self._undo_blocks: list[None] = []

    @contextlib.contextmanager
    def watch(self) -> Iterator[None]:
        """Handle signals while a task runs. However it ends, stop its threads and wait while they undo their writes."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = self._signals if on_main_thread else ()
        previous = {n: signal.signal(n, self._on_signal) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
        relay = contextlib.ExitStack()
        try:
            if previous:
                relay.enter_context(_passed_to_main_thread(previous))
            yield
        finally:
            self._reason, give_up = self._reason or "it has ended", time.monotonic() + UNDO_SECONDS
            while self._undo_blocks and time.monotonic() < give_up:
                time.sleep(0.05)
            relay.close()
            for number, handler in previous.items():
                signal.signal(number, handler)

    def check(self) -> None:
        """Raise Interrupted if the task is to stop."""
        if not self._reason and self._is_abandoned():
            self._reason = "its playbook has ended"
        if self._reason:
            raise Interrupted(f"The task was stopped, as {self._reason}. Run it again to finish it.")

    @contextlib.contextmanager
    def undo_block(self) -> Iterator[None]:
        """Mark code that undoes its writes on failure.

        Inside it, a signal takes effect only at the next `check`, and the playbook waits for the block to end.
        """
        self._undo_blocks.append(None)
        with contextlib.ExitStack() as stack:
            stack.callback(self._undo_blocks.pop)
            with contextlib.suppress(OSError):
                fcntl.flock(stack.enter_context(open(self._task_file, "rb")), fcntl.LOCK_SH | fcntl.LOCK_NB)
            yield

    def _on_signal(self, number: int, _frame: object) -> None:
        """Stop on the first signal only. A cancelled CI job gets several, and none may cut the undoing short."""
        self.signal_number = number
        if not self._reason:
            self._reason = f"it got {signal.Signals(number).name}"
            if not self._undo_blocks:
                self.check()

    def _is_abandoned(self) -> bool:
        revoked = bool(self._task_file) and not os.path.exists(self._task_file)
        return (
            revoked
            or not all(map(_is_running, self._parents))
            or (self._result_on_stdout and _nobody_reads_the_result())
        )


@contextlib.contextmanager
def _passed_to_main_thread(numbers: Collection[signal.Signals]) -> Iterator[None]:
    """The kernel may give a signal to any thread, but only the main one runs handlers, and it may be in a long wait.

    Blocking signals in the other threads would block them in the programs that those start.
    """

    def pass_on() -> None:
        while received := reader.recv(1):
            if received[0] in numbers:
                signal.pthread_kill(main, received[0])
                return

    (reader, writer), main = socket.socketpair(), threading.get_ident()
    thread = threading.Thread(target=pass_on, daemon=True)
    with reader, writer:
        writer.setblocking(False)
        thread.start()
        previous = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
            writer.shutdown(socket.SHUT_WR)
            thread.join()


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
        # A killed process still takes signals until its parent has collected it.
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except ProcessLookupError:
        return False
    except OSError:
        return True


def _nobody_reads_the_result() -> bool:
    """Return whether stdout is closed, which is all that a module on a remote host sees of a lost connection."""
    output = select.poll()
    output.register(_STDOUT, select.POLLERR | select.POLLHUP)
    return any(events & (select.POLLERR | select.POLLHUP) for _handle, events in output.poll(0))
