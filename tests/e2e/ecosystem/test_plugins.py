"""What Ansible's own tools make of the plugins."""

import json
import re
import subprocess

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._aws.options import AWS_OPTIONS
from ansible_collections.nodeready.aws.plugins.module_utils._core.traits import by_name
from tests.e2e.sweep.subjects import Module
from tests.support.checkout import MODULES, ROOT

NAMES = [f"nodeready.aws.{module}" for module in MODULES]


def ansible_doc(*arguments):
    done = subprocess.run(["ansible-doc", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_module_is_in_the_action_group():
    runtime = yaml.safe_load((ROOT / "meta" / "runtime.yml").read_text())
    assert sorted(runtime["action_groups"]["eks"]) == MODULES


@pytest.mark.parametrize("module", MODULES)
def test_a_module_accepts_the_options_of_the_group(module):
    assert by_name(AWS_OPTIONS).keys() <= by_name(Module(module).spec).keys()


def test_ansible_doc_renders_every_module_in_full():
    pages = json.loads(ansible_doc("--json", *NAMES))
    assert sorted(pages) == NAMES
    for name, page in pages.items():
        assert page["doc"]["description"] and page["return"] and name in page["examples"], name
    assert sorted(re.findall(r"^> MODULE \S*?(nodeready\.aws\.\w+)", ansible_doc(*NAMES), re.MULTILINE)) == NAMES


def test_ansible_doc_renders_every_variable_of_the_role():
    specs = yaml.safe_load((ROOT / "roles" / "eks" / "meta" / "argument_specs.yml").read_text())
    text = ansible_doc("--type", "role", "nodeready.aws.eks")
    assert [name for name in specs["argument_specs"]["main.yml"]["options"] if name not in text] == []
