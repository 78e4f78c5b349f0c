"""What a group takes over from the one that it succeeds under the same name. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..._core.tags import OWNED_PREFIXES, map_change
from ..._core.values import JsonView, names
from ..._kube.selectors import live_taints
from .images import AL2023, ARM, CUSTOM, USUAL_DISK_GIB, X86, Machine, family_of
from .labels_taints import taint_change
from .launch_templates import LaunchTemplate, LaunchTemplateRef
from .nodegroup import NodegroupSpec
from .settings import SETTINGS


def successor_of(spec: NodegroupSpec, old: JsonView, *, owns_template: bool) -> NodegroupSpec:
    """Return the spec with what it omits filled in from the old group, since an omitted option is left alone.

    The sizes, and the settings of an own template, are taken over when the creation is planned.
    """
    taints, remote_access = live_taints(old), old.get("remoteAccess") or {}
    template = _template(spec, old, owns_template=owns_template)
    size = (spec.template_options.root_volume or {}).get("VolumeSize")
    in_group = template is None
    ami_type = _ami_type(spec, old)
    same_disks = in_group and not size and not spec.template_options.image_id and old.get("diskSize") != USUAL_DISK_GIB
    return replace(
        spec,
        node_role=spec.node_role or old["nodeRole"],
        subnets=spec.subnets or (None if spec.zones else tuple(old["subnets"])),
        instance_types=spec.instance_types or (None if spec.template else names(old.get("instanceTypes"))),
        ami_type=ami_type,
        capacity_type=spec.capacity_type or old.get("capacityType"),
        disk_size=spec.disk_size or (old.get("diskSize") if same_disks else None),
        ssh_key=spec.ssh_key or (remote_access.get("ec2SshKey") if in_group else None),
        ssh_sources=spec.ssh_sources or (names(remote_access.get("sourceSecurityGroups")) if in_group else None),
        template=template,
        scaling=replace(spec.scaling, initial=None),
        labels=_merged(old.get("labels") or {}, spec.labels, purge=spec.purge_labels),
        tags=_merged(old.get("tags") or {}, spec.tags, purge=spec.purge_tags),
        taints=tuple(taint_change(taints, spec.taints, purge=spec.purge_taints).applied_to(taints)),
        settings={
            each.member: each.request(old.get(each.member), spec.settings.get(each.member, {}))
            for each in SETTINGS
            if old.get(each.member) or spec.settings.get(each.member)
        },
    )


def beside_template(
    successor: NodegroupSpec, stated: NodegroupSpec, old: JsonView, template: LaunchTemplate | None
) -> NodegroupSpec:
    """Return the successor with the old group's instance types and AMI type, where its template leaves them open."""
    if template is None or stated.instance_types:
        return successor
    if template.data.get("InstanceType"):
        return replace(successor, instance_types=None)
    ami_type = None if template.custom_image or old.get("amiType") == CUSTOM else old.get("amiType")
    return replace(successor, instance_types=names(old.get("instanceTypes")), ami_type=stated.ami_type or ami_type)


def _template(spec: NodegroupSpec, old: JsonView, *, owns_template: bool) -> LaunchTemplateRef | None:
    used = old.get("launchTemplate") or {}
    if spec.template:
        stays = spec.template.names(used) and not spec.template.version
        return replace(spec.template, version=used.get("version")) if stays else spec.template
    moves_out = owns_template or spec.template_options.stated or spec.disk_size or spec.ssh_key
    return None if moves_out else LaunchTemplateRef.parse(used)


def _ami_type(spec: NodegroupSpec, old: JsonView) -> str | None:
    """The family stays, and the architecture follows the instance types."""
    had: str | None = old.get("amiType")
    if spec.ami_type or had in (None, CUSTOM):
        return spec.ami_type
    if not spec.instance_types or set(spec.instance_types) == set(old.get("instanceTypes") or ()):
        return None if spec.template and family_of(had) == AL2023 else had
    if family_of(had) == AL2023:
        return None
    is_arm = Machine.guess(spec.instance_types[0]).architecture == ARM
    return str(had).replace(X86, "ARM_64") if is_arm else str(had).replace("ARM_64", X86)


def _merged(live: Mapping[str, str], stated: Mapping[str, str] | None, *, purge: bool) -> dict[str, str]:
    """Those of AWS and eksctl describe the old group, so they stay behind."""
    own = {key: value for key, value in live.items() if not key.startswith(OWNED_PREFIXES)}
    return map_change(own, stated, purge=purge).applied_to(own)
