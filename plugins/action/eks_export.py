"""Runs eks_export. For the playbook nodeready.aws.export, it also reads the variables that say what and where."""

from __future__ import annotations

import os

from ..module_utils._aws.variables import TARGET_OPTIONS, with_target
from ..module_utils._core.options import NAME_OPTION, valid_options
from ..module_utils._core.traits import REFUSE_BLANK
from ..module_utils._core.values import Json
from ..module_utils._role.variables import OTHERS, VARIABLES
from ..modules.eks_export import TASK
from ..plugin_utils._action import EksAction
from ..plugin_utils._variables import PLAYBOOK_VARIABLE, Variables, plain
from ..plugin_utils._worker import as_data

_OWN: Json = {"eks_cluster_name": NAME_OPTION, "eks_export_to": {"type": "path", **REFUSE_BLANK}}
_MEANINGS = {name: f"eks_{name}" for name in ("cluster_name", "export_to", *TARGET_OPTIONS)}
_MEANINGS |= dict.fromkeys(("export_dest", "export_file", "export_path"), "eks_export_to")


class ActionModule(EksAction):
    module_task = TASK

    def completed(self, arguments: Json, task_vars: Json) -> Json:
        if PLAYBOOK_VARIABLE not in task_vars:
            return arguments
        variables = Variables(self, task_vars)
        variables.refuse_near_misses(_MEANINGS, variables.names, {*VARIABLES, *OTHERS})
        name, file = map(valid_options(plain(variables.templated(_OWN)), _OWN).get, _OWN)
        target = variables.templated(f"eks_{option}" for option in TARGET_OPTIONS)
        # Ansible would read a relative path from the playbook's folder, which is inside the collection.
        own = as_data({"cluster_name": name, "dest": os.path.join(os.getcwd(), file or f"{name}.yml")})
        return with_target({**arguments, **own}, {key.removeprefix("eks_"): value for key, value in target.items()})
