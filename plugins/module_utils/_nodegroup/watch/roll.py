"""Whether the workloads come back once EKS has replaced a group's nodes, which EKS does not wait to see."""

from __future__ import annotations

from contextlib import suppress

from ..._core.context import Context
from ..._core.errors import ServiceError
from ..._core.findings import Check
from ..._core.report import Report, build_report
from ..replace.ready_counts import WorkloadStatus
from ..replace.recovery import RecoveryWait
from ..scope import Scope
from ..spec.nodegroup import NodegroupSpec
from .roll_records import delete_record, store_record

_REMEDY = "Remove the cause{way_back}, and run the task again. To go on, ignore workload_not_ready for this object."


class RollWatch:
    """Holds a group's workloads to the Ready pods that they had before its roll, in this run or an earlier one."""

    def __init__(self, context: Context, scope: Scope, spec: NodegroupSpec) -> None:
        self._context, self._scope, self._spec = context, scope, spec
        self._counts: dict[str, int] | None = None

    def before_roll(self, hazards: Report) -> None:
        """Count and store the Ready pods. Those that `hazards` calls pinned to an old node will not come back."""
        scope, name = self._scope, self._spec.name
        pinned = {finding.object for finding in hazards.findings if finding.code == "pinned_to_leaving_node"}
        try:
            pods = scope.group_pods(name)
            owners = {each.pod.owner for each in pods.evictable_pods(pods.nodes()) if each.pod.owner_kind}
            self._counts = scope.recovery.note(owners - pinned, recorded=scope.roll_records().get(name))
        except ServiceError as error:
            self._context.warn(f"The check that the workloads of node group {name} come back was skipped. {error}")
            return
        try:
            store_record(scope.watch.kube, name, self._counts)
        except ServiceError as error:
            self._context.warn(f"A later run cannot check that the workloads of node group {name} came back. {error}")

    def await_workloads(self) -> None:
        """Wait until each workload is as Ready as before, then drop the record. Raise WorkloadsNotReady otherwise."""
        scope, name = self._scope, self._spec.name
        if self._counts is None:
            if scope.watch.unreachable() or name not in scope.roll_records():
                return
            self._counts = scope.recovery.note((), recorded=scope.roll_records()[name])
        recovery, owners = scope.recovery, set(filter(self._matters, self._counts))
        for owner in owners:
            recovery.moved(owner)
        headline = f"The nodes of node group {name} were replaced, and a workload is less Ready than before."
        remedy = _REMEDY.format(
            way_back=", or go back to the earlier launch template version" if self._spec.template else ""
        )
        wait = RecoveryWait(self._context, recovery, self._spec.drain.timeout, headline, remedy)
        wait.until("the moved pods to be Ready", lambda: wait.judge(name, recovery.statuses(owners)))
        with suppress(ServiceError):
            delete_record(scope.watch.kube, name)

    def _matters(self, owner: str) -> bool:
        return not build_report([Check.of("roll", [WorkloadStatus(owner, 0, 0).finding("")])], self._spec.ignore).ready
