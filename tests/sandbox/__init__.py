"""EKS on loopback, for tests and demos. See docs/sandbox.md."""

from .kube.client import Kube, KubeError
from .kube.control_plane import ControlPlane
from .waiting import SandboxError, wait_until

__all__ = ["ControlPlane", "Kube", "KubeError", "SandboxError", "wait_until"]
