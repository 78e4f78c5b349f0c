"""Workloads are as Ready after a replacement, a purge or a roll as before it, or the task stops and names them."""

import pytest

from tests.sandbox import wait_until

from .tasks import GROUP_LABEL, RECREATE, codes, pod, size, warned

GREEN = {"name": "green", "replaces": "blue", "instance_types": ["m6g.large"]}
HASTY = {"drain": {"timeout": 1}}


def objects(result, code):
    return [finding["object"] for finding in result["findings"] if finding["code"] == code]


def item(result, name):
    return next(group for group in result["nodegroups"] if group["name"] == name)


def test_pods_that_crash_on_the_new_nodes_keep_the_old_group_until_they_are_mended(lone_blue, cluster):
    tasks = lone_blue
    tasks.deploy(replicas=2, strategy=RECREATE)
    cluster.hold_pods("web-", group="green")
    for _run in range(2):
        failed = tasks.fails(**GREEN, **HASTY)
        assert objects(failed, "workload_not_ready") == ["Deployment/default/web"]
        assert "CrashLoopBackOff" in failed["msg"]
        assert (tasks.ready(), tasks.names(), tasks.cordoned()) == (1, ["blue", "green"], set())
    cluster.release_pods("web-")
    tasks.succeeds(**GREEN)
    assert (tasks.ready(), tasks.names()) == (2, ["green"])


def test_a_pod_that_cannot_be_made_again_stops_the_drain_unless_that_is_ignored(lone_blue, cluster):
    tasks = lone_blue
    tasks.deploy()
    tasks.apply("v1", "ResourceQuota", "none", {"hard": {"pods": "0"}})
    wait_until(lambda: cluster.kube.get("ResourceQuota", "none", "default")["status"].get("used"))
    for _run in range(2):
        assert "has made no pod" in tasks.fails(**GREEN, **HASTY)["msg"]
        assert tasks.names() == ["blue", "green"]
    tasks.succeeds(ignore=[{"code": "workload_not_ready", "object": "web"}], **GREEN)
    assert tasks.names() == ["green"]


def test_what_the_new_group_will_lack_is_refused_and_the_diff_is_against_the_old(tasks, cluster):
    volume = {"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": True}}
    template = {"id": tasks.template({"BlockDeviceMappings": [volume], "MetadataOptions": {"HttpTokens": "required"}})}
    cluster.add_nodegroup("blue", 0, launchTemplate=template, labels={"team": "shop"})
    refused = tasks.refuses(**GREEN)
    assert codes(refused) == ["settings_lost"]
    assert "with its IMDSv2 requirement and encrypted volumes; the labels team" in refused["msg"]
    planned = tasks.succeeds(check_mode=True, diff=True, ignore=["settings_lost"], **GREEN)
    assert planned["diff"]["before"]["launch_template"]["id"] == template["id"]
    assert "launch_template" not in planned["diff"]["after"]
    assert tasks.succeeds(check_mode=True, launch_template=template, labels={"team": "shop"}, **GREEN)["changed"]


@pytest.mark.parametrize("check_mode", [False, True])
def test_purge_refuses_before_any_write_what_a_drain_would(blue, sandbox, check_mode):
    blue.deploy(replicas=2)
    blue.apply("v1", "Pod", "debug", pod())
    sandbox.calls.clear()
    empty = blue.many([{"name": "spare", "scaling_config": size(0)}], purge=True, check_mode=check_mode)
    assert {"last_nodes", "bare_pod", "pods_do_not_fit"} == set(codes(item(empty, "blue")))
    typo = blue.many([{**GREEN, "replaces": "bleu"}], purge=True, check_mode=check_mode)
    assert codes(item(typo, "green")) == ["replaces_missing"]
    assert "Did you mean blue?" in typo["msg"] and "[bare_pod]" in typo["msg"]
    assert (empty["failed"], empty["changed"], typo["failed"], typo["changed"]) == (True, False, True, False)
    assert (sandbox.calls.writes, blue.ready(), blue.cordoned()) == ([], 2, set())


