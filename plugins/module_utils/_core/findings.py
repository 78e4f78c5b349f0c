"""Findings, and the checks that report them. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

Severity = Literal["error", "warning"]
ERROR: Severity = "error"
WARNING: Severity = "warning"

# How long a finding may stand before waiting is pointless, in seconds.
PERMANENT = 0.0
# docs/maintainers/architecture.md gives the source of each.
# For what propagates within seconds, such as an endpoint or an access entry.
SHORT_GRACE = 20.0
# For what ends when Kubernetes notices a lost node, or when an ending pod has given up its room and its address.
NODE_GRACE = 60.0
CONVERGING = inf


@dataclass(frozen=True)
class Finding:
    """Describes one problem with one object: its code, how grave it is, and how to fix it."""

    code: str
    severity: Severity
    # 'KIND/NAME' or 'KIND/NAMESPACE/NAME'.
    object: str
    message: str
    remedy: str
    grace: float = CONVERGING
    # With causes, they alone decide whether to keep waiting, and the causes of an error are errors.
    causes: tuple[Finding, ...] = ()
    # A warning that leaves the install's fate open, so that the verdict is not `verified`.
    undecided: bool = False
    # The cause in words that name no object. Findings that share it, a code and a remedy are shown as one.
    common: str = ""
    # For code, which never reads the message: which case of its code this is, and the workloads that it tells of.
    reason: str = ""
    subjects: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str, str]:
        """The code and the object, which identify a finding from one poll to the next."""
        return self.code, self.object

    def because(self, causes: Iterable[Finding]) -> Finding:
        """Return a copy that also has these causes."""
        return replace(self, causes=(*self.causes, *causes))


@dataclass(frozen=True)
class Check:
    """Holds the outcome of one named check: its findings, and the reason if it was skipped."""

    name: str
    findings: tuple[Finding, ...] = ()
    # Why it was not made, or not in full.
    skipped: str = ""
    # False where skipping it takes nothing from what the verdict says about the install.
    bears_on_install: bool = True
    # Entries for eks_nodegroups that would make it pass.
    suggested: tuple[Mapping[str, object], ...] = ()

    @classmethod
    def of(cls, name: str, findings: Iterable[Finding]) -> Check:
        """Return a check that ran in full and has these findings."""
        return cls(name, tuple(findings))
