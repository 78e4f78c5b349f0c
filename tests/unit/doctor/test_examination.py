import cProfile
import pstats
from dataclasses import replace

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.report import build_report
from ansible_collections.nodeready.aws.plugins.module_utils._doctor.census import Census, Claim
from ansible_collections.nodeready.aws.plugins.module_utils._doctor.examination import Examination
from ansible_collections.nodeready.aws.plugins.module_utils._health.snapshot import Snapshot
from ansible_collections.nodeready.aws.plugins.module_utils._kube.containers import ContainerState
from ansible_collections.nodeready.aws.plugins.module_utils._kube.objects import Event
from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Node, Placement, Pod, Workload
from ansible_collections.nodeready.aws.plugins.module_utils._kube.selectors import Selector


def sick_cluster(size, cordoned):
    """For each of `size`: a node, a claim without a volume, and workloads that crash, hang, wait and are refused."""
    elsewhere = Placement(node_selector=Selector.of({"tier": "none"}))
    states = {
        "crash": {"waiting_reason": "CrashLoopBackOff", "node_name": "node-0"},
        "hang": {"waiting_reason": "ContainerCreating", "node_name": "node-0"},
        "wait": {"waiting_reason": "Unschedulable", "waiting_message": "No node.", "placement": elsewhere},
    }
    nodes, workloads, pods, events, claims = [], [], [], [], []
    for number in range(size):
        nodes.append(replace(Node(f"node-{number}"), cordoned=cordoned))
        claims.append(Claim("shop", f"data-{number}", f"claim-{number}", "Lost", "gp3", True, 0))
        workloads.append(Workload("Deployment", "shop", f"refused-{number}", desired=1, uid=f"uid-{number}"))
        events.append(Event("FailedCreate", f"uid-{number}", f"Policy {number} says no."))
        for state, fields in states.items():
            workloads.append(Workload("Deployment", "shop", f"{state}-{number}", desired=1, created_pods=1))
            pods.append(Pod("shop", f"{state}-{number}-x", {}, "Deployment", f"{state}-{number}", **fields))
    snapshot = Snapshot(1000, "ci", tuple(nodes), {}, tuple(workloads), tuple(pods), events=tuple(events))
    return snapshot, Census(tuple(claims))


def calls_for(size, cordoned):
    snapshot, census = sick_cluster(size, cordoned)
    with cProfile.Profile() as profile:
        report = build_report(Examination(snapshot, census).checks)
        report.findings_result()
    for code in ("pod_crashing", "pod_not_ready", "admission_denied", "storage_unavailable"):
        assert sum(each.code == code and "shop/" in each.object for each in report.errors) == size
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("cordoned", [False, True])
def test_the_work_grows_no_faster_than_the_cluster(cordoned):
    assert calls_for(400, cordoned) < 4.1 * calls_for(100, cordoned)


def test_one_pods_failing_sandbox_is_not_why_another_lacks_a_volume():
    said = {"a": ("FailedCreatePodSandBox", "no runtime for gvisor"), "b": ("FailedMount", 'secret "login" not found')}
    creating = {"node_name": "node-0", "waiting_reason": "ContainerCreating"}
    pods = tuple(Pod("shop", name, {}, "Deployment", name, uid=name, **creating) for name in said)
    events = tuple(Event(reason, name, message, count=9, last_seen=999) for name, (reason, message) in said.items())
    snapshot = Snapshot(1000, "ci", (Node("node-0"),), {}, (), pods, events=events)
    affected = {code: list(owners) for (code, _object), owners in Examination(snapshot, Census(())).affected.items()}
    assert affected == {"pod_sandbox_failing": ["Deployment/shop/a"], "reference_missing": ["Deployment/shop/b"]}


@pytest.mark.parametrize(("restarts", "young"), [(0, ["Pod/shop/web"]), (1, [])])
def test_a_start_that_its_probe_still_allows_is_too_young_to_judge(restarts, young):
    container = ContainerState("main", running=True, starting=True, restarts=restarts)
    pod = Pod("shop", "web", node_name="node-0", phase="Running", container=container)
    examination = Examination(Snapshot(1000, "ci", (Node("node-0"),), {}, (), (pod,)), Census())
    assert [each.object for each in examination.young] == young and bool(examination.affected) != bool(young)
