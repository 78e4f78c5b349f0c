"""Converges all node groups of one task at the same time, after checking all of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import TypeVar

from .._aws.errors import AwsError
from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._core.context import Context
from .._core.errors import InputError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.parallel import parallel_map
from .._core.text import did_you_mean, join_names
from .._health.checks.nodes import group_ref
from .absent import AbsentGroup
from .cleanup import clean_up
from .converge import GroupConvergence
from .key_pairs import with_key_pair
from .outcome import GroupOutcome, describe
from .plan.create import unchecked_creation
from .plan.steps import CREATE, GroupPlan
from .present import PresentGroup
from .replace.aftermath import Aftermath
from .scope import Scope, await_control_plane
from .spec.nodegroup import BatchOptions, NodegroupSpec
from .spec.scaling import desired_size
from .stopped import StoppedGroup
from .succession import Resolved, resolve_names

CODES = {
    "replaces_missing": """
        Error. A new group's `replaces` names no group, and `purge` would delete others. The name is probably mistyped.
        Without `purge` this is a plain warning.
    """,
}
# Just above EKS's default quota of groups in a cluster.
_MOST_AT_ONCE = 32
G = TypeVar("G", bound=GroupConvergence)


def converge_groups(aws: Aws, name: str, groups: Sequence[NodegroupSpec], options: BatchOptions) -> list[GroupOutcome]:
    """Converge the groups of cluster `name`, once it can take them."""
    context = aws.context
    cluster = find_cluster(aws, name)
    present = [group for group in groups if group.present]
    if cluster is None and present and (not context.check_mode or any(group.hold for group in present)):
        cluster = require_cluster(aws, name)
    if cluster is None or (context.check_mode and cluster["status"] in ("CREATING", "PENDING")):
        outcomes = _without_cluster(context, name, groups, options)
        return clean_up(context, aws, name, outcomes, options)
    if present:
        versions = [version for version in (options.defaults.version, *(group.version for group in present)) if version]
        cluster = await_control_plane(context, aws, cluster, versions)
    return converge_in(context, Scope(context, aws, cluster), groups, options)


def converge_in(
    context: Context, scope: Scope, groups: Sequence[NodegroupSpec], options: BatchOptions
) -> list[GroupOutcome]:
    """Plan and check all groups, then apply their plans, and return an outcome for each.

    If any group's input is refused, no group is changed. Groups that have nodes are deleted last.
    """
    resolved = resolve_names(
        context, scope, [with_key_pair(scope.aws, scope.name, each) for each in groups], options.defaults
    )
    specs = [*(each.spec for each in resolved), *(one for each in resolved for one in each.beside)]
    listed = [_convergence(spec)(context, scope, spec, options) for spec in specs]
    present = [group for group in listed if isinstance(group, PresentGroup)]
    unlisted = _unlisted(context, scope, resolved, options)
    _all(GroupConvergence.prepare, [*listed, *unlisted])
    aftermath = Aftermath(
        {name for group in (*listed, *unlisted) for name in group.emptied_groups},
        nodes_stay=any(group.error or desired_size(group.plan.after or {}) for group in listed),
        planned=[group.plan.after for group in listed if group.plan.after],
        existing=[group.plan.before for group in listed if group.plan.before],
    )
    retiring = unlisted or any(group.removed or group.plan.evicting_taints for group in present)
    has_failed = any(group.error for group in listed)
    nodes_final = bool(retiring) and not has_failed and not any(group.may_gain_capacity() for group in present)
    _all(lambda group: group.judge_losses(aftermath, nodes_final=nodes_final), [*listed, *unlisted])
    for group in present:
        _check_predecessor(scope, group, [each.spec.name for each in unlisted])
    refused = [group for group in unlisted if isinstance(group.error, InputError)]
    if refused or any(isinstance(group.error, InputError) for group in listed):
        return [_outcome(context, group, held_back=not group.error) for group in (*listed, *refused)]

    # Nodes that are to go stay until the groups that may have to take their pods are healthy.
    leaving = [group for group in listed if not group.spec.runs and desired_size(group.plan.before or {})]
    _apply_all([group for group in listed if group not in leaving], aftermath)
    # Every old group is cordoned before any is drained, so that no pod has to move twice.
    replacing = [group for group in present if group.removed] if options.wait and not context.check_mode else []
    with context.deadline.interrupts.undo_block() if replacing else nullcontext():
        _all(lambda group: group.close_predecessor(aftermath), replacing)
        _all(PresentGroup.retire_predecessor, replacing)
    _all(PresentGroup.await_workloads, present)
    if failed := join_names(group.spec.name for group in present if group.error):
        for each in leaving:
            what = "stopped" if each.spec.hold else "deleted"
            each.keep(f"Node group {each.spec.name} was not {what}, since node group {failed} has failed.")
    _apply_all(leaving, aftermath)
    if unlisted and _may_purge(context, listed, unlisted, wait=options.wait):
        _apply_all(unlisted, aftermath)
        listed += unlisted
    outcomes = [_outcome(context, group) for group in listed]
    return clean_up(context, scope.aws, scope.name, outcomes, options)


def _convergence(spec: NodegroupSpec) -> type[GroupConvergence]:
    return PresentGroup if spec.runs else StoppedGroup if spec.present else AbsentGroup


def _check_predecessor(scope: Scope, group: PresentGroup, purged: Sequence[str]) -> None:
    """`replaces` stays in a playbook once its work is done, so only a new group's missing predecessor is odd."""
    spec = group.spec
    if not spec.replaces or group.removed or not group.plan.does(CREATE):
        return
    problem = f"There is no node group {spec.replaces} for {spec.name} to replace."
    if not purged:
        names: list[str] = []
        with suppress(AwsError):
            names = scope.group_names()
        group.context.warn(problem + did_you_mean(spec.replaces, names))
        return
    message = f"{problem}{did_you_mean(spec.replaces, purged)} Purge would delete {join_names(purged)}."
    remedy = "Correct replaces, or take it out."
    group.refuse(Finding("replaces_missing", ERROR, group_ref(spec.name), message, remedy, PERMANENT))


