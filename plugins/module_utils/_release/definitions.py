"""The objects in a chart's crds/, which helm only ever creates. They are applied here, before helm runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from .._chart.chart import CRD, ChartObject
from .._chart.manifests import Manifest, list_at, mapping_at
from .._core.checks import Checks
from .._core.context import Context
from .._core.errors import InputError, NodereadyError, ServiceError
from .._core.findings import Finding
from .._core.parallel import parallel_map
from .._core.text import one_line, sentence
from .._core.values import Json, JsonView, laid_over
from .._core.wait import Pending, wait_for
from .._core.writes import Write
from .._kube import kinds
from .._kube.client import FIELD_MANAGER
from .._kube.errors import KubeDenied, KubeError
from .._kube.records import helm_release
from .changes import Objects
from .definition_checks import APPLIED_BY, DEFINITION_LOSSES, Applier, applied_by, downgrade, lost_data
from .differences import differences, with_values
from .managers import is_controllers
from .mending import APPLY
from .schemas import lacking, served
from .target import Target

APPLY_DEFINITIONS = Write(
    ("PATCH *",),
    "`crds: upgrade`",
    "What the chart has in `crds/` replaces the live definitions. None is ever deleted, or rolled back.",
    DEFINITION_LOSSES,
)
_FORCED = {"fieldManager": FIELD_MANAGER, "force": "true"}
_POLL_SECONDS = 0.1
_DENIED = "The chart's definitions are left to helm, which does not upgrade them. If they are there, set crds to skip."


@dataclass(frozen=True)
class Change:
    """Holds an object of crds/ that is missing or differs."""

    obj: ChartObject
    # What is sent, the live object, and that after the change.
    body: Json = field(repr=False)
    live: Json | None = field(default=None, repr=False)
    after: Json | None = field(default=None, repr=False)
    # Why the API server will not have it.
    refusal: str = ""


class Definitions:
    """Reads and compares in its constructor. Where the caller is denied that, `skipped` says so.

    With `repairs`, the release is unchanged: nothing is taken away, and what others have applied is not reworded.
    """

    def __init__(
        self, target: Target, manifests: Sequence[Manifest], applier: Applier, *, repairs: bool = False
    ) -> None:
        self._repairs = repairs
        self._target, self._kube, self._applier, self.manifests = target, target.kube, applier, manifests
        self.changes: list[Change] = []
        self.skipped = ""
        try:
            objects = target.locate(manifests, applier.ref.partition("/")[0])
            found = parallel_map(self._change, [each for each in objects if each.resource])
            self.changes = [each for each in found if each and (not repairs or self._is_repair(each))]
        except KubeDenied as error:
            self.skipped = f"{_DENIED} {error}"

    def again(self) -> Definitions:
        """Return the same definitions, compared anew."""
        return Definitions(self._target, self.manifests, self._applier, repairs=self._repairs)

    def _change(self, obj: ChartObject) -> Change | None:
        content = {key: value for key, value in obj.manifest.raw.items() if key != "status"}
        mark = {"metadata": {"annotations": {APPLIED_BY: self._applier.mark}}}
        if (live := self._kube.find(obj.path)) is None:
            return Change(obj, laid_over(content, mark))
        found = differences(obj.content, live)
        looks_same = not found and not _differs_in_fields(content, live)
        if looks_same and self._repairs:
            return None
        # A conversion webhook's backend sets these up.
        held = (x for x in found if x.path[:2] == ("spec", "conversion") and is_controllers(x, live, ()))
        body = laid_over(with_values(content, ((each.path, each.live, 0) for each in held)), mark)
        if "caBundle" in (client := mapping_at(body, "spec", "conversion", "webhook", "clientConfig")):
            at = ("spec", "conversion", "webhook", "clientConfig")
            body = with_values(
                body, [((*at, "caBundle"), mapping_at(live, *at).get("caBundle", client["caBundle"]), 0)]
            )
        try:
            after = self._kube.dry_run("PATCH", obj.path, body, APPLY, **_FORCED)
        except KubeDenied:
            if looks_same:
                return None
            raise
        except KubeError as error:
            return Change(obj, body, live, body, sentence(one_line(error.detail)))
        # One that another release has among its templates is not taken from it for labels or wording.
        is_others = helm_release(live["metadata"]) not in ("", self._applier.ref)
        is_same = _shown(after) == _shown(live) or (is_others and not _differs_in_fields(after, live))
        return None if is_same else Change(obj, body, live, after)

    def _is_repair(self, change: Change) -> bool:
        if change.live is None:
            return True
        is_wanted = lacking(change.live, change.body) or applied_by(change.live)[0] == self._applier.ref
        return bool(is_wanted) and not change.refusal and not lacking(change.body, change.live)

    def checks(self, templated: Sequence[Manifest] = ()) -> Checks:
        """Return the check of what the changes would lose, and those of these definitions among the templates."""
        changed = [(x.obj.manifest, x.live) for x in self.changes if x.live and x.obj.kind == CRD]
        return {"definitions": partial(self._losses, changed, templated)} if changed or templated else {}

    def _losses(self, changed: list[tuple[Manifest, Json]], templated: Sequence[Manifest]) -> Iterator[Finding]:
        """A check that a failing cluster leaves unanswered is not skipped, as the write may get through."""
        try:
            found = parallel_map(lambda each: self._kube.find(kinds.DEFINITIONS.path(name=each.name)), templated)
            for wanted, live in (*changed, *((x, live) for x, live in zip(templated, found, strict=True) if live)):
                yield from filter(None, [downgrade(wanted, live, self._applier) if wanted.from_crds else None])
                yield from lost_data(self._kube, wanted, live, self._applier)
        except KubeDenied as error:
            if changed:
                self.changes, self.skipped = [], f"{_DENIED} {error}"
            raise
        except ServiceError as error:
            raise NodereadyError(f"What the change of a definition would lose could not be read. {error}") from error

    def require_valid(self) -> None:
        """Raise InputError if the API server refuses a change. Call it after `checks`, which may say why better."""
        if refused := [f"{each.obj.ref} would be refused: {each.refusal}" for each in self.changes if each.refusal]:
            raise InputError("\n".join([*refused, "To leave the definitions as they are, set crds to skip."]))

    def sides(self) -> tuple[Objects, Objects]:
        """Return the changing objects before and after, for a diff."""
        before = {each.obj.ref: _shown(each.live) for each in self.changes if each.live}
        return dict(before), {each.obj.ref: _shown(each.after or each.body) for each in self.changes}

    def apply(self, context: Context) -> None:
        """Send the changes, and wait until the API server serves the definitions."""
        for each in self.changes:
            if each.live:
                self._kube.request("PATCH", each.obj.path, each.body, query=_FORCED, headers=APPLY)
            else:
                path = each.obj.collection(each.obj.namespace)
                self._kube.request("POST", path, each.body, query={"fieldManager": FIELD_MANAGER})
        for each in (each for each in self.changes if each.obj.kind == CRD):
            poll = partial(self._served, each.obj)
            wait_for(f"{each.obj.ref} to be served", poll, context.deadline, interval=_POLL_SECONDS)

    def _served(self, obj: ChartObject) -> Pending | None:
        live = self._kube.get(obj.path)
        for condition in list_at(mapping_at(live, "status"), "conditions", dict):
            if (condition["type"], condition["status"]) == ("NamesAccepted", "False"):
                raise InputError(f"{obj.ref} is not served: {sentence(one_line(condition.get('message', '')))}")
        spec = live["spec"]
        listed = (self._kube.find(kinds.api_path(f"{spec['group']}/{version}")) or {} for version in served(live))
        is_served = all(
            any(x["name"] == spec["names"]["plural"] for x in each.get("resources") or ()) for each in listed
        )
        return None if is_served else Pending("It is not established yet.")


def _differs_in_fields(one: JsonView, other: JsonView) -> bool:
    return bool(lacking(one, other) or lacking(other, one) or served(one) != served(other))


def _shown(raw: JsonView) -> Json:
    """Return an object without what the API server and this collection add."""
    metadata = {key: raw["metadata"][key] for key in ("name", "labels") if raw["metadata"].get(key)}
    if annotations := {k: v for k, v in mapping_at(raw, "metadata", "annotations").items() if k != APPLIED_BY}:
        metadata["annotations"] = annotations
    return {**{key: value for key, value in raw.items() if key != "status"}, "metadata": metadata}
