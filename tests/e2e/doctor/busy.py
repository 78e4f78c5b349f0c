"""A healthy cluster in which much is going on. NODEREADY_CHARTS names a folder of charts to install on it."""

import os

from tests.charts import catalog
from tests.charts.release import Release
from tests.charts.scenarios import new_cluster
from tests.sandbox import CHARTS
from tests.sandbox.kube.kubelet import IGNORED_LABEL

from ..install.helpers import containers, job, thing, workload
from .objects import autoscaler, custom, definition, having, ingress, ingress_class, service
from .scene import Scene, container, ended, moment

_KINDS = ("Certificate", "ExternalSecret", "HTTPRoute", "Issuer", "TargetGroupBinding", "Widget")
_DAY = 86400


def busy_cluster(sandbox, folder):
    cluster = new_cluster(sandbox)
    issuer = cluster.describe()["identity"]["oidc"]["issuer"]
    sandbox.client("iam").create_open_id_connect_provider(
        Url=issuer, ClientIDList=["sts.amazonaws.com"], ThumbprintList=["a" * 40]
    )
    if charts := os.environ.get("NODEREADY_CHARTS"):
        wanted = catalog.load(charts, os.environ.get("NODEREADY_CHART_NAMES", "").split())
        for chart in {x.name: x for each in wanted for x in (*each.needs, each)}.values():
            outcome = Release(cluster, chart, 4, folder).install()
            assert outcome.installed, (chart.name, outcome.cause)
    for chart in ("web", "stateful"):
        cluster.helm("install", chart, CHARTS / chart, "-n", "shop", "--create-namespace", "--wait", check=True)
    cluster.kube.apply([*map(definition, _KINDS), ingress_class("edge", "example.com/edge")])
    cluster.kube.apply(ingress_class("balancer", "ingress.k8s.aws/alb"))
    for stage in (_jobs, _scaled_to_zero, _rollout, _leaving_node, _bystanders):
        stage(Scene(sandbox, cluster, stage.__name__.strip("_").replace("_", "-")))
    return cluster


def _jobs(scene):
    """One is done, one runs on with a container that has completed, and a CronJob has got over a failure."""
    running = job("running", containers=[*containers("1m"), {"name": "fetch", "image": "example"}])
    running["spec"]["template"]["metadata"] = {"labels": {IGNORED_LABEL: "true"}}
    scene.add(job("done"), running)
    at_work = container({"running": {"startedAt": moment()}}, ready=True)
    scene.report("running", at_work, container(ended(0, "Completed"), name="fetch"))
    scene.cluster.hold_pods("nightly-1", "Failed", scene.namespace)
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {**job("nightly")["spec"], "backoffLimit": 0}}}
    scene.add(thing("batch/v1", "CronJob", "nightly", spec=spec))
    for name, outcome in (("nightly-1", "failed"), ("nightly-2", "complete")):
        scene.cluster.kubectl("-n", scene.namespace, "create", "job", name, "--from=cronjob/nightly", check=True)
        scene.cluster.kubectl("-n", scene.namespace, "wait", f"job/{name}", f"--for=condition={outcome}", check=True)


def _scaled_to_zero(scene):
    scene.app(replicas=0)
    scene.add(service("app", {"app": "app"}), ingress("idle", "app"), autoscaler("app"))


def _rollout(scene):
    """Its new pod has always just been made."""
    surge = {"replicas": 3, "more": {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}}
    scene.ready_app(**surge)
    scene.app(labels={IGNORED_LABEL: "true"}, **surge)
    (pod,) = scene.kube.wait_until(lambda: scene.kube.list("Pod", scene.namespace, labelSelector=IGNORED_LABEL))
    creating = container({"waiting": {"reason": "ContainerCreating"}})
    scene.report(pod["metadata"]["name"], creating, phase="Pending", since=_DAY)


def _leaving_node(scene):
    """Karpenter has drained it, and its instance is shutting down."""
    scene.add(having(workload("karpenter"), namespace=scene.namespace))
    scene.cluster.add_node("leaving", taints=[{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}])
    scene.cluster.wait_for_dns()
    scene.kube.patch("/api/v1/nodes/leaving", {"metadata": {"finalizers": ["karpenter.sh/termination"]}})
    scene.kube.delete("Node", "leaving")
    scene.cluster.set_node("leaving", ready="Unknown")


def _bystanders(scene):
    """What looks like a fault at first sight."""
    nowhere = (scene.namespace, "gone")
    scene.add(definition("Unconverted", converter=nowhere), definition("Unused", ("v1", "v2"), nowhere))
    scene.add(custom("Unconverted", "one"), custom("Widget", "paused", "Suspended", suspend=True))
    owner = scene.add(custom("Certificate", "renewed"))
    controller = {"controller": True, "apiVersion": owner["apiVersion"], "kind": "Certificate"}
    controller |= {key: owner["metadata"][key] for key in ("name", "uid")}
    scene.add(having(custom("Widget", "old-request", "Denied"), ownerReferences=[controller]))
    scene.ready_app(**scene.account(scene.irsa_role()))
    scene.add(service("standby", {"app": "app", "role": "standby"}))
    healed = scene.add(service("app", {"app": "app"}, type="LoadBalancer"))
    scene.shows("hostname", "Service")
    scene.warn(healed, "FailedDeployModel", "Throttling: Rate exceeded")
    scene.warn(healed, "SuccessfullyReconciled", "Done", type="Normal", lastTimestamp=moment(2))
