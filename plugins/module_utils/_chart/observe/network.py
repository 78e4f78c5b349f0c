"""Reads what decides whether a Service or an Ingress gets an address: subnets, controllers and classes."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._aws.routes import routes_of
from ..._aws.session import Aws
from ..._core.errors import ServiceError
from ..._core.values import Json
from ..._health.snapshot import NO_AWS, Snapshot
from ..._health.system import APP_LABEL
from ..._kube import kinds
from ..chart import Chart
from ..checks.load_balancers import CONTROLLER, has_load_balancer
from ..context import BalancerNetwork, Subnet
from .reads import Reads, name_of

_VERSION = re.compile(r":v?(\d+)\.(\d+)\.(\d+)")


def read_network(reads: Reads, aws: Aws | None, snapshot: Snapshot, chart: Chart) -> BalancerNetwork:
    """Read only what the chart's Services and Ingresses call for."""
    classes = reads.items(kinds.INGRESS_CLASSES, dict) if chart.all_of("Ingress") else []
    network = BalancerNetwork(ingress_classes={name_of(raw): raw for raw in classes})
    if not has_load_balancer(chart):
        return network
    if controllers := reads.items(kinds.DEPLOYMENTS, dict, labels=f"{APP_LABEL}={CONTROLLER}"):
        version = _VERSION.search(controllers[0]["spec"]["template"]["spec"]["containers"][0]["image"])
        network = replace(
            network,
            controller_ready=any(raw["status"].get("readyReplicas") for raw in controllers),
            controller_version=tuple(map(int, version.groups())) if version else None,
        )
    if aws is None or snapshot.aws is None:
        return replace(network, unread=NO_AWS)
    try:
        return replace(network, subnets=_subnets(aws.impatient(), snapshot.aws.cluster["resourcesVpcConfig"]["vpcId"]))
    except ServiceError as error:
        return replace(network, unread=str(error))


def _subnets(aws: Aws, vpc_id: str) -> tuple[Subnet, ...]:
    in_vpc = [{"Name": "vpc-id", "Values": [vpc_id]}]
    tables = aws.items("ec2", "DescribeRouteTables", "RouteTables", Filters=in_vpc)

    def parse(raw: Json) -> Subnet:
        routes = routes_of(tables, raw["SubnetId"])
        public = None if routes is None else any(each.get("GatewayId", "").startswith("igw-") for each in routes)
        tags = {tag["Key"]: tag["Value"] for tag in raw.get("Tags") or ()}
        return Subnet(raw["SubnetId"], tags, raw["AvailableIpAddressCount"], public)

    return tuple(map(parse, aws.items("ec2", "DescribeSubnets", "Subnets", Filters=in_vpc)))
