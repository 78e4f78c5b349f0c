"""Whether instances can assume the node role, and whether it lets them work. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ..._aws.policies import lets_assume, listed
from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import join_names

CODES = {
    "node_role_missing": "Error. The account has no such role. `eks_iam_role` can make it.",
    "node_role_untrusted": """
        Error. The role's trust policy does not allow `sts:AssumeRole` to `ec2.amazonaws.com`. It may be the cluster's
        role.
    """,
    "node_role_policy_missing": """
        The role lacks the worker, registry or CNI policy. A warning, since other policies may grant the same, and an
        error if the role has no policy at all. The CNI policy is not asked for when aws-node is absent or has its own
        role.
    """,
}

_WORKER_POLICY = "AmazonEKSWorkerNodePolicy"
_REGISTRY_POLICY = "AmazonEC2ContainerRegistryPullOnly"
CNI_POLICY = "AmazonEKS_CNI_Policy"
# Each usual policy, with the patterns of the managed policies that grant as much.
_USUAL_POLICIES = {
    _WORKER_POLICY: "AmazonEKSWorkerNode*Policy",
    _REGISTRY_POLICY: "AmazonEC2ContainerRegistry*",
    CNI_POLICY: "AmazonEKS_CNI*Policy",
}


@dataclass(frozen=True)
class RolePolicies:
    """Holds the names of an IAM role's attached and inline policies."""

    attached: tuple[str, ...]
    inline: tuple[str, ...]

    def lacks(self) -> list[str]:
        """Return which of the worker, registry and CNI policies it lacks. An equivalent managed policy counts."""
        if "AdministratorAccess" in self.attached:
            return []
        return [
            policy
            for policy, pattern in _USUAL_POLICIES.items()
            if not any(fnmatchcase(name, pattern) for name in self.attached)
        ]


def missing_role(name: str) -> Finding:
    """Return the error for a node role that the account does not have."""
    return Finding(
        "node_role_missing",
        ERROR,
        f"Role/{name}",
        f"This account has no IAM role {name}.",
        "Check node_role, or make the role with nodeready.aws.eks_iam_role.",
        PERMANENT,
    )


def check_trust(name: str, trust_policy: Mapping[str, Any]) -> Iterator[Finding]:
    """Yield an error unless the trust policy lets EC2 assume the role."""
    if not lets_assume(listed(trust_policy.get("Statement")), "ec2"):
        yield Finding(
            "node_role_untrusted",
            ERROR,
            f"Role/{name}",
            f"The trust policy of role {name} does not let EC2 instances assume it.",
            "Allow sts:AssumeRole to the service ec2.amazonaws.com, and check that this is not the cluster's role.",
            PERMANENT,
        )


def check_policies(name: str, policies: RolePolicies, *, cni_needs_role: bool) -> Iterator[Finding]:
    """Report the managed policies that a node role lacks.

    Custom policies may grant the same, so this is an error only for a role with no policy at all.
    """
    lacking = [policy for policy in policies.lacks() if cni_needs_role or policy != CNI_POLICY]
    if not lacking:
        return
    bare = not policies.attached and not policies.inline
    problem = "has no policy at all, so its nodes cannot pull images" if bare else f"lacks {join_names(lacking)}"
    yield Finding(
        "node_role_policy_missing",
        ERROR if bare else WARNING,
        f"Role/{name}",
        f"The node role {name} {problem}.",
        f"Attach {join_names(lacking)}{'' if bare else ', unless other policies grant the same'}.",
        PERMANENT,
    )
