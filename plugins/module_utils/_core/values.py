"""Turns the ways in which people write a value into the way EKS writes it. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from .errors import InputError

Json = dict[str, Any]
# The same, where it is only read.
JsonView = Mapping[str, Any]


def timestamp(value: str | None) -> float:
    """Return a time of the Kubernetes API as seconds since the epoch, or 0 if it is not set."""
    return datetime.fromisoformat(value.replace("Z", "+00:00")).timestamp() if value else 0.0


def leaves(value: object) -> Iterator[Any]:
    """Yield each value in nested mappings and lists that is neither. Keys are left out."""
    if isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


def laid_over(lower: JsonView, upper: JsonView) -> Json:
    """Return two mappings merged as helm merges its files: mappings key by key, and all else whole."""
    both = (key for key, value in upper.items() if isinstance(value, Mapping) and isinstance(lower.get(key), Mapping))
    return {**lower, **upper, **{key: laid_over(lower[key], upper[key]) for key in both}}


def text(value: str | None) -> str | None:
    """Return the value trimmed, or None if it is blank, as an unset Jinja variable often is."""
    return (value or "").strip() or None


def names(values: Iterable[str] | None) -> tuple[str, ...] | None:
    """Return the values trimmed, without blanks and repeats, in the order given. Return None if none is left."""
    return tuple(dict.fromkeys(name for name in map(text, values or ()) if name)) or None


def choice(value: str | None, choices: Sequence[str], option: str) -> str | None:
    """Return the choice that the value spells, or None if it is blank. Raise InputError if it spells none.

    Case and separators do not count, so NoSchedule is NO_SCHEDULE and on-demand is ON_DEMAND.
    """
    value = text(value)
    if value is None:
        return None
    for candidate in choices:
        if _letters(candidate) == _letters(value):
            return candidate
    raise InputError(f"{option} is {value!r}, but it must be one of {', '.join(choices)}.")


def within(value: int | None, option: str, lowest: int, highest: int | None = None) -> int | None:
    """Return the value, which may be None. Raise InputError if it is outside these inclusive limits."""
    if value is not None and (value < lowest or (highest is not None and value > highest)):
        allowed = f"{lowest} or more" if highest is None else f"from {lowest} to {highest}"
        raise InputError(f"{option} is {value}, but it must be {allowed}.")
    return value


def camel(option: str) -> str:
    """Return an option's name as AWS spells it: max_size gives maxSize."""
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), option)


def snake(member: str) -> str:
    """Return AWS's name for a member as an option spells it: maxSize gives max_size."""
    return re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", member)


def _letters(value: str) -> str:
    return re.sub(r"[^a-z]", "", value.lower())


def filled(**options: Any) -> Json:
    """Return the options that are neither None nor empty."""
    return {name: value for name, value in options.items() if value not in (None, "", [], {})}


def given(**members: Any) -> Json:
    """Return the members that are not None, as a request needs them."""
    return {name: value for name, value in members.items() if value is not None}


def cluster_name(value: str, option: str = "cluster_name") -> str:
    """Return the name trimmed. Raise InputError if EKS would refuse it."""
    if not re.fullmatch(r"[0-9A-Za-z][\w-]{0,99}", value.strip(), re.ASCII):
        raise InputError(
            f"{option} is {value!r}, which is not a cluster name: use up to 100 letters, digits, hyphens and "
            "underscores, starting with a letter or digit."
        )
    return value.strip()


def role_arn(value: str | None, option: str) -> str | None:
    """Return the ARN trimmed, or None if it is blank. Raise InputError if it is not an IAM role's."""
    arn = text(value)
    if arn and not re.fullmatch(r"arn:[a-z-]+:iam::\d{12}:role/\S+", arn):
        raise InputError(f"{option} is {arn!r}, but it must be a role's ARN, arn:aws:iam::ACCOUNT:role/NAME.")
    return arn


def text_set(values: Iterable[str] | None) -> list[str] | None:
    """Return the values sorted and trimmed, without blanks or repeats. None stays None, and [] stays []."""
    return None if values is None else sorted({value.strip() for value in values if value and value.strip()})


def minor(version: str) -> tuple[int, ...]:
    """Return a Kubernetes version as (major, minor), since text would put 1.9 after 1.10."""
    return tuple(map(int, version.split(".")[:2]))


def kubernetes_version(value: object, option: str = "version") -> str | None:
    """Return an option as 'MAJOR.MINOR', or None if it is blank. Raise InputError for anything else.

    YAML reads an unquoted 1.30 as the number 1.3, which is refused rather than guessed.
    """
    if value is None or value == "":
        return None
    match = re.fullmatch(r"v?(\d+)\.(\d+)", str(value).strip())
    if not match:
        raise InputError(f'{option} is {value!r}, but it must be a Kubernetes minor version such as "1.34".')
    major, minor = match.groups()
    if len(minor) == 1:
        raise InputError(
            f"{option} arrived as {major}.{minor}, which EKS never offered: YAML drops the last zero of an unquoted "
            f'{major}.{minor}0, so write it in quotes, "{major}.{minor}0".'
        )
    return f"{major}.{minor}"


def as_text(value: object) -> str:
    """Return text as it is, and anything else as JSON. no_log masks one string as a whole, but every word of a list."""
    if isinstance(value, str):
        return value
    return value.decode(errors="replace") if isinstance(value, bytes) else json.dumps(value, default=_simple)


def _simple(value: Any) -> object:
    """Return a value that JSON cannot hold as one that it can."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return list(value)
    return value.isoformat() if isinstance(value, date) else as_text(value) if isinstance(value, bytes) else str(value)
