"""The checks that come before an IAM role is made, changed or deleted. Nothing here writes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from .._aws.policies import policy_name
from .._aws.principals import find_in_iam
from .._aws.session import Aws
from .._core.checks import Checks, skipped_lines
from .._core.errors import InputError
from .._core.findings import ERROR, PERMANENT, Check, Finding
from .._core.report import Ignore
from .._core.text import join_names
from .._core.wait import Deadline
from .._core.writes import Clearance, Write, judge, verdict
from .plan import USUAL_MOST_POLICIES, LiveRole, write_faults
from .spec import POLICY_ARN, IamRoleSpec
from .usage import find_usage

CODES = {
    "policy_missing": """
        `permissions_boundary` or one of the policies that the task names does not exist, or is in another account.
        The role is not created or changed. Some AWS managed policies have a path, as in
        `service-role/AmazonEBSCSIDriverPolicy`.
    """,
    "too_many_policies": """
        The role would have more managed policies than the account's quota allows, which is 10 unless it was raised.
    """,
    "role_in_use": """
        The role that is to be deleted is still in use. It keeps all its policies. [Roles that are in
        use](clusters.md#roles-that-are-in-use) has the rules.
    """,
}

CHANGE_ROLE = Write(
    (
        *("iam:UpdateAssumeRolePolicy", "iam:PutRolePermissionsBoundary"),
        *("iam:PutRolePolicy", "iam:DeleteRolePolicy", "iam:DetachRolePolicy"),
    ),
    "`eks_iam_role`; an identity's rights",
    "A role with the collection's ownership tags gets what is stated. Only a workload's role loses what is not.",
)
DELETE_ROLE = Write(
    ("iam:DeleteRole", "iam:DetachRolePolicy", "iam:DeleteRolePolicy", "iam:RemoveRoleFromInstanceProfile"),
    "A role's or an identity's `state: absent`; a teardown",
    "A role with the collection's ownership tags goes. One that others use stays, with a warning.",
    {"role_in_use": "the rights of what uses it"},
)
_USERS_SHOWN = 6
# How EKS names the instance profiles that it makes for managed groups and Auto Mode.
_EKS_PROFILE_PREFIXES = ("eks-", "eks_")


@dataclass(frozen=True)
class Removal:
    """Tells whether a role may be deleted, and which instance profiles it must leave first."""

    clearance: Clearance
    profiles: list[str]


def policy_checks(aws: Aws, wanted: IamRoleSpec, live: LiveRole | None) -> Checks:
    """Return the checks of the managed policies that the role gains."""
    attached = set(live.policies if live else ())
    new = set(wanted.extra_policy_arns) - attached
    if wanted.boundary and wanted.boundary != (live and live.boundary):
        new.add(wanted.boundary)
    checks: Checks = {"policies": partial(_missing_policies, aws, sorted(new), aws.context.deadline)} if new else {}
    count = len({*wanted.policies, *(() if wanted.is_exact else attached)})
    if count > max(USUAL_MOST_POLICIES, len(attached)):
        checks["policy_quota"] = partial(_over_quota, aws, wanted.name, count)
    return checks


def check_writes(aws: Aws, wanted: IamRoleSpec, live: LiveRole | None, ignore: Ignore) -> Clearance:
    """Raise everything that would stop the role from being made or completed."""
    checks = policy_checks(aws, wanted, live)
    faults = write_faults(wanted, live)
    refusal = f"The IAM role {wanted.name} was not {'changed' if live else 'created'}."
    clearance = judge(aws.context, [CHANGE_ROLE], checks, ignore, "\n".join([refusal, *faults]))
    if faults:
        raise InputError("\n".join(faults))
    return clearance


def check_removal(aws: Aws, wanted: IamRoleSpec, live: LiveRole, ignore: Ignore) -> Removal:
    """Keep a role that something else uses, with a warning. Raise if the role's own cluster still uses it.

    In check mode that cluster is taken as deleted, as an earlier task may only have planned that.
    """
    profiles = instance_profiles(aws, wanted.name)
    usage = find_usage(aws, wanted, live, aws.context.deadline)
    # Auto Mode's profile outlives its cluster. Any other cluster that uses the role is in `usage.others`.
    is_eks_own = bool(usage.own) or wanted.purpose == "auto_node"
    foreign = [name for name in profiles if not (is_eks_own and name.startswith(_EKS_PROFILE_PREFIXES))]
    own = [] if aws.context.check_mode else usage.own
    users = [*own, *usage.others, *(f"the instance profile {name}" for name in foreign)]
    return judge_users(aws, wanted.name, users, profiles, ignore, gaps=usage.gaps, refuse=bool(own))


def instance_profiles(aws: Aws, role: str) -> list[str]:
    """Name the instance profiles that hold a role."""
    found = aws.items("iam", "ListInstanceProfilesForRole", "InstanceProfiles", RoleName=role)
    return sorted(profile["InstanceProfileName"] for profile in found)


def judge_users(
    aws: Aws,
    name: str,
    users: Sequence[str],
    profiles: list[str],
    ignore: Ignore,
    *,
    gaps: Sequence[str] = (),
    refuse: bool = False,
) -> Removal:
    """Allow a role's deletion if it has no users, or the task ignores them. Else warn, or with `refuse` raise."""
    in_use = Finding(
        "role_in_use",
        ERROR,
        f"Role/{name}",
        f"It is used by {join_names(users, _USERS_SHOWN)}.",
        "Delete what uses it, or give that another role, then run this again.",
        PERMANENT,
    )
    # One denial is usually repeated for every cluster, so the first and the last say enough.
    unread = " ".join(dict.fromkeys([*gaps[:1], *gaps[-1:]]))
    check = Check(f"for other users of role {name}", (in_use,) if users else (), unread)
    clearance = verdict([DELETE_ROLE], [check], ignore)
    report = clearance.report
    if report.ready:
        for line in skipped_lines(report):
            aws.context.warn(line)
    elif refuse:
        message = f"The IAM role {name} was left as it is.\n{report.explain()}"
        raise InputError(message, findings=report.findings_result())
    else:
        aws.context.warn(f"The IAM role {name} is kept, with its policies. {' '.join(report.explain().split())}")
    return Removal(clearance, profiles)


def _over_quota(aws: Aws, name: str, count: int) -> Iterator[Finding]:
    quota = aws.call("iam", "GetAccountSummary")["SummaryMap"].get("AttachedPoliciesPerRoleQuota", count)
    if count > quota:
        message = f"It would have {count} managed policies, but this account allows a role {quota}."
        remedy = "Merge some, move rights into inline_policy, or have the quota raised."
        yield Finding("too_many_policies", ERROR, f"Role/{name}", message, remedy, PERMANENT)


def _missing_policies(aws: Aws, arns: list[str], deadline: Deadline) -> Iterator[Finding]:
    """Yield an error for each ARN that is malformed, is of another account, or names no policy."""
    for arn in arns:
        match = re.fullmatch(POLICY_ARN, arn)
        if match is None:
            problem, remedy = "is not the ARN of a policy", "Write it as arn:aws:iam::ACCOUNT:policy/NAME."
        elif match["account"] not in ("aws", aws.identity()["Account"]):
            problem, remedy = "belongs to another account", "Use a policy of this account, or one that AWS manages."
        elif not _policy_exists(aws, arn, deadline.within(0) if match["account"] == "aws" else deadline):
            problem, remedy = "does not exist", "Check its name and path, such as service-role/, or make it first."
        else:
            continue
        yield Finding("policy_missing", ERROR, f"Policy/{policy_name(arn)}", f"{arn} {problem}.", remedy, PERMANENT)


def _policy_exists(aws: Aws, arn: str, deadline: Deadline) -> bool:
    return find_in_iam(aws, "Policy", deadline, PolicyArn=arn) is not None
