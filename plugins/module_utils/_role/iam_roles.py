"""The IAM roles that the role makes: which exist, and which the steps need."""

from __future__ import annotations

from functools import cached_property

from .._aws.errors import AwsDenied
from .._aws.session import Aws
from .._core.errors import InputError
from .._core.parallel import start, start_each
from .._core.values import Json, given
from .._iam.plan import LiveRole, plan_role, write_faults
from .._iam.presets import PURPOSES
from .._iam.resource import read_role
from .._iam.spec import IamRoleSpec, home_of, parse_role
from .faults import Faults
from .spec import RoleSpec


def group_key(group: str) -> str:
    """Return the key by which Roles knows the node role of one group. That of any other role is its purpose."""
    return f"node/{group}"


class Roles:
    """Reads the cluster's IAM roles, and works out which of them have to be created or completed.

    Someone who brings all their own roles may have no IAM rights, so a refusal counts only once a role is needed.
    """

    def __init__(self, aws: Aws, spec: RoleSpec, faults: Faults) -> None:
        self._aws, self._faults, self._home = aws, faults, home_of(aws, spec.name)
        self._shared = given(**spec.iam, tags=spec.cluster.tags)
        # The options of eks_iam_role, by key. The steps add to them until the IAM step is planned.
        self.options = {purpose: {**self._shared, "purpose": purpose} for purpose in PURPOSES}
        self._needed: set[str] = set()
        self._reads = dict(zip(PURPOSES, start_each(self._read, PURPOSES), strict=True))

    def add_group(self, group: str, rights: Json) -> None:
        """Know the node role of one group too. `rights` is the group's `iam` option."""
        own = given(presets=rights["presets"], inline_policy=rights["inline_policy"], extra_policies=rights["policies"])
        self.options[key := group_key(group)] = {**self._shared, **own, "purpose": "node", "nodegroup": group}
        self._reads[key] = start(lambda: self._read(key))

    def amend(self, key: str, **options: object) -> None:
        """Add options to a role, and read it again for the inline policies that they name."""
        self.options[key] |= options
        self._reads[key] = start(lambda: self._read(key))

    def spec(self, key: str) -> IamRoleSpec:
        """Return the role as it is wanted."""
        return parse_role(self.options[key], self._home)

    def _read(self, key: str) -> LiveRole | AwsDenied | None:
        try:
            return read_role(self._aws, self.spec(key))
        except AwsDenied as error:
            return error

    def _live(self, key: str) -> LiveRole | None:
        found = self._reads[key].result()
        return None if isinstance(found, AwsDenied) else found

    def is_readable(self, key: str) -> bool:
        """Return whether the caller may read the role."""
        return not isinstance(self._reads[key].result(), AwsDenied)

    def need(self, key: str) -> str:
        """Record that this role is needed. Return its ARN."""
        if isinstance(refusal := self._reads[key].result(), AwsDenied):
            self._faults.add(refusal)
        self._needed.add(key)
        return self.arn(key)

    def arn(self, key: str) -> str:
        """Return the role's ARN, which is known before it exists."""
        return (self._live(key) or self.spec(key)).arn

    def is_made(self, key: str) -> bool:
        """Return whether the role exists, and was created by this collection for this cluster."""
        live = self._live(key)
        return bool(live and live.is_made_for(self.spec(key)))

    def wanted(self) -> list[str]:
        """Return the keys of the roles that are needed, or that were made earlier."""
        return [key for key in self.options if key in self._needed or self.is_made(key)]

    @cached_property
    def unfinished(self) -> list[str]:
        """The keys of the roles to create or complete, once all are asked for. The rest need no task."""
        return [key for key in self.wanted() if not self.is_made(key) or self._lacks(key)]

    def planned(self) -> list[str]:
        """Return the ARNs of the unfinished roles."""
        return [self.arn(key) for key in self.unfinished]

    def _lacks(self, key: str) -> bool:
        wanted, live = self.spec(key), self._live(key)
        try:
            return live is None or bool(write_faults(wanted, live) or plan_role(wanted, live).steps)
        except InputError:
            return True  # The prediction reports it.
