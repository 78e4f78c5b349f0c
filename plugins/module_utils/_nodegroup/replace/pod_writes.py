"""A drain's writes to pods: out of the ReplicaSet, back into it, and off the node."""

from __future__ import annotations

from collections.abc import Callable

from ..._core.errors import NodereadyError, TransientError
from ..._core.text import sentence
from ..._core.values import Json
from ..._core.wait import retry
from ..._core.writes import as_named
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.errors import KubeError
from ..._kube.records import DETACHED_ANNOTATION, TEMPLATE_LABEL
from ..writes import DETACH_PODS
from .evictable import EvictablePod
from .group_pods import outage_retry_seconds

_GONE = (404, 409)


def detach(kube: KubeClient, evictable: EvictablePod) -> None:
    """Take the pod out of its ReplicaSet, which then makes a successor. Its Services go on selecting it."""
    with as_named(DETACH_PODS).sending():
        _unless_gone(kube, lambda: kube.patch(_path(evictable), _membership(evictable, member=False)))


def reattach(kube: KubeClient, evictable: EvictablePod) -> None:
    """Give the pod back. The ReplicaSet then deletes its surplus, starting with a pod that is not Ready."""
    with as_named(DETACH_PODS).sending():
        _unless_gone(kube, lambda: kube.patch(_path(evictable), _membership(evictable, member=True)))


def try_detaching(kube: KubeClient, evictable: EvictablePod) -> None:
    """Raise what `detach` would. Nothing is stored."""
    patch, headers = _membership(evictable, member=False), {"Content-Type": "application/merge-patch+json"}
    _unless_gone(kube, lambda: kube.dry_run("PATCH", _path(evictable), patch, headers))


def evict(kube: KubeClient, evictable: EvictablePod) -> str | None:
    """Return None if it was evicted, '' if it is leaving anyway, or else why it must stay for now."""
    pod = evictable.pod
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        # A StatefulSet's new pod has the same name, and must not be evicted in its place.
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    try:
        kube.request("POST", f"{_path(evictable)}/eviction", eviction)
    except KubeError as error:
        causes = [cause.get("message", "") for cause in error.details.get("causes") or ()]
        if error.status in _GONE or "being terminated" in error.detail:
            return ""
        if not isinstance(error, TransientError) or "more than one PodDisruptionBudget" in error.detail:
            raise NodereadyError(f"Pod {evictable.name} cannot be evicted: {sentence(error.detail)}") from error
        return f"pod {evictable.name} cannot be evicted yet: {sentence(' '.join(causes) or error.detail)}"
    return None


def _membership(evictable: EvictablePod, *, member: bool) -> Json:
    """The ReplicaSet stays an owner. So the pod goes with its Deployment, and no GitOps tool takes it for a stray."""
    metadata = evictable.raw["metadata"]
    template = (metadata.get("annotations") or {}).get(DETACHED_ANNOTATION) or evictable.pod.labels[TEMPLATE_LABEL]
    owners = [
        {**each, "controller": member} if each["kind"] == "ReplicaSet" else each
        for each in metadata.get("ownerReferences") or ()
    ]
    return {
        "metadata": {
            "labels": {TEMPLATE_LABEL: template if member else None},
            "annotations": {DETACHED_ANNOTATION: None if member else template},
            "ownerReferences": owners,
        }
    }


def _unless_gone(kube: KubeClient, write: Callable[[], object]) -> None:
    try:
        retry(write, kube.deadline, outage_retry_seconds)
    except KubeError as error:
        if error.status not in _GONE:
            raise


def _path(evictable: EvictablePod) -> str:
    return kinds.PODS.path(evictable.pod.namespace, evictable.pod.name)
