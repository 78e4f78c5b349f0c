"""A task's Ansible variables, which only the controller sees."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._core.errors import InputError
from ..module_utils._core.findings import Check
from ..module_utils._core.near_misses import near_misses
from ..module_utils._core.options import IGNORE_OPTION, valid_options
from ..module_utils._core.report import build_report
from ..module_utils._core.values import Json, as_text, leaves
from ..module_utils._role.release_entries import LATER
from ._worker import as_data

# The collection's own playbooks set it. Nothing else in them reads a variable.
PLAYBOOK_VARIABLE = "__eks_playbook"


class Variables:
    """Reads the variables of one task."""

    def __init__(self, action: Any, task_vars: Json) -> None:
        self._action, self._raw = action, task_vars

    @property
    def names(self) -> Collection[str]:
        """The names of all that are defined."""
        return self._raw.keys()

    def templated(self, names: Iterable[str], awaited: Collection[str] = ()) -> Json:
        """Return the values of those that the user has set. One that is null, omitted or the role's default is not.

        Text that needs one of the variables `awaited` comes out as LATER.
        """
        role = self._action._task._role
        defaults = role.get_default_vars() if role else {}
        raw = {
            name: self._raw[name] for name in names if name in self._raw and self._raw[name] is not defaults.get(name)
        }
        values: Json = {}
        for name, value in raw.items():
            try:
                # Inside a mapping, every version of Ansible takes `omit`.
                whole = {name: self._without(value, awaited) if awaited else value}
                values |= _without_omitted(self._template(whole, self._raw), self._raw.get("omit"))
            except AnsibleError as error:
                raise InputError(f"{name} cannot be worked out: {error}") from None
        return {name: value for name, value in values.items() if value is not None}

    def _template(self, value: Any, variables: Json) -> Any:
        return self._action._templar.copy_with_new_env(available_variables=variables).template(value)

    def _without(self, value: Any, awaited: Collection[str], through: Collection[str] = ()) -> Any:
        """Return a value with LATER for each template that cannot be worked out yet, as deep inside as that lies."""
        if isinstance(value, Mapping):
            return {key: self._without(item, awaited, through) for key, item in value.items()}
        if isinstance(value, list):
            return [self._without(item, awaited, through) for item in value]
        known = {name: each for name, each in self._raw.items() if name not in awaited} if _templates(value) else {}
        if not known or not self._awaits(value, known, awaited):
            return value
        used = {
            name for name in re.findall(r"\w+", value) if name in known and name not in (*through, "vars", "hostvars")
        }
        known |= {name: self._without(known[name], awaited, (*through, name)) for name in used}
        try:
            return as_data({"value": self._template(value, known)})["value"]
        except AnsibleError:
            return LATER

    def _awaits(self, template: str, known: Json, awaited: Collection[str]) -> bool:
        try:
            self._template({"value": template}, known)
        except AnsibleError as error:
            return any(f"'{name}' is undefined" in str(error) for name in awaited)
        return False

    def _unknown(self, read: Collection[str], others: Collection[str]) -> list[str]:
        """Return the names that may have been meant for one of the variables `read`.

        A name in `others` has a meaning elsewhere. So has a task's result, and a variable that one of `read` uses.
        """
        used = set(re.findall(r"\w+", " ".join(_templates([self._raw.get(name) for name in read]))))
        return [
            name
            for name, value in self._raw.items()
            if name not in read and name not in others and name not in used
            if not (isinstance(value, Mapping) and "changed" in value)
        ]

    def refuse_near_misses(self, meanings: Mapping[str, str], stated: Collection[str], others: Collection[str]) -> None:
        """Raise InputError for the near misses of these variables, unless eks_ignore accepts them."""
        unknown = self._unknown(set(meanings.values()), others)
        if findings := list(near_misses(unknown, meanings, stated, alone=PLAYBOOK_VARIABLE in self._raw)):
            ignore = valid_options(plain(self.templated(["eks_ignore"])), {"eks_ignore": IGNORE_OPTION})["eks_ignore"]
            report = build_report([Check.of("variables", findings)], ignore)
            if not report.ready:
                raise InputError(f"Nothing was done.\n{report.explain()}", findings=report.findings_result())


def plain(values: Json) -> Json:
    """Return Ansible's values as JSON would carry them to a module."""
    return dict(json.loads(as_text(values)))


def _without_omitted(value: Any, token: object) -> Any:
    """Before 2.19, `omit` is a text that Ansible takes out of a task's arguments only."""
    if isinstance(value, Mapping):
        return {key: _without_omitted(item, token) for key, item in value.items() if token is None or item != token}
    return [_without_omitted(item, token) for item in value] if isinstance(value, list) else value


def _templates(value: Any) -> list[str]:
    return [each for each in leaves(value) if isinstance(each, str) and "{" in each]
