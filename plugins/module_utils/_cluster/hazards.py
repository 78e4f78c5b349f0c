"""Checks of what an update would do to the nodes, pods and users of a running cluster."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from ipaddress import ip_address, ip_network

from .._aws.cluster_settings import cluster_settings
from .._aws.lookup import all_fargate_profiles, all_nodegroups
from .._aws.session import Aws
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.option_names import typed
from .._core.text import counted, join_names
from .._core.values import Json, minor
from .._core.wait import Deadline
from .._kube import kinds
from .._kube.aws_auth import read_aws_auth
from .._kube.client import KubeClient
from .._kube.connect import connect_eks
from .._kube.records import Node, Pod
from .._scheduling.pods import UNFINISHED
from .aws_auth import losing_access, parse_aws_auth, without_entry

CODES = {
    "nodegroup_version_behind": """
        A managed group runs an older version than the control plane, so EKS would refuse the upgrade. Upgrade the group
        first.
    """,
    "auto_mode_nodes_in_use": """
        Turning Auto Mode off, or dropping a built-in pool, would terminate nodes that run pods. DaemonSet pods do not
        count. Add other nodes and drain these first. Auto Mode's load balancers and volumes are not checked.
    """,
    "endpoint_locks_out_nodes": """
        The private endpoint would be off, and `public_access_cidrs` would not admit a Ready node. A node is judged by
        its public address, or else by the NAT gateways of the VPC, of which one must be admitted. With neither, the
        task only warns. Set `endpoint_private_access: true`, or list the addresses. Ignore the code if the nodes reach
        the internet another way.
    """,
}

_KUBERNETES_SECONDS = 15.0
_AUTO_MODE_NODES = "eks.amazonaws.com/compute-type=auto"
_POOL_LABEL = "karpenter.sh/nodepool"


class Hazards:
    """Checks a running cluster. Each method makes its own reads, and yields findings."""

    def __init__(self, aws: Aws, cluster: Json, deadline: Deadline) -> None:
        self._aws, self._cluster, self._deadline = aws, cluster, deadline
        self._name: str = cluster["name"]

    def outdated_groups(self) -> Iterator[Finding]:
        """Find the managed groups that run an older version than the control plane."""
        current = self._cluster["version"]
        for group in all_nodegroups(self._aws, self._name):
            if minor(group.get("version") or current) < minor(current):
                yield Finding(
                    "nodegroup_version_behind",
                    ERROR,
                    f"Nodegroup/{group['nodegroupName']}",
                    f"It runs Kubernetes {group['version']}, and EKS upgrades a control plane only when its managed "
                    f"groups have its version, {current}.",
                    f"Upgrade the group to {current} first.",
                    PERMANENT,
                )

    def principals_without_entry(self) -> Iterator[Finding]:
        """Find the principals that aws-auth maps and that would have no access entry in mode API."""
        data = read_aws_auth(self._kube())
        if mapped := parse_aws_auth(data):
            mode = cluster_settings(self._cluster)["authentication_mode"]
            losing = without_entry(mapped, self._entries(mode))
            yield from losing_access(losing, self._aws.identity()["Arn"], mode)

    def auto_mode_pods(self, pools: Collection[str] | None) -> Iterator[Finding]:
        """Find the pods on the nodes of these pools. None stands for all pools, the user's own too."""
        kube = self._kube()
        nodes = kube.items(kinds.NODES.path(), Node.parse, labels=_AUTO_MODE_NODES)
        pool_of = {node.name: node.labels.get(_POOL_LABEL, "unknown") for node in nodes}
        pool_of = {node: pool for node, pool in pool_of.items() if pools is None or pool in pools}

        def pool_and_name(raw: Json) -> tuple[str, str] | None:
            pod = Pod.parse(raw)
            stays = pod.node_name in pool_of and pod.owner_kind != "DaemonSet" and not pod.deleting
            return (pool_of[pod.node_name], f"{pod.namespace}/{pod.name}") if stays else None

        parsed = kube.cached_items(kinds.PODS.path(), pool_and_name, fields=UNFINISHED) if pool_of else []
        running = list(filter(None, parsed))
        for pool in sorted({each[0] for each in running}):
            pods = [name for home, name in running if home == pool]
            yield Finding(
                "auto_mode_nodes_in_use",
                ERROR,
                f"NodePool/{pool}",
                f"{'Turning Auto Mode off' if pools is None else 'Dropping this pool'} terminates its nodes, which "
                f"run {counted(len(pods), 'pod')}: {join_names(pods)}.",
                "Add other nodes and drain these first.",
                PERMANENT,
            )

    def locked_out_nodes(self, ranges: Collection[str]) -> Iterator[Finding]:
        """Find Ready nodes that reach the internet, by their own address or a NAT gateway, from outside `ranges`."""
        nodes = dict(filter(None, self._kube().items(kinds.NODES.path(), _public_addresses)))
        gateways = [] if all(nodes.values()) else self._gateway_addresses()
        outgoing = {name: own or gateways for name, own in nodes.items()}
        locked = {name: found for name, found in outgoing.items() if found and not _admits(ranges, found)}
        if locked:
            addresses = join_names(address for found in locked.values() for address in found)
            yield Finding(
                "endpoint_locks_out_nodes",
                ERROR,
                f"Cluster/{self._name}",
                f"With the private endpoint off, {counted(len(locked), 'Ready node')} ({join_names(locked)}) "
                f"would call the API from {addresses}, which {typed('public_access_cidrs')} does not admit.",
                f"Set {typed('endpoint_private_access')} to true, or list those addresses.",
                PERMANENT,
            )

    def _kube(self) -> KubeClient:
        return connect_eks(self._aws, self._cluster, self._deadline.within(_KUBERNETES_SECONDS))

    def _entries(self, mode: str) -> list[str]:
        """Return the principals that have an access entry, or that get one from EKS on leaving CONFIG_MAP."""
        aws, name = self._aws, self._name
        if mode != "CONFIG_MAP":
            return aws.items("eks", "ListAccessEntries", "accessEntries", clusterName=name)
        roles = [profile["podExecutionRoleArn"] for profile in all_fargate_profiles(aws, name)]
        return roles + [group["nodeRole"] for group in all_nodegroups(aws, name)]

    def _gateway_addresses(self) -> list[str]:
        in_vpc = [{"Name": "vpc-id", "Values": [self._cluster["resourcesVpcConfig"]["vpcId"]]}]
        return [
            address["PublicIp"]
            for gateway in self._aws.items("ec2", "DescribeNatGateways", "NatGateways", Filter=in_vpc)
            for address in gateway.get("NatGatewayAddresses") or ()
            if gateway["State"] == "available" and address.get("PublicIp")
        ]


def _public_addresses(raw: Json) -> tuple[str, list[str]] | None:
    """Return a Ready node's name with its public IPv4 addresses, or None for any other node."""
    node, addresses = Node.parse(raw), raw.get("status", {}).get("addresses") or ()
    public = [each["address"] for each in addresses if each["type"] == "ExternalIP" and ":" not in each["address"]]
    return (node.name, public) if node.ready else None


def _admits(ranges: Collection[str], addresses: Collection[str]) -> bool:
    return any(ip_address(address) in ip_network(block, strict=False) for address in addresses for block in ranges)
