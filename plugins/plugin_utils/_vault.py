"""Finds the values in a task's documents and addresses that came from Ansible Vault, under whatever key."""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import is_encrypted_file

from ..module_utils._core.secrets import forms
from ..module_utils._core.traits import stated, traits
from ..module_utils._core.values import Json, JsonView, leaves

_LOOKUP = re.compile(r"""\(\s*['"](?:ansible\.builtin\.)?(?:file|unvault)['"]\s*,\s*['"]([^'"]+)['"]""")
# Those of other hosts, and what Ansible gathers itself.
_NOT_SEARCHED = frozenset({"ansible_facts", "groups", "hostvars", "vars"})


def vaulted_in(arguments: JsonView, spec: JsonView, task_vars: Json, action: Any) -> list[str]:
    """Return those values. A template leaves no trace of where its text came from, so the variables are searched."""
    options = ((value, traits(option)) for _name, value, option in stated(arguments, spec))
    used = [leaf for value, own in options if own.document or own.address for leaf in leaves(value)]
    if not used:
        return []
    variables = [value for name, value in task_vars.items() if name not in _NOT_SEARCHED]
    text = "\0".join(map(str, used))
    searched = [*used, *leaves(variables)]
    secrets = {*map(_secret_text, searched), *_looked_up(action, [*searched, *leaves(action._task.get_ds())])}
    return sorted(each for each in secrets if each and any(form in text for form in (each, *forms(each))))


def all_vaulted(task_vars: Json) -> list[str]:
    """Return every value of a variable that came from Ansible Vault, whether or not the task uses it."""
    variables = [value for name, value in task_vars.items() if name not in _NOT_SEARCHED]
    return sorted(filter(None, {*map(_secret_text, leaves(variables))}))


def _looked_up(action: Any, templates: list[Any]) -> Iterator[str]:
    """Yield the values in each encrypted file that a template names in a lookup."""
    for name in {name for each in templates if type(each).__name__ != "EncryptedString" for name in _files_in(each)}:
        with contextlib.suppress(AnsibleError):
            if _is_vault(path := action._find_needle("files", name)):
                yield action._loader._vault.decrypt(Path(path).read_bytes()).decode(errors="replace").strip()
                yield from map(str, leaves(action._loader.load_from_file(path)))


def _files_in(template: object) -> list[str]:
    return _LOOKUP.findall(template) if isinstance(template, str) else []


def _secret_text(leaf: Any) -> str:
    """Return the plain text of a value that is encrypted by itself or with its whole file, or else ''."""
    if tags := _tags():
        encrypted = type(leaf).__name__ == "EncryptedString" or tags.VaultedValue.is_tagged_on(leaf)
        file = getattr(tags.Origin.get_tag(leaf), "path", None)
    else:
        encrypted, file = hasattr(leaf, "__ENCRYPTED__"), getattr(leaf, "ansible_pos", [None])[0]
    with contextlib.suppress(AnsibleError):  # This run may lack the password of a variable that it does not use.
        return str(leaf) if encrypted or (file and _is_vault(file)) else ""
    return ""


@functools.cache
def _tags() -> Any:
    """Return the module in which Ansible, from 2.19, keeps where a value came from. It has no public one."""
    try:
        return importlib.import_module("ansible._internal._datatag._tags")
    except ImportError:
        return None


@functools.cache
def _is_vault(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return bool(is_encrypted_file(file))
    return False
