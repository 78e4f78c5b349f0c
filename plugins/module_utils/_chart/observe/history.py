"""Reads the revisions that helm has stored of a release."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..._core.errors import InputError
from ..._core.secrets import remember_within
from ..._core.values import Json, timestamp
from ..._helm.record import Revision, latest, manifest_of, read_record, secret_name
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..manifests import Manifest, read_manifests


@dataclass(frozen=True)
class History:
    """Holds a release's revisions, with the Secret and the record of the newest. It is empty for no release."""

    revisions: tuple[Revision, ...] = ()
    secret: Json = field(default_factory=dict, repr=False)
    record: Json = field(default_factory=dict, repr=False)

    @classmethod
    def read(
        cls, kube: KubeClient, namespace: str, name: str, pick: Callable[[Iterable[Revision]], Revision | None] = latest
    ) -> History:
        """Return what is stored now, with the revision to `pick` in place of the newest. It needs only `list`."""
        path = kinds.SECRETS.path(namespace)
        revisions = kube.items(path, Revision.parse, labels=f"owner=helm,name={name}", metadata_only=True)
        last = pick(revisions)
        found = kube.items(path, dict, fields=f"metadata.name={secret_name(name, last.revision)}") if last else ()
        if not found:
            return cls()
        record = read_record(found[0])
        remember_within(record.get("config"))
        return cls(tuple(revisions), found[0], record)

    @property
    def revision(self) -> int:
        """The number of the newest revision, or 0."""
        return Revision.parse(self.secret).revision if self.secret else 0

    @property
    def status(self) -> str:
        """The status of the newest revision, or ''."""
        return Revision.parse(self.secret).status if self.secret else ""

    @property
    def exists(self) -> bool:
        """Whether the next `helm upgrade --install` is an upgrade."""
        return self.status not in ("", "uninstalled")

    @property
    def is_unfinished(self) -> bool:
        """Whether helm is at work on the newest revision, or was stopped at it."""
        return self.status.startswith("pending-") or self.status == "uninstalling"

    @property
    def description(self) -> str:
        """What helm wrote of the newest revision, which for a failed one is its error."""
        return str((self.record.get("info") or {}).get("description") or "")

    @property
    def first_deployed(self) -> float:
        """When the release was installed."""
        time = (self.record.get("info") or {}).get("first_deployed") or ""
        # Go writes up to nine decimals, and Python 3.10 reads six.
        return timestamp(re.sub(r"\.\d+", lambda found: f"{found[0]:0<7.7}", time))

    @property
    def labels(self) -> Json:
        """Those of the newest revision, which the next one inherits."""
        return self.secret.get("metadata", {}).get("labels") or {}

    @property
    def is_server_side(self) -> bool:
        """Whether Helm 4 applied the newest revision on the server."""
        return self.record.get("apply_method") == "ssa"

    @cached_property
    def manifests(self) -> tuple[Manifest, ...]:
        """The objects and hooks of the newest revision, or none if they cannot be read."""
        try:
            return read_manifests(manifest_of(self.record))
        except InputError:
            return ()
