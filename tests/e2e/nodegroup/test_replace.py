"""Blue/green: the old group goes only when its pods are safe elsewhere."""

import pytest

from tests.sandbox import wait_until

from .tasks import GROUP_LABEL, RECREATE, codes, pod, size, warned

GREEN = {"name": "green", "replaces": "blue", "instance_types": ["m6g.large"], "drain": {"delete_emptydir_data": True}}


def homes(tasks, app="web"):
    return {each["spec"].get("nodeName") for each in tasks.pods(app)}


def assert_blue_serves(tasks):
    assert tasks.cluster.nodegroup("blue")["status"] == "ACTIVE"
    assert tasks.cordoned() == set()


def evictions(proxy):
    return [request for request in proxy.writes if request.path.endswith("/eviction")]


@pytest.mark.main
def test_pods_move_within_their_budget_before_the_old_group_goes(blue, sandbox, cluster):
    blue.deploy(replicas=2)
    blue.budget(pods=2)
    proxy = cluster.fault_proxy()
    planned = blue.succeeds(check_mode=True, **GREEN)
    assert not proxy.writes
    at_deletion = []
    sandbox.faults.after_write(lambda call: at_deletion.append(homes(blue)), "eks", "DeleteNodegroup")

    done = blue.succeeds(node_role=None, **GREEN)
    assert done["plan"] == planned["plan"]
    assert [line.split()[0] for line in done["plan"]] == ["create", "drain", "delete"]
    assert (blue.names(), done["nodes"]["ready"], done["node_role"]) == (["green"], 2, blue.role)
    assert at_deletion[0] <= blue.node_names("green")
    assert {request.method for request in proxy.writes} == {"PATCH", "POST"}
    assert len([request for request in evictions(proxy) if request.status == 201 and "/web-" in request.path]) == 2
    blue.leaves_alone(**GREEN)


def test_lost_replies_do_not_stop_a_drain(blue, sandbox, cluster):
    proxy = cluster.fault_proxy()
    faults = [
        proxy.lose_reply(method="PATCH", calls=1),
        proxy.lose_reply(path="/eviction", calls=1),
        sandbox.faults.lose_reply("eks", "DeleteNodegroup"),
    ]
    assert blue.succeeds(**GREEN)["changed"]
    assert ([fault.hits for fault in faults], blue.names()) == ([1, 1, 1], ["green"])


def test_when_the_new_group_fails_the_old_is_untouched(blue, sandbox, cluster):
    proxy = cluster.fault_proxy()
    sandbox.faults.fail_next_nodegroup()
    assert "Node group blue was kept" in blue.fails(**GREEN)["msg"]
    assert not proxy.writes
    assert_blue_serves(blue)


def test_what_a_drain_would_lose_or_never_finish_is_refused_before_anything_is_made(blue, cluster):
    blue.apply("v1", "Pod", "debug", pod())
    blue.deploy("cache", volumes=[{"name": "scratch", "emptyDir": {}}])
    blue.deploy(strategy=RECREATE)
    blue.budget()
    refused = blue.refuses("green", replaces="blue")
    assert set(codes(refused)) == {"bare_pod", "emptydir_data", "disruption_blocked"}
    assert f"pod default/{blue.pods()[0]['metadata']['name']}" in refused["msg"]

    cluster.kube.delete("PodDisruptionBudget", "web", "default")
    blue.succeeds("green", replaces="blue", drain={"delete_bare_pods": True, "delete_emptydir_data": True})
    assert blue.names() == ["green"]


def test_a_misspelt_predecessor_is_pointed_out(tasks):
    assert warned(tasks.succeeds("green", replaces="bleu", check_mode=True), "There is no node group bleu")


def test_it_is_refused_when_kubernetes_cannot_be_reached(aws_only):
    aws_only.cluster.add_nodegroup("blue")
    assert "its pods cannot be moved" in aws_only.refuses(**GREEN)["msg"]


def test_pods_that_do_not_fit_keep_the_old_group(blue, cluster):
    blue.deploy(replicas=2, cpu="1200m")
    blue.deploy("loyal", nodeSelector={GROUP_LABEL: "blue"})
    proxy = cluster.fault_proxy()

    def misfits(result):
        return {each["object"] for each in result["findings"] if each["code"] == "pods_do_not_fit"}

    # A selector is judged before the new group is made, and room once its nodes are there.
    assert misfits(blue.refuses(scaling_config=size(1), **GREEN)) == {"Deployment/default/loyal"}
    blue.succeeds("green", instance_types=GREEN["instance_types"], scaling_config=size(1))
    failed = blue.fails(scaling_config=size(1), **GREEN)
    assert misfits(failed) == {"Deployment/default/web", "Deployment/default/loyal"}
    assert not proxy.writes
    assert_blue_serves(blue)


