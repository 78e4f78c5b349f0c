"""The kinds of Kubernetes objects that the collection reads or writes, with the rights that the gate needs. Pure."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote

from .._core.values import Json, JsonView


@dataclass(frozen=True)
class Kind:
    """Describes one kind. `plural` is also its name in RBAC, and in a message that a read was denied."""

    api_version: str
    kind: str
    plural: str
    # The verbs that the gate needs cluster-wide, and those that it needs on top with manifests.
    gate: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()
    # If set, the gate reads only the object of this name.
    only: str = ""
    # The verbs that the doctor needs on top of the gate's.
    doctor: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        """Its API group, which is '' for the core one."""
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str = "", name: str = "") -> str:
        """Return the path of one object, or of all those in a namespace or in the cluster."""
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{api_path(self.api_version)}{scope}/{self.plural}" + (f"/{quote(name, safe=':')}" if name else "")

    def rule(self, verbs: tuple[str, ...]) -> Json:
        """Return the RBAC rule that grants these verbs."""
        rule = {"apiGroups": [self.group], "resources": [self.plural], "verbs": list(verbs)}
        return {**rule, "resourceNames": [self.only]} if self.only else rule


def api_path(api_version: str) -> str:
    """Return the path at which a group and version is served."""
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def resource_of(path: str) -> str:
    """Return what RBAC calls the thing at a path, such as 'nodes' or 'pods/eviction'."""
    parts = path.strip("/").split("/")[2 if path.startswith("/api/") else 3 :]
    parts = parts[2:] if parts[:1] == ["namespaces"] and parts[2:] else parts
    return "/".join(parts[::2])


def custom_kind(definition: JsonView, version: str) -> Kind:
    """Return one version of the kind that the spec of a CustomResourceDefinition defines."""
    names = definition["names"]
    return Kind(f"{definition['group']}/{version}", names.get("kind", ""), names["plural"])


VERSION_PATH, GROUPS_PATH = "/version", "/apis"
_GET, _LIST = ("get",), ("list",)
_ADMISSION, _RBAC, _STORAGE = "admissionregistration.k8s.io/v1", "rbac.authorization.k8s.io/v1", "storage.k8s.io/v1"

CONFIG_MAPS = Kind("v1", "ConfigMap", "configmaps", _GET, only="aws-auth")
EVENTS = Kind("v1", "Event", "events", _LIST)
LIMIT_RANGES = Kind("v1", "LimitRange", "limitranges", manifests=_LIST)
NAMESPACES = Kind("v1", "Namespace", "namespaces", _LIST)
NODES = Kind("v1", "Node", "nodes", _LIST)
CLAIMS = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", manifests=_LIST, doctor=_LIST)
VOLUMES = Kind("v1", "PersistentVolume", "persistentvolumes", _LIST)
PODS = Kind("v1", "Pod", "pods", _LIST, _GET)
POD_LOGS = Kind("v1", "PodLog", "pods/log", doctor=_GET)
REPLICATION_CONTROLLERS = Kind("v1", "ReplicationController", "replicationcontrollers", manifests=_GET)
RESOURCE_QUOTAS = Kind("v1", "ResourceQuota", "resourcequotas", manifests=_LIST)
SECRETS = Kind("v1", "Secret", "secrets")
SERVICE_ACCOUNTS = Kind("v1", "ServiceAccount", "serviceaccounts", manifests=_GET, doctor=_LIST)
SERVICES = Kind("v1", "Service", "services", _GET + _LIST)
MUTATING_WEBHOOKS = Kind(_ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", _LIST)
VALIDATING_WEBHOOKS = Kind(_ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", _LIST)
DEFINITIONS = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", _LIST)
API_SERVICES = Kind("apiregistration.k8s.io/v1", "APIService", "apiservices", _LIST)
DAEMON_SETS = Kind("apps/v1", "DaemonSet", "daemonsets", _LIST, _GET)
DEPLOYMENTS = Kind("apps/v1", "Deployment", "deployments", _LIST, _GET)
REPLICA_SETS = Kind("apps/v1", "ReplicaSet", "replicasets", manifests=_GET)
STATEFUL_SETS = Kind("apps/v1", "StatefulSet", "statefulsets", _LIST, _GET)
SELF_REVIEWS = Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews")
ACCESS_REVIEWS = Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews")
AUTOSCALERS = Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", doctor=_LIST)
CRON_JOBS = Kind("batch/v1", "CronJob", "cronjobs", doctor=_LIST)
JOBS = Kind("batch/v1", "Job", "jobs", manifests=_GET, doctor=_LIST)
SEALED_SECRETS = Kind("bitnami.com/v1alpha1", "SealedSecret", "sealedsecrets")
CERTIFICATES = Kind("cert-manager.io/v1", "Certificate", "certificates")
EXTERNAL_SECRETS = Kind("external-secrets.io/v1", "ExternalSecret", "externalsecrets")
FELIX_CONFIGURATIONS = Kind("crd.projectcalico.org/v1", "FelixConfiguration", "felixconfigurations")
ENDPOINT_SLICES = Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", _LIST)
NODE_POOLS = Kind("karpenter.sh/v1", "NodePool", "nodepools", _LIST)
INGRESS_CLASSES = Kind("networking.k8s.io/v1", "IngressClass", "ingressclasses", manifests=_LIST, doctor=_LIST)
INGRESSES = Kind("networking.k8s.io/v1", "Ingress", "ingresses", doctor=_LIST)
DISRUPTION_BUDGETS = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", doctor=_LIST)
CLUSTER_ROLE_BINDINGS = Kind(_RBAC, "ClusterRoleBinding", "clusterrolebindings")
ROLE_BINDINGS = Kind(_RBAC, "RoleBinding", "rolebindings")
SNAPSHOTS = Kind("snapshot.storage.k8s.io/v1", "VolumeSnapshot", "volumesnapshots")
CSI_DRIVERS = Kind(_STORAGE, "CSIDriver", "csidrivers", _LIST)
CSI_NODES = Kind(_STORAGE, "CSINode", "csinodes", _LIST)
STORAGE_CLASSES = Kind(_STORAGE, "StorageClass", "storageclasses", _LIST)

BY_NAME = {each.kind: each for each in list(globals().values()) if isinstance(each, Kind)}
