"""The one action plugin: it runs a task in the controller's worker where it can, and otherwise as a module."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from ansible import constants
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action.normal import ActionModule as NormalAction

from ..module_utils._core.errors import InputError
from ..module_utils._core.limits import within_limits
from ..module_utils._core.module import PARENTS_VARIABLE, TASK_FILE_VARIABLE, VAULTED_ARGUMENT
from ..module_utils._core.secrets import remember, scrubbed
from ..module_utils._core.task import Task
from ..module_utils._core.traits import canonical
from ..module_utils._core.values import Json, given
from ._plan_report import add
from ._playbook import ending_with, task_file
from ._progress import Printer, following, for_the_screen, hide_failure, printer, show_failure
from ._role_steps import STEP_VARIABLE, fetch
from ._variables import PLAYBOOK_VARIABLE, plain
from ._vault import all_vaulted, vaulted_in
from ._worker import as_data, run_in_worker

# Variables that have an effect only on a new process.
_READ_AT_START = ("PYTHON", "LD_", "DYLD_", "OPENSSL_")


class EksAction(NormalAction):
    """Prints the task's progress, and ties its life to the playbook's. Under async it is meant to outlive that.

    Each module's file in plugins/action sets `module_task`. Ansible imports that file before it forks the worker, so a
    playbook compiles the code once.
    """

    module_task: Task
    # The values among the arguments that came from Ansible Vault.
    vaulted: Sequence[str] = ()
    # Of a task of the role whose outcome the plan has worked out.
    _known_result: Json | None = None
    # Where the role's plan is written, and whether this task's changes are missing from it.
    _report: Json | None = None
    has_unplanned_changes = False
    # Whether its diff shows what earlier runs were given, which may be a secret that this one no longer uses.
    diffs_earlier_runs = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> Any:
        """Run the task, show why it failed where Ansible would not, and return its result."""
        shows_diff = self._task.diff
        try:
            result = self._run(tmp, task_vars)
        except InputError as error:
            result = as_data(self.module_task.refusal(self._task.args, error))
        finally:
            self._task.diff = shows_diff
        if self.diffs_earlier_runs and result.get("diff"):
            remember(*all_vaulted(task_vars))
            result["diff"] = as_data({"diff": scrubbed(plain({"diff": result["diff"]})["diff"])})["diff"]
        try:
            self.report(result)
        except InputError as error:
            result |= as_data({"failed": True, "msg": f"{error} {result.get('msg', '')}".strip()})
        message = str(result.get("msg")) if result.get("failed") else ""
        if message and self._task.no_log:
            hide_failure(result)
        elif message and not self._never_fails():
            show_failure(message)
            if ("\n" in message or "findings" in result) and self._is_last_word(task_vars):
                return for_the_screen(result)
        return result

    def report(self, result: Json) -> None:
        """Add the result to the role's plan, if that is being written."""
        if self._report:
            add(self._report, result, result.get("changes", ()) if self.has_unplanned_changes else ())

    def _is_last_word(self, task_vars: Json) -> bool:
        """Return whether the task's failure ends the play for its host, and nothing can read the result afterwards."""
        task = self._task
        node: Any = task
        while node and not (getattr(node, "rescue", None) or getattr(node, "always", None)):
            node = node._parent
        keywords = ("changed_when", "failed_when", "ignore_errors", "retries", "until")
        goes_on = node or any(getattr(task, name) for name in keywords)
        has_others = task_vars.get("ansible_play_hosts_all", ())[1:] or self._play_context.force_handlers
        is_kept = task.register and (has_others or task.loop) and PLAYBOOK_VARIABLE not in task_vars
        return not (goes_on or is_kept)

    def completed(self, arguments: Json, task_vars: Json) -> Json:
        """Return the arguments with what only the controller can add, such as the options of a step of the role."""
        if STEP_VARIABLE not in task_vars:
            return arguments
        step = fetch(self._templar.template(task_vars[STEP_VARIABLE]))
        self.vaulted, self._known_result, self._report = step["vaulted"], step["result"], step["report"]
        self._task.diff = self._task.diff or bool(self._report)
        return {**canonical(arguments, self.module_task.options), **as_data(step["options"])}

    def _never_fails(self) -> bool:
        return any(str(condition).lower() == "false" for condition in self._task.failed_when or ())

    def _run(self, tmp: Any, task_vars: Any) -> Any:
        task = self.module_task
        arguments = self.completed(dict(self._task.args), task_vars)
        if self._known_result:
            return as_data(self._known_result)
        self.vaulted = self.vaulted or vaulted_in(arguments, task.options, task_vars, self)
        remember(*self.vaulted)
        arguments = within_limits(arguments, task.options)
        # Ansible's own refusal of an option would return its value.
        task.read(plain(arguments))
        self._task.args = {**arguments, **given(**{VAULTED_ARGUMENT: self.vaulted or None})}
        if self._task.async_val:
            return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
        # Not getppid: in a loop, the playbook may have ended during the item before.
        playbook = getattr(multiprocessing.parent_process(), "pid", os.getppid())
        show = self._printer(task_vars)
        with contextlib.ExitStack() as stack:
            stack.enter_context(ending_with(playbook))
            if self._fits_in_worker(task_vars):
                stack.enter_context(_process_state(self.task_environment(), self._loader.get_basedir()))
                modes = {"check_mode": self._task.check_mode, "diff_mode": bool(self._task.diff)}
                return run_in_worker(task, plain(arguments), playbook, show, **modes)
            if self.is_local:
                file = stack.enter_context(task_file())
                stack.enter_context(
                    self.environment({TASK_FILE_VARIABLE: file.name, PARENTS_VARIABLE: f"{playbook} {os.getpid()}"})
                )
                if show:
                    stack.enter_context(following(file, show))
            return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]

    def _printer(self, task_vars: Json) -> Printer | None:
        if self._task.no_log:
            return None
        return printer(
            self._switch("nodeready_progress", task_vars),
            several=len(task_vars.get("ansible_play_hosts_all") or ()) > 1,
            # The role's plan has named it.
            names_target=STEP_VARIABLE not in task_vars,
        )

    @property
    def is_local(self) -> bool:
        """Whether the task runs on the controller."""
        return bool(self._connection.transport.rpartition(".")[2] == "local")

    def task_environment(self) -> dict[str, str]:
        """Return the variables of the task's environment keyword."""
        variables: dict[str, Any] = {}
        self._compute_environment_string(variables)  # type: ignore[no-untyped-call]
        return {str(name): str(value) for name, value in variables.items()}

    @contextlib.contextmanager
    def environment(self, variables: dict[str, str]) -> Iterator[None]:
        """Add to the task's environment keyword for a while."""
        original = self._task.environment
        inherited = original if isinstance(original, list) else [original] if original else []
        self._task.environment = [*inherited, variables]
        try:
            yield
        finally:
            self._task.environment = original

    def _fits_in_worker(self, task_vars: dict[str, Any]) -> bool:
        """Return whether a module would run with this very interpreter, as this user, on this machine."""
        if not self.is_local or self._connection.become or self._switch("nodeready_run_as_module", task_vars):
            return False
        if sys.platform == "darwin":  # Looking up the system's proxies kills a forked process there.
            return False
        if self._task.delegate_to:
            task_vars = task_vars["ansible_delegated_vars"][self._task.delegate_to]
        interpreter = constants.config.get_config_value("INTERPRETER_PYTHON", variables=task_vars)
        needs_new_process = any(name.startswith(_READ_AT_START) for name in self.task_environment())
        return bool(self._templar.template(interpreter) == sys.executable) and not needs_new_process

    def _switch(self, name: str, task_vars: dict[str, Any]) -> bool | None:
        """Return a variable's truth, or else that of the environment variable of its name, or None."""
        value = self._templar.template(task_vars.get(name))
        value = os.environ.get(name.upper()) if value is None else value
        return None if value in (None, "") else bool(boolean(value, strict=False))


@contextlib.contextmanager
def _process_state(variables: dict[str, str], folder: str) -> Iterator[None]:
    """Give the worker the environment and the working directory that a module would have."""
    original, original_folder = dict(os.environ), os.getcwd()
    os.environ.update(variables)
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(original_folder)
        os.environ.clear()
        os.environ.update(original)
