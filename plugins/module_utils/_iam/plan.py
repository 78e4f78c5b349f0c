"""The IAM roles that a cluster needs, and the calls that make a live role into one. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._aws.policies import policy_name
from .._aws.tag_lists import tag_list
from .._core.errors import InputError
from .._core.steps import Effect, Plan, Step
from .._core.tags import MOST_TAGS, count_tags, iam_tag_faults, map_change
from .._core.values import Json, given
from .documents import MOST_INLINE_CHARACTERS, document, inline_size
from .presets import EBS_CLUSTER_POLICY, EBS_POLICY, INLINE_POLICY
from .spec import IamRoleSpec
from .trust import trusts, with_own_statement

# An account's quota of managed policies for a role, unless it was raised.
USUAL_MOST_POLICIES = 10


@dataclass(frozen=True)
class LiveRole:
    """Holds a role as IAM has it. `statements` are those of its trust policy."""

    arn: str
    path: str
    statements: list[Json]
    policies: list[str]
    boundary: str | None
    tags: dict[str, str]
    last_used_region: str | None = None
    # The statements of its inline policies: those that the task names, or all if it states the role's rights exactly.
    inline: Mapping[str, tuple[Json, ...]] = field(default_factory=dict)

    def is_made_for(self, wanted: IamRoleSpec) -> bool:
        """Return whether it has the ownership tags of this cluster and purpose."""
        return wanted.ownership.items() <= self.tags.items()


def write_faults(wanted: IamRoleSpec, live: LiveRole | None) -> list[str]:
    """Return a sentence for each thing that IAM would refuse, as far as that shows without asking it."""
    faults = []
    if live and wanted.path and wanted.full_path != live.path:
        faults.append(f"The path of role {wanted.name} is {live.path}, and IAM cannot change it.")
    if live is None and not re.fullmatch(r"[!-~]{1,512}", wanted.full_path):
        faults.append(f"{wanted.path!r} is not an IAM path: use up to 512 ASCII characters, without spaces.")
    old = live.tags if live else {}
    if new := map_change(old, {**wanted.tags, **wanted.ownership}, purge=False).put:
        faults += iam_tag_faults(new)
        if (count := count_tags({key.lower() for key in (*old, *new)})) > MOST_TAGS:
            faults.append(
                f"Role {wanted.name} would have {count} tags, with those that mark it as this cluster's, "
                f"but AWS allows {MOST_TAGS}."
            )
    if (size := inline_size(_inline_after(wanted, live.inline if live else {}).values())) > MOST_INLINE_CHARACTERS:
        faults.append(
            f"The inline policies of role {wanted.name} would have {size:,} characters, but IAM allows "
            f"{MOST_INLINE_CHARACTERS:,}. Move some rights into a managed policy."
        )
    return faults


def plan_role(wanted: IamRoleSpec, live: LiveRole | None) -> Plan:
    """Return the plan that makes or completes the role. One without the ownership tags is left as it is."""
    if live and not live.is_made_for(wanted):
        # Handing a cluster a role of unknown rights because its name happens to match would not be safe.
        if not wanted.given_name:
            raise InputError(
                f"The IAM role {wanted.name} exists but was not made by nodeready.aws for this cluster: "
                f"pass its ARN, {live.arn}, to use it as it is, or rename it."
            )
        return Plan(settings(live), settings(live))
    tags = {**wanted.tags, **wanted.ownership}
    role = live or LiveRole("", wanted.full_path, [wanted.trust], [], wanted.boundary, tags)
    after = replace(
        role,
        statements=_trust_after(wanted, role.statements),
        policies=wanted.policies if wanted.is_exact else sorted({*role.policies, *_lacking(wanted, role)}),
        tags={**role.tags, **tags},
        boundary=wanted.boundary or role.boundary,
        inline=_inline_after(wanted, role.inline),
    )
    steps = (*([] if live else [_creation(wanted, tags)]), *_changes(role, after))
    return Plan(settings(live) if live else {}, settings(after), steps)


def _lacking(wanted: IamRoleSpec, live: LiveRole) -> list[str]:
    """Return the wanted policies that the role lacks. One that is kept to its own volumes is never widened."""
    is_narrow = any(arn.endswith(f"/{EBS_CLUSTER_POLICY}") for arn in live.policies)
    kept_off = [arn for arn in wanted.policies if is_narrow and arn.endswith(EBS_POLICY)]
    return sorted(set(wanted.policies) - {*live.policies, *kept_off} | set(wanted.extra_policy_arns) - {*live.policies})


def _trust_after(wanted: IamRoleSpec, statements: list[Json]) -> list[Json]:
    if wanted.is_exact:
        return with_own_statement(statements, wanted.trust)
    return statements if trusts(statements, wanted.trust) else [*statements, wanted.trust]


def _inline_after(wanted: IamRoleSpec, live: Mapping[str, tuple[Json, ...]]) -> dict[str, tuple[Json, ...]]:
    """Return the inline policies that the role will have. Those that others have named always stay."""
    kept = {name: each for name, each in live.items() if not (wanted.is_exact and name.startswith(INLINE_POLICY))}
    return {**kept, **wanted.preset.inline}


def plan_removal(live: LiveRole, profiles: Sequence[str], inline: Sequence[str]) -> Plan:
    """Return the plan that deletes the role. Profiles go first: if that is denied, the role still has its policies."""
    attached = (
        ("RemoveRoleFromInstanceProfile", "InstanceProfileName", profiles),
        ("DetachRolePolicy", "PolicyArn", live.policies),
        ("DeleteRolePolicy", "PolicyName", inline),
    )
    steps = [Step(call, {key: name}, (), effect=Effect.REMOVE) for call, key, names in attached for name in names]
    return Plan(settings(live), {}, (*steps, Step("DeleteRole", {}, ("deleting",), effect=Effect.DELETE)))


def settings(live: LiveRole) -> Json:
    """Return a role as the result and the diff show it."""
    shown = {
        "policies": live.policies,
        "trust": live.statements,
        "permissions_boundary": live.boundary,
        "tags": live.tags,
    }
    return {**shown, **given(inline_policies={name: list(each) for name, each in live.inline.items()} or None)}


def gaps(wanted: IamRoleSpec, live: LiveRole) -> list[str]:
    """Return what a role lacks of what is wanted."""
    lacking = [policy_name(arn) for arn in _lacking(wanted, live)]
    lacking += [f"the inline policy {name}" for name in wanted.preset.inline if name not in live.inline]
    if not trusts(live.statements, wanted.trust):
        lacking += [f"trust in {principal}" for principal in wanted.trust["Principal"].values()]
    return lacking + (["the permissions boundary"] if wanted.boundary not in (None, live.boundary) else [])


def _creation(wanted: IamRoleSpec, tags: dict[str, str]) -> Step:
    """Return the CreateRole step. It holds the tags and the boundary, so the role never exists without them."""
    request = given(
        Path=wanted.full_path,
        AssumeRolePolicyDocument=document([wanted.trust]),
        Description=wanted.description,
        Tags=tag_list(tags),
        PermissionsBoundary=wanted.boundary,
    )
    return Step("CreateRole", request, ("creating",), effect=Effect.CREATE)


def _changes(live: LiveRole, after: LiveRole) -> Iterator[Step]:
    """Yield the steps that bring a role up to date. Rights come before others go, so that a workload lacks none."""
    if after.boundary != live.boundary:
        yield Step("PutRolePermissionsBoundary", {"PermissionsBoundary": after.boundary}, ("setting the boundary",))
    if after.statements != live.statements:
        verb = "extending" if all(each in after.statements for each in live.statements) else "changing"
        request = {"PolicyDocument": document(after.statements)}
        yield Step("UpdateAssumeRolePolicy", request, (f"{verb} the trust policy",))
    if tags := map_change(live.tags, after.tags, purge=False).put:
        yield Step("TagRole", {"Tags": tag_list(tags)}, ("changing tags",))
    attach = [
        Step("AttachRolePolicy", {"PolicyArn": arn}, (f"attaching {policy_name(arn)}",))
        for arn in sorted(set(after.policies) - set(live.policies))
    ]
    detach = [
        Step("DetachRolePolicy", {"PolicyArn": arn}, (f"detaching {policy_name(arn)}",), effect=Effect.REMOVE)
        for arn in sorted(set(live.policies) - set(after.policies))
    ]
    # Those that shrink go first, to make room.
    names = sorted(after.inline, key=lambda name: inline_size([after.inline[name]]) - _size(live, name))
    put = [
        Step(
            "PutRolePolicy",
            {"PolicyName": name, "PolicyDocument": document(after.inline[name])},
            (f"writing the inline policy {name}",),
        )
        for name in names
        if after.inline[name] != live.inline.get(name)
    ]
    delete = [
        Step("DeleteRolePolicy", {"PolicyName": name}, (f"deleting the inline policy {name}",), effect=Effect.REMOVE)
        for name in sorted(live.inline.keys() - after.inline.keys())
    ]
    crowded = len({*live.policies, *after.policies}) > USUAL_MOST_POLICIES
    too_large = inline_size({**live.inline, **after.inline}.values()) > MOST_INLINE_CHARACTERS
    yield from (*(detach if crowded else ()), *attach, *(delete if too_large else ()), *put)
    yield from (*(() if crowded else detach), *(() if too_large else delete))


def _size(role: LiveRole, name: str) -> int:
    return inline_size([role.inline[name]]) if name in role.inline else 0
