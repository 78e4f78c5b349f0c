"""What a group's launch template holds, in the terms of the options: layers of settings, and their changes. Pure."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..._core.errors import InputError
from ..._core.values import Json, given
from ..spec.images import AL2023, CUSTOM, USUAL_DISK_GIB, WINDOWS
from ..spec.nodegroup import NodegroupSpec
from ..spec.template_options import TemplateOptions
from .ownership import digest
from .user_data import user_data_meaning

# The member under which a described or planned group carries `TemplateContents.shown`.
SETTINGS_MEMBER = "templateSettings"
HIDDEN, CHANGED = "(hidden)", "(changed)"

_VOLUME_OPTIONS = {
    "VolumeSize": "size",
    "VolumeType": "type",
    "Iops": "iops",
    "Throughput": "throughput",
    "Encrypted": "encrypted",
    "KmsKeyId": "kms_key_id",
}
_METADATA_OPTIONS = {
    "HttpTokens": "http_tokens",
    "HttpPutResponseHopLimit": "http_put_response_hop_limit",
    "HttpEndpoint": "http_endpoint",
    "InstanceMetadataTags": "instance_metadata_tags",
}
_GP3 = {"Iops": 3000, "Throughput": 125}
_GP3_IOPS_PER_GIB = 500
_GP3_IOPS_PER_MIB = 4
# EKS puts five tags of its own on each instance.
_MOST_TAGS = 45


@dataclass(frozen=True)
class SshAccess:
    """Holds a key pair, and the security group that admits SSH, which EKS makes only for a group without a template."""

    key: str
    # Stands for the sources.
    digest: str
    # Empty for everyone. None where only the digest is known.
    sources: tuple[str, ...] | None = field(default=None, compare=False)
    # None until the security group exists.
    group_id: str | None = field(default=None, compare=False)

    @classmethod
    def admitting(cls, key: str, sources: Collection[str]) -> SshAccess:
        """Return the access for these security groups, or for everyone if there is none."""
        return cls(key, digest(sorted(sources)), tuple(sorted(sources)))


@dataclass(frozen=True)
class TemplateContents:
    """Holds every setting of one version of a template. `security_groups` leaves out the cluster's and that for SSH."""

    family: str
    volume: Json = field(default_factory=dict)
    metadata: Json = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    security_groups: tuple[str, ...] = ()
    kubelet: Json = field(default_factory=dict)
    user_data: str = field(default="", repr=False)
    image_id: str | None = None
    ssh: SshAccess | None = None
    placement_group: str = ""
    efa: bool = False

    @classmethod
    def usual(cls, family: str, *, own_image: bool) -> TemplateContents:
        """Return what EKS gives a group without a template. An image of one's own brings its own size."""
        volume = given(VolumeSize=None if own_image else 50 if family == WINDOWS else USUAL_DISK_GIB, VolumeType="gp3")
        hops = None if family == CUSTOM else 1 if family == AL2023 else 2
        return cls(family, volume, given(HttpPutResponseHopLimit=hops, HttpTokens="required" if hops == 1 else None))

    def with_options(self, options: TemplateOptions, kept_tags: Collection[str] = ()) -> TemplateContents:
        """Return the contents with the stated options in force. Stated tags displace all others but `kept_tags`."""
        kept = {key: value for key, value in self.tags.items() if key in kept_tags}
        stated = given(
            tags=None if options.instance_tags is None else {**kept, **options.instance_tags},
            security_groups=options.security_groups,
            kubelet=options.kubelet,
            user_data=options.user_data,
            image_id=options.image_id,
            placement_group=options.placement_group,
            efa=options.efa,
        )
        metadata = {**self.metadata, **(options.metadata_options or {})}
        return replace(self, volume=_volume(self.volume, options.root_volume or {}), metadata=metadata, **stated)

    def with_spec(self, spec: NodegroupSpec, kept_tags: Collection[str] = ()) -> TemplateContents:
        """The same for all of a group's options: beside a template, EKS takes its disk size and SSH key only there."""
        contents, ssh = self.with_options(spec.template_options, kept_tags), self.ssh
        if spec.ssh_key:
            stated = SshAccess.admitting(spec.ssh_key, spec.ssh_sources or ())
            same_sources = ssh and (spec.ssh_sources is None or ssh.digest == stated.digest)
            ssh = (
                replace(ssh, key=stated.key, sources=spec.ssh_sources or ssh.sources)
                if ssh and same_sources
                else stated
            )
        return replace(contents, volume=contents.volume | given(VolumeSize=spec.disk_size), ssh=ssh)

    def require_valid(self) -> None:
        """Raise InputError for settings that EC2 stores in a template, and only refuses when an instance launches."""
        if fault := next(_volume_faults(self.volume), None):
            raise InputError(f"root_volume {fault}.")
        if len(self.tags) > _MOST_TAGS:
            raise InputError(f"instance_tags come to {len(self.tags)} tags, but EKS leaves room for {_MOST_TAGS}.")

    def changes_to(self, new: TemplateContents) -> list[str]:
        """Return a phrase for each setting whose meaning differs in `new`. User data is only said to differ."""
        old_values, new_values = self._meaning(), new._meaning()
        changes = [
            f"{name} from {_shown(old_values.get(name))} to {_shown(new_values.get(name))}"
            for name in {**old_values, **new_values}
            if old_values.get(name) != new_values.get(name)
        ]
        if self.ssh and new.ssh and self.ssh.digest != new.ssh.digest:
            changes.append(f"remote_access.source_sg to {_shown(new.ssh.sources)}")
        return [*changes, "user_data changed"] if self._differs_in_user_data(new) else changes

    def shown(self, before: TemplateContents | None = None) -> Json:
        """Return the settings as the options spell them. User data is only said to exist, or to differ from before."""
        changed = before is not None and before._differs_in_user_data(self)
        settings = {
            "root_volume": {_VOLUME_OPTIONS[name]: value for name, value in self.volume.items()},
            "metadata_options": {_METADATA_OPTIONS[name]: value for name, value in self.metadata.items()},
            "instance_tags": dict(self.tags),
            "security_groups": list(self.security_groups),
            "kubelet": self.kubelet,
            "user_data": self.user_data and (CHANGED if changed else HIDDEN),
            "image_id": self.image_id,
            "placement_group": self.placement_group,
            "efa": self.efa,
            "remote_access": self.ssh
            and given(ec2_ssh_key=self.ssh.key, source_sg=list(self.ssh.sources or ()) or None),
        }
        return {name: value for name, value in settings.items() if value}

    def _differs_in_user_data(self, other: TemplateContents) -> bool:
        return bool(user_data_meaning(self.family, self.user_data) != user_data_meaning(other.family, other.user_data))

    def _meaning(self) -> Json:
        """Return each setting under its full name, with what EC2 takes an omitted one to be."""
        volume = {"Encrypted": False, **(_GP3 if self.volume.get("VolumeType") == "gp3" else {}), **self.volume}
        metadata = {"HttpEndpoint": "enabled", "InstanceMetadataTags": "disabled", **self.metadata}
        return {
            **{f"root_volume.{_VOLUME_OPTIONS[name]}": value for name, value in volume.items()},
            **{f"metadata_options.{_METADATA_OPTIONS[name]}": value for name, value in metadata.items()},
            **{f"instance_tags.{key}": value for key, value in self.tags.items()},
            **{f"kubelet.{name}": value for name, value in self.kubelet.items()},
            "security_groups": sorted(self.security_groups),
            "image_id": self.image_id,
            "placement_group": self.placement_group or None,
            "efa": self.efa,
            "remote_access.ec2_ssh_key": self.ssh and self.ssh.key,
        }


