"""Reads self-managed nodeGroups as managed groups: the fields that only they have. Pure."""

from __future__ import annotations

from .._core.values import Json, filled
from .fields import Section

_OF_THE_SCALING_GROUP = (
    "EKS looks after a managed group's Auto Scaling group. Take it out, or leave this group to eksctl."
)
_UNSUPPORTED = {
    **dict.fromkeys(("asgMetricsCollection", "maxInstanceLifetime"), _OF_THE_SCALING_GROUP),
    **dict.fromkeys(
        ("classicLoadBalancerNames", "targetGroupARNs"), "Register pods or nodes with a TargetGroupBinding instead."
    ),
    **dict.fromkeys(("cpuCredits", "enclaveEnabled"), "Put it in a launch template, and name that in launchTemplate."),
    "localZones": "Local Zones take only self-managed nodes. Leave this group to eksctl.",
}
_CHOSEN_BY_EKS = ("maxPrice", "spotInstancePools", "spotAllocationStrategy", "capacityRebalance")


def self_managed_groups(config: Section, *, as_managed: bool) -> list[Section]:
    """Return nodeGroups. They are read even where they are refused, so that all faults show at once."""
    groups = config.sections("nodeGroups")
    if groups and not as_managed:
        why = "These are self-managed, and the role makes only managed groups."
        way_out = "To make them as managed groups, set eks_eksctl_as_managed: true. Or leave them to eksctl."
        config.refuse("nodeGroups", f"{why} {way_out}")
    elif groups:
        config.remarks.note("nodeGroups become managed groups. Self-managed ones that exist stay beside them.")
    return groups


def self_managed_options(group: Section) -> Json:
    """Return `instance_types`, `spot` and `kubelet`, where the group's own fields give them."""
    group.unsupported(_UNSUPPORTED)
    group.choice("containerRuntime", ("containerd",))
    mix, dns = group.section("instancesDistribution"), group.text("clusterDNS")
    for name in filter(mix.asks, _CHOSEN_BY_EKS):
        group.remarks.note("EKS chooses how a managed group buys Spot, without {}.", name)
    base, share = mix.number("onDemandBaseCapacity"), mix.number("onDemandPercentageAboveBaseCapacity")
    if share not in (None, 100) and (base or share):
        mix.refuse("", "A managed group is all Spot or all On-Demand. Make it two groups.")
    return filled(
        instance_types=mix.texts("instanceTypes"),
        spot=share == 0 or None,
        kubelet={**(group.document("kubeletExtraConfig") or {}), **filled(clusterDNS=dns and [dns])},
    )
