import json

import pytest

from tests.support.modules import fails, succeeds

NODE = {"cluster_name": "ci", "purpose": "node"}
NAME = "eks-ci-us-east-2-node"
DOCUMENT = json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]})


@pytest.mark.main
def test_a_role_is_born_tagged_and_bounded_and_deleted_with_all_that_was_added(account):
    iam = account.client("iam")
    boundary = iam.create_policy(PolicyName="boundary", PolicyDocument=DOCUMENT)["Policy"]["Arn"]
    task = {**NODE, "permissions_boundary": boundary, "path": "platform", "tags": {"team": "a"}}
    account.calls.clear()
    planned = succeeds("eks_iam_role", check_mode=True, **task)
    assert account.calls.writes == []

    assert succeeds("eks_iam_role", **task) == planned
    assert account.calls.writes.operations == ["CreateRole", *["AttachRolePolicy"] * 3]
    role = iam.get_role(RoleName=NAME)["Role"]
    assert (role["Arn"], role["PermissionsBoundary"]["PermissionsBoundaryArn"]) == (planned["arn"], boundary)
    assert succeeds("eks_iam_role", **task)["changes"] == []

    iam.put_role_policy(RoleName=NAME, PolicyName="extra", PolicyDocument=DOCUMENT)
    assert succeeds("eks_iam_role", state="absent", **NODE)["changed"]
    assert not succeeds("eks_iam_role", state="absent", **NODE)["changed"]
    assert iam.list_roles()["Roles"] == []


def test_a_role_of_its_own_is_brought_up_to_date(account):
    boundary = account.client("iam").create_policy(PolicyName="boundary", PolicyDocument=DOCUMENT)["Policy"]["Arn"]
    succeeds("eks_iam_role", cluster_name="ci", purpose="cluster")
    task = {"cluster_name": "ci", "purpose": "cluster", "auto_mode": True, "permissions_boundary": boundary}
    changed = succeeds("eks_iam_role", tags={"a": "b"}, **task)
    again = succeeds("eks_iam_role", **task)
    assert changed["changes"][:3] == ["setting the boundary", "extending the trust policy", "changing tags"]
    assert (again["changed"], len(again["policies"]), again["tags"]["a"]) == (False, 5, "b")


def test_a_role_that_it_did_not_make_is_never_written_to(account):
    arn = account.role(NAME, "ec2.amazonaws.com")
    assert "was not made by nodeready.aws" in fails("eks_iam_role", **NODE)["msg"]
    named = succeeds("eks_iam_role", name=NAME, tags={"a": "b"}, **NODE)
    assert (named["arn"], named["owned"], named["changed"]) == (arn, False, False)
    assert "AmazonEKSWorkerNodePolicy" in named["warnings"][0]
    assert "left alone" in succeeds("eks_iam_role", state="absent", **NODE)["warnings"][0]
    assert account.calls.writes == []


def test_lost_replies_do_no_harm(account):
    account.faults.lose_reply("iam", "CreateRole")
    created = succeeds("eks_iam_role", **NODE)
    assert created["changed"] and len(succeeds("eks_iam_role", check_mode=True, **NODE)["changes"]) == 0
    account.faults.lose_reply("iam", "DetachRolePolicy")
    account.faults.lose_reply("iam", "DeleteRole")
    assert succeeds("eks_iam_role", state="absent", **NODE)["changed"]
    assert account.client("iam").list_roles()["Roles"] == []


def test_what_iam_would_refuse_is_refused_together_before_the_role_is_made(account):
    task = {
        **NODE,
        "permissions_boundary": f"arn:aws:iam::{account.account_id}:policy/absent",
        "extra_policies": ["AmazonSSMManagedInstanceCor", "arn:aws:iam::999999999999:policy/theirs", "arn:nonsense"],
        "tags": {"owners": "a,b", "Team": "a", "team": "b"},
        "path": "my team",
    }
    for check_mode in (True, False):
        refused = fails("eks_iam_role", check_mode=check_mode, **task)
        assert [finding["code"] for finding in refused["findings"]] == ["policy_missing"] * 4
        assert all(
            cause in refused["msg"] for cause in ("'owners' holds ','", "differ only in case", "not an IAM path")
        )
    assert "51 tags" in fails("eks_iam_role", tags={f"k{n}": "" for n in range(49)}, **NODE)["msg"]
    assert account.calls.writes == []


def test_a_missing_policy_stops_the_other_changes_of_a_role(account):
    succeeds("eks_iam_role", **NODE)
    account.calls.clear()
    assert (
        "policy/Typo does not exist" in fails("eks_iam_role", extra_policies=["Typo"], tags={"a": "b"}, **NODE)["msg"]
    )
    assert account.calls.writes == []


def test_policies_are_looked_up_only_when_new_and_only_if_allowed(account):
    task = {**NODE, "extra_policies": ["AmazonSSMManagedInstanceCore"]}
    account.faults.deny("iam", "GetPolicy")
    made = succeeds("eks_iam_role", **task)
    assert len(made["policies"]) == 4 and "was skipped. iam:GetPolicy" in made["warnings"][0]
    account.calls.clear()
    assert succeeds("eks_iam_role", **task)["warnings"] == []
    assert account.calls.operations == ["GetCallerIdentity", "GetRole", "ListAttachedRolePolicies"]


def test_the_region_decides_the_partition(account):
    planned = succeeds("eks_iam_role", check_mode=True, region="cn-north-1", **NODE)
    assert planned["arn"] == "arn:aws-cn:iam::123456789012:role/eks-ci-cn-north-1-node"
    assert all(policy.startswith("arn:aws-cn:") for policy in planned["policies"])
