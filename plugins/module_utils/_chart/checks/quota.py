"""Whether the quotas hold all that the install adds, net of the pods it replaces. Pure.

A dry-run asks about one object beside what is there now, so it errs both ways.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..._core.findings import ERROR, PERMANENT, WARNING, Check, Finding
from ..._core.text import join_names, sentence
from ..._core.values import JsonView
from ..._health.probes import Outcome
from ..._scheduling.quotas import Quota, pod_usage
from ..chart import ChartObject, Stage
from ..context import ChartContext
from ..dry_runs import DryRunResults
from ..manifests import mapping_at
from .claims import CLAIM
from .rollout import Rollout, replaced_owners
from .storage import Volumes

CODES = {
    "rollout_may_stall": """
        A warning. The new pods fit in place of the old, but the Deployment must start one before it stops any, and
        there is no room or quota for that one. With up to 3 replicas that is the default strategy. Set `maxUnavailable:
        1`, or make room.
    """,
    "quota_exceeded": """
        The install needs more than a ResourceQuota has left, or omits a request or limit that it demands. Raise the
        quota, or change the chart's values. It is a warning where the outcome turns on timing, as with Jobs or a quota
        that the chart creates.
    """,
}

_COUNTED_BY_NAME = ("configmaps", "secrets", "services", "replicationcontrollers", "resourcequotas")
_MUST_BE_STATED = {
    f"{prefix}{name}": (side, name)
    for name in ("cpu", "memory")
    for prefix, side in (("", "requests"), ("requests.", "requests"), ("limits.", "limits"))
}


def check_quota(context: ChartContext, rollouts: Sequence[Rollout], volumes: Volumes, results: DryRunResults) -> Check:
    """Check the install's total against each quota, and report a quota's refusal that the total does not explain."""
    findings = [finding for quota in _quotas(context, results) for finding in _judge(context, quota, rollouts, volumes)]
    skipped = context.snapshot.unreadable("resourcequotas", "limitranges", *(["pods"] if context.quotas else []))
    if "pods" in context.snapshot.denied and any(rollout.replaces for rollout in rollouts):
        findings = []
    idle = {rollout.obj for rollout in rollouts if not rollout.new_pods}
    for dry_run, reply in results:
        if reply and reply.outcome is Outcome.OVER_QUOTA and not dry_run.probe.stand_in and dry_run.obj not in idle:
            certain = reply.says("must specify") or not (dry_run.made or _quota_may_free_up(context, dry_run.obj))
            if certain and not any(each.severity == ERROR for each in findings):
                message = f"A quota refuses it: {sentence(reply.detail)}"
                remedy = "Set what the quota asks for, or raise it."
                findings.append(Finding("quota_exceeded", ERROR, dry_run.obj.ref, message, remedy, PERMANENT))
    namespaces = {quota["metadata"]["namespace"] for quota in context.quotas}
    if unseen := [each.obj.ref for each in rollouts if each.pod is None and each.obj.namespace in namespaces]:
        skipped += f" {join_names(unseen)}: counted without what admission may add to its pods."
    return Check("quota", tuple(findings), skipped.strip())


def _quota_may_free_up(context: ChartContext, obj: ChartObject) -> bool:
    """Return whether quota may be freed or raised before helm applies the object.

    Helm deletes what leaves the chart only just before the post hooks. It deletes a hook's old copy first.
    """
    own = (each for each in context.chart.all_of("ResourceQuota") if each.namespace == obj.namespace)
    changed = any(each in context.existing and each.exists_for(obj) for each in own)
    return changed or (obj.is_hook and obj in context.existing) or (obj.stage is Stage.AFTER and context.chart.upgrade)


def _quotas(context: ChartContext, results: DryRunResults) -> list[Quota]:
    """Return the quotas in the chart's namespaces. The chart's own replace the live ones of the same name."""
    namespaces = {context.options.namespace, *(obj.namespace for obj in context.chart.objects)}
    live = {(raw["metadata"]["namespace"], raw["metadata"]["name"]): raw for raw in context.quotas}
    own = {
        (dry_run.obj.namespace, dry_run.obj.name): reply.admitted
        for dry_run, reply in results
        if dry_run.obj.kind == "ResourceQuota" and reply and reply.admitted
    }
    return [Quota.parse(key[0], raw, live.get(key)) for key, raw in {**live, **own}.items() if key[0] in namespaces]


def _judge(context: ChartContext, quota: Quota, rollouts: Sequence[Rollout], volumes: Volumes) -> Iterator[Finding]:
    """Yield one quota's findings: an overrun, a rolling update that may stall, and requests or limits not set."""
    one = {
        rollout: pod_usage(pod)
        for rollout in rollouts
        if rollout.obj.namespace == quota.namespace
        and rollout.new_pods
        and quota.covers(pod := rollout.pod or rollout.template.pod)
    }
    base = Counter() if quota.scopes else _object_usage(context, quota.namespace, volumes)
    for old in filter(quota.covers, _freed_pods(context, rollouts, quota.namespace)):
        base.subtract(pod_usage(old))
    if finding := _overrun(context, quota, base, one):
        yield finding
    for rollout, usage in one.items():
        if rollout.surges_first and (excess := quota.excess(usage)):
            yield stall_finding(rollout.obj, f"Under {quota.ref} that takes {excess}.")
        if not quota.live and rollout.pod and (unstated := _unstated(quota, rollout.pod)):
            message = (
                f"{quota.ref} comes with the install, and refuses containers that do not set {join_names(unstated)}."
            )
            yield Finding("quota_exceeded", WARNING, rollout.obj.ref, message, "Set them.", undecided=True)


