"""The role on a cluster that it did not create."""

import json
from pathlib import Path

from tests.sandbox import CHARTS, is_ready

from .support import PLAYBOOK, leftovers, passed

SECRET = "correct-horse-battery"
MANIFESTS = [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": SECRET}}]


def test_it_adds_only_what_is_asked_under_module_defaults_and_logs_no_secret(sandbox, ready_cluster, playbook):
    developer = sandbox.add_user("dev")
    role = {
        "role": "nodeready.aws.eks",
        "eks_cluster_name": "test",
        "eks_namespace": "shop",
        "eks_release_name": "db",
        "eks_manifests": MANIFESTS,
        "eks_kubeconfig_auth": "token",
        "eks_access_entries": [
            {"principal_arn": developer.arn, "access_policies": [{"policy": "AmazonEKSViewPolicy"}]}
        ],
    }
    published = {"content": "{{ [eks_kubeconfig_path, eks_ready.ready] | to_json }}", "dest": Path.home() / "published"}
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "module_defaults": {"group/nodeready.aws.eks": {**sandbox.owner.credentials, "region": sandbox.region}},
        "roles": [role],
        "tasks": [{"ansible.builtin.copy": published}],
    }
    unset = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_DEFAULT_REGION"])
    proxy = ready_cluster.fault_proxy()
    output = passed(playbook([play], "-vvv", "--diff", env=unset)).output

    assert sandbox.calls.writes.operations == ["CreateAccessEntry", "AssociateAccessPolicy"]
    assert not proxy.writes
    assert any(SECRET in str(request.body) for request in proxy.requests), "the gate was given the manifests"
    assert any("/namespaces/shop" in request.path for request in proxy.requests)
    for secret in (SECRET, sandbox.owner.secret_key, "k8s-aws-v1."):
        assert secret not in output
    assert json.loads((Path.home() / "published").read_text()) == [str(Path.home() / ".kube" / "eks-test"), True]


def test_deleting_it_takes_its_name_again_and_spares_its_iam_roles(sandbox, playbook):
    sandbox.create_cluster("test", kubernetes=False).add_nodegroup("theirs")
    before, teardown = leftovers(sandbox), {"eks_cluster_name": "test", "eks_state": "absent"}
    refused = playbook(PLAYBOOK, vars=teardown)
    assert refused.rc != 0 and "set eks_confirm_delete to test" in refused.output
    assert sandbox.calls.writes == []

    confirmed = passed(playbook(PLAYBOOK, vars={**teardown, "eks_confirm_delete": "test"}))
    assert "could not be listed" in confirmed.output
    assert leftovers(sandbox) == {**before, "clusters": []}


def test_the_switch_breaks_a_deadlock_while_the_new_group_is_still_creating(sandbox, ready_cluster, playbook):
    cluster, eks = ready_cluster, sandbox.client("eks")
    bundle = f"caBundle={cluster.webhooks.ca_bundle}"
    cluster.helm(
        "install", "op", CHARTS / "operator", "-n", "op", "--create-namespace", "--set", bundle, "--wait", check=True
    )
    webhooks = [found["webhooks"] for found in cluster.kube.list("MutatingWebhookConfiguration")]
    eks.delete_nodegroup(clusterName="test", nodegroupName="general")
    cluster.wait(lambda: not eks.list_nodegroups(clusterName="test")["nodegroups"], "the group to go")

    morning = {"eks_cluster_name": "test", "eks_nodegroups": [{"name": "morning"}], "eks_webhook_unblock": True}
    output = passed(playbook(PLAYBOOK, vars=morning)).output
    assert "changed: [" in output.split("Break a webhook deadlock]")[1].split("TASK")[0]
    assert cluster.nodegroup("morning")["status"] == "ACTIVE" and all(map(is_ready, cluster.nodes()))
    assert [found["webhooks"] for found in cluster.kube.list("MutatingWebhookConfiguration")] == webhooks


def test_an_unquoted_version_is_refused_before_any_call(sandbox, playbook, tmp_path):
    (tmp_path / "variables.yml").write_text("eks_cluster_name: ci\neks_version: 1.30\n")
    refused = playbook(PLAYBOOK, "-e", f"@{tmp_path}/variables.yml")
    assert refused.rc != 0 and "write it in quotes" in refused.output and "Traceback" not in refused.output
    assert sandbox.calls == []
