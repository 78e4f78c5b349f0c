"""The gate's loop: read the cluster, probe it and judge it, until it is ready or waiting cannot help."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from .._aws.lookup import READ_LAG_SECONDS
from .._core.context import Context
from .._core.errors import NodereadyError, WaitTimeout
from .._core.findings import ERROR, Check, Finding
from .._core.parallel import start, start_each
from .._core.report import Ages, Ignore, Report, build_report
from .._core.values import Json
from .._core.wait import KUBERNETES_POLL_SECONDS, Pending, wait_for
from .._kube.client import KubeClient
from .checks.nodes import count_nodes
from .checks.webhooks import Probed
from .evidence import Probing, scaled_to_zero
from .observe.observer import ClusterUnobservable, Observer
from .observe.prober import send_probe
from .options import GateOptions
from .probes import Answer, Outcome, basic_probes
from .registry import CHECKS, judge
from .snapshot import Snapshot
from .summary import failure_message, progress_line, success_message, unchecked_lines
from .verified import demand_verified

CODES = {
    "not_finished": """
        `wait_timeout` ran out before the chart had been judged. The message says how far the gate got. Raise the
        timeout, or see why the API server is slow.
    """,
    "not_verified": """
        `require_verified` is set, and something that bears on the install was skipped, ignored or left undecided.
    """,
}

T = TypeVar("T")

# How long probes may hold up a verdict that is red without them.
_PROBE_WAIT_SECONDS = 1.0
# How far past the deadline work that is under way may go on: just over a webhook's default timeout.
OVERTIME_SECONDS = 12.0
_REJUDGE_SECONDS = 0.5
_CONVERSION_SECONDS = 3.0
# What a read of EKS that lags behind a new group, add-on or size would look like.
_ABSENCES = ("cni_missing", "dns_not_ready", "no_nodes", "node_role_unmapped", "nodegroup_missing", "too_few_nodes")
_UNANSWERED = Answer(Outcome.FAULT, "It was still unanswered when time ran out")


@dataclass(frozen=True)
class Observation:
    """The verdict of one poll, with the snapshot that it rests on."""

    report: Report
    snapshot: Snapshot

    def result(self) -> dict[str, Any]:
        """Return the gate's return values, without `msg`."""
        return {
            "ready": self.report.ready,
            "verified": self.report.verified,
            "nodes": count_nodes(self.snapshot),
            "checks": self.report.checks_result(),
            "findings": self.report.findings_result(),
            "suggested_nodegroups": [group for check in self.report.checks for group in check.suggested],
        }


class ChartRun(Protocol):
    """The dry-runs of a chart in one poll, which go on in the background."""

    futures: list[Future[Any]]

    def collect(self) -> Probed:
        """Take in the replies that have come, and return them."""

    def checks(self, cluster_checks: Sequence[Check]) -> list[Check]:
        """Judge the chart by the replies that were collected."""


class ChartJudge(Protocol):
    """What the loop needs of a chart."""

    def start(self, kube: KubeClient, snapshot: Snapshot, options: GateOptions) -> ChartRun:
        """Read what the chart needs, and start its dry-runs."""

    def not_judged(self, reason: str) -> list[Check]:
        """Return the chart's checks, each as skipped."""


