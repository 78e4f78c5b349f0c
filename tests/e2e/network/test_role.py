from functools import partial

import pytest

from tests.support.modules import fails, succeeds

from ..role.support import NOTHING, PLAYBOOK, assert_complete, leftovers, passed
from ..sweep.subjects import Role
from .support import add_balancers, add_interface, add_volume, inventory, tag_list, way_out

NAME = {"eks_cluster_name": "ci"}
ABSENT = {**NAME, "eks_state": "absent"}


def in_own_network(sandbox):
    """The cluster ci as the role makes it, without a control plane."""
    steps = succeeds("eks_plan", name="ci")["steps"]
    network = succeeds("eks_vpc", **steps["finish_vpc"])
    config, tags = {"subnetIds": network["private_subnets"]}, steps["cluster"]["initial_tags"]
    sandbox.create_cluster("ci", kubernetes=False, resourcesVpcConfig=config, tags=tags)
    return network


@pytest.mark.timeout(600)
@pytest.mark.main
def test_a_name_takes_an_empty_account_to_a_cluster_and_back(sandbox, playbook):
    before = inventory(sandbox)
    sandbox.demand_implicit_actions()
    policy = (PLAYBOOK.parents[1] / "docs/permissions/role-policy.json").read_text()
    playbook = partial(playbook, env=sandbox.add_user("pipeline", policy).env)
    assert "create network ci (10.0.0.0/16" in passed(playbook(PLAYBOOK, "--check", vars=NAME)).output
    assert sandbox.calls.writes == []
    passed(playbook(PLAYBOOK, vars=NAME))
    cluster = sandbox.cluster("ci")
    assert_complete(sandbox, cluster.describe()["version"])
    subnets, config = cluster.nodegroup("general")["subnets"], cluster.describe()["resourcesVpcConfig"]
    assert [way_out(sandbox, each)[:4] for each in subnets] == ["nat-"] * 2 and config["endpointPrivateAccess"]
    add_balancers(sandbox, "ci", config["vpcId"], subnets)
    add_interface(sandbox, subnets[0], "aws-K8S-i-1", [config["clusterSecurityGroupId"]])
    sandbox.calls.clear()
    assert passed(playbook(PLAYBOOK, vars=NAME)).changed == 0
    predicted = passed(playbook(PLAYBOOK, "--check", vars=ABSENT)).output
    assert (
        "delete load balancer ci-alb" in predicted and "delete network ci" in predicted and "will stay" not in predicted
    )
    assert sandbox.calls.writes == []
    passed(playbook(PLAYBOOK, vars=ABSENT))
    assert (inventory(sandbox), leftovers(sandbox)) == (before, NOTHING)


def test_volumes_go_only_on_delete_and_others_keep_the_network(sandbox, playbook):
    network = in_own_network(sandbox)
    volume, interface = add_volume(sandbox, "ci"), add_interface(sandbox, network["private_subnets"][0], "RDS")
    sandbox.calls.clear()
    refused = fails("eks_plan", name="ci", state="absent", orphans="fail")["msg"]
    assert f"would stay. It holds interface {interface} (RDS)." in refused and sandbox.calls.writes == []
    assert "mark_volumes" not in succeeds("eks_plan", name="ci", state="absent")["steps"]
    assert interface in passed(playbook(PLAYBOOK, vars={**ABSENT, "eks_orphans": "delete"})).output
    assert volume not in inventory(sandbox) and network["vpc_id"] in inventory(sandbox)
    sandbox.client("ec2").delete_network_interface(NetworkInterfaceId=interface)
    passed(playbook(PLAYBOOK, vars=ABSENT))
    assert network["vpc_id"] not in inventory(sandbox)


def test_fail_refuses_when_the_orphans_cannot_be_listed(sandbox):
    in_own_network(sandbox)
    assert "could not be listed" in fails("eks_plan", name="ci", state="absent", orphans="fail")["msg"]


def test_fail_refuses_for_what_kubernetes_no_longer_lists(sandbox, cluster):
    teardown = {"name": "test", "confirm_delete": "test", "state": "absent", "orphans": "fail"}
    assert "cluster" in succeeds("eks_plan", **teardown)["steps"]
    volume = add_volume(sandbox, "test")
    add_balancers(sandbox, "test", sandbox.vpc_id, sandbox.subnets)
    refused = fails("eks_plan", **teardown)["msg"]
    assert all(name in refused for name in (volume, "test-alb", "test-classic"))


def test_what_is_tagged_for_an_unknown_cluster_goes_only_when_confirmed(sandbox, playbook):
    add_balancers(sandbox, "ci", sandbox.vpc_id, sandbox.subnets)
    before, teardown = inventory(sandbox), {**ABSENT, "eks_orphans": "delete"}
    assert "set eks_confirm_delete to ci" in playbook(PLAYBOOK, vars=teardown).output
    assert inventory(sandbox) == before
    passed(playbook(PLAYBOOK, vars={**teardown, "eks_confirm_delete": "ci"}))
    assert "LoadBalancers" not in inventory(sandbox).values()


