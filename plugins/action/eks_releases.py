"""Runs eks_releases. For the role it reads the list now, when the results of the tasks before are known."""

from __future__ import annotations

from ..module_utils._core.secrets import remember
from ..module_utils._core.values import Json
from ..module_utils._helm.release_list import read_defaults, read_entries
from ..module_utils._role.release_entries import completed
from ..module_utils._role.variables import LATE, VARIABLES
from ..modules.eks_releases import TASK
from ..plugin_utils._action import EksAction
from ..plugin_utils._role_steps import STEP_VARIABLE
from ..plugin_utils._variables import Variables, plain
from ..plugin_utils._vault import vaulted_in
from ..plugin_utils._worker import as_data


class ActionModule(EksAction):
    module_task = TASK
    has_unplanned_changes = diffs_earlier_runs = True

    def completed(self, arguments: Json, task_vars: Json) -> Json:
        options = super().completed(arguments, task_vars)
        if STEP_VARIABLE not in task_vars or "late" not in options:
            return options
        late = plain(options.pop("late"))
        stated = Variables(self, {**task_vars, **as_data(late["results"])}).templated(LATE)
        self.vaulted = vaulted_in(stated, VARIABLES, task_vars, self)
        remember(*self.vaulted)
        listed, defaults = (plain(stated).get(name) for name in LATE)
        entries = read_entries(listed, "eks_releases", purges=options["purge"])
        whole = completed(entries, read_defaults(defaults, "eks_release_defaults"), late["offers"])
        return {**options, "releases": as_data({"whole": whole})["whole"]}
