"""Looks for what would go with a group's nodes when they are removed or replaced."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ..._core.checks import Checks
from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.report import Ignore, is_accepted
from ..._core.text import counted, join_names
from ..._core.values import Json
from ..._core.wait import KUBERNETES_POLL_SECONDS
from ..._health.system import needs_cni
from ..._kube import kinds
from ..._kube.records import Node
from ..._kube.selectors import Taint, untolerated
from ..plan.steps import DELETE, ROLL, GroupPlan
from ..replace.aftermath import Aftermath, unplaceable
from ..replace.capacity import check_capacity
from ..replace.evictable import (
    STARTING_SECONDS,
    Budget,
    EvictablePod,
    blocking_budgets,
    failing_job,
    is_starting,
    pinned,
    undrainable,
)
from ..replace.group_pods import GroupPods
from ..scope import Scope
from ..spec.naming import playbook_name
from ..spec.nodegroup import DrainRules, NodegroupSpec, role_name, same_role
from ..spec.scaling import desired_size

CODES = {
    "volume_zone_at_risk": """
        Error. A pod on a group that is to be rolled or replaced has a volume in a zone that no other group serves. The
        new nodes are fewer than their zones, or have no subnet in that one, so it may be left with no node.
    """,
    "node_role_shared": """
        Error. Self-managed nodes use the role of a group that is to be deleted, and no other managed group has it. EKS
        would remove that role's access to the cluster. Give those nodes their own role.
    """,
}
_ZONE_LABEL = "topology.kubernetes.io/zone"


class Hazards:
    """Finds what removing or replacing one group's nodes would do to their pods and to the cluster."""

    def __init__(self, scope: Scope, group: Json) -> None:
        self._scope, self._group = scope, group
        self._name: str = group["nodegroupName"]

    def of_plan(self, plan: GroupPlan, spec: NodegroupSpec, aftermath: Aftermath, *, nodes_final: bool) -> Checks:
        """Return the checks for a plan that removes or replaces nodes, or evicts pods, and none for any other."""
        checks: Checks = {}
        if taints := plan.evicting_taints:
            checks["taints"] = lambda: self._taint_evictions(taints, aftermath, nodes_final=nodes_final)
        shrinks = desired_size(plan.after or {}) < desired_size(self._group)
        if shrinks or plan.does(ROLL) or plan.does(DELETE):
            waits = plan.does(ROLL) and not shrinks
            checks["disruption"] = lambda: self._disruption(spec, eks_waits=waits)
            checks["jobs"] = self.failing_jobs
        if plan.does(ROLL):
            checks["zones"] = lambda: self.zones_at_risk([plan.after or {}], ())
        if not desired_size(plan.after or {}) and (shrinks or plan.does(DELETE)):
            checks["webhooks"] = lambda: self.deadlock(aftermath)
        if plan.does(DELETE):
            checks["room"] = lambda: self._stranded(aftermath)
            checks["shared_role"] = lambda: self.shared_role(aftermath)
        return checks

    @cached_property
    def _group_pods(self) -> GroupPods:
        return self._scope.group_pods(self._name)

    @cached_property
    def evictable_pods(self) -> list[EvictablePod]:
        """The pods that would have to leave the group's nodes. They are read once."""
        return self._group_pods.evictable_pods([node for node in self._nodes if node.group == self._name])

    @cached_property
    def _nodes(self) -> list[Node]:
        return self._group_pods.all_nodes()

    def _disruption(self, spec: NodegroupSpec, *, eks_waits: bool) -> Iterator[Finding]:
        """With `force`, the task has named the budgets as what a roll may override."""
        if not (evictables := self.evictable_pods):
            return
        waits = eks_waits and not spec.force
        outcome = "EKS would give up the update after 15 minutes" if waits else "EKS would terminate it regardless"
        budgets = self._group_pods.budgets() if eks_waits else self._budgets_once_started(spec.ignore)
        for finding in blocking_budgets(evictables, budgets, outcome):
            remedy = f"{finding.remedy} To stop its pods regardless, {'set force' if waits else 'ignore this code'}."
            remedy += " With roll: blue_green, a Deployment's new pod starts first." if waits else ""
            severity = WARNING if eks_waits and spec.force else finding.severity
            yield replace(finding, severity=severity, remedy=remedy if waits or not eks_waits else finding.remedy)
        yield from self.pins(evictables)
        yield from undrainable(evictables, replace(spec.drain, delete_emptydir_data=True))

    def _budgets_once_started(self, ignore: Ignore) -> list[Budget]:
        """Return the budgets, after a short wait if all that is in the way is pods that are starting."""
        reader, context = self._group_pods, self._scope.aws.context
        patience = context.deadline.within(STARTING_SECONDS)
        shown: set[str] = set()
        while True:
            budgets = reader.budgets()
            found = [x for x in blocking_budgets(self.evictable_pods, budgets, "") if not is_accepted(x, ignore)]
            refs = {each.object for each in found}
            if not found or patience.expired or any(each.severity == ERROR for each in found):
                return budgets
            if not all(is_starting(reader.pods_of(x), self._nodes, time.time()) for x in budgets if x.ref in refs):
                return budgets
            if refs != shown:
                context.progress(f"{self._name}: waiting for the pods of {join_names(sorted(shown := refs))} to start")
            patience.sleep(KUBERNETES_POLL_SECONDS)

    def zones_at_risk(self, takers: Collection[Json], leaving: Collection[str]) -> Iterator[Finding]:
        """Find the volumes whose zone may have no node once the `takers`, as planned, have this group's pods.

        Auto Scaling balances only the counts, so a group with fewer nodes than zones may leave any of them empty.
        """
        volumes, nodes = self._group_pods.volumes(self.evictable_pods), {node.name: node for node in self._nodes}
        others = [node for node in self._nodes if node.group not in {self._name, *leaving}]
        tied = {
            each.pod.owner: (reach, nodes[each.pod.node_name].labels.get(_ZONE_LABEL))
            for each in self.evictable_pods
            for reach in filter(None, (volumes.get((each.pod.namespace, claim)) for claim in each.pod.claims))
            if reach.is_zonal and not any(each.pod.placement.allows(x) and reach.includes(x) for x in others)
        }
        sizes = [(group, self._zones(group)) for group in takers if tied and desired_size(group)]
        for owner, (reach, zone) in tied.items():
            there = [(group, zones) for group, zones in sizes if zone in zones]
            if not sizes or any(desired_size(group) >= len(zones) for group, zones in there):
                continue
            problem, remedy = f"No group that stays has a subnet in {zone}.", "Give the new group that zone."
            for group, zones in there[:1]:
                nodes_for = f"{counted(desired_size(group), 'node')} for {len(zones)} zones"
                problem = f"Node group {playbook_name(group)} has {nodes_for}, so its new nodes may leave none there."
                remedy = f"Give the group {len(zones)} nodes first. If an autoscaler would add one, ignore this code."
            message = f"It needs a node beside its {reach.what}. {problem}"
            yield Finding("volume_zone_at_risk", ERROR, owner, message, remedy, PERMANENT)

    def _zones(self, group: Json) -> set[str]:
        return {each["AvailabilityZone"] for each in self._scope.account.subnets(group["subnets"])}

    def _stranded(self, aftermath: Aftermath) -> Iterable[Finding]:
        """Whoever deletes the last nodes means to stop all pods."""
        if not self._others_stay(aftermath):
            return ()
        return self.unschedulable(self.evictable_pods, aftermath, nodes_final=False)

    def _others_stay(self, aftermath: Aftermath) -> bool:
        return aftermath.nodes_stay or bool(self._staying(aftermath))

    def _staying(self, aftermath: Aftermath) -> list[Node]:
        leaving = {*aftermath.leaving, self._name}
        return [node for node in self._nodes if node.group not in leaving and node.ready and needs_cni(node)]

    def failing_jobs(self) -> Iterator[Finding]:
        """Find the Jobs that would fail for good if their pods were evicted."""
        running = Counter(each.pod.owner for each in self.evictable_pods if each.pod.owner_kind == "Job")
        for namespace in sorted({owner.split("/")[1] for owner in running}):
            for job in self._group_pods.items(kinds.JOBS.path(namespace), dict):
                yield from failing_job(job, running)

    def unschedulable(
        self, pods: Sequence[EvictablePod], aftermath: Aftermath, *, nodes_final: bool
    ) -> Iterator[Finding]:
        """Find the pods that fit nowhere without this group. Free capacity is judged only with `nodes_final`."""
        if nodes_final:
            return check_capacity(self._group_pods, pods, {*aftermath.leaving, self._name})
        return unplaceable(pods, self._group, self._nodes, aftermath)

    def _taint_evictions(
        self, taints: Sequence[Taint], aftermath: Aftermath, *, nodes_final: bool
    ) -> Iterator[Finding]:
        """Make a drain's checks for the pods that these NoExecute taints would evict."""
        evicted = [each for each in self.evictable_pods if untolerated(taints, each.pod.placement.tolerations)]
        for finding in (
            *undrainable(evicted, DrainRules()),
            *self.unschedulable(evicted, aftermath, nodes_final=nodes_final),
        ):
            yield replace(finding, message=f"The taint {join_names(map(str, taints))} evicts it. {finding.message}")

    def pins(self, evictables: Sequence[EvictablePod]) -> Iterator[Finding]:
        """Find the pods that a selector, affinity or local volume ties to one of the group's nodes."""
        terms = {claim: reach.terms for claim, reach in self._group_pods.volumes(evictables).items() if reach.terms}
        return pinned(evictables, terms, [node for node in self._nodes if node.group != self._name])

    def deadlock(self, aftermath: Aftermath) -> list[Finding]:
        """Find the webhooks that would keep new nodes from turning Ready, if the task removes the last ones."""
        if not desired_size(self._group) or aftermath.nodes_stay:
            return []
        way_out = "To go on and cure it when nodes return, set the role's eks_webhook_unblock, or ignore this code."
        risks = self._scope.watch.deadlock_risks(self._staying(aftermath))
        return [replace(each, causes=(), remedy=f"{each.remedy} {way_out}") for each in risks]

    def shared_role(self, aftermath: Aftermath) -> Iterator[Finding]:
        """Find self-managed nodes with the group's role, which loses its access with its last managed group."""
        unmanaged = {
            node.provider_id.rpartition("/")[2]: node.name for node in self._nodes if not node.group and needs_cni(node)
        }
        if not unmanaged or self._role_stays(aftermath):
            return
        role = role_name(self._group["nodeRole"])
        if instances := self._scope.account.instances_with_role(role, sorted(filter(None, unmanaged))):
            yield Finding(
                "node_role_shared",
                ERROR,
                f"Role/{role}",
                f"The self-managed node {join_names(unmanaged[each] for each in instances)} has the role of node "
                f"group {self._name}. Deleting the last managed group with that role removes its access to the "
                "cluster.",
                "Give those nodes a role of their own. Or ignore node_role_shared, and map the role again afterwards.",
                PERMANENT,
            )

    def _role_stays(self, aftermath: Aftermath) -> bool:
        unlisted = (name for name in self._scope.group_names() if name not in {*aftermath.leaving, self._name})
        others = (*aftermath.planned, *filter(None, map(self._scope.describe, unlisted)))
        staying = (group for group in others if group.get("status") != "DELETING")
        return any(same_role(group.get("nodeRole") or "", self._group["nodeRole"]) for group in staying)
