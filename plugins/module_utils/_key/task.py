"""What eks_kms_key does, and the prediction of it that the role's preflight uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from .._aws.cluster_settings import cluster_settings
from .._aws.lookup import find_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.checks import Checks
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.driver import converge
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.parallel import parallel_map
from .._core.report import Ignore
from .._core.tags import parse_tags
from .._core.text import join_names
from .._core.values import Json, cluster_name
from .._core.writes import Clearance, Write, judge
from .resource import WAITING_DAYS, ClusterKey

CODES = {
    "key_in_use": """
        The key that is to be deleted encrypts a cluster, a volume or a snapshot, which could never be read again. What
        other services have encrypted with it, such as a backup of the cluster, is not seen.
    """,
}

DELETE_KEY = Write(
    ("kms:DeleteAlias", "kms:ScheduleKeyDeletion"),
    "The key's `state: absent`; a teardown with `eks_delete_encryption_key`",
    f"A key with the collection's ownership tags stops working at once, and is deleted after {WAITING_DAYS} days.",
    {"key_in_use": "all that it encrypts"},
)


def manage_key(params: Json, context: Context) -> Json:
    """Converge the cluster's key."""
    name, tags = cluster_name(params["cluster_name"]), parse_tags(params["tags"], "tags") or {}
    aws = connect_aws(params, context)
    key = ClusterKey(aws, name, tags, present=params["state"] == "present")
    return converge(context, key, None if key.present else partial(_preflight, aws, params["ignore"], None))


def predict_key(aws: Aws, name: str, tags: Mapping[str, str]) -> tuple[str | None, list[str]]:
    """Return the ARN of the cluster's key, if there is one, and a line for what eks_kms_key would change."""
    return _outcome(Convergence(aws.context, ClusterKey(aws, name, tags, present=True)))


def predict_key_deletion(aws: Aws, name: str, ignore: Ignore) -> tuple[str | None, list[str]]:
    """The same for its deletion once the cluster is gone. Raise what the module would then refuse."""
    planned = Convergence(aws.context, ClusterKey(aws, name, {}, present=False))
    _preflight(aws, ignore, name, [planned])
    return _outcome(planned)


def _outcome(planned: Convergence[ClusterKey]) -> tuple[str | None, list[str]]:
    lines = [planned.resource.summary(planned.live, planned.plan)] if planned.plan.steps else []
    return planned.live and planned.live.arn, lines


def _preflight(aws: Aws, ignore: Ignore, going: str | None, planned: Sequence[Convergence[ClusterKey]]) -> Clearance:
    checks: Checks = {}
    if live := planned[0].live:
        checks["for clusters that the key encrypts"] = partial(_clusters, aws, live.arn, going)
        checks["for volumes that the key encrypts"] = partial(_volumes, aws, live.arn)
    return judge(aws.context, [DELETE_KEY], checks, ignore, "The key was not deleted.")


def _clusters(aws: Aws, arn: str, going: str | None) -> Iterator[Finding]:
    names = [each for each in aws.items("eks", "ListClusters", "clusters") if each != going]
    found = filter(None, parallel_map(partial(find_cluster, aws), names))
    return _in_use(arn, "cluster", [x["name"] for x in found if cluster_settings(x)["encryption_key_arn"] == arn])


def _volumes(aws: Aws, arn: str) -> Iterator[Finding]:
    encrypted = [{"Name": "encrypted", "Values": ["true"]}]
    volumes = aws.items("ec2", "DescribeVolumes", "Volumes", Filters=encrypted)
    yield from _in_use(arn, "volume", [each["VolumeId"] for each in volumes if each.get("KmsKeyId") == arn])
    snapshots = aws.items("ec2", "DescribeSnapshots", "Snapshots", OwnerIds=["self"], Filters=encrypted)
    yield from _in_use(arn, "snapshot", [each["SnapshotId"] for each in snapshots if each.get("KmsKeyId") == arn])


def _in_use(arn: str, kind: str, names: Sequence[str]) -> Iterator[Finding]:
    if names:
        message = f"It encrypts the {kind} {join_names(names, 6)}, which could never be read again."
        remedy = "Keep the key, or delete those first."
        yield Finding("key_in_use", ERROR, f"Key/{arn.rpartition('/')[2]}", message, remedy, PERMANENT)
