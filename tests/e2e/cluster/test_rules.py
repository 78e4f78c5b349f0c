"""The rules of the cluster's security group."""

import pytest

from tests.support.modules import fails, run_module, succeeds

MODULE = "eks_security_group_rules"
VPN = {"from": "10.8.0.0/16", "ports": 443, "description": "VPN"}


@pytest.fixture
def group(sandbox):
    return sandbox.create_cluster("ci", kubernetes=False).describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]


def incoming(sandbox, group):
    """By port: the ranges with their descriptions, and the groups."""
    (found,) = sandbox.client("ec2").describe_security_groups(GroupIds=[group])["SecurityGroups"]
    ports = {}
    for each in found["IpPermissions"]:
        peers = ports.setdefault(each.get("FromPort"), set())
        peers |= {(x["CidrIp"], x.get("Description")) for x in each["IpRanges"]}
        peers |= {x["GroupId"] for x in each["UserIdGroupPairs"]}
    return ports


def test_rules_converge_and_a_purge_takes_only_those_that_it_made(sandbox, group):
    theirs = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "10.1.0.0/16"}]}
    sandbox.client("ec2").authorize_security_group_ingress(GroupId=group, IpPermissions=[theirs])
    before = incoming(sandbox, group)
    rules = [VPN, {"from": [sandbox.security_group, group], "ports": 9100}, {"to": "::/0", "protocol": "icmpv6"}]
    planned = succeeds(MODULE, cluster_name="ci", rules=rules, check_mode=True)
    assert planned["changed"] and incoming(sandbox, group) == before
    sandbox.faults.lose_reply("ec2", "AuthorizeSecurityGroupIngress")
    assert succeeds(MODULE, cluster_name="ci", rules=rules)["changes"] == planned["changes"]
    assert incoming(sandbox, group) == {**before, 443: {("10.8.0.0/16", "VPN")}, 9100: {sandbox.security_group, group}}
    assert not succeeds(MODULE, cluster_name="ci", rules=rules, purge=True)["changed"]
    assert not succeeds(MODULE, cluster_name="ci", rules=[VPN])["changed"]

    succeeds(MODULE, cluster_name="ci", rules=[{**VPN, "description": "Office"}], purge=True)
    assert incoming(sandbox, group) == {**before, 443: {("10.8.0.0/16", "Office")}}
    succeeds(MODULE, cluster_name="ci", rules=[{"from": "10.1.0.0/16", "ports": 22, "state": "absent"}], purge=True)
    assert incoming(sandbox, group) == {None: {group}}


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ({"from": "self", "protocol": "all", "state": "absent"}, "cluster_traffic_cut"),
        ({"to": "0.0.0.0/0", "protocol": "all", "state": "absent"}, "cluster_traffic_cut"),
        ({"from": "sg-0123456789abcdef0", "ports": 443}, "rule_peer_missing"),
        ({"from": "pl-0123456789abcdef0", "ports": 443}, "rule_peer_missing"),
    ],
)
def test_a_rule_that_is_refused_keeps_the_others_from_being_made(sandbox, group, rule, code):
    sandbox.calls.clear()
    assert [each["code"] for each in fails(MODULE, cluster_name="ci", rules=[VPN, rule])["findings"]] == [code]
    assert sandbox.calls.writes == []


def test_only_check_mode_does_without_the_cluster(sandbox):
    assert [run_module(MODULE, cluster_name="ci", rules=[VPN], check_mode=x)["failed"] for x in (True, False)] == [0, 1]