class Gate:
    """Judges the cluster at each poll, and remembers how long each finding has lasted."""

    def __init__(self, context: Context, observer: Observer, options: GateOptions, chart: ChartJudge | None) -> None:
        self._context, self._observer, self._options, self._chart = context, observer, options, chart
        self._chart_run: ChartRun | None = None
        # What the chart's judging had not finished when time ran out, or ''.
        self._unfinished = ""
        self._overtime = context.deadline.anew(context.deadline.remaining + OVERTIME_SECONDS)
        self._ages = Ages()
        self.last: Observation | None = None

    def observe(self) -> Observation:
        """Judge the cluster now. If it cannot be read, report why, and keep the last findings as warnings."""
        try:
            self.last = self._observe_and_confirm()
        except ClusterUnobservable as error:
            earlier = self.last or empty_observation([])
            checks = [Check.of("access", [error.finding]), *map(_outdated, earlier.report.checks[1:])]
            self.last = Observation(self._report(checks, earlier.snapshot, apply_ignore=False), earlier.snapshot)
        return self.last

    def _observe_and_confirm(self) -> Observation:
        """Judge a snapshot. Confirm a permanent failure on a second one. Dry-run the chart once the cluster passes."""
        snapshot = self._observer.snapshot(self._options, may_reuse=True)
        # Where Kubernetes was not read anew it is not probed anew, unless AWS has brought bad news.
        if self.last and self.last.snapshot.now == snapshot.now and not self._unprobed(snapshot).permanently_failed:
            return self.last
        report, probing = self._probe_and_judge(snapshot, dry_run_chart=self._worth_dry_running_chart(snapshot))
        cut_short = report.permanently_failed
        if cut_short and not self._overtime.expired:
            # A snapshot is many reads, and can catch the cluster between two steps. Giving up takes a second one.
            self._await_second_look(report)
            earlier, snapshot = snapshot, self._observer.snapshot(self._options)
            if _worth_repeating(probing, backends_changed=earlier.services != snapshot.services):
                report = self._probe_and_judge(snapshot, dry_run_chart=self._chart_run is not None)[0]
            else:
                report = self._judge(snapshot, probing)
        if report.ready and (cut_short or (self._chart and not self._chart_run)):
            report = self._probe_and_judge(snapshot, dry_run_chart=True)[0]
        return Observation(report, snapshot)

    def _await_second_look(self, report: Report) -> None:
        """Pause. Where something is missing from AWS's replies, pause until they cannot be lagging, and drop them."""
        may_lag = self._observer.aws and any(code in _ABSENCES for code, _object in report.permanent)
        self._context.deadline.sleep(READ_LAG_SECONDS if may_lag else _REJUDGE_SECONDS)
        if may_lag:
            self._observer.forget()

    def _judge(self, snapshot: Snapshot, probing: Probing) -> Report:
        checks = judge(snapshot, self._options, probing)
        if not self._chart:
            return self._report(checks, snapshot)
        reason = "Time ran out." if self._unfinished else "The cluster itself is not ready."
        first, *rest = self._chart_run.checks(checks) if self._chart_run else self._chart.not_judged(reason)
        if self._unfinished:
            remedy = "Raise wait_timeout, or see why the API server or its webhooks are slow."
            late = Finding("not_finished", ERROR, snapshot.ref, f"Time ran out {self._unfinished}.", remedy)
            first = replace(first, findings=(*first.findings, late))
        return self._report([*checks, first, *rest], snapshot)

    def _worth_dry_running_chart(self, snapshot: Snapshot) -> bool:
        """Return whether there is a chart, and the cluster passes without probes.

        On a sick cluster a chart would only repeat the symptoms, at the cost of listing every pod at each poll.
        """
        return bool(self._chart) and self._unprobed(snapshot).ready

    def _unprobed(self, snapshot: Snapshot) -> Report:
        return build_report(judge(snapshot, self._options, Probing()), self._ignored(snapshot))

    def _probe_and_judge(self, snapshot: Snapshot, *, dry_run_chart: bool) -> tuple[Report, Probing]:
        """Send the probes, and return the report with the answers that it rests on.

        It judges as answers come in, so that one silent webhook cannot delay a verdict that is certain without it.
        """
        kube, clock = self._observer.kube, self._context.deadline.clock
        probes = basic_probes(snapshot, self._options)
        converters = [webhook for webhook in snapshot.webhooks if webhook.converted_path]
        answers = start_each(partial(send_probe, kube), probes)
        conversions = start_each(
            partial(self._observer.reader.conversion_error, seconds=_CONVERSION_SECONDS), converters
        )
        self._chart_run, self._unfinished = None, ""  # Free the last poll's pods before the next are listed.
        if dry_run_chart and self._chart:
            self._start_chart(self._chart, snapshot)
        futures: list[Future[Any]] = [*answers, *conversions, *(self._chart_run.futures if self._chart_run else ())]
        started = clock.now()
        give_up = started + min(max(self._context.deadline.remaining, OVERTIME_SECONDS), self._overtime.remaining)
        while True:
            unfinished = wait(futures, _REJUDGE_SECONDS).not_done
            overdue = clock.now() >= give_up
            errors = zip(converters, _so_far(conversions), strict=True)
            probing = Probing(
                list(zip(probes, _so_far(answers, _UNANSWERED if overdue else None), strict=True)),
                {webhook.configuration: error for webhook, error in errors if error},
                self._chart_run.collect() if self._chart_run else (),
            )
            if overdue and (late := sum(bool(probe.paths) and not answer for probe, answer in probing.chart_probed)):
                self._unfinished = f"with {late} of the chart's {len(probing.chart_probed)} dry-runs unanswered"
            report = self._judge(snapshot, probing)
            certain = report.permanently_failed and clock.now() - started >= _PROBE_WAIT_SECONDS
            if not unfinished or certain or overdue:
                for future in unfinished:
                    future.cancel()
                return report, probing

    def _start_chart(self, chart: ChartJudge, snapshot: Snapshot) -> None:
        starting = start(partial(chart.start, self._observer.kube, snapshot, self._options))
        if wait([starting], self._overtime.remaining).done:
            self._chart_run = starting.result()
        else:
            self._unfinished = "while the chart's objects and the cluster's pods were being read"

    def _report(self, checks: list[Check], snapshot: Snapshot, *, apply_ignore: bool = True) -> Report:
        """Build the report. Turn `apply_ignore` off for a cluster that was not read, which must never pass."""
        ignore = self._ignored(snapshot) if apply_ignore else []
        return build_report(checks, ignore, self._ages.update(checks, self._context.deadline.clock.now()))

    def _ignored(self, snapshot: Snapshot) -> Ignore:
        ignore = list(self._options.ignore or ())
        if scaled_to_zero(snapshot, self._options):
            ignore.append({"code": "no_nodes", "object": snapshot.ref})
        return ignore


