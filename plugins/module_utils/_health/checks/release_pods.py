"""Pods of the named release that are stuck. With manifests, the chart's own checks decide instead. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._core.findings import CONVERGING, ERROR, PERMANENT, WARNING, Check, Finding
from ..._core.text import duration, join_names
from ..._kube.records import Pod, Workload
from ..options import GateOptions
from ..ownership import release_workloads
from ..pod_faults import pod_fault
from ..snapshot import Snapshot
from ..system import nodes_expected
from ..workloads import Upstream, diagnose

CODES = {
    "release_pod_stuck": """
        Without manifests: a pod of `release_name` is not Ready. An error for a StatefulSet, which replaces no pod until
        all are Ready, so that even a corrected upgrade hangs. A pod that is starting is waited for. A warning where an
        upgrade can replace the pod: for a Deployment, a DaemonSet, and a StatefulSet that is `Parallel` or `OnDelete`.
    """,
}

# Twice helm's default timeout.
_STARTING_SECONDS = 600.0


def check_release_pods(snapshot: Snapshot, options: GateOptions, upstream: Upstream) -> Check:
    """Report each workload of the release that has stuck pods, unless they are reported as pinned."""
    if not options.release_name or options.has_manifests:
        return Check("release_pods")
    pinned = {each.object for each in upstream.pinned}
    workloads = [each for each in release_workloads(snapshot, options) if each.ref not in pinned]
    findings = tuple(finding for each in workloads for finding in _stuck(snapshot, each, upstream))
    return Check("release_pods", findings, snapshot.unreadable("daemonsets", "deployments", "pods", "statefulsets"))


def _stuck(snapshot: Snapshot, workload: Workload, upstream: Upstream) -> Iterator[Finding]:
    """Yield the workload's finding, if it has one. Its diagnosis leaves out the pods that are Ready."""
    pods = [pod for pod in snapshot.live_pods_of(workload) if not pod.ready and pod.owner == workload.ref]
    if not workload.updates_in_order:
        pods = [pod for pod in pods if not _is_starting(snapshot, pod)]
    if not pods or not workload.desired:
        return
    trouble = diagnose(replace(snapshot, pods=tuple(pods)), replace(workload, desired=len(pods)), upstream)
    age = snapshot.now - min(pod.since for pod in pods)
    message = f"Pod {join_names(pod.name for pod in pods)} has not been Ready for {duration(age)}. {trouble.text}"
    if not workload.updates_in_order:
        message += " The upgrade works only if it removes the cause."
        remedy = f"Pass manifests to have that judged. {trouble.remedy}"
        yield Finding(
            "release_pod_stuck", WARNING, workload.ref, message, remedy, causes=trouble.causes, undecided=True
        )
        return
    message += " A StatefulSet replaces no pod until all are Ready, so an upgrade hangs even with corrected values."
    kubectl = f"kubectl -n {workload.namespace} delete"
    remedy = (
        f"If the chart's values are at fault, correct them. Then run `{kubectl} statefulset {workload.name} "
        f"--cascade=orphan` and `{kubectl} pod {' '.join(sorted(pod.name for pod in pods))}`. Its claims and other "
        f"pods stay, and the upgrade makes the StatefulSet anew. Otherwise: {trouble.remedy}"
    )
    node_coming = trouble.grace == CONVERGING and not all(pod.node_name for pod in pods) and nodes_expected(snapshot)
    overdue = age >= min(trouble.grace, _STARTING_SECONDS) and not (node_coming and "nodes" not in snapshot.denied)
    grace = PERMANENT if overdue else trouble.grace
    yield Finding("release_pod_stuck", ERROR, workload.ref, message, remedy, grace, trouble.causes)


def _is_starting(snapshot: Snapshot, pod: Pod) -> bool:
    return not pod_fault(pod, snapshot.now) and snapshot.now - pod.since < _STARTING_SECONDS
