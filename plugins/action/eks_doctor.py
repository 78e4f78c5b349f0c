"""Runs eks_doctor. For the playbook nodeready.aws.doctor, it also reads the variables that say where."""

from __future__ import annotations

import os

from ..module_utils._aws.models import read_ahead
from ..module_utils._aws.variables import TARGET_OPTIONS, with_target
from ..module_utils._core.options import valid_options
from ..module_utils._core.report_files import REPORTS_OPTION
from ..module_utils._core.values import Json
from ..module_utils._doctor.variables import MEANINGS
from ..module_utils._kube.kubeconfig.source import Form, form_of
from ..module_utils._role.variables import RESULTS, VARIABLES
from ..modules.eks_doctor import TASK
from ..plugin_utils._action import EksAction
from ..plugin_utils._role_steps import STEP_VARIABLE
from ..plugin_utils._variables import PLAYBOOK_VARIABLE, Variables, plain
from ..plugin_utils._worker import as_data

# Ansible imports this file before it forks a worker for each cluster, so a fleet reads these once.
read_ahead("eks", "sts", "cloudformation", "ssm")


class ActionModule(EksAction):
    module_task = TASK

    def completed(self, arguments: Json, task_vars: Json) -> Json:
        if STEP_VARIABLE in task_vars or PLAYBOOK_VARIABLE not in task_vars:
            return super().completed(arguments, task_vars)
        variables = Variables(self, task_vars)
        # One file of variables may serve the role too.
        variables.refuse_near_misses(MEANINGS, variables.names, {*VARIABLES, *RESULTS})
        target = variables.templated(f"eks_{option}" for option in TARGET_OPTIONS)
        arguments |= as_data(_files(plain(arguments), task_vars["inventory_hostname"]))
        return with_target(arguments, {name.removeprefix("eks_"): value for name, value in target.items()})


def _files(arguments: Json, host: str) -> Json:
    """Return the options that name files. Ansible would read a relative path from inside the collection."""
    files: Json = {}
    kubeconfig = arguments.get("kubeconfig")
    if isinstance(kubeconfig, str) and kubeconfig.strip() and form_of(kubeconfig) is Form.PATH:
        files["kubeconfig"] = _from_start(kubeconfig)
    if arguments.get("reports"):
        names = valid_options({"reports": arguments["reports"]}, {"reports": REPORTS_OPTION})["reports"]
        suffix = "" if host == "localhost" else f"-{host}"
        files["reports"] = [suffix.join(os.path.splitext(_from_start(each))) for each in names or () if each.strip()]
    return files


def _from_start(path: str) -> str:
    return os.path.join(os.getcwd(), os.path.expanduser(path.strip()))
