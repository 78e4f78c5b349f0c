"""Asks the API server which kinds it serves."""

from __future__ import annotations

from collections.abc import Collection

from .._core.errors import ServiceError
from .._core.parallel import parallel_map
from .._core.values import Json
from . import kinds
from .client import KubeClient
from .kinds import Kind

_GROUP_SECONDS = 3.0
# Servers from 1.30 know the first form. Others answer in the second.
_AT_ONCE = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"}


def discover(kube: KubeClient) -> dict[str, list[Json]]:
    """Return the resources by API version, each group's preferred one first. A group that does not answer has none."""
    return _ask_each(kube, kube.get(kinds.GROUPS_PATH)["groups"])


def listable_kinds(kube: KubeClient, without: Collection[str]) -> list[Kind]:
    """Return the kinds that can be listed, preferred versions first, apart from those of the groups in `without`."""
    reply = kube.get(kinds.GROUPS_PATH, headers=_AT_ONCE)
    asked = _ask_each(kube, [group for group in reply.get("groups") or () if group["name"] not in without])
    found = [
        Kind(version, each["kind"], each["name"])
        for version, resources in asked.items()
        for each in resources
        if "list" in each["verbs"]
    ]
    return found + [
        Kind(f"{name}/{version['version']}", each["responseKind"]["kind"], each["resource"])
        for group in reply.get("items") or ()
        if (name := group["metadata"]["name"]) not in without
        for version in group.get("versions") or ()
        if version.get("freshness") != "Stale"
        for each in version.get("resources") or ()
        if "list" in (each.get("verbs") or ())
    ]


def _ask_each(kube: KubeClient, groups: list[Json]) -> dict[str, list[Json]]:
    def of_version(version: str) -> list[Json]:
        try:
            return kube.request("GET", kinds.api_path(version), timeout=_GROUP_SECONDS).get("resources") or []
        except ServiceError:
            return []

    versions = ["v1", *(each["groupVersion"] for group in groups for each in group["versions"])]
    return dict(zip(versions, parallel_map(of_version, versions), strict=True))
