"""A module's options and action, and the one boundary where an error becomes a failed result."""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from .codes import unknown_codes
from .context import Context, Reporter
from .diffs import in_cluster
from .errors import InputError, NodereadyError, as_failure
from .interrupts import Interrupts
from .options import valid_options, without_no_log
from .secrets import scrub, scrubbed
from .text import one_line
from .values import Json, JsonView, as_text
from .wait import Deadline

_DEFAULT_SECONDS = 120
_GC_THRESHOLD = 100_000


class Progress(Protocol):
    """Shows what a running task says."""

    def target(self, text: str) -> None:
        """Show what the task works on. This comes before any line."""

    def line(self, text: str) -> None:
        """Show one line of progress."""


@dataclass(frozen=True)
class Task:
    """Holds a module's options and action, so that it can run as a module or in the controller's worker."""

    # Its argument spec.
    options: Json
    # Takes the validated options and returns the result, with `changed` if it wrote. It raises to fail.
    action: Callable[[Json, Context], Json]
    required_by: Mapping[str, str] = field(default_factory=dict)
    # The keys of the result whose purpose is to carry a secret. All else is scrubbed.
    verbatim: tuple[str, ...] = ()
    # Takes the arguments and why they were refused, and returns the keys that the result still has.
    unchecked: Callable[[JsonView, NodereadyError], Json] = lambda arguments, error: {}

    def read(self, arguments: JsonView) -> Json:
        """Return the validated options, with their secrets marked. Raise InputError."""
        return valid_options(arguments, self.options, self.required_by)

    def refusal(self, arguments: JsonView, error: NodereadyError) -> Json:
        """Return the result of a task that was refused before it began. It does not repeat the arguments."""
        result = {**error.result, **self.unchecked(arguments, error), "msg": str(error)}
        return {"changed": False, "failed": True, **scrubbed(result)}

    def run(
        self, params: Json, interrupts: Interrupts, progress: Progress | None, *, check_mode: bool, diff_mode: bool
    ) -> Json:
        """Run the action. Return its result, or a failed one for whatever it raises, with `warnings` in both.

        All that leaves the task passes through here, and loses its secrets.
        """
        # Service models and object lists are millions of short-lived containers with no cycles among them.
        gc.set_threshold(_GC_THRESHOLD)
        seconds = params.get("wait_timeout")
        deadline = Deadline(_DEFAULT_SECONDS if seconds is None else seconds, interrupts=interrupts)
        reporter = Reporter(_cleaned(progress.line), _cleaned(progress.target)) if progress else Reporter()
        context = Context(deadline, check_mode, reporter, diff_mode)
        try:
            with interrupts.watch():
                if deadline.seconds < 0:
                    raise InputError(f"wait_timeout is {seconds}, but it must be 0 or more seconds.")
                for warning in unknown_codes(params, self.options):
                    context.warn(warning)
                    context.progress(warning)  # Ansible shows warnings only when the task has ended.
                result = self.action(params, context)
        except Exception as error:
            failure = as_failure(error)
            result = {**failure.result, "failed": True, "msg": str(failure)}
        if params.get("debug_botocore_endpoint_logs"):
            result["resource_actions"] = sorted(reporter.actions)
        result = in_cluster(params.get("cluster_name") or params.get("context"), result)
        invocation = {"module_args": without_no_log(params, self.options)}
        whole = json.loads(as_text({**result, "warnings": reporter.warnings, "invocation": invocation}))
        kept = {key: whole.pop(key) for key in self.verbatim if key in whole}
        return {"changed": False, **scrubbed(whole), **kept}


def _cleaned(show: Callable[[str], None]) -> Callable[[str], None]:
    return lambda text: show(one_line(scrub(text)))
