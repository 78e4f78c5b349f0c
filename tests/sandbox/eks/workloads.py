"""The add-ons on offer, and the Kubernetes objects of each, shaped as on EKS."""

from collections.abc import Callable
from dataclasses import dataclass

from ..kube.storage import DRIVER
from .versions import VERSIONS

SELF_MANAGED = ("vpc-cni", "kube-proxy", "coredns")
_EVERY_TAINT = [{"operator": "Exists"}]
_CRITICAL_ONLY = {"key": "CriticalAddonsOnly", "operator": "Exists"}
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


def _object(api_version, kind, name, labels=None, **body):
    metadata = {"name": name, "namespace": "kube-system", "labels": labels or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def _on_linux_except(*compute_types):
    expressions = [
        {"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]},
        {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64", "arm64"]},
    ]
    if compute_types:
        expressions.append(
            {"key": "eks.amazonaws.com/compute-type", "operator": "NotIn", "values": list(compute_types)}
        )
    terms = {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def _container(name, image, version, **requests):
    return {
        "name": name,
        "image": f"registry.sandbox.invalid/eks/{image}:{version}",
        "resources": {"requests": requests},
    }


def _workload(kind, name, labels, pod, **spec):
    spec.update(selector={"matchLabels": labels}, template={"metadata": {"labels": labels}, "spec": pod})
    return _object("apps/v1", kind, name, labels, spec=spec)


def _node_agent(name, labels, containers, account=None, host_network=True):
    pod = {
        "containers": containers,
        "serviceAccountName": account or name,
        "hostNetwork": host_network,
        "priorityClassName": "system-node-critical",
        "tolerations": _EVERY_TAINT,
        "affinity": _on_linux_except("fargate", "auto"),
    }
    return [_object("v1", "ServiceAccount", account or name), _workload("DaemonSet", name, labels, pod)]


def _controller(name, labels, container, account, replicas, tolerations):
    pod = {
        "containers": [container],
        "serviceAccountName": account,
        "priorityClassName": "system-cluster-critical",
        "tolerations": [_CRITICAL_ONLY, *tolerations],
        "affinity": _on_linux_except(),
    }
    return [_object("v1", "ServiceAccount", account), _workload("Deployment", name, labels, pod, replicas=replicas)]


def _vpc_cni(version, config):
    cni = _container("aws-node", "amazon-k8s-cni", version, cpu="25m")
    settings = {"ENABLE_PREFIX_DELEGATION": "false", "WARM_ENI_TARGET": "1", **config.get("env", {})}
    cni["env"] = [{"name": name, "value": str(value)} for name, value in settings.items()]
    agent = _container("aws-eks-nodeagent", "aws-network-policy-agent", "v1.2.7", cpu="25m")
    return _node_agent("aws-node", {"k8s-app": "aws-node", "app.kubernetes.io/name": "aws-node"}, [cni, agent])


def _kube_proxy(version, _):
    container = _container("kube-proxy", "kube-proxy", version, cpu="100m")
    return _node_agent("kube-proxy", {"k8s-app": "kube-proxy"}, [container])


def _pod_identity_agent(version, _):
    name = "eks-pod-identity-agent"
    return _node_agent(name, {"app.kubernetes.io/name": name}, [_container(name, name, version)])


def _coredns(version, config):
    labels = {"k8s-app": "kube-dns", "eks.amazonaws.com/component": "coredns"}
    container = _container("coredns", "coredns", version, cpu="100m", memory="70Mi")
    tolerations = config.get("tolerations", [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}])
    ports = [{"name": "dns", "port": 53, "protocol": "UDP"}, {"name": "dns-tcp", "port": 53, "protocol": "TCP"}]
    service = {"selector": {"k8s-app": "kube-dns"}, "clusterIP": "172.20.0.10", "ports": ports}
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": labels}}
    return [
        *_controller("coredns", labels, container, "coredns", config.get("replicaCount", 2), tolerations),
        _object("v1", "Service", "kube-dns", {**labels, "kubernetes.io/name": "CoreDNS"}, spec=service),
        _object("policy/v1", "PodDisruptionBudget", "coredns", labels, spec=budget),
    ]


def _storage_class(name, provisioner, parameters, annotations=None):
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": annotations or {}},
        "provisioner": provisioner,
        "parameters": parameters,
        "volumeBindingMode": "WaitForFirstConsumer",
    }


def _ebs_driver(version, config):
    def labels(app):
        return {"app": app, "app.kubernetes.io/name": "aws-ebs-csi-driver"}

    container = _container("ebs-plugin", "aws-ebs-csi-driver", version, cpu="10m", memory="40Mi")
    replicas = config.get("controller", {}).get("replicaCount", 2)
    tolerations = config.get("controller", {}).get("tolerations", [])
    objects = [
        *_controller(
            "ebs-csi-controller",
            labels("ebs-csi-controller"),
            container,
            "ebs-csi-controller-sa",
            replicas,
            tolerations,
        ),
        *_node_agent("ebs-csi-node", labels("ebs-csi-node"), [container], "ebs-csi-node-sa", host_network=False),
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "CSIDriver",
            "metadata": {"name": DRIVER},
            "spec": {"attachRequired": True},
        },
    ]
    if config.get("defaultStorageClass", {}).get("enabled"):
        objects.append(_storage_class("ebs-csi-default-sc", DRIVER, {}, {_DEFAULT_CLASS: "true"}))
    return objects


def _metrics_server(version, config):
    """It has no APIService, as nothing here could answer for one."""
    labels = {"app.kubernetes.io/name": "metrics-server"}
    container = _container("metrics-server", "metrics-server", version, cpu="100m", memory="200Mi")
    return _controller("metrics-server", labels, container, "metrics-server", config.get("replicas", 2), [])


@dataclass(frozen=True)
class Offer:
    kind: str
    release: str  # A pattern, filled in from the Kubernetes version.
    objects: Callable
    settings: tuple  # The top-level keys of its configuration.
    account: str | None = None  # The service account that calls AWS, and the policy it needs.
    policy: str | None = None

    def versions(self, cluster_version):
        """Newest first: one ahead of the default, the default, and the default of the Kubernetes before."""
        minor = int(cluster_version.split(".")[1])
        releases = [(minor, 2), (minor, 1), (minor - 1, 1)]
        return [self.release.format(minor=m, number=m - 14, ebs=m + 25, patch=p) + "-eksbuild.1" for m, p in releases]

    def default_version(self, cluster_version):
        return self.versions(cluster_version)[1]

    def all_versions(self):
        return sorted({version for each in VERSIONS for version in self.versions(each)}, reverse=True)


_POD_SETTINGS = ("affinity", "nodeSelector", "podAnnotations", "podLabels", "resources", "tolerations")
OFFERS = {
    "vpc-cni": Offer(
        "networking",
        "v1.{number}.{patch}",
        _vpc_cni,
        ("env", "init", "enableNetworkPolicy", "eniConfig", "nodeAgent", *_POD_SETTINGS),
        "aws-node",
        "AmazonEKS_CNI_Policy",
    ),
    "kube-proxy": Offer("networking", "v1.{minor}.{patch}", _kube_proxy, ("mode", "ipvs", "conntrack", *_POD_SETTINGS)),
    "coredns": Offer(
        "networking",
        "v1.{number}.{patch}",
        _coredns,
        ("replicaCount", "corefile", "autoScaling", "computeType", "podDisruptionBudget", *_POD_SETTINGS),
    ),
    "eks-pod-identity-agent": Offer("security", "v1.{number}.{patch}", _pod_identity_agent, ("agent", *_POD_SETTINGS)),
    "metrics-server": Offer("observability", "v0.{number}.{patch}", _metrics_server, ("replicas", *_POD_SETTINGS)),
    "aws-ebs-csi-driver": Offer(
        "storage",
        "v1.{ebs}.{patch}",
        _ebs_driver,
        ("controller", "node", "sidecars", "defaultStorageClass"),
        "ebs-csi-controller-sa",
        "service-role/AmazonEBSCSIDriverPolicy",
    ),
}


def built_in(cluster_version, self_managed):
    """What a new cluster holds."""
    admin_view = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "eks:admin-view"},
        "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}],
    }
    objects = [admin_view, _storage_class("gp2", "kubernetes.io/aws-ebs", {"type": "gp2", "fsType": "ext4"})]
    for name in SELF_MANAGED if self_managed else ():
        objects += OFFERS[name].objects(OFFERS[name].default_version(cluster_version), {})
    return objects
