"""A key that the role makes, and rules for the cluster's security group."""

import pytest
import yaml

from tests.support.modules import fails, succeeds

from .support import PLAYBOOK, passed, variables

VPN = {"from": "10.8.0.0/16", "ports": [443], "description": "VPN"}


@pytest.mark.timeout(600)
def test_both_come_with_the_cluster_and_the_key_stays_until_it_is_named(sandbox, playbook, tmp_path):
    sandbox.timing.instant()
    kms = sandbox.client("kms")
    stated = variables(sandbox, eks_storage=False, eks_create_encryption_key=True, eks_security_group_rules=[VPN])
    sandbox.calls.clear()
    predicted = passed(playbook(PLAYBOOK, "--check", vars=stated)).output
    assert "create the KMS key" in predicted and "allowing tcp 443 from 10.8.0.0/16" in predicted
    assert sandbox.calls.writes == []
    passed(playbook(PLAYBOOK, vars=stated))
    arn = kms.describe_key(KeyId="alias/nodeready/ci")["KeyMetadata"]["Arn"]
    assert sandbox.cluster("ci").describe()["encryptionConfig"][0]["provider"]["keyArn"] == arn
    assert passed(playbook(PLAYBOOK, vars=stated)).changed == 0
    unlisted = succeeds("eks_plan", name="ci", security_group_rules=[])["unlisted"]
    assert "Not in eks_security_group_rules: tcp 443 from 10.8.0.0/16" in unlisted
    succeeds("eks_export", cluster_name="ci", dest=str(tmp_path / "ci.yml"))
    assert yaml.safe_load((tmp_path / "ci.yml").read_text())["eks_security_group_rules"] == [VPN]

    absent = {**stated, "eks_state": "absent"}
    deleting = {**absent, "eks_delete_encryption_key": True}
    assert f"delete the KMS key {arn}" in passed(playbook(PLAYBOOK, "--check", vars=deleting)).output
    assert f"The KMS key {arn} stays" in passed(playbook(PLAYBOOK, vars=absent)).output
    assert kms.describe_key(KeyId=arn)["KeyMetadata"]["KeyState"] == "Enabled"
    assert "stays, and is billed" not in passed(playbook(PLAYBOOK, vars=deleting)).output
    assert kms.describe_key(KeyId=arn)["KeyMetadata"]["KeyState"] == "PendingDeletion"


def test_a_cluster_that_has_a_key_gets_no_second_one(sandbox):
    arn = sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    encryption = [{"resources": ["secrets"], "provider": {"keyArn": arn}}]
    sandbox.create_cluster("ci", kubernetes=False, encryptionConfig=encryption)
    assert "which EKS cannot swap" in fails("eks_plan", name="ci", create_encryption_key=True)["msg"]
    assert "keep one" in fails("eks_plan", name="ci", create_encryption_key=True, encryption_key_arn=arn)["msg"]
    planned = succeeds("eks_plan", name="ci", state="absent", confirm_delete="ci", delete_encryption_key=True)
    assert "key" not in planned["steps"] and planned["billed"][-1] == f"The KMS key {arn} stays, and is billed."


def test_a_cluster_without_a_key_is_planned_to_get_it(sandbox):
    sandbox.create_cluster("ci", kubernetes=False)
    planned = succeeds("eks_plan", name="ci", create_encryption_key=True)
    assert planned["changes"] == ["create the KMS key of cluster ci", "cluster ci: encrypting secrets"]
    assert "encryption_key_arn" not in planned["steps"]["cluster"]


def test_a_caller_who_may_not_read_rules_is_told_before_the_cluster_is_made(sandbox):
    sandbox.faults.deny("ec2", "DescribeSecurityGroupRules")
    assert "ec2:DescribeSecurityGroupRules" in fails("eks_plan", name="ci", security_group_rules=[VPN])["msg"]
