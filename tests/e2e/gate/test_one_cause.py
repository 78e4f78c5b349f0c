"""One cause is one root finding, however many symptoms it has."""

import pytest

from tests.sandbox import CHARTS, is_ready, wait_until

from .helpers import Cause, call_failed, codes, finding, gate, green, helm_fails, roots


def unlinked(result):
    return [each["code"] for each in result["findings"] if not each["caused_by"]]


def hang(cluster, names):
    for name in names:
        backend = cluster.webhooks.url_config(name)
        cluster.webhooks.register(name, backend, mutating=True, failurePolicy="Ignore", timeoutSeconds=10)
        cluster.webhooks.behave(name, "dropped")


def test_a_dead_node_explains_its_pods(cluster):
    cluster.add_node("dead")
    cluster.wait_for_dns()
    cluster.add_node("alive")
    cluster.wait_for_dns()
    cluster.set_node("dead", ready="Unknown")
    wait_until(lambda: not any(map(is_ready, cluster.kube.list("Pod", fieldSelector="spec.nodeName=dead"))))
    target = {"kubeconfig": str(cluster.kubeconfig)}
    result = wait_until(lambda: len((each := gate(cluster, wait=False, **target))["findings"]) == 4 and each)
    assert unlinked(result) == roots(result) == ["nodes_not_ready"]
    assert set(codes(result)) == {"nodes_not_ready", "cni_not_ready", "kube_proxy_not_ready", "dns_not_ready"}
    assert "still starting" not in str(result["findings"])
    assert "`kubectl delete node dead`" in finding(result, "nodes_not_ready")["remedy"]
    cluster.kubectl("delete", "node", "dead", check=True)
    green(cluster, **target)


@pytest.mark.timed
def test_webhooks_that_each_fail_open_but_together_use_up_a_write(ready_cluster):
    cluster, names = ready_cluster, ["a", "b", "c", "d"]
    hang(cluster, names)
    cluster.helm("install", "app", CHARTS / "web", check=True)
    result = gate(cluster, wait_timeout=600)
    assert (codes(result), result["elapsed"] < 45) == (["webhook_slow_chain"], True), result["msg"]
    assert "add up to 40 s" in result["msg"]
    assert all(f"{name}.sandbox.test (10 s, in {name})" in result["msg"] for name in names)
    wait_until(lambda: "did not complete" in str(cluster.kube.list("Event", "default")))
    assert cluster.kube.list("Pod", "default") == []

    for name in names:
        shorter = [{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 1}]
        cluster.kube.patch(cluster.kube.path("MutatingWebhookConfiguration", name), shorter)
    green(cluster, namespace="shop")


@pytest.mark.timed
def test_a_crash_loop_ends_the_wait_after_a_minute_of_real_back_off(ready_cluster):
    cluster = ready_cluster.strict()
    backend = cluster.webhooks.install_backend("policy", "policies")
    cluster.webhooks.register("policy", backend, resources=["services"])
    cluster.hold_pods("policy")
    wait_until(lambda: not any(map(is_ready, cluster.kube.list("Pod", "policies"))))
    result = gate(cluster, wait_timeout=150)
    assert (roots(result), 60 <= result["elapsed"] < 85) == (["webhook_unavailable"], True), result
    assert "ended with exit code 1 (Error)" in result["msg"]
    helm_fails(cluster, Cause(call_failed("policy", "no endpoints available")))


@pytest.mark.timed
def test_such_webhooks_are_the_one_cause_for_a_chart(ready_cluster):
    manifests = ready_cluster.helm("template", "app", CHARTS / "web", check=True).stdout
    hang(ready_cluster, "abcd")
    result = gate(ready_cluster, manifests=manifests, release_name="app", wait_timeout=600)
    assert (roots(result), result["elapsed"] < 45) == (["webhook_slow_chain"], True), result["msg"]