def test_purge_of_the_last_nodes_can_be_accepted_and_an_empty_list_needs_no_such_leave(blue, cluster):
    blue.deploy()
    spare = [{"name": "spare", "scaling_config": size(0)}]
    assert not blue.many(spare, purge=True, ignore=[{"code": "last_nodes"}])["failed"]
    assert blue.names() == ["spare"]
    cluster.scale("spare", 1)
    blue.apply("v1", "Pod", "debug", pod())
    assert "[bare_pod]" in blue.many([], purge=True)["msg"]
    assert not blue.many([], purge=True, ignore=["bare_pod"])["failed"]
    assert blue.names() == []


def test_purge_moves_the_pods_before_it_deletes(blue, sandbox):
    blue.deploy(replicas=2)
    at_deletion = []

    def look(call):
        at_deletion.append(
            ({each["spec"]["nodeName"] for each in blue.pods()} <= blue.node_names("green"), blue.ready())
        )

    sandbox.faults.after_write(look, "eks", "DeleteNodegroup")
    done = blue.many([{"name": "green", "scaling_config": size(2)}], purge=True)
    assert (done["failed"], at_deletion, blue.names()) == (False, [(True, 2)], ["green"])


def test_purge_keeps_a_group_whose_pods_fit_nowhere_else_unless_that_is_ignored(lone_blue):
    tasks, green = lone_blue, [{"name": "green"}]
    tasks.deploy(nodeSelector={GROUP_LABEL: "blue"})
    refused = tasks.many(green, purge=True)
    assert (codes(item(refused, "blue")), tasks.names(), tasks.ready()) == (["pods_do_not_fit"], ["blue"], 1)
    assert not tasks.many(green, purge=True, ignore=[{"code": "pods_do_not_fit"}])["failed"]
    assert tasks.names() == ["green"]


def test_purge_does_not_count_on_a_label_that_the_same_task_removes(tasks):
    tasks.cluster.add_nodegroup("blue", size=1, labels={"tier": "web"})
    tasks.deploy(nodeSelector={"tier": "web"})
    tasks.cluster.add_nodegroup("green", size=1, labels={"tier": "web"})
    tasks.sandbox.calls.clear()
    refused = tasks.many([{"name": "green", "labels": {}}], purge=True)
    assert (codes(item(refused, "blue")), tasks.sandbox.calls.writes.operations) == (["pods_do_not_fit"], [])


@pytest.mark.parametrize("policy", [None, "AmazonEKSAdminViewPolicy"])
def test_a_caller_who_may_not_drain_still_purges_and_is_told(lone_blue, sandbox, cluster, policy):
    cluster.add_nodegroup("green", 1)
    user = sandbox.add_user("pipeline")
    cluster.grant_access(user, policy)
    done = lone_blue.many([{"name": "green"}], purge=True, **user.credentials)
    assert (done["failed"], lone_blue.names()) == (False, ["green"])
    assert warned(done, "drain of node group blue was skipped" if policy else "The check drain was skipped")


def test_a_roll_after_which_a_workload_stays_down_is_not_reported_as_fine(tasks, sandbox, cluster):
    template = {"id": tasks.template({"KeyName": "one"}, {"KeyName": "two"}, {"KeyName": "three"})}
    tasks.succeeds(launch_template={**template, "version": "1"}, scaling_config=size(2))
    tasks.deploy(replicas=2)
    tasks.succeeds(launch_template={**template, "version": "2"})
    assert tasks.ready() == 2
    sandbox.faults.after_write(lambda call: cluster.hold_pods("web-"), "eks", "UpdateNodegroupVersion")
    third = {"launch_template": {**template, "version": "3"}, **HASTY}
    tasks.succeeds(wait=False, **third)
    for _run in range(2):
        assert objects(tasks.fails(**third), "workload_not_ready") == ["Deployment/default/web"]
    cluster.add_nodegroup("other", 0)
    assert tasks.many([{"name": "general", **third}], purge=True)["failed"] and "other" in tasks.names()
    cluster.release_pods("web-")
    tasks.leaves_alone(launch_template=third["launch_template"])
    assert (tasks.ready(), cluster.kube.list("ConfigMap", "kube-system", labelSelector="nodeready.aws/roll")) == (2, [])


