"""A control plane with its simulated machines, and the pool that recycles control planes."""

import threading

from ..waiting import SandboxError
from .control_plane import ControlPlane
from .informer import Informer
from .kubelet import Kubelet
from .logs import KUBELET_PORT, serve_logs
from .webhooks import Webhooks

_MAX_OBJECTS_TO_WIPE = 5000  # Beyond this a new control plane is quicker, and smaller.


class PlanePool:
    def __init__(self):
        self._idle = []
        self._all = []
        self._lock = threading.Lock()

    def acquire(self):
        with self._lock:
            if self._idle:
                return self._idle.pop()
            self._all.append(ControlPlane().start())
            return self._all[-1]

    def release(self, plane):
        with self._lock:
            try:
                if plane.programs["etcd"].running and plane.etcd.count() < _MAX_OBJECTS_TO_WIPE:
                    plane.wipe()
                    self._idle.append(plane)
                    return
            except SandboxError:
                pass  # One that cannot be wiped is replaced.
            plane.stop()

    def close(self):
        with self._lock:
            for plane in self._all:
                plane.stop()


class Simulation:
    def __init__(self, plane, has_identity, report_error):
        self.plane = plane
        self.kube = kube = plane.kube
        self._parts = []
        self.webhooks = self.own(Webhooks(kube))
        self.logs = {}
        self.real_kubelets = {}  # The loopback port of each, by the node's name.
        plane.egress.route = self._route
        self.namespaces = self.own(Informer(kube, "/api/v1/namespaces"))
        self.config_maps = self.own(Informer(kube, "/api/v1/namespaces/kube-system/configmaps"))
        self.workloads = {
            kind: self.own(Informer(kube, kube.path(kind, namespace="kube-system")))
            for kind in ("DaemonSet", "Deployment")
        }
        self.kubelet = self.strict = None
        self.accounts = self.own(Informer(kube, "/api/v1/serviceaccounts", self.wake))
        self.kubelet = self.own(Kubelet(plane.kubelet_kube, has_identity, report_error))

    def _route(self, tunnel):
        if tunnel.port == KUBELET_PORT and self.kubelet and self.kubelet.serves(tunnel.host):
            serve_logs(tunnel, self.webhooks.authority, self.logs)
        elif tunnel.port == KUBELET_PORT and tunnel.host in self.real_kubelets:
            tunnel.forward_on_loopback(self.real_kubelets[tunnel.host])
        else:
            self.webhooks.route(tunnel)

    def wake(self):
        if self.kubelet:
            self.kubelet.wake()

    def own(self, part):
        """Close `part` with the simulation."""
        self._parts.append(part)
        return part

    def close(self):
        for part in reversed(self._parts):
            part.close()
