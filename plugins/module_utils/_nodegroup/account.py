"""The reads of other services than EKS behind node groups. Groups that ask the same question share one call."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from math import inf
from typing import TypeVar

from .._aws.access_entries import StaleEntry, find_stale_entry
from .._aws.ebs import default_ebs_key
from .._aws.errors import AwsError, AwsNotFound
from .._aws.instance_types import read_offerings
from .._aws.principals import read_principal
from .._aws.routes import Routing
from .._aws.session import Aws
from .._aws.tag_lists import inside
from .._aws.vcpus import Vcpus, read_vcpus
from .._aws.vpc import read_routing, read_subnets
from .._core.cache import Cache
from .._core.values import Json
from .._core.wait import Deadline
from .preflight.role import RolePolicies
from .releases import Release, read_release
from .spec.images import Machine
from .spec.launch_templates import DEFAULT, LaunchTemplate, LaunchTemplateRef

T = TypeVar("T")

_FILTER_VALUES = 200


class Account:
    """Reads for all node groups of a task, and caches the replies that several of them need."""

    def __init__(self, aws: Aws, deadline: Deadline) -> None:
        self._aws = aws
        self._deadline = deadline
        self._answers = Cache(deadline.clock)
        self._new_vcpus: dict[str, int] = {}

    def template(self, ref: LaunchTemplateRef) -> LaunchTemplate | None:
        """Return the launch template version that `ref` names, or None if there is none."""
        return self._once(ref, lambda: self._read_template(ref))

    def note_template(self, version: LaunchTemplate) -> None:
        """Keep a version that was just written, which EC2 may not show yet."""
        self._answers.get(LaunchTemplateRef(version.id, None, version.version), 0, lambda: version)

    def image(self, image_id: str) -> Json | None:
        """Return an AMI as EC2 describes it, or None if this account can use none with that id."""

        def read() -> Json | None:
            try:
                return next(iter(self._aws.call("ec2", "DescribeImages", ImageIds=[image_id])["Images"]), None)
            except AwsError as error:
                if not error.code.startswith("InvalidAMIID"):
                    raise
                return None

        return self._once(("image", image_id), read)

    def release(self, ami_type: str, version: str, name: str | None = None) -> Release | None:
        """Return a release of AWS's image, or else the newest. All groups of a task get the same answer."""
        return self._once(
            ("release", ami_type, version, name), lambda: read_release(self._aws, ami_type, version, name)
        )

    def scaling_group(self, group: Json) -> Json | None:
        """Return a node group's Auto Scaling group, or None if it has none yet."""
        names = [each["name"] for each in (group.get("resources") or {}).get("autoScalingGroups") or ()]

        def read(**which: object) -> dict[str, Json]:
            found = self._aws.items("autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups", **which)
            return {each["AutoScalingGroupName"]: each for each in found}

        if not names:
            return None
        tag = f"kubernetes.io/cluster/{group['clusterName']}"
        listed = self._once(("scaling groups", tag), lambda: read(Filters=_filter("tag-key", [tag])))
        # One that this task has made is newer than the list.
        return listed.get(names[0]) or read(AutoScalingGroupNames=names).get(names[0])

    def security_groups(self, ids: Sequence[str]) -> list[Json]:
        """Return those of the security groups that exist."""
        return self._aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", Filters=_filter("group-id", ids))

    def key(self, name: str) -> Json | None:
        """Return the metadata of the KMS key with this ARN, id or alias, or None if there is none."""
        return self._once(("key", name), lambda: self._aws.find("kms", "DescribeKey", "KeyMetadata", KeyId=name))

    def key_policy(self, arn: str) -> str:
        """Return the text of a KMS key's policy."""
        return str(self._aws.call("kms", "GetKeyPolicy", KeyId=arn, PolicyName="default")["Policy"])

    def machine(self, instance_type: str) -> Machine | None:
        """Return an instance type's architecture and accelerator, or None if the region has no such type."""
        return self._once(("machine", instance_type), lambda: self._read_machine(instance_type))

    def role(self, name: str) -> Json | None:
        """Return the IAM role of this name, or None if there is none."""
        return self._once(("role", name), lambda: read_principal(self._aws, "Role", name, self._deadline))

    def stale_entry(self, cluster_name: str, role_arn: str) -> StaleEntry | None:
        """Return the role's access entry if that is older than the role, or else None."""
        return self._once(("entry", role_arn), lambda: find_stale_entry(self._aws, cluster_name, role_arn))

    def policies(self, role: str) -> RolePolicies:
        """Return the names of a role's attached and inline policies."""

        def read() -> RolePolicies:
            attached = self._aws.items("iam", "ListAttachedRolePolicies", "AttachedPolicies", RoleName=role)
            inline = self._aws.items("iam", "ListRolePolicies", "PolicyNames", RoleName=role)
            return RolePolicies(tuple(policy["PolicyName"] for policy in attached), tuple(inline))

        return self._once(("policies", role), read)

    def subnets(self, ids: Sequence[str]) -> list[Json]:
        """Return those of the subnets that exist."""
        return self._once(("subnets", *ids), lambda: read_subnets(self._aws, ids))

    def tagged_subnets(self, vpc_id: str, tag: str) -> list[str]:
        """Return the ids of a VPC's subnets that have this tag."""
        filters = [*inside(vpc_id), *_filter("tag-key", [tag])]
        found = self._once((tag, vpc_id), lambda: self._aws.items("ec2", "DescribeSubnets", "Subnets", Filters=filters))
        return sorted(each["SubnetId"] for each in found)

    def lacking_dns(self, vpc_id: str) -> list[str]:
        """Return the DNS attributes of the VPC that are off."""

        def is_off(name: str) -> bool:
            reply = self._aws.call("ec2", "DescribeVpcAttribute", VpcId=vpc_id, Attribute=name)
            return not reply[name[0].upper() + name[1:]]["Value"]

        return self._once(("dns", vpc_id), lambda: list(filter(is_off, ("enableDnsSupport", "enableDnsHostnames"))))

    def free_plan_types(self) -> list[str] | None:
        """Return the only instance types that launch if the account is on the Free plan, or else None."""
        return self._once("free plan", self._read_free_plan)

    def vcpus_after(self, group: str, needed: int) -> tuple[Vcpus, int]:
        """Note what a new group needs. Return the quota's use, and what the task's new groups so far need together."""
        self._new_vcpus[group] = needed
        return self._once("vcpus", lambda: read_vcpus(self._aws)), sum(list(self._new_vcpus.values()))

    def offerings(self, zones: Sequence[str], instance_types: Sequence[str]) -> dict[str, set[str]]:
        """Return, by instance type, those of the zones that offer it."""
        question = ("offerings", *zones, *instance_types)
        return self._once(question, lambda: read_offerings(self._aws, zones, instance_types))

    def default_volume_key(self) -> str | None:
        """Return the ARN of the key with which EBS encrypts by default, if that is the customer's."""
        return self._once("default key", lambda: default_ebs_key(self._aws))

    def has_key_pair(self, name: str) -> bool:
        """Return whether EC2 has an SSH key of this name."""
        return bool(self._aws.call("ec2", "DescribeKeyPairs", Filters=_filter("key-name", [name]))["KeyPairs"])

    def routing(self, vpc_id: str) -> Routing:
        """Return the VPC's route tables, NAT gateways and endpoints."""
        return self._once(("routing", vpc_id), lambda: read_routing(self._aws, vpc_id))

    def instances_with_role(self, role: str, instance_ids: Sequence[str]) -> set[str]:
        """Return the ids of those instances whose instance profile holds this role."""
        profiles = self._aws.items("iam", "ListInstanceProfilesForRole", "InstanceProfiles", RoleName=role)
        arns = {profile["Arn"] for profile in profiles}
        return {
            instance["InstanceId"]
            for first in range(0, len(instance_ids), _FILTER_VALUES)
            for instance in self._instances(instance_ids[first : first + _FILTER_VALUES])
            if instance.get("IamInstanceProfile", {}).get("Arn") in arns
        }

    def _instances(self, ids: Sequence[str]) -> list[Json]:
        reservations = self._aws.items("ec2", "DescribeInstances", "Reservations", Filters=_filter("instance-id", ids))
        return [instance for reservation in reservations for instance in reservation["Instances"]]

    def _read_template(self, ref: LaunchTemplateRef) -> LaunchTemplate | None:
        named = {"LaunchTemplateId" if ref.id else "LaunchTemplateName": str(ref)}
        try:
            reply = self._aws.call("ec2", "DescribeLaunchTemplateVersions", Versions=[ref.version or DEFAULT], **named)
        except AwsError as error:
            if not error.code.startswith("InvalidLaunchTemplate"):
                raise
            return None
        return next(map(LaunchTemplate.parse, reply.get("LaunchTemplateVersions") or ()), None)

    def _read_machine(self, instance_type: str) -> Machine | None:
        try:
            found = self._aws.items("ec2", "DescribeInstanceTypes", "InstanceTypes", InstanceTypes=[instance_type])
        except AwsError as error:
            if not error.code.startswith("InvalidInstanceType"):
                raise
            return None
        return next(map(Machine.parse, found), None)

    def _read_free_plan(self) -> list[str] | None:
        # The plan exists only in the standard partition, and is served from one region. Older accounts have no record.
        if self._aws.partition != "aws":
            return None
        billing = self._aws.in_region("us-east-1", self._deadline)
        try:
            if billing.call("freetier", "GetAccountPlanState").get("accountPlanType") != "FREE":
                return None
        except AwsNotFound:
            return None
        eligible = _filter("free-tier-eligible", ["true"])
        found = self._aws.items("ec2", "DescribeInstanceTypes", "InstanceTypes", Filters=eligible)
        return sorted(each["InstanceType"] for each in found)

    def _once(self, question: Hashable, read: Callable[[], T]) -> T:
        return self._answers.get(question, inf, read)


def _filter(name: str, values: Sequence[str]) -> list[Json]:
    return [{"Name": name, "Values": list(values)}]
