"""Converts addons and addonsConfig. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core.values import Json, filled
from .._iam.controllers.catalog import CONTROLLERS
from .fields import SHELL_VARIABLE, Section
from .identities import association
from .rights import account_rights

_CNI, _EBS = "vpc-cni", "aws-ebs-csi-driver"
_BASE = (_CNI, "kube-proxy", "coredns")
_WITHOUT_RIGHTS = ("kube-proxy", "coredns", "eks-pod-identity-agent", "metrics-server", "snapshot-controller")
_PRESETS = {
    _EBS: "ebs_csi",
    "aws-efs-csi-driver": "efs_csi",
    "aws-fsx-csi-driver": "fsx_csi",
    "amazon-cloudwatch-observability": "cloudwatch",
    "cert-manager": "cert_manager",
    "external-dns": "external_dns",
}
# The namespace and service account of each add-on whose rights are known.
_ACCOUNTS = {
    _CNI: ("kube-system", "aws-node"),
    **{name: (CONTROLLERS[preset].namespace, CONTROLLERS[preset].service_account) for name, preset in _PRESETS.items()},
}
# The rights that the role gives these two unasked.
_GIVEN = {_CNI: {"AmazonEKS_CNI_Policy"}, _EBS: {"AmazonEBSCSIDriverPolicy", "ebs_csi"}}
_CNI_RIGHTS = "On new nodes, vpc-cni has its rights from the node role, not from a role of its own."


@dataclass
class Addons:
    """Holds the entries of eks_addons, and those of eks_pod_identities that give the add-ons their rights."""

    entries: list[Json] = field(default_factory=list)
    identities: list[Json] = field(default_factory=list)
    has_defaults: bool = True

    @property
    def has_storage(self) -> bool:
        """Whether the EBS CSI driver is listed."""
        return any(entry.get("name") == _EBS for entry in self.entries)

    def serves(self, identity: Json) -> bool:
        """Return whether the role gives a listed add-on these very rights, which files often state both ways."""
        bare = (each for each in self.entries if not each.keys() & {"service_account_role_arn", "pod_identity"})
        account, rights = (identity.get("namespace"), identity.get("service_account")), _named(identity)
        is_listed = any(each.get("name") == _EBS for each in bare)
        return is_listed and account == _ACCOUNTS[_EBS] and bool(rights) and rights <= _GIVEN[_EBS]


def read_addons(config: Section, *, auto_mode: bool, oidc: bool) -> Addons:
    """Return the add-ons that the file lists, and as absent the role's own that it turns off."""
    settings, addons = config.section("addonsConfig"), Addons()
    automatic = bool(settings.flag("autoApplyPodIdentityAssociations"))
    for addon in config.sections("addons"):
        entry = _entry(addon)
        owned, identities = _rights(addon, entry.get("name", ""), automatic=automatic, oidc=oidc)
        addons.entries.append({**entry, **owned})
        addons.identities += identities
    listed = {entry.get("name") for entry in addons.entries}
    addons.has_defaults = not settings.flag("disableDefaultAddons")
    if not addons.has_defaults and not auto_mode and (unwanted := [name for name in _BASE if name not in listed]):
        addons.entries += [{"name": name, "state": "absent", "preserve": True} for name in unwanted]
        config.remarks.note(
            "disableDefaultAddons leaves out {}. Where a cluster has one as an add-on, EKS stops managing it and its "
            "pods stay.",
            *unwanted,
        )
    if oidc and _CNI not in listed and addons.has_defaults and not auto_mode:
        config.remarks.note(_CNI_RIGHTS)
    return addons


def _entry(addon: Section) -> Json:
    name, version = (addon.text("name", required=True) or "").lower(), addon.text("version")
    addon.unsupported({"namespaceConfig": "The role installs an add-on in its usual namespace. Take it out."})
    if version and version.lower() == "latest":
        addon.remarks.note("Each run moves {} to the latest version. eksctl does that only in update addon.", name)
    elif version and version.count(".") < 2:
        addon.refuse("version", "It must have all three numbers, as in v1.19.2, or be latest.")
    for search in filter(addon.texts, ("owners", "publishers", "types")):
        addon.remarks.note("An add-on is found by its name alone, without {}.", addon.path_of(search))
    configuration, tags = addon.script("configurationValues"), addon.text_map("tags")
    if configuration and SHELL_VARIABLE.search(configuration):
        addon.remarks.note("{} holds a $VARIABLE, which is sent as it is.", addon.path_of("configurationValues"))
    return filled(
        name=name,
        version=version,
        configuration=configuration,
        resolve_conflicts=addon.choice("resolveConflicts", ("NONE", "OVERWRITE", "PRESERVE")),
        tags=tags,
        purge_tags=False if tags else None,
    )


def _rights(addon: Section, name: str, *, automatic: bool, oidc: bool) -> tuple[Json, list[Json]]:
    """Return the add-on's options for IAM roles that exist, and the identities for roles that are to be made."""
    namespace, account = _ACCOUNTS.get(name, (None, None))
    associations = [association(each, namespace) for each in addon.sections("podIdentityAssociations")]
    role, rights = addon.text("serviceAccountRoleARN"), account_rights(addon, "attachPolicyARNs", "attachPolicy")
    boundary, default = addon.text("permissionsBoundary"), addon.flag("useDefaultPodIdentityAssociations")
    if sum(map(bool, (associations, role, rights, default))) > 1:
        addon.refuse("", "It gets its rights in more than one way. Keep the role, the policies or the associations.")
    if associations or role:
        addon.unsupported({"permissionsBoundary": "It is for a role that is made from this add-on's policies."})
        owned = [each for each in associations if each.keys() == {"namespace", "service_account", "role_arn"}]
        pairs = [{option: each[option] for option in ("service_account", "role_arn")} for each in owned]
        made = [each for each in associations if each not in owned]
        return filled(service_account_role_arn=role, pod_identity=pairs), made
    asked = bool(rights or default)
    if not rights and name in _PRESETS and (default or automatic or (oidc and name == "aws-efs-csi-driver")):
        rights = {"preset": [_PRESETS[name]]}
    if name in _WITHOUT_RIGHTS:
        if rights:
            addon.remarks.note("{} needs no IAM rights, and gets none, as in eksctl.", name)
    elif not account:
        if asked:
            why = "Its service account and rights are not known here. State them in its podIdentityAssociations."
            addon.refuse("", why)
        elif automatic:
            addon.remarks.note("No IAM rights are known for {}. If it needs any, give podIdentityAssociations.", name)
    elif name in _GIVEN and not boundary and _named(rights) <= _GIVEN[name]:
        if name == _CNI and (asked or automatic or oidc):
            addon.remarks.note(_CNI_RIGHTS)
    elif rights:
        addon.remarks.note("{} gets its rights through Pod Identity, where eksctl may use IRSA.", name)
        return {}, [filled(namespace=namespace, service_account=account, permissions_boundary=boundary, **rights)]
    addon.unsupported({"permissionsBoundary": "It is for a role that is made from this add-on's policies. Give some."})
    return {}, []


def _named(rights: Json) -> set[str]:
    """Return the presets, the names of AWS's own policies, and what stands for any other right."""
    policies = (arn.rpartition("/")[2] if ":iam::aws:" in arn else arn for arn in rights.get("policies", ()))
    return {*rights.get("preset", ()), *policies, *(rights.keys() & {"inline_policy"})}
