"""What a task asks of an access entry, checked and in one spelling. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.errors import InputError
from .._core.tags import parse_tags
from .._core.text import join_names
from .._core.traits import REFUSE_BLANK
from .._core.values import Json, text, text_set

STANDARD = "STANDARD"


ENTRY_OPTIONS: dict[str, Any] = {
    "principal_arn": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "type": {"type": "str"},
    "username": {"type": "str"},
    "kubernetes_groups": {"type": "list", "elements": "str", "context": {"words": ""}},
    "access_policies": {
        "type": "list",
        "elements": "dict",
        "options": {
            "policy": {"type": "str", "required": True},
            "namespaces": {"type": "list", "elements": "str", **REFUSE_BLANK},
        },
        "context": {"short": "policy"},
    },
    "purge_access_policies": {"type": "bool", "default": True},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "purge_tags": {"type": "bool", "default": True},
}
# Of an option that lists entries.
ENTRIES_TRAITS: Json = {"options": ENTRY_OPTIONS, "short": "principal_arn", "most": 5000}


@dataclass(frozen=True)
class AccessEntrySpec:
    """Holds the options of eks_access_entry. A setting that is None stays as it is."""

    principal: str
    present: bool = True
    type: str | None = None
    username: str | None = None
    groups: list[str] | None = None
    # Namespaces by policy ARN. None is the whole cluster.
    policies: dict[str, list[str] | None] | None = None
    purge_policies: bool = True
    tags: dict[str, str] | None = None
    purge_tags: bool = True


def parse_entries(listed: Iterable[Mapping[str, Any]]) -> list[AccessEntrySpec]:
    """Parse a list of entries. Raise InputError for a repeated principal, whose entries would undo each other."""
    entries = [parse_entry(entry) for entry in listed]
    principals = [entry.principal for entry in entries]
    if repeated := {principal for principal in principals if principals.count(principal) > 1}:
        raise InputError(
            f"The access entry of {join_names(repeated)} is listed more than once: give all its rights in one."
        )
    return entries


def parse_entry(params: Mapping[str, Any]) -> AccessEntrySpec:
    """Return one entry's options in one spelling. Raise InputError for one that is not valid."""
    principal = _principal(params["principal_arn"])
    policies, kind = params.get("access_policies"), text(params.get("type"))
    wanted = AccessEntrySpec(
        principal=principal,
        present=params.get("state") != "absent",
        type=kind and kind.upper(),
        username=text(params.get("username")),
        groups=text_set(params.get("kubernetes_groups")),
        policies=None if policies is None else _policies(policies, partition=principal.split(":")[1]),
        purge_policies=params.get("purge_access_policies") is not False,
        tags=parse_tags(params.get("tags"), "tags"),
        purge_tags=params.get("purge_tags") is not False,
    )
    # Auto Mode's nodes, of type EC2, are the one kind of node that takes a policy.
    if wanted.type not in (None, STANDARD) and (wanted.groups or (wanted.policies and wanted.type != "EC2")):
        raise InputError(f"An access entry of type {wanted.type} takes neither kubernetes_groups nor access_policies.")
    return wanted


def _principal(value: str) -> str:
    arn = value.strip()
    if ":assumed-role/" in arn:
        raise InputError(f"principal_arn {arn} is a session: give the ARN of its IAM role, path included.")
    if not re.fullmatch(r"arn:[a-z-]+:(iam|sts)::\d{12}:\S+", arn):
        raise InputError(f"principal_arn is {arn!r}, but it must be the ARN of an IAM role or user.")
    return arn


def _policies(entries: list[Mapping[str, Any]], partition: str) -> dict[str, list[str] | None]:
    """Return the namespaces by policy ARN, with None for the whole cluster. Raise InputError for a repeated policy."""
    policies: dict[str, list[str] | None] = {}
    for entry in entries:
        name, namespaces = entry["policy"].strip(), text_set(entry.get("namespaces"))
        arn = name if name.startswith("arn:") else f"arn:{partition}:eks::aws:cluster-access-policy/{name}"
        if namespaces == []:
            raise InputError(f"namespaces of {name} is empty: list some, or leave it out to grant the whole cluster.")
        if arn in policies:
            raise InputError(f"The access policy {name} is listed twice: give it once, with all its namespaces.")
        policies[arn] = namespaces
    return policies
