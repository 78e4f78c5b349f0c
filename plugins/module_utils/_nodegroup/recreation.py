"""When a group that never came up is deleted and made anew."""

from __future__ import annotations

from .._core.context import Context
from .._core.errors import NodereadyError
from .._core.steps import Step
from .._core.text import join_names
from .._core.values import Json
from .plan.planner import GroupPlanner
from .plan.steps import deletion
from .replace.group_pods import GroupPods
from .scope import Scope
from .spec.nodegroup import BatchOptions, NodegroupSpec
from .watch.verdict import lacked_service_role
from .watch.waiter import GroupBroken, GroupWaiter


class Recreation:
    """Applies `on_failed`, and makes a group anew that failed only on its service-linked role."""

    def __init__(
        self,
        context: Context,
        scope: Scope,
        spec: NodegroupSpec,
        options: BatchOptions,
        planner: GroupPlanner,
        waiter: GroupWaiter,
    ) -> None:
        self._context, self._scope, self._spec, self._planner, self._waiter = context, scope, spec, planner, waiter
        # A task that names no node role only edits a group, and could not make the same one again.
        self._describes_group = bool(spec.node_role or options.defaults.node_role or spec.replaces)

    def lacked_service_role(self, live: Json | None) -> bool:
        """Return whether the group failed on its service-linked role, and the task can make it again."""
        return self._describes_group and lacked_service_role(live)

    def cannot_come_up(self, live: Json) -> bool:
        """Return whether to recreate a group that cannot come up, which EKS calls CREATING for 15 minutes or more."""
        if live["status"] != "CREATING" or not self._spec.recreate_failed:
            return False
        if not (self._planner.immutable_changes(live) or self._planner.own.for_update(live)):
            return False
        report = self._waiter.observe().report
        return report.permanently_failed or any(finding.code == "launch_failed" for finding in report.errors)

    def deletion_first(self, live: Json | None) -> tuple[Step, ...]:
        """Return the deletion of a failed group of this name. Raise GroupBroken unless `on_failed` allows it."""
        waiter, recreate = self._waiter, self._spec.recreate_failed
        if not self._scope.exists or (live and live["status"] == "DELETING"):
            return ()
        stack_failed = any(finding.code == "stack_failed" for finding in waiter.observe().report.errors)
        if live is None and stack_failed and not recreate:
            raise GroupBroken(f"{waiter.broken()}\nOr set on_failed: recreate to create the group beside the stack.")
        if self.lacked_service_role(live):
            self._context.warn(
                f"Node group {self._spec.name} failed before it had any instance, as EKS could not yet assume its new "
                "service-linked role. It is deleted and created again."
            )
        elif live:
            if live["status"] == "DELETE_FAILED" or not recreate:
                raise waiter.broken()
            self._require_no_workloads()
        # That health belongs to the old group or stack, not to the group that will be created.
        waiter.health = None
        return (deletion(live, " (it never came up)"),) if live else ()

    def _require_no_workloads(self) -> None:
        refusal = f"Node group {self._spec.name} never came up, but on_failed: recreate does not delete it, as"
        way_out = "Delete it with state: absent, or move to a new group with 'replaces'."
        if reason := self._scope.watch.unreachable():
            raise NodereadyError(f"{refusal} it may run workloads: {reason} {way_out}")
        group_pods = GroupPods(self._scope.watch.kube, self._spec.name)
        if evictables := group_pods.evictable_pods(group_pods.nodes()):
            raise NodereadyError(
                f"{refusal} it runs pod {join_names(evictable.name for evictable in evictables)}. {way_out}"
            )
