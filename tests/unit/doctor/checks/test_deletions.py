import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._doctor.checks.deletions import Deletions
from ansible_collections.nodeready.aws.plugins.module_utils._doctor.inventory import Deletion, Inventory
from ansible_collections.nodeready.aws.plugins.module_utils._doctor.patience import error, is_young
from ansible_collections.nodeready.aws.plugins.module_utils._health.snapshot import Snapshot
from ansible_collections.nodeready.aws.plugins.module_utils._kube.kinds import NODES, SERVICES
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Workload

WORKLOADS = tuple(
    Workload("Deployment", "ops", name, desired=1, ready=ready)
    for name, ready in (("karpenter", 1), ("app", 1), ("keda", 0))
)
KNOWN = {"Deployment/ops/keda": error("pod_crashing", "Deployment/ops/keda", "", "")}


@pytest.mark.parametrize(
    ("kind", "finalizer", "age", "expected"),
    [
        (SERVICES, "karpenter.sh/termination", 300, "young"),
        (SERVICES, "karpenter.sh/termination", 301, "error: logs deployment/karpenter"),
        (SERVICES, "finalizer.keda.sh", 301, "effect"),
        (SERVICES, "app.example.com/cleanup", 301, "error: value: app.example.com/cleanup"),
        (SERVICES, "service.kubernetes.io/load-balancer-cleanup", 301, "error: deletion protection"),
        (NODES, "karpenter.sh/termination", 3600, None),
        (NODES, "karpenter.sh/termination", 3601, "warning: logs deployment/karpenter"),
        (NODES, "example.com/drain", 300, None),
        (NODES, "example.com/drain", 301, "error: patch nodes one"),
    ],
)
def test_who_holds_a_deletion(kind, finalizer, age, expected):
    inventory = Inventory(deletions=(Deletion(kind, "", "one", 0, ((finalizer, "manager"),)),))
    found = next(Deletions(Snapshot(age, workloads=WORKLOADS), inventory, KNOWN).findings(), None)
    state, _colon, words = (expected or "").partition(": ")
    assert (found and ("young" if is_young(found) else "effect" if found.causes else found.severity)) == (state or None)
    assert not found or words in found.remedy
