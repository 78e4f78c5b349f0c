"""The key with which EBS encrypts a volume that names none."""

from __future__ import annotations

from .session import Aws

_OF_AWS = "alias/aws/ebs"


def default_ebs_key(aws: Aws) -> str | None:
    """Return the region's default key if it is the customer's, or None if it is the one that AWS manages."""
    name = str(aws.call("ec2", "GetEbsDefaultKmsKeyId")["KmsKeyId"])
    if name.endswith(_OF_AWS):
        return None
    key = aws.find("kms", "DescribeKey", "KeyMetadata", KeyId=name) or {"Arn": name}
    return None if key.get("KeyManager") == "AWS" else str(key["Arn"])
