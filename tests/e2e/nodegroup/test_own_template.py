"""A group's own launch template: made with it, versioned on a real change, and deleted with it."""

import base64
import json

import pytest

from .tasks import codes, size, warned

SCRIPT = "#!/bin/bash\necho 'hunter2 é'\n"
DEFAULTS = {"root_volume": {"encrypted": True}, "metadata_options": {"http_tokens": "required"}}
BOTTLEROCKET = "BOTTLEROCKET_x86_64"
NO_NODES = {"scaling_config": size(0), "wait_timeout": 30}


def templates(sandbox):
    """Without the copy that EKS keeps for each group."""
    with sandbox.faults.paused():
        found = sandbox.client("ec2").describe_launch_templates()["LaunchTemplates"]
    return [each for each in found if each["LaunchTemplateName"].startswith("nodeready-")]


def data_of(tasks, group="general"):
    used = tasks.cluster.nodegroup(group)["launchTemplate"]
    ec2 = tasks.sandbox.client("ec2")
    found = ec2.describe_launch_template_versions(LaunchTemplateId=used["id"], Versions=[used["version"]])
    return found["LaunchTemplateVersions"][0]["LaunchTemplateData"]


def volumes(tasks, group="general"):
    return {each["DeviceName"]: each["Ebs"] for each in data_of(tasks, group)["BlockDeviceMappings"]}


def slots(tasks):
    return {node["status"]["allocatable"]["pods"] for node in tasks.cluster.nodes("general")}


def test_a_template_comes_with_its_group_rolls_on_a_change_and_goes_with_it(tasks, sandbox):
    options = {
        "root_volume": {"size": 80, "encrypted": True},
        "instance_tags": {"CostCenter": 42},
        "security_groups": [sandbox.security_group],
        "kubelet": {"maxPods": "12"},
        "user_data": SCRIPT,
    }
    planned = tasks.succeeds(check_mode=True, **options)
    assert templates(sandbox) == []
    made = tasks.succeeds(diff=True, **options)
    assert made["plan"] == planned["plan"] and "hunter2" not in json.dumps(made)
    assert volumes(tasks) == {
        "/dev/xvda": {"VolumeSize": 80, "VolumeType": "gp3", "Encrypted": True, "DeleteOnTermination": True}
    }
    cluster_group = tasks.cluster.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    assert set(data_of(tasks)["SecurityGroupIds"]) == {sandbox.security_group, cluster_group}
    assert SCRIPT.strip() in base64.b64decode(data_of(tasks)["UserData"]).decode()
    tagged = sandbox.client("ec2").describe_instances(Filters=[{"Name": "tag:CostCenter", "Values": ["42"]}])
    assert (len(tagged["Reservations"]), slots(tasks)) == (1, {"12"})

    tasks.leaves_alone(**options)
    tasks.leaves_alone()
    tasks.leaves_alone(user_data="\ufeff" + SCRIPT.replace("\n", "\r\n"), root_volume={"iops": 3000}, disk_size=80)
    old_nodes = tasks.node_names()
    (line,) = tasks.succeeds(kubelet={"maxPods": 15})["plan"]
    assert "kubelet.maxPods from 12 to 15" in line and slots(tasks) == {"15"}
    assert not old_nodes & tasks.node_names()
    tasks.leaves_alone(**{**options, "kubelet": {"maxPods": 15}})

    assert "delete launch template" in tasks.succeeds(state="absent")["plan"][-1]
    assert templates(sandbox) == []


def test_a_placement_group_stays_until_none_removes_it(aws_only):
    assert codes(aws_only.refuses(placement_group="near")) == ["placement_group_unusable"]
    aws_only.sandbox.client("ec2").create_placement_group(GroupName="near", Strategy="cluster")
    assert "one zone" in aws_only.refuses(placement_group="near")["msg"]
    aws_only.succeeds(placement_group="near", zones=["us-east-2a"])
    aws_only.leaves_alone(placement_group="near")
    aws_only.succeeds(root_volume={"size": 30})
    assert data_of(aws_only)["Placement"] == {"GroupName": "near"}
    assert "placement_group from near to none" in str(aws_only.succeeds(placement_group="None")["plan"])
    assert "Placement" not in data_of(aws_only)


