"""What the kubelet refuses of a pod that was admitted and scheduled, and what only a node could tell. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import join_names, one_line
from ..._core.values import JsonView
from ..._registry.images import parse_image
from ..context import ChartContext
from ..manifests import list_at, mapping_at
from ..references import containers_of, mounted_volumes
from .rollout import Rollout

CODES = {
    "pod_cannot_start": """
        The kubelet would not start the pod: an image's name is invalid, the pods that use the same image cannot pull it
        now, `runAsNonRoot` meets `runAsUser: 0`, or an inline volume's CSI driver is not installed. With
        `check_images`, also `runAsNonRoot` with an image whose user is root or a name, and a container with no command.
    """,
    "pod_unchecked": """
        A warning. Whether the pod starts turns on something that only its node knows: a host path that must exist, an
        unsafe sysctl, a seccomp or AppArmor profile, an image that is never pulled, a network or inline CSI volume, or
        a readiness gate. Or a DaemonSet tolerates a node that is not Ready, and helm would wait for the pod there.
    """,
}

_SAFE_SYSCTLS = re.compile(
    r"kernel.shm_rmid_forced|net.ipv4.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start"
    r"|ping_group_range|tcp_(syncookies|fin_timeout|keepalive_(time|intvl|probes)|rmem|wmem))"
)
# What every Linux node of EKS has.
_COMMON_PATHS = re.compile(
    r"/|/(dev|etc|proc|run|sys|tmp|usr|var|lib/modules|sys/fs/(bpf|cgroup)|var/(lib|run|log(/containers|/pods)?)"
    r"|var/lib/kubelet(/(device-plugins|plugins|plugins_registry|pods))?|etc/(machine-id|os-release))"
)
_NETWORK_VOLUMES = ("nfs", "iscsi", "fc", "cephfs", "rbd", "glusterfs", "flexVolume", "azureFile", "gitRepo")


def kubelet_findings(context: ChartContext, rollout: Rollout) -> Iterator[Finding]:
    """Yield at most one error, and one warning, for the new pods of a workload."""
    spec, ref = (rollout.pod or rollout.template.pod)["spec"], rollout.obj.ref
    # Admission may still replace the image of a pod that it has not shown.
    for message, remedy in list(_refusals(context, spec))[:1] if rollout.pod else ():
        yield Finding("pod_cannot_start", ERROR, ref, message, remedy, PERMANENT)
    needs = list(dict.fromkeys(_needs_of_node(spec)))
    if rollout.template.pod["spec"].get("readinessGates"):
        needs.append("a controller to open its readiness gate")
    if rollout.template.daemon:
        allows = rollout.pod_request().placement.allows
        if down := [node.name for node in context.snapshot.nodes if not node.ready and allows(node)]:
            needs.append(f"{join_names(down)} to turn Ready, as it tolerates nodes that are not")
    if needs:
        message = f"The gate cannot tell whether its pods start. They need {'; '.join(needs[:5])}."
        yield Finding("pod_unchecked", WARNING, ref, message, "Check that, then ignore this code.", undecided=True)


def _refusals(context: ChartContext, spec: JsonView) -> Iterator[tuple[str, str]]:
    for container in containers_of(spec):
        name, image = container.get("name"), str(container.get("image"))
        if "image" in container and parse_image(image) is None:
            message = f"Container {name} has the image {one_line(image, 200)!r}, which is no valid name."
            yield message, "Correct the image's repository, tag or digest in the chart's values."
        security = {**mapping_at(spec, "securityContext"), **mapping_at(container, "securityContext")}
        if security.get("runAsNonRoot") and security.get("runAsUser") == 0:
            message = f"Container {name} has runAsUser: 0 under runAsNonRoot: true."
            yield message, "Run it as another user, or set runAsNonRoot: false on that container."
    storage = context.storage
    for volume in () if context.snapshot.unreadable("csidrivers", "csinodes") else mounted_volumes(spec):
        driver = str(mapping_at(volume, "csi").get("driver") or "")
        installed = driver in storage.drivers or driver in storage.registered
        if driver and not installed and not context.chart.find("CSIDriver", driver):
            yield f"Volume {volume['name']} needs the CSI driver {driver}, which is not installed.", "Install it."


def _needs_of_node(spec: JsonView) -> Iterator[str]:
    for sysctl in list_at(mapping_at(spec, "securityContext"), "sysctls", dict):
        if not _SAFE_SYSCTLS.fullmatch(str(sysctl.get("name"))):
            yield f"a kubelet that allows the sysctl {sysctl.get('name')}"
    for holder in (spec, *containers_of(spec)):
        for profile in (mapping_at(holder, "securityContext", key) for key in ("seccompProfile", "appArmorProfile")):
            if profile.get("type") == "Localhost":
                yield f"the profile {profile.get('localhostProfile')} on the node"
        if holder.get("imagePullPolicy") == "Never":
            yield f"the image {holder.get('image')} on the node"
    for volume in mounted_volumes(spec):
        path, kind = (str(mapping_at(volume, "hostPath").get(key) or "") for key in ("path", "type"))
        if kind and not kind.endswith("OrCreate") and not _COMMON_PATHS.fullmatch(path.rstrip("/") or "/"):
            yield f"{path} on the node"
        if "csi" in volume or any(each in volume for each in _NETWORK_VOLUMES):
            yield f"the volume {volume['name']} to mount"
