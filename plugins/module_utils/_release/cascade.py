"""Follows what Kubernetes deletes along with an object: by its namespace, its definition and its owners. Pure."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .._chart.manifests import Manifest, mapping_at
from .._core.values import JsonView

# The API group, kind, namespace and name of an object.
Key = tuple[str, str, str, str]
_KEEP = "helm.sh/resource-policy"
_DEEPEST_OWNER = 16


@dataclass(frozen=True)
class Live:
    """Holds an object that exists, of which only the metadata may have been read."""

    api_version: str
    kind: str
    raw: JsonView = field(compare=False, repr=False)

    @property
    def metadata(self) -> JsonView:
        """Its metadata."""
        return mapping_at(self.raw, "metadata")

    @property
    def key(self) -> Key:
        """What identifies it. The namespace is '' for a kind that has none."""
        return self.api_version.rpartition("/")[0], self.kind, self.metadata.get("namespace", ""), self.metadata["name"]

    @property
    def ref(self) -> str:
        """The object as findings name it."""
        return "/".join(filter(None, self.key[1:]))


def key_of(manifest: Manifest, namespace: str) -> Key:
    """Return the key of one of a release's objects, as if its kind had a namespace."""
    return manifest.group, manifest.kind, manifest.metadata.get("namespace") or namespace, manifest.name


def has_keep_mark(metadata: JsonView) -> bool:
    """Return whether an object tells helm to leave it in place."""
    return mapping_at(metadata, "annotations").get(_KEEP) == "keep"


class KeySet:
    """Holds the keys of manifests, and finds a live object among them whether or not its kind has a namespace."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._keys = set(keys)
        self._keys |= {(group, kind, "", name) for group, kind, _namespace, name in self._keys}

    def __contains__(self, live: Live) -> bool:
        return live.key in self._keys


@dataclass(frozen=True)
class Cascade:
    """Tells which objects go when helm deletes some."""

    # Whether helm itself deletes an object.
    is_deleted: Callable[[Live], bool]
    # Whether an object is one of the release's, hooks included.
    is_listed: Callable[[Live], bool]
    # Takes an object and one of its ownerReferences, and returns that owner, or None if it cannot be had.
    owner: Callable[[Live, JsonView], Live | None]
    namespaces: frozenset[str] = frozenset()
    # The group and kind of each definition that goes.
    kinds: frozenset[tuple[str, str]] = frozenset()

    def goes(self, live: Live, depth: int = 0) -> bool:
        """Return whether the object goes. The garbage collector takes one only once all its owners have gone."""
        group, kind, namespace, _name = live.key
        if self.is_deleted(live) or namespace in self.namespaces or (group, kind) in self.kinds:
            return True
        return self._all_owners(live, depth, self.goes)

    def is_own(self, live: Live, depth: int = 0) -> bool:
        """Return whether the object is the release's, or exists only for objects that are."""
        return self.is_listed(live) or self._all_owners(live, depth, self.is_own)

    def _all_owners(self, live: Live, depth: int, holds: Callable[[Live, int], bool]) -> bool:
        references = live.metadata.get("ownerReferences") or ()
        owners = (self.owner(live, each) for each in references)
        return bool(references) and depth < _DEEPEST_OWNER and all(each and holds(each, depth + 1) for each in owners)
