"""The checks that come before a network is made, changed or deleted. Nothing here writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from ipaddress import IPv4Network

from .._aws.errors import AwsDenied
from .._aws.lookup import find_cluster
from .._aws.routes import EVERYWHERE, table_of
from .._aws.session import Aws
from .._core.checks import Checks
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.steps import Plan
from .._core.text import counted, join_names
from .._core.values import JsonView
from .._core.writes import Write
from .layout import WITHOUT_NAT
from .parts import VPC, Network
from .reader import network_names, read_interfaces, read_links
from .removal import control_plane_of, occupants, users
from .spec import NO_NAT, PUBLIC_NODES, VpcSpec

CODES = {
    "address_quota": """
        The account may not have as many more Elastic IP addresses in this region as the NAT gateways need. Release
        unused ones, use `nat: single`, or ask AWS for more.
    """,
    "address_released": """
        A NAT gateway would go, and its public address with it, for good. Take it off any allow-list, and ignore this
        code.
    """,
    "endpoints_kept": """
        A warning: the network has NAT, and still has the endpoints that `nat: none` gave it, which AWS bills. Set
        `endpoints` to those that should stay, or to `[]`.
    """,
    "network_in_use": """
        The network holds things that are not its own, so none of it is deleted. If this is ignored, as the role does,
        the network stays, with a warning.
    """,
    "public_cidr": """
        A warning: a new network's range is not a private one, so nothing in it can reach the internet's hosts in that
        range. The range cannot change later.
    """,
    "similar_network": """
        A network would be made although one exists whose name differs only in case. Correct the name, or ignore this
        if both are meant.
    """,
    "vpc_quota": """
        The account may not have another VPC, or another internet gateway, in this region. Delete an unused one, or ask
        AWS for more.
    """,
    "way_out_in_use": """
        A NAT gateway's route or an endpoint would be removed while things run in a subnet that uses it, and nothing
        takes its place. Ignore this if they can do without.
    """,
}
_PARTS = ("ec2:DeleteNatGateway", "ec2:ReleaseAddress", "ec2:DeleteVpcEndpoints", "ec2:DeleteSecurityGroup")
CHANGE_NETWORK = Write(
    (
        *(*_PARTS, "ec2:DeleteRoute", "ec2:ReplaceRoute", "ec2:ModifyVpcAttribute", "ec2:ModifySubnetAttribute"),
        *("ec2:ModifyVpcEndpoint", "ec2:AssociateRouteTable", "ec2:AssociateVpcCidrBlock"),
        *("ec2:AssociateSubnetCidrBlock", "ec2:DeleteEgressOnlyInternetGateway"),
    ),
    "A network's `nat`, `endpoints` or `ipv6`",
    "Its own gateways, routes and endpoints become what is stated.",
    {"way_out_in_use": "the way out of what runs in a subnet", "address_released": "a public address"},
)
DELETE_NETWORK = Write(
    (
        *(*_PARTS, "ec2:DisassociateRouteTable", "ec2:DeleteRouteTable", "ec2:DeleteSubnet", "ec2:DeleteVpc"),
        *("ec2:DetachInternetGateway", "ec2:DeleteInternetGateway", "ec2:DeleteEgressOnlyInternetGateway"),
    ),
    "A network's `state: absent`; a teardown, if the role made it",
    "The network goes, with its addresses. One that holds anything of others stays whole, even if that is ignored.",
    {"network_in_use": "what others have put in it"},
)
_NAMES_SHOWN = 10
_PRIVATE = tuple(map(IPv4Network, ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15")))
# 'VPCs per Region' in Service Quotas. The quota of internet gateways follows it.
_VPC_QUOTA, _DEFAULT_VPC_QUOTA = {"ServiceCode": "vpc", "QuotaCode": "L-F678F1CE"}, 5
# Says of an interface or a security group whether it will have gone by the time of the teardown.
Leaving = Callable[[JsonView], bool]


def change_checks(aws: Aws, wanted: VpcSpec, live: Network | None, plan: Plan) -> Checks:
    """Return the checks of a plan that makes or changes a network."""
    operations = [step.operation for step in plan.steps]
    checks: Checks = {}
    if addresses := operations.count("AllocateAddress"):
        checks["address_quota"] = lambda: _address_quota(aws, addresses)
    if "CreateVpc" in operations:
        checks["vpc_quota"] = lambda: _vpc_quota(aws, needs_gateway="CreateInternetGateway" in operations)
        checks["cidr"] = lambda: _public_cidr(wanted.name, IPv4Network(plan.after["cidr"]))
        checks["name"] = lambda: _similar(aws, wanted.name)
    if wanted.endpoints is None and plan.after["nat"] != NO_NAT:
        checks["endpoints"] = lambda: _endpoints_kept(wanted.name, plan.after)
    if addresses and not (live and live.raw(VPC)):
        checks["public_access"] = lambda: _public_access(aws)
    if live and "ReleaseAddress" in operations:
        checks["addresses"] = lambda: _released(live, plan)
    if live and live.raw(VPC) and (losses := _losses(live, plan)):
        checks["way_out"] = lambda: _way_out(aws, live, losses)
    return checks


def _vpc_quota(aws: Aws, *, needs_gateway: bool) -> Iterator[Finding]:
    listed = {"VPCs": aws.items("ec2", "DescribeVpcs", "Vpcs")}
    if needs_gateway:
        listed["internet gateways"] = aws.items("ec2", "DescribeInternetGateways", "InternetGateways")
    for what, found in listed.items():
        if len(found) < _DEFAULT_VPC_QUOTA:
            continue
        # Those that another account shares count against its quota.
        held = sum(each["OwnerId"] == aws.identity()["Account"] for each in found)
        quota = int(aws.optional().call("service-quotas", "GetServiceQuota", **_VPC_QUOTA)["Quota"]["Value"])
        if held >= quota:
            message = f"The account has {held} of the {quota} that it may have in {aws.region}."
            remedy = "Delete an unused one, use another region, or ask for more of the quota 'VPCs per Region'."
            yield Finding("vpc_quota", ERROR, f"Quota/{what}", message, remedy, PERMANENT)


def _public_cidr(name: str, cidr: IPv4Network) -> Iterator[Finding]:
    if not any(cidr.subnet_of(each) for each in _PRIVATE):
        message = f"{cidr} is a public range, so nothing in the network can reach the internet's hosts in it."
        remedy = (
            "Unless it is yours, use a part of 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16. It cannot change later."
        )
        yield Finding("public_cidr", WARNING, f"Network/{name}", message, remedy, PERMANENT)


def _similar(aws: Aws, name: str) -> Iterator[Finding]:
    for other in sorted(each for each in network_names(aws) - {name} if each.lower() == name.lower()):
        message = f"The name {name} differs from this network's only in case, so a second one would be made and billed."
        remedy = f"Write {other}, or ignore this code if both are meant."
        yield Finding("similar_network", ERROR, f"Network/{other}", message, remedy, PERMANENT)


def _endpoints_kept(name: str, layout: JsonView) -> Iterator[Finding]:
    if set(WITHOUT_NAT) <= set(layout["endpoints"]):
        message = (
            f"With NAT it does not need its endpoints {join_names(WITHOUT_NAT, _NAMES_SHOWN)}. "
            f"They stay, and AWS bills each by the hour in {counted(len(layout['zones']), 'zone')}."
        )
        others = ", ".join(each for each in layout["endpoints"] if each not in WITHOUT_NAT)
        remedy = f"Set endpoints to [{others}] to delete them, or list them there to keep them."
        yield Finding("endpoints_kept", WARNING, f"Network/{name}", message, remedy, PERMANENT)


def _address_quota(aws: Aws, needed: int) -> Iterator[Finding]:
    (attribute,) = (
        each
        for each in aws.call("ec2", "DescribeAccountAttributes")["AccountAttributes"]
        if each["AttributeName"] == "vpc-max-elastic-ips"
    )
    quota = int(attribute["AttributeValues"][0]["AttributeValue"])
    # Those that a service manages, and those from the account's own pools, are not counted.
    held = sum(
        not each.get("ServiceManaged") and each.get("PublicIpv4Pool", "amazon") == "amazon"
        for each in aws.call("ec2", "DescribeAddresses")["Addresses"]
    )
    if held + needed > quota:
        message = f"It needs {needed} more, but the account has {held} of the {quota} that it may have in {aws.region}."
        remedy = "Release unused ones, use nat: single, or ask for more of the quota 'EC2-VPC Elastic IPs'."
        yield Finding("address_quota", ERROR, "Quota/Elastic IP addresses", message, remedy, PERMANENT)


def _public_access(aws: Aws) -> Iterator[Finding]:
    options = aws.call("ec2", "DescribeVpcBlockPublicAccessOptions")["VpcBlockPublicAccessOptions"]
    if options.get("InternetGatewayBlockMode") == "block-bidirectional":
        message = "VPC Block Public Access is set to block-bidirectional, so a NAT gateway would let nothing out."
        remedy = "Use nat: none. Or ignore this code, and add an exclusion for the new VPC."
        yield Finding("public_access_blocked", ERROR, f"Region/{aws.region}", message, remedy, PERMANENT)


def _released(live: Network, plan: Plan) -> Iterator[Finding]:
    going = {step.request["AllocationId"] for step in plan.steps if step.operation == "ReleaseAddress"}
    for part in (each for each in live.own("address/") if each.id in going):
        message = "It would be released for good, and traffic would no longer leave from it."
        remedy = "Take it off any allow-list, and ignore address_released."
        yield Finding("address_released", ERROR, f"Address/{part.raw['PublicIp']}", message, remedy, PERMANENT)


def _losses(live: Network, plan: Plan) -> dict[str, str]:
    """Return what the plan cuts each subnet off from, whoever made the subnet or its routes."""

    def requests(operation: str) -> list[JsonView]:
        return [step.request for step in plan.steps if step.operation == operation]

    going = {each["NatGatewayId"] for each in requests("DeleteNatGateway")}
    rerouted = {(live.id_of(each["RouteTableId"].key), EVERYWHERE) for each in requests("ReplaceRoute")}
    endpoints = set(plan.before.get("endpoints", ())) - set(plan.after["endpoints"])
    tables, losses = [each.raw for each in live.of_kind("table")], {}
    for subnet in live.of_kind("subnet"):
        table = table_of(tables, subnet.id) or {}
        if any(
            route.get("NatGatewayId") in going
            and (table["RouteTableId"], route.get("DestinationCidrBlock")) not in rerouted
            for route in table.get("Routes") or ()
        ):
            losses[subnet.id] = "the internet"
        elif endpoints and plan.after["nat"] in (NO_NAT, PUBLIC_NODES) and not subnet.key.startswith("subnet/public/"):
            losses[subnet.id] = join_names(endpoints)
    return losses


def _way_out(aws: Aws, live: Network, losses: Mapping[str, str]) -> Iterator[Finding]:
    vpc = live.parts[VPC].id
    running = [(name, losses.get(raw["SubnetId"])) for name, raw in users(live, read_interfaces(aws, vpc))]
    for lost in sorted({lost for name, lost in running if lost}):
        message = f"{join_names({name for name, each in running if each == lost})} would lose the way to {lost}."
        remedy = "Keep it, give their subnets another route, or ignore this code if they can do without."
        yield Finding("way_out_in_use", ERROR, f"Vpc/{vpc}", message[0].upper() + message[1:], remedy, PERMANENT)


def goes_by_itself(aws: Aws, raw: JsonView, *, in_a_while: bool) -> bool:
    """Return whether it is an interface of a cluster that has gone or, `in_a_while`, any part of one that is going."""
    with suppress(AwsDenied):
        if name := control_plane_of(raw):
            cluster = find_cluster(aws, name)
            return in_a_while and cluster["status"] == "DELETING" if cluster else "NetworkInterfaceId" in raw
    return False


def in_use(aws: Aws, live: Network, leaving: Leaving = lambda raw: False) -> list[Finding]:
    """Return an error if the VPC holds anything of others. A read that is denied raises: nothing is deleted blindly."""
    if not (vpc := live.id_of(VPC)):
        return []
    names = {name for name, raw in occupants(live, read_interfaces(aws, vpc)) if not leaving(raw)}
    if not (names := names | set(read_links(aws, vpc))):
        return []
    gateways = len(live.own("nat/"))
    billed = f" Until then, AWS bills for its {counted(gateways, 'NAT gateway')}." if gateways else ""
    message = f"It holds {join_names(names, _NAMES_SHOWN)}."
    return [Finding("network_in_use", ERROR, f"Vpc/{vpc}", message, f"Delete those, and run again.{billed}", PERMANENT)]
