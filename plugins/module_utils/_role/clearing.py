"""The steps of a teardown that follow the cluster's deletion: its leftovers, and the role's own network."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

from .._aws.errors import AwsDenied
from .._aws.session import Aws
from .._aws.tag_lists import inside, tags_of
from .._cluster.network import subnets_vpc
from .._core.errors import InputError, ServiceError
from .._core.text import join_names
from .._core.values import Json, JsonView, given
from .._orphans.ownership import BALANCERS, VOLUMES, Orphan, interface_description, is_auto_modes, vpc_of
from .._orphans.reader import NetworkParts, OrphanReader
from .._orphans.resource import noun, will_go
from .._orphans.task import reader_for
from .._vpc.parts import NETWORK_TAG, VPC, Network
from .._vpc.preflight import Leaving, in_use
from .._vpc.reader import read_networks
from .plan import OWNER_TAG
from .spec import RoleSpec


@dataclass(frozen=True)
class Clearing:
    """Holds the options of the steps by name, what they will change, and the names of what they delete."""

    steps: Json = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    balancers: bool = False
    volumes: frozenset[str] = frozenset()
    # The cluster's load balancers and volumes in AWS that no step deletes.
    staying: list[Orphan] = field(default_factory=list)
    # A sentence on each of the role's own networks that has to stay.
    networks: list[str] = field(default_factory=list)
    # Where the cluster is or was, as far as that is known, and the role's own networks.
    vpc_ids: tuple[str, ...] = ()
    own_vpc_ids: tuple[str | None, ...] = ()


def plan_clearing(aws: Aws, spec: RoleSpec, orphans: str, cluster: Json | None, others_go: Collection[str]) -> Clearing:
    """Return the steps. Raise if `eks_orphans` demands what cannot be done or known.

    `others_go` holds the ids of the instances and security groups that earlier steps delete.
    """
    name, deleting = spec.cluster.name, orphans == "delete"
    networks = _own_networks(aws, name, cluster)
    vpc_id = networks[0].id_of(VPC) if networks else None
    in_network = bool(cluster and vpc_id == cluster["resourcesVpcConfig"]["vpcId"])
    home = cluster["resourcesVpcConfig"]["vpcId"] if cluster else vpc_id or subnets_vpc(aws, spec.cluster.subnets or ())
    reader = _reader(aws, spec, home)
    found, lingering = _found(reader, orphans, cluster, clearing=deleting or bool(vpc_id))
    cleared = [each for each in found if deleting or (vpc_id and vpc_of(each.raw) == vpc_id)]
    going = [each for each in cleared if will_go(each, cluster_exists=bool(cluster))]
    staying = [each for each in found if each.kind in (BALANCERS, VOLUMES) and each not in going]
    changes = [f"delete {noun(each)}" for each in going if each.kind in (BALANCERS, VOLUMES) or cluster is None]
    is_known = cluster or networks or (reader.vpc_ids and any(each.kind == VOLUMES for each in cleared))
    unproven = [] if is_known else [each for each in going if each.kind != VOLUMES]
    if unproven and spec.confirm_delete is None:
        raise InputError(
            f"There is no EKS cluster named {name}, and nothing shows that this role made one, so what is tagged for "
            f"it may be in use. To delete {join_names(map(noun, unproven))}, set eks_confirm_delete to {name}."
        )
    kept = []
    for network in networks:
        subject = f"network {name}" if network is networks[0] else f"a twin of network {name}"
        if not (
            stays := in_use(aws, network, _leaving(aws, cluster, network.id_of(VPC), going, [*lingering, *others_go]))
        ):
            changes.append(f"delete {subject}")
            continue
        why = " ".join([stays[0].message, *_held(cleared)])
        if orphans == "fail":
            raise InputError(f"eks_orphans is fail, and network {name} ({network.id_of(VPC)}) would stay. {why}")
        kept.append(f"The network {name} ({network.id_of(VPC)}) will stay, and be billed. {why}")
    waiting = {"wait_timeout": spec.wait_timeout}
    confirmed = [{"code": "vpc_unknown"}] if spec.confirm_delete else []
    steps = given(
        mark_volumes={"state": "marked"} if deleting and cluster else None,
        orphans={
            **given(vpc_id=home if deleting else vpc_id),
            "state": "absent",
            "volumes": deleting,
            "ignore": confirmed,
            **waiting,
        }
        if deleting or vpc_id
        else None,
        vpc={"state": "absent", "ignore": [] if orphans == "fail" else [{"code": "network_in_use"}], **waiting}
        if networks
        else None,
    )
    if in_network and not kept:
        steps["start_vpc"] = {"state": "absent", "wait": False, "ignore": [{"code": "network_in_use"}], **waiting}
    volumes = frozenset(each.name for each in going if each.kind == VOLUMES)
    return Clearing(
        steps,
        changes,
        deleting or in_network,
        volumes,
        staying,
        kept,
        reader.vpc_ids,
        tuple(each.id_of(VPC) for each in networks),
    )


def _reader(aws: Aws, spec: RoleSpec, vpc_id: str | None) -> OrphanReader:
    with suppress(AwsDenied):  # Then the reads that follow are denied too, and say so.
        return reader_for(aws, spec.cluster.name, vpc_id)
    return OrphanReader(aws, spec.cluster.name)


def _own_networks(aws: Aws, name: str, cluster: Json | None) -> list[Network]:
    """Return the network of the cluster's name with its twins, if the role made it."""
    try:
        networks = read_networks(aws, name)
    except AwsDenied as error:
        if cluster and NETWORK_TAG in cluster.get("tags", {}):
            raise
        aws.context.warn(f"A network that this role may have made is not looked for. {error}")
        return []
    parts = networks[0].parts.values() if networks else ()
    return networks if any(OWNER_TAG.items() <= tags_of(each.raw).items() for each in parts) else []


