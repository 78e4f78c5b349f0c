"""The files that are made from the source's registries. `make generate` writes them, and a unit test holds them."""

import functools
import importlib
import textwrap
from pathlib import Path

import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._kube import kinds

from . import role
from .policies import POLICIES, one_cluster_policy, policy
from .variables import variables_page
from .writes import writes_page

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "docs" / "reference"
UTILS = ROOT / "plugins" / "module_utils"
_PACKAGE = "ansible_collections.nodeready.aws.plugins.module_utils"
# The page's sections, by package.
_TITLES = {
    "_gate": "Starting the gate",
    "_health": "The cluster's health",
    "_chart": "Charts",
    "_nodegroup": "Node groups",
    "_cluster": "The control plane",
    "_key": "The KMS key",
    "_rules": "Security group rules",
    "_iam": "IAM roles",
    "_identity": "Identities",
    "_addon": "Add-ons",
    "_aws": "Add-on versions",
    "_access": "Access entries",
    "_fargate": "Fargate profiles",
    "_vpc": "The network",
    "_doctor": "The doctor",
    "_release": "Releases",
    "_orphans": "Leftovers",
    "_role": "The role",
    "_core": "Variables",
}
_INTRODUCTION = """<!-- Made by `make generate` from each CODES in the source. -->
# Findings

Codes are stable, and `ignore` accepts a finding by its code. A finding's `remedy` is specific to the case; this page
says what each code means. The cause of an error is always an error, whatever its usual severity.
[Waiting](waiting.md) says how long each is waited for.
"""


def declared_codes():
    """Each (package, code, text) that a source file declares in its CODES."""
    for path in sorted(UTILS.rglob("*.py")):
        if "\nCODES = {" in path.read_text():
            parts = path.relative_to(UTILS).with_suffix("").parts
            for code, text in importlib.import_module(".".join((_PACKAGE, *parts))).CODES.items():
                yield parts[0], code, textwrap.dedent(text).strip()


def findings_page():
    sections = {package: [] for package in _TITLES}
    for package, code, text in declared_codes():
        sections[package].append(f"\n### {code}\n\n{text}\n")
    return _INTRODUCTION + "".join(f"\n## {_TITLES[name]}\n{''.join(texts)}" for name, texts in sections.items())


def code_names():
    names = "".join(f'    "{code}",\n' for code in sorted(code for _package, code, _text in declared_codes()))
    purpose = "Every finding code, for modules that load only some of the checks. Made by `make generate`."
    return f'"""{purpose}"""\n\nfrom __future__ import annotations\n\nCODE_NAMES = (\n{names})\n'


def cluster_role(purpose, comment):
    rules = [kind.rule(verbs) for kind in kinds.BY_NAME.values() if (verbs := getattr(kind, purpose))]
    lines = "".join(f"  - {yaml.safe_dump(rule, default_flow_style=True, width=200)}" for rule in rules)
    head = f"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: nodeready-{purpose}\n"
    return f"---\n# Made by `make generate` from the table of kinds.\n# {comment}\n{head}rules:\n{lines}"


FILES = {
    REFERENCE / "findings.md": findings_page,
    REFERENCE / "writes.md": writes_page,
    role.SPEC: role.argument_specs,
    role.DEFAULTS: role.defaults,
    role.MAIN: role.main_tasks,
    REFERENCE / "variables.md": variables_page,
    ROOT / "docs" / "permissions" / "gate-clusterrole.yml": lambda: cluster_role(
        "gate", "Read-only. It gives no access to Secrets, and to no ConfigMap but aws-auth."
    ),
    ROOT / "docs" / "permissions" / "manifests-clusterrole.yml": lambda: cluster_role(
        "manifests", "Read-only. For manifests, on top of nodeready-gate. The dry-runs need helm's own rights as well."
    ),
    ROOT / "docs" / "permissions" / "doctor-clusterrole.yml": lambda: cluster_role(
        "doctor",
        "Read-only. For eks_doctor, on top of nodeready-gate. permissions.md says what stays unseen with these.",
    ),
    ROOT / "docs" / "permissions" / "one-cluster-policy.json": one_cluster_policy,
    UTILS / "_core" / "code_names.py": code_names,
    **{ROOT / "docs" / "permissions" / f"{name}-policy.json": functools.partial(policy, name) for name in POLICIES},
}
