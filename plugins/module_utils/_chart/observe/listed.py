"""Finds the releases that a list has held."""

from __future__ import annotations

from collections.abc import Collection

from ..._core.values import JsonView
from ..._helm.record import Revision
from ..._kube import kinds
from ..._kube.client import KubeClient

# Stored format: the label of a revision that holds the name of the list which its release is in.
LISTED_LABEL = "nodeready.aws/list"


def left_the_list(kube: KubeClient, name: str, listed: Collection[str]) -> list[str]:
    """Return 'NAMESPACE/NAME' of each release that has the list's label, and is installed but no longer `listed`."""

    def revision(raw: JsonView) -> tuple[int, str, bool]:
        labels = raw["metadata"]["labels"]
        is_held = labels.get(LISTED_LABEL) == name and labels.get("status") != "uninstalled"
        return Revision.parse(raw).revision, f"{raw['metadata']['namespace']}/{labels.get('name')}", is_held

    found = kube.items(kinds.SECRETS.path(), revision, labels="owner=helm,status!=superseded", metadata_only=True)
    newest = {release: is_held for _number, release, is_held in sorted(found)}
    return sorted(release for release, is_held in newest.items() if is_held and release not in listed)
