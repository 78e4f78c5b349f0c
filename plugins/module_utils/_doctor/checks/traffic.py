"""The way of a request: load balancer, Ingress and its class, Service, endpoints, pods. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._addon.catalog import WORKLOAD_KINDS
from ..._chart.checks.load_balancers import CONTROLLER
from ..._core.findings import WARNING, Finding
from ..._core.text import duration, join_names, sentence
from ..._health.snapshot import Snapshot
from ..._health.system import app_name
from ..._kube import kinds
from ..._kube.records import SYSTEM_NAMESPACE
from ..._kube.selectors import Selector
from ..census import Census
from ..patience import error, unless_young
from ..routes import Backend, Route
from .recurring import advice_for, recurs

CODES = {
    "service_missing": "An Ingress, a route or a TargetGroupBinding leads to a Service or a port that does not exist.",
    "service_without_endpoints": """
        A Service has no ready endpoint. It is a root cause if it selects no pod, and otherwise follows from what stops
        its pods. A warning if nothing is known to lead to it, and no workload has its name. A workload that is scaled
        to zero is no fault.
    """,
}

_ALB, _AUTO_MODE_ALB = "ingress.k8s.aws/alb", "eks.amazonaws.com/alb"
_INSTALL = "Install the AWS Load Balancer Controller, with the identity preset load_balancer_controller."
Key = tuple[str, str]


class Traffic:
    """`stopped` holds the cause that stops each owner's pods, and `lost` the objects that each release has lost."""

    def __init__(
        self, snapshot: Snapshot, census: Census, stopped: Mapping[str, Finding], lost: Mapping[str, Sequence[Finding]]
    ) -> None:
        self._snapshot, self._census, self._stopped, self._lost = snapshot, census, stopped, lost
        self._services = {(each.namespace, each.name): each for each in census.routes.services}
        self._is_blind = bool(snapshot.unreadable("services", "endpointslices", "deployments", "statefulsets", "pods"))
        # By a Service: what leads to it.
        self.routes_to: dict[Key, list[str]] = defaultdict(list)
        self._used: set[tuple[str, str, int | str]] = set()
        for route in census.routes.routes:
            for namespace, name, port in route.backends:
                self.routes_to[namespace, name].append(route.ref)
                self._used.add((namespace, name, port))
        # By a namespace and one label: the labels of each owner's pods.
        self._labelled: dict[tuple[str, str, str], dict[str, Mapping[str, str]]] = defaultdict(dict)
        owners = [(x.namespace, x.owner, x.labels) for x in snapshot.pods]
        for namespace, owner, labels in (*owners, *((x.namespace, x.ref, x.pod_labels) for x in snapshot.workloads)):
            for key, value in labels.items():
                self._labelled[namespace, key, value][owner] = labels
        self._running = {(x.namespace, x.name): x for x in snapshot.workloads if x.desired and x.kind != "Job"}
        self._controllers = [x for x in snapshot.workloads if CONTROLLER in f"{x.name} {app_name(x)}"]
        self._secrets = census.inventory.objects.get(kinds.SECRETS)

    def findings(self) -> Iterator[Finding]:
        """Report each break in the way."""
        for key, service in self._services.items():
            if service.deleting:
                continue
            if service.is_balancer and not service.has_address:
                yield self._no_address(service.ref, service.created, service.needs_controller)
            if self._census.routes.endpoints.get(key):
                yield from self._unresolved(service)
            elif (service.selector or service.ports) and not self._is_blind:
                yield from self._no_endpoints(service, self.routes_to.get(key, []))
        for route in self._census.routes.routes:
            yield from () if self._snapshot.unreadable("services") else self._no_backend(route)
            yield from self._of_ingress(route) if route.kind == "Ingress" else ()

    def cause_of(self, key: Key) -> Finding | None:
        """Return why a Service has no ready endpoint, if it is that its pods are stopped or its workload is lost."""
        service = self._services.get(key)
        if service is None or self._census.routes.endpoints.get(key):
            return None
        owners = self._selected(service)
        lost = (each for each in self._lost.get(service.release, ()) if each.object.partition("/")[0] in WORKLOAD_KINDS)
        return next(filter(None, map(self._stopped.get, owners)) if owners else lost, None)

    def _selected(self, service: Backend, *, with_later_labels: bool = False) -> list[str]:
        """Return the owners of the pods that it selects. A pod may get labels later, as a leader does."""
        having = [self._labelled.get((service.namespace, *label), {}) for label in service.selector.items()]
        fewest = min(filter(None, having) if with_later_labels else having, key=len, default={})
        return [
            owner
            for owner, labels in fewest.items()
            if all(labels.get(key, with_later_labels and value) == value for key, value in service.selector.items())
        ]

    def _unresolved(self, service: Backend) -> Iterator[Finding]:
        """Report a targetPort that no pod has, if a route uses it or no port works. Charts often have a spare one."""
        key = service.namespace, service.name
        resolved = self._census.routes.resolved.get(key, ())
        for number, name, target in service.named_targets if service.selector else ():
            if name not in resolved and (not resolved or (*key, number) in self._used or (*key, name) in self._used):
                message = f"Its port {number} leads to the port {target}, and none of its pods has one of that name."
                remedy = "Make its targetPort and the name of the container's port agree."
                yield error("service_without_endpoints", service.ref, message, remedy)

    def _no_endpoints(self, service: Backend, routes: Sequence[str]) -> Iterator[Finding]:
        key, code = (service.namespace, service.name), "service_without_endpoints"
        fails = f" Requests through {join_names(routes)} fail." if routes else ""
        fails = fails or (" Requests to its load balancer fail." if service.is_balancer else "")
        if cause := self.cause_of(key):
            finding = error(code, service.ref, f"It has no ready endpoint.{fails}", cause.remedy)
            yield from [finding.because([cause])] if fails else []
            return
        if key in self._census.routes.endpoints or self._selected(service):
            return
        if not service.selector:
            finding = error(code, service.ref, f"It has no selector and no endpoint.{fails}", "Give it either.")
            yield from [unless_young(finding, self._snapshot.now - service.created)] if fails else []
            return
        namesake = self._running.get(key)
        has = f" The pods of {namesake.ref} have {Selector.of(namesake.pod_labels)}." if namesake else ""
        message = f"Its selector {Selector.of(service.selector)} matches no pod.{has}{fails}"
        remedy = "Make its selector and the labels of the pods agree, or delete it if it is left over."
        finding = error(code, service.ref, message, remedy)
        if fails or namesake:
            yield unless_young(finding, self._snapshot.now - service.created) if service.is_owned else finding
        # Charts have Services for pods that an operator may make, and for a control plane that EKS runs elsewhere.
        elif not (
            service.is_owned
            or service.release
            or key[0] == SYSTEM_NAMESPACE
            or self._selected(service, with_later_labels=True)
        ):
            yield replace(finding, severity=WARNING)

    def _no_backend(self, route: Route) -> Iterator[Finding]:
        for namespace, name, port in route.backends:
            service, ref = self._services.get((namespace, name)), f"Service/{namespace}/{name}"
            if service is None:
                routes = join_names(self.routes_to[namespace, name][:100])
                message = f"It does not exist, so requests through {routes} fail."
                yield error("service_missing", ref, message, "Create it, or correct the name of the backend.")
            elif port and service.ports and port not in service.ports:
                message = f"It leads to port {port} of {ref}, which has {join_names(map(str, service.ports), 6)}."
                yield error("service_missing", route.ref, message, "Name a port of the Service, not one of its pods.")

    def _of_ingress(self, ingress: Route) -> Iterator[Finding]:
        classes, name = self._census.routes.classes, ingress.class_name
        controller = classes.get(name or ingress.annotated_class, _ALB if ingress.annotated_class == "alb" else "")
        if controller in (_ALB, _AUTO_MODE_ALB):
            # Other controllers need not publish an address, and this one takes its certificates from ACM.
            if not ingress.has_address:
                yield self._no_address(ingress.ref, ingress.created, controller == _ALB)
            return
        for secret in ingress.secrets:
            if self._secrets is not None and (ingress.namespace, secret) not in self._secrets:
                message = f"It does not exist, so {ingress.ref} has no certificate."
                ref, remedy = f"Secret/{ingress.namespace}/{secret}", "Create it, or correct the Ingress's secretName."
                yield unless_young(
                    error("reference_missing", ref, message, remedy), self._snapshot.now - ingress.created
                )
        if ingress.has_address or controller or ingress.annotated_class or self._snapshot.unreadable("ingressclasses"):
            return
        fault = f"Its class {name} does not exist" if name else "It names no class"
        message = f"{fault}, and it has no address. The cluster has {join_names(classes, 5) or 'no IngressClass'}."
        remedy = "Set its ingressClassName to a class that exists, or install an ingress controller."
        finding = replace(error("ingress_class_missing", ingress.ref, message, remedy), common=fault)
        # Some controllers serve an Ingress that names no class.
        yield finding if name else replace(finding, severity=WARNING, undecided=True)

    def _no_address(self, ref: str, created: float, needs_controller: bool) -> Finding:
        code, age, warning = "load_balancer_unavailable", self._snapshot.now - created, self._census.warnings.get(ref)
        message = f"It has had no load balancer for {duration(age)}."
        if (
            needs_controller
            and not self._snapshot.unreadable("deployments")
            and not any(each.ready for each in self._controllers)
        ):
            return self._without_controller(error(code, ref, message, _INSTALL), age)
        if warning:
            said = f"{warning.reason}: {sentence(warning.message)}"
            finding = replace(error(code, ref, f"{message} {said}", advice_for(warning)), common=said)
            return finding if recurs(warning, self._snapshot.now) else unless_young(finding, age)
        remedy = "Check that a controller serves its class, and read that controller's log."
        return unless_young(error(code, ref, f"{message} No controller has said why.", remedy), age)

    def _without_controller(self, finding: Finding, age: float) -> Finding:
        if cause := next(filter(None, (self._stopped.get(each.ref) for each in self._controllers)), None):
            return finding.because([cause])
        idle = next((each for each in self._controllers if not each.desired), None)
        if self._controllers and not idle:
            return unless_young(finding, age)
        said = f"It needs the AWS Load Balancer Controller, which is {'scaled to zero' if idle else 'not installed'}."
        scale = idle and f"`kubectl -n {idle.namespace} scale deployment {idle.name} --replicas=2`"
        return replace(finding, message=f"{finding.message} {said}", remedy=scale or finding.remedy, common=said)
