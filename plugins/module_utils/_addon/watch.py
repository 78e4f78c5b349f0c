"""Looks at an add-on's pods while a task waits for it, as its status can lag by many minutes and names no cause."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

from .._aws.session import Aws
from .._core.cache import Cache
from .._core.errors import ServiceError
from .._core.findings import Check
from .._core.parallel import parallel_map
from .._core.report import Ages, Ignore, Report, build_report
from .._core.text import join_names
from .._core.values import Json
from .._core.wait import KUBERNETES_POLL_SECONDS, Deadline
from .._core.writes import Write, as_named
from .._health.evidence import Evidence, Probing
from .._health.observe.observer import ClusterUnobservable, Observer
from .._health.options import GateOptions
from .._health.pod_faults import is_crashing
from .._health.snapshot import Snapshot
from .._kube import kinds
from .._kube.errors import KubeDenied
from .._kube.pods import delete_pod
from .._kube.records import SYSTEM_NAMESPACE, Pod
from .catalog import CSI_DRIVERS, WORKLOAD_KINDS
from .dependents import is_eks_alone
from .pods import AddonWorkload, known_workloads, namespace_of, not_ready, own_workloads, without_identity
from .spec import AddonSpec

# How long EKS gets to say ACTIVE once the pods are well.
STATUS_LAG_SECONDS = 60.0
# The pause after each restart of pods that lack their identity. After the last there is none.
_RESTART_PAUSES = (5.0, 20.0, 60.0, float("inf"))
# Finding out that the API is unreachable takes seconds, so it is not tried at every poll.
_RETRY_ACCESS_SECONDS = 30.0
# The add-on's own pods decide which taints matter, as a chart's do.
_OPTIONS = GateOptions(has_manifests=True)
RESTART_ADDON_POD = Write(
    ("DELETE pods",),
    "An add-on's `pod_identity`",
    "A pod of the add-on goes that crashes, as it was admitted without credentials. Its controller makes another.",
)


@dataclass(frozen=True)
class PodHealth:
    """What one look at an add-on's pods found."""

    # For a progress line.
    text: str
    # False if the pods could not be read, or none are known to be the add-on's.
    seen: bool = False
    report: Report = field(default_factory=Report)
    # Whether they are Ready, and whether they have been so for longer than the status should lag.
    well: bool = False
    long_well: bool = False
    crashing: bool = False


class ClusterView:
    """One cluster's connection and snapshot, shared by the add-ons of a task. Nothing is read until one asks."""

    def __init__(self, aws: Aws, name: str) -> None:
        self.context = aws.context
        self.observer = Observer(aws.context, name, aws)
        self._cache = Cache(aws.context.deadline.clock)

    def snapshot(self) -> Snapshot:
        """Return a recent snapshot. Raise ClusterUnobservable if there is none to be had."""
        return self._cache.get("snapshot", KUBERNETES_POLL_SECONDS, lambda: self.observer.snapshot(_OPTIONS))

    def workloads(self, namespace: str) -> list[tuple[str, Json]]:
        """Return the workloads of a namespace, each with its kind. A kind that may not be listed is left out."""

        def of_kind(kind: str) -> list[tuple[str, Json]]:
            try:
                return self.observer.kube.items(kinds.BY_NAME[kind].path(namespace), lambda raw: (kind, raw))
            except KubeDenied:
                if kind != "StatefulSet":
                    raise
                return []

        def read() -> list[tuple[str, Json]]:
            self.observer.connect()
            return [each for found in parallel_map(of_kind, WORKLOAD_KINDS) for each in found]

        return self._cache.get(namespace, KUBERNETES_POLL_SECONDS / 2, read)


