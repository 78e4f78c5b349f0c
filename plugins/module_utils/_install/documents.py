"""YAML and JSON text into plain data, read as helm and Kubernetes read it. No error quotes the text. Pure."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import InputError, require_library

_MOST_DEPTH = 200
# What aliases may add, in values and characters, over the whole text.
_MOST_EXPANSION = 5_000_000

_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]+)|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 400
_QUOTED = re.compile(r" ?(['\"]).*\1")
_SPACE = re.compile(r"\s*")
_TAG = "tag:yaml.org,2002:"
_MERGE = object()


def load(text: str) -> list[tuple[int, Any]]:
    """Each document that is not empty, with the line on which it starts."""
    json_fault = None
    if text.lstrip().startswith(("{", "[")):
        try:
            return list(_json_documents(text))
        except json.JSONDecodeError as error:
            json_fault = InputError(f"manifests is not valid JSON at line {error.lineno}, column {error.colno}.")
        except (RecursionError, ValueError):
            pass
    try:
        return _yaml_documents(text)
    except _NotYaml as error:
        raise json_fault or error from None


class _NotYaml(InputError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"manifests is not valid YAML at line {line}: {problem}.")


def _json_documents(text: str) -> Iterator[tuple[int, Any]]:
    decoder, position, line = json.JSONDecoder(parse_float=_number), 0, 1
    while (start := _skip_space(text, position)) < len(text):
        line += text.count("\n", position, start)
        document, position = decoder.raw_decode(text, start)
        _check_depth(document, line)
        yield line, document
        line += text.count("\n", start, position)


def _check_depth(document: Any, line: int) -> None:
    level = [document]
    for _depth in range(_MOST_DEPTH + 1):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, (dict, list)))
        if not (level := [item for items in nested for item in items]):
            return
    raise _too_deep(line)


def _too_deep(line: int) -> InputError:
    return InputError(f"manifests is nested more than {_MOST_DEPTH} levels deep at line {line}.")


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _yaml_documents(text: str) -> list[tuple[int, Any]]:
    yaml = require_library("yaml", "PyYAML")
    data = text.encode(errors="replace")
    try:
        return _Builder().build(yaml.parse(data, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.MarkedYAMLError as error:
        line, began = error.problem_mark.line + 1, error.context_mark.line + 1 if error.context_mark else 0
        problem = re.sub(r",? but (found|got).*", "", error.problem)
        problem = problem if "expected" in problem else _QUOTED.sub("", problem)
        raise _NotYaml(line, problem + (f", in what starts at line {began}" if 0 < began < line else "")) from None
    except yaml.reader.ReaderError as error:
        before = data[: error.position] if yaml.__with_libyaml__ else text[: error.position].encode(errors="replace")
        raise _NotYaml(before.count(b"\n") + 1, "it has a control character, or is not UTF-8") from None


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet. A mapping's keys and values alternate in `items`."""

    is_mapping: bool
    anchor: str | None
    size_before: int
    line: int
    items: list[Any]


class _Builder:
    """PyYAML's own constructor recurses, cannot bound aliases, and reads `=`, dates and 1:30 unlike Go's."""

    def __init__(self) -> None:
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._expansion = 0
        self._documents: list[tuple[int, Any]] = []

    def build(self, events: Iterable[Any]) -> list[tuple[int, Any]]:
        for event in events:
            kind = type(event).__name__
            if kind == "ScalarEvent":
                self._size += 1 + len(event.value)
                self._add(_scalar(event), event.anchor, 1 + len(event.value), event.start_mark.line + 1)
            elif kind in ("MappingStartEvent", "SequenceStartEvent"):
                self._begin(kind == "MappingStartEvent", event.anchor, event.start_mark.line + 1)
            elif kind in ("MappingEndEvent", "SequenceEndEvent"):
                done = self._open.pop()
                value = _mapping(done.items, done.line) if done.is_mapping else list(map(_plain, done.items))
                self._add(value, done.anchor, self._size - done.size_before, done.line)
            elif kind == "AliasEvent":
                self._repeat(event.anchor, event.start_mark.line + 1)
        return self._documents

    def _begin(self, is_mapping: bool, anchor: str | None, line: int) -> None:
        if len(self._open) == _MOST_DEPTH:
            raise _too_deep(line)
        self._open.append(_Open(is_mapping, anchor, self._size, line, []))
        self._size += 1

    def _repeat(self, anchor: str, line: int) -> None:
        if anchor not in self._anchors:
            raise _NotYaml(line, "an alias names no earlier anchor (quote a value that starts with *)")
        value, size = self._anchors[anchor]
        self._size += size
        self._expansion += size
        if self._expansion > _MOST_EXPANSION:
            raise InputError(f"manifests has aliases that expand to over 5 million characters by line {line}.")
        self._add(value, None, size, line)

    def _add(self, value: Any, anchor: str | None, size: int, line: int) -> None:
        if anchor:
            self._anchors[anchor] = value, size
        if self._open:
            self._open[-1].items.append(value)
            return
        self._anchors.clear()
        if self._expansion:
            _check_depth(value, line)
        if value is not None:
            self._documents.append((line, _plain(value)))


def _plain(value: Any) -> Any:
    return "<<" if value is _MERGE else value


def _mapping(items: list[Any], line: int) -> dict[str, Any]:
    """As in helm, whatever comes later wins, be it a repeated key or a merge."""
    mapping: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if key is _MERGE:
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise _NotYaml(line, "<< takes a mapping or a list of mappings")
                mapping.update(merged)
        elif isinstance(key, (dict, list)):
            raise _NotYaml(line, "a key is itself a mapping or list, as in a {{ template }} that was not rendered")
        else:
            mapping[key if isinstance(key, str) else json.dumps(key)] = _plain(value)
    return mapping


def _scalar(event: Any) -> Any:
    text: str = event.value
    tag = (event.tag or "").removeprefix(_TAG)
    if tag == "binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            raise _NotYaml(event.start_mark.line + 1, "a !!binary value is not base64") from None
    if tag not in ("int", "float", "bool", "null") and (tag or event.style):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "+-.0123456789" and len(text) <= _LONGEST_NUMBER:
        return _number(text)
    return _MERGE if text == "<<" else text


def _number(text: str) -> int | float | str:
    """The text itself if it is no number. A whole one becomes an integer, as it does in Go's JSON."""
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer["octal"] else 0)
    if not _FLOAT.fullmatch(digits) or math.isinf(number := float(digits)):
        return text
    return int(number) if number.is_integer() and abs(number) < 1e21 else number
