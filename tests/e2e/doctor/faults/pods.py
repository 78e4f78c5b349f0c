"""Pods that do not run, and claims that get no volume."""

from ...install.helpers import containers, job, quota, thing
from ..objects import claim, ingress, mounting, service
from ..scene import LATER, backing_off, container, ended, moment
from .fault import Root, fault


@fault("k8sgpt: Pod")
def image_typo(scene):
    scene.app("ImagePullBackOff", containers=containers("1m", "shop/api:typo"))
    scene.shows("ImagePull")
    return Root("pod_cannot_start", "Image/shop/api:typo")


@fault("k8sgpt: Pod")
def image_name_invalid(scene):
    scene.app(containers=containers("1m", "Shop/API::1"))
    scene.shows("InvalidImageName")
    return Root("pod_cannot_start", "Image/Shop/API::1")


@fault("k8sgpt: Log")
def crash_behind_an_ingress(scene):
    scene.add(thing("v1", "Secret", "db", stringData={"password": "correct-horse-battery"}))
    spec = containers("1m", envFrom=[{"secretRef": {"name": "db"}}])
    scene.frozen(backing_off(), log="FATAL: db refused correct-horse-battery for shop\n", containers=spec)
    scene.add(service("app", {"app": "app"}), ingress(scene.namespace, "app"))
    return Root("pod_crashing", scene.ref(), "| FATAL: db refused ******** for shop", ("service_without_endpoints",))


@fault("k8sgpt: Pod")
def out_of_memory(scene):
    scene.frozen(backing_off(ended(137, "OOMKilled")), log='\x1b[31m{"password": "hunter two"}\x1b[0m\n')
    return Root("pod_crashing", scene.ref(), '| {"password": ********}\n  Fix: Raise its memory limit.')


@fault("popeye: 205")
def liveness_probe_kills(scene):
    pod, path = scene.frozen(backing_off(ended(137))), "spec.containers{main}"
    scene.warn(pod, "Unhealthy", "Liveness probe failed: HTTP probe failed with statuscode: 404", path=path)
    scene.warn(pod, "Killing", "Container main failed liveness probe, will be restarted", path=path, type="Normal")
    return Root("pod_crashing", scene.ref(), "killed for its liveness probe")


@fault("popeye: 205")
def ready_between_crashes(scene):
    running = {"running": {"startedAt": moment(LATER)}}
    scene.frozen(container(running, ended(2, lasted=200), 40, ready=True), log="panic: nil map\n")
    return Root("pod_crashing", scene.ref(), "| panic: nil map")


@fault("popeye: 304")
def secret_missing(scene):
    scene.app(containers=containers("1m", envFrom=[{"secretRef": {"name": "login"}}]))
    scene.shows("CreateContainerConfigError")
    return Root("reference_missing", scene.ref("Secret", "login"))


@fault("popeye: 401")
def key_missing(scene):
    scene.add(thing("v1", "ConfigMap", "settings", data={"url": "x"}))
    variable = {"name": "URL", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "uri"}}}
    scene.app(containers=containers("1m", env=[variable]))
    scene.shows("CreateContainerConfigError")
    return Root("reference_missing", scene.ref("ConfigMap", "settings"), "uri")


@fault("k8sgpt: Pod")
def mounted_config_missing(scene):
    spec = containers("1m", volumeMounts=[{"name": "conf", "mountPath": "/conf"}])
    scene.app(containers=spec, volumes=[{"name": "conf", "configMap": {"name": "conf"}}])
    scene.has_event("FailedMount", scene.kube.wait_until(scene.pods)[0])
    return Root("reference_missing", scene.ref("ConfigMap", "conf"))


@fault("popeye: 203")
def root_refused(scene):
    scene.app(securityContext={"runAsNonRoot": True, "runAsUser": 0})
    scene.shows("CreateContainerConfigError")
    return Root("pod_cannot_start", scene.ref(), "runAsUser")


