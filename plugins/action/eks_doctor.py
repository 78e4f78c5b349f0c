"""Runs eks_doctor. For the playbook nodeready.aws.doctor, it also reads the variables that say where."""

from __future__ import annotations

from ..module_utils._aws.variables import TARGET_OPTIONS, with_target
from ..module_utils._core.values import Json
from ..module_utils._doctor.variables import MEANINGS
from ..module_utils._role.variables import RESULTS, VARIABLES
from ..modules.eks_doctor import TASK
from ..plugin_utils._action import EksAction
from ..plugin_utils._role_steps import STEP_VARIABLE
from ..plugin_utils._variables import PLAYBOOK_VARIABLE, Variables


class ActionModule(EksAction):
    module_task = TASK

    def completed(self, arguments: Json, task_vars: Json) -> Json:
        if STEP_VARIABLE in task_vars or PLAYBOOK_VARIABLE not in task_vars:
            return super().completed(arguments, task_vars)
        variables = Variables(self, task_vars)
        # One file of variables may serve the role too.
        variables.refuse_near_misses(MEANINGS, variables.names, {*VARIABLES, *RESULTS})
        target = variables.templated(f"eks_{option}" for option in TARGET_OPTIONS)
        return with_target(arguments, {name.removeprefix("eks_"): value for name, value in target.items()})
