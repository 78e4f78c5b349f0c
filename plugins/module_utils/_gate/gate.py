"""eks_cluster_ready: look, probe, judge, and look again while what stands in the way is converging."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from .._aws.lookup import ClusterNotFound
from .._errors import NodereadyError, WaitTimeout
from .._install.judge import not_judged
from .._install.manifests import as_text, read_manifests
from .._install.rehearsal import Rehearsal
from .._parallel import start_each
from .._readiness.findings import ERROR, PERMANENT, Check, Finding
from .._readiness.judge import CHECK_NAMES, Probing, asleep, judge
from .._readiness.nodes import count_nodes
from .._readiness.probes import Answer, Outcome, basic_probes
from .._readiness.report import Ages, Report, build_report
from .._readiness.snapshot import Snapshot
from .._readiness.summary import failure_message, progress_line, success_message
from .._run import Run
from .._wait import KUBERNETES_POLL_SECONDS, Pending, wait_for
from .observer import NoView, Observer
from .options import read_wanted
from .prober import send_probe

T = TypeVar("T")

# How long probes may hold up a verdict that is red without them.
_COURTESY_SECONDS = 1.0
# How far past the deadline the last look may wait for a probe: just over a webhook's default timeout.
_OVERTIME_SECONDS = 12.0
_REJUDGE_SECONDS = 0.5
_CONVERSION_SECONDS = 3.0
_UNANSWERED = Answer(Outcome.FAULT, "It was still unanswered when time ran out")


@dataclass(frozen=True)
class Look:
    report: Report
    snapshot: Snapshot

    def result(self) -> dict[str, Any]:
        return {
            "ready": self.report.ready,
            "verified": self.report.verified,
            "nodes": count_nodes(self.snapshot),
            "checks": self.report.checks_result(),
            "findings": self.report.findings_result(),
        }


class Gate:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._wanted = read_wanted(run.params)
        self._manifests = read_manifests(as_text(run.params["manifests"])) if self._wanted.has_manifests else ()
        self._rehearsal: Rehearsal | None = None
        self._observer = Observer(run)
        self._ages = Ages()
        self.last: Look | None = None

    def look(self) -> Look:
        try:
            self.last = self._confirmed_look()
        except NoView as blind:
            earlier = self.last or _blind_look([])
            checks = [Check.of("access", [blind.finding]), *map(_outdated, earlier.report.checks[1:])]
            self.last = Look(self._report(checks, earlier.snapshot, accepting=False), earlier.snapshot)
        return self.last

    def _confirmed_look(self) -> Look:
        snapshot = self._observer.snapshot(self._wanted, may_reuse=True)
        # Where Kubernetes was not read anew it is not probed anew, unless AWS has brought bad news.
        if self.last and self.last.snapshot.now == snapshot.now and not self._unprobed(snapshot).hopeless:
            return self.last
        report, probing = self._probe_and_judge(snapshot, rehearse=self._worth_rehearsing(snapshot))
        if report.hopeless:
            # A snapshot is many reads, and can catch the cluster between two steps. Giving up takes a second one.
            self._run.deadline.sleep(_REJUDGE_SECONDS)
            earlier, snapshot = snapshot, self._observer.snapshot(self._wanted)
            if _worth_repeating(probing, backends_changed=earlier.services != snapshot.services):
                report = self._probe_and_judge(snapshot, rehearse=self._rehearsal is not None)[0]
            else:
                report = self._judge(snapshot, probing)
        if report.ready and self._manifests and not self._rehearsal:
            report = self._probe_and_judge(snapshot, rehearse=True)[0]
        return Look(report, snapshot)

    def _judge(self, snapshot: Snapshot, probing: Probing) -> Report:
        checks = judge(snapshot, self._wanted, probing)
        if self._rehearsal:
            return self._report([*checks, *self._rehearsal.checks(checks)], snapshot)
        waiting = not_judged("The cluster itself is not ready.") if self._manifests else []
        return self._report([*checks, *waiting], snapshot)

    def _worth_rehearsing(self, snapshot: Snapshot) -> bool:
        """On a sick cluster a chart would only repeat the symptoms, at the cost of listing every pod at each look."""
        return bool(self._manifests) and self._unprobed(snapshot).ready

    def _unprobed(self, snapshot: Snapshot) -> Report:
        return build_report(judge(snapshot, self._wanted, Probing()), self._ignored(snapshot))

    def _probe_and_judge(self, snapshot: Snapshot, *, rehearse: bool) -> tuple[Report, Probing]:
        """Judges as answers come in, so that one silent webhook cannot delay a verdict that is certain without it."""
        kube, clock = self._observer.kube, self._run.deadline.clock
        probes = basic_probes(snapshot, self._wanted)
        converters = [webhook for webhook in snapshot.webhooks if webhook.converted_path]
        answers = start_each(partial(send_probe, kube), probes)
        conversions = start_each(
            partial(self._observer.reader.conversion_error, seconds=_CONVERSION_SECONDS), converters
        )
        self._rehearsal = None  # The last look's pods go before the next are listed.
        self._rehearsal = Rehearsal(kube, snapshot, self._wanted, self._manifests) if rehearse else None
        futures: list[Future[Any]] = [*answers, *conversions, *(self._rehearsal.futures if self._rehearsal else ())]
        started = clock.now()
        give_up = started + max(self._run.deadline.remaining, _OVERTIME_SECONDS)
        while True:
            unfinished = wait(futures, _REJUDGE_SECONDS).not_done
            overdue = clock.now() >= give_up
            errors = zip(converters, _so_far(conversions), strict=True)
            probing = Probing(
                list(zip(probes, _so_far(answers, _UNANSWERED if overdue else None), strict=True)),
                {webhook.configuration: error for webhook, error in errors if error},
                self._rehearsal.collect() if self._rehearsal else (),
            )
            report = self._judge(snapshot, probing)
            certain = report.hopeless and clock.now() - started >= _COURTESY_SECONDS
            if not unfinished or certain or overdue:
                for future in unfinished:
                    future.cancel()
                return report, probing

    def _report(self, checks: list[Check], snapshot: Snapshot, *, accepting: bool = True) -> Report:
        """With nothing seen there is nothing to accept: `ignore` must not turn a blind gate green."""
        ignore = self._ignored(snapshot) if accepting else []
        return build_report(checks, ignore, self._ages.update(checks, self._run.deadline.clock.now()))

    def _ignored(self, snapshot: Snapshot) -> list[dict[str, str]]:
        ignore = list(self._run.params.get("ignore") or ())
        if asleep(snapshot, self._wanted):
            ignore.append({"code": "no_nodes", "object": snapshot.ref})
        return ignore


def _worth_repeating(probing: Probing, *, backends_changed: bool) -> bool:
    """A call can fail once while a backend rolls out. One that took its whole timeout is repeated only if so."""
    failed = [answer for _probe, answer in probing.probed if answer and answer.outcome is Outcome.WEBHOOK_FAILED]
    return bool(failed) and (backends_changed or all(answer.seconds < _COURTESY_SECONDS for answer in failed))


def _so_far(futures: Iterable[Future[T]], meanwhile: T | None = None) -> list[T | None]:
    return [future.result() if future.done() else meanwhile for future in futures]


def _outdated(check: Check) -> Check:
    """An earlier look's check. What it found is kept as the last state seen, and decides nothing."""
    findings = tuple(replace(each, severity="warning", causes=()) for each in check.findings)
    return Check(check.name, findings, "The cluster could not be looked at.")