def test_a_network_that_the_role_did_not_make_is_used_but_never_deleted(sandbox):
    network = succeeds("eks_vpc", name="ci")
    steps = succeeds("eks_plan", name="ci")["steps"]
    assert "vpc" not in steps and steps["cluster"]["subnets"] == sorted(network["private_subnets"])
    assert "nodeready.aws/created-by" not in succeeds("eks_plan", name="ci", tags={"a": "b"})["steps"]["vpc"]["tags"]
    assert not {"vpc", "orphans"} & succeeds("eks_plan", name="ci", state="absent")["steps"].keys()


def test_subnets_are_found_by_tags(sandbox):
    assert "No subnet in us-east-2 has" in fails("eks_plan", name="ci", subnet_tags="tier=nodes")["msg"]
    sandbox.client("ec2").create_tags(Resources=sandbox.subnets, Tags=tag_list({"tier": "nodes"}))
    steps = succeeds("eks_plan", name="ci", subnet_tags="tier=nodes")["steps"]
    assert "vpc" not in steps and steps["cluster"]["subnets"] == sorted(sandbox.subnets)
    succeeds("eks_vpc", name="other", tags={"tier": "nodes"})
    assert "Add a tag that only one" in fails("eks_plan", name="ci", subnet_tags="tier=nodes")["msg"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"subnets": []}, "eks_subnets, which came out empty"),
        ({"name": "tset"}, "Did you mean test? If a new cluster"),
        ({"name": "test", "vpc": {}}, "which the role did not make"),
        ({"vpc": {"zone": 2}}, "eks_vpc is not valid: zone is not an option. Did you mean zones?"),
        ({"vpc": {}, "subnets": ["subnet-1", "subnet-2"]}, "keep one"),
        ({"vpc": {"nat": "none"}, "endpoint_private_access": False}, "need eks_endpoint_private_access"),
        ({"public_access_cidrs": ["8.8.8.0/24"], "endpoint_private_access": False}, "need eks_endpoint_private_access"),
        ({"service_ipv4_cidr": "10.0.0.0/16"}, "overlaps the network's"),
        ({"nodegroups": [{"name": "a", "instance_types": ["m6i.larg"]}]}, "m6i.larg"),
    ],
)
def test_a_slip_makes_no_network(sandbox, options, cause):
    sandbox.create_cluster("test", kubernetes=False)
    assert cause in fails("eks_plan", **{"name": "ci", **options})["msg"] and sandbox.calls.writes == []


def test_a_caller_who_may_not_look_for_networks_is_told_and_still_tears_down(sandbox):
    sandbox.faults.deny("ec2", "DescribeVpcs")
    assert "Creating it needs eks_subnets, or the right" in fails("eks_plan", name="ci")["msg"]
    assert any("not looked for" in each for each in succeeds("eks_plan", name="ci", state="absent")["warnings"])


def test_a_playbook_may_use_the_networks_variables_for_its_own_ends(sandbox, playbook):
    own = {**NAME, "eks_vpc": "vpc-0123", "eks_subnet_tags": ["a"]}
    output = passed(playbook(PLAYBOOK, "--check", vars={**own, "eks_subnets": sandbox.subnets})).output
    assert "does not read the variable eks_vpc" in output and "create network" not in output
    registered = playbook(PLAYBOOK, vars={**NAME, "eks_vpc": {"changed": False, "vpc": {"id": "vpc-0123"}}})
    assert "eks_vpc is set, but gives the role no subnets" in registered.output and sandbox.calls.writes == []
    assert (
        "10.7.0.0/16" in passed(playbook(PLAYBOOK, "--check", vars={**NAME, "eks_vpc": {"cidr": "10.7.0.0/16"}})).output
    )


def test_a_network_or_a_zone_that_would_stay_unused_is_named(sandbox):
    succeeds("eks_vpc", **succeeds("eks_plan", name="ci")["steps"]["finish_vpc"])
    assert "An earlier run made network ci" in " ".join(
        succeeds("eks_plan", name="ci", subnets=sandbox.subnets)["warnings"]
    )
    succeeds("eks_vpc", name="ci", state="absent")
    steps = succeeds("eks_plan", name="ci", vpc={"zones": 2})["steps"]
    config = {"subnetIds": succeeds("eks_vpc", **steps["finish_vpc"])["private_subnets"]}
    sandbox.create_cluster("ci", kubernetes=False, resourcesVpcConfig=config, tags=steps["cluster"]["initial_tags"])
    assert "Zone us-east-2c of network ci gets no nodes" in " ".join(
        succeeds("eks_plan", name="ci", vpc={"zones": 3})["warnings"]
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [("eks_subnets", ""), ("eks_subnets", None), ("eks_vpc_cidr", "10.1.0.0/16"), ("eks_private_subnet_ids", ["a"])],
)
def test_a_variable_that_seems_to_name_a_network_makes_none(sandbox, name, value):
    result = Role().run({**NAME, name: value})
    assert f"{name} is set, but gives the role no subnets" in result["msg"]


def test_the_control_plane_is_asked_for_while_the_nat_gateway_comes_up(sandbox, playbook):
    sandbox.timing.network = 600
    sandbox.faults.after_write(lambda call: setattr(sandbox.timing, "network", 0), "eks", "CreateCluster")
    passed(playbook(PLAYBOOK, vars={**NAME, "eks_storage": False}))
    assert {way_out(sandbox, each)[:4] for each in sandbox.cluster("ci").nodegroup("general")["subnets"]} == {"nat-"}
