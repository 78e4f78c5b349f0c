"""What eksctl puts into a group's launch template, as the options of eks_nodegroup. Pure."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.values import Json, filled
from .fields import Section
from .images import AL2023, ami_type, image_options, is_bottlerocket

_NOT_WITH_TEMPLATE = (
    *("ami", "bottlerocket", "maxPodsPerNode", "overrideBootstrapCommand", "preBootstrapCommands"),
    *("disablePodIMDS", "instanceName", "instancePrefix", "efaEnabled", "placement", "securityGroups", "ssh"),
    *("volumeEncrypted", "volumeKmsKeyID", "volumeName", "volumeSize"),
)
# eksctl's dry run writes these beside a template too.
_IDLE_WITH_TEMPLATE = ("volumeIOPS", "volumeThroughput", "volumeType")
_LEAST_IOPS = 100
_USUAL_KEY = "~/.ssh/id_rsa.pub"


def users_template(group: Section, family: str | None, instance_types: Sequence[str]) -> Json:
    """Return the options of a group that names a launchTemplate."""
    why = "It cannot be combined with launchTemplate. Set it in that template."
    group.unsupported(dict.fromkeys(_NOT_WITH_TEMPLATE, why))
    if group.flag("disableIMDSv1") is False:
        group.refuse("disableIMDSv1", why)
    for name in filter(group.asks, _IDLE_WITH_TEMPLATE):
        group.remarks.note("{} has no effect beside launchTemplate, as in eksctl.", name)
    template = group.section("launchTemplate")
    return filled(
        launch_template=filled(id=template.text("id", required=True), version=template.text("version")),
        # The module finds AL2023's type itself, and knows whether the template names an image.
        ami_type=None if family == AL2023 else ami_type(family, instance_types),
    )


def own_template(
    group: Section,
    family: str | None,
    instance_types: Sequence[str],
    tags: dict[str, str],
    cluster: str,
    *,
    pods_use_role: bool,
) -> Json:
    """Return the options of a group that names none. Only what the file states makes the group own a template."""
    security = group.section("securityGroups")
    for shared in filter(security.asks, ("withLocal", "withShared")):
        group.remarks.note("Managed nodes get the cluster's security group in place of that of {}.", shared)
    prefix, name = group.text("instancePrefix"), group.text("instanceName")
    usual_name = f"{cluster}-{group.text('name')}-Node"
    named = {"Name": "-".join(filter(None, (prefix, name or usual_name)))} if prefix or name else {}
    remote_access = _remote_access(group.section("ssh"))
    return filled(
        root_volume=_volume(group, family),
        metadata_options=_metadata(group, pods_use_role=pods_use_role),
        instance_tags={**named, **tags},
        security_groups=security.texts("attachIDs"),
        remote_access=remote_access,
        placement_group=group.section("placement").text("groupName"),
        efa=group.flag("efaEnabled") or None,
        **image_options(group, family, instance_types, cluster, ssh=bool(remote_access)),
    )


def _volume(group: Section, family: str | None) -> Json:
    device = "/dev/xvdb" if is_bottlerocket(family) else "/dev/xvda"
    if group.text("volumeName") not in (None, device):
        group.refuse("volumeName", f"The role sets up only the volume of images and pods, {device}. Take it out.")
    kind, iops = group.text("volumeType"), group.number("volumeIOPS")
    return filled(
        size=group.number("volumeSize") or None,
        type=kind,
        iops=iops or (_LEAST_IOPS if kind in ("io1", "io2") else None),
        throughput=group.number("volumeThroughput") or None,
        encrypted=group.flag("volumeEncrypted"),
        kms_key_id=group.text("volumeKmsKeyID"),
    )


def _metadata(group: Section, *, pods_use_role: bool) -> Json:
    no_v1, no_pods = group.flag("disableIMDSv1"), group.flag("disablePodIMDS")
    if no_v1 is None and no_pods is None and not pods_use_role:
        return {}
    return {
        "http_tokens": "optional" if no_v1 is False and not no_pods else "required",
        # Pods are one hop further away, and get the rights of the node's role from there.
        "http_put_response_hop_limit": 1 if no_pods else 2,
    }


def _remote_access(ssh: Section) -> Json:
    allow, key, sources = ssh.flag("allow"), ssh.text("publicKeyName"), ssh.texts("sourceSecurityGroupIds")
    to_import = [name for name in ("publicKeyPath", "publicKey") if ssh.script(name)]
    if ssh.flag("enableSsm") is False:
        ssh.refuse("enableSsm", "EKS's images always have the agent. Take it out.")
    if allow is False or not (allow or key or to_import):
        if key:
            ssh.refuse("publicKeyName", "The role gives nodes a key only with SSH. Take it out, or set allow: true.")
        return {}
    if len(to_import) + bool(key) > 1:
        ssh.refuse(to_import[-1], "Only one of publicKeyName, publicKeyPath and publicKey can be given. Keep one.")
    public_key = None if key else next(map(ssh.text, to_import), _USUAL_KEY)
    if not sources:
        ssh.remarks.note(
            "{} opens port 22 to every address that reaches the nodes. Set sourceSecurityGroupIds.", ssh.path
        )
    return filled(ec2_ssh_key=key, public_key=public_key, source_sg=sources)
