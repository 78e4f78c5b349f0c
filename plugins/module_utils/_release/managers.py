"""Tells a controller, whose changes are its job, from a person, whose changes are drift. Pure.

All that Kubernetes records of either is the name of its program.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from .._chart.chart import CRD
from .._chart.manifests import Manifest, list_at, mapping_at
from .._chart.references import containers_of
from .._core.values import JsonView
from .._kube.client import FIELD_MANAGER
from .._kube.webhooks import MUTATING, VALIDATING
from .differences import Difference, Manager

_TOOLS = re.compile(
    r"kubectl.*|oc|k9s|curl|python.*|openapi-generator|ansible.*|terraform.*|hashicorp|pulumi.*|node-fetch|mozilla"
    r"|dashboard.*|headlamp.*",
    re.IGNORECASE,
)
_CONTROLLERS = re.compile(
    r"controller|operator|manager|inject|webhook|scaler|reconcil|reloader|keda|hpa|vpa|^kube-|^eks$", re.IGNORECASE
)
# Their backends finish setting these up, under any name.
_FINISHED_BY_BACKENDS = (MUTATING, VALIDATING, "APIService", CRD)


def programs_of(manifests: Iterable[Manifest]) -> frozenset[str]:
    """Return the names under which a release's own pods may write: those of their containers, images and commands."""
    names = set()
    for manifest in manifests:
        for container in containers_of(mapping_at(manifest.raw, "spec", "template", "spec")):
            words = [container.get("name"), container.get("image"), *list_at(container, "command", str)[:1]]
            names |= {re.split("[:@]", str(word).rpartition("/")[2])[0] for word in words if word}
    return frozenset(names)


def is_controllers(difference: Difference, live: JsonView, programs: Collection[str]) -> bool:
    """Return whether a field's value is a controller's doing. Of a field that is gone, nobody is on record."""
    if difference.live is None:
        return False
    return difference.path[-1] == "caBundle" or any(is_controller(x, live, programs) for x in difference.managers)


def is_controller(manager: Manager, live: JsonView, programs: Collection[str]) -> bool:
    """Return whether a client that has written to this object is a controller."""
    if _TOOLS.fullmatch(manager.name):
        return False
    entries = live["metadata"].get("managedFields") or ()
    return (
        bool(manager.subresource or _CONTROLLERS.search(manager.name))
        or manager.name in (FIELD_MANAGER, *programs)
        or live["kind"] in _FINISHED_BY_BACKENDS
        or live.get("type") == "kubernetes.io/tls"
        or any((each.get("manager"), each.get("subresource")) == (manager.name, "status") for each in entries)
    )
