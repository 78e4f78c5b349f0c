"""Deletes a pod."""

from __future__ import annotations

from . import kinds
from .client import KubeClient
from .errors import KubeError
from .records import Pod


def delete_pod(kube: KubeClient, pod: Pod) -> None:
    """Delete this very pod. One that has gone, or has given its name to another, counts as deleted."""
    try:
        kube.request("DELETE", kinds.PODS.path(pod.namespace, pod.name), {"preconditions": {"uid": pod.uid}})
    except KubeError as error:
        if error.status not in (404, 409):
            raise
