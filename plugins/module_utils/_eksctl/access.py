"""Converts accessConfig and iamIdentityMappings to access entries. Pure."""

from __future__ import annotations

from .._aws.policies import CLUSTER_ADMIN
from .._cluster.spec import AUTHENTICATION_MODES
from .._core.values import Json, filled
from .fields import Section

_ADMINS = "system:masters"
_NODES = {"system:bootstrappers", "system:nodes"}
_NO_PRINCIPAL = "An access entry is for one role or user. Give its arn, or keep this mapping in aws-auth yourself."


def read_access(config: Section) -> Json:
    """Return the variables that say who may use the cluster."""
    access = config.section("accessConfig")
    mode = access.choice("authenticationMode", AUTHENTICATION_MODES)
    entries = [*map(_entry, access.sections("accessEntries")), *map(_mapping, config.sections("iamIdentityMappings"))]
    if entries and mode == "CONFIG_MAP":
        access.refuse("authenticationMode", "The role grants access by access entries. Use API_AND_CONFIG_MAP.")
    return filled(
        eks_authentication_mode=mode,
        eks_creator_admin=access.flag("bootstrapClusterCreatorAdminPermissions"),
        eks_access_entries=entries,
    )


def _entry(entry: Section) -> Json:
    policies = list(map(_policy, entry.sections("accessPolicies")))
    return filled(
        principal_arn=entry.text("principalARN", required=True),
        type=entry.text("type"),
        username=entry.text("kubernetesUsername"),
        kubernetes_groups=entry.texts("kubernetesGroups"),
        access_policies=policies,
        purge_access_policies=False if policies else None,
    )


def _policy(policy: Section) -> Json:
    """A policy with no namespaces is for the whole cluster, so a scope that is missing or unclear is refused."""
    scope = policy.section("accessScope")
    scope.text("type", required=True)
    kind, namespaces = scope.choice("type", ("cluster", "namespace")), scope.texts("namespaces")
    if kind and bool(namespaces) != (kind == "namespace"):
        scope.refuse("namespaces", "The type namespace needs some, and the type cluster takes none.")
    return filled(policy=policy.text("policyARN", required=True), namespaces=namespaces)


def _mapping(mapping: Section) -> Json:
    mapping.unsupported(dict.fromkeys(("account", "serviceName"), _NO_PRINCIPAL))
    if not mapping.asks("serviceName"):
        mapping.unsupported({"namespace": "It goes with serviceName. Take it out."})
    mapping.asks("namespace")
    # A principal has one access entry in any case.
    mapping.flag("noDuplicateARNs")
    principal = mapping.text("arn", required=not (mapping.asks("account") or mapping.asks("serviceName")))
    groups, username = mapping.texts("groups"), mapping.text("username")
    mapping.remarks.note("iamIdentityMappings become access entries, which EKS prefers to aws-auth.")
    if set(groups) == _NODES:
        return filled(principal_arn=principal, type="EC2_LINUX")
    others = [group for group in groups if group != _ADMINS]
    if any(group.startswith("system:") for group in others):
        mapping.refuse("groups", "An access entry takes no group that starts with system:. Bind a group of your own.")
    return filled(
        principal_arn=principal,
        username=username,
        kubernetes_groups=others,
        access_policies=[{"policy": CLUSTER_ADMIN}] if _ADMINS in groups else None,
        purge_access_policies=False if _ADMINS in groups else None,
    )