class AddonWatch:
    """Judges one add-on's pods at each poll, and remembers how long they have been as they are."""

    def __init__(self, view: ClusterView, wanted: AddonSpec, ignore: Ignore) -> None:
        self._view, self._wanted, self._ignore, self._context = view, wanted, ignore, view.context
        self._ages, self._restarts = Ages(), iter(_RESTART_PAUSES)
        self._lag: Deadline | None = None
        self._blind_until = self._restart_from = view.context.deadline.anew(0)
        self._blind = ""

    def look(self, addon: Json, *, mend: bool = False) -> PodHealth:
        """Judge the pods of a described add-on. With `mend`, restart those admitted without their identity."""
        if not self._blind_until.expired:
            return PodHealth(self._blind)
        try:
            return self._look(addon, mend)
        except (ClusterUnobservable, ServiceError) as error:
            self._blind, self._blind_until = (
                f"its pods cannot be read: {error}",
                self._context.deadline.anew(_RETRY_ACCESS_SECONDS),
            )
            return PodHealth(self._blind)

    def finds_own_remains(self) -> bool:
        """Return whether a driver's workloads are there from an earlier install by EKS, and unedited."""
        name = self._wanted.name
        known = known_workloads(name) if name in CSI_DRIVERS else ()
        try:
            found = self._view.workloads(SYSTEM_NAMESPACE) if known else ()
        except ServiceError:
            return False
        remains = [raw["metadata"] for kind, raw in found if (kind, raw["metadata"]["name"]) in known]
        return bool(remains) and all(map(is_eks_alone, remains))

    def _look(self, addon: Json, mend: bool) -> PodHealth:
        name, namespace = self._wanted.name, namespace_of(addon)
        workloads = own_workloads(name, self._view.workloads(namespace))
        if not workloads or len(workloads) < len(known_workloads(name)):
            return PodHealth(f"none of its workloads is in {namespace} yet" if not workloads else "being applied")
        if all(each.is_well for each in workloads):
            self._ages.update([], 0.0)
            self._lag = self._lag or self._context.deadline.anew(STATUS_LAG_SECONDS)
            return PodHealth("its pods are Ready", seen=True, well=True, long_well=self._lag.expired)
        self._lag = None
        snapshot = self._with_pods(self._view.snapshot(), workloads)
        if mend:
            self._restart(without_identity(workloads, self._wanted.pod_identity or (), snapshot))
        upstream = Evidence(snapshot, _OPTIONS, Probing()).upstream
        checks = [Check.of("pods", not_ready(name, workloads, snapshot, upstream, addon))]
        crashing = any(
            is_crashing(pod, snapshot.now) for each in workloads for pod in snapshot.live_pods_of(each.workload)
        )
        report = build_report(checks, self._ignore, self._ages.update(checks, self._context.deadline.clock.now()))
        return PodHealth((report.errors or report.warnings)[0].message, seen=True, report=report, crashing=crashing)

    def _with_pods(self, snapshot: Snapshot, workloads: list[AddonWorkload]) -> Snapshot:
        """Return the snapshot with the workloads' pods as they are now. It holds only those that the gate looks at."""
        pods = {pod.uid: pod for pod in snapshot.pods}
        for workload in (each.workload for each in workloads if not each.is_well and "pods" not in snapshot.denied):
            pods = {uid: pod for uid, pod in pods.items() if pod.owner != workload.ref}
            read = partial(self._view.observer.kube.items, kinds.PODS.path(workload.namespace), Pod.parse)
            pods |= {pod.uid: pod for pod in read(labels=str(workload.selector))}
        return replace(snapshot, pods=tuple(pods.values()))

    def _restart(self, pods: list[Pod]) -> None:
        """Delete the pods, so that their controller makes ones that EKS admits with credentials."""
        if not pods or not self._restart_from.expired:
            return
        self._restart_from = self._context.deadline.anew(next(self._restarts))
        names = join_names(pod.name for pod in pods)
        self._context.progress(
            f"add-on {self._wanted.name}: restarting {names}, admitted before the Pod Identity association applied"
        )
        try:
            with as_named(RESTART_ADDON_POD).sending():
                for pod in pods:
                    delete_pod(self._view.observer.kube, pod)
        except KubeDenied as error:
            self._context.warn(
                f"Pod {names} of add-on {self._wanted.name} was admitted before its Pod Identity association applied, "
                f"and gets no credentials until it is deleted. {error}"
            )
