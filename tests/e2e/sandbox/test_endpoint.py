"""The AWS endpoint: credentials, permissions, the record of calls, and faults."""

import os
import re
import subprocess
import sys

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ConnectionClosedError, ReadTimeoutError

from .helpers import ROOT, refused

ONE_TRY = Config(retries={"total_max_attempts": 1}, read_timeout=0.3)


def test_calls_are_recorded_with_their_parameters_and_reset_empties_the_account(sandbox):
    role, subnets = sandbox.node_role(), sandbox.subnets
    filters = [{"Name": "vpc-id", "Values": [sandbox.vpc_id]}]
    sandbox.client("ec2").describe_subnets(SubnetIds=subnets, Filters=filters)
    sandbox.client("iam").tag_role(RoleName="sandbox-node", Tags=[{"Key": "a", "Value": "b"}])

    assert sandbox.calls[0].params == {"SubnetIds": subnets, "Filters": filters}
    assert sandbox.calls.writes.operations == ["TagRole"]
    assert sandbox.calls[1].params["Tags"] == [{"Key": "a", "Value": "b"}]

    sandbox.reset()
    assert sandbox.calls == []
    assert sandbox.client("iam").list_roles()["Roles"] == []
    assert sandbox.node_role() == role


@pytest.mark.parametrize(
    ("service", "method", "denied", "throttled"),
    [
        ("eks", "list_clusters", "AccessDeniedException", "ThrottlingException"),
        ("ec2", "describe_vpcs", "UnauthorizedOperation", "RequestLimitExceeded"),
        ("autoscaling", "describe_scaling_activities", "AccessDenied", "Throttling"),
    ],
)
def test_errors_come_in_each_protocols_words(sandbox, service, method, denied, throttled):
    user = sandbox.add_user("limited", ["iam:List*"])
    assert sandbox.client("iam", user).list_roles()["Roles"] == []
    with refused(denied, f"User: {user.arn} is not authorized to perform: {service}:"):
        getattr(sandbox.client(service, user), method)()

    sandbox.faults.throttle(service, calls=1)
    with refused(throttled):
        getattr(sandbox.client(service), method)()
    getattr(sandbox.client(service), method)()


def test_the_environment_leads_here_and_keys_are_checked(sandbox):
    session = boto3.Session()
    assert session.client("sts").get_caller_identity()["Arn"] == sandbox.owner.arn
    with refused("InvalidClientTokenId"):
        session.client("sts", aws_access_key_id="dummy", aws_secret_access_key="dummy").get_caller_identity()
    with refused("InvalidSignatureException"):
        session.client("eks", aws_access_key_id=sandbox.owner.access_key, aws_secret_access_key="typo").list_clusters()

    sandbox.faults.silence("sts")
    with pytest.raises(ReadTimeoutError):
        session.client("sts", config=ONE_TRY).get_caller_identity()


def test_an_assumed_role_has_the_roles_rights(sandbox):
    role = sandbox.node_role()
    keys = sandbox.client("sts").assume_role(RoleArn=role, RoleSessionName="ci")["Credentials"]
    eks = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]).client("eks")

    with refused("ResourceNotFoundException"):
        eks.describe_cluster(name="absent")
    with refused("AccessDeniedException", "assumed-role/sandbox-node/ci"):
        eks.delete_cluster(name="absent")


def test_a_create_whose_reply_is_lost_can_be_repeated_with_its_token(sandbox, eks):
    sandbox.kubernetes = False
    request = {"name": "a", "roleArn": sandbox.cluster_role(), "resourcesVpcConfig": {"subnetIds": sandbox.subnets}}
    written = []
    sandbox.faults.iam_lag(calls=1)
    with refused("InvalidParameterException", "does not exist"):
        eks.create_cluster(**request)
    sandbox.faults.after_write(written.append, calls=1)
    sandbox.faults.lose_reply("eks", "CreateCluster")

    with pytest.raises(ConnectionClosedError):
        eks.create_cluster(**request, clientRequestToken="once")

    assert [call.params["name"] for call in written] == ["a"]
    assert eks.create_cluster(**request, clientRequestToken="once")["cluster"]["name"] == "a"
    with refused("ResourceInUseException"):
        eks.create_cluster(**request)


def test_lists_can_come_in_small_and_empty_pages(sandbox, eks):
    for name in "ab":
        sandbox.create_cluster(name, kubernetes=False)
    sandbox.faults.small_pages(empty=True)

    assert [page["clusters"] for page in eks.get_paginator("list_clusters").paginate()] == [[], ["a"], [], ["b"]]
    assert sandbox.client("eks", region="eu-west-1").list_clusters()["clusters"] == []


def test_an_eksctl_stack_can_have_any_status(sandbox):
    name = sandbox.add_eksctl_stack("ci", "general", "ROLLBACK_COMPLETE", reason="No capacity")

    stacks = sandbox.client("cloudformation")
    [stack] = stacks.describe_stacks(StackName="eksctl-ci-nodegroup-general")["Stacks"]
    assert stack["StackStatus"] == "ROLLBACK_COMPLETE"
    assert {"Key": "alpha.eksctl.io/nodegroup-name", "Value": "general"} in stack["Tags"]
    events = stacks.describe_stack_events(StackName=name)["StackEvents"]
    assert [event["ResourceStatusReason"] for event in events if event["ResourceStatus"] == "CREATE_FAILED"] == [
        "No capacity"
    ]


def test_the_users_profile_does_not_reach_the_sandbox():
    script = 'echo "$NODEREADY_SUBNETS ${AWS_PROFILE-unset}"; exit 7'
    command = [sys.executable, "-m", "tests.sandbox", "--", "sh", "-c", script]

    result = subprocess.run(
        command, cwd=ROOT, env={**os.environ, "AWS_PROFILE": "absent"}, capture_output=True, text=True
    )

    assert result.returncode == 7, result.stderr
    assert re.fullmatch(r"subnet-\w+,subnet-\w+ unset\n", result.stdout)
