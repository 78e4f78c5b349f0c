"""The rights of the AWS Load Balancer Controller."""

from __future__ import annotations

from ..._core.values import Json
from .statements import Scope, actions, allow, during, service_linked_roles

# The controller puts this on all that it makes, with the value of its --cluster-name.
_TAG = "elbv2.k8s.aws/cluster"
_ELB = "elasticloadbalancing"
_READS = [
    *actions(
        "ec2",
        "DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones DescribeCoipPools DescribeInstances "
        "DescribeInternetGateways DescribeIpamPools DescribeNetworkInterfaces DescribeRouteTables "
        "DescribeSecurityGroups DescribeSubnets DescribeTags DescribeVpcPeeringConnections DescribeVpcs "
        "GetCoipPoolUsage GetSecurityGroupsForVpc",
    ),
    *actions(
        _ELB,
        "DescribeCapacityReservation DescribeListenerAttributes DescribeListenerCertificates DescribeListeners "
        "DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeRules DescribeSSLPolicies DescribeTags "
        "DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth DescribeTrustStores",
    ),
    *actions("acm", "DescribeCertificate ListCertificates"),
    *actions("iam", "GetServerCertificate ListServerCertificates"),
    "cognito-idp:DescribeUserPoolClient",
]
_WEB_ACLS = "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource"
_PROTECTION = [
    *actions("waf-regional", _WEB_ACLS),
    *actions("wafv2", _WEB_ACLS),
    *actions("shield", "CreateProtection DeleteProtection DescribeProtection GetSubscriptionState"),
    f"{_ELB}:SetWebAcl",
]
_CHANGES = actions(
    _ELB,
    "DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools ModifyLoadBalancerAttributes "
    "ModifyTargetGroup ModifyTargetGroupAttributes SetIpAddressType SetSecurityGroups SetSubnets",
)
_LISTENERS = actions(
    _ELB,
    "AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule ModifyListener "
    "ModifyListenerAttributes ModifyRule RemoveListenerCertificates SetRulePriorities",
)


def load_balancer_controller(scope: Scope) -> list[Json]:
    """Allow making load balancers, target groups and security groups for this cluster, and changing only those."""
    requested = {f"aws:RequestTag/{_TAG}": scope.cluster}
    owned = {"StringEquals": {f"aws:ResourceTag/{_TAG}": scope.cluster}}
    groups = scope.arn("ec2", "security-group/*")
    target_groups = scope.arn(_ELB, "targetgroup/*")
    tagged = [scope.arn(_ELB, "loadbalancer/*"), target_groups]
    creations = actions(_ELB, "CreateLoadBalancer CreateTargetGroup")
    tagging = actions(_ELB, "AddTags RemoveTags")
    # For what need have no tag: anything but what has another cluster's.
    ours = {f"aws:ResourceTag/{tag}": scope.cluster for tag in (_TAG, "aws:eks:cluster-name")}
    not_others = {"StringEqualsIfExists": ours}
    return [
        allow("Read", _READS),
        service_linked_roles(_ELB),
        allow("Protect", _PROTECTION),
        allow("Create", creations, when={"StringEquals": requested}),
        allow("TagNew", [f"{_ELB}:AddTags"], tagged, {"StringEquals": requested | during(creations)}),
        allow("ChangeOwn", [*_CHANGES, "ec2:DeleteSecurityGroup"], when=owned),
        allow(
            "RetagOwn",
            [*tagging, *actions("ec2", "CreateTags DeleteTags")],
            [*tagged, groups],
            {**owned, "Null": {f"aws:RequestTag/{_TAG}": "true"}},
        ),
        # Listeners and rules have no tags when the feature gate ListenerRulesTagging is off.
        allow("Listeners", _LISTENERS, when=scope.in_region | not_others),
        allow("TagListeners", tagging, [scope.arn(_ELB, "listener/*"), scope.arn(_ELB, "listener-rule/*")], not_others),
        # A TargetGroupBinding may name a target group that someone else made.
        allow("Targets", actions(_ELB, "DeregisterTargets RegisterTargets"), target_groups, not_others),
        # It opens the groups of nodes and pods, which need have no tag. A creation is also judged on the VPC.
        allow(
            "SecurityGroups",
            actions("ec2", "AuthorizeSecurityGroupIngress CreateSecurityGroup RevokeSecurityGroupIngress"),
            when=scope.in_region | not_others,
        ),
        allow(
            "TagNewSecurityGroups",
            ["ec2:CreateTags"],
            groups,
            {"StringEquals": requested | during(["ec2:CreateSecurityGroup"])},
        ),
    ]
