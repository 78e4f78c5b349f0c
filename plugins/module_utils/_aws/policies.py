"""Reads IAM policy documents. Pure."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any

from .._core.values import Json, JsonView

CLUSTER_ADMIN = "AmazonEKSClusterAdminPolicy"


def lets_assume(statements: list[Json], service: str) -> bool:
    """Return whether a trust policy may let a service, such as 'ec2', assume the role. Conditions count as met."""
    return any(allows(each, "sts:AssumeRole", "Service", f"{service}.*") for each in statements)


def allows(statement: JsonView, action: str, kind: str, principal: str) -> bool:
    """Return whether a statement of a trust policy allows the action, its conditions apart.

    `kind` is Service or Federated. `principal` may be a pattern, since a service's name differs by partition.
    """
    named = statement.get("Principal")
    names = [*listed(named.get(kind)), *listed(named.get("AWS"))] if isinstance(named, dict) else listed(named)
    patterns = listed(statement.get("Action") or statement.get("NotAction"))
    is_covered = any(fnmatchcase(action.lower(), each.lower()) for each in patterns) != ("NotAction" in statement)
    is_named = any(each == "*" or fnmatchcase(each, principal) for each in names)
    return statement.get("Effect") == "Allow" and is_covered and is_named


def policy_name(arn: str) -> str:
    """Return the last part of a policy's ARN, without its path."""
    return arn.rpartition("/")[2]


def listed(value: Any) -> list[Any]:
    """Return a member of a policy document as a list. IAM also takes a single element in place of one."""
    return value if isinstance(value, list) else [] if value is None else [value]
