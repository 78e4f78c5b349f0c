from dataclasses import replace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._addon.spec import AddonSpec
from ansible_collections.nodeready.aws.plugins.module_utils._cluster.spec import ClusterSpec
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import InputError
from ansible_collections.nodeready.aws.plugins.module_utils._kube.selectors import Taint
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.nodegroup import NodegroupSpec
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.spec.scaling import Scaling
from ansible_collections.nodeready.aws.plugins.module_utils._role import plan

EBS, AGENT = plan.EBS_DRIVER, plan.IDENTITY_AGENT


def live(owned=True, version="1.33", addons=(), **groups):
    cluster = {"version": version, "auto_mode": False, "tags": plan.OWNER_TAG if owned else {}}
    return plan.Live(cluster, groups, addons if isinstance(addons, dict) else {name: {} for name in addons})


def running(size=2, version="1.33", **more):
    return {"scalingConfig": {"minSize": 0, "maxSize": 3, "desiredSize": size}, "version": version, **more}


def group(name="a", taints=None, version=None, **sizes):
    return NodegroupSpec(name, scaling=Scaling(**sizes), taints=taints, version=version)


def addons(state, listed=(), **options):
    options = {"auto_mode": False, "driver": False, "driver_role": None, "follow": False, **options}
    return plan.choose_addons(list(listed), state, **options)


def names(chosen):
    return [addon["name"] for addon in chosen]


@pytest.mark.parametrize(
    ("state", "auto_mode", "expected"),
    [
        (plan.Live(), False, [plan.DEFAULT_GROUP]),
        (live(), False, [plan.DEFAULT_GROUP]),
        (live(general=running()), False, [{"name": "general"}]),
        (live(custom=running()), False, []),
        (plan.Live(), True, []),
        (live(owned=False), False, []),
        (live(owned=False, general=running()), False, []),
    ],
)
def test_only_the_roles_own_cluster_gets_the_default_group(state, auto_mode, expected):
    assert plan.default_groups(state, auto_mode=auto_mode) == expected


@pytest.mark.parametrize(
    ("groups", "state", "zero"),
    [
        ([group(desired=0)], live(a=running()), True),
        ([group(initial=2)], live(a=running(0)), True),
        ([group(minimum=0, initial=0)], live(), True),
        ([group(minimum=1)], live(a=running(0)), False),
        ([group(minimum=0)], live(), False),
        ([group(desired=0), group("b")], live(), False),
        ([], live(), False),
    ],
)
def test_what_counts_as_deliberately_scaled_to_zero(groups, state, zero):
    assert plan.scaled_to_zero(groups, state) is zero


@pytest.mark.parametrize(
    ("groups", "state", "expected"),
    [
        ([group()], live(), True),
        ([group(desired=0)], live(), False),
        ([group(desired=0)], live(other=running()), True),
        ([group(taints=(Taint("gpu", "", "NoSchedule"),))], live(), False),
        ([group()], live(a=running(taints=[{"key": "gpu", "effect": "NO_SCHEDULE"}])), False),
        ([group(taints=(Taint("CriticalAddonsOnly", "", "NoSchedule"),))], live(), True),
    ],
)
def test_addons_are_awaited_only_where_their_pods_can_run(groups, state, expected):
    assert plan.nodes_expected(groups, state, auto_mode=False) is expected


@pytest.mark.parametrize(
    ("version", "groups", "state", "upgrading", "follow"),
    [
        ("1.34", [group()], live(a=running()), True, True),
        ("1.34", [group()], live(version="1.34", a=running()), True, True),
        ("1.33", [group()], live(a=running()), False, False),
        (None, [group()], live(version="1.34", a=running()), False, False),
        ("1.34", [group(version="1.33")], live(version="1.34", a=running()), False, True),
        ("1.34", [group()], live(version="1.34", a=running(amiType="CUSTOM")), False, True),
        ("1.34", [group()], plan.Live(), False, False),
        ("1.33", [], live(owned=False, theirs=running()), False, False),
        ("1.33", [group()], live(owned=False, theirs=running()), False, False),
        ("1.34", [], live(owned=False, version="1.34", theirs=running()), False, True),
        ("1.33", [], live(), False, True),
    ],
)
def test_an_interrupted_upgrade_is_recognised(version, groups, state, upgrading, follow):
    assert plan.is_upgrading(version, groups, state) is upgrading
    assert plan.addons_follow_version(version, groups, state) is follow