def _blind_look(findings: list[Finding]) -> Look:
    checks = [Check.of("access", findings), *(_outdated(Check(name)) for name in CHECK_NAMES[1:])]
    return Look(build_report(checks), Snapshot())


def run_gate(run: Run) -> dict[str, Any]:
    gate: Gate | None = None
    timed_out, last_fault = False, ""
    try:
        gate = Gate(run)
        look = wait_for(
            "the cluster",
            partial(_poll, run, gate.look),
            run.deadline,
            interval=KUBERNETES_POLL_SECONDS,
            progress=run.progress,
        )
    except NodereadyError as error:
        last = gate.last if gate else None
        if not (isinstance(error, WaitTimeout) and last and not last.report.ready):
            raise NodereadyError(str(error), **_result_without_view(run, error)) from error
        look, timed_out = last, True
        last_fault = f"\nThe last look failed: {error.__cause__}" if error.__cause__ else ""
    for line in look.report.warning_lines():
        run.warn(line)
    if not look.report.ready:
        waited = run.deadline.seconds if timed_out else None
        raise NodereadyError(failure_message(look.report, waited) + last_fault, **look.result())
    return {**look.result(), "msg": success_message(look.report, look.snapshot)}


def _poll(run: Run, take_look: Callable[[], Look]) -> Look | Pending:
    look = take_look()
    if look.report.ready or look.report.hopeless or not run.params["wait"]:
        return look
    return Pending(progress_line(look.report, look.snapshot))


def _result_without_view(run: Run, error: NodereadyError) -> dict[str, Any]:
    """The result keeps its shape even when the gate could not start."""
    code = "cluster_missing" if isinstance(error, ClusterNotFound) else "not_checked"
    ref = f"Cluster/{run.params.get('cluster_name') or 'kubeconfig'}"
    return _blind_look([Finding(code, ERROR, ref, str(error), "Do as the message says.", PERMANENT)]).result()
