"""The controllers' roles, as IAM holds them, before an evaluator: each may act on its own cluster, and on no other."""

import json

import pytest

from tests.iam import allowed
from tests.support.modules import succeeds

ELB = "elasticloadbalancing"
BALANCED = {"elbv2.k8s.aws/cluster": "CLUSTER"}
OWNED = {"kubernetes.io/cluster/CLUSTER": "owned"}
LAUNCHED = {**OWNED, "karpenter.sh/nodepool": "default", "eks:eks-cluster-name": "CLUSTER"}
PROFILED = {**OWNED, "karpenter.k8s.aws/ec2nodeclass": "default", "topology.kubernetes.io/region": "us-east-2"}
STORED = {"ebs.csi.aws.com/cluster": "true", "ebs.csi.aws.com/cluster-name": "CLUSTER"}


def calls(service, names, resource="*", on=None, asking=None, **context):
    """`on` holds the resource's tags, and `asking` those in the request."""
    context = {f"{service}:{key}": value for key, value in context.items()} | {"aws:RequestedRegion": "us-east-2"}
    context |= {
        f"{prefix}:ResourceTag/{key}": value for key, value in (on or {}).items() for prefix in ("aws", service)
    }
    context |= {f"aws:RequestTag/{key}": value for key, value in (asking or {}).items()}
    context |= {"aws:TagKeys": list(asking)} if asking else {}
    home = ":ACCOUNT" if service == "iam" else "us-east-2:ACCOUNT"
    arn = resource if resource == "*" or resource.startswith("arn:") else f"arn:aws:{service}:{home}:{resource}"
    return [(f"{service}:{name}", arn, context) for name in names.split()]


# What each program calls in its main work. A call that names CLUSTER is also tried on another's.
CALLS = {
    "load_balancer_controller": [
        *calls("ec2", "DescribeSubnets DescribeSecurityGroups DescribeInstances DescribeNetworkInterfaces"),
        *calls(ELB, "DescribeLoadBalancers DescribeTargetGroups DescribeListeners DescribeTags DescribeTargetHealth"),
        *calls(ELB, "CreateLoadBalancer", "loadbalancer/app/a/1", asking=BALANCED),
        *calls(ELB, "CreateTargetGroup", "targetgroup/a/1", asking=BALANCED),
        # The evaluator knows AddTags only on a load balancer.
        *calls(ELB, "AddTags", "loadbalancer/app/a/1", asking=BALANCED, CreateAction="CreateLoadBalancer"),
        *calls(ELB, "CreateListener SetSubnets SetSecurityGroups DeleteLoadBalancer", "loadbalancer/app/a/1", BALANCED),
        *calls(ELB, "CreateRule ModifyListener DeleteListener", "listener/app/a/1/2", BALANCED),
        *calls(ELB, "CreateRule ModifyListener", "listener/app/untagged/1/2"),
        *calls(ELB, "ModifyRule DeleteRule", "listener-rule/app/a/1/2/3", BALANCED),
        *calls(ELB, "RegisterTargets DeregisterTargets DeleteTargetGroup", "targetgroup/a/1", BALANCED),
        *calls(ELB, "RegisterTargets", "targetgroup/untagged/1"),
        *calls("ec2", "CreateSecurityGroup", "vpc/vpc-1"),
        *calls("ec2", "CreateTags", "security-group/sg-1", asking=BALANCED, CreateAction="CreateSecurityGroup"),
        *calls("ec2", "AuthorizeSecurityGroupIngress DeleteSecurityGroup", "security-group/sg-1", BALANCED),
        *calls("ec2", "RevokeSecurityGroupIngress", "security-group/sg-2", {"aws:eks:cluster-name": "CLUSTER"}),
    ],
    "cluster_autoscaler": [
        *calls("autoscaling", "DescribeAutoScalingGroups DescribeScalingActivities"),
        *calls("ec2", "DescribeInstanceTypes DescribeLaunchTemplateVersions"),
        *calls("eks", "DescribeNodegroup", "nodegroup/CLUSTER/general/1"),
        *calls(
            "autoscaling",
            "SetDesiredCapacity TerminateInstanceInAutoScalingGroup",
            "autoScalingGroup:1:autoScalingGroupName/eks-general",
            {**OWNED, "k8s.io/cluster-autoscaler/CLUSTER": "owned"},
        ),
    ],
    "karpenter": [
        *calls("ec2", "DescribeImages DescribeInstanceTypeOfferings DescribeSpotPriceHistory"),
        *calls("eks", "DescribeCluster", "cluster/CLUSTER"),
        *calls("ec2", "CreateLaunchTemplate", "launch-template/lt-1", asking=LAUNCHED),
        *calls("ec2", "CreateFleet RunInstances", "instance/i-1", asking=LAUNCHED),
        *calls("ec2", "CreateFleet RunInstances DeleteLaunchTemplate", "launch-template/lt-1", LAUNCHED),
        *calls("ec2", "RunInstances", "subnet/subnet-1"),
        *calls("ec2", "CreateTags", "instance/i-1", asking=LAUNCHED, CreateAction="CreateFleet"),
        *calls("ec2", "CreateTags", "instance/i-1", LAUNCHED, {"Name": "node"}),
        *calls("ec2", "TerminateInstances", "instance/i-1", LAUNCHED),
        *calls("iam", "CreateInstanceProfile", "instance-profile/a_1", asking=PROFILED),
        *calls("iam", "AddRoleToInstanceProfile DeleteInstanceProfile", "instance-profile/a_1", PROFILED),
        *calls("iam", "PassRole", "role/eks-CLUSTER-us-east-2-karpenter-node", PassedToService="ec2.amazonaws.com"),
        *calls("sqs", "ReceiveMessage DeleteMessage GetQueueUrl", "eks-CLUSTER-karpenter"),
    ],
    "external_dns": [
        *calls("route53", "ListHostedZones"),
        *calls("route53", "ChangeResourceRecordSets ListResourceRecordSets", "arn:aws:route53:::hostedzone/Z1"),
    ],
    "cert_manager": [
        *calls("route53", "GetChange", "arn:aws:route53:::change/C1"),
        *calls(
            "route53",
            "ChangeResourceRecordSets",
            "arn:aws:route53:::hostedzone/Z1",
            ChangeResourceRecordSetsRecordTypes=["TXT"],
        ),
    ],
    "efs_csi": calls("elasticfilesystem", "DescribeFileSystems DescribeAccessPoints", "file-system/fs-1"),
    "fsx_csi": calls("fsx", "CreateFileSystem DeleteFileSystem", "file-system/fs-1"),
}
OF_EBS = [
    *calls("ec2", "DescribeVolumes DescribeInstances"),
    *calls("ec2", "CreateVolume", "volume/vol-1", asking=STORED),
    *calls("ec2", "AttachVolume DetachVolume ModifyVolume DeleteVolume CreateSnapshot", "volume/vol-1", STORED),
    *calls("ec2", "AttachVolume DetachVolume", "instance/i-1", {"eks:cluster-name": "CLUSTER"}),
    *calls("ec2", "DeleteSnapshot", "arn:aws:ec2:us-east-2::snapshot/snap-1", STORED),
]


