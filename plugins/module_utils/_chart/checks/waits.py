"""What helm waits for apart from the pods of workloads: custom resources, Jobs, bare pods and deletions. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.findings import WARNING, Finding
from ..._core.text import one_line, sentence
from ..._core.values import JsonView
from ..chart import ChartObject
from ..context import ChartContext
from ..dry_runs import DryRunResults
from ..helm_versions import only_if, runs
from ..manifests import list_at, mapping_at
from .remedies import kubectl
from .rollout import Rollout

CODES = {
    "helm_may_wait": """
        A warning. Helm waits for something whose outcome the gate cannot foresee. Helm 4 waits while a custom resource
        says that it is not Ready, so this names one that says so now, and a new or changed one whose kind reports
        conditions. Either helm waits for an object that is being deleted.
    """,
}

# The conditions, each with the statuses, at which Helm 4 takes a custom resource for unfinished.
_UNFINISHED = {"Ready": ("False", "Unknown"), "Reconciling": ("True",), "Stalled": ("True",)}


def wait_findings(context: ChartContext, results: DryRunResults, rollouts: Sequence[Rollout]) -> Iterator[Finding]:
    """Yield a finding for each of the release's objects that `helm --wait` may not see finish."""
    admitted = {dry_run.obj: reply.admitted for dry_run, reply in results if reply and not dry_run.made}
    for obj in context.chart.objects:
        live = context.existing.get(obj)
        if obj.is_hook:
            continue
        if live and "deletionTimestamp" in live["metadata"]:
            message = "It is being deleted. Helm would update it, and it would be gone afterwards."
            remedy = f"Wait until it is gone, or see what holds it up: `{kubectl('describe', obj)}`"
            yield Finding("helm_may_wait", WARNING, obj.ref, message, remedy, undecided=True)
        elif not obj.manifest.built_in:
            yield from _custom(context, obj, live, admitted.get(obj)) if obj.resource else ()
        elif obj.kind == "Job" and live and _condition(live, "Failed").get("status") == "True":
            message = "It has failed and is not run again. Helm 4 fails on that, and Helm 3 with --wait-for-jobs."
            remedy = f"Run `{kubectl('delete', obj)}`, which loses its logs, so that helm makes it anew."
            yield from only_if(runs(context, 4) or None, obj.ref, message, remedy)
    for rollout in rollouts:
        obj = rollout.obj
        if obj.kind == "DaemonSet" and rollout.on_delete and rollout.changed and obj.ref in context.old_pods:
            message = "Its strategy is OnDelete, so no pod is updated. Helm 4 would wait for that, and Helm 3 not."
            yield from only_if(runs(context, 4), obj.ref, message, "Use RollingUpdate, or upgrade without waiting.")
        elif obj.kind == "Pod" and not obj.is_hook and rollout.template.transient and runs(context, 3) is not False:
            message = "It ends by itself. Helm 3 waits for a pod to be Ready, which one that has ended never is."
            yield from only_if(None, obj.ref, message, "Make it a Job or a hook.")


def _custom(
    context: ChartContext, obj: ChartObject, live: JsonView | None, updated: JsonView | None
) -> Iterator[Finding]:
    awaited = runs(context, 4) is not False
    remedy = "Helm 4 waits for that, and Helm 3 does not. Check its operator, then ignore this code."
    if live and (state := why_unfinished(live)):
        yield Finding("helm_may_wait", WARNING, obj.ref, state, remedy, undecided=awaited)
        return
    changes = not live or not updated or updated["metadata"].get("generation") != live["metadata"].get("generation")
    if awaited and changes and (_condition(live or {}, "Ready") or _reports_conditions(context, obj)):
        message = "The gate cannot see what its operator makes of it, nor whether that will report it Ready."
        yield Finding("helm_may_wait", WARNING, obj.ref, message, remedy, undecided=True)


def why_unfinished(live: JsonView) -> str:
    """Return why Helm 4 takes a live custom resource for unfinished, or ''."""
    for name, statuses in _UNFINISHED.items():
        if (condition := _condition(live, name)).get("status") in statuses:
            why = str(condition.get("message") or condition.get("reason") or "it gives no reason")
            return f"It has the condition {name}={condition['status']}: {sentence(one_line(why))}"
    generation = live["metadata"].get("generation")
    if mapping_at(live, "status").get("observedGeneration", generation) != generation:
        return "Its operator has not seen its latest change."
    return ""


def _condition(raw: JsonView, name: str) -> JsonView:
    listed = list_at(mapping_at(raw, "status"), "conditions", dict)
    return next((each for each in listed if each.get("type") == name), {})


def _reports_conditions(context: ChartContext, obj: ChartObject) -> bool:
    """Return whether the kind's status may have conditions. That is so of a kind whose definition was not read."""
    definition = context.definitions.get((obj.manifest.group, obj.kind))
    if definition is None:
        return True
    name = obj.manifest.api_version.rpartition("/")[2]
    version: JsonView = next((each for each in definition["spec"]["versions"] if each["name"] == name), {})
    status = mapping_at(version, "schema", "openAPIV3Schema", "properties", "status")
    if "properties" in status:
        return "conditions" in status["properties"]
    return "status" in mapping_at(version, "subresources")
