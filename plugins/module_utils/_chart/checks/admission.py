"""What the answer to each dry-run means for the install. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..._core.findings import ERROR, NODE_GRACE, PERMANENT, WARNING, Finding
from ..._core.text import join_names, sentence
from ..._core.values import JsonView
from ..._health.checks.admission import why_unproven
from ..._health.checks.webhook_chain import slow_chain
from ..._health.probes import Outcome
from ..._kube.records import helm_release
from ..chart import ChartObject
from ..context import ChartContext
from ..dry_runs import DryRun, Reply, security_level
from ..helm_versions import only_if, server_side
from ..manifests import list_at, mapping_at
from ..pending_objects import account_name, namespace_labels, own_limit_ranges
from ..references import containers_of
from .claims import outdated_claims
from .remedies import for_helm4_refusal, for_immutable_field, for_unbound_claims, kubectl

_INVALID = re.compile(r" is invalid: |cannot be handled as a |failed to create typed patch object|^Request entity too")
_IMMUTABLE = re.compile(r"immutable|Forbidden: (pod )?updates|may not change once set|cannot change roleRef")
_MISSING_ROLE = re.compile(r'^(?:cluster)?role\S*\.rbac\.authorization\.k8s\.io "[^"]+" not found')
_MISSING_CLASS = re.compile(r'no PriorityClass with name|RuntimeClass "[^"]+" not found')
_FILLED_IN = {"apiVersion", "kind", "status", "creationTimestamp", "volumeMode"}
_REFERENCES = {
    "serviceAccountName": ("ServiceAccount", r"(?i)service.?account|default.sa\b"),
    "serviceAccount": ("ServiceAccount", r"(?i)service.?account|default.sa\b"),
    "priorityClassName": ("PriorityClass", r"(?i)priority"),
    "runtimeClassName": ("RuntimeClass", r"(?i)runtime.?class"),
}


def why_inconclusive(context: ChartContext, dry_run: DryRun, reply: Reply | None) -> str:
    """Return why the dry-run does not show that the install would be admitted, or ''."""
    obj = dry_run.obj
    if not dry_run.probe.paths:
        return "the namespace does not exist yet, and no other is treated alike by webhooks and Pod Security"
    if reply and reply.says(_MISSING_ROLE):
        return "the caller may not bind a role that does not exist yet"
    if dry_run.template and reply and reply.outcome in (Outcome.ADMITTED, Outcome.OVER_QUOTA):
        if _changes_security_level(context, dry_run):
            return "the install changes the namespace's Pod Security level"
        if any(each not in context.existing for each in own_limit_ranges(context, obj)):
            return "the bounds of a LimitRange that comes with the install cannot be tried before"
    return why_unproven(context.snapshot, dry_run.probe, reply)


def admission_findings(
    context: ChartContext, dry_run: DryRun, reply: Reply | None, earlier: Sequence[Finding]
) -> Iterator[Finding]:
    """Yield the findings for one dry-run. For a failed webhook, reuse the `earlier` finding if there is one."""
    obj = dry_run.obj
    if finding := _missing_account(context, dry_run, reply):
        yield finding
    if reply is None:
        return
    detail = sentence(reply.detail)
    if reply.helm4_refusal and _counts(context, obj, reply.helm4_refusal):
        why = " because of what someone has set on the live object" if "conflict" in reply.helm4_refusal else ""
        message = f"Helm 4 would be refused{why}, though Helm 3 would not: {sentence(reply.helm4_refusal)}"
        remedy = for_helm4_refusal(obj, context.options, reply.helm4_refusal)
        yield from only_if(server_side(context), obj.ref, message, remedy)
    if chain := slow_chain(context.snapshot, dry_run.probe, reply):
        yield chain
    elif reply.outcome is Outcome.WEBHOOK_FAILED:
        refs = {webhook.ref for webhook in context.snapshot.webhooks if webhook.name == reply.webhook}
        known = [each for each in earlier if each.severity == ERROR and each.code.startswith("webhook_")]
        message, remedy = f"{obj.ref} cannot be installed: {detail}", "Fix that webhook's backend."
        yield from [each for each in known if each.object in refs or each.object.endswith(f".{reply.webhook}")] or [
            Finding("webhook_unavailable", ERROR, f"Webhook/{reply.webhook}", message, remedy, NODE_GRACE)
        ]
    elif reply.outcome is Outcome.FAULT and not reply.says(_INVALID):
        remedy = "Check the API server's health, and whether its webhooks together take over 30 s."
        message = f"Its dry-run got no verdict: {detail}"
        yield Finding("api_unavailable", ERROR, obj.ref, message, remedy, common=_common(dry_run, reply))
    elif reply.outcome in (Outcome.REFUSED, Outcome.FAULT) and not reply.says(_MISSING_ROLE):
        yield _refusal(context, dry_run, reply)


def _counts(context: ChartContext, obj: ChartObject, helm4_refusal: str) -> bool:
    """For eks_release, taking an object over takes its fields too, so their conflict is no second fault."""
    if " cannot patch " in helm4_refusal:
        return context.runs_helm
    options, live = context.options, context.existing.get(obj)
    is_others = (
        live
        and not obj.is_hook
        and not context.stored_content(obj)
        and helm_release(live["metadata"]) != f"{options.namespace}/{options.release_name}"
    )
    return not (options.own_install and is_others and "conflict" in helm4_refusal)


def _missing_account(context: ChartContext, dry_run: DryRun, reply: Reply | None) -> Finding | None:
    """Return an error if the pod's ServiceAccount will not exist when the pod is created."""
    obj = dry_run.obj
    account = account_name(dry_run.template) if dry_run.template else "default"
    if account == "default" or context.chart.find("ServiceAccount", account, obj.namespace, obj):
        return None
    refused = reply is not None and reply.outcome is Outcome.PREREQUISITE_MISSING
    if not (refused and context.snapshot.namespaces is not None) and not context.lacks_namespace(obj.namespace):
        return None
    message = f"Its pods run as ServiceAccount {account}, which does not exist"
    own = context.chart.find("ServiceAccount", account, obj.namespace)
    if own and own.install_order <= obj.install_order:
        message += " any more by then: it is a hook that helm deletes."
        remedy = "Take hook-succeeded out of the account's helm.sh/hook-delete-policy."
    elif own and obj.is_hook:
        message += " yet when this hook runs."
        remedy = "Make the account a hook with a lower helm.sh/hook-weight than this one's."
    else:
        message += " and is not in the manifests."
        remedy = "Create the account first, or have the chart make it."
    return Finding("prerequisite_missing", ERROR, obj.ref, message, remedy, PERMANENT)


