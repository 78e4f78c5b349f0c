"""Checks of the IAM roles and the KMS key that a cluster is about to be given, and can never swap."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .._aws.kms import key_fault
from .._aws.policies import lets_assume, listed
from .._aws.principals import read_principal
from .._aws.session import Aws
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.option_names import typed
from .._core.tags import CLUSTER_TAG, PURPOSE_TAG
from .._core.wait import Deadline

CODES = {
    "role_missing": """
        `role_arn` or `auto_mode_node_role_arn` names no role, or has the wrong path. IAM gets 3 seconds to show a new
        role. In check mode, `eks_cluster` assumes that an earlier task makes a missing role.
    """,
    "role_of_other_account": "The role is in another account or partition than the cluster.",
    "role_untrusted": """
        The trust policy does not let EKS assume the cluster's role, or EC2 the role of Auto Mode's nodes. Conditions
        and `Deny` statements are not judged.
    """,
    "key_unusable": """
        The key in `encryption_key_arn` is missing, not enabled, not a symmetric encryption key, or in another region.
        Its key policy is not judged.
    """,
}


@dataclass(frozen=True)
class RoleNeed:
    """Describes a role that an option names. `purpose` is as in eks_iam_role, and `service` must assume it."""

    cluster: str
    option: str
    arn: str
    purpose: str
    service: str


def check_role(aws: Aws, need: RoleNeed, deadline: Deadline, *, assume_made: bool) -> Iterator[Finding]:
    """Yield an error if the role is in another account, is missing, or does not trust the service.

    With `assume_made`, what an earlier task of a check-mode run may have only planned is not a fault.
    """
    name, account = need.arn.rpartition("/")[2], aws.identity()["Account"]

    def fault(code: str, message: str, remedy: str) -> Finding:
        return Finding(code, ERROR, f"Role/{name}", f"{need.option} is {need.arn}, {message}", remedy, PERMANENT)

    if not need.arn.startswith(f"arn:{aws.partition}:iam::{account}:"):
        message = f"but EKS takes only roles of the cluster's own account, {account} in partition {aws.partition}."
        yield fault("role_of_other_account", message, "Use a role of this account, or the other account's credentials.")
        return
    role = read_principal(aws, "Role", name, deadline.within(0) if assume_made else deadline)
    if role is None:
        if not assume_made:
            remedy = "Waiting for IAM did not help, so check the role's name, or make it with eks_iam_role."
            yield fault("role_missing", "but there is no such role.", remedy)
        return
    if role["Arn"].lower() != need.arn.lower():
        yield fault("role_missing", "but the role of that name has another path.", f"Use {role['Arn']}.")
    tags = {tag["Key"]: tag["Value"] for tag in role.get("Tags") or ()}
    own = (tags.get(CLUSTER_TAG), tags.get(PURPOSE_TAG)) == (f"{aws.region}/{need.cluster}", need.purpose)
    statements = listed(role["AssumeRolePolicyDocument"].get("Statement"))
    if not lets_assume(statements, need.service) and not (assume_made and own):
        yield fault(
            "role_untrusted",
            f"whose trust policy does not let {need.service.upper()} assume it.",
            f"Allow sts:AssumeRole to the service {need.service}.amazonaws.com, or name another role.",
        )


def check_key(aws: Aws, arn: str) -> Iterator[Finding]:
    """Yield an error unless the ARN names an enabled symmetric KMS key in the cluster's region."""
    is_here = arn.startswith(f"arn:{aws.partition}:kms:{aws.region}:")
    if fault := key_fault(aws.find("kms", "DescribeKey", "KeyMetadata", KeyId=arn) if is_here else None, aws.region):
        message = f"{typed('encryption_key_arn')} is {arn}. {fault}"
        remedy = f"Name an enabled symmetric key, or its replica, in the cluster's region, {aws.region}."
        yield Finding("key_unusable", ERROR, f"Key/{arn.rpartition('/')[2]}", message, remedy, PERMANENT)
