"""A network that is wanted present, and one that is wanted absent, for the driver."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from ipaddress import IPv6Network
from typing import Any

from .._aws.errors import AwsError, AwsNotFound, from_reply
from .._aws.in_use import StillUsed, explaining_use
from .._aws.session import Aws
from .._core.convergence import OLD_SETTINGS_SECONDS
from .._core.errors import InputError, NodereadyError, ServiceError
from .._core.report import FindingResult, Ignore
from .._core.resource import NEW_RESOURCE_SECONDS, Resource, State, Status
from .._core.steps import Plan, Step
from .._core.text import join_names, sentence
from .._core.values import Json, JsonView
from .._core.wait import Deadline, Pending
from .._core.writes import judge
from .layout import choose_layout, service_of, stored_layout
from .parts import ENDED, KINDS, NETWORK_TAG, VPC, Ipv6Ref, Network, Part, Ref, describe, ipv6_block, ipv6_blocks
from .plan import VpcPlanner
from .preflight import DELETE_NETWORK, goes_by_itself, in_use
from .reader import is_inhabited, read_networks
from .removal import SLOW, goes_along, removal_steps
from .spec import VpcSpec

# What EC2 answers to a write that a lagging read has asked for again.
_DONE_ALREADY = (
    "Gateway.NotAttached",
    "InvalidGroup.Duplicate",
    "InvalidPermission.Duplicate",
    "InvalidSubnet.Conflict",
    "Resource.AlreadyAssociated",
    "RouteAlreadyExists",
)
# What EC2 answers while it has yet to see that a gateway is attached.
_LAGGING = (("CreateRoute", "InvalidParameterValue"),)
# How long EC2 may take to catch up, and an interface of something that was deleted may linger.
_LAG_SECONDS = 300.0


class _NetworkResource(Resource[Network]):
    def __init__(self, aws: Aws, name: str) -> None:
        self.subject, self._aws, self._name = f"network {name}", aws, name
        self._ids: dict[str, str] = {}
        self._ipv6: IPv6Network | None = None
        # The VPC and the slow parts that this run has made, by key, and the ids of those that it has deleted.
        self._coming: dict[str, str] = {}
        self._going: set[str] = set()
        # The ids of the other VPCs of this name, at the last read.
        self.twins: list[str] = []

    @property
    def vpc_id(self) -> str:
        """The VPC that this run works on, or '' if there is none yet."""
        return self._ids.get(VPC, "")

    @abstractmethod
    def _choose(self, networks: list[Network]) -> Network | None:
        """Return the one to work on, of a network and its twins."""

    def _is_twin(self, other: Part, live: Network) -> bool:
        return True

    def read(self) -> Network | None:
        networks = read_networks(self._aws, self._name)
        live = self._choose(networks)
        if live:
            others = (each.parts[VPC] for each in networks if each is not live)
            self.twins = [each.id for each in others if self._is_twin(each, live)]
        for part in live.listed() if live else ():
            # It also fails if another run's has taken its address, and then that one serves.
            if part.state == "failed" and part.id in self._coming.values() and live and part.key not in live.parts:
                reason = part.raw.get("FailureMessage") or part.raw.get("LastError", {}).get("Message")
                raise NodereadyError(
                    f"The {part.label} of {self.subject} failed: {sentence(reason or 'AWS gave no reason')} "
                    "The next run makes another."
                )
        self._ids |= {key: part.id for key, part in live.parts.items()} if live else {}
        ended = {each.id for each in live.listed() if each.state in ENDED} if live else set()
        self._coming = {key: made for key, made in self._coming.items() if made not in ended}
        self._ipv6 = (live and ipv6_block(live.raw(VPC))) or self._ipv6
        return live

    def send(self, step: Step, live: Network | None) -> None:
        with explaining_use(step.summary):
            reply, after = self._aws.call("ec2", step.operation, **self._resolved(step.request)), step.after or {}
        for failure in reply.get("Unsuccessful") or ():
            raise from_reply(failure, f"ec2:{step.operation}")
        if key := after.get("makes"):
            kind = key.partition("/")[0]
            self._ids[key] = reply.get(step.operation.removeprefix("Create"), reply)[KINDS[kind].id_member]
            self._coming |= {key: self._ids[key]} if kind in (VPC, *SLOW) else {}
        self._going |= {after["removes"]} if "removes" in after else set()

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {member: self._resolved(each) for member, each in value.items()}
        if isinstance(value, list):
            return [self._resolved(each) for each in value]
        if isinstance(value, Ipv6Ref):
            if self._ipv6 is None:
                raise NodereadyError(f"AWS failed to give {self.subject} an IPv6 range. The next run asks again.")
            return str(value.within(self._ipv6))
        return self._ids[value.key] if isinstance(value, Ref) else value

    def status(self, live: Network) -> Status:
        changing = [
            describe(each.key) if each.key else each.label
            for each in live.everything
            if each.kind in SLOW and goes_along(each) and (each.state != "available" or each.id in self._going)
        ]
        changing += [
            f"the IPv6 range of {each.label}" for each in live.everything if ipv6_blocks(each.raw, ("associating",))
        ]
        seen = {each.id for each in live.everything}
        changing += [describe(key) for key, made in self._coming.items() if made not in seen]
        return Status(State.BUSY, f"waiting for {join_names(changing)}") if changing else Status(text="being deleted")

    def retry_seconds(self, step: Step, error: ServiceError) -> float:
        code = error.code if isinstance(error, AwsError) else ""
        if code in _DONE_ALREADY:
            return NEW_RESOURCE_SECONDS
        lags = isinstance(error, (AwsNotFound, StillUsed)) or (step.operation, code) in _LAGGING
        return _LAG_SECONDS if lags else super().retry_seconds(step, error)

    def lost_seconds(self, step: Step) -> float:
        makes = "makes" in (step.after or {}) or step.operation == "AssociateVpcCidrBlock"
        return NEW_RESOURCE_SECONDS if makes else super().lost_seconds(step)


class PresentNetwork(_NetworkResource):
    """Makes or completes a network."""

    def __init__(self, aws: Aws, wanted: VpcSpec, *, wait: bool = True) -> None:
        super().__init__(aws, wanted.name)
        self.wanted, self._wait = wanted, wait
        # Whether another run has changed the network under this one, so that it needs a new plan.
        self.disturbed = False
        self._sent: list[tuple[str, Json]] = []
        self._lag: Deadline | None = None

    def _choose(self, networks: list[Network]) -> Network | None:
        if not networks:
            return None
        if self.vpc_id and networks[0].id_of(VPC) not in (None, self.vpc_id):
            self.disturbed = True
            raise NodereadyError(f"Another run is making {self.subject} too.")
        if networks[1:] and is_inhabited(self._aws, networks[1]):
            both = join_names(each.parts[VPC].id for each in networks[:2])
            raise InputError(
                f"{both} are both tagged {NETWORK_TAG}={self._name}, and both are in use. "
                "Empty one, and the next run deletes it. Or take that tag off one and its parts."
            )
        return networks[0]

    def send(self, step: Step, live: Network | None) -> None:
        self._sent.append(step.call)
        super().send(step, live)

    def _is_twin(self, other: Part, live: Network) -> bool:
        """A VPC under another Name is someone's own, with copied tags."""
        return other.name in (self._name, live.parts[VPC].name)

    @cached_property
    def _zones(self) -> list[JsonView]:
        ordinary = [{"Name": "zone-type", "Values": ["availability-zone"]}]
        return list(self._aws.call("ec2", "DescribeAvailabilityZones", Filters=ordinary)["AvailabilityZones"])

    @cached_property
    def _services(self) -> list[JsonView]:
        amazons = [{"Name": "owner", "Values": ["amazon"]}]
        return self._aws.items("ec2", "DescribeVpcEndpointServices", "ServiceDetails", Filters=amazons)

    def plan(self, live: Network | None) -> Plan:
        live = live or Network(self._name)
        layout = choose_layout(self.wanted, stored_layout(live), self._zones, self._aws.region)
        return VpcPlanner(
            self.wanted, layout, live, lambda name: service_of(name, self._services, self._aws.region)
        ).plan(wait=self._wait)

    def health(self, live: Network, *, touched: bool) -> Pending | None:
        if not (lacking := self.plan(live).steps):
            return None
        self._lag = self._lag or self._aws.context.deadline.anew(OLD_SETTINGS_SECONDS)
        if self._lag.expired or not any(each.call in self._sent for each in lacking):
            self.disturbed = True
            return None
        return Pending(f"{self.subject}: waiting for EC2 to show it")

    def result(self, live: Network | None, plan: Plan) -> Json:
        def ids(side: str) -> list[str]:
            return [self._ids[key] for zone in plan.after["zones"] if (key := f"subnet/{side}/{zone}") in self._ids]

        return {
            "name": self._name,
            "vpc_id": self.vpc_id,
            **plan.after,
            "ipv6_cidr": str(self._ipv6 or ""),
            "private_subnets": ids("private"),
            "public_subnets": ids("public"),
            "nat_addresses": [each.raw["PublicIp"] for each in live.own("address/")] if live else [],
        }

    def summary(self, live: Network | None, plan: Plan) -> str:
        after, ipv6 = plan.after, ", IPv6" if plan.after["ipv6"] else ""
        made = f"create {self.subject} ({after['cidr']} in {join_names(after['zones'], 6)}, NAT {after['nat']}{ipv6})"
        return super().summary(live, plan) if live else made


