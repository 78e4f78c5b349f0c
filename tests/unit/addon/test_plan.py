import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._addon import plan
from ansible_collections.nodeready.aws.plugins.module_utils._addon.spec import parse_addon
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError

OLD, DEFAULT, NEWEST = "v1.9.0-eksbuild.10", "v1.10.0-eksbuild.2", "v1.10.0-eksbuild.11"
OFFER = plan.Offer.of(
    "1.34",
    [
        {
            "addonVersions": [
                {"addonVersion": version, "compatibilities": [{"clusterVersion": fits, "defaultVersion": default}]}
                for version, fits, default in [
                    (OLD, "1.34", False),
                    (NEWEST, "1.34", False),
                    (DEFAULT, "1.34", True),
                    ("v2.0.0-eksbuild.1", "1.35", True),
                ]
            ]
        }
    ],
)


def addon(**options):
    return parse_addon({"name": "coredns", **options})


@pytest.mark.parametrize(
    ("asked", "current", "chosen"),
    [
        (None, None, DEFAULT),
        ("default", OLD, DEFAULT),
        ("Default", NEWEST, NEWEST),
        ("default", "v9.0.0-eksbuild.1", DEFAULT),
        ("latest", OLD, NEWEST),
        (OLD, NEWEST, OLD),
        (OLD.removeprefix("v"), None, OLD),
        (OLD.partition("-")[0], NEWEST, OLD),
    ],
)
def test_the_version_is_chosen_by_number(asked, current, chosen):
    assert plan.choose_version(addon(version=asked), OFFER, current) == chosen


@pytest.mark.parametrize(("current", "chosen"), [(None, 10), (2, 2), (1, 10)])
def test_a_version_without_a_build_keeps_one_that_suits_or_takes_the_newest(current, chosen):
    offer = plan.Offer("1.34", ["v1.2.30-eksbuild.1", "v1.2.3-eksbuild.10", "v1.2.3-eksbuild.2"], None)
    installed = current and f"v1.2.3-eksbuild.{current}"
    assert plan.choose_version(addon(version="1.2.3"), offer, installed) == f"v1.2.3-eksbuild.{chosen}"


def test_a_version_for_another_kubernetes_is_refused_with_the_alternatives():
    with pytest.raises(InputError, match=f"the newest are {NEWEST}, {DEFAULT}"):
        plan.choose_version(addon(version="v2.0.0-eksbuild.1"), OFFER, None)


@pytest.mark.parametrize(
    "typed", [{"b": [1], "a": "x"}, '{"a":"x",\t"b":[1]}', "a: x\r\nb:\r\n- 1\r\n", "\ufeff# note\na: x\nb: [1]"]
)
def test_configurations_are_compared_by_meaning(typed):
    live = plan.settings({"addonName": "coredns", "configurationValues": "b: [1]\na: x"}, None)
    assert plan.differences(addon(configuration=typed), None, live) == {}


def test_an_update_keeps_the_irsa_role_and_can_clear_the_rest():
    live = {"service_account_role_arn": "arn:role", "configuration": {"a": 1}, "pod_identity": {"sa": "arn:other"}}
    wanted = addon(configuration={}, pod_identity=[])
    assert plan.request(wanted, plan.differences(wanted, None, live), live) == {
        "configurationValues": "{}",
        "serviceAccountRoleArn": "arn:role",
        "podIdentityAssociations": [],
    }


@pytest.mark.parametrize(
    ("asked", "live", "sent"),
    [("PRESERVE", {}, None), ("OVERWRITE", {}, "OVERWRITE"), ("PRESERVE", {"version": OLD}, "PRESERVE")],
)
def test_preserve_is_sent_only_with_an_update(asked, live, sent):
    assert plan.request(addon(resolve_conflicts=asked), {"version": NEWEST}, live).get("resolveConflicts") == sent
