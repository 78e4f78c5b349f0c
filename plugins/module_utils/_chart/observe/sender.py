"""Sends a chart's dry-runs, and repeats those whose first answer would mislead. Nothing is ever stored."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._health.observe.prober import send_probe
from ..._health.probes import Answer, Outcome, Probe
from ..._kube.client import KubeClient
from ..dry_runs import NAME_TAKEN, DryRun, Reply, reclassify
from ..manifests import mapping_at
from ..redaction import Redactor

# What an apply refuses before it looks at any live object.
_OFF_SCHEMA = re.compile(
    r"strict decoding error|field not declared in schema|failed to (create typed patch|convert new)"
)
# A patch that cannot be decoded is answered with the whole patched object, and so with a live Secret's values.
_PATCHED_OBJECT = re.compile(r'(patch: Invalid value): .*": ', re.DOTALL)
# A whole pod template, which would push the reason out of the message.
_DUMPED_FIELD = re.compile(r'Invalid value: [^"].{200,}?: (?=field is immutable)', re.DOTALL)
_CONFLICT = re.compile(r"^Apply failed with \d+ conflict")
_RIVAL_MANAGER = re.compile(r'conflicts? with "(?!helm")')


def send_dry_run(kube: KubeClient, redact: Redactor, dry_run: DryRun) -> Reply | None:
    """Send one dry-run, and return its reply with Secret values masked. Return None if it has no namespace to use.

    Repeat it outside a full quota, and in a second stand-in after a refusal.
    """
    probe = dry_run.probe
    answer, helm4_refusal = _either_way(kube, dry_run)
    if answer is None:
        return None
    if (
        answer.outcome is Outcome.OVER_QUOTA
        and dry_run.without_quota
        and (retried := _send(kube, dry_run.without_quota))
    ):
        answer = replace(answer, admitted=retried.admitted)
    unconfirmed = False
    if answer.outcome is Outcome.REFUSED and probe.stand_in:
        second = _send(kube, replace(probe, paths=probe.paths[1:]))
        unconfirmed = second is None or second.outcome is not Outcome.REFUSED
    is_invalid = answer.outcome is Outcome.REFUSED and " is invalid: " in answer.detail
    alone = _send(kube, dry_run.alone) if is_invalid and dry_run.alone else None
    # A Secret comes back with its values, and nothing needs them.
    admitted = None if dry_run.obj.kind == "Secret" else answer.admitted
    created = probe.body if probe.request.operation == "CREATE" else None
    reply = Reply(answer.outcome, redact(answer.detail, created), answer.webhook, answer.seconds, admitted)
    reply = replace(reply, from_live=bool(alone and alone.outcome in (Outcome.ADMITTED, Outcome.OVER_QUOTA)))
    return replace(reply, helm4_refusal=redact(helm4_refusal, created), unconfirmed=unconfirmed, unmasked=answer.detail)


def _either_way(kube: KubeClient, dry_run: DryRun) -> tuple[Answer | None, str]:
    """Send it as Helm 4 does and, unless that settles it, as Helm 3 does. Also return what only Helm 4 is refused."""
    applied = _send(kube, dry_run.apply) if dry_run.apply else None
    if applied is None:
        return _send(kube, dry_run.probe), ""
    off_schema = bool(_OFF_SCHEMA.search(applied.detail))
    refused = off_schema or applied.outcome in (Outcome.REFUSED, Outcome.FORBIDDEN)
    # In a stand-in namespace, or for a hook that helm deletes first, an apply can meet an object of the same name.
    met_namesake = dry_run.probe.request.operation == "CREATE" and "resourceVersion" in mapping_at(
        applied.admitted or {}, "metadata"
    )
    if not refused and not met_namesake:
        return applied, ""
    if dry_run.apply is dry_run.probe:
        return (applied, "") if applied.outcome is Outcome.FORBIDDEN else (Answer(Outcome.ADMITTED), applied.detail)
    raw = _send_as_it_is(kube, dry_run.probe)
    answer = reclassify(raw) if raw else None
    if raw is None or answer is None or answer.outcome not in (Outcome.ADMITTED, Outcome.OVER_QUOTA):
        # Of a value of the wrong type, the apply names the field.
        undecodable = raw and "patch: Invalid value" in raw.detail and "typed patch" in applied.detail
        return applied if undecodable else answer, ""
    # Helm 4 takes over the fields that Helm 3 has set.
    own_conflict = _CONFLICT.search(applied.detail) and not _RIVAL_MANAGER.search(applied.detail)
    counts = off_schema or not (own_conflict or NAME_TAKEN.search(raw.detail))
    return answer, applied.detail if counts else ""


def _send(kube: KubeClient, probe: Probe) -> Answer | None:
    answer = _send_as_it_is(kube, probe)
    return reclassify(answer) if answer else None


def _send_as_it_is(kube: KubeClient, probe: Probe) -> Answer | None:
    answer = send_probe(kube, probe)
    if answer is None:
        return None
    return replace(answer, detail=_DUMPED_FIELD.sub("", _PATCHED_OBJECT.sub(r"\1: ", answer.detail)))
