"""The ways in which people write a value, turned into the way EKS does. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from .._errors import InputError


def text(value: str | None) -> str | None:
    """An empty string, which an unset Jinja variable often gives, counts as omitted."""
    return (value or "").strip() or None


def names(values: Iterable[str] | None) -> tuple[str, ...] | None:
    """Without blanks and repeats, in the order given. None when nothing is left."""
    return tuple(dict.fromkeys(name for name in map(text, values or ()) if name)) or None


def choice(value: str | None, choices: Sequence[str], option: str) -> str | None:
    """Matches whatever the case and separators, so that NoSchedule is NO_SCHEDULE and on-demand is ON_DEMAND."""
    value = text(value)
    if value is None:
        return None
    for candidate in choices:
        if _letters(candidate) == _letters(value):
            return candidate
    raise InputError(f"{option} is {value!r}, but it must be one of {', '.join(choices)}.")


def within(value: int | None, option: str, lowest: int, highest: int | None = None) -> int | None:
    if value is not None and (value < lowest or (highest is not None and value > highest)):
        allowed = f"{lowest} or more" if highest is None else f"from {lowest} to {highest}"
        raise InputError(f"{option} is {value}, but it must be {allowed}.")
    return value


def camel(option: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), option)


def snake(member: str) -> str:
    return re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", member)


def _letters(value: str) -> str:
    return re.sub(r"[^a-z]", "", value.lower())
