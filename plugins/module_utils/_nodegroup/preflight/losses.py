"""What a group has that the group replacing it will not. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._core.findings import ERROR, PERMANENT, Finding
from ..._core.tags import OWNED_PREFIXES
from ..._core.text import join_names
from ..._core.values import JsonView
from ..._health.checks.nodes import group_ref
from ..spec.images import USUAL_DISK_GIB
from ..spec.launch_templates import LaunchTemplate, has_efa
from ..template.contents import SETTINGS_MEMBER

CODES = {
    "settings_lost": """
        Error. The group that is replaced has something that the new one will not: a launch template and its
        encryption, labels, taints, tags, a larger disk, SSH access, Spot capacity, node repair, a warm pool, or load
        balancers that are attached to its Auto Scaling group. State it for the new group, or ignore this code. Labels,
        taints and tags that the task lists in full are not compared.
    """,
}

_SETTINGS = {"nodeRepairConfig": "node repair", "warmPoolConfig": "the warm pool"}


def settings_lost(
    old: JsonView,
    old_template: LaunchTemplate | None,
    new: JsonView,
    new_template: LaunchTemplate | None,
    listed: Collection[str] = (),
    cluster_group: str | None = None,
) -> Iterator[Finding]:
    """Yield one error that lists what group `old` has and group `new` lacks, if there is anything.

    A template is None where the group has none, and also where it could not be read. `listed` names those of
    labels, taints and tags that the task states in full. `old` has its Auto Scaling group as `scalingGroup`. Nodes get
    the security group `cluster_group` in any case.
    """
    lost = [
        *_of_template(old, old_template, new, new_template, cluster_group),
        *_of_group({key: value for key, value in old.items() if key not in listed}, new),
    ]
    if lost:
        yield Finding(
            "settings_lost",
            ERROR,
            group_ref(old["nodegroupName"]),
            f"Node group {new['nodegroupName']} will not have what this one has: {'; '.join(lost)}.",
            "State them for the new group, which takes only the role, subnets and sizes from the old one. To do "
            "without them, ignore settings_lost.",
            PERMANENT,
        )


def _of_template(
    old: JsonView,
    old_template: LaunchTemplate | None,
    new: JsonView,
    new_template: LaunchTemplate | None,
    cluster_group: str | None,
) -> Iterator[str]:
    used = old.get("launchTemplate")
    if not used or ("launchTemplate" in new and new_template is None):
        return
    had, has = (set(_features(each, cluster_group)) if each else set() for each in (old_template, new_template))
    if had - has or "launchTemplate" not in new:
        features = f", with its {join_names(had - has, 10)}" if had - has else ""
        yield f"launch template {used.get('name') or used['id']}{features}"


def _features(template: LaunchTemplate, cluster_group: str | None) -> Iterator[str]:
    data = template.data
    volumes = [mapping.get("Ebs") or {} for mapping in data.get("BlockDeviceMappings") or ()]
    for feature, present in (
        ("encrypted volumes", any(volume.get("Encrypted") for volume in volumes)),
        ("KMS key", any(volume.get("KmsKeyId") for volume in volumes)),
        ("volume size", any(volume.get("VolumeSize") for volume in volumes)),
        ("IMDSv2 requirement", data.get("MetadataOptions", {}).get("HttpTokens") == "required"),
        ("security groups", template.security_groups - {cluster_group}),
        ("EFA", has_efa(data)),
        ("image", data.get("ImageId")),
        ("user data", data.get("UserData")),
        ("SSH key", data.get("KeyName")),
        ("instance tags", data.get("TagSpecifications")),
    ):
        if present:
            yield feature


def _of_group(old: JsonView, new: JsonView) -> Iterator[str]:
    for member in ("labels", "tags"):
        keys = (old.get(member) or {}).keys() - (new.get(member) or {}).keys()
        if lost := [key for key in keys if not key.startswith(OWNED_PREFIXES)]:
            yield f"the {member} {join_names(lost)}"
    had, has = ({taint["key"] for taint in group.get("taints") or ()} for group in (old, new))
    if had - has:
        yield f"the taints {join_names(had - has)}"
    own = new.get(SETTINGS_MEMBER) or {}
    if own or "launchTemplate" not in new:
        size = new.get("diskSize") or own.get("root_volume", {}).get("size", 0) > USUAL_DISK_GIB
        if (old.get("diskSize") or 0) > USUAL_DISK_GIB and not size:
            yield f"disks of {old['diskSize']} GiB"
        if (old.get("remoteAccess") or {}).get("ec2SshKey") and not (
            new.get("remoteAccess") or own.get("remote_access")
        ):
            yield "SSH access"
    if old.get("capacityType", "ON_DEMAND") != "ON_DEMAND" and not new.get("capacityType"):
        yield f"{old['capacityType']} capacity"
    scaling_group = old.get("scalingGroup") or {}
    if attached := [*scaling_group.get("LoadBalancerNames", ()), *scaling_group.get("TargetGroupARNs", ())]:
        yield f"its Auto Scaling group's place in {join_names(attached)}"
    for member, name in _SETTINGS.items():
        if (old.get(member) or {}).get("enabled") and member not in new:
            yield name
