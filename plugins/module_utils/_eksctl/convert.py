"""Turns the text of an eksctl ClusterConfig into the role's variables. Pure."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.values import Json, filled
from .._vpc.spec import PUBLIC_NODES
from .access import read_access
from .addons import read_addons
from .cluster import read_metadata, read_profiles, read_settings
from .document import read_config
from .fields import Remarks
from .groups import read_groups
from .identities import association, karpenter, service_account
from .network import read_network
from .rights import Boundaries

# The regions that do not offer metrics-server as an add-on.
_WITHOUT_METRICS = ("cn-", "us-gov-", "us-iso", "eu-iso")


@dataclass(frozen=True)
class Converted:
    """Holds the role's variables, and a sentence for each way in which the cluster differs from eksctl's."""

    variables: Json
    notes: tuple[str, ...]


def convert(content: bytes | str, *, as_managed: bool = False) -> Converted:
    """Return the variables for a ClusterConfig. Raise one InputError for all fields that cannot be honoured.

    With `as_managed`, self-managed groups are read as managed ones.
    """
    remarks = Remarks()
    config = read_config(content, remarks)
    iam, boundaries = config.section("iam"), Boundaries()
    variables = read_metadata(config.section("metadata")) | read_settings(config, iam, boundaries)
    name, auto_mode = variables.get("eks_cluster_name", ""), bool(variables.get("eks_auto_mode"))
    network, region = read_network(config), variables.get("eks_region", "")
    variables |= (
        network.variables | read_access(config) | read_groups(config, name, network, boundaries, as_managed=as_managed)
    )
    profiles = read_profiles(config, iam, network, boundaries)
    addons = read_addons(config, auto_mode=auto_mode, oidc="eks_oidc_provider" in variables)
    identities = [
        *map(service_account, iam.sections("serviceAccounts")),
        *map(association, iam.sections("podIdentityAssociations")),
    ]
    of_karpenter, releases = karpenter(config, name)
    variables |= filled(
        eks_defaults_of="eksctl",
        eks_addons=addons.entries,
        eks_metrics_server=(addons.has_defaults and not region.startswith(_WITHOUT_METRICS)) or None,
        # eksctl installs no storage unasked.
        eks_storage=None if addons.has_storage else False,
        eks_pod_identities=[
            *(each for each in identities if not addons.serves(each)),
            *addons.identities,
            *of_karpenter,
        ],
        eks_fargate_profiles=profiles,
        eks_releases=releases,
        eks_permissions_boundary=boundaries.arn,
        eks_min_nodes=None if variables["eks_nodegroups"] or auto_mode else 0,
    )
    groups = variables["eks_nodegroups"]
    is_public = groups and all(each.get("subnet_type") == "public" for each in groups) and not (profiles or auto_mode)
    if network.has_no_nat and is_public:
        variables["eks_vpc"] = {**variables["eks_vpc"], "nat": PUBLIC_NODES}
    elif network.has_no_nat:
        remarks.note("A new network without NAT gets interface endpoints, which AWS bills by the hour.")
    remarks.raise_any()
    return Converted(variables, remarks.notes())
