"""Where the role's cluster goes: into given subnets, into those with some tags, or into a network of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from ipaddress import ip_network
from typing import ClassVar

from ..._aws.cluster_settings import cluster_settings
from ..._aws.errors import AwsDenied
from ..._aws.lookup import find_cluster
from ..._aws.session import Aws
from ..._aws.tag_lists import tagged, tags_of
from ..._aws.vpc import read_subnets
from ..._cluster.spec import ClusterSpec
from ..._core.errors import InputError, ServiceError
from ..._core.options import valid_options
from ..._core.tags import string_map
from ..._core.text import join_names, nearest
from ..._core.values import Json, JsonView, given
from ..._nodegroup.spec.nodegroup import NodegroupSpec
from ..._vpc.parts import NETWORK_TAG, OWN_TAGS, VPC, Network
from ..._vpc.reader import find_vpcs, read_interfaces
from ..._vpc.spec import NO_NAT, PUBLIC_NODES, VPC_OPTIONS, parse_vpc
from ..._vpc.task import predict_vpc
from ..bills import Bills
from ..clearing import plan_clearing
from ..forecast import Forecast
from ..live import no_such_cluster
from ..plan import OWNER_TAG
from ..step import CLUSTER, NETWORK, Call, Calls, Step
from ..teardown import Teardown

PLACES = ("eks_subnets", "eks_subnet_tags", "eks_vpc")
_WAYS_OUT = ("CreateRoute", "ReplaceRoute", "CreateVpcEndpoint")
_EKSCTL_RANGE = "192.168.0.0/16"


class Vpc(Step):
    """Finds the cluster's subnets, or converges the network that the role makes for it."""

    tag, needs, is_foundation = NETWORK, (), True
    variables: ClassVar[Json] = {
        "eks_subnet_tags": {"type": "dict"},
        "eks_vpc": {"type": "dict", "context": {"options": VPC_OPTIONS}},
        "eks_orphans": {"type": "str", "choices": ["warn", "fail", "delete"], "default": "warn"},
    }
    teardown_variables = ("eks_orphans",)

    def parse(self, variables: Json) -> None:
        faults = self.faults
        vpc = faults.attempt(lambda: _parse_vpc(variables["eks_vpc"]))
        self._vpc = None if variables["eks_subnets"] else vpc
        self._is_refused = "subnets" in self.spec.refused or (bool(variables["eks_vpc"]) and vpc is None)
        self._subnet_tags = faults.attempt(lambda: string_map(variables["eks_subnet_tags"], "eks_subnet_tags"))
        self._orphans = variables["eks_orphans"]
        # For eks_vpc, if it has something to do.
        self._options: Json | None = None
        if len(places := [name for name in PLACES if variables[name] not in (None, [])]) > 1:
            faults.add(InputError(f"{join_names(places)} each say where the cluster goes: keep one."))
        if variables["eks_subnet_tags"] == {}:
            faults.add(InputError("eks_subnet_tags is empty, which every subnet would match."))

    def plan(self, forecast: Forecast) -> list[str]:
        aws, cluster, spec = forecast.aws, forecast.cluster, self.spec
        if tags := self._subnet_tags:
            found = self.faults.attempt(lambda: _tagged_subnets(aws, tags))
            forecast.cluster_spec = replace(forecast.cluster_spec, subnets=found)
        subnets = forecast.cluster_spec.subnets
        if cluster is None and subnets:
            _warn_of_unused_network(aws, spec.name, subnets)
        elif cluster is None and subnets == []:
            remedy = "Give eks_subnets, which came out empty, or leave it undefined to get a network of its own."
            self.faults.add(InputError(f"{no_such_cluster(aws, spec.name)} {remedy}"))
        if cluster is None:
            is_own = subnets is None and not self._is_refused
        else:
            is_own = self._vpc is not None or NETWORK_TAG in cluster.get("tags", {})
        return self.faults.attempt(lambda: self._plan_own(forecast)) or [] if is_own and not tags else []

    def _plan_own(self, forecast: Forecast) -> list[str]:
        aws, cluster, name = forecast.aws, forecast.cluster, self.spec.name
        if (vpcs := self._own_vpcs(aws, cluster)) is None:
            return []
        if cluster is None and not vpcs:
            self._refuse_signs_of_another_network(forecast)
        options = self._vpc_options(cluster, vpcs)
        planned = predict_vpc(aws, parse_vpc(options), self.spec.ignore)
        live, plan = planned.live, planned.plan
        forecast.cluster_spec = _fitted(forecast.cluster_spec, cluster, plan.after, new_addresses=not plan.before)
        if plan.after["nat"] == PUBLIC_NODES:
            _require_public_nodes(forecast)
        changes = [planned.resource.summary(live if live and live.raw(VPC) else None, plan)] if plan.steps else []
        changes += [f"delete the twin {each} of network {name}, if it is empty" for each in planned.resource.twins]
        if cluster and live and any(step.operation in _WAYS_OUT for step in plan.steps):
            aws.changing_vpcs.add(live.parts[VPC].id)
        if cluster and live:
            _warn_of_empty_zones(aws, forecast.groups, cluster, live, plan.after["zones"])
        if cluster is None and not changes:
            forecast.cluster_spec = replace(forecast.cluster_spec, subnets=sorted(planned.result()["private_subnets"]))
        self._options = {**options, **self.spec.limits} if changes else None
        forecast.zones = plan.after["zones"] if cluster is None else ()
        forecast.network_tags, forecast.awaits_subnets = {NETWORK_TAG: name}, cluster is None and bool(changes)
        return changes

    def _own_vpcs(self, aws: Aws, cluster: Json | None) -> list[Json] | None:
        """Return the VPCs of the cluster's name, or None if the network is not the role's to converge."""
        name = self.spec.name
        try:
            vpcs = find_vpcs(aws, name)
        except AwsDenied as error:
            if cluster is None:
                lead = f"{no_such_cluster(aws, name)} Creating it needs eks_subnets, or the right to make a network."
                raise InputError(f"{lead} {error}") from None
            if self._vpc is not None and not self.spec.like_eksctl:
                raise InputError(f"eks_vpc needs the right to make a network. {error}") from None
            aws.context.warn(f"The check of network {name} was skipped. {error}")
            return None
        if cluster is None or (home := cluster["resourcesVpcConfig"]["vpcId"]) in {each["VpcId"] for each in vpcs}:
            return vpcs
        if self._vpc is None or self.spec.like_eksctl:
            return None
        raise InputError(f"Cluster {name} is in {home}, which the role did not make, so eks_vpc cannot apply to it.")

    def _vpc_options(self, cluster: Json | None, vpcs: list[Json]) -> Json:
        wanted, stated = self.spec.cluster, given(**(self._vpc or {}))
        family = cluster_settings(cluster)["ip_family"] if cluster else wanted.ip_family
        if family == "ipv6" and not stated.setdefault("ipv6", True):
            raise InputError(f"The IP family of cluster {wanted.name} is ipv6, so ipv6 in eks_vpc cannot be false.")
        if self.spec.like_eksctl and not vpcs:
            stated.setdefault("cidr", _EKSCTL_RANGE)
        # One that eks_vpc made for someone else is used, but never becomes the role's to delete.
        owner = OWNER_TAG if all(OWNER_TAG.items() <= tags_of(each).items() for each in vpcs) else {}
        shared = {key: value for key, value in (wanted.tags or {}).items() if key not in (*OWNER_TAG, *OWN_TAGS)}
        return {**stated, "name": wanted.name, "tags": {**shared, **stated.get("tags", {}), **owner}}

    def _refuse_signs_of_another_network(self, forecast: Forecast) -> None:
        """A name alone makes a cluster, so look for signs that an existing cluster or existing subnets were meant."""
        aws, name = forecast.aws, self.spec.name
        if forecast.node_subnets:
            raise InputError(
                "eks_node_subnets names subnets, but the cluster would get a new network, which they cannot be in. "
                "Give eks_subnets too, or leave eks_node_subnets out."
            )
        if self._vpc is not None:
            return
        remedy = "If a new cluster in a network of its own is meant, set eks_vpc: {}."
        if strays := self.spec.stray_network_variables:
            raise InputError(f"{join_names(strays)} is set, but gives the role no subnets. {remedy}")
        try:
            similar = nearest(name, aws.items("eks", "ListClusters", "clusters"))
            found = similar and find_cluster(aws, similar)
        except AwsDenied as error:
            aws.context.warn(f"The check for clusters of a similar name was skipped. {error}")
            return
        if found and NETWORK_TAG not in found.get("tags", {}):
            raise InputError(f"{no_such_cluster(aws, name)} {remedy}")

    def calls(self, forecast: Forecast) -> Calls:
        if self._options is None:
            return {}
        if forecast.cluster or forecast.check_mode or CLUSTER in self.spec.skipped:
            return {"vpc": Call(self._options)}
        # A control plane needs only the subnets, so the NAT gateways come up while it does.
        return {"vpc": Call({**self._options, "wait": False}), "finish_vpc": Call(self._options)}

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        aws, cluster = teardown.aws, teardown.cluster
        clearing = plan_clearing(aws, self.spec, self._orphans, cluster, teardown.going)
        if not self.faults:
            teardown.billed = Bills(aws, self.spec, self._orphans, cluster, clearing).lines(teardown.going)
        calls: Calls = {name: Call(options) for name, options in clearing.steps.items()}
        later = dict.fromkeys(("start_vpc", "orphans", "vpc") if teardown.outlasts_the_run else ())
        return clearing.changes, calls | later


