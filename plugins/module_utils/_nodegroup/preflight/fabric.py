"""What a group with an Elastic Fabric Adapter or a placement group needs. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..._core.findings import ERROR, PERMANENT, Finding
from ..._core.text import join_names
from ..._core.values import Json
from ..spec.images import Machine

CODES = {
    "efa_unusable": """
        Error. With `efa`, an instance type has no EFA, or has several in a public subnet. Or the group spans zones, or
        no security group of its nodes allows all traffic to itself. A rule for 0.0.0.0/0 does not cover EFA's traffic.
    """,
    "placement_group_unusable": """
        Error. `placement_group` names none that exists, or one with the cluster strategy while the group spans zones.
    """,
}


def check_efa(ref: str, machines: Sequence[Machine], zones: Collection[str], *, is_public: bool) -> Iterator[Finding]:
    """Report instance types without an EFA, and nodes that could not reach each other through it."""
    if lacking := [each.name for each in machines if not each.efa_cards]:
        remedy = "Choose types that have one, or take efa out."
        yield Finding("efa_unusable", ERROR, ref, f"{join_names(lacking)} has no EFA.", remedy, PERMANENT)
    if is_public and min((each.efa_cards for each in machines), default=0) > 1:
        message = "An instance with several network cards gets no public address, so it cannot use a public subnet."
        remedy = "Set subnet_type: private, or in an eksctl file privateNetworking: true."
        yield Finding("efa_unusable", ERROR, ref, message, remedy, PERMANENT)
    if len(zones) > 1:
        message = f"EFA's traffic stays in a zone, but the group is in {join_names(zones)}."
        yield Finding("efa_unusable", ERROR, ref, message, _one_zone(zones), PERMANENT)


def check_efa_rules(groups: Sequence[Json]) -> Iterator[Finding]:
    """Report unless one of the nodes' security groups allows all traffic from and to itself."""

    def allows_itself(group: Json, direction: str) -> bool:
        rules = (each for each in group.get(direction) or () if each["IpProtocol"] == "-1")
        return any(pair["GroupId"] == group["GroupId"] for each in rules for pair in each.get("UserIdGroupPairs") or ())

    if groups and not any(
        allows_itself(x, "IpPermissions") and allows_itself(x, "IpPermissionsEgress") for x in groups
    ):
        message = "EFA needs a security group that allows all traffic both from and to itself."
        remedy = "Add the rule {to: self, protocol: all} with eks_security_group_rules."
        yield Finding("efa_unusable", ERROR, f"SecurityGroup/{groups[0]['GroupId']}", message, remedy, PERMANENT)


def check_placement(name: str, found: Json | None, zones: Collection[str]) -> Iterator[Finding]:
    """Report a placement group in which the instances cannot all launch."""
    ref = f"PlacementGroup/{name}"
    if found is None:
        remedy = "Check the name, or make it with aws ec2 create-placement-group."
        yield Finding("placement_group_unusable", ERROR, ref, "EC2 has none of that name here.", remedy, PERMANENT)
    elif found["Strategy"] == "cluster" and len(zones) > 1:
        message = f"It keeps its instances in one zone, but the group is in {join_names(zones)}."
        yield Finding("placement_group_unusable", ERROR, ref, message, _one_zone(zones), PERMANENT)


def _one_zone(zones: Collection[str]) -> str:
    return f"Give the group one zone, as in zones: [{min(zones)}]."
