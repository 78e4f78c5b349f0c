"""Finds who outside a cluster launches instances with a template or a key pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..._aws.errors import AwsDenied, AwsNotFound
from ..._aws.lookup import all_nodegroups
from ..._aws.session import Aws
from ..._aws.tag_lists import NODEGROUP_TAG, tags_of
from ..._core.parallel import parallel_map
from ..._core.values import Json

# The id or name of a template or key pair, with who uses it.
Uses = Iterator[tuple[str | None, str]]


def outside_users(aws: Aws, cluster: str) -> tuple[dict[str, set[str]], list[str]]:
    """Return the users by the id or name of what they use, and why a read was denied."""
    users: dict[str, set[str]] = defaultdict(set)
    gaps = []
    for source in (_node_groups, _auto_scaling_groups):
        try:
            for used, user in source(aws, cluster):
                users[used or ""].add(user)
        except AwsDenied as error:
            gaps.append(str(error))
    return users, gaps


def _node_groups(aws: Aws, cluster: str) -> Uses:
    def groups_of(name: str) -> list[Json]:
        try:
            return all_nodegroups(aws, name)
        except AwsNotFound:
            return []

    others = [name for name in aws.items("eks", "ListClusters", "clusters") if name != cluster]
    for group in (each for found in parallel_map(groups_of, others) for each in found):
        user = f"node group {group['nodegroupName']} of cluster {group['clusterName']}"
        yield group.get("launchTemplate", {}).get("id"), user
        yield group.get("remoteAccess", {}).get("ec2SshKey"), user


def _auto_scaling_groups(aws: Aws, _cluster: str) -> Uses:
    """Those of managed groups are left out: `_node_groups` has them."""
    for group in aws.items("autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups"):
        if NODEGROUP_TAG in tags_of(group):
            continue
        mixed = group.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
        named = [each.get("LaunchTemplateSpecification") for each in (mixed, *mixed.get("Overrides", ()))]
        for template in filter(None, [group.get("LaunchTemplate"), *named]):
            yield template.get("LaunchTemplateId"), f"Auto Scaling group {group['AutoScalingGroupName']}"
