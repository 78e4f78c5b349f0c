"""Sends dry-runs. Nothing is ever stored."""

from __future__ import annotations

from dataclasses import replace

from ..._core.values import Json
from ..._kube.client import KubeClient
from ..._kube.errors import KubeError, KubeUnreachable
from ..probes import Answer, Outcome, Probe, classify

# A new namespace gets its default account within moments.
_ACCOUNT_WAIT_SECONDS = 2.0
_ACCOUNT_PAUSE_SECONDS = 0.25


def send_probe(kube: KubeClient, probe: Probe) -> Answer | None:
    """Dry-run the probe at each of its paths until one is not forbidden. Return that answer, or None with no paths."""
    answer = None
    for path in probe.paths:
        answer = _rounds(kube, probe, path)
        if answer.outcome is not Outcome.FORBIDDEN:
            break
    return answer


def _rounds(kube: KubeClient, probe: Probe, path: str) -> Answer:
    """Repeat the dry-run until it fails or has passed `probe.rounds` times. Wait briefly for a new default account."""
    deadline = kube.deadline.within(_ACCOUNT_WAIT_SECONDS)
    successes = 0
    while True:
        answer = _once(kube, probe, path)
        if (
            answer.outcome is Outcome.PREREQUISITE_MISSING
            and '"default" not found' in answer.detail
            and not deadline.expired
        ):
            deadline.sleep(_ACCOUNT_PAUSE_SECONDS)
            continue
        successes += 1
        # A slow success is not repeated: that would multiply the wait.
        if answer.outcome is not Outcome.ADMITTED or successes >= probe.rounds or answer.seconds > 1:
            return answer


def _once(kube: KubeClient, probe: Probe, path: str) -> Answer:
    clock = kube.deadline.clock
    started = clock.now()
    try:
        answer = Answer(Outcome.ADMITTED, admitted=_dry_run(kube, probe, path))
    except KubeError as error:
        answer = classify(error.status, error.detail)
    except KubeUnreachable as error:
        answer = Answer(Outcome.FAULT, str(error))
    return replace(answer, seconds=clock.now() - started)


def _dry_run(kube: KubeClient, probe: Probe, path: str) -> Json:
    validation = "Strict" if probe.strict else ""
    if not probe.patch:
        return kube.dry_run("POST", path, dict(probe.body), fieldValidation=validation)
    headers = {"Content-Type": f"application/{probe.patch}-patch+{'yaml' if probe.patch == 'apply' else 'json'}"}
    query = {"fieldManager": "helm", "fieldValidation": validation, "force": "true" if probe.force else ""}
    return kube.dry_run("PATCH", path, dict(probe.body), headers, **query)
