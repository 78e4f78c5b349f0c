"""Chooses and runs the checks that come before a cluster is created or updated. Nothing here writes."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from functools import partial

from .._aws.cluster_settings import cluster_settings
from .._aws.lookup import capability_names
from .._aws.session import Aws
from .._core.checks import Checks, enforce
from .._core.errors import InputError, NotFound, ServiceError
from .._core.report import Ignore
from .._core.text import join_names
from .._core.values import Json, minor
from .._core.writes import Clearance, Write, judge
from .._health.checks.control_plane import health_issues
from .creator import creator_without_access
from .hazards import Hazards
from .ipv6 import check_ipv6
from .log_group import SET_RETENTION, expiring_events
from .plan import cautions, narrows_node_access, plan_cluster
from .readiness import addons_left_behind, blocking_insights, rollback_faults
from .references import RoleNeed, check_key, check_role
from .spec import FOREVER, ClusterSpec
from .versions import check_support, check_version
from .zones import check_zones

UPDATE_CLUSTER = Write(
    ("eks:UpdateClusterConfig", "eks:UpdateClusterVersion", "eks:AssociateEncryptionConfig"),
    "A setting of the control plane",
    "The setting changes. A version, the encryption key and the authentication mode do not go back.",
    {
        "access_entry_missing": "the access of those whom only aws-auth maps",
        "auto_mode_nodes_in_use": "pods on Auto Mode's nodes",
        "endpoint_locks_out_nodes": "the nodes' way to the API",
    },
)


def check_cluster(aws: Aws, wanted: ClusterSpec, cluster: Json | None, *, planned: Collection[str]) -> None:
    """Make every check but that of the version, for a caller that plans a whole run. Raise all faults together.

    A role or key must exist unless its ARN is in `planned`. What the plan refuses is left to the plan.
    """
    _enforce(aws, wanted, cluster, _checks(aws, wanted, cluster, planned=planned, assume_made=False))


def require_offered_version(aws: Aws, version: str, ignore: Ignore = None) -> None:
    """Raise unless EKS offers this Kubernetes version."""
    checks: Checks = {"version": partial(check_version, aws, version)}
    enforce(aws.context, checks, ignore, f"Kubernetes {version} cannot be used.")


def check_task(aws: Aws, wanted: ClusterSpec, cluster: Json | None) -> Clearance:
    """Make eks_cluster's own checks. In check mode a missing role passes, as an earlier task may make it."""
    checks = _checks(aws, wanted, cluster, planned=(), assume_made=aws.context.check_mode)
    if wanted.version and wanted.version != (cluster or {}).get("version"):
        checks["version"] = partial(check_version, aws, wanted.version)
    if cluster is None and wanted.creator_admin is False:
        checks["creator"] = partial(creator_without_access, aws, wanted.name, needs_access=False)
    clearance = _enforce(aws, wanted, cluster, checks)
    # Ansible shows warnings only when the task ends, by which time the cluster is made.
    for line in clearance.report.warning_lines() if cluster is None and not aws.context.check_mode else ():
        aws.context.progress(line)
    return clearance


def refuse_capabilities(aws: Aws, name: str) -> None:
    """Raise InputError if the cluster has EKS Capabilities, with which EKS does not delete it."""
    try:
        if names := capability_names(aws, name):
            raise InputError(
                f"Cluster {name} still has the capability {join_names(names)}, so EKS would not delete it: "
                f"run `aws eks delete-capability --cluster-name {name} --capability-name {names[0]}` first."
            )
    except NotFound:
        pass
    except ServiceError as error:
        aws.context.warn(f"The check for the capabilities of cluster {name} was skipped. {error}")


def confirm_access_entries(aws: Aws, wanted: ClusterSpec, cluster: Json) -> None:
    """Check aws-auth again between the two switches from CONFIG_MAP to API, when EKS has made its own entries."""
    checks: Checks = {"aws_auth": Hazards(aws, cluster, aws.context.deadline).principals_without_entry}
    refusal = f"Cluster {cluster['name']} stays in authentication mode API_AND_CONFIG_MAP."
    enforce(aws.context, checks, wanted.ignore, refusal)


def _enforce(aws: Aws, wanted: ClusterSpec, cluster: Json | None, checks: Checks) -> Clearance:
    with contextlib.suppress(InputError):
        plan = plan_cluster(wanted, cluster)
        for caution in cautions(plan.before or None, plan.after):
            aws.context.warn(caution)
    refusal = f"Cluster {wanted.name} was not {'changed' if cluster else 'created'}."
    return judge(aws.context, [UPDATE_CLUSTER, SET_RETENTION], checks, wanted.ignore, refusal)


