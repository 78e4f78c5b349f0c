"""The overnight deadlock: its diagnosis, and eks_webhook_unblock."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sandbox import KubeError, wait_until
from tests.support.modules import fails, succeeds

from .helpers import (
    OPERATOR,
    call_failed,
    codes,
    deployment,
    evening,
    finding,
    gate,
    grant,
    green,
    morning,
    operator,
    pod,
    pods_stuck,
    red,
)

PATH = f"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/{OPERATOR.partition('/')[2]}"
MARK = "nodeready.aws/unblock"


@pytest.fixture
def deadlocked(ready_cluster):
    operator(ready_cluster)
    evening(ready_cluster)
    morning(ready_cluster)
    return ready_cluster


def pods_refused_by(webhook, reason="no endpoints available"):
    return pods_stuck(f"FailedCreate: .*{call_failed(webhook, reason)}")


def stored(cluster):
    """All of the configuration, field ownership included, but for the counters that any write moves."""
    configuration = cluster.kube.get(PATH)
    del configuration["metadata"]["resourceVersion"], configuration["metadata"]["generation"]
    return configuration


def exempted(cluster):
    return MARK in cluster.kube.get(PATH)["metadata"]["annotations"]


def unblock(cluster, outcome=succeeds, **options):
    return outcome("eks_webhook_unblock", **{"cluster_name": cluster.name, "wait_timeout": 30, **options})


@pytest.mark.main
def test_a_healthy_cluster_is_warned_and_the_suggested_selector_cures_it(ready_cluster):
    operator(ready_cluster)
    remedy = finding(green(ready_cluster), "webhook_deadlock_risk")["remedy"]
    assert "{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}" in remedy
    assert not unblock(ready_cluster)["changed"]
    cure = {
        "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]}]
    }
    ready_cluster.kube.patch(PATH, [{"op": "add", "path": "/webhooks/0/namespaceSelector", "value": cure}])
    assert gate(ready_cluster)["findings"] == []
    evening(ready_cluster)
    morning(ready_cluster)
    assert gate(ready_cluster)["ready"]


def test_the_fixed_operator_is_no_deadlock_even_with_no_endpoints(ready_cluster):
    operator(ready_cluster, "--set", "fixed=true")
    evening(ready_cluster)
    assert not [code for code in codes(gate(ready_cluster, wait=False)) if "deadlock" in code]
    morning(ready_cluster)
    assert not unblock(ready_cluster)["changed"]
    assert "webhook_deadlock_risk" not in codes(green(ready_cluster))


def test_diagnose_unblock_install_and_upgrade_the_owner(deadlocked):
    result = red(deadlocked, "webhook_deadlock", pods_refused_by("mpod.kb.io"))
    assert codes(result, "error")[0] == "webhook_deadlock"
    assert {"cni_not_ready", "nodes_not_ready", "dns_not_ready"} <= set(codes(result, "error"))
    assert (
        "it refuses the pods of kube-system/aws-node -> no node turns Ready -> Deployment operators/" in result["msg"]
    )
    before = stored(deadlocked)

    planned = unblock(deadlocked, check_mode=True, diff=True)
    assert planned["changed"]
    assert "aws-node" in planned["diff"][0]["after"]["mpod.kb.io"]["matchConditions"][0]["expression"]
    assert stored(deadlocked) == before

    grant(deadlocked, "gate-clusterrole.yml", "rescuers")
    grant(deadlocked, "unblock-clusterrole.yml", "rescuers")
    result = succeeds(
        "eks_webhook_unblock", kubeconfig=str(deadlocked.kubeconfig_for("sam", ["rescuers"])), wait_timeout=30
    )
    assert (result["changed"], result["restored"], result["warnings"]) == (True, [OPERATOR], [])
    # A controller's own retry may come first, and then it needs no waking.
    refused = (
        "DaemonSet/kube-system/",
        "ReplicaSet/kube-system/coredns-",
        "ReplicaSet/default/app-",
        "ReplicaSet/operators/",
    )
    assert result["woken"] and all(each.startswith(refused) for each in result["woken"])
    assert stored(deadlocked) == before
    daemon_set = deadlocked.kube.get("DaemonSet", "aws-node", "kube-system")["metadata"]
    assert (daemon_set["generation"], "nodeready.aws/wake" in daemon_set.get("annotations", {})) == (1, False)
    assert codes(green(deadlocked, namespace="shop")) == ["webhook_deadlock_risk"]
    assert not unblock(deadlocked)["changed"]
    operator(deadlocked, "--set", "fixed=true", action="upgrade")


@pytest.mark.timed
def test_the_exemption_is_narrow_keeps_an_edit_made_meanwhile_and_ends_on_timeout(deadlocked):
    deadlocked.hold_pods("operator", state="NotReady")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(unblock, deadlocked, fails, wait_timeout=8)
        wait_until(lambda: exempted(deadlocked))
        labels = deadlocked.kube.get("DaemonSet", "aws-node", "kube-system")["spec"]["template"]["metadata"]["labels"]
        with pytest.raises(KubeError, match="failed calling webhook"):
            deadlocked.kube.create(pod("lookalike", "kube-system", labels), dry_run=True)
        theirs = {"name": "theirs", "expression": "true"}
        edit = [
            {"op": "add", "path": "/webhooks/0/matchConditions/-", "value": theirs},
            {"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 7},
        ]
        deadlocked.kube.patch(PATH, edit)
        result = running.result()
    assert "Timed out after 8 s" in result["msg"]
    assert (result["changed"], result["restored"], exempted(deadlocked)) == (True, [OPERATOR], False)
    webhook = stored(deadlocked)["webhooks"][0]
    assert (webhook["matchConditions"], webhook["timeoutSeconds"]) == ([theirs], 7)


def start_unblock(sandbox, cluster, tmp_path):
    arguments = tmp_path / "arguments.json"
    arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"cluster_name": cluster.name, "wait_timeout": 30}}))
    module = "ansible_collections.nodeready.aws.plugins.modules.eks_webhook_unblock"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-m", module, arguments], env=sandbox.process_env(), **quiet)


def test_a_kill_after_each_write_in_turn_is_made_good_by_the_next_run(sandbox, deadlocked, tmp_path):
    before, proxy, runs = stored(deadlocked), deadlocked.fault_proxy(), []
    killed_after = set()
    # Other controllers may retry by themselves in time. This one always lacks its pod, so it is always woken.
    deadlocked.kube.create(deployment("stuck", serviceAccountName="missing"))

    def kill_at_a_new_write(request):
        if (write := (request.path, b"null" in request.body)) not in killed_after:
            killed_after.add(write)
            runs[-1].kill()

    proxy.after_write(kill_at_a_new_write)
    runs.append(start_unblock(sandbox, deadlocked, tmp_path))
    assert runs[-1].wait() == -signal.SIGKILL
    assert "webhook_unblock_leftover" in codes(gate(deadlocked, wait=False), "warning")
    while runs[-1].wait() == -signal.SIGKILL:
        runs.append(start_unblock(sandbox, deadlocked, tmp_path))
    assert (runs[-1].returncode, len(runs) > 4) == (0, True)
    assert stored(deadlocked) == before
    assert "nodeready.aws/wake" not in json.dumps([deadlocked.kube.list(kind) for kind in ("DaemonSet", "ReplicaSet")])
    green(deadlocked)


def test_a_cancelled_run_restores_before_it_ends(sandbox, deadlocked, tmp_path):
    deadlocked.hold_pods("operator", state="NotReady")
    before = stored(deadlocked)
    process = start_unblock(sandbox, deadlocked, tmp_path)
    wait_until(lambda: exempted(deadlocked))
    process.send_signal(signal.SIGINT)
    process.terminate()
    assert process.wait() != 0
    assert stored(deadlocked) == before


def test_it_acts_before_the_nodes_of_a_new_group_have_joined(sandbox, ready_cluster):
    operator(ready_cluster)
    evening(ready_cluster)
    idle = unblock(ready_cluster)
    assert (idle["changed"], "no node is on its way" in idle["warnings"][0]) == (False, True)
    assert gate(ready_cluster, min_nodes=0)["ready"]
    sandbox.timing.node_boot = 3
    ready_cluster.add_nodegroup("fresh", wait=False)
    assert unblock(ready_cluster)["changed"]
    green(ready_cluster, nodegroups=["fresh"])


@pytest.mark.parametrize("resources", [["pods"], ["pods", "pods/*", "endpointslices"]])
def test_a_webhook_that_refuses_its_own_pods_too(ready_cluster, resources):
    backend = ready_cluster.webhooks.install_backend("policy", "policies")
    ready_cluster.kubelet.collect_orphans = False
    rules = [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": resources}]
    ready_cluster.webhooks.register("policy", backend, mutating=False, rules=rules)
    ready_cluster.scale("general", 0)
    wait_until(lambda: not ready_cluster.nodes())
    morning(ready_cluster)
    # The backend's orphaned pod stays an endpoint until the controller next looks at its Service.
    red(ready_cluster, "webhook_deadlock", pods_refused_by("policy", "(no endpoints available|connection refused)"))
    ready_cluster.kubelet.collect_orphans = True
    for orphan in ready_cluster.kube.list("Pod"):
        ready_cluster.kube.delete(orphan)
    unblock(ready_cluster)
    green(ready_cluster, namespace="shop")


def test_two_webhooks_that_refuse_each_others_pods(ready_cluster):
    backends = {name: ready_cluster.webhooks.install_backend(name, name) for name in ("left", "right")}
    for name, other in (("left", "right"), ("right", "left")):
        selector = {
            "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": [other, "default"]}]
        }
        ready_cluster.webhooks.register(
            name, backends[name], mutating=False, resources=["pods"], namespaceSelector=selector
        )
    evening(ready_cluster)
    for name in backends:  # One may have got a replacement pod in before the other went down.
        for replacement in ready_cluster.kube.list("Pod", name):
            ready_cluster.kube.delete(replacement)
    morning(ready_cluster)
    result = red(ready_cluster, "webhook_deadlock", pods_refused_by("(left|right)"))
    assert "it refuses the pods of right/right" in result["msg"]
    assert len(unblock(ready_cluster)["restored"]) == 2
    green(ready_cluster, namespace="shop")
