"""The options with which a group owns a launch template, validated and spelled as EC2 spells them. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._core.errors import InputError
from ..._core.options import NO_LOG
from ..._core.secrets import MASK
from ..._core.tags import parse_tags
from ..._core.values import Json, choice, given, text, text_set, within
from .kubelet import parse_kubelet

_VOLUME_TYPES = ("gp3", "gp2", "io1", "io2", "standard")
_MOST_GIB = 65536
_MOST_HOPS = 64
MOST_USER_DATA_BYTES = 16384


@dataclass(frozen=True)
class TemplateOptions:
    """Holds what a task states of a group's own launch template. None leaves a setting alone, and empty removes it."""

    # Members of a block device's Ebs, and of MetadataOptions.
    root_volume: Json | None = None
    metadata_options: Json | None = None
    instance_tags: Mapping[str, str] | None = None
    security_groups: tuple[str, ...] | None = None
    kubelet: Json | None = None
    user_data: str | None = field(default=None, repr=False)
    image_id: str | None = None
    placement_group: str | None = None
    efa: bool | None = None

    @classmethod
    def parse(cls, params: Mapping[str, Any], prefix: str = "") -> TemplateOptions:
        """Return those of the options that `params` has. Raise InputError, which never quotes user data."""
        groups, placement = text_set(params.get("security_groups")), text(params.get("placement_group"))
        for group in groups or ():
            _require_id(group, "sg", "An entry of security_groups")
        return cls(
            _volume(params.get("root_volume") or {}, f"{prefix}root_volume"),
            _metadata(params.get("metadata_options") or {}, f"{prefix}metadata_options"),
            parse_tags(params.get("instance_tags"), f"{prefix}instance_tags"),
            None if groups is None else tuple(groups),
            parse_kubelet(params.get("kubelet")),
            _user_data(params.get("user_data")),
            _require_id(text(params.get("image_id")), "ami", "image_id"),
            "" if placement and placement.lower() == "none" else placement,
            params.get("efa"),
        )

    @property
    def stated(self) -> list[str]:
        """The names of the options that need a template. An empty one does not."""
        return [name for name, value in vars(self).items() if value]

    @property
    def mentioned(self) -> bool:
        """Whether any option is given, be it only to remove a setting."""
        return any(value is not None for value in vars(self).values())


def _volume(option: Mapping[str, Any], name: str) -> Json | None:
    kind, key = text((option.get("type") or "").lower()), text(option.get("kms_key_id"))
    if kind not in (None, *_VOLUME_TYPES):
        raise InputError(f"{name}.type is {kind!r}, but a node's volume must be one of {', '.join(_VOLUME_TYPES)}.")
    if key and option.get("encrypted") is False:
        raise InputError(f"{name} has a kms_key_id, but encrypted is false: keep one.")
    volume = given(
        VolumeSize=within(option.get("size"), f"{name}.size", 1, _MOST_GIB),
        VolumeType=kind,
        Iops=within(option.get("iops"), f"{name}.iops", 100),
        Throughput=within(option.get("throughput"), f"{name}.throughput", 125),
        Encrypted=True if key else option.get("encrypted"),
        KmsKeyId=key,
    )
    return volume or None


def _metadata(option: Mapping[str, Any], name: str) -> Json | None:
    def switch(key: str, on: str, off: str) -> str | None:
        value = text(option.get(key))
        return {"true": on, "false": off}.get((value or "").lower()) or choice(value, (on, off), f"{name}.{key}")

    hops = "http_put_response_hop_limit"
    members = given(
        HttpTokens=switch("http_tokens", "required", "optional"),
        HttpPutResponseHopLimit=within(option.get(hops), f"{name}.{hops}", 1, _MOST_HOPS),
        HttpEndpoint=switch("http_endpoint", "enabled", "disabled"),
        InstanceMetadataTags=switch("instance_metadata_tags", "enabled", "disabled"),
    )
    return members or None


def _user_data(value: str | None) -> str | None:
    """Return the text without what an editor or a lookup adds or drops: a byte order mark, CRs and outer blanks."""
    if value is None:
        return None
    if value.strip().lower() == "none":
        return ""
    if value.strip() in (NO_LOG, MASK):
        raise InputError("user_data is Ansible's placeholder for a hidden value: pass the text itself, not a result.")
    content = value.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if (size := len(content.encode(errors="replace"))) > MOST_USER_DATA_BYTES:
        raise InputError(f"user_data has {size} bytes, but EC2 allows {MOST_USER_DATA_BYTES}.")
    return f"{content}\n" if content else None


def _require_id(value: str | None, prefix: str, what: str) -> str | None:
    if value and not re.fullmatch(rf"{prefix}-[0-9a-f]+", value):
        raise InputError(f"{what} is {value!r}, but it must be an id, such as {prefix}-0123456789abcdef0.")
    return value
