"""What all identities of a task need to know about their cluster, each read once."""

from __future__ import annotations

from math import inf

from .._aws.cluster_settings import cluster_settings
from .._aws.errors import AwsNotFound
from .._aws.expected import Expected
from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._core.cache import Cache
from .._core.errors import InputError
from .._core.parallel import parallel_map
from .._core.values import Json, JsonView
from .._core.wait import AWS_POLL_SECONDS, Pending, wait_for
from .._iam.spec import home_of
from .._kube.client import KubeClient
from .._kube.connect import connect_eks


class ClusterView:
    """Holds a cluster, which may be gone or only planned. Safe to share between threads.

    `expected` is given for a prediction, and None for a module's own run.
    """

    def __init__(self, aws: Aws, name: str, described: Json | None, expected: Expected | None = None) -> None:
        self.aws, self.home = aws, home_of(aws, name)
        self.described = described if described and described["status"] != "DELETING" else None
        self.settings = cluster_settings(self.described or {})
        self.expected, self.is_prediction = expected or Expected(), expected is not None
        self._cache = Cache(aws.context.deadline.clock)

    @property
    def has_endpoint(self) -> bool:
        """Whether there is a Kubernetes API to talk to."""
        return bool(self.described and self.described.get("endpoint"))

    @property
    def provider_arn(self) -> str:
        """The ARN that the cluster's OIDC provider has or would have, with a placeholder for an unknown issuer."""
        issuer = (issuer_of(self.described) or "ISSUER").removeprefix("https://")
        return f"arn:{self.home.partition}:iam::{self.home.account}:oidc-provider/{issuer}"

    def kube(self, *, optional: bool = False) -> KubeClient:
        """Return the client. With `optional`, one that makes a single, short attempt."""
        deadline = self.aws.context.deadline
        client = self._cache.get("kube", inf, lambda: connect_eks(self.aws, self.described or {}, deadline))
        return client.until(deadline.within(0)) if optional else client

    def has_provider(self) -> bool:
        """Return whether IAM has the cluster's OIDC provider."""
        return bool(issuer_of(self.described) and read_provider(self.aws, self.provider_arn))

    def summaries(self, **only: str) -> list[Json]:
        """List the associations as they are now."""
        if self.described is None:
            return []
        return self.aws.items(
            "eks", "ListPodIdentityAssociations", "associations", clusterName=self.home.cluster, **only
        )

    def describe(self, summary: JsonView) -> Json | None:
        """Describe a listed association, or return None if it has just gone."""
        key = {"clusterName": self.home.cluster, "associationId": summary["associationId"]}
        return self.aws.find("eks", "DescribePodIdentityAssociation", "association", **key)

    def associations(self) -> list[Json]:
        """Return all associations in full, as they were before the task's first write."""
        return self._cache.get("all", inf, lambda: list(filter(None, parallel_map(self.describe, self.summaries()))))


def usable_cluster(aws: Aws, name: str) -> Json | None:
    """Return the cluster that something is to be added to, once it is created. In check mode it need not exist."""

    def poll() -> Json | Pending:
        cluster = require_cluster(aws, name)
        if cluster["status"] in ("DELETING", "FAILED"):
            raise InputError(f"Cluster {name} is {cluster['status']}, so nothing was added to it.")
        return Pending(f"cluster {name}: CREATING") if cluster["status"] in ("CREATING", "PENDING") else cluster

    context = aws.context
    if context.check_mode:
        return find_cluster(aws, name)
    return wait_for(f"cluster {name}", poll, context.deadline, interval=AWS_POLL_SECONDS, progress=context.progress)


def subject_of(association: JsonView) -> str:
    """Return an association's NAMESPACE/SERVICE_ACCOUNT."""
    return f"{association['namespace']}/{association['serviceAccount']}"


def issuer_of(cluster: JsonView | None) -> str | None:
    """Return the URL of a cluster's OIDC issuer, which it has once it is created."""
    issuer: str | None = ((cluster or {}).get("identity") or {}).get("oidc", {}).get("issuer")
    return issuer


def read_provider(aws: Aws, arn: str) -> Json | None:
    """Return an OIDC provider with its `Arn`, or None."""
    try:
        return {**aws.call("iam", "GetOpenIDConnectProvider", OpenIDConnectProviderArn=arn), "Arn": arn}
    except AwsNotFound:
        return None
