import pytest

from tests.sandbox import wait_until
from tests.support.modules import fails, succeeds

from .predicting import codes

ADMIN = [{"policy": "AmazonEKSClusterAdminPolicy"}]


@pytest.fixture
def new(account):
    return {"name": "ci", "version": "1.35", "role_arn": account.cluster_role(), "subnets": account.subnets}


def make_dual_stack(account):
    ec2 = account.client("ec2")
    ec2.associate_vpc_cidr_block(VpcId=account.vpc_id, AmazonProvidedIpv6CidrBlock=True)

    def associated():
        (link,) = ec2.describe_vpcs(VpcIds=[account.vpc_id])["Vpcs"][0]["Ipv6CidrBlockAssociationSet"]
        return link["Ipv6CidrBlockState"]["State"] == "associated" and link["Ipv6CidrBlock"]

    stem = wait_until(associated).removesuffix("00::/56")
    for number, subnet in enumerate(account.subnets):
        ec2.associate_subnet_cidr_block(SubnetId=subnet, Ipv6CidrBlock=f"{stem}0{number}::/64")


def test_support_zonal_shift_and_tier_are_set_at_creation_and_changed_later(account, new):
    settings = {"support_type": "STANDARD", "zonal_shift": True, "control_plane_tier": "2XL"}
    made = succeeds("eks_cluster", **new, **settings)
    assert (made["upgrade_policy"], made["zonal_shift_config"], made["control_plane_scaling_config"]) == (
        {"support_type": "STANDARD"},
        {"enabled": True},
        {"tier": "tier-2xl"},
    )
    assert "tier-2xl is billed by the hour" in made["warnings"][0]
    for same in (settings, {}):
        again = succeeds("eks_cluster", name="ci", **same)
        assert (again["changed"], again["warnings"]) == (False, [])

    back = {"name": "ci", "support_type": "extended", "zonal_shift": False, "control_plane_tier": "standard"}
    account.faults.lose_reply("eks", "UpdateClusterConfig")
    assert succeeds("eks_cluster", **back)["changes"] == [
        "switching to extended support",
        "turning zonal shift off",
        "scaling the control plane to standard",
    ]
    assert not succeeds("eks_cluster", **back)["changed"]


def test_standard_support_needs_a_version_that_has_it(account, new):
    old = {**new, "version": "1.34"}
    assert codes(fails("eks_cluster", **old, support_type="standard")) == ["standard_support_ended"]
    assert account.calls.writes == []
    succeeds("eks_cluster", **old)
    assert codes(fails("eks_cluster", name="ci", support_type="standard")) == ["standard_support_ended"]
    upgraded = succeeds("eks_cluster", **new, support_type="standard")
    assert upgraded["changes"] == ["upgrading from 1.34 to 1.35", "switching to standard support"]

    assert codes(fails("eks_cluster", **old, allow_rollback=True)) == ["standard_support_ended"]
    rolled_back = succeeds("eks_cluster", **old, allow_rollback=True, support_type="extended")
    assert rolled_back["changes"] == ["switching to extended support", "rolling back from 1.35 to 1.34"]


def test_a_rollback_names_the_add_ons_that_it_leaves_too_new(account):
    cluster = account.create_cluster("ci", version="1.34")
    cluster.add_addon("eks-pod-identity-agent")
    succeeds("eks_cluster", name="ci", version="1.35")
    cluster.add_addon("kube-proxy")
    back = {"name": "ci", "version": "1.34", "allow_rollback": True}
    for result in (succeeds("eks_cluster", **back, check_mode=True), succeeds("eks_cluster", **back)):
        (found,) = (each for each in result["findings"] if each["code"] == "addon_incompatible")
        assert (found["object"], found["severity"]) == ("Addon/kube-proxy", "warning") and result["changed"]
        assert "Move it to v1.34." in found["remedy"]


def test_a_rollback_goes_on_for_a_caller_who_may_not_list_add_ons(account):
    account.create_cluster("ci", version="1.34")
    succeeds("eks_cluster", name="ci", version="1.35")
    account.faults.deny("eks", "ListAddons")
    result = succeeds("eks_cluster", name="ci", version="1.34", allow_rollback=True)
    assert result["version"] == "1.34" and "ListAddons" in str(result["warnings"])


def test_ipv6_needs_dual_stack_subnets_and_never_changes(account, new):
    task = {**new, "ip_family": "IPv6"}
    assert codes(fails("eks_cluster", **task)) == ["ipv6_unavailable"] * 2
    assert codes(fails("eks_plan", name="ci", ip_family="ipv6", subnets=account.subnets)) == ["ipv6_unavailable"] * 2
    assert account.calls.writes == []
    make_dual_stack(account)
    assert "leave out service_ipv4_cidr" in fails("eks_cluster", **task, service_ipv4_cidr="172.20.0.0/16")["msg"]

    made = succeeds("eks_cluster", **task)
    assert codes(made, "warning") == ["ipv6_not_assigned"] * 2
    assert made["kubernetes_network_config"]["service_ipv6_cidr"]
    again = succeeds("eks_cluster", **task)
    assert (again["changed"], again["findings"]) == (False, [])
    assert "cannot change it to ipv4" in fails("eks_cluster", name="ci", ip_family="ipv4")["msg"]

    ec2 = account.client("ec2")
    plain = ec2.create_subnet(VpcId=account.vpc_id, CidrBlock="10.0.64.0/24", AvailabilityZone="us-east-2a")
    widened = fails("eks_cluster", name="ci", subnets=[*account.subnets, plain["Subnet"]["SubnetId"]])
    assert [each["object"] for each in widened["findings"]] == [f"Subnet/{plain['Subnet']['SubnetId']}"]


def test_a_creator_who_declines_to_be_admin_is_told_once(account, new):
    task = {**new, "creator_admin": False}
    assert "only the creator can let others in" in fails("eks_cluster", **task, authentication_mode="CONFIG_MAP")["msg"]
    assert codes(succeeds("eks_cluster", **task), "warning") == ["creator_without_access"]
    assert account.owner.arn not in account.client("eks").list_access_entries(clusterName="ci")["accessEntries"]
    for value in (False, True):
        again = succeeds("eks_cluster", name="ci", creator_admin=value)
        assert (again["changed"], again["warnings"]) == (False, [])


def test_the_role_plans_a_cluster_without_creator_admin_only_if_an_entry_lets_it_in(account):
    task = {"name": "ci", "version": "1.35", "subnets": account.subnets, "creator_admin": False}
    narrow = {"principal_arn": account.owner.arn, "access_policies": [{**ADMIN[0], "namespaces": ["shop"]}]}
    assert codes(fails("eks_plan", **task, access_entries=[narrow])) == ["creator_without_access"]

    plan = succeeds("eks_plan", **task, access_entries=[{**narrow, "access_policies": ADMIN}], log_retention_days=90)
    assert f"create the access entry of {account.owner.arn}" in plan["changes"]
    assert "cluster ci: keeping logs for 90 days" in plan["changes"]
    assert account.calls.writes == []
    made = succeeds("eks_cluster", **{**plan["steps"]["cluster"], "role_arn": account.cluster_role()})
    assert (made["warnings"], made["diff"]["after"]["log_retention_days"]) == ([], 90)
