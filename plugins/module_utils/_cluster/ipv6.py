"""Checks the subnets of an IPv6 cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._aws.session import Aws
from .._aws.vpc import read_subnets
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.option_names import typed

CODES = {
    "ipv6_unavailable": """
        `ip_family` is `ipv6`, and a subnet lacks an IPv4 or an IPv6 range, or the region is in China, where EKS has no
        IPv6 clusters. The family cannot change later.
    """,
    "ipv6_not_assigned": """
        A warning: a subnet of an IPv6 cluster does not assign IPv6 addresses by itself, so a node group cannot be made
        in it. That does no harm to a subnet that holds only the control plane.
    """,
}


def check_ipv6(aws: Aws, name: str, subnets: Sequence[str]) -> Iterator[Finding]:
    """Yield a finding for the region, or for each subnet, that cannot hold an IPv6 cluster or its nodes."""
    if aws.partition == "aws-cn":
        message = f"EKS has no IPv6 clusters in {aws.region}."
        yield Finding(
            "ipv6_unavailable", ERROR, f"Cluster/{name}", message, f"Use {typed('ip_family')} ipv4.", PERMANENT
        )
        return
    for subnet in read_subnets(aws, subnets) if subnets else ():
        ref, ranges = f"Subnet/{subnet['SubnetId']}", subnet.get("Ipv6CidrBlockAssociationSet") or ()
        has_ipv6 = any(each["Ipv6CidrBlockState"]["State"] in ("associating", "associated") for each in ranges)
        if not (has_ipv6 and subnet.get("CidrBlock")):
            message = (
                f"It has no {'IPv4' if has_ipv6 else 'IPv6'} range, and an IPv6 cluster's subnets need both kinds."
            )
            remedy = f"Use dual-stack subnets, or {typed('ip_family')} ipv4."
            yield Finding("ipv6_unavailable", ERROR, ref, message, remedy, PERMANENT)
        elif not subnet.get("AssignIpv6AddressOnCreation"):
            message = "It does not assign IPv6 addresses, so no node group of this cluster can be made in it."
            command = f"modify-subnet-attribute --subnet-id {subnet['SubnetId']} --assign-ipv6-address-on-creation"
            yield Finding("ipv6_not_assigned", WARNING, ref, message, f"Run `aws ec2 {command}`.", PERMANENT)
