"""A Kubernetes client for an EKS cluster, from what DescribeCluster says."""

from __future__ import annotations

import base64
from typing import Any, Protocol

from .._core.errors import InputError, NodereadyError
from .._core.values import JsonView
from .._core.wait import Deadline
from . import kinds
from .client import KubeClient
from .errors import KubeUnreachable
from .transport import CERTIFICATE, Endpoint


class Signer(Protocol):
    """Signs a cluster's bearer tokens, as the connection to AWS does."""

    def token_signer(self, cluster: JsonView) -> Any:
        """Return an object with the method `authorization`, as Endpoint describes it."""


def connect_eks(signer: Signer, cluster: JsonView, deadline: Deadline) -> KubeClient:
    """Return a client, and send nothing yet. The token is renewed for as long as the client is used."""
    authority = _authority(cluster)
    if not cluster.get("endpoint") or not authority:
        raise KubeUnreachable(f"Cluster {cluster['name']} is {cluster['status']} and has no Kubernetes endpoint.")
    endpoint = Endpoint(
        server=cluster["endpoint"].rstrip("/"),
        authorization=signer.token_signer(cluster).authorization,
        ca_pem=authority,
    )
    return KubeClient(endpoint, deadline)


def require_same_cluster(kube: KubeClient, cluster: JsonView, namespace: str) -> None:
    """Raise InputError unless a kubeconfig's client leads to this cluster: directly, or by a tunnel or a proxy.

    A proxy has a CA of its own, but every namespace behind it holds that of the cluster.
    """
    own = _certificates(_authority(cluster))
    if kube.server.lower() == str(cluster.get("endpoint")).lower() or own & _certificates(kube.ca_pem):
        return
    try:
        paths = (kinds.CONFIG_MAPS.path(each, "kube-root-ca.crt") for each in (namespace, "default"))
        published = next(filter(None, map(kube.find, paths)), {})
        if own & _certificates((published.get("data") or {}).get("ca.crt", "")):
            return
        verdict = "That is another cluster, as its CA shows."
    except NodereadyError as error:
        verdict = f"It has another CA, and the cluster behind it could not be told. {error}"
    raise InputError(
        f"cluster_name is {cluster['name']}, which is at {cluster.get('endpoint') or 'no endpoint yet'}, but the "
        f"kubeconfig leads to {kube.server}. {verdict} Correct kubeconfig or context, or give only one of the two."
    )


def _authority(cluster: JsonView) -> str:
    return base64.b64decode(cluster.get("certificateAuthority", {}).get("data") or "").decode(errors="replace")


def _certificates(pem: str) -> set[str]:
    return {"".join(each.split()) for each in CERTIFICATE.findall(pem)}
