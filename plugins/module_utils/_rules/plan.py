"""The calls that give a security group the wanted rules. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .._aws.tag_lists import tag_list, tags_of
from .._core.steps import Effect, Plan, Step
from .._core.tags import CLUSTER_TAG
from .._core.values import Json, JsonView, given
from .spec import ALL, SELF, Rule, RuleSpec

_NAMES = {"-1": ALL, "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
# By `is_egress`.
_AUTHORIZE = ("AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress")
_REVOKE = ("RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress")
# What EKS gives the group, and the nodes and the control plane rest on.
OF_EKS = frozenset(
    Rule(is_egress, ALL, -1, -1, peer)
    for is_egress, peer in ((False, SELF), (True, SELF), (True, "0.0.0.0/0"), (True, "::/0"))
)


class LiveRule(NamedTuple):
    """Holds a rule's id and description, and whether this collection has made it."""

    id: str
    description: str
    is_ours: bool


def live_rules(described: Iterable[JsonView]) -> dict[Rule, LiveRule]:
    """Return the entries of DescribeSecurityGroupRules."""

    def rule(raw: JsonView) -> Rule:
        group = (raw.get("ReferencedGroupInfo") or {}).get("GroupId")
        peer = raw.get("CidrIpv4") or raw.get("CidrIpv6") or raw.get("PrefixListId") or group
        protocol = _NAMES.get(raw["IpProtocol"]) or raw["IpProtocol"]
        first, last = raw.get("FromPort", -1), raw.get("ToPort", -1)
        return Rule(raw["IsEgress"], protocol, first, last, SELF if peer == raw["GroupId"] else str(peer))

    return {
        rule(raw): LiveRule(raw["SecurityGroupRuleId"], raw.get("Description") or "", CLUSTER_TAG in tags_of(raw))
        for raw in described
    }


def unlisted(wanted: Sequence[RuleSpec], live: Mapping[Rule, LiveRule]) -> list[Rule]:
    """Return the rules that this collection has made, and that are no longer listed."""
    named = {each.rule for each in wanted}
    return [rule for rule, found in live.items() if found.is_ours and rule not in named]


def going(wanted: Sequence[RuleSpec], live: Mapping[Rule, LiveRule], *, purge: bool) -> list[Rule]:
    """Return the rules that are to be revoked."""
    named = [each.rule for each in wanted if not each.present and each.rule in live]
    return [*named, *(unlisted(wanted, live) if purge else ())]


def plan_rules(
    wanted: Sequence[RuleSpec], live: Mapping[Rule, LiveRule], group: str, tags: Mapping[str, str], *, purge: bool
) -> Plan:
    """New rules go first, so that traffic which moves from one rule to another is never cut."""
    new, old = [each for each in wanted if each.present and each.rule not in live], going(wanted, live, purge=purge)
    reworded = [
        each
        for each in wanted
        if each.present and each.rule in live and each.description not in (None, live[each.rule].description)
    ]
    steps = []
    for is_egress, operation in enumerate(_AUTHORIZE):
        if chosen := [each for each in new if each.rule.is_egress == is_egress]:
            tagged = [{"ResourceType": "security-group-rule", "Tags": tag_list(tags)}]
            request = {"IpPermissions": [_permission(each, group) for each in chosen], "TagSpecifications": tagged}
            steps.append(Step(operation, request, tuple(f"allowing {each.rule}" for each in chosen)))
    if reworded:
        request = {"SecurityGroupRules": [_modification(each, live[each.rule], group) for each in reworded]}
        steps.append(Step("ModifySecurityGroupRules", request, tuple(f"describing {each.rule}" for each in reworded)))
    for is_egress, operation in enumerate(_REVOKE):
        if rules := [each for each in old if each.is_egress == is_egress]:
            ids = {"SecurityGroupRuleIds": [live[each].id for each in rules]}
            steps.append(Step(operation, ids, tuple(f"no longer allowing {x}" for x in rules), effect=Effect.REMOVE))
    before = {str(rule): found.description for rule, found in live.items()}
    after = {str(rule): found.description for rule, found in live.items() if rule not in old}
    after |= {str(each.rule): each.description or "" for each in (*new, *reworded)}
    return Plan({"rules": before}, {"rules": after}, tuple(steps))


def _traffic(rule: Rule) -> Json:
    if rule.protocol == ALL:
        return {"IpProtocol": "-1"}
    return {"IpProtocol": rule.protocol, "FromPort": rule.first_port, "ToPort": rule.last_port}


def _peer(rule: Rule, group: str) -> tuple[str, tuple[str, str, str]]:
    """Return the peer, and what it is called: its list and its member in a permission, and its member in a rule."""
    if rule.peer.startswith((SELF, "sg-")):
        return group if rule.peer == SELF else rule.peer, ("UserIdGroupPairs", "GroupId", "ReferencedGroupId")
    if rule.peer.startswith("pl-"):
        return rule.peer, ("PrefixListIds", "PrefixListId", "PrefixListId")
    return rule.peer, ("Ipv6Ranges", "CidrIpv6", "CidrIpv6") if ":" in rule.peer else ("IpRanges", "CidrIp", "CidrIpv4")


def _permission(wanted: RuleSpec, group: str) -> Json:
    peer, (listed, member, _in_rule) = _peer(wanted.rule, group)
    return {**_traffic(wanted.rule), listed: [{member: peer, **given(Description=wanted.description)}]}


def _modification(wanted: RuleSpec, live: LiveRule, group: str) -> Json:
    peer, (_listed, _member, in_rule) = _peer(wanted.rule, group)
    whole = {**_traffic(wanted.rule), in_rule: peer, "Description": wanted.description}
    return {"SecurityGroupRuleId": live.id, "SecurityGroupRule": whole}
