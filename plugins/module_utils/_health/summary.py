"""A report in words: the progress line and the task's message. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._core.findings import CONVERGING, Check, Finding
from .._core.report import Report
from .._core.text import counted, join_names
from .._kube.records import Node
from .snapshot import Snapshot

_NODE_CODES = ("no_nodes", "too_few_nodes", "nodes_not_ready")


def waiting_for(report: Report, nodes: Sequence[Node]) -> str:
    """Return the end of a progress line, such as ', waiting for aws-node', or '' if there is no cause to name.

    The first cause that is a fault, and not just something starting, is given in full.
    """
    roots = [finding for finding in report.errors if not finding.causes and finding.code not in _NODE_CODES]
    if not roots:
        return ", waiting for instances to join" if report.errors and not nodes else ""
    faults = (each.message for each in roots if each.grace != CONVERGING or not each.code.endswith("_not_ready"))
    fault = next(faults, "")
    return f", waiting for {join_names(map(_awaited, roots))}{f': {fault}' if fault else ''}"


def _awaited(finding: Finding) -> str:
    name = finding.object.rpartition("/")[2]
    return name if finding.code.endswith("_not_ready") else f"{name} ({finding.code})"


def progress_line(report: Report, snapshot: Snapshot) -> str:
    """Return one line on what the gate is waiting for. The report must have an error."""
    first = report.errors[0]
    if first.code in ("access_denied", "api_unavailable", "cluster_not_active"):
        return f"{first.object}: {first.message}"
    ready = sum(node.ready for node in snapshot.nodes)
    return f"{snapshot.cluster_name}: {ready}/{len(snapshot.nodes)} nodes Ready{waiting_for(report, snapshot.nodes)}"


def failure_message(report: Report, waited: float | None) -> str:
    """Return the failed task's message. `waited` is the seconds until the timeout, or None if there was none."""
    after = "" if waited is None else f" after {waited:.0f} s"
    return f"The cluster is not ready for an install{after}.\n{report.explain()}"


def success_message(report: Report, snapshot: Snapshot) -> str:
    """Return the message of a ready cluster, which also says what was not verified."""
    ready = sum(node.ready for node in snapshot.nodes)
    nodes = "nodes not seen" if "nodes" in snapshot.denied else f"{ready}/{counted(len(snapshot.nodes), 'node')} Ready"
    text = f"Ready: {nodes}"
    text += f", {counted(len(report.warnings), 'warning')}." if report.warnings else "."
    return text if report.verified else f"{text} Not verified. {unverified_reasons(report)}"


def unverified_reasons(report: Report) -> str:
    """Return sentences that name all that keeps a ready cluster from being verified."""
    open_findings = [
        f"{finding.code} ({finding.object}){' was ignored' if finding.key in report.ignored else ''}"
        for finding in report.findings
        if finding.undecided
    ]
    undecided = [f"Left open: {join_names(open_findings, 5)}."] if open_findings else []
    return " ".join([*undecided, *unchecked_lines(report)])


def unchecked_lines(report: Report) -> list[str]:
    """Return a line for each reason why something that bears on the install went unchecked."""
    return [f"Unchecked in {names}: {reason}" for reason, names in skipped_by_reason(report.gaps).items()]


def skipped_by_reason(checks: Iterable[Check]) -> dict[str, str]:
    """Return the names of the checks that were skipped, joined, by the reason."""
    names: dict[str, list[str]] = {}
    for check in checks:
        names.setdefault(check.skipped, []).append(check.name)
    return {reason: join_names(each, 20) for reason, each in names.items() if reason}
