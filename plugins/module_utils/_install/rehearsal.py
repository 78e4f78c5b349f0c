"""The gate's way in: an install played through without storing anything."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._kube.client import KubeClient
from .._parallel import start_each
from .._readiness.findings import Check
from .._readiness.snapshot import Snapshot, Wanted
from .._readiness.webhooks import Probed
from .judge import Install
from .manifests import Manifest
from .reader import read_facts
from .redaction import Redactor
from .sender import send_trial
from .trials import Reply


class Rehearsal:
    """Reads the cluster and starts the dry-runs, which go on in the background."""

    def __init__(self, kube: KubeClient, snapshot: Snapshot, wanted: Wanted, manifests: Sequence[Manifest]) -> None:
        self._install = Install(read_facts(kube, snapshot, wanted, manifests))
        self.futures = start_each(partial(send_trial, kube, Redactor(manifests)), self._install.trials)
        self._replies: list[Reply | None] = [None] * len(self.futures)
        self._judged: tuple[Sequence[Check], list[Check]] | None = None

    def collect(self) -> Probed:
        """Takes in the replies that have come, for `checks` and for the gate's judgement of webhooks."""
        self._replies = [future.result() if future.done() else None for future in self.futures]
        self._judged = None
        return [(trial.probe, reply) for trial, reply in zip(self._install.trials, self._replies, strict=True)]

    def checks(self, cluster_checks: Sequence[Check]) -> list[Check]:
        if self._judged is None or self._judged[0] != cluster_checks:
            self._judged = cluster_checks, self._install.checks(self._replies, cluster_checks)
        return self._judged[1]
