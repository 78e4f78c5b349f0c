"""The gate's entry point to this package: a dry-run of a whole install."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import cache, partial

from ..._core.errors import WaitTimeout
from ..._core.findings import Check
from ..._core.parallel import parallel_map, start, start_each
from ..._core.values import as_text
from ..._health.checks.webhooks import Probed
from ..._health.observe.observer import Observer
from ..._health.options import GateOptions
from ..._health.snapshot import Snapshot
from ..._kube.client import KubeClient
from ..checks.record import record_finding
from ..context import ChartContext
from ..dry_runs import DryRun, Reply, plan_workload_updates
from ..judge import Install, not_judged
from ..manifests import Manifest, read_manifests
from ..pending_objects import account_name
from ..pod_templates import WORKLOAD_KINDS
from ..redaction import Redactor
from ..references import references_of
from .images import ImageReader
from .pods import AllPods
from .reader import read_chart_context
from .sender import send_dry_run
from .sources import SourceReader
from .supply import SupplyReader


class ChartDryRun:
    """Starts the dry-runs of a chart, which go on in the background."""

    def __init__(self, kube: KubeClient, context: ChartContext, redactor: Redactor, images: ImageReader | None) -> None:
        self._kube, self._redactor, self._images, self._chart = kube, redactor, images, context.chart
        self._source_reader = SourceReader(kube, context.lacks_namespace)
        updates = plan_workload_updates(context)
        replies = parallel_map(partial(send_dry_run, kube, redactor), updates)
        self._updated = {dry_run.obj: reply for dry_run, reply in zip(updates, replies, strict=True)}
        merged = {obj: x.admitted["spec"]["template"] for obj, x in self._updated.items() if x and x.admitted}
        self._install = Install(replace(context, merged_templates=merged))
        self._sources = self._source_reader.read(self._install.references)
        self.futures = start_each(self._send, self._install.dry_runs)
        self._replies: list[Reply | None] = [None] * len(self.futures)
        self._judged: tuple[Sequence[Check], list[Check]] | None = None

    def _send(self, dry_run: DryRun) -> Reply | None:
        """Send a dry-run. For a pod, also read its images, and what admission has made it use."""
        if not dry_run.made and dry_run.obj in self._updated:
            return self._updated[dry_run.obj]
        reply = send_dry_run(self._kube, self._redactor, dry_run)
        if not reply or not dry_run.template:
            return reply
        if self._images:
            # Admission may have pointed the pod at another registry. The dry-run may have had another account.
            spec = {
                **(reply.admitted or dry_run.template.pod)["spec"],
                "serviceAccountName": account_name(dry_run.template),
            }
            if reply.admitted and reply.admitted["spec"].get("serviceAccountName") != spec["serviceAccountName"]:
                spec["imagePullSecrets"] = dry_run.template.pod["spec"].get("imagePullSecrets")
            reply = replace(reply, images=self._images.of_pod(self._kube, self._chart, dry_run.obj.namespace, spec))
        if not reply.admitted:
            return reply
        used = references_of(reply.admitted["spec"], dry_run.obj.namespace)
        added = (each for each in used if not each.optional and each.ref not in self._sources)
        return replace(reply, sources=self._source_reader.read(added))

    def collect(self) -> Probed:
        """Take in the replies that have come, for `checks`. Return each probe with its reply, or with None."""
        self._replies = [future.result() if future.done() else None for future in self.futures]
        self._judged = None
        return [(dry_run.probe, reply) for dry_run, reply in zip(self._install.dry_runs, self._replies, strict=True)]

    def checks(self, cluster_checks: Sequence[Check]) -> list[Check]:
        """Judge the chart by the replies that were last collected."""
        if self._judged is None or self._judged[0] != cluster_checks:
            self._judged = cluster_checks, self._install.checks(self._replies, cluster_checks, self._sources)
        return self._judged[1]


class ChartManifests:
    """The `manifests` option, as the gate's loop takes it."""

    def __init__(
        self, manifests: Sequence[Manifest], options: GateOptions, observer: Observer, images: ImageReader | None
    ) -> None:
        aws, has_pods = observer.aws, any(each.kind in WORKLOAD_KINDS for each in manifests)
        self._all_pods = AllPods(observer) if has_pods else None
        self._images = (images or ImageReader(aws)) if options.check_images else None
        self._manifests, self._aws, self._redactor = manifests, aws, Redactor(manifests)
        self._options, self._supply = options, SupplyReader(aws)
        self._record = record_finding(manifests, f"Release/{options.namespace}/{options.release_name or 'RELEASE'}")

    def start(self, kube: KubeClient, snapshot: Snapshot, options: GateOptions) -> ChartDryRun:
        """Read what the chart needs, and start its dry-runs."""
        context = read_chart_context(kube, self._aws, snapshot, options, self._manifests, self._all_pods)
        supply = cache(partial(self._supply.read, kube, snapshot, context.running_pods))
        context = replace(context, record_finding=self._record, supply=supply)
        return ChartDryRun(kube, context, self._redactor, self._images)

    def not_judged(self, reason: str) -> list[Check]:
        """Return the chart's checks, each as skipped."""
        return not_judged(self._options, reason)


def parse_within(option: object, seconds: float) -> tuple[Manifest, ...]:
    """Return the objects in the `manifests` option. Raise InputError for bad ones, or WaitTimeout after `seconds`."""
    parsing = start(lambda: read_manifests(as_text(option)))
    if not wait([parsing], seconds).done:
        raise WaitTimeout("Time ran out while manifests was being parsed. Raise wait_timeout.")
    return parsing.result()
