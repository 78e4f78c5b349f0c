"""Where a live object differs from what a chart states, and who has made it so. Pure.

Kubernetes records who last set each field. A field that is still helm's was changed on its way in, by the API server or
by a webhook, and is no difference.
"""

from __future__ import annotations

import base64
import copy
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._chart.manifests import mapping_at
from .._core.values import Json, JsonView

HELM = "helm"
# The key of a mapping, or the fields that identify an item of a list.
Step = str | tuple[tuple[str, Any], ...]
Path = tuple[Step, ...]
_KEY_DEFAULTS = {"protocol": "TCP"}


class Manager(NamedTuple):
    """Names a client that has set a field, and the subresource through which it did."""

    name: str
    subresource: str = ""


_Owners = list[tuple[Manager, JsonView]]


@dataclass(frozen=True)
class Difference:
    """Holds one stated field that has another value, or is gone."""

    path: Path
    stated: Any = field(repr=False)
    # None if it is gone.
    live: Any = field(repr=False)
    # Who has set it, or for a field that is gone, what stands beside it.
    managers: frozenset[Manager] = frozenset()
    # For a field that is gone: what others have added beside it, which may rule it out.
    added: tuple[Path, ...] = ()
    # For an item that is gone: its place in the stated list.
    index: int = 0


def label(path: Path) -> str:
    """Return a path as messages show it, such as spec.containers[web].image."""
    steps = (f".{x}" if isinstance(x, str) else f"[{','.join(str(value) for _key, value in x)}]" for x in path)
    return "".join(steps).lstrip(".")


def as_stored(content: JsonView) -> Json:
    """Return an object with a Secret's stringData as the API server keeps it."""
    if content["kind"] != "Secret" or not mapping_at(content, "stringData"):
        return dict(content)
    texts = mapping_at(content, "stringData").items()
    data = {key: base64.b64encode(str(text).encode(errors="replace")).decode() for key, text in texts}
    rest = {key: value for key, value in content.items() if key != "stringData"}
    return {**rest, "data": {**mapping_at(content, "data"), **data}}


def differences(content: JsonView, live: JsonView) -> list[Difference]:
    """Return the differences of an object that has no nulls. An empty text is for others to fill in."""
    metadata = {key: mapping_at(content, "metadata", key) for key in ("labels", "annotations")}
    stated = {key: value for key, value in as_stored(content).items() if key not in ("apiVersion", "kind", "status")}
    owners = [
        (Manager(each.get("manager", ""), each.get("subresource", "")), each["fieldsV1"])
        for each in live["metadata"].get("managedFields") or ()
        if each.get("fieldsV1")
    ]
    return list(_walk({**stated, "metadata": metadata}, live, owners, ()))


def _walk(stated: Any, live: Any, owners: _Owners, path: Path) -> Iterator[Difference]:
    if stated in (None, "", {}) or stated == live or (stated == [] and not owners):
        return
    names = {name for _manager, fields in owners for name in fields}
    keyed = next((json.loads(name[2:]) for name in sorted(names) if name.startswith("k:")), None)
    if isinstance(stated, dict) and isinstance(live, dict):
        yield from _of_parts(stated, live, owners, path)
    elif keyed and isinstance(stated, list) and isinstance(live, list):
        yield from _of_parts(_by_key(stated, keyed), _by_key(live, keyed), owners, path, _repeated(stated, keyed))
    elif any(name.startswith("v:") for name in names) and isinstance(stated, list) and isinstance(live, list):
        if lacking := [each for each in stated if each not in live]:
            yield Difference(path, [*live, *lacking], live)
    elif not _covers(stated, live) and not _is_helms(owners):
        yield Difference(path, stated, live, frozenset(manager for manager, _fields in owners))


def _of_parts(
    stated: dict[Any, Any], live: dict[Any, Any], owners: _Owners, path: Path, unclear: Iterable[Step] = ()
) -> Iterator[Difference]:
    """Compare the keys of a mapping, or the items of a list by their keys."""
    beneath = [(manager, _children(fields)) for manager, fields in owners]

    def of(step: Step, *, inherited: bool = False) -> _Owners:
        # One who owns a mapping as a whole has no fields listed beneath it.
        return [(who, found.get(step, {})) for who, found in beneath if step in found or (inherited and not found)]

    for index, (step, value) in enumerate(stated.items()):
        if step in unclear or (live.get(step) is None and _is_empty(value)):
            continue
        if live.get(step) is not None:
            yield from _walk(value, live[step], of(step) or of(step, inherited=True), (*path, step))
        elif not _is_helms(of(step)):
            others = {each: found for each in live if each not in stated and (found := of(each))}
            added = [each for each, found in others.items() if not _is_helms(found)]
            managers = frozenset(manager for each in added for manager, _fields in others[each])
            yield Difference((*path, step), value, None, managers, tuple((*path, each) for each in added), index)


def _children(fields: JsonView) -> dict[Step, JsonView]:
    return {
        name[2:] if name[0] == "f" else _step(json.loads(name[2:]), json.loads(name[2:])): inner
        for name, inner in fields.items()
        if name[0] in "fk"
    }


def _step(item: Any, keys: Iterable[str]) -> Step:
    known = {**_KEY_DEFAULTS, **item} if isinstance(item, dict) else {}
    return tuple((key, known.get(key) if isinstance(known.get(key), (str, int)) else None) for key in sorted(keys))


def _by_key(items: list[Any], keys: Iterable[str]) -> dict[Step, Any]:
    return {_step(each, keys): each for each in items}


def _repeated(items: list[Any], keys: Iterable[str]) -> set[Step]:
    """Return the items that cannot be told apart, or whose key the API server fills in."""
    counts = Counter(_step(each, keys) for each in items)
    return {step for step, count in counts.items() if count > 1 or any(x[1] is None for x in step)}


def _is_helms(owners: _Owners) -> bool:
    return any(manager.name == HELM for manager, _fields in owners)


def _is_empty(value: Any) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else value in (None, "", [])


def _covers(stated: Any, live: Any) -> bool:
    """Return whether a value that is owned as a whole has all that is stated, with any defaults on top."""
    if isinstance(stated, dict) and isinstance(live, dict):
        return all(_is_empty(value) or _covers(value, live.get(key)) for key, value in stated.items())
    if isinstance(stated, list) and isinstance(live, list):
        return len(stated) == len(live) and all(map(_covers, stated, live))
    return bool(stated == live or (not stated and live is None))


def value_at(raw: Any, path: Path) -> Any:
    """Return what an object holds at a path, or None."""
    for step in path:
        if isinstance(step, str):
            raw = raw.get(step) if isinstance(raw, dict) else None
        else:
            raw = next((each for each in raw if _is_item(each, step)), None) if isinstance(raw, list) else None
    return raw


def with_values(raw: JsonView, values: Iterable[tuple[Path, Any, int]]) -> Json:
    """Return a copy with each path set to its value, or removed for None. A new item goes in at its index."""
    changed = copy.deepcopy(dict(raw))
    for (*above, step), value, index in values:
        holder = value_at(changed, tuple(above))
        if isinstance(holder, list):
            holder[:] = [each for each in holder if not _is_item(each, step)]
            holder[index:index] = [] if value is None else [value]
        elif isinstance(holder, dict) and value is None:
            holder.pop(step, None)
        elif isinstance(holder, dict):
            holder[step] = value
    return changed


def _is_item(item: Any, step: Step) -> bool:
    return not isinstance(step, str) and _step(item, dict(step)) == step
