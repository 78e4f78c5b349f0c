"""Reads the roles that service accounts are given, and what else a pod needs in order to get AWS rights."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from ..._aws.policies import listed
from ..._aws.session import Aws
from ..._core.errors import ServiceError
from ..._core.parallel import parallel_map
from ..._core.values import Json, JsonView
from ..._iam.trust import STS_AUDIENCE
from ..._identity.cluster import ClusterView, issuer_of, read_provider
from ..._identity.spec import IRSA, ROLE_ANNOTATION, IdentitySpec
from ..._kube.records import Node
from ..census import Identities, Identity

T = TypeVar("T")
Account = tuple[str, str]

_AUDIENCE_ANNOTATION = "eks.amazonaws.com/audience"


def annotated_identity(raw: JsonView) -> Identity | None:
    """Return the identity that a ServiceAccount asks for through IRSA, or None."""
    metadata = raw["metadata"]
    annotations = metadata.get("annotations") or {}
    if not annotations.get(ROLE_ANNOTATION):
        return None
    spec = IdentitySpec(metadata["namespace"], metadata["name"], method=IRSA, role_arn=annotations[ROLE_ANNOTATION])
    return Identity(spec, has_own_audience=annotations.get(_AUDIENCE_ANNOTATION, STS_AUDIENCE) != STS_AUDIENCE)


class IdentityReader:
    """A read that fails is noted, and the rest go on."""

    def __init__(self, aws: Aws, cluster: Json) -> None:
        self._aws, self._cluster = aws.optional(), cluster
        self._view = ClusterView(self._aws, cluster["name"], cluster)
        self._failures: list[str] = []

    def _attempt(self, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except ServiceError as error:
            self._failures.append(str(error))
            return None

    def read(self, annotated: Iterable[Identity], in_use: Collection[Account], nodes: Collection[Node]) -> Identities:
        """Return the identities, with the roles of those `in_use`. Of `nodes`, the instance metadata is looked at."""
        view, home = self._view, self._view.home
        summaries = {(x["namespace"], x["serviceAccount"]): x for x in self._attempt(view.summaries) or ()}
        is_complete = not self._failures
        given: dict[Account, Identity | None] = {(x.spec.namespace, x.spec.service_account): x for x in annotated}
        # Where an account has both, EKS gives its pods the association.
        given |= dict.fromkeys(summaries)
        used = [key for key in summaries if key in in_use]
        given |= zip(used, parallel_map(lambda key: self._associated(summaries[key]), used), strict=True)
        arns = {key: each.spec.role_arn or "" for key, each in given.items() if each and key in in_use}
        foreign = {key: arn for key, arn in arns.items() if _account_of(arn) not in ("", home.account)}
        own = sorted({*arns.values()} - {*foreign.values()})
        roles: Mapping[str, Json | None] = dict(zip(own, parallel_map(self._role, own), strict=True))

        def with_role(key: Account, identity: Identity | None) -> Identity | None:
            role = roles.get(arns[key]) if key in arns else None
            if identity is None or role is None:
                return None
            return replace(
                identity, statements=listed(role["AssumeRolePolicyDocument"].get("Statement")) if role else None
            )

        given = {key: with_role(key, each) for key, each in given.items()}
        needs_provider = any(each and each.spec.is_irsa for each in given.values())
        audiences = self._attempt(self._audiences) if needs_provider else None
        return Identities(
            home,
            given,
            is_complete,
            (issuer_of(self._cluster) or "").removeprefix("https://"),
            view.provider_arn,
            audiences,
            self._attempt(lambda: self._closed_metadata(nodes)) or (),
            min(self._failures, default=""),
            foreign,
        )

    def _audiences(self) -> list[str]:
        return list((read_provider(self._aws, self._view.provider_arn) or {}).get("ClientIDList") or ())

    def _associated(self, summary: JsonView) -> Identity | None:
        if not (found := self._attempt(lambda: self._view.describe(summary))):
            return None
        names, untagged = (found["namespace"], found["serviceAccount"]), bool(found.get("disableSessionTags"))
        return Identity(IdentitySpec(*names, role_arn=found["roleArn"], disable_session_tags=untagged))

    def _role(self, arn: str) -> Json | None:
        """Return the role, {} if it does not exist, or None if it could not be read."""
        name = arn.rpartition("/")[2]
        if not _account_of(arn) or not name:
            return {}
        role = self._attempt(lambda: self._aws.find("iam", "GetRole", "Role", RoleName=name) or {})
        return {} if role and role["Arn"] != arn else role

    def _closed_metadata(self, nodes: Collection[Node]) -> list[str]:
        names = {x.provider_id.rpartition("/")[2]: x.name for x in nodes if x.provider_id.startswith("aws:")}
        only = [{"Name": "instance-id", "Values": sorted(names)}]
        found = self._aws.items("ec2", "DescribeInstances", "Reservations", Filters=only) if names else []
        options = {x["InstanceId"]: x.get("MetadataOptions", {}) for each in found for x in each["Instances"]}
        return [names[key] for key, each in options.items() if each.get("HttpPutResponseHopLimit") == 1]


def _account_of(arn: str) -> str:
    """Return the account of a role's ARN, or '' if it is none."""
    parts = arn.split(":", 5)
    is_role = len(parts) == 6 and parts[0] == "arn" and parts[5].startswith("role/") and arn == arn.strip()
    return parts[4] if is_role and len(parts[4]) == 12 and parts[4].isdecimal() else ""