def _freed_pods(context: ChartContext, rollouts: Sequence[Rollout], namespace: str) -> Iterator[JsonView]:
    """Yield the old pods that are replaced, and those without a node, which are counted among the new pods."""
    gone = replaced_owners(context, rollouts)
    for owner, pods in context.old_pods.items():
        if owner.split("/")[1] == namespace:
            yield from (pod for pod in pods if owner in gone or not pod["spec"].get("nodeName"))


def _overrun(
    context: ChartContext, quota: Quota, base: Counter[str], one: Mapping[Rollout, Mapping[str, int]]
) -> Finding | None:
    """Return an error if the quota is sure to be exceeded, a warning if that depends on timing, or None.

    `base` is the change in usage apart from new pods, and `one` is what a single pod of each workload uses.
    """
    lasting, at_once = Counter(base), Counter(base)
    for rollout, usage in one.items():
        pods = _count(context, rollout)
        total = {name: units * pods for name, units in usage.items()}
        at_once.update({} if rollout.obj.is_hook else total)
        lasting.update({} if rollout.template.transient else total)
    needs = {"The install": lasting}
    for rollout, usage in one.items():
        if rollout.obj.is_hook or (rollout.template.transient and not context.chart.upgrade):
            needs[rollout.obj.ref] = Counter(lasting if rollout.obj.stage is Stage.AFTER else {})
            needs[rollout.obj.ref].update(usage)
    remedy = "Raise the quota, or lower the chart's requests, limits or replicas."
    message = next((f"{who} needs {excess}." for who, added in needs.items() if (excess := quota.excess(added))), "")
    if message and quota.live:
        return Finding("quota_exceeded", ERROR, quota.ref, message, remedy, PERMANENT)
    if message:
        message += " The quota comes with the install, so only what is made before it takes effect gets past."
    elif excess := quota.excess(at_once):
        message = f"With its Jobs running, the install needs {excess}. It works only if they get their turn first."
    return Finding("quota_exceeded", WARNING, quota.ref, message, remedy, undecided=True) if message else None


def stall_finding(obj: ChartObject, why: str) -> Finding:
    """Return the warning for a rolling update whose first new pod cannot start. `why` is a whole sentence."""
    message = f"The new pods fit in place of the old, but its strategy starts one before it stops any. {why}"
    remedy = "Set strategy.rollingUpdate.maxUnavailable to 1 or more, or make room for one more pod."
    if obj.kind == "DaemonSet":
        remedy = "Set updateStrategy.rollingUpdate to maxSurge: 0 and maxUnavailable: 1."
    return Finding("rollout_may_stall", WARNING, obj.ref, message, remedy, undecided=True)


def _count(context: ChartContext, rollout: Rollout) -> int:
    if rollout.template.daemon:
        return sum(map(rollout.pod_request().placement.allows, context.snapshot.nodes))
    return rollout.new_pods


def _object_usage(context: ChartContext, namespace: str, volumes: Volumes) -> Counter[str]:
    """Count what the install adds to a namespace apart from pods: objects, node ports and storage."""
    usage: Counter[str] = Counter()
    if namespace == context.options.namespace:
        usage.update(("secrets", "count/secrets"))  # Helm's record of the release.
    for obj in context.chart.objects:
        new = obj.namespace == namespace and obj not in context.existing and not obj.is_hook
        if new and obj.resource and obj.kind not in ("Pod", CLAIM):
            plural, group = obj.resource.plural, obj.manifest.group
            usage[f"count/{plural}.{group}".rstrip(".")] += 1
            usage[plural] += not group and plural in _COUNTED_BY_NAME
            usage.update(_service_usage(mapping_at(obj.content, "spec")) if plural == "services" and not group else {})
    for claim, binding in volumes.bindings.items():
        if (
            claim.namespace == namespace
            and claim.state == "new"
            and "persistentvolumeclaims" not in context.snapshot.denied
        ):
            usage["count/persistentvolumeclaims"] += claim.count
            for prefix in ("", f"{binding.class_name}.storageclass.storage.k8s.io/"):
                usage[f"{prefix}persistentvolumeclaims"] += claim.count
                usage[f"{prefix}requests.storage"] += claim.size * claim.count
    return usage


def _service_usage(spec: JsonView) -> dict[str, int]:
    balanced, ports = spec.get("type") == "LoadBalancer", spec.get("ports")
    on_nodes = spec.get("type") == "NodePort" or (balanced and spec.get("allocateLoadBalancerNodePorts", True))
    return {
        "services.loadbalancers": balanced,
        "services.nodeports": len(ports) if on_nodes and isinstance(ports, list) else 0,
    }


def _unstated(quota: Quota, pod: JsonView) -> list[str]:
    containers = [*pod["spec"].get("containers", ()), *pod["spec"].get("initContainers", ())]
    return [
        key
        for key, (side, name) in _MUST_BE_STATED.items()
        if key in quota.hard and any(name not in mapping_at(each, "resources", side) for each in containers)
    ]
