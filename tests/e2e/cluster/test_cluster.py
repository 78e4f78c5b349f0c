from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._aws import writes
from tests.sandbox import wait_until
from tests.support.modules import fails, succeeds


@pytest.fixture
def new(account):
    return {"name": "ci", "role_arn": account.cluster_role(), "subnets": account.subnets}


def add_subnet(account, cidr, zone, vpc=None):
    ec2 = account.client("ec2")
    return ec2.create_subnet(VpcId=vpc or account.vpc_id, CidrBlock=cidr, AvailabilityZone=zone)["Subnet"]["SubnetId"]


@pytest.mark.main
def test_a_cluster_is_created_once_and_deleted_once(account, new):
    assert succeeds("eks_cluster", check_mode=True, **new)["changed"]
    assert account.calls.writes == []

    created = succeeds("eks_cluster", tags={"costCentre": 7}, **new)
    assert (created["changed"], created["status"], created["tags"]) == (True, "ACTIVE", {"costCentre": "7"})
    assert created["access_config"]["authentication_mode"] == "API_AND_CONFIG_MAP"
    assert created["endpoint"] and created["certificate_authority"]["data"] and created["created_at"]
    assert not succeeds("eks_cluster", **{**new, "subnets": account.subnets[::-1]})["changed"]
    assert [found["arn"] for found in succeeds("eks_cluster_info")["clusters"]] == [created["arn"]]

    assert succeeds("eks_cluster", check_mode=True, name="ci", state="absent")["changed"]
    assert succeeds("eks_cluster", name="ci", state="absent")["changed"]
    assert succeeds("eks_cluster_info", name="ci")["clusters"] == []
    assert not succeeds("eks_cluster", name="ci", state="absent")["changed"]
    assert account.calls.writes.operations == ["CreateCluster", "DeleteCluster"]


def test_every_setting_converges_one_update_at_a_time_as_check_mode_said(account, new):
    account.create_cluster("ci", version="1.33", accessConfig={"authenticationMode": "CONFIG_MAP"}, tags={"old": "1"})
    assert not succeeds("eks_cluster", **new)["changed"], "the authentication mode is not switched unasked"
    group = account.client("ec2").create_security_group(GroupName="api", Description="api", VpcId=account.vpc_id)
    task = {
        "name": "ci",
        "version": "1.34",
        "subnets": [*account.subnets, add_subnet(account, "10.0.64.0/24", "us-east-2a")],
        "security_groups": ["api", account.security_group],
        "endpoint_private_access": True,
        "public_access_cidrs": ["203.0.113.0/24"],
        "logging": ["audit"],
        "authentication_mode": "API",
        "encryption_key_arn": account.client("kms").create_key()["KeyMetadata"]["Arn"],
        "deletion_protection": True,
        "auto_mode": True,
        "auto_mode_node_role_arn": account.node_role(),
        "tags": {"new": "2"},
        "purge_tags": True,
    }
    account.calls.clear()
    planned = succeeds("eks_cluster", check_mode=True, **task)
    assert account.calls.writes == []

    done = succeeds("eks_cluster", **task)
    assert (done["changes"], done["diff"]) == (planned["changes"], planned["diff"])
    assert [call.status for call in account.calls.writes] == [200] * 12
    assert (done["version"], done["tags"], done["compute_config"]["enabled"]) == ("1.34", {"new": "2"}, True)
    assert group["GroupId"] in done["resources_vpc_config"]["security_group_ids"]
    assert not succeeds("eks_cluster", **task)["changed"]

    undone = succeeds("eks_cluster", name="ci", auto_mode=False, logging=[], endpoint_public_access=False)
    assert undone["changes"] == ["changing endpoint access", "changing logging", "turning Auto Mode off"]


def test_a_refused_change_stops_the_allowed_ones_too(account, bare_cluster):
    elsewhere = account.client("ec2").create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    foreign = [add_subnet(account, f"10.9.{n}.0/24", f"us-east-2{zone}", elsewhere) for n, zone in enumerate("ab")]
    one_zone = [add_subnet(account, f"10.0.{n}.0/24", "us-east-2a") for n in (64, 65)]
    account.calls.clear()
    for options, cause in [
        ({"version": "1.35"}, "one minor version at a time"),
        ({"role_arn": account.node_role()}, "cannot change it"),
        ({"subnets": foreign}, "stays in one VPC"),
        ({"subnets": one_zone}, "all are in us-east-2a"),
        ({"subnets": [account.subnets[0], "subnet-0123"]}, "no subnet subnet-0123"),
        ({"security_groups": ["typo"]}, "no security group with the name or id typo"),
    ]:
        assert cause in fails("eks_cluster", name="ci", logging=["api"], tags={"a": "b"}, **options)["msg"]
    assert account.calls.writes == []


