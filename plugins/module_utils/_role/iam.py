"""Which of its IAM roles the role has to make, complete or delete."""

from __future__ import annotations

from .._aws.errors import AwsDenied
from .._aws.session import Aws
from .._iam.plan import PURPOSES, LiveRole, WantedRole, update_calls
from .._iam.task import parse_role, read_role, refuse_stranger
from .._parallel import each
from .._run import Run


class Roles:
    """Someone who brings all their own roles may have no IAM rights, so a refusal counts only once a role is needed."""

    def __init__(self, run: Run, aws: Aws, *, auto_mode: bool = False, cni_policy: bool = True) -> None:
        params = run.params
        shared = {
            "cluster_name": params["name"],
            "path": params["iam_path"],
            "permissions_boundary": params["permissions_boundary"],
            "tags": params["tags"],
            "auto_mode": auto_mode,
            "cni_policy": cni_policy,
        }
        self._aws = aws
        self._wanted = {purpose: parse_role(aws, {**shared, "purpose": purpose}) for purpose in PURPOSES}
        self._needed: set[str] = set()
        self._live: dict[str, LiveRole | None] = {}
        self.denied: AwsDenied | None = None
        each(self._read, self._wanted.values())

    def _read(self, wanted: WantedRole) -> None:
        try:
            self._live[wanted.purpose] = read_role(self._aws, wanted.name)
        except AwsDenied as error:
            self.denied = error

    def need(self, purpose: str) -> str:
        """The role's ARN, which is known before it exists."""
        if purpose not in self._live and self.denied:
            raise self.denied
        wanted, live = self._wanted[purpose], self._live[purpose]
        refuse_stranger(wanted, live)
        self._needed.add(purpose)
        return live.arn if live else wanted.arn_in(self._aws.identity()["Account"])

    def made(self) -> list[str]:
        return [name for name in PURPOSES if (live := self._live.get(name)) and live.is_made_for(self._wanted[name])]

    def unfinished(self) -> list[str]:
        """A role that is as it should be is left out, which spares a re-run one task each."""
        return [
            name
            for name in PURPOSES
            if name in {*self._needed, *self.made()}
            and ((live := self._live[name]) is None or update_calls(self._wanted[name], live))
        ]
