"""What an upgrade would change in a release, and how `--diff` shows that. Pure."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._chart.manifests import Manifest, mapping_at
from .._core.secrets import MASK, scrub, scrubbed
from .._core.values import Json, JsonView
from .._core.yaml_writer import dump
from .differences import as_stored

# A shorter value would star out ordinary words.
_SHORTEST = 6
_OF_ANY_SECRET = ("apiVersion", "kind", "metadata", "type", "immutable")
Objects = dict[str, JsonView]


def by_name(manifests: Iterable[Manifest]) -> Objects:
    """Return the objects by kind, stated namespace and name. Helm's record holds none from crds/."""
    return {name_of(each): each.raw for each in manifests if not each.from_crds}


def name_of(manifest: Manifest) -> str:
    """Return an object's kind, stated namespace and name."""
    return "/".join(filter(None, (manifest.kind, manifest.metadata.get("namespace"), manifest.name)))


def differing(one: Objects, other: Objects) -> set[str]:
    """Return the names of the objects that only one side has, or that differ."""
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}


def same_but_for_chance(stored: Any, first: Any, second: Any) -> bool:
    """Return whether what is stored differs from two renderings only in lines in which they differ from each other."""
    sides = (stored, first, second)
    if first == second:
        return bool(stored == first)
    if all(isinstance(each, str) and "\n" in each.strip() for each in sides):
        return same_but_for_chance(*(each.splitlines() for each in sides))
    if all(isinstance(each, Mapping) for each in sides):
        return stored.keys() == first.keys() == second.keys() and all(
            same_but_for_chance(stored[key], first[key], second[key]) for key in first
        )
    if all(isinstance(each, list) for each in sides) and len(first) == len(second):
        return len(stored) == len(first) and all(map(same_but_for_chance, *sides))
    return type(stored) is type(first)


def same_inputs(stored: JsonView, planned: JsonView) -> bool:
    """Return whether two of helm's records have the same values and chart. They do not hold subcharts."""

    def inputs(record: JsonView) -> list[Any]:
        chart = mapping_at(record, "chart")
        files = {each["name"]: each["data"] for key in ("templates", "files") for each in chart.get(key) or ()}
        metadata = [mapping_at(chart, "metadata").get(key) for key in ("name", "version", "appVersion")]
        return [record.get("config") or {}, chart.get("values") or {}, metadata, files]

    return bool(stored and planned) and inputs(stored) == inputs(planned)


def diffs(release: str, before: Objects, after: Objects) -> list[Json]:
    """Return a diff for each object that changes. No value of a Secret is in it, wherever the chart has put one."""
    before = {name: as_stored(raw) for name, raw in before.items()}
    after = {name: as_stored(raw) for name, raw in after.items()}
    values = sorted(
        {value for side in (before, after) for raw in side.values() for value in _secret_values(raw)},
        key=len,
        reverse=True,
    )

    def shown(raw: JsonView | None, other: JsonView | None, changed: str) -> str:
        if raw and raw["kind"] == "Secret":
            old, data = mapping_at(other or {}, "data"), mapping_at(raw, "data")
            hidden = {name: MASK if old.get(name, value) == value else changed for name, value in data.items()}
            # Any other key may be `data`, misspelt.
            raw = {**raw, **{key: hidden if key == "data" else MASK for key in raw if key not in _OF_ANY_SECRET}}
        return dump(scrubbed(_masked(raw, values))).decode() if raw else ""

    return [
        {
            "before_header": f"release {release}: {name}",
            "after_header": f"release {release}: {name}",
            "before": shown(before.get(name), None, MASK),
            "after": shown(after.get(name), before.get(name), f"{MASK} (changed)"),
        }
        for name in sorted(differing(before, after))
    ]


def _secret_values(raw: JsonView) -> Iterator[str]:
    if raw["kind"] == "Secret":
        values = [str(each) for key in ("data", "stringData") for each in mapping_at(raw, key).values()]
        for encoded in mapping_at(raw, "data").values():
            with contextlib.suppress(TypeError, ValueError):
                values.append(base64.b64decode(encoded).decode())
        yield from (value.strip() for value in values if len(value.strip()) >= _SHORTEST)


def _masked(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, secrets) for item in value]
    for secret in secrets if isinstance(value, str) else ():
        value = value.replace(secret, MASK)
    return value


def earlier_secrets(before: object, after: object, *, within: bool = False) -> Iterator[object]:
    """Yield each old value whose place now holds a secret, or has one `within`. Nothing else shows that it was one."""
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in before.keys() & after.keys():
            yield from earlier_secrets(before[key], after[key], within=within)
    elif isinstance(before, list) and isinstance(after, list):
        for old, new in zip(before, after, strict=False):
            yield from earlier_secrets(old, new, within=within)
    elif isinstance(before, str) and isinstance(after, str) and before != after:
        masked = scrub(after, parts=False)
        yield from {*before.splitlines()} - {*after.splitlines()} if within and masked != after else ()
        yield from [before] if masked == MASK else ()
