"""One module run, as the code beneath a module sees it, and the boundary where errors become a failed task."""

from __future__ import annotations

import contextlib
import gc
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ansible.module_utils.common.parameters import remove_values

from ._errors import InputError, NodereadyError
from ._text import one_line
from ._wait import Deadline

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule

# The action plugin names a file here and prints the lines that the module appends to it.
PROGRESS_FILE_VARIABLE = "NODEREADY_PROGRESS_FILE"
_DEFAULT_SECONDS = 120
_GC_THRESHOLD = 100_000


@dataclass
class Run:
    params: dict[str, Any]
    deadline: Deadline
    check_mode: bool = False
    progress: Callable[[str], None] = lambda line: None
    warnings: list[str] = field(default_factory=list)
    # Set as soon as something is written (or would be, in check mode), so that a later failure still reports it.
    changed: bool = False
    resource_actions: set[str] = field(default_factory=set)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def run_module(module: AnsibleModule, action: Callable[[Run], dict[str, Any]]) -> None:
    """Run `action` and end the task with its result, or with the message of the NodereadyError it raises."""
    # Service models and object lists are millions of short-lived containers with no cycles among them.
    gc.set_threshold(_GC_THRESHOLD)
    params: dict[str, Any] = module.params
    seconds = params.get("wait_timeout")
    deadline = Deadline(_DEFAULT_SECONDS if seconds is None else seconds)
    run = Run(params, deadline, module.check_mode, _progress_writer(module))
    failed = False
    try:
        if deadline.seconds < 0:
            raise InputError(f"wait_timeout is {seconds}, but it must be 0 or more seconds.")
        result = action(run)
    except NodereadyError as error:
        failed, result = True, {**error.result, "msg": str(error)}
    for warning in run.warnings:
        module.warn(warning)
    result = {"changed": run.changed, **result}
    if params.get("debug_botocore_endpoint_logs"):
        result["resource_actions"] = sorted(run.resource_actions)
    gc.freeze()  # Spares the interpreter a last collection of everything on its way out.
    if failed:
        module.fail_json(**result)
    module.exit_json(**result)


def _progress_writer(module: AnsibleModule) -> Callable[[str], None]:
    path = os.environ.get(PROGRESS_FILE_VARIABLE)
    lock = threading.Lock()

    def write(line: str) -> None:
        if not path:
            return
        # Progress is a courtesy: a file that cannot be written (under become, say) must not fail the task.
        with lock, contextlib.suppress(OSError), open(path, "a", encoding="utf-8") as file:
            file.write(one_line(remove_values(line, module.no_log_values)) + "\n")

    return write
