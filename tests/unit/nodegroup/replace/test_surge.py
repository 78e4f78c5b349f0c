import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._kube.records import Pod
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.evictable import EvictablePod
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.ready_counts import Handover
from ansible_collections.nodeready.aws.plugins.module_utils._nodegroup.replace.surge import to_detach, to_evict

# Old pods: o is a member, d is detached, x is detached and not Ready. New ones: s is starting, r has just turned Ready,
# and R has been so for long enough.
CASES = [
    ("o", 1, 1, "o", ""),
    ("d", 1, 1, "", ""),
    ("ds", 1, 1, "", ""),
    ("dr", 1, 1, "", ""),
    ("dR", 1, 1, "", "d"),
    ("xs", 1, 1, "", "x"),
    ("oooo", 4, 2, "oo", ""),
    ("doosR", 4, 2, "o", ""),
    ("ddooRs", 4, 2, "", "d"),
    ("ddooRR", 4, 2, "", "dd"),
    ("xdooRs", 4, 2, "", "x"),
    ("d", 0, 1, "", "d"),
]


@pytest.mark.parametrize(("scene", "expected", "surge", "detached", "evicted"), CASES)
def test_a_pod_goes_only_for_a_steady_successor_and_within_the_surge(scene, expected, surge, detached, evicted):
    pods = [
        Pod("shop", kind, {}, "Deployment", "web", ready=kind not in "sx", detached=kind in "dx", uid=str(number))
        for number, kind in enumerate(scene)
    ]
    steady = {pod.uid for pod in pods if pod.name in "oR"}
    handovers = {pods[0].owner: Handover.of(pods[0].owner, pods, expected, surge, steady)}
    old = [EvictablePod(pod, {}) for pod in pods if pod.name in "odx"]
    names = ["".join(each.pod.name for each in choose(old, handovers)) for choose in (to_detach, to_evict)]
    assert names == [detached, evicted]


def test_no_more_than_a_hundred_start_at_once():
    pods = [Pod("shop", "p", {}, "Deployment", str(number), ready=True, detached=number < 30) for number in range(300)]
    handovers = {pod.owner: Handover.of(pod.owner, [pod], 1, 1, ()) for pod in pods}
    assert len(list(to_detach([EvictablePod(pod, {}) for pod in pods], handovers))) == 70
