"""What eks_access_entry does, and the prediction of it that the role's preflight uses."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from .._aws.arns import same_principal
from .._aws.cluster_settings import cluster_settings
from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.driver import converge, predict_each
from .._core.report import Ignore
from .._core.values import Json, cluster_name
from .._core.writes import Clearance, Write, judge
from .checks import AccessChecks
from .plan import require_access_entries
from .resource import AccessEntry
from .rights import creator_rights
from .spec import AccessEntrySpec, parse_entry

CHANGE_ACCESS = Write(
    ("eks:AssociateAccessPolicy", "eks:DisassociateAccessPolicy", "eks:UpdateAccessEntry", "eks:DeleteAccessEntry"),
    "`eks_access_entry`",
    "The principal gets the stated rights, or none. New policies are granted before old ones go.",
    {
        "caller_access_lost": "the caller's own access",
        "node_access_lost": "the access of nodes",
        "last_admin_removed": "the last administrator",
    },
)


def manage_access_entry(params: Json, context: Context) -> Json:
    """Converge the access entry that the options describe."""
    wanted, name, aws = parse_entry(params), cluster_name(params["cluster_name"]), connect_aws(params, context)
    cluster = require_cluster(aws, name) if wanted.present and not context.check_mode else find_cluster(aws, name)
    mode = cluster_settings(cluster or {})["authentication_mode"]
    # In check mode an earlier task may only have planned the cluster, its switch of mode, or the principal.
    if wanted.present and not context.check_mode:
        require_access_entries(name, mode)
    elif wanted.present and cluster and mode == "CONFIG_MAP":
        context.warn(
            f"Cluster {name} takes no access entries until its authentication_mode is changed from CONFIG_MAP. "
            "Check mode assumes that an earlier task sees to that."
        )
    checks = AccessChecks(context, aws, cluster, mode, lambda principal: context.check_mode)
    entry = AccessEntry(aws, name, wanted, has_entries=mode != "CONFIG_MAP")
    return converge(context, entry, partial(_preflight, context, checks, params["ignore"]))


def predict_entries(
    aws: Aws,
    name: str,
    cluster: Json | None,
    wanted: list[AccessEntrySpec],
    *,
    authentication_mode: str,
    ignore: Ignore,
    planned_roles: Collection[str],
    creator_admin: bool = True,
) -> dict[str, str]:
    """Return a line for each principal whose entry would change, or raise with all that eks_access_entry would refuse.

    `authentication_mode` is the one that the cluster will have.
    """

    def resource(entry: AccessEntrySpec) -> AccessEntry:
        bootstrapped = cluster is None and creator_admin and authentication_mode != "CONFIG_MAP"
        creator = bootstrapped and is_caller(aws, entry.principal)
        assumed = creator_rights(entry.principal) if creator else None
        return AccessEntry(aws, name, entry, has_entries=has_entries, assumed=assumed)

    if any(entry.present for entry in wanted):
        require_access_entries(name, authentication_mode)
    has_entries = cluster_settings(cluster or {})["authentication_mode"] != "CONFIG_MAP"
    checks = AccessChecks(aws.context, aws, cluster, authentication_mode, planned_roles.__contains__)
    lines = predict_each(aws.context, list(map(resource, wanted)), partial(_preflight, aws.context, checks, ignore))
    return {entry.wanted.principal: line for entry, line in lines}


def is_caller(aws: Aws, principal_arn: str) -> bool:
    """Return whether the ARN is that of the caller's own user, or of the role of its session."""
    return same_principal(aws.identity()["Arn"], principal_arn)


def _preflight(
    context: Context, checks: AccessChecks, ignore: Ignore, planned: Sequence[Convergence[AccessEntry]]
) -> Clearance:
    entries = {each.resource.wanted.principal: each.live.reply for each in planned if each.live and each.live.reply}
    needed = checks.needed([each.resource.change(each.live) for each in planned], entries)
    return judge(context, [CHANGE_ACCESS], needed, ignore, "No access entry was changed.")
