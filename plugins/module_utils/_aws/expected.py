"""What a prediction takes the earlier steps of a run to have done. Pure."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from .._core.values import JsonView


@dataclass(frozen=True)
class Expected:
    """Holds all that earlier steps will have done. Anything else that is missing is refused, as in a real run."""

    # Members of DescribeCluster's reply.
    cluster: JsonView = field(default_factory=dict)
    authentication_mode: str | None = None
    # The zones of a network that is yet to be made.
    zones: Collection[str] = ()
    # The ARNs of IAM roles that will be created or completed.
    roles: Collection[str] = ()
    # Whose rights vpc-cni will use, if it will be there: node_role or own_role.
    cni: str | None = None
    # Whether the Pod Identity agent will be there, as an add-on or through Auto Mode. None leaves it to AWS to say.
    agent: bool | None = None
    # Whether the OIDC provider will be made, if it is not there.
    oidc_provider: bool = False
    # Each NAMESPACE/SERVICE_ACCOUNT that an add-on will have an association for.
    addon_accounts: Collection[str] = ()
