"""Converges releases side by side, each after those that it waits for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from threading import BoundedSemaphore

from .._chart.chart import ChartObject
from .._chart.manifests import Manifest
from .._core.context import Context
from .._core.errors import InputError, ServiceError, as_failure
from .._core.parallel import parallel_map, start_each
from .._core.text import join_names
from .._core.values import Json
from .._helm.spec import ReleaseSpec
from .cascade import Key
from .converge import ReleaseConvergence
from .order import Member, Waits, implied_waits
from .target import Target

_MOST_AT_ONCE = 16


def read_all(context: Context, target: Target, specs: Sequence[ReleaseSpec]) -> list[ReleaseConvergence]:
    """Read and fetch every release. Raise InputError with the faults of all."""
    jobs = start_each(partial(ReleaseConvergence, context, target), specs, _MOST_AT_ONCE)
    if faults := [as_failure(raised) for job in jobs if isinstance(raised := job.exception(), Exception)]:
        raise InputError("\n".join(dict.fromkeys(map(str, faults))))
    return [job.result() for job in jobs]


def apply_all(context: Context, releases: Sequence[ReleaseConvergence], *, follows_changes: bool = False) -> list[Json]:
    """Install each after what it needs, and uninstall each before that. A failure stops only those that need it."""
    done: dict[str, Future[Json]] = {each.spec.ref: Future() for each in releases}
    slots, implied = BoundedSemaphore(_MOST_AT_ONCE), _implied(releases)

    def outcome(release: ReleaseConvergence) -> Json:
        spec, waits = release.spec, implied.get(release.spec.ref, Waits())
        needs = _needs(spec, releases)
        needed, used, met = ([done[ref].result() for ref in refs] for refs in (needs, waits.uses, waits.meets))
        if failed := [each["name"] for each in (*needed, *used) if each["failed"]]:
            message = f"Release {spec.name} was left as it is, since {join_names(failed)} failed."
            return {**release.release.result(), "ready": False, "failed": True, "msg": message}
        # Check mode can judge a release without another's webhook.
        earlier = (*needed, *used, *(() if context.check_mode else met))
        try:
            with slots:
                follows = follows_changes or any(each["changed"] for each in earlier)
                return {**release.apply(follows_changes=follows), "failed": False}
        except Exception as error:
            failure = as_failure(error)
            return {**release.release.result(), "ready": False, **failure.result, "failed": True, "msg": str(failure)}

    parallel_map(lambda release: done[release.spec.ref].set_result(outcome(release)), releases, len(releases))
    return [each.result() for each in done.values()]


def _needs(spec: ReleaseSpec, releases: Sequence[ReleaseConvergence]) -> Sequence[str]:
    return spec.needs if spec.present else [each.spec.ref for each in releases if spec.ref in each.spec.needs]


def _implied(releases: Sequence[ReleaseConvergence]) -> dict[str, Waits]:
    if not releases[1:] or all(each.is_current or not each.spec.present for each in releases):
        return {}

    def member(one: ReleaseConvergence) -> Member:
        spec, release, objects = one.spec, one.release, list[ChartObject]()
        with suppress(ServiceError):  # It is met again, and reported, in the release's own turn.
            objects += release.target.locate(one.foresee(), spec.namespace)
        return Member(
            spec.ref,
            _needs(spec, releases),
            objects,
            creates=spec.namespace if spec.create_namespace and not release.history.exists else "",
            has=_keys(each for each in release.stored if not each.hooks),
            takes=_keys(obj.manifest for obj in objects if spec.take_ownership and not one.is_current),
        )

    return implied_waits(parallel_map(member, releases, _MOST_AT_ONCE))


def _keys(manifests: Iterable[Manifest]) -> frozenset[Key]:
    """Without the namespace, which a cluster-wide object need not state."""
    return frozenset((each.group, each.kind, "", each.name) for each in manifests)
