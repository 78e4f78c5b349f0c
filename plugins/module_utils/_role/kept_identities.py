"""The identities of an eksctl file that already have an IAM role of eksctl's, which they keep."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.parallel import parallel_map
from .._iam.inventory import roles_made_for
from .._identity.cluster import ClusterView
from .._identity.spec import ROLE_ANNOTATION, IdentitySpec
from .._kube import kinds


def others_roles(view: ClusterView, wanted: Sequence[IdentitySpec]) -> dict[str, str]:
    """Return, by subject, the roles of others that the identities have now, and that their own would displace."""
    aws = view.aws

    def current(identity: IdentitySpec) -> str | None:
        if arn := associated.get(identity.subject):
            return arn
        path = kinds.SERVICE_ACCOUNTS.path(identity.namespace, identity.service_account)
        annotations = (view.kube().find(path) or {}).get("metadata", {}).get("annotations") or {}
        named = aws.find("iam", "GetRole", "Role", RoleName=identity.role_name) if identity.role_name else None
        return annotations.get(ROLE_ANNOTATION) or (named or {}).get("Arn")

    if not (asking := [each for each in wanted if each.present and not each.role_arn and not each.is_karpenter]):
        return {}
    associated: dict[str, str] = {f"{x['namespace']}/{x['serviceAccount']}": x["roleArn"] for x in view.associations()}
    found = {each.subject: arn for each, arn in zip(asking, parallel_map(current, asking), strict=True) if arn}
    names = [arn.rpartition("/")[2] for arn in found.values()]
    own = {each.arn for each in roles_made_for(aws, view.home.cluster, names=names)} if found else set()
    return {subject: arn for subject, arn in found.items() if arn not in own}
