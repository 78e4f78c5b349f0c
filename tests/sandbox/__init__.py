"""EKS on loopback, for tests and demos. See docs/maintainers/sandbox.md."""

from .cluster import CHARTS, Cluster
from .kube.client import Kube, KubeError, is_ready
from .kube.control_plane import ControlPlane
from .sandbox import Sandbox
from .waiting import SandboxError, wait_until

__all__ = [
    "CHARTS",
    "Cluster",
    "ControlPlane",
    "Kube",
    "KubeError",
    "Sandbox",
    "SandboxError",
    "is_ready",
    "wait_until",
]
