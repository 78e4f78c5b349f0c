"""The tag by which the usual EC2NodeClass finds a cluster's subnets and its security group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..._aws.errors import AwsDenied
from ..._aws.routes import default_route, routes_of
from ..._aws.tag_lists import inside, tag_list, tagged, tags_of
from ..._core.errors import InputError
from ..._core.resource import Resource
from ..._core.steps import Effect, Plan, Step
from ..._core.text import join_names
from ..._core.values import Json
from ..cluster import ClusterView

DISCOVERY_TAG = "karpenter.sh/discovery"
# Stored format: beside a discovery tag that was put there for this cluster, and that goes with the identity.
_MARK = "nodeready.aws/discovery"


@dataclass(frozen=True)
class Tagged:
    """Holds the ids that have the tag from here, and those that should."""

    now: list[str] = field(default_factory=list)
    wanted: list[str] = field(default_factory=list)
    # The subnets that have another cluster's tag, which stays.
    taken: list[str] = field(default_factory=list)


class DiscoveryResource(Resource[Tagged]):
    """Tags `subnets`, or the cluster's private ones if that is empty. With None, the tags are wanted absent.

    Where someone has tagged a subnet or a group for the cluster, that is their choice, and none is added.
    """

    subject = "Karpenter's discovery tags"

    def __init__(self, view: ClusterView, subnets: Sequence[str] | None) -> None:
        self._view, self._aws, self._subnets, self.present = view, view.aws, subnets, subnets is not None
        self._tags = {DISCOVERY_TAG: view.home.cluster, _MARK: view.home.mark}

    def read(self) -> Tagged | None:
        try:
            return self._read_present() if self.present else self._read_marked()
        except AwsDenied as error:
            self._aws.context.warn(f"{self.subject} were skipped. {error}")
            return Tagged() if self.present else None

    def _found(self, filters: list[Json]) -> tuple[dict[str, dict[str, str]], dict[str, dict[str, str]]]:
        """Return the tags of the subnets and of the security groups, each by its id."""
        subnets = self._aws.items("ec2", "DescribeSubnets", "Subnets", Filters=filters)
        groups = self._aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", Filters=filters)
        return {x["SubnetId"]: tags_of(x) for x in subnets}, {x["GroupId"]: tags_of(x) for x in groups}

    def _read_marked(self) -> Tagged | None:
        marked = sorted(name for found in self._found(tagged(self._tags)) for name in found)
        return Tagged(marked) if marked else None

    def _read_present(self) -> Tagged:
        if not (network := (self._view.described or {}).get("resourcesVpcConfig")):
            return Tagged(wanted=["its subnets", "its security group"])
        subnets, groups = self._found(inside(network["vpcId"]))
        now, wanted, taken = list[str](), list[str](), list[str]()
        for found, chosen in (
            (subnets, self._subnets or self._private(network)),
            (groups, [network.get("clusterSecurityGroupId")]),
        ):
            ours = [name for name, tags in found.items() if self._tags.items() <= tags.items()]
            now += ours
            if any(tags.get(DISCOVERY_TAG) == self._view.home.cluster and x not in ours for x, tags in found.items()):
                wanted += ours
                continue
            free = [
                name for name in chosen if name in ours or DISCOVERY_TAG not in found.get(name, {DISCOVERY_TAG: ""})
            ]
            wanted += free
            taken += (name for name in chosen if name in subnets and name not in free)
        if unknown := {*(self._subnets or ())} - subnets.keys():
            raise InputError(f"node_subnets names {join_names(unknown)}, which the cluster's VPC does not have.")
        return Tagged(sorted(now), sorted(wanted), taken)

    def _private(self, network: Json) -> list[str]:
        tables = self._aws.items("ec2", "DescribeRouteTables", "RouteTables", Filters=inside(network["vpcId"]))
        gateways = {x: str(default_route(routes_of(tables, x) or ()).get("GatewayId")) for x in network["subnetIds"]}
        return [name for name, gateway in gateways.items() if not gateway.startswith("igw-")] or list(gateways)

    def plan(self, live: Tagged | None) -> Plan:
        live = live or Tagged()
        new, old = (
            [x for x in one if x not in other] for one, other in ((live.wanted, live.now), (live.now, live.wanted))
        )
        steps = [Step("CreateTags", {"Resources": new}, ("tagging",))] if new else []
        steps += [Step("DeleteTags", {"Resources": old}, ("untagging",), effect=Effect.REMOVE)] if old else []
        if steps and live.taken:
            self._aws.context.warn(
                f"Subnet {join_names(live.taken)} keeps the tag {DISCOVERY_TAG} of another cluster. In this cluster's "
                "EC2NodeClass, select subnets by their ids."
            )
        before, after = ({"tagged": each} if each else {} for each in (live.now, live.wanted))
        return Plan(before, after, tuple(steps))

    def send(self, step: Step, live: Tagged | None) -> None:
        try:
            self._aws.call("ec2", step.operation, **step.request, Tags=tag_list(self._tags))
        except AwsDenied as error:
            self._aws.context.warn(f"{self.subject} were skipped. {error}")

    def result(self, live: Tagged | None, plan: Plan) -> Json:
        return {}