def test_network_addons_go_before_nodes_and_the_others_after():
    before, after = plan.split_addons(addons(plan.Live(), driver=True, driver_role="arn"), plan.Live(), upgrading=False)
    assert (names(before), names(after)) == (["vpc-cni", "kube-proxy", AGENT], ["coredns", EBS])


def test_another_cluster_gets_no_addon_but_an_upgrade_takes_its_own_along_before_the_nodes():
    state = live(owned=False, addons=["coredns", "adot"], a=running())
    assert addons(state) == []
    [coredns], after = plan.split_addons(addons(state, follow=True), state, upgrading=True)
    assert (coredns["name"], coredns["version"], after) == ("coredns", "default", [])


def test_removing_an_addon_does_not_bring_the_identity_agent():
    listed = [{"name": "adot", "state": "absent", "pod_identity": [{"service_account": "a", "role_arn": "arn"}]}]
    assert names(addons(live(owned=False), listed)) == ["adot"]


@pytest.mark.parametrize(
    ("wanted", "needs"),
    [
        (NodegroupSpec("new"), True),
        (NodegroupSpec("new", node_role="theirs"), False),
        (NodegroupSpec("old"), False),
        (NodegroupSpec("new", replaces="old"), False),
        (NodegroupSpec("new", replaces="gone"), True),
    ],
)
def test_a_node_role_is_made_only_for_a_group_that_has_none_to_take(wanted, needs):
    assert plan.needs_node_role([wanted], live(old=running())) is needs


@pytest.mark.parametrize(
    ("options", "installed", "has"),
    [
        ({}, {}, False),
        ({"pod_identity": {"aws-node": "arn"}}, {}, True),
        ({"service_account_role_arn": "arn"}, {}, True),
        ({}, {"podIdentityAssociations": ["arn"]}, True),
        ({}, {"serviceAccountRoleArn": "arn"}, True),
        ({"pod_identity": {}}, {"podIdentityAssociations": ["arn"]}, False),
        ({"present": False}, {"serviceAccountRoleArn": "arn"}, False),
    ],
)
def test_a_cni_with_its_own_identity_is_recognised(options, installed, has):
    listed = [AddonSpec("vpc-cni", **options)] if options else []
    assert plan.cni_has_identity(listed, live(addons={"vpc-cni": installed})) is has


def test_listed_options_win_over_the_roles():
    listed = [{"name": "coredns", "version": "v1"}, {"name": "vpc-cni", "state": "absent"}]
    chosen = {addon["name"]: addon for addon in addons(live(), listed, follow=True)}
    assert (chosen["coredns"]["version"], chosen["kube-proxy"]["version"]) == ("v1", "default")
    assert chosen["vpc-cni"]["state"] == "absent" and plan.awaits_cni(listed)


@pytest.mark.parametrize(
    ("listed", "installed", "role_made", "needs"),
    [
        ([], None, False, True),
        ([], {"status": "DEGRADED"}, False, True),
        ([], {"podIdentityAssociations": ["ours"]}, True, True),
        ([], {"podIdentityAssociations": ["theirs"]}, False, False),
        ([], {"serviceAccountRoleArn": "theirs"}, True, False),
        ([], {"status": "ACTIVE"}, False, False),
        ([{"name": EBS, "service_account_role_arn": "theirs"}], None, False, False),
    ],
)
def test_a_driver_that_has_an_identity_keeps_it(listed, installed, role_made, needs):
    state = live(addons={EBS: installed} if installed else {})
    assert plan.driver_needs_role(listed, state, role_made=role_made) is needs


@pytest.mark.parametrize(("owned", "confirmation"), [(False, None), (False, "yes"), (True, "prod")])
def test_deleting_needs_the_right_confirmation(owned, confirmation):
    with pytest.raises(InputError, match="eks_confirm_delete"):
        plan.require_confirmation("ci", confirmation, live(owned=owned))


