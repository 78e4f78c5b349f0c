"""The IAM roles that the collection can make, as data. A new one is an entry in PRESETS. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._core.values import Json
from .trust import FargateTrust, Home, PodIdentityTrust, ServiceTrust, Trust

EBS_SERVICE_ACCOUNT = "ebs-csi-controller-sa"
# The second keeps the driver to the volumes and instances that have its cluster's tag.
EBS_POLICY, EBS_CLUSTER_POLICY = "service-role/AmazonEBSCSIDriverPolicy", "AmazonEBSCSIDriverEKSClusterScopedPolicy"
# Stored format: the name of a role's inline policy, and the start of the names of those that presets add.
INLINE_POLICY = "nodeready.aws"
# Stored format: the purposes of the roles that eks_pod_identity makes.
WORKLOAD = "workload"
KARPENTER_NODE = "karpenter_node"


@dataclass(frozen=True)
class Preset:
    """Says who may assume a role, and what the role grants."""

    trust: Trust
    # ARNs, or the names of AWS managed policies with their paths.
    policies: tuple[str, ...] = ()
    # The statements of its inline policies, by their names.
    inline: Mapping[str, tuple[Json, ...]] = field(default_factory=dict)

    def with_policies(self, *policies: str) -> Preset:
        """Return the same with more managed policies."""
        return replace(self, policies=(*self.policies, *policies))

    def with_inline(self, statements: Sequence[Json], part: str = "") -> Preset:
        """Return the same with one more inline policy, unless that has no statement."""
        name = f"{INLINE_POLICY}-{part}" if part else INLINE_POLICY
        return replace(self, inline={**self.inline, name: tuple(statements)}) if statements else self


PRESETS = {
    "cluster": Preset(ServiceTrust("eks"), ("AmazonEKSClusterPolicy",)),
    "node": Preset(ServiceTrust("ec2"), ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly")),
    "auto_node": Preset(
        ServiceTrust("ec2"), ("AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly")
    ),
    "ebs_csi": Preset(PodIdentityTrust("kube-system", EBS_SERVICE_ACCOUNT), (EBS_POLICY,)),
    "fargate": Preset(FargateTrust(), ("AmazonEKSFargatePodExecutionRolePolicy",)),
}
PURPOSES = tuple(PRESETS)
# eks_iam_role only deletes these.
IDENTITY_PURPOSES = (WORKLOAD, KARPENTER_NODE)


def preset_for(
    purpose: str, home: Home, *, auto_mode: bool, cni_policy: bool, ipv6: bool, own_volumes_only: bool = False
) -> Preset:
    """Return the purpose's preset, with what Auto Mode or the CNI needs on top."""
    preset = PRESETS[purpose]
    if purpose == "cluster" and auto_mode:
        policies = (f"AmazonEKS{part}Policy" for part in ("Compute", "BlockStorage", "LoadBalancing", "Networking"))
        return replace(preset, trust=ServiceTrust("eks", tags_session=True)).with_policies(*policies)
    if purpose == "ebs_csi" and own_volumes_only:
        return replace(preset, policies=(EBS_CLUSTER_POLICY,))
    if purpose != "node" or not cni_policy:
        return preset
    return preset.with_inline(_cni_ipv6(home), "cni-ipv6") if ipv6 else preset.with_policies("AmazonEKS_CNI_Policy")


def _cni_ipv6(home: Home) -> list[Json]:
    """Return what the VPC CNI needs for IPv6, for which AWS has no managed policy."""
    kinds = ("InstanceTypes", "Instances", "NetworkInterfaces", "SecurityGroups", "Subnets", "Tags")
    reads = [f"ec2:Describe{kind}" for kind in kinds]
    interfaces = f"arn:{home.partition}:ec2:*:*:network-interface/*"
    return [
        {"Effect": "Allow", "Action": ["ec2:AssignIpv6Addresses", *reads], "Resource": "*"},
        {"Effect": "Allow", "Action": ["ec2:CreateTags"], "Resource": interfaces},
    ]
