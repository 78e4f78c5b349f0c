"""What eks_cluster and eks_cluster_info do."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._aws.lookup import find_cluster
from .._aws.results import as_result
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.diffs import about
from .._core.driver import converge
from .._core.errors import NodereadyError
from .._core.parallel import parallel_map
from .._core.steps import Effect
from .._core.values import Json, cluster_name
from .._core.writes import Clearance
from .log_group import AbsentLogGroup, predict_log_deletion
from .preflight import check_task
from .resource import AbsentCluster, PresentCluster
from .spec import ClusterSpec, parse_cluster


def manage_cluster(params: Json, context: Context) -> Json:
    """Converge the control plane that the options describe."""
    wanted = parse_cluster(params)
    aws = connect_aws(params, context, f"Cluster {wanted.name}")
    if params["state"] == "absent":
        return _delete(aws, wanted, wait=params["wait"])

    def preflight(planned: Sequence[Convergence[PresentCluster]]) -> Clearance:
        (cluster,) = planned
        live = None if cluster.plan.has(Effect.CREATE) else cluster.live
        return check_task(aws, cluster.resource.wanted, live)

    return converge(context, PresentCluster(aws, wanted), preflight, wait=params["wait"])


def _delete(aws: Aws, wanted: ClusterSpec, *, wait: bool) -> Json:
    """Delete the cluster and then, if asked, its log group. Any sooner, EKS would make the group again."""
    predict_log_deletion(aws, wanted.name, delete=wanted.delete_log_group)
    result = converge(aws.context, AbsentCluster(aws, wanted), wait=wait or wanted.delete_log_group)
    if not wanted.delete_log_group:
        return result
    try:
        return _joined(wanted.name, result, converge(aws.context, AbsentLogGroup(aws, wanted.name)))
    except NodereadyError as error:
        raise NodereadyError(str(error), **_joined(wanted.name, result, error.result)) from error


def _joined(name: str, cluster: Json, logs: Json) -> Json:
    """Return the results of two deletions as one."""
    before = {key: value for each in (cluster, logs) for key, value in each.get("diff", {}).get("before", {}).items()}
    return {
        **cluster,
        "changed": cluster["changed"] or logs.get("changed", False),
        "changes": [*cluster["changes"], *logs.get("changes", ())],
        **({"diff": about(f"cluster {name}", {"before": before, "after": {}})} if before else {}),
    }


def describe_clusters(params: Json, context: Context) -> Json:
    """Return the named cluster, or all of the region's."""
    name = params["name"]
    aws = connect_aws(params, context, f"Cluster {name}" if name else "Clusters")
    names = sorted(aws.items("eks", "ListClusters", "clusters")) if name is None else [cluster_name(name, "name")]
    return {"clusters": [as_result(found) for found in parallel_map(partial(find_cluster, aws), names) if found]}
