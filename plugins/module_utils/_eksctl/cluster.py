"""Converts the settings of the control plane, and the Fargate profiles. Pure."""

from __future__ import annotations

from .._cluster.spec import LOG_TYPES
from .._core.errors import InputError
from .._core.text import did_you_mean
from .._core.values import Json, filled, kubernetes_version
from .fields import Section
from .network import EksctlNetwork
from .rights import Boundaries

_BY_HAND = "The role cannot set it. Take it out, and set it with aws eks update-cluster-config."
_UNSUPPORTED = {
    "capabilities": "The role makes no EKS Capabilities. Take it out, and run eksctl create capability afterwards.",
    "gitops": "The role does not bootstrap Flux. Take it out, and use eks_releases or flux bootstrap.",
    "identityProviders": "The role associates no OIDC identity provider. Take it out, and run eksctl associate "
    "identityprovider afterwards.",
    "localZones": "Local Zones take only self-managed nodes. Take it out, and leave those to eksctl.",
    "outpost": "The role makes no cluster on Outposts. Leave this one to eksctl.",
    "remoteNetworkConfig": "The role does not set up hybrid nodes. Take it out, and add them with eksctl afterwards.",
    **dict.fromkeys(("kubeAPIServerConfig", "kubeControllerManagerConfig", "kubeSchedulerConfig"), _BY_HAND),
}


def read_metadata(metadata: Section) -> Json:
    """Return the variables for the name, region, version and tags."""
    metadata.unsupported({"rollbackConfig": "The role rolls no version back. Use eks_cluster with allow_rollback."})
    if metadata.asks("annotations"):
        metadata.remarks.note("metadata.annotations have no effect, as in eksctl.")
    return filled(
        eks_cluster_name=metadata.text("name", required=True),
        eks_region=metadata.text("region"),
        eks_version=_version(metadata),
        eks_force_upgrade=metadata.flag("forceUpdateVersion"),
        eks_tags=metadata.text_map("tags"),
    )


def read_settings(config: Section, iam: Section, boundaries: Boundaries) -> Json:
    """Return the variables for the control plane. One that the file does not state leaves a live cluster alone."""
    config.unsupported(_UNSUPPORTED)
    addresses, logs = config.section("kubernetesNetworkConfig"), config.section("cloudWatch").section("clusterLogging")
    addresses.unsupported({"serviceIPv6CIDR": "EKS chooses this range. Take it out."})
    boundaries.read(iam, "serviceRolePermissionsBoundary")
    role, for_pod_groups = iam.text("serviceRoleARN"), iam.flag("vpcResourceControllerPolicy") is not False
    return filled(
        eks_role_arn=role,
        eks_cluster_policies=["AmazonEKSVPCResourceController"] if for_pod_groups and not role else None,
        eks_oidc_provider=iam.flag("withOIDC") or None,
        eks_ip_family=addresses.choice("ipFamily", ("ipv4", "ipv6")),
        eks_service_ipv4_cidr=addresses.text("serviceIPv4CIDR"),
        eks_logging=_log_types(logs),
        eks_log_retention_days=logs.number("logRetentionInDays") or None,
        eks_encryption_key_arn=config.section("secretsEncryption").text("keyARN"),
        eks_support_type=config.section("upgradePolicy").choice("supportType", ("standard", "extended")),
        eks_zonal_shift=config.section("zonalShiftConfig").flag("enabled"),
        eks_control_plane_tier=config.section("controlPlaneScalingConfig").text("tier"),
    ) | _auto_mode(config.section("autoModeConfig"), boundaries)


def read_profiles(config: Section, iam: Section, network: EksctlNetwork, boundaries: Boundaries) -> list[Json]:
    """Return the entries of eks_fargate_profiles."""
    boundaries.read(iam, "fargatePodExecutionRolePermissionsBoundary")
    shared_role = iam.text("fargatePodExecutionRoleARN")
    return [_profile(profile, shared_role, network) for profile in config.sections("fargateProfiles")]


def _version(metadata: Section) -> str | None:
    version = metadata.text("version")
    if version in (None, "auto", "default"):
        metadata.remarks.note("With no metadata.version, a new cluster gets EKS's default, which may not be eksctl's.")
        return None
    try:
        return kubernetes_version(version)
    except InputError:
        metadata.refuse("version", 'It must be a minor version that EKS has, such as "1.34".')
        return None


def _log_types(logs: Section) -> list[str]:
    stated = logs.texts("enableTypes")
    for name in stated:
        if name not in ("*", "all", *LOG_TYPES):
            logs.refuse(
                "enableTypes", f"The types are {', '.join(LOG_TYPES)} and all.{did_you_mean(name[:80], LOG_TYPES)}"
            )
    return list(LOG_TYPES) if {"*", "all"} & set(stated) else stated


def _auto_mode(auto: Section, boundaries: Boundaries) -> Json:
    enabled, pools = auto.flag("enabled"), auto.texts("nodePools")
    boundaries.read(auto, "permissionsBoundaryARN")
    variables = filled(eks_auto_mode=enabled, eks_auto_mode_node_role_arn=auto.text("nodeRoleARN"))
    if not enabled:
        auto.unsupported(
            dict.fromkeys(("nodePools", "nodeRoleARN"), "It needs enabled: true. Set that, or take it out.")
        )
    # An empty list turns the built-in pools off.
    return {**variables, "eks_auto_mode_node_pools": pools} if enabled and auto.has("nodePools") else variables


def _profile(profile: Section, shared_role: str | None, network: EksctlNetwork) -> Json:
    profile.unsupported({"status": "eksctl writes it, and does not read it. Take it out."})
    selectors = [
        filled(namespace=selector.text("namespace", required=True), labels=selector.text_map("labels"))
        for selector in profile.sections("selectors")
    ]
    if not selectors:
        profile.refuse("selectors", "It is required.")
    tags = profile.text_map("tags")
    return filled(
        name=profile.text("name", required=True),
        selectors=selectors,
        role_arn=profile.text("podExecutionRoleARN") or shared_role,
        subnets=profile.texts("subnets") or list(network.private.values()),
        tags=tags,
        purge_tags=False if tags else None,
    )
