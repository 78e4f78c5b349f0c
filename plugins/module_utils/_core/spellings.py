"""Rewrites options from the ways in which people type them to the one that their argument spec takes. Pure.

This is the one reading of null and blank. What is not understood is left as it is, for the spec's own check to refuse.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from .errors import InputError
from .traits import by_name, traits
from .values import Json, JsonView
from .yaml_reader import YamlError, first_document

# Ansible reads such a text as a mapping itself.
_MAPPING_TEXT = re.compile(r"\s*(\{|\w+=)")
_DURATION = re.compile(r"(?=.)(?:(\d{1,9})h)?(?:(\d{1,9})m)?(?:(\d{1,9})s)?")


def respelt(params: JsonView, spec: JsonView, prefix: str = "") -> Json:
    """Return the options as `spec` takes them, without those that count as omitted.

    Raise InputError, which quotes no value. It puts `prefix`, such as 'drain.', before the option's name.
    """
    known = by_name(spec)
    values = {
        name: _value(value, known[name], f"{prefix}{name}") if name in known else value
        for name, value in params.items()
    }
    return {name: value for name, value in values.items() if value is not None or name not in known}


def is_blank(value: object) -> bool:
    """Return whether the value is text with nothing in it, as a variable that came out empty is."""
    return isinstance(value, str) and (not value or value.isspace())


def _value(value: Any, option: JsonView, name: str) -> Any:
    """Return one option's value, or None if it counts as omitted."""
    wanted = option.get("type", "str")
    if is_blank(value):
        return _blank(option, name)
    if value is None or option.get("no_log"):
        return value
    if wanted == "list":
        return _list(value, option, name)
    if wanted == "dict":
        return _mapping(value, option, name)
    if wanted in ("str", "path", "raw") and isinstance(value, (list, Mapping)) and not traits(option).document:
        raise InputError(f"{name} takes one text, not a {'list' if isinstance(value, list) else 'mapping'}.")
    if wanted == "int" and isinstance(value, bool):
        raise InputError(f"{name} takes a number, not {str(value).lower()}.")
    if isinstance(value, str) and "choices" in option:
        return next((choice for choice in option["choices"] if _letters(choice) == _letters(value)), value)
    if isinstance(value, str) and name.endswith("timeout") and (parts := _DURATION.fullmatch(value.strip())):
        return sum(int(number or 0) * unit for number, unit in zip(parts.groups(), (3600, 60, 1), strict=True))
    return value


def _blank(option: JsonView, name: str) -> str | None:
    meaning = traits(option).blank
    if meaning == "kept":
        return ""
    if option.get("required"):
        raise InputError(f"{name} is blank. Give it a value.")
    # Where there is a default, a blank may have been meant as its opposite.
    if meaning == "refused" or option.get("default") not in (None, []):
        raise InputError(f"{name} is blank. Give it a value, or leave it out if that is what you mean.")
    return None


def _list(value: Any, option: JsonView, name: str) -> Any:
    of_mappings, own = option.get("elements") == "dict", traits(option)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = _parsed(value, name)
    if isinstance(value, str):
        value = value.split(",")
    elif of_mappings and isinstance(value, Mapping) and value:
        value = _entries_of(value, option)
    if not isinstance(value, list):
        return value
    flat = list(_flattened(value))
    filled = [entry for entry in flat if entry is not None and not is_blank(entry)]
    if len(filled) < len(flat) and not own.sparse:
        # It may be a template that came out empty, and what a list leaves out may be removed.
        number = next(number for number, entry in enumerate(flat, start=1) if entry is None or is_blank(entry))
        raise InputError(f"Entry {number} of {name} is empty. Fill it in, or take it out.")
    if flat and not filled:
        return _blank(option, name)
    entries = [each for entry in filled for each in (_mappings if of_mappings else _words)(entry, option, name)]
    if own.most is not None and len(entries) > own.most:
        raise InputError(f"{name} has {len(entries)} entries, and the limit is {own.most}.")
    return entries


def _flattened(entries: list[Any]) -> Iterator[Any]:
    for entry in entries:
        yield from _flattened(entry) if isinstance(entry, list) else [entry]


def _parsed(text: str, name: str) -> Any:
    """Return a list or mapping that arrived as text, as all values of `-e name=value` do."""
    try:
        return first_document(text)
    except YamlError as error:
        raise InputError(
            f"{name} is text that {error}. On the command line, -e name=value ends at the first space: "
            """give a list or mapping as JSON, -e '{"name": ["a", "b"]}'."""
        ) from None


def _entries_of(mapping: JsonView, option: JsonView) -> list[Any]:
    """Return the entries of a mapping that stands for a list: one entry, or several under their names."""
    named = traits(option).short == "name" and "name" not in mapping
    if named and all(each is None or isinstance(each, Mapping) for each in mapping.values()):
        return [{"name": name, **(each or {})} for name, each in mapping.items()]
    return [mapping]


def _words(entry: Any, option: JsonView, name: str) -> list[Any]:
    """Return what one entry of a list of text stands for, which may be several words."""
    if isinstance(entry, Mapping):
        raise InputError(f"{name} takes names or ids, but one of its entries is a mapping.")
    if not isinstance(entry, str):
        return [entry]
    words = [word for word in re.split(r",?\s+", entry) if word]
    return words if all(re.fullmatch(traits(option).words, word) for word in words) else [entry]


def _mappings(entry: Any, option: JsonView, name: str) -> list[Any]:
    """Return what one entry of a list of mappings stands for, with a short form written out."""
    short, entries = traits(option).short, [entry]
    if isinstance(entry, str) and callable(short):
        entries = [short(entry.strip()) or entry]
    elif isinstance(entry, str) and short and not _MAPPING_TEXT.match(entry):
        entries = [{short: word} for word in entry.split()]
    return [_mapping(each, option, name) for each in entries]


def _mapping(value: Any, option: JsonView, name: str) -> Any:
    """Return a mapping for one, for its text, or for a list of KEY=VALUE."""
    if isinstance(value, list) and value and all(isinstance(each, str) and "=" in each for each in value):
        value = dict(each.split("=", 1) for each in value)
    elif isinstance(value, str):
        try:
            value = check_type_dict(value)
        except (TypeError, ValueError):
            with contextlib.suppress(YamlError):
                value = parsed if isinstance(parsed := first_document(value), dict) else value
    if not isinstance(value, Mapping):
        # Ansible's own refusal would quote the value.
        raise InputError(f"{name} takes {'mappings' if option['type'] == 'list' else 'a mapping'}, such as {{a: b}}.")
    return respelt(value, option["options"], f"{name}.") if option.get("options") else value


def _letters(text: str) -> str:
    return re.sub(r"[-_\s]", "", text.lower())
