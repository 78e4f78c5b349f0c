import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._access.spec import ENTRY_OPTIONS
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._core.options import IGNORE_OPTION
from ansible_collections.nodeready.aws.plugins.module_utils._core.spellings import respelt
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.options import NODEGROUP_OPTIONS
from ansible_collections.nodeready.aws.plugins.module_utils._role.variables import VARIABLES
from ansible_collections.nodeready.aws.plugins.modules import eks_cluster

ROLE_OPTIONS = {name.removeprefix("eks_"): option for name, option in VARIABLES.items()}
SPEC = {**ENTRY_OPTIONS, **NODEGROUP_OPTIONS, **eks_cluster.OPTIONS, **ROLE_OPTIONS}
GPU = {"key": "gpu", "value": "true", "effect": "NoSchedule"}
ARN = "arn:aws:iam::123456789012:role/a=b"


def test_a_null_option_is_dropped_at_every_depth_but_not_from_the_users_maps():
    spec = {"wait": {"default": True}, "tags": {"type": "dict", "aliases": ["labels"]}, "ignore": IGNORE_OPTION}
    params = {
        "wait": None,
        "labels": None,
        "tags": {"a": None},
        "ignore": [{"code": "x", "object": None}],
        "typo": None,
    }
    assert respelt(params, spec) == {"tags": {"a": None}, "ignore": [{"code": "x"}], "typo": None}


@pytest.mark.parametrize(
    ("option", "spellings", "meant"),
    [
        ("subnets", ["a b", "a, b,", "a\nb\n", "[a,b]", "['a', 'b']", ["a", None, "b"], [["a"], ["b"]]], ["a", "b"]),
        ("security_groups", ["sg-1 sg-2"], ["sg-1", "sg-2"]),
        ("security_groups", ["my nodes,sg-2"], ["my nodes", "sg-2"]),
        ("kubernetes_groups", ["Domain Admins"], ["Domain Admins"]),
        ("logging", ["controller manager"], ["controller manager"]),
        ("ignore", ["x", ["x"], ["x", None], {"code": "x"}, "code=x", ['{"code": "x"}'], "[x]"], [{"code": "x"}]),
        ("ignore", ['{"code": "x", "object": "y"}', ["code=x,object=y"]], [{"code": "x", "object": "y"}]),
        ("addons", ["a,b", "a b", ["a", {"name": "b"}], {"a": None, "b": {}}], [{"name": "a"}, {"name": "b"}]),
        ("nodegroups", [{"a": {"force": True}}, {"name": "a", "force": True}], [{"name": "a", "force": True}]),
        ("access_entries", [ARN], [{"principal_arn": ARN}]),
        ("access_policies", [["View"]], [{"policy": "View"}]),
        ("taints", ["gpu=true:NoSchedule", GPU, ["key=gpu,value=true,effect=NoSchedule"]], [GPU]),
        ("taints", [["x.io/gpu:NO_EXECUTE"]], [{"key": "x.io/gpu", "effect": "NO_EXECUTE"}]),
        ("taints", ["key=value:NoSchedule"], [{"key": "key", "value": "value", "effect": "NoSchedule"}]),
        ("tags", ["a=b,c=d", "{a: b, c: d}", ["a=b", "c=d"]], {"a": "b", "c": "d"}),
        ("authentication_mode", ["api-and-config-map", " Api_And_ConfigMap"], "API_AND_CONFIG_MAP"),
        ("ip_family", ["IPv6"], "ipv6"),
        ("gate_timeout", ["90m", "1h30m", "5400s"], 5400),
        ("manifests", ["[a, b]"], "[a, b]"),
    ],
)
def test_each_spelling_means_the_same_also_when_it_is_read_twice(option, spellings, meant):
    assert [respelt({option: each}, SPEC)[option] for each in [*spellings, meant]] == [meant] * (len(spellings) + 1)


@pytest.mark.parametrize(
    "option",
    ["storage", "min_nodes", "tags", "authentication_mode", "nodegroups", "taints", "logging", "user_data", "role_arn"],
)
def test_a_blank_is_left_out_and_never_an_empty_list_to_purge_by(option):
    assert respelt({option: " "}, SPEC) == {}


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("nodegroups", ["a", None], "Entry 2 of nodegroups is empty"),
        ("taints", [""], "Entry 1 of taints is empty"),
        ("logging", "api,", "Entry 2 of logging is empty"),
        ("logging", [None, "api"], "Entry 1 of logging is empty"),
        ("state", "", "state is blank"),
        ("name", " ", "name is blank"),
        ("public_access_cidrs", "", "public_access_cidrs is blank"),
        ("ignore", [{"code": "a", "object": ""}], "ignore.object is blank"),
        ("access_policies", [{"policy": "a", "namespaces": ""}], "access_policies.namespaces is blank"),
        ("role_arn", {"a": "b"}, "role_arn takes one text, not a mapping"),
        ("tags", 5, "tags takes a mapping"),
        ("subnets", "[a,", "ends at the first space"),
        ("subnets", [{"id": "a"}], "one of its entries is a mapping"),
        ("nodegroups", ["a"] * 501, "has 501 entries, and the limit is 500"),
        ("addons", ["a"] * 201, "the limit is 200"),
        ("access_entries", [ARN] * 5001, "the limit is 5000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause(option, value, cause):
    with pytest.raises(InputError, match=cause):
        respelt({option: value}, SPEC)
