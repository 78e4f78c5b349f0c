"""Whether a LoadBalancer Service will get an address on EKS, and whether anything serves an Ingress. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._core.findings import ERROR, PERMANENT, WARNING, Check, Finding
from ..._core.text import join_names
from ..._core.values import JsonView
from ..chart import Chart, ChartObject
from ..context import ChartContext, Subnet
from ..dry_runs import DryRunResults
from ..helm_versions import runs
from ..manifests import list_at, mapping_at

CODES = {
    "load_balancer_unavailable": """
        A LoadBalancer Service will get no address, or the gate cannot tell: its controller is absent or down, no subnet
        suits it, or EKS's built-in controller cannot do what it asks. Helm 3 waits for the address and Helm 4 does not,
        so it is an error only with `helm_version: 3`.
    """,
    "ingress_class_missing": """
        A warning. An Ingress names a class that does not exist, or names none where there is no default. Helm succeeds,
        but nothing may serve it.
    """,
}

CONTROLLER = "aws-load-balancer-controller"
ANNOTATION_PREFIX = "service.beta.kubernetes.io/aws-load-balancer-"
CONTROLLER_CLASS, _AUTO_MODE_CLASS = "service.k8s.aws/nlb", "eks.amazonaws.com/nlb"
CONTROLLER_TYPES = ("external", "nlb-ip")
_CLUSTER_TAG = "kubernetes.io/cluster/"
# What Elastic Load Balancing demands of a subnet.
_FREE_ADDRESSES = 8
# The controller's first version that takes a subnet without a role tag.
_FINDS_BY_ROUTES = (2, 12, 1)


class _Obstacle(NamedTuple):
    message: str
    remedy: str
    certain: bool = True


def has_load_balancer(chart: Chart) -> bool:
    """Return whether the chart has a Service of the type LoadBalancer."""
    return any(mapping_at(obj.content, "spec").get("type") == "LoadBalancer" for obj in chart.all_of("Service"))


def check_load_balancers(context: ChartContext, results: DryRunResults) -> Check:
    """Check each LoadBalancer Service and each Ingress that has no address yet."""
    admitted = {dry_run.obj: reply.admitted for dry_run, reply in results if reply and reply.admitted}
    findings: list[Finding] = []
    gaps = []
    for obj in context.chart.all_of("Service", "Ingress"):
        # Admission may give it a class.
        raw, live = admitted.get(obj) or obj.content, context.existing.get(obj, {})
        if obj.is_hook or mapping_at(live, "status", "loadBalancer").get("ingress"):
            continue
        if obj.kind == "Ingress":
            gaps.append(context.snapshot.unreadable("ingressclasses"))
            findings += () if gaps[-1] else _ingress(context, obj, raw)
        elif mapping_at(raw, "spec").get("type") == "LoadBalancer":
            if obstacle := _obstacle(context, raw):
                findings.append(_finding(context, obj, raw, obstacle))
            elif context.network.unread:
                gaps.append(f"Whether {obj.ref} gets an address is unknown. {context.network.unread}")
    return Check("load_balancers", tuple(findings), " ".join(dict.fromkeys(filter(None, gaps))))


def _finding(context: ChartContext, obj: ChartObject, raw: JsonView, obstacle: _Obstacle) -> Finding:
    code, message = (
        "load_balancer_unavailable",
        f"{obstacle.message} Helm 3 waits for the address, and Helm 4 does not.",
    )
    if obstacle.certain and runs(context, 3) and not raw["spec"].get("externalIPs"):
        return Finding(code, ERROR, obj.ref, message, obstacle.remedy, PERMANENT)
    return Finding(code, WARNING, obj.ref, message, obstacle.remedy, undecided=True)


def _obstacle(context: ChartContext, raw: JsonView) -> _Obstacle | None:
    """Return what keeps a Service from getting an address, by the controller that is responsible for it."""
    settings = {
        str(key).removeprefix(ANNOTATION_PREFIX): str(value)
        for key, value in mapping_at(raw, "metadata", "annotations").items()
    }
    name, aws = raw["spec"].get("loadBalancerClass"), context.snapshot.aws
    network = (aws.cluster.get("kubernetesNetworkConfig") or {}) if aws else {}
    auto_mode = bool(mapping_at(network, "elasticLoadBalancing").get("enabled"))
    external = settings.get("type") in CONTROLLER_TYPES
    if name not in (None, CONTROLLER_CLASS, _AUTO_MODE_CLASS):
        return _Obstacle(f"The gate does not know the controller of its class {name}.", "Check that it runs.", False)
    if name == _AUTO_MODE_CLASS and aws and not auto_mode:
        return _Obstacle(f"Its class {name} is that of Auto Mode, which is off.", "Remove loadBalancerClass.")
    internet = settings.get("scheme") == "internet-facing" or (
        "scheme" not in settings and settings.get("internal") == "false"
    )
    if name == _AUTO_MODE_CLASS or (auto_mode and not name):
        return _subnet_obstacle(context, settings, public=internet, by_routes=False)
    if name or external:
        version = context.network.controller_version
        by_routes = None if version is None else version >= _FINDS_BY_ROUTES
        return _controller_obstacle(context) or _subnet_obstacle(context, settings, internet, by_routes)
    return _built_in_obstacle(context, raw["spec"], settings)


def _controller_obstacle(context: ChartContext) -> _Obstacle | None:
    ready = context.network.controller_ready
    if ready or context.snapshot.unreadable("deployments"):
        return None
    message = (
        f"It asks for the AWS Load Balancer Controller, which {'is absent' if ready is None else 'has no Ready pod'}."
    )
    remedy = (
        "Install or fix that controller. Or remove the Service's loadBalancerClass and its annotation "
        f"{ANNOTATION_PREFIX}type, to use EKS's built-in one."
    )
    comes = any(CONTROLLER in obj.name for obj in context.chart.all_of("Deployment"))
    return _Obstacle(message, remedy, certain=ready is None and not comes)


def _built_in_obstacle(context: ChartContext, spec: JsonView, settings: dict[str, str]) -> _Obstacle | None:
    protocols = {str(port.get("protocol", "TCP")) for port in list_at(spec, "ports", dict)}
    allowed = ({"TCP"}, {"UDP"}) if settings.get("type") == "nlb" else ({"TCP"},)
    remedy = "Change that in the chart's values, or use the AWS Load Balancer Controller."
    if context.snapshot.aws and protocols not in allowed:
        return _Obstacle(f"EKS's built-in controller cannot give it {join_names(protocols)} ports.", remedy)
    if context.snapshot.aws and spec.get("sessionAffinity", "None") != "None":
        return _Obstacle("EKS's built-in controller refuses a sessionAffinity.", remedy)
    public = settings.get("internal", "") in ("", "false")
    usable = [each for each in _candidates(context, settings) if each.public is not False or not public]
    return None if usable or context.network.unread else _no_subnet(public, "")


def _subnet_obstacle(
    context: ChartContext, settings: dict[str, str], public: bool, by_routes: bool | None
) -> _Obstacle | None:
    """Follow the controller's discovery: the named subnets, else those with a role tag, else any of the right kind."""
    candidates = _candidates(context, settings)
    tag = f"kubernetes.io/role/{'elb' if public else 'internal-elb'}"
    if context.network.unread or any("subnets" in settings or each.tags.get(tag) in ("", "1") for each in candidates):
        return None
    if by_routes is False or not any(each.public in (public, None) for each in candidates):
        return _no_subnet(public, tag)
    return None if by_routes else _no_subnet(public, tag)._replace(certain=False)


