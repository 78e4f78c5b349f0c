"""`release_version: latest`, `roll: blue_green`, and the tags of the Auto Scaling group."""

import pytest

from tests.sandbox import wait_until
from tests.support.availability import app, budget, disk, install

from ..doctor.support import doctor
from .tasks import GROUP_LABEL, assert_no_trace, codes, size, warned

PATCH = {"release_version": "latest", "roll": "blue_green"}
NODE = "k8s.io/cluster-autoscaler/node-template/"


def scaling_group(tasks, name="general"):
    (named,) = tasks.cluster.nodegroup(name)["resources"]["autoScalingGroups"]
    client = tasks.sandbox.client("autoscaling")
    return client.describe_auto_scaling_groups(AutoScalingGroupNames=[named["name"]])["AutoScalingGroups"][0]


def own_tags(tasks, name="general"):
    tags = {each["Key"]: each["Value"] for each in scaling_group(tasks, name)["Tags"]}
    return {key.removeprefix(NODE): value for key, value in tags.items() if NODE in key or not set(key) & set("/:")}


def test_latest_is_resolved_for_every_ami_type(aws_only, sandbox):
    kinds = sandbox.client("eks").meta.service_model.shape_for("AMITypes").enum
    aws_only.cluster = sandbox.create_cluster("old", version="1.32", kubernetes=False)
    sandbox.publish_images("20260301")
    groups = [
        {
            "name": kind,
            "ami_type": kind,
            "instance_types": ["m6g.large" if "ARM" in kind else "m5.large"],
            "release_version": "Latest",
        }
        for kind in kinds
        if kind != "CUSTOM"
    ]
    planned = aws_only.many(groups, check_mode=True)["nodegroups"]
    assert {(each["name"].partition("_")[0], each["release_version"]) for each in planned} == {
        ("AL2", "1.32.3-20260301"),
        ("AL2023", "1.32.3-20260301"),
        ("BOTTLEROCKET", "1.53.0-b7ac6e1a"),
        ("WINDOWS", "1.32-2026.03.01"),
    }


def test_latest_follows_aws_forward_only_and_other_releases_are_checked(aws_only, sandbox):
    tasks = aws_only
    tasks.succeeds(release_version="latest")
    tasks.leaves_alone(release_version="latest")
    sandbox.publish_images("20260301")
    for wrong, said in (("1.34.9-20991231", "latest, which is 1.34.3-20260301"), ("1.34.9-20260301", "That day's is")):
        refused = tasks.refuses(release_version=wrong, check_mode=True)
        assert codes(refused) == ["release_unknown"] and said in refused["msg"]
    assert "named like 1.34.2" in tasks.refuses("new", release_version="1.52.0-b7ac6e1a", check_mode=True)["msg"]
    denied = sandbox.faults.deny("ssm")
    assert "ssm:GetParameter" in tasks.refuses(release_version="latest")["msg"]
    assert tasks.succeeds(release_version="1.34.3-20260301", check_mode=True)["changed"]
    denied.clear()
    assert tasks.succeeds(release_version="latest")["release_version"] == "1.34.3-20260301"
    tasks.succeeds(release_version="1.34.9-20260601")
    tasks.leaves_alone(release_version="latest")


def test_the_doctor_says_how_old_each_image_is(ready_cluster, sandbox):
    ready_cluster.add_nodegroup("rocket", 0, amiType="BOTTLEROCKET_x86_64")
    found = doctor(ready_cluster)
    assert "general runs 1.34.2-20260120, " in found["msg"] and "image_outdated" not in found["msg"]
    sandbox.publish_images("20261201")
    found = doctor(ready_cluster)
    general, rocket = found["images"]
    assert general["age_days"] == rocket["age_days"] > 60 and rocket["latest"] == "1.53.0-b7ac6e1a"
    assert found["healthy"] and codes(found, "warning").count("image_outdated") == 2
    sandbox.faults.deny("ssm")
    assert "Not checked: images" in doctor(ready_cluster)["msg"]


@pytest.mark.main
def test_a_bad_image_costs_no_pod_and_is_taken_back(lone_blue, sandbox, cluster):
    blue, before, held = lone_blue, cluster.nodegroup("blue"), []
    sandbox.publish_images()
    cluster.hold_pods("web-", group="blue-r2")

    def look(request):
        kept = [
            x["metadata"]["annotations"].get("cluster-autoscaler.kubernetes.io/scale-down-disabled")
            for x in cluster.nodes()
        ]
        held.append((cluster.nodegroup("blue")["scalingConfig"]["maxSize"], kept))

    cluster.fault_proxy().after_write(look, path="/pods/web-", calls=1)
    objects = [*app("web"), budget("web", minAvailable=1), *app("db", kind="StatefulSet")]
    with install(cluster.kube, objects) as seen:
        assert "With roll: blue_green" in blue.refuses("blue", release_version="latest")["msg"]
        failed = blue.fails("blue", drain={"timeout": 3}, **PATCH)
        assert "Its old pods stay in service" in failed["msg"] and "CrashLoopBackOff" in failed["msg"]
        assert held == [(2, ["true"] * 4)]
        assert_no_trace(cluster)
        back = blue.succeeds("blue", roll="blue_green", release_version=before["releaseVersion"])
    assert (seen.dips, blue.names(), len(blue.pods())) == (set(), ["blue"], 1)
    assert (cluster.nodegroup("blue")["scalingConfig"], back["tags"]) == (before["scalingConfig"], {})


