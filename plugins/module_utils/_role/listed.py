"""A variable that lists things, each of which is checked by itself. Pure."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from .._core.errors import InputError, NodereadyError
from .._core.options import valid_options
from .._core.spellings import respelt
from .._core.values import Json
from .faults import Faults

T = TypeVar("T")


@dataclass(frozen=True)
class Listed(Generic[T]):
    """Holds the valid entries of a list."""

    # As a module takes them, and what each means.
    entries: list[Json]
    specs: list[T]
    is_given: bool
    # Whether eks_purge_KIND is set. `purge` is false too if an entry was left out, as it would count as unlisted.
    purge_asked: bool
    purge: bool


def parse_list(
    kind: str,
    variables: Json,
    faults: Faults,
    *,
    options: Json,
    parse: Callable[[Json], T],
    check_together: Callable[[list[Json]], object],
    completed: Callable[[Json], Json] = dict,
) -> Listed[T]:
    """Parse eks_KIND. `completed` adds defaults to an entry. If `check_together` refuses the entries, none is kept."""
    stated, purge_asked = variables[f"eks_{kind}"], bool(variables.get(f"eks_purge_{kind}"))
    entries, checked, specs = [], [], []
    for number, entry in enumerate(stated or (), start=1):
        try:
            whole = completed(respelt(entry, options))
            specs.append(parse(valid := valid_options(whole, options)))
        except NodereadyError as error:
            faults.add(InputError(f"Entry {number} of eks_{kind} is not valid: {error}"))
        else:
            entries.append(whole)
            checked.append(valid)
    try:
        check_together(checked)
    except NodereadyError as error:
        faults.add(error)
        entries, specs = [], []
    is_whole = stated is not None and len(entries) == len(stated)
    return Listed(entries, specs, stated is not None, purge_asked, purge_asked and is_whole)
