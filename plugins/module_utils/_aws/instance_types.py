"""What EC2 says of instance types, and where it offers them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .._core.values import JsonView
from .session import Aws

_MOST_PER_FILTER = 200


@dataclass(frozen=True, slots=True)
class InstanceType:
    """Holds the size of an instance type."""

    name: str
    # As Kubernetes spells it, or '' for one that runs no Linux node.
    architecture: str
    cpus: int
    mebibytes: int
    nvidia_gpus: int
    # How many pods get an address from its network interfaces, with the two that use the host's.
    pod_addresses: int
    is_current: bool = True

    @classmethod
    def parse(cls, raw: JsonView) -> InstanceType:
        """Return the record of an entry of DescribeInstanceTypes."""
        architectures, network = raw["ProcessorInfo"]["SupportedArchitectures"], raw["NetworkInfo"]
        cards = network.get("NetworkCards") or [network]
        gpus = (raw.get("GpuInfo") or {}).get("Gpus") or ()
        return cls(
            name=raw["InstanceType"],
            architecture="arm64" if "arm64" in architectures else "amd64" if "x86_64" in architectures else "",
            cpus=raw["VCpuInfo"]["DefaultVCpus"],
            mebibytes=raw["MemoryInfo"]["SizeInMiB"],
            nvidia_gpus=sum(each["Count"] for each in gpus if each["Manufacturer"] == "NVIDIA"),
            pod_addresses=cards[0]["MaximumNetworkInterfaces"] * (network["Ipv4AddressesPerInterface"] - 1) + 2,
            is_current=raw.get("CurrentGeneration", True),
        )


def read_instance_types(aws: Aws, names: Iterable[str] | None = None) -> list[InstanceType]:
    """Return those of the named types that the region has, or all that it has."""
    wanted = sorted(names or ())
    batches = [wanted[start : start + _MOST_PER_FILTER] for start in range(0, len(wanted), _MOST_PER_FILTER)]
    queries = [{}] if names is None else [{"Filters": [{"Name": "instance-type", "Values": each}]} for each in batches]
    return [
        InstanceType.parse(raw)
        for query in queries
        for raw in aws.items("ec2", "DescribeInstanceTypes", "InstanceTypes", **query)
    ]


def read_offerings(aws: Aws, zones: Collection[str], names: Collection[str] = ()) -> dict[str, set[str]]:
    """Return, for each instance type or only the named ones, those of the zones that offer it."""
    filters = {"location": zones, "instance-type": names}
    stated = [{"Name": name, "Values": sorted(values)} for name, values in filters.items() if values]
    query = {"LocationType": "availability-zone", "Filters": stated}
    offered = defaultdict(set)
    for each in aws.items("ec2", "DescribeInstanceTypeOfferings", "InstanceTypeOfferings", **query):
        offered[each["InstanceType"]].add(each["Location"])
    return dict(offered)
