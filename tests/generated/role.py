"""The role's argument spec, defaults and list of tags, from its steps. Only the spec's words are written by hand."""

import re

import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._role.step_tags import TAGS
from ansible_collections.nodeready.aws.plugins.module_utils._role.variables import VARIABLES
from tests.support.checkout import ROOT

ROLE = ROOT / "roles" / "eks"
SPEC, DEFAULTS, MAIN = (ROLE / name for name in ("meta/argument_specs.yml", "defaults/main.yml", "tasks/main.yml"))
# These are `raw` to their parsers, which take more than one form.
_TYPES = {
    "eks_releases": {"type": "list", "elements": "dict"},
    "eks_release_defaults": {"type": "dict"},
    "eks_version": {"type": "str"},
}
_KUBECONFIG = "~/.kube/eks-{{ eks_cluster_name | default('') }}"
_SPEC_HEAD = """---
# Write each variable's description and version_added. `make generate` adds the rest from the role's steps.
# Under the name `main`, Ansible would check the variables itself. It refuses nulls and short forms, and prints values.
"""


class _Indented(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)


def _dump(value):
    return yaml.dump(value, Dumper=_Indented, sort_keys=False, width=110)


def entry_point():
    (entry,) = yaml.safe_load(SPEC.read_text())["argument_specs"].values()
    return entry


def argument_specs():
    entry = entry_point()
    assert entry["options"].keys() == VARIABLES.keys(), "Describe each variable in argument_specs.yml."
    for name, written in entry["options"].items():
        option = {**VARIABLES[name], **_TYPES.get(name, {})}
        words = {key: written[key] for key in ("description", "version_added") if key in written}
        facts = {key: option[key] for key in ("type", "elements", "choices", "default") if key in option}
        entry["options"][name] = words | facts | ({"default": "~/.kube/eks-NAME"} if name == "eks_kubeconfig" else {})
    return _SPEC_HEAD + _dump({"argument_specs": {"main.yml": entry}})


def defaults():
    stated = {name: option["default"] for name, option in VARIABLES.items() if "default" in option}
    head = "---\n# Made by `make generate`. Any other variable is undefined, which changes nothing.\n"
    return head + _dump({**stated, "eks_kubeconfig": _KUBECONFIG})


def main_tasks():
    rows = (", ".join(map(repr, TAGS[start : start + 6])) for start in range(0, len(TAGS), 6))
    listed = ",\n      ".join(rows)
    return re.sub(r"intersect\(\[.*?\]\)", f"intersect([{listed}])", MAIN.read_text(), flags=re.DOTALL)
