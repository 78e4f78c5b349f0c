"""Finds what a cluster runs that AWS bills apart from it: load balancers, volumes and other instances."""

from __future__ import annotations

from collections.abc import Callable, Collection

from .._aws.session import Aws
from .._aws.tag_lists import NODEGROUP_TAG, inside, tags_of
from .._core.errors import NodereadyError
from .._core.parallel import parallel_map
from .._core.values import Json, JsonView
from .._health.storage import AUTO_MODE_EBS
from .._kube import kinds
from .._kube.connect import connect_eks
from .._kube.objects import EBS

READ_SECONDS = 15.0
# EKS deletes these load balancers with the cluster.
_AUTO_MODE_CLASS = "eks.amazonaws.com/nlb"
_EBS_DRIVERS = (EBS, AUTO_MODE_EBS)


def read_billed(aws: Aws, cluster: Json | None) -> tuple[list[list[str]], dict[str, str]]:
    """Return the Services, the Ingresses and the volumes, and why any of them could not be listed."""
    unknown = dict[str, str]()
    if not cluster or cluster["status"] == "DELETING" or not cluster.get("endpoint"):
        return [[], [], []], {}

    def read(kind: tuple[str, str, Callable[[Json], str | None]]) -> list[str]:
        what, path, describe = kind
        try:
            kube = connect_eks(aws, cluster, aws.context.deadline.within(READ_SECONDS))
            return sorted(filter(None, kube.items(path, describe)))
        except NodereadyError as error:
            unknown.setdefault(what, str(error))
            return []

    wanted = [
        ("load balancers", kinds.SERVICES.path(), balanced_service),
        ("load balancers", kinds.INGRESSES.path(), balanced_ingress),
        ("volumes", kinds.VOLUMES.path(), ebs_volume),
    ]
    return parallel_map(read, wanted), unknown


def unmanaged_instances(aws: Aws, cluster: str, vpc_ids: Collection[str]) -> list[Json]:
    """Return the instances of Karpenter and of self-managed groups, which give them the cluster's tag."""
    filters = [
        {"Name": "tag-key", "Values": [f"kubernetes.io/cluster/{cluster}"]},
        {"Name": "instance-state-name", "Values": ["pending", "running", "stopping", "stopped"]},
        *(inside(*vpc_ids) if vpc_ids else ()),
    ]
    reservations = aws.items("ec2", "DescribeInstances", "Reservations", Filters=filters)
    return [each for found in reservations for each in found["Instances"] if not ends_with_cluster(each)]


def ends_with_cluster(instance: JsonView) -> bool:
    """Return whether EKS terminates an instance itself: that of a managed group, or of Auto Mode."""
    return NODEGROUP_TAG in tags_of(instance) or bool(instance.get("Operator", {}).get("Managed"))


def balanced_service(service: Json) -> str | None:
    """Return 'Service NAMESPACE/NAME' if it has a load balancer that outlives the cluster, else None."""
    spec = service["spec"]
    stays = spec.get("type") == "LoadBalancer" and spec.get("loadBalancerClass") != _AUTO_MODE_CLASS
    return f"Service {_name(service['metadata'])}" if stays else None


def balanced_ingress(ingress: Json) -> str | None:
    """Return 'Ingress NAMESPACE/NAME' if its status shows a load balancer, else None."""
    provisioned = ingress.get("status", {}).get("loadBalancer", {}).get("ingress")
    return f"Ingress {_name(ingress['metadata'])}" if provisioned else None


def ebs_volume(volume: Json) -> str | None:
    """Return the EBS volume id of a PersistentVolume, with its claim, or None if it is not on EBS."""
    spec, csi = volume["spec"], volume["spec"].get("csi", {})
    handle = (
        csi["volumeHandle"]
        if csi.get("driver") in _EBS_DRIVERS
        else spec.get("awsElasticBlockStore", {}).get("volumeID")
    )
    claim = f" (claim {_name(spec['claimRef'])})" if spec.get("claimRef") else ""
    return f"{handle.rpartition('/')[2]}{claim}" if handle else None


def _name(reference: Json) -> str:
    return f"{reference.get('namespace')}/{reference.get('name')}"
