import time

import pytest

from tests.support.modules import fails, succeeds

from ..nodegroup.tasks import codes
from .support import add_balancers, add_group, add_interface, add_volume, inventory


@pytest.fixture
def doomed(sandbox):
    return sandbox.create_cluster("ci", kubernetes=False)


def orphans(**options):
    return succeeds("eks_orphans", cluster_name="ci", **options)


def delete_cluster():
    succeeds("eks_cluster", name="ci", state="absent", wait=True)


def test_only_what_the_cluster_made_is_deleted_and_only_once_it_has_gone(sandbox):
    vpc, subnets = sandbox.vpc_id, sandbox.subnets
    add_balancers(sandbox, "other", vpc, subnets)
    add_group(sandbox, vpc, "terraform-nodes", {"kubernetes.io/cluster/ci": "owned"})
    add_interface(sandbox, subnets[0], "aws-K8S-i-other", [sandbox.security_group])
    add_volume(sandbox, "ci")  # Of an earlier cluster of this name.
    time.sleep(1)
    add_volume(sandbox, "other")
    add_volume(sandbox, "ci", for_claim=False)
    before = inventory(sandbox)
    group = sandbox.create_cluster("ci", kubernetes=False).describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    add_balancers(sandbox, "ci", vpc, subnets)
    interface, volume = add_interface(sandbox, subnets[0], "aws-K8S-i-1", [group]), add_volume(sandbox, "ci")
    sandbox.calls.clear()
    listed = orphans()
    assert (sorted(listed["load_balancers"]), listed["interfaces"], listed["volumes"]) == (
        ["ci-alb", "ci-classic"],
        [interface],
        [volume],
    )
    assert "Cluster ci exists" in fails("eks_orphans", cluster_name="ci", state="absent")["msg"]
    assert sandbox.calls.writes == []

    assert orphans(state="marked")["changed"] and not orphans(state="marked")["changed"]
    delete_cluster()
    assert group in inventory(sandbox)
    sandbox.timing.network = 2
    assert group in orphans(state="absent")["security_groups"]
    assert inventory(sandbox) == {**before, volume: "Volumes"}
    assert orphans(state="absent", volumes=True)["volumes"] == [volume] and inventory(sandbox) == before
    assert not orphans(state="absent", volumes=True)["changed"]


def test_what_is_protected_or_used_stays_and_is_named(sandbox, doomed):
    arn = add_balancers(sandbox, "ci", sandbox.vpc_id, sandbox.subnets)
    protection = [{"Key": "deletion_protection.enabled", "Value": "true"}]
    sandbox.client("elbv2").modify_load_balancer_attributes(LoadBalancerArn=arn, Attributes=protection)
    delete_cluster()
    result = orphans(state="absent", vpc_id=sandbox.vpc_id)
    assert result["load_balancers"] == ["ci-classic"] and "ci-alb" in inventory(sandbox)
    assert "deletion protection" in result["warnings"][0]
    assert "is used by load balancer ci-alb" in result["warnings"][1]


def test_a_blank_vpc_does_not_widen_the_search(sandbox):
    assert "vpc_id is blank" in fails("eks_orphans", cluster_name="ci", state="absent", vpc_id="")["msg"]


def test_a_slip_in_the_name_or_the_vpc_is_not_taken_for_a_clean_account(sandbox, doomed):
    assert "must be a VPC's id" in fails("eks_orphans", cluster_name="ci", vpc_id="prod")["msg"]
    assert "There is no VPC vpc-00000000" in orphans(vpc_id="vpc-00000000")["warnings"][0]
    assert "but there is ci. Case matters" in succeeds("eks_orphans", cluster_name="CI")["warnings"][0]


def test_volumes_that_were_never_marked_stay_and_are_named(sandbox, doomed):
    volume = add_volume(sandbox, "ci")
    delete_cluster()
    result = orphans(state="absent", volumes=True)
    assert (result["volumes"], result["unmarked_volumes"]) == ([], [volume]) and volume in inventory(sandbox)
    assert f"{volume} stay, and are billed" in result["warnings"][0]
    assert volume in " ".join(succeeds("eks_plan", name="ci", state="absent")["warnings"])


def test_a_namesakes_load_balancer_in_another_vpc_stays(sandbox, doomed):
    other = succeeds("eks_vpc", name="other", nat="none")
    add_balancers(sandbox, "ci", other["vpc_id"], other["public_subnets"])
    assert orphans()["load_balancers"] == []
    delete_cluster()
    assert codes(fails("eks_orphans", cluster_name="ci", state="absent")) == ["vpc_unknown"]
    assert not orphans(state="absent", vpc_id=sandbox.vpc_id)["load_balancers"]
    assert {"ci-alb", "ci-classic"} <= inventory(sandbox).keys()
