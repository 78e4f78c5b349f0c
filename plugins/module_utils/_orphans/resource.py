"""The marks on a cluster's volumes, and the leftovers of a deleted cluster, for the driver."""

from __future__ import annotations

from .._aws.in_use import StillUsed, explaining_use
from .._aws.tag_lists import tag_list, tags_of
from .._core.errors import ServiceError
from .._core.resource import Resource, State, Status
from .._core.steps import Effect, Plan, Step
from .._core.values import Json, JsonView
from .._core.writes import Clearance, Write
from .ownership import BALANCERS, GROUPS, KINDS, MARK_TAG, VOLUMES, Orphan, interface_description
from .reader import OrphanReader

# How long the interfaces and listeners of a deleted load balancer may hold on to other things.
_LINGER_SECONDS = 600.0
DELETE_LEFTOVERS = Write(
    (
        *("elasticloadbalancing:DeleteLoadBalancer", "elasticloadbalancing:DeleteTargetGroup"),
        *("ec2:DeleteNetworkInterface", "ec2:DeleteSecurityGroup", "ec2:DeleteVolume"),
    ),
    "`eks_orphans`; a teardown in the role's own network",
    "Once the cluster has gone, [what it made](network.md#leftovers) goes. A volume goes only on request.",
    {"vpc_unknown": "what a namesake has made in another VPC"},
)


def by_kind(orphans: list[Orphan]) -> Json:
    """Return the names as the task's return values."""
    return {kind: [each.name for each in orphans if each.kind == kind] for kind in KINDS}


def noun(orphan: Orphan) -> str:
    """Return its kind and name, for a message."""
    return f"{orphan.kind.replace('_', ' ').removesuffix('s')} {orphan.name}"


def will_go(orphan: Orphan, *, cluster_exists: bool) -> bool:
    """Return whether it can be deleted once the cluster has gone. Until then, its nodes hold volumes and groups."""
    return not orphan.held or (cluster_exists and orphan.kind in (GROUPS, VOLUMES) and not orphan.held_for_good)


class Marks(Resource[list[Orphan]]):
    """Tags a cluster's volumes and security groups. Once it has gone, nothing else tells them from a namesake's."""

    def __init__(self, reader: OrphanReader, cluster: JsonView) -> None:
        self.subject, self._reader, self._cluster = f"marks of cluster {reader.cluster}", reader, cluster

    def read(self) -> list[Orphan]:
        return [*self._reader.claimed_volumes(self._cluster), *self._reader.balancer_groups()]

    def plan(self, live: list[Orphan] | None) -> Plan:
        name = self._reader.cluster
        steps = (
            Step(
                "CreateTags",
                {"Resources": [each.name], "Tags": tag_list({MARK_TAG: name})},
                (f"marking {noun(each)}",),
                effect=Effect.REMOVE,  # One that has gone meanwhile needs no mark.
            )
            for each in live or ()
            if tags_of(each.raw).get(MARK_TAG) != name
        )
        return Plan({}, {}, tuple(steps))

    def send(self, step: Step, live: list[Orphan] | None) -> None:
        self._reader.aws.call("ec2", step.operation, **step.request)

    def result(self, live: list[Orphan] | None, plan: Plan) -> Json:
        return by_kind(live or [])


class Leftovers(Resource[list[Orphan]]):
    """Deletes what a deleted cluster has left. What something else holds stays, with a warning."""

    present = False

    def __init__(self, reader: OrphanReader, clearance: Clearance, *, volumes: bool, predicting: bool = False) -> None:
        self.clearance = clearance
        self.subject, self._reader, self._volumes = f"leftovers of cluster {reader.cluster}", reader, volumes
        self._predicting = predicting
        self._seen: dict[str, Orphan] = {}
        self._lingering: list[Json] = []

    def read(self) -> list[Orphan] | None:
        reader = self._reader
        found, descriptions = reader.network_parts()
        going = []
        for each in (*found, *(reader.marked_volumes() if self._volumes else ())):
            if noun(each) in self._seen or will_go(each, cluster_exists=self._predicting):
                going.append(self._seen.setdefault(noun(each), each))
            else:
                reader.aws.context.warn(f"The {noun(each)} of cluster {reader.cluster} stays, as {each.held}.")
        descriptions += [interface_description(each.raw) for each in self._seen.values() if each.kind == BALANCERS]
        self._lingering = (
            reader.aws.items(
                "ec2",
                "DescribeNetworkInterfaces",
                "NetworkInterfaces",
                Filters=[{"Name": "description", "Values": sorted(set(descriptions))}],
            )
            if descriptions
            else []
        )
        return going if going or self._lingering else None

    def plan(self, live: list[Orphan] | None) -> Plan:
        steps = (
            Step(each.operation, each.request, (f"deleting {noun(each)}",), {"service": each.service}, Effect.REMOVE)
            for each in live or ()
        )
        return Plan(by_kind(live or []), {}, tuple(steps))

    def send(self, step: Step, live: list[Orphan] | None) -> None:
        with explaining_use(step.summary):
            self._reader.aws.call((step.after or {})["service"], step.operation, **step.request)

    def status(self, live: list[Orphan]) -> Status:
        waiting = Status(State.BUSY, "waiting for the load balancers' interfaces to go")
        return waiting if self._lingering else Status(text="being deleted")

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        return _LINGER_SECONDS if isinstance(error, StillUsed) else super().retry_seconds(step, error)

    def result(self, live: list[Orphan] | None, plan: Plan) -> Json:
        return by_kind(list(self._seen.values()))
