"""Which things in AWS a cluster made. People put a cluster's tag on their own things, so it never suffices. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._aws.tag_lists import tags_of
from .._core.values import Json, JsonView

# Stored format: the tag of a volume or a security group that is deleted once the cluster that it names has gone.
MARK_TAG = "nodeready.aws/delete-with"
# EKS puts it on the cluster's security group, and nobody else can.
EKS_TAG = "aws:eks:cluster-name"
# Auto Mode puts it on what it makes, and so does Karpenter on its instances and their interfaces.
AUTO_MODE_TAG = "eks:eks-cluster-name"
CLAIM_TAGS = ("CSIVolumeName", "kubernetes.io/created-for/pv/name")
BALANCERS, TARGET_GROUPS, INTERFACES, GROUPS, VOLUMES = KINDS = (
    "load_balancers",
    "target_groups",
    "interfaces",
    "security_groups",
    "volumes",
)


@dataclass(frozen=True)
class Orphan:
    """Holds one thing, and the call that deletes it."""

    kind: str
    name: str
    service: str
    operation: str
    request: Json = field(compare=False)
    raw: JsonView = field(compare=False, repr=False)
    # Why it cannot be deleted, if so.
    held: str = ""
    # Whether a load balancer that stays is among those who hold it.
    held_for_good: bool = False


def is_balancer_of(cluster: str, tags: Mapping[str, str]) -> bool:
    """Return whether the load balancer controller, or Kubernetes' own, made this load balancer or target group."""
    in_tree = tags.get(f"kubernetes.io/cluster/{cluster}") == "owned" and "kubernetes.io/service-name" in tags
    return in_tree or tags.get("elbv2.k8s.aws/cluster") == cluster


def is_auto_modes(cluster: str, raw: JsonView) -> bool:
    """Return whether an instance, an interface or a security group is Auto Mode's, and so goes with the cluster."""
    is_managed = "GroupName" in raw or raw.get("Operator", {}).get("Managed")
    return bool(is_managed) and tags_of(raw).get(AUTO_MODE_TAG) == cluster


def is_group_of(cluster: str, raw: JsonView) -> bool:
    """Return whether a security group is the one that EKS made, or that of one of the cluster's load balancers."""
    tags = tags_of(raw)
    in_tree = tags.get(f"kubernetes.io/cluster/{cluster}") == "owned" and raw["GroupName"].startswith("k8s-elb-")
    return in_tree or cluster in (tags.get("elbv2.k8s.aws/cluster"), tags.get(EKS_TAG))


def is_interface_of(cluster: str, raw: JsonView, groups: set[str]) -> bool:
    """Return whether the VPC CNI made an interface for the cluster, whose security groups have these ids."""
    in_groups = any(each["GroupId"] in groups for each in raw.get("Groups") or ())
    by_cni = raw.get("Description", "").startswith(("aws-K8S-", "aws-k8s-"))
    return (by_cni and in_groups) or tags_of(raw).get("cluster.k8s.amazonaws.com/name") == cluster


def is_volume_of(name: str, raw: JsonView) -> bool:
    """Return whether a volume was made for a claim of a cluster of this name, which may be an earlier one."""
    tags = tags_of(raw)
    return any(key in tags for key in CLAIM_TAGS) and names_cluster(name, tags)


def names_cluster(name: str, tags: Mapping[str, str]) -> bool:
    """Return whether the tags that an EBS driver gives a volume or a snapshot name this cluster."""
    named = name in map(tags.get, ("KubernetesCluster", "ebs.csi.aws.com/cluster-name", AUTO_MODE_TAG))
    return named or tags.get(f"kubernetes.io/cluster/{name}") == "owned"


def is_newer(volume: Orphan, cluster: JsonView) -> bool:
    """Return whether a volume was made after the cluster, and so not by an earlier one of its name."""
    return bool(volume.raw["CreateTime"] >= cluster["createdAt"].replace(microsecond=0))


def vpc_of(raw: JsonView) -> str | None:
    """Return the VPC of a description. A classic load balancer spells it differently."""
    return raw.get("VpcId") or raw.get("VPCId")


def interface_description(balancer: JsonView) -> str:
    """Return the description that Elastic Load Balancing gives the interfaces of a load balancer."""
    return f"ELB {balancer.get('LoadBalancerArn', '').partition(':loadbalancer/')[2] or balancer['LoadBalancerName']}"
