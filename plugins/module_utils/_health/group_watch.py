"""The gate's diagnosis, narrowed to one node group, for the modules that wait on groups."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from .._aws.session import Aws
from .._core.cache import Cache
from .._core.findings import ERROR, WARNING, Check, Finding
from .._core.parallel import start
from .._core.report import Ages, Ignore, Report, build_report
from .._core.wait import KUBERNETES_POLL_SECONDS, Deadline
from .._kube.client import KubeClient
from .._kube.connect import connect_eks
from .._kube.errors import KubeDenied
from .._kube.records import Node
from .checks.deadlock import deadlock_risks
from .checks.nodegroups import judge_groups
from .checks.nodes import group_ref
from .evidence import Probing
from .observe.aws_reader import AwsReader
from .observe.caller import describe_caller, explain_failure
from .observe.kube_reader import KubeReader
from .observe.observer import KUBERNETES_FAILURES
from .options import GateOptions
from .registry import judge
from .snapshot import Snapshot
from .summary import waiting_for

# Finding out that the API is unreachable takes seconds, so it is not tried at every poll.
_RETRY_ACCESS_SECONDS = 60.0
_SHARE_SECONDS = KUBERNETES_POLL_SECONDS / 2
_DIAGNOSIS_READS = frozenset({"daemonsets", "deployments", "endpointslices", "pods", "services"})


@dataclass(frozen=True)
class GroupHealth:
    """One node group's nodes, its findings, and a progress line in `status`."""

    # None when Kubernetes could not be asked.
    nodes: tuple[Node, ...] | None
    report: Report
    status: str

    @property
    def ready_nodes(self) -> int:
        """The number of Ready nodes, which is 0 if Kubernetes could not be asked."""
        return sum(node.ready for node in self.nodes or ())


class ClusterWatch:
    """One cluster's connection and cached reads, shared by all node groups of a task and by their threads."""

    def __init__(self, aws: Aws, cluster: dict[str, Any], deadline: Deadline) -> None:
        self.cluster = cluster
        self.deadline = deadline
        self.aws_reader = AwsReader(aws, cluster["name"], deadline.clock)
        self._aws = aws
        self._connection = Cache(deadline.clock)
        self._reads = Cache(deadline.clock)
        self._answered = False

    @property
    def kube(self) -> KubeClient:
        """The cluster's Kubernetes client, made on first use."""
        return self._connection.get("client", float("inf"), lambda: connect_eks(self._aws, self.cluster, self.deadline))

    @property
    def reader(self) -> KubeReader:
        """The reader that takes snapshots through `kube`, made on first use."""
        return self._connection.get("reader", float("inf"), lambda: KubeReader(self.kube, self.cluster["name"]))

    def unreachable(self) -> str:
        """Return why Kubernetes cannot be read from here, or ''.

        After its first answer this is always '', so that a later fault is waited for.
        """
        return "" if self._answered else self._connection.get("access", _RETRY_ACCESS_SECONDS, self._try_access)

    def _try_access(self) -> str:
        try:
            self.snapshot()
        except KUBERNETES_FAILURES as error:
            caller = describe_caller(self._aws, self.cluster) if isinstance(error, KubeDenied) else None
            finding = explain_failure(error, "", self.cluster, caller, answered_before=False)
            return f"{finding.message} {finding.remedy}"
        self._answered = True
        return ""

    def snapshot(self) -> Snapshot:
        """Return a snapshot of Kubernetes, without AWS. Its nodes are at most half a poll old."""
        return self._reads.get("snapshot", _SHARE_SECONDS, lambda: self.reader.snapshot(None, may_reuse=True))

    def forget(self) -> None:
        """Drop the shared snapshot and the cached AWS replies, which a write has made stale."""
        self._reads.clear()
        self.aws_reader.forget()

    def deadlock_risks(self, staying: Collection[Node]) -> list[Finding]:
        """Return a warning for each webhook that would deadlock if all nodes but these went at once."""
        return deadlock_risks(self.snapshot(), staying)

    def group(self, name: str, ignore: Ignore = None) -> GroupWatch:
        """Return a new watch on one node group, which accepts the findings in `ignore`."""
        return GroupWatch(self, name, ignore)


class GroupWatch:
    """Judges one node group at each poll, and remembers how long each finding has lasted."""

    def __init__(self, cluster: ClusterWatch, name: str, ignore: Ignore) -> None:
        self._cluster = cluster
        self._name = name
        self._ignore = ignore
        self._options = GateOptions(nodegroups=(name,), min_nodes=0, full_size=True)
        self._ages = Ages()

    def look(self, group: dict[str, Any] | None) -> GroupHealth:
        """Judge the group by AWS and, if Kubernetes can be read, by its nodes.

        `group` is the latest DescribeNodegroup reply, or None when EKS has no such group.
        """
        watch, name = self._cluster, self._name
        aws_state = start(lambda: watch.aws_reader.read_for_groups(watch.cluster, {name: group} if group else {}))
        seen = group is not None and not watch.unreachable()
        snapshot = watch.snapshot() if seen else Snapshot(now=time.time(), cluster_name=watch.cluster["name"])
        snapshot = replace(snapshot, aws=watch.aws_reader.add_causes(aws_state.result(), snapshot, other_compute=False))
        if seen:
            findings = self._own_findings(snapshot)
        else:
            # A group that does not exist yet is no fault here, but a failed stack in its place is.
            from_aws = judge_groups(snapshot, self._options, nodes_known=False)[name]
            findings = [each for each in from_aws if group or each.code != "nodegroup_missing"]
            if group and group["status"] == "CREATING":
                # With no nodes to judge by, a failing launch is the only sign that the group will not come up.
                findings = [
                    replace(each, severity=ERROR) if each.code == "launch_failed" else each for each in findings
                ]
        checks = [Check.of("nodegroup", findings)]
        report = build_report(checks, self._ignore, self._ages.update(checks, watch.deadline.clock.now()))
        nodes = tuple(node for node in snapshot.nodes if node.group == name) if seen else None
        return GroupHealth(nodes, report, self._status(group, nodes, report))

    def _own_findings(self, snapshot: Snapshot) -> list[Finding]:
        """Return the group's findings with their causes. Other faults of the cluster are left to the gate."""
        everything = build_report(judge(snapshot, self._options, Probing())).findings
        own = [each for each in everything if each.object == group_ref(self._name) or each.code == "stack_failed"]
        if snapshot.denied & _DIAGNOSIS_READS:
            return [replace(each, causes=tuple(c for c in each.causes if c.object == each.object)) for each in own]
        return [_with_causes_as_warnings(each) for each in own]

    def _status(self, group: dict[str, Any] | None, nodes: tuple[Node, ...] | None, report: Report) -> str:
        """Return the progress line: the count of Ready nodes if it is known, else the status in EKS."""
        if group is None:
            return f"{self._name}: does not exist"
        if nodes is None:
            return f"{self._name}: {group['status']}{waiting_for(report, ()) if report.errors else ''}"
        counts = f"{sum(node.ready for node in nodes)}/{group['scalingConfig']['desiredSize']} nodes Ready"
        state = f", {group['status']} in EKS" if report.ready and group["status"] != "ACTIVE" else ""
        return f"{self._name}: {counts}{waiting_for(report, nodes)}{state}"


def _with_causes_as_warnings(finding: Finding) -> Finding:
    """Turn all causes into warnings, so that a fault elsewhere is an error only if it keeps this group short."""
    return replace(
        finding, causes=tuple(replace(_with_causes_as_warnings(each), severity=WARNING) for each in finding.causes)
    )
