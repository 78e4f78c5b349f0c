"""Differences between wanted and live tags or labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ._errors import InputError

# Keys that AWS, eksctl or this collection rely on. They are never purged.
OWNED_PREFIXES = ("aws:", "eks:", "eks.amazonaws.com/", "alpha.eksctl.io/", "eksctl.", "nodeready.aws/")


@dataclass(frozen=True)
class MapChange:
    put: dict[str, str]
    remove: list[str]

    def __bool__(self) -> bool:
        return bool(self.put or self.remove)

    def applied_to(self, live: Mapping[str, str]) -> dict[str, str]:
        return {key: value for key, value in {**live, **self.put}.items() if key not in self.remove}


def map_change(live: Mapping[str, str], wanted: Mapping[str, str] | None, *, purge: bool) -> MapChange:
    """What turns `live` into `wanted`. None leaves all as it is."""
    if wanted is None:
        return MapChange({}, [])
    put = {key: value for key, value in wanted.items() if live.get(key) != value}
    remove = sorted(key for key in live if purge and key not in wanted and not key.startswith(OWNED_PREFIXES))
    return MapChange(put, remove)


def string_map(values: Mapping[object, object] | None, option: str) -> dict[str, str] | None:
    """A tags or labels option with YAML's unquoted numbers and booleans spelled as they were typed."""
    if values is None:
        return None
    return {scalar_text(key, option): scalar_text(value, f"{option}.{key}") for key, value in values.items()}


def scalar_text(value: object, option: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        raise InputError(f"{option} arrived as the number {value}, which may have lost digits: write it in quotes.")
    if isinstance(value, (dict, list)):
        raise InputError(f"{option} must be text, not a {type(value).__name__}.")
    return "" if value is None else str(value)
