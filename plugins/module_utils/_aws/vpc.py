"""Reads subnets, and the routing of a VPC."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._core.parallel import start
from .._core.values import Json
from .routes import Routing
from .session import Aws
from .tag_lists import inside

# The tags by which load balancer controllers, and so eksctl and Terraform's modules, tell subnets apart.
BALANCER_TAGS = {"public": "kubernetes.io/role/elb", "private": "kubernetes.io/role/internal-elb"}
VPC_ID = re.compile(r"vpc-([0-9a-f]{8}|[0-9a-f]{17})")
# The ids of the zones where EKS runs no control plane.
REFUSED_ZONES = ("cac1-az3", "use1-az3", "usw1-az2")


def read_subnets(aws: Aws, ids: Iterable[str]) -> list[Json]:
    """Return the subnets that exist. A filter, unlike SubnetIds, does not fail on a missing one."""
    return aws.items("ec2", "DescribeSubnets", "Subnets", Filters=[{"Name": "subnet-id", "Values": list(ids)}])


def read_routing(aws: Aws, vpc_id: str) -> Routing:
    """Return the VPC's route tables, NAT gateways and endpoints. Those that are about to change count as unseen."""
    if vpc_id in aws.changing_vpcs:
        return Routing()
    gateways = start(lambda: aws.items("ec2", "DescribeNatGateways", "NatGateways", Filter=inside(vpc_id)))
    endpoints = start(lambda: aws.items("ec2", "DescribeVpcEndpoints", "VpcEndpoints", Filters=inside(vpc_id)))
    tables = aws.items("ec2", "DescribeRouteTables", "RouteTables", Filters=inside(vpc_id))
    return Routing(tables, gateways.result(), endpoints.result())