class AbsentNetwork(_NetworkResource):
    """Deletes a network, unless it holds anything of others. The first read finds that out."""

    present = False

    def __init__(self, aws: Aws, name: str, ignore: Ignore, *, wait: bool = True) -> None:
        """Without `wait` only the slow parts go, which a cluster that is being deleted does not stand in the way of."""
        super().__init__(aws, name)
        self._ignore, self._wait = ignore, wait
        self._findings: list[FindingResult] | None = None

    def _choose(self, networks: list[Network]) -> Network | None:
        return next((each for each in networks if not self.vpc_id or each.id_of(VPC) in (None, self.vpc_id)), None)

    def read(self) -> Network | None:
        live, context = super().read(), self._aws.context
        if live and self._findings is None:
            found = in_use(self._aws, live, lambda raw: goes_by_itself(self._aws, raw, in_a_while=not self._wait))
            refusal = f"Nothing of {self.subject} was deleted."
            self.clearance = judge(context, [DELETE_NETWORK], {"occupants": lambda: found}, self._ignore, refusal)
            self._findings = self.clearance.report.findings_result()
            for each in found if self._wait else ():
                context.warn(f"The {self.subject} ({self._ids[VPC]}) stays. {each.message} {each.remedy}")
        return None if self._findings else live

    def plan(self, live: Network | None) -> Plan:
        if live is None:
            return Plan({}, {})
        stored = stored_layout(live)
        going = [each for each in live.everything if goes_along(each) and (self._wait or each.kind in SLOW)]
        return Plan(stored.settings if stored else {}, {}, tuple(removal_steps(going)))

    def result(self, live: Network | None, plan: Plan) -> Json:
        if self._findings is None:
            return {"name": self._name}
        return {"name": self._name, "vpc_id": self.vpc_id, "findings": self._findings}


class AbsentTwin(AbsentNetwork):
    """Deletes one more VPC of a network's name. One that holds anything of others stays, with a warning."""

    def __init__(self, aws: Aws, name: str, vpc_id: str, *, last: bool) -> None:
        """With `last`, it goes even if it is the one that a run would keep."""
        super().__init__(aws, name, [{"code": "network_in_use"}])
        self.subject, self._ids[VPC], self._last = f"twin of network {name}", vpc_id, last

    def _choose(self, networks: list[Network]) -> Network | None:
        return super()._choose(networks if self._last else networks[1:])
