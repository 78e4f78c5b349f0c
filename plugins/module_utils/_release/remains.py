"""What uninstalling a release leaves in the cluster."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from .._chart.chart import CRD, Chart
from .._chart.manifests import Manifest, mapping_at
from .._chart.pod_templates import claim_templates
from .._core.errors import InputError
from .._core.values import JsonView
from .._kube import kinds
from .._kube.client import KubeClient
from .cascade import has_keep_mark
from .render import crds_in, recorded_files


def is_kept(manifest: Manifest) -> bool:
    """Return whether helm leaves the object in place when it uninstalls."""
    return has_keep_mark(manifest.metadata) or bool(manifest.hooks)


def kept_claims(kube: KubeClient, manifests: Sequence[Manifest], namespace: str) -> list[str]:
    """Name the claims that stay, with their volumes: those that StatefulSets made, and those marked to be kept."""
    chart = Chart.of(manifests, {}, namespace)
    patterns = [
        (obj.namespace, re.escape(obj.name)) for obj in chart.all_of("PersistentVolumeClaim") if is_kept(obj.manifest)
    ]
    for obj in chart.all_of("StatefulSet"):
        if mapping_at(obj.content, "spec", "persistentVolumeClaimRetentionPolicy").get("whenDeleted") != "Delete":
            names = (mapping_at(each, "metadata").get("name") for each in claim_templates(obj))
            patterns += [(obj.namespace, re.escape(f"{name}-{obj.name}-") + r"\d+") for name in names]
    return [
        f"{place}/{name}"
        for place in sorted({each[0] for each in patterns})
        for name in kube.items(kinds.CLAIMS.path(place), lambda raw: str(raw["metadata"]["name"]), metadata_only=True)
        if any(place == where and re.fullmatch(pattern, name) for where, pattern in patterns)
    ]


def kept_definitions(record: JsonView, manifests: Sequence[Manifest]) -> list[str]:
    """Name the definitions that stay: those marked to be kept, and those from the chart's own crds/."""
    found = [each for each in manifests if is_kept(each)]
    with suppress(InputError):
        found += crds_in(recorded_files(record), "")
    return sorted({each.name for each in found if each.kind == CRD})