def _refusal(context: ChartContext, dry_run: DryRun, reply: Reply) -> Finding:
    """Turn a refusal into an error with its remedy, or into a warning if the install may not meet it."""
    obj, detail = dry_run.obj, sentence(reply.detail)
    message = f"Its {dry_run.made} would be refused: {detail}" if dry_run.made else f"It would be refused: {detail}"
    common = _common(dry_run, reply)
    if reply.says(_MISSING_CLASS):
        remedy = "Create that class first."
        return Finding("prerequisite_missing", ERROR, obj.ref, message, remedy, PERMANENT, common=common)
    if doubt := _doubt(context, dry_run, reply):
        remedy = "Check whether that applies to the install."
        return Finding(
            "admission_denied", WARNING, obj.ref, f"{message} {doubt}", remedy, undecided=True, common=common + doubt
        )
    if reply.says("violates PodSecurity"):
        remedy = "Set the securityContext that it names, or lower the namespace's pod-security.kubernetes.io/enforce."
    elif reply.says(_IMMUTABLE):
        changed = _changed_fields(obj, context.existing.get(obj, {})) if obj.kind == "StatefulSet" else []
        message = f"Its {join_names(changed)} would change, which a StatefulSet does not allow." if changed else message
        remedy = for_immutable_field(obj)
        if changed and (outdated := outdated_claims(context, obj)):
            remedy += f" {for_unbound_claims(obj.namespace, outdated)}"
    elif reply.from_live:
        message = f"The chart's object is valid, but it would be refused because of what the live one holds: {detail}"
        remedy = f"Undo that with `{kubectl('edit', obj)}`, or have the chart keep to what the live object has."
    elif reply.says(_INVALID) or reply.says("strict decoding error"):
        remedy = "Correct that field in the chart or its values."
    else:
        remedy = "Change the chart's values to meet the policy, or have the policy exempt it."
    return Finding("admission_denied", ERROR, obj.ref, message, remedy, PERMANENT, common=common)


