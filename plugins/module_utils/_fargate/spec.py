"""What a task asks of a Fargate profile, checked and in one spelling. Pure."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._core.errors import InputError
from .._core.options import NAME_OPTION
from .._core.tags import parse_tags, string_map
from .._core.text import join_names
from .._core.values import Json, JsonView, role_arn, text, text_set

FARGATE_OPTIONS: dict[str, Any] = {
    "name": NAME_OPTION,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "role_arn": {"type": "str"},
    "subnets": {"type": "list", "elements": "str"},
    "selectors": {
        "type": "list",
        "elements": "dict",
        "options": {"namespace": {"type": "str"}, "labels": {"type": "dict", "default": {}}},
    },
    "replaces": {"type": "str"},
    "reschedule_pending": {"type": "bool", "default": False},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "purge_tags": {"type": "bool", "default": True},
}

_NAME = re.compile(r"[0-9A-Za-z][\w-]{0,99}", re.ASCII)
_NAMESPACE = re.compile(r"[a-z0-9*?]([a-z0-9*?-]{0,61}[a-z0-9*?])?")
_LABEL_KEY = re.compile(r"([a-z0-9.*?-]{1,253}/)?[\w.*?-]{1,63}", re.ASCII)
_LABEL_VALUE = re.compile(r"[\w.*?-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class ProfileSpec:
    """Holds the options of eks_fargate_profile. A setting that is None stays as it is."""

    name: str
    present: bool = True
    role_arn: str | None = None
    subnets: list[str] | None = None
    selectors: list[Json] | None = None
    replaces: str | None = None
    reschedule_pending: bool = False
    tags: dict[str, str] | None = None
    purge_tags: bool = True


def parse_profiles(listed: Iterable[Mapping[str, Any]]) -> list[ProfileSpec]:
    """Parse a list of profiles. Raise InputError if two entries would undo each other."""
    profiles = [parse_profile(entry) for entry in listed]
    named = Counter(name for each in profiles for name in (each.name, each.replaces) if name)
    if repeated := [name for name, count in named.items() if count > 1]:
        raise InputError(
            f"Fargate profile {join_names(repeated)} is named more than once. "
            "List each once, and leave out one that another replaces."
        )
    return profiles


def parse_profile(params: Mapping[str, Any]) -> ProfileSpec:
    """Return one profile's options in one spelling. Raise InputError for one that is not valid."""
    name, replaces = _name(params["name"], "name"), text(params.get("replaces"))
    if params.get("state") == "absent":
        return ProfileSpec(name, present=False)
    if name.startswith("eks-"):
        raise InputError(f"A Fargate profile cannot be named {name}, as EKS reserves the prefix eks-.")
    if replaces == name:
        raise InputError(f"Fargate profile {name} cannot replace itself: give the new one another name.")
    subnets, selectors = text_set(params.get("subnets")), params.get("selectors")
    for option, value in (("subnets", subnets), ("selectors", selectors)):
        if value == []:
            raise InputError(f"{option} of Fargate profile {name} is empty: list at least one.")
    if wrong := [each for each in subnets or () if not re.fullmatch(r"subnet-[0-9a-f]+", each)]:
        raise InputError(f"subnets of Fargate profile {name} must be ids such as subnet-0a1b, not {join_names(wrong)}.")
    return ProfileSpec(
        name=name,
        role_arn=role_arn(params.get("role_arn"), "role_arn"),
        subnets=subnets,
        selectors=selectors and in_order(_selector(each, name) for each in selectors),
        replaces=replaces and _name(replaces, "replaces"),
        reschedule_pending=bool(params.get("reschedule_pending")),
        tags=parse_tags(params.get("tags"), "tags"),
        purge_tags=params.get("purge_tags") is not False,
    )


def in_order(selectors: Iterable[JsonView]) -> list[Json]:
    """Return selectors sorted, without repeats and each with `labels`, so that equal ones compare equal."""
    keys = {(each["namespace"], tuple(sorted((each.get("labels") or {}).items()))) for each in selectors}
    return [{"namespace": namespace, "labels": dict(labels)} for namespace, labels in sorted(keys)]


def _name(value: str, option: str) -> str:
    if not _NAME.fullmatch(value.strip()):
        raise InputError(
            f"{option} is {value!r}, but a Fargate profile's name has up to 100 letters, digits, hyphens and "
            "underscores, and starts with a letter or digit."
        )
    return value.strip()


def _selector(entry: Mapping[str, Any], profile: str) -> Json:
    subject, namespace = f"A selector of Fargate profile {profile}", text(entry.get("namespace"))
    if namespace is None:
        raise InputError(f"{subject} has no namespace. For all namespaces, give '*'.")
    if not _NAMESPACE.fullmatch(namespace):
        raise InputError(
            f"{subject} has the namespace {namespace!r}, which matches none: "
            "use up to 63 lower-case letters, digits and hyphens, with * and ? as wildcards."
        )
    labels = {key.strip(): value.strip() for key, value in (string_map(entry.get("labels"), "labels") or {}).items()}
    for key, value in labels.items():
        if not _LABEL_KEY.fullmatch(key) or not _LABEL_VALUE.fullmatch(value):
            raise InputError(
                f"{subject} has the label {key!r}: {value!r}, which no pod can have. Only * and ? are wildcards."
            )
    return {"namespace": namespace, "labels": labels}
