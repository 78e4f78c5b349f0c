"""What a task asks of a network, checked and in one spelling. Pure. None means "leave it as it is"."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from ipaddress import IPv4Network
from typing import Any

from .._aws.vpc import VPC_ID
from .._core.errors import InputError
from .._core.tags import MOST_TAGS, parse_tags
from .._core.text import join_names
from .._core.values import JsonView, cluster_name, text, text_set
from .parts import OWN_TAGS

SINGLE, PER_ZONE, NO_NAT, PUBLIC_NODES = "single", "per_zone", "none", "public_nodes"
FEWEST_ZONES, MOST_ZONES = 2, 6
# A public subnet is a 64th of the range, and EC2's smallest is a /28.
_PREFIXES = range(16, 23)
_RESERVED = tuple(map(IPv4Network, ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4")))
# The VPC has the most: its Name, and five of OWN_TAGS.
_ROOM_FOR_TAGS = MOST_TAGS - 6

# The settings that the role's eks_vpc takes.
VPC_OPTIONS: dict[str, Any] = {
    "cidr": {"type": "str"},
    "zones": {"type": "list", "elements": "str"},
    "nat": {"type": "str", "choices": [SINGLE, PER_ZONE, NO_NAT, PUBLIC_NODES]},
    "ipv6": {"type": "bool"},
    "endpoints": {"type": "list", "elements": "str"},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
}


@dataclass(frozen=True)
class VpcSpec:
    """Holds the options of eks_vpc."""

    name: str
    cidr: IPv4Network | None = None
    # How many, or their names or ids.
    zones: int | tuple[str, ...] | None = None
    nat: str | None = None
    ipv6: bool | None = None
    endpoints: list[str] | None = None
    tags: dict[str, str] = field(default_factory=dict)


def parse_vpc(params: JsonView) -> VpcSpec:
    """Return the spec of validated options. Raise InputError for one that will not do."""
    tags = parse_tags(params.get("tags"), "tags") or {}
    if len(tags) > _ROOM_FOR_TAGS:
        raise InputError(f"tags holds {len(tags)} tags, but a network has room for {_ROOM_FOR_TAGS}.")
    if own := tags.keys() & OWN_TAGS:
        raise InputError(f"tags holds {join_names(own)}, by which the network's parts are found. Leave that out.")
    return VpcSpec(
        name=network_name(params["name"]),
        cidr=_cidr(text(params.get("cidr"))),
        zones=_zones([each.strip().lower() for each in params.get("zones") or () if each.strip()]),
        nat=params.get("nat"),
        ipv6=params.get("ipv6"),
        endpoints=text_set(params.get("endpoints") and [each.lower() for each in params["endpoints"]]),
        tags=tags,
    )


def network_name(value: str) -> str:
    """Return the name trimmed. Raise InputError for one that no cluster could have, or that is a VPC's id."""
    if VPC_ID.fullmatch(value.strip()):
        raise InputError(
            f"name is the id {value.strip()}, but eks_vpc manages only networks that it made, by their names. To put a "
            "cluster into an existing VPC, give the cluster its subnets."
        )
    try:
        return cluster_name(value)
    except InputError as error:
        raise InputError(str(error).replace("a cluster name", "a network name")) from None


def _cidr(value: str | None) -> IPv4Network | None:
    if value is None:
        return None
    try:
        block = IPv4Network(value, strict=False)
    except ValueError:
        raise InputError(f"cidr {value!r} is no IPv4 range, such as 10.42.0.0/16.") from None
    if "/" not in value:
        raise InputError(f"cidr {value} is one address. Add the size of the range, from /16 to /22.")
    if block.prefixlen not in _PREFIXES:
        raise InputError(f"cidr {value} must be from /16 to /22: a VPC is no larger, and its subnets need the room.")
    if value.partition("/")[0] != str(block.network_address):
        raise InputError(f"cidr {value} does not start at the start of its range. Did you mean {block}?")
    if any(block.overlaps(each) for each in _RESERVED):
        raise InputError(f"cidr {value} is in a range that a VPC cannot use.")
    return block


def _zones(words: list[str]) -> int | tuple[str, ...] | None:
    if not words:
        return None
    is_count = len(words) == 1 and re.fullmatch(r"(-?[0-9]{1,9})(\.0)?", words[0])
    if len(words) == 1 and not is_count:
        raise InputError(f"zones is {words[0]!r}, but it must be a whole number, or a list of two or more zones.")
    count = int(is_count[1]) if is_count else len(set(words))
    if not FEWEST_ZONES <= count <= MOST_ZONES:
        raise InputError(f"zones gives {count}, but a network for EKS takes {FEWEST_ZONES} to {MOST_ZONES} zones.")
    return count if is_count else tuple(dict.fromkeys(words))
