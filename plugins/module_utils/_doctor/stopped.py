"""Tells what follows from a stop from what is wrong besides. Pure."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._aws.held_sizes import is_stopped
from .._core.findings import Check, Finding
from .._health.snapshot import Snapshot

_FOR_LACK_OF_NODES = ("no_nodes", "too_few_nodes", "no_schedulable_nodes", "unschedulable")


def is_cluster_stopped(snapshot: Snapshot) -> bool:
    """Return whether a stop holds every managed group at zero. A group that has failed cannot be stopped."""
    groups = [each for each in (snapshot.aws.groups.values() if snapshot.aws else ()) if "FAILED" not in each["status"]]
    return bool(groups) and all(map(is_stopped, groups))


def besides_the_stop(checks: Iterable[Check]) -> list[Check]:
    """Return the checks without the findings that only say that there are no nodes, or follow from that."""
    return [replace(check, findings=tuple(x for x in check.findings if not _follows(x))) for check in checks]


def _follows(finding: Finding) -> bool:
    return finding.code in _FOR_LACK_OF_NODES or (bool(finding.causes) and all(map(_follows, finding.causes)))