def test_a_roll_changes_only_what_it_is_asked_to(lone_blue, sandbox, cluster):
    tasks, template = lone_blue, {"id": lone_blue.template({"KeyName": "one"}, {"KeyName": "two"})}
    shape = {"instanceTypes": ["m5.large"], "amiType": "BOTTLEROCKET_x86_64", "labels": {"team": "shop"}}
    cluster.add_nodegroup("general", 1, launchTemplate={**template, "version": "1"}, tags={"Cost": "1"}, **shape)
    before = cluster.nodegroup("general")
    sandbox.publish_images()
    groups = [
        {"name": "general", "roll": "blue_green", "launch_template": {**template, "version": "2"}},
        {"name": "blue", **PATCH},
    ]
    done = tasks.many(groups, template_defaults={"metadata_options": {"http_put_response_hop_limit": 1}})
    assert done["nodegroups"][0]["plan"][0] == "update launch template version from 1 to 2, by blue/green", done
    after = cluster.nodegroup("general-r2")
    assert all(after[member] == before[member] for member in (*shape, "releaseVersion", "scalingConfig", "subnets"))
    assert "launchTemplate" not in cluster.nodegroup("blue-r2")
    assert own_tags(tasks, "general-r2") == {"Cost": "1", "label/team": "shop"}
    assert "on_immutable_change" in tasks.refuses(roll="blue_green", instance_types=["m5.xlarge"])["msg"]


def test_what_a_new_group_could_not_take_over_is_refused_before_it_is_made(tasks, sandbox, cluster):
    cluster.add_nodegroup("general", 1)
    objects, volumes = disk("data", cluster.nodes()[0]["metadata"]["labels"]["topology.kubernetes.io/zone"])
    sandbox.publish_images()
    with install(cluster.kube, [*objects, *app("db", volumes=volumes)]):
        refused = tasks.refuses(**PATCH)
    assert codes(refused) == ["volume_zone_at_risk"] and "general has 1 node for 2 zones" in refused["msg"]
    assert "has a subnet in" in tasks.refuses("other", replaces="general", subnets=sandbox.subnets[1:])["msg"]
    assert tasks.succeeds(check_mode=True, scaling_config=size(2), **PATCH)["changed"]
    sandbox.client("eks").update_cluster_version(name="test", version="1.35")
    cluster.wait(lambda: cluster.describe()["version"] == "1.35", "the upgrade")
    assert "only at the cluster's version, 1.35" in tasks.refuses(**PATCH)["msg"]


def test_a_caller_who_may_not_patch_pods_evicts_them_and_is_told_beforehand(lone_blue, cluster):
    lone_blue.deploy()
    cluster.fault_proxy().answer(403, path="/pods/", method="PATCH", message="No.")
    done = lone_blue.succeeds("green", replaces="blue")
    assert "pause each pod of Deployment/default/web as it moves, since the API server refuses" in done["plan"][2]
    assert (lone_blue.names(), lone_blue.ready()) == (["green"], 1)


def test_a_node_leaves_its_load_balancer_before_its_first_pod_goes(lone_blue, sandbox, cluster):
    def target(node):
        return {"Id": node["spec"]["providerID"].rpartition("/")[2]}

    def follow(request):
        if b"exclude-from-external" in request.body:
            elb.deregister_targets(TargetGroupArn=arn, Targets=[target(cluster.kube.get(request.path))])
        elif request.path.endswith("/eviction"):
            targets = elb.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]
            left.append(home not in {x["Target"]["Id"] for x in targets if x["TargetHealth"]["State"] == "healthy"})

    elb, left = sandbox.client("elbv2"), []
    cluster.add_nodegroup("green", 1)
    made = elb.create_target_group(Name="web", Protocol="TCP", Port=80, VpcId=sandbox.vpc_id, TargetType="instance")
    arn = made["TargetGroups"][0]["TargetGroupArn"]
    elb.register_targets(TargetGroupArn=arn, Targets=list(map(target, cluster.nodes())))
    on_blue = {
        "weight": 100,
        "preference": {"matchExpressions": [{"key": GROUP_LABEL, "operator": "In", "values": ["blue"]}]},
    }
    deployment, service = app(
        "web", affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [on_blue]}}
    )
    service["spec"] |= {"type": "NodePort", "externalTrafficPolicy": "Local"}
    with install(cluster.kube, [deployment, service]) as seen:
        home = target(cluster.kube.get("Node", lone_blue.pods()[0]["spec"]["nodeName"]))["Id"]
        cluster.fault_proxy().after_write(follow)
        lone_blue.succeeds("green", replaces="blue")
    assert (left, seen.dips) == ([True], set()) and sandbox.calls.named("DescribeTargetHealth")


