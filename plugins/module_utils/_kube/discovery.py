"""Asks the API server which kinds it serves."""

from __future__ import annotations

from collections.abc import Collection

from .._core.errors import ServiceError
from .._core.parallel import parallel_map
from .._core.values import Json
from . import kinds
from .client import KubeClient

_GROUP_SECONDS = 3.0


def discover(kube: KubeClient, without: Collection[str] = ()) -> dict[str, list[Json]]:
    """Return the resources by API version, each group's preferred one first. A group that does not answer has none.

    The groups in `without` are not asked.
    """

    def of_version(version: str) -> list[Json]:
        try:
            return kube.request("GET", kinds.api_path(version), timeout=_GROUP_SECONDS).get("resources") or []
        except ServiceError:
            return []

    groups = [group for group in kube.get(kinds.GROUPS_PATH)["groups"] if group["name"] not in without]
    versions = ["v1", *(each["groupVersion"] for group in groups for each in group["versions"])]
    return dict(zip(versions, parallel_map(of_version, versions), strict=True))
