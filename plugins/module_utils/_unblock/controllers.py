"""Wakes controllers that are backing off, which after a night of refusals takes them up to 16 minutes.

Any change to an object makes its controller look again at once. An annotation on the object's own metadata
does that without a rollout, and is taken off straight away.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from .._core.values import Json
from .._core.writes import Write, as_named
from .._kube import kinds
from .._kube.client import KubeClient
from .._kube.errors import KubeDenied, KubeError
from .._kube.records import Workload

WAKE_ANNOTATION = "nodeready.aws/wake"
WAKE_CONTROLLER = Write(
    ("PATCH daemonsets", "PATCH replicasets", "PATCH statefulsets"),
    "`eks_webhook_unblock`",
    "A controller that lacks pods gets an annotation for a moment, which starts no rollout.",
)
_UNDO_SECONDS = 15.0
# The kinds that create pods themselves. A Deployment leaves that to its ReplicaSet.
_KINDS = ("DaemonSet", "ReplicaSet", "StatefulSet")


@dataclass(frozen=True)
class _Controller:
    workload: Workload
    annotated: bool

    @classmethod
    def parse(cls, kind: str, raw: Json) -> _Controller:
        annotations: Mapping[str, str] = raw["metadata"].get("annotations") or {}
        return cls(Workload.parse(kind, raw), WAKE_ANNOTATION in annotations)


def wake_controllers(kube: KubeClient, chosen: Callable[[Workload], bool], warn: Callable[[str], None]) -> list[str]:
    """Wake the chosen controllers that lack pods, and return them as 'KIND/NAMESPACE/NAME'.

    It also clears the annotation that an interrupted run may have left. A denied request is only a warning.
    """
    woken = []
    for kind in _KINDS:
        try:
            for controller in kube.items(kinds.BY_NAME[kind].path(), partial(_Controller.parse, kind)):
                workload = controller.workload
                lacks_pods = workload.created_pods < workload.desired and chosen(workload)
                try:
                    if lacks_pods and _annotate(kube, workload, str(time.time())):
                        woken.append(workload.ref)
                finally:
                    if lacks_pods or controller.annotated:
                        _annotate(kube.until(kube.deadline.for_undoing(_UNDO_SECONDS)), workload, None)
        except KubeDenied as error:
            warn(f"{kind}s could not be woken, and may take up to 16 minutes to retry: {error}")
    return woken


def _annotate(kube: KubeClient, workload: Workload, value: str | None) -> bool:
    """Set the annotation, or remove it for None. Return False if the object is gone or a webhook stops the write."""
    try:
        with as_named(WAKE_CONTROLLER).sending():
            kube.patch(workload.path, {"metadata": {"annotations": {WAKE_ANNOTATION: value}}})
    except KubeError as error:
        # It is gone, or the dead webhook guards its kind as well.
        if error.status == 404 or "webhook" in error.detail:
            return False
        raise
    return True
