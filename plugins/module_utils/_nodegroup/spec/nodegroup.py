"""What a task asks of one group, validated and spelled as EKS spells it. None means "not stated". Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from ..._core.errors import InputError
from ..._core.tags import parse_tags
from ..._core.text import join_names
from ..._core.values import Json, choice, kubernetes_version, names, text, within
from ..._kube.selectors import Taint
from .images import BOTTLEROCKET, CUSTOM, family_of, spell_ami_type, version_of_release
from .kubelet import for_bottlerocket
from .labels_taints import parse_labels, parse_taints
from .launch_templates import LaunchTemplateRef
from .releases import LATEST, parse_release
from .scaling import Scaling
from .settings import SETTINGS
from .template_options import TemplateOptions

_GROUP_NAME = re.compile(r"[0-9A-Za-z][A-Za-z0-9_-]{0,62}")
_ROLE = re.compile(r"(arn:[a-z-]+:iam::\d{12}:role/(\S+/)?)?[\w+=,.@-]{1,64}")
_CAPACITY_TYPES = ("ON_DEMAND", "SPOT", "CAPACITY_BLOCK")


class Hold(Enum):
    """Why a group is kept at other sizes than its own."""

    STOPPED = auto()
    # It is being drained, so no autoscaler may add to it.
    CAPPED = auto()


@dataclass(frozen=True)
class DrainRules:
    """Holds the `drain` option: which pods may be lost, and how many seconds each wait of a drain may take."""

    delete_bare_pods: bool = False
    delete_emptydir_data: bool = False
    timeout: int = 900


@dataclass(frozen=True)
class NodegroupSpec:
    """Holds the parsed options of one node group. An option that is None leaves a live group as it is."""

    name: str
    present: bool = True
    # With one, all other options are left alone.
    hold: Hold | None = None
    node_role: str | None = None
    subnets: tuple[str, ...] | None = None
    zones: tuple[str, ...] | None = None
    subnet_type: str | None = None
    instance_types: tuple[str, ...] | None = None
    ami_type: str | None = None
    capacity_type: str | None = None
    disk_size: int | None = None
    ssh_key: str | None = None
    # The text of a key to import, or the path of its file.
    ssh_public_key: str | None = None
    ssh_sources: tuple[str, ...] | None = None
    template: LaunchTemplateRef | None = None
    template_options: TemplateOptions = field(default_factory=TemplateOptions)
    version: str | None = None
    release_version: str | None = None
    # `release_version: latest`, which the planner turns into a `release_version`.
    latest_release: bool = False
    blue_green: bool = False
    force: bool = False
    allow_rollback: bool = False
    scaling: Scaling = field(default_factory=Scaling)
    labels: Mapping[str, str] | None = None
    purge_labels: bool = True
    taints: tuple[Taint, ...] | None = None
    purge_taints: bool = True
    propagate_tags: bool = True
    tags: Mapping[str, str] | None = None
    purge_tags: bool = True
    # The stated members of each of SETTINGS.
    settings: Mapping[str, Json] = field(default_factory=dict)
    recreate_failed: bool = False
    replace_on_change: bool = False
    replaces: str | None = None
    drain: DrainRules = field(default_factory=DrainRules)
    ignore: tuple[Mapping[str, Any], ...] = ()
    # The task's name for the group, where `name` is one that was derived from it.
    alias: str | None = None
    # Whether `replaces` is the same group to the task, so that this one takes over all that the task omits.
    succeeds: bool = False

    @property
    def runs(self) -> bool:
        """Whether the group is neither to be absent nor to be stopped."""
        return self.present and self.hold is None

    @property
    def may_be_succeeded(self) -> bool:
        """Whether a change may move it to a new group under the same name."""
        return self.replace_on_change or self.blue_green


@dataclass(frozen=True)
class Defaults:
    """Holds the task's values for what a group does not state. All but the version apply at creation only."""

    node_role: str | None = None
    subnets: tuple[str, ...] | None = None
    version: str | None = None
    template: TemplateOptions = field(default_factory=TemplateOptions)

    @classmethod
    def parse(cls, params: Mapping[str, Any]) -> Defaults:
        """Return the task's `node_role`, `subnets`, `version` and `template_defaults`. Raise InputError."""
        template = TemplateOptions.parse(params.get("template_defaults") or {}, "template_defaults.")
        version = kubernetes_version(params.get("version"))
        return cls(_role(params.get("node_role")), names(params.get("subnets")), version, template)


