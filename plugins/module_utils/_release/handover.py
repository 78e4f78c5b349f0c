"""Keeps helm from deleting an object that another release has taken over. It asks only its own record."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from .._chart.chart import ChartObject
from .._chart.manifests import Manifest
from .._chart.observe.history import History
from .._core.parallel import parallel_map
from .._kube.errors import KubeDenied
from .._kube.records import helm_release
from .install import drop_from_record
from .target import Target


@dataclass(frozen=True)
class Handover:
    """Holds a revision, and those of its objects that are now another release's."""

    history: History = field(default_factory=History)
    others: Sequence[Manifest] = ()

    @classmethod
    def read(cls, target: Target, ref: str, history: History, leaving: Sequence[Manifest]) -> Handover:
        """Ask who owns each object that is `leaving`."""

        def is_others(obj: ChartObject) -> bool:
            with suppress(KubeDenied):
                live = target.kube.find(obj.path) if obj.resource else None
                return live is not None and helm_release(live["metadata"]) not in ("", ref)
            return False

        objects = target.locate(leaving, ref.partition("/")[0])
        return cls(
            history, [x.manifest for x, is_so in zip(objects, parallel_map(is_others, objects), strict=True) if is_so]
        )

    @property
    def own(self) -> list[Manifest]:
        """The revision's other objects, and its hooks."""
        return [each for each in self.history.manifests if each not in self.others]

    def record(self, target: Target) -> None:
        """Take the objects of others out of the revision."""
        if self.others:
            drop_from_record(target.kube, self.history, self.others)
