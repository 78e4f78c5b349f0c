"""The doctor's verdict, and its words. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._core.report import Report
from .._core.text import counted, join_names
from .._health.snapshot import Snapshot
from .._health.summary import skipped_by_reason


@dataclass(frozen=True)
class Verdict:
    """Holds the report, and the objects that are too young to judge."""

    report: Report
    young: Sequence[str] = ()
    is_stopped: bool = False

    @property
    def left_open(self) -> list[str]:
        """The codes of the warnings that may or may not be faults, unless the user has ignored them."""
        return [each.code for each in self.report.warnings if each.undecided and each.key not in self.report.ignored]

    @property
    def is_healthy(self) -> bool:
        """Whether it runs and has no error, and nothing that bears on that went unseen or is in doubt."""
        return self.report.ready and not (self.is_stopped or self.young or self.left_open or self.report.gaps)

    def first_line(self, name: str, snapshot: Snapshot, target: str | None, *, upgrade_only: bool) -> str:
        """Return the verdict, and on the upgrade to `target`, with all that qualifies it."""
        report, roots = self.report, sum(not each.causes for each in self.report.errors)
        state = "is stopped" if self.is_stopped else "is healthy" if self.is_healthy else "shows no fault so far"
        if roots:
            lead = "is stopped, and has" if self.is_stopped else "has"
            state = f"{f'cannot go to {target} yet, for' if upgrade_only else lead} {counted(roots, 'root cause')}"
        elif target:
            is_there = snapshot.aws and snapshot.aws.cluster["version"] == target
            upgrade = f"runs {target} already" if is_there else f"can go to {target}"
            upgrade += ", one version at a time" * any(x.code == "upgrade_skips_version" for x in report.warnings)
            state = upgrade if upgrade_only else f"{state}, and {upgrade}"
        nodes = f"{sum(node.ready for node in snapshot.nodes)} of {counted(len(snapshot.nodes), 'node')} Ready."
        doubts = {
            "Too young to judge": self.young,
            "Left open": self.left_open,
            "Not checked": [each.name for each in report.checks if each.skipped],
            "Ignored": [code for code, _object in report.ignored],
        }
        said = (f"{lead}: {join_names(names, 5)}." for lead, names in doubts.items() if names)
        return " ".join([f"{name} {state}.", *([] if "nodes" in snapshot.denied else [nodes]), *said])

    def unchecked_lines(self) -> list[str]:
        """Return a line for each reason why checks were not made."""
        return [f"Not checked: {names}. {reason}" for reason, names in skipped_by_reason(self.report.checks).items()]
