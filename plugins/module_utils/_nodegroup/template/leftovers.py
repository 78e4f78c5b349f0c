"""Finds and deletes the launch templates of node groups that are gone, and what was made along with those."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ..._aws.errors import AwsDenied, AwsError
from ..._aws.session import Aws
from ..._aws.tag_lists import tagged, tags_of
from ..._core.context import Context
from ..._core.errors import ServiceError
from ..._core.findings import ERROR, PERMANENT, Check, Finding
from ..._core.report import Ignore
from ..._core.tags import CLUSTER_TAG
from ..._core.text import join_names
from ..._core.values import Json
from ..._core.wait import retry
from ..._core.writes import Clearance, verdict
from ..writes import DELETE_TEMPLATE
from .ownership import GROUP_TAG, key_pair_prefix, template_name
from .users import outside_users

CODES = {
    "template_in_use": """
        A group of another cluster, or an Auto Scaling group, launches with a template or key pair that was made for a
        group which goes. It is kept, with a warning, and a later deletion or teardown looks again.
    """,
}
# How long the network interfaces of terminated instances may hold on to a security group.
_RELEASE_SECONDS = 300.0
# The owner of a key pair, which goes with the last group.
ALL_GROUPS = "all groups"


class _Kind(NamedTuple):
    noun: str
    deletion: str
    id_member: str


_KINDS = {
    "lt": _Kind("launch template", "DeleteLaunchTemplate", "LaunchTemplateId"),
    "sg": _Kind("security group", "DeleteSecurityGroup", "GroupId"),
    "key": _Kind("key pair", "DeleteKeyPair", "KeyPairId"),
    "pg": _Kind("placement group", "DeletePlacementGroup", "GroupName"),
}


@dataclass(frozen=True)
class Owned:
    """Describes a launch template, security group, key pair or placement group that was made for a node group."""

    group: str
    id: str
    name: str

    @property
    def kind(self) -> _Kind:
        """What it is, by its id."""
        return _KINDS[self.id.partition("-")[0]]

    @property
    def line(self) -> str:
        """The plan's line for its deletion."""
        return f"delete {self.kind.noun} {self.name}"


def find_owned(aws: Aws, cluster: str) -> list[Owned]:
    """Return all that was made for the groups of a cluster, which need not exist. Both name and tags must say so."""
    filters = tagged({CLUSTER_TAG: cluster})
    templates = aws.items("ec2", "DescribeLaunchTemplates", "LaunchTemplates", Filters=filters)
    groups = aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", Filters=filters)
    found = [Owned(_owner(each), each["LaunchTemplateId"], each["LaunchTemplateName"]) for each in templates]
    found += [Owned(_owner(each), each["GroupId"], each["GroupName"]) for each in groups]
    pairs = aws.call("ec2", "DescribeKeyPairs", Filters=filters)["KeyPairs"]
    shared = [Owned(ALL_GROUPS, each["KeyPairId"], each["KeyName"]) for each in pairs]
    with suppress(AwsDenied):  # Whoever may not list them has made none.
        placements = aws.call("ec2", "DescribePlacementGroups", Filters=filters)["PlacementGroups"]
        found += [Owned(_owner(each), each["GroupId"], each["GroupName"]) for each in placements]
    return [
        *(each for each in found if each.name.startswith(template_name(cluster, each.group))),
        *(each for each in shared if each.name.startswith(key_pair_prefix(cluster))),
    ]


def unused(owned: Iterable[Owned], staying: Collection[Json], concerns: Callable[[str], bool]) -> list[Owned]:
    """Return what belongs to a group that the task `concerns`, unless a `staying` group runs on its template."""
    owned = list(owned)
    in_use = {(group.get("launchTemplate") or {}).get("id") for group in staying}
    needed = {each.group for each in owned if each.id in in_use}
    needed |= {ALL_GROUPS} if staying else set()
    return [each for each in owned if each.group not in needed and concerns(each.group)]


def free_of_others(aws: Aws, cluster: str, owned: Collection[Owned], ignore: Ignore) -> dict[Owned, Clearance]:
    """Return what nothing outside the cluster launches with, each with its clearance. Warn of the rest."""
    if not owned:
        return {}
    users, gaps = outside_users(aws, cluster)
    for gap in gaps:
        aws.context.warn(f"The check for others who use the cluster's launch templates was skipped. {gap}")
    used = {each: users.get(each.id, set()) | users.get(each.name, set()) for each in owned}
    free = {}
    for one in owned:
        # A template may name its group's security group, and any key pair.
        names = {name for each in owned if one.group in (each.group, ALL_GROUPS) for name in used[each]}
        ref = f"{one.kind.noun.title().replace(' ', '')}/{one.name}"
        remedy = "Give those their own, and run this again."
        finding = Finding("template_in_use", ERROR, ref, f"It is used by {join_names(names)}.", remedy, PERMANENT)
        clearance = verdict([DELETE_TEMPLATE], [Check.of("users", [finding] if names else [])], ignore)
        if clearance.calls:
            free[one] = clearance
        else:
            aws.context.warn(f"The {one.kind.noun} {one.name} is kept. {' '.join(clearance.report.explain().split())}")
    return free


def delete_owned(aws: Aws, owned: Owned, clearance: Clearance) -> None:
    """Delete it. What is gone already counts as deleted."""

    def attempt() -> None:
        try:
            member = owned.kind.id_member
            aws.call("ec2", owned.kind.deletion, **{member: owned.id if member.endswith("Id") else owned.name})
        except AwsError as error:
            if "NotFound" not in error.code and not error.code.endswith(".Unknown"):
                raise

    def passes(error: Exception) -> bool:
        held = isinstance(error, AwsError) and error.code in ("DependencyViolation", "InvalidPlacementGroup.InUse")
        return held or (isinstance(error, ServiceError) and error.maybe_applied)

    with clearance.sending():
        retry(attempt, aws.context.deadline, lambda error: _RELEASE_SECONDS if passes(error) else 0.0)


def delete_leftovers(context: Context, aws: Aws, cluster: str, group: str) -> None:
    """Delete what was made for a group that turns out not to use it. A caller who may not gets a warning."""
    try:
        own = [each for each in find_owned(aws, cluster) if each.group == group]
        for owned, clearance in free_of_others(aws, cluster, own, None).items():
            delete_owned(aws, owned, clearance)
    except AwsDenied as error:
        context.warn(f"Launch template {template_name(cluster, group)} is not used, but was not deleted. {error}")


def _owner(described: Json) -> str:
    return tags_of(described).get(GROUP_TAG, "")
