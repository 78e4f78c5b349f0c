"""The cluster that a task's groups belong to, with the connections and caches that they share."""

from __future__ import annotations

from math import inf

from .._aws.expected import Expected
from .._aws.lookup import find_nodegroup, require_cluster
from .._aws.session import Aws
from .._core.cache import Cache
from .._core.context import Context
from .._core.errors import NodereadyError
from .._core.values import Json, minor
from .._core.wait import AWS_POLL_SECONDS, Pending, wait_for
from .._health.group_watch import ClusterWatch
from .._kube.errors import KubeUnreachable
from .account import Account
from .replace.group_pods import GroupPods
from .replace.recovery import Recovery
from .spec.naming import generation_of, generations
from .watch.roll_records import read_records


class Scope:
    """Holds one cluster, and the clients and caches that its node groups share.

    `exists` is false for a cluster that check mode only assumes.
    """

    def __init__(
        self, context: Context, aws: Aws, cluster: Json, expected: Expected | None = None, *, exists: bool = True
    ) -> None:
        self.aws = aws
        self.cluster = cluster
        self.expected = expected
        self.exists = exists
        self.name: str = cluster["name"]
        self.account = Account(aws, context.deadline)
        self.watch = ClusterWatch(aws, cluster, context.deadline)
        self._shared = Cache(context.deadline.clock)

    @property
    def recovery(self) -> Recovery:
        """The task's one tracker of workloads whose pods are moved, made on first use."""
        return self._shared.get("recovery", inf, lambda: Recovery(self.group_pods("")))

    def roll_records(self) -> dict[str, dict[str, int]]:
        """Return the Ready counts that earlier rolls have left, by group. They are read once."""
        return self._shared.get("rolls", inf, lambda: read_records(self.watch.kube))

    def group_pods(self, group: str) -> GroupPods:
        """Return a reader of the group's nodes and pods. Raise KubeUnreachable if Kubernetes cannot be read."""
        if reason := self.watch.unreachable():
            raise KubeUnreachable(reason)
        return GroupPods(self.watch.kube, group)

    @property
    def network(self) -> Json:
        """The cluster's resourcesVpcConfig."""
        return self.cluster.get("resourcesVpcConfig") or {}

    def why_unchecked(self) -> str:
        """Return the warning that the nodes were not checked, with why Kubernetes cannot be read."""
        return f"The nodes were not checked, so a group counts as healthy on AWS's word. {self.watch.unreachable()}"

    def describe(self, group: str) -> Json | None:
        """Return the node group as EKS describes it, or None if it or the cluster does not exist."""
        return find_nodegroup(self.aws, self.name, group) if self.exists else None

    def group_names(self) -> list[str]:
        """Return the names in EKS of the cluster's groups, as they were when the task first asked."""

        def read() -> list[str]:
            return self.aws.items("eks", "ListNodegroups", "nodegroups", clusterName=self.name) if self.exists else []

        return self._shared.get("names", inf, read)

    def generations(self, name: str, *, always: bool = False) -> list[Json]:
        """Return the groups that go by a playbook's name, the oldest first.

        Unless `always`, none is described or returned when no name in EKS is derived from that one.
        """
        derived = [each for each in self.group_names() if each != name and generation_of(name, each)]
        return generations(name, filter(None, map(self.describe, [name, *derived]))) if derived or always else []


def expected_scope(context: Context, aws: Aws, name: str, cluster: Json | None, expected: Expected) -> Scope:
    """Return the scope of the cluster as earlier tasks will leave it."""
    live = cluster if cluster and cluster["status"] != "DELETING" else None
    arn = f"arn:{aws.partition}:eks:{aws.region}:{aws.identity()['Account']}:cluster/{name}" if live is None else ""
    planned = {**(live or {"name": name, "arn": arn, "status": "CREATING", "version": None}), **expected.cluster}
    return Scope(
        context, aws, planned, expected, exists=live is not None and live["status"] not in ("CREATING", "PENDING")
    )


def await_control_plane(context: Context, aws: Aws, cluster: Json, versions: list[str]) -> Json:
    """Wait until the cluster is created, and through any upgrade that `versions` depend on. Return the cluster."""
    name = cluster["name"]

    def busy(found: Json) -> bool:
        behind = any(minor(version) > minor(found["version"]) for version in versions)
        return found["status"] in ("CREATING", "PENDING") or (found["status"] == "UPDATING" and behind)

    def poll() -> Json | Pending:
        found = require_cluster(aws, name)
        return Pending(f"cluster {name}: {found['status']}") if busy(found) else found

    if busy(cluster) and not context.check_mode:
        cluster = wait_for(
            f"cluster {name}", poll, context.deadline, interval=AWS_POLL_SECONDS, progress=context.progress
        )
    if cluster["status"] in ("DELETING", "FAILED"):
        raise NodereadyError(f"Cluster {name} is {cluster['status']}, so it cannot have node groups.")
    return cluster
