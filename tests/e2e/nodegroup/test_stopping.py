"""`state: stopped`, and what the gate and the doctor make of it. The guides' tests have the role's night."""

import pytest

from tests.support.modules import fails

from ..doctor.support import await_pods, deploy, doctor, roots
from .tasks import codes, pod, size

SIZES = {"minSize": 1, "maxSize": 3, "desiredSize": 2}


def test_a_stopped_cluster_is_no_broken_one(blue, cluster):
    blue.deploy()
    blue.apply("v1", "Pod", "debug", pod())
    assert codes(blue.refuses("blue", state="stopped")) == ["bare_pod"]
    assert "Did you mean blue?" in blue.refuses("bleu", state="stopped")["msg"]
    blue.succeeds("blue", state="stopped", ignore=["bare_pod"])
    assert cluster.nodes() == []
    blue.leaves_alone("blue", state="stopped")
    await_pods(cluster, 3, "Unschedulable")
    assert "since it is stopped" in fails("eks_cluster_ready", cluster_name="test")["msg"]
    found = doctor(cluster, later=3600)
    assert (found["failed"], found["healthy"], found["stopped"]) == (False, False, True), found["msg"]
    assert "is stopped. 0 of 0" in found["msg"] and set(codes(found, "warning")) <= {
        "endpoint_open",
        "extended_support",
    }

    cluster.add_node("left", labels={"karpenter.sh/nodepool": "default"})
    cluster.hold_pods("api")
    deploy(cluster, "api")
    deploy(cluster, "big", cpu="8")
    await_pods(cluster, 1, "CrashLoop")
    found = doctor(cluster, later=3600)
    assert found["failed"] and ("pod_crashing", "Deployment/default/api") in roots(found)
    assert "is stopped, and has" in found["msg"] and "big" not in found["msg"]


@pytest.mark.parametrize(
    ("morning", "sizes"),
    [
        ({}, SIZES),
        ({"scaling_config": {"min_size": 0, "initial_size": 1}}, {**SIZES, "minSize": 0}),
        ({"scaling_config": size(1)}, {"minSize": 0, "maxSize": 4, "desiredSize": 1}),
        ({"scaling_config": size(0)}, {"minSize": 0, "maxSize": 4, "desiredSize": 0}),
        ({"release_version": "latest", "roll": "blue_green"}, SIZES),
    ],
)
def test_the_sizes_come_back_after_a_stop_that_was_cut_short(aws_only, sandbox, morning, sizes):
    tasks, cluster = aws_only, aws_only.cluster
    cluster.add_nodegroup("general", 2)
    sandbox.faults.error("eks", "UpdateNodegroupConfig", "ClientException", calls=1)
    tasks.fails(state="stopped")
    tasks.succeeds(state="stopped")
    cluster.scale("general", 1)
    assert tasks.succeeds(state="stopped")["scaling_config"] == {"min_size": 0, "max_size": 1, "desired_size": 0}
    sandbox.publish_images()
    assert tasks.succeeds(**morning)["tags"] == {}
    assert cluster.nodegroup("general")["scalingConfig"] == sizes
    tasks.leaves_alone(**morning)
