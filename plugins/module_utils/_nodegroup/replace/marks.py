"""What a drain sets on nodes and pods for its duration. A label says that it is ours, so nobody else's is lifted."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import wait
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

from ..._core.parallel import start_each
from ..._core.values import Json, JsonView
from ..._core.wait import retry
from ..._core.writes import as_named
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.errors import KubeError
from ..._kube.records import CORDON_LABEL, Node
from ..writes import MARK_NODES
from .group_pods import GroupPods, outage_retry_seconds
from .pod_writes import reattach

T = TypeVar("T")

_PATCH_SECONDS = 20.0
_UNDO_SECONDS = 60.0


@dataclass(frozen=True)
class Mark:
    """Describes one field of a node, and the label of a node on which a drain has set it."""

    label: str
    path: tuple[str, ...]
    value: str | bool = "true"

    def is_on(self, node: JsonView) -> bool:
        """Return whether anyone has set the field."""
        return bool(reduce(lambda part, key: part.get(key) or {}, self.path, node))

    def write(self, patch: Json, *, on: bool) -> Json:
        """Add to a merge patch what sets the field and the label, or removes both. Return the patch."""
        for (*parents, key), value in ((("metadata", "labels", self.label), "true"), (self.path, self.value)):
            reduce(lambda part, name: part.setdefault(name, {}), parents, patch)[key] = value if on else None
        return patch


# Stored formats.
CORDON = Mark(CORDON_LABEL, ("spec", "unschedulable"), True)
EXCLUDED = Mark(
    "nodeready.aws/excluded", ("metadata", "labels", "node.kubernetes.io/exclude-from-external-load-balancers")
)
KEPT = Mark("nodeready.aws/kept", ("metadata", "annotations", "cluster-autoscaler.kubernetes.io/scale-down-disabled"))
_MARKS = (CORDON, EXCLUDED, KEPT)


def is_marked(node: Node) -> bool:
    """Return whether a drain has left a mark on the node."""
    return any(mark.label in node.labels for mark in _MARKS)


def put(group_pods: GroupPods, mark: Mark, only: Collection[str] | None = None) -> list[str]:
    """Set the mark on the group's nodes, or on those named. Return the names of those that lacked it."""
    found = group_pods.nodes_as(lambda raw: (raw["metadata"]["name"], mark.is_on(raw)))
    names = [name for name, is_on in found if not is_on and (only is None or name in only)]
    to_the_end(lambda name: patch_node(group_pods.kube, name, mark.write({}, on=True)), names)
    return names


def lift(kube: KubeClient, group: str) -> list[Node]:
    """Undo a drain's marks on the group's pods and nodes, even after an interrupt. Return the nodes that had any."""
    kube = kube.until(kube.deadline.for_undoing(_UNDO_SECONDS))
    group_pods = GroupPods(kube, group)
    nodes = [node for node in group_pods.nodes() if is_marked(node)]

    def unmark(node: Node) -> None:
        patch: Json = {}
        for mark in (each for each in _MARKS if each.label in node.labels):
            mark.write(patch, on=False)
        patch_node(kube, node.name, patch)

    # The pods go first, since it is by the nodes' labels that a later run knows to look for them.
    pods = group_pods.evictable_pods(nodes)
    to_the_end(
        lambda each: reattach(kube, each), (each for each in pods if each.pod.detached and not each.pod.deleting)
    )
    to_the_end(unmark, nodes)
    return nodes


def patch_node(kube: KubeClient, name: str, patch: Json) -> None:
    """Patch a node, and try again through a short outage. A node that is gone is not an error."""
    deadline = kube.deadline.anew(_PATCH_SECONDS)
    try:
        with as_named(MARK_NODES).sending():
            retry(lambda: kube.patch(kinds.NODES.path(name=name), patch), deadline, outage_retry_seconds)
    except KubeError as error:
        if error.status != 404:
            raise


def to_the_end(write: Callable[[T], None], items: Iterable[T]) -> None:
    """Write side by side. Every write ends before one's failure is raised, so that none lands after the undo."""
    writes = start_each(write, items)
    wait(writes)
    for each in writes:
        each.result()
