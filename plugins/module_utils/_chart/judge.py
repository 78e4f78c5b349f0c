"""The checks of a chart, from what was read and what the dry-runs answered. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._core.findings import ERROR, Check
from .._core.text import join_names
from .._core.values import JsonView
from .._health.options import GateOptions
from .._scheduling.demands import limits
from .._scheduling.pods import PodRequest, claim_names
from .chart import MALFORMED, ChartObject
from .checks.remedies import patch_template
from .context import ChartContext
from .dry_runs import Reply, plan_dry_runs
from .manifests import mapping_at
from .patches import leftovers
from .pending_objects import with_default_resources, with_pending_classes
from .pod_templates import CRON_JOB, WORKLOAD_KINDS, PodTemplate
from .references import Reference, Source, references_of
from .registry import CHECKS, ChartEvidence


def not_judged(options: GateOptions, reason: str) -> list[Check]:
    """Return each of the chart's checks as skipped for this reason."""
    asked = {name: entry for name, entry in CHECKS.items() if entry.is_asked_for(options)}
    return [Check(name, skipped=reason, bears_on_install=entry.bears_on_install) for name, entry in asked.items()]


class Install:
    """Plans the dry-runs for one observation of the cluster, and judges the chart by their replies."""

    def __init__(self, context: ChartContext) -> None:
        self._context = context
        self._templates, self._malformed = _read_templates(context)
        self.dry_runs = plan_dry_runs(context, self._templates)

    @property
    def references(self) -> list[Reference]:
        """What must be read for the checks: all that new pods need, and all that the unready old ones use."""
        new = (each for x in self._templates for each in references_of(x.pod["spec"], x.obj.namespace))
        unready = (raw for pods in self._context.old_pods.values() for raw in pods if "status" in raw)
        old = (each for raw in unready for each in references_of(raw["spec"], raw["metadata"]["namespace"]))
        return [*(each for each in new if not each.optional), *old]

    def checks(
        self,
        replies: Sequence[Reply | None],
        cluster_checks: Sequence[Check],
        sources: Mapping[str, Source] | None = None,
    ) -> list[Check]:
        """Return the chart's checks. All but the first need every reply.

        `replies` are in the order of `dry_runs`, with None for one that has not come. `sources` holds `references`.
        """
        context, every = self._context, list(zip(self.dry_runs, replies, strict=True))
        earlier = [finding for check in cluster_checks for finding in check.findings]
        known = {**(sources or {}), **{ref: x for reply in replies if reply for ref, x in reply.sources.items()}}
        evidence = ChartEvidence(context, every, earlier, known, self._malformed)
        if any(reply is None and dry_run.probe.paths for dry_run, reply in every):
            _manifests, *others = not_judged(context.options, "Not every dry-run had been answered.")
            return [_with_common_causes(evidence.objects), *others]
        checks = filter(
            None, (entry.check(evidence) for entry in CHECKS.values() if entry.is_asked_for(context.options))
        )
        return [_with_common_causes(_with_leftovers(context, check)) for check in checks]


def _with_leftovers(context: ChartContext, check: Check) -> Check:
    """Add to each error about a workload what its live template keeps beyond the chart, as that may be the cause."""
    findings = list(check.findings)
    for obj, merged in context.merged_templates.items() if any(x.severity == ERROR for x in findings) else ():
        paths, patch = leftovers(merged["spec"], mapping_at(obj.content, "spec", "template", "spec"))
        for index, each in enumerate(findings) if paths else ():
            if each.severity == ERROR and obj.ref in (each.object, *each.subjects):
                message = (
                    f"{each.message} The live {obj.kind} keeps {join_names(paths, 5)}, which the chart does not state. "
                    "Helm does not remove what a failed revision or someone else has added."
                )
                remedy = f"If that is the cause, remove it: `{patch_template(obj, patch)}`. Otherwise: {each.remedy}"
                findings[index] = replace(each, message=message, remedy=remedy)
    return replace(check, findings=tuple(findings))


def _with_common_causes(check: Check) -> Check:
    """Let findings that say the same of several objects be shown as one."""
    return replace(check, findings=tuple(replace(x, common=x.common or x.message) for x in check.findings))


def _read_templates(context: ChartContext) -> tuple[list[PodTemplate], list[ChartObject]]:
    """Return the pod templates that make any pod, and the workloads that are too malformed to read."""
    templates, malformed = [], []
    minimums = {}
    for autoscaler in context.chart.all_of("HorizontalPodAutoscaler"):
        spec = mapping_at(autoscaler.content, "spec")
        kind, name = map(mapping_at(spec, "scaleTargetRef").get, ("kind", "name"))
        minimums[f"{kind}/{autoscaler.namespace}/{name}"] = spec.get("minReplicas", 1)
    for obj in context.chart.all_of(*WORKLOAD_KINDS, CRON_JOB):
        try:
            merged = context.merged_templates.get(obj)
            template = PodTemplate.of(obj, context.existing.get(obj), minimums.get(obj.ref, 0), merged)
            _try_reading(with_pending_classes(context, template, with_default_resources(context, template)))
        except MALFORMED:
            malformed.append(obj)
        else:
            if obj.resource and template.replicas > 0:
                templates.append(template)
    return templates, malformed


def _try_reading(raw: JsonView) -> None:
    """Raise one of MALFORMED if a value of the pod has the wrong shape, so that no check fails halfway."""
    pod = PodRequest.parse("", raw)
    limits(raw)
    hash((pod.placement, pod.ports, pod.affinity, pod.anti_affinity, pod.spreads, claim_names(raw["spec"])))
    of_pods = [term.selector for term in (*pod.affinity, *pod.anti_affinity)] + [each.selector for each in pod.spreads]
    selectors = (pod.placement.node_selector, *(pod.placement.node_terms or ()), *of_pods)
    "".join((pod.node_name, pod.scheduler, *pod.gates, *pod.labels.values(), *map(str, selectors)))
