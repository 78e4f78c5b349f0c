from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network
from itertools import combinations

import pytest

from tests.support.gateways import add_nat_gateway, private_subnet
from tests.support.modules import fails, run_module, succeeds

from .support import DEFAULT, add_group, add_interface, added, inventory, tag_list, way_out


def vpc(**options):
    return succeeds("eks_vpc", name="ci", **options)


def codes(result):
    return [each["code"] for each in result["findings"]]


def test_a_name_gives_a_whole_network_and_takes_it_away(sandbox):
    before = inventory(sandbox)
    predicted = vpc(check_mode=True, tags={"team": "a"})
    assert predicted["changed"] and sandbox.calls.writes == []
    made = vpc(tags={"team": "a"})
    assert made["changes"] == predicted["changes"] and added(sandbox, before) == DEFAULT
    ec2 = sandbox.client("ec2")
    subnets = {each["SubnetId"]: each for each in ec2.describe_subnets()["Subnets"] if each["VpcId"] == made["vpc_id"]}
    assert not any(
        one.overlaps(other)
        for one, other in combinations([ip_network(each["CidrBlock"]) for each in subnets.values()], 2)
    )
    for side, role, gateway in (("public", "elb", "igw-"), ("private", "internal-elb", "nat-")):
        for name, zone in zip(made[f"{side}_subnets"], made["zones"], strict=True):
            assert all(
                tag in subnets[name]["Tags"] for tag in tag_list({f"kubernetes.io/role/{role}": "1", "team": "a"})
            )
            assert (subnets[name]["AvailabilityZone"], subnets[name]["MapPublicIpOnLaunch"]) == (zone, side == "public")
            assert way_out(sandbox, name).startswith(gateway)
    assert [each["State"] for each in ec2.describe_nat_gateways()["NatGateways"]] == ["available"]
    sandbox.calls.clear()
    again = vpc()
    assert not again["changed"] and again["private_subnets"] == made["private_subnets"]
    assert vpc(state="absent", check_mode=True)["changed"] and sandbox.calls.writes == []
    assert vpc(state="absent")["changed"] and inventory(sandbox) == before
    assert not vpc(state="absent")["changed"]


def test_what_is_not_stated_stays_and_the_rest_changes_in_place(sandbox):
    before, first = inventory(sandbox), vpc(zones=2, cidr="10.42.0.0/20")
    assert not vpc()["changed"]
    wider = vpc(zones=3, nat="per_zone", endpoints=["logs"], tags={"team": "a"})
    assert (
        wider["private_subnets"][:2] == first["private_subnets"]
        and wider["nat_addresses"][0] == first["nat_addresses"][0]
    )
    assert len({way_out(sandbox, each) for each in wider["private_subnets"]}) == 3 and not vpc()["changed"]
    assert codes(fails("eks_vpc", name="ci", nat="single")) == ["address_released"] * 2
    single = vpc(nat="single", endpoints=[], ignore=["address_released"])
    assert single["nat_addresses"] == first["nat_addresses"]
    assert len({way_out(sandbox, each) for each in single["private_subnets"]}) == 1
    assert added(sandbox, before) == {**DEFAULT, "SecurityGroups": 2}


