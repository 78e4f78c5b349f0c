"""Converges the groups of one task at the same time. A single group is a fleet of one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._aws.lookup import ClusterNotFound, find_cluster
from .._aws.session import Aws
from .._errors import InputError, NodereadyError
from .._parallel import each
from .._run import Run
from .._text import some
from .converge import Convergence
from .images import Machine
from .outcome import describe
from .plan_create import creation, launched_types
from .scaling import desired_size
from .scope import Json, Scope, await_control_plane
from .steps import Plan
from .wanted import Defaults, Wanted


@dataclass(frozen=True)
class Outcome:
    wanted: Wanted
    result: Json
    changed: bool = False
    error: NodereadyError | None = None
    # Valid, but not applied since another group's input was refused.
    held_back: bool = False


def converge_groups(run: Run, groups: Sequence[Wanted], defaults: Defaults, *, purge: bool = False) -> list[Outcome]:
    require_distinct(groups)
    name = (run.params["cluster_name"] or "").strip()
    if not name:
        raise InputError("cluster_name is empty.")
    aws = Aws(run)
    cluster = find_cluster(aws, name)
    present = [group for group in groups if group.present]
    if cluster is None or (run.check_mode and cluster["status"] in ("CREATING", "PENDING")):
        if present and not run.check_mode:
            raise ClusterNotFound(name, aws.region)
        return _without_cluster(run, name, groups)
    if present:
        versions = [version for version in (defaults.version, *(group.version for group in present)) if version]
        cluster = await_control_plane(run, aws, cluster, versions)
    scope = Scope(run, aws, cluster)
    listed = [Convergence(run, scope, group, defaults) for group in groups]
    unlisted = _unlisted(run, scope, groups) if purge else []
    _all(Convergence.prepare, [*listed, *unlisted])
    if any(isinstance(group.error, InputError) for group in listed):
        return [_outcome(run, group, held_back=not group.error) for group in listed]
    leaving = {name for group in (*listed, *unlisted) for name in group.emptied_groups}
    nodes_stay = any(desired_size(group.plan.after or {}) for group in listed)

    def apply(group: Convergence) -> None:
        group.apply(leaving, nodes_stay=nodes_stay)

    _all(apply, listed)
    if unlisted and _may_purge(run, listed, unlisted):
        _all(apply, unlisted)
        listed += unlisted
    return [_outcome(run, group) for group in listed]


def _all(phase: Callable[[Convergence], None], groups: Sequence[Convergence]) -> None:
    each(phase, groups, workers=len(groups))


def require_distinct(groups: Sequence[Wanted]) -> None:
    for name, count in Counter(group.name for group in groups).items():
        if count > 1:
            raise InputError(f"Node group {name} is listed {count} times.")
    listed = {group.name for group in groups}
    for name, count in Counter(group.replaces for group in groups if group.replaces).items():
        if name in listed:
            raise InputError(f"Node group {name} is both listed and replaced: take it off the list.")
        if count > 1:
            raise InputError(f"{count} groups replace {name}, but only one can.")


def _unlisted(run: Run, scope: Scope, groups: Sequence[Wanted]) -> list[Convergence]:
    """A group that is being replaced is left to the drain."""
    known = {name for group in groups for name in (group.name, group.replaces)}
    names = scope.aws.items("eks", "ListNodegroups", "nodegroups", clusterName=scope.name)
    ignore = tuple(run.params["ignore"] or ())
    return [
        Convergence(run, scope, Wanted(name, present=False, ignore=ignore), Defaults())
        for name in sorted(set(names) - known)
    ]


def _may_purge(run: Run, listed: Sequence[Convergence], unlisted: Sequence[Convergence]) -> bool:
    hopeful = run.check_mode and run.params["wait"]
    unwell = [
        group.wanted.name
        for group in listed
        if group.error or (group.wanted.present and not group.serves and not hopeful)
    ]
    if unwell and run.params["wait"]:
        kept = some(group.wanted.name for group in unlisted)
        run.warn(f"Node group {kept} was not purged, since {some(unwell)} is not healthy.")
    return not unwell


def _outcome(run: Run, group: Convergence, *, held_back: bool = False) -> Outcome:
    result = group.result()
    run.changed |= group.run.changed
    for warning in group.run.warnings:
        run.warn(warning)
    return Outcome(group.wanted, result, group.run.changed, group.error, held_back)


def _without_cluster(run: Run, cluster_name: str, groups: Sequence[Wanted]) -> list[Outcome]:
    """Absent groups are as wanted. Present ones, in check mode, would be created once an earlier task has run."""
    outcomes = []
    for wanted in groups:
        plan = Plan(None)
        if wanted.present:
            types = launched_types(wanted.instance_types, None, bool(wanted.template))
            plan = Plan(None, (creation(wanted, None, [Machine.guess(name) for name in types]),))
            run.changed = True
            run.warn(f"Cluster {cluster_name} does not exist yet, so nothing about its node groups could be checked.")
        result = {
            **describe(plan.after, None),
            "nodegroup_name": wanted.name,
            "cluster_name": cluster_name,
            "plan": plan.lines,
            "findings": [],
            "checks": [],
            **({"diff": plan.diff(wanted.name, plan.lines)} if plan.steps else {}),
        }
        outcomes.append(Outcome(wanted, result, wanted.present))
    return outcomes
