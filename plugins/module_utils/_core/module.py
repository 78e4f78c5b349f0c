"""Runs a task as an Ansible module, in a process of its own."""

from __future__ import annotations

import contextlib
import gc
import os
from dataclasses import dataclass
from typing import Any

from ansible.module_utils import basic

from .errors import InputError
from .interrupts import Interrupts
from .limits import within_limits
from .secrets import remember, scrub, scrubbed
from .spellings import respelt
from .task import Task
from .values import Json

# The action plugin sets these for a module on the controller. It prints the lines that are appended to the file, and
# removes it when the playbook is interrupted. The parents are the ids of the processes that wait for the result.
TASK_FILE_VARIABLE = "NODEREADY_TASK_FILE"
PARENTS_VARIABLE = "NODEREADY_PARENTS"
# Starts the line of the file that names the task's target.
TARGET_MARK = "\t"
# The argument in which the action plugin lists the values that came from Ansible Vault.
VAULTED_ARGUMENT = "_nodeready_vaulted"


class AnsibleModule(basic.AnsibleModule):
    """Leaves the reading of options, and the masking of secrets, to the task."""

    params: Any

    def __init__(self, task: Task) -> None:
        self._task = task
        self.options: Json = {}
        super().__init__(task.options, required_by=task.required_by, supports_check_mode=True)  # type: ignore[no-untyped-call]
        self.no_log_values.clear()

    def _load_params(self) -> None:
        super()._load_params()  # type: ignore[no-untyped-call]
        remember(*self.params.pop(VAULTED_ARGUMENT, ()))
        arguments = {name: self.params.pop(name) for name in list(self.params) if not name.startswith("_ansible_")}
        try:
            self.options = self._task.read(arguments)
        except InputError as error:
            self.fail_json(**self._task.refusal(arguments, error))
        self.params |= respelt(within_limits(arguments, self.argument_spec), self.argument_spec)

    def log(self, msg: str, log_args: Json | None = None) -> None:
        """Write to the system's log, as Ansible does with each invocation, without the secrets."""
        super().log(scrub(msg), scrubbed(log_args))  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class _TaskFile:
    """Hands progress to the action plugin, through a file that it may remove at any time."""

    path: str

    def target(self, text: str) -> None:
        self.line(TARGET_MARK + text)

    def line(self, text: str) -> None:
        with contextlib.suppress(OSError), open(os.open(self.path, os.O_WRONLY | os.O_APPEND), "ab") as file:
            file.write(f"{text}\n".encode(errors="replace"))


def run_as_module(task: Task) -> None:
    """Read the module's arguments, run the task, print its result and exit."""
    module = AnsibleModule(task)
    # Under become, the module may have a temporary folder of its own.
    file = path if os.path.exists(path := os.environ.get(TASK_FILE_VARIABLE, "")) else ""
    parents = [int(pid) for pid in os.environ.get(PARENTS_VARIABLE, "").split()]
    interrupts = Interrupts(file, parents, result_on_stdout=True)
    progress = _TaskFile(file) if file else None
    result = task.run(module.options, interrupts, progress, check_mode=module.check_mode, diff_mode=module._diff)
    for warning in result.pop("warnings"):
        module.warn(warning)
    gc.freeze()  # Spares the interpreter a last collection of everything on its way out.
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
