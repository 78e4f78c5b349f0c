"""Today's code takes over what the release stored in AWS, in Kubernetes and on disk, and returns the same keys."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sandbox import CHARTS, wait_until
from tests.support.checkout import RELEASES, export_release
from tests.support.modules import succeeds

from ..gate.helpers import OPERATOR, evening, morning, operator
from ..nodegroup.tasks import Tasks
from ..role.support import NOTHING, leftovers, passed, variables, whole_account
from .results import key_paths, recorded, recording

CORDON_LABEL = "nodeready.aws/cordoned"
UNDO_RECORD = "nodeready.aws/unblock"
ROLE = {"ansible.builtin.import_role": {"name": "nodeready.aws.eks"}}
# What Ansible says of a returned path, unless the file is gone.
FILE_DETAILS = ("gid", "group", "mode", "owner", "secontext", "size", "state", "uid")
# The modules that the role does not run on an unchanged cluster.
OTHER_MODULES = {
    "eks_addons": {"cluster_name": "ci", "addons": [{"name": "aws-ebs-csi-driver"}]},
    "eks_addon": {"cluster_name": "ci", "name": "coredns"},
    "eks_cluster_info": {"name": "ci"},
    "eks_nodegroup_info": {"cluster_name": "ci"},
}


class Release:
    """Runs the released modules, each in a process of its own."""

    def __init__(self, folder, commit):
        self.folder, self.commit = folder, commit
        self.paths = {"PYTHONPATH": str(folder), "ANSIBLE_COLLECTIONS_PATH": str(folder)}
        export_release(folder, commit)

    def start(self, module, **arguments):
        file = self.folder / "arguments.json"
        file.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))
        command = [sys.executable, "-m", f"ansible_collections.nodeready.aws.plugins.modules.{module}", file]
        return subprocess.Popen(command, env={**os.environ, **self.paths}, stdout=subprocess.PIPE, text=True)

    def succeeds(self, module, **arguments):
        process = self.start(module, **arguments)
        output = process.communicate()[0]
        assert process.returncode == 0, output
        return {key: value for key, value in json.loads(output).items() if key != "invocation"}

    def kill_when(self, condition, module, **arguments):
        with self.start(module, **arguments) as process:
            try:
                wait_until(lambda: process.poll() is not None or condition(), timeout=120)
            finally:
                process.kill()
            assert process.wait() == -signal.SIGKILL, process.stdout.read()


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"), request.param)


def missing_keys(released, today):
    """Takes two lists of (module, result), and gives each key that only the first has, as MODULE.KEY."""
    before, after = (key_paths([{module: result} for module, result in each]) for each in (released, today))
    return sorted(key for key in before - after if not key.startswith("eks_plan."))


def test_the_roles_cluster_is_left_alone_and_then_deleted_whole(release, sandbox, playbook, tmp_path_factory):
    sandbox.timing.instant()
    entry = {"principal_arn": sandbox.add_user("sam").arn, "kubernetes_groups": ["viewers"]}
    wanted = variables(sandbox, eks_version="1.34", eks_tags={"Team": "a"}, eks_access_entries=[entry])

    def run_role(*flags, env=None, **more):
        file = tmp_path_factory.mktemp("results") / "results.json"
        done = passed(playbook([ROLE], *flags, vars={**wanted, **more}, env={**recording(file), **(env or {})}))
        return done, [(each.module, each.values) for each in recorded(file)]

    # A result has other keys when it changes something, so each run is compared with the release's run of its kind.
    created, released_creation = run_role("-vv", env=release.paths)
    assert f"task path: {release.folder}/" in created.output
    released = run_role(env=release.paths)[1]
    released += [(module, release.succeeds(module, **options)) for module, options in OTHER_MODULES.items()]
    cluster, kubeconfig = sandbox.cluster("ci"), Path.home() / ".kube" / "eks-ci"

    def stored():
        storage_class = cluster.kube.get("StorageClass", "gp3")
        return leftovers(sandbox), storage_class, kubeconfig.read_bytes(), kubeconfig.stat().st_mtime_ns

    before = stored()
    assert len(before[0]["roles"]) == 3
    sandbox.calls.clear()
    again, today = run_role()
    today += [(module, succeeds(module, **options)) for module, options in OTHER_MODULES.items()]
    # The first release left eks_tags off its groups, add-ons and access entries, and both off the Auto Scaling group.
    mended = {"CreateOrUpdateTags", *(["TagResource"] if release.commit == RELEASES[0] else [])}
    assert (set(sandbox.calls.writes.operations), stored()) == (mended, before)
    assert again.changed and not run_role()[0].changed
    assert missing_keys(released, today) == []

    released = run_role("--check", env=release.paths, eks_state="absent")[1]
    assert missing_keys(released, run_role("--check", eks_state="absent")[1]) == []
    # Without eks_confirm_delete, so the release's ownership tags have to count.
    today = run_role(eks_state="absent")[1]
    assert leftovers(sandbox) == NOTHING
    assert set(missing_keys(released, today)) <= {f"eks_kubeconfig.{key}" for key in FILE_DETAILS}

    assert missing_keys(released_creation, run_role()[1]) == []


def test_the_cordons_of_a_killed_replacement_are_lifted_or_resumed(release, sandbox, ready_cluster):
    sandbox.timing.instant()
    tasks, proxy = Tasks(sandbox, ready_cluster), ready_cluster.fault_proxy()
    tasks.deploy(replicas=2)
    green = {"name": "green", "replaces": "general", "drain": {"delete_emptydir_data": True}}

    def kill_the_release_in_its_drain():
        stalled = proxy.silence(path="/eviction")
        release.kill_when(lambda: stalled.hits, "eks_nodegroup", **tasks.options(**green))
        stalled.clear()
        assert tasks.cordoned() == labelled() == tasks.node_names("general")

    def labelled():
        return {node["metadata"]["name"] for node in ready_cluster.kube.list("Node", labelSelector=CORDON_LABEL)}

    # A drain that fails lifts only the cordons that it knows for its own.
    kill_the_release_in_its_drain()
    refused = proxy.answer(403, path="/eviction")
    assert tasks.fails(**green)["msg"] and refused.hits
    assert tasks.cordoned() == labelled() == set()
    refused.clear()

    kill_the_release_in_its_drain()
    released = release.succeeds("eks_nodegroup", **tasks.options(**green), _ansible_check_mode=True)
    sandbox.calls.clear()
    resumed = tasks.succeeds(**green)
    assert (sandbox.calls.writes.operations[-1], tasks.names()) == ("DeleteNodegroup", ["green"])
    assert tasks.ready() == 2
    assert {pod["spec"]["nodeName"] for pod in tasks.pods()} <= tasks.node_names("green")
    assert missing_keys([("eks_nodegroup", released)], [("eks_nodegroup", resumed)]) == []
    tasks.leaves_alone(**green)


def test_the_undo_record_of_a_killed_unblock_is_restored(release, ready_cluster):
    operator(ready_cluster)
    evening(ready_cluster)
    morning(ready_cluster)
    options = {"cluster_name": ready_cluster.name, "wait_timeout": 120}

    def configuration():
        found = ready_cluster.kube.get(*OPERATOR.split("/"))
        return found["metadata"]["annotations"], found["webhooks"]

    # Before any exemption, under which the deadlock ends by itself, and the result then has fewer keys.
    released = release.succeeds("eks_webhook_unblock", **options, _ansible_check_mode=True)
    predicted = succeeds("eks_webhook_unblock", **options, check_mode=True)
    assert released["deadlocks"]
    assert missing_keys([("eks_webhook_unblock", released)], [("eks_webhook_unblock", predicted)]) == []

    before = configuration()
    ready_cluster.hold_pods("operator", state="NotReady")
    release.kill_when(lambda: UNDO_RECORD in configuration()[0], "eks_webhook_unblock", **options)
    assert configuration()[1] != before[1]

    ready_cluster.release_pods("operator")
    restored = succeeds("eks_webhook_unblock", **options)
    assert (restored["restored"], configuration()) == ([OPERATOR], before)
    assert not succeeds("eks_webhook_unblock", **options)["changed"]


@pytest.mark.parametrize("release", RELEASES[1:], indirect=True)
def test_its_network_templates_identities_and_helm_revisions_are_known(release, sandbox, playbook):
    sandbox.timing.instant()
    before = whole_account(sandbox)
    wanted = {
        "eks_cluster_name": "ci",
        "eks_nodegroups": [{"name": "general", "kubelet": {"maxPods": 15}, "user_data": "#!/bin/sh\necho hello\n"}],
        "eks_pod_identities": ["karpenter", {"preset": "external_dns", "method": "irsa"}],
        "eks_releases": [
            {"name": "app", "namespace": "default", "chart_ref": str(CHARTS / "web"), "check_images": False}
        ],
    }
    passed(playbook([ROLE], vars=wanted, env=release.paths, timeout=300))
    sandbox.calls.clear()
    # The changelog's one step: Karpenter's discovery tags.
    assert passed(playbook([ROLE], vars=wanted)).changed == 1
    assert all(call.operation == "CreateTags" and "karpenter.sh" in str(call.params) for call in sandbox.calls.writes)
    passed(playbook([ROLE], vars={"eks_cluster_name": "ci", "eks_state": "absent"}, timeout=300))
    assert whole_account(sandbox) == before


@pytest.mark.parametrize("release", RELEASES[1:], indirect=True)
def test_the_record_of_a_killed_roll_is_waited_on_and_then_deleted(release, sandbox, cluster):
    sandbox.timing.instant()
    tasks = Tasks(sandbox, cluster)
    tasks.template({"InstanceType": "t3.small"}, {"InstanceType": "t3.medium"})
    cluster.add_nodegroup("general", 1, launchTemplate={"name": "nodes"})
    tasks.deploy()

    def records():
        return cluster.kube.list("ConfigMap", "kube-system", labelSelector="nodeready.aws/roll")

    sandbox.faults.after_write(lambda call: cluster.hold_pods("web-"), "eks", "UpdateNodegroupVersion")
    roll = tasks.options(name="general", launch_template={"name": "nodes", "version": "2"}, force=True)
    release.kill_when(lambda: sandbox.calls.named("UpdateNodegroupVersion"), "eks_nodegroup", **roll)
    wait_until(lambda: cluster.nodegroup("general")["status"] == "ACTIVE", 90)
    assert "Deployment/default/web" in tasks.fails(wait_timeout=5)["msg"] and records()
    cluster.release_pods("web-")
    tasks.succeeds()
    assert records() == []
