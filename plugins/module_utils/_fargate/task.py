"""What eks_fargate_profile does, and the prediction of it that the role's preflight uses."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.driver import converge, predict
from .._core.errors import InputError, NodereadyError, ServiceError
from .._core.report import Ignore
from .._core.values import Json, cluster_name
from .._core.writes import Write, as_named
from .._kube.connect import connect_eks
from .._kube.pods import delete_pod
from .pods import waiting_pods
from .preflight import ProfileChecks
from .resource import FargateProfile
from .spec import ProfileSpec, parse_profile

_KUBERNETES_SECONDS = 10.0
RESCHEDULE_POD = Write(
    ("DELETE pods",),
    "`reschedule_pending`",
    "A pod goes that no node can take, and that the Fargate profile selects. Its controller makes another.",
)


def manage_fargate_profile(params: Json, context: Context) -> Json:
    """Converge the profile that the options describe."""
    wanted, name, aws = parse_profile(params), cluster_name(params["cluster_name"]), connect_aws(params, context)
    if wanted.reschedule_pending and not params["wait"]:
        raise InputError("reschedule_pending needs wait, as only an ACTIVE profile takes pods.")
    # In check mode an earlier task may only have planned the cluster, or the role.
    cluster = require_cluster(aws, name) if wanted.present and not context.check_mode else find_cluster(aws, name)
    network = cluster["resourcesVpcConfig"] if cluster else {}
    checks = ProfileChecks(aws, name, cluster, network, lambda role: context.check_mode)
    profile = FargateProfile(aws, name, wanted, checks.private_subnets, cluster_exists=cluster is not None)
    result = converge(context, profile, partial(checks.enforce, params["ignore"]), wait=params["wait"])
    if cluster and wanted.reschedule_pending:
        try:
            _reschedule(aws, cluster, result)
        except ServiceError as error:
            context.warn(f"Pods that were waiting for a node may not have moved to Fargate. {error}")
        except NodereadyError as error:
            raise NodereadyError(str(error), **result) from error
    return result


def _reschedule(aws: Aws, cluster: Json, result: Json) -> None:
    """Delete the pods that wait for a node and that the profile would take, and note each in the result."""
    deadline = aws.context.deadline
    kube = connect_eks(aws, cluster, deadline)
    for pod in waiting_pods(kube.until(deadline.anew(_KUBERNETES_SECONDS)), result["selectors"]):
        if not aws.context.check_mode:
            with as_named(RESCHEDULE_POD).sending():
                delete_pod(kube, pod)
        result["changed"] = True
        result["changes"].append(f"rescheduling pod {pod.namespace}/{pod.name}")


def needs_role(aws: Aws, cluster: Json | None, wanted: ProfileSpec) -> bool:
    """Return whether the profile is to be made, with no role of its own and none from a profile that it replaces."""
    if not wanted.present or wanted.role_arn:
        return False
    if cluster is None:
        return True
    profile = FargateProfile(aws, cluster["name"], wanted, list, cluster_exists=True)
    live = profile.read()
    return not profile.replaced and (live is None or live["status"] in ("CREATE_FAILED", "DELETING"))


def predict_profiles(
    aws: Aws,
    name: str,
    cluster: Json | None,
    wanted: Sequence[ProfileSpec],
    *,
    network: Json,
    ignore: Ignore,
    planned_roles: Collection[str],
) -> list[str]:
    """Return a line for each profile that would change, or raise with all that eks_fargate_profile would refuse.

    `network` is the resourcesVpcConfig that the cluster will have. Without a vpcId there, subnets are not checked.
    """
    checks = ProfileChecks(aws, name, cluster, network, planned_roles.__contains__)
    profiles = [
        FargateProfile(aws, name, each, checks.private_subnets, cluster_exists=bool(cluster)) for each in wanted
    ]
    return predict(aws.context, profiles, partial(checks.enforce, ignore))
