"""Converts managedNodeGroups. A default of eksctl's is followed only where it cannot disturb a live group. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._core.values import Json, filled, snake
from .fields import Section
from .images import read_family
from .network import EksctlNetwork
from .rights import Boundaries, node_rights
from .self_managed import self_managed_groups, self_managed_options
from .templates import own_template, users_template

_DEFAULT_TYPE, _DEFAULT_SIZE = "m5.large", 2
_SESSION_MANAGER = "AmazonSSMManagedInstanceCore"
_IN_TEMPLATE = "The role's launch template cannot hold it. Put it in one of your own, and name that in launchTemplate."
_UNSUPPORTED = {
    **dict.fromkeys(
        ("additionalVolumes", "capacityReservation", "enableDetailedMonitoring"),
        _IN_TEMPLATE,
    ),
    "asgSuspendProcesses": "The role leaves the Auto Scaling group to EKS. Use aws autoscaling suspend-processes.",
    "instanceMarketOptions": "The role's launch template cannot hold it. Use eks_nodegroup with CAPACITY_BLOCK.",
    "outpostARN": "EKS has no managed groups on Outposts. Leave this group to eksctl.",
}
_REPAIR_LIMITS = (
    "maxUnhealthyNodeThresholdCount",
    "maxUnhealthyNodeThresholdPercentage",
    "maxParallelNodesRepairedCount",
    "maxParallelNodesRepairedPercentage",
)
_REPAIR_ACTIONS = ("Replace", "Reboot", "NoAction")
# eksctl's own examples use these, which EKS does not know.
_OTHER_ACTIONS = {"Terminate": "Replace", "Restart": "Reboot"}


def read_groups(
    config: Section, cluster: str, network: EksctlNetwork, boundaries: Boundaries, *, as_managed: bool
) -> Json:
    """Return eks_nodegroups, which is empty for a file with no groups, and the variables that go with it."""
    managed, others = config.sections("managedNodeGroups"), self_managed_groups(config, as_managed=as_managed)
    groups = [*managed, *others]
    private = [bool(group.flag("privateNetworking")) for group in groups]
    # The role gives these subnets to new groups alone, so the most usual kind is not stated in each group.
    usual = network.private if 2 * sum(private) >= len(private) or not network.public else network.public
    entries = [
        {
            **_group(group, cluster, boundaries, is_managed=index < len(managed)),
            **_placement(group, network, usual, private=is_private),
        }
        for index, (group, is_private) in enumerate(zip(groups, private, strict=True))
    ]
    has_usual_policies = any("node_role" not in each and "policies" not in each.get("iam", ()) for each in entries)
    return {
        "eks_nodegroups": entries,
        **filled(
            eks_node_subnets=_distinct(usual.values()),
            eks_node_policies=[_SESSION_MANAGER] if has_usual_policies else None,
        ),
    }


def _group(group: Section, cluster: str, boundaries: Boundaries, *, is_managed: bool) -> Json:
    name = group.text("name", required=True) or ""
    group.unsupported(_UNSUPPORTED)
    if group.flag("ebsOptimized") is not None:
        group.remarks.note("ebsOptimized is left out. Current instance types are optimized with or without it.")
    selector = _selector(group.section("instanceSelector"))
    one, several = group.text("instanceType"), group.texts("instanceTypes")
    if one and several:
        group.refuse("instanceType", "instanceTypes is given too. Keep one.")
    family, tags, rights = read_family(group), group.text_map("tags"), node_rights(group.section("iam"), boundaries)
    own = {} if is_managed else self_managed_options(group)
    types = own.pop("instance_types", None) or ([one] if one else several)
    if group.asks("launchTemplate"):
        launch = users_template(group, family, types)
    else:
        types = types or ([] if selector else [_DEFAULT_TYPE])
        like = types or [_like(selector)]
        launch = own_template(group, family, like, tags, cluster, pods_use_role="iam" in rights)
    if kubelet := own.pop("kubelet", {}) | launch.get("kubelet", {}):
        launch["kubelet"] = kubelet
    sizes, first_sizes = _scaling(group)
    if_new = {**first_sizes, **({} if types else selector), **launch.pop("if_new", {})}
    update, taints = group.section("updateConfig"), _taints(group)
    # Workloads select nodes by these two.
    labels = {"alpha.eksctl.io/cluster-name": cluster, "alpha.eksctl.io/nodegroup-name": name}
    return filled(
        name=name,
        instance_types=types,
        capacity_type={True: "SPOT", False: "ON_DEMAND", None: None}[own.get("spot", group.flag("spot"))],
        release_version=group.text("releaseVersion"),
        scaling_config=sizes,
        if_new=if_new,
        # eksctl never takes away what was added to a live group.
        labels={**group.text_map("labels"), **labels},
        purge_labels=False,
        taints=taints,
        purge_taints=False if taints else None,
        tags=tags,
        purge_tags=False if tags else None,
        propagate_tags=bool(group.flag("propagateASGTags")),
        update_config=filled(
            max_unavailable=update.number("maxUnavailable"),
            max_unavailable_percentage=update.number("maxUnavailablePercentage"),
        ),
        node_repair_config=_repair(group.section("nodeRepairConfig")),
        **rights,
        **launch,
    )


def _selector(selector: Section) -> Json:
    """Return instanceSelector as members of `if_new`."""
    selector.unsupported(dict.fromkeys(("allow", "deny", "neuron_devices"), "List the types in instanceTypes instead."))
    memory = selector.text("memory")
    size = re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?) ?(?:gib|gi|gb|g)?", (memory or "").lower())
    if memory and not size:
        selector.refuse("memory", "It must be a number of GiB, as in 8GiB.")
    architecture = selector.choice("cpuArchitecture", ("x86_64", "amd64", "arm64"))
    return filled(
        vcpus=selector.number("vCPUs") or None,
        memory_mib=size and round(float(size[1]) * 1024),
        gpus=selector.number("gpus"),
        architecture=architecture and ("arm64" if architecture == "arm64" else "amd64"),
    )


def _like(selector: Json) -> str:
    """Return a type that takes the same image as those that the selector finds."""
    is_arm = selector.get("architecture") == "arm64"
    return ("g5g" if is_arm else "g5") if selector.get("gpus") else "m7g" if is_arm else "m7i"


def _scaling(group: Section) -> tuple[Json, Json]:
    """Return the stated sizes, and the limits that eksctl derives, which would shrink a group that has since grown."""
    least, most, desired = map(group.number, ("minSize", "maxSize", "desiredCapacity"))
    stated = [size for size in (least, desired, most) if size is not None]
    if stated != sorted(stated) or most == 0:
        group.refuse("", "Its sizes must be minSize <= desiredCapacity <= maxSize, and maxSize 1 or more.")
    start = next(size for size in (desired, least, min(_DEFAULT_SIZE, most or _DEFAULT_SIZE)) if size is not None)
    derived = filled(min_size=start if least is None else None, max_size=None if most else max(start, 1))
    return filled(min_size=least, max_size=most, initial_size=start), derived


def _taints(group: Section) -> list[Json]:
    """They are a list, or a mapping of each key to VALUE:EFFECT."""
    if not group.is_mapping("taints"):
        return list(map(_taint, group.sections("taints")))
    pairs = ((key, *text.rpartition(":")[::2]) for key, text in group.text_map("taints").items())
    return [filled(key=key, value=value, effect=effect) for key, value, effect in pairs]


def _taint(taint: Section) -> Json:
    effect = taint.text("effect", required=True)
    return filled(key=taint.text("key", required=True), value=taint.text("value"), effect=effect)


def _repair(repair: Section) -> Json:
    enabled = repair.flag("enabled")
    details = filled(
        **{snake(name): repair.number(name) for name in _REPAIR_LIMITS},
        node_repair_config_overrides=list(map(_repair_override, repair.sections("nodeRepairConfigOverrides"))),
    )
    if details and enabled is None:
        repair.refuse("enabled", "It is required beside the other settings, which do nothing unless it is true.")
    return filled(enabled=enabled, **details)


def _repair_override(override: Section) -> Json:
    override.text("repairAction", required=True)
    action = override.choice("repairAction", (*_REPAIR_ACTIONS, *_OTHER_ACTIONS)) or ""
    if action in _OTHER_ACTIONS:
        override.remarks.note("EKS has no repairAction {}.", f"{action} (read as {_OTHER_ACTIONS[action]})")
    minutes = override.number("minRepairWaitTimeMins")
    if minutes is None:
        override.refuse("minRepairWaitTimeMins", "It is required.")
    return {
        "node_monitoring_condition": override.text("nodeMonitoringCondition", required=True),
        "node_unhealthy_reason": override.text("nodeUnhealthyReason", required=True),
        "min_repair_wait_time_mins": minutes,
        "repair_action": _OTHER_ACTIONS.get(action, action),
    }


def _placement(group: Section, network: EksctlNetwork, usual: dict[str, str], *, private: bool) -> Json:
    """Return a group's subnets, unless they are the `usual` ones, and its zones."""
    zones, named = group.texts("availabilityZones"), group.texts("subnets")
    if zones and named:
        group.refuse("subnets", "availabilityZones is given too. Keep one.")
    if named:
        ids = [network.private.get(name) or network.public.get(name) or name for name in named]
        if not all(each.startswith("subnet-") for each in ids):
            group.refuse("subnets", "Each entry must be a subnet's id, or its name in vpc.subnets.")
        return {"subnets": _distinct(ids)}
    kind, name = network.private if private else network.public, group.text("name") or ""
    if network.is_closed and not private:
        group.refuse("privateNetworking", "A cluster with no way to the internet needs it to be true.")
    if network.is_own:
        return filled(subnet_type="private" if private else "public", zones=zones)
    if not (network.private or network.public):
        group.remarks.note("With no vpc.subnets, the nodes of {} go into the control plane's subnets.", name)
    elif not kind:
        missing = "private" if private else "public"
        group.refuse("privateNetworking", f"The group needs vpc.subnets.{missing}. List some, or change this.")
    return filled(subnets=None if kind is usual else _distinct(kind.values()), zones=zones)


def _distinct(ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(ids))
