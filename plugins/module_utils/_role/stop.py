"""Plans `eks_state: stopped`, and says what still runs and is billed then."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from .._aws.errors import AwsDenied
from .._aws.lookup import all_nodegroups
from .._aws.session import Aws
from .._aws.tag_lists import inside, tags_of
from .._core.errors import InputError, NodereadyError
from .._core.parallel import parallel_map
from .._core.text import counted, join_names
from .._core.values import Json
from .._health.system import is_fargate
from .._kube import kinds
from .._kube.connect import connect_eks
from .._kube.records import Node
from .._nodegroup.batch import converge_in
from .._nodegroup.scope import Scope
from .._nodegroup.spec.naming import playbook_name
from .._nodegroup.spec.nodegroup import BatchOptions, Hold, NodegroupSpec
from .._nodegroup.watch.verdict import FAILED
from .billed import READ_SECONDS, read_billed, unmanaged_instances
from .faults import Faults
from .live import no_such_cluster
from .spec import RoleSpec
from .step import Call, Calls

_KARPENTER = "karpenter.sh/nodepool"
_NAMES_SHOWN = 20


def plan_stop(
    aws: Aws, spec: RoleSpec, cluster: Json | None, faults: Faults, *, unblocks: bool
) -> tuple[list[str], Calls, list[str]]:
    """Return the changes, the task that makes them, and a sentence on each kind of thing that is still billed."""
    if cluster is None or cluster["status"] == "DELETING":
        raise InputError(f"{no_such_cluster(aws, spec.name)} So nothing was stopped.")
    groups = {group["nodegroupName"]: group for group in all_nodegroups(aws, spec.name)}
    names = sorted({playbook_name(each) for each in groups.values() if each["status"] not in (*FAILED, "DELETING")})
    # A stop names every pod, so no budget can speak for one.
    codes = ["disruption_blocked", *(["webhook_deadlock_risk"] if unblocks else [])]
    ignore = [*spec.ignore, *({"code": code} for code in codes)]
    specs = [NodegroupSpec(name, hold=Hold.STOPPED, ignore=tuple(ignore)) for name in names]
    outcomes = converge_in(aws.context, Scope(aws.context, aws, cluster), specs, BatchOptions())
    for outcome in outcomes:
        if outcome.error:
            faults.add(InputError(f"{outcome.spec.name}: {outcome.error}", findings=outcome.result["findings"]))
    options = {**spec.limits, "ignore": ignore, "nodegroups": [{"name": name, "state": "stopped"} for name in names]}
    changes = [f"{each.spec.name}: {line}" for each in outcomes for line in each.result["plan"]]
    return changes, {"nodegroups": Call(options) if names else None}, _still_billed(aws, cluster, groups)


def _still_billed(aws: Aws, cluster: Json, groups: dict[str, Json]) -> list[str]:
    lines = [f"The control plane of {cluster['name']} runs on, and is billed."]
    lines += [] if groups else ["It has no managed node group, so nothing was stopped."]
    for name, group in groups.items():
        if group["status"] in FAILED:
            lines.append(f"Node group {name} is {group['status']} and cannot be scaled, so any instance of it runs on.")
        elif (group.get("warmPoolConfig") or {}).get("enabled"):
            lines.append(f"The warm pool of node group {name} stays, and is billed.")
    finders = [partial(find, aws, cluster) for find in (_other_nodes, _gateways, _balancers_and_volumes)]
    return [*lines, *(line for found in parallel_map(lambda find: list(find()), finders) for line in found)]


def _other_nodes(aws: Aws, cluster: Json) -> Iterator[str]:
    """Kubernetes knows of Fargate's and Auto Mode's, and EC2 of instances that have not joined."""
    names, joined = defaultdict(list), set()
    try:
        kube = connect_eks(aws, cluster, aws.context.deadline.within(READ_SECONDS))
        for node in (each for each in kube.items(kinds.NODES.path(), Node.parse) if not each.group):
            names[_source(node)].append(node.name)
            joined.add(node.provider_id.rpartition("/")[2])
    except NodereadyError as error:
        yield f"Nodes outside the managed groups could not be listed. {error}"
    try:
        for each in unmanaged_instances(aws, cluster["name"], [cluster["resourcesVpcConfig"]["vpcId"]]):
            if each["InstanceId"] not in joined and each["State"]["Name"] in ("pending", "running"):
                names["Karpenter" if _KARPENTER in tags_of(each) else "no managed group"].append(each["InstanceId"])
    except AwsDenied as error:
        yield f"Instances outside the managed groups could not be listed. {error}"
    for source, found in sorted(names.items()):
        more = " While it runs, it may add more for the pods that were stopped." if source != "no managed group" else ""
        yield f"Still running and billed, {counted(len(found), 'node')} of {source}: {_some(found)}.{more}"


def _source(node: Node) -> str:
    if node.labels.get("eks.amazonaws.com/compute-type") == "auto":
        return "Auto Mode"
    return "Fargate" if is_fargate(node) else "Karpenter" if _KARPENTER in node.labels else "no managed group"


def _gateways(aws: Aws, cluster: Json) -> Iterator[str]:
    try:
        found = aws.items(
            "ec2", "DescribeNatGateways", "NatGateways", Filter=inside(cluster["resourcesVpcConfig"]["vpcId"])
        )
    except AwsDenied as error:
        yield f"NAT gateways could not be listed. {error}"
        return
    if ids := [each["NatGatewayId"] for each in found if each["State"] == "available"]:
        yield f"The NAT gateways {_some(ids)} stay, and are billed."


def _balancers_and_volumes(aws: Aws, cluster: Json) -> Iterator[str]:
    (services, ingresses, volumes), unknown = read_billed(aws, cluster)
    if services or ingresses:
        yield f"The load balancers of {_some([*services, *ingresses])} stay, and are billed."
    if volumes:
        yield f"The EBS volumes {_some(volumes)} stay, and are billed."
    if unknown:
        yield f"Its {join_names(unknown)} stay, and could not be listed. {min(unknown.values())}"


def _some(names: list[str]) -> str:
    return join_names(names, _NAMES_SHOWN)
