"""What eks_plan does: read what exists, refuse what cannot work, and tell the role its steps. It changes nothing."""

from __future__ import annotations

from dataclasses import replace

from .._access.plan import ENTRY_OPTIONS, parse_entries, require_access_entries
from .._access.task import check_policies_exist
from .._addon.converge import read_offer
from .._addon.plan import ADDON_OPTIONS, DEFAULT, LATEST, WantedAddon, choose_version, parse_addons
from .._aws.errors import AwsDenied
from .._aws.lookup import all_nodegroups, find_cluster
from .._aws.session import Aws
from .._cluster.converge import refuse_failed
from .._cluster.delete import refuse_protected
from .._cluster.network import resolve_network
from .._cluster.plan import create_request, given, plan_updates, settings
from .._cluster.wanted import SETTING_OPTIONS, WantedCluster, parse_cluster, role_arn
from .._errors import InputError
from .._gate.options import read_wanted
from .._kubeconfig.store import edit_file
from .._nodegroup.fleet import require_distinct
from .._nodegroup.options import NODEGROUP_OPTIONS
from .._nodegroup.spelling import text
from .._nodegroup.wanted import Wanted as WantedGroup
from .._nodegroup.wanted import parse_wanted
from .._options import validated
from .._parallel import each
from .._run import Run
from .._text import some
from . import plan
from .groups import refuse_doomed_groups
from .iam import Roles
from .orphans import find_orphans
from .plan import Json, Live


def plan_role(run: Run) -> Json:
    wanted, aws = parse_cluster(run.params), Aws(run)
    region = text(run.params["cluster_region"])
    if region not in (None, aws.region):
        raise InputError(f"eks_region is {region}, but module_defaults sets the region {aws.region}: keep one.")
    if run.params["kubeconfig"]:
        # A file that cannot be read is better found now than after a quarter of an hour of creating.
        edit_file(run.params["kubeconfig"], dict, run.deadline, check_mode=True, add=False)
    cluster = find_cluster(aws, wanted.name)
    steps = (_plan_present if run.params["state"] == "present" else _plan_absent)(run, aws, wanted, cluster)
    return {"check_mode": run.check_mode, "region": aws.region, **steps}


def _plan_absent(run: Run, aws: Aws, wanted: WantedCluster, cluster: Json | None) -> Json:
    live = Live(cluster and settings(cluster))
    plan.require_confirmation(wanted.name, text(run.params["confirm_delete"]), live)
    orphans: Json = {"load_balancers": [], "volumes": []}
    if cluster and cluster["status"] != "DELETING":
        refuse_protected(cluster, wanted)
        if cluster.get("endpoint"):
            orphans = find_orphans(run, aws, cluster)
    roles = Roles(run, aws)
    if roles.denied:
        run.warn(f"IAM roles that this role may have made are not looked for. {roles.denied}")
    return {"exists": cluster is not None, "owned": live.owned, "iam_roles": roles.made(), "orphans": orphans}


def _plan_present(run: Run, aws: Aws, wanted: WantedCluster, cluster: Json | None) -> Json:
    params = run.params
    # The gate runs last, so its options are checked now.
    read_wanted({**params, "nodegroups": None, "min_nodes": params["min_nodes"] or 0})
    if cluster and cluster["status"] == "DELETING":
        cluster = None
    if cluster:
        refuse_failed(cluster)
    elif not wanted.subnets:
        raise InputError(
            f"There is no EKS cluster named {wanted.name} in {aws.region}, and creating it needs eks_subnets."
        )
    live = _read(aws, cluster)
    auto_mode = plan.has_auto_mode(wanted, live)
    addons = parse_addons(validated(params["addons"], ADDON_OPTIONS, "eks_addons"))
    cni_policy = not plan.cni_has_identity(addons, live)
    roles = Roles(run, aws, auto_mode=auto_mode, cni_policy=cni_policy)
    listed = _listed_groups(params, live, auto_mode)
    parsed = [parse_wanted(entry) for entry in validated(listed, NODEGROUP_OPTIONS, "eks_nodegroups")]
    require_distinct(parsed)
    groups = [group for group in parsed if group.present]
    upgrading = plan.is_upgrading(wanted.version, groups, live)
    if not params["purge_nodegroups"] and (behind := plan.left_behind(wanted.version, groups, live)):
        run.warn(f"The node group {some(behind)} is not in eks_nodegroups, so it is not upgraded with the cluster.")
    steps = {
        "exists": cluster is not None,
        "owned": live.owned,
        "cluster": _cluster_options(aws, wanted, cluster, live, roles),
        "nodegroups": _group_options(params, wanted, listed, groups, live, roles),
        "addons": _addon_options(run, aws, wanted, addons, groups, live, roles),
        "storage": plan.wants_storage(params["storage"], live),
        "gate_between_steps": upgrading and plan.has_nodes(live),
        "gate": {
            "nodegroups": [group.name for group in groups],
            "existing_nodegroups": [group.name for group in groups if group.name in live.groups],
            **given(min_nodes=0 if plan.scaled_to_zero(groups, live) else params["min_nodes"]),
        },
    }
    refuse_doomed_groups(wanted.version, groups, live, params["ignore"])
    _check_access_entries(aws, params["access_entries"], wanted, live)
    return {**steps, "iam_roles": roles.unfinished(), "auto_mode": auto_mode, "cni_policy": cni_policy}


