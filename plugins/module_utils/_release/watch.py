"""Judges what helm waits for while it runs, and keeps the evidence."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from .._chart.checks.progress import Fault, Progress, Rules, deletion_of, gravest
from .._chart.manifests import Manifest
from .._chart.observe.progress import ProgressReader
from .._chart.redaction import Redactor
from .._core.cache import Cache
from .._core.context import Context
from .._core.errors import ServiceError, WaitTimeout
from .._core.findings import CONVERGING, ERROR, Check, Finding
from .._core.report import Report, build_report, is_accepted
from .._core.text import join_names, one_line, sentence
from .._core.wait import KUBERNETES_POLL_SECONDS
from .._health.observe.observer import ClusterUnobservable, Observer
from .._health.options import GateOptions
from .._health.pod_faults import PodCause
from .._health.system import nodes_expected, provisioner
from .._helm.spec import ReleaseSpec
from .._kube.client import KubeClient
from .awaited import Awaited
from .patience import Patience, Settling, in_doubt_as_down

_NODES_SECONDS = 15.0
_CUSTOM_SECONDS = 3.0
# Helm may delete a hook as soon as its Job has failed, which is about a second after its pod has.
_HOOK_POLL_SECONDS = 0.25
_LAST_LOOK_SECONDS = 10.0


class PermanentFailure(Exception):
    """Waiting will not make the release ready."""


class Watch:
    """Follows one run of helm. `operation` is its name in hooks: install, upgrade, rollback or delete."""

    def __init__(
        self,
        context: Context,
        kube: KubeClient,
        observer: Observer,
        spec: ReleaseSpec,
        manifests: Sequence[Manifest],
        operation: str,
    ) -> None:
        self._context, self._observer, self._spec, self._operation = context, observer, spec, operation
        self._clock, self._cache = context.deadline.clock, Cache(context.deadline.clock)
        self._reader = reader = ProgressReader(kube, manifests, spec.namespace, operation)
        self._awaited, self._redact = Awaited(kube, reader.chart), Redactor(manifests)
        self._before = in_doubt_as_down(reader.note_what_was_before(), time.time())
        self._patience, self._settling = Patience(reader.chart, spec.crash_limit), Settling(spec.settle, self._before)
        # The time of day, which the clock then moves on.
        self._epoch = time.time() - self._clock.now()
        self._next_look, self._line = context.deadline.anew(_HOOK_POLL_SECONDS), ""
        # What the last look has found.
        self._faults: list[Fault] = []
        self._unready: list[Progress] = []
        self._unsettled: list[Progress] = []
        self._unread = ""
        # The Jobs whose faults have lasted too long, so that nothing is taken to wait for them any more.
        self._failed_jobs: set[str] = set()
        # By a hook's name: its last fault, and that with its log.
        self._hook_faults: dict[str, tuple[Finding, Finding]] = {}

    def meanwhile(self) -> None:
        """Look if that is due. Raise PermanentFailure on a permanent cause."""
        if self._next_look.expired:
            with suppress(ServiceError):  # Helm decides whether a cluster that does not answer ends its work.
                self._look()
            hooked = any(each.obj.is_hook for each in self._unready)
            self._next_look = self._context.deadline.anew(_HOOK_POLL_SECONDS if hooked else KUBERNETES_POLL_SECONDS)

    def wait_for(self, awaited: Callable[[Progress], bool], *, custom_resources: bool = False) -> None:
        """After helm has ended well, go on while an unready object is `awaited`, or a new container has to settle."""
        deadline = self._context.deadline
        # Running out of time is no failure of what only has to stay up.
        overtime = deadline.anew(deadline.remaining + self._spec.settle + _LAST_LOOK_SECONDS)
        waits = True
        while True:
            try:
                self._look(awaited)
                waits = bool(self._unready or (custom_resources and self._unready_custom_resources()))
                self._unread = ""
                if not waits and not self._unsettled:
                    return
            except ServiceError as error:
                self._unread = f" The last look at it failed: {error}"
            if (deadline if waits else overtime).expired:
                raise WaitTimeout("Time ran out.")
            overtime.sleep(KUBERNETES_POLL_SECONDS / 2)

    def said(self, error: str) -> str:
        """Return helm's error as a sentence without secrets."""
        return sentence(one_line(self._reader.redactor()[0](error)))

    def report(self, helm_error: str = "") -> Report:
        """Return the evidence. After an error of helm's own, that is the state now and the hook that it names."""
        if helm_error:
            with suppress(ServiceError, PermanentFailure):
                self._look()
        failed = {each.object: each for name, (_seen, each) in self._hook_faults.items() if name in helm_error}
        others = self._reader.explained(x for x in gravest(self._faults) if x.finding.object not in failed)
        return build_report([Check.of("release", [*failed.values(), *others])], self._spec.ignore)

    def timeout_report(self) -> tuple[str, Report]:
        """Return a sentence, after a space, on all that was still waited for, and the evidence on each."""
        findings = list(self.report().findings)
        if self._operation == "delete":
            others = self._awaited.undeleted()
        else:
            others = [*self._awaited.custom_resources(), *self._awaited.load_balancers()]
        redact = self._reader.redactor()[0] if others else str
        findings += [replace(each, message=redact(each.message)) for each in others]
        refs = [*(each.obj.ref for each in (*self._unready, *self._unsettled)), *(each.object for each in others)]
        waited = f" It was waiting for {join_names(refs, 5)}." if refs else ""
        return waited + self._unread, build_report([Check.of("release", findings)], self._spec.ignore)

    def _look(self, awaited: Callable[[Progress], bool] | None = None) -> None:
        """Read and judge the release. With `awaited`, helm has ended, and no other unready object is waited for."""
        seen, now = self._reader.read(), self._epoch + self._clock.now()
        # While a hook runs, the other objects are still those of the revision before.
        seen = [each for each in seen if each.obj.is_hook and not each.ready and not awaited] or seen
        # Helm waits for no Job but a hook. One counts as starting until it fails, and is then named beside the rest.
        jobs = {each.obj.ref for each in seen if each.obj.kind == "Job" and not each.obj.is_hook}
        judged = [each for each in seen if each.obj.ref not in jobs]
        faults = self._reader.faults(seen, Rules(now, self._before))
        if any(each.finding.reason == PodCause.UNSCHEDULABLE.value for each in faults) and self._nodes_may_come():
            faults = self._reader.faults(seen, Rules(now, self._before, nodes_may_come=True))
        crashing = {each.finding.object for each in faults if each.crashed}
        unsettled = [each for each in judged if not self._settling.is_settled(each, crashing, now)]
        self._reader.pass_over(each for each in judged if each.ready and each not in unsettled)
        self._unready = [each for each in judged if not each.ready]
        self._unsettled = [each for each in unsettled if not self._is_ignored(each.obj.ref)]
        if awaited:
            self._unready = [each for each in self._unready if awaited(each) and not self._is_ignored(each.obj.ref)]
            kept = {each.obj.ref for each in (*self._unready, *self._unsettled)} | jobs
            faults = [each for each in faults if each.finding.object in kept]
            faults += [deletion_of(each) for each in self._unready if each.live is None]
        self._faults = faults
        self._keep_hook_faults()
        counted = [each for each in faults if not self._is_ignored(each.finding.object)]
        may_stop = any(each.finding.grace < CONVERGING for each in counted)
        others_start = may_stop and bool(self._unready_custom_resources())
        heeded = [each for each in seen if not self._is_ignored(each.obj.ref) and each.obj.ref not in self._failed_jobs]
        counted = [each for each in counted if each.finding.object not in self._failed_jobs]
        overdue = self._patience.overdue(heeded, counted, now, others_start=others_start)
        stopped = {each.finding.object for each in overdue}
        self._failed_jobs |= stopped & jobs
        if stopped - jobs:
            # A pod that is merely starting has no part in it.
            self._faults = [*overdue, *(x for x in faults if x.finding.object not in stopped and not x.is_starting)]
            raise PermanentFailure
        self._show(gravest(counted))

    def _show(self, faults: Sequence[Fault]) -> None:
        if any(each.live for each in self._unready):
            line = f"waiting for {join_names(each.obj.ref for each in self._unready)}"
        elif self._unsettled:
            line = f"waiting for {join_names(each.obj.ref for each in self._unsettled)} to stay up"
        else:
            return
        line = f"{self._spec.name}: {line}" + (f": {self._redact(faults[0].finding.message)}" if faults else "")
        if line != self._line:
            self._context.progress(line)
            self._line = line

    def _keep_hook_faults(self) -> None:
        hooks = {each.obj.ref: each.obj.name for each in self._unready if each.obj.is_hook}
        for fault in gravest(x for x in self._faults if x.finding.object in hooks and (x.crashed or not x.subject)):
            name = hooks[fault.finding.object]
            if name not in self._hook_faults or self._hook_faults[name][0] != fault.finding:
                self._hook_faults[name] = fault.finding, self._reader.explained([fault])[0]

    def _is_ignored(self, ref: str) -> bool:
        return is_accepted(Finding("release_failing", ERROR, ref, "", ""), self._spec.ignore)

    def _unready_custom_resources(self) -> list[Finding]:
        found = self._cache.get("custom", _CUSTOM_SECONDS, self._awaited.custom_resources)
        return [each for each in found if not self._is_ignored(each.object)]

    def _nodes_may_come(self) -> bool:
        def look() -> bool:
            try:
                snapshot = self._observer.snapshot(GateOptions(self._spec.namespace, has_manifests=True))
            except ClusterUnobservable:
                return True
            source = provisioner(snapshot, self._spec.namespace)
            return bool(source) or nodes_expected(snapshot) or "nodes" in snapshot.denied

        return self._cache.get("nodes", _NODES_SECONDS, look)
