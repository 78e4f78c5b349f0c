"""What eks_pod_identity and eks_pod_identities do, and the predictions of them that the role's preflight uses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._aws.expected import Expected
from .._aws.lookup import find_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.context import Context
from .._core.errors import InputError, NodereadyError, ServiceError
from .._core.options import validated
from .._core.report import Ignore
from .._core.values import Json, cluster_name, within
from .batch import OVERLOOK, PURGE, PURGE_OURS, REPORT, Batch
from .cluster import ClusterView, usable_cluster
from .spec import IDENTITY_OPTIONS, IdentitySpec, parse_identities, parse_identity


@dataclass(frozen=True)
class Prediction:
    """Holds a line for each change, and each NAMESPACE/SERVICE_ACCOUNT that has an identity and is not listed."""

    changes: list[str] = field(default_factory=list)
    # With a purge, their removal is in `changes`.
    unlisted: list[str] = field(default_factory=list)
    # The ids of Karpenter's instances that a teardown ends.
    instances: list[str] = field(default_factory=list)
    # The result of each listed identity, or None if they could not be read.
    results: list[Json] | None = None


def manage_identity(params: Json, context: Context) -> Json:
    """Converge the identity that the options describe."""
    batch, results, failures = _converge(params, context, [parse_identity(params)], OVERLOOK)
    return _outcome({**results[0], "findings": batch.findings}, failures)


def manage_identities(params: Json, context: Context) -> Json:
    """Converge a list of identities, or remove all that the collection has made for the cluster."""
    entries, removing = params["pod_identities"], params["state"] == "absent"
    if removing and (entries or params["purge"]):
        raise InputError(
            "state: absent removes all identities that nodeready.aws made for the cluster, so it takes neither "
            "pod_identities nor purge. To remove some, give each of them state: absent."
        )
    if entries is None and not removing:
        raise InputError("pod_identities is required. For none, give [].")
    wanted = parse_identities(validated(entries or [], IDENTITY_OPTIONS, "pod_identities"), params)
    others = PURGE_OURS if removing else PURGE if params["purge"] else REPORT
    batch, results, failures = _converge(params, context, wanted, others)
    result = {
        "changed": any(each["changed"] for each in results),
        "changes": [line for each in results for line in each["changes"]],
        "diff": [diff for each in results for diff in each.pop("diff")],
        "pod_identities": results[: len(wanted)],
        "purged": [
            f"{each['namespace']}/{each['service_account']}" for each in results[len(wanted) :] if each["changed"]
        ],
        "unlisted": batch.unlisted if others == REPORT else [],
        "findings": batch.findings,
    }
    return _outcome(result, failures)


def _converge(
    params: Json, context: Context, wanted: Sequence[IdentitySpec], others: str
) -> tuple[Batch, list[Json], list[NodereadyError]]:
    name, settle = cluster_name(params["cluster_name"]), within(params["settle_seconds"], "settle_seconds", 0, 300)
    aws = connect_aws(params, context)
    # Only a removal goes ahead without its cluster. A purge against a misspelt name must not pass for one.
    adds = any(each.present for each in wanted) or others == PURGE
    cluster = usable_cluster(aws, name) if adds else find_cluster(aws, name)
    batch = Batch(ClusterView(aws, name, cluster), wanted, others, params["ignore"])
    if cluster is None and not adds and not batch.changes:
        context.warn(
            f"There is no EKS cluster named {name} in {aws.region} of account {aws.identity()['Account']}, "
            "and nothing was removed for it."
        )
    return batch, *batch.apply(settle or 0)


def _outcome(result: Json, failures: Sequence[NodereadyError]) -> Json:
    if failures:
        raise NodereadyError(" ".join(map(str, failures)), **result)
    return result


def predict_identities(
    aws: Aws,
    name: str,
    cluster: Json | None,
    wanted: Sequence[IdentitySpec],
    *,
    purge: bool,
    ignore: Ignore,
    expected: Expected,
) -> Prediction:
    """Return what eks_pod_identities would do, or raise all that it would refuse. `cluster` is None if it is new."""
    return _predict(ClusterView(aws, name, cluster, expected), wanted, PURGE if purge else REPORT, ignore)


def predict_identity_teardown(aws: Aws, name: str, *, ignore: Ignore) -> Prediction:
    """Return what eks_pod_identities with state: absent would do once the cluster has been deleted."""
    return _predict(ClusterView(aws, name, None, Expected()), [], PURGE_OURS, ignore)


def _predict(view: ClusterView, wanted: Sequence[IdentitySpec], others: str, ignore: Ignore) -> Prediction:
    try:
        batch = Batch(view, wanted, others, ignore)
    except ServiceError as error:
        view.aws.context.warn(f"The check of the pod identities was skipped. {error}")
        return Prediction()
    return Prediction(batch.changes, batch.unlisted, batch.instances, batch.results()[: len(wanted)])
