"""What is stuck, is gone, or says that it does not work."""

from ...install.helpers import containers, thing
from ..objects import autoscaler, claim, custom, having, ingress, mounting, service
from .fault import Root, fault


def _held(scene, obj, finalizer):
    made = scene.kube.apply(having(obj, finalizers=[finalizer]), scene.namespace, manager="widget-operator")
    scene.callback(scene.remove, made)
    return made


@fault("popeye: 800")
def namespace_terminating(scene):
    scene.namespace += "-old"
    scene.kube.ensure_namespace(scene.namespace)
    scene.callback(scene.kube.wait_until, lambda: not scene.kube.find("Namespace", scene.namespace), 90)
    _held(scene, custom("Widget", "left"), "widgets.example.com/cleanup")
    scene.kube.delete("Namespace", scene.namespace)
    scene.shows("deletionTimestamp", "Widget")
    says = "widgets.example.com/cleanup holds it, which widget-operator set. Its controller seems to be gone"
    return Root("deletion_stuck", scene.ref("Widget", "left"), says, ("deletion_stuck",))


@fault("kubernetes-sigs/aws-load-balancer-controller#1629")
def ingress_outlives_its_controller(scene):
    scene.kube.delete(_held(scene, ingress(scene.namespace, "app"), "ingress.k8s.aws/resources"))
    return Root("deletion_stuck", scene.ref("Ingress", "door"), "ingress.k8s.aws/resources")


@fault("popeye: 200")
def pod_terminating(scene):
    pod = _held(scene, thing("v1", "Pod", "app", spec={"containers": containers("1m")}), "example.com/audit")
    scene.shows("Running")
    scene.kube.delete(pod)
    scene.shows('"deletionGracePeriodSeconds": 0')
    return Root("deletion_stuck", scene.ref("Pod"), "example.com/audit")


@fault()
def claim_deleted_while_in_use(scene):
    data = scene.add(claim("data"))
    scene.ready_app(**mounting("data"))
    scene.kube.delete(data)
    return Root("deletion_stuck", scene.ref("PersistentVolumeClaim", "data"), "To keep the data")


@fault()
def certificate_not_issued(scene):
    scene.ready_app()
    scene.add(custom("Certificate", "shop", "The order has failed: 429 rateLimited", secretName="tls"))
    scene.add(service("app", {"app": "app"}), ingress(scene.namespace, "app", tls=[{"secretName": "tls"}]))
    return Root("resource_not_ready", scene.ref("Certificate", "shop"), "429 rateLimited", ("reference_missing",))


@fault()
def issuer_not_ready(scene):
    scene.add(custom("Issuer", "acme", "Failed to register ACME account"))
    scene.add(custom("Certificate", "shop", "Issuing", issuerRef={"kind": "Issuer", "name": "acme"}))
    return Root("resource_not_ready", scene.ref("Issuer", "acme"), "ACME account", ("resource_not_ready",))


@fault()
def external_secret_not_synced(scene):
    scene.add(custom("ExternalSecret", "login", "could not get secret data from provider"))
    scene.app(containers=containers("1m", envFrom=[{"secretRef": {"name": "login"}}]))
    scene.shows("CreateContainerConfigError")
    return Root("resource_not_ready", scene.ref("ExternalSecret", "login"), effects=("reference_missing",))


@fault()
def deployment_of_a_release_deleted(scene):
    scene.release()
    scene.add(ingress(scene.namespace, "app"))
    scene.kube.delete("Deployment", "app", scene.namespace)
    scene.kube.wait_until(lambda: not scene.pods() and '"addresses"' not in scene.listed("EndpointSlice"))
    return Root("release_object_missing", scene.ref(), effects=("service_without_endpoints",))


@fault()
def service_of_a_release_deleted(scene):
    scene.release()
    scene.add(ingress(scene.namespace, "app"))
    scene.kube.delete("Service", "app", scene.namespace)
    return Root("release_object_missing", scene.ref("Service"), effects=("service_missing",))


@fault("helm/helm#8987")
def upgrade_killed(scene):
    scene.release()
    first = scene.kube.get("Secret", "sh.helm.release.v1.app.v1", scene.namespace)
    labels = {**first["metadata"]["labels"], "status": "pending-upgrade", "version": "2"}
    scene.add(having(thing("v1", "Secret", "sh.helm.release.v1.app.v2", data=first["data"]), labels=labels))
    return Root("helm_release_stuck", scene.ref("Release"))


@fault()
def install_failed(scene):
    assert scene.release("--set=podSpec.restartPolicy=Never").returncode
    return Root("release_failed", scene.ref("Release"))


@fault("k8sgpt: HorizontalPodAutoscaler")
def autoscaler_without_metrics(scene):
    scene.ready_app()
    wanted = {"metric": {"name": "requests"}, "target": {"type": "AverageValue", "averageValue": "10"}}
    scene.add(autoscaler("app", {"type": "Pods", "pods": wanted}))
    scene.shows("FailedGetPodsMetric", "HorizontalPodAutoscaler")
    return Root("metrics_missing", "API/custom.metrics.k8s.io", effects=("autoscaler_inactive",))


@fault("popeye: 600")
def autoscaler_target_gone(scene):
    scene.add(autoscaler("app"))
    scene.shows("FailedGetScale", "HorizontalPodAutoscaler")
    return Root("autoscaler_inactive", scene.ref("HorizontalPodAutoscaler"), "not found")
