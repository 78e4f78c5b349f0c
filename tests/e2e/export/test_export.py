"""The round trip: with an export, the role makes no write. NODEREADY_SEEDS says over how many clusters."""

import os

import pytest

from tests.sandbox import CHARTS
from tests.support.modules import fails, succeeds

from ..role.support import PLAYBOOK, passed
from .seeded import SECRET, Seeded

EXPORT = PLAYBOOK.with_name("export.yml")


def assert_round_trip(sandbox, playbook, file):
    """Return the file's text."""
    proxy = sandbox.cluster("ci").fault_proxy()
    sandbox.calls.clear()
    result = succeeds("eks_export", cluster_name="ci", dest=str(file))
    assert result["verified"], result["content"]
    ran = passed(playbook(PLAYBOOK, "-e", f"@{file}", vars={"eks_kubeconfig": ""}))
    assert (ran.changed, sandbox.calls.writes, proxy.writes) == (0, [], []), ran.output
    assert "Not in eks_" not in ran.output
    return file.read_text()


@pytest.mark.parametrize("seed", range(int(os.environ.get("NODEREADY_SEEDS", "2"))))
def test_a_cluster_that_was_made_through_the_api(sandbox, playbook, tmp_path, seed):
    sandbox.timing.instant()
    made = Seeded(sandbox, seed)
    text = assert_round_trip(sandbox, playbook, tmp_path / "ci.yml")
    assert [each for each in made.stated if each not in text] == [] and SECRET not in text


def test_a_cluster_that_the_role_made_comes_back_as_it_was_stated(sandbox, playbook, tmp_path):
    sandbox.timing.instant()
    group = {"name": "shop", "root_volume": {"size": 80}, "labels": {"tier": "web"}}
    rights = {
        "namespace": "shop",
        "service_account": "catalog",
        "method": "irsa",
        "policies": ["AmazonS3ReadOnlyAccess"],
    }
    stated = {
        "eks_cluster_name": "ci",
        "eks_tags": {"team": "shop"},
        "eks_nodegroups": [{**group, "user_data": f"#!/bin/bash\necho {SECRET}"}],
        "eks_pod_identities": ["karpenter", rights],
    }
    passed(playbook(PLAYBOOK, vars=stated))
    assert SECRET not in assert_round_trip(sandbox, playbook, tmp_path / "ci.yml")
    result = succeeds("eks_export", cluster_name="ci")
    variables = result["variables"]
    assert variables["eks_nodegroups"][0].items() >= group.items() and variables["eks_tags"] == {"team": "shop"}
    karpenter = {"namespace": "kube-system", "service_account": "karpenter", "preset": ["karpenter"]}
    assert variables["eks_pod_identities"] == [karpenter, rights]
    assert not variables.keys() & {"eks_subnets", "eks_role_arn", "eks_addons", "eks_storage"}
    assert result["left_out"] == ["The user data of node group shop, which may hold a secret."]
    passed(playbook(PLAYBOOK, vars={"eks_cluster_name": "ci", "eks_state": "stopped"}))
    stopped = succeeds("eks_export", cluster_name="ci")
    assert stopped["verified"] and stopped["variables"] == {**variables, "eks_state": "stopped"}


def test_the_playbook_names_what_it_leaves_out_and_keeps_a_file_that_was_edited(sandbox, playbook, tmp_path):
    cluster, file = sandbox.create_cluster("ci", tags={"terraform-aws-modules": "eks"}), tmp_path / "out" / "ci.yml"
    cluster.add_nodegroup("general")
    cluster.add_node("own")
    cluster.helm("install", "app", CHARTS / "web", "--set", f"chosen={SECRET}", check=True)
    stated = {"eks_cluster_name": "ci", "eks_export_to": file}
    assert (
        "Did you mean eks_export_to?"
        in playbook(EXPORT, vars={"eks_cluster_name": "ci", "eks_export_file": file}).output
    )
    assert passed(playbook(EXPORT, "--check", vars=stated)).changed == 1 and not file.exists()
    assert "Terraform may still own ci" in passed(playbook(EXPORT, vars=stated)).output
    text = file.read_text()
    assert "default/app: web 1.0.0, deployed" in text and "1 node in no managed group" in text and SECRET not in text

    task = {"cluster_name": "ci", "dest": str(file)}
    assert not succeeds("eks_export", **task)["changed"]
    cluster.scale("general", 5, wait=False)
    assert succeeds("eks_export", **task)["changed"] and "max_size: 5" in file.read_text()
    sandbox.create_cluster("other", kubernetes=False)
    assert "of another cluster" in fails("eks_export", **{**task, "cluster_name": "other"})["msg"]
    assert "is a folder" in fails("eks_export", **{**task, "dest": f"{tmp_path}/new/"})["msg"]
    sandbox.faults.deny("autoscaling")
    assert "would be incomplete" in fails("eks_export", **task)["msg"]
    partial = succeeds("eks_export", cluster_name="ci")
    assert "It is incomplete" in partial["msg"] and not partial["verified"] and "propagate" not in partial["content"]
    file.write_text(edited := file.read_text().replace("max_size: 5", "max_size: 6"))
    assert "has been edited" in fails("eks_export", **task)["msg"] and file.read_text() == edited
    assert "Did you mean ci?" in fails("eks_export", cluster_name="cii")["msg"]
