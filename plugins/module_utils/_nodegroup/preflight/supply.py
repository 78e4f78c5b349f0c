"""Whether EC2 will launch a new group's instances, and whether they have addresses for their pods. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..._aws.vcpus import QUOTA_CODE, QUOTA_REF, Vcpus
from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import join_names
from ..spec.images import Machine

CODES = {
    "vcpu_quota": """
        Error. The task's new On-Demand groups need more vCPUs than the account's quota for standard instances leaves.
        A new account may have only 5. Other families, and Spot, have quotas of their own, which are not checked.
    """,
    "instance_type_not_offered": """
        Error. A zone of the group offers none of its instance types, so EKS would fail to launch nodes there.
    """,
    "max_pods_without_addresses": """
        Warning. `kubelet.maxPods` is above what the instance type's interfaces have addresses for, and the VPC CNI is
        not seen to delegate prefixes. The pods beyond that are scheduled, and never start.
    """,
}


def check_vcpus(vcpus: Vcpus, needed: int) -> Iterator[Finding]:
    """Refuse new groups that need more than is left of the quota."""
    if vcpus.used + needed > vcpus.quota:
        message = f"The new nodes need {needed} vCPUs, and the account uses {vcpus.used} of its {vcpus.quota}."
        remedy = f"Ask for more of the quota {QUOTA_CODE} in Service Quotas, or start with fewer or smaller nodes."
        yield Finding("vcpu_quota", ERROR, QUOTA_REF, message, remedy, PERMANENT)


def check_offerings(names: Sequence[str], zones: Collection[str], offered: Mapping[str, set[str]]) -> Iterator[Finding]:
    """Refuse the zones that have none of the types. Those that no zone has are left to the check of their names."""
    usable = {zone for name in names for zone in offered.get(name, ())}
    if usable and (lacking := set(zones) - usable):
        message = f"EC2 does not offer {join_names(names)} in {join_names(lacking)}."
        remedy = f"Give the group zones: [{', '.join(sorted(usable))}], or add a type that is offered there."
        yield Finding("instance_type_not_offered", ERROR, f"InstanceType/{names[0]}", message, remedy, PERMANENT)


def check_max_pods(most: int, machines: Sequence[Machine]) -> Iterator[Finding]:
    """Warn of each type that has fewer addresses than the kubelet would take pods."""
    for each in (each for each in machines if 0 < each.pod_addresses < most):
        message = f"It has addresses for {each.pod_addresses} pods, but kubelet.maxPods is {most}."
        remedy = "Lower that, or give vpc-cni the configuration env: {ENABLE_PREFIX_DELEGATION: 'true'} first."
        yield Finding("max_pods_without_addresses", WARNING, f"InstanceType/{each.name}", message, remedy, PERMANENT)
