"""What the role chooses for a node group that is yet to be made: what its `if_new` asks for, and its zones."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from .._aws.instance_types import InstanceType, read_instance_types, read_offerings
from .._aws.vpc import read_subnets
from .._core.errors import InputError, ServiceError
from .._core.values import Json, JsonView, given
from .._nodegroup.spec.images import CUSTOM, Machine
from .._nodegroup.spec.nodegroup import NodegroupSpec
from .forecast import Forecast

_SIZE = {"vcpus": "cpus", "memory_mib": "mebibytes", "gpus": "nvidia_gpus"}
# EKS takes no more.
_MOST_TYPES = 20


def with_wishes(forecast: Forecast, entry: JsonView, wishes: JsonView) -> Json:
    """Return the group's options with what `wishes`, its `if_new`, adds. An option that it states itself wins."""
    entry = {name: value for name, value in entry.items() if value != [] or name != "instance_types"}
    added: Json = given(user_data=wishes.get("user_data"))
    selector = given(**{name: wishes.get(name) for name in (*_SIZE, "architecture")})
    if selector and "instance_types" not in entry:
        added["instance_types"] = _types(forecast, selector)
    if (parameter := wishes.get("image_parameter")) and "image_id" not in entry:
        added |= {"ami_type": CUSTOM, "image_id": _image(forecast, parameter)}
    sizes = given(min_size=wishes.get("min_size"), max_size=wishes.get("max_size")) | entry.get("scaling_config", {})
    return {**added, **entry, **given(scaling_config=sizes or None)}


def matching_types(offered: Iterable[InstanceType], selector: JsonView) -> list[str]:
    """Return the current types of that size. Unless it is asked for, none has an accelerator or is Arm. Pure."""
    wanted = {"architecture": selector.get("architecture", "amd64")}
    wanted |= {member: selector[name] for name, member in _SIZE.items() if name in selector}
    return sorted(
        each.name
        for each in offered
        if each.is_current
        and all(getattr(each, member) == value for member, value in wanted.items())
        and (selector.get("gpus") or not Machine.guess(each.name).accelerator)
    )[:_MOST_TYPES]


def _types(forecast: Forecast, selector: JsonView) -> list[str]:
    if not (found := matching_types(read_instance_types(forecast.aws), selector)):
        asked = ", ".join(f"{name} {value}" for name, value in selector.items())
        raise InputError(f"No current instance type in {forecast.aws.region} has {asked}.")
    return found


def _image(forecast: Forecast, parameter: str) -> str:
    name = parameter.replace("{version}", forecast.control_plane.version or "")
    if not (found := forecast.aws.find("ssm", "GetParameter", "Parameter", Name=name)):
        raise InputError(f"SSM has no parameter {name}, so there is no such image for that version of Kubernetes.")
    return str(found["Value"])


def narrowed_zones(forecast: Forecast, group: NodegroupSpec, most: int | None) -> list[str] | None:
    """Return at most `most` zones that offer the group's instance types, or None where it can have all of its zones."""
    aws, control, zones = forecast.aws, forecast.control_plane, list(forecast.zones)
    ids = forecast.live.groups.get(group.replaces or "", {}).get("subnets")
    ids = (
        ids
        or forecast.node_subnets
        or control.group_subnets
        or control.described["resourcesVpcConfig"].get("subnetIds")
    )
    # The group's own checks say what cannot be read, and refuse a type that no zone has.
    with suppress(ServiceError):
        if ids and not zones:
            zones = sorted({each["AvailabilityZone"] for each in read_subnets(aws, ids)})
    usable = zones
    with suppress(ServiceError):
        if zones and group.instance_types:
            usable = sorted(set().union(*read_offerings(aws, zones, group.instance_types).values())) or zones
    return usable[:most] if usable and (group.replaces or usable[:most] != zones) else None
