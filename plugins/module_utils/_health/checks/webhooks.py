"""Which webhooks are broken, and whether that stops the install. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..._core.findings import ERROR, PERMANENT, WARNING, Check, Finding
from ..._core.text import join_names
from ..._kube import kinds
from ..._kube.webhooks import CONVERSION, Match, Webhook
from ..probes import Answer, Outcome, Probe
from ..snapshot import Snapshot
from ..system import system_workloads
from ..workloads import Diagnosis, Upstream, stops_pods_of, webhook_key
from .deadlock import Deadlock, deadlock_finding, deadlock_risks
from .webhook_chain import slow_chain
from .webhook_faults import call_fault, static_fault

CODES = {
    "webhook_slow": """
        A warning: every probe that met this webhook took 3 s or more, or its whole timeout. A webhook that fails open
        and never answers shows this way.
    """,
    "webhook_unblock_leftover": """
        A warning: a configuration still has an exemption from `eks_webhook_unblock`. Run that module again to restore
        it.
    """,
}

# Each probe with its answer, or None while it has none.
Probed = Sequence[tuple[Probe, Answer | None]]

_SLOW_SECONDS = 3.0
FAILS_OPEN = "FailsOpen"


def judge_webhooks(
    snapshot: Snapshot,
    probed: Probed,
    deadlocks: Sequence[Deadlock],
    upstream: Upstream,
    conversion_errors: Mapping[str, str],
) -> dict[tuple[str, str], Finding]:
    """Return a finding for each webhook that is down, by `webhook_key`. One that blocks something is an error."""
    probed = [(probe, answer) for probe, answer in probed if not slow_chain(snapshot, probe, answer)]
    found = {
        webhook_key(each.webhook): deadlock_finding(
            each, ERROR if _blocked(snapshot, each.webhook, probed) else WARNING
        )
        for each in deadlocks
    }
    for webhook in snapshot.webhooks:
        if webhook_key(webhook) in found:
            continue
        errors = [answer.detail for probe, answer in probed if answer and _failed_on(webhook, probe, answer)]
        if webhook.kind == CONVERSION and webhook.configuration in conversion_errors:
            errors.append(conversion_errors[webhook.configuration])
        diagnosis = static_fault(snapshot, webhook, upstream)
        if diagnosis is None and errors:
            diagnosis = call_fault(snapshot, webhook, errors[0])
        if diagnosis:
            found[webhook_key(webhook)] = _unavailable(snapshot, webhook, diagnosis, probed)
    return found


def _failed_on(webhook: Webhook, probe: Probe, answer: Answer) -> bool:
    """Return whether the answer says that calling this very webhook failed."""
    if answer.outcome is not Outcome.WEBHOOK_FAILED:
        return False
    if webhook.kind == CONVERSION:
        return webhook.configuration == f"{probe.request.resource}.{answer.webhook}"
    # The error gives only the webhook's name, which two configurations may share.
    same_backend = not webhook.service or ".svc:" not in answer.detail or f"//{webhook.service[1]}." in answer.detail
    named = answer.webhook == webhook.name and same_backend
    return named and webhook.fail_closed and webhook.match(probe.request) is not Match.NO


def _unpassed(webhook: Webhook, probed: Probed, match: Match) -> list[Probe]:
    """Return the probes that match this fail-closed webhook, and that no dry-run has shown to pass it."""
    return [
        probe
        for probe, answer in probed
        if webhook.fail_closed and webhook.match(probe.request) is match
        if answer is None or answer.outcome not in (Outcome.ADMITTED, Outcome.OVER_QUOTA)
    ]


def _blocked(snapshot: Snapshot, webhook: Webhook, probed: Probed) -> list[str]:
    """Return what a webhook that is down keeps the install, or the system, from creating."""
    failed = [probe for probe, answer in probed if answer and _failed_on(webhook, probe, answer)]
    missing_pods = [
        f"pods of {workload.name}"
        for workload in system_workloads(snapshot)
        if workload.created_pods < workload.desired and stops_pods_of(snapshot, webhook, workload)
    ]
    return [*(probe.title for probe in (*failed, *_unpassed(webhook, probed, Match.YES))), *missing_pods]


def _unavailable(snapshot: Snapshot, webhook: Webhook, diagnosis: Diagnosis, probed: Probed) -> Finding:
    """Return the finding for a webhook that is down, with its effect on requests."""
    reason = ""
    if blocked := _blocked(snapshot, webhook, probed):
        effect = f"It blocks {join_names(blocked, 6)}."
    elif webhook.kind == CONVERSION:
        effect = "Objects of that kind cannot be converted between versions."
    elif webhook.fail_closed:
        effect = (
            f"It fails closed for {join_names(each for rule in webhook.rules for each in rule.resources) or 'nothing'}."
        )
    else:
        reason, effect = FAILS_OPEN, "It fails open, so requests go through unchecked."
    return Finding(
        "webhook_unavailable",
        ERROR if blocked else WARNING,
        webhook.ref,
        f"{webhook.title} is down: {diagnosis.text} {effect}",
        diagnosis.remedy,
        diagnosis.grace,
        diagnosis.causes,
        undecided=not blocked and bool(_unpassed(webhook, probed, Match.MAYBE)),
        reason=reason,
        subjects=diagnosis.subjects,
    )


def slow_webhooks(snapshot: Snapshot, probed: Probed) -> list[Finding]:
    """Warn of each webhook whose admitted probes were all slow. The API server does not say which one took the time."""
    timed = [(probe, answer) for probe, answer in probed if answer and answer.outcome is Outcome.ADMITTED]
    findings = []
    for webhook in snapshot.webhooks:
        met = [(probe, answer) for probe, answer in timed if webhook.match(probe.request) is Match.YES]
        if met and all(answer.seconds >= min(_SLOW_SECONDS, webhook.timeout) for _probe, answer in met):
            probe, answer = met[0]
            gave_up = not webhook.fail_closed and answer.seconds >= webhook.timeout
            why = "It probably never answers, and fails open" if gave_up else f"Its timeout is {webhook.timeout} s"
            message = (
                f"{webhook.title} is on the path of a {probe.title}, which took {answer.seconds:.0f} s to admit. {why}."
            )
            remedy = "Check its backend's load, and that the control plane can reach its port."
            findings.append(Finding("webhook_slow", WARNING, webhook.ref, message, remedy))
    return findings


def unblock_leftovers(snapshot: Snapshot) -> list[Finding]:
    """Warn of each webhook that still has an exemption or an undo record from eks_webhook_unblock."""
    return [
        Finding(
            "webhook_unblock_leftover",
            WARNING,
            webhook.ref,
            "It still has a temporary exemption from an eks_webhook_unblock run that was interrupted or is under way.",
            "Run nodeready.aws.eks_webhook_unblock again, which restores it.",
        )
        for webhook in snapshot.webhooks
        if webhook.exempted or webhook.has_undo_record
    ]


def check_webhooks(snapshot: Snapshot, probed: Probed, broken: Mapping[tuple[str, str], Finding]) -> Check:
    """Report the admission webhooks that are down or slow, could deadlock, or still carry an exemption."""
    down = _errors_first(broken, conversion=False)
    deadlocked = {each.object for each in down if each.code == "webhook_deadlock"}
    risks = (risk for risk in deadlock_risks(snapshot) if risk.object not in deadlocked)
    chains = filter(None, (slow_chain(snapshot, probe, answer) for probe, answer in probed))
    findings = (*down, *chains, *risks, *slow_webhooks(snapshot, probed), *unblock_leftovers(snapshot))
    needed = (
        kinds.MUTATING_WEBHOOKS,
        kinds.VALIDATING_WEBHOOKS,
        kinds.NAMESPACES,
        kinds.SERVICES,
        kinds.ENDPOINT_SLICES,
    )
    return Check("webhooks", findings, snapshot.unreadable(*(kind.plural for kind in needed)))


def check_conversion_webhooks(snapshot: Snapshot, broken: Mapping[tuple[str, str], Finding]) -> Check:
    """Report the conversion webhooks that are down."""
    skipped = snapshot.unreadable(kinds.DEFINITIONS.plural)
    return Check("conversion_webhooks", _errors_first(broken, conversion=True), skipped, bears_on_install=False)


def _errors_first(broken: Mapping[tuple[str, str], Finding], *, conversion: bool) -> tuple[Finding, ...]:
    """Return the findings of conversion or of admission webhooks, with errors and permanent ones first.

    A configuration may hold several webhooks, and is reported once, by the first.
    """
    chosen = (each for each in broken.values() if each.object.startswith("CustomResourceDefinition/") == conversion)
    return tuple(sorted(chosen, key=lambda each: (each.severity != ERROR, each.grace != PERMANENT)))
