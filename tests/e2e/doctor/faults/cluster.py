"""Faults of the cluster itself."""

from ...install.helpers import thing
from ..objects import api_service, custom, definition
from .fault import Root, fault


@fault("popeye: 701")
def node_silent(scene):
    scene.cluster.add_node("silent", taints=[{"key": "reserved", "effect": "NoSchedule"}])
    scene.callback(scene.kube.delete, "Node", "silent")
    scene.kube.wait_until(lambda: "Pending" not in str(scene.kube.list("Pod", fieldSelector="spec.nodeName=silent")))
    scene.cluster.set_node("silent", ready="Unknown")
    return Root("nodes_not_ready", "Cluster/test", "silent")


@fault("k8sgpt: ValidatingWebhookConfiguration")
def webhook_outlives_its_service(scene):
    rule = {"apiGroups": ["example.com"], "apiVersions": ["*"], "resources": ["policies"], "operations": ["CREATE"]}
    client = {"service": {"namespace": scene.namespace, "name": "gone"}}
    hook = {"name": "policy.example.com", "clientConfig": client, "rules": [rule], "sideEffects": "None"}
    hook["admissionReviewVersions"] = ["v1"]
    scene.add(thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "policy", webhooks=[hook]))
    return Root("webhook_unavailable", "ValidatingWebhookConfiguration/policy", "does not exist")


@fault(alone=True)
def conversion_webhook_gone(scene):
    scene.kube.apply(definition("Gadget", ("v1", "v2")))
    scene.callback(scene.kube.apply, definition("Gadget", ("v1", "v2")))
    scene.add(custom("Gadget", "one"))
    scene.kube.apply(definition("Gadget", ("v1", "v2"), (scene.namespace, "gone")))
    return Root("webhook_unavailable", "CustomResourceDefinition/gadgets.example.com")


@fault(alone=True)
def api_outlives_its_service(scene):
    api = scene.add(api_service("usage.example.com", scene.namespace, "gone"))
    scene.kube.wait_until(lambda: "ServiceNotFound" in str(scene.kube.get(api)))
    return Root("api_unavailable", "APIService/v1beta1.usage.example.com")


@fault("popeye: 500", alone=True)
def dns_scaled_to_zero(scene):
    def scale(replicas):
        scene.kube.patch(scene.kube.path("Deployment", "coredns", "kube-system"), {"spec": {"replicas": replicas}})

    scene.callback(scale, 2)
    scale(0)
    slices = {"labelSelector": "kubernetes.io/service-name=kube-dns"}
    scene.kube.wait_until(lambda: "addresses'" not in str(scene.kube.list("EndpointSlice", **slices)))
    scene.kube.wait_until(lambda: not scene.kube.list("Pod", labelSelector="k8s-app=kube-dns"))
    return Root("dns_not_ready", "Deployment/kube-system/coredns", "scaled to zero")


@fault()
def group_lost_its_subnet(scene):
    scene.callback(scene.cluster.set_nodegroup_status, "general", "ACTIVE")
    scene.cluster.set_nodegroup_status("general", "DEGRADED", issues=["Ec2SubnetNotFound"])
    return Root("nodegroup_degraded", "Nodegroup/general", "Ec2SubnetNotFound")


@fault()
def addon_update_failed(scene):
    scene.callback(scene.cluster.set_addon_status, "aws-ebs-csi-driver", "ACTIVE")
    scene.cluster.set_addon_status("aws-ebs-csi-driver", "UPDATE_FAILED", issues=["ConfigurationConflict"])
    return Root("addon_degraded", "Addon/aws-ebs-csi-driver", "ConfigurationConflict")


@fault()
def cluster_role_deleted(scene):
    scene.callback(scene.cluster.set_status, "ACTIVE")
    scene.cluster.set_status("ACTIVE", issues=["IamRoleNotFound"])
    return Root("cluster_health_issue", "Cluster/test", "IamRoleNotFound")
