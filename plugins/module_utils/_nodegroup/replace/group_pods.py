"""Reads of what runs on one group's nodes. Nothing is cached: these come before something that cannot be undone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from ..._core.errors import TransientError
from ..._core.parallel import parallel_map
from ..._core.values import Json
from ..._core.wait import retry
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.records import NODEGROUP_LABEL, Node, Pod
from ..._scheduling.pods import UNFINISHED
from ..._scheduling.volumes import Reach
from .evictable import Budget, EvictablePod

T = TypeVar("T")

# Above this many nodes, one list of all pods costs the API server less than a list for each node.
_FEW_NODES = 20
# Long enough for an API server to restart.
_OUTAGE_SECONDS = 60.0

# By (namespace, claim), the nodes from which the bound volume can be used.
Volumes = dict[tuple[str, str], Reach]


def outage_retry_seconds(error: Exception) -> float:
    """Return for how many seconds to retry after this error: a minute if it is transient, else 0."""
    return _OUTAGE_SECONDS if isinstance(error, TransientError) else 0.0


class GroupPods:
    """Lists one node group's nodes and pods, and the budgets and volumes that bear on moving them."""

    def __init__(self, kube: KubeClient, group: str) -> None:
        self.kube = kube
        self.group = group

    def items(self, path: str, parse: Callable[[Json], T], **selection: Any) -> list[T]:
        """List a collection, and try again through a short outage of the API server."""
        return retry(lambda: self.kube.items(path, parse, **selection), self.kube.deadline, outage_retry_seconds)

    def nodes(self) -> list[Node]:
        """Return the nodes that have this group's label."""
        return self.nodes_as(Node.parse)

    def nodes_as(self, parse: Callable[[Json], T]) -> list[T]:
        """Return the group's nodes as `parse` makes them from the API's objects."""
        return self.items(kinds.NODES.path(), parse, labels=f"{NODEGROUP_LABEL}={self.group}")

    def all_nodes(self) -> list[Node]:
        """Return the cluster's nodes, in any group or none."""
        return self.items(kinds.NODES.path(), Node.parse)

    def evictable_pods(self, nodes: Collection[Node]) -> list[EvictablePod]:
        """Return the pods that a drain of these nodes has to evict."""
        return self.pods_on(nodes, EvictablePod.parse)

    def pods_on(self, nodes: Collection[Node], parse: Callable[[Json], T | None]) -> list[T]:
        """Return the nodes' unfinished pods, without those that `parse` gives None for."""
        names = {node.name for node in nodes}

        def parse_own(raw: Json) -> T | None:
            return parse(raw) if raw["spec"].get("nodeName") in names else None

        selectors = [f"{UNFINISHED},spec.nodeName={name}" for name in sorted(names)]
        lists = parallel_map(
            lambda fields: self.items(kinds.PODS.path(), parse_own, fields=fields),
            selectors if len(names) <= _FEW_NODES else [UNFINISHED],
        )
        return [pod for found in lists for pod in found if pod]

    def budgets(self) -> list[Budget]:
        """Return the PodDisruptionBudgets of all namespaces."""
        return self.items(kinds.DISRUPTION_BUDGETS.path(), Budget.parse)

    def pods_of(self, budget: Budget) -> list[Pod]:
        """Return the unfinished pods that a budget selects, on any node or none."""
        return self.items(kinds.PODS.path(budget.namespace), Pod.parse, labels=str(budget.selector), fields=UNFINISHED)

    def volumes(self, evictables: Iterable[EvictablePod]) -> Volumes:
        """Return, for each bound claim of these pods, the nodes from which its volume can be used."""
        claims = {(evictable.pod.namespace, claim) for evictable in evictables for claim in evictable.pod.claims}
        found = {}
        for volume in self.items(kinds.VOLUMES.path(), dict) if claims else ():
            owner = volume["spec"].get("claimRef") or {}
            claim = owner.get("namespace", ""), owner.get("name", "")
            if claim in claims and volume.get("status", {}).get("phase") != "Released":
                found[claim] = Reach.of_volume(volume)
        return found
