"""Managed node groups in the EKS front."""

from tests.sandbox import is_ready, wait_until

from .helpers import POD, finished, refused

GROUP = {"clusterName": "test", "nodegroupName": "general"}


def test_creation_refuses_what_eks_refuses(sandbox, aws_cluster):
    sandbox.client("ec2").create_launch_template(
        LaunchTemplateName="big", LaunchTemplateData={"InstanceType": "m5.large"}
    )
    cases = {
        "Minimum capacity 2": {"scalingConfig": {"minSize": 2, "maxSize": 3, "desiredSize": 1}},
        "all or none": {"scalingConfig": {"minSize": 1}},
        "not a valid instance type": {"instanceTypes": ["t4g.medium"]},
        "InvalidInstanceType": {"instanceTypes": ["t3.imaginary"]},
        "1.32 or earlier": {"amiType": "AL2_x86_64"},
        "should be equal": {"version": "1.33"},
        "reserved prefixes": {"labels": {"kubernetes.io/role": "a"}},
        "must be one of": {"taints": [{"key": "a", "effect": "NoSchedule"}]},
        "trust relationships": {"nodeRole": sandbox.cluster_role()},
        "InvalidSubnetID": {"subnets": ["subnet-0123456789abcdef0"]},
        "Disk size": {"launchTemplate": {"name": "big"}, "diskSize": 50},
        "Cannot specify instance types": {"launchTemplate": {"name": "big"}, "instanceTypes": ["t3.large"]},
    }
    for text, overrides in cases.items():
        with refused("InvalidParameterException", text):
            aws_cluster.add_nodegroup("general", **overrides)


def test_a_group_is_backed_by_instances_in_a_scaling_group(sandbox, aws_cluster):
    name = aws_cluster.add_nodegroup("general")["resources"]["autoScalingGroups"][0]["name"]

    [group] = sandbox.client("autoscaling").describe_auto_scaling_groups(AutoScalingGroupNames=[name])[
        "AutoScalingGroups"
    ]
    assert (group["DesiredCapacity"], len(group["Instances"])) == (2, 2)
    assert {tag["Key"]: tag["Value"] for tag in group["Tags"]}["eks:nodegroup-name"] == "general"
    found = sandbox.client("ec2").describe_instances(InstanceIds=[group["Instances"][0]["InstanceId"]])
    attached = found["Reservations"][0]["Instances"][0]["SecurityGroups"]
    assert [each["GroupId"] for each in attached] == [
        aws_cluster.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    ]


def test_a_group_whose_nodes_never_come_fails_with_the_cause(sandbox, aws_cluster):
    sandbox.timing.join_timeout = 0.5
    labelled = aws_cluster.add_nodegroup("labelled", size=1, labels={"node-role.kubernetes.io/worker": "true"})
    assert (labelled["status"], labelled["health"]["issues"][0]["code"]) == ("CREATE_FAILED", "NodeCreationFailure")

    sandbox.faults.fail_launches("Client.InvalidKMSKey.InvalidState", name="general")
    group = aws_cluster.add_nodegroup("general")
    assert group["health"]["issues"][0]["code"] == "AsgInstanceLaunchFailures"
    name = group["resources"]["autoScalingGroups"][0]["name"]
    latest = sandbox.client("autoscaling").describe_scaling_activities(AutoScalingGroupName=name)["Activities"][0]
    assert (latest["StatusCode"], latest["StatusMessage"]) == ("Failed", "Client.InvalidKMSKey.InvalidState")


def test_a_group_is_degraded_while_its_role_is_unmapped(sandbox, eks, aws_cluster):
    entry = {"clusterName": "test", "principalArn": aws_cluster.add_nodegroup("general", size=1)["nodeRole"]}

    eks.delete_access_entry(**entry)
    issues = wait_until(lambda: aws_cluster.nodegroup("general")["health"]["issues"])
    assert issues[0]["code"] == "AccessDenied"

    eks.create_access_entry(**entry, type="EC2_LINUX")
    wait_until(lambda: aws_cluster.nodegroup("general")["status"] == "ACTIVE")


def test_a_config_update_reaches_the_nodes(sandbox, eks, cluster):
    cluster.add_nodegroup(
        "general", size=1, labels={"old": "1"}, taints=[{"key": "a", "value": "1", "effect": "NO_SCHEDULE"}]
    )
    sandbox.timing.update = 60
    reply = eks.update_nodegroup_config(
        **GROUP,
        labels={"addOrUpdateLabels": {"new": "2"}, "removeLabels": ["old"]},
        taints={"addOrUpdateTaints": [{"key": "a", "value": "2", "effect": "NO_SCHEDULE"}]},
        updateConfig={"maxUnavailablePercentage": 50},
    )
    with refused("ResourceInUseException", "not in Active State"):
        eks.update_nodegroup_version(**GROUP)
    sandbox.timing.update = 0

    assert finished(eks, reply, nodegroupName="general")["status"] == "Successful"
    [node] = cluster.nodes()
    assert node["metadata"]["labels"].keys() & {"old", "new"} == {"new"}
    assert node["spec"]["taints"] == [{"key": "a", "value": "2", "effect": "NoSchedule"}]


def test_a_roll_stops_at_a_budget_unless_forced(sandbox, eks, cluster):
    ec2 = sandbox.client("ec2")
    ec2.create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData={"InstanceType": "m5.large"})
    before = cluster.add_nodegroup("general", size=1, launchTemplate={"name": "nodes", "version": "$Latest"})
    ec2.create_launch_template_version(LaunchTemplateName="nodes", LaunchTemplateData={"InstanceType": "m5.xlarge"})
    cluster.kube.create(POD)
    budget = {"minAvailable": 1, "selector": {"matchLabels": POD["metadata"]["labels"]}}
    wait_until(lambda: is_ready(cluster.kube.get(POD)))
    cluster.kube.create(
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}, "spec": budget}
    )
    sandbox.timing.drain_timeout = 0.3

    def roll(force):
        reply = eks.update_nodegroup_version(**GROUP, launchTemplate={"name": "nodes", "version": "2"}, force=force)
        update, group = finished(eks, reply, nodegroupName="general"), cluster.nodegroup("general")
        assert (group["status"], group["scalingConfig"]) == ("ACTIVE", before["scalingConfig"])
        types = [node["metadata"]["labels"]["node.kubernetes.io/instance-type"] for node in cluster.nodes()]
        return [error["errorCode"] for error in update["errors"]], group["launchTemplate"]["version"], types

    assert roll(force=False) == (["PodEvictionFailure"], "1", ["m5.large"])
    assert roll(force=True) == ([], "2", ["m5.xlarge"])
