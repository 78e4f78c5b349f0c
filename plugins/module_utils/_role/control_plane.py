"""What the role's later steps need to know of the control plane as its step will leave it."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.values import Json


@dataclass(frozen=True)
class ControlPlane:
    """Holds the effect of the role's eks_cluster task."""

    # The members of DescribeCluster's reply that the step changes and that node groups depend on.
    described: Json
    # The version that the later steps are judged against. It is the requested one only if that is valid.
    version: str | None
    # eks_version, if it is stated and valid.
    stated_version: str | None
    group_subnets: tuple[str, ...] | None
    authentication_mode: str
    # Whether the step starts an upgrade.
    moves: bool
    # Whether it changes who can reach the API.
    changes_access: bool
    # For a second eks_cluster after the access entries, where mode API has to wait for them. Otherwise None.
    leave_aws_auth: Json | None