def test_a_list_that_keeps_no_group_is_no_teardown(blue, sandbox):
    refused = blue.many([{"name": "old", "state": "absent"}], purge=True)
    assert ("last_nodes" in codes(item(refused, "blue")), sandbox.calls.writes) == (True, [])


def test_a_group_that_is_to_go_stays_while_another_has_failed(lone_blue, sandbox):
    tasks, groups = lone_blue, [{"name": "green"}, {"name": "blue", "state": "absent"}]
    tasks.deploy(replicas=2)
    sandbox.faults.fail_next_nodegroup(name="green")
    for _run in range(2):
        assert "blue was not deleted, since node group green has failed" in tasks.many(groups)["msg"]
        assert (tasks.names(), tasks.ready()) == (["blue", "green"], 2)
    assert not tasks.many([{"name": "green", "on_failed": "recreate"}, groups[1]])["failed"]
    assert tasks.names() == ["green"]


def test_a_purge_does_not_go_on_through_an_outage(lone_blue, sandbox, cluster):
    cluster.add_nodegroup("green", 1)
    cluster.fault_proxy().answer(500, path="poddisruptionbudgets")
    lone_blue.deploy()
    assert lone_blue.many([{"name": "green"}], purge=True, wait_timeout=3)["failed"]
    assert sandbox.calls.writes == []


def test_all_that_would_stop_or_outlast_a_drain_is_refused_before_the_new_group_is_made(lone_blue, cluster):
    tasks = lone_blue
    tasks.deploy("tied", nodeSelector={GROUP_LABEL: "blue"})
    tasks.deploy("intel", nodeSelector={"kubernetes.io/arch": "amd64"})
    tasks.deploy("free", nodeSelector={"kubernetes.io/os": "linux"})
    tasks.deploy("twice", replicas=2)
    for name in ("twice", "again"):
        tasks.apply(
            "policy/v1",
            "PodDisruptionBudget",
            name,
            {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "twice"}}},
        )
    tasks.deploy("sick", replicas=2)
    cluster.hold_pods(tasks.pods("sick")[0]["metadata"]["name"])
    tasks.budget("sick", minimum=2, pods=1)
    for name, retries in (("once", 0), ("retried", 1)):
        metadata = {"labels": {"app": name}, "annotations": {"sandbox.nodeready/state": "Running"}}
        tasks.apply(
            "batch/v1",
            "Job",
            name,
            {"backoffLimit": retries, "template": {"metadata": metadata, "spec": pod(restartPolicy="Never")}},
        )
    wait_until(lambda: tasks.ready("once") and tasks.ready("retried"))
    refused = tasks.refuses(**GREEN)
    assert sorted(
        (each["code"], each["object"].rpartition("/")[2]) for each in refused["findings"] if each["severity"] == "error"
    ) == [
        ("disruption_blocked", "again"),
        ("disruption_blocked", "sick"),
        ("job_would_fail", "once"),
        ("pods_do_not_fit", "intel"),
        ("pods_do_not_fit", "tied"),
    ]


def test_a_taint_that_evicts_pods_with_nowhere_to_go_is_refused(lone_blue, cluster):
    tasks, taints = lone_blue, [{"key": "gpu", "effect": "NO_EXECUTE"}]
    tasks.deploy(replicas=2)
    tasks.deploy("tolerant", tolerations=[{"key": "gpu", "operator": "Exists"}])
    assert objects(tasks.refuses("blue", taints=taints), "pods_do_not_fit") == ["Deployment/default/web"]
    cluster.add_nodegroup("green", 1)
    assert tasks.succeeds("blue", taints=taints)["changed"]
    wait_until(
        lambda: (
            {each["spec"].get("nodeName") for each in tasks.pods()} == tasks.node_names("green") and tasks.ready() == 2
        )
    )


def test_a_fault_of_the_new_nodes_costs_one_pod_however_many_workloads_there_are(lone_blue, cluster):
    names = [f"app-{number}" for number in range(6)]
    for name in names:
        lone_blue.deploy(name, strategy=RECREATE)
    cluster.hold_pods("app-", group="green")
    for _run in range(2):
        lone_blue.fails(**GREEN, **HASTY)
        assert sum(map(lone_blue.ready, names)) == 5
