"""The IAM roles that a cluster needs, and the calls that make a live role into one. Pure."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

from .._errors import InputError
from .._tags import map_change

Json = dict[str, Any]

# Stored format: a role is this collection's when it has both tags, with the values of the task.
CLUSTER_TAG = "nodeready.aws/cluster"
PURPOSE_TAG = "nodeready.aws/purpose"

EBS_SERVICE_ACCOUNT = "ebs-csi-controller-sa"
_POLICIES = {
    "cluster": ["AmazonEKSClusterPolicy"],
    "node": ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly"],
    "auto_node": ["AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly"],
    "ebs_csi": ["service-role/AmazonEBSCSIDriverPolicy"],
}
PURPOSES = tuple(_POLICIES)
_AUTO_MODE_POLICIES = [f"AmazonEKS{part}Policy" for part in ("Compute", "BlockStorage", "LoadBalancing", "Networking")]
_EC2_PRINCIPALS = {"aws-cn": "ec2.amazonaws.com.cn", "aws-iso": "ec2.c2s.ic.gov", "aws-iso-b": "ec2.sc2s.sgov.gov"}
_LONGEST_NAME = 64


@dataclass(frozen=True)
class WantedRole:
    cluster: str
    region: str
    partition: str
    purpose: str
    given_name: str | None = None
    path: str | None = None
    boundary: str | None = None
    auto_mode: bool = False
    cni_policy: bool = True
    extra_policies: tuple[str, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w+=,.@-]{1,64}", self.name, re.ASCII):
            raise InputError(f"{self.name!r} is not a role name: use up to 64 letters, digits and _+=,.@- signs.")
        if self.boundary and not re.fullmatch(r"arn:[a-z-]+:iam::(\d{12}|aws):policy/\S+", self.boundary):
            raise InputError(f"permissions_boundary is {self.boundary!r}, but it must be the ARN of a policy.")

    @property
    def name(self) -> str:
        """IAM is global and blind to case, so the region is in the name, and a digest where it could be ambiguous."""
        if self.given_name:
            return self.given_name
        ending = f"-{self.region}-{self.purpose.replace('_', '-')}"
        start = f"eks-{self.cluster}"
        if len(start + ending) > _LONGEST_NAME or start != start.lower():
            digest = hashlib.sha256(self.cluster.encode()).hexdigest()[:8]
            start = f"{start[: _LONGEST_NAME - len(ending) - len(digest) - 1]}-{digest}"
        return start + ending

    @property
    def full_path(self) -> str:
        return f"/{(self.path or '').strip('/')}/".replace("//", "/")

    @property
    def ownership(self) -> dict[str, str]:
        return {CLUSTER_TAG: f"{self.region}/{self.cluster}", PURPOSE_TAG: self.purpose}

    @property
    def policies(self) -> list[str]:
        names = [*_POLICIES[self.purpose], *self.extra_policies]
        if self.purpose == "cluster" and self.auto_mode:
            names += _AUTO_MODE_POLICIES
        if self.purpose == "node" and self.cni_policy:
            names.append("AmazonEKS_CNI_Policy")
        managed = f"arn:{self.partition}:iam::aws:policy/"
        return sorted({name if name.startswith("arn:") else managed + name for name in names})

    @property
    def trust(self) -> Json:
        ec2 = _EC2_PRINCIPALS.get(self.partition, "ec2.amazonaws.com")
        service = {"cluster": "eks.amazonaws.com", "ebs_csi": "pods.eks.amazonaws.com"}.get(self.purpose, ec2)
        statement: Json = {"Effect": "Allow", "Principal": {"Service": service}, "Action": ["sts:AssumeRole"]}
        if self.purpose == "ebs_csi" or (self.purpose == "cluster" and self.auto_mode):
            statement["Action"].append("sts:TagSession")
        if self.purpose == "ebs_csi":
            statement["Condition"] = {
                "StringEquals": {
                    "aws:RequestTag/eks-cluster-name": self.cluster,
                    "aws:RequestTag/kubernetes-namespace": "kube-system",
                    "aws:RequestTag/kubernetes-service-account": EBS_SERVICE_ACCOUNT,
                }
            }
        return statement

    def arn_in(self, account: str) -> str:
        return f"arn:{self.partition}:iam::{account}:role{self.full_path}{self.name}"


@dataclass(frozen=True)
class LiveRole:
    arn: str
    path: str
    statements: list[Json]
    policies: list[str]
    boundary: str | None
    tags: dict[str, str]

    def is_made_for(self, wanted: WantedRole) -> bool:
        return wanted.ownership.items() <= self.tags.items()


@dataclass(frozen=True)
class Call:
    doing: str
    operation: str
    request: Json


def create_call(wanted: WantedRole) -> Call:
    """The tags and the boundary are in the creating call, so the role never exists without them."""
    request = {
        "Path": wanted.full_path,
        "AssumeRolePolicyDocument": _document([wanted.trust]),
        "Description": f"The {wanted.purpose} role of EKS cluster {wanted.cluster} in {wanted.region}",
        "Tags": _tag_list({**wanted.tags, **wanted.ownership}),
        **({"PermissionsBoundary": wanted.boundary} if wanted.boundary else {}),
    }
    return Call("creating", "CreateRole", request)


def update_calls(wanted: WantedRole, live: LiveRole) -> list[Call]:
    """Only ever adds: a policy or statement that someone else put there may be in use."""
    if wanted.path and wanted.full_path != live.path:
        raise InputError(f"The path of role {wanted.name} is {live.path}, and IAM cannot change it.")
    calls = []
    if wanted.boundary and wanted.boundary != live.boundary:
        calls.append(
            Call("setting the boundary", "PutRolePermissionsBoundary", {"PermissionsBoundary": wanted.boundary})
        )
    if not trusts(live.statements, wanted.trust):
        document = _document([*live.statements, wanted.trust])
        calls.append(Call("extending the trust policy", "UpdateAssumeRolePolicy", {"PolicyDocument": document}))
    if tags := map_change(live.tags, {**wanted.tags, **wanted.ownership}, purge=False).put:
        calls.append(Call("changing tags", "TagRole", {"Tags": _tag_list(tags)}))
    missing = [arn for arn in wanted.policies if arn not in live.policies]
    return calls + [Call(f"attaching {policy_name(arn)}", "AttachRolePolicy", {"PolicyArn": arn}) for arn in missing]


def trusts(statements: list[Json], needed: Json) -> bool:
    """Conditions are not compared: someone who has tightened them must not get a looser statement beside theirs."""
    allowed: set[str] = set()
    for statement in statements:
        principal = statement.get("Principal")
        services = listed(principal.get("Service")) if isinstance(principal, dict) else []
        if statement.get("Effect") == "Allow" and needed["Principal"]["Service"] in services:
            allowed.update(listed(statement.get("Action")))
    return allowed >= set(needed["Action"]) or bool(allowed & {"*", "sts:*"})


def policy_name(arn: str) -> str:
    return arn.rpartition("/")[2]


def listed(value: Any) -> list[Any]:
    """A policy document may spell a list of one as its element."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _document(statements: list[Json]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def _tag_list(tags: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]
