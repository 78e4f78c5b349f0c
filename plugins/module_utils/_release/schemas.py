"""What one version of a CustomResourceDefinition has that another lacks, and what that takes from an object. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._chart.manifests import list_at, mapping_at
from .._core.values import JsonView

_OPEN = "x-kubernetes-preserve-unknown-fields"
# The API server keeps the first three itself, and a controller writes its status anew.
_NOT_STATED = ("apiVersion", "kind", "metadata", "status")


def schemas(definition: JsonView) -> dict[str, JsonView]:
    """Return the schema of each version."""
    versions = list_at(mapping_at(definition, "spec"), "versions", dict)
    return {str(each.get("name")): mapping_at(each, "schema", "openAPIV3Schema") for each in versions}


def served(definition: JsonView) -> list[str]:
    """Return the versions that are served, with the one that is stored first."""
    versions = sorted(list_at(mapping_at(definition, "spec"), "versions", dict), key=lambda x: not x.get("storage"))
    return [str(each.get("name")) for each in versions if each.get("served")]


def lacking(definition: JsonView, other: JsonView) -> list[str]:
    """Name the versions and the fields of `other` that a definition lacks."""
    own, found = schemas(definition), list[str]()
    for version, schema in schemas(other).items():
        found += _lacking(own[version], schema, "") if version in own else [f"version {version}"]
    return found


def _lacking(schema: JsonView, other: JsonView, path: str) -> Iterator[str]:
    if "enum" in schema:
        yield from (f"{path}={each}".lstrip(".") for each in other.get("enum") or () if each not in schema["enum"])
    keeps_any = schema.get(_OPEN) or schema.get("additionalProperties")
    if (other.get(_OPEN) or other.get("additionalProperties")) and not keeps_any:
        yield f"{path}.*".lstrip(".")
    inner = [
        (f".{key}", _of_key(schema, key), mapping_at(other, "properties", key))
        for key in mapping_at(other, "properties")
    ]
    inner += [
        ("", mapping_at(schema, x), mapping_at(other, x)) for x in ("items", "additionalProperties") if x in schema
    ]
    for step, own, others in inner:
        if own is None:
            yield f"{path}{step}".lstrip(".")
        elif own is not _ANYTHING:
            yield from _lacking(own, others, f"{path}{step}")


_ANYTHING: JsonView = {_OPEN: True}


def _of_key(schema: JsonView, key: str) -> JsonView | None:
    """Return the schema of one key of a mapping, or None if the API server drops that key."""
    if key in mapping_at(schema, "properties"):
        return mapping_at(schema, "properties", key)
    if mapping_at(schema, "additionalProperties"):
        return mapping_at(schema, "additionalProperties")
    is_kept = schema.get("x-kubernetes-embedded-resource") and key in _NOT_STATED[:3]
    return _ANYTHING if is_kept or schema.get(_OPEN) or schema.get("additionalProperties") is True else None


def dropped_fields(raw: JsonView, before: JsonView, after: JsonView) -> set[str]:
    """Name the fields of an object that the schema `after` drops. One that only holds its default is not in use."""
    return set(_dropped({key: value for key, value in raw.items() if key not in _NOT_STATED}, before, after, ""))


def _dropped(value: Any, before: JsonView, after: JsonView, path: str) -> Iterator[str]:
    if after is _ANYTHING:
        return
    if isinstance(value, list) and "items" in after:
        for item in value:
            yield from _dropped(item, mapping_at(before, "items"), mapping_at(after, "items"), path)
    for key, item in value.items() if isinstance(value, dict) else ():
        old, new = _of_key(before, key) or {}, _of_key(after, key)
        if new is not None:
            yield from _dropped(item, old, new, f"{path}.{key}")
        elif not _is_default(item, old):
            yield f"{path}.{key}".lstrip(".")


def _is_default(value: Any, schema: JsonView) -> bool:
    if isinstance(value, dict) and value != schema.get("default"):
        return "default" in schema and all(_is_default(x, _of_key(schema, key) or {}) for key, x in value.items())
    return bool(value == schema.get("default"))
