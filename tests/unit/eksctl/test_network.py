import pytest

from .support import notes, refused, variables

SUBNETS = "subnets: {public: {a: {id: subnet-1}}, private: {a: {id: subnet-2}, b: {id: subnet-3, cidr: 10.0.0.0/24}}}"


def test_only_what_the_file_states_of_a_new_network_is_passed():
    assert "eks_vpc" not in variables("vpc: {controlPlaneOnPrivateSubnets: true, autoAllocateIPv6: false}")
    fields = "vpc: {cidr: 10.1.0.0/16, nat: {gateway: HighlyAvailable}, autoAllocateIPv6: true}\navailabilityZones: [a]"
    assert variables(fields)["eks_vpc"] == {"cidr": "10.1.0.0/16", "zones": ["a"], "nat": "per_zone", "ipv6": True}


def test_a_private_cluster_in_a_given_vpc_gets_no_endpoints_and_says_so():
    fields = f"vpc: {{{SUBNETS}}}\nprivateCluster: {{enabled: true}}"
    assert variables(fields)["eks_endpoint_public_access"] is False and "makes no endpoints" in notes(fields)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("id: vpc-1", ["subnet-1", "subnet-2", "subnet-3"]),
        ("controlPlaneOnPrivateSubnets: true", ["subnet-2", "subnet-3"]),
        ("controlPlaneSubnetIDs: [subnet-8, subnet-9]", ["subnet-8", "subnet-9"]),
    ],
)
def test_the_control_plane_gets_the_subnets_that_eksctl_gives_it(more, expected):
    found = variables(f"vpc: {{{SUBNETS}, cidr: 10.0.0.0/16, {more}}}")
    assert found["eks_subnets"] == expected
    assert "eks_vpc" not in found


def test_ranges_that_eksctl_would_compare_are_noted():
    assert "compare them with vpc.id and vpc.subnets.private.b.cidr." in notes(f"vpc: {{{SUBNETS}, id: vpc-1}}")


def test_the_endpoints_and_security_groups_are_passed():
    found = variables("vpc: {clusterEndpoints: {privateAccess: true}, publicAccessCIDRs: [x], securityGroup: sg-1}")
    assert "eks_endpoint_public_access" not in found
    assert found["eks_endpoint_private_access"] is True
    assert (found["eks_public_access_cidrs"], found["eks_security_groups"]) == (["x"], ["sg-1"])


def test_a_private_cluster_has_no_nat_and_no_public_endpoint():
    found = variables("privateCluster: {enabled: true, additionalEndpointServices: [logs]}")
    assert found["eks_vpc"] == {"nat": "none", "endpoints": ["logs"]}
    assert (found["eks_endpoint_public_access"], found["eks_endpoint_private_access"]) == (False, True)


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ("vpc: {id: vpc-1}", "vpc.id"),
        ("vpc: {subnets: {private: {us-east-2a: {cidr: 10.0.0.0/24}}}}", "vpc.subnets.private.us-east-2a"),
        ("vpc: {subnets: {private: {us-east-2a: }}}", "vpc.subnets.private.us-east-2a"),
        ("vpc: {hostnameType: resource-name}", "vpc.hostnameType"),
        ("vpc: {nat: {gateway: Two}}", "vpc.nat.gateway"),
        ("vpc: {securityGroup: sg-1, controlPlaneSecurityGroupIDs: [sg-2]}", "vpc.securityGroup"),
        (f"vpc: {{{SUBNETS}}}\navailabilityZones: [a, b]", "availabilityZones"),
        ("privateCluster: {enabled: true, skipEndpointCreation: true}", "privateCluster.skipEndpointCreation"),
        ("privateCluster: {enabled: true}\nvpc: {clusterEndpoints: {publicAccess: true}}", "vpc.clusterEndpoints"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, path):
    assert list(refused(fields)) == [path]
