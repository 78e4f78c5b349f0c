"""The names and tags by which a group's launch template and SSH security group are known. Stored formats. Pure."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from ..._core.tags import CLUSTER_TAG
from ..._core.values import JsonView

# The name in EKS of the group that owns the resource.
GROUP_TAG = "nodeready.aws/nodegroup"


def digest(words: Iterable[str]) -> str:
    """Return eight hexadecimal digits that stand for the words."""
    return hashlib.sha256("/".join(words).encode()).hexdigest()[:8]


def template_name(cluster: str, group: str) -> str:
    """Return the name of a group's template. The digest keeps apart names that are cut, or join to the same text."""
    return f"nodeready-{cluster[:44]}-{group}-{digest((cluster, group))}"


def key_pair_prefix(cluster: str) -> str:
    """Return how the names of the key pairs start that were imported for a cluster. Its groups share them."""
    return f"nodeready-{cluster}-key-"


def owner_tags(cluster: str, group: str) -> dict[str, str]:
    """Return the tags of all that is made for a group."""
    return {CLUSTER_TAG: cluster, GROUP_TAG: group}


def owns_template(cluster: str, group: JsonView) -> bool:
    """Return whether a group that EKS describes runs on a template of its own."""
    return (group.get("launchTemplate") or {}).get("name") == template_name(cluster, group["nodegroupName"])
