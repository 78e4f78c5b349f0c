"""The network of a ClusterConfig: the subnets that it names, or the settings of one that the role makes. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core.values import Json, filled
from .._vpc.spec import NO_NAT, PER_ZONE, SINGLE
from .fields import Section

_NAT = {"Single": SINGLE, "HighlyAvailable": PER_ZONE, "Disable": NO_NAT}
_OWN_VPC = "Make the VPC yourself, and list its subnets in vpc.subnets."
_UNSUPPORTED = {
    "controlPlaneEgressMode": "The role cannot set it. Take it out, and set it with aws eks update-cluster-config.",
    "extraCIDRs": "The role writes no rules for more ranges. Put them in a group of controlPlaneSecurityGroupIDs.",
    "extraIPv6CIDRs": "The role writes no rules for more ranges. Put them in a group of controlPlaneSecurityGroupIDs.",
    "ipv6Cidr": f"The role's network takes its IPv6 range from Amazon. {_OWN_VPC}",
    "ipv6Pool": f"The role's network takes its IPv6 range from Amazon. {_OWN_VPC}",
    "sharedNodeSecurityGroup": "Only self-managed nodes get it. Take it out, or list it in securityGroups.attachIDs.",
}


@dataclass(frozen=True)
class EksctlNetwork:
    """Holds the role's variables for the network, and what the groups need to find their subnets."""

    variables: Json
    # Subnet ids by the file's names for them.
    public: dict[str, str] = field(default_factory=dict)
    private: dict[str, str] = field(default_factory=dict)

    @property
    def is_own(self) -> bool:
        """Whether the role makes the network of a new cluster."""
        return "eks_subnets" not in self.variables

    @property
    def is_closed(self) -> bool:
        """Whether the cluster has no public endpoint, nor its network a way to the internet."""
        return self.has_no_nat and self.variables.get("eks_endpoint_public_access") is False

    @property
    def has_no_nat(self) -> bool:
        """Whether the role makes a network from whose private subnets there is no way to the internet."""
        return bool(self.variables.get("eks_vpc", {}).get("nat") == NO_NAT)


def read_network(config: Section) -> EksctlNetwork:
    """Convert vpc, availabilityZones and privateCluster."""
    vpc, closed = config.section("vpc"), config.section("privateCluster")
    vpc.unsupported(_UNSUPPORTED)
    if vpc.text("hostnameType") not in (None, "ip-name"):
        vpc.refuse("hostnameType", f"The role's subnets name instances by their addresses. {_OWN_VPC}")
    # It is about the group of self-managed nodes, of which there are none.
    vpc.flag("manageSharedNodeSecurityGroupRules")
    subnets = vpc.section("subnets")
    public, private = (_subnet_ids(subnets.section(kind)) for kind in ("public", "private"))
    of_control_plane = vpc.texts("controlPlaneSubnetIDs")
    if vpc.flag("controlPlaneOnPrivateSubnets"):
        if of_control_plane or (public and not private):
            vpc.refuse("controlPlaneOnPrivateSubnets", "It needs vpc.subnets.private, and no controlPlaneSubnetIDs.")
        of_control_plane = list(private.values())
    variables = _access(vpc, closed)
    settings = filled(
        cidr=vpc.text("cidr"),
        zones=config.texts("availabilityZones"),
        nat=_NAT.get(vpc.section("nat").choice("gateway", list(_NAT)) or ""),
        ipv6=vpc.flag("autoAllocateIPv6") or None,
        endpoints=closed.texts("additionalEndpointServices"),
    )
    if not (public or private or of_control_plane):
        return EksctlNetwork({**variables, **filled(eks_vpc=_own_network(vpc, closed, settings))})
    _check_beside_subnets(config, vpc, closed, settings)
    ids = of_control_plane or [*public.values(), *private.values()]
    return EksctlNetwork({**variables, "eks_subnets": list(dict.fromkeys(ids))}, public, private)


def _subnet_ids(subnets: Section) -> dict[str, str]:
    ids = {}
    for name in subnets.names():
        subnet = subnets.section(name)
        ids[name] = subnet.text("id") or ""
        if not ids[name]:
            subnet.refuse("", "It has no id. The role neither finds nor lays out subnets by zone or range: give id.")
        _note_unchecked(subnet, *(each for each in ("az", "cidr") if subnet.text(each)))
    return ids


def _access(vpc: Section, closed: Section) -> Json:
    endpoints = vpc.section("clusterEndpoints")
    public, private = endpoints.flag("publicAccess"), endpoints.flag("privateAccess")
    if closed.flag("enabled"):
        if public or private is False:
            endpoints.refuse("", "A privateCluster has the private endpoint alone. Take one of the two out.")
        public, private = False, True
    if public is False:
        vpc.remarks.note("The cluster has no public endpoint, so the playbook must run where it reaches the VPC.")
    one, several = vpc.text("securityGroup"), vpc.texts("controlPlaneSecurityGroupIDs")
    if one and several:
        vpc.refuse("securityGroup", "controlPlaneSecurityGroupIDs is given too. Keep one.")
    return filled(
        eks_endpoint_public_access=public,
        eks_endpoint_private_access=private,
        eks_public_access_cidrs=vpc.texts("publicAccessCIDRs"),
        eks_security_groups=[one] if one else several,
    )


def _own_network(vpc: Section, closed: Section, settings: Json) -> Json:
    """Return only what the file states. It shapes a new network, or one that the role has made."""
    if vpc.text("id"):
        vpc.refuse("id", "It needs the subnets of that VPC. List their ids in vpc.subnets.")
    if closed.flag("skipEndpointCreation"):
        closed.refuse("skipEndpointCreation", f"A new network without NAT needs its endpoints. {_OWN_VPC}")
    if closed.flag("enabled"):
        settings = {**settings, "nat": NO_NAT}
    elif "endpoints" in settings:
        closed.remarks.note("additionalEndpointServices has no effect without privateCluster.enabled.")
        del settings["endpoints"]
    return settings


def _check_beside_subnets(config: Section, vpc: Section, closed: Section, settings: Json) -> None:
    """Refuse what only a new network could have."""
    _note_unchecked(vpc, *(each for each in ("id", "cidr") if vpc.text(each)))
    if "zones" in settings:
        config.refuse("availabilityZones", "The subnets that the file names decide the zones. Take it out.")
    if "ipv6" in settings:
        vpc.refuse("autoAllocateIPv6", "The role does not change a VPC that it did not make. Take it out.")
    if settings.get("nat", NO_NAT) != NO_NAT:
        vpc.remarks.note("vpc.nat has no effect on subnets that exist, as in eksctl.")
    skipped = closed.flag("skipEndpointCreation")
    if "endpoints" in settings or (closed.flag("enabled") and not skipped):
        closed.remarks.note(
            "The role makes no endpoints in a VPC of yours. It refuses a new group whose nodes lack one to join by."
        )


def _note_unchecked(section: Section, *names: str) -> None:
    if names:
        section.remarks.note(
            "Subnets are taken by their ids. Unlike eksctl, the role does not compare them with {}.",
            *map(section.path_of, names),
        )
