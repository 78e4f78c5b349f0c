"""IAM policies: the calls that the source makes, and what AWS demands of the caller on top of them."""

import json
import re

from .calls import PLUGINS, module_actions

_PASS = "iam:PassRole"
_SERVICE_ROLE = "iam:CreateServiceLinkedRole"
_KEY = ("kms:CreateGrant", "kms:DescribeKey")
_TEMPLATE = ("ec2:CreateTags", "ec2:DescribeLaunchTemplateVersions", "ec2:RunInstances")
_IDENTITY = (_PASS, "iam:GetRole", "eks:CreatePodIdentityAssociation")
# docs/reference/permissions.md says when each is needed.
IMPLICIT = {
    "ec2:CreateLaunchTemplate": ("ec2:CreateTags",),
    "ec2:AuthorizeSecurityGroupEgress": ("ec2:CreateTags",),
    "ec2:CreateVpc": ("ec2:CreateTags",),
    "ec2:ImportKeyPair": ("ec2:CreateTags",),
    "ec2:CreateVpcEndpoint": ("route53:AssociateVPCWithHostedZone",),
    "eks:AssociateEncryptionConfig": _KEY,
    "eks:CreateAccessEntry": (_PASS, "eks:TagResource"),
    "eks:CreateAddon": (*_IDENTITY, "eks:TagResource"),
    "eks:CreateCluster": (_PASS, _SERVICE_ROLE, "eks:TagResource", *_KEY),
    "eks:CreateFargateProfile": (_PASS, _SERVICE_ROLE, "eks:TagResource", "iam:GetRole", "ec2:DescribeSubnets"),
    "eks:CreateNodegroup": (
        *(_PASS, _SERVICE_ROLE, "eks:TagResource", "iam:GetRole", "iam:ListAttachedRolePolicies"),
        *("ec2:DescribeSubnets", *_TEMPLATE),
    ),
    "eks:CreatePodIdentityAssociation": (_PASS, "eks:TagResource", "iam:GetRole"),
    "eks:DeleteAddon": ("eks:DeletePodIdentityAssociation",),
    "eks:UpdateAddon": (*_IDENTITY, "eks:DeletePodIdentityAssociation", "eks:UpdatePodIdentityAssociation"),
    "eks:UpdateClusterConfig": (_PASS,),
    "eks:UpdateNodegroupVersion": _TEMPLATE,
    "eks:UpdatePodIdentityAssociation": (_PASS, "iam:GetRole"),
    "events:PutRule": ("events:TagResource",),
    "iam:CreateOpenIDConnectProvider": ("iam:TagOpenIDConnectProvider",),
    "iam:CreateRole": ("iam:TagRole",),
    "kms:CreateKey": ("kms:TagResource",),
    "logs:CreateLogGroup": ("logs:TagResource",),
    "sqs:CreateQueue": ("sqs:TagQueue",),
}
POLICIES = {
    "access": ["eks_access_entry"],
    "addons": ["eks_addon", "eks_addons"],
    "cluster": ["eks_cluster", "eks_cluster_info", "eks_security_group_rules"],
    "doctor": ["eks_doctor"],
    "fargate": ["eks_fargate_profile"],
    "gate": [
        "eks_cluster_ready",
        "eks_kubeconfig",
        "eks_release",
        "eks_releases",
        "eks_storage_class",
        "eks_webhook_unblock",
    ],
    "iam-roles": ["eks_iam_role"],
    "identities": ["eks_oidc_provider", "eks_pod_identities", "eks_pod_identity"],
    "key": ["eks_kms_key"],
    "network": ["eks_orphans", "eks_vpc"],
    "nodegroups": ["eks_nodegroup", "eks_nodegroup_info", "eks_nodegroups"],
    "role": sorted({path.stem for path in (PLUGINS / "modules").glob("eks_*.py")} - {"eks_kms_key"}),
}
# The roles that the collection names itself, under any path, the instance profiles that EKS and Karpenter make, and
# the OIDC providers of clusters.
_OWN_ROLES = [
    f"arn:*:iam::*:{each}"
    for each in (
        "role/eks-*",
        "role/*/eks-*",
        "instance-profile/eks*",
        "instance-profile/*_*",
        "oidc-provider/oidc*eks*",
    )
]
_OWN_KEYS = {"StringEquals": {"aws:ResourceTag/nodeready.aws/purpose": "secrets"}}
_INVENTORY = {"ec2:DescribeInstances", "eks:DescribeCluster", "eks:ListClusters"}
_LINKED = {
    "StringEquals": {
        "iam:AWSServiceName": ["eks.amazonaws.com", "eks-fargate.amazonaws.com", "eks-nodegroup.amazonaws.com"]
    }
}


