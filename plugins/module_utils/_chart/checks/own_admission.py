"""The chart's own webhooks and policies, which no dry-run can meet before they exist. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.findings import WARNING, Finding
from ..._core.text import join_names
from ..._kube.webhooks import MUTATING, VALIDATING, Match, Webhook, parse_webhooks
from ..chart import MALFORMED, ChartObject, Stage
from ..context import ChartContext
from ..dry_runs import DryRun, DryRunResults
from ..manifests import mapping_at

CODES = {
    "admission_unchecked": """
        A warning. The chart brings a webhook or an admission policy that will see pods or objects of the same install,
        and it cannot be asked before it exists. A webhook that fails closed also refuses them until its backend runs.
    """,
}

_POLICIES = ("ValidatingAdmissionPolicy", "MutatingAdmissionPolicy")


def own_admission_findings(context: ChartContext, results: DryRunResults) -> Iterator[Finding]:
    """Warn of each new webhook configuration or policy that will judge a later part of the install."""
    for obj in context.chart.all_of(MUTATING, VALIDATING, *_POLICIES):
        webhooks = () if obj in context.existing else webhooks_of(obj)
        met = [
            dry_run.title
            for dry_run, _reply in results
            if _comes_after(dry_run, obj)
            for webhook in webhooks
            # Until its backend runs, one that fails open has no effect.
            if (webhook.fail_closed or dry_run.obj.stage is Stage.AFTER)
            and webhook.match(dry_run.probe.request) is not Match.NO
        ]
        if met:
            message = f"It comes with the install, will judge {join_names(met)}, and cannot be asked before."
            remedy = "Install it first as a release of its own, or check it by hand and ignore this code."
            yield Finding("admission_unchecked", WARNING, obj.ref, message, remedy, undecided=True)


def _comes_after(dry_run: DryRun, configuration: ChartObject) -> bool:
    """Helm applies webhook configurations after the other built-in kinds, and before custom ones."""
    obj = dry_run.obj
    if obj.install_order != configuration.install_order:
        return obj.install_order > configuration.install_order and configuration.exists_for(obj)
    return not obj.manifest.built_in or (bool(dry_run.made) and obj.kind != "Pod")


def webhooks_of(obj: ChartObject) -> tuple[Webhook, ...]:
    """Return a configuration's webhooks, or a policy as one webhook. The dry-run reports one that is malformed."""
    raw = obj.content
    if obj.kind in _POLICIES:
        matched = mapping_at(raw, "spec", "matchConstraints")
        raw = {**raw, "webhooks": [{**matched, "name": obj.name, "rules": matched.get("resourceRules")}]}
    try:
        return parse_webhooks(VALIDATING, raw)
    except MALFORMED:
        return ()
