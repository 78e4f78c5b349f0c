"""What eks_plan does: check all that can be known, and tell the role its tasks. It changes nothing."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._aws.cluster_settings import cluster_settings
from .._aws.lookup import find_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.codes import unknown_codes
from .._core.context import Context
from .._core.diffs import in_cluster
from .._core.errors import InputError, NodereadyError
from .._core.option_names import typed_as
from .._core.options import valid_options
from .._core.secrets import scrubbed
from .._core.text import join_names
from .._core.values import Json, JsonView, given
from .drift import Drift
from .faults import Faults
from .forecast import Forecast
from .iam_roles import Roles
from .live import read_live
from .namesakes import check_namesakes
from .plan import Live, require_confirmation
from .spec import RoleSpec, parse_spec
from .step import NETWORK, Call, Calls, Step
from .step_tags import unmet_needs
from .steps.kubeconfig import kubeconfig_path
from .steps.order import STEPS, TEARDOWN
from .stop import plan_stop
from .teardown import Teardown
from .variables import TYPED, VARIABLES


class RolePlan(NamedTuple):
    """The role's tasks, what they will change, and what they will leave that the user should know of."""

    calls: Calls
    changes: list[str]
    unlisted: list[str]
    billed: list[str]
    behind: Sequence[str] = ()


def plan_role(params: Json, task: Context) -> Json:
    """Return the role's tasks and what they will change, or raise with every fault."""
    # The modules' own checks run as in check mode, with their warnings going to the task.
    context, faults = replace(task, check_mode=True), Faults()
    variables = valid_options(json.loads(params["variables"]), VARIABLES)
    for warning in (*(params["notes"] or ()), *unknown_codes(variables, VARIABLES)):
        context.warn(warning)
    with typed_as(TYPED):
        spec, steps = parse_steps(variables, faults, params)
        present = variables["eks_state"] == "present"
        try:
            aws = connect_aws(params, context, f"Cluster {spec.name}")
            if (cluster := find_cluster(aws, spec.name)) is None:
                unstated, path = params["unstated"] or (), kubeconfig_path(variables)
                faults.attempt(lambda: check_namesakes(aws, spec, unstated, path, creating=present))
            if not present and spec.skipped:
                what = "A stop" if variables["eks_state"] == "stopped" else "A teardown"
                left_out = join_names(spec.skipped, 3)
                faults.add(InputError(f"{what} has no steps to choose from, but the tags leave out {left_out}."))
            if variables["eks_state"] == "stopped":
                changes, calls, billed = plan_stop(
                    aws, spec, cluster, faults, unblocks=variables["eks_webhook_unblock"]
                )
                planned = RolePlan(calls, changes, [], billed)
            else:
                planned = (_converge if present else _tear_down)(aws, spec, steps, cluster, faults, task.check_mode)
        except NodereadyError as error:
            faults.add(error)
    faults.raise_any()
    return {
        "check_mode": task.check_mode,
        "state": variables["eks_state"],
        "name": spec.name,
        "region": aws.region,
        "account": aws.identity()["Account"],
        **given(current_version=cluster and cluster.get("version")),
        **{name: list(getattr(planned, name)) for name in ("changes", "unlisted", "billed", "behind")},
        "steps": {
            name: list(map(partial(_as_data, spec.name), call)) if isinstance(call, list) else _as_data(spec.name, call)
            for name, call in planned.calls.items()
            if call
        },
    }


def _as_data(cluster: str, call: Call) -> Json:
    """The options keep their secrets, for the action plugin to hand on. A known result is shown."""
    return {
        "options": call.options,
        "result": scrubbed(call.result and in_cluster(cluster, call.result)),
        "label": call.label,
    }


def parse_steps(variables: Json, faults: Faults, params: JsonView) -> tuple[RoleSpec, list[Step]]:
    """Return the shared variables, and each step with its own. `params` holds the action plugin's options."""
    present = variables["eks_state"] == "present"
    if not present:
        unread = (name for step in STEPS for name in step.variables if name not in step.teardown_variables)
        variables = variables | {name: VARIABLES[name].get("default") for name in (*unread, "eks_tags")}
    spec = replace(
        parse_spec(variables, faults),
        skipped=frozenset(params.get("skipped_tags") or ()),
        stray_network_variables=params.get("stray_network_variables") or (),
    )
    chosen = {"present": STEPS, "absent": TEARDOWN}.get(variables["eks_state"], ())
    return spec, [step(spec, variables, faults) for step in chosen]


def _converge(
    aws: Aws, spec: RoleSpec, steps: list[Step], found: Json | None, faults: Faults, check_mode: bool
) -> RolePlan:
    cluster = found if found and found["status"] != "DELETING" else None
    roles, drift = Roles(aws, spec, faults), Drift(faults, cluster_exists=cluster is not None)
    forecast = Forecast(aws, spec, cluster, read_live(aws, spec, cluster), roles, drift, check_mode)
    for step in reversed(steps):
        step.foresee(forecast)
    for step in steps:
        changes = forecast.changes.setdefault(step.tag, [])
        if step.is_foundation:
            changes += step.plan(forecast)
        elif step.tag not in spec.skipped:
            changes += faults.attempt(partial(step.plan, forecast)) or []
    settled = cluster is not None and not forecast.control_plane.moves
    for sentence in unmet_needs(spec.skipped, forecast.changes, settled=settled):
        faults.add(InputError(sentence))
    chosen = [step for step in steps if step.tag not in spec.skipped and not faults]
    if check_mode and forecast.awaits_subnets:
        chosen = [step for step in chosen if NETWORK not in step.needs]
    calls = {name: call for step in chosen for name, call in step.calls(forecast).items()}
    return RolePlan(calls, forecast.lines(), drift.lines, [], forecast.behind)


def _tear_down(
    aws: Aws, spec: RoleSpec, steps: list[Step], cluster: Json | None, faults: Faults, check_mode: bool
) -> RolePlan:
    faults.attempt(
        lambda: require_confirmation(spec.name, spec.confirm_delete, Live(cluster and cluster_settings(cluster)))
    )
    teardown = Teardown(aws, spec, cluster, check_mode)
    planned = [each for step in steps if (each := faults.attempt(partial(step.teardown, teardown)))]
    calls = {name: call for _changes, of_step in planned for name, call in of_step.items()}
    return RolePlan(calls, [line for changes, _calls in planned for line in changes], [], teardown.billed)
