import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._eksctl.convert import convert

from .support import config, group, refused, refused_in_group, variables, with_group


def test_all_faults_are_named_at_once_with_the_nearest_name():
    reasons = refused(
        with_group("minSiz: 1, enableDetailedMonitoring: true", "vpc: {nat: {gatway: Single}}\ncolour: red")
    )
    assert reasons == {
        "colour": "No such field is known here. Check its name and its indentation, or take it out.",
        "vpc.nat.gatway": "No such field is known here. Did you mean gateway?",
        "managedNodeGroups[0].minSiz": "No such field is known here. Did you mean minSize?",
        "managedNodeGroups[0].enableDetailedMonitoring": (
            "The role's launch template cannot hold it. Put it in one of your own, and name that in launchTemplate."
        ),
    }


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ("volumeSize: 80Gi", "volumeSize"),
        ("minSize: 1.5", "minSize"),
        ("minSize: -1", "minSize"),
        ("minSize: true", "minSize"),
        ("spot: 1", "spot"),
        ("instanceType: [m5.large]", "instanceType"),
        ("instanceTypes: m5.large", "instanceTypes"),
        ("labels: [a=b]", "labels"),
        ("labels: {a: {b: c}}", "labels.a"),
        ("taints: [null]", "taints[0]"),
        ("taints: gpu", "taints"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(fields, path):
    assert refused_in_group(fields) == [path]


@pytest.mark.parametrize("value", ["${TEAM}", "a-${TEAM:-hunter2}", "$TEAM-a"])
def test_a_variable_that_was_not_expanded_is_refused(value):
    policy = f"iam: {{attachPolicy: {{Statement: [{{Resource: '{value}'}}]}}}}"
    reasons = refused(with_group(f"maxSize: '{value}', tags: {{a: '{value}', '{value}': b}}, {policy}"))
    assert len(reasons) == 4
    assert set(reasons.values()) == {"It holds the variable $TEAM. Run the file through envsubst, or write the value."}


def test_dollars_that_are_meant_stay():
    statement = {"Resource": "home/${aws:username}/${*}", "Condition": {"Account": "012345670123", "Tls": "true"}}
    stated = "{Resource: 'home/${aws:username}/${*}', Condition: {Account: 012345670123, Tls: true}}"
    entry = group(f"iam: {{attachPolicy: {{Statement: [{stated}]}}}}, launchTemplate: {{id: lt-1, version: $Latest}}")
    assert entry["iam"]["inline_policy"] == {"Statement": [statement]}
    assert entry["launch_template"]["version"] == "$Latest"


def test_tags_are_text_as_typed():
    tags = variables("metadata: {name: a, tags: {on: no, 1: 1.10, day: 2026-01-02, none: , t: '{{ 7*7 }}'}}")
    assert tags["eks_tags"] == {"on": "no", "1": "1.10", "day": "2026-01-02", "none": "", "t": "{{ 7*7 }}"}


def test_a_flood_of_faults_is_cut_short():
    with pytest.raises(InputError) as caught:
        convert(config("".join(f"field{number}: 1\n" for number in range(5000))))
    assert str(caught.value).splitlines()[101:] == ["... and 4900 more."]
