"""The Ready counts from before a roll, kept in the cluster until a run has seen the workloads come back."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Mapping
from typing import NamedTuple

from ..._core.values import Json, timestamp
from ..._core.writes import as_named
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.errors import KubeDenied, KubeError
from ..._kube.records import SYSTEM_NAMESPACE
from ..replace.ready_counts import parse_counts
from ..writes import MARK_NODES

# Stored format: a ConfigMap in kube-system with this label. Its data are `nodegroup` and `ready-before`, which is JSON.
# A killed run may leave two for one group, of which the newer counts.
ROLL_LABEL = "nodeready.aws/roll"
# After this long, a workload that is short says nothing about the roll.
_VALID_SECONDS = 24 * 3600


class RollRecord(NamedTuple):
    """The Ready pods that each workload had, by 'KIND/NAMESPACE/NAME'. An expired record has none."""

    group: str
    counts: dict[str, int]

    @classmethod
    def parse(cls, raw: Json) -> RollRecord:
        """Read one of the ConfigMaps."""
        data, age = raw.get("data") or {}, time.time() - timestamp(raw["metadata"]["creationTimestamp"])
        return cls(data.get("nodegroup", ""), parse_counts(data.get("ready-before")) if age < _VALID_SECONDS else {})


def read_records(kube: KubeClient) -> dict[str, dict[str, int]]:
    """Return the newest counts of each node group. A caller that may not list them cannot have stored any."""
    try:
        return dict(map(RollRecord.parse, _oldest_first(kube)))
    except KubeDenied:
        return {}


def store_record(kube: KubeClient, group: str, counts: Mapping[str, int]) -> None:
    """Store the counts in place of any earlier ones, which stay until these are there.

    The record is a new object, since its age is that of the object.
    """
    spare, current = _names(kube, group)
    metadata = {"name": spare, "labels": {ROLL_LABEL: "true"}}
    data = {"nodegroup": group, "ready-before": json.dumps(counts, sort_keys=True)}
    _delete(kube, spare)  # Even if there is none: a caller that could never delete a record must not store one.
    record = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    kube.request("POST", kinds.CONFIG_MAPS.path(SYSTEM_NAMESPACE), record)
    _delete(kube, current)


def delete_record(kube: KubeClient, group: str) -> None:
    """Delete the group's record, if it has one."""
    for name in _names(kube, group):
        _delete(kube, name)


def _oldest_first(kube: KubeClient) -> list[Json]:
    records = kube.items(kinds.CONFIG_MAPS.path(SYSTEM_NAMESPACE), dict, labels=ROLL_LABEL)
    return sorted(records, key=lambda raw: timestamp(raw["metadata"]["creationTimestamp"]))


def _names(kube: KubeClient, group: str) -> list[str]:
    """Return the two names that a group's records take in turn, with that of its newest record last."""
    # A group's name may hold capitals and underscores, which a ConfigMap's may not.
    name = f"nodeready-roll-{hashlib.sha256(group.encode()).hexdigest()[:10]}"
    order = {raw["metadata"]["name"]: index for index, raw in enumerate(_oldest_first(kube))}
    return sorted((name, f"{name}-2"), key=lambda each: order.get(each, -1))


def _delete(kube: KubeClient, name: str) -> None:
    try:
        with as_named(MARK_NODES).sending():
            kube.request("DELETE", kinds.CONFIG_MAPS.path(SYSTEM_NAMESPACE, name))
    except KubeError as error:
        if error.status != 404:
            raise
