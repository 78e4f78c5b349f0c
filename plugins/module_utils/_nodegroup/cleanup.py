"""The last phase of a task: deletes what was made for the groups that it has deleted, or that were gone before."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from .._aws.errors import AwsDenied, AwsNotFound
from .._aws.lookup import all_nodegroups
from .._aws.session import Aws
from .._core.context import Context
from .._core.errors import NodereadyError
from .._core.report import Ignore
from .._core.text import join_names
from .._core.values import Json
from .._core.writes import Clearance
from .outcome import GroupOutcome
from .spec.naming import generation_of
from .spec.nodegroup import BatchOptions, NodegroupSpec
from .template.leftovers import Owned, delete_owned, find_owned, free_of_others, unused
from .template.ownership import owns_template


def clean_up(
    context: Context, aws: Aws, cluster: str, outcomes: Sequence[GroupOutcome], options: BatchOptions
) -> list[GroupOutcome]:
    """Return the outcomes with these deletions added. With `purge`, a group that is long gone gets an outcome too."""
    purge, wait = options.purge, options.wait
    owners = [each for each in outcomes if not each.error and (not each.spec.present or _has_forerunner(each))]
    if not owners and not purge:
        return list(outcomes)
    removed = [group for each in owners for group in each.removed]
    had_template = {group["nodegroupName"] for group in removed if owns_template(cluster, group)}
    kept = {each.result["nodegroup_name"] for each in outcomes if each.spec.present or each.error}

    def concerns(group: str) -> bool:
        return group not in kept and (purge or any(_answers_for(each, group) for each in owners))

    try:
        owned = [each for each in find_owned(aws, cluster) if concerns(each.group)]
        live = _live_groups(aws, cluster) if owned else []
    except AwsDenied as error:
        if had_template:
            context.warn(f"The launch template of node group {join_names(had_template)} was not deleted. {error}")
        return list(outcomes)
    # What this task has waited for is gone, whatever a lagging read says. In check mode it would be.
    gone = {group["nodegroupArn"] for group in removed} if wait else set()
    staying = [group for group in live if group["nodegroupArn"] not in gone]
    going = unused(owned, staying, concerns)
    if held := had_template & {each.group for each in owned if each not in going}:
        context.warn(f"The launch template of node group {join_names(held)} stays while it is in use. Run again later.")
    ignore = [*options.ignore, *(entry for each in owners for entry in each.spec.ignore)]
    return _with_deletions(context, aws, cluster, list(outcomes), owners, free_of_others(aws, cluster, going, ignore))


def leftovers_of(aws: Aws, cluster: str, ignore: Ignore) -> list[Owned]:
    """Return what deleting every group of a cluster deletes with them. The cluster may be gone."""
    try:
        return list(free_of_others(aws, cluster, find_owned(aws, cluster), ignore))
    except AwsDenied as error:
        aws.context.warn(f"Launch templates that node groups may own are not looked for. {error}")
        return []


def _with_deletions(
    context: Context,
    aws: Aws,
    cluster: str,
    outcomes: list[GroupOutcome],
    owners: Collection[GroupOutcome],
    going: Mapping[Owned, Clearance],
) -> list[GroupOutcome]:
    places = {id(each): index for index, each in enumerate(outcomes)}
    for group in sorted({each.group for each in going}):
        owner = next((each for each in owners if _answers_for(each, group)), None)
        outcome = outcomes[places[id(owner)]] if owner else _bare_outcome(cluster, group)
        for owned, clearance in going.items():
            outcome = _delete(context, aws, outcome, owned, clearance) if owned.group == group else outcome
        if owner:
            outcomes[places[id(owner)]] = outcome
        elif outcome.changed or outcome.error:
            outcomes.append(outcome)
    return outcomes


def _delete(context: Context, aws: Aws, outcome: GroupOutcome, owned: Owned, clearance: Clearance) -> GroupOutcome:
    try:
        if not context.check_mode:
            delete_owned(aws, owned, clearance)
            context.progress(f"{owned.group}: {owned.line}")
    except AwsDenied as error:
        context.warn(f"The task could not {owned.line}. {error}")
        return outcome
    except NodereadyError as error:
        return replace(outcome, error=NodereadyError(f"The task could not {owned.line}. {error}"))
    diff = outcome.result.get("diff") or {"prepared": ""}
    added = {
        "plan": [*outcome.result["plan"], owned.line],
        "diff": {**diff, "prepared": f"{diff['prepared']}{owned.group}: {owned.line}\n"},
    }
    return replace(outcome, result={**outcome.result, **added}, changed=True)


def _has_forerunner(outcome: GroupOutcome) -> bool:
    spec = outcome.spec
    return bool(spec.replaces or spec.may_be_succeeded or outcome.result["nodegroup_name"] != spec.name)


def _answers_for(outcome: GroupOutcome, group: str) -> bool:
    """Return whether `group` is a generation of the outcome's own group, or of the one that it replaces."""
    return any(generation_of(name, group) for name in (outcome.spec.name, outcome.spec.replaces) if name)


def _live_groups(aws: Aws, cluster: str) -> list[Json]:
    try:
        return all_nodegroups(aws, cluster)
    except AwsNotFound:
        return []


def _bare_outcome(cluster: str, group: str) -> GroupOutcome:
    result = {"nodegroup_name": group, "cluster_name": cluster, "nodes_checked": False}
    return GroupOutcome(NodegroupSpec(group, present=False), {**result, "plan": [], "findings": [], "checks": []})