def test_bottlerocket_takes_settings_and_has_a_data_volume(tasks):
    options = {"ami_type": BOTTLEROCKET, "root_volume": {"size": 60, "encrypted": True}, "kubelet": {"maxPods": 14}}
    tasks.succeeds(user_data='[settings]\nmotd = "hi"', **options)
    assert {name: (each.get("VolumeSize"), each["Encrypted"]) for name, each in volumes(tasks).items()} == {
        "/dev/xvda": (None, True),
        "/dev/xvdb": (60, True),
    }
    assert slots(tasks) == {"14"}
    tasks.leaves_alone(user_data="# A comment\nsettings.motd = 'hi'", **options)


@pytest.mark.parametrize("ami_type", [None, BOTTLEROCKET])
def test_an_image_of_ones_own_joins_the_cluster(tasks, sandbox, ami_type):
    ec2 = sandbox.client("ec2")
    image = ec2.register_image(Name="mine", Architecture="x86_64", RootDeviceName="/dev/xvda")["ImageId"]
    made = tasks.succeeds(image_id=image, ami_type=ami_type)
    assert (made["ami_type"], made["nodes"]["ready"]) == ("CUSTOM", 1)
    tasks.leaves_alone(image_id=image, ami_type=ami_type)
    assert codes(tasks.refuses("small", image_id=image, root_volume={"size": 1})) == ["root_volume_too_small"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"image_id": "ami-0123456789abcdef0"}, "ami_missing"),
        ({"security_groups": ["sg-0123456789abcdef0"]}, "security_group_missing"),
        ({"root_volume": {"kms_key_id": "alias/nothing"}}, "volume_key_unusable"),
        ({"metadata_options": {"http_endpoint": "disabled"}}, "metadata_options_unusable"),
        ({"root_volume": {"type": "io2"}}, "needs iops"),
        ({"user_data": "echo hunter2"}, "must be a script"),
        ({"user_data": SCRIPT, "ami_type": BOTTLEROCKET}, "must be TOML"),
        ({"zones": ["us-east-2z"]}, "zones names us-east-2z"),
    ],
)
def test_what_could_not_launch_is_refused_before_any_write(aws_only, options, cause):
    result = aws_only.refuses(**options)
    assert cause in (*codes(result), cause if cause in result["msg"] else None) and "hunter2" not in json.dumps(result)


def test_defaults_reach_only_new_groups_and_keep_disk_size_and_ssh(aws_only, sandbox):
    sandbox.client("ec2").create_key_pair(KeyName="ops")
    aws_only.succeeds("old", disk_size=30, **NO_NODES)
    ssh = {"ec2_ssh_key": "ops", "source_sg": [sandbox.security_group]}
    groups = [
        {"name": "old", "disk_size": 30},
        {"name": "new", "disk_size": 50, "remote_access": ssh, "scaling_config": size(0)},
    ]
    result = aws_only.many(groups, template_defaults=DEFAULTS)
    assert [each["changed"] for each in result["nodegroups"]] == [False, True], result
    data, volume = data_of(aws_only, "new"), volumes(aws_only, "new")["/dev/xvda"]
    assert (volume["VolumeSize"], volume["Encrypted"], data["KeyName"]) == (50, True, "ops")
    assert data["MetadataOptions"]["HttpTokens"] == "required"
    groups_of_nodes = sandbox.client("ec2").describe_security_groups(GroupIds=data["SecurityGroupIds"])
    (door,) = (each for each in groups_of_nodes["SecurityGroups"] if "-ssh-" in each["GroupName"])
    (rule,) = door["IpPermissions"]
    assert (rule["FromPort"], rule["UserIdGroupPairs"][0]["GroupId"]) == (22, sandbox.security_group)

    sandbox.calls.clear()
    assert not aws_only.many(groups, template_defaults={"root_volume": {"size": 99}})["changed"]
    assert not sandbox.calls.writes
    assert not aws_only.many([], purge=True)["failed"]
    left = sandbox.client("ec2").describe_security_groups()["SecurityGroups"]
    assert templates(sandbox) == [] and door["GroupId"] not in [each["GroupId"] for each in left]


def test_a_caller_who_may_not_make_templates_gets_a_plain_group_and_a_warning(aws_only, sandbox):
    sandbox.faults.deny("ec2", "CreateLaunchTemplate")
    result = aws_only.many([{"name": "general", "scaling_config": size(0)}], template_defaults=DEFAULTS)
    assert not result["failed"] and warned(result, "gets no launch template")
    assert "launchTemplate" not in aws_only.cluster.nodegroup("general")
    assert "needs a launch template for root_volume" in aws_only.refuses("big", root_volume={"size": 80})["msg"]


