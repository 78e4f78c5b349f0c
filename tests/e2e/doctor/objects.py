"""The objects that the doctor's scenes are made of."""

from ..install.helpers import thing

GROUP = "example.com"
_ANYTHING = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}


def having(obj, **metadata):
    return {**obj, "metadata": {**obj["metadata"], **metadata}}


def claim(name, **spec):
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("v1", "PersistentVolumeClaim", name, spec={**request, **spec})


def mounting(name):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


def service(name, selects, **spec):
    return thing("v1", "Service", name, spec={"selector": selects, "ports": [{"port": 80}], **spec})


def ingress(host, backend, port=80, **spec):
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": backend, "port": {"number": port}}}}
    rules = [{"host": f"{host}.example.com", "http": {"paths": [path]}}]
    return thing("networking.k8s.io/v1", "Ingress", "door", spec={"ingressClassName": "edge", "rules": rules, **spec})


def ingress_class(name, controller):
    return thing("networking.k8s.io/v1", "IngressClass", name, spec={"controller": controller})


def api_service(group, namespace, name):
    backend = {"service": {"namespace": namespace, "name": name}, "insecureSkipTLSVerify": True}
    spec = {"group": group, "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100, **backend}
    return thing("apiregistration.k8s.io/v1", "APIService", f"v1beta1.{group}", spec=spec)


def autoscaler(target, metric=None):
    usual = {"type": "Utilization", "averageUtilization": 80}
    metric = metric or {"type": "Resource", "resource": {"name": "cpu", "target": usual}}
    scaled = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    spec = {"scaleTargetRef": scaled, "maxReplicas": 3, "metrics": [metric]}
    return thing("autoscaling/v2", "HorizontalPodAutoscaler", target, spec=spec)


def definition(kind, versions=("v1",), converter=None):
    """`converter` is the namespace and name of a conversion webhook's Service."""
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    served = [{"name": x, "served": True, "storage": x == versions[0], "schema": _ANYTHING} for x in versions]
    spec = {"group": GROUP, "scope": "Namespaced", "names": names, "versions": served}
    if converter:
        client = {"service": dict(zip(("namespace", "name"), converter, strict=True))}
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
        spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{GROUP}", spec=spec)


def custom(kind, name, complaint=None, **spec):
    """With a `complaint`, it says that it is not Ready."""
    ready = {"type": "Ready", "status": str(not complaint), "reason": "Reconciled", "message": complaint or ""}
    return thing(f"{GROUP}/v1", kind, name, spec=spec, status={"conditions": [ready]})
