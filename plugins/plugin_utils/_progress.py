"""The base of every action plugin: run the module, and print its progress while it waits."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ansible.plugins.action.normal import ActionModule as NormalAction
from ansible.utils.display import Display

from ..module_utils._run import PROGRESS_FILE_VARIABLE

_FOLLOW_SECONDS = 0.2


class ProgressAction(NormalAction):
    """The module does the whole wait alone and appends lines to a file, which a thread here follows.

    On a remote host or under async there is no shared file, and the module runs without progress.
    """

    def run(self, tmp: Any = None, task_vars: Any = None) -> Any:
        local = self._connection.transport.rpartition(".")[2] == "local"
        if not local or self._task.no_log or self._task.async_val:
            return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
        with self._followed_file() as path:
            original = self._task.environment
            inherited = original if isinstance(original, list) else [original] if original else []
            self._task.environment = [*inherited, {PROGRESS_FILE_VARIABLE: path}]
            try:
                return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
            finally:
                self._task.environment = original

    @contextmanager
    def _followed_file(self) -> Iterator[str]:
        finished = threading.Event()
        with tempfile.NamedTemporaryFile("rb", prefix="nodeready-progress-") as file:
            follower = threading.Thread(target=_follow, args=(file, finished), daemon=True)
            follower.start()
            try:
                yield file.name
            finally:
                finished.set()
                follower.join()


def _follow(file: IO[bytes], finished: threading.Event) -> None:
    unfinished, last_round = b"", False
    while not last_round:
        last_round = finished.wait(_FOLLOW_SECONDS)
        *lines, unfinished = (unfinished + file.read()).split(b"\n")
        for line in lines:
            Display().display(f"  {line.decode(errors='replace')}")
