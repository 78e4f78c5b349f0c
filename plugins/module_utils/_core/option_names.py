"""The name by which the user knows an option. Under the role, that is a variable's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_NAMES: ContextVar[Mapping[str, str]] = ContextVar("option_names")


def typed(option: str) -> str:
    """Return what a message calls an option that the role also has as a variable."""
    return _NAMES.get({}).get(option, option)


@contextmanager
def typed_as(names: Mapping[str, str]) -> Iterator[None]:
    """Call these options by other names, in the block and in the threads that it starts."""
    token = _NAMES.set(names)
    try:
        yield
    finally:
        _NAMES.reset(token)
