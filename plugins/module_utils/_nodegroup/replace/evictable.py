"""The pods on a group's nodes, and what makes them hard to move. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import join_names
from ..._core.values import JsonView
from ..._health.checks.pinned_pods import VolumeTerms, pinned_hosts
from ..._health.pod_faults import container_fault
from ..._kube.records import CORDON_TAINT, Node, Pod
from ..._kube.selectors import Selector, untolerated
from ..spec.nodegroup import DrainRules

CODES = {
    "disruption_blocked": """
        A disruption budget allows no eviction of a pod on the group. Before a drain or a roll it is an error where
        waiting cannot help: the budget needs every pod, or two budgets select one. A deletion or a smaller size does
        not wait for a budget, so there it is always an error, once pods that are only starting have had 30 s. Add a
        replica or loosen the budget. A roll can also use `force: true`, or `roll: blue_green`, which starts a
        Deployment's new pod first.
    """,
    "job_would_fail": """
        Error. A Job has no retry left for a pod on a node that may go, so it would fail for good. Wait until it has
        finished.
    """,
    "pinned_to_leaving_node": """
        Error. A node selector, node affinity or local volume ties a pod to a node that may go. Move it first.
    """,
    "bare_pod": """
        Error. No controller would start the pod again, and its node may go. Move it, or set `drain.delete_bare_pods`.
    """,
    "emptydir_data": """
        Error under `replaces` and `purge`. Eviction deletes the pod's emptyDir volume. If that is only scratch space,
        set `drain.delete_emptydir_data`; to accept one workload only, name it as `object` in `ignore`. Pods in
        `kube-system` with a `system-` priority class, as add-ons have, are exempt.
    """,
    "pod_returns": """
        In a drain, an evicted pod's successor tolerates cordons and was scheduled to an old node. It is not evicted
        again. A warning, and the pod moves when EKS deletes its node; an error if a disruption budget covers it. Narrow
        its tolerations, or ignore the code.
    """,
}
# How long a budget is waited for whose pods are only starting.
STARTING_SECONDS = 30.0


@dataclass(frozen=True)
class EvictablePod:
    """A pod that leaves when its node does: it is unfinished, and neither a DaemonSet's nor a static one."""

    pod: Pod
    raw: JsonView = field(repr=False)

    @classmethod
    def parse(cls, raw: JsonView) -> EvictablePod | None:
        """Return the record of the API's pod, or None for a finished, static or DaemonSet pod."""
        pod = Pod.parse(raw)
        static = "kubernetes.io/config.mirror" in (raw["metadata"].get("annotations") or {})
        return None if static or pod.finished or pod.owner_kind == "DaemonSet" else cls(pod, raw)

    @property
    def name(self) -> str:
        """The pod as messages name it: 'NAMESPACE/NAME'."""
        return f"{self.pod.namespace}/{self.pod.name}"

    @property
    def has_scratch_data(self) -> bool:
        """Whether it has an emptyDir volume. System add-ons, which keep only temporary files there, are exempt."""
        spec = self.raw["spec"]
        system = self.pod.namespace == "kube-system" and spec.get("priorityClassName", "").startswith("system-")
        return not system and any("emptyDir" in volume for volume in spec.get("volumes") or ())

    @property
    def ignores_cordons(self) -> bool:
        """Whether it tolerates a cordon, so that its replacement may be scheduled to a drained node."""
        return not untolerated([CORDON_TAINT], self.pod.placement.tolerations)


@dataclass(frozen=True)
class Budget:
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    # None matches no pod, while an empty selector matches all.
    selector: Selector | None
    allowed: int = 0
    healthy: int = 0
    expected: int = 0
    required: int = 0

    @classmethod
    def parse(cls, raw: JsonView) -> Budget:
        """Return the record of the API's object. Counts that its status lacks are 0."""
        selector, status = raw.get("spec", {}).get("selector"), raw.get("status") or {}
        return cls(
            namespace=raw["metadata"]["namespace"],
            name=raw["metadata"]["name"],
            selector=None if selector is None else Selector.parse(selector),
            allowed=status.get("disruptionsAllowed", 0),
            healthy=status.get("currentHealthy", 0),
            expected=status.get("expectedPods", 0),
            required=status.get("desiredHealthy", 0),
        )

    @property
    def ref(self) -> str:
        """The budget as findings name it: 'PodDisruptionBudget/NAMESPACE/NAME'."""
        return f"PodDisruptionBudget/{self.namespace}/{self.name}"

    @property
    def never_allows(self) -> bool:
        """Whether it allows no eviction even when every pod is healthy, so that waiting does not help."""
        return self.allowed == 0 and 0 < self.expected <= max(self.healthy, self.required)

    def covers(self, pod: Pod) -> bool:
        """Return whether the eviction API would consult this budget for the pod."""
        # The eviction API consults no budget for a pod that has not started or is already leaving.
        return pod.phase != "Pending" and not pod.deleting and self.selects(pod)

    def selects(self, pod: Pod) -> bool:
        """Return whether the pod is in the budget's namespace and matches its selector."""
        return pod.namespace == self.namespace and self.selector is not None and self.selector.matches(pod.labels)


def is_starting(pods: Sequence[Pod], nodes: Iterable[Node], now: float) -> bool:
    """Return whether none of a budget's pods has a fault, and one has just changed or may just have got a node."""
    staying = [each for each in pods if not each.deleting]
    moves = [each.since for each in staying]
    if not all(each.node_name for each in staying):
        moves += [each.since for each in nodes if each.ready]
    has_fault = any(container_fault(each, now) for each in staying if not each.ready)
    return not has_fault and any(now - each < STARTING_SECONDS for each in moves)


