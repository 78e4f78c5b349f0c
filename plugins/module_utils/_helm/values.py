"""Reads a chart's values, and merges them as helm does. Pure."""

from __future__ import annotations

import re
from functools import reduce

from .._core.errors import InputError
from .._core.secrets import remember_within
from .._core.values import Json, as_text, laid_over
from .._core.yaml_reader import YamlError, documents

_VAULTED = re.compile(rb"(\A|!vault[-\s|>\"']*)\$ANSIBLE_VAULT;")


def parse_values(value: object, label: str) -> Json:
    """Return a mapping, or JSON or YAML text, as plain data. Each document is laid over those before it."""
    content = value if isinstance(value, bytes) else as_text(value).encode(errors="replace")
    if _VAULTED.search(content):
        raise InputError(
            f"{label} holds text that Ansible Vault has encrypted, which helm cannot read. "
            "Load the file with include_vars, and pass that as values."
        )
    try:
        layers = [
            each for _line, each in documents(value if isinstance(value, bytes) else as_text(value)) if each is not None
        ]
    except YamlError as error:
        raise InputError(f"{label} {error}.") from None
    if not all(isinstance(each, dict) for each in layers):
        raise InputError(f"{label} must be a mapping, or JSON or YAML text that holds one.")
    remember_within(layers)
    return reduce(laid_over, layers, {})
