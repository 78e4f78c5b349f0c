"""The KMS key of a cluster's own."""

import json
from pathlib import Path

import pytest

from tests.support.modules import fails, succeeds

MODULE, ALIAS = "eks_kms_key", "alias/nodeready/ci"
POLICY = Path(__file__).resolve().parents[3] / "docs" / "permissions" / "key-policy.json"


def states(sandbox):
    kms = sandbox.client("kms")
    found = [kms.describe_key(KeyId=each["KeyId"])["KeyMetadata"] for each in kms.list_keys()["Keys"]]
    return {each["Arn"]: each["KeyState"] for each in found if each["KeyManager"] == "CUSTOMER"}


def test_a_key_is_made_once_and_waits_thirty_days_for_its_deletion(sandbox):
    caller = sandbox.add_user("dev", json.loads(POLICY.read_text()))
    named = {"cluster_name": "ci", "access_key": caller.access_key, "secret_key": caller.secret_key}
    assert succeeds(MODULE, **named, check_mode=True)["changed"] and not states(sandbox)
    arn, kms = succeeds(MODULE, **named)["arn"], sandbox.client("kms")
    assert kms.describe_key(KeyId=ALIAS)["KeyMetadata"]["Arn"] == arn
    assert kms.get_key_rotation_status(KeyId=arn)["KeyRotationEnabled"]
    assert [succeeds(MODULE, **named, tags={"team": "shop"})["changed"] for _ in range(2)] == [True, False]
    assert [succeeds(MODULE, **named, state="absent")["changed"] for _ in range(2)] == [True, False]
    assert sandbox.calls.named("ScheduleKeyDeletion")[0].params["PendingWindowInDays"] == 30
    successor = succeeds(MODULE, **named)["arn"]
    assert states(sandbox) == {arn: "PendingDeletion", successor: "Enabled"}


@pytest.mark.parametrize("operation", ["CreateKey", "EnableKeyRotation", "CreateAlias"])
def test_neither_a_lost_reply_nor_a_run_that_ends_early_makes_a_second_key(sandbox, operation):
    sandbox.faults.deny("kms", operation, calls=1)
    fails(MODULE, cluster_name="ci")
    sandbox.faults.lose_reply("kms", operation)
    arn = succeeds(MODULE, cluster_name="ci")["arn"]
    assert states(sandbox) == {arn: "Enabled"}
    assert sandbox.client("kms").describe_key(KeyId=ALIAS)["KeyMetadata"]["Arn"] == arn


def test_a_deletion_that_ended_early_is_finished(sandbox):
    arn = succeeds(MODULE, cluster_name="ci")["arn"]
    sandbox.faults.deny("kms", "ScheduleKeyDeletion", calls=1)
    fails(MODULE, cluster_name="ci", state="absent")
    succeeds(MODULE, cluster_name="ci", state="absent")
    assert states(sandbox) == {arn: "PendingDeletion"}


@pytest.mark.parametrize("user", ["cluster", "volume", "snapshot"])
def test_a_key_that_encrypts_something_is_not_deleted(sandbox, user):
    arn, ec2 = succeeds(MODULE, cluster_name="ci")["arn"], sandbox.client("ec2")
    if user == "cluster":
        encryption = [{"resources": ["secrets"], "provider": {"keyArn": arn}}]
        sandbox.create_cluster("other", kubernetes=False, encryptionConfig=encryption)
    else:
        volume = ec2.create_volume(AvailabilityZone=f"{sandbox.region}a", Size=1, Encrypted=True, KmsKeyId=arn)
    if user == "snapshot":
        ec2.create_snapshot(VolumeId=volume["VolumeId"])
        ec2.delete_volume(VolumeId=volume["VolumeId"])
    (finding,) = fails(MODULE, cluster_name="ci", state="absent")["findings"]
    assert (finding["code"], f"the {user} " in finding["message"]) == ("key_in_use", True)
    assert states(sandbox) == {arn: "Enabled"}


def test_a_key_that_is_disabled_or_anothers_is_left_as_it_is(sandbox):
    kms = sandbox.client("kms")
    kms.disable_key(KeyId=succeeds(MODULE, cluster_name="off")["arn"])
    kms.create_alias(AliasName=ALIAS, TargetKeyId=kms.create_key()["KeyMetadata"]["KeyId"])
    sandbox.calls.clear()
    assert "is Disabled" in fails(MODULE, cluster_name="off")["msg"]
    for state in ("present", "absent"):
        assert "did not make" in fails(MODULE, cluster_name="ci", state=state)["msg"]
    assert sandbox.calls.writes == []
    kms.delete_alias(AliasName="alias/nodeready/off")
    assert states(sandbox).keys().isdisjoint([succeeds(MODULE, cluster_name="off")["arn"]])