def blocking_budgets(
    evictables: Sequence[EvictablePod], budgets: Sequence[Budget], outcome: str, surging: Collection[str] = ()
) -> Iterator[Finding]:
    """Report the budgets that allow no eviction of these pods, as errors where waiting cannot help.

    `outcome` says what that means for the operation at hand. The `surging` workloads gain a Ready pod before they lose
    one, so a budget that is met lets that one go.
    """
    for evictable in evictables:
        if len(covering := [budget for budget in budgets if budget.covers(evictable.pod)]) > 1:
            names = join_names(f"{budget.namespace}/{budget.name}" for budget in covering)
            message = (
                f"Kubernetes cannot evict pod {evictable.name}, which the budgets {names} all select, so {outcome}."
            )
            yield Finding(
                "disruption_blocked", ERROR, covering[0].ref, message, "Keep one budget for each pod.", PERMANENT
            )
    for budget in (each for each in budgets if each.allowed == 0):
        freed = surging if budget.healthy >= budget.required else ()
        held = [
            each.name
            for each in evictables
            if budget.covers(each.pod) and not (each.pod.owner in freed and each.pod.ready)
        ]
        if held:
            yield Finding(
                "disruption_blocked",
                ERROR if budget.never_allows else WARNING,
                budget.ref,
                f"The disruption budget {budget.namespace}/{budget.name} allows no eviction of pod {join_names(held)}, "
                f"with {budget.healthy} of {budget.expected} healthy, so {outcome}.",
                "Add a replica or loosen the budget." if budget.never_allows else "Make its pods healthy first.",
                PERMANENT,
            )


def undrainable(evictables: Sequence[EvictablePod], rules: DrainRules) -> Iterator[Finding]:
    """Refuse pods with no controller or with emptyDir data, as `kubectl drain` does, unless `rules` allow them."""
    staying = [evictable for evictable in evictables if not evictable.pod.deleting]
    if not rules.delete_bare_pods:
        for owner, names in _by_owner(staying, lambda evictable: not evictable.pod.owner_kind).items():
            message = f"Pod {join_names(names)} has no controller, so nothing would start it again."
            remedy = "Move it. If it can be lost, ignore bare_pod, or set drain.delete_bare_pods."
            yield Finding("bare_pod", ERROR, owner, message, remedy, PERMANENT)
    if not rules.delete_emptydir_data:
        for owner, names in _by_owner(staying, lambda evictable: evictable.has_scratch_data).items():
            message = f"Pod {join_names(names)} keeps data in an emptyDir volume, which an eviction deletes."
            remedy = "If that data can be lost, ignore emptydir_data, or for a drain set drain.delete_emptydir_data."
            yield Finding("emptydir_data", ERROR, owner, message, remedy, PERMANENT)


def failing_job(job: JsonView, running: Mapping[str, int]) -> Iterator[Finding]:
    """Report a Job that has fewer retries left than pods to be evicted. `running` counts those by owner."""
    spec, ref = job["spec"], f"Job/{job['metadata']['namespace']}/{job['metadata']['name']}"
    rules = (spec.get("podFailurePolicy") or {}).get("rules") or ()
    ignored = (
        each["type"] for rule in rules if rule["action"] == "Ignore" for each in rule.get("onPodConditions") or ()
    )
    failures = job.get("status", {}).get("failed", 0) + running.get(ref, 0)
    if ref in running and failures > spec.get("backoffLimit", 6) and "DisruptionTarget" not in ignored:
        message = (
            f"An eviction counts as a failure, and its backoffLimit of {spec.get('backoffLimit', 6)} allows no more."
        )
        yield Finding(
            "job_would_fail", ERROR, ref, message, "Wait until it has finished, or ignore job_would_fail.", PERMANENT
        )


def returned(evictable: EvictablePod, budgets: Iterable[Budget]) -> Finding:
    """Report a replacement pod that is on a cordoned node. It is an error only if a disruption budget selects it."""
    guarded = any(budget.selects(evictable.pod) for budget in budgets)
    message = f"Pod {evictable.name} tolerates cordons, and came back to an old node after its eviction."
    remedy = "Narrow its tolerations, or ignore pod_returns to let EKS stop it with its node."
    if not guarded:
        remedy = "None is needed: it moves when EKS deletes its node."
    return Finding("pod_returns", ERROR if guarded else WARNING, evictable.pod.owner, message, remedy, PERMANENT)


def pinned(evictables: Sequence[EvictablePod], volume_terms: VolumeTerms, staying: Sequence[Node]) -> Iterator[Finding]:
    """Refuse each workload with a pod that is tied to a host which is not among the `staying` nodes."""
    stranded = {
        evictable.pod.owner: (evictable, pin)
        for evictable in evictables
        for pin in pinned_hosts(evictable.pod, volume_terms)
        if not pin.met_by(staying)
    }
    for owner, (evictable, pin) in stranded.items():
        message = f"Pod {evictable.name} is pinned to {pin}, so it cannot run again once that node is gone."
        remedy = "Move it, with its data, to a node that stays, or remove the pin. To lose it, ignore this code."
        yield Finding("pinned_to_leaving_node", ERROR, owner, message, remedy, PERMANENT)


def _by_owner(evictables: Iterable[EvictablePod], chosen: Callable[[EvictablePod], bool]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for evictable in filter(chosen, evictables):
        names[evictable.pod.owner].append(evictable.name)
    return names
