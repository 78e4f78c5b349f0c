"""Whether EKS will take a running control plane to another version: its insights, and the rules of a rollback."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace

from .._aws.addon_versions import check_addon_versions
from .._aws.lookup import all_addons, all_nodegroups
from .._aws.rollbacks import ROLLBACK_DAYS
from .._aws.session import Aws
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.option_names import typed
from .._core.parallel import parallel_map
from .._core.text import sentence
from .._core.values import Json, minor

CODES = {
    "upgrade_blocked": """
        One of EKS's insights has the status ERROR for the version asked for, so EKS would refuse the upgrade or the
        rollback. Fix what it names. An insight can lag by a day, and one about removed APIs by 30 days: `force`, or the
        role's `eks_force_upgrade`, overrides it and makes this a warning.
    """,
    "rollback_unavailable": "The cluster was not upgraded to its present version in the last seven days.",
    "nodegroup_version_ahead": "A managed group would be newer than the rolled-back control plane. It goes first.",
}


def blocking_insights(aws: Aws, cluster: Json, version: str, *, force: bool) -> Iterator[Finding]:
    """Yield a finding for each insight that keeps the cluster from this version."""
    is_upgrade = minor(version) > minor(cluster["version"])
    wanted = (
        {"categories": ["UPGRADE_READINESS"], "kubernetesVersions": [version]}
        if is_upgrade
        else {"categories": ["ROLLBACK_READINESS"]}
    )
    for each in aws.items(
        "eks", "ListInsights", "insights", clusterName=cluster["name"], filter={**wanted, "statuses": ["ERROR"]}
    ):
        reason = sentence(each.get("insightStatus", {}).get("reason") or "EKS gives no reason")
        command = f"aws eks describe-insight --cluster-name {cluster['name']} --id {each['id']}"
        yield Finding(
            "upgrade_blocked",
            WARNING if force else ERROR,
            f"Insight/{each['name']}",
            f"It stands in the way of Kubernetes {version}{', and is overridden' if force else ''}: {reason}",
            f"Fix what `{command}` lists. If that is done, set {typed('force')}.",
            PERMANENT,
        )


def rollback_faults(aws: Aws, cluster: Json, version: str) -> Iterator[Finding]:
    """Yield an error for each group that is newer than `version`, and one if there is no recent upgrade to undo."""
    name, current = cluster["name"], cluster["version"]
    for group in all_nodegroups(aws, name):
        if minor(group.get("version") or version) > minor(version):
            message = f"It runs Kubernetes {group['version']}, and nodes must not be newer than the control plane."
            remedy = f"Run eks_nodegroup for it first, with version {version} and allow_rollback: true."
            yield Finding(
                "nodegroup_version_ahead", ERROR, f"Nodegroup/{group['nodegroupName']}", message, remedy, PERMANENT
            )
    ids = aws.items("eks", "ListUpdates", "updateIds", name=name)
    updates = parallel_map(lambda each: aws.call("eks", "DescribeUpdate", name=name, updateId=each)["update"], ids)
    # The days count from the upgrade's end, which EKS does not show, so the last hours are left to EKS to judge.
    earliest = time.time() - (ROLLBACK_DAYS + 0.25) * 86400
    if not any(
        (each["type"], each["status"]) == ("VersionUpdate", "Successful")
        and {"type": "Version", "value": current} in each.get("params", ())
        and each["createdAt"].timestamp() > earliest
        for each in updates
    ):
        message = f"It was not upgraded to {current} in the last {ROLLBACK_DAYS} days, and EKS rolls back nothing else."
        yield Finding(
            "rollback_unavailable", ERROR, f"Cluster/{name}", message, "Stay, or make a new cluster.", PERMANENT
        )


def addons_left_behind(aws: Aws, cluster: Json, version: str) -> Iterator[Finding]:
    """Warn of the add-ons that do not suit a rollback, which leaves them as they are. None of them holds it up."""
    for finding in check_addon_versions(aws, all_addons(aws, cluster["name"]), version):
        yield replace(finding, severity=WARNING)
