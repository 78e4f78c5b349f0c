"""The node groups' preflight checks that need no cluster, made before one is created or upgraded for good. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from .._errors import InputError
from .._nodegroup.images import CUSTOM
from .._nodegroup.preflight.image import check_image_version
from .._nodegroup.preflight.labels import check_labels
from .._nodegroup.verdict import FAILED
from .._nodegroup.wanted import Wanted as WantedGroup
from .._readiness.findings import Check, Finding
from .._readiness.report import Ignore, build_report
from .._tags import map_change
from .plan import Json, Live


def refuse_doomed_groups(version: str | None, groups: list[WantedGroup], live: Live, ignore: Ignore) -> None:
    """Warnings are left to eks_nodegroups, which makes these checks again."""
    problems = []
    for group in groups:
        found = live.groups.get(group.name)
        if found and found["status"] not in (*FAILED, "DELETING"):
            findings = _before_updating(group, found, version)
        else:
            findings = _before_creating(group, version or (live.cluster or {}).get("version"))
        report = build_report([Check("preflight", tuple(findings))], [*group.ignore, *(ignore or ())])
        if not report.ready:
            problems.append(f"Node group {group.name} would fail, so nothing was changed.\n{report.explain()}")
    if problems:
        raise InputError("\n".join(problems))


def _before_creating(group: WantedGroup, cluster_version: str | None) -> Iterator[Finding]:
    # The launch template is not read here, and may name an image.
    custom = group.template is not None and group.ami_type in (None, CUSTOM)
    yield from check_labels(group.labels or (), custom_image=custom)
    if version := group.version or cluster_version:
        yield from check_image_version(group.ami_type, version)


def _before_updating(group: WantedGroup, found: Json, role_version: str | None) -> Iterator[Finding]:
    custom, old = found.get("amiType") == CUSTOM, found.get("labels") or {}
    labels = map_change(old, group.labels, purge=group.purge_labels).applied_to(old)
    version = None if custom else group.version or role_version
    if version and version != found.get("version"):
        yield from check_labels(labels)
        yield from check_image_version(found.get("amiType"), version)
    else:
        yield from check_labels((key for key in labels if key not in old), custom_image=custom)
