import inspect
import re
from pathlib import Path

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._role.step_tags import (
    TAGS,
    skipped_tags,
    unmet_needs,
)
from ansible_collections.nodeready.aws.plugins.module_utils._role.steps.order import STEPS

TASKS = Path(__file__).resolve().parents[3] / "roles" / "eks" / "tasks"


def test_each_task_has_the_tag_of_the_step_that_gives_its_options():
    sources = [(step.tag, inspect.getsource(step.calls)) for step in STEPS]
    for task in yaml.safe_load((TASKS / "present.yml").read_text()):
        for name in re.findall(r"__eks_plan\.steps\.(\w+)", str(task)):
            assert task["tags"] == ([tag for tag, source in sources if f'"{name}"' in source] or ["eks_iam"])[:1]


@pytest.mark.parametrize(
    ("run", "skip", "inherited", "left_in"),
    [
        (["all"], [], [], set(TAGS)),
        (["eks_addons", "other"], [], [], {"eks_addons"}),
        (["all"], ["eks_gate"], [], set(TAGS) - {"eks_gate"}),
        (["infra"], [], ["infra"], set(TAGS)),
        (["eks_cluster"], [], ["eks_cluster"], set(TAGS)),
        (["other"], [], ["always"], set(TAGS)),
        (["eks_gate"], [], ["always"], {"eks_gate"}),
        (["untagged"], [], ["untagged"], set()),
    ],
)
def test_the_steps_that_ansible_will_run_are_known(run, skip, inherited, left_in):
    assert set(TAGS) - set(skipped_tags(run, skip, inherited)) == left_in


def test_a_step_may_be_left_out_only_while_no_chosen_one_depends_on_it():
    def needs(chosen, settled, **changes):
        return "".join(unmet_needs(set(TAGS) - {chosen}, changes, settled=settled))

    assert "leave out eks_iam" in needs("eks_nodegroups", True, eks_iam=["create"], eks_nodegroups=["create"])
    assert "leave out eks_cluster" in needs("eks_gate", False, eks_cluster=["create"])
    assert needs("eks_kubeconfig", True, eks_iam=["tag"], eks_cluster=["tag"], eks_kubeconfig=["write"]) == ""
    assert needs("eks_network", False, eks_network=["create"], eks_iam=["create"], eks_cluster=["create"]) == ""
