"""Whether the trust policy of someone else's role lets a service account in. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from .._aws.policies import allows, listed
from .._core.values import Json
from .._iam.trust import STS_AUDIENCE, Home
from .spec import IdentitySpec

_POD_SERVICE = "pods.eks.amazonaws.com"
_COMPARISON = re.compile(r"(?:For(?:AnyValue|AllValues):)?(?:String|Arn)(?P<negated>Not)?(?:Equals|Like)(?:IfExists)?")
# The keys of a request, in lower case. None is a key that the request is known to lack.
Request = Mapping[str, str | None]


def trust_gap(statements: Sequence[Json], wanted: IdentitySpec, home: Home, issuer: str, provider: str) -> str | None:
    """Return what the trust policy lacks, or None. A condition that cannot be judged counts as met.

    `issuer` is the cluster's, without its scheme, and `provider` its ARN in the role's own account.
    """
    if wanted.is_irsa:
        kind, principal, actions = "Federated", provider, ["sts:AssumeRoleWithWebIdentity"]
        claim = f"system:serviceaccount:{wanted.namespace}:{wanted.service_account}"
        request: Request = {f"{issuer}:sub".lower(): claim, f"{issuer}:aud".lower(): STS_AUDIENCE}
    else:
        kind, principal, request = "Service", _POD_SERVICE, _pod_request(wanted, home)
        actions = ["sts:AssumeRole", *([] if wanted.disable_session_tags else ["sts:TagSession"])]
    for action in actions:
        allowing = [each for each in statements if allows(each, action, kind, principal)]
        if not allowing:
            return f"does not allow {action} to {principal}"
        unmet = [_unmet(each, request) for each in allowing]
        if all(unmet):
            return f"has a condition on {unmet[0]} that {wanted.subject} of cluster {home.cluster} does not meet"
    return None


def _pod_request(wanted: IdentitySpec, home: Home) -> Request:
    tags = {
        "eks-cluster-arn": home.eks_arn(),
        "eks-cluster-name": home.cluster,
        "kubernetes-namespace": wanted.namespace,
        "kubernetes-service-account": wanted.service_account,
    }
    sent = {f"aws:requesttag/{key}": None if wanted.disable_session_tags else value for key, value in tags.items()}
    return {**sent, "aws:sourceaccount": home.account}


def _unmet(statement: Json, request: Request) -> str | None:
    """Return the key of a condition that the request is known to fail."""
    for operator, tests in (statement.get("Condition") or {}).items():
        comparison = _COMPARISON.fullmatch(operator)
        for key, stated in tests.items():
            patterns = list(map(str, listed(stated)))
            # A token has no claim under another issuer's name.
            is_known = key.lower() in request or key.endswith((":sub", ":aud"))
            if not comparison or not is_known or any("${" in each for each in patterns):
                continue
            if (value := request.get(key.lower())) is None:
                met = bool(comparison["negated"]) or "IfExists" in operator or operator.startswith("ForAll")
            else:
                wildcards = "Like" in operator or "Arn" in operator
                matches = any(fnmatchcase(value, each) if wildcards else value == each for each in patterns)
                met = matches != bool(comparison["negated"])
            if not met:
                return str(key)
    return None
