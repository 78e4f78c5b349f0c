"""What eks_nodegroup, eks_nodegroups and eks_nodegroup_info do."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import chain

from .._aws.errors import AwsDenied
from .._aws.lookup import all_nodegroups, require_cluster
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.errors import InputError, NodereadyError
from .._core.parallel import parallel_map
from .._core.values import Json, names
from .batch import converge_groups, require_distinct
from .outcome import GroupOutcome, describe, findings_of
from .scope import Scope
from .spec.naming import playbook_name
from .spec.nodegroup import BatchOptions, Defaults, NodegroupSpec, parse_nodegroup
from .template.own import OwnTemplate
from .watch.verdict import serves


def manage_nodegroup(params: Json, context: Context) -> Json:
    """Converge the group that the options describe."""
    # The outcomes after the first are those of the group's other generations.
    outcomes = _converge(params, context, [parse_nodegroup(params)], BatchOptions(wait=params["wait"]))
    result = {"changed": any(each.changed for each in outcomes), **outcomes[0].result}
    result["plan"] = [line for each in outcomes for line in each.result["plan"]]
    result["findings"] = [finding for each in outcomes for finding in each.result["findings"]]
    if len(diffs := [each.result["diff"] for each in outcomes if "diff" in each.result]) > ("diff" in result):
        result["diff"] = diffs
    if errors := [str(each.error) for each in outcomes if each.error]:
        raise NodereadyError("\n".join(errors), **result)
    return result


def manage_nodegroups(params: Json, context: Context) -> Json:
    """Check every listed group, then converge them side by side."""
    groups = _parse_all(params)
    options = BatchOptions(Defaults.parse(params), params["wait"], params["purge"], tuple(params["ignore"] or ()))
    return batch_result(_converge(params, context, groups, options))


def batch_result(outcomes: list[GroupOutcome]) -> Json:
    """Return the result of eks_nodegroups, or raise with it if a group has failed."""
    diffs = [outcome.result.pop("diff") for outcome in outcomes if "diff" in outcome.result]
    result = {
        "changed": any(outcome.changed for outcome in outcomes),
        "nodegroups": [_item(outcome) for outcome in outcomes],
        **({"diff": diffs} if diffs else {}),
    }
    failed = [outcome for outcome in outcomes if outcome.error]
    if failed:
        held = ["No group was changed."] if any(outcome.held_back for outcome in outcomes) else []
        raise NodereadyError("\n".join([*(f"{each.spec.name}: {each.error}" for each in failed), *held]), **result)
    return result


def describe_nodegroups(params: Json, context: Context) -> Json:
    """Return the named groups, or all of the cluster's, with their health."""
    aws = connect_aws(params, context)
    scope = Scope(context, aws, require_cluster(aws, params["cluster_name"].strip()))
    chosen = names(params["names"])

    def named(name: str) -> list[Json]:
        with suppress(AwsDenied):
            return scope.generations(name, always=True)
        return list(filter(None, [scope.describe(name)]))

    groups = list(chain.from_iterable(parallel_map(named, chosen))) if chosen else all_nodegroups(aws, scope.name)

    def with_health(group: Json) -> Json:
        health = scope.watch.group(group["nodegroupName"], []).look(group)
        own = OwnTemplate(context, scope, NodegroupSpec(group["nodegroupName"]))
        return {
            "name": playbook_name(group),
            **describe(own.described(group), health),
            "healthy": serves(group, health),
            "findings": findings_of([health.report]),
        }

    described = parallel_map(with_health, groups)
    if not all(group["nodes_checked"] for group in described):
        context.warn(scope.why_unchecked())
    return {"nodegroups": described}


def _converge(params: Json, context: Context, groups: list[NodegroupSpec], options: BatchOptions) -> list[GroupOutcome]:
    require_distinct(groups)
    name = params["cluster_name"].strip()
    return converge_groups(connect_aws(params, context), name, groups, options)


def _parse_all(params: Json) -> list[NodegroupSpec]:
    """Every item's mistake is reported at once."""
    groups, problems = [], []
    for item in params["nodegroups"]:
        try:
            spec = parse_nodegroup(item)
        except InputError as error:
            problems.append(f"{item['name']}: {error}")
        else:
            groups.append(replace(spec, ignore=(*spec.ignore, *(params["ignore"] or ()))))
    if problems:
        raise InputError("\n".join([*problems, "No group was changed."]))
    return groups


def _item(outcome: GroupOutcome) -> Json:
    if outcome.error:
        message = str(outcome.error)
    elif outcome.held_back:
        message = "Not applied, since another group was refused."
    else:
        message = "; ".join(outcome.result["plan"]) or "unchanged"
    return {
        "name": outcome.spec.name,
        "state": "present" if outcome.spec.present else "absent",
        "changed": outcome.changed,
        "failed": bool(outcome.error),
        "msg": message,
        **outcome.result,
    }
