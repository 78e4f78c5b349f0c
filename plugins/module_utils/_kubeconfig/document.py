"""A kubeconfig's text to a document and back, losing nothing but comments and layout. Pure."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from .._errors import InputError, require_library

Json = dict[str, Any]
SECTIONS = {"clusters": "cluster", "contexts": "context", "users": "user"}


@dataclass(frozen=True)
class _Verbatim:
    """A number, boolean or time as it was typed: read and written again, an account id 012345670123 would change."""

    tag: str
    text: str

    def __str__(self) -> str:
        return self.text


def parse(content: bytes, path: str) -> Json:
    try:
        document = _load(content)
        _check_shape(document)
    except ValueError as error:
        raise InputError(f"{path} was left as it is, because it is not a kubeconfig: {error}.") from None
    return document or {}


def render(document: Json) -> bytes:
    yaml = require_library("yaml", "PyYAML")
    dumper: Any = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda self, data: True})
    dumper.add_representer(_Verbatim, lambda self, value: self.represent_scalar(value.tag, value.text))
    dumper.add_representer(
        str, lambda self, value: self.represent_scalar("tag:yaml.org,2002:str", value, "|" if "\n" in value else None)
    )
    return bytes(yaml.dump(document, Dumper=dumper, sort_keys=False, allow_unicode=True, encoding="utf-8", width=4096))


def _load(content: bytes) -> Any:
    """Errors give the line and never quote it, since the file holds credentials."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        yaml = require_library("yaml", "PyYAML")
    loader: Any = type("Loader", (yaml.SafeLoader,), {})
    for kind in ("bool", "int", "float", "timestamp"):
        loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda self, node: _Verbatim(node.tag, node.value))
    loader.add_constructor("tag:yaml.org,2002:map", _mapping_without_repeats)
    try:
        documents = [document for document in yaml.load_all(content, loader) if document is not None]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"line {mark.line + 1} is not valid YAML" if mark else "it is not YAML text") from None
    if len(documents) > 1:
        raise ValueError("it holds several YAML documents")
    return documents[0] if documents else None


def _mapping_without_repeats(loader: Any, node: Any) -> Any:
    """Two files joined with cat repeat their keys, and PyYAML would drop the first file without a word."""
    seen = set()
    for key, _value in node.value:
        if str(key.value) in seen:
            raise ValueError(f"line {key.start_mark.line + 1} repeats a key")
        seen.add(str(key.value))
    return loader.construct_mapping(node, deep=True)


def _check_shape(document: Any) -> None:
    if document is None:
        return
    if not isinstance(document, dict):
        raise ValueError("it is not a mapping")
    known = {*SECTIONS, "kind", "current-context", "preferences"}
    if document.get("kind", "Config") != "Config" or (document.keys() - {"apiVersion"} and not known & document.keys()):
        raise ValueError("its kind is not Config")
    for section, member in SECTIONS.items():
        entries = document.get(section) or []
        if not isinstance(entries, list) or not all(
            isinstance(entry, dict) and isinstance(entry.get(member) or {}, dict) for entry in entries
        ):
            raise ValueError(f"{section} is not a list of named entries")