def _all(phase: Callable[[G], None], groups: Sequence[G]) -> None:
    parallel_map(phase, groups, _MOST_AT_ONCE)


def _apply_all(groups: Sequence[GroupConvergence], aftermath: Aftermath) -> None:
    """Apply the plans. The groups that have to queue for a thread send their first write before any group waits."""
    _all(GroupConvergence.begin, groups[_MOST_AT_ONCE:])
    _all(lambda group: group.apply(aftermath), groups)


def require_distinct(groups: Sequence[NodegroupSpec]) -> None:
    """Raise InputError if a group is listed twice, is replaced twice, or is both listed and replaced."""
    for name, count in Counter(group.name for group in groups).items():
        if count > 1:
            raise InputError(f"Node group {name} is listed {count} times.")
    listed = {group.name for group in groups}
    for name, count in Counter(group.replaces for group in groups if group.replaces).items():
        if name in listed:
            raise InputError(f"Node group {name} is both listed and replaced: take it off the list.")
        if count > 1:
            raise InputError(f"{count} groups replace {name}, but only one can.")


def _unlisted(context: Context, scope: Scope, groups: Sequence[Resolved], options: BatchOptions) -> list[AbsentGroup]:
    """Return a deletion for each live group that a listed one has made surplus, and with `purge` for all others."""
    known = {name for each in groups for name in each.names}
    others = sorted(set(scope.group_names()) - known) if options.purge else []
    specs = [spec for each in groups for spec in each.surplus]
    specs += [NodegroupSpec(name, present=False, ignore=options.ignore) for name in others]
    # An empty list is a teardown, and there is nowhere to move pods to.
    kept = [each.spec.name for each in groups if each.spec.present] if groups else None
    return [AbsentGroup(context, scope, spec, options, kept) for spec in specs]


def _may_purge(
    context: Context, listed: Sequence[GroupConvergence], unlisted: Sequence[GroupConvergence], *, wait: bool
) -> bool:
    assume_healthy = context.check_mode and wait
    unhealthy = [
        group.spec.name
        for group in listed
        if group.error or (isinstance(group, PresentGroup) and not group.serves and not assume_healthy)
    ]
    if unhealthy and wait:
        kept = join_names(group.spec.name for group in unlisted)
        context.warn(f"Node group {kept} was not purged, since {join_names(unhealthy)} is not healthy.")
    return not unhealthy


def _outcome(context: Context, group: GroupConvergence, *, held_back: bool = False) -> GroupOutcome:
    result = group.result()
    for warning in group.context.reporter.warnings:
        context.warn(warning)
    operations = tuple(step.operation for step in group.plan.steps)
    spec = replace(group.spec, name=group.spec.alias or group.spec.name, alias=None)
    removed = (group.removed,) if group.removed else ()
    return GroupOutcome(spec, result, group.changed, group.error, held_back, operations, removed)


def _without_cluster(
    context: Context, cluster_name: str, groups: Sequence[NodegroupSpec], options: BatchOptions
) -> list[GroupOutcome]:
    """Return the outcomes for a cluster that does not exist yet. Check mode predicts each creation unchecked."""
    outcomes = []
    for spec in groups:
        plan = GroupPlan(None)
        if spec.present:
            plan = GroupPlan(None, (unchecked_creation(cluster_name, spec, options.defaults),))
            context.warn(
                f"Cluster {cluster_name} does not exist yet, so nothing about its node groups could be checked."
            )
        result = {
            **describe(plan.after, None),
            "nodegroup_name": spec.name,
            "cluster_name": cluster_name,
            "plan": plan.lines,
            "findings": [],
            "checks": [],
            **({"diff": plan.diff(spec.name, plan.lines)} if plan.steps else {}),
        }
        outcomes.append(GroupOutcome(spec, result, spec.present))
    return outcomes
