"""HorizontalPodAutoscalers that cannot scale. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._core.findings import Finding
from ..._core.text import sentence
from ..._health.snapshot import Snapshot
from ..census import Autoscaler
from ..patience import error, unless_young

CODES = {
    "autoscaler_inactive": """
        A HorizontalPodAutoscaler has not been able to scale for five minutes: its target is gone, or it gets no
        metrics.
    """,
    "metrics_missing": "An autoscaler asks for metrics of an API that nothing in the cluster serves.",
}

_RESOURCE_API = "metrics.k8s.io"
# By the reason that an autoscaler gives.
_APIS = {
    **dict.fromkeys(("FailedGetResourceMetric", "FailedGetContainerResourceMetric"), _RESOURCE_API),
    **dict.fromkeys(("FailedGetPodsMetric", "FailedGetObjectMetric"), "custom.metrics.k8s.io"),
    "FailedGetExternalMetric": "external.metrics.k8s.io",
}


def autoscaler_findings(
    snapshot: Snapshot, autoscalers: Iterable[Autoscaler], known: Mapping[str, Finding]
) -> Iterator[Finding]:
    """Report each. `known` holds what is wrong with an APIService or a workload, by the object."""
    apis = {each.group: f"APIService/{each.name}" for each in snapshot.api_services}
    for each in autoscalers:
        message, ref = f"It cannot scale {each.target}: {sentence(each.message)}", f"{each.namespace}/{each.name}"
        finding = error("autoscaler_inactive", f"HorizontalPodAutoscaler/{ref}", message, _remedy(each))
        group = _APIS.get(each.reason, "")
        if group and group not in apis and not snapshot.unreadable("apiservices"):
            server = "the add-on metrics-server" if group == _RESOURCE_API else "an adapter, such as KEDA"
            missing = error("metrics_missing", f"API/{group}", "Nothing serves it.", f"Install {server}.")
            yield from (missing, finding.because([missing]))
        else:
            cause = known.get(apis.get(group, "")) or known.get(each.target)
            yield unless_young(finding.because(filter(None, [cause])), snapshot.now - each.since)


def _remedy(autoscaler: Autoscaler) -> str:
    if autoscaler.reason == "FailedGetScale":
        delete = f"kubectl -n {autoscaler.namespace} delete hpa {autoscaler.name}"
        return f"Correct its scaleTargetRef. If the workload is gone for good: `{delete}`"
    if "missing request" in autoscaler.message:
        return "Give each container of the pods a request for that resource."
    return "Check the metric's name, and that its server reaches the pods or the metric's source."
