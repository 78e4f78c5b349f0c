"""The pods that a profile's deletion stops, and those that were waiting before the profile came."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import counted, join_names
from .._core.values import Json
from .._health.fargate import PROFILE_LABEL, opts_out, selects
from .._kube import kinds
from .._kube.client import KubeClient
from .._kube.records import Pod, Workload
from .checks import profile_ref

CODES = {
    "fargate_pods_stranded": """
        A profile is to be deleted, and some of its pods would not come back on Fargate: no other profile selects them,
        their template asks for this profile by its label, or they have no controller. With `replaces` it is also
        reported when the pods cannot be read, and the other profiles lack one of its selectors.
    """,
    "fargate_pods_restart": """
        EKS stops all pods of a profile when it deletes it, without regard to disruption budgets. They start again under
        another profile. Ignore this code to accept that gap.
    """,
}

# Their controllers make another pod at no cost. A Job would count the deletion as a failure.
_REPLACING = ("Deployment", "ReplicaSet", "StatefulSet")


def check_leaving(kube: KubeClient, name: str, staying: Sequence[Json]) -> Iterator[Finding]:
    """Report what becomes of the pods of a profile that is deleted. `staying` holds the other profiles' selectors."""
    on_it = kube.items(kinds.PODS.path(), Pod.parse, labels=f"{PROFILE_LABEL}={name}")
    pods = [pod for pod in on_it if not pod.finished and not pod.deleting]
    places = {(pod.owner_kind, pod.namespace) for pod in pods if pod.owner_kind in ("Deployment", "StatefulSet")}
    tied = {
        workload.ref
        for kind, namespace in sorted(places)
        for workload in kube.items(kinds.BY_NAME[kind].path(namespace), partial(Workload.parse, kind))
        if workload.pod_labels.get(PROFILE_LABEL) == name
    }
    unselected = {pod.owner for pod in pods if not selects(staying, pod.namespace, pod.labels)}
    bare = {pod.owner for pod in pods if not pod.owner_kind}
    reasons = {
        "No other profile selects": unselected - bare,
        f"The label {PROFILE_LABEL} ties it to": tied,
        "No controller would bring back": bare,
    }
    if message := " ".join(f"{reason} {join_names(refs, 5)}." for reason, refs in reasons.items() if refs):
        yield stranded(name, f"Deleting it stops its pods. {message}")
    elif pods:
        message = f"Deleting it restarts {counted(len(pods), 'pod')} at once, of {join_names(x.owner for x in pods)}."
        remedy = "To accept a gap while Fargate starts them again, ignore fargate_pods_restart."
        yield Finding("fargate_pods_restart", ERROR, profile_ref(name), message, remedy, PERMANENT)


def stranded(name: str, message: str) -> Finding:
    """Return the finding that a profile's pods would not come back on Fargate."""
    remedy = "Select those pods in another profile, or move them first. To let them go, ignore this code."
    return Finding("fargate_pods_stranded", ERROR, profile_ref(name), message, remedy, PERMANENT)


def waiting_pods(kube: KubeClient, selectors: Sequence[Json]) -> list[Pod]:
    """Return the selected pods that have no node and were admitted for EC2, and whose controller would make another."""

    def movable(raw: Json) -> Pod | None:
        pod = Pod.parse(raw)
        for_ec2 = PROFILE_LABEL not in pod.labels and not opts_out(raw["metadata"])
        waits = pod.waiting_reason == "Unschedulable" and not pod.deleting and pod.owner_kind in _REPLACING
        return pod if for_ec2 and waits and selects(selectors, pod.namespace, pod.labels) else None

    return list(filter(None, kube.items(kinds.PODS.path(), movable, fields="status.phase=Pending,spec.nodeName=")))
