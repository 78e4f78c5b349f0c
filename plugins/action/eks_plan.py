"""Runs eks_plan with the role's variables, and stores the options of the role's tasks."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from ..module_utils._aws.variables import KEY_OPTIONS
from ..module_utils._core.options import valid_options
from ..module_utils._core.report_files import REPORTS_OPTION
from ..module_utils._core.secrets import remember
from ..module_utils._core.values import Json, as_text
from ..module_utils._role.step_tags import skipped_tags
from ..module_utils._role.variables import LATE, MEANINGS, OTHERS, RESULTS, VARIABLES, counted_as_stated, plan_options
from ..modules.eks_plan import TASK
from ..plugin_utils._action import EksAction
from ..plugin_utils._eksctl_file import converted_file
from ..plugin_utils._plan_report import begin, report_files
from ..plugin_utils._role_steps import put_away
from ..plugin_utils._variables import PLAYBOOK_VARIABLE, Variables, plain
from ..plugin_utils._vault import vaulted_in
from ..plugin_utils._worker import as_data


class ActionModule(EksAction):
    module_task = TASK
    _files: Sequence[str] = ()
    _name = ""

    def completed(self, arguments: Json, task_vars: Json) -> Json:
        variables = Variables(self, task_vars)
        # First of all, so that the report shows any other fault, and not the plan of an earlier run.
        if early := plain(variables.templated(["eks_reports"])):
            # The collection's own playbook lies inside the collection.
            folder = os.getcwd() if PLAYBOOK_VARIABLE in task_vars else self._loader.get_basedir()
            self._files = report_files(valid_options(early, {"eks_reports": REPORTS_OPTION})["eks_reports"], folder)
            self._name = str(variables.templated(["eks_cluster_name"]).get("eks_cluster_name", ""))
        stated = variables.templated(VARIABLES.keys() - LATE) | variables.templated(LATE, awaited=RESULTS)
        stated = {name: stated[name] for name in VARIABLES if name in stated}
        self.vaulted = vaulted_in(stated, VARIABLES, task_vars, self)
        remember(*self.vaulted)
        variables.refuse_near_misses(MEANINGS, counted_as_stated(stated), OTHERS)
        file = converted_file(self, stated) if "eks_eksctl_config" in stated else None
        run, skip = (task_vars.get(f"ansible_{kind}_tags") or () for kind in ("run", "skip"))
        defined = [name for name in variables.names if name.startswith("eks_")]
        options = plan_options(arguments, plain(stated), file.variables if file else {}, defined)
        notes = [*options.pop("notes"), *(file.notes if file else ())]
        skipped = skipped_tags(run, skip, inherited=self._task.tags or ())
        return dict(as_data({**options, "notes": notes, "skipped_tags": skipped}))

    def report(self, result: Json) -> None:
        if self._files:
            self._report = begin(self._files, result.get("name", self._name), result, check_mode=self._task.check_mode)

    def run(self, tmp: Any = None, task_vars: Any = None) -> Any:
        result = super().run(tmp, task_vars)
        if steps := result.get("steps"):
            credentials = {name: self._task.args[name] for name in ("profile", *KEY_OPTIONS) if name in self._task.args}
            target = {**credentials, "region": result["region"], "account": result["account"]}
            result["steps"] = {name: self._handles(step, target) for name, step in steps.items()}
        return result

    def _handles(self, call: Json | list[Json], target: Json) -> Any:
        """Return what a task fetches its options by, or a list of those for a loop."""
        if isinstance(call, list):
            return [{"label": each["label"], **self._handles(each, target)} for each in call]
        text = as_text(call)
        vaulted = [each for each in self.vaulted if json.dumps(each)[1:-1] in text]
        options = {**call["options"], **target}
        return put_away({"options": options, "result": call["result"], "vaulted": vaulted, "report": self._report})
