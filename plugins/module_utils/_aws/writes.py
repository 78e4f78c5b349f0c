"""What writing to EKS has in common: IAM lag, tags, and following an update by its id."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .._core.errors import NodereadyError
from .._core.resource import NEW_RESOURCE_SECONDS, State, Status
from .._core.steps import Step
from .._core.tags import MOST_TAGS, MapChange, count_tags
from .._core.text import sentence
from .._core.values import Json
from .._core.wait import AWS_POLL_SECONDS, Pending, retry, wait_for
from .._core.writes import Write, as_named
from .errors import AwsConflict, AwsError, AwsNotFound
from .lookup import find_cluster
from .principals import IAM_LAG_SECONDS
from .session import Aws

UNTAG_RESOURCE = Write(
    ("eks:UntagResource",),
    "`purge_tags`",
    "The tags that are not listed go, but for those of AWS, eksctl and this collection.",
)

# A real mistake in a role gives the same texts as one that has not propagated yet, so the wait is bounded.
_IAM_LAG_TEXTS = (
    "error in role params",
    "could not be assumed",
    "amazon eks managed policies",
    "policy must include",
    "invalid principal",
    "principalarn is invalid",
    "trust policy",
    "not found in the trust relationships",
    "awsserviceroleforamazoneks",
)


def is_iam_lag(error: Exception) -> bool:
    """Return whether EKS refused a call in words that a new IAM role or user causes until it has propagated."""
    if not isinstance(error, AwsError) or error.code != "InvalidParameterException":
        return False
    detail = error.detail.lower()
    return any(text in detail for text in _IAM_LAG_TEXTS) or ("role" in detail and "does not exist" in detail)


def write_eks(aws: Aws, operation: str, /, **params: Any) -> Json:
    """Make one writing call to EKS. It is repeated while a new IAM role may still be propagating.

    A refusal because the cluster is busy is raised as AwsConflict, which callers wait out.
    """
    try:
        with as_named(UNTAG_RESOURCE).sending():
            return retry(
                lambda: aws.call("eks", operation, **params),
                aws.context.deadline,
                lambda error: IAM_LAG_SECONDS if is_iam_lag(error) else 0.0,
            )
    except AwsError as error:
        if is_iam_lag(error):
            message = f"{error} Waiting for IAM to catch up did not help, so check the role."
            raise NodereadyError(message) from error  # pylint: disable=bad-exception-cause
        if "is not in ACTIVE status" in error.detail and "clusterName" in params:
            cluster = find_cluster(aws, params["clusterName"])
            if cluster and cluster["status"] not in ("DELETING", "FAILED"):
                raise AwsConflict(error.action, error.code, error.detail) from None
        raise


def tag_steps(arn: str, live: Mapping[str, str], change: MapChange) -> list[Step]:
    """Return the steps of a change of tags. New tags go first, unless they fit only once the old ones are gone."""
    members = (("TagResource", "tags", change.put), ("UntagResource", "tagKeys", change.remove))
    steps = [Step(call, {"resourceArn": arn, key: value}, ("changing tags",)) for call, key, value in members if value]
    return steps[::-1] if count_tags({**live, **change.put}) > MOST_TAGS else steps


def follow_update(aws: Aws, subject: str, doing: str, update: Mapping[str, str], look: Callable[[], str] = str) -> None:
    """Wait for DescribeUpdate(**update) to end, and raise if it failed. The resource's own status would hide that.

    `look` returns the end of the progress line, or raises if the update cannot succeed.
    """
    unseen = aws.context.deadline.within(NEW_RESOURCE_SECONDS)

    def poll() -> Pending | None:
        try:
            found = aws.call("eks", "DescribeUpdate", **update)["update"]
        except AwsNotFound:
            if unseen.expired:
                raise
            return Pending(f"{subject}: {doing}")
        if found["status"] == "InProgress":
            return Pending(f"{subject}: {doing}{look()}")
        if found["status"] != "Successful":
            raise NodereadyError(
                f"The update of {subject} ({doing}) ended as {found['status']}: {problems(found.get('errors'))}"
            )
        return None

    context = aws.context
    wait_for(f"the update of {subject}", poll, context.deadline, interval=AWS_POLL_SECONDS, progress=context.progress)


def problems(entries: list[dict[str, Any]] | None) -> str:
    """Return health issues, or an update's errors, as sentences."""
    texts = [
        sentence(f"{entry.get('code') or entry.get('errorCode')}: {entry.get('message') or entry.get('errorMessage')}")
        for entry in entries or ()
    ]
    return " ".join(texts) or "AWS gave no reason."


def eks_status(status: str) -> Status:
    """Return what the status of a cluster or add-on means to the driver."""
    busy = State.BUSY if status in ("CREATING", "PENDING", "UPDATING") else State.IDLE
    return Status(State.DELETING if status == "DELETING" else busy, status)
