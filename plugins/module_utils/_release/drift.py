"""Reads how a release's live objects have come to differ from what it states."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TypeVar

from .._chart.chart import ChartObject
from .._chart.manifests import Manifest, mapping_at
from .._chart.redaction import Redactor
from .._core.cache import Cache
from .._core.errors import ServiceError
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.parallel import parallel_map
from .._core.report import is_accepted
from .._core.text import join_names, one_line, sentence
from .._core.values import Json, JsonView
from .._helm.spec import ReleaseSpec
from .._kube import kinds
from .._kube.records import helm_release
from .changes import Objects, by_name, name_of
from .differences import Difference, as_stored, differences, label, with_values
from .managers import is_controllers, programs_of
from .mending import Mending, plan_mending
from .target import Target

CODES = {
    "release_drifted": """
        A warning: someone has changed or deleted what the release states, and it was left so. Either `drift` is `warn`,
        or it cannot be undone now. To keep an object as it is, ignore this code for it.
    """,
    "live_conflict": """
        The chart is valid, but someone has added a field to the live object that rules out one which the chart now
        states, such as a variable's `value` beside its `valueFrom`. `force_conflicts` removes that field.
    """,
}
_READ_SECONDS = 10.0
T = TypeVar("T")


@dataclass(frozen=True)
class Drifted:
    """Holds an object that has drifted. It has no `mending` if it was deleted."""

    obj: ChartObject
    mending: Mending | None = None
    # Set for one that is on its way out, and to the other release for one that was taken over.
    is_going: bool = False
    owner: str = ""

    @property
    def is_repairable(self) -> bool:
        """Whether the API server is known to have nothing against that."""
        if self.is_going or self.owner:
            return False
        return not self.mending.refusal if self.mending else self.obj.resource is not None


@dataclass(frozen=True)
class Drift:
    """Holds the objects that have drifted, and why some could not be compared."""

    found: Sequence[Drifted] = ()
    skipped: str = ""
    redact: Callable[[str], str] = field(default=str, repr=False)

    def as_live(self, stated: Objects) -> Objects:
        """Return the stated objects with what has happened to them, for a diff."""
        shown = dict(stated)
        for each in (each for each in self.found if not each.is_going and not each.owner):
            content = shown.pop(name_of(each.obj.manifest), None)
            if content and each.mending:
                values = ((x.path, x.live, x.index) for x in each.mending.differences)
                shown[name_of(each.obj.manifest)] = with_values(as_stored(content), values)
        return shown

    def finding(self, drifted: Drifted) -> Finding:
        """Return the warning for an object that is left as it is."""
        message, remedy = "It was deleted.", "Set drift to repair, which is the default."
        if mending := drifted.mending:
            who = join_names(x.name for each in mending.differences if each.live is not None for x in each.managers)
            message = f"{who or 'Someone'} has changed {join_names(label(x.path) for x in mending.differences)}."
            if mending.refusal:
                message += f" That cannot be undone: {sentence(one_line(self.redact(mending.refusal)))}"
                remedy = "State the live value in the release, or ignore this code for the object."
        elif drifted.is_going:
            message, remedy = "It is being deleted.", "Run this again once it is gone. eks_doctor says what holds it."
        elif drifted.owner:
            message, remedy = f"Release {drifted.owner} has taken it over.", "Take it out of one of the two."
        elif not drifted.is_repairable:
            message, remedy = "It is gone, as the cluster no longer serves its kind.", "Install its definition again."
        return Finding("release_drifted", WARNING, drifted.obj.ref, message, remedy)


class DriftReader:
    """Reads each live object of a release once. An object for which `release_drifted` is ignored has no drift."""

    def __init__(self, target: Target, spec: ReleaseSpec) -> None:
        self._target, self._spec, self._cache = target, spec, Cache(target.kube.deadline.clock)
        self._unread: dict[str, str] = {}

    def read(self, manifests: Sequence[Manifest], rendered_anew: Callable[[], Sequence[Manifest]]) -> Drift:
        """Compare with the last revision. `rendered_anew` is asked only about a Secret whose value has changed."""
        programs = programs_of(manifests)

        def of_object(obj: ChartObject) -> Drifted | None:
            live = self._live(obj)
            if live is None:
                return None if _runs_once(obj) else Drifted(obj)
            owner = helm_release(live["metadata"])
            if "deletionTimestamp" in live["metadata"] or owner not in ("", self._spec.ref):
                return Drifted(obj, None, "deletionTimestamp" in live["metadata"], owner)
            found = [each for each in self._differences(obj, live) if not self._is_controllers(obj, each, programs)]
            if obj.kind == "Secret" and any(each.live and each.path[0] == "data" for each in found):
                # A password that the chart draws, or takes from the live Secret, is not one that it states.
                anew = as_stored(by_name(rendered_anew()).get(name_of(obj.manifest)) or obj.content)
                drawn = {
                    key
                    for key, value in as_stored(obj.content)["data"].items()
                    if mapping_at(anew, "data").get(key) != value
                }
                found = [each for each in found if not (each.live and each.path[-1] in drawn)]
            mending = plan_mending(self._target.kube, obj, live, found) if found else None
            return Drifted(obj, mending) if mending and mending.differences else None

        found = [each for each in self._each(manifests, of_object) if each]
        skipped = f"{join_names(self._unread)} could not be compared. {min(self._unread.values(), default='')}"
        return Drift(found, skipped if self._unread else "", Redactor(manifests))

    def only_drift_conflicts(self, wanted: Sequence[Manifest], drift: Drift) -> bool:
        """Return whether an apply would take fields from others, and only such as have drifted."""
        drifted = {(x.obj.ref, each.path) for x in drift.found if x.mending for each in x.mending.differences}

        def taken(obj: ChartObject) -> list[bool]:
            found = self._differences(obj, self._live(obj))
            return [(obj.ref, each.path) in drifted for each in found if each.live is not None and each.managers]

        answers = [each for found in self._each(wanted, taken, ignored=True) for each in found or ()] if drifted else []
        return bool(drifted) and all(answers)

    def clashes(self, wanted: Sequence[Manifest]) -> list[Mending]:
        """Return what must go from live objects, as it rules out a field that the chart states."""

        def of_object(obj: ChartObject) -> Mending | None:
            live = self._live(obj)
            found = [each for each in self._differences(obj, live) if each.added and len(each.path) > 1]
            return plan_mending(self._target.kube, obj, live, found) if live and found else None

        return [each for each in self._each(wanted, of_object, ignored=True) if each and each.displaced]

    def _each(
        self, manifests: Iterable[Manifest], read: Callable[[ChartObject], T], *, ignored: bool = False
    ) -> list[T | None]:
        def attempt(obj: ChartObject) -> T | None:
            try:
                return read(obj)
            except ServiceError as error:
                self._unread[obj.ref] = str(error)
                return None

        def is_left(obj: ChartObject) -> bool:
            return not ignored and is_accepted(Finding("release_drifted", WARNING, obj.ref, "", ""), self._spec.ignore)

        try:
            objects = self._target.locate(
                [x for x in manifests if not x.hooks and not x.from_crds], self._spec.namespace
            )
        except ServiceError as error:
            self._unread["Its objects"] = str(error)
            return []
        return parallel_map(attempt, [obj for obj in objects if not is_left(obj)])

    def _live(self, obj: ChartObject) -> Json | None:
        kube = self._target.kube.until(self._target.kube.deadline.within(_READ_SECONDS))
        return self._cache.get(obj.path, inf, lambda: kube.find(obj.path)) if obj.resource else None

    def _differences(self, obj: ChartObject, live: JsonView | None) -> list[Difference]:
        """An object that is on its way out, or that another release has taken over, has none."""
        if live is None or "deletionTimestamp" in live["metadata"]:
            return []
        is_others = helm_release(live["metadata"]) not in ("", self._spec.ref) and not self._spec.take_ownership
        return [] if is_others else differences(obj.content, live)

    def _is_controllers(self, obj: ChartObject, difference: Difference, programs: frozenset[str]) -> bool:
        if is_controllers(difference, self._live(obj) or {}, programs):
            return True
        if difference.path != ("spec", "replicas"):
            return False
        scalers = self._target.kube.items(
            kinds.AUTOSCALERS.path(obj.namespace), lambda raw: raw["spec"]["scaleTargetRef"]
        )
        return any((each["kind"], each["name"]) == (obj.kind, obj.name) for each in scalers)


def _runs_once(obj: ChartObject) -> bool:
    """To make a finished Job anew would be to run it again."""
    ends = mapping_at(obj.content, "spec").get("restartPolicy", "Always") != "Always"
    return obj.manifest.built_in and (obj.kind == "Job" or (obj.kind == "Pod" and ends))


def clash_finding(mending: Mending) -> Finding:
    """Return the error for a field that stands in the chart's way."""
    causes = [each for each in mending.differences if set(each.added) & set(mending.displaced)]
    who = join_names(manager.name for each in causes for manager in each.managers)
    message = (
        f"The chart is valid, but the live object is in its way: {who} has set "
        f"{join_names(map(label, mending.displaced))}, which rules out {join_names(label(x.path) for x in causes)}."
    )
    return Finding(
        "live_conflict", ERROR, mending.obj.ref, message, "To remove it, set force_conflicts to true.", PERMANENT
    )
