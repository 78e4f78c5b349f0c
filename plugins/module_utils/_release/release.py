"""One release in a task: what is asked of it, what helm has stored, and its result so far."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .._chart.manifests import Manifest
from .._chart.observe.history import History
from .._chart.plain_objects import write_chart
from .._core.context import Context
from .._core.errors import InputError
from .._core.text import join_names
from .._core.values import Json
from .._core.writes import Clearance
from .._helm.record import upgrade_base
from .._helm.source import Source
from .._helm.spec import ReleaseSpec
from .render import Renderer, applied, crds_in, recorded_files
from .target import Target

# Stored format: how the description of a revision begins. The digests of its chart and its values follow.
DESCRIPTION = "nodeready.aws sha256:"


def not_gated() -> Json:
    """Return the gate's return values for a release that it has not looked at."""
    return {"ready": True, "verified": False, "nodes": {}, "checks": [], "findings": [], "suggested_nodegroups": []}


@dataclass
class Release:
    """Holds what installing, keeping and uninstalling a release share."""

    context: Context
    target: Target
    spec: ReleaseSpec
    history: History
    outcome: Json = field(default_factory=lambda: {"changed": False, **not_gated()})
    _base: History | None = None

    @cached_property
    def source(self) -> Source:
        """Its chart and values."""
        spec, target = self.spec, self.target
        chart = write_chart(spec, Path(tempfile.mkdtemp(dir=target.folder))) if spec.objects else None
        earlier = self.base.record.get("config") if spec.reuse_values and self.history.exists else None
        return Source(spec, target.helm, target.folder, earlier or {}, chart)

    @property
    def base(self) -> History:
        """The revision that an upgrade starts from, which is not the newest if that has failed."""
        if self.history.status == "deployed":
            return self.history
        if self._base is None or self._base.revisions != self.history.revisions:
            self._base = History.read(self.target.kube, self.spec.namespace, self.spec.name, upgrade_base)
        return self._base

    @cached_property
    def description(self) -> str:
        """That of a revision which is as the task wants it."""
        return DESCRIPTION + ":".join(self.source.digests())

    @property
    def is_current(self) -> bool:
        """Whether the newest revision is known to be as wanted, with no rendering. A post-renderer may have changed."""
        is_same = self.history.status == "deployed" and self.history.description == self.description
        return is_same and not self.spec.post_renderer

    @property
    def stored(self) -> list[Manifest]:
        """The objects and hooks of the newest revision, unless that was uninstalled."""
        return applied(self.spec, self.history.manifests) if self.history.exists else []

    @cached_property
    def stored_crds(self) -> list[Manifest]:
        """What the newest revision has in the chart's own crds/."""
        with suppress(InputError):
            return crds_in(recorded_files(self.history.record), self.spec.name) if self.history.exists else []
        return []

    def renderer(self) -> Renderer:
        """Return what renders the chart against the cluster as it is now."""
        return Renderer(self.target, self.spec, self.source, upgrade=self.history.exists)

    def done(self, verb: str) -> str:
        """Return the first sentence of the result's message."""
        return f"It would be {verb}." if self.context.check_mode else f"{verb.capitalize()}."

    def read_again(self) -> None:
        """Read what helm has stored after it has run, even if time is up."""
        kube = self.target.kube.until(self.context.deadline.for_undoing(10))
        before, self.history = self.history, History.read(kube, self.spec.namespace, self.spec.name)
        self.outcome["changed"] |= (before.revision, before.status) != (self.history.revision, self.history.status)

    def result(self) -> Json:
        """Return the release's return values as they stand."""
        spec, history = self.spec, self.history
        metadata = (history.record.get("chart") or {}).get("metadata") or {}
        names = {"name": spec.name, "namespace": spec.namespace}
        status = {
            **names,
            "revision": history.revision,
            "status": history.status,
            "chart": f"{metadata.get('name')}-{metadata.get('version')}",
            "app_version": metadata.get("appVersion", ""),
            "updated": (history.record.get("info") or {}).get("last_deployed", ""),
        }
        return {**self.outcome, **names, "status": status if history.secret else {}}


def accepted(clearance: Clearance) -> str:
    """Return a sentence, after a space, on the losses that the task has accepted, or ''."""
    lost = [name for _code, name in clearance.report.ignored]
    return f" As ignore accepts, {join_names(lost, 10)} goes with that." if lost else ""