def _parse_vpc(stated: Json | None) -> Json | None:
    if stated is None:
        return None
    try:
        checked = valid_options(stated, VPC_OPTIONS)
        parse_vpc({**checked, "name": "any"})
    except InputError as error:
        raise InputError(f"eks_vpc is not valid: {error}") from None
    return {option: checked[option] for option in VPC_OPTIONS}


def _tagged_subnets(aws: Aws, tags: dict[str, str]) -> list[str]:
    found = aws.items("ec2", "DescribeSubnets", "Subnets", Filters=tagged(tags))
    stated = join_names((f"{key}={value}" for key, value in tags.items()), 10)
    if not found:
        raise InputError(f"No subnet in {aws.region} has the tags of eks_subnet_tags, {stated}. Case matters.")
    if len(vpcs := {each["VpcId"] for each in found}) > 1:
        raise InputError(f"The subnets with {stated} are in {join_names(vpcs)}. Add a tag that only one VPC's have.")
    return sorted(each["SubnetId"] for each in found)


def _require_public_nodes(forecast: Forecast) -> None:
    """Nothing in a private subnet of such a network could join the cluster."""
    new = [each for each in forecast.groups if each.name not in forecast.live.groups and not each.subnets]
    private = [f"node group {each.name}" for each in new if each.subnet_type != "public" and not forecast.node_subnets]
    private += [f"Fargate profile {each.name}" for each in forecast.profiles if each.present]
    if private := [*private, *["Auto Mode"] * forecast.auto_mode]:
        raise InputError(
            f"With nat: {PUBLIC_NODES}, the private subnets have no way out for {join_names(private)}. Give each node "
            "group subnet_type: public, or choose another nat."
        )


