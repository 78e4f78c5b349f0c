"""A cluster's own KMS key, for the driver.

CreateKey takes neither a name nor a token, so the alias is made last and removed first. A key without one is what an
interrupted run has left, and is found by its description and tags.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from .._aws.errors import AwsDenied, AwsNotFound
from .._aws.session import Aws
from .._core.errors import InputError, ServiceError
from .._core.parallel import parallel_map
from .._core.resource import NEW_RESOURCE_SECONDS, Resource
from .._core.steps import Effect, Plan, Step
from .._core.tags import CLUSTER_TAG, MOST_TAGS, PURPOSE_TAG, count_tags, map_change
from .._core.values import Json, given

# The longest that KMS allows.
WAITING_DAYS = 30
_PENDING = "PendingDeletion"


def alias_of(cluster: str) -> str:
    """Stored format: the alias of the cluster's key."""
    return f"alias/nodeready/{cluster}"


class LiveKey(NamedTuple):
    """Holds DescribeKey's reply, the key's tags, and whether the alias names it."""

    described: Json
    tags: dict[str, str]
    has_alias: bool

    @property
    def arn(self) -> str:
        """The key's ARN."""
        return str(self.described["Arn"])


class ClusterKey(Resource[LiveKey]):
    """Makes the key, or schedules its deletion. It never touches a key that lacks the ownership tags."""

    def __init__(self, aws: Aws, cluster: str, tags: Mapping[str, str], *, present: bool) -> None:
        self.subject, self.present = f"KMS key of cluster {cluster}", present
        self._aws, self._alias = aws, alias_of(cluster)
        # Stored format.
        self._description = f"Secrets of the EKS cluster {cluster} (nodeready.aws)"
        self._ownership = {CLUSTER_TAG: f"{aws.region}/{cluster}", PURPOSE_TAG: "secrets"}
        self._tags = {**tags, **self._ownership}
        self._made: str | None = None

    def read(self) -> LiveKey | None:
        if aliased := self._describe(self._alias):
            return LiveKey(aliased, self._tags_of(aliased), True)
        candidates = [self._made] if self._made else self._unaliased()
        return min(filter(None, parallel_map(self._if_ours, candidates)), key=lambda key: key.arn, default=None)

    def _describe(self, name: str) -> Json | None:
        return self._aws.find("kms", "DescribeKey", "KeyMetadata", KeyId=name)

    def _tags_of(self, key: Json) -> dict[str, str]:
        found = self._aws.items("kms", "ListResourceTags", "Tags", KeyId=key["KeyId"])
        return {each["TagKey"]: each["TagValue"] for each in found}

    def _unaliased(self) -> list[str]:
        aliased = {each.get("TargetKeyId") for each in self._aws.items("kms", "ListAliases", "Aliases")}
        return [each["KeyId"] for each in self._aws.items("kms", "ListKeys", "Keys") if each["KeyId"] not in aliased]

    def _if_ours(self, key_id: str) -> LiveKey | None:
        # The policy of someone else's key may keep the caller out.
        with suppress(AwsDenied):
            key = self._describe(key_id)
            states = ("Enabled",) if self.present else ("Enabled", "Disabled")
            if key and key.get("Description") == self._description and key["KeyState"] in states:
                tags = self._tags_of(key)
                return LiveKey(key, tags, False) if self._ownership.items() <= tags.items() else None
        return None

    def plan(self, live: LiveKey | None) -> Plan:
        if live and not self._ownership.items() <= live.tags.items():
            raise InputError(
                f"{self._alias} names {live.arn}, which nodeready.aws did not make for this cluster, and never changes."
            )
        before = {"alias": self._alias if live.has_alias else None, "tags": live.tags} if live else {}
        return self._creation(live, before) if self.present else self._deletion(live, before)

    def _creation(self, live: LiveKey | None, before: Json) -> Plan:
        if live and (state := live.described["KeyState"]) != "Enabled":
            undo = "cancel-key-deletion, then " if state == _PENDING else ""
            raise InputError(
                f"The {self.subject} is {state}, and a cluster that it encrypts cannot start. Run aws kms {undo}"
                f"enable-key with --key-id {live.arn}. If no cluster uses it, delete {self._alias} to get a new one."
            )
        tags, steps = {**before.get("tags", {}), **self._tags}, []
        if (count := count_tags(tags)) > MOST_TAGS:
            raise InputError(f"The {self.subject} would have {count} tags with its own, but AWS allows {MOST_TAGS}.")
        if live is None:
            request = {"Description": self._description, "Tags": _tag_list(tags)}
            steps.append(Step("CreateKey", request, ("creating",), effect=Effect.CREATE))
        elif new := map_change(live.tags, self._tags, purge=False).put:
            steps.append(Step("TagResource", {"Tags": _tag_list(new)}, ("changing tags",)))
        if not (live and live.has_alias):
            steps.append(Step("EnableKeyRotation", {}, ("rotating it yearly",)))
            steps.append(Step("CreateAlias", {"AliasName": self._alias}, (f"naming it {self._alias}",)))
        return Plan(before, {"alias": self._alias, "tags": tags}, tuple(steps))

    def _deletion(self, live: LiveKey | None, before: Json) -> Plan:
        steps = []
        if live and live.has_alias:
            steps.append(Step("DeleteAlias", {"AliasName": self._alias}, ("removing its alias",), effect=Effect.REMOVE))
        if live and live.described["KeyState"] != _PENDING:
            line = f"deleting it in {WAITING_DAYS} days"
            request = {"PendingWindowInDays": WAITING_DAYS}
            steps.append(Step("ScheduleKeyDeletion", request, (line,), effect=Effect.DELETE))
        return Plan(before, {}, tuple(steps))

    def send(self, step: Step, live: LiveKey | None) -> None:
        member = {"CreateAlias": "TargetKeyId", "DeleteAlias": None}.get(step.operation, "KeyId")
        key = {member: live.described["KeyId"]} if live and member else {}
        reply = self._aws.call("kms", step.operation, **key, **step.request)
        if step.effect is Effect.CREATE:
            self._made = reply["KeyMetadata"]["KeyId"]

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        return NEW_RESOURCE_SECONDS if isinstance(error, AwsNotFound) else super().retry_seconds(step, error)

    def lost_seconds(self, step: Step) -> float:
        return NEW_RESOURCE_SECONDS if step.effect is Effect.CREATE else super().lost_seconds(step)

    def result(self, live: LiveKey | None, plan: Plan) -> Json:
        return {**given(arn=live and live.arn), **plan.after}

    def summary(self, live: LiveKey | None, plan: Plan) -> str:
        if live and not self.present:
            return f"delete the KMS key {live.arn} in {WAITING_DAYS} days"
        return super().summary(live, plan).replace(" ", " the ", 1)


def _tag_list(tags: Mapping[str, str]) -> list[Json]:
    return [{"TagKey": key, "TagValue": value} for key, value in tags.items()]
