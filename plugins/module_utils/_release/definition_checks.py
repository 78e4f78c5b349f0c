"""Looks for what changing a CustomResourceDefinition would lose."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .._chart.manifests import Manifest, mapping_at
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import counted, join_names
from .._core.values import Json, JsonView
from .._kube import kinds
from .._kube.client import FIELD_MANAGER, KubeClient
from .._kube.records import helm_release
from .cascade import Live, key_of
from .differences import HELM
from .schemas import dropped_fields, lacking, schemas, served

CODES = {
    "definition_loses_data": """
        The release would change a CustomResourceDefinition so that it lacks a version that is stored or that a release
        uses, or a field that an object uses. Kubernetes would drop that field from every object. Move them off it.
        A field of the status, or one that only holds its default, does not count.
    """,
    "definition_downgraded": """
        The chart's `crds/` holds an older CustomResourceDefinition than the one that another release, or someone else,
        has installed: it is from an earlier version of the same chart, or it lacks a version or a field. With
        `crds: skip` the release leaves all definitions as they are. Ignoring this code overwrites the definition.
    """,
}
DEFINITION_LOSSES = {
    "definition_loses_data": "stored versions, and fields in use",
    "definition_downgraded": "the newer definition of another release",
}
# Stored format: 'NAMESPACE/RELEASE CHART VERSION' of the release that last changed an object from crds/.
APPLIED_BY = "nodeready.aws/applied-by"


@dataclass
class Applier:
    """Describes the release that brings a definition."""

    ref: str
    chart: str
    version: str
    # The objects of its last revision, with those of crds/ that helm has recorded, and those that it now has.
    before: Sequence[Manifest] = field(default=(), repr=False)
    after: Sequence[Manifest] = field(default=(), repr=False)

    @property
    def mark(self) -> str:
        """The value of APPLIED_BY."""
        return f"{self.ref} {self.chart} {self.version}"


def applied_by(live: JsonView) -> tuple[str, str, str]:
    """Return the release, chart and version in a definition's mark, which holds while its schemas are as applied."""
    entries = live["metadata"].get("managedFields") or ()
    writers = {each.get("manager") for each in entries if "f:versions" in mapping_at(each, "fieldsV1", "f:spec")}
    words = mapping_at(live, "metadata", "annotations").get(APPLIED_BY, "").split()
    return (words[0], words[1], words[2]) if FIELD_MANAGER in writers and words[2:] else ("", "", "")


def downgrade(wanted: Manifest, live: JsonView, applier: Applier) -> Finding | None:
    """Return an error if the definition is older than the live one, and that is not this release's. Pure."""
    marked, chart, version = applied_by(live)
    owner, lacks = helm_release(live["metadata"]) or marked, lacking(wanted.raw, live)
    if owner == applier.ref:
        return None
    if owner == marked and chart == applier.chart and version != applier.version:
        is_older = _numbers(applier.version) < _numbers(version)
    elif owner:
        is_older = bool(lacks)
    else:
        was_ours = any(
            x.name == wanted.name and x.kind == wanted.kind and not lacking(x.raw, live) for x in applier.before
        )
        is_older = bool(lacks) and not lacking(live, wanted.raw) and not was_ours
    if not is_older:
        return None
    why = f"lacks {join_names(lacks)}" if lacks else f"is of version {applier.version}, not {version}"
    message = f"{f'Release {owner}' if owner else 'Someone else'} has installed a newer one. This chart's {why}."
    remedy = "To leave the definitions as they are, set crds to skip. Or take a newer version of the chart."
    return Finding("definition_downgraded", ERROR, _ref(wanted), message, remedy, PERMANENT)


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)[:3]]


def lost_data(kube: KubeClient, wanted: Manifest, live: JsonView, applier: Applier) -> Iterator[Finding]:
    """Yield an error for the versions and the fields in use that the definition would lose."""
    keep = " Until then, set crds to skip." if wanted.from_crds else ""
    if gone := [
        each for each in mapping_at(live, "status").get("storedVersions") or () if each not in schemas(wanted.raw)
    ]:
        message = f"It would lose the version {join_names(gone)}, in which objects may still be stored."
        remedy = (
            "Go through a version of the chart that has both, write every object anew, and take the old version out "
            f"of the definition's status.storedVersions.{keep}"
        )
    elif stranded := _stranded(kube, wanted, live, applier):
        message = f"It would stop serving a version that release {join_names(stranded)} uses, so helm could not go on."
        remedy = f"First move that to a version which stays.{keep}"
    elif users := _users(kube, wanted, live, applier):
        fields = join_names(name for names in users.values() for name in names)
        message = f"It would lose {fields}, and so would {counted(len(users), 'object')}: {join_names(users)}."
        remedy = f"Take that out of those objects first.{keep} To lose it, ignore this code."
    else:
        return
    yield Finding("definition_loses_data", ERROR, _ref(wanted), message, remedy, PERMANENT)


def _stranded(kube: KubeClient, wanted: Manifest, live: JsonView, applier: Applier) -> set[str]:
    """Return the releases that last wrote an object in a version that ends. A template goes with its own objects."""
    ending = {f"{live['spec']['group']}/{each}" for each in served(live) if each not in served(wanted.raw)}

    def release(raw: Json) -> str:
        entries = raw["metadata"].get("managedFields") or ()
        uses = any(each.get("manager") == HELM and each.get("apiVersion") in ending for each in entries)
        return helm_release(raw["metadata"]) if uses else ""

    found = (
        kube.items(kinds.custom_kind(live["spec"], served(live)[0]).path(), release, metadata_only=True)
        if ending
        else ()
    )
    return {*found} - {"", "" if wanted.from_crds else applier.ref}


def _users(kube: KubeClient, wanted: Manifest, live: JsonView, applier: Applier) -> dict[str, set[str]]:
    """Return the fields that each object would lose. What the release itself takes out of its own is no loss."""
    namespace, users = applier.ref.partition("/")[0], dict[str, set[str]]()
    scoped = live["spec"]["scope"] == "Namespaced"

    def by_key(manifests: Sequence[Manifest]) -> dict[tuple[str, ...], JsonView]:
        keys = (key_of(each, namespace) for each in manifests)
        return {(*key[:2], key[2] if scoped else "", key[3]): x.raw for key, x in zip(keys, manifests, strict=True)}

    before, after = by_key(applier.before), by_key(applier.after)
    old, new = schemas(live), schemas(wanted.raw)
    for version in (each for each in served(live) if each in new) if lacking(wanted.raw, live) else ():
        kind, pair = kinds.custom_kind(live["spec"], version), (old[version], new[version])

        def lost(raw: Json, kind: kinds.Kind = kind, pair: tuple[JsonView, JsonView] = pair) -> tuple[str, set[str]]:
            found = Live(kind.api_version, kind.kind, raw)
            stated, staying = (dropped_fields(each.get(found.key, {}), *pair) for each in (before, after))
            return found.ref, dropped_fields(raw, *pair) - (stated - staying)

        users |= {ref: fields for ref, fields in kube.items(kind.path(), lost) if fields}
    return users


def _ref(definition: Manifest) -> str:
    return f"{definition.kind}/{definition.name}"