def _warn_of_unused_network(aws: Aws, name: str, subnets: Sequence[str]) -> None:
    """An earlier run, with no subnets given, may have made the network and ended before the cluster."""
    try:
        made = {each["VpcId"] for each in find_vpcs(aws, name) if OWNER_TAG.items() <= tags_of(each).items()}
        unused = made and made - {each["VpcId"] for each in read_subnets(aws, subnets)}
    except ServiceError as error:
        aws.context.warn(f"A network that this role may have made is not looked for. {error}")
        return
    if unused:
        aws.context.warn(
            f"An earlier run made network {name} ({join_names(unused)}), which the given subnets are not in. It stays, "
            f"and is billed, until the cluster's teardown or until eks_vpc deletes it (name: {name}, state: absent)."
        )


def _warn_of_empty_zones(aws: Aws, groups: list[NodegroupSpec], cluster: Json, live: Network, zones: list[str]) -> None:
    """A node group takes the cluster's subnets unless it is told others, and EKS lets neither gain a zone."""
    used = {
        *cluster["resourcesVpcConfig"]["subnetIds"],
        *(one for each in groups for one in each.subnets or ()),
    }

    def empty() -> list[str]:
        covered = {each.raw["AvailabilityZone"] for each in live.of_kind("subnet") if each.id in used}
        return [zone for zone in zones if zone not in covered]

    if empty():
        interfaces = read_interfaces(aws, live.parts[VPC].id)
        used |= {each["SubnetId"] for each in interfaces if each.get("Attachment", {}).get("InstanceId")}
    for zone in empty():
        subnet = (
            live.id_of(f"subnet/private/{zone}")
            or f"the private subnet that this run makes there ({live.name}-private-{zone})"
        )
        aws.context.warn(
            f"Zone {zone} of network {live.name} gets no nodes, as a cluster and its node groups keep the zones that "
            f"they were made in. To use it, add a node group with {subnet} in its subnets."
        )


def _fitted(wanted: ClusterSpec, cluster: Json | None, layout: JsonView, *, new_addresses: bool) -> ClusterSpec:
    """Return the cluster's spec with the private endpoint on, or raise if its nodes could not reach the other."""
    private = wanted.endpoint_private_access
    if private is None:
        private = cluster["resourcesVpcConfig"]["endpointPrivateAccess"] if cluster else True
    narrowed = new_addresses and "0.0.0.0/0" not in (wanted.public_access_cidrs or ["0.0.0.0/0"])
    if not private and (layout["nat"] == NO_NAT or narrowed):
        why = (
            "has no NAT" if layout["nat"] == NO_NAT else "gets an address that eks_public_access_cidrs cannot hold yet"
        )
        raise InputError(f"The network {why}, so its nodes need eks_endpoint_private_access to be true.")
    if wanted.service_ipv4_cidr and ip_network(wanted.service_ipv4_cidr).overlaps(ip_network(layout["cidr"])):
        raise InputError(f"eks_service_ipv4_cidr {wanted.service_ipv4_cidr} overlaps the network's {layout['cidr']}.")
    if wanted.security_groups and new_addresses:
        raise InputError("eks_security_groups cannot name a group of a network that does not exist yet.")
    return wanted if cluster else replace(wanted, endpoint_private_access=private)
