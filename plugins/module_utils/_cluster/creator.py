"""What becomes of a cluster's creator who declines to be its administrator."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.session import Aws
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.option_names import typed

CODES = {
    "creator_without_access": """
        `creator_admin` is false, so the caller has no access to the Kubernetes API of the new cluster. For
        `eks_cluster` it is a warning, since a later task can make an access entry. The role needs that API itself, so
        it refuses unless `eks_access_entries` gives the caller `AmazonEKSClusterAdminPolicy` for the whole cluster.
    """,
}


def creator_without_access(aws: Aws, name: str, *, needs_access: bool) -> Iterator[Finding]:
    """Yield that the caller will be locked out: an error if the same run `needs_access`, and otherwise a warning."""
    message = (
        f"With {typed('creator_admin')} false, the caller {aws.identity()['Arn']} has no access to its Kubernetes API."
    )
    remedy = (
        "Give its user or role AmazonEKSClusterAdminPolicy in eks_access_entries, or leave out eks_creator_admin."
        if needs_access
        else "Nobody has, until nodeready.aws.eks_access_entry makes an administrator."
    )
    severity = ERROR if needs_access else WARNING
    yield Finding("creator_without_access", severity, f"Cluster/{name}", message, remedy, PERMANENT)
