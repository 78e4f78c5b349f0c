"""Breaks in the way of a request."""

from ...install.helpers import containers
from ..objects import custom, ingress, service
from ..scene import moment
from .fault import Root, fault

_APP = {"app": "app"}


def _served(scene):
    scene.ready_app()
    scene.add(service("app", _APP))


@fault("popeye: 1100")
def ingress_to_a_service_that_selects_nothing(scene):
    scene.ready_app()
    scene.add(service("front", {"app": "aap"}), ingress(scene.namespace, "front"))
    return Root("service_without_endpoints", scene.ref("Service", "front"), scene.ref("Ingress", "door"))


@fault("k8sgpt: Service")
def selector_typo(scene):
    scene.ready_app()
    scene.add(service("app", {"app.kubernetes.io/name": "app"}))
    return Root("service_without_endpoints", scene.ref("Service"), "have app=app.")


@fault("k8sgpt: Ingress")
def backend_missing(scene):
    scene.add(ingress(scene.namespace, "api"))
    return Root("service_missing", scene.ref("Service", "api"), scene.ref("Ingress", "door"))


@fault("popeye: 1106")
def backend_port_is_the_pods(scene):
    _served(scene)
    scene.add(ingress(scene.namespace, "app", 8080))
    return Root("service_missing", scene.ref("Ingress", "door"), "port 8080")


@fault("k8sgpt: Ingress")
def ingress_class_missing(scene):
    _served(scene)
    scene.add(ingress(scene.namespace, "app", ingressClassName="ngnix"))
    return Root("ingress_class_missing", scene.ref("Ingress", "door"), "ngnix")


@fault("k8sgpt: Ingress")
def tls_secret_missing(scene):
    _served(scene)
    scene.add(ingress(scene.namespace, "app", tls=[{"secretName": "tls"}]))
    return Root("reference_missing", scene.ref("Secret", "tls"))


@fault("k8sgpt: HTTPRoute")
def route_backend_missing(scene):
    scene.add(custom("HTTPRoute", "door", rules=[{"backendRefs": [{"name": "api", "port": 80}]}]))
    return Root("service_missing", scene.ref("Service", "api"), scene.ref("HTTPRoute", "door"))


@fault()
def alb_without_its_controller(scene):
    _served(scene)
    scene.add(ingress(scene.namespace, "app", ingressClassName="balancer"))
    return Root("load_balancer_unavailable", scene.ref("Ingress", "door"), "not installed")


@fault("k8sgpt: Service")
def load_balancer_refused(scene):
    scene.ready_app()
    ports = [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}]
    scene.has_event("SyncLoadBalancerFailed", scene.add(service("app", _APP, type="LoadBalancer", ports=ports)))
    return Root("load_balancer_unavailable", scene.ref("Service"), "SyncLoadBalancerFailed")


@fault("kubernetes-sigs/aws-load-balancer-controller#2902")
def two_security_groups_have_the_tag(scene):
    _served(scene)
    binding = scene.add(custom("TargetGroupBinding", "app", serviceRef={"name": "app", "port": 80}))
    said = "expected exactly one securityGroup tagged with kubernetes.io/cluster/test for eni eni-1, got: [sg-1 sg-2]"
    scene.warn(binding, "FailedNetworkReconcile", said)
    return Root("recurring_warning", scene.ref("TargetGroupBinding"), f"It bears on {scene.ref('Service')}.")


@fault()
def controller_may_not_change_a_listener(scene):
    _served(scene)
    door = scene.add(ingress(scene.namespace, "app"))
    scene.warn(door, "FailedDeployModel", "AccessDenied: not authorized to perform: elasticloadbalancing:AddTags")
    scene.warn(door, "Stray", "Said once, and later", count=1, lastTimestamp=moment(30))
    return Root("recurring_warning", scene.ref("Ingress", "door"), "the right that it names")


@fault("popeye: 1106")
def target_port_typo(scene):
    scene.ready_app(containers=containers("1m", ports=[{"name": "http", "containerPort": 8080}]))
    scene.add(service("app", _APP, ports=[{"port": 80, "targetPort": "htpp"}]))
    scene.shows('"addresses"', "EndpointSlice")
    return Root("service_without_endpoints", scene.ref("Service"), "htpp")


@fault("k8sgpt: HTTPRoute")
def route_not_accepted(scene):
    refused = {"type": "Accepted", "status": "False", "reason": "NoMatchingParent"}
    scene.add({**custom("HTTPRoute", "door"), "status": {"parents": [{"conditions": [refused]}]}})
    return Root("resource_not_ready", scene.ref("HTTPRoute", "door"), "NoMatchingParent")
