"""What AWS is documented or reported to do to a first run."""

import threading

import pytest

from tests.sandbox import CHARTS
from tests.support.modules import fails, succeeds

from ..network.support import add_group, add_interface, inventory, tag_list
from ..network.test_role import in_own_network
from ..nodegroup.tasks import codes, warned

ZONES = ["us-east-2a", "us-east-2b", "us-east-2c"]


@pytest.mark.parametrize(("service", "check"), [("freetier", "free_plan"), ("servicequotas", "vcpu_quota")])
def test_a_service_that_only_serves_a_check_is_soon_given_up(sandbox, service, check):
    fault = sandbox.faults.server_error(service)
    assert warned(succeeds("eks_plan", name="ci"), f"check {check} was skipped")
    assert fault.hits < 12


def test_a_name_alone_gets_standard_support_and_a_node_in_each_of_its_zones(sandbox):
    planned = succeeds("eks_plan", name="ci")
    assert "create cluster ci with Kubernetes 1.35" in planned["changes"] and not warned(planned, "extended_support")
    (group,) = planned["steps"]["nodegroups"]["nodegroups"]
    assert (group["scaling_config"]["initial_size"], group["zones"]) == (2, ZONES[:2])


def test_a_roll_that_may_leave_a_volumes_zone_empty_is_refused(sandbox, cluster):
    cluster.add_nodegroup("general", size=1, releaseVersion="1.34.1-20251120")
    cluster.add_storage()
    cluster.helm("install", "db", CHARTS / "stateful", "--set", "storageClass=gp2", "--wait", check=True)
    task = {"cluster_name": "test", "name": "general", "release_version": "1.34.2-20260120", "check_mode": True}
    refused = fails("eks_nodegroup", **task)
    assert codes(refused) == ["volume_zone_at_risk"] and "has 1 node for 2 zones" in refused["msg"]
    cluster.scale("general", 2)
    assert succeeds("eks_nodegroup", **task)["changed"]


def test_a_quota_or_a_zone_that_rules_out_the_nodes_is_known_before_any_write(sandbox):
    def planned(*types):
        groups = [
            {"name": each.replace(".", "-"), "instance_types": [each], "scaling_config": {"initial_size": 2}}
            for each in types
        ]
        return fails("eks_plan", name="ci", nodegroups=groups)

    lacking = planned("z1d.large")
    assert codes(lacking) == ["instance_type_not_offered"] and "zones: [us-east-2a, us-east-2b]" in lacking["msg"]
    sandbox.set_vcpu_quota(5)
    short = planned("m5.large", "c5.large")
    assert set(codes(short)) == {"vcpu_quota"} and "need 8 vCPUs, and the account uses 0 of its 5" in short["msg"]
    assert not succeeds("eks_plan", name="ci")["failed"] and sandbox.calls.writes == []


def test_only_a_group_with_rights_of_its_own_lets_pods_reach_them(sandbox):
    sandbox.create_cluster("ci", kubernetes=False, tags={"nodeready.aws/created-by": "role"})
    groups = [{"name": "builders", "iam": {"presets": ["xray"]}}, {"name": "plain", "ami_type": "BOTTLEROCKET_x86_64"}]
    steps = succeeds("eks_plan", name="ci", nodegroups=groups, ignore=["cni_missing"])["steps"]
    for role in steps["iam_roles"]:
        succeeds("eks_iam_role", cluster_name="ci", **role)
    made = succeeds("eks_nodegroups", cluster_name="ci", **steps["nodegroups"])["nodegroups"]
    assert [each["template_settings"]["metadata_options"]["http_put_response_hop_limit"] for each in made] == [2, 1]


def test_a_default_key_that_nodes_cannot_use_is_refused(sandbox):
    key = sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    sandbox.client("ec2").modify_ebs_default_kms_key_id(KmsKeyId=key)
    assert warned(succeeds("eks_plan", name="ci"), "does not name AWSServiceRoleForAutoScaling")
    sandbox.client("kms").disable_key(KeyId=key)
    assert "volume_key_unusable" in codes(fails("eks_plan", name="ci"))


def test_more_pods_than_addresses_are_warned_of(tasks):
    task = {"kubelet": {"maxPods": 58}, "check_mode": True}
    assert warned(tasks.succeeds(**task), "addresses for 17 pods")
    assert "max_pods_without_addresses" in codes(tasks.succeeds(**task), "warning")
    assert not warned(tasks.succeeds(**task, instance_types=["m5.xlarge"]), "addresses for")


def test_ec2s_lags_and_a_lingering_interface_are_waited_out(sandbox):
    before = inventory(sandbox)
    sandbox.faults.error("ec2", "CreateRoute", "InvalidParameterValue", message="belong to different networks", calls=2)
    subnet = succeeds("eks_vpc", name="ci")["private_subnets"][0]
    sandbox.timing.address_lag = 2
    left = {"NetworkInterfaceId": add_interface(sandbox, subnet, "Amazon EKS gone")}
    release = threading.Timer(1, sandbox.client("ec2").delete_network_interface, kwargs=left)
    sandbox.faults.after_write(lambda call: release.start(), operation="ReleaseAddress", calls=1)
    succeeds("eks_vpc", name="ci", state="absent")
    assert inventory(sandbox) == before and sandbox.calls.named("ReleaseAddress")[0].status == 400


def test_what_ec2_hides_is_seen_and_auto_modes_own_goes_with_the_cluster(sandbox):
    network, ec2, tags = in_own_network(sandbox), sandbox.client("ec2"), {"eks:eks-cluster-name": "ci"}
    subnets = network["private_subnets"]
    group = add_group(sandbox, network["vpc_id"], "k8s-traffic-ci", tags)
    sandbox.client("elbv2").create_load_balancer(Name="a", Subnets=subnets, SecurityGroups=[group], Tags=tag_list(tags))
    tagging = [{"ResourceType": "instance", "Tags": tag_list(tags)}]
    (node,) = ec2.run_instances(MinCount=1, MaxCount=1, SubnetId=subnets[0], TagSpecifications=tagging)["Instances"]
    sandbox.mark_managed(node["InstanceId"], node["NetworkInterfaces"][0]["NetworkInterfaceId"])
    assert "delete network ci" in succeeds("eks_plan", name="ci", state="absent")["changes"]
    sandbox.mark_managed(add_interface(sandbox, subnets[0], "AWS Lambda VPC ENI-report"))
    assert "Lambda" not in str(ec2.describe_network_interfaces())
    assert warned(succeeds("eks_plan", name="ci", state="absent"), "AWS Lambda VPC ENI-report")


def test_an_ipv6_cluster_is_open_to_both_families_by_default(sandbox):
    sandbox.kubernetes = False
    subnets = succeeds("eks_vpc", name="six", ipv6=True)["private_subnets"]
    made = succeeds("eks_cluster", name="six", role_arn=sandbox.cluster_role(), subnets=subnets, ip_family="ipv6")
    assert made["resources_vpc_config"]["public_access_cidrs"] == ["0.0.0.0/0", "::/0"]
    assert not made["resources_vpc_config"]["endpoint_private_access"]
