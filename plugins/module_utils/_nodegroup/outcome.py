"""Turns a node group and its findings into a task's return value and warnings. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from .._core.errors import NodereadyError
from .._core.findings import ERROR, WARNING
from .._core.report import FindingResult, Report
from .._core.values import Json, given
from .plan.steps import group_result
from .spec.nodegroup import NodegroupSpec
from .spec.scaling import desired_size

if TYPE_CHECKING:
    from .._health.group_watch import GroupHealth


_ALWAYS_REPORTED = ("nodegroup_degraded", "stack_failed")
# EKS leaves these out when they are empty, but a playbook should be able to rely on them.
_ALWAYS: Mapping[str, Any] = {
    "labels": {},
    "taints": [],
    "tags": {},
    "instanceTypes": [],
    "remoteAccess": {},
    "launchTemplate": {},
    "diskSize": None,
}


@dataclass(frozen=True)
class GroupOutcome:
    """Holds what happened to one node group: its return value, whether it changed, and any error."""

    # Under the task's name. The result's nodegroup_name is that in EKS.
    spec: NodegroupSpec
    result: Json
    changed: bool = False
    error: NodereadyError | None = None
    # Valid, but not applied since another group's input was refused.
    held_back: bool = False
    # The EKS operations of its plan.
    operations: tuple[str, ...] = ()
    # The live groups that it was to delete for good.
    removed: tuple[Json, ...] = ()


def describe(group: Mapping[str, Any] | None, health: GroupHealth | None) -> Json:
    """Return the group's members in snake case, with the counts of its nodes if Kubernetes could be read."""
    facts = group_result({**_ALWAYS, **group}) if group else {}
    if settings := facts.get("template_settings"):
        access = settings.get("remote_access") or {}
        facts["disk_size"] = settings.get("root_volume", {}).get("size")
        facts["remote_access"] = given(
            ec2_ssh_key=access.get("ec2_ssh_key"), source_security_groups=access.get("source_sg")
        )
    if group is None or health is None or health.nodes is None:
        return {**facts, "nodes_checked": False}
    counts = {"desired": desired_size(group), "total": len(health.nodes), "ready": health.ready_nodes}
    return {**facts, "nodes_checked": True, "nodes": counts}


def findings_of(reports: Iterable[Report]) -> list[FindingResult]:
    """Return the reports' findings, errors first. Of two with the same code and object, the first is kept."""
    found: dict[tuple[str, str], FindingResult] = {}
    for finding in (finding for report in reports for finding in report.findings_result()):
        found.setdefault((finding["code"], finding["object"]), finding)
    return sorted(found.values(), key=lambda finding: finding["severity"] != "error")


def warnings_of(name: str, reports: Iterable[Report], health: GroupHealth | None, *, failed: bool) -> list[str]:
    """Return a group's warnings: those of its checks, and lasting health problems."""
    lines = [line for report in reports for line in report.warning_lines()]
    if health is None:
        return lines
    report = health.report
    if report.ready:
        return lines + report.warning_lines()
    # Nodes on their way give passing warnings, which are left to `findings`.
    lasting = [
        each
        for each in report.findings
        if each.code in _ALWAYS_REPORTED and (each.severity != ERROR or not failed) and each.key not in report.ignored
    ]
    lines += Report(findings=tuple(replace(each, severity=WARNING, causes=()) for each in lasting)).warning_lines()
    if report.permanently_failed and not failed and not lasting:
        lines.append(f"Node group {name} will not become ready by itself. {report.explain()}")
    return lines
