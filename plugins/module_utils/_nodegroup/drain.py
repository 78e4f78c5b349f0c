"""Cordons a group's nodes and evicts their pods, one node at a time and within disruption budgets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import wait

from .._errors import NodereadyError, TransientError, WaitTimeout
from .._kube.errors import KubeError
from .._kube.records import Node, Pod
from .._parallel import each, start_each
from .._readiness.findings import ERROR, Finding
from .._run import Run
from .._text import counted, sentence, some
from .._wait import KUBERNETES_POLL_SECONDS, Deadline, Pending, retry, wait_for
from .survey import Survey, outage_patience
from .tenants import CORDON_LABEL, Tenant, returned, undrainable
from .wanted import DrainRules

# Cordons are lifted even when the task's own time is up.
_PATCH_SECONDS = 20.0


class Drain:
    """`accepted` tells the findings that the user has chosen to ignore."""

    def __init__(self, run: Run, survey: Survey, rules: DrainRules, accepted: Callable[[Finding], bool]) -> None:
        self._run, self._survey, self._rules, self._accepted = run, survey, rules, accepted
        self._kube, self._group = survey.kube, survey.group
        self._moved: set[str] = set()
        self._awaited: set[str] = set()
        self._may_stay_pending: set[str] = set()
        self._pending_before: Counter[str] = Counter()
        # The uids of the pods that were on the nodes before their workload's first eviction.
        self._originals: set[str] = set()
        self._returned: set[str] = set()

    def begin(self, may_stay_pending: Iterable[str], new_nodes: Collection[str]) -> None:
        """Pods that are Pending already, and those of the workloads named, will not hold the drain up.

        One that is stuck on a new node does, or each run after a failed drain would evict more of its workload.
        """
        pending = self._pending_pods()
        self._pending_before = Counter(pod.owner for pod in pending if pod.node_name not in new_nodes)
        if stuck := {pod.owner for pod in pending if pod.node_name in new_nodes}:
            self._awaited = stuck & {tenant.pod.owner for tenant in self._survey.tenants(self._survey.nodes())}
        self._may_stay_pending = set(may_stay_pending)

    def empty(self) -> None:
        """Returns after a look at all nodes, new ones included, has found each cordoned and without tenants."""
        self._wait("the moved pods to start", self._unsettled)
        while True:
            nodes = self._survey.nodes()
            opened = [node for node in nodes if not node.cordoned]
            self._set_cordons(opened, True)
            tenants = self._tenants(nodes)
            occupied = [node for node in nodes if _holding_up(node, tenants)]
            if not opened and not occupied:
                return
            for node in occupied:
                self._empty_node(node)
            if self._run.deadline.expired:
                raise WaitTimeout(f"Timed out after {self._run.deadline.seconds:.0f} s draining {self._group}.")

    def uncordon(self) -> list[str]:
        ours = [node for node in self._survey.nodes() if CORDON_LABEL in node.labels]
        self._set_cordons(ours, None)
        return [node.name for node in ours]

    def _tenants(self, nodes: list[Node]) -> list[Tenant]:
        """Without the successors that a cordon does not keep away, which would be evicted again and again."""
        tenants = self._survey.tenants(nodes)
        self._originals.update(tenant.pod.uid for tenant in tenants if tenant.pod.owner not in self._moved)
        back = {one.pod.uid: one for one in tenants if one.ignores_cordons and one.pod.uid not in self._originals}
        for tenant in back.values():
            if tenant.pod.owner not in self._returned:
                self._leave_or_refuse(returned(tenant, self._survey.budgets()))
                self._returned.add(tenant.pod.owner)
        return [tenant for tenant in tenants if tenant.pod.uid not in back]

    def _leave_or_refuse(self, finding: Finding) -> None:
        text = f"[{finding.code}] {finding.message} {finding.remedy}"
        if finding.severity != ERROR:
            self._run.warn(text)
        elif not self._accepted(finding):
            raise NodereadyError(text)

    def _set_cordons(self, nodes: list[Node], state: bool | None) -> None:
        """Every patch ends before one's failure is raised, so that no cordon lands after the cordons are lifted."""
        patches = start_each(lambda node: self._set_cordon(node, state), nodes)
        wait(patches)
        for patch in patches:
            patch.result()

    def _set_cordon(self, node: Node, state: bool | None) -> None:
        patch = {"metadata": {"labels": {CORDON_LABEL: state and "true"}}, "spec": {"unschedulable": state}}
        try:
            retry(
                lambda: self._kube.patch(f"/api/v1/nodes/{node.name}", patch),
                Deadline(_PATCH_SECONDS, self._run.deadline.clock),
                outage_patience,
            )
        except KubeError as error:
            if error.status != 404:
                raise
        self._run.changed = True

    def _empty_node(self, node: Node) -> None:
        def poll() -> Pending | None:
            tenants = _holding_up(node, self._tenants([node]))
            self._refuse_newcomers(tenants)
            self._moved.update(tenant.pod.owner for tenant in tenants)
            refusals = [why for why in each(self._evict, [one for one in tenants if not one.pod.deleting]) if why]
            if refusals:
                return Pending(f"{self._group}: draining {node.name}, {min(refusals)}")
            if tenants:
                leaving = some(tenant.name for tenant in tenants)
                return Pending(f"{self._group}: draining {node.name}, waiting for pod {leaving} to stop")
            return self._unsettled()

        self._wait(f"node {node.name} to drain", poll)
        # A StatefulSet makes the successor only once the pod is gone, so the look above may have come too early.
        self._run.deadline.sleep(KUBERNETES_POLL_SECONDS / 2)
        self._wait("the moved pods to start", self._unsettled)

    def _wait(self, what: str, poll: Callable[[], Pending | None]) -> None:
        deadline = self._run.deadline.within(self._rules.timeout)
        wait_for(what, poll, deadline, interval=KUBERNETES_POLL_SECONDS, progress=self._run.progress)

    def _refuse_newcomers(self, tenants: list[Tenant]) -> None:
        """A pod may have arrived since the checks, or on a node that an autoscaler has added."""
        for finding in undrainable(tenants, self._rules):
            if not self._accepted(finding):
                raise NodereadyError(f"{finding.message} {finding.remedy}")

    def _evict(self, tenant: Tenant) -> str:
        """Why it must stay for now, or ''."""
        pod = tenant.pod
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            # A StatefulSet's new pod has the same name, and must not be evicted in its place.
            "deleteOptions": {"preconditions": {"uid": pod.uid}},
        }
        try:
            self._kube.request("POST", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/eviction", eviction)
        except KubeError as error:
            causes = [cause.get("message", "") for cause in error.details.get("causes") or ()]
            if error.status in (404, 409) or "being terminated" in error.detail:
                return ""
            if not isinstance(error, TransientError) or "more than one PodDisruptionBudget" in error.detail:
                raise NodereadyError(f"Pod {tenant.name} cannot be evicted: {sentence(error.detail)}") from error
            return f"pod {tenant.name} cannot be evicted yet: {sentence(' '.join(causes) or error.detail)}"
        self._run.changed = True
        return ""

    def _unsettled(self) -> Pending | None:
        """The next node is left alone until the evicted pods' successors have started."""
        owners = (self._moved | self._awaited) - self._may_stay_pending
        pending = [pod for pod in self._pending_pods() if pod.owner in owners]
        extra = Counter(pod.owner for pod in pending) - self._pending_before
        waiting = sorted(
            (pod for pod in pending if pod.owner in extra), key=lambda pod: (not pod.waiting_message, pod.name)
        )
        if not waiting:
            return None
        first = waiting[0]
        why = f": {first.waiting_message or first.waiting_reason}" if first.waiting_reason else ""
        return Pending(
            f"{self._group}: waiting for {counted(len(waiting), 'moved pod')} to start, "
            f"such as {first.namespace}/{first.name}{why}"
        )

    def _pending_pods(self) -> list[Pod]:
        return [
            pod
            for pod in self._survey.items("/api/v1/pods", Pod.parse, fields="status.phase=Pending")
            if not pod.deleting
        ]


def _holding_up(node: Node, tenants: list[Tenant]) -> list[Tenant]:
    """A dead node never confirms that an evicted pod has stopped."""
    return [each for each in tenants if each.pod.node_name == node.name and (node.ready or not each.pod.deleting)]
