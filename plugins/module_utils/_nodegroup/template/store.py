"""Reads and writes one group's launch template, SSH security group and placement group in EC2.

All have names that EC2 keeps unique, and each write follows a look, so no kill or lost reply makes a second one.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ..._aws.errors import AwsError
from ..._aws.session import Aws
from ..._aws.tag_lists import inside, tag_list, tags_of
from ..._core.errors import InputError, ServiceError
from ..._core.secrets import remember
from ..._core.values import Json
from ..._core.wait import retry
from ..spec.launch_templates import LATEST, LaunchTemplate
from .contents import SshAccess
from .ownership import owner_tags, template_name

T = TypeVar("T")

# How long EC2 and EKS may miss what EC2 has just made.
LAG_SECONDS = 60.0
_PROBE: Json = {"MetadataOptions": {"HttpTokens": "required"}}


class TemplateStore:
    """Holds the place of one group's template in EC2. `changed` says whether anything may have been written."""

    def __init__(self, aws: Aws, cluster: str, group: str) -> None:
        self.name = template_name(cluster, group)
        self.changed = False
        self._aws, self._group = aws, group
        self._owner = owner_tags(cluster, group)

    def tags(self) -> dict[str, str] | None:
        """Return the template's tags other than its owner's, or None if it does not exist."""
        found = self._find()
        return found and {key: value for key, value in tags_of(found).items() if key not in self._owner}

    def require_rights(self, tags: Mapping[str, str], vpc_for_ssh: str | None) -> None:
        """Raise AwsDenied if the caller may not make the next version, or the SSH security group. Write nothing."""
        if self._find():
            self._dry_run("CreateLaunchTemplateVersion", LaunchTemplateName=self.name, LaunchTemplateData=_PROBE)
        else:
            self._dry_run("CreateLaunchTemplate", **self._creation(tags), LaunchTemplateData=_PROBE)
        if vpc_for_ssh:
            self._dry_run("CreateSecurityGroup", **self._ssh_creation(f"{self.name}-ssh", vpc_for_ssh, tags))

    def put(
        self, data: Json, description: str, tags: Mapping[str, str], is_wanted: Callable[[LaunchTemplate], bool]
    ) -> LaunchTemplate:
        """Return the latest version if it `is_wanted`, as after a killed run. Otherwise make one with this data."""
        remember(data.get("UserData"))
        version = {"LaunchTemplateData": data, "VersionDescription": description}

        def attempt() -> LaunchTemplate:
            if (found := self._find()) is None:
                made = self._write("CreateLaunchTemplate", **self._creation(tags), **version)["LaunchTemplate"]
                return LaunchTemplate(made["LaunchTemplateId"], self.name, "1", data, description)
            named = {"LaunchTemplateId": found["LaunchTemplateId"]}
            if not tags.items() <= tags_of(found).items():
                self._write("CreateTags", Resources=list(named.values()), Tags=tag_list(tags))
            reply = self._aws.call("ec2", "DescribeLaunchTemplateVersions", Versions=[LATEST], **named)
            latest = LaunchTemplate.parse(reply["LaunchTemplateVersions"][0])
            if is_wanted(latest):
                return latest
            made = self._write("CreateLaunchTemplateVersion", **named, **version)["LaunchTemplateVersion"]
            return LaunchTemplate(latest.id, self.name, str(made["VersionNumber"]), data, description)

        return self._settled(attempt)

    def put_ssh_group(self, ssh: SshAccess, port: int, vpc_id: str, tags: Mapping[str, str]) -> str:
        """Return the id of the security group that admits SSH from these sources, which is made if need be."""
        name = f"{self.name}-ssh-{ssh.digest}"
        pairs = [{"GroupId": source} for source in ssh.sources or ()]
        origin = {"UserIdGroupPairs": pairs} if pairs else {"IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
        rule = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **origin}

        def attempt() -> str:
            filters = [*inside(vpc_id), {"Name": "group-name", "Values": [name]}]
            found = self._aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", Filters=filters)
            group = found[0] if found else self._write("CreateSecurityGroup", **self._ssh_creation(name, vpc_id, tags))
            if not group.get("IpPermissions"):
                self._write("AuthorizeSecurityGroupIngress", GroupId=group["GroupId"], IpPermissions=[rule])
            return str(group["GroupId"])

        return self._settled(attempt)

    def put_placement_group(self, tags: Mapping[str, str]) -> None:
        """Make the group's placement group, which is named as its template is, unless it exists."""
        tagged = self._tagged("placement-group", tags)

        def attempt() -> None:
            if not find_placement_group(self._aws, self.name):
                self._write("CreatePlacementGroup", GroupName=self.name, Strategy="cluster", TagSpecifications=tagged)

        self._settled(attempt)

    def ssh_sources(self, group_id: str) -> list[str]:
        """Return the security groups that an SSH security group admits."""
        (group,) = self._aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", GroupIds=[group_id])
        return [pair["GroupId"] for rule in group["IpPermissions"] for pair in rule.get("UserIdGroupPairs") or ()]

    def _find(self) -> Json | None:
        named = [{"Name": "launch-template-name", "Values": [self.name]}]
        found: list[Json] = self._aws.items("ec2", "DescribeLaunchTemplates", "LaunchTemplates", Filters=named)
        if found and not self._owner.items() <= tags_of(found[0]).items():
            raise InputError(
                f"Launch template {self.name} lacks the tags that mark it as that of node group {self._group}, so it "
                f"is not changed. Tag it {' and '.join(map('='.join, self._owner.items()))}, or delete it."
            )
        return next(iter(found), None)

    def _creation(self, tags: Mapping[str, str]) -> Json:
        return {"LaunchTemplateName": self.name, "TagSpecifications": self._tagged("launch-template", tags)}

    def _ssh_creation(self, name: str, vpc_id: str, tags: Mapping[str, str]) -> Json:
        described = {"GroupName": name, "Description": f"Remote access to node group {self._group}", "VpcId": vpc_id}
        return {**described, "TagSpecifications": self._tagged("security-group", tags)}

    def _tagged(self, kind: str, tags: Mapping[str, str]) -> list[Json]:
        return [{"ResourceType": kind, "Tags": tag_list({**tags, **self._owner})}]

    def _dry_run(self, operation: str, **request: Any) -> None:
        try:
            self._settled(lambda: self._aws.call("ec2", operation, DryRun=True, **request))
        except AwsError as error:
            if error.code != "DryRunOperation":
                raise

    def _write(self, operation: str, **request: Any) -> Json:
        try:
            reply = self._aws.call("ec2", operation, **request)
        except ServiceError as error:
            self.changed |= error.maybe_applied
            raise
        self.changed = True
        return reply

    def _settled(self, attempt: Callable[[], T]) -> T:
        return retry(attempt, self._aws.context.deadline, lambda error: LAG_SECONDS * _needs_another_look(error))


def find_placement_group(aws: Aws, name: str) -> Json | None:
    """Return the placement group of this name, or None."""
    named = [{"Name": "group-name", "Values": [name]}]
    return next(iter(aws.call("ec2", "DescribePlacementGroups", Filters=named)["PlacementGroups"]), None)


def _needs_another_look(error: Exception) -> bool:
    """Return whether a write may have been applied, or shows that the read before it lagged."""
    code = error.code if isinstance(error, AwsError) else ""
    lagged = any(word in code for word in ("AlreadyExists", "Duplicate", "NotFound"))
    return lagged or (isinstance(error, ServiceError) and error.maybe_applied)
