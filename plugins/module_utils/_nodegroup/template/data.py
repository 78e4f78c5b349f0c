"""Turns a template's contents into EC2's LaunchTemplateData and back. Pure."""

from __future__ import annotations

import base64
import re

from ..._aws.cluster_settings import cluster_security_group
from ..._aws.tag_lists import tag_list, tags_of
from ..._core.values import Json, JsonView, given
from ..spec.images import BOTTLEROCKET, CUSTOM, WINDOWS, family_of
from ..spec.launch_templates import LaunchTemplate, has_efa
from .contents import SshAccess, TemplateContents, known_metadata, known_volume
from .user_data import compose_user_data, split_user_data

_ROOT, _WINDOWS_ROOT, _BOTTLEROCKET_DATA = "/dev/xvda", "/dev/sda1", "/dev/xvdb"
_TAGGED = ("instance", "volume", "network-interface")
# Stored format: a version's description, which holds what its data cannot show.
_DESCRIPTION = re.compile(r"nodeready\.aws family=(\w+)(?: ssh=(sg-\w+)/(\w+))?")


def description_of(contents: TemplateContents) -> str:
    """Return the description of a version with these contents."""
    ssh = f" ssh={contents.ssh.group_id}/{contents.ssh.digest}" if contents.ssh and contents.ssh.group_id else ""
    return f"nodeready.aws family={contents.family}{ssh}"


def user_data_of(template: LaunchTemplate) -> str:
    """Return a version's user data as text."""
    return base64.b64decode(template.data.get("UserData") or "").decode(errors="replace")


def contents_of(template: LaunchTemplate, ami_type: str | None, cluster: JsonView) -> TemplateContents:
    """Return what a version holds, whoever made it. `ami_type` is its group's."""
    data, described = template.data, _DESCRIPTION.match(template.description)
    family, ssh_group, ssh_digest = described.groups() if described else (family_of(ami_type), None, None)
    tags = next((tags_of(each) for each in data.get("TagSpecifications") or () if _is_for_instances(each)), {})
    user_data, kubelet = split_user_data(family, user_data_of(template))
    return TemplateContents(
        family,
        known_volume(_main_device(data, family).get("Ebs") or {}),
        known_metadata(data.get("MetadataOptions") or {}),
        tags,
        tuple(sorted(template.security_groups - {cluster_security_group(cluster), ssh_group})),
        kubelet,
        user_data,
        data.get("ImageId"),
        SshAccess(data["KeyName"], ssh_digest or "", group_id=ssh_group) if data.get("KeyName") else None,
        (data.get("Placement") or {}).get("GroupName") or "",
        has_efa(data),
    )


def data_of(
    contents: TemplateContents, cluster: JsonView, root_device: str | None, base: JsonView, cards: int = 1
) -> Json:
    """Return the data of a new version. Raise InputError if the contents cannot work.

    `root_device` is that of an image of one's own. `base` is the data of the live version, whose other members stay.
    `cards` is how many network cards of the instances take an EFA.
    """
    contents.require_valid()
    joined = cluster if contents.image_id and contents.family != CUSTOM else None
    text = compose_user_data(contents.family, contents.user_data, contents.kubelet, joined)
    added = [*contents.security_groups, *filter(None, [contents.ssh.group_id if contents.ssh else None])]
    groups = sorted({*added, *filter(None, [cluster_security_group(cluster)])})
    members: Json = {
        "BlockDeviceMappings": _devices(contents, root_device, base),
        "MetadataOptions": {**(base.get("MetadataOptions") or {}), **contents.metadata},
        "TagSpecifications": [{"ResourceType": kind, "Tags": tag_list(contents.tags)} for kind in _TAGGED]
        * bool(contents.tags),
        "SecurityGroupIds": groups if added and not contents.efa else None,
        "UserData": base64.b64encode(text.encode()).decode(),
        "ImageId": contents.image_id,
        "KeyName": contents.ssh and contents.ssh.key,
        "Placement": given(**{**(base.get("Placement") or {}), "GroupName": contents.placement_group or None}),
    }
    if contents.efa or has_efa(base):
        members["NetworkInterfaces"] = [_efa(card, groups) for card in range(cards * contents.efa)]
    members["MetadataOptions"].pop("State", None)  # Only replies have it.
    return {name: value for name, value in {**base, **members}.items() if value or name not in members}


def _efa(card: int, groups: list[str]) -> Json:
    """Only the first card has a device 0."""
    return {"InterfaceType": "efa", "NetworkCardIndex": card, "DeviceIndex": min(card, 1), "Groups": groups}


def _is_for_instances(specification: JsonView) -> bool:
    return specification.get("ResourceType") == _TAGGED[0]


def _main_device(data: JsonView, family: str) -> JsonView:
    """Return the mapping that root_volume stands for. A custom image may name its root anyhow, so it is first."""
    mappings: list[JsonView] = data.get("BlockDeviceMappings") or []
    names = (_BOTTLEROCKET_DATA,) if family == BOTTLEROCKET else (_ROOT, _WINDOWS_ROOT)
    first = mappings[0] if mappings and data.get("ImageId") and family != BOTTLEROCKET else {}
    return next((each for each in mappings if each.get("DeviceName") in names), first)


def _devices(contents: TemplateContents, root_device: str | None, base: JsonView) -> list[JsonView]:
    volume, main = {**contents.volume, "DeleteOnTermination": True}, _main_device(base, contents.family)
    if contents.family == BOTTLEROCKET:
        system = given(**{name: volume.get(name) for name in ("Encrypted", "KmsKeyId", "DeleteOnTermination")})
        written = {_BOTTLEROCKET_DATA: volume, _ROOT: {"VolumeType": "gp3", **system}}
    else:
        written = {
            root_device or main.get("DeviceName") or (_WINDOWS_ROOT if contents.family == WINDOWS else _ROOT): volume
        }
    others = [
        each
        for each in base.get("BlockDeviceMappings") or ()
        if each is not main and each.get("DeviceName") not in written
    ]
    return [*({"DeviceName": name, "Ebs": ebs} for name, ebs in written.items()), *others]
