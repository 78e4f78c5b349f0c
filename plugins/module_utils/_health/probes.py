"""Dry-run requests, and what the API server's answer to one means. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from .._kube import kinds
from .._kube.webhooks import NAME_LABEL, Match, Request
from .options import GateOptions
from .snapshot import Snapshot

PROBE_NAME = "nodeready-probe"
_HELM_LABELS = {"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/name": PROBE_NAME}
_MOST_STAND_INS = 5
_SMALL = {"cpu": "10m", "memory": "16Mi"}
# Meets the restricted Pod Security profile, and quotas that demand requests and limits.
_POD_SPEC = {
    "securityContext": {"runAsNonRoot": True, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": [
        {
            "name": "probe",
            "image": "registry.k8s.io/pause:3.10",
            "resources": {"requests": _SMALL, "limits": _SMALL},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }
    ],
}


class Outcome(Enum):
    """How a dry-run ended. The values are used in messages."""

    ADMITTED = "admitted"
    WEBHOOK_FAILED = "a webhook could not be called"
    REFUSED = "a policy refused it"
    OVER_QUOTA = "a quota refused it, after every webhook had passed it"
    FORBIDDEN = "the caller may not create it"
    # A missing namespace or account answers before any webhook is called, so this says nothing of webhooks.
    PREREQUISITE_MISSING = "its namespace or service account does not exist"
    NO_DRY_RUN = "a webhook does not support dry runs"
    FAULT = "the API server gave no verdict"


@dataclass(frozen=True)
class Probe:
    """One dry-run to send, which stands for a write that the install will make."""

    # What it stands for in messages, such as 'Pod'.
    title: str
    # The write that the install will make, for matching webhooks without calling them.
    request: Request
    # Collections to POST to, tried in turn while the caller is forbidden. With none, it cannot be sent.
    paths: tuple[str, ...]
    body: Mapping[str, Any] = field(repr=False)
    # Whether it goes to another namespace, because its own does not exist yet.
    stand_in: bool = False
    # How many successes in a row it takes. A webhook with one bad replica fails only now and then.
    rounds: int = 1
    # Whether unknown fields are refused.
    strict: bool = False
    # With 'apply', 'merge' or 'strategic-merge', `paths` name objects, and the body is such a patch by helm.
    patch: str = ""
    # Whether an apply takes the fields that others have set.
    force: bool = False


@dataclass(frozen=True)
class Answer:
    """The API server's reply to a probe. `admitted` is the object as admission left it."""

    outcome: Outcome
    detail: str = ""
    # The webhook that failed or refused, where the API server names one.
    webhook: str = ""
    seconds: float = 0.0
    admitted: Mapping[str, Any] | None = field(default=None, repr=False)


_PATTERNS = (
    (Outcome.REFUSED, re.compile(r'^admission webhook "(?P<name>[^"]+)" denied the request')),
    (Outcome.NO_DRY_RUN, re.compile(r'^admission webhook "(?P<name>[^"]+)" does not support dry run')),
    (Outcome.WEBHOOK_FAILED, re.compile(r'failed calling webhook "(?P<name>[^"]+)"')),
    (Outcome.WEBHOOK_FAILED, re.compile(r"conversion webhook for (?P<name>[^/]+)/\S+ Kind=\S+ failed")),
    (Outcome.FORBIDDEN, re.compile(r'is forbidden: User ".*" cannot ')),
    (Outcome.PREREQUISITE_MISSING, re.compile(r'(namespaces|serviceaccount) "[^"]+" not found')),
    (Outcome.OVER_QUOTA, re.compile(r"is forbidden: (exceeded|failed|status unknown for) quota")),
)


def classify(status: int, detail: str) -> Answer:
    """Return the answer that a dry-run's HTTP status and error text stand for."""
    for outcome, pattern in _PATTERNS:
        if found := pattern.search(detail):
            return Answer(outcome, detail, found.groupdict().get("name", ""))
    return Answer(Outcome.REFUSED if 400 <= status < 500 and status not in (401, 429) else Outcome.FAULT, detail)


def stand_ins(snapshot: Snapshot, request: Request) -> list[str]:
    """Return a few existing namespaces in which exactly the same webhooks would be called for this request."""

    def called(labels: Mapping[str, str] | None) -> list[Match]:
        return [webhook.match(replace(request, namespace_labels=labels)) for webhook in snapshot.webhooks]

    expected = called(request.namespace_labels)
    candidates = sorted(
        (each for each in (snapshot.namespaces or {}).values() if not each.terminating),
        key=lambda each: (each.name != "default", each.name.startswith("kube-"), each.name),
    )
    return [each.name for each in candidates if called(each.labels) == expected][:_MOST_STAND_INS]


def rounds_for(snapshot: Snapshot, request: Request) -> int:
    """Return how many dry-runs in a row must pass: more than one if a fail-closed webhook may match."""
    guarded = any(each.fail_closed and each.match(request) is not Match.NO for each in snapshot.webhooks)
    return 3 if guarded else 1


def basic_probes(snapshot: Snapshot, options: GateOptions) -> list[Probe]:
    """Return probes for what every install creates. The Secret stands for helm's own record of the release."""
    namespace = options.namespace
    absent = snapshot.namespaces is not None and namespace not in snapshot.namespaces
    release_labels = {"owner": "helm", "name": options.release_name or PROBE_NAME, "status": "pending-install"}
    shapes: list[tuple[str, Mapping[str, str], Mapping[str, Any]]] = [
        ("Pod", _HELM_LABELS, {"spec": _POD_SPEC}),
        ("Service", _HELM_LABELS, {"spec": {"selector": _HELM_LABELS, "ports": [{"name": "http", "port": 80}]}}),
        ("Secret", release_labels, {"type": "helm.sh/release.v1"}),
        ("ConfigMap", _HELM_LABELS, {}),
    ]
    if options.has_manifests:  # The chart's own objects are tried in place of the rest.
        shapes = [shape for shape in shapes if shape[0] == "Secret"]
    probes = []
    for kind, labels, content in shapes:
        request = snapshot.request(f"{kind.lower()}s", namespace, labels)
        targets = stand_ins(snapshot, request) if absent else [namespace]
        paths = tuple(kinds.BY_NAME[kind].path(target) for target in targets)
        metadata = {"generateName": f"{PROBE_NAME}-", "labels": labels}
        body = {"apiVersion": "v1", "kind": kind, "metadata": metadata, **content}
        probes.append(Probe(kind, request, paths, body, absent, rounds_for(snapshot, request)))
    if absent:
        request = Request("namespaces", labels={NAME_LABEL: namespace, "name": namespace})
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": request.labels}}
        probes.append(
            Probe("Namespace", request, (kinds.NAMESPACES.path(),), body, rounds=rounds_for(snapshot, request))
        )
    return probes