def _candidates(context: ChartContext, settings: dict[str, str]) -> list[Subnet]:
    """Return the subnets with enough free addresses that the Service names, or else that no other cluster claims."""
    subnets = [each for each in context.network.subnets if each.free_addresses >= _FREE_ADDRESSES]
    if "subnets" in settings:
        names = {name.strip() for name in settings["subnets"].split(",")}
        named = [each for each in subnets if {each.id, each.tags.get("Name")} & names]
        return named if len(named) >= len(names) else []
    own = f"{_CLUSTER_TAG}{context.snapshot.cluster_name}"
    return [each for each in subnets if own in each.tags or not any(key.startswith(_CLUSTER_TAG) for key in each.tags)]


def _no_subnet(public: bool, tag: str) -> _Obstacle:
    needs = f"the tag {tag}=1" if tag else "a route to an internet gateway" if public else "room"
    message = (
        f"No subnet suits an {'internet-facing' if public else 'internal'} load balancer. One needs {needs}, "
        f"{_FREE_ADDRESSES} free addresses, and no tag of another cluster alone."
    )
    other = f"{ANNOTATION_PREFIX}internal: 'true'" if public and not tag else f"{ANNOTATION_PREFIX}subnets"
    return _Obstacle(message, f"Give a subnet of the VPC what it needs, or annotate the Service with {other}.")


def _ingress(context: ChartContext, obj: ChartObject, raw: JsonView) -> Iterator[Finding]:
    classes = {**context.network.ingress_classes, **{x.name: x.content for x in context.chart.all_of("IngressClass")}}
    annotated = mapping_at(raw, "metadata", "annotations").get("kubernetes.io/ingress.class")
    name = str(mapping_at(raw, "spec").get("ingressClassName") or annotated or "")
    marks = (mapping_at(each, "metadata", "annotations") for each in classes.values())
    has_default = any(each.get("ingressclass.kubernetes.io/is-default-class") == "true" for each in marks)
    if name not in classes and (name or not has_default):
        fault = f"Its class {name} does not exist" if name else "It names no class, and there is no default"
        message = f"{fault}, so nothing may serve it. The cluster has {join_names(classes, 5) or 'no IngressClass'}."
        remedy = "Set ingressClassName in the chart's values to a class that exists, or install an ingress controller."
        yield Finding("ingress_class_missing", WARNING, obj.ref, message, remedy, undecided=True)