def _is_read(action):
    return action.partition(":")[2].startswith(("BatchGet", "Describe", "Get", "List"))


def policy(name):
    # Anyone may ask who they are.
    called = set().union(*map(module_actions, POLICIES[name])) - {"sts:GetCallerIdentity"}
    if name != "key":  # Only who asks for a key needs these, and the role's policy is near IAM's limit.
        called -= {each for each in module_actions("eks_kms_key") if each.startswith("kms:")} - {"kms:DescribeKey"}
    called |= _INVENTORY if name == "doctor" else set()
    implicit = {each for action in called for each in IMPLICIT.get(action, ())} - called
    writes = {action for action in called if not _is_read(action)}
    of_iam = {action for action in writes if action.startswith("iam:")}
    of_keys = writes & {"kms:ScheduleKeyDeletion"}
    statements = [
        ("Reads", called - writes, {"Resource": "*"}),
        ("Writes", writes - of_iam - of_keys, {"Resource": "*"}),
        ("OwnKeys", of_keys, {"Resource": "*", "Condition": _OWN_KEYS}),
        ("OwnRoles", of_iam, {"Resource": _OWN_ROLES}),
        ("DemandedByAws", implicit - {_SERVICE_ROLE}, {"Resource": "*"}),
        ("ServiceLinkedRoles", implicit & {_SERVICE_ROLE}, {"Resource": "*", "Condition": _LINKED}),
    ]
    allowed = [
        {"Sid": sid, "Effect": "Allow", "Action": sorted(actions), **rest}
        for sid, actions, rest in statements
        if actions
    ]
    return json.dumps({"Version": "2012-10-17", "Statement": allowed}, indent=2) + "\n"


def one_cluster_policy():
    """What keeps a caller with the role's policy from changing any cluster but CLUSTER in REGION."""
    granted = {each for statement in json.loads(policy("role"))["Statement"] for each in statement["Action"]}

    def writes(service, word=""):
        return sorted(
            each for each in granted if each.startswith(f"{service}:") and word in each and not _is_read(each)
        )

    def verbs(service):
        """Their patterns keep the policy below IAM's limit."""
        return sorted({re.match("[A-Z][a-z]+", each.partition(":")[2])[0] for each in writes(service)})

    def unless_tagged(sid, service, tag, *values):
        key = f"aws:ResourceTag/{tag}"
        actions = [f"{each}:{verb}*" for each in service for verb in verbs(each)]
        others = {"Null": {key: "false"}, "StringNotEquals": {key: ["CLUSTER", *values]}}
        return {"Sid": sid, "Effect": "Deny", "Action": actions, "Resource": "*", "Condition": others}

    def unless_named(sid, actions, *own):
        return {"Sid": sid, "Effect": "Deny", "Action": actions, "NotResource": [f"arn:*:{each}" for each in own]}

    parts = ("access-entry", "addon", "fargateprofile", "nodegroup", "podidentityassociation")
    in_eks = ["eks:REGION:*:cluster/CLUSTER", *(f"eks:REGION:*:{each}/CLUSTER/*" for each in parts)]
    of_roles = [each for each in writes("iam", "Role") if "Profile" not in each and each != _SERVICE_ROLE]
    balancing = ("ec2", "elasticloadbalancing")
    statements = [
        # EKS judges a new cluster by no name.
        unless_named("OtherClusters", [each for each in writes("eks") if each != "eks:CreateCluster"], *in_eks),
        unless_named("OtherRoles", of_roles, "iam::*:role/eks-CLUSTER-REGION-*", "iam::*:role/*/eks-CLUSTER-REGION-*"),
        unless_named(
            "OtherLogs", writes("logs"), *(f"logs:REGION:*:log-group:/aws/eks/CLUSTER/cluster{x}" for x in ("", ":*"))
        ),
        unless_named("OtherQueues", writes("sqs"), "sqs:REGION:*:eks-CLUSTER-karpenter"),
        unless_named("OtherRules", writes("events"), "events:REGION:*:rule/eks-CLUSTER-karpenter-*"),
        unless_tagged("OtherNetworks", ["ec2"], "nodeready.aws/network"),
        unless_tagged("OtherTemplatesAndProviders", ["ec2", "iam"], "nodeready.aws/cluster", "REGION/CLUSTER"),
        unless_tagged("OtherGroups", ["ec2"], "aws:eks:cluster-name"),
        unless_tagged("OtherInstances", ["ec2"], "eks:eks-cluster-name"),
        unless_tagged("OtherVolumes", ["ec2"], "KubernetesCluster"),
        unless_tagged("OtherBalancers", balancing, "elbv2.k8s.aws/cluster"),
    ]
    return json.dumps({"Version": "2012-10-17", "Statement": statements}, indent=2) + "\n"
