"""The role's node groups as eks_nodegroups takes them: over eks_nodegroup_defaults, and with eks_tags. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.errors import InputError
from .._core.spellings import respelt
from .._core.text import join_names
from .._core.traits import DOCUMENT
from .._core.values import Json, JsonView, laid_over
from .._nodegroup.spec.options import NODEGROUP_OPTIONS
from .._nodegroup.template.own import GROUP_NAME

# Rights for a group's nodes. With any, the role gives the group a node role of its own.
_IAM = {
    "policies": {"type": "list", "elements": "str"},
    "presets": {"type": "list", "elements": "str"},
    "inline_policy": {"type": "raw", **DOCUMENT},
}
# What shapes a group that is yet to be made, and is not held against one that exists.
_IF_NEW = {
    **{name: {"type": "int"} for name in ("min_size", "max_size", "vcpus", "memory_mib", "gpus")},
    "architecture": {"type": "str", "choices": ["amd64", "arm64"]},
    "image_parameter": {"type": "str"},
    "user_data": NODEGROUP_OPTIONS["user_data"],
}
GROUP_OPTIONS: dict[str, Any] = {
    **NODEGROUP_OPTIONS,
    "iam": {"type": "dict", "options": _IAM},
    "if_new": {"type": "dict", "options": _IF_NEW},
}
_OF_EKSCTL = {
    "root_volume": {"type": "gp3", "size": 80},
    "metadata_options": {"http_tokens": "required", "http_put_response_hop_limit": 2},
}
_OF_ONE_GROUP = ("name", "replaces", "state")
_IN_TEMPLATE = ("root_volume", "metadata_options", "instance_tags", "security_groups", "kubelet", "user_data")
# A group that states an option on one side gets no default on the other.
_EITHER_OR = (
    (("launch_template",), (*_IN_TEMPLATE, "image_id", "placement_group", "efa", "disk_size", "remote_access")),
    (("node_role",), ("iam",)),
    (("subnets",), ("zones", "subnet_type")),
    (("disk_size",), ("root_volume.size",)),
    (("scaling_config.desired_size",), ("scaling_config.initial_size",)),
    (("update_config.max_unavailable",), ("update_config.max_unavailable_percentage",)),
)


def check_defaults(defaults: JsonView) -> None:
    """Raise InputError for an option that makes sense for one group only."""
    if own := [option for option in _OF_ONE_GROUP if option in defaults]:
        raise InputError(f"{join_names(own)} belongs to one group: state it in eks_nodegroups.")


def over_defaults(entry: JsonView, defaults: JsonView) -> Json:
    """Return a group's options laid over the defaults. Mappings are merged, and lists replaced."""
    own, shared = _spelt(entry), _spelt(defaults)
    if own.get("state") in ("absent", "stopped"):
        return {**{option: shared[option] for option in ("drain", "ignore") if option in shared}, **own}
    for sides in _EITHER_OR:
        for stated, displaced in (sides, sides[::-1]):
            if any(_has(own, path) for path in stated):
                for path in displaced:
                    shared = _without(shared, path)
    return laid_over(shared, own)


def with_tags(entry: JsonView, tags: Mapping[str, str]) -> Json:
    """Return an entry with eks_tags beneath its own tags. They alone never purge what else is there."""
    if not tags or entry.get("state") == "absent":
        return dict(entry)
    rest = {option: value for option, value in entry.items() if option != "resource_tags"}
    own = entry.get("tags", entry.get("resource_tags"))
    return {**rest, "tags": dict(tags), "purge_tags": False} if own is None else {**rest, "tags": {**tags, **own}}


def template_defaults(tags: Mapping[str, str], *, owned: bool, eksctl_cluster: str = "") -> Json:
    """Return what new groups get in their launch template. In a cluster that is not the role's own, only the tags.

    `eksctl_cluster` is the cluster's name, if its groups get eksctl's defaults.
    """
    metadata = {"http_tokens": "required", "http_put_response_hop_limit": 1}
    hardened = {"root_volume": {"type": "gp3", "encrypted": True}, "metadata_options": metadata}
    layers = (hardened if owned else {}, _OF_EKSCTL if eksctl_cluster else {})
    tags = {**tags, "Name": f"{eksctl_cluster}-{GROUP_NAME}-Node"} if eksctl_cluster else tags
    return {**laid_over(*layers), **({"instance_tags": dict(tags)} if tags else {})}


def _spelt(entry: JsonView) -> Json:
    return {"tags" if key == "resource_tags" else key: value for key, value in respelt(entry, GROUP_OPTIONS).items()}


def _has(options: JsonView, path: str) -> bool:
    option, _dot, member = path.partition(".")
    found = options.get(option)
    return isinstance(found, Mapping) and member in found if member else found not in (None, "", {}, [])


def _without(options: Json, path: str) -> Json:
    option, _dot, member = path.partition(".")
    rest = {key: value for key, value in options.items() if key != option}
    if not member:
        return rest
    if not _has(options, path):
        return options
    kept = _without(options[option], member)
    return {**rest, option: kept} if kept else rest
