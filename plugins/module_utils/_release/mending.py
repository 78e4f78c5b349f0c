"""Sets fields of a live object back in helm's name, and makes a deleted one anew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._chart.chart import ChartObject
from .._core.values import Json, JsonView, laid_over
from .._core.wait import retry
from .._core.writes import Write
from .._kube.client import KubeClient
from .._kube.errors import KubeConflict, KubeError
from .differences import HELM, Difference, Path, value_at, with_values
from .losses import LOSSES

MEND = Write(
    ("PATCH *",),
    "`drift: repair`, `force_conflicts`",
    "A field that the release states gets its value back. What someone has added goes only if it rules that field out.",
    LOSSES,
)
APPLY = {"Content-Type": "application/apply-patch+yaml"}
_JSON_PATCH = {"Content-Type": "application/json-patch+json"}
_INVALID, _CONFLICT_SECONDS = 422, 10.0


@dataclass(frozen=True)
class Mending:
    """Holds the fields of one object that would change."""

    obj: ChartObject
    differences: tuple[Difference, ...] = ()
    # What others have added, and has to go for that.
    displaced: tuple[Path, ...] = ()
    # The API server's words, if it will not have it.
    refusal: str = field(default="", repr=False)

    def applied_to(self, live: JsonView) -> Json:
        """Return the live object as it would be."""
        removed = ((path, None, 0) for path in self.displaced)
        return with_values(live, [*removed, *((each.path, each.stated, each.index) for each in self.differences)])


def plan_mending(kube: KubeClient, obj: ChartObject, live: JsonView, found: Sequence[Difference]) -> Mending:
    """Dry-run the change. A field that comes out as it is now, because it is dropped or rewritten, is left out."""
    added = tuple(dict.fromkeys(path for each in found for path in each.added))
    refusal = ""
    # Only the API server knows which fields rule each other out.
    for displaced in ((), added) if added else ((),):
        try:
            after = _patch(kube, Mending(obj, tuple(found), displaced), live, dry=True)
        except KubeError as error:
            if error.status in (401, 403) and "admission" not in error.detail.lower():
                raise
            refusal = refusal or error.detail
            if error.status != _INVALID:
                break
        else:
            changing = tuple(each for each in found if value_at(after, each.path) != each.live)
            return Mending(obj, changing, _needed(kube, Mending(obj, changing, displaced), live))
    # The API server drops a false or a zero from many fields.
    return Mending(obj, tuple(each for each in found if each.stated or each.live is not None), refusal=refusal)


def _needed(kube: KubeClient, mending: Mending, live: JsonView) -> tuple[Path, ...]:
    """Return only those of the displaced fields that the API server will not have beside the stated ones."""
    needed = mending.displaced
    for path in mending.displaced if mending.displaced[1:] else ():
        fewer = tuple(each for each in needed if each != path)
        try:
            _patch(kube, Mending(mending.obj, mending.differences, fewer), live, dry=True)
            needed = fewer
        except KubeError:
            continue
    return needed


def mend(kube: KubeClient, mending: Mending, *, server_side: bool) -> None:
    """Make the change. Under a server-side apply, the fields count as applied, or helm would conflict with them."""
    path = mending.obj.path

    def patience(error: Exception) -> float:
        return _CONFLICT_SECONDS if isinstance(error, KubeConflict) else 0.0

    retry(lambda: _patch(kube, mending, kube.get(path), dry=False), kube.deadline, patience)
    if server_side:
        retry(lambda: _count_as_applied(kube, path), kube.deadline, patience)


def _patch(kube: KubeClient, mending: Mending, live: JsonView, *, dry: bool) -> Json:
    """A real write holds only for the version that was read."""
    wanted, path = mending.applied_to(live), mending.obj.path
    parts = [(f"/{key}", wanted.get(key), live.get(key)) for key in {**live, **wanted} if key != "metadata"]
    parts += [(f"/metadata/{x}", wanted["metadata"].get(x), live["metadata"].get(x)) for x in ("labels", "annotations")]
    patch = [
        {"op": "remove", "path": at} if value is None else {"op": "add", "path": at, "value": value}
        for at, value, old in parts
        if value != old
    ]
    if dry:
        return kube.dry_run("PATCH", path, patch, _JSON_PATCH, fieldManager=HELM)
    patch.append({"op": "add", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]})
    return kube.request("PATCH", path, patch, query={"fieldManager": HELM}, headers=_JSON_PATCH)


def _count_as_applied(kube: KubeClient, path: str) -> None:
    metadata = kube.get(path)["metadata"]
    entries = metadata.get("managedFields") or []
    own = [each for each in entries if each.get("manager") == HELM and not each.get("subresource")]
    if updates := [each for each in own if each["operation"] == "Update"]:
        fields: Json = {}
        for each in own:
            fields = laid_over(fields, each["fieldsV1"])
        merged = [
            *(each for each in entries if each not in own),
            {**updates[-1], "operation": "Apply", "fieldsV1": fields},
        ]
        kube.patch(path, {"metadata": {"managedFields": merged, "resourceVersion": metadata["resourceVersion"]}})


def make_anew(kube: KubeClient, obj: ChartObject, body: JsonView, *, server_side: bool) -> None:
    """Create an object as helm did."""
    if server_side:
        kube.request("PATCH", obj.path, dict(body), query={"fieldManager": HELM}, headers=APPLY)
    else:
        kube.request("POST", obj.collection(obj.namespace), dict(body), query={"fieldManager": HELM})
