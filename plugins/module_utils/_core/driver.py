"""Converges resources: plans them all, checks them all, and only then writes. It owns check mode and `changed`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from .context import Context
from .convergence import Convergence
from .errors import InputError, NodereadyError, ServiceError, as_failure
from .parallel import parallel_map, start_each
from .resource import Resource
from .values import Json
from .writes import Clearance

R = TypeVar("R", bound=Resource[Any])
# Judges the plans before any write. It raises InputError to refuse them all.
Preflight = Callable[[Sequence[Convergence[R]]], Clearance]

_MOST_AT_ONCE = 32


def converge(context: Context, resource: R, preflight: Preflight[R] | None = None, *, wait: bool = False) -> Json:
    """Converge one resource and return the task's result. A failure carries the same values."""
    return _converge(context, [resource], preflight, wait, lambda results: results[0])


def converge_all(context: Context, resources: Sequence[R], preflight: Preflight[R], key: str, *, wait: bool) -> Json:
    """Converge resources side by side, and return their results as a list under `key`. One failure stops no other."""

    def combine(results: list[Json]) -> Json:
        diffs = [result.pop("diff") for result in results if "diff" in result]
        return {key: results, "diff": diffs}

    return _converge(context, resources, preflight, wait, combine)


def predict(context: Context, resources: Sequence[R], preflight: Preflight[R] | None = None) -> list[str]:
    """Return a line for each resource that would change, or raise with all that would be refused. Write nothing.

    One that cannot be read is left out, with a warning.
    """
    return [line for _resource, line in predict_each(context, resources, preflight)]


def predict_each(context: Context, resources: Sequence[R], preflight: Preflight[R] | None) -> list[tuple[R, str]]:
    """Return the lines of `predict`, each with its resource."""
    planned = _plan(context, resources, preflight, skip_unreadable=True)[0]
    return [(each.resource, each.resource.summary(each.live, each.plan)) for each in planned if each.plan.steps]


def _converge(
    context: Context,
    resources: Sequence[R],
    preflight: Preflight[R] | None,
    wait: bool,
    combine: Callable[[list[Json]], Json],
) -> Json:
    """Plan, check and apply. Return the results as `combine` shapes them, or raise every failure with them."""
    planned, clearance = _plan(context, resources, preflight, skip_unreadable=False)

    def apply(one: Convergence[R]) -> NodereadyError | None:
        try:
            one.apply(clearance, lambda: preflight([one]) if preflight else clearance, wait=wait)
        except Exception as error:
            return as_failure(error)
        return None

    failures: list[NodereadyError] = []
    try:
        failures += filter(None, parallel_map(apply, [] if context.check_mode else planned, _MOST_AT_ONCE))
    except NodereadyError as interrupted:
        failures.append(interrupted)
    result = {
        "changed": any(each.changed for each in planned),
        **({"findings": clearance.report.findings_result()} if preflight else {}),
        **combine([each.result() for each in planned]),
    }
    if failures:
        details = {name: value for failure in failures for name, value in failure.result.items()}
        raise NodereadyError(" ".join(map(str, failures)), **{**result, **details})
    return result


def _plan(
    context: Context, resources: Sequence[R], preflight: Preflight[R] | None, *, skip_unreadable: bool
) -> tuple[list[Convergence[R]], Clearance]:
    """Return the plans and the preflight's clearance, or raise with every refusal of both."""
    planned, refusals = [], []
    for resource, job in zip(resources, start_each(partial(Convergence, context), resources), strict=True):
        try:
            planned.append(job.result())
        except InputError as error:
            refusals.append(error)
        except ServiceError as error:
            if not skip_unreadable:
                raise
            context.warn(f"The check of {resource.subject} was skipped. {error}")
    clearance = Clearance()
    try:
        clearance = preflight(planned) if preflight and planned else clearance
    except InputError as error:
        refusals.append(error)
    if refusals:
        findings = clearance.report.findings_result()
        findings += [finding for error in refusals for finding in error.result.get("findings", ())]
        raise InputError("\n".join(dict.fromkeys(map(str, refusals))), findings=findings)
    return planned, clearance
