"""What the role adds to its steps: shared tags and defaults, rights for nodes, step tags and the summary."""

import base64
import json

import pytest

from tests.support.modules import fails, succeeds

from .support import NOTHING, PLAYBOOK, leftovers, passed, variables

OWNED = {"nodeready.aws/created-by": "role"}
READ_S3 = {"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}


def policies(sandbox, role_arn):
    listed = sandbox.client("iam").list_attached_role_policies(RoleName=role_arn.rpartition("/")[2])
    return {policy["PolicyName"] for policy in listed["AttachedPolicies"]}


def template_of(sandbox, group):
    used = group["launchTemplate"]
    found = sandbox.client("ec2").describe_launch_template_versions(
        LaunchTemplateId=used["id"], Versions=[used["version"]]
    )
    return found["LaunchTemplateVersions"][0]["LaunchTemplateData"]


@pytest.mark.timeout(600)
def test_defaults_rights_and_user_data_reach_the_groups_and_tags_choose_steps(sandbox, playbook):
    stated = variables(
        sandbox,
        eks_storage=False,
        eks_node_policies="AmazonSSMManagedInstanceCore",
        eks_nodegroup_defaults={"root_volume": {"size": 80}, "user_data": "#!/bin/sh\nlogin hunter2 {{ '{{' }} 7*7 }}"},
        eks_nodegroups=["web", {"name": "data", "iam": {"inline_policy": READ_S3, "presets": ["external_dns"]}}],
    )
    refused = playbook(PLAYBOOK, "--tags", "eks_nodegroups", vars=stated)
    assert "The tags leave out eks_cluster" in refused.output and sandbox.calls.writes == []

    output = passed(playbook(PLAYBOOK, "-vvv", "--diff", vars=stated)).output
    assert "hunter2" not in output
    cluster = sandbox.cluster("ci")
    for line in (
        f"Cluster ci in us-east-2 of account 123456789012: Kubernetes {cluster.describe()['version']}",
        "/.kube/eks-ci",
        "Verified: ",
    ):
        assert line in output.rpartition("Sum up")[2]
    assert f"Nodes: {len(cluster.nodes())} of {len(cluster.nodes())} Ready" in output
    web, data = cluster.nodegroup("web"), cluster.nodegroup("data")
    assert web["nodeRole"] != data["nodeRole"]
    for group in (web, data):
        template = template_of(sandbox, group)
        assert b"login hunter2 {{ 7*7 }}" in base64.b64decode(template["UserData"])
        disk = template["BlockDeviceMappings"][0]["Ebs"]
        assert (disk["VolumeSize"], disk["VolumeType"], disk["Encrypted"]) == (80, "gp3", True)
        assert "AmazonSSMManagedInstanceCore" in policies(sandbox, group["nodeRole"])
    name = data["nodeRole"].rpartition("/")[2]
    iam = sandbox.client("iam")
    inline = [
        iam.get_role_policy(RoleName=name, PolicyName=each)
        for each in iam.list_role_policies(RoleName=name)["PolicyNames"]
    ]
    assert "s3:GetObject" in json.dumps(inline, default=str) and "route53:" in json.dumps(inline, default=str)

    sandbox.calls.clear()
    more = {**stated, "eks_addons": ["eks-pod-identity-agent"], "eks_nodegroups": ["web", "data", "extra"]}
    output = passed(playbook(PLAYBOOK, "--tags", "eks_addons", vars=more)).output
    assert sandbox.calls.writes.operations == ["CreateAddon"] and "the gate did not run" in output

    sandbox.calls.clear()
    assert "Check all" not in passed(playbook(PLAYBOOK, "--tags", "eks_of_my_own", vars=more)).output
    teardown = {**stated, "eks_state": "absent"}
    assert "A teardown has no steps" in playbook(PLAYBOOK, "--skip-tags", "eks_network", vars=teardown).output
    assert sandbox.calls.writes == []
    passed(playbook(PLAYBOOK, vars=teardown))
    assert leftovers(sandbox) == NOTHING


def test_an_existing_group_is_not_touched_by_the_new_defaults(sandbox):
    sandbox.kubernetes = False
    sandbox.create_cluster("ci", tags=OWNED).add_nodegroup("general")
    planned = succeeds("eks_plan", name="ci", storage=False)
    assert [line for line in planned["changes"] if line.startswith("general")] == []
    sandbox.calls.clear()
    assert not succeeds("eks_nodegroups", cluster_name="ci", **{**planned["steps"]["nodegroups"], "wait": False})[
        "changed"
    ]
    assert sandbox.calls.writes == []


def test_a_group_with_someone_elses_role_keeps_it_and_the_rights_that_go_nowhere_are_named(sandbox):
    sandbox.kubernetes = False
    sandbox.create_cluster("ci").add_nodegroup("old")
    groups = [{"name": "old", "iam": {"policies": ["AmazonSSMManagedInstanceCore"]}}]
    planned = succeeds("eks_plan", name="ci", nodegroups=groups, node_policies=["AmazonSSMManagedInstanceCore"])
    warnings = " ".join(planned["warnings"])
    assert planned["changes"] == [] and "its iam option is not applied" in warnings
    assert "eks_node_policies has no effect" in warnings


def test_a_misspelt_node_policy_is_refused_before_any_write(sandbox):
    refused = fails("eks_plan", name="ci", subnets=sandbox.subnets, node_policies=["AmazonSSMManagedInstance"])
    assert "AmazonSSMManagedInstance" in refused["msg"]


def test_a_tag_of_the_users_own_runs_the_whole_role(sandbox, playbook):
    role, hosts = {"name": "nodeready.aws.eks"}, {"hosts": "localhost", "gather_facts": False}
    ways = [
        {"roles": [{"role": "nodeready.aws.eks", "tags": ["infra"]}]},
        {"tasks": [{"ansible.builtin.include_role": {**role, "apply": {"tags": ["infra"]}}, "tags": ["infra"]}]},
        {"tasks": [{"ansible.builtin.import_role": role, "tags": ["infra"]}]},
    ]
    plays = [{**hosts, **way} for way in ways]
    for chosen in ("infra", "infra,eks_gate"):
        output = passed(playbook(plays, "--check", "--tags", chosen, vars=variables(sandbox))).output
        assert output.count("general: create node group general") == output.count("Converge the node groups") == 3


def test_user_data_of_a_wrong_shape_or_spelling_stays_out_of_the_log(sandbox, playbook):
    groups = [{"name": "a", "user_data": ["#!/bin/sh", "login hunter2"]}, {"name": "b", "userdata": "login hunter2"}]
    stated = variables(sandbox, eks_nodegroups=groups, eks_pod_identities=["karpenter", "external-dsn"])
    result = playbook(PLAYBOOK, "-vvv", vars=stated)
    assert "Did you mean user_data?" in result.output and "Did you mean external_dns?" in result.output
    assert "hunter2" not in result.output
