"""What a task asks of a cluster, checked and in one spelling. Pure. None means "leave it as it is"."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_network
from typing import Any

from .._core.errors import InputError
from .._core.option_names import typed
from .._core.report import Ignore
from .._core.tags import parse_tags
from .._core.traits import REFUSE_BLANK, SPARSE
from .._core.values import cluster_name, kubernetes_version, role_arn, text, text_set

LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")
# In the only order in which EKS moves between them.
AUTHENTICATION_MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP", "API")
TIERS = ("standard", "tier-xl", "tier-2xl", "tier-4xl", "tier-8xl")
# The log_retention_days that means "never expire", and the others that CloudWatch Logs takes.
FOREVER = 0
_YEARS = (365, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653)
_RETENTION_DAYS = sorted((1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 400, 545, *_YEARS))

# The settings that the role passes on as they are.
SETTING_OPTIONS: dict[str, Any] = {
    "version": {"type": "raw"},
    "role_arn": {"type": "str"},
    "subnets": {"type": "list", "elements": "str", **SPARSE},
    "security_groups": {"type": "list", "elements": "str", "context": {"words": r"sg-\w+"}},
    "endpoint_public_access": {"type": "bool"},
    "endpoint_private_access": {"type": "bool"},
    "public_access_cidrs": {"type": "list", "elements": "str", **REFUSE_BLANK},
    "logging": {"type": "list", "elements": "str", "context": {"words": r"(?i)(?!manager$).*"}},
    "authentication_mode": {"type": "str", "choices": list(AUTHENTICATION_MODES)},
    "encryption_key_arn": {"type": "str", "no_log": False},
    "deletion_protection": {"type": "bool"},
    "auto_mode": {"type": "bool"},
    "auto_mode_node_pools": {"type": "list", "elements": "str"},
    "auto_mode_node_role_arn": {"type": "str"},
    "service_ipv4_cidr": {"type": "str"},
    "ip_family": {"type": "str", "choices": ["ipv4", "ipv6"]},
    "support_type": {"type": "str", "choices": ["standard", "extended"]},
    "log_retention_days": {"type": "int"},
    "creator_admin": {"type": "bool"},
    "zonal_shift": {"type": "bool"},
    "control_plane_tier": {"type": "str"},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
}


@dataclass(frozen=True)
class ClusterSpec:
    """Holds the options of eks_cluster. A setting that is None stays as it is."""

    name: str
    version: str | None = None
    role_arn: str | None = None
    subnets: list[str] | None = None
    security_groups: list[str] | None = None
    endpoint_public_access: bool | None = None
    endpoint_private_access: bool | None = None
    public_access_cidrs: list[str] | None = None
    logging: list[str] | None = None
    authentication_mode: str | None = None
    encryption_key_arn: str | None = None
    deletion_protection: bool | None = None
    auto_mode: bool | None = None
    auto_mode_node_pools: list[str] | None = None
    auto_mode_node_role_arn: str | None = None
    service_ipv4_cidr: str | None = None
    ip_family: str | None = None
    support_type: str | None = None
    log_retention_days: int | None = None
    creator_admin: bool | None = None
    zonal_shift: bool | None = None
    control_plane_tier: str | None = None
    bootstrap_self_managed_addons: bool | None = None
    tags: dict[str, str] | None = None
    initial_tags: dict[str, str] = field(default_factory=dict)
    # For a new cluster, where `version` is not stated.
    initial_version: str | None = None
    purge_tags: bool = False
    delete_fargate_profiles: bool = False
    delete_log_group: bool = False
    force: bool = False
    allow_rollback: bool = False
    ignore: Ignore = None


def parse_cluster(params: Mapping[str, Any]) -> ClusterSpec:
    """Return the options of eks_cluster in one spelling. Raise InputError for one that is not valid."""
    service_range = text(params.get("service_ipv4_cidr"))
    # A deletion sends none of these, so it is not stopped by them.
    sent = {} if params.get("state") == "absent" else params
    return ClusterSpec(
        name=cluster_name(params["name"], typed("name")),
        version=kubernetes_version(params.get("version"), typed("version")),
        role_arn=role_arn(params.get("role_arn"), typed("role_arn")),
        subnets=text_set(params.get("subnets")),
        security_groups=text_set(params.get("security_groups")),
        endpoint_public_access=params.get("endpoint_public_access"),
        endpoint_private_access=params.get("endpoint_private_access"),
        public_access_cidrs=_public_ranges(text_set(params.get("public_access_cidrs"))),
        logging=_log_types(text_set(params.get("logging"))),
        authentication_mode=params.get("authentication_mode"),
        encryption_key_arn=_key_arn(text(params.get("encryption_key_arn"))),
        deletion_protection=params.get("deletion_protection"),
        auto_mode=params.get("auto_mode"),
        auto_mode_node_pools=text_set(params.get("auto_mode_node_pools")),
        auto_mode_node_role_arn=role_arn(params.get("auto_mode_node_role_arn"), typed("auto_mode_node_role_arn")),
        service_ipv4_cidr=service_range and _address_range(service_range, typed("service_ipv4_cidr")),
        ip_family=params.get("ip_family"),
        support_type=params.get("support_type"),
        log_retention_days=_retention(sent.get("log_retention_days")),
        creator_admin=params.get("creator_admin"),
        zonal_shift=params.get("zonal_shift"),
        control_plane_tier=_tier(text(sent.get("control_plane_tier"))),
        bootstrap_self_managed_addons=params.get("bootstrap_self_managed_addons"),
        tags=parse_tags(sent.get("tags"), typed("tags")),
        initial_tags=parse_tags(sent.get("initial_tags"), "initial_tags") or {},
        purge_tags=bool(params.get("purge_tags")),
        delete_fargate_profiles=bool(params.get("delete_fargate_profiles")),
        delete_log_group=bool(params.get("delete_log_group")),
        force=bool(params.get("force")),
        allow_rollback=bool(params.get("allow_rollback")),
        ignore=params.get("ignore"),
    )


def _public_ranges(values: list[str] | None) -> list[str] | None:
    if values == []:
        raise InputError(
            f"{typed('public_access_cidrs')} is empty, which EKS reads as open to everyone: "
            f"list a range, or set {typed('endpoint_public_access')} to false."
        )
    return values and sorted({_address_range(value, typed("public_access_cidrs")) for value in values})


def _address_range(value: str, option: str) -> str:
    try:
        return str(ip_network(value, strict=False))
    except ValueError as error:
        raise InputError(f"{option} holds {value!r}, which is not an address range such as 203.0.113.0/24.") from error


def _log_types(values: list[str] | None) -> list[str] | None:
    if values is None:
        return None
    known = {name.lower(): name for name in LOG_TYPES}
    try:
        return sorted({known[re.sub(r"[-_ ]", "", value.lower())] for value in values})
    except KeyError as error:
        raise InputError(f"{typed('logging')} holds {error}, but the log types are {', '.join(LOG_TYPES)}.") from error


def _retention(days: int | None) -> int | None:
    if isinstance(days, bool) or days not in (None, FOREVER, *_RETENTION_DAYS):
        raise InputError(
            f"{typed('log_retention_days')} is {days}, but CloudWatch Logs takes only "
            f"{', '.join(map(str, _RETENTION_DAYS))}. "
            f"{FOREVER} keeps the logs forever."
        )
    return days


def _tier(value: str | None) -> str | None:
    """Return the tier as the API spells it. The console's 2XL is tier-2xl."""
    if value is None:
        return None
    size = re.sub(r"^tier[-_ ]?", "", value.lower())
    for tier in TIERS:
        if tier.removeprefix("tier-") == size:
            return tier
    raise InputError(f"{typed('control_plane_tier')} is {value!r}, but it must be one of {', '.join(TIERS)}.")


def _key_arn(arn: str | None) -> str | None:
    if arn and "alias/" in arn:
        raise InputError(
            f"{typed('encryption_key_arn')} is the alias {arn!r}, but EKS records only the key, so no later run could "
            f"compare "
            "them: give the key's own ARN, arn:aws:kms:REGION:ACCOUNT:key/ID."
        )
    if arn and not re.fullmatch(r"arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/\S+", arn):
        raise InputError(f"{typed('encryption_key_arn')} is {arn!r}, but it must be arn:aws:kms:REGION:ACCOUNT:key/ID.")
    return arn
