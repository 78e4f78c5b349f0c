"""Why the cluster cannot be read from here. Pure."""

from __future__ import annotations

from dataclasses import dataclass

from ..._aws.access_entries import StaleEntry
from ..._aws.health import issue_texts
from ..._core.findings import CONVERGING, ERROR, PERMANENT, SHORT_GRACE, WARNING, Finding
from ..._core.text import join_names
from ..._core.values import JsonView

CODES = {
    "cluster_not_active": """
        The cluster is CREATING or PENDING, which is waited for, or FAILED or DELETING, which is not.
    """,
    "api_unavailable": """
        For a `Cluster`, an error: its API does not answer, or its certificate is not trusted. The message says when the
        endpoint is private or admits only some address ranges. For a `Namespace`, an error: a dry-run got no verdict.
        For an `APIService`, a warning: an aggregated API such as metrics has no backend. Helm tolerates that, but
        charts that use the API fail and namespaces cannot finish deleting.
    """,
    "access_denied": """
        Kubernetes does not know the caller (401), or it may not read what the verdict rests on (403), or IAM refuses a
        required call. The message names the caller and the remedy what to [grant](permissions.md). Access granted in
        the last two minutes is waited for briefly.
    """,
    "access_limited": """
        A warning: the caller may install in the namespace, but may not read nodes or what runs the CNI and DNS. The
        gate judges what it can see, names what it skipped, and is not `verified`. The remedy says what to
        [grant](permissions.md#a-caller-with-rights-in-one-namespace).
    """,
}

_READ_ONLY_ROLE = "the ClusterRole nodeready-gate of the collection's docs/reference/permissions.md"


@dataclass(frozen=True)
class Caller:
    """What AWS says of whoever runs the task."""

    arn: str
    # None where the access entries could not be read.
    has_entry: bool | None = None
    # Whether its entry or a policy on it is so new that it may not have taken effect.
    just_granted: bool = False
    stale: StaleEntry | None = None


def cluster_not_active(cluster: JsonView) -> Finding | None:
    """Return an error unless the cluster is ACTIVE or UPDATING. One that is being created is waited for."""
    status = cluster["status"]
    if status in ("ACTIVE", "UPDATING"):
        return None
    message = f"It is {status}. {issue_texts(cluster)}".strip()
    coming = status in ("CREATING", "PENDING")
    remedy = "Wait for it." if coming else "Create it again once it is deleted."
    ref = f"Cluster/{cluster['name']}"
    return Finding("cluster_not_active", ERROR, ref, message, remedy, CONVERGING if coming else PERMANENT)


def unreachable(ref: str, error: str, cluster: JsonView | None, *, answered_before: bool) -> Finding:
    """Return the error for an API server that does not answer, with any endpoint setting that may explain it."""
    network = cluster.get("resourcesVpcConfig", {}) if cluster else {}
    ranges = [each for each in network.get("publicAccessCidrs") or () if each not in ("0.0.0.0/0", "::/0")]
    if answered_before:
        message, remedy, grace = f"{error} It answered earlier.", "Check the API server and the way to it.", CONVERGING
    elif cluster and cluster["status"] == "UPDATING":
        message, remedy, grace = f"{error} The cluster is UPDATING.", "Wait for the update to end.", CONVERGING
    elif network.get("endpointPublicAccess") is False:
        message, grace = f"{error} The cluster's endpoint is private.", PERMANENT
        remedy = "Run from inside its VPC, with port 443 open in its security group, or through HTTPS_PROXY."
    elif ranges:
        message, grace = f"{error} Its public endpoint admits only {join_names(ranges)}.", SHORT_GRACE
        remedy = "Add this machine's public address to the cluster's public_access_cidrs."
    else:
        message, remedy, grace = error, "Check the network, HTTPS_PROXY and NO_PROXY on this machine.", SHORT_GRACE
    return Finding("api_unavailable", ERROR, ref, message, remedy, grace)


def untrusted(ref: str, error: str) -> Finding:
    """Return the permanent error for an API server whose certificate is not trusted."""
    remedy = "Write the kubeconfig again if the cluster was recreated, or bypass a proxy that intercepts TLS."
    return Finding("api_unavailable", ERROR, ref, error, remedy, PERMANENT)


def unknown_caller(ref: str, caller: Caller | None, cluster: JsonView | None) -> Finding:
    """Return the error for a 401, with the remedy that fits the cluster's authentication mode."""
    if caller is None or cluster is None:
        message = "Kubernetes does not accept the kubeconfig's credentials (401)."
        remedy = "An EKS token lasts 15 minutes: use an exec kubeconfig. Otherwise give its identity an access entry."
        return Finding("access_denied", ERROR, ref, message, remedy, PERMANENT)
    message = f"Kubernetes does not know {caller.arn} (401)."
    if "API" not in cluster.get("accessConfig", {}).get("authenticationMode", ""):
        remedy = (
            f"Map it in ConfigMap kube-system/aws-auth, to a group that is bound to {_READ_ONLY_ROLE}. "
            "A role's ARN must be written without its path there."
        )
    elif caller.stale:
        message, remedy = f"{message} {caller.stale.message}", caller.stale.remedy
    elif caller.has_entry:
        remedy = (
            "It has an access entry. If the principal was deleted and made again, recreate the entry. "
            "Note its access policies and groups first, as deleting it drops them."
        )
    else:
        remedy = (
            "Give it an access entry with nodeready.aws.eks_access_entry: with AmazonEKSClusterAdminPolicy, "
            f"or in a group that is bound to {_READ_ONLY_ROLE}."
        )
    return Finding("access_denied", ERROR, ref, message, remedy, _grace(caller))


def forbidden(ref: str, who: str, resources: list[str], caller: Caller | None) -> Finding:
    """Return the error for a 403 on a read that the verdict rests on."""
    message = (
        f"{caller.arn if caller else who} may not list {join_names(resources, 6)} (403), and the verdict rests on that."
    )
    return Finding("access_denied", ERROR, ref, message, _grant_reads(caller), _grace(caller))


def limited(ref: str, who: str, resources: list[str], caller: Caller | None) -> Finding:
    """Return the warning for a caller that may install, but is denied reads that a full verdict rests on."""
    message = (
        f"{caller.arn if caller else who} may not list {join_names(resources, 6)} (403), "
        "so the gate cannot tell whether nodes, the CNI and DNS work."
    )
    return Finding("access_limited", WARNING, ref, message, _grant_reads(caller), PERMANENT, undecided=True)


def _grant_reads(caller: Caller | None) -> str:
    """Return how to grant the gate's reads. AWS's policy for viewing everything includes Secrets."""
    if caller and caller.has_entry is False:
        return f"Bind it to {_READ_ONLY_ROLE}."
    return (
        f"Bind it, or a group of it, to {_READ_ONLY_ROLE}. On EKS, add that group to its kubernetes_groups with "
        "nodeready.aws.eks_access_entry. Or add AmazonEKSAdminViewPolicy to its access_policies there, with "
        "purge_access_policies: false. That policy also lets it read every Secret."
    )


def aws_forbidden(ref: str, arn: str, action: str) -> Finding:
    """Return the permanent error for an IAM action that the verdict rests on and the caller lacks."""
    message = f"{arn} may not call {action}, and the verdict rests on that."
    return Finding("access_denied", ERROR, ref, message, f"Allow {action} in its IAM policy.", PERMANENT)


def _grace(caller: Caller | None) -> float:
    return SHORT_GRACE if caller and (caller.just_granted or caller.has_entry is None) else PERMANENT
