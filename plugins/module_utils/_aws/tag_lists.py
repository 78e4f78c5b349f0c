"""Tags and filters as EC2 and Elastic Load Balancing spell them. Pure."""

from __future__ import annotations

from collections.abc import Mapping

from .._core.values import Json, JsonView

# EKS puts it on a managed group's Auto Scaling group and instances.
NODEGROUP_TAG = "eks:nodegroup-name"


def tags_of(raw: JsonView) -> dict[str, str]:
    """Return the tags of a description as a mapping. A network interface has them under another name."""
    return {tag["Key"]: tag.get("Value", "") for tag in raw.get("Tags") or raw.get("TagSet") or ()}


def tag_list(tags: Mapping[str, str]) -> list[Json]:
    """Return tags as a request takes them."""
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tagged(tags: Mapping[str, str]) -> list[Json]:
    """Return the filters for what has all of these tags."""
    return [{"Name": f"tag:{key}", "Values": [value]} for key, value in tags.items()]


def inside(*vpc_ids: str) -> list[Json]:
    """Return the filter for what is in one of these VPCs."""
    return [{"Name": "vpc-id", "Values": list(vpc_ids)}]
