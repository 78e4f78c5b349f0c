"""The cluster that a task's groups belong to, with the connections and caches that they share."""

from __future__ import annotations

from typing import Any

from .._aws.lookup import find_nodegroup, require_cluster
from .._aws.session import Aws
from .._errors import NodereadyError
from .._gate.group_watch import ClusterWatch
from .._run import Run
from .._wait import AWS_POLL_SECONDS, Pending, wait_for
from .account import Account
from .images import minor

Json = dict[str, Any]


class Scope:
    def __init__(self, run: Run, aws: Aws, cluster: Json) -> None:
        self.aws = aws
        self.cluster = cluster
        self.name: str = cluster["name"]
        self.account = Account(aws, run.deadline)
        self.watch = ClusterWatch(aws, cluster, run.deadline)

    @property
    def network(self) -> Json:
        return self.cluster.get("resourcesVpcConfig") or {}

    def why_unchecked(self) -> str:
        return f"The nodes were not checked, so a group counts as healthy on AWS's word. {self.watch.unreachable()}"

    def describe(self, group: str) -> Json | None:
        return find_nodegroup(self.aws, self.name, group)


def await_control_plane(run: Run, aws: Aws, cluster: Json, versions: list[str]) -> Json:
    """The cluster once it can take groups: created, and through any upgrade that `versions` depend on."""
    name = cluster["name"]

    def busy(found: Json) -> bool:
        behind = any(minor(version) > minor(found["version"]) for version in versions)
        return found["status"] in ("CREATING", "PENDING") or (found["status"] == "UPDATING" and behind)

    def poll() -> Json | Pending:
        found = require_cluster(aws, name)
        return Pending(f"cluster {name}: {found['status']}") if busy(found) else found

    if busy(cluster) and not run.check_mode:
        cluster = wait_for(f"cluster {name}", poll, run.deadline, interval=AWS_POLL_SECONDS, progress=run.progress)
    if cluster["status"] in ("DELETING", "FAILED"):
        raise NodereadyError(f"Cluster {name} is {cluster['status']}, so it cannot have node groups.")
    return cluster