@fault("popeye: 204")
def never_ready(scene):
    scene.add(thing("v1", "Secret", "cache", stringData={"auth": "Tr0ub4dor-horse-9"}))
    spec = containers("1m", envFrom=[{"secretRef": {"name": "cache"}}])
    pod = scene.frozen(container({"running": {"startedAt": moment()}}), containers=spec)
    scene.warn(pod, "Unhealthy", "Readiness probe failed: AUTH Tr0ub4dor-horse-9 refused")
    return Root("pod_not_ready", scene.ref(), "Readiness probe failed: AUTH ******** refused")


@fault("k8sgpt: Pod")
def request_too_large(scene):
    scene.app(containers=containers("64"))
    scene.shows("Unschedulable")
    return Root("unschedulable", scene.ref(), "Insufficient cpu")


@fault("k8sgpt: Pod")
def node_selector_typo(scene):
    scene.app(nodeSelector={"tier": "bakend"})
    scene.shows("Unschedulable")
    return Root("unschedulable", scene.ref(), "tier=bakend")


@fault("popeye: 507")
def service_account_missing(scene):
    scene.app(serviceAccountName="app")
    scene.shows("ReplicaFailure", "Deployment")
    account = thing("v1", "ServiceAccount", "app")
    return Root("admission_denied", scene.ref(), 'serviceaccount "app" not found', by_hand=lambda: scene.add(account))


@fault("k8sgpt: ReplicaSet")
def quota_used_up(scene):
    scene.add(quota(pods="0"))
    scene.shows('"used"', "ResourceQuota")
    scene.app()
    scene.shows("ReplicaFailure", "Deployment")
    return Root("quota_exceeded", scene.ref("ResourceQuota", "budget"))


@fault("k8sgpt: ReplicaSet")
def pod_security_refuses(scene):
    scene.kube.ensure_namespace(scene.namespace, {"pod-security.kubernetes.io/enforce": "restricted"})
    scene.kube.wait_until(
        lambda: scene.cluster.kubectl("-n", scene.namespace, "run", "x", "--image=x", "--dry-run=server").returncode
    )
    scene.app()
    scene.shows("ReplicaFailure", "Deployment")
    return Root(
        "admission_denied", scene.ref(), "PodSecurity", by_hand=lambda: scene.kube.ensure_namespace(scene.namespace)
    )


@fault("k8sgpt: Job")
def last_backup_failed(scene):
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {**job("backup")["spec"], "backoffLimit": 0}}}
    scene.add(thing("batch/v1", "CronJob", "backup", spec=spec))
    scene.callback(scene.cluster.kubectl, "-n", scene.namespace, "delete", "jobs", "--all", check=True)
    scene.cluster.set_log("backup", "pg_dump: no space left\n", scene.namespace)
    scene.cluster.hold_pods("backup", "Failed", scene.namespace)
    scene.cluster.kubectl("-n", scene.namespace, "create", "job", "backup-1", "--from=cronjob/backup", check=True)
    scene.shows('"type": "Failed"', "Job")
    return Root(
        "job_failed",
        scene.ref("CronJob", "backup"),
        "| pg_dump: no space left",
        by_hand=lambda: scene.cluster.release_pods("backup", scene.namespace),
    )


@fault("popeye: 1003")
def storage_class_missing(scene):
    scene.add(claim("data", storageClassName="gp9"))
    scene.app(**mounting("data"))
    scene.shows("Unschedulable")
    return Root("storage_unavailable", "StorageClass/gp9")


@fault("k8sgpt: PersistentVolumeClaim")
def storage_driver_missing(scene):
    scene.add(thing("storage.k8s.io/v1", "StorageClass", "efs", provisioner="efs.csi.aws.com"))
    scene.add(claim("data", storageClassName="efs"))
    return Root("storage_unavailable", "StorageClass/efs", "efs.csi.aws.com is not installed")
