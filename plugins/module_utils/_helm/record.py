"""Helm's record of a release: one Secret for each revision. Pure."""

from __future__ import annotations

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .._core.values import Json, JsonView, timestamp
from .._core.yaml_reader import documents

# What a Secret may hold.
MOST_RECORD_BYTES = 1024 * 1024
_MOST_UNPACKED_BYTES = 256 * 1024 * 1024
_MALFORMED = (AttributeError, KeyError, RecursionError, TypeError, ValueError)
_GZIP = 16 + zlib.MAX_WBITS


@dataclass(frozen=True, slots=True)
class Revision:
    """Holds the number and status of one revision of a release."""

    revision: int
    status: str
    # When it was made or, if it is being uninstalled, when that began.
    since: float = 0.0

    @classmethod
    def parse(cls, raw: JsonView) -> Revision:
        """Return the record of a release's Secret, of which only the metadata is read."""
        metadata = raw["metadata"]
        labels = metadata.get("labels") or {}
        revision, status, modified = (labels.get(key, "") for key in ("version", "status", "modifiedAt"))
        is_leaving = status == "uninstalling" and modified.isdecimal()
        return cls(
            revision=int(revision) if revision.isdecimal() else 0,
            status=status,
            since=int(modified) if is_leaving else timestamp(metadata.get("creationTimestamp")),
        )


@dataclass(frozen=True, slots=True)
class StoredObject:
    """Holds one object of a stored manifest."""

    api_version: str
    kind: str
    # The release's namespace where the manifest states none, also for a kind that has no namespace.
    namespace: str
    name: str
    content: JsonView = field(default_factory=dict, repr=False, compare=False)

    @property
    def ref(self) -> str:
        """'KIND/NAMESPACE/NAME', as a finding names an object of a namespace."""
        return f"{self.kind}/{self.namespace}/{self.name}"


@dataclass(frozen=True)
class StoredRelease:
    """Holds the revision against which helm works out the next upgrade."""

    revision: int
    objects: tuple[StoredObject, ...] = ()
    # Whether Helm 4 applied it on the server. An upgrade keeps to the method of the release.
    server_side: bool = False
    # False if helm cannot decode it either.
    readable: bool = True
    # False if its manifest is beyond what is read here, so that `objects` is empty.
    complete: bool = True

    @classmethod
    def parse(cls, secret: JsonView) -> StoredRelease:
        """Return what a release's Secret says of its manifest."""
        revision = Revision.parse(secret).revision
        try:
            record = _unpacked(secret)
            manifest, server_side = record.get("manifest") or "", record.get("apply_method") == "ssa"
        except (*_MALFORMED, zlib.error):
            return cls(revision, readable=False, complete=False)
        try:
            listed = (document for _line, document in documents(manifest))
            return cls(revision, tuple(_stored_objects(listed, secret["metadata"]["namespace"])), server_side)
        except _MALFORMED:
            return cls(revision, server_side=server_side, complete=False)


def _unpacked(secret: JsonView) -> Json:
    """Decode a release's Secret: base64 twice, gzip, and JSON with the manifest as YAML in it."""
    packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
    return {**json.loads(zlib.decompressobj(_GZIP).decompress(packed, _MOST_UNPACKED_BYTES))}


def read_record(secret: JsonView) -> Json:
    """Return helm's whole record of a revision, which is empty if it cannot be decoded."""
    try:
        return _unpacked(secret)
    except (*_MALFORMED, zlib.error):
        return {}


def manifest_of(record: JsonView) -> str:
    """Return the objects and hooks of a record, or of a dry-run's output, as `helm template` would print them."""
    hooks = (f"\n---\n# Source: {hook.get('path')}\n{hook.get('manifest')}" for hook in record.get("hooks") or ())
    return "".join([record.get("manifest") or "", *hooks])


def as_failed(secret: JsonView, description: str) -> Json:
    """Return the merge patch that makes a revision failed, as helm does when it is stopped."""
    record = _unpacked(secret)
    record["info"].update(status="failed", description=description)
    return _patch(secret, record, labels={"status": "failed"})


def with_manifest(secret: JsonView, manifest: str) -> Json:
    """Return the merge patch that gives a revision another manifest."""
    return _patch(secret, {**_unpacked(secret), "manifest": manifest})


def _patch(secret: JsonView, record: Json, **metadata: object) -> Json:
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(record).encode()))).decode()
    return {
        "metadata": {**metadata, "resourceVersion": secret["metadata"]["resourceVersion"]},
        "data": {"release": packed},
    }


def _stored_objects(listed: Iterable[Any], namespace: str) -> Iterator[StoredObject]:
    for raw in filter(None, listed):
        if "items" in raw and str(raw.get("kind")).endswith("List"):
            yield from _stored_objects(raw["items"] or (), namespace)
            continue
        metadata = raw.get("metadata") or {}
        yield StoredObject(
            raw["apiVersion"], raw["kind"], metadata.get("namespace") or namespace, metadata.get("name", ""), raw
        )


def secret_name(release: str, revision: int) -> str:
    """Return the name of the Secret that holds one revision."""
    return f"sh.helm.release.v1.{release}.v{revision}"


def latest(revisions: Iterable[Revision]) -> Revision | None:
    """Return the newest revision, or None."""
    return max(revisions, key=lambda each: each.revision, default=None)


def upgrade_base(revisions: Iterable[Revision]) -> Revision | None:
    """Return the revision that an upgrade starts from: the newest deployed one, or else the newest if it failed.

    None means that `helm upgrade --install` installs, or that it refuses.
    """
    revisions = list(revisions)
    last = latest(revisions)
    if last is None or last.status == "uninstalled":
        return None
    deployed = latest(each for each in revisions if each.status == "deployed")
    return deployed or (last if last.status in ("failed", "superseded") else None)


def record_bytes(content: bytes) -> int:
    """Return how much of a Secret this content takes, once helm has compressed and encoded it."""
    return len(zlib.compress(content, 9)) * 4 // 3