def test_a_failed_cluster_fails_every_run_at_once_and_can_be_deleted(account, new):
    account.faults.fail_next_cluster(message="No capacity in us-east-2b.")
    first, second = fails("eks_cluster", **new), fails("eks_cluster", wait=False, **new)
    assert "is FAILED" in first["msg"] and "No capacity in us-east-2b." in first["msg"]
    assert (first["changed"], second["changed"], second["msg"]) == (True, False, first["msg"])
    assert succeeds("eks_cluster", name="ci", state="absent")["changed"]


def test_a_failed_upgrade_is_reported_although_the_cluster_is_active_again(account, bare_cluster):
    account.faults.fail_next_update(code="InsufficientFreeAddresses", message="Subnet is full.")
    assert "InsufficientFreeAddresses: Subnet is full." in fails("eks_cluster", name="ci", version="1.34")["msg"]


def test_iam_lag_is_waited_out_but_not_for_ever(account, new, monkeypatch):
    lag = account.faults.iam_lag(calls=2)
    assert succeeds("eks_cluster", **new)["status"] == "ACTIVE"
    assert lag.hits == 2
    monkeypatch.setattr(writes, "IAM_LAG_SECONDS", 0.3)
    wrong = {**new, "name": "other", "role_arn": new["role_arn"] + "-typo"}
    assert "so check the role" in fails("eks_cluster", **wrong)["msg"]


def test_two_runs_at_once_and_a_lost_reply_make_one_cluster(account, new):
    account.faults.lose_reply("eks", "CreateCluster")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda dummy: succeeds("eks_cluster", **new), range(2)))
    assert [result["status"] for result in results] == ["ACTIVE", "ACTIVE"]
    assert any(result["changed"] for result in results)
    assert len(succeeds("eks_cluster_info")["clusters"]) == 1


def test_an_update_in_flight_is_joined_even_while_the_cluster_reads_active(account, bare_cluster):
    account.timing.update = account.timing.status_lag = 600
    assert succeeds("eks_cluster", name="ci", version="1.34", wait=False)["changed"]
    with ThreadPoolExecutor(1) as pool:
        joining = pool.submit(succeeds, "eks_cluster", name="ci", version="1.34", logging=["api"], wait_timeout=120)
        wait_until(lambda: len(account.calls.named("UpdateClusterVersion")) > 1)
        account.timing.update = account.timing.status_lag = 0
        assert joining.result()["version"] == "1.34"
    applied = [call.operation for call in account.calls.writes if call.status == 200]
    assert applied == ["UpdateClusterVersion", "UpdateClusterConfig"]


def test_a_timeout_says_what_was_last_seen_and_the_next_run_carries_on(account, new):
    account.timing.create = 600
    timed_out = fails("eks_cluster", wait_timeout=0, **new)
    assert timed_out["changed"] and "Last seen: cluster ci: CREATING" in timed_out["msg"]
    account.timing.create = 0
    resumed = succeeds("eks_cluster", **new)
    assert (resumed["changed"], resumed["status"]) == (False, "ACTIVE")


def test_a_deletion_in_flight_is_awaited_before_creating_anew(account, bare_cluster, new):
    account.timing.delete = 0.5
    succeeds("eks_cluster", name="ci", state="absent", wait=False)
    assert succeeds("eks_cluster", **new)["version"] == "1.35"


def test_nothing_in_the_way_of_a_deletion_is_removed_unasked(account):
    cluster = account.create_cluster("ci", deletionProtection=True)
    cluster.add_nodegroup("general")
    eks = account.client("eks")
    absent = {"name": "ci", "state": "absent"}
    assert "has deletion protection" in fails("eks_cluster", **absent)["msg"]
    assert "node group general" in fails("eks_cluster", deletion_protection=False, **absent)["msg"]
    assert account.calls.writes == []

    eks.delete_nodegroup(clusterName="ci", nodegroupName="general")
    eks.create_fargate_profile(
        clusterName="ci",
        fargateProfileName="batch",
        podExecutionRoleArn=account.role("fargate", "eks-fargate-pods.amazonaws.com"),
        selectors=[{"namespace": "batch"}],
    )
    assert "Fargate profile batch" in fails("eks_cluster", deletion_protection=False, **absent)["msg"]
    assert cluster.describe()["deletionProtection"]
    succeeds("eks_cluster", deletion_protection=False, delete_fargate_profiles=True, **absent)
    assert eks.list_clusters()["clusters"] == []
