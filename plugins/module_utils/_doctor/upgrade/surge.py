"""Whether a roll has what its extra nodes need: addresses, quota and, where it launches none, room."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import ceil

from ..._aws.session import Aws
from ..._aws.vcpus import QUOTA_CODE, QUOTA_REF, count_vcpus, is_standard, read_vcpus
from ..._aws.vpc import read_subnets
from ..._core.findings import PERMANENT, WARNING, Finding
from ..._core.values import JsonView
from ..._kube.records import Node
from ..._nodegroup.preflight.network import check_subnets
from ..._nodegroup.replace.capacity import check_capacity
from ..._nodegroup.replace.evictable import EvictablePod
from ..._nodegroup.replace.group_pods import GroupPods

CODES = {
    "surge_quota": """
        A warning: the extra nodes with which EKS rolls the On-Demand groups would pass the account's quota of vCPUs for
        standard instances. Other families have quotas of their own, which are not checked.
    """,
}


def _is_minimal(group: JsonView) -> bool:
    return (group.get("updateConfig") or {}).get("updateStrategy") == "MINIMAL"


def surge_of(group: JsonView, zones: int) -> int:
    """Return how many extra nodes EKS may launch for a roll: two for each zone, or as many as it replaces at once."""
    size, config = group["scalingConfig"]["desiredSize"], group.get("updateConfig") or {}
    at_once = config.get("maxUnavailable") or ceil(size * config.get("maxUnavailablePercentage", 0) / 100)
    return 0 if not size or _is_minimal(group) else max(2 * zones, at_once)


def check_surge(aws: Aws, groups: Mapping[str, JsonView]) -> Iterator[Finding]:
    """Report subnets with too few addresses for the extra nodes, and a quota with too few vCPUs."""
    ids = sorted({each for group in groups.values() for each in group["subnets"]})
    subnets, surges = read_subnets(aws, ids) if ids else [], {}
    for name, group in groups.items():
        own = [each for each in subnets if each["SubnetId"] in group["subnets"]]
        surge = surges[name] = surge_of(group, len({each["AvailabilityZone"] for each in own}))
        for finding in check_subnets(group["subnets"], own, None, surge) if surge else ():
            yield replace(finding, message=f"A roll of node group {name} launches extra nodes. {finding.message}")
    extra: Counter[str] = Counter()
    for name, group in groups.items():
        if group.get("capacityType", "ON_DEMAND") == "ON_DEMAND" and group.get("instanceTypes") and surges[name]:
            extra[group["instanceTypes"][0]] += surges[name]
    yield from _check_quota(aws, extra) if any(map(is_standard, extra)) else ()


def _check_quota(aws: Aws, extra: Counter[str]) -> Iterator[Finding]:
    (used, quota), needed = read_vcpus(aws), count_vcpus(aws, extra)
    if used + needed > quota:
        message = f"The account uses {used} of {quota} vCPUs, and rolling all groups at once may take {needed} more."
        remedy = f"Ask for more of the quota {QUOTA_CODE}, or set update_config.update_strategy to MINIMAL."
        yield Finding("surge_quota", WARNING, QUOTA_REF, message, remedy, PERMANENT)


def check_room(
    reader: GroupPods, groups: Mapping[str, JsonView], pods: list[EvictablePod], nodes: list[Node]
) -> Iterator[Finding]:
    """Warn of pods that would have no place while a group that launches no extra nodes lacks its fullest node."""
    load = Counter(each.pod.node_name for each in pods)
    for name in (name for name, group in groups.items() if _is_minimal(group)):
        if fullest := max((x for x in nodes if x.group == name), key=lambda node: load[node.name], default=None):
            for finding in check_capacity(reader, reader.evictable_pods([fullest]), (), {fullest.name}):
                if finding.code == "pods_do_not_fit":
                    message = (
                        f"Node group {name} removes a node before it launches one, and the pods of {fullest.name} do "
                        "not all fit elsewhere. This one would be down until the new node is Ready."
                    )
                    remedy = "Add a node first, or set update_config.update_strategy to DEFAULT."
                    yield replace(finding, severity=WARNING, message=message, remedy=remedy)
