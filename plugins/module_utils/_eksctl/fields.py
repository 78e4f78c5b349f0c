"""Reads the fields of a ClusterConfig by type, and refuses each one that no converter asked for. Pure."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._core.errors import InputError
from .._core.text import counted, did_you_mean, join_names, one_line
from .._core.values import Json
from .._core.yaml_reader import Verbatim

# What envsubst or a shell would have replaced. IAM's own variables, such as ${aws:username}, do not match.
SHELL_VARIABLE = re.compile(r"\$\{[A-Za-z_]\w*(:?[-=?+][^}$]*)?\}|\$[A-Z_][A-Z0-9_]+\b")
_MOST_SHOWN = 100
_LONGEST_NAME = 80


class Remarks:
    """Collects what is refused and what is noted, over the whole file."""

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self._refused: dict[str, str] = {}
        self._noted: dict[str, list[str]] = {}

    def refuse(self, path: str, why: str) -> None:
        """Refuse a field. Its first reason stands."""
        self._refused.setdefault(path, why)

    def note(self, sentence: str, *subjects: str) -> None:
        """Note a difference from eksctl. One sentence is said once, with all its subjects in place of `{}`."""
        self._noted.setdefault(sentence, []).extend(one_line(each, _LONGEST_NAME) for each in subjects)

    def notes(self) -> tuple[str, ...]:
        """Return the notes as sentences."""
        return tuple(sentence.replace("{}", join_names(subjects, 5)) for sentence, subjects in self._noted.items())

    def raise_any(self) -> None:
        """Raise one InputError for all refused and unknown fields, a line each. Its result lists their paths."""
        unknown = {path: (section, name) for section in self.sections for path, name in section.unread()}
        paths = [*unknown, *(path for path in self._refused if path not in unknown)]
        if not paths:
            return
        lines = [
            f"{path}: {unknown[path][0].why_unknown(unknown[path][1]) if path in unknown else self._refused[path]}"
            for path in paths[:_MOST_SHOWN]
        ]
        more = [f"... and {len(paths) - _MOST_SHOWN} more."] if paths[_MOST_SHOWN:] else []
        lead = f"The ClusterConfig has {counted(len(paths), 'field')} that cannot be honoured:"
        raise InputError("\n".join((lead, *lines, *more)), refused=paths)


class Section:
    """One mapping of the file. A field that is missing, null, blank or refused reads as None, or as empty."""

    def __init__(self, fields: Mapping[Any, Any], path: str, remarks: Remarks) -> None:
        self.path, self.remarks = path, remarks
        self._fields = {str(name): value for name, value in fields.items()}
        self._folded = {name.lower(): name for name in self._fields}
        self._read: set[str] = set()
        remarks.sections.append(self)

    def path_of(self, name: str) -> str:
        """Return the path of a field, as messages give it."""
        return ".".join(filter(None, (self.path, one_line(name, _LONGEST_NAME))))

    def refuse(self, name: str, why: str) -> None:
        """Refuse a field, or with no name the whole section. `why` gives the cause and the way out."""
        self.remarks.refuse(self.path_of(name), why)

    def unsupported(self, reasons: Mapping[str, str]) -> None:
        """Refuse each of these fields that asks for anything. eksctl's own dry run writes many as false or empty."""
        for name, why in reasons.items():
            if self.asks(name):
                self.refuse(name, why)

    def asks(self, name: str) -> bool:
        """Return whether a field holds anything but null, false, zero or emptiness. It then counts as read."""
        return _asks(self._take(name))

    def has(self, name: str) -> bool:
        """Return whether a field is there and not null."""
        return self._fields.get(self._spelt(name)) is not None

    def is_mapping(self, name: str) -> bool:
        """Return whether a field is a mapping."""
        return isinstance(self._fields.get(self._spelt(name)), dict)

    def holds(self, name: str, member: str) -> bool:
        """Return whether a field is a mapping that has this member."""
        value = self._fields.get(self._spelt(name))
        return isinstance(value, dict) and value.get(member) is not None

    def names(self) -> list[str]:
        """Return the keys of a mapping whose keys the user chooses."""
        return list(self._fields)

    def text(self, name: str, *, required: bool = False) -> str | None:
        """Return a field as trimmed text. An unquoted number or boolean is taken as it was typed."""
        value = (self._text(name, self._take(name)) or "").strip() or None
        if required and value is None:
            self.refuse(name, "It is required.")
        return value

    def script(self, name: str) -> str | None:
        """Return text in which `$NAME` may be meant, exactly as it is."""
        value = self._text(name, self._take(name), literal=True)
        return value if value and value.strip() else None

    def texts(self, name: str, *, literal: bool = False) -> list[str]:
        """Return a list of text without blanks. With `literal`, each entry is read as `script` reads."""
        found = (self._text(place, value, literal=literal) for place, value in self._entries(name))
        return [each if literal else each.strip() for each in found if each and each.strip()]

    def choice(self, name: str, choices: Sequence[str]) -> str | None:
        """Return the choice that a field spells, in any letter case."""
        value = self.text(name)
        found = next((each for each in choices if value and each.lower() == value.lower()), None)
        if value and not found:
            self.refuse(name, f"It is {one_line(value, _LONGEST_NAME)!r}, but must be one of {', '.join(choices)}.")
        return found

    def flag(self, name: str) -> bool | None:
        """Return a boolean, which may be in quotes."""
        value = self._take(name)
        word = value.meaning if isinstance(value, Verbatim) else (self._text(name, value) or "").strip().lower()
        if word not in ("true", "false", ""):
            self.refuse(name, "It must be true or false.")
        return {"true": True, "false": False}.get(word)

    def number(self, name: str) -> int | None:
        """Return a whole number, which may be in quotes."""
        value = self._take(name)
        word = value.meaning if isinstance(value, Verbatim) else (self._text(name, value) or "").strip()
        if re.fullmatch(r"[0-9]{1,9}", word):
            return int(word)
        if word:
            self.refuse(name, "It must be a whole number of 0 or more, with no unit.")
        return None

    def text_map(self, name: str) -> dict[str, str]:
        """Return tags or labels."""
        pairs = self.section(name)
        for key in pairs.names():
            pairs._text(key, key)
        return {key: pairs._text(key, pairs._take(key)) or "" for key in pairs.names()}

    def document(self, name: str, *, typed: bool = True, literal: bool = False) -> Json | None:
        """Return a mapping of any shape as plain data. Unless `typed`, numbers and booleans are text as typed."""
        value = self._mapping(name, self._take(name))
        return self._plain(name, value, typed, literal) if value else None

    def section(self, name: str) -> Section:
        """Return the mapping in a field. Ask for each only once."""
        return Section(self._mapping(name, self._take(name)), self.path_of(name), self.remarks)

    def sections(self, name: str) -> list[Section]:
        """Return the mappings in a list."""
        found = []
        for place, value in self._entries(name):
            if isinstance(value, dict):
                found.append(Section(value, self.path_of(place), self.remarks))
            else:
                self.refuse(place, "It must be a mapping. Fill it in, or take it out.")
        return found

    def unread(self) -> Iterator[tuple[str, str]]:
        """Yield the path and name of each field that nothing asked for."""
        return ((self.path_of(name) or '""', name) for name in self._fields if name not in self._read)

    def why_unknown(self, name: str) -> str:
        """Return the reason to refuse a field that nothing asked for."""
        hint = did_you_mean(name[:_LONGEST_NAME], self._read) or " Check its name and its indentation, or take it out."
        return f"No such field is known here.{hint}"

    def _take(self, name: str) -> Any:
        self._read |= {name, self._spelt(name)}
        return self._fields.get(self._spelt(name))

    def _spelt(self, name: str) -> str:
        """Return a field's name as the file has it. eksctl takes any letter case."""
        return name if name in self._fields else self._folded.get(name.lower(), name)

    def _text(self, name: str, value: Any, *, literal: bool = False) -> str | None:
        if isinstance(value, (dict, list)):
            self.refuse(name, f"It must be one value, not a {'list' if isinstance(value, list) else 'mapping'}.")
            return None
        if not literal and isinstance(value, str) and (variable := SHELL_VARIABLE.search(value)):
            word = re.findall(r"\w+", variable[0])[0][:_LONGEST_NAME]
            self.refuse(name, f"It holds the variable ${word}. Run the file through envsubst, or write the value.")
            return None
        return None if value is None else str(value)

    def _mapping(self, name: str, value: Any) -> dict[Any, Any]:
        if not isinstance(value, dict) and value not in (None, "", []):
            self.refuse(name, "It must be a mapping.")
        return value if isinstance(value, dict) else {}

    def _entries(self, name: str) -> list[tuple[str, Any]]:
        value = self._take(name)
        if not isinstance(value, list) and value not in (None, "", {}):
            self.refuse(name, "It must be a list. Start each entry with '- '.")
        return [(f"{name}[{index}]", each) for index, each in enumerate(value if isinstance(value, list) else ())]

    def _plain(self, name: str, value: Any, typed: bool, literal: bool) -> Any:
        if isinstance(value, dict):
            return {str(key): self._plain(name, each, typed, literal) for key, each in value.items()}
        if isinstance(value, list):
            return [self._plain(name, each, typed, literal) for each in value]
        if typed and isinstance(value, Verbatim):
            return json.loads(value.meaning)
        return self._text(name, value, literal=literal)


def _asks(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_asks, value.values()))
    return value.meaning not in ("false", "0") if isinstance(value, Verbatim) else value not in (None, "", "false", [])
