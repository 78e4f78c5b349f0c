"""Ready-made resources: a sound VPC, IAM roles and eksctl's stacks."""

import contextlib
import json
from dataclasses import dataclass

NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy")


@dataclass
class Network:
    vpc_id: str
    subnets: list
    security_group: str
    route_table: str


def create_network(cloud):
    ec2 = cloud.client("ec2")
    vpc_id = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ec2.modify_vpc_attribute(VpcId=vpc_id, EnableDnsHostnames={"Value": True})
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc_id)
    table = ec2.create_route_table(VpcId=vpc_id)["RouteTable"]["RouteTableId"]
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    subnets = []
    for zone, block in (("a", "10.0.0.0/20"), ("b", "10.0.32.0/20")):
        subnet = ec2.create_subnet(VpcId=vpc_id, CidrBlock=block, AvailabilityZone=cloud.region + zone)["Subnet"]
        ec2.modify_subnet_attribute(SubnetId=subnet["SubnetId"], MapPublicIpOnLaunch={"Value": True})
        ec2.associate_route_table(RouteTableId=table, SubnetId=subnet["SubnetId"])
        subnets.append(subnet["SubnetId"])
    group = ec2.create_security_group(GroupName="sandbox", Description="Sandbox", VpcId=vpc_id)["GroupId"]
    return Network(vpc_id, subnets, group, table)


def ensure_role(cloud, name, service, policies):
    iam = cloud.client("iam")
    actions = ["sts:AssumeRole", "sts:TagSession"] if service == "pods.eks.amazonaws.com" else "sts:AssumeRole"
    statement = {"Effect": "Allow", "Principal": {"Service": service}, "Action": actions}
    with contextlib.suppress(iam.exceptions.EntityAlreadyExistsException):
        trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
        for policy in policies:
            iam.attach_role_policy(RoleName=name, PolicyArn=cloud.managed_policy(policy))
    return cloud.iam_arn(f"role/{name}")


def create_eksctl_stack(cloud, cluster, nodegroup, status, reason, tags):
    if tags is None:
        tags = {"alpha.eksctl.io/cluster-name": cluster, "alpha.eksctl.io/eksctl-version": "0.215.0"}
        if nodegroup:
            tags.update({"alpha.eksctl.io/nodegroup-name": nodegroup, "alpha.eksctl.io/nodegroup-type": "managed"})
    name = f"eksctl-{cluster}-nodegroup-{nodegroup}" if nodegroup else f"eksctl-{cluster}-cluster"
    stack_id = cloud.client("cloudformation").create_stack(
        StackName=name,
        TemplateBody=json.dumps({"Resources": {}}),
        Tags=[{"Key": key, "Value": value} for key, value in tags.items()],
        EnableTerminationProtection=True,
    )["StackId"]
    resource = ("ManagedNodeGroup", "AWS::EKS::Nodegroup") if nodegroup else ("ControlPlane", "AWS::EKS::Cluster")
    cloud.moto.set_stack_status(cloud.region, stack_id, status, reason, resource)
    return name
