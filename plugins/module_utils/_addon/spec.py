"""What a task asks of an add-on, checked and in one spelling. Pure."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.errors import InputError
from .._core.options import NAME_OPTION
from .._core.secrets import remember_within
from .._core.tags import parse_tags
from .._core.text import join_names
from .._core.traits import DOCUMENT
from .._core.values import Json, role_arn, text
from .._core.yaml_reader import YamlError, first_document

DEFAULT, LATEST = "default", "latest"

ADDON_OPTIONS: dict[str, Any] = {
    "name": NAME_OPTION,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "version": {"type": "str"},
    "configuration": {"type": "raw", **DOCUMENT},
    "resolve_conflicts": {"type": "str", "choices": ["NONE", "OVERWRITE", "PRESERVE"]},
    "service_account_role_arn": {"type": "str"},
    "pod_identity": {
        "type": "list",
        "elements": "dict",
        "options": {
            "service_account": {"type": "str", "required": True},
            "role_arn": {"type": "str", "required": True},
        },
    },
    "preserve": {"type": "bool", "default": False},
    "allow_degraded": {"type": "bool", "default": False},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "purge_tags": {"type": "bool", "default": True},
}
# Of an option that lists add-ons.
ADDONS_TRAITS: Json = {"options": ADDON_OPTIONS, "short": "name", "most": 200}


@dataclass(frozen=True)
class AddonSpec:
    """Holds the options of eks_addon. A setting that is None stays as it is."""

    name: str
    present: bool = True
    version: str | None = None
    configuration: Json | None = None
    resolve_conflicts: str | None = None
    service_account_role_arn: str | None = None
    # Role ARNs by service account.
    pod_identity: dict[str, str] | None = None
    preserve: bool = False
    allow_degraded: bool = False
    tags: dict[str, str] | None = None
    purge_tags: bool = True

    @property
    def pinned(self) -> bool:
        """Whether the task names an exact version, rather than none, 'default' or 'latest'."""
        return self.version not in (None, DEFAULT, LATEST)

    def is_pinned_to(self, version: str | None) -> bool:
        """Return whether this is the version that the task names. One without a build stands for all its builds."""
        return version is not None and self.version in (version, version.partition("-")[0])


def parse_addons(entries: Iterable[Mapping[str, Any]]) -> list[AddonSpec]:
    """Parse a list of add-ons. Raise InputError if one is listed twice."""
    addons = [parse_addon(entry) for entry in entries]
    names = [addon.name for addon in addons]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The add-on {join_names(repeated)} is listed more than once.")
    return addons


def parse_addon(params: Mapping[str, Any]) -> AddonSpec:
    """Return one add-on's options in one spelling. Raise InputError for one that is not valid."""
    name, version, identities = text(params["name"]), text(params.get("version")), params.get("pod_identity")
    if not name:
        raise InputError("An add-on's name is empty.")
    if identities is not None:
        identities = {
            entry["service_account"].strip(): role_arn(entry["role_arn"], "pod_identity.role_arn") or ""
            for entry in identities
        }
    return AddonSpec(
        name=name,
        present=params.get("state") != "absent",
        version=version and (f"v{version}" if version[0].isdigit() else version.lower()),
        configuration=parse_configuration(params.get("configuration"), name),
        resolve_conflicts=params.get("resolve_conflicts"),
        service_account_role_arn=role_arn(params.get("service_account_role_arn"), "service_account_role_arn"),
        pod_identity=identities,
        preserve=bool(params.get("preserve")),
        allow_degraded=bool(params.get("allow_degraded")),
        tags=parse_tags(params.get("tags"), "tags"),
        purge_tags=params.get("purge_tags") is not False,
    )


def parse_configuration(value: object, name: str) -> Json | None:
    """Return a mapping, or JSON or YAML text, as plain data. An InputError quotes nothing, as values may be secret."""
    if value is None:
        return None
    if isinstance(value, str):
        try:
            value = first_document(value) or {}
        except YamlError as error:
            raise InputError(f"The configuration of add-on {name} is neither JSON nor YAML: it {error}.") from None
    if not isinstance(value, dict):
        raise InputError(f"The configuration of add-on {name} must be a mapping, or JSON or YAML text that holds one.")
    remember_within(value)
    return dict(json.loads(json.dumps(value, default=str)))
