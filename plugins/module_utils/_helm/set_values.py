"""Reads helm's --set syntax, so that those values reach helm in a file too, and not on its command line. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._core.errors import InputError
from .._core.secrets import remember_within
from .._core.values import as_text
from .._core.yaml_reader import YamlError, first_document

_TYPES = ("raw", "string", "json", "file")
_KEY = re.compile(r"((?:[^\\=,]|\\.)+)=", re.DOTALL)
_NAME = r"(?:[^\\.\[]|\\.)+"
_STEP = re.compile(rf"({_NAME})|\[(\d+)\]", re.DOTALL)
# Helm allows 30 levels, and lists of 65,536.
_PATH = re.compile(rf"{_NAME}(\[\d{{1,4}}\]|\.{_NAME}){{0,30}}", re.DOTALL)
_ITEM = re.compile(r"(?:[^\\,]|\\.)*", re.DOTALL)
_LIST = re.compile(r"\{((?:[^\\}]|\\.)*)\}", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None, "0": 0}


class Assignment(NamedTuple):
    """Holds one KEY=VALUE. With `is_file`, the value names the file that holds it."""

    path: tuple[str | int, ...]
    value: Any
    is_file: bool = False


def parse_set_values(option: object, label: str) -> tuple[Assignment, ...]:
    """Return what a list of `value` and `value_type` sets, in helm's order. Raise InputError, which quotes no value."""
    try:
        entries = first_document(as_text(option)) or []
    except YamlError:
        entries = [option]
    found: dict[str, list[Assignment]] = {each: [] for each in ("json", "raw", "string", "file")}
    for number, stated in enumerate(entries if isinstance(entries, list) else [entries], start=1):
        entry = stated if isinstance(stated, dict) else {"value": stated}
        kind = entry.get("value_type") or "raw"
        if entry.keys() - {"value", "value_type"} or not isinstance(entry.get("value"), str) or kind not in _TYPES:
            raise InputError(f"Entry {number} of {label} takes value, and a value_type of {', '.join(_TYPES)}.")
        try:
            found[kind] += _assignments(entry["value"], kind)
        except ValueError:
            raise InputError(f"Entry {number} of {label} is not KEY=VALUE as helm's --set takes it.") from None
    assignments = tuple(each for of_kind in found.values() for each in of_kind)
    remember_within([assigned({}, each.path, each.value) for each in assignments if not each.is_file])
    return assignments


def _assignments(text: str, kind: str) -> Iterator[Assignment]:
    while True:
        if not (key := _KEY.match(text)) or not _PATH.fullmatch(key[1]):
            raise ValueError
        path = tuple(_unescaped(name) if name else int(index) for name, index in _STEP.findall(key[1]))
        value, rest = _value(text[key.end() :], kind)
        if rest[:1] not in ("", ","):
            raise ValueError
        yield Assignment(path, value, kind == "file")
        if not (text := rest[1:]):
            return


def _value(text: str, kind: str) -> tuple[Any, str]:
    """Return the value at the start of the text, and what follows it."""
    if kind == "json":
        value, end = json.JSONDecoder().raw_decode(text.lstrip())
        return value, text.lstrip()[end:].lstrip()
    if not text.startswith("{") or kind == "file":
        item = _ITEM.findall(text)[0]
        return _typed(_unescaped(item), kind), text[len(item) :]
    if not (listed := _LIST.match(text)):
        raise ValueError
    items = re.findall(rf"({_ITEM.pattern}),", f"{listed[1]},", re.DOTALL)
    return [_typed(_unescaped(each), kind) for each in items], text[listed.end() :]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)


def _typed(text: str, kind: str) -> Any:
    if kind == "raw" and re.fullmatch(r"([-+]\d|[1-9])\d{0,18}", text, re.ASCII) and -(2**63) <= int(text) < 2**63:
        return int(text)
    return _WORDS.get(text.lower(), text) if kind == "raw" else text


def assigned(values: Any, path: tuple[str | int, ...], value: Any) -> Any:
    """Return the values with one set. A list grows to hold its index."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        mapping = values if isinstance(values, dict) else {}
        return {**mapping, step: assigned(mapping.get(step), rest, value)}
    items = list(values) if isinstance(values, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = assigned(items[step], rest, value)
    return items
