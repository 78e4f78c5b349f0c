"""What an argument spec says of an option beyond Ansible's own keys. Ansible leaves the key `context` to us. Pure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .values import Json, JsonView


@dataclass(frozen=True)
class Traits:
    """Holds the keys of an option's `context`."""

    # What a blank means. It is refused where leaving the option out would remove, open or redirect something.
    blank: Literal["omitted", "refused", "kept"] = "omitted"
    # Whether a list can do without an entry that came out blank. In any other list that is refused.
    sparse: bool = False
    # In a list of mappings: the field that a bare word stands for, or a function from a short form to a mapping.
    short: str | Callable[[str], Json | None] = ""
    # In a list of text whose entries may hold a space: what each word must be for the spaces to separate entries.
    words: str = ".*"
    # The limit of a list's entries, or of a document's bytes.
    most: int | None = None
    # The argument spec of a mapping, or of a list's entries, that its own parser validates.
    options: JsonView | None = None
    # YAML or JSON of the user's own. With no_log, it travels as one text, and its parser marks the secrets in it.
    document: bool = False
    # An address whose whole query is secret.
    address: bool = False
    # It names what the task works on, so its value is never masked as a secret.
    public: bool = False


REFUSE_BLANK: Json = {"context": {"blank": "refused"}}
KEEP_BLANK: Json = {"context": {"blank": "kept"}}
DOCUMENT: Json = {"context": {"document": True}}
SPARSE: Json = {"context": {"sparse": True}}


def traits(option: JsonView) -> Traits:
    """Return the traits of one option of an argument spec."""
    return Traits(**option.get("context", {}))


def by_name(spec: JsonView) -> Json:
    """Return the options of an argument spec under their names and their aliases."""
    return {name: option for key, option in spec.items() for name in (key, *option.get("aliases", ()))}


def canonical(params: JsonView, spec: JsonView) -> Json:
    """Return the options under their names, where they were given by an alias."""
    names = {alias: name for name, option in spec.items() for alias in option.get("aliases", ())}
    return {names.get(name, name): value for name, value in params.items()}


def suboptions(option: JsonView) -> JsonView:
    """Return the argument spec of what an option holds, whoever validates that. It is empty if there is none."""
    return option.get("options") or traits(option).options or {}


def stated(params: JsonView, spec: JsonView) -> Iterator[tuple[str, Any, JsonView]]:
    """Yield the name, value and spec of each option that has a value, at every depth. An unknown one has no spec."""
    known = by_name(spec)
    for name, value in params.items():
        option = known.get(name, {})
        if value is not None:
            yield name, value, option
        if inner := suboptions(option):
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, Mapping):
                    yield from stated(entry, inner)
