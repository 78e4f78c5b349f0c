"""What a group's own launch template refers to: its image, security groups and KMS key. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._aws.kms import key_fault
from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import join_names
from ..._core.values import Json
from ..spec.images import BOTTLEROCKET, CUSTOM, Machine
from ..template.contents import TemplateContents

CODES = {
    "ami_missing": "Error. `image_id` names no available AMI that this account can use in this region.",
    "root_volume_too_small": "Error. `root_volume.size` is below the size of the image's own volume.",
    "security_group_missing": """
        Error. `security_groups` or `remote_access.source_sg` names a group that does not exist, or `security_groups`
        one of another VPC.
    """,
    "volume_key_unusable": """
        Error. `root_volume.kms_key_id`, or else the account's default key for EBS, is no enabled symmetric key of this
        region. A warning if the key's policy does not name Auto Scaling's service-linked role: without a grant,
        instances then end as soon as they launch.
    """,
    "metadata_options_unusable": """
        Error. Nodes cannot join with the metadata endpoint disabled. A warning for `instance_metadata_tags`, with which
        EC2 has been seen to refuse the tags that EKS puts on instances, as their keys hold a slash.
    """,
}

_SCALING_ROLE = "AWSServiceRoleForAutoScaling"


def check_own_image(contents: TemplateContents, image: Json | None, machines: Sequence[Machine]) -> Iterator[Finding]:
    """Report an image that is missing, does not suit the instance types or the family, or needs a larger volume."""
    ref = f"Image/{contents.image_id}"
    if image is None or image.get("State", "available") != "available":
        state = f"is {image['State']}" if image else "does not exist in this region, or is not shared with this account"
        yield Finding("ami_missing", ERROR, ref, f"The image {state}.", "Check image_id and the region.", PERMANENT)
        return
    if others := [each.name for each in machines if each.architecture != image.get("Architecture", each.architecture)]:
        message = f"The image is for {image['Architecture']}, so it does not boot on {join_names(others)}."
        yield Finding("ami_mismatch", ERROR, ref, message, "Choose other instance_types, or another image.", PERMANENT)
    if (image.get("Name") or "").startswith("bottlerocket-") and contents.family not in (BOTTLEROCKET, CUSTOM):
        message = f"The image is {image['Name']}, but its settings would be written for {contents.family}."
        yield Finding("ami_mismatch", ERROR, ref, message, "Set a Bottlerocket ami_type beside image_id.", PERMANENT)
    device = "/dev/xvdb" if contents.family == BOTTLEROCKET else image.get("RootDeviceName")
    sizes = {each["DeviceName"]: each.get("Ebs", {}).get("VolumeSize") for each in image.get("BlockDeviceMappings", ())}
    least, size = sizes.get(device) or 0, contents.volume.get("VolumeSize")
    if size and size < least:
        message = f"The image's volume has {least} GiB, so it does not fit in {size}."
        yield Finding(
            "root_volume_too_small", ERROR, ref, message, f"Set root_volume.size to {least} or more.", PERMANENT
        )


def check_security_groups(contents: TemplateContents, found: Sequence[Json], vpc_id: str | None) -> Iterator[Finding]:
    """Report each security group that does not exist. Those of the nodes must be in their VPC too."""
    vpcs = {group["GroupId"]: group.get("VpcId") for group in found}
    for group in security_groups_of(contents):
        if group not in vpcs:
            message = "EC2 has no such security group in this region."
        elif group in contents.security_groups and vpc_id and vpcs[group] != vpc_id:
            message = f"It is in {vpcs[group]}, but the cluster is in {vpc_id}."
        else:
            continue
        yield Finding("security_group_missing", ERROR, f"SecurityGroup/{group}", message, "Check its id.", PERMANENT)


def security_groups_of(contents: TemplateContents) -> list[str]:
    """Return the security groups that the task names for a template."""
    return sorted({*contents.security_groups, *((contents.ssh and contents.ssh.sources) or ())})


def check_key(name: str, key: Json | None, region: str) -> Iterator[Finding]:
    """Report a KMS key with which EBS cannot encrypt."""
    if fault := key_fault(key, region):
        yield Finding("volume_key_unusable", ERROR, f"Key/{name}", fault, "Name an enabled symmetric key.", PERMANENT)


def check_key_policy(name: str, policy: str) -> Iterator[Finding]:
    """Warn if nothing in the policy of a customer's key lets Auto Scaling use it. A grant still may."""
    if _SCALING_ROLE not in policy and "kms:ViaService" not in policy:
        message = f"The key's policy does not name {_SCALING_ROLE}, which launches the instances."
        yield Finding("volume_key_unusable", WARNING, f"Key/{name}", message, "Add that role, unless it has a grant.")


def check_metadata(contents: TemplateContents, ref: str) -> Iterator[Finding]:
    """Report metadata options with which instances do not launch or join."""
    if contents.metadata.get("HttpEndpoint") == "disabled":
        message = "With http_endpoint disabled, a node cannot get its role's credentials, so it never joins."
        remedy = "To keep pods from the metadata service, set http_put_response_hop_limit to 1 instead."
        yield Finding("metadata_options_unusable", ERROR, ref, message, remedy, PERMANENT)
    elif contents.metadata.get("InstanceMetadataTags") == "enabled":
        message = "With instance_metadata_tags, EC2 may refuse the tags of EKS, whose keys hold a slash."
        yield Finding("metadata_options_unusable", WARNING, ref, message, "Leave it disabled.")
