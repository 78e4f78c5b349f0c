import re
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[3]
ROLE = ROOT / "roles" / "eks"
SPEC = yaml.safe_load((ROLE / "meta" / "argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
RESULTS = {"eks_ready", "eks_cluster_result", "eks_kubeconfig_path"}


def variables_in(text):
    return set(re.findall(r"(?<![\w.])eks_\w+", text))


def test_the_tasks_use_exactly_the_variables_of_the_argument_spec():
    used = variables_in("".join(path.read_text() for path in (ROLE / "tasks").glob("*.yml")))
    assert used == SPEC.keys() | RESULTS


def test_the_manual_lists_every_variable():
    assert SPEC.keys() | RESULTS <= variables_in((ROOT / "docs" / "role.md").read_text())


def test_the_argument_spec_states_the_real_defaults():
    defaults = yaml.safe_load((ROLE / "defaults" / "main.yml").read_text())
    del defaults["eks_kubeconfig"]  # It depends on the cluster's name.
    assert defaults == {name: option["default"] for name, option in SPEC.items() if "default" in option}
