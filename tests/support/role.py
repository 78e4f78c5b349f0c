"""The role's plan, in this process."""

import contextlib
from unittest import mock

from ansible_collections.nodeready.aws.plugins.module_utils._aws.options import AWS_OPTIONS
from ansible_collections.nodeready.aws.plugins.module_utils._role.steps import upgrade


def as_variables(options):
    """The role's variables for their names without eks_. The cluster's is `name`."""
    return {"eks_cluster_name" if name == "name" else f"eks_{name}": value for name, value in options.items()}


def plan(run, *, gate=False, **options):
    """Call `run` with the options of eks_plan. Only with `gate` does an upgrade need Kubernetes.

    The result's `steps` hold the options of each task.
    """
    own = {name: options.pop(name) for name in options.keys() & {*AWS_OPTIONS, "skipped_tags"}}
    with contextlib.nullcontext() if gate else mock.patch.object(upgrade, "require_green_gate"):
        result = run(variables=as_variables({"kubeconfig": "", **options}), **own)
    for name, call in result.get("steps", {}).items():
        result["steps"][name] = [each["options"] for each in call] if isinstance(call, list) else call["options"]
    return result


def addons_of(planned):
    steps = planned["steps"]
    return {
        each["name"]: each for name in ("early_addons", "late_addons") for each in steps.get(name, {}).get("addons", ())
    }


def roles_of(planned):
    return [each["purpose"] for each in planned["steps"].get("iam_roles", ())]