def parse_nodegroup(params: Mapping[str, Any]) -> NodegroupSpec:
    """Return the spec of options that NODEGROUP_OPTIONS has validated. Raise InputError for a bad value or mix."""
    name, ignore = _group_name(params["name"], "name"), tuple(params["ignore"] or ())
    if params["state"] == "absent":
        return NodegroupSpec(name, present=False, ignore=ignore)
    if params["state"] == "stopped":
        return NodegroupSpec(name, hold=Hold.STOPPED, ignore=ignore)
    remote_access = params["remote_access"] or {}
    is_latest = (text(params["release_version"]) or "").lower() == LATEST
    release = None if is_latest else parse_release(params["release_version"])
    spec = NodegroupSpec(
        name=name,
        node_role=_role(params["node_role"]),
        subnets=names(params["subnets"]),
        zones=names(each.lower() for each in params["zones"] or () if each),
        subnet_type=params["subnet_type"],
        instance_types=names(each.lower() for each in params["instance_types"] or () if each),
        ami_type=spell_ami_type(params["ami_type"]),
        capacity_type=choice(params["capacity_type"], _CAPACITY_TYPES, "capacity_type"),
        disk_size=within(params["disk_size"], "disk_size", 1),
        ssh_key=text(remote_access.get("ec2_ssh_key")),
        ssh_public_key=text(remote_access.get("public_key")),
        ssh_sources=names(remote_access.get("source_sg")),
        template=LaunchTemplateRef.parse(params["launch_template"]),
        template_options=TemplateOptions.parse(params),
        version=_version(kubernetes_version(params["version"]), release),
        release_version=release,
        latest_release=is_latest,
        blue_green=params["roll"] == "blue_green",
        force=bool(params["force"]),
        allow_rollback=bool(params["allow_rollback"]),
        scaling=Scaling.parse(params["scaling_config"]),
        labels=parse_labels(params["labels"]),
        purge_labels=bool(params["purge_labels"]),
        taints=parse_taints(params["taints"]),
        purge_taints=bool(params["purge_taints"]),
        propagate_tags=bool(params["propagate_tags"]),
        tags=parse_tags(params["tags"], "tags"),
        purge_tags=bool(params["purge_tags"]),
        settings={setting.member: setting.parse(params[setting.option]) for setting in SETTINGS},
        recreate_failed=params["on_failed"] == "recreate",
        replace_on_change=params["on_immutable_change"] == "replace",
        replaces=text(params["replaces"]) and _group_name(params["replaces"], "replaces"),
        drain=DrainRules(**{key: value for key, value in (params["drain"] or {}).items() if value is not None}),
        ignore=ignore,
    )
    _require_consistent(spec)
    return spec


def role_name(role: str) -> str:
    """Return an IAM role's name, without the ARN and path in front of it."""
    return role.rpartition("/")[2]


def same_role(one: str, other: str) -> bool:
    """Return whether two names or ARNs mean one role. IAM tells roles apart by neither path nor case."""
    accounts = {role.split(":")[4] for role in (one, other) if role.startswith("arn:")}
    return len(accounts) <= 1 and role_name(one).lower() == role_name(other).lower()


def _require_consistent(spec: NodegroupSpec) -> None:
    within(spec.drain.timeout, "drain.timeout", 1)
    if spec.replaces == spec.name:
        raise InputError(f"replaces names {spec.name} itself: give the new group a new name.")
    if spec.subnets and spec.subnet_type:
        raise InputError("subnets and subnet_type each say where the nodes go: keep one.")
    if spec.force and spec.blue_green:
        raise InputError("force is for roll: eks. A blue_green roll keeps to disruption budgets: take one of them out.")
    key = spec.ssh_key or spec.ssh_public_key
    if spec.ssh_sources and not key:
        raise InputError("remote_access.source_sg needs remote_access.ec2_ssh_key, or public_key.")
    if spec.ssh_key and spec.ssh_public_key:
        raise InputError("remote_access has both ec2_ssh_key and public_key: keep one.")
    for option, value in (("disk_size", spec.disk_size), ("remote_access", key)):
        if spec.template and value:
            raise InputError(f"{option} cannot be combined with launch_template: set it in the template.")
    if spec.ami_type == CUSTOM and (spec.version or spec.release_version):
        raise InputError("ami_type CUSTOM takes neither version nor release_version: the template's image decides.")
    _require_consistent_template(spec)


def _require_consistent_template(spec: NodegroupSpec) -> None:
    options = spec.template_options
    if spec.template and options.stated:
        raise InputError(
            f"{join_names(options.stated, 7)} cannot be combined with launch_template: set that in the template, or "
            "take launch_template out so that the group has one of its own."
        )
    size = (options.root_volume or {}).get("VolumeSize")
    if size and spec.disk_size not in (None, size):
        raise InputError(f"disk_size is {spec.disk_size}, but root_volume.size is {size}: keep one.")
    if options.image_id and (spec.version or spec.release_version):
        raise InputError("image_id takes neither version nor release_version: the image decides.")
    if spec.ami_type == CUSTOM and options.kubelet:
        raise InputError(
            "kubelet cannot be combined with ami_type CUSTOM, whose user data goes as it is: name the image's family "
            "in ami_type, or put the settings in user_data."
        )
    if family_of(spec.ami_type) == BOTTLEROCKET:
        for_bottlerocket(options.kubelet or {})


def _group_name(value: str | None, option: str) -> str:
    name = text(value) or ""
    if not _GROUP_NAME.fullmatch(name):
        raise InputError(
            f"{option} is {value!r}, but a node group's name is 1 to 63 letters, digits, '-' or '_', "
            "starting with a letter or digit."
        )
    return name


def _role(value: str | None) -> str | None:
    role = text(value)
    if role and not _ROLE.fullmatch(role):
        raise InputError(f"node_role is {role!r}, but it must be the name or the ARN of an IAM role.")
    return role


def _version(version: str | None, release: str | None) -> str | None:
    implied = version_of_release(release)
    if version and implied and version != implied:
        raise InputError(f"release_version {release} is for Kubernetes {implied}, but version is {version}.")
    return version or implied


@dataclass(frozen=True)
class BatchOptions:
    """The options of a task that concern all of its groups."""

    defaults: Defaults = field(default_factory=Defaults)
    wait: bool = True
    purge: bool = False
    ignore: tuple[Mapping[str, Any], ...] = ()
