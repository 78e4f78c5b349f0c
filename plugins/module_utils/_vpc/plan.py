"""The calls that make a network, or complete one. Pure."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from ipaddress import IPv4Network
from types import MappingProxyType

from .._aws.routes import EVERYWHERE
from .._aws.tag_lists import tag_list, tags_of
from .._aws.vpc import BALANCER_TAGS
from .._core.steps import Effect, Plan, Step
from .._core.values import JsonView
from .layout import GATEWAY_SERVICES, S3, Layout, free_block, free_ipv6_blocks, stored_layout
from .parts import (
    EGRESS,
    ENDPOINT_GROUP,
    GATEWAY,
    IPV6_TAG,
    KINDS,
    NAT_TAG,
    NETWORK_TAG,
    PART_TAG,
    PUBLIC_TABLE,
    VPC,
    VPC_TAG,
    ZONES_TAG,
    Network,
    Ref,
    describe,
    first_name,
    ipv6_blocks,
)
from .removal import removal_steps
from .spec import VpcSpec

_HTTPS = 443
# The destinations of the two default routes.
_IPV4 = MappingProxyType({"DestinationCidrBlock": EVERYWHERE})
_IPV6 = MappingProxyType({"DestinationIpv6CidrBlock": "::/0"})


class VpcPlanner:
    """Plans one network. `service` describes an endpoint service, and is asked only for an endpoint that changes.

    A request is the same whether or not the parts that it names exist yet, so a later plan recognises it.
    """

    def __init__(self, wanted: VpcSpec, layout: Layout, live: Network, service: Callable[[str], JsonView]) -> None:
        self._wanted, self._layout, self._live, self._service = wanted, layout, live, service
        self._taken = [IPv4Network(each.raw["CidrBlock"]) for each in live.of_kind("subnet") if "CidrBlock" in each.raw]

    def plan(self, *, wait: bool = True) -> Plan:
        """Return the steps. What is no longer wanted goes last, when nothing leads to it.

        Without `wait`, they end where the next would need a gateway or an endpoint to be available.
        """
        live, layout, stored = self._live, self._layout, stored_layout(self._live)
        kept = {f"{kind}/{zone}" for kind in ("nat", "address") for zone in layout.nat_zones}
        kept |= {f"endpoint/{name}" for name in (S3, *layout.endpoints)}
        kept |= {EGRESS} if layout.nat_zones else set()
        optional = ("nat/", "address/", "endpoint/", EGRESS)
        unwanted = [each for start in optional for each in live.own(start) if each.key not in kept]
        steps = (
            *self._retag(),
            *self._vpc(),
            *self._subnets(),
            *(self._ipv6() if layout.ipv6 else ()),
            *self._nat_gateways(),
            *self._endpoints(),
        )
        if wait:
            steps += (*self._private_routes(), *removal_steps([*unwanted, *live.twins]))
        return Plan(stored.settings if stored else {}, layout.settings, steps)

    def _tags(self, key: str) -> dict[str, str]:
        """The tags that a part keeps. Its Name is set once, and may then be changed."""
        kind, *rest = key.split("/")
        tags = {name: value for name, value in self._wanted.tags.items() if name != "Name" or key == VPC}
        if key == VPC:
            tags |= {ZONES_TAG: " ".join(self._layout.zones), NAT_TAG: self._layout.nat}
            tags |= {IPV6_TAG: "true"} if self._layout.ipv6 else {}
        if kind == "subnet":
            tags[BALANCER_TAGS[rest[0]]] = "1"
        return {**tags, NETWORK_TAG: self._wanted.name, PART_TAG: key}

    def _retag(self) -> Iterator[Step]:
        for key, part in sorted(self._live.parts.items()):
            if not (tags := self._tags(key)).items() <= tags_of(part.raw).items():
                yield Step("CreateTags", {"Resources": [Ref(key)], "Tags": tag_list(tags)}, ("changing tags",))

    def _make(self, key: str, operation: str, effect: Effect = Effect.EDIT, **request: object) -> Iterator[Step]:
        """The part is tagged by the call that makes it, so no moment leaves it without."""
        if key not in self._live.parts:
            kind = key.partition("/")[0]
            tags = tag_list({"Name": first_name(self._wanted.name, key), **self._tags(key)})
            tags += [{"Key": VPC_TAG, "Value": Ref(VPC)}] if kind in (GATEWAY, "address") else []
            request["TagSpecifications"] = [{"ResourceType": KINDS[kind].resource_type, "Tags": tags}]
            yield Step(operation, request, (f"creating {describe(key)}",), {"makes": key}, effect)

    def _vpc(self) -> Iterator[Step]:
        live, vpc = self._live, Ref(VPC)
        ipv6 = {"AmazonProvidedIpv6CidrBlock": True} if self._layout.ipv6 else {}
        effect = Effect.EDIT if live.everything else Effect.CREATE
        yield from self._make(VPC, "CreateVpc", effect, CidrBlock=str(self._layout.cidr), **ipv6)
        if ipv6 and live.raw(VPC) and not ipv6_blocks(live.raw(VPC)):
            yield Step("AssociateVpcCidrBlock", {"VpcId": vpc, **ipv6}, ("adding an IPv6 range",), effect=Effect.UPDATE)
        for attribute in live.dns_off if live.raw(VPC) else ("EnableDnsHostnames",):
            yield Step("ModifyVpcAttribute", {"VpcId": vpc, attribute: {"Value": True}}, ("turning on DNS",))
        yield from self._make(GATEWAY, "CreateInternetGateway")
        if not live.raw(GATEWAY).get("Attachments"):
            request = {"InternetGatewayId": Ref(GATEWAY), "VpcId": vpc}
            yield Step("AttachInternetGateway", request, ("attaching the internet gateway",))
        yield from self._make(PUBLIC_TABLE, "CreateRouteTable", VpcId=vpc)
        yield from self._route(PUBLIC_TABLE, "GatewayId", GATEWAY, Effect.EDIT)

    def _subnets(self) -> Iterator[Step]:
        live = self._live
        associated = {
            link.get("SubnetId") for table in live.of_kind("table") for link in table.raw.get("Associations") or ()
        } - {None}
        for zone in self._layout.zones:
            yield from self._make(f"table/private/{zone}", "CreateRouteTable", VpcId=Ref(VPC))
            for side, table in (("public", PUBLIC_TABLE), ("private", f"table/private/{zone}")):
                key = f"subnet/{side}/{zone}"
                if key not in live.parts:
                    self._taken.append(block := free_block(self._layout.cidr, self._taken, public=side == "public"))
                    yield from self._make(
                        key, "CreateSubnet", VpcId=Ref(VPC), CidrBlock=str(block), AvailabilityZone=zone
                    )
                # One that someone has given another table, or no public addresses, stays so.
                if live.id_of(key) not in associated:
                    line = (f"connecting {describe(key)}",)
                    if side == "public" and not live.raw(key).get("MapPublicIpOnLaunch"):
                        request = {"SubnetId": Ref(key), "MapPublicIpOnLaunch": {"Value": True}}
                        yield Step("ModifySubnetAttribute", request, line)
                    yield Step("AssociateRouteTable", {"RouteTableId": Ref(table), "SubnetId": Ref(key)}, line)

    def _ipv6(self) -> Iterator[Step]:
        """The private subnets get a way out only where they have one for IPv4."""
        live, next_block = self._live, partial(next, free_ipv6_blocks(self._live))
        for key in (f"subnet/{side}/{zone}" for zone in self._layout.zones for side in BALANCER_TAGS):
            subnet, line = {"SubnetId": Ref(key)}, (f"giving IPv6 to {describe(key)}",)
            if not ipv6_blocks(live.raw(key)):
                yield Step(
                    "AssociateSubnetCidrBlock", {**subnet, "Ipv6CidrBlock": next_block()}, line, effect=Effect.UPDATE
                )
            if not live.raw(key).get("AssignIpv6AddressOnCreation"):
                request = {**subnet, "AssignIpv6AddressOnCreation": {"Value": True}}
                yield Step("ModifySubnetAttribute", request, line, effect=Effect.UPDATE)
        yield from self._route(PUBLIC_TABLE, "GatewayId", GATEWAY, Effect.EDIT, _IPV6)
        if self._layout.nat_zones:
            yield from self._make(EGRESS, "CreateEgressOnlyInternetGateway", VpcId=Ref(VPC))
            for zone in self._layout.zones:
                yield from self._route(f"table/private/{zone}", KINDS[EGRESS].id_member, EGRESS, Effect.EDIT, _IPV6)

    def _nat_gateways(self) -> Iterator[Step]:
        for zone in self._layout.nat_zones:
            yield from self._make(f"address/{zone}", "AllocateAddress", Domain="vpc")
            # One that is still being deleted holds the address.
            leaving = any(each.key == f"nat/{zone}" for each in self._live.of_kind("nat"))
            yield from self._make(
                f"nat/{zone}",
                "CreateNatGateway",
                Effect.UPDATE if leaving else Effect.EDIT,
                SubnetId=Ref(f"subnet/public/{zone}"),
                AllocationId=Ref(f"address/{zone}"),
            )

    def _endpoints(self) -> Iterator[Step]:
        layout = self._layout
        for name in (S3, *(each for each in layout.endpoints if each in GATEWAY_SERVICES)):
            yield from self._endpoint(name, "RouteTableIds", "table", VpcEndpointType="Gateway")
        if not (interfaces := [each for each in layout.endpoints if each not in GATEWAY_SERVICES]):
            return
        group = Ref(ENDPOINT_GROUP)
        yield from self._make(
            ENDPOINT_GROUP,
            "CreateSecurityGroup",
            VpcId=Ref(VPC),
            GroupName="nodeready-endpoints",
            Description="HTTPS from the VPC to its endpoints",
        )
        if not self._live.raw(ENDPOINT_GROUP).get("IpPermissions"):
            rule = {
                "IpProtocol": "tcp",
                "FromPort": _HTTPS,
                "ToPort": _HTTPS,
                "IpRanges": [{"CidrIp": str(layout.cidr)}],
            }
            request = {"GroupId": group, "IpPermissions": [rule]}
            yield Step("AuthorizeSecurityGroupIngress", request, ("opening the endpoints to the VPC",))
        for name in interfaces:
            yield from self._endpoint(
                name,
                "SubnetIds",
                "subnet",
                VpcEndpointType="Interface",
                PrivateDnsEnabled=True,
                SecurityGroupIds=[group],
            )

    def _endpoint(self, name: str, member: str, kind: str, **request: object) -> Iterator[Step]:
        key, live = f"endpoint/{name}", self._live
        served = live.raw(key).get(member) or ()
        lacking = [zone for zone in self._layout.zones if live.id_of(f"{kind}/private/{zone}") not in served]
        if not lacking:
            return
        service = self._service(name)
        # A service that some zone lacks is reached from there in another.
        places = [
            Ref(f"{kind}/private/{zone}") for zone in lacking if kind == "table" or zone in service["AvailabilityZones"]
        ]
        if key not in live.parts:
            request |= {"VpcId": Ref(VPC), "ServiceName": service["ServiceName"], member: places}
            yield from self._make(key, "CreateVpcEndpoint", Effect.EDIT, **request)
        elif places:
            more = {"VpcEndpointId": Ref(key), f"Add{member}": places}
            yield Step("ModifyVpcEndpoint", more, (f"extending {describe(key)}",))

    def _private_routes(self) -> Iterator[Step]:
        homes = self._layout.nat_zones
        for zone in self._layout.zones:
            table = f"table/private/{zone}"
            if homes:
                yield from self._route(
                    table, "NatGatewayId", f"nat/{zone if zone in homes else homes[0]}", Effect.UPDATE
                )
                continue
            for to in (_IPV4, _IPV6):
                if self._is_ours(self._default_route(table, to)):
                    line = (f"closing the way out of {describe(table)}",)
                    yield Step("DeleteRoute", {"RouteTableId": Ref(table), **to}, line, effect=Effect.UPDATE)

    def _route(self, table: str, member: str, target: str, effect: Effect, to: JsonView = _IPV4) -> Iterator[Step]:
        """A working default route that leads elsewhere, such as to a firewall, is someone's choice and stays."""
        route = self._default_route(table, to)
        if not route or (self._is_ours(route) and route.get(member, "") != self._live.id_of(target)):
            line = (f"routing {'IPv6 of ' * (to is _IPV6)}{describe(table)} to {describe(target)}",)
            request = {"RouteTableId": Ref(table), **to, member: Ref(target)}
            yield Step("ReplaceRoute" if route else "CreateRoute", request, line, effect=effect)

    def _default_route(self, table: str, to: JsonView) -> JsonView:
        return next((each for each in self._live.raw(table).get("Routes") or () if to.items() <= each.items()), {})

    def _is_ours(self, route: JsonView) -> bool:
        """Whether it leads to a NAT or egress-only gateway of this network, or nowhere."""
        gateways = {each.id for each in self._live.listed() if each.kind in ("nat", EGRESS) and each.key}
        target = route.get("NatGatewayId") or route.get(KINDS[EGRESS].id_member)
        return route.get("State") == "blackhole" or target in gateways