def wrongly_judged(sandbox, role_arn, wanted):
    """The calls on the cluster `test` that the role is denied, and those on another that it is allowed."""
    iam, role = sandbox.client("iam"), {"RoleName": role_arn.rpartition("/")[2]}
    policies = [each["PolicyArn"] for each in iam.list_attached_role_policies(**role)["AttachedPolicies"]]
    names = iam.list_role_policies(**role)["PolicyNames"]
    policies += [iam.get_role_policy(**role, PolicyName=name)["PolicyDocument"] for name in names]
    session = {"aws:PrincipalTag/eks-cluster-name": "test"}  # Pod Identity sets it.
    texts = [
        json.dumps([action, arn, context | session]).replace("ACCOUNT", sandbox.account_id)
        for action, arn, context in wanted
    ]
    cases = [(each.replace("CLUSTER", "test"), True) for each in texts]
    cases += [(each.replace("CLUSTER", "other"), False) for each in texts if "CLUSTER" in each]
    verdicts = allowed(sandbox.account_id, policies, [json.loads(text) for text, _right in cases])
    return [
        (*json.loads(text)[:2], right)
        for (text, right), verdict in zip(cases, verdicts, strict=True)
        if verdict != right
    ]


@pytest.mark.parametrize("preset", CALLS)
def test_a_preset_allows_its_work_on_its_own_cluster_alone(sandbox, preset):
    sandbox.create_cluster("test", kubernetes=False)
    made = succeeds("eks_pod_identity", cluster_name="test", preset=preset, ignore=["identity_agent_missing"])
    assert wrongly_judged(sandbox, made["role_arn"], CALLS[preset]) == []
    assert next(iter(made["helm_values"])) == {
        "cluster_autoscaler": "rbac",
        "efs_csi": "controller",
        "fsx_csi": "controller",
    }.get(preset, "serviceAccount")


def test_the_ebs_driver_of_a_new_cluster_reaches_its_own_volumes_and_the_accounts_key(sandbox):
    def role(**stated):
        steps = succeeds("eks_plan", name="test", subnets=sandbox.subnets, **stated)["steps"]
        return next(each for each in steps["iam_roles"] if each["purpose"] == "ebs_csi")

    assert "own_volumes_only" not in role(version="1.32"), "its default driver does not tag volumes with the cluster"
    key = sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    sandbox.client("ec2").modify_ebs_default_kms_key_id(KmsKeyId=key)
    made = succeeds("eks_iam_role", cluster_name="test", **role())
    encrypting = calls("kms", "Decrypt GenerateDataKeyWithoutPlaintext CreateGrant", key, GrantIsForAWSResource="true")
    assert wrongly_judged(sandbox, made["arn"], [*OF_EBS, *encrypting]) == []
    assert not succeeds("eks_iam_role", cluster_name="test", purpose="ebs_csi")["changed"], "it is never widened"
    wide = succeeds("eks_iam_role", cluster_name="old", purpose="ebs_csi")
    assert ("ec2:DeleteVolume", False) in {each[::2] for each in wrongly_judged(sandbox, wide["arn"], OF_EBS)}
