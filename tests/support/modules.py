"""Runs a module's main() in this process: the real argument spec and result handling, without a playbook's start-up."""

import importlib
import json
import threading
from functools import partial

from ansible.module_utils.common.parameters import remove_values
from ansible.module_utils.testing import patch_module_args

from ansible_collections.nodeready.aws.plugins.module_utils._core import module as runner
from ansible_collections.nodeready.aws.plugins.module_utils._core.limits import within_limits

from .role import plan

_ARGUMENTS_ARE_GLOBAL = threading.Lock()


class _Exit(BaseException):
    pass


class _CapturedModule(runner.AnsibleModule):
    pending = threading.local()

    def __init__(self, task):
        self.captured_warnings = []
        with _ARGUMENTS_ARE_GLOBAL, patch_module_args(self.pending.arguments):
            super().__init__(task)

    def warn(self, warning, **dummy):
        self.captured_warnings.append(warning)

    def exit_json(self, **result):
        result = {"changed": False, "failed": False, **result, "warnings": self.captured_warnings}
        raise _Exit(json.loads(json.dumps(remove_values(result, getattr(self, "no_log_values", ())))))

    def fail_json(self, msg, **result):
        self.exit_json(**{**result, "failed": True, "msg": msg})


def run_module(module_name, /, *, check_mode=False, diff=False, **arguments):
    """The task's result, always with `changed`, `failed` and `warnings`. May be called from several threads."""
    if module_name == "eks_plan" and "variables" not in arguments:
        return plan(partial(run_module, module_name, check_mode=check_mode, diff=diff), **arguments)
    module = importlib.import_module(f"ansible_collections.nodeready.aws.plugins.modules.{module_name}")
    runner.AnsibleModule = _CapturedModule
    # As the action plugin hands them over.
    arguments |= within_limits(
        {name: arguments[name] for name in arguments.keys() & {"values", "releases", "variables"}}, module.TASK.options
    )
    _CapturedModule.pending.arguments = {**arguments, "_ansible_check_mode": check_mode, "_ansible_diff": diff}
    try:
        module.main()
    except _Exit as ended:
        return ended.args[0]
    raise AssertionError(f"{module_name} returned without ending the task")


def succeeds(module_name, /, **arguments):
    result = run_module(module_name, **arguments)
    assert not result["failed"], result["msg"]
    return result


def fails(module_name, /, **arguments):
    result = run_module(module_name, **arguments)
    assert result["failed"], result
    return result
