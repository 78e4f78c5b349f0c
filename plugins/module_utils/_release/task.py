"""What eks_release and eks_releases do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from .._aws.lookup import ClusterNotFound
from .._chart.local_inputs import check_locally
from .._chart.observe.listed import left_the_list
from .._core.checks import enforce
from .._core.codes import unknown_codes
from .._core.context import Context
from .._core.errors import InputError, NodereadyError, ServiceError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import nearest
from .._core.values import Json, text
from .._helm.program import private_folder
from .._helm.release_list import parse_releases, read_entries
from .._helm.source import update_sources
from .._helm.spec import RELEASE_OPTIONS, ReleaseSpec, parse_release
from .batch import apply_all, read_all
from .converge import ReleaseConvergence
from .release import not_gated
from .target import Target

CODES = {
    "release_renamed": """
        A purge would uninstall a release while the list has a new one of nearly the same name, or of the same name in
        another namespace. That is more often a slip than a plan. A new release with `take_ownership` is taken as meant.
    """,
}
_LIST_NAME = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)


def manage_release(params: Json, context: Context) -> Json:
    """Converge the release that the options describe."""
    specs = [parse_release({**params, "wait_timeout": None})]
    with _opened(params, context, specs) as target:
        (result,) = apply_all(context, read_all(context, target, specs)) if target else map(_unjudged, specs)
    if result.pop("failed"):
        raise NodereadyError(result.pop("msg"), **result)
    return result


def manage_releases(params: Json, context: Context) -> Json:
    """Read and fetch every listed release, converge them side by side, and then look at those that left the list."""
    name, ignore = text(params["list_name"]) or "", tuple(params["ignore"] or ())
    if name and not _LIST_NAME.fullmatch(name):
        raise InputError(f"list_name {name!r} is not valid: it takes up to 63 letters, digits, '-', '_' and '.'.")
    if params["purge"] and not name:
        raise InputError("purge needs list_name, by which the releases that this list has held are known.")
    entries = read_entries(params["releases"], "releases", purges=params["purge"])
    specs = [replace(x, listed=name) for x in parse_releases(entries, "releases", ignore)]
    for warning in unknown_codes({"ignore": [entry for spec in specs for entry in spec.ignore]}, RELEASE_OPTIONS):
        context.warn(warning)
    results, unlisted = list(map(_unjudged, specs)), []
    if specs or name:
        with _opened(params, context, specs) as target:
            if target:
                unlisted = _unlisted(context, target, name, specs, purge=params["purge"]) if name else []
                follows = params["after_changes"] and context.check_mode
                releases = read_all(context, target, specs)
                if params["purge"]:
                    enforce(context, {"purge": lambda: _renamed(releases, unlisted)}, ignore, "No release was changed.")
                results = apply_all(context, releases, follows_changes=follows)
                if params["purge"] and not any(each["failed"] for each in results):
                    results += _purge(context, target, unlisted, ignore)
    purged = results[len(specs) :]
    gone = [f"{each['namespace']}/{each['name']}" for each in purged if not each["failed"]]
    whole = {
        "changed": any(each["changed"] for each in results),
        "ready": all(each["ready"] for each in results),
        "verified": all(each["verified"] for each in results[: len(specs)]),
        "changes": [_change(each) for each in results if "action" in each],
        "diff": [diff for each in results for diff in each.pop("diff", ())],
        "releases": results[: len(specs)],
        "purged": gone,
        "unlisted": [each for each in unlisted if each not in gone],
        "findings": [finding for each in results if each["failed"] for finding in each["findings"]],
    }
    if failures := [each["msg"] for each in results if each["failed"]]:
        raise NodereadyError("\n".join(dict.fromkeys(failures)), **whole)
    return whole


@contextmanager
def _opened(params: Json, context: Context, specs: Sequence[ReleaseSpec]) -> Iterator[Target | None]:
    """Provide the cluster, or None if there is none and that is no fault."""
    check_locally(specs, params["binary_path"])
    with context.deadline.interrupts.undo_block(), private_folder() as folder:
        try:
            target = Target(params, context, folder)
        except ClusterNotFound as error:
            if not context.check_mode and any(spec.present for spec in specs):
                raise
            context.warn(f"{error} So no release was looked at.")
            yield None
        else:
            update_sources(target.helm, specs)
            yield target


def _change(result: Json) -> str:
    verb = "change" if result["action"] == "upgrade" else result["action"]
    return f"{verb} release {result['name']} in namespace {result['namespace']}"


def _unjudged(spec: ReleaseSpec) -> Json:
    names = {"name": spec.name, "namespace": spec.namespace}
    return {
        **not_gated(),
        **names,
        "ready": False,
        "status": {},
        "changed": spec.present,
        "failed": False,
        "msg": "Not judged.",
    }


def _unlisted(context: Context, target: Target, name: str, specs: Sequence[ReleaseSpec], *, purge: bool) -> list[str]:
    try:
        return left_the_list(target.kube, name, {each.ref for each in specs})
    except ServiceError as error:
        if purge:
            raise InputError(f"A purge needs the list of what exists. {error}") from None
        context.warn(f"The releases that have left the list were not looked for. {error}")
        return []


def _renamed(releases: Sequence[ReleaseConvergence], going: Sequence[str]) -> Iterator[Finding]:
    """Yield an error for each new release whose name is close to that of one that would be purged."""
    by_name = {ref.partition("/")[2]: ref for ref in going}
    for spec in (x.spec for x in releases if x.spec.present and not x.release.history.exists):
        if not spec.take_ownership and (name := nearest(spec.name, by_name)):
            message = f"It would be purged, while the list has a new release {spec.ref}."
            remedy = "Correct the name or the namespace. If that is meant, ignore this code for it."
            yield Finding("release_renamed", ERROR, f"Release/{by_name[name]}", message, remedy, PERMANENT)


def _purge(context: Context, target: Target, refs: Sequence[str], ignore: tuple[Json, ...]) -> list[Json]:
    """Uninstall one at a time and the youngest first, as it came after those that it needs. A failure ends that."""
    specs = [ReleaseSpec(ref.split("/")[1], ref.split("/")[0], present=False, ignore=ignore) for ref in refs]
    releases, results = read_all(context, target, specs), list[Json]()
    releases.sort(key=lambda each: each.release.history.first_deployed, reverse=True)
    for each in releases:
        results += apply_all(context, [each])
        if results[-1]["failed"]:
            break
    return results
