"""The price of a version, what blocks an upgrade, and the way back from one."""

from tests.support.modules import fails, succeeds

from ..nodegroup.tasks import codes, warned


def test_extended_support_is_warned_of_before_a_cluster_is_made_and_while_it_is_kept(account, progress):
    new = {"name": "ci", "subnets": account.subnets, "role_arn": account.cluster_role()}
    assert warned(succeeds("eks_plan", version="1.34", **new), "[extended_support]")
    told = []
    account.faults.after_write(lambda call: told.extend(progress), "eks", "CreateCluster")
    succeeds("eks_cluster", version="1.34", **new)
    assert any("2026-12-01" in line and "$0.60" in line for line in told)

    kept = succeeds("eks_cluster", name="ci")
    assert codes(kept, "warning") == ["extended_support"] and warned(kept, "1.35")
    assert succeeds("eks_cluster", name="ci", ignore=["extended_support"])["warnings"] == []
    assert succeeds("eks_cluster", name="ci", version="1.35")["warnings"] == []


def test_a_version_past_all_support_is_not_made_and_is_warned_of(account):
    new = {"subnets": account.subnets, "role_arn": account.cluster_role(), "version": "1.31"}
    assert codes(fails("eks_cluster", name="new", **new)) == ["version_not_offered"]
    account.create_cluster("old", version="1.31")
    assert warned(succeeds("eks_cluster", name="old"), "EKS may upgrade it at any time")


def test_a_caller_who_cannot_ask_is_told_so(account, bare_cluster):
    account.faults.deny("eks", "DescribeClusterVersions")
    assert warned(succeeds("eks_cluster", name="ci"), "The check support was skipped")


def test_an_insight_blocks_an_upgrade_unless_it_is_forced(account, bare_cluster):
    bare_cluster.add_insight("Deprecated APIs removed in v1.34", "1.34", reason="Deprecated API usage detected.")
    bare_cluster.add_insight("Something else", "1.34", status="WARNING")
    bare_cluster.add_insight("A later one", "1.35")
    upgrade = {"name": "ci", "version": "1.34"}
    for module in ("eks_cluster", "eks_plan"):
        refused = fails(module, **upgrade)
        assert codes(refused) == ["upgrade_blocked"] and "Deprecated API usage detected" in refused["msg"]
    assert account.calls.writes == []
    assert succeeds("eks_plan", force_upgrade=True, **upgrade)["steps"]["cluster"]["force"]
    forced = succeeds("eks_cluster", force=True, **upgrade)
    assert forced["version"] == "1.34" and warned(forced, "[upgrade_blocked]")


def test_an_upgrade_is_rolled_back_on_request_with_its_groups_first(account, bare_cluster):
    bare_cluster.add_nodegroup("general")
    cluster, group = {"name": "ci"}, {"cluster_name": "ci", "name": "general"}
    back = {"version": "1.33", "allow_rollback": True}
    assert "rollback_unavailable" in codes(fails("eks_cluster", **cluster, version="1.32", allow_rollback=True))
    succeeds("eks_cluster", version="1.34", **cluster)
    succeeds("eks_nodegroup", version="1.34", **group)

    account.calls.clear()
    for module, target in (("eks_cluster", cluster), ("eks_nodegroup", group), ("eks_plan", cluster)):
        assert "allow_rollback" in fails(module, version="1.33", **target)["msg"]
    assert codes(fails("eks_cluster", **cluster, **back)) == ["nodegroup_version_ahead"]
    assert account.calls.writes == []

    assert succeeds("eks_nodegroup", **group, **back)["version"] == "1.33"
    assert succeeds("eks_cluster", **cluster, **back)["version"] == "1.33"
    assert not succeeds("eks_cluster", **cluster, **back)["changed"]


def test_throttling_does_not_hide_the_price_of_a_new_cluster(account):
    options = {"name": "ci", "version": "1.33", "subnets": account.subnets, "check_mode": True}
    role = succeeds("eks_iam_role", cluster_name="ci", purpose="cluster")["arn"]
    account.faults.throttle("eks", "DescribeClusterVersions", seconds=3)
    assert any("$0.60" in each for each in succeeds("eks_cluster", role_arn=role, **options)["warnings"])
    account.faults.throttle("eks", "DescribeClusterVersions", seconds=3)
    assert succeeds("eks_cluster", name="ci", role_arn=role, subnets=account.subnets)["version"] == "1.35"
