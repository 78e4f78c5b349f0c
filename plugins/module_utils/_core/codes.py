"""Notices a misspelt finding code in `ignore`. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from .code_names import CODE_NAMES
from .errors import InputError
from .options import IGNORE_OPTION
from .spellings import respelt
from .text import did_you_mean
from .traits import stated
from .values import JsonView


def unknown_codes(params: JsonView, spec: JsonView) -> Iterator[str]:
    """Yield a warning for each ignored code that no finding has. What is malformed is left to its parser."""
    for name, value, option in stated(params, spec):
        with suppress(InputError):
            entries = respelt({name: value}, {name: option}).get(name) if option is IGNORE_OPTION else None
            for entry in entries if isinstance(entries, list) else ():
                code = str(entry.get("code") or "").strip().lower()
                if code and code not in CODE_NAMES:
                    hint = did_you_mean(code, CODE_NAMES)
                    yield f"No finding has the code {code}, so ignoring it does nothing.{hint}"
