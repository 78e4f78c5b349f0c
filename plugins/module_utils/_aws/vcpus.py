"""The account's quota of vCPUs for On-Demand instances of the standard families, and its use."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from .instance_types import read_instance_types
from .session import Aws

# 'Running On-Demand Standard (A, C, D, H, I, M, R, T, Z) instances' in Service Quotas.
QUOTA_CODE, QUOTA_REF = "L-1216C47A", "Quota/On-Demand Standard instances"
_STANDARD = re.compile(r"(?!dl|hpc|inf|mac|trn)[acdhimrtz]")


class Vcpus(NamedTuple):
    """Holds how many the region's instances have, and how many they may have."""

    used: int
    quota: int


def is_standard(instance_type: str) -> bool:
    """Return whether the type counts against this quota. Other families have their own."""
    return bool(_STANDARD.match(instance_type))


def read_vcpus(aws: Aws) -> Vcpus:
    """Return the use and the quota."""
    quota = aws.call("service-quotas", "GetServiceQuota", ServiceCode="ec2", QuotaCode=QUOTA_CODE)["Quota"]["Value"]
    live = [{"Name": "instance-state-name", "Values": ["pending", "running"]}]
    reservations = aws.items("ec2", "DescribeInstances", "Reservations", Filters=live)
    on_demand = (each for found in reservations for each in found["Instances"] if not each.get("InstanceLifecycle"))
    return Vcpus(count_vcpus(aws, Counter(each["InstanceType"] for each in on_demand)), int(quota))


def count_vcpus(aws: Aws, instances: Counter[str]) -> int:
    """Return what so many instances of each type take of the quota."""
    return sum(each.cpus * instances[each.name] for each in read_instance_types(aws, filter(is_standard, instances)))
