"""Reads the cluster that a task names, through AWS, a kubeconfig or both."""

from __future__ import annotations

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ..._aws.errors import AwsDenied
from ..._aws.session import Aws
from ..._aws.target import connect_aws
from ..._core.cache import Cache
from ..._core.context import Context
from ..._core.errors import InputError, NodereadyError
from ..._core.findings import Finding
from ..._core.parallel import start
from ..._core.values import Json, text
from ..._core.wait import AWS_POLL_SECONDS
from ..._kube.client import KubeClient
from ..._kube.connect import connect_eks, require_same_cluster
from ..._kube.errors import KubeBusy, KubeDenied, KubeUnreachable, KubeUntrusted
from ..._kube.kubeconfig.connect import connect_kubeconfig
from ..checks import access
from ..options import GateOptions
from ..snapshot import ESSENTIAL, AwsState, Snapshot
from ..system import is_fargate
from .aws_reader import AwsReader
from .caller import describe_caller, explain_failure, kubernetes_user, may_install
from .kube_reader import KubeReader

KUBERNETES_FAILURES = (KubeDenied, KubeBusy, KubeUnreachable, KubeUntrusted)


class ClusterUnobservable(NodereadyError):
    """The cluster cannot be read, for the reason in `finding`."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"{finding.message} {finding.remedy}")
        self.finding = finding


class Observer:
    """Reads the cluster `name` through `aws`, the one that `kube` leads to, or one cluster through both.

    With `accept_limited`, a caller that may install gets a snapshot even if it is denied essential reads. With
    `any_rights`, every caller does. `namespace` is one that the caller is likely to be let into.
    """

    def __init__(
        self,
        context: Context,
        name: str,
        aws: Aws | None,
        kube: KubeClient | None = None,
        *,
        accept_limited: bool = False,
        any_rights: bool = False,
        namespace: str = "default",
    ) -> None:
        self._namespace = namespace
        self.name, self._context, self._aws, self._kube = name, context, aws, kube
        self._cache = Cache(context.deadline.clock)
        self._answered = False
        self._reader: KubeReader | None = None
        self._endpoint: object = None
        self._aws_reader = AwsReader(aws, name, context.deadline.clock) if aws else None
        self._own_kubeconfig = kube is not None
        self._accept_limited, self._may_install = accept_limited, any_rights

    @classmethod
    def of(cls, params: Json, context: Context, *, accept_limited: bool = False, any_rights: bool = False) -> Observer:
        """Return the observer for the options cluster_name, kubeconfig and context."""
        name, kube = text(params.get("cluster_name")), None
        aws = connect_aws(params, context) if name else None
        if params.get("kubeconfig"):
            if params.get("account") and not name:
                raise InputError("A kubeconfig alone cannot be held to the stated account. Give cluster_name too.")
            kube = connect_kubeconfig(params["kubeconfig"], params.get("context"), context.deadline)
            name = name or params.get("context") or urlsplit(kube.server).netloc
        if not name:
            raise NodereadyError("Give cluster_name, kubeconfig or both, to say which cluster is meant.")
        if kube and not aws and context.reporter.target:
            context.reporter.target(f"The cluster at {kube.server}")
        namespace = text(params.get("namespace")) or (kube and kube.context_namespace) or "default"
        return cls(context, name, aws, kube, accept_limited=accept_limited, any_rights=any_rights, namespace=namespace)

    def another(self, context: Context) -> Observer:
        """Return an observer of the same cluster for another thread, which shares only the connections."""
        kube = self._kube if self._own_kubeconfig else None
        return Observer(
            context, self.name, self._aws, kube, accept_limited=self._accept_limited, namespace=self._namespace
        )

    @property
    def cluster(self) -> Json | None:
        """What DescribeCluster says, or None with a kubeconfig alone."""
        return self._aws_reader.cluster() if self._aws_reader else None

    @property
    def ref(self) -> str:
        """The cluster as the object of a finding: 'Cluster/NAME'."""
        return f"Cluster/{self.name}"

    @property
    def aws(self) -> Aws | None:
        """The connection to AWS, or None with a kubeconfig alone."""
        return self._aws

    @property
    def kube(self) -> KubeClient:
        """The Kubernetes client. Without a kubeconfig, it raises before `connect` or `snapshot`."""
        if self._kube is None:
            raise NodereadyError(f"Cluster {self.name} has no Kubernetes endpoint yet.")
        return self._kube

    @property
    def reader(self) -> KubeReader:
        """The reader that takes snapshots through `kube`, made on first use."""
        self._reader = self._reader or KubeReader(self.kube, self.name)
        return self._reader

    def aws_state(self) -> AwsState | None:
        """Return what AWS says without Kubernetes, or None with a kubeconfig alone."""
        reader, unseen = self._aws_reader, Snapshot(denied=ESSENTIAL)
        return reader.add_causes(reader.read(GateOptions()), unseen, other_compute=False) if reader else None

    def connect(self) -> None:
        """Make `kube` usable without taking a snapshot."""
        if self._aws_reader:
            self._connect(self._aws_reader.cluster())

    def forget(self) -> None:
        """Drop the cached AWS replies, so that the next snapshot asks again."""
        self._cache.clear()
        if self._aws_reader:
            self._aws_reader.forget()

    def snapshot(self, options: GateOptions, *, may_reuse: bool = False) -> Snapshot:
        """Read the cluster. Raise ClusterUnobservable if it is inactive or unreachable, or denies an essential read."""
        try:
            return self._snapshot(options, may_reuse)
        except AwsDenied as error:
            arn = self._aws.identity()["Arn"] if self._aws else "The caller"
            raise ClusterUnobservable(access.aws_forbidden(self.ref, arn, error.action)) from error

    def _snapshot(self, options: GateOptions, may_reuse: bool) -> Snapshot:
        aws_reader = self._aws_reader
        if aws_reader is None:
            return self._read_kubernetes(options, None, may_reuse)
        cluster = aws_reader.cluster()
        if finding := access.cluster_not_active(cluster):
            raise ClusterUnobservable(finding)
        self._connect(cluster)
        aws_state = start(lambda: aws_reader.read(options))
        snapshot = self._read_kubernetes(options, cluster, may_reuse)
        other_compute = _may_rely_on_other_compute(snapshot, options)
        return replace(snapshot, aws=aws_reader.add_causes(aws_state.result(), snapshot, other_compute=other_compute))

    def _connect(self, cluster: dict[str, Any]) -> None:
        """Connect to the cluster's present endpoint. Raise InputError for a kubeconfig that leads elsewhere."""
        endpoint = cluster.get("endpoint"), cluster.get("certificateAuthority")
        if self._aws is None or endpoint == self._endpoint:  # A cluster's CA can be rotated during a wait.
            return
        if self._own_kubeconfig:
            require_same_cluster(self.kube, cluster, self._namespace)
        else:
            self._kube, self._reader = connect_eks(self._aws, cluster, self._context.deadline), None
        self._endpoint = endpoint

    def _read_kubernetes(self, options: GateOptions, cluster: dict[str, Any] | None, may_reuse: bool) -> Snapshot:
        try:
            snapshot = self.reader.snapshot(options, may_reuse=may_reuse)
            if snapshot.denied & ESSENTIAL and self._accept_limited and not self._may_install:
                self._may_install = may_install(self.kube, options.namespace)
                # The answer may come from a grant that took effect only after the reads.
                snapshot = self.reader.snapshot(options) if self._may_install else snapshot
        except KUBERNETES_FAILURES as error:
            caller = self._caller(cluster) if isinstance(error, KubeDenied) else None
            raise ClusterUnobservable(
                explain_failure(error, self.ref, cluster, caller, answered_before=self._answered)
            ) from error
        self._answered = True
        lacking = sorted(snapshot.denied & ESSENTIAL)
        if not lacking:
            return snapshot
        who, caller = kubernetes_user(self.kube), self._caller(cluster)
        if not self._may_install:
            raise ClusterUnobservable(access.forbidden(self.ref, who, lacking, caller))
        return replace(snapshot, limited_access=access.limited(self.ref, who, lacking, caller))

    def _caller(self, cluster: dict[str, Any] | None) -> access.Caller | None:
        aws = self._aws
        if aws is None or cluster is None or self._own_kubeconfig:
            return None
        return self._cache.get("caller", AWS_POLL_SECONDS, lambda: describe_caller(aws, cluster))


def _may_rely_on_other_compute(snapshot: Snapshot, options: GateOptions) -> bool:
    open_nodes = sum(node.ready and not node.taints and not node.cordoned for node in snapshot.nodes)
    lacking = open_nodes < max(options.min_nodes, 1) or snapshot.full_nodes is not None
    return options.has_manifests or lacking or any(map(is_fargate, snapshot.nodes))
