"""What a change to an access entry takes away, and the findings that say so. Pure.

Rights have the form of `plan.settings`: a username, Kubernetes groups and access policies.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .._aws.access_entries import StaleEntry
from .._aws.policies import CLUSTER_ADMIN, policy_name
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import join_names
from .._core.values import Json
from .plan import settings

CODES = {
    "caller_access_lost": """
        Error. The task would take rights from the user or role that it runs as. Run it as another principal, or accept
        the finding, as when a cluster's creator hands it over. [The caller's own
        access](access.md#the-callers-own-access) has the rules.
    """,
    "node_access_lost": """
        Error. Nodes use the role, and the task would delete their entry or take a policy or group from it. Creating a
        `STANDARD` entry for the role is refused too, as nodes cannot work with one. Deleting is allowed where
        `aws-auth` maps the role to `system:nodes`.

        The check looks at managed node groups, Fargate profiles and Auto Mode. For an existing entry it also looks at
        the EC2 instances of other live nodes. It does not find the role of hybrid nodes.
    """,
    "principal_missing": """
        Error. The principal is in the caller's account, and IAM has no role or user of that name. One that was just
        made gets 3 seconds to appear in IAM, and 60 seconds to appear in EKS.
    """,
    "last_admin_removed": """
        Error. After the change, no entry would have `AmazonEKSClusterAdminPolicy` for the whole cluster. Whoever may
        create access entries can grant it again.
    """,
}

NO_RIGHTS = settings({}, [])
_MASTERS = ("Group", "system:masters")
# The policies that grant all that each of these does. The cluster admin's grants everything.
_WIDER = {
    "AmazonEKSViewPolicy": ("AmazonEKSEditPolicy", "AmazonEKSAdminPolicy", "AmazonEKSAdminViewPolicy"),
    "AmazonEKSEditPolicy": ("AmazonEKSAdminPolicy",),
}


@dataclass(frozen=True)
class Binding:
    """Holds a RoleBinding, or without a namespace a ClusterRoleBinding."""

    # Kind and name, as are the subjects.
    role: tuple[str, str]
    namespace: str
    subjects: frozenset[tuple[str, str]]

    @classmethod
    def parse(cls, raw: Json) -> Binding:
        """Return the record of the API's object, of either kind."""
        subjects = frozenset((each["kind"], each["name"]) for each in raw.get("subjects") or ())
        return cls((raw["roleRef"]["kind"], raw["roleRef"]["name"]), raw["metadata"].get("namespace", ""), subjects)


def admin_policy(principal: str) -> str:
    """Return the ARN of the cluster administrator's access policy, in the principal's partition."""
    return f"arn:{principal.split(':')[1]}:eks::aws:cluster-access-policy/{CLUSTER_ADMIN}"


def creator_rights(principal: str) -> Json:
    """Return the rights of the entry that EKS gives to whoever creates a cluster."""
    return {**NO_RIGHTS, "access_policies": {admin_policy(principal): None}}


def is_admin(rights: Json | None) -> bool:
    """Return whether the rights include the administrator's policy for the whole cluster."""
    policies = (rights or NO_RIGHTS)["access_policies"]
    return any(policy_name(arn) == CLUSTER_ADMIN and namespaces is None for arn, namespaces in policies.items())


def may_lose(before: Json, after: Json) -> bool:
    """Return whether a policy, a group or the username is taken away, as far as EKS shows."""
    return not is_admin(after) and bool(_lost_policies(before, after) or _subjects(before, "") - _subjects(after, ""))


def lost(before: Json, after: Json, bindings: Sequence[Binding] | None, session: str) -> list[str]:
    """Name what is taken away. Where `bindings` are unknown, every group counts and no username does."""
    kept = _subjects(after, session)
    held = {(each.role, each.namespace) for each in bindings or () if each.subjects & kept}
    if is_admin(after) or _MASTERS in kept or (("ClusterRole", "cluster-admin"), "") in held:
        return []

    def matters(subject: tuple[str, str]) -> bool:
        if bindings is None or subject == _MASTERS:
            return subject[0] == "Group"
        return any(
            subject in each.subjects and not held & {(each.role, each.namespace), (each.role, "")} for each in bindings
        )

    gone = sorted(filter(matters, _subjects(before, session) - kept))
    return _lost_policies(before, after) + [f"the rights of {kind.lower()} {name}" for kind, name in gone]


def caller_locked_out(principal: str, losses: Sequence[str], *, overrides_mapping: bool) -> Iterator[Finding]:
    """Yield an error if the task's own principal has these losses. With none, yield nothing."""
    if losses:
        why = " A new access entry takes the place of its mapping in aws-auth." if overrides_mapping else ""
        yield Finding(
            "caller_access_lost",
            ERROR,
            f"AccessEntry/{principal}",
            f"This task runs as that principal, which would lose {join_names(losses)}.{why}",
            "Keep those rights in the entry, or run the task as another principal. "
            "To give them up, pass ignore: [{code: caller_access_lost}].",
            PERMANENT,
        )


def nodes_locked_out(principal: str, users: Sequence[str], *, creating: bool) -> Iterator[Finding]:
    """Yield an error if `users` names any nodes, groups or profiles that rely on the entry."""
    if users:
        why = " A STANDARD entry takes the place of the role's mapping as a node." if creating else ""
        first = "Give the entry a node type, such as EC2_LINUX" if creating else "Remove those nodes first"
        yield Finding(
            "node_access_lost",
            ERROR,
            f"AccessEntry/{principal}",
            f"This is the role of {join_names(users)}. Its nodes could no longer reach the cluster.{why}",
            f"{first}. To go ahead anyway, pass ignore: [{{code: node_access_lost}}].",
            PERMANENT,
        )


def last_admin(principal: str) -> Finding:
    """Return the error that no entry is an administrator's once this principal's has changed."""
    return Finding(
        "last_admin_removed",
        ERROR,
        f"AccessEntry/{principal}",
        f"After this change no access entry has {CLUSTER_ADMIN} for the whole cluster.",
        "Grant it to another principal first. If RBAC or aws-auth makes someone an administrator, ignore this code.",
        PERMANENT,
    )


def missing_principal(principal: str) -> Finding:
    """Return the error that the account has no such role or user."""
    return Finding(
        "principal_missing",
        ERROR,
        f"AccessEntry/{principal}",
        "This account has no such IAM role or user.",
        "Check principal_arn, or make the role or user first.",
        PERMANENT,
    )


def stale(entry: StaleEntry) -> Finding:
    """Return the error that an entry which the task keeps is older than its principal."""
    return Finding(
        "access_entry_stale", ERROR, f"AccessEntry/{entry.principal}", entry.message, entry.remedy, PERMANENT
    )


def _subjects(rights: Json, session: str) -> set[tuple[str, str]]:
    username = rights["username"] or ""
    username = username.replace("{{SessionNameRaw}}", session).replace("{{SessionName}}", session.replace("@", "-"))
    return {("Group", group) for group in rights["kubernetes_groups"]} | ({("User", username)} if username else set())


def _lost_policies(before: Json, after: Json) -> list[str]:
    """Name each access policy, with its scope, that no policy in `after` covers."""
    losses = []
    for arn, namespaces in before["access_policies"].items():
        name = policy_name(arn)
        enough = (name, CLUSTER_ADMIN, *_WIDER.get(name, ()))
        scopes = [scope for other, scope in after["access_policies"].items() if policy_name(other) in enough]
        if None in scopes:
            continue
        patterns = [pattern for scope in scopes for pattern in scope]
        if namespaces is None:
            losses.append(f"{name} for the whole cluster")
        elif gone := [each for each in namespaces if not any(fnmatchcase(each, pattern) for pattern in patterns)]:
            losses.append(f"{name} in {join_names(gone)}")
    return losses
