"""The calls that delete parts of a network, and what of others' stands in their way. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._aws.tag_lists import tags_of
from .._core.steps import Effect, Step
from .._core.text import one_line
from .._core.values import JsonView
from .parts import KINDS, Network, Part

# In the order in which they can go. The VPC is last, so a run that was killed still finds the rest through it.
_OPERATIONS = {
    "nat": "DeleteNatGateway",
    "endpoint": "DeleteVpcEndpoints",
    "address": "ReleaseAddress",
    "group": "DeleteSecurityGroup",
    "subnet": "DeleteSubnet",
    "table": "DeleteRouteTable",
    "egress": "DeleteEgressOnlyInternetGateway",
    "gateway": "DeleteInternetGateway",
    "vpc": "DeleteVpc",
}
# The kinds that take minutes to come and to go.
SLOW = ("nat", "endpoint")


def removal_steps(parts: Sequence[Part]) -> Iterator[Step]:
    """Yield the steps that delete these parts. All but the slow kinds wait until those have gone."""
    for kind, operation in _OPERATIONS.items():
        for part in (each for each in parts if each.kind == kind and each.state != "deleting" and not each.is_default):
            line, named = (f"deleting {part.label}",), {KINDS[kind].id_member: part.id}
            for link in part.raw.get("Associations") or ():
                yield Step(
                    "DisassociateRouteTable",
                    {"AssociationId": link["RouteTableAssociationId"]},
                    line,
                    effect=Effect.REMOVE,
                )
            for link in part.raw.get("Attachments", ()) if kind == "gateway" else ():
                yield Step("DetachInternetGateway", {**named, "VpcId": link["VpcId"]}, line, effect=Effect.UPDATE)
            request = {"VpcEndpointIds": [part.id]} if kind == "endpoint" else named
            effect = Effect.REMOVE if kind in SLOW else Effect.UPDATE
            yield Step(operation, request, line, {"removes": part.id} if kind in SLOW else None, effect)


def goes_along(part: Part) -> bool:
    """Return whether a teardown deletes it: the network's own parts, and those that GuardDuty adds to every VPC."""
    return bool(part.key) or tags_of(part.raw).get("GuardDutyManaged") == "true"


def occupants(live: Network, interfaces: Sequence[JsonView]) -> Iterator[tuple[str, JsonView]]:
    """Yield a name and the description of each thing of others in the VPC."""
    for part in live.everything:
        if not (goes_along(part) or part.is_default or part.state == "deleting"):
            name, cluster = part.raw.get("GroupName") or part.name, control_plane_of(part.raw)
            own = f"{part.label} ({one_line(name, 80)})" if name else part.label
            yield f"cluster {cluster}" if cluster else own, part.raw
    yield from users(live, interfaces)


def users(live: Network, interfaces: Sequence[JsonView]) -> Iterator[tuple[str, JsonView]]:
    """Yield a name and the description of each interface that is not that of a NAT gateway or an endpoint."""
    held = {each.get("NetworkInterfaceId") for nat in live.of_kind("nat") for each in nat.raw["NatGatewayAddresses"]}
    held |= {each for endpoint in live.of_kind("endpoint") for each in endpoint.raw.get("NetworkInterfaceIds") or ()}
    for raw in interfaces:
        if raw["NetworkInterfaceId"] not in held:
            yield _owner(raw), raw


def control_plane_of(raw: JsonView) -> str | None:
    """Return the name of the cluster that EKS made an interface or a security group for."""
    described = re.fullmatch(r"Amazon EKS ([\w-]+)", raw.get("Description", ""))
    return described[1] if described else tags_of(raw).get("aws:eks:cluster-name")


def _owner(interface: JsonView) -> str:
    """Name what an interface belongs to, so that a thing with one in each zone is named once."""
    purpose = one_line(interface.get("Description", ""), 120)
    if instance := interface.get("Attachment", {}).get("InstanceId"):
        return f"instance {instance}"
    if balancer := re.fullmatch(r"ELB (?:\w+/)?([\w-]+)(?:/\w+)?", purpose):
        return f"load balancer {balancer[1]}"
    if cluster := control_plane_of(interface):
        return f"cluster {cluster}"
    return f"interface {interface['NetworkInterfaceId']}" + (f" ({purpose})" if purpose else "")