def _read(aws: Aws, cluster: Json | None) -> Live:
    if cluster is None:
        return Live()
    name = cluster["name"]
    groups = {group["nodegroupName"]: group for group in all_nodegroups(aws, name)}
    live = Live(settings(cluster), groups)
    try:
        names = aws.items("eks", "ListAddons", "addons", clusterName=name)
    except AwsDenied:
        return live  # Managing only the groups of a cluster takes no rights on its add-ons.
    found = each(lambda addon: aws.find("eks", "DescribeAddon", "addon", clusterName=name, addonName=addon), names)
    return replace(live, addons={addon["addonName"]: addon for addon in found if addon})


def _listed_groups(params: Json, live: Live, auto_mode: bool) -> list[Json]:
    if params["nodegroups"] is not None:
        return list(params["nodegroups"])
    if params["purge_nodegroups"]:
        raise InputError("eks_purge_nodegroups needs eks_nodegroups, the groups to keep; [] deletes them all.")
    return plan.default_groups(live, auto_mode=auto_mode)


def _cluster_options(aws: Aws, wanted: WantedCluster, cluster: Json | None, live: Live, roles: Roles) -> Json:
    if not live.owned:
        # There, eks_subnets only says where new groups go.
        wanted = replace(wanted, subnets=None)
    if live.cluster is None and not wanted.role_arn:
        wanted = replace(wanted, role_arn=roles.need("cluster"))
    current = live.cluster or settings({})
    pools = wanted.auto_mode_node_pools
    uses_pools = bool(pools) if pools is not None or current["auto_mode"] else True
    has_role = wanted.auto_mode_node_role_arn or (current["auto_mode"] and current["auto_mode_node_role_arn"])
    if plan.has_auto_mode(wanted, live) and uses_pools and not has_role:
        wanted = replace(wanted, auto_mode_node_role_arn=roles.need("auto_node"))
    wanted = resolve_network(aws, wanted, cluster)
    # Planned here only for what it refuses, so that no IAM role is made for a cluster that cannot be.
    if live.cluster is None:
        create_request(wanted)
    else:
        plan_updates(wanted, live.cluster)
    options = given(**{option: getattr(wanted, option) for option in SETTING_OPTIONS})
    return {**options, "name": wanted.name, "initial_tags": plan.OWNER_TAG}


def _group_options(
    params: Json, wanted: WantedCluster, listed: list[Json], groups: list[WantedGroup], live: Live, roles: Roles
) -> Json:
    node_role = role_arn(params["node_role_arn"], "eks_node_role_arn")
    # A role made earlier is passed on too: a failed group that is recreated needs it again.
    if not node_role and (plan.needs_node_role(groups, live) or "node" in roles.made()):
        node_role = roles.need("node")
    return given(
        # The user's own list goes to eks_nodegroups directly.
        default=listed if params["nodegroups"] is None else [],
        wanted=bool(listed or params["purge_nodegroups"]),
        node_role=node_role,
        # Unstated, a new group takes those of the group that it replaces, or else the cluster's.
        subnets=wanted.subnets or None,
        version=wanted.version,
    )


def _addon_options(
    run: Run,
    aws: Aws,
    wanted: WantedCluster,
    parsed: list[WantedAddon],
    groups: list[WantedGroup],
    live: Live,
    roles: Roles,
) -> Json:
    _check_addon_versions(aws, parsed, wanted, live)
    listed = [{**given(**entry), "name": addon.name} for entry, addon in zip(run.params["addons"], parsed, strict=True)]
    auto_mode = plan.has_auto_mode(wanted, live)
    driver = plan.wants_driver(run.params["storage"], listed, live, auto_mode=auto_mode)
    needs_role = driver and plan.driver_needs_role(listed, live, role_made="ebs_csi" in roles.made())
    addons = plan.choose_addons(
        listed,
        live,
        auto_mode=auto_mode,
        driver=driver,
        driver_role=roles.need("ebs_csi") if needs_role else None,
        follow=plan.addons_follow_version(wanted.version, groups, live),
    )
    before, after = plan.split_addons(addons, live, upgrading=plan.is_upgrading(wanted.version, groups, live))
    wait = plan.nodes_expected(groups, live, auto_mode=auto_mode) and not plan.awaits_cni(listed)
    return {"before_nodes": before, "after_nodes": after, "wait_after_nodes": wait}


def _check_addon_versions(aws: Aws, addons: list[WantedAddon], wanted: WantedCluster, live: Live) -> None:
    """A pinned add-on that does not suit the next Kubernetes version must stop an upgrade before it starts."""
    current = live.cluster and live.cluster["version"]
    kubernetes = wanted.version or current
    for addon in addons:
        installed = live.addons.get(addon.name, {}).get("addonVersion")
        pinned = addon.version not in (None, DEFAULT, LATEST)
        moving = pinned and (addon.version != installed or kubernetes != current)
        if kubernetes and addon.present and (moving or not installed):
            choose_version(addon, read_offer(aws, addon.name, kubernetes), installed)


def _check_access_entries(aws: Aws, listed: list[Json], wanted: WantedCluster, live: Live) -> None:
    entries = [
        entry for entry in parse_entries(validated(listed, ENTRY_OPTIONS, "eks_access_entries")) if entry.present
    ]
    if entries:
        current = live.cluster["authentication_mode"] if live.cluster else "API_AND_CONFIG_MAP"
        require_access_entries(wanted.name, wanted.authentication_mode or current)
        check_policies_exist(aws, {arn for entry in entries for arn in entry.policies or ()})
