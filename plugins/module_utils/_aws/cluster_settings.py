"""A cluster's settings under the names of eks_cluster's options. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.values import Json, JsonView

EVERYONE = ["0.0.0.0/0"]


def cluster_settings(cluster: Mapping[str, Any]) -> Json:
    """Return the settings in a DescribeCluster reply or a CreateCluster request, with EKS's defaults filled in."""
    vpc = cluster.get("resourcesVpcConfig") or {}
    network = cluster.get("kubernetesNetworkConfig") or {}
    compute = cluster.get("computeConfig") or {}
    logs = (cluster.get("logging") or {}).get("clusterLogging") or []
    keys = [entry.get("provider", {}).get("keyArn") for entry in cluster.get("encryptionConfig") or []]
    everyone = [*EVERYONE, "::/0"] if network.get("ipFamily") == "ipv6" else EVERYONE
    return {
        "version": cluster.get("version"),
        "role_arn": cluster.get("roleArn"),
        "subnets": sorted(vpc.get("subnetIds") or []),
        "security_groups": sorted(vpc.get("securityGroupIds") or []),
        "endpoint_public_access": vpc.get("endpointPublicAccess", True),
        "endpoint_private_access": vpc.get("endpointPrivateAccess", False),
        "public_access_cidrs": sorted(vpc.get("publicAccessCidrs") or everyone),
        "logging": sorted(name for entry in logs if entry.get("enabled") for name in entry.get("types") or []),
        "authentication_mode": (cluster.get("accessConfig") or {}).get("authenticationMode", "CONFIG_MAP"),
        "encryption_key_arn": keys[0] if keys else None,
        "deletion_protection": bool(cluster.get("deletionProtection")),
        "auto_mode": bool(compute.get("enabled")),
        "auto_mode_node_pools": sorted(compute.get("nodePools") or []),
        "auto_mode_node_role_arn": compute.get("nodeRoleArn"),
        "service_ipv4_cidr": network.get("serviceIpv4Cidr"),
        "ip_family": network.get("ipFamily", "ipv4"),
        "support_type": (cluster.get("upgradePolicy") or {}).get("supportType", "EXTENDED").lower(),
        "zonal_shift": bool((cluster.get("zonalShiftConfig") or {}).get("enabled")),
        "control_plane_tier": (cluster.get("controlPlaneScalingConfig") or {}).get("tier", "standard"),
        "tags": dict(cluster.get("tags") or {}),
    }


def cluster_security_group(cluster: JsonView) -> str | None:
    """Return the security group that EKS has made for the cluster, and gives nodes whose template names none."""
    group: str | None = (cluster.get("resourcesVpcConfig") or {}).get("clusterSecurityGroupId")
    return group
