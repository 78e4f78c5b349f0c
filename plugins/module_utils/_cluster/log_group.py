"""The CloudWatch log group of a control plane.

Left alone, EKS makes it with no retention and no tags, and makes it again for as long as the cluster logs.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from .._aws.session import Aws
from .._core.errors import InputError, NotFound, ServiceError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.option_names import typed
from .._core.resource import NEW_RESOURCE_SECONDS, Resource
from .._core.steps import Effect, Plan, Step
from .._core.tags import MOST_TAGS, count_tags, map_change
from .._core.text import counted, join_names
from .._core.values import Json, given
from .._core.writes import Write, as_named
from .spec import FOREVER, ClusterSpec

CODES = {
    "log_events_expire": """
        Error. The log group is older than the new `log_retention_days`, and holds events, of which CloudWatch would
        delete the older ones. Export them first, or ignore this code.
    """,
}
SET_RETENTION = Write(
    ("logs:PutRetentionPolicy", "logs:DeleteRetentionPolicy"),
    "`log_retention_days`",
    "The log group keeps its events for that long.",
    {"log_events_expire": "events that are older"},
)
DELETE_LOGS = Write(
    ("logs:DeleteLogGroup",), "`delete_log_group`", "The log group goes with its events, after its cluster."
)
_TAG_TEXT = re.compile(r"[\w.:/=+@-]*")
# EKS may be making the group at the same moment.
_RACES = ("ResourceAlreadyExistsException", "OperationAbortedException")


class LogGroup(NamedTuple):
    """Holds DescribeLogGroups' record, and the group's tags if they were asked for."""

    reply: Json
    tags: dict[str, str]

    @property
    def arn(self) -> str:
        """The ARN as the tagging calls take it."""
        return str(self.reply["arn"]).removesuffix(":*")

    @property
    def days(self) -> int:
        """Its retention, or FOREVER."""
        return int(self.reply.get("retentionInDays") or FOREVER)


def log_group_name(cluster: str) -> str:
    """Return the name that EKS logs to."""
    return f"/aws/eks/{cluster}/cluster"


def find_log_group(aws: Aws, cluster: str, *, with_tags: bool = False) -> LogGroup | None:
    """Return the cluster's log group, or None."""
    name = log_group_name(cluster)
    listed = aws.items("logs", "DescribeLogGroups", "logGroups", logGroupNamePrefix=name)
    group = next((LogGroup(each, {}) for each in listed if each["logGroupName"] == name), None)
    if group and with_tags:
        return group._replace(tags=aws.call("logs", "ListTagsForResource", resourceArn=group.arn).get("tags") or {})
    return group


def read_log_group(aws: Aws, wanted: ClusterSpec) -> LogGroup | None:
    """Read the group if the task manages it, and warn of a retention that cannot be applied."""
    days = wanted.log_retention_days
    if days is None or (group := find_log_group(aws, wanted.name, with_tags=bool(wanted.tags))) is None:
        return None
    name, policy = log_group_name(wanted.name), group.reply.get("retentionPolicyName")
    if policy and days != group.days:
        aws.context.warn(
            f"{typed('log_retention_days')} is not applied: the account's policy {policy} keeps {name} "
            f"{_kept(group.days)}."
        )
    return group


def expiring_events(aws: Aws, wanted: ClusterSpec) -> Iterator[Finding]:
    """Yield an error if the wanted retention is shorter, and the group may hold events that are older than that."""
    days, group = wanted.log_retention_days or FOREVER, find_log_group(aws, wanted.name)
    if group is None or FOREVER < group.days <= days or group.reply.get("retentionPolicyName"):
        return
    if group.reply.get("storedBytes") and time.time() - group.reply["creationTime"] / 1000 > days * 86400:
        message = f"It keeps its events {_kept(group.days)}. Those older than {counted(days, 'day')} would be deleted."
        remedy = f"Check {typed('log_retention_days')}. To let them go, ignore log_events_expire."
        yield Finding("log_events_expire", ERROR, f"LogGroup{log_group_name(wanted.name)}", message, remedy, PERMANENT)


