"""Which other tool still owns a part of the cluster, and how it is made to let go. Pure."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from ..._core.text import join_names
from ..._core.values import JsonView
from .identities import stated_entries
from .survey import Survey

_STACK_TAG, _EKSCTL_TAG = "aws:cloudformation:stack-name", "alpha.eksctl.io/cluster-name"
# Terraform ends a name with the time and a counter where it is given only a prefix.
_GENERATED_NAME = re.compile(r"\d{18}[0-9a-f]{8}$")


def _parts(survey: Survey) -> Iterator[tuple[str, str, str, JsonView]]:
    """Yield each part that the variables state: its type in Terraform and in CloudFormation, its name, and itself."""
    yield "aws_eks_cluster", "AWS::EKS::Cluster", survey.cluster["name"], survey.cluster
    for each in (group.described for group in survey.groups.values()):
        yield "aws_eks_node_group", "AWS::EKS::Nodegroup", each["nodegroupName"], each
    for each in survey.addons:
        yield "aws_eks_addon", "AWS::EKS::Addon", each["addonName"], each
    for each in stated_entries(survey):
        yield "aws_eks_access_entry", "AWS::EKS::AccessEntry", each["principal_arn"], each
    for each in (each for each in survey.associations if not each.get("ownerArn")):
        name = f"{each['namespace']}/{each['serviceAccount']}"
        yield "aws_eks_pod_identity_association", "AWS::EKS::PodIdentityAssociation", name, each
    for each in survey.profiles:
        yield "aws_eks_fargate_profile", "AWS::EKS::FargateProfile", each["fargateProfileName"], each


def other_owners(survey: Survey) -> list[str]:
    """Return a warning for each stack that holds a part, and one if there are signs of Terraform."""
    stacks, signs = defaultdict(list), []
    for _type, kind, name, described in _parts(survey):
        tags = described.get("tags") or {}
        if _STACK_TAG in tags:
            stacks[tags[_STACK_TAG]].append(f"{kind} {name}")
        if re.search("terraform|opentofu", " ".join([*tags, *tags.values()]), re.IGNORECASE) or _GENERATED_NAME.search(
            name
        ):
            signs.append(name)
    warnings = [
        f"The CloudFormation stack {stack} still owns {join_names(held, 10)}. Deleting or updating it would delete or "
        "undo that. Give each DeletionPolicy: Retain, update the stack, and then take it out of the template."
        for stack, held in sorted(stacks.items())
    ]
    if not stacks and _EKSCTL_TAG in (survey.cluster.get("tags") or {}):
        warnings.append("eksctl made this cluster. Leave its stacks in place: deleting one deletes what it made.")
    if signs:
        warnings.append(
            f"Terraform may still own {join_names(signs, 10)}, by the tags or the name. {terraform_steps(survey)}"
        )
    return warnings


def terraform_steps(survey: Survey) -> str:
    """Return what to take out of Terraform's state, which leaves no sure mark on what it has made."""
    types = dict.fromkeys(each[0] for each in _parts(survey))
    types |= {"aws_eks_access_policy_association": None} if "aws_eks_access_entry" in types else {}
    return (
        f"Take this cluster's {', '.join(types)} out of its state, with `terraform state rm` or removed blocks with "
        "destroy = false, before you take them out of its code. Keep the network, IAM roles and launch templates there."
    )
