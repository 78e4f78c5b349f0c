"""Reads YAML as Go's sigs.k8s.io/yaml does, and with it helm and client-go. No error quotes the text. Pure."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .errors import require_library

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
# Numbers to Go that are read as text here: those that JSON cannot hold, a sign after 0b, and very long ones.
_ODD_NUMBER = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)|0b[-+][01_]+|[-+.0-9][-+.0-9_eE]{400,}")
_NOT_SPACE = re.compile(r"\S")
_TAG = "tag:yaml.org,2002:"
_MERGE = object()


class YamlError(ValueError):
    """The content cannot be read. The message is the end of a sentence, to follow the name of what was read."""


class NotYaml(YamlError):
    """The content breaks YAML's syntax at a line."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"is not valid YAML at line {line}: {problem}")


@dataclass(frozen=True)
class Verbatim:
    """Keeps a number or boolean as it was typed. Converted and written again, the id 012345670123 would change."""

    text: str = field(compare=False)
    # Its value as JSON, so that the keys `y` and `true` are one key, as they are to Go.
    meaning: str

    def __str__(self) -> str:
        return self.text


def first_document(content: str | bytes, *, verbatim: bool = False) -> Any:
    """Return the first document that is not empty, or None. Raise YamlError."""
    return next((document for _line, document in documents(content, verbatim=verbatim)), None)


def documents(content: str | bytes, *, verbatim: bool = False, unique_keys: bool = False) -> Iterator[tuple[int, Any]]:
    """Yield each document of YAML or JSON that is not empty, with the line on which it starts. Raise YamlError.

    With `verbatim`, numbers and booleans are Verbatim. With `unique_keys`, a repeated key is an error.
    """
    json_fault = None
    if isinstance(content, str) and not (verbatim or unique_keys) and content.lstrip().startswith(("{", "[")):
        try:
            return iter(list(_json_documents(content)))
        except json.JSONDecodeError as error:
            json_fault = YamlError(f"is not valid JSON at line {error.lineno}, column {error.colno}")
        except YamlError:
            raise
        except (RecursionError, ValueError):
            pass
    return _yaml_documents(content, _Builder(verbatim, unique_keys), json_fault)


def _json_documents(text: str) -> Iterator[tuple[int, Any]]:
    """Read JSON values that follow each other, as jq prints them and YAML does not allow."""
    decoder, position, line = json.JSONDecoder(parse_float=read_number), 0, 1
    while following := _NOT_SPACE.search(text, position):
        start = following.start()
        line += text.count("\n", position, start)
        document, position = decoder.raw_decode(text, start)
        check_depth(document, line)
        yield line, document
        line += text.count("\n", start, position)


def _yaml_documents(content: str | bytes, builder: _Builder, json_fault: YamlError | None) -> Iterator[tuple[int, Any]]:
    """Yield the documents. Raise `json_fault` if there is one, or else NotYaml with no quotation of the content."""
    yaml = require_library("yaml", "PyYAML")
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        yield from builder.build(yaml.parse(data, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.MarkedYAMLError as error:
        line, began = error.problem_mark.line + 1, error.context_mark.line + 1 if error.context_mark else 0
        if "nesting depth" in error.problem:  # libyaml reads ahead, and may meet its own limit first.
            raise _too_deep(line) from None
        problem = re.sub(r",? but (found|got).*", "", error.problem)
        problem = problem if "expected" in problem else _QUOTED.sub("", problem)
        problem += f", in what starts at line {began}" if 0 < began < line else ""
        if any(re.match(rb" *(\t|\xc2\xa0)", each) for each in data.splitlines()[max(line - 2, 0) : line]):
            problem += " (a line there is indented with a tab or a no-break space, where YAML takes only spaces)"
        raise json_fault or NotYaml(line, problem) from None
    except yaml.reader.ReaderError as error:
        # libyaml counts bytes, and PyYAML's own reader counts characters.
        read = data if yaml.__with_libyaml__ else data.decode(errors="replace").encode("ascii", "replace")
        line = read.count(b"\n", 0, error.position) + 1
        raise json_fault or NotYaml(line, "it has a control character, or is not UTF-8") from None


def needs_quotes(text: str) -> bool:
    """Return whether Go would read this text, unquoted, as something other than a string."""
    return not isinstance(_resolve(text), str) or bool(_ODD_NUMBER.fullmatch(text))


def check_depth(document: Any, line: int = 0) -> None:
    """Raise YamlError if the document, which may start at a `line`, is nested too deeply for code that recurses."""
    level = [document]
    for _depth in range(_MOST_DEPTH + 1):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, (dict, list)))
        if not (level := [item for items in nested for item in items]):
            return
    raise _too_deep(line)


def _too_deep(line: int) -> YamlError:
    return YamlError(f"is nested more than {_MOST_DEPTH} levels deep{f' at line {line}' if line else ''}")


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet. A mapping's keys and values alternate in `items`."""

    is_mapping: bool
    anchor: str | None
    size_before: int
    line: int
    items: list[Any]
    # The keys so far, where they must be unique.
    keys: set[Any] | None


