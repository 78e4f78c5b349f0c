"""The one cluster that both the gate and helm talk to."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Sequence
from math import inf
from pathlib import Path

from .._chart.chart import Chart, ChartObject, Resource
from .._chart.manifests import Manifest
from .._chart.observe.images import ImageReader
from .._chart.observe.reader import read_resources
from .._core.cache import Cache
from .._core.context import Context
from .._core.parallel import parallel_map
from .._core.values import Json, as_text
from .._health.observe.observer import Observer
from .._helm.program import Helm, find_helm
from .._kube.client import KubeClient
from .._kube.kubeconfig.source import Form, form_of, listed_files

# Helm reads its token file again after a minute, and a token lasts for 15.
_RENEW_SECONDS = 60.0


class Target:
    """Holds what the releases of a task share: the connections, helm, and a private folder for their files."""

    def __init__(self, params: Json, context: Context, folder: str) -> None:
        program = find_helm(params["binary_path"])
        self.folder, self.observer = folder, Observer.of(params, context, accept_limited=True)
        self.observer.connect()
        self._cache = Cache(context.deadline.clock)
        # Held while a release changes definitions, which another may bring too.
        self.defining = threading.Lock()
        self.images = ImageReader(self.observer.aws)
        self._token_file, self._signed, self._lock = Path(folder, "token"), -_RENEW_SECONDS, threading.Lock()
        self._cluster = None if params["kubeconfig"] else self.observer.cluster
        variables = {"KUBECONFIG": self._kubeconfig(params["kubeconfig"]), "HELM_KUBECONTEXT": params["context"] or ""}
        self.helm = Helm(program, variables, context.deadline, self._renew_token)

    @property
    def kube(self) -> KubeClient:
        """The Kubernetes client."""
        return self.observer.kube

    def locate(self, manifests: Sequence[Manifest], namespace: str) -> Sequence[ChartObject]:
        """Return a first install's objects with where they are served. Built-in kinds are asked for once."""

        def resources(version: str) -> dict[str, Resource]:
            seconds = inf if versions[version] else 0.0
            return self._cache.get(version, seconds, lambda: read_resources(self.kube, version))

        versions = {each.api_version: each.built_in for each in manifests}
        served = dict(zip(versions, parallel_map(resources, versions), strict=True))
        return Chart.of(manifests, served, namespace).objects

    def _kubeconfig(self, source: object) -> str:
        """Return $KUBECONFIG for helm. The user's own files stay where they are, for their relative paths."""
        if isinstance(source, str) and source and form_of(source) is Form.PATH:
            return os.pathsep.join(listed_files(os.path.expandvars(source.strip())))
        file = Path(self.folder, "kubeconfig")
        file.write_text(as_text(source) if self._cluster is None else json.dumps(self._for_eks(self._cluster)), "utf-8")
        return str(file)

    def _for_eks(self, cluster: Json) -> Json:
        """Return a kubeconfig with a token file, which works also for keys that only the task has."""
        server = {"server": cluster["endpoint"], "certificate-authority-data": cluster["certificateAuthority"]["data"]}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "eks",
            "clusters": [{"name": "eks", "cluster": server}],
            "users": [{"name": "eks", "user": {"tokenFile": str(self._token_file)}}],
            "contexts": [{"name": "eks", "context": {"cluster": "eks", "user": "eks"}}],
        }

    def _renew_token(self) -> None:
        with self._lock:
            aws = self.observer.aws
            if (
                aws
                and self._cluster
                and (not self._token_file.exists() or time.monotonic() - self._signed > _RENEW_SECONDS)
            ):
                fresh = self._token_file.with_suffix(".new")
                fresh.write_text(aws.token_signer(self._cluster).sign().value, "ascii")
                fresh.replace(self._token_file)
                self._signed = time.monotonic()