def test_tags_reach_the_auto_scaling_group_and_leave_it(aws_only, sandbox):
    tasks, client = aws_only, sandbox.client("autoscaling")
    tasks.succeeds(tags={"Cost": "1"}, labels={"team": "ml"}, taints=["gpu=yes:NoSchedule"], scaling_config=size(0))
    derived = {"label/eks.amazonaws.com/nodegroup": "general", "label/eks.amazonaws.com/capacityType": "ON_DEMAND"}
    derived["resources/ephemeral-storage"] = "20G"
    assert own_tags(tasks) == {"Cost": "1", "label/team": "ml", "taint/gpu": "yes:NoSchedule", **derived}
    theirs = {"ResourceId": scaling_group(tasks)["AutoScalingGroupName"], "ResourceType": "auto-scaling-group"}
    client.create_or_update_tags(
        Tags=[{**theirs, "Key": key, "Value": "x", "PropagateAtLaunch": True} for key in ("Theirs", "Cost")]
    )
    tasks.leaves_alone()
    assert tasks.succeeds(tags={"Cost": "1"}, check_mode=True)["plan"] == ["set the Auto Scaling group's tag Cost"]
    sandbox.faults.lose_reply("autoscaling", "CreateOrUpdateTags")
    changed = {"tags": {"Other": "2"}, "labels": {}, "taints": []}
    tasks.succeeds(**changed)
    assert own_tags(tasks) == {"Theirs": "x", "Other": "2", **derived}
    tasks.leaves_alone(**changed)
    sandbox.faults.deny("autoscaling", "CreateOrUpdateTags")
    assert warned(tasks.succeeds(tags={"Other": "3"}), "Tagging the Auto Scaling group of general was skipped")


@pytest.mark.parametrize("twin", ["killed", "failed"])
def test_without_the_roll_the_old_group_serves_by_day_and_after_a_night(lone_blue, sandbox, cluster, playbook, twin):
    tasks, sizes = lone_blue, cluster.nodegroup("blue")["scalingConfig"]
    tasks.deploy()
    sandbox.publish_images()
    if twin == "failed":
        sandbox.faults.fail_next_nodegroup()
        tasks.fails("blue", **PATCH)
    else:
        cluster.hold_pods("web-", group="blue-r2")
        running = playbook.start([{"nodeready.aws.eks_nodegroup": tasks.options(name="blue", **PATCH)}])
        wait_until(lambda: len(tasks.pods()) == 2, 120)
        running.kill()
        assert "run its playbook again" in doctor(cluster)["msg"]
    assert warned(tasks.succeeds("blue"), "has not finished")
    assert_no_trace(cluster)
    assert cluster.nodegroup("blue")["scalingConfig"] == sizes
    tasks.succeeds("blue", state="stopped")
    assert cluster.nodes() == []
    tasks.succeeds("blue")
    assert (len(cluster.nodes()), cluster.nodegroup("blue")["scalingConfig"]) == (2, sizes)


def test_a_maximum_is_remembered_until_it_is_back(lone_blue, sandbox, cluster):
    lone_blue.deploy()
    cluster.hold_pods("web-", group="green")
    cluster.fault_proxy().after_write(lambda request: sandbox.faults.fail_next_update(), path="/pods/web-", calls=1)
    assert "the next run lifts" in lone_blue.fails("green", replaces="blue", drain={"timeout": 1})["msg"]
    assert [
        cluster.nodegroup("blue")["scalingConfig"]["maxSize"],
        lone_blue.succeeds("blue")["scaling_config"]["max_size"],
    ] == [2, 3]


def test_no_pod_moves_to_a_group_that_is_about_to_be_drained(lone_blue, sandbox, cluster):
    cluster.add_nodegroup("red", 1)
    lone_blue.deploy()
    sandbox.publish_images()
    sandbox.faults.fail_launches("InsufficientInstanceCapacity", name="red-r2", seconds=3)
    proxy, closed = cluster.fault_proxy(), []
    old = {*lone_blue.node_names("blue"), *lone_blue.node_names("red")}
    proxy.after_write(lambda request: closed.append(lone_blue.cordoned()), path="/pods/", calls=1)
    assert not lone_blue.many([{"name": name, **PATCH} for name in ("blue", "red")])["failed"]
    assert closed == [old]


def test_a_spread_that_counts_drained_nodes_is_refused_and_its_remedy_works(lone_blue, sandbox, cluster):
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "web"}}
    sandbox.publish_images()
    lone_blue.deploy(replicas=3, topologySpreadConstraints=[spread])
    assert codes(lone_blue.refuses("blue", **PATCH)) == ["spread_blocks_drain"]
    lone_blue.deploy(replicas=3, topologySpreadConstraints=[{**spread, "nodeTaintsPolicy": "Honor"}])
    assert lone_blue.succeeds("blue", **PATCH)["nodegroup_name"] == "blue-r2"