def _common(dry_run: DryRun, reply: Reply) -> str:
    """Return the answer without the names of the object and its containers, which differ where the cause does not."""
    spec = mapping_at(dry_run.probe.body, "spec")
    names = [rf"{re.escape(dry_run.obj.name[:50].rstrip('.-'))}[-.\w]*"]
    names += (re.escape(str(each.get("name"))) for each in containers_of(spec))
    without = re.sub(rf"(?<![-\w])({'|'.join(names)})(?![-\w])", "", reply.detail)
    return re.sub(r'containers? ""(, "")*', "", without)


def _changed_fields(obj: ChartObject, live: JsonView) -> list[str]:
    """Name the fields of a StatefulSet that cannot change and that the chart changes. The API server names none."""
    old, new = mapping_at(live, "spec"), mapping_at(obj.content, "spec")
    defaults = {"selector": {}, "serviceName": "", "podManagementPolicy": "OrderedReady", "volumeClaimTemplates": []}
    return [
        path
        for key, default in defaults.items()
        for path in _differences(old.get(key) or default, new.get(key) or default, f"spec.{key}")
    ]


def _differences(old: object, new: object, path: str) -> Iterator[str]:
    """Yield the path of each value that differs, apart from those that the API server has filled in."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted({*new, *(old.keys() - _FILLED_IN)}):
            yield from _differences(old.get(key) or None, new.get(key) or None, f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _differences(before, after, f"{path}[{index}]")
    elif old != new:
        yield path


def _doubt(context: ChartContext, dry_run: DryRun, reply: Reply) -> str:
    """Return why the install might not meet the same refusal, or ''."""
    obj, chart = dry_run.obj, context.chart
    invalid = reply.says(_INVALID) and not reply.says("ValidatingAdmissionPolicy")
    if reply.says("violates PodSecurity"):
        return "The install changes the namespace's level, though." if _changes_security_level(context, dry_run) else ""
    if kind := _sent_without(dry_run, reply):
        return f"It was tried without its {kind}, though, which does not exist yet."
    if obj.kind == "Secret" and reply.says("when `immutable` is set"):
        return "The chart may keep the present values with `lookup`, though, which `helm template` does not run."
    if reply.unconfirmed and not invalid:
        return f"That was in another namespace, as {obj.namespace} does not exist yet."
    if reply.says(" usage per ") and any(each in context.existing for each in own_limit_ranges(context, obj)):
        return "The install may change that LimitRange, though."
    if reply.says("provided port is already allocated") and (holder := _gives_up_node_port(context, obj)):
        return f"The install takes that port from {holder}, though."
    definition = chart.definition_of(obj)
    if invalid and definition and definition.templated:
        return "The install may change its definition, though."
    if invalid and dry_run.probe.patch and not reply.says(_IMMUTABLE) and not context.snapshot.release.stored:
        return "Without its record of the release, it is unknown whether helm removes the field that clashes."
    return ""


def _gives_up_node_port(context: ChartContext, obj: ChartObject) -> str:
    """Name another of the chart's Services that has one of this one's node ports now, and no longer states it."""

    def node_ports(raw: JsonView) -> set[str]:
        return {str(each["nodePort"]) for each in list_at(mapping_at(raw, "spec"), "ports", dict) if "nodePort" in each}

    for other in context.chart.all_of("Service"):
        if other is not obj and node_ports(obj.content) & node_ports(context.existing.get(other, {})) - node_ports(
            other.content
        ):
            return other.ref
    return ""


def _sent_without(dry_run: DryRun, reply: Reply) -> str:
    """Return the kind that the refusal speaks of, if the pod had to be sent without its reference to one, or ''."""
    if not dry_run.template:
        return ""
    left_out = dry_run.template.pod["spec"].keys() - dry_run.probe.body["spec"].keys()
    return next((kind for key, (kind, words) in _REFERENCES.items() if key in left_out and reply.says(words)), "")


def _changes_security_level(context: ChartContext, dry_run: DryRun) -> bool:
    namespace = dry_run.obj.namespace
    now, then = context.snapshot.namespace_labels(namespace), namespace_labels(context, namespace)
    return not dry_run.probe.stand_in and security_level(now) != security_level(then)
