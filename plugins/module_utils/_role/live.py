"""Reads the cluster, node groups and add-ons that the role's plan starts from."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._aws.cluster_settings import cluster_settings
from .._aws.errors import AwsDenied, AwsError
from .._aws.lookup import all_addons, all_nodegroups
from .._aws.session import Aws
from .._cluster.plan import refuse_failed
from .._core.errors import InputError
from .._core.parallel import start
from .._core.text import did_you_mean, join_names
from .._core.values import Json
from .._nodegroup.spec.naming import by_playbook_name
from .plan import Live
from .spec import RoleSpec


def read_live(aws: Aws, spec: RoleSpec, cluster: Json | None) -> Live:
    """Return what exists. A missing cluster raises InputError under eks_adopt."""
    if cluster is None:
        if spec.adopt:
            raise InputError(f"{no_such_cluster(aws, spec.name)} To create it, take out eks_adopt.")
        return Live()
    refuse_failed(cluster)
    addons = start(lambda: {each["addonName"]: each for each in all_addons(aws, spec.name)})
    live = Live(cluster_settings(cluster), by_playbook_name(all_nodegroups(aws, spec.name)), adopting=spec.adopt)
    try:
        return replace(live, addons=addons.result())
    except AwsDenied as error:  # Managing only the groups of a cluster takes no rights on its add-ons.
        return replace(live, addons_denied=error)


def no_such_cluster(aws: Aws, name: str) -> str:
    """Say where it was looked for, and what is there."""
    others = names_if_readable(aws, "ListClusters", "clusters")
    hint = did_you_mean(name, others) or (f" The clusters there are {join_names(others, 5)}." if others else "")
    return f"There is no EKS cluster named {name} in {aws.region} of account {aws.identity()['Account']}.{hint}"


def names_if_readable(aws: Aws, operation: str, key: str, **request: str) -> list[str]:
    """Return the sorted names that one of EKS's lists gives, or none if it is refused."""
    with suppress(AwsError):
        return sorted(aws.items("eks", operation, key, **request))
    return []
