"""The modules and the role, each as an argument spec and a way to plan."""

import importlib
import os
import pkgutil
from types import SimpleNamespace

from ansible_collections.nodeready.aws.plugins import modules
from ansible_collections.nodeready.aws.plugins.action.eks_plan import ActionModule
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._core.options import valid_options
from ansible_collections.nodeready.aws.plugins.module_utils._role.variables import VARIABLES
from ansible_collections.nodeready.aws.plugins.modules import eks_plan
from tests.support.modules import run_module

from .options import places


class Module:
    def __init__(self, name):
        self.name = name
        self.task = importlib.import_module(f"{modules.__name__}.{name}").TASK
        self.spec = self.task.options

    def read(self, arguments):
        """What the task's action would be given."""
        return self.task.read(arguments)

    def run(self, arguments, **modes):
        return run_module(self.name, **{"check_mode": True, "diff": True, **modes}, **arguments)

    def changes(self, result):
        return (result.get("diff") or True) if result["changed"] else None


class Role:
    """Its plan, which judges every variable. The variables pass through the real action plugin, untemplated."""

    name, spec = "role", VARIABLES

    def read(self, variables):
        options = self._options(variables)
        return {**options, "variables": valid_options(options["variables"], VARIABLES)}

    def run(self, variables, **modes):
        try:
            result = run_module("eks_plan", **{"check_mode": True, "diff": True, **modes}, **self._options(variables))
        except InputError as error:
            return eks_plan.TASK.refusal({}, error)
        # The action plugin takes the steps' options out of the result.
        return {key: value for key, value in result.items() if key != "steps"}

    def changes(self, result):
        return result["changes"] or None

    def _options(self, variables):
        task, templar = SimpleNamespace(_role=None, tags=(), get_ds=dict), SimpleNamespace(template=lambda value: value)
        templar.copy_with_new_env, loader = lambda available_variables: templar, SimpleNamespace(get_basedir=os.getcwd)
        return ActionModule.completed(
            SimpleNamespace(_task=task, _templar=templar, _loader=loader, _find_needle=lambda folder, name: name),
            {},
            variables,
        )


# eks_plan is swept as the role.
SUBJECTS = [*(Module(each.name) for each in pkgutil.iter_modules(modules.__path__) if each.name != "eks_plan"), Role()]


def own_places(subject):
    """Its options, less those that are swept where they stand nearer to the top, or in an earlier module."""
    everywhere = [(each, place) for each in SUBJECTS for place in places(each.spec)]
    first = {}
    for each, place in sorted(everywhere, key=lambda pair: (pair[0].name == "role", len(pair[1].path))):
        first.setdefault(place.identity, (each, place))
    return [place for each, place in first.values() if each is subject]
