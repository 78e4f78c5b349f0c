"""What eks_vpc does, and the prediction of it that the role's preflight uses.

EC2 has no lock and no unique names, so two runs at once can each make a VPC. The one that is behind then deletes its
own, and joins the other.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.driver import converge
from .._core.errors import NodereadyError
from .._core.report import Ignore
from .._core.text import did_you_mean
from .._core.values import Json
from .._core.wait import AWS_POLL_SECONDS, Pending, wait_for
from .._core.writes import Clearance, judge
from .preflight import CHANGE_NETWORK, change_checks
from .reader import network_names
from .resource import AbsentNetwork, AbsentTwin, PresentNetwork
from .spec import VpcSpec, network_name, parse_vpc

_MOST_PLANS = 5
# For how long a network must stand still before another run counts as done with it, or killed.
_QUIET_SECONDS = 3.0


def manage_vpc(params: Json, context: Context) -> Json:
    """Converge the network that the options describe."""
    results: list[Json] = []
    try:
        if params["state"] == "absent":
            name = network_name(params["name"])
            aws = connect_aws(params, context, f"Network {name}")
            _delete(aws, name, params["ignore"], results, wait=params["wait"])
        else:
            wanted = parse_vpc(params)
            _make(
                connect_aws(params, context, f"Network {wanted.name}"),
                wanted,
                params["ignore"],
                results,
                wait=params["wait"],
            )
    except NodereadyError as error:
        error.result = _combined([*results, error.result]) if results else error.result
        raise
    return _combined(results)


def _make(aws: Aws, wanted: VpcSpec, ignore: Ignore, results: list[Json], *, wait: bool) -> None:
    for _attempt in range(_MOST_PLANS):
        network = PresentNetwork(aws, wanted, wait=wait)
        try:
            results.append(converge(aws.context, network, partial(_preflight, aws, ignore), wait=wait))
        except NodereadyError as error:
            if not network.disturbed:
                raise
            results.append(error.result)
            results += _delete_twins(aws, wanted.name, [network.vpc_id])
        if not network.disturbed:
            results += _delete_twins(aws, wanted.name, network.twins)
            return
        _wait_for_others(aws, wanted)
    raise NodereadyError(f"Something else keeps changing network {wanted.name}. Run again when that has ended.")


def _wait_for_others(aws: Aws, wanted: VpcSpec) -> None:
    """Return once nothing is left to do, or what is left has stopped changing."""
    context = aws.context
    last: list[str] = []
    quiet = context.deadline.anew(_QUIET_SECONDS)

    def poll() -> Pending | None:
        nonlocal last, quiet
        lacking = Convergence(context, PresentNetwork(aws, wanted)).plan.lines
        if lacking != last:
            last, quiet = lacking, context.deadline.anew(_QUIET_SECONDS)
        return (
            Pending(f"network {wanted.name}: another run is at work on it") if lacking and not quiet.expired else None
        )

    wait_for(f"network {wanted.name}", poll, context.deadline, interval=AWS_POLL_SECONDS, progress=context.progress)


def _delete(aws: Aws, name: str, ignore: Ignore, results: list[Json], *, wait: bool) -> None:
    network = AbsentNetwork(aws, name, ignore, wait=wait)
    results.append(result := converge(aws.context, network, wait=wait))
    results += _delete_twins(aws, name, network.twins if wait else [], last=True)
    if "vpc_id" not in result:
        result["msg"] = f"There is no network {name} in {aws.region}, so none was deleted."
        with suppress(NodereadyError):
            result["msg"] += did_you_mean(name, network_names(aws) - {name})


def _delete_twins(aws: Aws, name: str, ids: list[str], *, last: bool = False) -> list[Json]:
    deleted = (converge(aws.context, AbsentTwin(aws, name, each, last=last), wait=True) for each in ids)
    return [{"changed": each["changed"], "changes": each["changes"]} for each in deleted]


def _combined(results: Sequence[Json]) -> Json:
    """Return the last values, with all that was changed and found on the way."""
    combined = {key: value for each in results for key, value in each.items()}
    combined["changed"] = any(each.get("changed") for each in results)
    combined["changes"] = list(dict.fromkeys(line for each in results for line in each.get("changes", ())))
    if diffs := [each["diff"] for each in results if "diff" in each]:
        combined["diff"] = {**diffs[-1], "before": diffs[0]["before"]}
    if "findings" in combined:
        found = {(one["code"], one["object"]): one for each in results for one in each.get("findings", ())}
        combined["findings"] = list(found.values())
    return combined


def predict_vpc(aws: Aws, wanted: VpcSpec, ignore: Ignore) -> Convergence[PresentNetwork]:
    """Return what exists and what eks_vpc would do, or raise what it would refuse."""
    planned = Convergence(aws.context, PresentNetwork(aws, wanted))
    _preflight(aws, ignore, [planned])
    return planned


def _preflight(aws: Aws, ignore: Ignore, planned: Sequence[Convergence[PresentNetwork]]) -> Clearance:
    (one,) = planned
    # What this run has sent may not show yet, and was checked before.
    checks = {} if one.sent else change_checks(aws, one.resource.wanted, one.live, one.plan)
    refusal = f"The {one.resource.subject} was not {'changed' if one.live else 'created'}."
    return judge(aws.context, [CHANGE_NETWORK], checks, ignore, refusal)
