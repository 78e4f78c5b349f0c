"""Which workloads are an add-on's, and what keeps their pods from being Ready. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from .._core.findings import ERROR, Finding
from .._core.text import sentence
from .._core.values import JsonView
from .._health.pod_faults import is_crashing
from .._health.snapshot import Snapshot
from .._health.system import needs_cni
from .._health.workloads import Upstream, diagnose
from .._kube.records import SYSTEM_NAMESPACE, Pod, Workload
from .catalog import CSI_DRIVERS, IDENTITY_AGENT, SETTINGS_OBJECTS, WORKLOAD_KINDS
from .dependents import OWNER_LABELS, applied_by_eks

CODES = {
    "addon_not_ready": """
        A workload of the add-on that the task is waiting for lacks Ready pods. The message says why: they crash, cannot
        pull, are refused, or fit no node. It is waited for [as in the gate](waiting.md). With `allow_degraded` the task
        only warns.
    """,
}

# For a pod that calls AWS with a role of its own: IAM's lag, and then one more back-off.
_IDENTITY_GRACE = 180.0


@dataclass(frozen=True)
class AddonWorkload:
    """Holds one of an add-on's workloads, and the service account that its pods run as."""

    workload: Workload
    account: str

    @property
    def is_well(self) -> bool:
        """Whether every pod that it wants or has is Ready. In a rollout the old ones alone do not count."""
        return self.workload.observed and self.workload.ready >= max(self.workload.desired, self.workload.created_pods)


def namespace_of(addon: JsonView) -> str:
    """Return the namespace that EKS installs the add-on in."""
    return str((addon.get("namespaceConfig") or {}).get("namespace") or SYSTEM_NAMESPACE)


def known_workloads(name: str) -> list[tuple[str, str]]:
    """Return the kind and name of each workload that the add-on is known to have."""
    return [(kind, each) for kind, each in SETTINGS_OBJECTS.get(name, ()) if kind in WORKLOAD_KINDS]


def own_workloads(name: str, found: Iterable[tuple[str, JsonView]]) -> list[AddonWorkload]:
    """Return the add-on's own of the workloads in its namespace, which are given with their kinds."""
    known = known_workloads(name)

    def is_own(kind: str, metadata: JsonView) -> bool:
        if known:
            return (kind, metadata["name"]) in known
        names = {metadata["name"], *map((metadata.get("labels") or {}).get, OWNER_LABELS)}
        return applied_by_eks(metadata) and (name in names or metadata["namespace"] != SYSTEM_NAMESPACE)

    return [
        AddonWorkload(Workload.parse(kind, raw), raw["spec"]["template"]["spec"].get("serviceAccountName", "default"))
        for kind, raw in found
        if is_own(kind, raw["metadata"])
    ]


def not_ready(
    name: str, workloads: Sequence[AddonWorkload], snapshot: Snapshot, upstream: Upstream, addon: JsonView
) -> Iterator[Finding]:
    """Yield an error for each workload that is not well. `addon` is what EKS says of it."""
    for workload in (each.workload for each in workloads if not each.is_well):
        diagnosis = diagnose(snapshot, workload, upstream)
        text, remedy, grace = diagnosis.text, diagnosis.remedy, diagnosis.grace
        if any(is_crashing(pod, snapshot.now) for pod in diagnosis.crashing):
            if addon.get("podIdentityAssociations") and _lacks_agent(snapshot):
                text = f"{sentence(text)} The cluster has no Pod Identity agent to give them credentials."
                remedy = f"Install the add-on {IDENTITY_AGENT}."
            elif addon.get("podIdentityAssociations") or addon.get("serviceAccountRoleArn"):
                grace = _IDENTITY_GRACE
                remedy = (
                    f"Check its IAM role's policies, and that its nodes reach the eks-auth or sts service. {remedy}"
                )
            elif name in CSI_DRIVERS:
                remedy = f"It has no IAM role of its own: set pod_identity or service_account_role_arn. {remedy}"
        yield Finding("addon_not_ready", ERROR, workload.ref, text, remedy, grace, diagnosis.causes)


def _lacks_agent(snapshot: Snapshot) -> bool:
    """Auto Mode's nodes have one built in."""
    return all(map(needs_cni, snapshot.nodes)) and not any("pod-identity" in each.name for each in snapshot.workloads)


def without_identity(workloads: Sequence[AddonWorkload], accounts: Collection[str], snapshot: Snapshot) -> list[Pod]:
    """Return the crashing pods of these accounts that were admitted without credentials, and so never get any."""
    return [
        pod
        for each in workloads
        if each.account in accounts
        for pod in snapshot.live_pods_of(each.workload)
        if not pod.has_aws_identity and is_crashing(pod, snapshot.now)
    ]
