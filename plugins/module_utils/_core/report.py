"""Turns checks into a verdict: it links causes, sets ignored findings aside, and puts root causes first. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

from .findings import ERROR, WARNING, Check, Finding, Severity
from .text import counted, join_names

Key = tuple[str, str]
Ignore = Sequence[Mapping[str, str | None]] | None

_MOST_PER_CODE = 10


class CauseResult(TypedDict):
    """An entry of a finding's `caused_by`."""

    code: str
    object: str


class FindingResult(CauseResult):
    """An entry of a task's `findings`."""

    severity: Severity
    message: str
    remedy: str
    caused_by: list[CauseResult]
    ignored: bool
    # The name of the check that reported it, or ''.
    check: str


class CheckResult(TypedDict):
    """An entry of a task's `checks`."""

    name: str
    status: Literal["passed", "failed", "skipped"]
    # Why it was skipped.
    reason: str


@dataclass(frozen=True)
class Report:
    """Holds the verdict on a set of checks, and words it for the result and for the user."""

    checks: tuple[Check, ...] = ()
    # With their final severity, errors first, each after its causes.
    findings: tuple[Finding, ...] = ()
    ignored: frozenset[Key] = frozenset()
    # The errors that no amount of waiting will clear.
    permanent: frozenset[Key] = frozenset()

    @property
    def errors(self) -> list[Finding]:
        """The findings that fail the task. An ignored one is never among them."""
        return [finding for finding in self.findings if finding.severity == ERROR]

    @property
    def warnings(self) -> list[Finding]:
        """The findings that do not fail the task, ignored errors included."""
        return [finding for finding in self.findings if finding.severity == WARNING]

    @property
    def ready(self) -> bool:
        """Whether no error is left."""
        return not self.errors

    @property
    def permanently_failed(self) -> bool:
        """Whether there is an error that waiting will not clear."""
        return bool(self.permanent)

    @property
    def verified(self) -> bool:
        """Whether it is ready, and nothing that bears on the install was skipped, ignored or left undecided."""
        return self.ready and not any(finding.undecided for finding in self.findings) and not self.gaps

    @property
    def gaps(self) -> list[Check]:
        """The checks that were skipped, in part or whole, and that bear on the install."""
        return [check for check in self.checks if check.skipped and check.bears_on_install]

    def findings_result(self) -> list[FindingResult]:
        """Return the task's `findings`. Beyond ten of a code, one entry stands for the rest."""
        listed = [(finding, check.name) for check in reversed(self.checks) for finding in check.findings]
        # The entry that stands for others has an object of its own, so its code decides.
        checks = {key: name for finding, name in listed for key in (finding.code, finding.key)}
        return [
            {
                "code": finding.code,
                "severity": finding.severity,
                "object": finding.object,
                "message": finding.message,
                "remedy": finding.remedy,
                "caused_by": [{"code": cause.code, "object": cause.object} for cause in finding.causes],
                "ignored": finding.key in self.ignored,
                "check": checks.get(finding.key, checks.get(finding.code, "")),
            }
            for finding in _grouped(self.findings, self.ignored)
        ]

    def checks_result(self) -> list[CheckResult]:
        """Return the task's `checks`: each one's name, whether it passed, failed or was skipped, and why skipped."""
        failing = {finding.key for finding in self.errors}

        def status(check: Check) -> Literal["passed", "failed", "skipped"]:
            if any(finding.key in failing for finding in check.findings):
                return "failed"
            return "skipped" if check.skipped else "passed"

        return [{"name": check.name, "status": status(check), "reason": check.skipped} for check in self.checks]

    def explain(self) -> str:
        """Return the errors as text: each root cause with its fix, then the errors that follow from them."""
        errors = _grouped(self.errors)
        lines = [f"{_line(root)}\n  Fix: {root.remedy}" for root in errors if not root.causes]
        effects = [f"  - {_line(effect)}" for effect in errors if effect.causes]
        return "\n".join([*lines, "As a result:", *effects] if effects else lines)

    def warning_lines(self) -> list[str]:
        """Return a line for each warning that is neither ignored nor the effect of another finding."""
        news = [each for each in self.warnings if not each.causes and each.key not in self.ignored]
        return [f"{_line(each)} Fix: {each.remedy}" for each in _grouped(news)]


def _line(finding: Finding) -> str:
    return f"[{finding.code}] {finding.object}: {finding.message}"


def _merged(findings: Sequence[Finding], apart: Collection[Key]) -> list[Finding]:
    """Return one finding for each common cause, which names the other objects. Those in `apart` stay as they are."""
    alike: dict[object, list[Finding]] = {}
    for each in findings:
        shared = each.code, each.severity, each.common, each.remedy, tuple(cause.key for cause in each.causes)
        alike.setdefault(shared if each.common and each.key not in apart else each.key, []).append(each)
    return [
        replace(first, message=f"{first.message} The same holds for {join_names((x.object for x in rest), 10)}.")
        if rest
        else first
        for first, *rest in alike.values()
    ]


