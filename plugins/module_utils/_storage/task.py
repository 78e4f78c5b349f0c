"""What eks_storage_class does."""

from __future__ import annotations

from functools import cached_property

from .._aws.cluster_settings import cluster_settings
from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.driver import converge, predict
from .._core.errors import Conflict, InputError, ServiceError, TransientError
from .._core.findings import SHORT_GRACE
from .._core.resource import Resource
from .._core.steps import Plan, Step
from .._core.tags import parse_tags
from .._core.text import join_names
from .._core.values import Json, cluster_name
from .._core.wait import Deadline, retry
from .._core.writes import Write, as_named
from .._kube import kinds
from .._kube.client import KubeClient
from .._kube.connect import connect_eks
from .._kube.errors import KubeDenied
from .plan import fits_class, plan_default_class

MARK_DEFAULT = Write(
    ("PATCH storageclasses",),
    "`eks_storage_class`",
    "The collection's own class becomes the default again, if none is.",
)


class DefaultClass(Resource[list[Json]]):
    """Makes sure that there is a default StorageClass. In check mode, a cluster with no endpoint has no class."""

    subject = "default StorageClass"
    clearance = as_named(MARK_DEFAULT)

    def __init__(self, aws: Aws, cluster: Json | None, deadline: Deadline, tags: dict[str, str]) -> None:
        self._tags = tags
        self._aws, self._cluster, self._deadline = aws, cluster or {}, deadline

    @cached_property
    def _kube(self) -> KubeClient:
        return connect_eks(self._aws, self._cluster, self._deadline)

    def read(self) -> list[Json]:
        if self._aws.context.check_mode and not self._cluster.get("endpoint"):
            return []
        return retry(lambda: self._kube.items(kinds.STORAGE_CLASSES.path(), dict), self._deadline, _retry_seconds)

    def plan(self, live: list[Json] | None) -> Plan:
        return plan_default_class(live or [], self._tags, auto_mode=cluster_settings(self._cluster)["auto_mode"])

    def send(self, step: Step, live: list[Json] | None) -> None:
        if step.operation == "PATCH":
            self._kube.patch(kinds.STORAGE_CLASSES.path(name=step.request["metadata"]["name"]), step.request)
        else:
            self._kube.request("POST", kinds.STORAGE_CLASSES.path(), step.request)

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        return _retry_seconds(error)

    def result(self, live: list[Json] | None, plan: Plan) -> Json:
        return dict(plan.after["default"])

    def summary(self, live: list[Json] | None, plan: Plan) -> str:
        return plan.steps[0].summary


def manage_storage_class(params: Json, context: Context) -> Json:
    """Give the cluster a default StorageClass, unless it has one."""
    tags = parse_tags(params["volume_tags"], "volume_tags") or {}
    if unfit := [key for key, value in tags.items() if not fits_class(key, value)]:
        raise InputError(f"The EBS CSI driver cannot put the tag {join_names(unfit)} on volumes: take it out.")
    aws, name = connect_aws(params, context), cluster_name(params["cluster_name"])
    cluster = find_cluster(aws, name) if context.check_mode else require_cluster(aws, name)
    return converge(context, DefaultClass(aws, cluster, context.deadline, tags))


def predict_storage(aws: Aws, cluster: Json | None) -> list[str]:
    """Return a line for what the task would change, or raise what it would refuse."""
    # A caller that is refused here may get its access earlier in the run, so that is not waited for.
    return predict(aws.context, [DefaultClass(aws, cluster, aws.context.deadline.within(0), {})])


def _retry_seconds(error: Exception) -> float:
    """Give new access a few seconds to apply."""
    return SHORT_GRACE if isinstance(error, (Conflict, KubeDenied, TransientError)) else 0.0