class _Builder:
    """Builds documents from PyYAML's events.

    PyYAML's own constructor recurses, cannot bound aliases, and reads `=`, dates and 1:30 unlike Go's.
    """

    def __init__(self, verbatim: bool, unique_keys: bool) -> None:
        self._verbatim, self._unique_keys = verbatim, unique_keys
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._expansion = 0
        self._documents: list[tuple[int, Any]] = []

    def build(self, events: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Yield each document that is not empty, with its first line, as soon as it has ended."""
        for event in events:
            kind = type(event).__name__
            if kind == "ScalarEvent":
                self._size += 1 + len(event.value)
                value = _scalar(event, self._verbatim)
                self._add(value, event.anchor, 1 + len(event.value), event.start_mark.line + 1)
            elif kind in ("MappingStartEvent", "SequenceStartEvent"):
                self._begin(kind == "MappingStartEvent", event.anchor, event.start_mark.line + 1)
            elif kind in ("MappingEndEvent", "SequenceEndEvent"):
                done = self._open.pop()
                value = _mapping(done, self._verbatim) if done.is_mapping else list(map(_plain, done.items))
                self._add(value, done.anchor, self._size - done.size_before, done.line)
            elif kind == "AliasEvent":
                self._repeat(event.anchor, event.start_mark.line + 1)
            elif kind == "DocumentEndEvent" and self._documents:
                yield self._documents.pop()

    def _begin(self, is_mapping: bool, anchor: str | None, line: int) -> None:
        if len(self._open) == _MOST_DEPTH:
            raise _too_deep(line)
        self._open.append(
            _Open(is_mapping, anchor, self._size, line, [], set() if is_mapping and self._unique_keys else None)
        )
        self._size += 1

    def _repeat(self, anchor: str, line: int) -> None:
        if anchor not in self._anchors:
            raise NotYaml(line, "an alias names no earlier anchor (quote a value that starts with *)")
        value, size = self._anchors[anchor]
        self._size += size
        self._expansion += size
        if self._expansion > _MOST_EXPANSION:
            raise YamlError(f"has aliases that expand to over 5 million characters by line {line}")
        self._add(value, None, size, line)

    def _add(self, value: Any, anchor: str | None, size: int, line: int) -> None:
        """Put a finished value into the open list or mapping. With none open, it is a whole document."""
        if anchor:
            self._anchors[anchor] = value, size
        if self._open:
            parent = self._open[-1]
            if parent.keys is not None and len(parent.items) % 2 == 0:
                _note_key(parent.keys, value, line)
            parent.items.append(value)
            return
        self._anchors.clear()
        if self._expansion:
            check_depth(value, line)
        if value is not None:
            self._documents.append((line, _plain(value)))


def _plain(value: Any) -> Any:
    return "<<" if value is _MERGE else value


def _note_key(keys: set[Any], key: Any, line: int) -> None:
    """Raise YamlError for a repeated key. Two files joined with cat have those, and a rewrite would drop the first."""
    if isinstance(key, (str, Verbatim)):
        if key in keys:
            raise YamlError(f"repeats a key at line {line}")
        keys.add(key)


def _mapping(done: _Open, verbatim: bool) -> dict[Any, Any]:
    """Return the mapping with its merges applied. As in helm, what comes later wins, be it a key or a merge."""
    items, line = done.items, done.line
    mapping: dict[Any, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if key is _MERGE:
            for merged in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise NotYaml(line, "<< takes a mapping or a list of mappings")
                mapping.update(merged)
        elif isinstance(key, (dict, list)):
            raise NotYaml(line, "a key is itself a mapping or list, as in a {{ template }} that was not rendered")
        else:
            mapping[key if verbatim or isinstance(key, str) else json.dumps(key)] = _plain(value)
    return mapping


def _scalar(event: Any, verbatim: bool) -> Any:
    """Return a scalar's value, which its tag or quotes decide, or else its spelling."""
    text: str = event.value
    tag = (event.tag or "").removeprefix(_TAG)
    if tag == "binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            raise NotYaml(event.start_mark.line + 1, "a !!binary value is not base64") from None
    if text == "<<" and (event.implicit[0] or tag == "merge"):
        return _MERGE
    if tag not in ("int", "float", "bool", "null") and (tag or event.style):
        return text
    value = _resolve(text)
    return Verbatim(text, json.dumps(value)) if verbatim and value is not None and needs_quotes(text) else value


def _resolve(text: str) -> Any:
    """Return the value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "+-.0123456789" and len(text) <= _LONGEST_NUMBER:
        return read_number(text)
    return _MERGE if text == "<<" else text


def read_number(text: str) -> int | float | str:
    """Return the number that Go reads, or the text itself if it is none. A whole number becomes an integer."""
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer["octal"] else 0)
    if not _FLOAT.fullmatch(digits) or math.isinf(number := float(digits)):
        return text
    return int(number) if number.is_integer() and abs(number) < 1e21 else number
