"""What eks_cluster_ready does."""

from __future__ import annotations

from .._aws.lookup import ClusterNotFound
from .._chart.gate import await_gate
from .._chart.observe.chart_dry_run import parse_within
from .._core.context import Context
from .._core.errors import InputError, NodereadyError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.report_files import parse_reports, with_reports
from .._core.values import Json, JsonView
from .._health.loop import OVERTIME_SECONDS, empty_observation
from .._health.observe.observer import Observer
from .._health.options import parse_gate_options
from .failed_release import explain_failed_release

CODES = {
    "cluster_missing": "EKS has no cluster of that name in this region and account.",
    "not_checked": """
        The gate could not start or finish: bad input, no credentials, a missing library, or AWS failing until the
        deadline.
    """,
}


def run_gate(params: Json, context: Context) -> Json:
    """Judge the cluster, and any manifests. The result has its usual keys even if the gate cannot start."""
    place = params.get("cluster_name") or params.get("context") or "the kubeconfig's cluster"
    try:
        files = parse_reports(params.get("reports"))
    except InputError as error:
        raise NodereadyError(str(error), **unchecked_result(params, error)) from error
    return with_reports(files, f"Gate: {place.strip()}", lambda: _judge(params, context))


def _judge(params: Json, context: Context) -> Json:
    try:
        options = parse_gate_options(params)
        seconds = context.deadline.remaining + OVERTIME_SECONDS
        manifests = parse_within(params["manifests"], seconds) if options.has_manifests else ()
        observer = Observer.of(params, context, accept_limited=True)
        implied = observer.kube.context_namespace if params.get("kubeconfig") else ""
        if options.namespace == "default" and implied not in ("", "default"):
            context.warn(
                f"The namespace default is judged, but helm without --namespace uses {implied}, as the kubeconfig's "
                "context says. If the install goes there, set namespace."
            )
        return await_gate(
            context,
            observer,
            options,
            manifests,
            explain=lambda snapshot: (
                explain_failed_release(observer.kube, snapshot, options) if snapshot.release.revisions else ()
            ),
        )
    except NodereadyError as error:
        if "ready" in error.result:
            raise
        raise NodereadyError(str(error), **unchecked_result(params, error)) from error


def unchecked_result(params: JsonView, error: NodereadyError) -> Json:
    """Return the gate's usual keys for an error that kept it from judging."""
    code = "cluster_missing" if isinstance(error, ClusterNotFound) else "not_checked"
    ref = f"Cluster/{params.get('cluster_name') or 'kubeconfig'}"
    finding = Finding(code, ERROR, ref, str(error), "Do as the message says.", PERMANENT)
    return empty_observation([finding]).result()
