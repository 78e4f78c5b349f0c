"""Launch templates: how a task names one, and what a version of it holds. Pure."""

from __future__ import annotations

import base64
import binascii
import gzip
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._core.errors import InputError
from ..._core.values import text

LATEST, DEFAULT = "$Latest", "$Default"
# In a plan, the number of a version of a group's own template that is yet to be written.
UNWRITTEN = "(new)"
_ALIASES = {"latest": LATEST, "default": DEFAULT}


@dataclass(frozen=True)
class LaunchTemplateRef:
    """Names a launch template by id or name, and optionally one of its versions."""

    id: str | None = None
    name: str | None = None
    # A number, LATEST or DEFAULT.
    version: str | None = None

    @classmethod
    def parse(cls, option: Mapping[str, Any] | None) -> LaunchTemplateRef | None:
        """Return what the option names, or None if it is empty. Raise InputError for a bad or lone version."""
        identifier, name, version = (text((option or {}).get(key)) for key in ("id", "name", "version"))
        if not identifier and not name:
            if version:
                raise InputError("launch_template needs an id or a name.")
            return None
        return cls(identifier, name, version and _spell_version(version))

    def __str__(self) -> str:
        return self.id or self.name or ""

    def names(self, live: Mapping[str, str]) -> bool:
        """Return whether this is the template in a live group's `launchTemplate`, at any version."""
        return self.id == live.get("id") if self.id else self.name == live.get("name")

    def for_eks(self, version: str | None) -> dict[str, str]:
        """Return a request's `launchTemplate`. EKS takes the id or the name, never both."""
        return {"id" if self.id else "name": str(self), **({"version": version} if version else {})}


@dataclass(frozen=True)
class LaunchTemplate:
    """One version of a launch template."""

    id: str
    name: str
    version: str
    # User data may hold secrets.
    data: Mapping[str, Any] = field(default_factory=dict, repr=False)
    description: str = ""

    @classmethod
    def parse(cls, raw: Mapping[str, Any]) -> LaunchTemplate:
        """Return the record of one item of DescribeLaunchTemplateVersions' reply."""
        data = raw.get("LaunchTemplateData") or {}
        number, description = str(raw["VersionNumber"]), raw.get("VersionDescription") or ""
        return cls(raw["LaunchTemplateId"], raw["LaunchTemplateName"], number, data, description)

    @property
    def custom_image(self) -> bool:
        """Whether it names an AMI, so that EKS neither chooses one nor adds bootstrap data."""
        return bool(self.data.get("ImageId"))

    @property
    def interfaces(self) -> list[Mapping[str, Any]]:
        """The entries of its NetworkInterfaces, if it has any."""
        return list(self.data.get("NetworkInterfaces") or ())

    @property
    def security_groups(self) -> set[str]:
        """The ids of the security groups that it sets, on the instance or on any network interface."""
        attached = (group for interface in self.interfaces for group in interface.get("Groups") or ())
        return {*(self.data.get("SecurityGroupIds") or ()), *attached}

    @property
    def public_address(self) -> bool | None:
        """Whether instances get a public IP address. None leaves it to the subnet."""
        return next(
            (each["AssociatePublicIpAddress"] for each in self.interfaces if "AssociatePublicIpAddress" in each), None
        )

    def user_data_mentions(self, *words: str) -> bool:
        """Return whether the decoded user data holds any of the words, in any case. Data that is corrupt holds none."""
        try:
            content = base64.b64decode(self.data.get("UserData") or "")
            content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        except (binascii.Error, EOFError, OSError, zlib.error):
            return False
        return any(word.lower().encode() in content.lower() for word in words)


def has_efa(data: Mapping[str, Any]) -> bool:
    """Return whether a template's data gives instances an Elastic Fabric Adapter."""
    return any(each.get("InterfaceType", "").startswith("efa") for each in data.get("NetworkInterfaces") or ())


def _spell_version(version: str) -> str:
    if version.isdecimal() and int(version) > 0:
        return str(int(version))
    alias = _ALIASES.get(version.lstrip("$").lower())
    if alias is None:
        raise InputError(f"launch_template.version is {version!r}, but it must be a number, {LATEST} or {DEFAULT}.")
    return alias
