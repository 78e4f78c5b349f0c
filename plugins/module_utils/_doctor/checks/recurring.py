"""Warnings that a controller keeps giving, whether or not the doctor has a rule for them. Pure."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..._core.findings import WARNING, Finding
from ..._core.text import counted, duration, sentence
from ..._kube.objects import Event
from ..._kube.records import object_ref
from ..census import Census
from ..patience import error
from ..routes import ROUTE_KINDS

CODES = {
    "recurring_warning": """
        A controller keeps warning of an object. An error for what carries requests, such as a Service, an Ingress or a
        TargetGroupBinding. For other kinds it is a warning, with which the cluster is not `healthy`. It ends when the
        controller tells of a success, or 10 to 20 minutes after its last warning.
    """,
}

_OF_TRAFFIC = ("Gateway", "Ingress", "Service", *ROUTE_KINDS)
# A budget says so of the pod that a blue/green drain takes out of its ReplicaSet, and never says that it has ended.
_ROUTINE = ("UnmanagedPods",)
# A few warnings in one moment are how a controller waits for something new.
LEAST_COUNT, _LEAST_SECONDS, _MANY = 3, 60, 10
# Controllers double their pause after each failure, up to 17 minutes, and repeat an event once in 5 minutes at most.
_SHORTEST_SILENCE, _LONGEST_SILENCE = 600, 1200
_ADVICE = (
    (
        r"exactly one securityGroup tagged",
        "Leave the tag kubernetes.io/cluster/NAME on exactly one security group of the nodes.",
    ),
    (
        r"auto-discover subnets|unable to resolve at least|could not find any suitable subnets",
        "Tag a subnet in each zone with kubernetes.io/role/elb or kubernetes.io/role/internal-elb, or name subnets.",
    ),
    (r"RoleWithWebIdentity", "Let the trust policy of the controller's IAM role admit its service account."),
    (r"AccessDenied|UnauthorizedOperation|not authorized", "Give the controller's IAM role the right that it names."),
    (r"CertificateNotFound|no certificate found", "Name an issued ACM certificate of this region in its annotation."),
    (r"TooMany|LimitExceeded", "Raise that quota of AWS, or delete what is unused."),
)


def advice_for(event: Event) -> str:
    """Return the way out of what a controller warns of."""
    known = (advice for pattern, advice in _ADVICE if re.search(pattern, event.message))
    return next(known, "Remove the cause that it names. The log of its controller may say more.")


def recurs(event: Event, now: float) -> bool:
    """Return whether it has come often, and the next one may yet be due."""
    lasted = event.last_seen - event.first_seen
    is_often = event.count >= (LEAST_COUNT if lasted >= _LEAST_SECONDS else _MANY)
    return (
        is_often
        and event.reason not in _ROUTINE
        and now - event.last_seen < min(max(lasted, _SHORTEST_SILENCE), _LONGEST_SILENCE)
    )


def recurring_warnings(census: Census, now: float, explained: Collection[str]) -> Iterator[Finding]:
    """Report them for each object that still exists, is not leaving, and is not among `explained`."""
    warnings = [each for ref, each in census.warnings.items() if ref not in explained and recurs(each, now)]
    kinds = {each.about.partition("/")[0] for each in warnings}
    listed = {kind: names for kind, names in census.inventory.objects.items() if kind.kind in kinds}
    uids = {object_ref(kind.kind, *key): uid for kind, names in listed.items() for key, uid in names.items()}
    seen, leaving = {kind.kind for kind in listed}, {each.ref for each in census.inventory.deletions}
    for each in warnings:
        kind, uid = each.about.partition("/")[0], uids.get(each.about)
        # A node's events give its name as its uid.
        is_gone = kind in seen and (uid is None or (kind != "Node" and each.subject not in ("", uid)))
        if not is_gone and each.about not in leaving:
            when = f"{counted(each.count, 'time')}, last {duration(now - each.last_seen)} ago"
            message = f"Its controller has warned {when}. {each.reason}: {sentence(each.message)}"
            finding = replace(error("recurring_warning", each.about, message, advice_for(each)), common=each.message)
            yield finding if kind in _OF_TRAFFIC else replace(finding, severity=WARNING, undecided=True)
