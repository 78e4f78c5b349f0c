"""The presets for controllers: where each runs by default, and what it needs from AWS."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._core.values import Json
from ..presets import EBS_SERVICE_ACCOUNT, PRESETS
from .karpenter import karpenter
from .load_balancer import load_balancer_controller
from .statements import Scope, actions, allow, service_linked_roles

__all__ = ["CONTROLLERS", "Controller", "Scope"]


def _no_statements(_scope: Scope) -> list[Json]:
    return []


@dataclass(frozen=True)
class Controller:
    """Gives a controller's usual service account, and its rights."""

    # Both are empty for rights that belong to no one program.
    namespace: str
    service_account: str
    # The names of AWS managed policies, with their paths.
    policies: tuple[str, ...] = ()
    # Returns the statements of its inline policy.
    statements: Callable[[Scope], list[Json]] = _no_statements
    # The key of its chart's values beneath which `serviceAccount` stands, or ''.
    values_key: str = ""


def _cluster_autoscaler(scope: Scope) -> list[Json]:
    reads = [
        *actions(
            "autoscaling",
            "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations "
            "DescribeScalingActivities DescribeTags",
        ),
        *actions(
            "ec2",
            "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions "
            "GetInstanceTypesFromInstanceRequirements",
        ),
    ]
    scaling = actions("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup")
    # EKS puts both on a managed group. Other tools put either, and discovery ignores their values.
    tags = {"ScaleDiscovered": "k8s.io/cluster-autoscaler", "ScaleOwn": "kubernetes.io/cluster"}
    groups = scope.arn("autoscaling", "autoScalingGroup:*")
    return [
        allow("Read", reads, when=scope.in_region),
        allow("ReadNodegroups", ["eks:DescribeNodegroup"], scope.arn("eks", f"nodegroup/{scope.cluster}/*")),
        *(
            allow(sid, scaling, groups, {"Null": {f"aws:ResourceTag/{tag}/{scope.cluster}": "false"}})
            for sid, tag in tags.items()
        ),
    ]


def _external_dns(scope: Scope) -> list[Json]:
    records = "ChangeResourceRecordSets ListResourceRecordSets ListTagsForResource ListTagsForResources"
    return [
        allow("FindZones", ["route53:ListHostedZones"]),
        allow("Records", actions("route53", records), _route53(scope, "hostedzone")),
    ]


def _cert_manager(scope: Scope) -> list[Json]:
    zones = _route53(scope, "hostedzone")
    only_txt = {"ForAllValues:StringEquals": {"route53:ChangeResourceRecordSetsRecordTypes": ["TXT"]}}
    return [
        allow("FindZones", ["route53:ListHostedZonesByName"]),
        allow("ReadRecords", ["route53:ListResourceRecordSets"], zones),
        allow("Challenges", ["route53:ChangeResourceRecordSets"], zones, only_txt),
        allow("FollowChanges", ["route53:GetChange"], _route53(scope, "change")),
    ]


def key_statements(arn: str) -> list[Json]:
    """Return what the EBS driver needs of a customer's key that encrypts its volumes."""
    uses = actions("kms", "Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncryptFrom ReEncryptTo")
    for_aws = {"Bool": {"kms:GrantIsForAWSResource": "true"}}
    return [allow("UseKey", uses, arn), allow("GrantKey", ["kms:CreateGrant"], arn, for_aws)]


def _route53(scope: Scope, kind: str) -> str:
    return f"arn:{scope.partition}:route53:::{kind}/*"


def _fsx_csi(scope: Scope) -> list[Json]:
    file_systems = "CreateFileSystem DeleteFileSystem DescribeFileSystems TagResource UpdateFileSystem"
    linked = scope.iam_arn("role/aws-service-role/s3.data-source.lustre.fsx.amazonaws.com/*")
    return [
        allow("FileSystems", actions("fsx", file_systems), when=scope.in_region),
        service_linked_roles("fsx"),
        # For a file system that is linked to a bucket, FSx makes a role of its own in the caller's name.
        allow("LinkBuckets", actions("iam", "AttachRolePolicy CreateServiceLinkedRole PutRolePolicy"), linked),
        allow("ListBuckets", ["s3:ListBucket"]),
    ]


CONTROLLERS: dict[str, Controller] = {
    "load_balancer_controller": Controller("kube-system", "aws-load-balancer-controller", (), load_balancer_controller),
    "cluster_autoscaler": Controller("kube-system", "cluster-autoscaler", (), _cluster_autoscaler, "rbac"),
    "external_dns": Controller("external-dns", "external-dns", (), _external_dns),
    "cert_manager": Controller("cert-manager", "cert-manager", (), _cert_manager),
    "karpenter": Controller("kube-system", "karpenter", (), karpenter),
    "ebs_csi": Controller("kube-system", EBS_SERVICE_ACCOUNT, PRESETS["ebs_csi"].policies, values_key="controller"),
    "efs_csi": Controller(
        "kube-system", "efs-csi-controller-sa", ("service-role/AmazonEFSCSIDriverPolicy",), values_key="controller"
    ),
    "fsx_csi": Controller("kube-system", "fsx-csi-controller-sa", (), _fsx_csi, "controller"),
    "cloudwatch": Controller("amazon-cloudwatch", "cloudwatch-agent", ("CloudWatchAgentServerPolicy",)),
    "xray": Controller("", "", ("AWSXRayDaemonWriteAccess",)),
    "image_builder": Controller("", "", ("AmazonEC2ContainerRegistryPowerUser",)),
}