def known_volume(members: Mapping[str, Any]) -> Json:
    """Return those members of a block device's Ebs that an option sets."""
    return {name: members[name] for name in _VOLUME_OPTIONS if name in members}


def known_metadata(members: Mapping[str, Any]) -> Json:
    """Return those members of MetadataOptions that an option sets."""
    return {name: members[name] for name in _METADATA_OPTIONS if name in members}


def _volume(old: Json, stated: Json) -> Json:
    """Another type starts from its own performance, and no key outlives the encryption."""
    void = [*_GP3] if stated.get("VolumeType") not in (None, old.get("VolumeType")) else []
    void += ["KmsKeyId"] if stated.get("Encrypted") is False else []
    return {name: value for name, value in old.items() if name not in void} | stated


def _volume_faults(volume: Json) -> Iterator[str]:
    kind, iops, size = volume.get("VolumeType"), volume.get("Iops"), volume.get("VolumeSize")
    if kind in ("io1", "io2") and not iops:
        yield f"of the type {kind} needs iops"
    if kind in ("gp2", "standard") and iops:
        yield f"of the type {kind} takes no iops"
    if kind != "gp3" and "Throughput" in volume:
        yield f"of the type {kind} takes no throughput"
    if kind == "gp3":
        iops = iops or _GP3["Iops"]
        if iops < _GP3["Iops"]:
            yield f"has {iops} iops, but gp3 starts at {_GP3['Iops']}"
        if size and iops > max(_GP3["Iops"], size * _GP3_IOPS_PER_GIB):
            yield f"has {iops} iops, but gp3 allows {_GP3_IOPS_PER_GIB} for each of its {size} GiB"
        if (needed := volume.get("Throughput", 0) * _GP3_IOPS_PER_MIB) > iops:
            yield f"has a throughput of {volume['Throughput']}, for which gp3 needs {needed} iops"


def _shown(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(str, value))}]"
    return "none" if value is None else value if isinstance(value, str) and value else json.dumps(value)
