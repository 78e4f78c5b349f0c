"""What eks_orphans does."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._aws.errors import AwsDenied
from .._aws.lookup import READ_LAG_SECONDS, find_cluster, require_cluster
from .._aws.session import Aws
from .._aws.tag_lists import inside
from .._aws.target import connect_aws
from .._aws.vpc import VPC_ID
from .._core.checks import Checks
from .._core.context import Context
from .._core.driver import converge
from .._core.errors import InputError, NodereadyError, ServiceError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import join_names
from .._core.values import Json, cluster_name, text
from .._core.wait import AWS_POLL_SECONDS, Pending, wait_for
from .._core.writes import judge
from .ownership import MARK_TAG, vpc_of
from .reader import OrphanReader
from .resource import DELETE_LEFTOVERS, Leftovers, Marks, by_kind, noun

CODES = {
    "vpc_unknown": """
        The cluster has gone, and nothing shows which VPC it was in. What bears its name may then belong to a cluster of
        that name which is not on EKS, or is in another account. Give `vpc_id`, or ignore this code to look in every
        VPC.
    """,
}
_NAMES_SHOWN = 10


def manage_orphans(params: Json, context: Context) -> Json:
    """List, mark or delete what a cluster has made."""
    name, vpc_id = cluster_name(params["cluster_name"]), text(params["vpc_id"])
    if vpc_id and not VPC_ID.fullmatch(vpc_id):
        raise InputError(f"vpc_id is {vpc_id!r}, but it must be a VPC's id, such as vpc-0123456789abcdef0.")
    aws = connect_aws(params, context)
    cluster = require_cluster(aws, name) if params["state"] == "marked" else find_cluster(aws, name)
    reader = reader_for(aws, name, vpc_id or (cluster["resourcesVpcConfig"]["vpcId"] if cluster else None))
    if cluster and params["state"] == "marked":
        return converge(context, Marks(reader, cluster))
    for line in _slips(aws, name, cluster, vpc_id, listing=params["state"] == "listed"):
        context.warn(line)
    if params["state"] == "listed":
        volumes = reader.claimed_volumes(cluster) if cluster else reader.marked_volumes()
        found = by_kind([*reader.network_parts().orphans, *volumes])
        unmarked = [each.name for each in reader.unmarked_volumes(cluster)]
        return {"changed": False, "changes": [], **found, "unmarked_volumes": unmarked}
    if cluster and cluster["status"] != "DELETING":
        context.deadline.sleep(READ_LAG_SECONDS)

    def gone() -> Pending | None:
        found = find_cluster(aws, name)
        if found and found["status"] != "DELETING":
            raise InputError(f"Cluster {name} exists, so nothing that it made was deleted. Delete the cluster first.")
        return Pending(f"cluster {name}: DELETING") if found else None

    if cluster and context.check_mode:
        context.warn(f"Cluster {name} exists. Check mode assumes that an earlier task deletes it.")
    elif cluster:
        wait_for(f"cluster {name} to go", gone, context.deadline, interval=AWS_POLL_SECONDS, progress=context.progress)
    living = cluster if context.check_mode else None
    unmarked = [each.name for each in reader.unmarked_volumes(living)] if params["volumes"] else []
    if unmarked:
        context.warn(
            f"The EBS volumes {join_names(unmarked, _NAMES_SHOWN)} stay, and are billed. They were made for claims of "
            f"a cluster named {name}, but not marked while it existed, so they may be another's. To have them deleted "
            f"with their data, tag them {MARK_TAG}={name} and run again."
        )
    checks: Checks = {} if reader.vpc_ids else {"vpc": partial(_unproven, reader)}
    clearance = judge(context, [DELETE_LEFTOVERS], checks, params["ignore"], "Nothing was deleted.")
    leftovers = Leftovers(reader, clearance, volumes=params["volumes"], predicting=bool(living))
    return {**converge(context, leftovers, wait=True), "unmarked_volumes": unmarked}


def reader_for(aws: Aws, name: str, vpc_id: str | None) -> OrphanReader:
    """Return a reader for the cluster's VPC, or for those that it is proven to have been in, or else for all."""
    return OrphanReader(aws, name, (vpc_id,) if vpc_id else OrphanReader(aws, name).proven_vpcs())


def _unproven(reader: OrphanReader) -> Iterator[Finding]:
    try:
        found = reader.network_parts().orphans
    except ServiceError as error:
        raise NodereadyError(
            str(error)
        ) from error  # Skipped, it would clear the deletion of whatever a later read finds.
    for vpc_id in sorted({str(vpc_of(each.raw)) for each in found}):
        names = join_names((noun(each) for each in found if vpc_of(each.raw) == vpc_id), _NAMES_SHOWN)
        message = f"It holds {names}, but nothing shows that the EKS cluster {reader.cluster} was in it."
        yield Finding("vpc_unknown", ERROR, f"Vpc/{vpc_id}", message, "If it was, give it as vpc_id.", PERMANENT)


def _slips(aws: Aws, name: str, cluster: Json | None, vpc_id: str | None, *, listing: bool) -> Iterator[str]:
    """Yield the signs that nothing will be found because of a wrong name or VPC."""
    if vpc_id and not aws.items("ec2", "DescribeVpcs", "Vpcs", Filters=inside(vpc_id)):
        yield f"There is no VPC {vpc_id} in {aws.region}, so nothing is found in it."
    elif listing and cluster and vpc_id not in (None, home := cluster["resourcesVpcConfig"]["vpcId"]):
        yield f"Cluster {name} is in {home}, but only {vpc_id} is searched."
    try:
        others = [] if cluster else aws.items("eks", "ListClusters", "clusters")
    except AwsDenied as error:
        yield f"The check for clusters of a similar name was skipped. {error}"
        return
    if similar := [each for each in others if each != name and each.lower() == name.lower()]:
        yield f"There is no cluster {name}, but there is {join_names(similar)}. Case matters."
