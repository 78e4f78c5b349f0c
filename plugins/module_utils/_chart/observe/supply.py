"""Reads where new nodes can come from. That is only asked once a chart's pods do not fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf

from ..._aws.instance_types import read_instance_types, read_offerings
from ..._aws.session import Aws
from ..._aws.tag_lists import NODEGROUP_TAG, tags_of
from ..._aws.vpc import read_subnets
from ..._core.cache import Cache
from ..._core.errors import ServiceError
from ..._core.parallel import start
from ..._core.values import JsonView
from ..._health.snapshot import NO_AWS, Snapshot
from ..._health.system import CLUSTER_AUTOSCALERS, is_running
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.selectors import live_taints
from ..._scheduling.pods import PodRequest, RunningPod
from ..._scheduling.supply import (
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    USUAL_DISK_GIB,
    Catalog,
    ManagedGroup,
    NodePool,
    Supply,
    likely_types,
)
from .reads import Reads, name_of

_GROWING = ("ACTIVE", "CREATING", "UPDATING", "DEGRADED")


class SupplyReader:
    """Keeps what EC2 says for the whole task. Its methods raise ServiceError for what cannot be read."""

    def __init__(self, aws: Aws | None) -> None:
        self._aws = aws.impatient() if aws else None
        self._cache = Cache(aws.context.deadline.clock) if aws else None

    def read(self, kube: KubeClient, snapshot: Snapshot, running: Sequence[RunningPod]) -> Supply:
        """Return the groups, pools and DaemonSets. The region's types are read when they are asked for."""
        aws, cache, state = self._aws, self._cache, snapshot.aws
        if aws is None or cache is None or state is None:
            raise ServiceError(NO_AWS)
        if blind := snapshot.unreadable("eks:ListNodegroups", "eks:DescribeNodegroup"):
            raise ServiceError(blind)
        groups = [group for group in state.groups.values() if group["status"] in _GROWING]
        names = {group["nodegroupName"]: _type_names(group, snapshot) for group in groups}
        wanted = frozenset(name for own in names.values() for name in own)
        types = start(lambda: cache.get(wanted, inf, lambda: {x.name: x for x in read_instance_types(aws, wanted)}))
        ids = tuple(x for group in groups for x in group["subnets"]) or tuple(
            state.cluster["resourcesVpcConfig"]["subnetIds"]
        )
        zones = cache.get(ids, inf, lambda: {x["SubnetId"]: x["AvailabilityZone"] for x in read_subnets(aws, set(ids))})
        subnets = {zones[each]: each for each in reversed(ids) if each in zones}

        def catalogs(pods: Sequence[PodRequest]) -> Iterator[Catalog]:
            offered = cache.get("offerings", inf, lambda: read_offerings(aws, subnets))
            likely = likely_types((name for name, where in offered.items() if where >= subnets.keys()), pods)
            for chosen in (tuple(likely), None):
                found = cache.get(("types", chosen), inf, partial(read_instance_types, aws, chosen))
                yield {kind: offered.get(kind.name, set()) for kind in found}

        def parse(group: JsonView) -> ManagedGroup:
            return ManagedGroup(
                name=group["nodegroupName"],
                types=tuple(filter(None, map(types.result().get, names[group["nodegroupName"]]))),
                zones=tuple(sorted({zones[each] for each in group["subnets"] if each in zones})),
                labels={
                    **(group.get("labels") or {}),
                    CAPACITY_TYPE: group.get("capacityType", "ON_DEMAND"),
                    **_system(group),
                },
                taints=tuple(live_taints(group)),
                size=group["scalingConfig"]["desiredSize"],
                max_size=group["scalingConfig"]["maxSize"],
                disk_gib=group.get("diskSize") or USUAL_DISK_GIB,
                has_template="launchTemplate" in group,
            )

        reads = Reads(kube)
        pools = tuple(reads.items(kinds.NODE_POOLS, NodePool.parse)) if snapshot.node_pools else ()
        return Supply(
            region=aws.region,
            groups=tuple(each for each in map(parse, groups) if each.zones),
            subnets=subnets,
            node_role=next((group["nodeRole"] for group in groups), None),
            daemons=_daemons(kube, running),
            catalogs=catalogs,
            pools=None if reads.denied else pools,
            has_other_groups=is_running(snapshot, *CLUSTER_AUTOSCALERS)
            and _has_other_groups(aws, snapshot.cluster_name),
        )


def _system(group: JsonView) -> dict[str, str]:
    return {"kubernetes.io/os": "windows"} if group.get("amiType", "").startswith("WINDOWS") else {}


def _type_names(group: JsonView, snapshot: Snapshot) -> list[str]:
    """Where a launch template holds the type, the group's nodes show it."""
    of_nodes = {node.labels.get(INSTANCE_TYPE, "") for node in snapshot.nodes if node.group == group["nodegroupName"]}
    return group.get("instanceTypes") or sorted(filter(None, of_nodes))


def _daemons(kube: KubeClient, running: Sequence[RunningPod]) -> tuple[PodRequest, ...]:
    """A running pod shows the requests as admission leaves them."""
    admitted = {pod.owner: pod for pod in running if pod.owner.startswith("DaemonSet/")}

    def parse(raw: JsonView) -> PodRequest:
        namespace, template = raw["metadata"]["namespace"], raw["spec"]["template"]
        pod = {**template, "metadata": {**template.get("metadata", {}), "namespace": namespace}}
        request = PodRequest.parse(f"DaemonSet/{namespace}/{name_of(dict(raw))}", pod, daemon=True)
        live = admitted.get(request.ref)
        return replace(request, demand=live.demand, priority=live.priority) if live else request

    return tuple(kube.items(kinds.DAEMON_SETS.path(), parse))


def _has_other_groups(aws: Aws, cluster: str) -> bool:
    keys = [f"kubernetes.io/cluster/{cluster}", f"k8s.io/cluster-autoscaler/{cluster}"]
    found = aws.items(
        "autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups", Filters=[{"Name": "tag-key", "Values": keys}]
    )
    return any(tags.keys() & keys and NODEGROUP_TAG not in tags for tags in map(tags_of, found))
