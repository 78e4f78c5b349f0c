"""What a kubelet would report: Node objects, node conditions and pod statuses."""

from datetime import datetime, timezone

ZONE_LABEL = "topology.kubernetes.io/zone"
DEFAULT_ALLOCATABLE = {"cpu": "1930m", "memory": "3372Mi", "pods": "17", "ephemeral-storage": "17Gi"}
NO_NETWORK = (
    "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady "
    "message:Network plugin returns error: cni plugin not initialized"
)
# Each kind of pressure, with its reason when absent and when present.
PRESSURES = {
    "MemoryPressure": ("KubeletHasSufficientMemory", "KubeletHasInsufficientMemory"),
    "DiskPressure": ("KubeletHasNoDiskPressure", "KubeletHasDiskPressure"),
    "PIDPressure": ("KubeletHasSufficientPID", "KubeletHasInsufficientPID"),
}
PHASES = {
    "Running": "Running",
    "NotReady": "Running",
    "CrashLoopBackOff": "Running",
    "CrashAfterReady": "Running",
    "ContainerCreating": "Pending",
    "ImagePullBackOff": "Pending",
    "Succeeded": "Succeeded",
    "Failed": "Failed",
}


def now():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def node_manifest(name, address, *, labels=None, taints=None, allocatable=None, provider_id=None, version="1.34"):
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        **(labels or {}),
    }
    resources = {**DEFAULT_ALLOCATABLE, **(allocatable or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints or [], "providerID": provider_id},
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "addresses": [{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": name}],
            "nodeInfo": {
                "architecture": labels["kubernetes.io/arch"],
                "operatingSystem": labels["kubernetes.io/os"],
                "kubeletVersion": f"v{version}.0-eks-sandbox",
                "containerRuntimeVersion": "containerd://2.1.4",
            },
        },
    }


def node_conditions(ready, pressure=(), message=NO_NETWORK):
    """`ready` is True, False or "Unknown"."""
    reason, message = {
        True: ("KubeletReady", "kubelet is posting ready status"),
        False: ("KubeletNotReady", message),
        "Unknown": ("NodeStatusUnknown", "Kubelet stopped posting node status."),
    }[ready]
    conditions = [
        {"type": kind, "status": str(kind in pressure), "reason": reasons[kind in pressure]}
        for kind, reasons in PRESSURES.items()
    ]
    return [*conditions, {"type": "Ready", "status": str(ready), "reason": reason, "message": message}]


def stamped(conditions):
    return [{**condition, "lastHeartbeatTime": now(), "lastTransitionTime": now()} for condition in conditions]


def _exit(code):
    reason = "Error" if code else "Completed"
    return {"terminated": {"exitCode": code, "reason": reason, "startedAt": now(), "finishedAt": now()}}


def _container_status(container, state):
    status = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0}
    status.update(ready=state == "Running", started=state in ("Running", "NotReady"))
    if status["started"]:
        return {**status, "state": {"running": {"startedAt": now()}}}
    if state in ("Succeeded", "Failed"):
        return {**status, "state": _exit(int(state == "Failed"))}
    waiting = {"reason": state}
    if state == "CrashLoopBackOff":
        waiting["message"] = f"back-off 40s restarting failed container={container['name']}"
        status.update(restartCount=3, lastState=_exit(1))
    elif state == "ImagePullBackOff":
        waiting["message"] = f'Back-off pulling image "{container["image"]}"'
    return {**status, "state": {"waiting": waiting}}


def pod_status(pod, state, host_address, address):
    state = "CrashLoopBackOff" if state == "CrashAfterReady" else state  # Only strict mode lets time pass.

    def init_state(container):
        return state if PHASES[state] == "Pending" or container.get("restartPolicy") == "Always" else "Succeeded"

    ready = state == "Running"
    reason = None if ready else "PodCompleted" if state == "Succeeded" else "ContainersNotReady"
    conditions = [
        {"type": "PodScheduled", "status": "True"},
        {"type": "Initialized", "status": "True"},
        {"type": "ContainersReady", "status": str(ready), "reason": reason, "lastTransitionTime": now()},
        {"type": "Ready", "status": str(ready), "reason": reason, "lastTransitionTime": now()},
    ]
    status = {
        "phase": PHASES[state],
        "conditions": conditions,
        "hostIP": host_address,
        "hostIPs": [{"ip": host_address}],
        "startTime": pod["status"].get("startTime") or now(),
        "containerStatuses": [_container_status(each, state) for each in pod["spec"]["containers"]],
        "initContainerStatuses": [
            _container_status(each, init_state(each)) for each in pod["spec"].get("initContainers", [])
        ],
    }
    if state != "ContainerCreating":
        status.update(podIP=address, podIPs=[{"ip": address}])
    return status
