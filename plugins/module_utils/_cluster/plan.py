"""Plans the calls that create, update or delete a cluster, and refuses what EKS cannot do. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from ipaddress import IPv4Network, collapse_addresses, ip_network

from .._aws.cluster_settings import EVERYONE, cluster_settings
from .._aws.results import as_result
from .._aws.writes import problems, tag_steps
from .._core.errors import InputError, NodereadyError
from .._core.option_names import typed
from .._core.steps import Effect, Plan, Step
from .._core.text import join_names
from .._core.values import Json
from .spec import ClusterSpec
from .updates import create_request, plan_tags, plan_updates, settings_after


def plan_cluster(wanted: ClusterSpec, cluster: Json | None) -> Plan:
    """Return the plan that creates or updates the cluster. One that is being deleted counts as absent."""
    if cluster is None or cluster["status"] == "DELETING":
        request = create_request(wanted)
        return Plan(
            {}, cluster_settings(request), (Step("CreateCluster", request, ("creating",), effect=Effect.CREATE),)
        )
    refuse_failed(cluster)
    before = cluster_settings(cluster)
    steps, tags = plan_updates(wanted, before), plan_tags(wanted, before)
    after = {**settings_after(before, steps), "tags": tags.applied_to(before["tags"])}
    return Plan(before, after, (*steps, *tag_steps(cluster["arn"], before["tags"], tags)))


def plan_deletion(wanted: ClusterSpec, cluster: Json | None, groups: Sequence[str], profiles: Sequence[str]) -> Plan:
    """Return the plan that deletes the cluster. Raise if protection, a group or a profile stands in the way."""
    if cluster is None or cluster["status"] == "DELETING":
        return Plan({}, {})
    name, before = wanted.name, cluster_settings(cluster)
    refuse_protected(cluster, wanted)
    if groups:
        raise InputError(f"Cluster {name} still has the node group {join_names(groups)}: delete its groups first.")
    if profiles and not wanted.delete_fargate_profiles:
        raise InputError(
            f"Cluster {name} still has the Fargate profile {join_names(profiles)}: set delete_fargate_profiles to true."
        )
    requests = ({"clusterName": name, "fargateProfileName": profile} for profile in profiles)
    steps = [Step("DeleteFargateProfile", request, (), effect=Effect.REMOVE) for request in requests]
    # A FAILED cluster takes no update, and protection applies only to an active one.
    if cluster["status"] != "FAILED":
        steps += [
            replace(step, lines=()) for step in plan_updates(ClusterSpec(name, deletion_protection=False), before)
        ]
    return Plan(before, {}, (*steps, Step("DeleteCluster", {"name": name}, ("deleting",), effect=Effect.DELETE)))


def refuse_failed(cluster: Json) -> None:
    """Raise for a FAILED cluster, with its health issues."""
    if cluster["status"] == "FAILED":
        raise NodereadyError(
            f"Cluster {cluster['name']} is FAILED, which is final, so delete it and create it again. "
            f"{problems(cluster.get('health', {}).get('issues'))}",
            **as_result(cluster),
        )


def refuse_protected(cluster: Json, wanted: ClusterSpec) -> None:
    """Raise if the cluster has deletion protection that the task does not turn off."""
    if cluster.get("deletionProtection") and wanted.deletion_protection is not False:
        raise InputError(
            f"Cluster {wanted.name} has deletion protection: to delete it, also set {typed('deletion_protection')} to "
            f"false."
        )


def cautions(before: Json | None, after: Json) -> list[str]:
    """Return warnings about who may lose access, and about a higher price. `before` is None for a new cluster."""
    found = []
    if narrows_node_access(before or cluster_settings({}), after):
        found.append(
            f"The public endpoint is limited to {typed('public_access_cidrs')} and the private one is off, so nodes "
            f"can join "
            f"only if their outgoing addresses are listed too. Setting {typed('endpoint_private_access')} to true "
            f"avoids that."
        )
    if before and before["endpoint_public_access"] and not after["endpoint_public_access"]:
        found.append(
            "With the public endpoint off, the Kubernetes API answers only inside the VPC and networks connected to "
            f"it, so this machine may lose access. Setting {typed('endpoint_public_access')} to true brings it back."
        )
    if before and before["authentication_mode"] != after["authentication_mode"] == "API":
        found.append(
            "In authentication mode API the aws-auth ConfigMap is ignored for good: only access entries count."
        )
    if after["control_plane_tier"] not in ("standard", (before or {}).get("control_plane_tier")):
        found.append(
            f"The control plane tier {after['control_plane_tier']} is billed by the hour, on top of the cluster's "
            f"price, until {typed('control_plane_tier')} is set to standard."
        )
    return found


def narrows_node_access(before: Json, after: Json) -> bool:
    """Return whether nodes are left with only the public endpoint, and some address loses its way to the API."""
    if after["endpoint_private_access"]:
        return False
    reached = EVERYONE if before["endpoint_private_access"] else before["public_access_cidrs"]
    return _merged([*reached, *after["public_access_cidrs"]]) != _merged(after["public_access_cidrs"])


def _merged(ranges: Iterable[str]) -> list[object]:
    """Return the IPv4 ranges in their shortest spelling."""
    networks = (ip_network(block, strict=False) for block in ranges)
    return list(collapse_addresses(network for network in networks if isinstance(network, IPv4Network)))
