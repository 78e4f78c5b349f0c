import pytest

from tests.support.modules import fails, succeeds

EDIT = {"policy": "AmazonEKSEditPolicy", "namespaces": ["shop"]}
VIEW = {"policy": "AmazonEKSViewPolicy"}


@pytest.fixture
def entry(account):
    return {"cluster_name": "ci", "principal_arn": account.add_user("dev").arn}


@pytest.mark.main
def test_an_entry_is_created_changed_and_removed(account, bare_cluster, entry):
    task = {**entry, "kubernetes_groups": ["b", "a"], "access_policies": [EDIT], "tags": {"a": "1"}}
    planned = succeeds("eks_access_entry", check_mode=True, **task)
    assert planned["changed"] and account.calls.writes == []
    account.faults.iam_lag(calls=1)
    assert succeeds("eks_access_entry", **task)["changes"] == planned["changes"]
    assert not succeeds("eks_access_entry", **task)["changed"]

    account.calls.clear()
    account.faults.lose_reply("eks", "DisassociateAccessPolicy")
    changed = succeeds("eks_access_entry", access_policies=[VIEW], username="dev", tags={}, **entry)
    assert list(dict.fromkeys(account.calls.writes.operations)) == [
        "AssociateAccessPolicy",
        "UpdateAccessEntry",
        "DisassociateAccessPolicy",
        "UntagResource",
    ]
    read = succeeds("eks_access_entry", **entry)
    assert (read["kubernetes_groups"], read["username"], read["tags"]) == (["a", "b"], "dev", {})
    assert read["access_policies"] == changed["access_policies"]

    assert succeeds("eks_access_entry", state="absent", **entry)["diff"]["before"]["username"] == "dev"
    assert not succeeds("eks_access_entry", state="absent", **entry)["changed"]


def test_a_mistyped_policy_leaves_no_half_made_entry(account, bare_cluster, entry):
    refused = fails("eks_access_entry", access_policies=[VIEW, {"policy": "AmazonEKSReadPolicy"}], **entry)
    assert "no access policy AmazonEKSReadPolicy" in refused["msg"]
    assert account.calls.writes == []


def test_the_authentication_mode_is_not_switched_for_an_entry(account, entry):
    account.create_cluster("ci", accessConfig={"authenticationMode": "CONFIG_MAP"})
    assert "authentication_mode is CONFIG_MAP" in fails("eks_access_entry", **entry)["msg"]
    assert not succeeds("eks_access_entry", state="absent", **entry)["changed"]
    assert account.calls.writes == []
