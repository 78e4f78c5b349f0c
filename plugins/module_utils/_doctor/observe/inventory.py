"""Lists objects of any kind, and notes of each that it exists, and whether it is being deleted."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ..._core.errors import ServiceError
from ..._core.parallel import parallel_map
from ..._core.values import Json
from ..._health.snapshot import Snapshot
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.discovery import listable_kinds
from ..._kube.errors import KubeError
from ..._kube.kinds import Kind
from ..._kube.objects import Definition
from ..inventory import Deletion, Inventory, Unready, verdicts_of
from ..routes import ROUTE_KINDS, Route

T = TypeVar("T")

# There are many of these, and controllers make them anew. The first is no stored object, and the snapshot has nodes.
_NOT_LISTED = (
    *("componentstatuses", "controllerrevisions", "csinodes", "endpoints", "events", "ipaddresses", "leases"),
    *("nodes", "pods", "replicasets", "customresourcedefinitions"),
)
# A kind whose conversion webhook is down fails at each attempt.
_FAILING_SECONDS = 3.0


class InventoryReader:
    """Safe to share between threads."""

    def __init__(self, kube: KubeClient) -> None:
        self._kube = kube
        self._objects: dict[Kind, dict[tuple[str, str], str]] = {}
        self._deletions: dict[str, Deletion] = {}
        self._denied: set[Kind] = set()
        self._failed: dict[Kind, str] = {}
        self._unready: list[Unready] = []
        # The uids of those that say whether they work, and so speak for what they control.
        self._speaking: set[str] = set()
        self.routes: list[Route] = []

    def note(self, kind: Kind, raw: Json) -> None:
        """Note it if the object is being deleted."""
        if deletion := Deletion.parse(kind, raw):
            self._deletions[raw["metadata"]["uid"]] = deletion

    def items(self, kind: Kind, parse: Callable[[Json], T | None], *, metadata_only: bool = False) -> list[T]:
        """List a kind, and return the records that are not None. A forbidden kind has none."""
        return self._listed(kind, parse, partial(self._kube.items, kind.path(), metadata_only=metadata_only))

    def _listed(
        self,
        kind: Kind,
        parse: Callable[[Json], T | None],
        read: Callable[[Callable[[Json], T | None]], list[T | None]],
    ) -> list[T]:
        present = {}

        def noted(raw: Json) -> T | None:
            present[raw["metadata"].get("namespace", ""), raw["metadata"]["name"]] = raw["metadata"]["uid"]
            self.note(kind, raw)
            return parse(raw)

        try:
            found = read(noted)
        except KubeError as error:
            if error.status == 403:
                self._denied.add(kind)
            elif error.status != 404:
                raise
            return []
        self._objects[kind] = present
        return [each for each in found if each is not None]

    def complete(self, snapshot: Snapshot) -> Inventory:
        """List each custom kind, and each of Kubernetes' own that `items` was not called for."""
        aggregated = {each.group for each in snapshot.api_services if each.service}
        others = {*aggregated, *(each.kind.group for each in snapshot.definitions)}
        done = {(each.group, each.plural) for each in (*self._objects, *self._denied)}
        own: dict[tuple[str, str], Kind] = {}
        for kind in listable_kinds(self._kube, others):
            if kind.plural not in _NOT_LISTED and (kind.group, kind.plural) not in done:
                own.setdefault((kind.group, kind.plural), kind)
        more = [kinds.NODES] if any(node.deleting for node in snapshot.nodes) else []
        more += [kinds.DEFINITIONS] if any(each.deleting for each in snapshot.definitions) else []
        bare = (Definition("", kind, has_conditions=False) for kind in (*own.values(), *more))
        parallel_map(self._list, [*bare, *snapshot.definitions])
        known = {
            kinds.NODES: {("", each.name): "" for each in snapshot.nodes},
            kinds.DEFINITIONS: {("", each.name): "" for each in snapshot.definitions},
        }
        objects = {kind: names for kind, names in known.items() if kind.plural not in snapshot.denied} | self._objects
        deletions = sorted(self._deletions.values(), key=lambda each: each.ref)
        unready = sorted((x for x in self._unready if x.owner not in self._speaking), key=lambda each: each.ref)
        return Inventory(objects, tuple(deletions), tuple(unready), self._denied, self._failed)

    def _list(self, definition: Definition) -> None:
        kind, kube = definition.kind, self._kube
        if definition.is_converted:
            kube = kube.until(kube.deadline.within(_FAILING_SECONDS))

        def look_into(raw: Json) -> None:
            self._unready.extend(filter(None, [Unready.parse(kind, raw)]))
            if verdicts_of(raw):
                self._speaking.add(raw["metadata"]["uid"])
            if kind.kind in ROUTE_KINDS:
                self.routes.extend(filter(None, [Route.parse(kind.kind, raw)]))

        try:
            if definition.has_conditions or kind.kind in ROUTE_KINDS:
                self._listed(kind, look_into, partial(kube.cached_items, kind.path()))
            else:
                self._listed(kind, lambda raw: None, partial(kube.items, kind.path(), metadata_only=True))
        except ServiceError as error:
            self._failed[kind] = str(error)