def _checks(
    aws: Aws,
    wanted: ClusterSpec,
    cluster: Json | None,
    *,
    planned: Collection[str],
    assume_made: bool,
) -> Checks:
    """Return the checks of what changes. A task that changes nothing reads only the versions that are supported."""
    # A network that reaches EKS may well not reach IAM or KMS.
    optional_aws, context = aws.impatient().optional(), aws.context
    live = cluster_settings(cluster or {})
    checks: Checks = {
        need.option: partial(check_role, optional_aws, need, context.deadline, assume_made=assume_made)
        for need in _new_roles(wanted, live)
        if need.arn not in planned
    }
    if wanted.encryption_key_arn and wanted.encryption_key_arn not in planned and not live["encryption_key_arn"]:
        checks["encryption_key_arn"] = partial(check_key, optional_aws, wanted.encryption_key_arn)
    if wanted.subnets and wanted.subnets != live["subnets"]:
        checks["zones"] = partial(check_zones, aws, wanted.subnets, live["subnets"])
    after = _asked(wanted, live)
    if (live if cluster else after)["ip_family"] == "ipv6" and (cluster is None or "zones" in checks):
        checks["ipv6"] = partial(check_ipv6, aws, wanted.name, sorted({*after["subnets"]} - {*live["subnets"]}))
    kept = bool(cluster) and all(after[option] == live[option] for option in ("version", "support_type"))
    # An upgrade never makes support worse, so it may pass through versions that have only the extended kind.
    upgrade = cluster and live["support_type"] == "standard" and minor(after["version"]) > minor(live["version"])
    needs_standard = after["support_type"] == "standard" and not kept and not upgrade
    version = after["version"] or wanted.initial_version
    checks["support"] = partial(check_support, aws, wanted.name, version, needs_standard=needs_standard)
    if wanted.log_retention_days not in (None, FOREVER):
        checks["log_events"] = partial(expiring_events, aws, wanted)
    if cluster is None:
        return checks
    checks["health"] = partial(health_issues, cluster)
    if wanted.version and wanted.version != live["version"]:
        checks["insights"] = partial(blocking_insights, aws, cluster, wanted.version, force=wanted.force)
        if minor(wanted.version) < minor(live["version"]):
            checks["rollback"] = partial(rollback_faults, aws, cluster, wanted.version)
            checks["addons"] = partial(addons_left_behind, aws, cluster, wanted.version)
    return {**checks, **_hazard_checks(Hazards(aws, cluster, context.deadline), wanted, live)}


def _new_roles(wanted: ClusterSpec, live: Json) -> Iterator[RoleNeed]:
    """Yield the roles that the cluster is given for the first time."""
    if wanted.role_arn and not live["role_arn"]:
        yield RoleNeed(wanted.name, "role_arn", wanted.role_arn, "cluster", "eks")
    after = _asked(wanted, live)
    node_role, had_pools = after["auto_mode_node_role_arn"], live["auto_mode"] and live["auto_mode_node_pools"]
    # Turning Auto Mode on without naming pools gives the built-in ones.
    gets_pools = after["auto_mode_node_pools"] or (wanted.auto_mode_node_pools is None and not live["auto_mode"])
    if node_role and after["auto_mode"] and gets_pools and not had_pools:
        yield RoleNeed(wanted.name, "auto_mode_node_role_arn", node_role, "auto_node", "ec2")


def _hazard_checks(hazards: Hazards, wanted: ClusterSpec, live: Json) -> Checks:
    """Return the checks that an upgrade, mode API, fewer Auto Mode pools or a narrower endpoint call for."""
    after = _asked(wanted, live)
    checks: Checks = {}
    if wanted.version and minor(wanted.version) > minor(live["version"]):
        checks["nodegroup_versions"] = hazards.outdated_groups
    if live["authentication_mode"] != after["authentication_mode"] == "API":
        checks["aws_auth"] = hazards.principals_without_entry
    dropped = set(live["auto_mode_node_pools"]) - set(after["auto_mode_node_pools"])
    if live["auto_mode"] and (dropped or not after["auto_mode"]):
        checks["auto_mode_pods"] = partial(hazards.auto_mode_pods, dropped if after["auto_mode"] else None)
    if narrows_node_access(live, after):
        checks["node_addresses"] = partial(hazards.locked_out_nodes, after["public_access_cidrs"])
    return checks


def _asked(wanted: ClusterSpec, live: Json) -> Json:
    """Return the live settings overlaid with those that the task states."""
    return {option: value if (stated := getattr(wanted, option)) is None else stated for option, value in live.items()}
