"""What writing to EKS has in common: IAM lag, busy resources, tags, and following an update by its id."""

from __future__ import annotations

from typing import Any

from .._errors import NodereadyError
from .._run import Run
from .._tags import MapChange
from .._text import sentence
from .._wait import AWS_POLL_SECONDS, Pending, retry, wait_for
from .errors import AwsError
from .session import Aws

# A real mistake in a role gives the same texts as one that has not propagated yet, so the patience is bounded.
IAM_LAG_SECONDS = 60.0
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
    if not isinstance(error, AwsError) or error.code != "InvalidParameterException":
        return False
    detail = error.detail.lower()
    return any(text in detail for text in _IAM_LAG_TEXTS) or ("role" in detail and "does not exist" in detail)


def is_in_use(error: Exception) -> bool:
    """EKS says this both of what already exists and of what is busy with another operation."""
    return isinstance(error, AwsError) and error.code == "ResourceInUseException"


def write(run: Run, aws: Aws, operation: str, /, **params: Any) -> dict[str, Any]:
    """One writing call to EKS, repeated while a new IAM role may still be propagating."""
    try:
        reply = retry(
            lambda: aws.call("eks", operation, **params),
            run.deadline,
            lambda error: IAM_LAG_SECONDS if is_iam_lag(error) else 0.0,
        )
    except AwsError as error:
        if is_iam_lag(error):
            message = f"{error} Waiting for IAM to catch up did not help, so check the role."
            raise NodereadyError(message) from error  # pylint: disable=bad-exception-cause
        raise
    run.changed = True
    return reply


def write_tags(run: Run, aws: Aws, arn: str, change: MapChange) -> None:
    if change.put:
        write(run, aws, "TagResource", resourceArn=arn, tags=change.put)
    if change.remove:
        write(run, aws, "UntagResource", resourceArn=arn, tagKeys=change.remove)


def follow_update(run: Run, aws: Aws, subject: str, doing: str, **update: str) -> None:
    """Wait for DescribeUpdate(**update) to end. The resource's own status would hide a failure."""

    def poll() -> Pending | None:
        found = aws.call("eks", "DescribeUpdate", **update)["update"]
        if found["status"] == "InProgress":
            return Pending(f"{subject}: {doing}")
        if found["status"] != "Successful":
            raise NodereadyError(
                f"The update of {subject} ({doing}) ended as {found['status']}: {problems(found.get('errors'))}"
            )
        return None

    wait_for(f"the update of {subject}", poll, run.deadline, interval=AWS_POLL_SECONDS, progress=run.progress)


def problems(entries: list[dict[str, Any]] | None) -> str:
    """Health issues or an update's errors, as sentences."""
    texts = [
        sentence(f"{entry.get('code') or entry.get('errorCode')}: {entry.get('message') or entry.get('errorMessage')}")
        for entry in entries or ()
    ]
    return " ".join(texts) or "AWS gave no reason."
