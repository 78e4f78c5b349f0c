"""The exported file: comments, and the variables as Ansible reads them. Pure."""

from __future__ import annotations

import hashlib
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from ..._core.errors import require_library
from ..._core.text import one_line
from ..._core.values import JsonView

# Stored format: the last line, with a digest of all before it. It tells a file that nobody has edited.
_SEAL = "# nodeready.aws export sha256:"
_TEMPLATE = re.compile(r"\{[{%#]")
_WIDTH = 120


def document(variables: JsonView, sections: Mapping[str, Sequence[str]]) -> str:
    """Return the file. Each section that has lines is a comment after the variables."""
    parts = [f"# Variables of the role nodeready.aws.eks.\n---\n{_yaml(variables)}"]
    for heading, lines in sections.items():
        items = (
            textwrap.fill(
                one_line(each, 4000),
                _WIDTH,
                initial_indent="# - ",
                subsequent_indent="#   ",
                break_long_words=False,
                break_on_hyphens=False,
            )
            for each in lines
        )
        parts += ["\n".join([f"# {heading}", *items, ""])] if lines else []
    body = "\n".join([*parts, ""])
    return f"{body}{_SEAL}{_digest(body)}\n"


def is_unedited(text: str) -> bool:
    """Return whether a file is an export as it was written."""
    body, _seal, digest = text.rpartition(_SEAL)
    return digest.strip() == _digest(body)


def is_export_of(text: str, name: str, place: Mapping[str, str]) -> bool:
    """Return whether an unedited export is that of the cluster of this name, in this region and account."""
    yaml = require_library("yaml", "PyYAML")
    stated = yaml.load(text, yaml.BaseLoader)
    return all(stated.get(f"eks_{option}") == value for option, value in {"cluster_name": name, **place}.items())


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:16]


def _yaml(variables: JsonView) -> str:
    yaml = require_library("yaml", "PyYAML")

    class Dumper(yaml.SafeDumper):  # type: ignore[name-defined,misc]
        def ignore_aliases(self, data: object) -> bool:
            return True

        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

    def text(dumper: Any, value: str) -> Any:
        """The cluster's text must never become a template."""
        tag = "!unsafe" if _TEMPLATE.search(value) else "tag:yaml.org,2002:str"
        is_plain = tag != "!unsafe" and value.isprintable()
        return dumper.represent_scalar(tag, value, style=None if is_plain else '"')

    def collection(dumper: Any, value: Any) -> Any:
        """What is short and flat stands on one line."""
        items = list(value.values() if isinstance(value, dict) else value)
        is_flat = len(str(value)) < _WIDTH * 0.6 and not any(isinstance(each, (dict, list)) for each in items)
        if isinstance(value, dict):
            return dumper.represent_mapping("tag:yaml.org,2002:map", value.items(), is_flat and value is not variables)
        return dumper.represent_sequence("tag:yaml.org,2002:seq", value, is_flat)

    Dumper.add_representer(str, text)
    for kind in (dict, list):
        Dumper.add_representer(kind, collection)
    return str(yaml.dump(variables, Dumper=Dumper, allow_unicode=True, width=2**16))
