"""Every name that the release made public is still there, and means the same."""

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.code_names import CODE_NAMES
from tests.support.checkout import ROOT

from .surface import breaks, read_surface, recorded_surface

# Dropped since the release, with all that is beneath them.
BROKEN = ("option eks_nodegroups.assume",)


def test_nothing_that_was_released_is_dropped_or_changed():
    assert [line for line in breaks(recorded_surface(), read_surface()) if not line.startswith(BROKEN)] == []


@pytest.mark.parametrize("name", BROKEN)
def test_what_was_dropped_on_purpose_has_an_upgrade_step(name):
    module, option = name.removeprefix("option ").split(".")
    assert f"{module} - the option ``{option}`` is gone" in (ROOT / "CHANGELOG.rst").read_text()


def test_every_released_code_is_still_declared_by_a_check():
    codes = {name.removeprefix("code ") for name in recorded_surface() if name.startswith("code ")}
    assert codes and codes - set(CODE_NAMES) == set()


@pytest.mark.parametrize(
    ("name", "edit", "complaint"),
    [
        ("option eks_nodegroups.nodegroups.scaling_config.min_size", None, "is gone"),
        ("return eks_cluster_ready.verified", None, "is gone"),
        ("result eks.eks_kubeconfig_path", None, "is gone"),
        ("group eks.eks_addon", None, "is gone"),
        ("option eks_cluster.wait", {"type": "str"}, "type was 'bool'"),
        ("option eks_cluster.region", {"aliases": []}, "aliases was"),
        ("option eks_cluster.region", {"required": True}, "required was False"),
        ("option eks_cluster.region", {"choices": ["us-east-2"]}, "choices was None"),
        ("option eks_cluster.state", {"choices": ["present"]}, "choices was"),
        ("variable eks.eks_gate_timeout", {"default": 60}, "default was 600"),
        ("option eks_cluster.novel", {"required": True}, "new and required"),
        ("option eks_nodegroup.taints.novel", {"required": True}, "new and required"),
        ("variable eks.eks_novel", {"required": True}, "new and required"),
    ],
)
def test_a_break_is_noticed(name, edit, complaint):
    released, today = recorded_surface(), recorded_surface()
    traits = today.pop(name, {})
    if edit:
        today[name] = {**traits, **edit}
    [line] = breaks(released, today)
    assert line.startswith(name) and complaint in line


def test_an_addition_is_no_break():
    additions = {
        "option eks_cluster.state": {"default": "present", "choices": ["present", "absent", "novel"], "aliases": ["s"]},
        "option eks_cluster.novel": {"type": "dict"},
        "option eks_cluster.novel.name": {"required": True},
        "module eks_novel": {},
        "option eks_novel.name": {"required": True},
    }
    assert list(breaks(recorded_surface(), {**recorded_surface(), **additions})) == []
