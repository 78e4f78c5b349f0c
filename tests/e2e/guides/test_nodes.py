"""The playbooks of docs/guides/patching.md and docs/guides/stopping.md."""

import pytest

from tests.support.availability import app, budget, install

from ..role.support import passed
from .test_guides import saved, working


@pytest.mark.timeout(600)
def test_patching_and_then_an_upgrade(sandbox, playbook, tmp_path):
    cluster, guide = working(sandbox, "prod"), saved("patching.md", tmp_path)
    cluster.add_nodegroup("pinned", 0)
    sandbox.publish_images("20261201")
    with install(
        cluster.kube, [*app("web", start=1), budget("web", minAvailable=1), *app("db", kind="StatefulSet")]
    ) as seen:
        sandbox.calls.clear()
        planned = passed(playbook(guide, "--check")).output
        assert "to 1.34.3-20261201, by blue/green" in planned and "pause each pod of StatefulSet/default/db" in planned
        assert "image_outdated" in (tmp_path / "images.md").read_text() and not sandbox.calls.writes

        # Another image comes out between the plan and the task, which then still takes the planned one.
        def publish():
            if len(sandbox.calls.named("GetParameter")) == 3:  # After the doctor's and the plan's.
                sandbox.publish_images("20261215")

        sandbox.calls.clear()
        sandbox.faults.throttle("ssm", when=publish)
        passed(playbook(guide))
        assert cluster.nodegroup("general-r2")["releaseVersion"] == "1.34.3-20261201"

        groups = ["general", {"name": "pinned", "release_version": "1.34.2-20260120"}]
        output = passed(playbook(guide, vars={"eks_version": "1.35", "eks_nodegroups": groups})).output
    assert (seen.dips, cluster.nodegroup("general-r3")["releaseVersion"]) == ({"db"}, "1.35.4-20261215")
    assert "Kubernetes 1.35, but not on all nodes" in output
    assert "pinned stays on Kubernetes 1.34, behind the control plane's 1.35, since its release_version pins" in output


@pytest.mark.timeout(600)
def test_a_night_with_a_webhook_that_would_keep_the_morning_from_coming(sandbox, playbook, tmp_path):
    guide, night = saved("stopping.md", tmp_path), {"eks_state": "stopped"}
    cluster = working(sandbox, "staging")
    cluster.add_nodegroup("batch", 1, scalingConfig={"minSize": 0, "maxSize": 5, "desiredSize": 1})
    cluster.add_node("left", labels={"karpenter.sh/nodepool": "gpu"}, taints=[{"key": "gpu", "effect": "NoSchedule"}])
    before = {name: cluster.nodegroup(name)["scalingConfig"] for name in ("general", "batch")}
    cluster.webhooks.register("policy", cluster.webhooks.install_backend("policy", "policy"), timeoutSeconds=1)
    sandbox.calls.clear()
    refused = playbook(guide, vars=night)
    assert refused.rc and "[webhook_deadlock_risk]" in refused.output and not sandbox.calls.writes

    evening = passed(playbook(guide, vars={**night, "eks_webhook_unblock": True})).output
    assert "1 node of Karpenter: left" in evening and len(cluster.nodes()) == 1
    morning = passed(playbook(guide, vars={"eks_webhook_unblock": True})).output
    assert "Nodes: 4 of 4 Ready" in morning and "Verified: yes" in morning, morning
    assert {name: cluster.nodegroup(name)["scalingConfig"] for name in before} == before
