"""What all code beneath a module is given: its deadline, check mode, and a way to talk to the user."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from .wait import Deadline


@dataclass(frozen=True)
class Reporter:
    """Shows progress lines at once, and collects warnings and the IAM actions used for the result."""

    progress: Callable[[str], None] = lambda line: None
    # Shows the account, region and cluster that the task works on. None if nobody would see that.
    target: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    actions: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Context:
    """Carries a task's deadline, check mode and reporter. It holds no options: each task parses those into a spec."""

    deadline: Deadline
    check_mode: bool = False
    reporter: Reporter = field(default_factory=Reporter)
    # Whether --diff is on, for a diff that is too large or too private to return unasked.
    diff_mode: bool = False

    def warn(self, text: str) -> None:
        """Add a warning to the result, unless it is there already."""
        if text not in self.reporter.warnings:
            self.reporter.warnings.append(text)

    def progress(self, line: str) -> None:
        """Show a line while the task runs."""
        self.reporter.progress(line)
