"""Converts iam.serviceAccounts, iam.podIdentityAssociations and karpenter. Pure."""

from __future__ import annotations

import re

from .._core.values import Json, filled
from .._identity.karpenter.names import queue_name
from .fields import Section
from .rights import account_rights

_KARPENTER = "karpenter"
_KARPENTER_CHART = "oci://public.ecr.aws/karpenter/karpenter"
_OWN_ROLE = "Make the IAM role yourself, and give its ARN."


def service_account(account: Section) -> Json:
    """Return the entry of eks_pod_identities for one of iam.serviceAccounts."""
    metadata = account.section("metadata")
    creates = not account.flag("roleOnly")
    if not creates:
        why = "With roleOnly, no service account is made. Set it where the account is made."
        metadata.unsupported({"labels": why, "annotations": why})
    account.unsupported(
        {
            "subjectPattern": f"The role's IAM roles trust one service account. {_OWN_ROLE}",
            "status": "eksctl writes it, and does not read it. Take it out.",
        }
    )
    entry = filled(
        namespace=metadata.text("namespace") or "default",
        service_account=metadata.text("name", required=True),
        method="irsa",
        create_service_account=creates,
        service_account_labels=metadata.text_map("labels"),
        service_account_annotations=metadata.text_map("annotations"),
        role_arn=account.text("attachRoleARN"),
        role_name=account.text("roleName"),
        permissions_boundary=account.text("permissionsBoundary"),
        tags=account.text_map("tags"),
        **account_rights(account, "attachPolicyARNs", "attachPolicy"),
    )
    _require_one_source_of_rights(account, entry, "attachRoleARN")
    return entry


def association(section: Section, namespace: str | None = None) -> Json:
    """Return the entry of eks_pod_identities for an association. `namespace` is for one that names none."""
    section.unsupported(
        {
            "policy": "The role sets no session policy. Narrow the rights of the IAM role.",
            "permissionPolicyName": "The role names its inline policies. Take it out.",
        }
    )
    entry = filled(
        namespace=section.text("namespace", required=not namespace) or namespace,
        service_account=section.text("serviceAccountName", required=True),
        create_service_account=section.flag("createServiceAccount") or None,
        role_arn=section.text("roleARN"),
        role_name=section.text("roleName"),
        permissions_boundary=section.text("permissionsBoundaryARN"),
        target_role_arn=section.text("targetRoleARN"),
        disable_session_tags=section.flag("disableSessionTags"),
        tags=section.text_map("tags"),
        **account_rights(section, "permissionPolicyARNs", "permissionPolicy"),
    )
    _require_one_source_of_rights(section, entry, "roleARN")
    return entry


def karpenter(config: Section, cluster: str) -> tuple[list[Json], list[Json]]:
    """Return the entries of eks_pod_identities and of eks_releases that install Karpenter."""
    wanted, section = config.asks("karpenter"), config.section("karpenter")
    section.unsupported({"defaultInstanceProfile": "Karpenter 1 has no default. Name it in your EC2NodeClass."})
    version, has_queue = section.text("version", required=wanted), section.flag("withSpotInterruptionQueue")
    # Either eksctl or the chart makes the account, and it is there both ways.
    section.flag("createServiceAccount")
    if not version:
        return [], []
    if not re.fullmatch(r"v?[1-9]\d*\.\d+\.\d+", version):
        section.refuse("version", "The preset has the rights of Karpenter 1. Give an exact version from 1.0.0 on.")
    section.remarks.note(
        "Karpenter gets the preset's Pod Identity, node role and queue, whose names are not eksctl's: name that node "
        "role in your EC2NodeClass."
    )
    release = {
        "name": _KARPENTER,
        "namespace": _KARPENTER,
        "create_namespace": True,
        "chart_ref": _KARPENTER_CHART,
        "chart_version": version.removeprefix("v"),
        "values": {
            "serviceAccount": {"name": _KARPENTER},
            "settings": filled(clusterName=cluster, interruptionQueue=queue_name(cluster) if has_queue else None),
        },
    }
    return [{"namespace": _KARPENTER, "service_account": _KARPENTER, "preset": [_KARPENTER]}], [release]


def _require_one_source_of_rights(section: Section, entry: Json, role_field: str) -> None:
    has_rights = bool(entry.keys() & {"preset", "policies", "inline_policy"})
    if "role_arn" in entry and (has_rights or entry.keys() & {"role_name", "permissions_boundary"}):
        section.refuse(role_field, "A role of yours is never changed. Take out its policies, name and boundary.")
    elif not has_rights and not entry.keys() & {"role_arn", "target_role_arn"}:
        section.refuse("", f"It has no rights. Give it policies, or {role_field}.")