def plan_log_group(wanted: ClusterSpec, group: LogGroup | None) -> Plan:
    """Return the steps that give the group its retention and tags. Tags are only added. Pure."""
    days, name = wanted.log_retention_days, log_group_name(wanted.name)
    if days is None:
        return Plan({}, {})
    key, live = {"logGroupName": name}, group or LogGroup({}, {})
    tags = map_change(live.tags, wanted.tags, purge=False).put
    _require_accepted(name, live.tags, tags)
    steps = []
    if group is None:
        steps.append(Step("CreateLogGroup", given(**key, tags=tags or None), (f"creating the log group {name}",)))
    elif tags:
        steps.append(Step("TagResource", {**key, "resourceArn": group.arn, "tags": tags}, ("tagging the log group",)))
    days = live.days if live.reply.get("retentionPolicyName") else days
    if days != live.days:
        lines = (f"keeping logs {_kept(days)}",)
        forever = Step("DeleteRetentionPolicy", key, lines)
        steps.append(
            forever if days == FOREVER else Step("PutRetentionPolicy", {**key, "retentionInDays": days}, lines)
        )
    before = {"log_retention_days": group.days} if group else {}
    return Plan(before, {"log_retention_days": days}, tuple(steps))


def is_log_step(step: Step) -> bool:
    """Return whether the step is a call to CloudWatch Logs."""
    return "logGroupName" in step.request


def send_log_step(aws: Aws, step: Step) -> None:
    """Make the call of one of these steps."""
    if "resourceArn" in step.request:
        aws.call("logs", "TagResource", resourceArn=step.request["resourceArn"], tags=step.request["tags"])
    else:
        aws.call("logs", step.operation, **step.request)


def log_retry_seconds(error: ServiceError) -> float:
    """Return for how long a step is sent again after a race with EKS, or while a new group is not found."""
    return NEW_RESOURCE_SECONDS if isinstance(error, NotFound) or getattr(error, "code", "") in _RACES else 0.0


class AbsentLogGroup(Resource[LogGroup]):
    """Deletes the log group, with all its events."""

    present = False
    clearance = as_named(DELETE_LOGS)

    def __init__(self, aws: Aws, cluster: str) -> None:
        self._aws, self._cluster, self._name = aws, cluster, log_group_name(cluster)
        self.subject = f"log group {self._name}"

    def read(self) -> LogGroup | None:
        return find_log_group(self._aws, self._cluster)

    def plan(self, live: LogGroup | None) -> Plan:
        if live is None:
            return Plan({}, {})
        if live.reply.get("deletionProtectionEnabled"):
            raise InputError(
                f"The {self.subject} has deletion protection: turn that off in CloudWatch, or keep the logs by "
                f"leaving out {typed('delete_log_group')}."
            )
        lines = (f"deleting the {self.subject}",)
        step = Step("DeleteLogGroup", {"logGroupName": self._name}, lines, effect=Effect.DELETE)
        return Plan({"log_group": self._name}, {}, (step,))

    def send(self, step: Step, live: LogGroup | None) -> None:
        self._aws.call("logs", step.operation, **step.request)

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        return super().retry_seconds(step, error) or log_retry_seconds(error)

    def result(self, live: LogGroup | None, plan: Plan) -> Json:
        return {}


def predict_log_deletion(aws: Aws, cluster: str, *, delete: bool) -> list[str]:
    """Return a line if the group is to be deleted, or raise what would stop that. Warn of a group that stays."""
    if delete:
        resource = AbsentLogGroup(aws, cluster)
        plan = resource.plan(resource.read())
        return [resource.summary(None, plan)] if plan.steps else []
    try:
        for line in staying_log_group(aws, cluster):
            aws.context.warn(line)
    except ServiceError as error:
        aws.context.warn(
            f"The check for the log group {log_group_name(cluster)}, which would stay, was skipped. {error}"
        )
    return []


def staying_log_group(aws: Aws, cluster: str) -> list[str]:
    """Return a sentence on the cluster's log group, if it has one."""
    # A network that reaches EKS may well not reach CloudWatch.
    if group := find_log_group(aws.impatient().optional(), cluster):
        stays = f"The log group {log_group_name(cluster)} stays, and keeps its events {_kept(group.days)}."
        return [f"{stays} To delete it, set delete_log_group, or eks_delete_log_group in the role."]
    return []


def _kept(days: int) -> str:
    return "forever" if days == FOREVER else f"for {counted(days, 'day')}"


def _require_accepted(name: str, live: dict[str, str], tags: dict[str, str]) -> None:
    """Raise InputError for new tags that EKS takes and CloudWatch Logs does not."""
    if refused := [key for key, value in tags.items() if not _TAG_TEXT.fullmatch((key + value).replace(" ", ""))]:
        raise InputError(
            f"The log group {name} cannot have the tag {join_names(refused)}: "
            "CloudWatch Logs takes only letters, digits, spaces and _ . : / = + - @ signs."
        )
    if tags and (count := count_tags({**live, **tags})) > MOST_TAGS:
        raise InputError(f"The log group {name} would have {count} tags in all, but AWS allows {MOST_TAGS}.")
