import re
from pathlib import Path

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._role.step_tags import TAGS
from ansible_collections.nodeready.aws.plugins.module_utils._role.variables import RESULTS, VARIABLES, plan_options

ROOT = Path(__file__).resolve().parents[3]


def options(imported=None, module_defaults=None, **variables):
    stated = {"eks_cluster_name": "ci", **{f"eks_{name}": value for name, value in variables.items()}}
    return plan_options(module_defaults or {}, stated, imported or {}, stated.keys())


def test_the_manual_lists_every_variable():
    text = "".join((ROOT / "docs" / "reference" / page).read_text() for page in ("role.md", "variables.md"))
    assert {*VARIABLES, *RESULTS, *TAGS} <= set(re.findall(r"(?<![\w.])eks_\w+", text))


def test_a_variable_that_is_also_set_wins_over_the_eksctl_file():
    imported = {"eks_region": "eu-west-1", "eks_vpc": {"nat": "single"}, "eks_version": "1.34", "eks_logging": ["api"]}
    found = options(imported, version="1.35", subnets=["subnet-1"], logging="")
    assert found["region"] == "eu-west-1"
    assert [found["variables"].get(name) for name in ("eks_vpc", "eks_version", "eks_logging")] == [
        None,
        "1.35",
        ["api"],
    ]


@pytest.mark.parametrize("kind", ["addons", "access_entries", "nodegroups", "pod_identities"])
def test_a_purge_without_its_list_is_refused(kind):
    options(**{f"purge_{kind}": "yes", kind: []})
    for missing in ({}, {kind: ""}):
        with pytest.raises(InputError, match=f"needs eks_{kind}"):
            options(**{f"purge_{kind}": "yes"}, **missing)


def test_the_doctors_variable_for_an_upgrade_is_not_passed_over():
    notes = plan_options({}, {"eks_cluster_name": "ci"}, {}, ["eks_upgrade_to"])["notes"]
    assert notes == ["The role does not read the variable eks_upgrade_to. To upgrade, set eks_version."]


@pytest.mark.parametrize(
    ("variables", "module_defaults", "cause"),
    [
        ({"region": ""}, {}, "eks_region is blank"),
        ({"profile": " "}, {}, "eks_profile is blank"),
        ({"account": ""}, {}, "eks_account is blank"),
        ({"region": "a"}, {"aws_region": "b"}, "eks_region is a, but module_defaults sets the region b"),
        ({"profile": "a"}, {"profile": "b"}, "eks_profile is a, but module_defaults sets the profile b"),
        ({"profile": "a"}, {"aws_access_key": "AKIA"}, "module_defaults sets AWS keys"),
        ({"account": "1"}, {"account": "2"}, "eks_account is 1"),
    ],
)
def test_a_target_that_is_blank_or_stated_twice_is_refused(variables, module_defaults, cause):
    with pytest.raises(InputError, match=cause):
        options(module_defaults=module_defaults, **variables)


def test_a_profile_goes_before_the_keys_of_the_environment():
    found = options(module_defaults={"region": "a"}, profile="staging", region="a")
    assert (found["profile"], found["access_key"], found["unstated"]) == ("staging", "", ["account"])


@pytest.mark.parametrize(
    ("stated", "is_kept"),
    [
        ({"eks_vpc": {}}, True),
        ({"eks_subnets": ["subnet-1"]}, False),
        ({"eks_node_subnets": ["subnet-1"]}, False),
        ({"eks_nodegroup_defaults": {"subnets": ["subnet-1"]}}, False),
    ],
)
def test_subnets_in_variables_win_over_the_type_that_an_eksctl_file_implies(stated, is_kept):
    imported = {"eks_cluster_name": "ci", "eks_nodegroups": [{"name": "web", "subnet_type": "public"}]}
    (group,) = plan_options({}, stated, imported, stated)["variables"]["eks_nodegroups"]
    assert ("subnet_type" in group) is is_kept
