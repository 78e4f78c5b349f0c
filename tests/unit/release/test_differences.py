import copy
import json
import random

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._release.differences import (
    differences,
    label,
    value_at,
    with_values,
)
from ansible_collections.nodeready.aws.plugins.module_utils._release.managers import is_controllers


def item(**key):
    return f"k:{json.dumps(key)}"


def live(spec, kind="Widget", **owners):
    entries = [
        {
            "manager": name.partition("__")[0].replace("_", "-"),
            "subresource": name.partition("__")[2],
            "fieldsV1": {"f:spec": fields},
        }
        for name, fields in owners.items()
    ]
    return {"kind": kind, "metadata": {"name": "a", "managedFields": entries}, "spec": spec}


def found(stated, now):
    return differences({"kind": now["kind"], "metadata": {"name": "a"}, "spec": stated}, now)


A, B, PORT = (
    {"f:a": {}},
    {"f:b": {}},
    {"f:ports": {item(port=53, protocol="UDP"): {}, item(port=53, protocol="TCP"): {}}},
)
UDP = {"f:ports": {item(port=53, protocol="UDP"): {}}}
NAMED = {"f:env": {item(name="X"): {"f:name": {}}}}
EDITED = {"f:env": {item(name="X"): {"f:value": {}}}}


@pytest.mark.parametrize(
    ("stated", "now", "paths"),
    [
        ({"a": 1}, live({"a": 1, "b": 2}, helm=A, kubectl=B), []),
        ({"a": 1}, live({"a": 2}, kubectl=A), ["spec.a"]),
        ({"a": 0}, live({"a": 2}, kubectl=A), ["spec.a"]),
        ({"a": "1000m"}, live({"a": "1"}, helm=A), []),
        ({"a": 1, "b": 2}, live({"b": 2}, helm=B), ["spec.a"]),
        ({"a": False, "b": 2}, live({"b": 2}, helm=A | B), []),
        ({"a": "", "b": {"c": []}}, live({"a": "x"}, kubectl=A), []),
        ({"a": []}, live({"a": [{}]}, kubectl=A), ["spec.a"]),
        ({"env": []}, live({"env": [{"name": "X"}]}, kubectl=NAMED), []),
        ({"a": {"b": 1}}, live({"a": {"b": 2}}, helm=A), []),
        ({"a": {"b": 1}}, live({"a": {"b": 2}}, kubectl=A), ["spec.a.b"]),
        ({"a": [{"b": 1, "c": False}]}, live({"a": [{"b": 1, "default": 2}]}, kubectl=A), []),
        ({"a": [1]}, live({"a": [1, 2]}, kubectl=A), ["spec.a"]),
        ({"a": [1]}, live({"a": [1, 2]}, kubectl={"f:a": {"v:2": {}}}), []),
        ({"a": [1]}, live({"a": [2]}, kubectl={"f:a": {"v:2": {}}}), ["spec.a"]),
        ({"env": [{"name": "X"}]}, live({"env": [{"name": "sidecar"}, {"name": "X"}]}, helm=NAMED), []),
        ({"env": [{"name": "Y"}, {"name": "X"}]}, live({"env": [{"name": "X"}]}, helm=NAMED), ["spec.env[Y]"]),
        (
            {"env": [{"name": "X", "value": "1"}]},
            live({"env": [{"name": "X", "value": "2"}]}, helm=NAMED, oc=EDITED),
            ["spec.env[X].value"],
        ),
        (
            {"env": [{"name": "X", "value": x} for x in "12"]},
            live({"env": [{"name": "X", "value": "3"}]}, oc=EDITED),
            [],
        ),
        (
            {"ports": [{"port": 53}]},
            live({"ports": [{"port": 53, "protocol": x} for x in ("UDP", "TCP")]}, helm=PORT),
            [],
        ),
        (
            {"ports": [{"port": 53}]},
            live({"ports": [{"port": 53, "protocol": "UDP"}]}, helm=UDP),
            ["spec.ports[53,TCP]"],
        ),
    ],
)
def test_only_what_is_stated_and_no_longer_helms_differs(stated, now, paths):
    assert [label(each.path) for each in found(stated, now)] == paths


def test_a_field_that_is_gone_knows_what_others_have_put_beside_it():
    (gone,) = found({"a": 1}, live({"b": 2, "c": 3, "default": 4}, kubectl=B, helm={"f:c": {}}))
    assert (gone.added, [each.name for each in gone.managers]) == ((("spec", "b"),), ["kubectl"])


def test_a_secrets_text_is_compared_as_it_is_stored():
    secret = {"kind": "Secret", "metadata": {}, "stringData": {"a": "x", "b": "y"}}
    (changed,) = differences(secret, {"kind": "Secret", "metadata": {}, "data": {"a": "eA==", "b": "eA=="}})
    assert (changed.path, changed.stated) == (("data", "b"), "eQ==")


@pytest.mark.parametrize("seed", range(50))
def test_setting_the_differences_back_leaves_none_and_keeps_what_was_added(seed):
    chance = random.Random(seed)
    stated = {"env": [{"name": name, "value": "stated"} for name in "ABCDEF"]}
    kept = [{**x, "value": chance.choice(["stated", "edited"])} for x in stated["env"] if chance.random() < 0.6]
    mine = {"name": "MINE", "value": "added"}
    now = live(
        {"env": [*kept, mine]}, kubectl={"f:env": {item(name=x["name"]): {"f:value": {}} for x in (*kept, mine)}}
    )
    before = copy.deepcopy(now)
    assert all(value_at(now, each.path) == each.live for each in found(stated, now))
    after = with_values(now, ((each.path, each.stated, each.index) for each in found(stated, now)))
    assert after["spec"]["env"] == [*stated["env"], mine] and now == before


@pytest.mark.parametrize(
    ("kind", "owners", "is_controller"),
    [
        ("Widget", {"kubectl_edit": A}, False),
        ("Widget", {"kubectl__scale": A}, False),
        ("Widget", {"OpenAPI_Generator": A}, False),
        ("Widget", {"unheard_of": A}, False),
        ("Widget", {"unheard_of__scale": A}, True),
        ("Widget", {"unheard_of": A, "unheard_of__status": B}, True),
        ("Widget", {"cert_manager_cainjector": A}, True),
        ("Widget", {"own_program": A}, True),
        ("ValidatingWebhookConfiguration", {"pilot_discovery": A}, True),
        ("ValidatingWebhookConfiguration", {"kubectl_patch": A}, False),
    ],
)
def test_a_controller_is_told_from_a_person(kind, owners, is_controller):
    now = live({"a": 2}, kind, **owners)
    assert is_controllers(found({"a": 1}, now)[0], now, {"own-program"}) is is_controller
