"""Prints a task's progress and why it failed, but never into output that a program reads."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import threading
from dataclasses import dataclass
from typing import IO, Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.plugins.loader import callback_loader
from ansible.release import __version__ as core_version
from ansible.utils.display import Display

from ..module_utils._core.module import TARGET_MARK
from ..module_utils._core.values import minor
from ._playbook import POLL_SECONDS, in_background

# The stdout callbacks that are known to print for people.
_FOR_PEOPLE = frozenset(
    {"actionable", "counter_enabled", "debug", "default", "default_without_diff"}
    | {"diy", "minimal", "selective", "skippy", "timestamp", "unixy", "yaml"}
)
# Those of them that print a failed task's message as it is, line by line.
_SHOW_MESSAGES = frozenset({"debug", "selective", "unixy", "yaml"})
# The other callbacks that are known not to read results.
_TIMERS = frozenset({"profile_roles", "profile_tasks", "timer"})
_SHOWN = ("changed", "deprecations", "diff", "failed", "msg", "warnings")


@dataclass
class Printer:
    """Prints a task's progress. Where `several` hosts print side by side, each line names its target."""

    stderr: bool
    several: bool
    names_target: bool
    _prefix: str = ""

    def target(self, text: str) -> None:
        """Show what the task works on."""
        if self.names_target:
            self.line(text)
        self._prefix = f"[{text}] " if self.several else ""

    def line(self, text: str) -> None:
        """Show one line of progress."""
        Display().display(f"  {self._prefix}{text}", stderr=self.stderr)


def printer(switch: bool | None, *, several: bool, names_target: bool) -> Printer | None:
    """Return what shows progress, if any is shown. With any other callback, only a true `switch` does, on stderr."""
    for_people = _callback() in _FOR_PEOPLE
    return Printer(not for_people, several, names_target) if (for_people if switch is None else switch) else None


@functools.cache  # Each task has a worker of its own, in which `until` may repeat the same failure.
def show_failure(message: str) -> None:
    """Print a failed task's message line by line, where it would otherwise only be inside a line of JSON."""
    if minor(core_version) < (2, 19) and _callback() in _FOR_PEOPLE - _SHOW_MESSAGES and not _results_are_yaml():
        Display().display(f"[ERROR]: {message}", color=constants.config.get_config_value("COLOR_ERROR"))


def for_the_screen(result: dict[str, Any]) -> dict[str, Any]:
    """Return a failure as only its message, in lines, if a person reads the output and has not asked for more."""
    if _callback() not in _FOR_PEOPLE or _is_in_runner() or Display().verbosity or _has_other_callbacks():
        return result
    shown = {key: result[key] for key in _SHOWN if key in result}
    if _callback() == "default" and not _results_are_yaml():
        _set_error(shown, shown["msg"])
        shown |= {"msg": shown["msg"].splitlines(), "_ansible_verbose_always": True}
    return shown


def _has_other_callbacks() -> bool:
    enabled = {name.rpartition(".")[2] for name in constants.config.get_config_value("CALLBACKS_ENABLED")}
    return bool(enabled - _TIMERS) or any(
        getattr(each, "CALLBACK_TYPE", "") != "stdout" and not getattr(each, "CALLBACK_NEEDS_ENABLED", False)
        for each in callback_loader.all(class_only=True)
    )


def hide_failure(result: dict[str, Any]) -> None:
    """Keep a failed task's message in its result, but out of the error that cores from 2.19 print despite no_log."""
    _set_error(result, "The cause is hidden by no_log.")


def _set_error(result: dict[str, Any], message: str) -> None:
    # Ansible has no public way to do this. Should the private one change, the message is printed as for any module.
    with contextlib.suppress(ImportError, AttributeError, TypeError):
        messages = importlib.import_module("ansible.module_utils._internal._messages")
        result["exception"] = messages.ErrorSummary(event=messages.Event(msg=message))


def _is_in_runner() -> bool:
    """Return whether ansible-runner, as in AWX, makes an event of each result."""
    return bool(constants.config.get_config_value("DEFAULT_STDOUT_CALLBACK") == "awx_display")


def _callback() -> str:
    """Return the stdout callback that formats the output. That of ansible-runner only wraps the user's."""
    name = constants.config.get_config_value("DEFAULT_STDOUT_CALLBACK")
    name = (os.environ.get("ORIGINAL_STDOUT_CALLBACK") or "default") if _is_in_runner() else name
    return "oneline" if context.CLIARGS.get("one_line") else str(name).rpartition(".")[2]


def _results_are_yaml() -> bool:
    configured = constants.config.get_config_value("DEFAULT_STDOUT_CALLBACK")
    for name in (configured, _callback()):
        with contextlib.suppress(AnsibleError):
            return bool(constants.config.get_config_value("result_format", None, "callback", name) == "yaml")
    return False


def following(file: IO[bytes], show: Printer) -> contextlib.AbstractContextManager[None]:
    """Show the lines that a module appends to the file, for as long as the block lasts."""

    def follow(finished: threading.Event) -> None:
        unfinished, last_round = b"", False
        while not last_round:
            last_round = finished.wait(POLL_SECONDS)
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            for line in (each.decode(errors="replace") for each in lines):
                (show.target if line.startswith(TARGET_MARK) else show.line)(line.removeprefix(TARGET_MARK))

    return in_background(follow)
