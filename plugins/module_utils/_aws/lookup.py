"""Reads a cluster, its node groups, add-ons and Fargate profiles."""

from __future__ import annotations

from typing import Any

from .._core.errors import NodereadyError
from .._core.parallel import parallel_map
from .session import Aws

# How long an EKS read may miss what the task before has made.
READ_LAG_SECONDS = 2.0


class ClusterNotFound(NodereadyError):
    """The region has no cluster of this name."""

    def __init__(self, name: str, region: str) -> None:
        super().__init__(
            f"There is no EKS cluster named {name} in {region}: check its name, the region and the account."
        )


def find_cluster(aws: Aws, name: str) -> dict[str, Any] | None:
    """Return what DescribeCluster says, or None if there is no such cluster."""
    return aws.find("eks", "DescribeCluster", "cluster", name=name)


def require_cluster(aws: Aws, name: str) -> dict[str, Any]:
    """Return what DescribeCluster says. Raise ClusterNotFound if there is none after READ_LAG_SECONDS."""
    lag = aws.context.deadline.within(READ_LAG_SECONDS)
    while (cluster := find_cluster(aws, name)) is None:
        if lag.expired:
            raise ClusterNotFound(name, aws.region)
        lag.sleep(READ_LAG_SECONDS / 4)
    return cluster


def find_nodegroup(aws: Aws, cluster_name: str, name: str) -> dict[str, Any] | None:
    """Return what DescribeNodegroup says, or None if the group or its cluster does not exist."""
    return aws.find("eks", "DescribeNodegroup", "nodegroup", clusterName=cluster_name, nodegroupName=name)


def all_nodegroups(aws: Aws, cluster_name: str) -> list[dict[str, Any]]:
    """Describe the cluster's managed groups, in the order of their names. One that has just gone is left out."""
    names = aws.items("eks", "ListNodegroups", "nodegroups", clusterName=cluster_name)
    return [
        group for group in parallel_map(lambda name: find_nodegroup(aws, cluster_name, name), sorted(names)) if group
    ]


def all_addons(aws: Aws, cluster_name: str) -> list[dict[str, Any]]:
    """Describe the cluster's add-ons, in the order of their names. One that has just gone is left out."""

    def describe(name: str) -> dict[str, Any] | None:
        return aws.find("eks", "DescribeAddon", "addon", clusterName=cluster_name, addonName=name)

    names = aws.items("eks", "ListAddons", "addons", clusterName=cluster_name)
    return list(filter(None, parallel_map(describe, sorted(names))))


def all_fargate_profiles(aws: Aws, cluster_name: str) -> list[dict[str, Any]]:
    """Describe the cluster's Fargate profiles. One that has just gone is left out."""

    def describe(name: str) -> dict[str, Any] | None:
        key = {"clusterName": cluster_name, "fargateProfileName": name}
        return aws.find("eks", "DescribeFargateProfile", "fargateProfile", **key)

    names = aws.items("eks", "ListFargateProfiles", "fargateProfileNames", clusterName=cluster_name)
    return list(filter(None, parallel_map(describe, names)))


def capability_names(aws: Aws, cluster_name: str) -> list[str]:
    """Name the cluster's EKS Capabilities, apart from those that are being deleted."""
    found = aws.items("eks", "ListCapabilities", "capabilities", clusterName=cluster_name)
    return [each["capabilityName"] for each in found if each.get("status") != "DELETING"]
