"""A cluster that is wanted present, and one that is wanted absent, for the driver."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from .._aws.cluster_settings import cluster_settings
from .._aws.errors import AwsDenied, AwsNotFound
from .._aws.lookup import READ_LAG_SECONDS, find_cluster, find_nodegroup
from .._aws.results import as_result
from .._aws.session import Aws
from .._aws.target import account_in_words
from .._aws.writes import eks_status, follow_update, write_eks
from .._core.errors import ServiceError
from .._core.resource import Follow, Resource, Status
from .._core.steps import Effect, Plan, Step
from .._core.values import Json
from .._core.writes import Write, as_named
from .log_group import LogGroup, is_log_step, log_retry_seconds, plan_log_group, read_log_group, send_log_step
from .network import resolve_network
from .plan import plan_cluster, plan_deletion, refuse_failed
from .preflight import confirm_access_entries, refuse_capabilities
from .spec import ClusterSpec
from .versions import default_version

DELETE_CLUSTER = Write(
    ("eks:DeleteCluster", "eks:DeleteFargateProfile", "eks:UpdateClusterConfig"),
    "A cluster's `state: absent`",
    "The cluster goes, with all that is in it. Its groups and capabilities must have gone, its protection is turned "
    "off only by name, and profiles need `delete_fargate_profiles`.",
)


class _ClusterResource(Resource[Json]):
    def __init__(self, aws: Aws, wanted: ClusterSpec) -> None:
        self.wanted, self.subject = wanted, f"cluster {wanted.name}"
        self._aws = aws

    def status(self, live: Json) -> Status:
        return eks_status(live["status"])

    def send(self, step: Step, live: Json | None) -> Follow | None:
        update = write_eks(self._aws, step.operation, **step.request).get("update")
        if not update:
            return None
        doing = step.summary or "preparing its deletion"
        return partial(
            follow_update, self._aws, self.subject, doing, {"name": self.wanted.name, "updateId": update["id"]}
        )


class PresentCluster(_ClusterResource):
    """Creates or updates a control plane, after its log group.

    After the first read, `wanted` names its security groups by id.
    """

    _first_mode: str | None = None
    _log_group: LogGroup | None = None
    # The group is read at first and after each write to it, and not in every poll of the cluster.
    _log_group_stale = True

    def read(self) -> Json | None:
        cluster = find_cluster(self._aws, self.wanted.name)
        if self._first_mode is None:
            usable = cluster if cluster and cluster["status"] != "DELETING" else None
            self.wanted = resolve_network(self._aws, self.wanted, usable)
            if usable is None and not self.wanted.version:
                self.wanted = replace(self.wanted, initial_version=default_version(self._aws))
            self._first_mode = cluster_settings(usable or {})["authentication_mode"]
        if self._log_group_stale:
            self._log_group, self._log_group_stale = read_log_group(self._aws, self.wanted), False
        return cluster

    def plan(self, live: Json | None) -> Plan:
        plan, logs = plan_cluster(self.wanted, live), plan_log_group(self.wanted, self._log_group)
        return Plan({**plan.before, **logs.before}, {**plan.after, **logs.after}, (*logs.steps, *plan.steps))

    def send(self, step: Step, live: Json | None) -> Follow | None:
        if is_log_step(step):
            self._log_group_stale = True
            send_log_step(self._aws, step)
            return None
        if live and self._first_mode == "CONFIG_MAP" and (step.after or {}).get("authentication_mode") == "API":
            confirm_access_entries(self._aws, self.wanted, live)
        return super().send(step, live)

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        return super().retry_seconds(step, error) or (log_retry_seconds(error) if is_log_step(step) else 0.0)

    def health(self, live: Json, *, touched: bool) -> None:
        refuse_failed(live)

    def result(self, live: Json | None, plan: Plan) -> Json:
        exists = live and (live["status"] != "DELETING" or not plan.has(Effect.CREATE))
        return dict(as_result(live if exists else plan.steps[-1].request))


class AbsentCluster(_ClusterResource):
    """Deletes a control plane. In check mode nothing counts as attached: an earlier task may have planned it away."""

    present = False
    clearance = as_named(DELETE_CLUSTER)
    _groups: Sequence[str] = ()
    _profiles: Sequence[str] = ()
    _found = False

    def read(self) -> Json | None:
        aws, name = self._aws, self.wanted.name
        cluster = find_cluster(aws, name)
        if cluster and not self._found and cluster["status"] != "DELETING" and not aws.context.check_mode:
            self._groups = self._staying_groups()
            self._profiles = self._attached("ListFargateProfiles", "fargateProfileNames")
            refuse_capabilities(aws, name)
        self._found |= cluster is not None
        return cluster

    def plan(self, live: Json | None) -> Plan:
        return plan_deletion(self.wanted, live, self._groups, self._profiles)

    def result(self, live: Json | None, plan: Plan) -> Json:
        return {} if self._found else {"msg": _not_found(self._aws, self.wanted.name)}

    def _staying_groups(self) -> list[str]:
        """Reads may still show a group that the task before has deleted."""
        aws, lag = self._aws, self._aws.context.deadline.within(READ_LAG_SECONDS)
        while True:
            last_look = lag.expired
            groups = (
                find_nodegroup(aws, self.wanted.name, each) for each in self._attached("ListNodegroups", "nodegroups")
            )
            names = [group["nodegroupName"] for group in groups if group and group["status"] != "DELETING"]
            if last_look or not names:
                return names
            lag.sleep(READ_LAG_SECONDS / 4)

    def _attached(self, operation: str, key: str) -> list[str]:
        try:
            return self._aws.items("eks", operation, key, clusterName=self.wanted.name)
        except AwsNotFound:
            return []
        except AwsDenied as error:
            # DeleteCluster itself refuses while anything is attached.
            self._aws.context.warn(f"The check for what is still attached to {self.subject} was skipped. {error}")
            return []


def _not_found(aws: Aws, name: str) -> str:
    """Say where a cluster that was to be deleted was looked for, as its name or region may be mistyped."""
    return f"There is no EKS cluster named {name} in {aws.region} of {account_in_words(aws)}, so none was deleted."
