"""What the steps of a teardown share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from .._aws.session import Aws
from .._core.values import Json
from .._iam.inventory import MadeRole, roles_made_for
from .spec import RoleSpec


@dataclass
class Teardown:
    """Holds the cluster that is to go, and what each step has added for the later ones."""

    aws: Aws
    spec: RoleSpec
    cluster: Json | None
    check_mode: bool
    # The ids of the instances and security groups, and the ARN of the key, that the steps so far delete.
    going: set[str] = field(default_factory=set)
    # A sentence on each kind of thing that stays and costs money.
    billed: list[str] = field(default_factory=list)

    @property
    def standing(self) -> Json | None:
        """The cluster, unless its deletion has begun."""
        return self.cluster if self.cluster and self.cluster["status"] != "DELETING" else None

    @property
    def outlasts_the_run(self) -> bool:
        """Whether the later tasks would still find the cluster, as in check mode, and so their things in use."""
        return self.check_mode and self.cluster is not None

    @cached_property
    def iam_roles(self) -> list[MadeRole]:
        """The IAM roles that the collection has made for the cluster."""
        return roles_made_for(self.aws, self.spec.name)