def test_nat_is_not_taken_from_under_what_runs(sandbox):
    before, made = inventory(sandbox), vpc()
    interface = add_interface(sandbox, made["private_subnets"][0], "database")
    sandbox.calls.clear()
    assert "way_out_in_use" in codes(fails("eks_vpc", name="ci", nat="none")) and sandbox.calls.writes == []
    closed = vpc(nat="none", ignore=["way_out_in_use", "address_released"])
    assert closed["endpoints"] == ["ec2", "ecr.api", "ecr.dkr", "eks-auth", "sts"] and closed["nat_addresses"] == []
    assert {way_out(sandbox, each) for each in made["private_subnets"]} == {None} and not vpc()["changed"]
    sandbox.client("ec2").delete_network_interface(NetworkInterfaceId=interface)
    assert vpc(state="absent")["changed"] and inventory(sandbox) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cidr": "10.1.0.0/16"}, "cannot become 10.1.0.0/16"),
        ({"zones": 2}, "not taken away"),
        ({"zones": 4}, "EKS can use 3 here"),
        ({"zones": "us-east-2a,us-east-2x"}, "no zone us-east-2x"),
        ({"endpoints": "log"}, "Did you mean logs?"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused_before_any_write(sandbox, options, cause):
    vpc()
    sandbox.calls.clear()
    assert cause in fails("eks_vpc", name="ci", tags={"a": "b"}, **options)["msg"] and sandbox.calls.writes == []


def test_the_address_quota_and_block_public_access_are_known_beforehand(sandbox):
    for _ in range(3):
        sandbox.client("ec2").allocate_address()
    sandbox.block_public_access()
    sandbox.calls.clear()
    assert sorted(codes(fails("eks_vpc", name="ci", nat="per_zone"))) == ["address_quota", "public_access_blocked"]
    assert sandbox.calls.writes == [] and vpc(nat="none")["changed"]


def test_a_failed_nat_gateway_is_named_and_the_next_run_makes_another(sandbox):
    before = inventory(sandbox)
    sandbox.faults.fail_next_nat_gateway()
    result = fails("eks_vpc", name="ci")
    assert "insufficient free addresses" in result["msg"] and result["changed"]
    assert vpc()["changed"] and added(sandbox, before) == DEFAULT


def test_a_gateway_that_was_deleted_by_hand_is_made_again_with_its_address(sandbox):
    made = vpc()
    old = way_out(sandbox, made["private_subnets"][0])
    sandbox.client("ec2").delete_nat_gateway(NatGatewayId=old)
    assert vpc()["nat_addresses"] == made["nat_addresses"]
    (new,) = {way_out(sandbox, each) for each in made["private_subnets"]}
    assert new != old


def test_a_route_that_someone_has_led_elsewhere_stays(sandbox):
    made, ec2 = vpc(), sandbox.client("ec2")
    subnet, gateway = made["private_subnets"][0], way_out(sandbox, made["public_subnets"][0])
    (table,) = ec2.describe_route_tables(Filters=[{"Name": "association.subnet-id", "Values": [subnet]}])["RouteTables"]
    ec2.replace_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    assert not vpc()["changed"] and way_out(sandbox, subnet) == gateway


def test_a_network_with_things_of_others_stays_whole_and_names_them(sandbox):
    made, ec2 = vpc(), sandbox.client("ec2")
    add_group(sandbox, made["vpc_id"], "GuardDutyManagedSecurityGroup-1", {"GuardDutyManaged": "true"})
    group, interface = (
        add_group(sandbox, made["vpc_id"], "db"),
        add_interface(sandbox, made["private_subnets"][0], "RDS"),
    )
    peering = ec2.create_vpc_peering_connection(VpcId=sandbox.vpc_id, PeerVpcId=made["vpc_id"])["VpcPeeringConnection"]
    peering = {"VpcPeeringConnectionId": peering["VpcPeeringConnectionId"]}
    ec2.accept_vpc_peering_connection(**peering)
    sandbox.calls.clear()
    result = fails("eks_vpc", name="ci", state="absent")
    assert codes(result) == ["network_in_use"] and "GuardDuty" not in result["msg"]
    assert all(
        each in result["msg"] for each in (f"{group} (db)", f"{interface} (RDS)", *peering.values(), "1 NAT gateway")
    )
    kept = vpc(state="absent", ignore="network_in_use")
    assert not kept["changed"] and interface in kept["warnings"][-1] and sandbox.calls.writes == []
    ec2.delete_network_interface(NetworkInterfaceId=interface)
    ec2.delete_security_group(GroupId=group)
    ec2.delete_vpc_peering_connection(**peering)
    assert vpc(state="absent")["changed"] and made["vpc_id"] not in inventory(sandbox)


def test_a_run_that_ends_after_any_write_is_finished_by_the_next(sandbox):
    """Each run gets one write, whose reply is the last that it can use."""
    before, denials = inventory(sandbox), []
    sandbox.timing.network = 0
    sandbox.faults.after_write(lambda call: denials.append(sandbox.faults.deny("ec2")))
    for options, expected in (({}, DEFAULT), ({"state": "absent"}, {})):
        sandbox.calls.clear()
        runs = 0
        while (result := run_module("eks_vpc", name="ci", **options))["failed"]:
            assert result["changed"] and (runs := runs + 1) < 50, result["msg"]
            denials.pop().clear()
        assert added(sandbox, before) == expected
        assert runs == len([call for call in sandbox.calls.writes if call.status == 200]) > 15


@pytest.mark.parametrize("fault", ["lost replies", "lagging reads", "both"])
def test_no_fault_makes_a_second_of_anything(sandbox, fault):
    before, seen = inventory(sandbox), set()

    def is_first_of_its_kind():
        call = sandbox.calls[-1]
        return call.writes and call.operation not in seen and not seen.add(call.operation)

    if fault != "lagging reads":
        sandbox.faults.lose_reply("ec2", calls=None, when=is_first_of_its_kind)
    if fault != "lost replies":
        sandbox.faults.stale_reads(2.5 if fault == "both" else 0.5, "ec2")
    vpc()
    assert added(sandbox, before) == DEFAULT
    assert vpc(state="absent")["changed"] and inventory(sandbox) == before


def test_what_outlasts_a_vpc_or_was_made_twice_is_cleared(sandbox):
    before, ec2 = inventory(sandbox), sandbox.client("ec2")

    def stray_address():
        tags = tag_list({"nodeready.aws/network": "ci", "nodeready.aws/part": "address/us-east-2a"})
        return ec2.allocate_address(TagSpecifications=[{"ResourceType": "elastic-ip", "Tags": tags}])["PublicIp"]

    stray_address()
    assert vpc(state="absent")["changed"] and inventory(sandbox) == before
    first = stray_address()
    assert vpc()["nat_addresses"] == [first]
    stray_address()
    assert vpc()["nat_addresses"] == [first] and added(sandbox, before) == DEFAULT


@pytest.mark.parametrize("nat", ["single", "none"])
def test_a_gateway_that_serves_a_subnet_of_others_stays(sandbox, nat):
    made = vpc(nat="per_zone", zones=2)
    gateway = way_out(sandbox, made["private_subnets"][1])
    subnet = private_subnet(sandbox, 0, made["vpc_id"], NatGatewayId=gateway)
    interface = add_interface(sandbox, subnet, "RDS")
    sandbox.calls.clear()
    refused = fails("eks_vpc", name="ci", nat=nat)
    assert "way_out_in_use" in codes(refused) and interface in refused["msg"] and sandbox.calls.writes == []
    vpc(nat=nat, ignore=["way_out_in_use", "address_released"])
    assert gateway not in inventory(sandbox)


def test_things_with_copied_tags_are_neither_deleted_nor_used(sandbox):
    ec2, made = sandbox.client("ec2"), vpc(zones=2)
    (subnet,) = ec2.describe_subnets(SubnetIds=made["private_subnets"][:1])["Subnets"]
    (gateway,) = ec2.describe_nat_gateways()["NatGateways"]
    copy = ec2.create_subnet(VpcId=made["vpc_id"], CidrBlock="10.0.128.0/24")["Subnet"]["SubnetId"]
    ec2.create_tags(Resources=[copy], Tags=subnet["Tags"])
    other = add_nat_gateway(sandbox, made["public_subnets"][1]).id
    ec2.create_tags(Resources=[other], Tags=[each for each in gateway["Tags"] if each["Key"] != "Name"])
    again = vpc(zones=2)
    assert (again["changed"], again["private_subnets"]) == (False, made["private_subnets"])


def test_a_network_that_gained_a_zone_goes_whole(sandbox):
    before = inventory(sandbox)
    vpc(zones=2)
    vpc(zones=3)
    vpc(state="absent", wait_timeout=30)
    assert inventory(sandbox) == before


def test_a_renamed_vpc_is_still_preferred_to_an_empty_twin(sandbox):
    ec2, made = sandbox.client("ec2"), vpc(zones=2)
    (original,) = ec2.describe_vpcs(VpcIds=[made["vpc_id"]])["Vpcs"]
    ec2.create_vpc(CidrBlock=made["cidr"], TagSpecifications=[{"ResourceType": "vpc", "Tags": original["Tags"]}])
    ec2.create_tags(Resources=[made["vpc_id"]], Tags=tag_list({"Name": "production"}))
    assert vpc()["vpc_id"] == made["vpc_id"]


def test_a_full_quota_of_vpcs_is_known_beforehand(sandbox):
    ec2 = sandbox.client("ec2")
    while len(ec2.describe_vpcs()["Vpcs"]) < 5:
        ec2.create_vpc(CidrBlock="10.9.0.0/16")
    sandbox.calls.clear()
    assert codes(fails("eks_vpc", name="ci")) == ["vpc_quota"] and sandbox.calls.writes == []
    sandbox.set_vpc_quota(6)
    assert vpc()["changed"]


def test_slips_that_would_be_billed_are_named(sandbox):
    assert codes(vpc(cidr="11.0.0.0/16", check_mode=True)) == ["public_cidr"]
    made = vpc(nat="none")
    assert codes(fails("eks_vpc", name="CI")) == ["similar_network"]
    assert "manages only networks that it made" in fails("eks_vpc", name=made["vpc_id"])["msg"]
    assert "Did you mean ci?" in succeeds("eks_vpc", name="cii", state="absent")["msg"]
    assert codes(vpc(nat="single")) == ["endpoints_kept"]
    assert codes(vpc(endpoints=[])) == []


def test_two_runs_at_once_leave_one_network(sandbox, playbook):
    before, anything = inventory(sandbox), '{"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}'
    users = [sandbox.add_user(name, anything) for name in ("one", "other")]

    def one_is_behind():
        return len({call.caller for call in sandbox.calls.named("CreateVpc")}) < 2

    sandbox.faults.throttle("ec2", "CreateVpc", when=one_is_behind)
    tasks = [{"nodeready.aws.eks_vpc": {"name": "ci"}}]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda user: playbook(tasks, env=user.env), users))
    assert [each.rc for each in results] == [0, 0], [each.output for each in results]
    assert [call.status for call in sandbox.calls.named("CreateVpc")].count(200) == 2
    assert added(sandbox, before) == DEFAULT and not vpc()["changed"]
