"""Reads objects of any kind that the cluster serves."""

from __future__ import annotations

from functools import cached_property, partial
from math import inf

from .._core.cache import Cache
from .._core.parallel import parallel_map
from .._core.values import Json, JsonView
from .._kube.client import KubeClient
from .._kube.discovery import discover
from .._kube.kinds import Kind
from .cascade import Key, Live


class LiveObjects:
    """Reads each object at most once. Safe to share between threads."""

    def __init__(self, kube: KubeClient) -> None:
        self._kube, self._cache = kube, Cache(kube.deadline.clock)

    @cached_property
    def _served(self) -> dict[tuple[str, str], tuple[Kind, Json]]:
        """By group and kind: the preferred version, and what discovery says of it."""
        found: dict[tuple[str, str], tuple[Kind, Json]] = {}
        for version, resources in discover(self._kube).items():
            for each in (each for each in resources if "/" not in each["name"]):
                found.setdefault(
                    (version.rpartition("/")[0], each["kind"]), (Kind(version, each["kind"], each["name"]), each)
                )
        return found

    def forget(self) -> None:
        """Read each object anew when it is next asked for."""
        self._cache.clear()

    def serves(self, kind: Kind) -> bool:
        """Return whether the cluster has this kind."""
        return (kind.api_version.rpartition("/")[0], kind.kind) in self._served

    def find(self, key: Key) -> Live | None:
        """Return the object, or None if it or its kind does not exist."""
        group, name_of_kind, namespace, name = key
        if (group, name_of_kind) not in self._served:
            return None
        kind, resource = self._served[group, name_of_kind]
        path = kind.path(namespace if resource["namespaced"] else "", name)
        raw = self._cache.get(path, inf, lambda: self._kube.find(path))
        return Live(kind.api_version, kind.kind, raw) if raw else None

    def owner(self, live: Live, reference: JsonView) -> Live | None:
        """Return the object that one of `live`'s ownerReferences names, or None if it is gone."""
        found = self.find(
            (reference["apiVersion"].rpartition("/")[0], reference["kind"], live.key[2], reference["name"])
        )
        return found if found and found.metadata["uid"] == reference["uid"] else None

    def of_kind(self, kind: Kind, namespace: str = "", *, whole: bool = False) -> list[Live]:
        """Return the objects of a kind that are not being deleted already."""
        parse = partial(Live, kind.api_version, kind.kind)
        listed = self._kube.items(kind.path(namespace), parse, metadata_only=not whole)
        return [each for each in listed if "deletionTimestamp" not in each.metadata]

    def in_namespace(self, namespace: str) -> list[Live]:
        """Return all that deleting the namespace would delete, apart from events."""
        kinds_there = [
            kind
            for kind, resource in self._served.values()
            if resource["namespaced"] and {"list", "delete"} <= set(resource["verbs"]) and kind.kind != "Event"
        ]
        return [
            each for found in parallel_map(lambda kind: self.of_kind(kind, namespace), kinds_there) for each in found
        ]
