"""What a task asks of the cluster's security group, as single rules. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any, NamedTuple

from .._core.errors import InputError
from .._core.values import Json, JsonView, text

ALL, SELF = "all", "self"
ICMP = ("icmp", "icmpv6")
_HIGHEST_PORT = 65535
_DESCRIPTION = re.compile(r"[A-Za-z0-9 ._:/()#,@\[\]+=&;{}!$*-]{0,255}")
_LIST: Json = {"type": "list", "elements": "str"}

RULE_OPTIONS: dict[str, Any] = {
    "from": _LIST,
    "to": _LIST,
    "protocol": {"type": "str", "choices": ["tcp", "udp", *ICMP, ALL], "default": "tcp"},
    "ports": {**_LIST, "context": {"words": r"[0-9]+(-[0-9]+)?"}},
    "description": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}


class Rule(NamedTuple):
    """Is what EC2 tells rules apart by. For ICMP the ports are a type and a code, and -1 stands for all."""

    is_egress: bool
    protocol: str
    first_port: int
    last_port: int
    # A range, the id of a security group or prefix list, or SELF.
    peer: str

    @property
    def ports(self) -> str:
        """Its ports, as the option spells them."""
        span = (self.first_port, self.last_port)
        return ALL if span in ((-1, -1), (0, _HIGHEST_PORT)) else "-".join(map(str, dict.fromkeys(span)))

    def __str__(self) -> str:
        traffic = "all traffic" if self.protocol == ALL else f"{self.protocol} {self.ports}"
        return f"{traffic} {'to' if self.is_egress else 'from'} {self.peer}"


@dataclass(frozen=True)
class RuleSpec:
    """Holds a rule that is to be there or not. A description that is None is left as it is."""

    rule: Rule
    present: bool = True
    description: str | None = None


def parse_entry(entry: JsonView) -> list[RuleSpec]:
    """Return a rule for each port and peer of a validated entry. Raise InputError."""
    sources, targets, description = entry["from"], entry["to"], text(entry["description"])
    if bool(sources) == bool(targets):
        raise InputError("A rule needs either from, for what comes in, or to, for what goes out.")
    if description and not _DESCRIPTION.fullmatch(description):
        raise InputError(
            f"description is {description[:80]!r}, but EC2 takes at most 255 ASCII letters, digits, spaces and "
            "._-:/()#,@[]+=&;{}!$*."
        )
    return [
        RuleSpec(Rule(bool(targets), entry["protocol"], *span, _peer(peer)), entry["state"] == "present", description)
        for span in _spans(entry["protocol"], entry["ports"] or ())
        for peer in sources or targets
    ]


def parse_rules(entries: Iterable[JsonView]) -> list[RuleSpec]:
    """Return the rules of all entries, each once. Raise InputError for one that is to be both there and not."""
    rules: dict[Rule, RuleSpec] = {}
    for each in (each for entry in entries for each in parse_entry(entry)):
        if rules.setdefault(each.rule, each).present != each.present:
            raise InputError(f"The rule for {each.rule} is listed both as present and as absent: keep one.")
    return list(rules.values())


def _spans(protocol: str, ports: Sequence[str]) -> list[tuple[int, int]]:
    words = [each.replace(" ", "").lower() for each in ports]
    if protocol in (ALL, *ICMP):
        if set(words) - {ALL}:
            raise InputError(f"protocol {protocol} takes no ports. For some ports alone, use tcp or udp.")
        return [(-1, -1)]
    if not words:
        raise InputError(f"A rule for {protocol} needs ports, such as 443, 8000-8080 or all.")
    return [(0, _HIGHEST_PORT) if word == ALL else _span(word) for word in words]


def _span(word: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", word)
    if found and (first := int(found[1])) <= (last := int(found[2] or found[1])) <= _HIGHEST_PORT:
        return first, last
    raise InputError(f"ports holds {word[:80]!r}, but each is from 0 to {_HIGHEST_PORT}, or a range as in 8000-8080.")


def _peer(value: str) -> str:
    word, block = value.strip().lower(), None
    if word == SELF or re.fullmatch(r"(sg|pl)-[0-9a-f]{8,17}", word):
        return word
    with suppress(ValueError):
        block = ip_network(word, strict=False)
    if block is None:
        raise InputError(
            f"{value[:80]!r} in from or to is neither a range such as 10.0.0.0/8, the id of a security group or "
            f"prefix list, nor {SELF}."
        )
    if (address := ip_network(word.partition("/")[0]).network_address) != block.network_address:
        raise InputError(f"{word} does not start at the start of its range. Write {block}, or {address} for one host.")
    if "/" not in word and str(address).endswith(".0.0"):
        raise InputError(f"{word} is one address. Add the size of the range, as in {word}/16.")
    return str(block)
