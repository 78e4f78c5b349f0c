"""Names all that a teardown leaves in the account, and that AWS goes on billing for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial

from .._aws.cluster_settings import cluster_settings
from .._aws.session import Aws
from .._aws.tag_lists import inside, tags_of
from .._cluster.log_group import staying_log_group
from .._core.errors import InputError, ServiceError
from .._core.parallel import parallel_map
from .._core.text import join_names
from .._core.values import Json
from .._key.resource import alias_of
from .._orphans.ownership import BALANCERS, Orphan, names_cluster
from .._orphans.resource import noun
from .._vpc.parts import NETWORK_TAG
from .billed import read_billed, unmanaged_instances
from .clearing import Clearing
from .spec import RoleSpec

_NAMES_SHOWN = 100


class Bills:
    """Collects a sentence for each kind of thing that stays, and for each that could not be looked for."""

    def __init__(self, aws: Aws, spec: RoleSpec, orphans: str, cluster: Json | None, clearing: Clearing) -> None:
        self._aws, self._spec, self._cluster, self._clearing = aws, spec, cluster, clearing
        self._name, self._must_fail = spec.name, orphans == "fail"

    def lines(self, ending: Collection[str]) -> list[str]:
        """Warn of each sentence, and return them all. `ending` holds the ids of what the teardown deletes.

        With `eks_orphans: fail`, raise InputError for what the cluster has made.
        """
        orphaned = [*self._balancers_and_volumes(), *self._looked_for("instances", partial(self._instances, ending))]
        if orphaned and self._must_fail:
            raise InputError(
                f"{' '.join(orphaned)} eks_orphans is fail: remove those first, or set it to warn or delete."
            )
        kept: dict[str, Callable[[], Iterable[str]]] = {
            "snapshots": self._snapshots,
            "a network": self._network,
            "the log group": self._logs,
            "the key": partial(self._keys, ending),
        }
        found = parallel_map(lambda what: self._looked_for(what, kept[what]), kept)
        lines = [*orphaned, *self._clearing.networks, *(line for each in found for line in each)]
        for line in lines:
            self._aws.context.warn(line)
        return lines

    def _looked_for(self, what: str, find: Callable[[], Iterable[str]]) -> list[str]:
        try:
            return list(find())
        except ServiceError as error:
            self._aws.context.warn(f"The check for {what} that would stay was skipped. {error}")
            return []

    def _balancers_and_volumes(self) -> Iterator[str]:
        """Kubernetes knows what each is for, and AWS knows those that Kubernetes has forgotten."""
        clearing, start = self._clearing, f"Deleting cluster {self._name}"
        (services, ingresses, volumes), unknown = read_billed(self._aws, self._cluster)
        balancers = [] if clearing.balancers and not self._must_fail else services + ingresses
        volumes = [each for each in volumes if each.partition(" ")[0] not in clearing.volumes]
        if balancers:
            yield f"{start} orphans the load balancers of {_all(balancers)}, which stay and are billed."
        if volumes:
            yield f"{start} orphans the EBS volumes {_all(volumes)}, which stay and are billed."
        if unknown:
            yield f"{start} may orphan {join_names(unknown)}, which could not be listed. {min(unknown.values())}"
        named = {each.partition(" ")[0] for each in volumes}
        if more := [_with_reason(each) for each in clearing.staying if each.name not in named]:
            yield f"AWS goes on billing for {_all(more)}, made for a cluster named {self._name}."

    def _instances(self, ending: Collection[str]) -> Iterator[str]:
        found = unmanaged_instances(self._aws, self._name, self._clearing.vpc_ids)
        if staying := [each["InstanceId"] for each in found if each["InstanceId"] not in ending]:
            yield f"The instances {_all(staying)} are in no managed group of the cluster. They run on, and are billed."

    def _snapshots(self) -> Iterator[str]:
        filters = [{"Name": "tag-key", "Values": ["CSIVolumeSnapshotName"]}]
        found = self._aws.optional().items("ec2", "DescribeSnapshots", "Snapshots", OwnerIds=["self"], Filters=filters)
        if own := [each["SnapshotId"] for each in found if names_cluster(self._name, tags_of(each))]:
            yield f"The EBS snapshots {_all(own)} of cluster {self._name} stay, and are billed."

    def _network(self) -> Iterator[str]:
        """A network that eks_vpc or another cluster's role made is not this teardown's to delete."""
        vpc_ids = set(self._clearing.vpc_ids) - set(self._clearing.own_vpc_ids)
        for vpc in self._aws.items("ec2", "DescribeVpcs", "Vpcs", Filters=inside(*vpc_ids)) if vpc_ids else ():
            if name := tags_of(vpc).get(NETWORK_TAG):
                yield (
                    f"The network {name} ({vpc['VpcId']}) stays, and its NAT gateways and endpoints are billed. Once "
                    f"nothing else is in it, delete it with nodeready.aws.eks_vpc (name: {name}, state: absent)."
                )

    def _logs(self) -> list[str]:
        return [] if self._spec.cluster.delete_log_group else staying_log_group(self._aws, self._name)

    def _keys(self, ending: Collection[str]) -> Iterator[str]:
        used = self._cluster and cluster_settings(self._cluster)["encryption_key_arn"]
        own = None
        with suppress(ServiceError):  # Whoever may not read it has not made it.
            own = self._aws.optional().find("kms", "DescribeKey", "KeyMetadata", KeyId=alias_of(self._name))
        if own and own["Arn"] not in ending:
            yield (
                f"The KMS key {own['Arn']} stays, and is billed. Once no backup needs it, run the teardown with "
                "eks_delete_encryption_key: true."
            )
        if (arn := used or self._spec.cluster.encryption_key_arn) and arn not in (*ending, own and own["Arn"]):
            yield f"The KMS key {arn} stays, and is billed."


def _all(names: Iterable[str]) -> str:
    return join_names(names, _NAMES_SHOWN)


def _with_reason(orphan: Orphan) -> str:
    return f"{noun(orphan)} ({orphan.held})" if orphan.held and orphan.kind == BALANCERS else noun(orphan)