def _grouped(findings: Sequence[Finding], ignored: Collection[Key] = ()) -> list[Finding]:
    """Return at most a few findings of each code, then one that stands for the rest. Errors come first."""
    seen: Counter[tuple[str, str]] = Counter()
    listed: list[Finding] = []
    rest: dict[tuple[str, str], list[Finding]] = {}
    causes = {cause.key for finding in findings for cause in finding.causes}
    for finding in _merged(findings, {*causes, *ignored}):
        kind = finding.code, finding.severity
        seen[kind] += 1
        if seen[kind] <= _MOST_PER_CODE or finding.key in causes:
            listed.append(finding)
        else:
            rest.setdefault(kind, []).append(finding)
    for alike in rest.values():
        message = f"The same holds for {join_names(each.object for each in alike)}."
        listed.append(replace(alike[0], object=counted(len(alike), "more object"), message=message))
    return sorted(listed, key=lambda finding: finding.severity != ERROR)


@dataclass
class Ages:
    """Tracks how long each finding has lasted over consecutive polls."""

    _since: dict[tuple[Key, float], float] = field(default_factory=dict)

    def update(self, checks: Iterable[Check], now: float) -> dict[Key, float]:
        """Record one poll's findings, and return the age of each in seconds. One that has gone is forgotten."""
        # A finding whose grace changes is a new state of affairs, and its time starts again.
        standing = {(finding.key, finding.grace) for finding in _collect(checks).values()}
        self._since = {each: self._since.get(each, now) for each in standing}
        return {key: now - since for (key, _grace), since in self._since.items()}


def build_report(checks: Iterable[Check], ignore: Ignore = None, ages: Mapping[Key, float] | None = None) -> Report:
    """Return the verdict on these checks. `ages` holds the seconds for which each finding has lasted.

    A finding is ignored if `ignore` names it or all its causes. The causes of an error are errors. An error is
    permanent once it is older than its grace, or has a permanent cause.
    """
    checks = tuple(checks)
    ordered = _causes_first(_collect(checks))
    ignored: set[Key] = set()
    for finding in ordered:
        if is_accepted(finding, ignore) or (finding.causes and all(cause.key in ignored for cause in finding.causes)):
            ignored.add(finding.key)
    errors: set[Key] = set()
    for finding in reversed(ordered):
        if finding.key not in ignored and (finding.severity == ERROR or finding.key in errors):
            errors |= {finding.key, *(cause.key for cause in finding.causes)} - ignored
    permanent: set[Key] = set()
    for finding in ordered:
        overdue = not finding.causes and (ages or {}).get(finding.key, 0.0) >= finding.grace
        if finding.key in errors and (overdue or any(cause.key in permanent for cause in finding.causes)):
            permanent.add(finding.key)
    final = [
        replace(
            finding,
            severity=ERROR if finding.key in errors else WARNING,
            undecided=finding.undecided or (finding.key in ignored and finding.severity == ERROR),
        )
        for finding in ordered
    ]
    final.sort(
        key=lambda each: (each.key not in errors, bool(each.causes), not each.causes and each.key not in permanent)
    )
    return Report(checks, tuple(final), frozenset(ignored), frozenset(permanent))


def _collect(checks: Iterable[Check]) -> dict[Key, Finding]:
    """Return the gravest finding for each code and object. A cause that no check lists is added."""
    found: dict[Key, Finding] = {}
    for finding in (finding for check in checks for finding in check.findings):
        if finding.key not in found or (finding.severity == ERROR and found[finding.key].severity != ERROR):
            found[finding.key] = finding
    unlisted = [cause for finding in found.values() for cause in finding.causes]
    while unlisted:
        cause = unlisted.pop()
        if cause.key not in found:
            found[cause.key] = cause
            unlisted += cause.causes
    return found


def _causes_first(found: Mapping[Key, Finding]) -> list[Finding]:
    """Return the findings with each after its causes. A link that would close a loop is dropped."""
    placed: dict[Key, Finding] = {}

    def place(key: Key, path: frozenset[Key]) -> None:
        if key in placed:
            return
        links = [cause for cause in dict.fromkeys(each.key for each in found[key].causes) if cause not in path]
        for cause in links:
            place(cause, path | {cause})
        placed[key] = replace(found[key], causes=tuple(placed[cause] for cause in links))

    for key in found:
        place(key, frozenset({key}))
    return list(placed.values())


def is_accepted(finding: Finding, ignore: Ignore) -> bool:
    """Return whether `ignore` names the finding's code, and either no object or the end of its object's name."""
    for entry in ignore or ():
        code, wanted = ((entry.get(name) or "").strip().lower() for name in ("code", "object"))
        if code == finding.code and (not wanted or f"/{finding.object.lower()}".endswith(f"/{wanted}")):
            return True
    return False
