"""What EKS would take many minutes to report is refused before anything is created."""

import base64

from tests.support.gateways import add_nat_gateway, private_subnet

from .tasks import codes, size, warned


def test_every_certain_failure_is_reported_at_once(tasks, sandbox):
    isolated = private_subnet(sandbox, 0)
    refused = tasks.refuses(
        labels={"node-role.kubernetes.io/worker": "true"},
        ami_type="AL2_x86_64",
        instance_types=["t4g.small", "t4g.tiny"],
        node_role=sandbox.role("lambda", "lambda.amazonaws.com", []),
        subnets=[isolated, "subnet-0123456789abcdef0"],
    )
    assert set(codes(refused)) == {
        *("label_refused", "ami_unsupported", "ami_mismatch", "instance_type_unknown", "node_role_untrusted"),
        *("node_role_policy_missing", "subnet_missing", "subnet_no_egress", "endpoint_unreachable_from_nodes"),
    }
    assert all(f"[{code}]" in refused["msg"] for code in codes(refused))


def test_the_nat_address_is_compared_with_the_endpoints_allow_list(tasks, sandbox, cluster):
    gateway = add_nat_gateway(sandbox, sandbox.subnets[0])
    subnet = private_subnet(sandbox, 0, NatGatewayId=gateway.id)
    assert tasks.succeeds(subnets=[subnet], check_mode=True)["findings"] == []

    allowed = ["198.51.100.0/24"]
    sandbox.client("eks").update_cluster_config(name="test", resourcesVpcConfig={"publicAccessCidrs": allowed})
    cluster.wait(lambda: cluster.describe()["resourcesVpcConfig"]["publicAccessCidrs"] == allowed, "the update")
    assert f"leave from {gateway.address}" in tasks.refuses(subnets=[subnet])["msg"]


def test_launch_templates_are_checked_and_their_user_data_is_never_shown(tasks):
    secret = base64.b64encode(b"PASSWORD=hunter2").decode()
    tasks.template({"InstanceType": "t3.small"}, {"ImageId": "ami-11111111", "UserData": secret})
    conflict = tasks.refuses(launch_template={"name": "nodes"}, instance_types=["m5.large"])
    assert codes(conflict) == ["launch_template_conflict"]
    assert "There is no launch template other" in tasks.refuses(launch_template={"name": "other"})["msg"]
    custom = tasks.succeeds(launch_template={"name": "nodes", "version": "$Latest"}, check_mode=True)
    assert warned(custom, "custom_ami_no_bootstrap")
    assert "hunter2" not in str(custom)
    assert secret not in str(custom)


def test_a_label_that_would_break_the_next_node_is_refused_on_update_unless_ignored(tasks, cluster):
    cluster.add_nodegroup("general", 0)
    task = {"labels": {"node-role.kubernetes.io/worker": "true"}, "tags": {"a": "b"}}
    assert codes(tasks.refuses(**task)) == ["label_refused"]
    assert tasks.succeeds(ignore=[{"code": "label_refused"}], **task)["labels"] == task["labels"]


def test_a_role_may_be_given_by_name_and_must_exist(tasks):
    assert "node_role is needed" in tasks.refuses(node_role=None)["msg"]
    assert codes(tasks.refuses(node_role="typo")) == ["node_role_missing"]
    name = tasks.role.rpartition("/")[2]
    assert tasks.succeeds(node_role=name, scaling_config=size(0))["node_role"] == tasks.role
    tasks.leaves_alone(node_role=name)


def test_the_least_permissions_skip_the_checks_and_still_make_an_arm_group(tasks, sandbox, cluster):
    actions = ["eks:DescribeCluster", "eks:DescribeNodegroup", "eks:CreateNodegroup", "iam:PassRole"]
    user = sandbox.add_user("narrow", actions)
    cluster.grant_access(user)
    made = tasks.succeeds(instance_types=["t4g.small"], access_key=user.access_key, secret_key=user.secret_key)
    assert (made["ami_type"], made["nodes"]["ready"]) == ("AL2023_ARM_64_STANDARD", 1)
    skipped = {check["name"]: check["reason"] for check in made["checks"] if check["status"] == "skipped"}
    assert " ".join(sorted(skipped)) == "access_entry free_plan image node_role subnets vcpu_quota vpc_dns zones"
    assert "iam:GetRole" in skipped["node_role"]
