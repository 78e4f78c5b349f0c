"""A Kubernetes client for an EKS cluster, from what DescribeCluster says."""

from __future__ import annotations

import base64
from typing import Any

from .._aws.session import Aws
from .._aws.token import TokenSigner
from .._wait import Deadline
from .client import KubeClient
from .errors import KubeUnreachable
from .transport import Endpoint


def connect_eks(aws: Aws, cluster: dict[str, Any], deadline: Deadline) -> KubeClient:
    """Sends nothing yet. The token is renewed for as long as the client is used."""
    authority = cluster.get("certificateAuthority", {}).get("data")
    if not cluster.get("endpoint") or not authority:
        raise KubeUnreachable(f"Cluster {cluster['name']} is {cluster['status']} and has no Kubernetes endpoint.")
    signer = TokenSigner(aws, cluster)
    endpoint = Endpoint(
        server=cluster["endpoint"].rstrip("/"),
        authorization=lambda renew: f"Bearer {signer.current(renew).value}",
        ca_pem=base64.b64decode(authority).decode(errors="replace"),
    )
    return KubeClient(endpoint, deadline)
