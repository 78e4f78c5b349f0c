"""The gate: the cluster's own checks, and those of a chart if there is one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._core.context import Context
from .._core.findings import Finding
from .._core.values import Json
from .._health.loop import await_ready
from .._health.observe.observer import Observer
from .._health.options import GateOptions
from .._health.snapshot import Snapshot
from .manifests import Manifest
from .observe.chart_dry_run import ChartManifests
from .observe.images import ImageReader


def await_gate(
    context: Context,
    observer: Observer,
    options: GateOptions,
    manifests: Sequence[Manifest],
    *,
    images: ImageReader | None = None,
    explain: Callable[[Snapshot], Sequence[Finding]] = lambda snapshot: (),
) -> Json:
    """Return and raise as `await_ready` does. `images` holds what earlier gates have learnt from registries."""
    chart = ChartManifests(manifests, options, observer, images) if manifests else None
    return await_ready(context, observer, options, chart, explain)
