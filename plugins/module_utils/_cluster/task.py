"""What eks_cluster and eks_cluster_info do."""

from __future__ import annotations

from .._aws.lookup import find_cluster
from .._aws.results import as_result
from .._aws.session import Aws
from .._parallel import each
from .._run import Run
from .converge import converge_cluster
from .delete import delete_cluster
from .plan import Json
from .wanted import cluster_name, parse_cluster


def manage_cluster(run: Run) -> Json:
    wanted = parse_cluster(run.params)
    action = converge_cluster if run.params["state"] == "present" else delete_cluster
    return action(run, Aws(run), wanted)


def describe_clusters(run: Run) -> Json:
    aws, name = Aws(run), run.params["name"]
    names = sorted(aws.items("eks", "ListClusters", "clusters")) if name is None else [cluster_name(name)]
    return {"clusters": [as_result(found) for found in each(lambda one: find_cluster(aws, one), names) if found]}
