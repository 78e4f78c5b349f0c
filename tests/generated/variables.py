"""The page of the role's variables, from its argument spec."""

import re

from .role import entry_point

_INTRODUCTION = """<!-- Made by `make generate` from roles/eks/meta/argument_specs.yml. -->
# The role's variables

A variable that is undefined or null leaves that part of an existing cluster as it is.
[A misspelt name](inputs.md#blanks-and-misspellings) stops the run. [The role](role.md) says how they work together,
and [Inputs](inputs.md#short-forms) which short forms they take.

| Variable | Type | Default | Meaning |
|---|---|---|---|
"""
_TYPES = {"str": "text", "raw": "text", "int": "number", "bool": "boolean", "dict": "mapping", "path": "path"}


def _type(option):
    if "choices" in option:
        return ", ".join(f"`{each}`" for each in option["choices"])
    if option["type"] == "list":
        return "list of mappings" if option["elements"] == "dict" else "list"
    return _TYPES[option["type"]]


def _words(description):
    text = " ".join([description] if isinstance(description, str) else description)
    return re.sub(r"\b[COVM]\(([^)]+)\)", r"`\1`", re.sub(r"\bB\(([^)]+)\)", r"**\1**", text))


def variables_page():
    rows = []
    for variable, option in entry_point()["options"].items():
        default = option.get("default")
        shown = "" if default is None else f"`{str(default).lower() if isinstance(default, bool) else default}`"
        rows.append(f"| `{variable}` | {_type(option)} | {shown} | {_words(option['description'])} |\n")
    return _INTRODUCTION + "".join(rows)
