from datetime import datetime

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._orphans import ownership

OWNED, SERVICE = {"kubernetes.io/cluster/ci": "owned"}, {"kubernetes.io/service-name": "shop/web"}
CLAIM = {"CSIVolumeName": "pvc-1"}


def tagged(tags, **members):
    return {"Tags": [{"Key": key, "Value": value} for key, value in tags.items()], **members}


@pytest.mark.parametrize(
    ("tags", "is_ours"),
    [
        (OWNED | SERVICE, True),
        ({"elbv2.k8s.aws/cluster": "ci"}, True),
        (OWNED, False),
        (SERVICE, False),
        ({"kubernetes.io/cluster/ci": "shared"} | SERVICE, False),
        ({"elbv2.k8s.aws/cluster": "ci-2"}, False),
    ],
)
def test_a_load_balancer(tags, is_ours):
    assert ownership.is_balancer_of("ci", tags) is is_ours


@pytest.mark.parametrize(
    ("name", "tags", "is_ours"),
    [
        ("k8s-elb-1", OWNED, True),
        ("k8s-shop", {"elbv2.k8s.aws/cluster": "ci"}, True),
        ("eks-cluster-sg", {"aws:eks:cluster-name": "ci"}, True),
        ("terraform-nodes", OWNED, False),
        ("k8s-elb-1", {"kubernetes.io/cluster/prod": "owned"}, False),
    ],
)
def test_a_security_group(name, tags, is_ours):
    assert ownership.is_group_of("ci", tagged(tags, GroupName=name)) is is_ours


@pytest.mark.parametrize(
    ("raw", "is_ours"),
    [
        ({"Description": "aws-K8S-i-1", "Groups": [{"GroupId": "sg-2"}, {"GroupId": "sg-1"}]}, True),
        (tagged({"cluster.k8s.amazonaws.com/name": "ci"}), True),
        ({"Description": "aws-K8S-i-1", "Groups": [{"GroupId": "sg-2"}]}, False),
        ({"Description": "RDSNetworkInterface", "Groups": [{"GroupId": "sg-1"}]}, False),
        ({}, False),
    ],
)
def test_an_interface(raw, is_ours):
    assert ownership.is_interface_of("ci", raw, {"sg-1"}) is is_ours


@pytest.mark.parametrize(
    ("tags", "is_ours"),
    [
        (OWNED | CLAIM, True),
        ({"KubernetesCluster": "ci", "kubernetes.io/created-for/pv/name": "pv"}, True),
        ({"eks:eks-cluster-name": "ci"} | CLAIM, True),
        (OWNED, False),
        (CLAIM, False),
        ({"ebs.csi.aws.com/cluster-name": "prod"} | CLAIM, False),
    ],
)
def test_a_volume(tags, is_ours):
    assert ownership.is_volume_of("ci", tagged(tags)) is is_ours


@pytest.mark.parametrize(("second", "is_newer"), [(4, False), (5, True), (6, True)])
def test_a_volume_of_an_earlier_cluster_is_older_to_the_second(second, is_newer):
    volume = ownership.Orphan("volumes", "vol-1", "ec2", "", {}, {"CreateTime": datetime(2026, 1, 1, 0, 0, second)})
    assert ownership.is_newer(volume, {"createdAt": datetime(2026, 1, 1, 0, 0, 5, 900)}) is is_newer


def test_both_kinds_of_load_balancer_are_placed_and_matched_to_their_interfaces():
    classic = {"LoadBalancerName": "old", "VPCId": "vpc-1"}
    newer = {"LoadBalancerName": "new", "VpcId": "vpc-2", "LoadBalancerArn": "arn:aws:x:loadbalancer/app/new/1"}
    found = [(ownership.vpc_of(each), ownership.interface_description(each)) for each in (classic, newer)]
    assert found == [("vpc-1", "ELB old"), ("vpc-2", "ELB app/new/1")]