def _worth_repeating(probing: Probing, *, backends_changed: bool) -> bool:
    """Return whether to probe again, since a webhook call can fail once while its backend rolls out.

    A call that failed slowly is repeated only if the backends have changed.
    """
    failed = [answer for _probe, answer in probing.probed if answer and answer.outcome is Outcome.WEBHOOK_FAILED]
    return bool(failed) and (backends_changed or all(answer.seconds < _PROBE_WAIT_SECONDS for answer in failed))


def _so_far(futures: Iterable[Future[T]], meanwhile: T | None = None) -> list[T | None]:
    return [future.result() if future.done() else meanwhile for future in futures]


def _outdated(check: Check) -> Check:
    """Return an earlier poll's check as skipped. Its findings stay as warnings, to show the last known state."""
    findings = tuple(replace(each, severity="warning", causes=()) for each in check.findings)
    return Check(check.name, findings, "The cluster could not be looked at.")


def empty_observation(findings: list[Finding]) -> Observation:
    """Return the observation of a cluster that was never read: `findings` say why, and other checks are skipped."""
    checks = [Check.of("access", findings), *(_outdated(Check(name)) for name in list(CHECKS)[1:])]
    return Observation(build_report(checks), Snapshot())


def _with_warnings(observation: Observation, warnings: Sequence[Finding], ignore: Ignore) -> Observation:
    report, more = observation.report, build_report([Check.of("", warnings)], ignore)
    report = replace(report, findings=(*report.findings, *more.findings), ignored=report.ignored | more.ignored)
    return replace(observation, report=report)


def await_ready(
    context: Context,
    observer: Observer,
    options: GateOptions,
    chart: ChartJudge | None = None,
    explain: Callable[[Snapshot], Sequence[Finding]] = lambda snapshot: (),
) -> Json:
    """Return the gate's result once the cluster is ready. Raise with it on a permanent cause, or when time is up.

    `explain` is called once, with the last snapshot, for warnings that are too costly to work out at each poll.
    """
    gate, waited, last_fault = Gate(context, observer, options, chart), None, ""

    def poll() -> Observation | Pending:
        observation = gate.observe()
        if observation.report.ready or observation.report.permanently_failed or not options.wait:
            return observation
        return Pending(progress_line(observation.report, observation.snapshot))

    try:
        observation = wait_for(
            "the cluster", poll, context.deadline, interval=KUBERNETES_POLL_SECONDS, progress=context.progress
        )
    except WaitTimeout as error:
        if not gate.last or gate.last.report.ready:
            raise
        observation, waited = gate.last, context.deadline.seconds
        last_fault = "" if error.__cause__ is None else f"\nThe last look failed: {error.__cause__}"
    observation = _with_warnings(observation, explain(observation.snapshot), options.ignore)
    shown = tuple(x for x in observation.report.findings if x.code not in options.quiet or not x.undecided)
    for line in replace(observation.report, findings=shown).warning_lines():
        context.warn(line)
    if observation.report.ready:
        for line in unchecked_lines(observation.report):
            context.warn(f"Not verified. {line}")
        if options.require_verified:
            observation = replace(observation, report=demand_verified(observation.report, observation.snapshot.ref))
    if not observation.report.ready:
        raise NodereadyError(failure_message(observation.report, waited) + last_fault, **observation.result())
    return {**observation.result(), "msg": success_message(observation.report, observation.snapshot)}
