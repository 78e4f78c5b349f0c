"""Explains a release whose latest revision has failed, whoever ran helm."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._chart.observe.history import History
from .._chart.observe.progress import ProgressReader
from .._core.errors import ServiceError
from .._core.findings import WARNING, Finding
from .._core.text import one_line, sentence
from .._health.options import GateOptions
from .._health.snapshot import Snapshot
from .._helm.record import latest
from .._kube.client import KubeClient

CODES = {
    "release_failed": """
        A warning, without manifests: the latest revision of `release_name` has failed. It gives helm's own error, and
        `release_failing` beside it gives the pod or hook that is at fault, if that is still there.
    """,
}


def explain_failed_release(kube: KubeClient, snapshot: Snapshot, options: GateOptions) -> list[Finding]:
    """Return warnings that say why the latest revision failed. With manifests, the next one is what is judged."""
    last = latest(snapshot.release.revisions)
    if options.has_manifests or last is None or last.status != "failed":
        return []
    with suppress(ServiceError):
        history = History.read(kube, options.namespace, options.release_name)
        reader = ProgressReader(
            kube, history.manifests, options.namespace, "upgrade" if last.revision > 1 else "install"
        )
        causes = reader.findings_now(only_unready=False)[1]
        said = sentence(one_line(reader.redactor()[0](history.description)))
        failed = Finding(
            "release_failed",
            WARNING,
            f"Release/{options.namespace}/{options.release_name}",
            f"Revision {last.revision} has failed: {said}",
            "Remove the cause, and upgrade again. Pass manifests to have that upgrade judged.",
        )
        return [*(replace(each, severity=WARNING, undecided=True) for each in causes), failed]
    return []
