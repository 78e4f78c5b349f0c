"""The checks of a chart, in the order in which they are reported. Pure."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .._core.findings import WARNING, Check, Finding
from .._core.text import join_names
from .._health.options import GateOptions
from .chart import ChartObject
from .checks.admission import admission_findings
from .checks.attachments import attachment_findings
from .checks.capacity import check_capacity
from .checks.identities import check_identities
from .checks.images import image_findings
from .checks.load_balancers import check_load_balancers
from .checks.objects import check_objects
from .checks.pods import check_pods
from .checks.quota import check_quota
from .checks.rollout import Rollout, plan_rollouts
from .checks.storage import Volumes
from .checks.waits import wait_findings
from .context import ChartContext
from .dry_runs import DryRunResults
from .pod_templates import CRON_JOB
from .references import Source


@dataclass(frozen=True)
class ChartEvidence:
    """Holds what the checks judge, and works out once what several of them need."""

    context: ChartContext
    # Each dry-run, with its reply or None.
    every: DryRunResults
    # The findings of the cluster's own checks.
    earlier: list[Finding]
    # The Secrets and ConfigMaps that pods use.
    sources: Mapping[str, Source]
    # The workloads whose pod template cannot be read.
    malformed: Sequence[ChartObject]

    @cached_property
    def results(self) -> DryRunResults:
        """The dry-runs but those of a CronJob's pods, for which helm does not wait."""
        return [(each, reply) for each, reply in self.every if not (each.made and each.obj.kind == CRON_JOB)]

    @cached_property
    def planned(self) -> list[Rollout]:
        """What the install does to each workload."""
        return plan_rollouts(self.context, self.every)

    @cached_property
    def rollouts(self) -> list[Rollout]:
        """The same without the CronJobs."""
        return [each for each in self.planned if each.obj.kind != CRON_JOB]

    @cached_property
    def volumes(self) -> Volumes:
        """The claims of the new pods."""
        return Volumes(self.context, self.rollouts, self.results)

    @cached_property
    def objects(self) -> Check:
        """The verdict on each object's dry-run, which needs no other reply."""
        unchanged = {each.obj for each in self.rollouts if not each.new_pods}
        return check_objects(self.context, self.results, unchanged, self.earlier)


@dataclass(frozen=True)
class Entry:
    """Holds one check. It gives None where the chart has nothing for it to judge."""

    check: Callable[[ChartEvidence], Check | None]
    is_asked_for: Callable[[GateOptions], bool] = lambda options: True
    bears_on_install: bool = True


def _manifests(evidence: ChartEvidence) -> Check:
    return _with(evidence.objects, wait_findings(evidence.context, evidence.results, evidence.rollouts))


def _quota(evidence: ChartEvidence) -> Check:
    return check_quota(evidence.context, evidence.rollouts, evidence.volumes, evidence.results)


def _storage(evidence: ChartEvidence) -> Check:
    return _with(evidence.volumes.check(), attachment_findings(evidence.context, evidence.rollouts, evidence.volumes))


def _scheduling(evidence: ChartEvidence) -> Check:
    check = check_capacity(evidence.context, evidence.rollouts, evidence.volumes, evidence.earlier)
    if not evidence.malformed:
        return check
    unread = f"{join_names(obj.ref for obj in evidence.malformed)}: its pod template cannot be read."
    return replace(check, skipped=f"{check.skipped} {unread}".strip())


def _pods(evidence: ChartEvidence) -> Check:
    check = check_pods(evidence.context, evidence.planned, evidence.rollouts, evidence.sources)
    return _with(check, _of_cron_jobs(evidence))


def _images(evidence: ChartEvidence) -> Check:
    return Check.of("images", image_findings(evidence.context, evidence.rollouts, evidence.results))


CHECKS = {
    "manifests": Entry(_manifests),
    "quota": Entry(_quota),
    "storage": Entry(_storage),
    "scheduling": Entry(_scheduling),
    "pods": Entry(_pods),
    "load_balancers": Entry(lambda evidence: check_load_balancers(evidence.context, evidence.results)),
    "identities": Entry(lambda evidence: check_identities(evidence.context), bears_on_install=False),
    "images": Entry(_images, lambda options: options.check_images),
}


def _of_cron_jobs(evidence: ChartEvidence) -> list[Finding]:
    """Return, as warnings that leave the verdict verified, what would keep a CronJob's pods from running."""
    context, results = evidence.context, evidence.every
    scheduled = [each for each in evidence.planned if each.obj.kind == CRON_JOB]
    found = list(check_pods(context, evidence.planned, scheduled, evidence.sources).findings)
    found += image_findings(context, scheduled, results)
    for dry_run, reply in results:
        if dry_run.made and dry_run.obj.kind == CRON_JOB:
            found += admission_findings(context, dry_run, reply, ())
    for rollout in scheduled:
        volumes = Volumes(context, [rollout], results)
        found += check_capacity(context, [rollout], volumes, evidence.earlier, suggests=False).findings
    note = "Helm does not wait for a CronJob's pods."
    return [
        replace(each, severity=WARNING, message=f"{each.message} {note}", causes=())
        for each in found
        if not each.undecided
    ]


def _with(check: Check, findings: Iterable[Finding]) -> Check:
    return replace(check, findings=(*check.findings, *findings))
