"""Whether the provisioner of a StorageClass is there and running. Pure."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.values import JsonView
from .._kube.objects import EBS
from .._kube.records import Workload
from .pod_faults import RESTART_GRACE, is_crashing
from .snapshot import Drivers, Snapshot
from .system import auto_mode, is_fargate
from .workloads import Upstream, diagnose

AUTO_MODE_EBS = "ebs.csi.eks.amazonaws.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
CONTROLLERS = {
    EBS: "ebs-csi-controller",
    "efs.csi.aws.com": "efs-csi-controller",
    "fsx.csi.aws.com": "fsx-csi-controller",
}
DEFAULT_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
_MIGRATED = {
    "kubernetes.io/aws-ebs": EBS,
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/cinder": "cinder.csi.openstack.org",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}
_EBS_WITH_IDENTITY = (
    "make a role with nodeready.aws.eks_iam_role (purpose: ebs_csi). Then run nodeready.aws.eks_addon for "
    "eks-pod-identity-agent, and for aws-ebs-csi-driver with "
    "pod_identity: [{service_account: ebs-csi-controller-sa, role_arn: ROLE_ARN}]."
)
INSTALL_EBS = f"Run the role nodeready.aws.eks with eks_storage: true. Or {_EBS_WITH_IDENTITY}"
_NEW_DEFAULT = "Once no class is the default, nodeready.aws.eks_storage_class makes such a one."


def driver_of(storage_class: JsonView) -> str:
    """Return the class's provisioner, or the CSI driver that has replaced it if it is an in-tree one."""
    provisioner = str(storage_class.get("provisioner"))
    return _MIGRATED.get(provisioner, provisioner)


def default_class(classes: Iterable[JsonView]) -> JsonView | None:
    """Return the default StorageClass, or None. Of several, Kubernetes takes the newest."""
    defaults = [
        each for each in classes if "true" in map((each["metadata"].get("annotations") or {}).get, DEFAULT_ANNOTATIONS)
    ]
    return max(defaults, key=lambda each: each["metadata"].get("creationTimestamp", ""), default=None)


def auto_mode_storage(snapshot: Snapshot) -> bool:
    """Return whether Auto Mode provides EBS volumes."""
    if snapshot.aws is None:
        return auto_mode(snapshot)
    return bool((snapshot.aws.cluster.get("storageConfig") or {}).get("blockStorage", {}).get("enabled"))


def judge_driver(snapshot: Snapshot, drivers: Drivers, storage_class: JsonView, upstream: Upstream) -> Finding | None:
    """Return an error if the class's driver is absent or down, a warning if that is unknown, and otherwise None."""
    driver, ref = driver_of(storage_class), f"StorageClass/{storage_class['metadata']['name']}"
    if driver == AUTO_MODE_EBS and (driver in drivers.names or auto_mode_storage(snapshot)):
        return None
    if driver not in drivers.names and driver not in drivers.registered:
        return absent_driver(snapshot, ref, driver)
    controllers = [each for each in drivers.controllers if each.name == CONTROLLERS.get(driver)]
    if controllers and not any(each.ready for each in controllers):
        return _not_running(replace(snapshot, pods=drivers.controller_pods), ref, driver, controllers[0], upstream)
    hosts = [node for node in snapshot.nodes if not is_fargate(node)]
    if hosts and not any(node.name in drivers.registered.get(driver, ()) for node in hosts):
        message = f"Its driver {driver} is registered on no node."
        remedy = "See why the driver's node DaemonSet has no running pods."
        return Finding("storage_unavailable", ERROR, ref, message, remedy, RESTART_GRACE)
    if controllers:
        return None
    return unknown(ref, f"Its driver {driver} is on the nodes, but the gate cannot tell whether its controller runs.")


def _not_running(snapshot: Snapshot, ref: str, driver: str, controller: Workload, upstream: Upstream) -> Finding:
    """Return the error for a controller without Ready pods. One that crashes most often lacks rights in IAM."""
    trouble = diagnose(snapshot, controller, upstream)
    remedy = trouble.remedy
    if trouble.crashing and is_crashing(trouble.crashing[0], snapshot.now):
        if trouble.crashing[0].has_aws_identity:
            cure = "Check that its IAM role has the driver's policy, and for Pod Identity that the agent runs."
        elif driver == EBS:
            cure = (
                f"It lacks an IAM identity of its own: {_EBS_WITH_IDENTITY} "
                "To take over a self-managed driver, add resolve_conflicts: OVERWRITE."
            )
        else:
            cure = "It lacks an IAM identity of its own: give it one, with pod_identity of nodeready.aws.eks_addon."
        remedy = f"{cure} {remedy}"
    message = f"Its driver {driver} is not running: {trouble.text}"
    return Finding(
        "storage_unavailable", ERROR, ref, message, remedy, trouble.grace, trouble.causes, subjects=(controller.ref,)
    )


def absent_driver(snapshot: Snapshot, ref: str, driver: str) -> Finding:
    """Report a driver that is not installed. Only warn if its name does not look like a CSI driver's."""
    if "csi" not in driver:
        return unknown(ref, f"Its provisioner {driver} is no CSI driver, so the gate cannot tell whether it runs.")
    if driver == EBS and auto_mode_storage(snapshot):
        remedy = f"Auto Mode has a driver of its own: use a class of {AUTO_MODE_EBS}. {_NEW_DEFAULT}"
    elif driver == EBS:
        remedy = INSTALL_EBS
    elif driver == AUTO_MODE_EBS:
        remedy = f"Only Auto Mode has that driver. Elsewhere use a class of {EBS}, with its driver. {_NEW_DEFAULT}"
    else:
        remedy = "Install that driver, or use another class."
    return Finding("storage_unavailable", ERROR, ref, f"Its driver {driver} is not installed.", remedy, PERMANENT)


def unknown(ref: str, message: str) -> Finding:
    """Return the warning for a driver whose state the gate cannot tell."""
    return Finding("storage_unavailable", WARNING, ref, message, "Check that by hand.", undecided=True)
