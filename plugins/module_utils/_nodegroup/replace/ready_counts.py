"""Whether a workload is as Ready as it was before its pods were moved. Pure."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._core.findings import ERROR, PERMANENT, Finding
from ..._core.text import counted, sentence
from ..._core.values import JsonView
from ..._kube.records import Pod

CODES = {
    "workload_not_ready": """
        Error. A pod that was to take an old one's place is not Ready; the message names it, and says why. Fix that or
        the new nodes, and run the task again. To send back a pod that has paused, cordon the new nodes and delete it.
        To go on without the workload, name it as `object` in `ignore`.
    """,
}

# Stored format: on a node that a drain has begun on, the Ready pods that each of its workloads had, as JSON.
READY_ANNOTATION = "nodeready.aws/ready-before"


@dataclass(frozen=True)
class WorkloadStatus:
    """Holds how many Ready pods a workload has and should have, and its pods that are not Ready."""

    # 'KIND/NAMESPACE/NAME'.
    owner: str
    expected: int
    ready: int
    unready: tuple[Pod, ...] = ()
    # The Ready pods that are detached, and are not among `ready`.
    kept: int = 0

    @classmethod
    def of(cls, owner: str, pods: Sequence[Pod], expected: int) -> WorkloadStatus:
        """Count a workload's Ready pods. `pods` leaves out those that have finished or are terminating."""
        unready = sorted((pod for pod in pods if not pod.ready), key=lambda pod: (not pod.waiting_message, pod.name))
        return cls(owner, expected, len(pods) - len(unready), tuple(unready))

    @property
    def missing(self) -> int:
        """How many more Ready pods it should have."""
        return max(0, self.expected - self.ready)

    @property
    def cause(self) -> str:
        """A sentence on why it lacks Ready pods, which names the first pod that is not Ready."""
        if not self.unready:
            return "Its controller has made no pod in place of the moved pod."
        pod = self.unready[0]
        why = ": ".join(filter(None, (pod.waiting_reason, pod.waiting_message))) or "its readiness probe does not pass"
        place = f" on node {pod.node_name}" if pod.node_name else ""
        return sentence(f"Pod {pod.namespace}/{pod.name} is not Ready{place}: {why}")

    def finding(self, remedy: str) -> Finding:
        """Return the workload_not_ready error, with both counts and the cause."""
        message = f"It has {counted(self.ready, 'Ready pod')}, and should have {self.expected}. {self.cause}"
        if self.kept:
            message = f"Its old pods stay in service, as a successor is not Ready. {self.cause}"
        return Finding("workload_not_ready", ERROR, self.owner, message, remedy, PERMANENT)

    def may_lose(self, *, proven: bool) -> int:
        """How many more Ready pods may be evicted now: one until a moved pod has proved to work, then half."""
        return max(0, (max(1, self.expected // 2) if proven else 1) - self.missing)


@dataclass(frozen=True)
class Handover:
    """Holds how far a workload is with putting successors in the place of its detached pods."""

    status: WorkloadStatus
    # How many more pods may be detached, and how many Ready ones of those that are may be evicted.
    room: int
    spare: int

    @classmethod
    def of(cls, owner: str, pods: Sequence[Pod], expected: int, surge: int, steady: Collection[str]) -> Handover:
        """Count a workload's pods. `steady` holds the uids of those that have been Ready for long enough."""
        detached, members = [pod for pod in pods if pod.detached], [pod for pod in pods if not pod.detached]
        kept = sum(pod.ready for pod in detached)
        status = replace(WorkloadStatus.of(owner, members, expected), kept=kept)
        return cls(status, surge - len(detached), sum(pod.uid in steady for pod in members) + kept - expected)


def ready_before(pods: Sequence[Pod], new_nodes: Collection[str]) -> int:
    """Return how many Ready pods a workload must have after its pods have moved.

    Pods that fail on the new nodes count too, if none works there: more of them would fail the same way.
    """
    arrived = [pod for pod in pods if pod.node_name in new_nodes]
    ready = sum(pod.ready for pod in pods)
    return ready + len(arrived) if ready and not any(pod.ready for pod in arrived) else ready


def daemons_lost(old: Sequence[Pod], new: Sequence[Pod]) -> list[WorkloadStatus]:
    """The DaemonSets that work on an old node, and on none of the new nodes that have their pods."""
    working = {pod.owner for pod in old if pod.owner_kind == "DaemonSet" and pod.ready}
    arrived = {owner: [pod for pod in new if pod.owner == owner] for owner in sorted(working)}
    statuses = (WorkloadStatus.of(owner, pods, len(pods)) for owner, pods in arrived.items())
    return [status for status in statuses if status.missing and not status.ready]


def recorded_counts(node: JsonView) -> dict[str, int]:
    """Return what a node's READY_ANNOTATION holds."""
    return parse_counts((node["metadata"].get("annotations") or {}).get(READY_ANNOTATION))


def parse_counts(stored: str | None) -> dict[str, int]:
    """Return stored Ready counts. Text that has been edited into something else counts for nothing."""
    try:
        return {owner: int(count) for owner, count in json.loads(stored or "{}").items() if owner.count("/") == 2}
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError):
        return {}


def recording_patch(counts: Mapping[str, int]) -> dict[str, JsonView]:
    """Return the patch that stores these counts in a node's READY_ANNOTATION."""
    return {"metadata": {"annotations": {READY_ANNOTATION: json.dumps(counts, sort_keys=True)}}}
