"""What a run of helm waits for besides pods and claims: custom resources, addresses, and objects that are to go."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from .._chart.chart import Chart, ChartObject
from .._chart.checks.waits import why_unfinished
from .._chart.manifests import mapping_at
from .._core.errors import ServiceError
from .._core.findings import ERROR, Finding
from .._core.parallel import parallel_map
from .._core.text import join_names
from .._kube.client import KubeClient
from .cascade import Live, has_keep_mark, key_of
from .live_objects import LiveObjects

_CLAIM_IN_USE = "kubernetes.io/pvc-protection"


class Awaited:
    """Reads them anew for each answer. One that cannot be read is left out."""

    def __init__(self, kube: KubeClient, chart: Chart) -> None:
        self._objects = LiveObjects(kube)
        self._listed = [each for each in chart.objects if not each.is_hook and each.manifest.metadata.get("name")]

    def custom_resources(self) -> list[Finding]:
        """Return a finding for each that says that it is not ready."""
        found = self._read(each for each in self._listed if not each.manifest.built_in)
        return [
            _finding(each, why, "See what its operator needs") for each in found if (why := why_unfinished(each.raw))
        ]

    def load_balancers(self) -> list[Finding]:
        """Return a finding for each Service that has yet to get its address."""
        found = self._read(x for x in self._listed if mapping_at(x.content, "spec").get("type") == "LoadBalancer")
        waiting = (x for x in found if x.kind == "Service" and not mapping_at(x.raw, "status", "loadBalancer"))
        return [_finding(each, "It has no address.", "See what its controller says") for each in waiting]

    def undeleted(self) -> list[Finding]:
        """Return a finding for each object that an uninstall has deleted, and that is still there."""
        found = self._read(each for each in self._listed if not has_keep_mark(each.manifest.metadata))
        return [_held(each) for each in found if "deletionTimestamp" in each.metadata]

    def _read(self, objects: Iterable[ChartObject]) -> list[Live]:
        def read(obj: ChartObject) -> Live | None:
            with suppress(ServiceError):
                return self._objects.find(key_of(obj.manifest, obj.namespace))
            return None

        self._objects.forget()
        return list(filter(None, parallel_map(read, objects)))


def _held(live: Live) -> Finding:
    finalizers = [*(live.metadata.get("finalizers") or ()), *(mapping_at(live.raw, "spec").get("finalizers") or ())]
    if not finalizers:
        return _finding(live, "It is still being deleted.", "See what it waits for")
    advice = "Stop the pods that use it" if _CLAIM_IN_USE in finalizers else "Bring back the controller that removes it"
    return _finding(live, f"It is being deleted, and the finalizer {join_names(finalizers)} holds it.", advice)


def _finding(live: Live, message: str, advice: str) -> Finding:
    group, kind, namespace, name = live.key
    words = [
        "kubectl",
        *(("-n", namespace) if namespace else ()),
        "describe",
        f"{kind.lower()}.{group}".rstrip("."),
        name,
    ]
    return Finding("release_failing", ERROR, live.ref, message, f"{advice}: {' '.join(words)}")
