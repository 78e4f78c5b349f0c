"""Check mode and the role's preflight say what the real task then does."""

import os

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._aws.lookup import find_cluster
from ansible_collections.nodeready.aws.plugins.module_utils._aws.target import connect_aws
from ansible_collections.nodeready.aws.plugins.module_utils._core.context import Context
from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import NodereadyError
from ansible_collections.nodeready.aws.plugins.module_utils._core.wait import Deadline
from ansible_collections.nodeready.aws.plugins.module_utils._kubeconfig.task import predict_kubeconfig
from tests.support.modules import fails, succeeds

THEIRS = "contexts:\n- {name: home, context: {cluster: home, user: me}}\n"


def predict(path, context=None, auth="auto", present=True):
    aws = connect_aws({}, Context(Deadline(30)))
    options = {"path": str(path), "context": context, "auth": auth, "present": present}
    changes = predict_kubeconfig(aws, "test", find_cluster(aws, "test"), **options)
    assert aws.context.reporter.warnings == []
    return changes


def test_a_fault_is_found_before_the_cluster_exists_and_before_it_has_an_endpoint(sandbox, tmp_path):
    folder = tmp_path / "kube"
    folder.mkdir()
    (folder / "theirs").write_text(THEIRS)
    (folder / "broken").write_text("users: [")
    faults = [
        (folder / "theirs", "home", "belongs to the cluster home"),
        (folder / "broken", None, "not a kubeconfig"),
        (folder / "theirs" / "config", None, "a part of its path is a file"),
        (f"{folder}/a:{folder}/b", None, "a list of 2 files"),
    ]

    def assert_predicted():
        for path, context, cause in faults:
            with pytest.raises(NodereadyError, match=cause):
                predict(path, context)
        assert predict(folder / "new" / "config") and predict(folder / "theirs")
        assert not predict(folder / "theirs", present=False)

    def assert_task_fails(check_mode):
        for path, context, cause in faults:
            task = {"cluster_name": "test", "path": str(path), "context": context}
            assert cause in fails("eks_kubeconfig", check_mode=check_mode, **task)["msg"]

    assert_predicted()
    assert_task_fails(check_mode=True)
    sandbox.timing.create = 600
    cluster = sandbox.create_cluster("test", kubernetes=False, wait=False)
    assert "endpoint" not in cluster.describe()
    assert_predicted()
    sandbox.timing.create = 0
    cluster.wait(lambda: cluster.describe()["status"] == "ACTIVE", "the cluster")
    assert_predicted()
    assert_task_fails(check_mode=False)
    assert (sorted(os.listdir(folder)), (folder / "theirs").read_text()) == (["broken", "theirs"], THEIRS)


def test_a_change_is_predicted_exactly_when_the_task_makes_one(sandbox, tmp_path):
    sandbox.create_cluster("test", kubernetes=False)
    path, seen = tmp_path / "a:b", []
    path.touch()
    for auth, state in [("auto", "present"), ("token", "present"), ("auto", "absent")]:
        for _ in range(2):
            predicted = predict(path, "ci", auth, state == "present")
            task = {"cluster_name": "test", "path": str(path), "context": "ci", "auth": auth, "state": state}
            seen.append((predicted, succeeds("eks_kubeconfig", **task)["changed"]))
    assert seen == [(True, True), (False, False)] * 3


def test_the_context_of_the_aws_cli_is_borrowed_with_a_warning_and_given_back(cluster, tmp_path):
    arn, path = cluster.describe()["arn"], tmp_path / "config"
    theirs = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": arn,
        "clusters": [{"name": arn, "cluster": {"server": "https://127.0.0.1:1"}}],
        "contexts": [{"name": arn, "context": {"cluster": arn, "user": arn}}],
        "users": [{"name": arn, "user": {"token": "theirs"}}],
    }
    path.write_text(yaml.safe_dump(theirs))
    task = {"cluster_name": "test", "path": str(path)}
    assert "Another tool wrote the context" in succeeds("eks_kubeconfig", **task)["warnings"][0]
    cluster.helm("list", kubeconfig=path, env=dict(os.environ), check=True)
    again = succeeds("eks_kubeconfig", **task)
    assert (again["changed"], again["warnings"]) == (False, [])
    succeeds("eks_kubeconfig", state="absent", **task)
    assert yaml.safe_load(path.read_text()) == theirs


def test_a_playbook_prints_no_kubeconfig_that_is_given_in_the_wrong_place(sandbox, playbook):
    text = "apiVersion: v1\nusers:\n- name: me\n  user:\n    token: Zq7sEcReTvAlUe93kXw\n"
    tasks = [
        {"nodeready.aws.eks_kubeconfig": {"cluster_name": "test", "path": "{{ text }}"}},
        {"nodeready.aws.eks_cluster_ready": {"kubeconfig": "{{ text.split() | join(' ') }}"}},
        {"nodeready.aws.eks_cluster_ready": {"kubeconfig": "{{ text | b64encode }}"}},
    ]
    output = playbook([{**task, "ignore_errors": True} for task in tasks], "-vvv", vars={"text": text}).output
    for cause in ("it is a kubeconfig's text", "line breaks lost", "kubeconfig is base64"):
        assert cause in output
    assert "Zq7sEcReTvAlUe93kXw" not in output and "YXBpVmVyc2lvbjog" not in output
