"""Reads a module's EXAMPLES and plays them in this process, through the real argument spec."""

import importlib

import yaml
from jinja2 import StrictUndefined
from jinja2.nativetypes import NativeEnvironment

from tests.support.modules import succeeds

_PREFIX = "nodeready.aws."
# `failed_when` is not honoured: on a healthy cluster every example has to succeed.
_KEYWORDS = {"name", "register", "no_log", "failed_when"}


def examples(module):
    return yaml.safe_load(importlib.import_module(f"ansible_collections.{_PREFIX}plugins.modules.{module}").EXAMPLES)


def _templated(value, variables):
    if isinstance(value, dict):
        return {key: _templated(each, variables) for key, each in value.items()}
    if isinstance(value, list):
        return [_templated(each, variables) for each in value]
    if not isinstance(value, str) or "{{" not in value:
        return value
    rendered = NativeEnvironment(undefined=StrictUndefined).from_string(value).render(variables)
    assert not isinstance(rendered, StrictUndefined), f"{value} is undefined"
    return list(rendered) if hasattr(rendered, "__next__") else rendered


def needs_playbook(tasks):
    """Whether they use another collection's module, or a keyword that `play` does not know."""
    return any(not key.startswith(_PREFIX) for task in tasks for key in task.keys() - _KEYWORDS)


def play(tasks, variables):
    variables = dict(variables)
    for task in tasks:
        [action] = task.keys() - _KEYWORDS
        result = succeeds(action.removeprefix(_PREFIX), **_templated(task[action] or {}, variables))
        if "register" in task:
            variables[task["register"]] = result