@pytest.mark.parametrize("operation", ["CreateLaunchTemplate", "CreateLaunchTemplateVersion"])
def test_no_lost_reply_or_failed_run_makes_a_second_version(aws_only, sandbox, operation):
    lost = sandbox.faults.lose_reply("ec2", operation, skip=1)
    aws_only.succeeds(root_volume={"size": 30}, **NO_NODES)
    refusal = sandbox.faults.deny("eks", "UpdateNodegroupVersion")
    aws_only.fails(root_volume={"size": 40})
    refusal.clear()
    aws_only.succeeds(root_volume={"size": 40})
    assert (lost.hits, [each["LatestVersionNumber"] for each in templates(sandbox)]) == (1, [2])


def test_an_immutable_change_is_one_edit_and_keeps_the_name(tasks, cluster, sandbox):
    tasks.succeeds(root_volume={"size": 30}, labels={"team": "a"}, scaling_config=size(2))
    cluster.wait_for_dns()
    tasks.deploy(replicas=2)
    change = {"instance_types": ["m6g.large"], "drain": {"delete_emptydir_data": True}}
    assert "on_immutable_change: replace" in tasks.refuses(**change)["msg"]
    change["on_immutable_change"] = "replace"
    sandbox.faults.fail_next_nodegroup()
    tasks.fails(**change)
    assert tasks.ready() == 2

    done = tasks.succeeds(on_failed="recreate", **change)
    assert (tasks.names(), tasks.ready(), len(templates(sandbox))) == ([done["nodegroup_name"]], 2, 1)
    assert (done["nodes"]["ready"], done["labels"], done["disk_size"]) == (2, {"team": "a"}, 30)
    tasks.leaves_alone(**change)
    assert not tasks.many([{"name": "general"}], purge=True)["changed"]
    tasks.succeeds(state="absent")
    assert (tasks.names(), templates(sandbox)) == ([], [])


PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"


def test_a_public_key_is_imported_once_and_goes_with_the_last_group(aws_only, sandbox, tmp_path):
    def pairs():
        return [each["KeyName"] for each in sandbox.client("ec2").describe_key_pairs()["KeyPairs"]]

    (tmp_path / "id.pub").write_text(f"{PUBLIC_KEY} me@laptop\r\n", encoding="utf-8-sig")
    (tmp_path / "id").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n")
    assert "hunter2" not in aws_only.refuses(remote_access={"public_key": str(tmp_path / "id")})["msg"]
    assert "No such file" in aws_only.refuses(remote_access={"public_key": str(tmp_path / "none")})["msg"]
    sandbox.faults.lose_reply("ec2", "ImportKeyPair")
    plain = aws_only.succeeds("plain", remote_access={"public_key": str(tmp_path / "id.pub")}, **NO_NODES)
    aws_only.succeeds(remote_access={"public_key": PUBLIC_KEY}, root_volume={"size": 30}, **NO_NODES)
    assert pairs() == [plain["remote_access"]["ec2_ssh_key"]] == [data_of(aws_only)["KeyName"]]
    aws_only.leaves_alone("plain", remote_access={"public_key": PUBLIC_KEY})
    assert not aws_only.many(["plain"], purge=True)["failed"] and len(pairs()) == 1
    assert not aws_only.many([], purge=True)["failed"] and pairs() == []


def test_a_group_that_eksctl_made_already_has_what_its_file_says(aws_only, sandbox):
    name = "eksctl-test-nodegroup-general-0a:1b"
    sandbox.client("ec2").import_key_pair(KeyName=name, PublicKeyMaterial=PUBLIC_KEY.encode())
    disk = {"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "VolumeType": "gp3"}}
    template = aws_only.template({"KeyName": name, "BlockDeviceMappings": [disk]})
    aws_only.succeeds(launch_template={"id": template}, **NO_NODES)
    aws_only.leaves_alone(root_volume={"size": 80}, remote_access={"public_key": PUBLIC_KEY})
    assert "on_immutable_change" in aws_only.refuses(root_volume={"size": 90})["msg"]


def test_a_template_that_another_clusters_group_uses_is_kept(aws_only, sandbox):
    template = aws_only.succeeds(root_volume={"size": 80}, **NO_NODES)["launch_template"]["id"]
    sandbox.create_cluster("other", kubernetes=False).add_nodegroup("guest", 0, launchTemplate={"id": template})
    removed = aws_only.succeeds(state="absent")
    assert warned(removed, "[template_in_use]") and warned(removed, "node group guest of cluster other")
    assert aws_only.names() == [] and [each["LaunchTemplateId"] for each in templates(sandbox)] == [template]
