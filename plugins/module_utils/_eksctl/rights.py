"""The IAM rights that a ClusterConfig gives to nodes and to service accounts. Pure."""

from __future__ import annotations

from collections.abc import Mapping

from .._core.values import Json, filled
from .fields import Section

# The presets for eksctl's switches.
_SHARED = {
    "autoScaler": "cluster_autoscaler",
    "awsLoadBalancerController": "load_balancer_controller",
    "certManager": "cert_manager",
    "externalDNS": "external_dns",
    "imageBuilder": "image_builder",
}
_OF_ACCOUNTS = {**_SHARED, "ebsCSIController": "ebs_csi", "efsCSIController": "efs_csi"}
_OF_NODES = {
    **_SHARED,
    "albIngress": "load_balancer_controller",
    "cloudWatch": "cloudwatch",
    "ebs": "ebs_csi",
    "efs": "efs_csi",
    "fsx": "fsx_csi",
    "xRay": "xray",
}
# AWS's own policies for the switches that have no preset.
_APP_MESH = ("AWSAppMeshFullAccess", "AWSCloudMapFullAccess")


class Boundaries:
    """Collects the permissions boundaries of the cluster's and the nodes' roles, for which the role has one."""

    def __init__(self) -> None:
        self.arn: str | None = None
        self._first = ""

    def read(self, section: Section, name: str) -> None:
        """Take the boundary in a field, or refuse it if another is taken."""
        arn = section.text(name)
        if arn and not self.arn:
            self.arn, self._first = arn, section.path_of(name)
            section.remarks.note("{} becomes the boundary of every IAM role that the role makes.", self._first)
        elif arn and arn != self.arn:
            section.refuse(name, f"It differs from {self._first}, and the role has one. Make this IAM role yourself.")


def node_rights(iam: Section, boundaries: Boundaries) -> Json:
    """Return a group's `node_role`, or its `iam`, or nothing where it does with the shared role."""
    iam.unsupported(
        {
            "instanceProfileARN": "A managed group takes a role. Give instanceRoleARN.",
            "instanceRoleName": "The role names the IAM roles that it makes. Take it out, or give instanceRoleARN.",
        }
    )
    boundaries.read(iam, "instanceRolePermissionsBoundary")
    switches = iam.section("withAddonPolicies")
    switches.unsupported({"appMeshPreview": "There is no preset for it. Use attachPolicyARNs."})
    attached, has_mesh = iam.texts("attachPolicyARNs"), switches.flag("appMesh")
    if has_mesh:
        iam.remarks.note("The rights for appMesh are AWS's policies {}, not eksctl's.", *_APP_MESH)
    rights = filled(
        policies=[*attached, *(_APP_MESH if has_mesh else ())],
        presets=_presets(switches, _OF_NODES),
        inline_policy=iam.document("attachPolicy", typed=False),
    )
    role = iam.text("instanceRoleARN")
    if role and rights:
        iam.refuse("instanceRoleARN", "A role of yours is never changed. Put the policies on it, and take them out.")
    if attached:
        iam.remarks.note("{} is added to the role's own policies for nodes. In eksctl it replaces them.", iam.path)
    return filled(node_role=role, iam=rights)


def account_rights(section: Section, policies: str, inline_policy: str) -> Json:
    """Return the rights of a service account, from wellKnownPolicies and the two fields of these names."""
    return filled(
        preset=_presets(section.section("wellKnownPolicies"), _OF_ACCOUNTS),
        policies=section.texts(policies),
        inline_policy=section.document(inline_policy, typed=False),
    )


def _presets(switches: Section, known: Mapping[str, str]) -> list[str]:
    chosen = {name: preset for name, preset in known.items() if switches.flag(name)}
    if chosen:
        switches.remarks.note("The rights for {} are this collection's presets, not eksctl's policies.", *chosen)
    return sorted(set(chosen.values()))
