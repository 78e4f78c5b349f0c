"""One look at the cluster that a task names, through AWS, a kubeconfig or both."""

from __future__ import annotations

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from .._aws.errors import AwsDenied
from .._aws.session import Aws
from .._errors import NodereadyError
from .._kube.client import KubeClient
from .._kube.connect import connect_eks
from .._kube.errors import KubeBusy, KubeDenied, KubeUnreachable, KubeUntrusted
from .._kube.kubeconfig import connect_kubeconfig
from .._parallel import start
from .._readiness import access
from .._readiness.findings import Finding
from .._readiness.snapshot import Snapshot, Wanted
from .._readiness.system import is_fargate
from .._run import Run
from .._wait import AWS_POLL_SECONDS
from .aws_reader import AwsReader
from .cache import Cache
from .caller import describe_caller, explain_failure, kubernetes_user
from .kube_reader import KubeReader

KUBERNETES_FAILURES = (KubeDenied, KubeBusy, KubeUnreachable, KubeUntrusted)
# Without these there is no telling whether the CNI and DNS work.
_ESSENTIAL = frozenset({"daemonsets", "deployments", "endpointslices", "services"})


class NoView(NodereadyError):
    """The cluster cannot be looked at, for the reason in `finding`."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"{finding.message} {finding.remedy}")
        self.finding = finding


class Observer:
    def __init__(self, run: Run) -> None:
        params = run.params
        self._run = run
        self._cache = Cache(run.deadline.clock)
        self._answered = False
        self._kube: KubeClient | None = None
        self._reader: KubeReader | None = None
        self._endpoint: object = None
        self.name: str = (params.get("cluster_name") or "").strip()
        self._aws = Aws(run) if self.name else None
        self._aws_reader = AwsReader(self._aws, self.name, run.deadline.clock) if self._aws else None
        self._own_kubeconfig = bool(params.get("kubeconfig"))
        if self._own_kubeconfig:
            self._kube = connect_kubeconfig(params["kubeconfig"], params.get("context"), run.deadline)
            self.name = self.name or params.get("context") or urlsplit(self._kube.server).netloc
        elif not self.name:
            raise NodereadyError("Give cluster_name, kubeconfig or both, to say which cluster is meant.")

    @property
    def ref(self) -> str:
        return f"Cluster/{self.name}"

    @property
    def kube(self) -> KubeClient:
        if self._kube is None:
            raise NodereadyError(f"Cluster {self.name} has no Kubernetes endpoint yet.")
        return self._kube

    @property
    def reader(self) -> KubeReader:
        self._reader = self._reader or KubeReader(self.kube, self.name)
        return self._reader

    def snapshot(self, wanted: Wanted, *, may_reuse: bool = False) -> Snapshot:
        """Raises NoView when there is nothing to judge."""
        try:
            return self._snapshot(wanted, may_reuse)
        except AwsDenied as error:
            arn = self._aws.identity()["Arn"] if self._aws else "The caller"
            raise NoView(access.aws_forbidden(self.ref, arn, error.action)) from error

    def _snapshot(self, wanted: Wanted, may_reuse: bool) -> Snapshot:
        aws_reader = self._aws_reader
        if aws_reader is None:
            return self._read_kubernetes(wanted, None, may_reuse)
        cluster = aws_reader.cluster()
        if finding := access.cluster_not_active(cluster):
            raise NoView(finding)
        self._connect(cluster)
        survey = start(lambda: aws_reader.survey(wanted))
        snapshot = self._read_kubernetes(wanted, cluster, may_reuse)
        other_compute = _may_rely_on_other_compute(snapshot, wanted)
        return replace(snapshot, aws=aws_reader.explained(survey.result(), snapshot, other_compute=other_compute))

    def _connect(self, cluster: dict[str, Any]) -> None:
        endpoint = cluster.get("endpoint"), cluster.get("certificateAuthority")
        if self._own_kubeconfig:
            if self.kube.server.lower() != str(cluster.get("endpoint")).lower():
                self._run.warn(
                    f"The kubeconfig points at {self.kube.server}, but cluster {self.name} is at "
                    f"{cluster.get('endpoint')}. Unless that is a tunnel, two different clusters are being judged."
                )
        elif self._aws and endpoint != self._endpoint:  # A cluster's CA can be rotated during a wait.
            self._kube, self._reader, self._endpoint = (
                connect_eks(self._aws, cluster, self._run.deadline),
                None,
                endpoint,
            )

    def _read_kubernetes(self, wanted: Wanted, cluster: dict[str, Any] | None, may_reuse: bool) -> Snapshot:
        try:
            snapshot = self.reader.snapshot(wanted, may_reuse=may_reuse)
        except KUBERNETES_FAILURES as error:
            caller = self._caller(cluster) if isinstance(error, KubeDenied) else None
            raise NoView(explain_failure(error, self.ref, cluster, caller, answered_before=self._answered)) from error
        self._answered = True
        if lacking := sorted(snapshot.denied & _ESSENTIAL):
            raise NoView(access.forbidden(self.ref, kubernetes_user(self.kube), lacking, self._caller(cluster)))
        return snapshot

    def _caller(self, cluster: dict[str, Any] | None) -> access.Caller | None:
        aws = self._aws
        if aws is None or cluster is None or self._own_kubeconfig:
            return None
        return self._cache.get("caller", AWS_POLL_SECONDS, lambda: describe_caller(aws, cluster))


def _may_rely_on_other_compute(snapshot: Snapshot, wanted: Wanted) -> bool:
    open_nodes = sum(node.ready and not node.taints and not node.cordoned for node in snapshot.nodes)
    return wanted.has_manifests or open_nodes < max(wanted.min_nodes, 1) or any(map(is_fargate, snapshot.nodes))
