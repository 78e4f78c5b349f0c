"""The options of the gates that the role runs: the last one, and those between the steps of an upgrade. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .._core.values import Json
from .._nodegroup.outcome import GroupOutcome
from .._nodegroup.plan.steps import CONFIGURE, CREATE
from .._nodegroup.spec.nodegroup import NodegroupSpec
from . import plan
from .plan import Live
from .spec import RoleSpec


@dataclass(frozen=True)
class GateVariables:
    """Holds the role's variables for the gate, as options of eks_cluster_ready."""

    options: Json = field(default_factory=dict)
    # The gates of an upgrade never demand a verified result, and judge for either helm.
    for_the_last: Json = field(default_factory=dict)


class Gates(NamedTuple):
    """The options of the last gate, and of those of an upgrade, which come before the new groups."""

    last: Json
    early: Json


def gate_options(
    spec: RoleSpec,
    stated: GateVariables,
    live: Live,
    groups: list[NodegroupSpec],
    outcomes: list[GroupOutcome],
    *,
    adds: bool,
) -> Gates:
    """Return the gates' options. Where the run `adds` what the install needs, the early ones judge health alone."""
    # The gate knows a group by its name in EKS, which on_immutable_change may have derived.
    existing = [live.groups[group.name]["nodegroupName"] for group in groups if group.name in live.groups]
    afterwards = {
        outcome.spec.name: outcome.result["nodegroup_name"] for outcome in reversed(outcomes) if outcome.spec.present
    }
    made = {outcome.result["nodegroup_name"] for outcome in outcomes if CREATE in outcome.operations}
    shared = {**stated.options, "ignore": spec.ignore, "wait_timeout": spec.gate_timeout}
    if plan.scaled_to_zero(groups, live):
        shared["min_nodes"] = 0
    last = {**shared, **stated.for_the_last, "nodegroups": [afterwards.get(each.name, each.name) for each in groups]}
    early = {**shared, "nodegroups": [name for name in existing if name not in made]}
    if adds or made or any(CONFIGURE in each.operations for each in outcomes) or not plan.has_nodes(live):
        early.update(min_nodes=0, manifests=None, release_name="")
    return Gates(last, early)
