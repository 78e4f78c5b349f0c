"""Finds what a cluster made in a region, by tags."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .._aws.errors import AwsNotFound
from .._aws.session import Aws
from .._aws.tag_lists import inside, tagged, tags_of
from .._core.parallel import parallel_map, start
from .._core.text import join_names
from .._core.values import Json, JsonView
from . import ownership
from .ownership import BALANCERS, GROUPS, INTERFACES, MARK_TAG, TARGET_GROUPS, VOLUMES, Orphan

_TAGS_AT_ONCE = 20
_VOLUME_GONE = ("deleting", "deleted")


class NetworkParts(NamedTuple):
    """Pairs what a cluster has made in a VPC with the interfaces that go by themselves."""

    orphans: list[Orphan]
    # The descriptions of those whose load balancer has gone, or goes, as Auto Mode's do with the cluster.
    lingering: list[str]


@dataclass(frozen=True)
class OrphanReader:
    """Reads for one cluster, in some VPCs, or with none in all."""

    aws: Aws
    cluster: str
    vpc_ids: tuple[str, ...] = ()

    def network_parts(self) -> NetworkParts:
        """Return the load balancers, target groups, leaked interfaces and security groups, in an order of deletion."""
        listed = self._list_balancers()
        balancers = self._own_balancers(listed)
        going = [each.raw for each in balancers if not each.held]
        others = [raw for raw in listed["elbv2"] if raw not in (each.raw for each in balancers)]
        automatic = self._own("elbv2", others, "LoadBalancerArn", "ResourceArns", of_auto_mode=True)
        staying = [raw for found in listed.values() for raw in found if raw not in (*going, *automatic)]
        rest, lingering = self._interfaces_and_groups(staying)
        lingering += map(ownership.interface_description, automatic)
        return NetworkParts([*balancers, *self._target_groups(staying), *rest], lingering)

    def load_balancers(self) -> list[Orphan]:
        """Return the load balancers alone."""
        return self._own_balancers(self._list_balancers())

    def _list_balancers(self) -> dict[str, list[Json]]:
        classic = start(lambda: self.aws.items("elb", "DescribeLoadBalancers", "LoadBalancerDescriptions"))
        return {"elbv2": self.aws.items("elbv2", "DescribeLoadBalancers", "LoadBalancers"), "elb": classic.result()}

    def _own_balancers(self, listed: Mapping[str, list[Json]]) -> list[Orphan]:
        found = []
        for raw in self._own("elb", listed["elb"], "LoadBalancerName", "LoadBalancerNames"):
            name = raw["LoadBalancerName"]
            found.append(Orphan(BALANCERS, name, "elb", "DeleteLoadBalancer", {"LoadBalancerName": name}, raw))
        for raw in self._own("elbv2", listed["elbv2"], "LoadBalancerArn", "ResourceArns"):
            named = {"LoadBalancerArn": raw["LoadBalancerArn"]}
            attributes = self.aws.find("elbv2", "DescribeLoadBalancerAttributes", "Attributes", **named) or ()
            protected = {"Key": "deletion_protection.enabled", "Value": "true"} in attributes
            held = "it has deletion protection" if protected else ""
            found.append(Orphan(BALANCERS, raw["LoadBalancerName"], "elbv2", "DeleteLoadBalancer", named, raw, held))
        return found

    def _target_groups(self, staying: list[Json]) -> Iterator[Orphan]:
        listed = self.aws.items("elbv2", "DescribeTargetGroups", "TargetGroups")
        names = {each.get("LoadBalancerArn"): f"load balancer {each['LoadBalancerName']}" for each in staying}
        for raw in self._own("elbv2", listed, "TargetGroupArn", "ResourceArns"):
            named = {"TargetGroupArn": raw["TargetGroupArn"]}
            held = _used_by([names[each] for each in raw.get("LoadBalancerArns") or () if each in names])
            yield Orphan(TARGET_GROUPS, raw["TargetGroupName"], "elbv2", "DeleteTargetGroup", named, raw, held)

    def _own(
        self, service: str, listed: list[Json], member: str, option: str, *, of_auto_mode: bool = False
    ) -> list[Json]:
        by_id = {raw[member]: raw for raw in listed if not self.vpc_ids or ownership.vpc_of(raw) in self.vpc_ids}

        def tags(ids: list[str]) -> list[Json]:
            try:
                return list(self.aws.call(service, "DescribeTags", **{option: ids})["TagDescriptions"])
            except AwsNotFound:  # One of them has just gone.
                return [each for one in ids for each in tags([one])] if ids[1:] else []

        def is_own(found: Mapping[str, str]) -> bool:
            if of_auto_mode:
                return found.get(ownership.AUTO_MODE_TAG) == self.cluster
            return ownership.is_balancer_of(self.cluster, found)

        ids = list(by_id)
        batches = [ids[start : start + _TAGS_AT_ONCE] for start in range(0, len(ids), _TAGS_AT_ONCE)]
        return [
            by_id[each.get("ResourceArn") or each[member]]
            for batch in parallel_map(tags, batches)
            for each in batch
            if is_own(tags_of(each))
        ]

    def _interfaces_and_groups(self, staying: list[Json]) -> tuple[list[Orphan], list[str]]:
        aws, where = self.aws, inside(*self.vpc_ids) if self.vpc_ids else []
        groups = aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", Filters=where)
        own = {raw["GroupId"]: raw for raw in groups if ownership.is_group_of(self.cluster, raw)}
        balancers = {
            ownership.interface_description(raw): f"load balancer {raw['LoadBalancerName']}" for raw in staying
        }
        users: dict[str, list[str]] = {name: [] for name in own}
        found, lingering = [], []
        for raw in aws.items("ec2", "DescribeNetworkInterfaces", "NetworkInterfaces", Filters=where):
            name, description = raw["NetworkInterfaceId"], raw.get("Description", "")
            used = own.keys() & {each["GroupId"] for each in raw.get("Groups") or ()}
            if raw["Status"] == "available" and ownership.is_interface_of(self.cluster, raw, set(own)):
                found.append(
                    Orphan(INTERFACES, name, "ec2", "DeleteNetworkInterface", {"NetworkInterfaceId": name}, raw)
                )
            elif used and description.startswith("ELB ") and description not in balancers:
                lingering.append(description)
            else:
                for each in used:
                    users[each].append(
                        balancers.get(description) or raw.get("Attachment", {}).get("InstanceId") or name
                    )
        for raw in (each for each in groups if each["GroupId"] not in own):
            for name in _referenced(raw):
                users.get(name, []).append(raw["GroupId"])
        # The cluster's own group lets in those of the load balancers, so it goes before them, or else holds them.
        for name, raw in sorted(own.items(), key=lambda each: not _referenced(each[1]) & own.keys() - {each[0]}):
            for other in _referenced(raw) & own.keys() - {name} if users[name] else ():
                users[other].append(name)
            held = _used_by(users[name]), not set(users[name]).isdisjoint(balancers.values())
            found.append(Orphan(GROUPS, name, "ec2", "DeleteSecurityGroup", {"GroupId": name}, raw, *held))
        return found, lingering

    def proven_vpcs(self) -> tuple[str, ...]:
        """Return the VPCs that an EKS cluster of this name was in: those with its own or a marked security group."""
        marks = (tagged({key: self.cluster}) for key in (ownership.EKS_TAG, MARK_TAG))
        found = (self.aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", Filters=each) for each in marks)
        return tuple(sorted({group["VpcId"] for groups in found for group in groups}))

    def balancer_groups(self) -> list[Orphan]:
        """Return the security groups of the cluster's load balancers."""
        found = self._interfaces_and_groups([])[0]
        return [each for each in found if each.kind == GROUPS and ownership.EKS_TAG not in tags_of(each.raw)]

    def marked_volumes(self) -> list[Orphan]:
        """Return the volumes that were marked while the cluster existed."""
        found = self.aws.items("ec2", "DescribeVolumes", "Volumes", Filters=tagged({MARK_TAG: self.cluster}))
        return [_volume(raw) for raw in found if raw["State"] not in _VOLUME_GONE]

    def claimed_volumes(self, cluster: JsonView | None) -> list[Orphan]:
        """Return the volumes that were made for the claims of this cluster, or without one, of any of its name."""
        filters = [{"Name": "tag-key", "Values": [key]} for key in ownership.CLAIM_TAGS]
        found = {
            raw["VolumeId"]: _volume(raw)
            for each in filters
            for raw in self.aws.items("ec2", "DescribeVolumes", "Volumes", Filters=[each])
            if raw["State"] not in _VOLUME_GONE and ownership.is_volume_of(self.cluster, raw)
        }
        return [each for each in found.values() if cluster is None or ownership.is_newer(each, cluster)]

    def unmarked_volumes(self, cluster: JsonView | None) -> list[Orphan]:
        """Return the volumes of claims that bear the cluster's name, but cannot be told from those of a namesake."""
        return [
            each
            for each in self.claimed_volumes(None)
            if tags_of(each.raw).get(MARK_TAG) != self.cluster and not (cluster and ownership.is_newer(each, cluster))
        ]


def _used_by(users: list[str]) -> str:
    return f"it is used by {join_names(users)}" if users else ""


def _referenced(group: JsonView) -> set[str]:
    rules = (*group.get("IpPermissions", ()), *group.get("IpPermissionsEgress", ()))
    return {pair["GroupId"] for rule in rules for pair in rule.get("UserIdGroupPairs") or ()}


def _volume(raw: JsonView) -> Orphan:
    name, holders = raw["VolumeId"], [each["InstanceId"] for each in raw.get("Attachments") or ()]
    held = f"it is attached to {join_names(holders)}" if holders else ""
    return Orphan(VOLUMES, name, "ec2", "DeleteVolume", {"VolumeId": name}, raw, held)