@pytest.mark.parametrize(("owned", "confirmation"), [(True, None), (True, "ci"), (False, "ci")])
def test_its_own_cluster_or_the_right_name_may_be_deleted(owned, confirmation):
    assert plan.require_confirmation("ci", confirmation, live(owned=owned)) is None


AUTO = plan.Live({"version": "1.33", "auto_mode": True, "tags": {}})
NO_DRIVER = [{"name": EBS, "state": "absent"}]


@pytest.mark.parametrize(
    ("stated", "state", "expected"),
    [(None, AUTO, True), (None, live(), False), (None, plan.Live(), False), (False, AUTO, False), (True, live(), True)],
)
def test_auto_mode_is_as_stated_or_else_as_it_is(stated, state, expected):
    assert plan.has_auto_mode(ClusterSpec("ci", auto_mode=stated), state) is expected
    assert plan.has_nodes(state) is (state is AUTO)


@pytest.mark.parametrize(
    ("storage", "listed", "state", "options", "expected"),
    [
        (True, [], live(), {}, {*plan.BASE_ADDONS, EBS, AGENT}),
        (False, [], live(), {}, {*plan.BASE_ADDONS}),
        (
            True,
            [{"name": EBS}, {"name": "coredns", "state": "absent"}],
            live(),
            {},
            {"vpc-cni", "kube-proxy", EBS, AGENT},
        ),
        (True, NO_DRIVER, live(owned=False), {}, set()),
        (True, [], replace(live(owned=False), foreign={EBS}), {}, set()),
        (False, [], live(owned=False), {"agent": True}, {AGENT}),
        (True, [], live(), {"agent": True, "auto_mode": True}, set()),
    ],
)
def test_the_addons_that_the_role_brings_unasked(storage, listed, state, options, expected):
    assert plan.own_addons(storage, listed, state, **{"auto_mode": False, "agent": False, **options}) == expected


def test_only_a_takeover_overwrites_and_only_the_driver_must_be_well():
    chosen = addons(replace(live(), taken_over={"coredns"}), driver=True)
    assert chosen[-2:] == [
        {"name": "coredns", "resolve_conflicts": "OVERWRITE", "allow_degraded": True},
        {"name": EBS, "resolve_conflicts": "PRESERVE", "allow_degraded": False},
    ]


@pytest.mark.parametrize(
    ("wanted", "subnets"),
    [
        (NodegroupSpec("a"), ["of-a", "of-b"]),
        (NodegroupSpec("new"), ["default", "of-a", "of-b"]),
        (NodegroupSpec("new", replaces="a"), ["of-a", "of-b"]),
        (NodegroupSpec("new", subnets=("own",), replaces="a"), ["of-b", "own"]),
    ],
)
def test_where_the_nodes_will_be(wanted, subnets):
    state = live(a=running(subnets=["of-a"]), b=running(subnets=["of-b"]))
    assert plan.node_subnets([wanted], state, ["default"]) == subnets


@pytest.mark.parametrize(
    ("version", "exists", "behind"), [("1.34", True, ["c"]), ("1.33", True, []), (None, True, []), ("1.34", False, [])]
)
def test_the_groups_that_an_upgrade_leaves_behind(version, exists, behind):
    state = live(a=running(), b=running(), c=running()) if exists else plan.Live()
    assert plan.left_behind(version, [NodegroupSpec("a"), NodegroupSpec("new", replaces="b")], state) == behind


def test_unlisted_groups_that_are_held_get_their_sizes_back_and_keep_their_version():
    held = {"tags": {"nodeready.aws/sizes": "desiredSize=2"}}
    groups = {"listed": running(**held), "a": running(**held), "own": running(amiType="CUSTOM", **held), "b": running()}
    assert plan.held_groups({"listed"}, live(**groups)) == [{"name": "a", "version": "1.33"}, {"name": "own"}]


def test_only_a_group_below_the_control_plane_is_said_to_stay_behind():
    groups = [("a", "1.9", "it is pinned"), ("b", "1.10", ""), ("c", None, "")]
    (line,) = plan.versions_behind("1.10", groups)
    assert "a stays on Kubernetes 1.9" in line and "it is pinned" in line and not plan.versions_behind(None, groups)
