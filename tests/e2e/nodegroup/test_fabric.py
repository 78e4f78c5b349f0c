"""Groups with an Elastic Fabric Adapter, and groups that are placed by the type of their subnets."""

from tests.support.gateways import nat_subnets
from tests.support.modules import succeeds

from .tasks import codes, size
from .test_own_template import data_of

EFA = {"efa": True, "instance_types": ["p4d.24xlarge"], "zones": ["us-east-2a"], "scaling_config": size(1)}


def placement_groups(sandbox):
    return [
        (x["GroupName"], x["Strategy"]) for x in sandbox.client("ec2").describe_placement_groups()["PlacementGroups"]
    ]


def test_each_card_gets_an_adapter_and_the_placement_group_goes_with_its_group(sandbox, aws_only):
    assert "gets no public address" in aws_only.refuses(**EFA)["msg"]
    stated = {**EFA, "subnets": nat_subnets(sandbox)}
    aws_only.succeeds(**stated)
    aws_only.leaves_alone(**stated)
    aws_only.succeeds(security_groups=[sandbox.security_group])
    data, own = data_of(aws_only), aws_only.cluster.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    adapters = [(x["InterfaceType"], x["NetworkCardIndex"], x["DeviceIndex"]) for x in data["NetworkInterfaces"]]
    assert adapters == [("efa", 0, 0), ("efa", 1, 1), ("efa", 2, 1), ("efa", 3, 1)]
    assert all({*each["Groups"]} == {own, sandbox.security_group} for each in data["NetworkInterfaces"])
    assert "SecurityGroupIds" not in data
    assert placement_groups(sandbox) == [(data["Placement"]["GroupName"], "cluster")]
    aws_only.succeeds(efa=False)
    assert "NetworkInterfaces" not in data_of(aws_only) and own in data_of(aws_only)["SecurityGroupIds"]
    aws_only.succeeds(state="absent")
    assert placement_groups(sandbox) == []


def test_what_efa_cannot_work_with_is_refused(sandbox, aws_only):
    sound = {**EFA, "instance_types": ["c5n.9xlarge"]}
    for fault, cause in (({"instance_types": ["m5.large"]}, "has no EFA"), ({"zones": []}, "stays in a zone")):
        refused = aws_only.refuses(**sound | fault)
        assert codes(refused) == ["efa_unusable"] and cause in refused["msg"]
    rule = {"to": "self", "protocol": "all", "state": "absent"}
    succeeds("eks_security_group_rules", cluster_name=aws_only.cluster.name, rules=[rule], ignore="cluster_traffic_cut")
    assert "from and to itself" in aws_only.refuses(**sound)["msg"]


def test_a_subnet_type_places_a_new_group_alone(sandbox, aws_only):
    assert "has the tag kubernetes.io/role/internal-elb" in aws_only.refuses(subnet_type="private")["msg"]
    public = sandbox.subnets[1:]
    sandbox.client("ec2").create_tags(Resources=public, Tags=[{"Key": "kubernetes.io/role/elb", "Value": "1"}])
    aws_only.succeeds(subnet_type="public")
    assert aws_only.cluster.nodegroup("general")["subnets"] == public
    aws_only.leaves_alone(subnet_type="private")


def test_a_successor_in_another_zone_has_that_type_of_subnet_and_its_own_placement_group(sandbox, tasks):
    private = nat_subnets(sandbox)
    sandbox.client("ec2").create_tags(
        Resources=private, Tags=[{"Key": "kubernetes.io/role/internal-elb", "Value": "1"}]
    )
    stated = {**EFA, "instance_types": ["c5n.9xlarge"], "subnet_type": "private", "on_immutable_change": "replace"}
    tasks.succeeds(**stated)
    before = placement_groups(sandbox)
    name = tasks.succeeds(**stated | {"zones": ["us-east-2b"]})["nodegroup_name"]
    (subnet,) = sandbox.client("ec2").describe_subnets(SubnetIds=tasks.cluster.nodegroup(name)["subnets"])["Subnets"]
    assert (subnet["SubnetId"] in private, subnet["AvailabilityZone"]) == (True, "us-east-2b")
    assert before != placement_groups(sandbox) == [(data_of(tasks, name)["Placement"]["GroupName"], "cluster")]
