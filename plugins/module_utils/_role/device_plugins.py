"""The DaemonSets that offer a node's GPUs and Elastic Fabric Adapters to pods. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from .._core.values import Json
from .._kube.records import SYSTEM_NAMESPACE

_TYPE_LABEL = "node.kubernetes.io/instance-type"
_SOCKETS = {"sockets": "/var/lib/kubelet/device-plugins"}


class Plugin(NamedTuple):
    """Describes one maker's device plugin."""

    # Of its release and its DaemonSet.
    name: str
    image: str
    # A word in the name of any DaemonSet or chart that does the same job.
    signs: tuple[str, ...]
    # The folders of the host that it needs, by the names of their volumes.
    folders: Mapping[str, str]
    host_network: bool = False

    def release(self, instance_types: Collection[str]) -> Json:
        """Return the entry of eks_releases that runs it on the managed nodes of these types."""
        wanted = [
            {"key": _TYPE_LABEL, "operator": "In", "values": sorted(instance_types)},
            {"key": "eks.amazonaws.com/nodegroup", "operator": "Exists"},
        ]
        terms = {"nodeSelectorTerms": [{"matchExpressions": wanted}]}
        container = {
            "name": "plugin",
            "image": self.image,
            "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": [{"name": name, "mountPath": path} for name, path in self.folders.items()],
        }
        pod = {
            "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "system-node-critical",
            "automountServiceAccountToken": False,
            **({"hostNetwork": True} if self.host_network else {}),
            "containers": [container],
            "volumes": [{"name": name, "hostPath": {"path": path}} for name, path in self.folders.items()],
        }
        labels = {"app.kubernetes.io/name": self.name}
        daemon_set = {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {"name": self.name, "labels": labels},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        }
        return {"name": self.name, "namespace": SYSTEM_NAMESPACE, "objects": [daemon_set]}


NVIDIA = Plugin(
    "nodeready-nvidia-device-plugin",
    "nvcr.io/nvidia/k8s-device-plugin:v0.20.0",
    ("nvidia-device-plugin", "nvidia-dra-driver", "gpu-operator"),
    _SOCKETS,
)
EFA = Plugin(
    "nodeready-efa-device-plugin",
    "602401143452.dkr.ecr.us-west-2.amazonaws.com/eks/aws-efa-k8s-device-plugin:v0.5.4",
    ("efa-k8s-device-plugin",),
    {**_SOCKETS, "adapters": "/dev/infiniband"},
    host_network=True,
)


def instance_types_of(daemon_set: Json) -> set[str]:
    """Return the types that a DaemonSet of `Plugin.release` runs on."""
    affinity = daemon_set["spec"]["template"]["spec"].get("affinity", {}).get("nodeAffinity", {})
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms", ())
    wanted = (each for term in terms for each in term.get("matchExpressions", ()))
    return {name for each in wanted if each["key"] == _TYPE_LABEL for name in each.get("values", ())}


def lacks_nvidia_plugin(ami_type: str) -> bool:
    """Return whether an image has NVIDIA's driver, and leaves the plugin to the cluster. Bottlerocket has both."""
    return ami_type.startswith("AL2") and ami_type.endswith(("_NVIDIA", "_GPU"))