def _found(reader: OrphanReader, orphans: str, cluster: Json | None, *, clearing: bool) -> NetworkParts:
    """Return what the cluster has made, with its volumes. A read that only serves a warning may fail."""
    found, lingering = reader.network_parts() if clearing else NetworkParts([], [])
    if orphans == "delete":
        volumes = (*reader.marked_volumes(), *(reader.claimed_volumes(cluster) if cluster else ()))
        unmarked = (
            replace(each, held="it may be an earlier cluster's", held_for_good=True)
            for each in reader.unmarked_volumes(cluster)
        )
        return NetworkParts([*found, *dict.fromkeys(volumes), *unmarked], lingering)
    try:
        found += [] if clearing else reader.load_balancers()
        found += reader.claimed_volumes(None)
    except ServiceError as error:
        if orphans == "fail":
            raise InputError(f"eks_orphans is fail, and what the cluster leaves could not be listed. {error}") from None
        reader.aws.context.warn(f"The check for load balancers and volumes in AWS was skipped. {error}")
    return NetworkParts(found, lingering)


def _held(cleared: list[Orphan]) -> list[str]:
    return [f"The {noun(each)} stays, as {each.held}." for each in cleared if each.kind == BALANCERS and each.held]


def _leaving(aws: Aws, cluster: Json | None, vpc_id: str | None, going: list[Orphan], more: list[str]) -> Leaving:
    """Return what tells the interfaces and groups that go with the cluster, its nodes, or its leftovers."""
    names = {*more, *(each.name for each in going)}
    names |= {interface_description(each.raw) for each in going if each.kind == BALANCERS}

    def is_its_own(raw: JsonView) -> bool:
        name = (cluster or {}).get("name")
        return bool(name and (tags_of(raw).get("eks:cluster-name") == name or is_auto_modes(name, raw)))

    if cluster and vpc_id:
        names.add(f"Amazon EKS {cluster['name']}")
        reservations = aws.items("ec2", "DescribeInstances", "Reservations", Filters=inside(vpc_id))
        names |= {each["InstanceId"] for found in reservations for each in found["Instances"] if is_its_own(each)}

    def leaving(raw: JsonView) -> bool:
        own = (raw.get("NetworkInterfaceId"), raw.get("GroupId"), raw.get("Attachment", {}).get("InstanceId"))
        return bool(is_its_own(raw) or names & {*own, raw.get("Description")})

    return leaving
