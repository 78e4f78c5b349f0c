"""Reads the public surface of the collection that Python finds, and compares two of them.

`python -m tests.e2e.released.surface` records the release's in surface.txt.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support.checkout import RELEASE, export_release

RECORD = Path(__file__).with_name("surface.txt")
_PACKAGE = "ansible_collections.nodeready.aws"
_RENAMED = {"eks_wait_timeout": "step_timeout", "eks_cluster_name": "name"}
_WHEN_OMITTED = {"type": "str", "elements": None, "default": None, "choices": None, "required": False, "aliases": []}


def _options(prefix, options):
    for name, spec in options.items():
        yield (
            f"{prefix}{name}",
            {key: spec[key] for key, usual in _WHEN_OMITTED.items() if spec.get(key, usual) != usual},
        )
        yield from _options(f"{prefix}{name}.", spec.get("options") or {})


def _returns(prefix, keys):
    for name, spec in keys.items():
        yield f"{prefix}{name}", {key: spec[key] for key in ("type", "elements") if key in spec}
        yield from _returns(f"{prefix}{name}.", spec.get("contains") or {})


def _role(root):
    def load(path):
        return yaml.safe_load((root / "roles" / "eks" / path).read_text())

    (entry_point,) = load("meta/argument_specs.yml")["argument_specs"].values()
    variables = entry_point["options"]
    for name, default in load("defaults/main.yml").items():
        variables[name]["default"] = default
    # What a variable takes is up to its parser. Up to 0.2.0, that was an option of eks_plan.
    parsed = getattr(importlib.import_module(f"{_PACKAGE}.plugins.module_utils._role.variables"), "VARIABLES", {})
    planned = importlib.import_module(f"{_PACKAGE}.plugins.modules.eks_plan").TASK.options
    for name, spec in variables.items():
        option = parsed.get(name) or planned.get(_RENAMED.get(name, name.removeprefix("eks_")), {})
        if option:
            spec.update({key: option.get(key, _WHEN_OMITTED[key]) for key in ("type", "elements", "choices")})
    yield from _options("variable eks.", variables)
    for path in sorted((root / "roles" / "eks" / "tasks").glob("*.yml")):
        for name in re.findall(r"(?:register: |set_fact:\s+)(eks_\w+)", path.read_text()):
            yield f"result eks.{name}", {}


def read_surface():
    """Each public name, as "KIND PATH", with what users may rely on about it."""
    root = Path(importlib.import_module(_PACKAGE).__path__[0])
    surface = {}
    for path in sorted((root / "plugins" / "modules").glob("*.py")):
        module = importlib.import_module(f"{_PACKAGE}.plugins.modules.{path.stem}")
        surface[f"module {path.stem}"] = {}
        # Its options and results are between it and the role, whose variables are recorded below.
        if path.stem != "eks_plan":
            surface.update(_options(f"option {path.stem}.", module.TASK.options))
            surface.update(_returns(f"return {path.stem}.", yaml.safe_load(module.RETURN)))
    surface.update(_role(root))
    for group, members in yaml.safe_load((root / "meta" / "runtime.yml").read_text())["action_groups"].items():
        surface.update({f"group {group}.{member}": {} for member in members})
    # The page's folder differs between releases.
    for page in ("findings.md", "manifests.md", "nodegroups.md"):
        text = next((root / "docs").rglob(page)).read_text()
        surface.update({f"code {code}": {} for code in re.findall(r"^### ([a-z_]+)$", text, re.MULTILINE)})
    return json.loads(json.dumps(surface))


def recorded_surface():
    lines = (line.split(" ", 2) for line in RECORD.read_text().splitlines() if not line.startswith("#"))
    return {f"{kind} {path}": json.loads(traits) for kind, path, traits in lines}


def breaks(released, today):
    """A line for each change that could break a playbook. More names, aliases or choices, or less required, is none."""
    for name, before in released.items():
        if name not in today:
            yield f"{name} is gone"
            continue
        for key, usual in _WHEN_OMITTED.items():
            old, new = before.get(key, usual), today[name].get(key, usual)
            may_grow = key == "aliases" or (key == "choices" and old and new)
            if key == "required" and not new:
                continue
            if not (set(old) <= set(new) if may_grow else old == new):
                yield f"{name}: {key} was {old!r}, and is {new!r}"
    for name in sorted(today.keys() - released.keys()):
        kind, parent = name.rpartition(".")[0].partition(" ")[::2]
        # Nobody gives a new option yet, so what is required inside one breaks nothing.
        is_in_use = parent == "eks" or f"{kind} {parent}" in released or f"module {parent}" in released
        if today[name].get("required") and is_in_use:
            yield f"{name} is new and required"


def main():
    program = f"import json, {__spec__.name} as surface; print(json.dumps(surface.read_surface()))"
    with tempfile.TemporaryDirectory() as collections:
        export_release(Path(collections))
        output = subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "PYTHONPATH": collections})
    lines = sorted(f"{name} {json.dumps(traits)}\n" for name, traits in json.loads(output).items())
    RECORD.write_text(f"# Commit {RELEASE}, as recorded by `python -m {__spec__.name}`.\n{''.join(lines)}")


if __name__ == "__main__":
    main()