def test_a_new_group_that_turns_out_too_small_keeps_the_old_one(blue, cluster):
    blue.deploy(replicas=2, cpu="1200m")
    proxy = cluster.fault_proxy()
    failed = blue.fails(scaling_config=size(1), **GREEN)
    assert (codes(failed), blue.names()) == (["pods_do_not_fit"], ["blue", "green"])
    assert not proxy.writes
    assert_blue_serves(blue)


def test_a_drain_that_cannot_finish_names_the_pod_and_lifts_only_its_own_cordons(lone_blue, cluster):
    blue = lone_blue
    blue.deploy(replicas=2)
    blue.budget(pods=2)
    cluster.hold_pods("web-", "NotReady")
    blue.await_budget("web", 0)
    by_hand = min(blue.node_names("blue"))
    cluster.kube.patch(cluster.kube.path("Node", by_hand), {"spec": {"unschedulable": True}})

    failed = blue.fails(**{**GREEN, "drain": {"delete_emptydir_data": True, "timeout": 2}})["msg"]
    assert "pod default/web-" in failed
    assert "cannot be evicted yet: The disruption budget web" in failed
    assert "1 node of it uncordoned" in failed
    assert (blue.cordoned(), blue.names()) == ({by_hand}, ["blue", "green"])


def test_pods_that_do_not_start_on_the_new_nodes_stop_the_drain_after_one_node(lone_blue, cluster):
    blue = lone_blue
    apart = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    blue.deploy(replicas=2, strategy=RECREATE, affinity=affinity, terminationGracePeriodSeconds=0)
    blue.succeeds(wait=False, **GREEN)
    proxy = cluster.fault_proxy()
    originals = {each["metadata"]["name"] for each in blue.pods()}

    def await_successor(request):
        wait_until(lambda: {each["metadata"]["name"] for each in blue.pods()} - originals)

    cluster.hold_pods("web-", "ImagePullBackOff", group="green")
    proxy.after_write(await_successor, path="/eviction", calls=1)
    failed = blue.fails(**{**GREEN, "drain": {"delete_emptydir_data": True, "timeout": 2}})
    (successor,) = {each["metadata"]["name"] for each in blue.pods()} - originals
    assert "[workload_not_ready] Deployment/default/web" in failed["msg"]
    assert f"Pod default/{successor} is not Ready" in failed["msg"]
    assert len([request for request in evictions(proxy) if "/web-" in request.path]) == 1
    assert_blue_serves(blue)


def test_a_node_that_an_autoscaler_adds_meanwhile_is_drained_too(blue, cluster):
    blue.succeeds(wait=False, **GREEN)
    assert (blue.names(), blue.cordoned()) == (["blue", "green"], set())

    def regrow(request):
        before = blue.node_names("blue")
        cluster.scale("blue", 3)
        (added,) = blue.node_names("blue") - before
        blue.apply("v1", "Pod", "latecomer", pod(nodeName=added))

    cluster.fault_proxy().after_write(regrow, path="/eviction", calls=1)
    assert "Pod default/latecomer has no controller" in blue.fails(**GREEN)["msg"]
    assert_blue_serves(blue)


def test_a_run_killed_in_the_drain_resumes(blue, cluster, playbook):
    blue.deploy(replicas=2)
    proxy = cluster.fault_proxy()
    stalled = proxy.silence(path="/eviction")
    running = playbook.start([{"nodeready.aws.eks_nodegroup": blue.options(**GREEN)}])
    wait_until(lambda: stalled.hits, timeout=120)
    running.kill()
    stalled.clear()
    assert blue.cordoned() == blue.node_names("blue")

    resumed = blue.succeeds(**GREEN)
    assert [line.split()[0] for line in resumed["plan"]] == ["drain", "delete"]
    assert blue.names() == ["green"]
    assert homes(blue) <= blue.node_names("green")


def test_self_managed_nodes_with_the_same_role_keep_their_access(blue, sandbox, cluster):
    iam = sandbox.client("iam")
    profile = iam.create_instance_profile(InstanceProfileName="own")["InstanceProfile"]
    iam.add_role_to_instance_profile(InstanceProfileName="own", RoleName=blue.role.rpartition("/")[2])
    for name, settings in (("shares", {"IamInstanceProfile": {"Arn": profile["Arn"]}}), ("apart", {})):
        started = sandbox.client("ec2").run_instances(ImageId="ami-11111111", MinCount=1, MaxCount=1, **settings)
        node = {
            "metadata": {"name": name},
            "spec": {"providerID": f"aws:///zone/{started['Instances'][0]['InstanceId']}"},
        }
        cluster.kube.create({"apiVersion": "v1", "kind": "Node", **node})
    for task in ({**GREEN, "node_role": sandbox.node_role("other")}, {"name": "blue", "state": "absent"}):
        assert (
            "[node_role_shared]" in (message := blue.refuses(**task)["msg"]) and "node shares has the role" in message
        )
    assert blue.succeeds(check_mode=True, **GREEN)["changed"], "its successor has the role"
