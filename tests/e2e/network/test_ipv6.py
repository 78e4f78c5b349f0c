from ipaddress import ip_network

from tests.support.modules import fails, succeeds

from .support import inventory, way_out


def vpc(**options):
    return succeeds("eks_vpc", name="ci", **options)


def assert_dual_stack(sandbox, made):
    names = made["public_subnets"] + made["private_subnets"]
    subnets = sandbox.client("ec2").describe_subnets(SubnetIds=names)["Subnets"]
    blocks = {ip_network(link["Ipv6CidrBlock"]) for each in subnets for link in each["Ipv6CidrBlockAssociationSet"]}
    assert len(blocks) == len(names) and all(each["AssignIpv6AddressOnCreation"] for each in subnets)
    assert all(each.prefixlen == 64 and each.subnet_of(ip_network(made["ipv6_cidr"])) for each in blocks)
    for side, gateway in (("public", "igw"), ("private", "eigw")):
        assert {way_out(sandbox, each, "::/0").partition("-")[0] for each in made[f"{side}_subnets"]} == {gateway}


def test_a_network_with_ipv6_comes_and_goes(sandbox):
    before, options = inventory(sandbox), {"ipv6": True, "zones": ["us-east-2c", "us-east-2a"]}
    predicted, made = vpc(check_mode=True, **options), vpc(**options)
    assert made["changes"] == predicted["changes"] and made["zones"] == options["zones"]
    assert_dual_stack(sandbox, made)
    assert not vpc()["changed"] and "not taken away" in fails("eks_vpc", name="ci", ipv6=False)["msg"]
    assert vpc(state="absent")["changed"] and inventory(sandbox) == before


def test_ipv6_is_added_later_and_has_no_way_out_without_nat(sandbox):
    assert vpc(zones=2)["ipv6_cidr"] == ""
    sandbox.faults.lose_reply("ec2", "AssociateVpcCidrBlock")
    assert_dual_stack(sandbox, vpc(ipv6=True, zones=3))
    closed = vpc(nat="none", ignore=["address_released"])
    assert {way_out(sandbox, each, "::/0") for each in closed["private_subnets"]} == {None}
    assert "EgressOnlyInternetGateways" not in inventory(sandbox).values() and not vpc()["changed"]


def test_the_network_of_an_ipv6_cluster_has_ipv6(sandbox):
    network = succeeds(
        "eks_vpc", **succeeds("eks_plan", name="ci", vpc={"ipv6": True, "zones": 2})["steps"]["finish_vpc"]
    )
    config = {"resourcesVpcConfig": {"subnetIds": network["private_subnets"]}}
    sandbox.create_cluster("ci", kubernetes=False, kubernetesNetworkConfig={"ipFamily": "ipv6"}, **config)
    assert "cannot be false" in fails("eks_plan", name="ci", vpc={"ipv6": False})["msg"]
