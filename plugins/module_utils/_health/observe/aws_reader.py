"""Reads AWS into AwsState. What only explains a fault is read when the snapshot shows one."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ..._aws.access_entries import StaleEntry, stale_entry
from ..._aws.arns import principal_key
from ..._aws.errors import AwsBusy, AwsDenied, AwsError, AwsNotFound, AwsUnreachable
from ..._aws.lookup import all_addons, all_fargate_profiles, all_nodegroups, find_nodegroup, require_cluster
from ..._aws.session import Aws
from ..._aws.tag_lists import NODEGROUP_TAG
from ..._core.cache import Cache
from ..._core.parallel import parallel_map, start
from ..._core.values import JsonView
from ..._core.wait import AWS_POLL_SECONDS, Clock
from ..checks.pod_networks import SANDBOX_FAILURE
from ..options import GateOptions
from ..pod_faults import is_crashing
from ..snapshot import AwsState, Snapshot, Stack
from ..system import AWS_CNI

T = TypeVar("T")

_SLOW_SECONDS = 15.0
# After a read was throttled.
_RETRY_SECONDS = 5.0
_BROKEN_STACK = (
    "CREATE_FAILED",
    "DELETE_FAILED",
    "IMPORT_ROLLBACK_FAILED",
    "ROLLBACK_COMPLETE",
    "ROLLBACK_FAILED",
    "ROLLBACK_IN_PROGRESS",
    "UPDATE_FAILED",
    "UPDATE_ROLLBACK_FAILED",
)


class AwsReader:
    """Reads one cluster's state in AWS, and caches each reply for a few seconds.

    A call that is denied or fails is recorded in AwsState, unless the verdict rests on it.
    """

    def __init__(self, aws: Aws, cluster_name: str, clock: Clock) -> None:
        self._aws = aws
        # A runner inside a VPC may have an endpoint for EKS and none for the services that only explain.
        self._optional_aws, self._optional_eks = aws.optional().impatient(), aws.optional()
        self._since = time.time()
        self._name = cluster_name
        self._cache = Cache(clock)
        # By the key of each read, how it last failed.
        self._failures: dict[Hashable, AwsError | AwsUnreachable] = {}

    def forget(self) -> None:
        """Drop the cached replies, so that the next read asks AWS again."""
        self._cache.clear()

    def cluster(self) -> dict[str, Any]:
        """Return the cluster as DescribeCluster gives it. Raise ClusterNotFound if there is none."""
        return self._cache.get("cluster", AWS_POLL_SECONDS, lambda: require_cluster(self._aws, self._name))

    def read(self, options: GateOptions) -> AwsState:
        """Return the cluster with its node groups, add-ons, access entries and failed eksctl stacks."""
        cluster = self.cluster()
        groups, addons = start(lambda: self._groups(options.nodegroups)), start(self._addons)
        return replace(self.read_for_groups(cluster, groups.result()), addons=addons.result())

    def read_for_groups(self, cluster: JsonView, groups: Mapping[str, JsonView]) -> AwsState:
        """Return the state for groups that are described already, adding access entries and failed eksctl stacks."""
        stacks, entries = start(self._stacks), start(lambda: self._access_entries(cluster, groups))
        return AwsState(cluster, groups, stacks=stacks.result(), access_entries=entries.result(), since=self._since)

    def add_causes(self, state: AwsState, snapshot: Snapshot, *, other_compute: bool) -> AwsState:
        """Return `state` with what may explain the snapshot's faults, and the calls that were denied or unanswered.

        With `other_compute`, it also reads Fargate profiles and self-managed Auto Scaling groups.
        """
        ready = Counter(node.group for node in snapshot.nodes if node.ready)
        short = [group for name, group in state.groups.items() if ready[name] < group["scalingConfig"]["desiredSize"]]
        state = replace(
            state, activities=dict(parallel_map(lambda group: (group["nodegroupName"], self._activities(group)), short))
        )
        degraded = [group for group in state.groups.values() if group["status"] == "DEGRADED"]
        state = replace(state, stale_entries=self._stale_entries(state, [*short, *degraded]))
        if any(pod.owner_name == AWS_CNI and is_crashing(pod, snapshot.now) for pod in snapshot.pods):
            policies = {
                role: self._role_policies(role) for role in {group["nodeRole"] for group in state.groups.values()}
            }
            state = replace(state, role_policies={role: names for role, names in policies.items() if names is not None})
        if any(event.reason == SANDBOX_FAILURE for event in snapshot.events):
            state = replace(state, free_addresses=self._free_addresses(state))
        if other_compute:
            state = replace(
                state, fargate_profiles=self._fargate_profiles(), self_managed_size=self._self_managed_size()
            )
        failures = dict(self._failures).values()
        return replace(
            state,
            denied=frozenset(each.action for each in failures if isinstance(each, AwsDenied)),
            unanswered=frozenset(each.action for each in failures if not isinstance(each, AwsDenied)),
            postponed=frozenset(each.action for each in failures if isinstance(each, AwsBusy)),
        )

    def _optional(self, key: Hashable, seconds: float, read: Callable[[], T]) -> T | None:
        """Return a cached read, or None if it finds nothing or fails. It fails the task only if EKS is unreachable."""

        def attempt() -> T | None:
            self._failures.pop(key, None)
            try:
                return read()
            except AwsNotFound:
                pass
            except (AwsError, AwsUnreachable) as error:
                if isinstance(error, AwsUnreachable) and error.action.startswith("eks:"):
                    raise
                self._failures[key] = error
            return None

        return self._cache.get(
            key, _RETRY_SECONDS if isinstance(self._failures.get(key), AwsBusy) else seconds, attempt
        )

    def _groups(self, named: Sequence[str]) -> dict[str, JsonView]:
        """Return all node groups by name, or only the `named` ones if they may not all be read."""

        def read() -> list[dict[str, Any]]:
            try:
                return all_nodegroups(self._aws, self._name)
            except AwsDenied as error:
                self._failures["groups"] = error
            except AwsNotFound:
                pass
            return list(filter(None, parallel_map(lambda name: find_nodegroup(self._aws, self._name, name), named)))

        return {group["nodegroupName"]: group for group in self._cache.get("groups", AWS_POLL_SECONDS, read)}

    def _addons(self) -> tuple[JsonView, ...]:
        read = partial(all_addons, self._optional_eks, self._name)
        return tuple(self._optional("addons", _SLOW_SECONDS, read) or ())

    def _fargate_profiles(self) -> tuple[JsonView, ...]:
        read = partial(all_fargate_profiles, self._optional_eks, self._name)
        return tuple(self._optional("fargate_profiles", _SLOW_SECONDS, read) or ())

    def _access_entries(self, cluster: JsonView, groups: Mapping[str, JsonView]) -> frozenset[str] | None:
        if "API" not in cluster.get("accessConfig", {}).get("authenticationMode", ""):
            return frozenset()

        def read() -> frozenset[str]:
            return frozenset(
                self._optional_eks.items("eks", "ListAccessEntries", "accessEntries", clusterName=self._name)
            )

        # EKS maps a role while its group is CREATING, so a list from that time says nothing of the ACTIVE group.
        states = frozenset((group["nodeRole"], group["status"]) for group in groups.values())
        return self._optional(("entries", states), AWS_POLL_SECONDS, read)

    def _stale_entries(self, state: AwsState, groups: Sequence[JsonView]) -> dict[str, StaleEntry]:
        """Return, by node role, the access entries of these groups that are older than the role."""

        def read(principal: str) -> StaleEntry | None:
            key = {"clusterName": self._name, "principalArn": principal}
            return stale_entry(
                self._optional_aws, self._optional_eks.call("eks", "DescribeAccessEntry", **key)["accessEntry"]
            )

        entries = {principal_key(arn): arn for arn in state.access_entries or ()}
        principals = {group["nodeRole"]: entries.get(principal_key(group["nodeRole"])) for group in groups}
        return {
            role: stale
            for role, arn in principals.items()
            if arn and (stale := self._optional(("stale", arn), _SLOW_SECONDS, partial(read, arn)))
        }

    def _stacks(self) -> dict[str, Stack]:
        # eksctl spells an underscore in a cluster's name as a hyphen, which CloudFormation demands.
        prefix = f"eksctl-{self._name.replace('_', '-')}-nodegroup-"

        def read() -> dict[str, Stack]:
            listed = self._optional_aws.items(
                "cloudformation", "ListStacks", "StackSummaries", StackStatusFilter=list(_BROKEN_STACK)
            )
            return {
                each["StackName"].removeprefix(prefix): Stack(
                    each["StackName"], each["StackStatus"], self._stack_reason(each)
                )
                for each in listed
                if each["StackName"].startswith(prefix)
            }

        return self._optional("stacks", _SLOW_SECONDS, read) or {}

    def _stack_reason(self, stack: JsonView) -> str:
        """Return why the stack's first resource failed. The others were only cancelled."""
        name = stack["StackName"]
        events = self._optional(
            ("stack events", name),
            _SLOW_SECONDS,
            lambda: self._optional_aws.items(
                "cloudformation", "DescribeStackEvents", "StackEvents", StackName=stack.get("StackId", name)
            ),
        )
        failures = [
            each.get("ResourceStatusReason") for each in events or () if each["ResourceStatus"].endswith("_FAILED")
        ]
        return str(next(filter(None, reversed(failures)), stack.get("StackStatusReason", "")))

    def _activities(self, group: JsonView) -> tuple[JsonView, ...]:
        """Return the latest activities of the node group's Auto Scaling groups, newest first."""

        def read(name: str) -> list[JsonView]:
            try:
                reply = self._optional_aws.call(
                    "autoscaling", "DescribeScalingActivities", AutoScalingGroupName=name, MaxRecords=20
                )
            except AwsError as error:
                if error.code != "ValidationError":  # How Auto Scaling says that the group is gone.
                    raise
                return []
            return list(reply["Activities"])

        found: list[JsonView] = []
        for scaling_group in group.get("resources", {}).get("autoScalingGroups") or ():
            name = scaling_group["name"]
            found += self._optional(("activities", name), AWS_POLL_SECONDS, partial(read, name)) or ()
        return tuple(sorted(found, key=lambda activity: activity["StartTime"], reverse=True))

    def _role_policies(self, role_arn: str) -> frozenset[str] | None:
        def read() -> frozenset[str]:
            name = role_arn.rpartition("/")[2]
            attached = self._optional_aws.items("iam", "ListAttachedRolePolicies", "AttachedPolicies", RoleName=name)
            return frozenset(policy["PolicyName"] for policy in attached)

        return self._optional(("policies", role_arn), _SLOW_SECONDS, read)

    def _free_addresses(self, state: AwsState) -> dict[str, int]:
        ids = sorted({subnet for group in state.groups.values() for subnet in group["subnets"]})
        ids = ids or state.cluster["resourcesVpcConfig"]["subnetIds"]
        subnets = self._optional(
            "subnets",
            _SLOW_SECONDS,
            lambda: self._optional_aws.items("ec2", "DescribeSubnets", "Subnets", SubnetIds=ids),
        )
        return {subnet["SubnetId"]: subnet["AvailableIpAddressCount"] for subnet in subnets or ()}

    def _self_managed_size(self) -> int | None:
        tag = f"kubernetes.io/cluster/{self._name}"

        def read() -> int:
            filters = [{"Name": "tag-key", "Values": [tag]}]
            groups = self._optional_aws.items(
                "autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups", Filters=filters
            )
            keys = [({each["Key"] for each in group.get("Tags") or ()}, group["DesiredCapacity"]) for group in groups]
            return sum(size for tags, size in keys if tag in tags and NODEGROUP_TAG not in tags)

        return self._optional("self-managed", _SLOW_SECONDS, read)
