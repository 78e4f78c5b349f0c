import pytest

from tests.support.modules import fails, run_module, succeeds

GROUP = "/aws/eks/ci/cluster"


@pytest.fixture
def new(account):
    logs = {"logging": ["audit"], "log_retention_days": 30, "tags": {"team": "a"}}
    return {"name": "ci", "role_arn": account.cluster_role(), "subnets": account.subnets, **logs}


def groups(account):
    """The retention and tags of each group, by name."""
    logs = account.client("logs")
    return {
        each["logGroupName"]: (each.get("retentionInDays"), logs.list_tags_for_resource(resourceArn=arn)["tags"])
        for each in logs.describe_log_groups()["logGroups"]
        for arn in [each["logGroupArn"]]
    }


def test_the_group_is_made_before_the_cluster_and_follows_the_task(account, new):
    account.client("logs").create_log_group(logGroupName=f"{GROUP}-copy")
    account.calls.clear()
    planned, made = succeeds("eks_cluster", check_mode=True, **new), succeeds("eks_cluster", **new)
    assert (
        planned["changes"]
        == made["changes"]
        == [f"creating the log group {GROUP}", "keeping logs for 30 days", "creating"]
    )
    assert (planned["name"], planned["diff"]["after"]["log_retention_days"]) == ("ci", 30)
    assert groups(account) == {GROUP: (30, {"team": "a"}), f"{GROUP}-copy": (None, {})}
    assert not succeeds("eks_cluster", **new)["changed"]
    assert account.calls.writes.operations == ["CreateLogGroup", "PutRetentionPolicy", "CreateCluster"]

    succeeds("eks_cluster", name="ci", log_retention_days=0, tags={"cost": "7"}, purge_tags=True)
    assert groups(account)[GROUP] == (None, {"team": "a", "cost": "7"})
    assert not succeeds("eks_cluster", name="ci", log_retention_days=0)["changed"]


def test_without_the_option_eks_makes_the_group_and_cloudwatch_is_not_asked(account, new):
    succeeds("eks_cluster", **{**new, "log_retention_days": None})
    assert [call for call in account.calls if call.service == "logs"] == []
    assert groups(account) == {GROUP: (None, {})}

    account.log_group(GROUP).update(storedBytes=9, creationTime=0)
    refused = fails("eks_cluster", **new)
    assert "[log_events_expire]" in refused["msg"] and groups(account) == {GROUP: (None, {})}
    succeeds("eks_cluster", ignore=["log_events_expire"], **new)
    assert groups(account) == {GROUP: (30, {"team": "a"})}


def test_an_accounts_retention_policy_is_named_and_not_fought(account, new):
    succeeds("eks_cluster", **new)
    account.log_group(GROUP).update(retentionPolicyName="all-logs", retentionInDays=7)
    result = succeeds("eks_cluster", **new)
    assert not result["changed"]
    assert f"policy all-logs keeps {GROUP} for 7 days" in "".join(result["warnings"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"log_retention_days": 45}, "takes only 1, 3, 5, 7, 14, 30, 60"),
        ({"tags": {"team": "a&b"}}, "cannot have the tag team"),
        ({"version": "1.99"}, "version_not_offered"),
    ],
)
def test_a_refusal_comes_before_the_group_is_made(account, new, options, cause):
    assert cause in fails("eks_cluster", **{**new, **options})["msg"]
    assert account.calls.writes == []


@pytest.mark.parametrize("operation", ["CreateLogGroup", "PutRetentionPolicy", "DeleteLogGroup"])
def test_a_lost_reply_is_not_sent_again(account, new, operation):
    lost = account.faults.lose_reply("logs", operation)
    assert succeeds("eks_cluster", **new)["changed"]
    assert groups(account) == {GROUP: (30, {"team": "a"})}
    assert len(succeeds("eks_cluster", name="ci", state="absent", delete_log_group=True)["changes"]) == 2
    assert (lost.hits, len(account.calls.named(operation)), groups(account)) == (1, 1, {})


def list_it_after_a_refusal(account):
    if account.calls.named("CreateLogGroup"):
        account.log_group(GROUP).clear()


def test_a_group_that_eks_makes_meanwhile_is_taken_over(account, new):
    succeeds("eks_cluster", **{**new, "log_retention_days": None})
    account.log_group(GROUP).update(logGroupName="not listed yet")
    account.faults.error("logs", "DescribeLogGroups", "none", when=lambda: list_it_after_a_refusal(account))
    succeeds("eks_cluster", **new, wait_timeout=20)
    assert [call.status for call in account.calls.named("CreateLogGroup")] == [400]
    assert groups(account) == {GROUP: (30, {"team": "a"})}


@pytest.mark.parametrize("operation", ["PutRetentionPolicy", "CreateCluster"])
def test_a_run_that_stopped_before_a_write_is_finished_by_the_next(account, new, operation):
    account.faults.deny(None, operation, calls=1)
    stopped = fails("eks_cluster", **new)
    assert stopped["changed"] and operation in stopped["msg"]
    succeeds("eks_cluster", **new)
    done = [call.operation for call in account.calls.writes if call.status == 200]
    assert done == ["CreateLogGroup", "PutRetentionPolicy", "CreateCluster"]


def test_logs_outlive_their_cluster_until_their_deletion_is_asked_for(account, new):
    succeeds("eks_cluster", **new)
    (warning,) = succeeds("eks_cluster", name="ci", state="absent")["warnings"]
    assert f"{GROUP} stays, and keeps its events for 30 days" in warning
    task = {"name": "ci", "state": "absent", "delete_log_group": True}
    assert succeeds("eks_cluster", check_mode=True, **task)["changes"] == [f"deleting the log group {GROUP}"]
    assert GROUP in groups(account)
    assert succeeds("eks_cluster", **task)["diff"]["before"] == {"log_group": GROUP}
    again = succeeds("eks_cluster", **task)
    assert (again["changed"], again["warnings"], groups(account)) == (False, [], {})


def test_the_group_goes_only_once_the_cluster_can_no_longer_make_it_again(account, new):
    succeeds("eks_cluster", **new)
    account.timing.delete = 0.5
    succeeds("eks_cluster", name="ci", state="absent", delete_log_group=True, wait=False)
    assert (succeeds("eks_cluster_info")["clusters"], groups(account)) == ([], {})


def test_a_protected_group_stops_the_deletion_before_the_cluster_goes(account):
    account.client("logs").create_log_group(logGroupName=GROUP, deletionProtectionEnabled=True)
    account.create_cluster("ci")
    account.calls.clear()
    assert "has deletion protection" in fails("eks_cluster", name="ci", state="absent", delete_log_group=True)["msg"]
    assert account.calls.writes == []


@pytest.mark.parametrize(("denied", "cluster_gone"), [("DescribeLogGroups", False), ("DeleteLogGroup", True)])
def test_a_denied_deletion_fails_and_says_what_was_done(account, new, denied, cluster_gone):
    succeeds("eks_cluster", **new)
    account.faults.deny("logs", denied)
    result = fails("eks_cluster", name="ci", state="absent", delete_log_group=True)
    assert f"logs:{denied}" in result["msg"]
    assert result["changed"] == cluster_gone == (succeeds("eks_cluster_info")["clusters"] == [])


def test_a_caller_without_rights_on_logs_still_deletes_its_cluster(account, bare_cluster):
    account.faults.deny("logs")
    result = run_module("eks_cluster", name="ci", state="absent")
    assert (result["failed"], result["changed"]) == (False, True)
    assert f"{GROUP}, which would stay, was skipped" in result["warnings"][0]
