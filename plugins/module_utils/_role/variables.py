"""The role's variables, and how they become the options of eks_plan. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import partial

from ansible.module_utils.parsing.convert_bool import boolean

from .._aws.variables import TARGET_OPTIONS, with_target
from .._core.errors import InputError
from .._core.options import valid_options
from .._core.spellings import respelt
from .._core.values import Json, JsonView
from .faults import Faults
from .spec import SHARED_VARIABLES
from .steps.network import PLACES
from .steps.order import STEPS

# The argument spec of the role's variables.
VARIABLES: Json = {**SHARED_VARIABLES, **{name: option for step in STEPS for name, option in step.variables.items()}}
RESULTS = ("eks_ready", "eks_cluster_result", "eks_kubeconfig_path", "eks_pod_identities_result", "eks_releases_result")
# The variables that may use those.
LATE = ("eks_releases", "eks_release_defaults")
# Names that mean something to the other playbooks, or come from the inventory plugin.
OTHERS = (
    *RESULTS,
    "eks_upgrade_to",
    "eks_export_to",
    "eks_export_result",
    "eks_doctor_result",
    "eks_inventory_sources",
)
_NETWORK_WORDS = frozenset({"subnet", "subnets", "vpc"})


MEANINGS = {variable.removeprefix("eks_"): variable for variable in VARIABLES}
# What messages call the options.
TYPED = {**MEANINGS, "name": "eks_cluster_name", "force": "eks_force_upgrade"}


def counted_as_stated(stated: Collection[str]) -> set[str]:
    """Return the variables that are set, with those whose question they answer."""
    return {*stated, *(PLACES if any(place in stated for place in PLACES) else ())}


def plan_options(arguments: JsonView, stated: JsonView, imported: JsonView, defined: Collection[str]) -> Json:
    """Return the options of eks_plan: the task's own, and the variables that are `stated` over those `imported`.

    `defined` names the variables that exist, be they null. Raise InputError with the faults of all variables.
    """
    variables, notes = _without_others_ends(stated)
    faults = Faults()
    for name, value in variables.items():
        faults.attempt(partial(valid_options, {name: value}, {name: VARIABLES[name]}))
    faults.raise_any()
    variables = _laid_over(imported, respelt(variables, VARIABLES))
    for fault in _missing(variables):
        faults.add(InputError(fault))
    faults.raise_any()
    if "eks_upgrade_to" in defined and "eks_version" not in variables:
        notes.append("The role does not read the variable eks_upgrade_to. To upgrade, set eks_version.")
    placed = with_target(arguments, {option: variables.get(f"eks_{option}") for option in TARGET_OPTIONS})
    return {
        **placed,
        "variables": variables,
        "notes": notes,
        "stray_network_variables": _stray_network_variables(defined, variables),
        "unstated": [option for option in TARGET_OPTIONS if not placed.get(option)],
    }


def _without_others_ends(stated: JsonView) -> tuple[Json, list[str]]:
    """Playbooks that make their own network often use two of the role's names. Also return a note on each."""
    vpc = stated.get("eks_vpc")
    is_made = (isinstance(vpc, Mapping) and "changed" in vpc) or str(vpc).startswith("vpc-")
    unread = [name for name in ("eks_subnet_tags", "eks_vpc") if name in stated and stated.get("eks_subnets")]
    notes = [f"The role does not read the variable {name}, as eks_subnets is given." for name in unread]
    return {
        name: value for name, value in stated.items() if name not in unread and not (name == "eks_vpc" and is_made)
    }, notes


def _laid_over(imported: JsonView, stated: Json) -> Json:
    """Return the variables of an eksctl file, with those that are set in their place."""
    dropped = {*PLACES, "eks_node_subnets"} if any(place in stated for place in PLACES) else set()
    dropped |= {"eks_cluster_policies"} if stated.get("eks_role_arn") else set()
    if imported.get("eks_nodegroups") == [] and boolean(stated.get("eks_purge_nodegroups", False)):
        dropped.add("eks_nodegroups")  # A file that lists no group may have lost them by a slip.
    kept = {name: value for name, value in imported.items() if name not in dropped}
    names_subnets = stated.keys() & {"eks_subnets", "eks_subnet_tags", "eks_node_subnets"}
    if "eks_nodegroups" in kept and (names_subnets or "subnets" in stated.get("eks_nodegroup_defaults", ())):
        groups = kept["eks_nodegroups"]
        kept["eks_nodegroups"] = [{key: x for key, x in each.items() if key != "subnet_type"} for each in groups]
    return {**kept, **stated}


def _missing(variables: JsonView) -> Iterator[str]:
    """Yield what is needed and not there. The argument spec would make a purge's missing list an empty one."""
    if "eks_cluster_name" not in variables:
        yield "missing required arguments: eks_cluster_name, or eks_eksctl_config, which holds it."
    for name, value in variables.items() if variables.get("eks_state", "present") == "present" else ():
        listed = name.replace("eks_purge_", "eks_")
        if listed != name and listed in VARIABLES and boolean(value) and listed not in variables:
            yield f"{name} needs {listed}, the ones to keep; [] keeps none of your own."


def _stray_network_variables(defined: Collection[str], variables: JsonView) -> list[str]:
    """Return the variables that look like they say which network is meant, and do not."""
    unread = [name for name in PLACES if name in defined and name not in variables]
    return [*unread, *sorted(name for name in defined if name not in VARIABLES and _NETWORK_WORDS & {*name.split("_")})]
