"""Records of the way that a request takes: what leads to a Service, and the Service. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from .._chart.checks.load_balancers import ANNOTATION_PREFIX, CONTROLLER_CLASS, CONTROLLER_TYPES
from .._chart.manifests import list_at, mapping_at
from .._core.values import JsonView, timestamp
from .._kube.records import helm_release, object_ref

ROUTE_KINDS = ("GRPCRoute", "HTTPRoute", "TargetGroupBinding")
_BALANCER_TYPE = f"{ANNOTATION_PREFIX}type"


@dataclass(frozen=True, slots=True)
class Route:
    """Holds an Ingress, or one of ROUTE_KINDS."""

    kind: str
    namespace: str
    name: str
    # The namespace and name of each Service that it leads to, and the number or name of the port, or ''.
    backends: tuple[tuple[str, str, int | str], ...] = ()
    created: float = 0.0
    # The rest are an Ingress's.
    class_name: str = ""
    # The class in the older annotation, which needs no IngressClass.
    annotated_class: str = ""
    has_address: bool = False
    secrets: tuple[str, ...] = ()

    @classmethod
    def parse(cls, kind: str, raw: JsonView) -> Route | None:
        """Return the record, or None if the object is being deleted."""
        metadata, spec = raw["metadata"], mapping_at(raw, "spec")
        namespace = metadata.get("namespace", "")
        if "deletionTimestamp" in metadata:
            return None
        rules = list_at(spec, "rules", dict)
        paths = (path for rule in rules for path in list_at(mapping_at(rule, "http"), "paths", dict))
        named = [
            mapping_at(spec, "serviceRef"),
            mapping_at(spec, "defaultBackend", "service"),
            *(mapping_at(path, "backend", "service") for path in paths),
            *(each for rule in rules for each in list_at(rule, "backendRefs", dict)),
        ]
        backends = (
            (str(each.get("namespace") or namespace), str(each["name"]), _port(each.get("port")))
            for each in named
            if "name" in each and each.get("kind", "Service") == "Service"
        )
        return cls(
            kind,
            namespace,
            metadata["name"],
            # With this port the name is that of an action of the AWS Load Balancer Controller.
            tuple(each for each in dict.fromkeys(backends) if each[2] != "use-annotation"),
            timestamp(metadata["creationTimestamp"]),
            str(spec.get("ingressClassName") or ""),
            mapping_at(metadata, "annotations").get("kubernetes.io/ingress.class", ""),
            _has_address(raw),
            tuple(each["secretName"] for each in list_at(spec, "tls", dict) if each.get("secretName")),
        )

    @property
    def ref(self) -> str:
        """The object as a finding names it."""
        return object_ref(self.kind, self.namespace, self.name)


def _port(port: object) -> int | str:
    port = port.get("number") or port.get("name") if isinstance(port, dict) else port
    return port if isinstance(port, (int, str)) else ""


def _has_address(raw: JsonView) -> bool:
    return bool(mapping_at(raw, "status", "loadBalancer").get("ingress"))


@dataclass(frozen=True, slots=True)
class Backend:
    """Holds a Service, as far as it says where a request goes."""

    namespace: str
    name: str
    selector: Mapping[str, str] = field(default_factory=dict)
    # The numbers and names of its ports. An ExternalName has none, and takes any.
    ports: tuple[int | str, ...] = ()
    created: float = 0.0
    is_balancer: bool = False
    has_address: bool = False
    # Whether it asks for the AWS Load Balancer Controller.
    needs_controller: bool = False
    # Whether an operator has made it, and so decides when it has pods.
    is_owned: bool = False
    release: str = ""
    deleting: bool = False
    # The number, the name and the target of each port whose target is a name.
    named_targets: tuple[tuple[int, str, str], ...] = ()

    @classmethod
    def parse(cls, raw: JsonView) -> Backend:
        """Return the record of the API's object."""
        metadata, spec = raw["metadata"], raw["spec"]
        is_alias, asked = spec.get("type") == "ExternalName", mapping_at(metadata, "annotations").get(_BALANCER_TYPE)
        ports = () if is_alias else spec.get("ports") or ()
        return cls(
            metadata["namespace"],
            metadata["name"],
            {} if is_alias else spec.get("selector") or {},
            tuple(each[key] for each in ports for key in ("port", "name") if each.get(key)),
            timestamp(metadata["creationTimestamp"]),
            spec.get("type") == "LoadBalancer",
            _has_address(raw),
            spec.get("loadBalancerClass") == CONTROLLER_CLASS or asked in CONTROLLER_TYPES,
            bool(metadata.get("ownerReferences")),
            helm_release(metadata),
            "deletionTimestamp" in metadata,
            tuple(
                (x["port"], x.get("name", ""), x["targetPort"]) for x in ports if isinstance(x.get("targetPort"), str)
            ),
        )

    @property
    def ref(self) -> str:
        """The Service as a finding names it."""
        return f"Service/{self.namespace}/{self.name}"


@dataclass(frozen=True)
class Routes:
    """Holds all routes and Services."""

    routes: tuple[Route, ...] = ()
    services: tuple[Backend, ...] = ()
    # By a Service's namespace and name: whether one of its endpoints is ready. It is absent if it has none at all.
    endpoints: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    # Likewise: the names of its ports that lead to a port of a pod.
    resolved: Mapping[tuple[str, str], Collection[str]] = field(default_factory=dict)
    # The controller of each IngressClass.
    classes: Mapping[str, str] = field(default_factory=dict)
