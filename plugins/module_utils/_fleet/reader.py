"""Reads the clusters of several regions, and their nodes, as plain data that a cache can hold."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from functools import partial

from .._aws.lookup import find_cluster
from .._aws.results import as_result
from .._aws.session import Aws
from .._aws.tag_lists import NODEGROUP_TAG, tags_of
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.errors import NodereadyError
from .._core.parallel import parallel_map
from .._core.values import Json, JsonView, as_text


def fingerprint(options: Json, region: str | None, context: Context, known: JsonView) -> Json:
    """Return the `account` that the credentials lead to, and a digest of their `key`.

    STS is asked only if the key is another than in `known`, which is what an earlier call returned.
    """
    aws = connect_aws({**options, "region": region}, context)
    key = hashlib.sha256(aws.access_key().encode()).hexdigest()
    return {"key": key, "account": known["account"] if known.get("key") == key else aws.identity()["Account"]}


def read_fleet(options: Json, regions: Sequence[str | None], context: Context, *, with_nodes: bool) -> list[Json]:
    """Return `region`, `cluster` and `nodes` for each cluster. Raise, naming the region, if any cannot be read."""

    def of_region(region: str | None) -> list[Json]:
        try:
            aws = connect_aws({**options, "region": region}, context)
            found = parallel_map(partial(find_cluster, aws), sorted(aws.items("eks", "ListClusters", "clusters")))
            clusters = list(filter(None, found))
            nodes = parallel_map(lambda each: _nodes(aws, each["name"]) if with_nodes else [], clusters)
        except NodereadyError as error:
            raise NodereadyError(
                f"The clusters{f' of {region}' if region else ''} could not be read. {error}"
            ) from None
        return [
            {"region": aws.region, "cluster": json.loads(as_text(as_result(cluster))), "nodes": own}
            for cluster, own in zip(clusters, nodes, strict=True)
        ]

    return [each for found in parallel_map(of_region, regions) for each in found]


def _nodes(aws: Aws, cluster: str) -> list[Json]:
    """Managed groups, Karpenter and self-managed groups all give their instances this tag."""
    filters = [
        {"Name": f"tag:kubernetes.io/cluster/{cluster}", "Values": ["owned"]},
        {"Name": "instance-state-name", "Values": ["running"]},
    ]
    return [
        {
            "instance_id": each["InstanceId"],
            "name": each.get("PrivateDnsName"),
            "address": each.get("PrivateIpAddress"),
            "instance_type": each["InstanceType"],
            "zone": each["Placement"]["AvailabilityZone"],
            "nodegroup": tags_of(each).get(NODEGROUP_TAG),
            "tags": tags_of(each),
        }
        for found in aws.items("ec2", "DescribeInstances", "Reservations", Filters=filters)
        for each in found["Instances"]
    ]
