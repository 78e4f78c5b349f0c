import email
import json
import random

import botocore.session
import pytest
import tomllib

from .support import group, refused_in_group

NODE_CONFIG = "kind: NodeConfig\napiVersion: node.eks.aws/v1alpha1\n"
AMI_TYPES = botocore.session.get_session().get_service_model("eks").shape_for("AMITypes").enum


def parts(entry):
    archive = email.message_from_string(entry["user_data"])
    return [(part.get_content_type(), part.get_payload()) for part in archive.get_payload()]


@pytest.mark.parametrize(
    ("family", "instance_type", "expected"),
    [
        ("AmazonLinux2023", "m7g.large", "AL2023_ARM_64_STANDARD"),
        ("amazonlinux2023", "g5.xlarge", "AL2023_x86_64_NVIDIA"),
        ("AmazonLinux2", "m5.large", "AL2_x86_64"),
        ("AmazonLinux2", "inf2.xlarge", "AL2_x86_64_GPU"),
        ("AmazonLinux2", "g5g.xlarge", "AL2_ARM_64"),
        ("Bottlerocket", "inf2.xlarge", "BOTTLEROCKET_x86_64"),
        ("Bottlerocket", "g5g.xlarge", "BOTTLEROCKET_ARM_64_NVIDIA"),
        ("BottlerocketFips", "m7g.large", "BOTTLEROCKET_ARM_64_FIPS"),
        ("BottlerocketFips", "p4d.24xlarge", "BOTTLEROCKET_x86_64_NVIDIA_FIPS"),
    ],
)
def test_the_family_and_the_instance_type_give_the_ami_type(family, instance_type, expected):
    assert group(f"amiFamily: {family}, instanceType: {instance_type}")["ami_type"] == expected
    assert expected in AMI_TYPES


def test_each_command_is_a_script_of_its_own_before_the_node_config():
    fields = f"preBootstrapCommands: ['echo ${{HOME}}', exit 1], overrideBootstrapCommand: {json.dumps(NODE_CONFIG)}"
    assert parts(group(fields)) == [
        ("text/x-shellscript", "#!/bin/bash\necho ${HOME}\n"),
        ("text/x-shellscript", "#!/bin/bash\nexit 1\n"),
        ("application/node.eks.aws", NODE_CONFIG),
    ]
    assert group(fields) == group(fields)


def test_an_image_that_joins_by_a_script_is_custom():
    entry = group('ami: ami-1, amiFamily: Ubuntu2404, overrideBootstrapCommand: "#!/bin/sh\\njoin"')
    assert (entry["image_id"], entry["ami_type"]) == ("ami-1", "CUSTOM")
    assert parts(entry) == [("text/x-shellscript", "#!/bin/sh\njoin\n")]
    assert group("ami: ami-1, amiFamily: AmazonLinux2023")["ami_type"] == "AL2023_x86_64_STANDARD"


@pytest.mark.parametrize("seed", range(20))
def test_bottlerocket_reads_the_settings_that_the_file_has(seed):
    dice = random.Random(seed)

    def word():
        return "".join(dice.choices("ab.-/ \"'\\\n\t#=[ü\x7f${}", k=dice.randint(1, 6)))

    def value(depth):
        nested = [lambda: table(depth - 1), lambda: [value(depth - 1), value(depth - 1)]] if depth else []
        return dice.choice([word, lambda: dice.randint(-9, 9), lambda: dice.random() < 0.5, lambda: 0.5, *nested])()

    def table(depth):
        return {word(): value(depth) for _each in range(dice.randint(1, 4))}

    settings = table(3)
    entry = group(f"amiFamily: Bottlerocket, bottlerocket: {{settings: {json.dumps(settings)}}}")
    assert tomllib.loads(entry["user_data"]) == {"settings": settings}


def test_ssh_turns_on_the_admin_container_unless_the_file_says_otherwise():
    ssh = "amiFamily: Bottlerocket, ssh: {publicKeyName: ops}"
    assert group(ssh)["user_data"] == "[settings.host-containers.admin]\nenabled = true\n"
    assert "enabled = false" in group(ssh + ", bottlerocket: {enableAdminContainer: false}")["user_data"]
    assert "user_data" not in group("amiFamily: Bottlerocket, bottlerocket: {settings: {}}")


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ("amiFamily: WindowsServer2022CoreContainer", "amiFamily"),
        ("amiFamily: Ubuntu1804", "amiFamily"),
        ("amiFamily: Flatcar", "amiFamily"),
        ("ami: ami-1", "ami"),
        ("ami: newest", "ami"),
        ("ami: ami-1, amiFamily: AmazonLinux2", "overrideBootstrapCommand"),
        ("overrideBootstrapCommand: /etc/eks/bootstrap.sh", "overrideBootstrapCommand"),
        ("preBootstrapCommands: [. /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh]", "preBootstrapCommands"),
        ("amiFamily: Bottlerocket, preBootstrapCommands: [ls]", "preBootstrapCommands"),
        ("bottlerocket: {settings: {motd: hi}}", "bottlerocket"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, path):
    assert refused_in_group(fields) == [path]


@pytest.mark.parametrize(
    ("fields", "parameter"),
    [
        ("amiFamily: Ubuntu2204", "eks/22.04/{version}/stable/current/amd64/hvm/ebs-gp2"),
        (
            "amiFamily: ubuntupro2404, instanceType: m7g.large",
            "eks-pro/24.04/{version}/stable/current/arm64/hvm/ebs-gp3",
        ),
    ],
)
def test_ubuntu_without_an_image_gets_canonicals_and_a_script_that_joins(fields, parameter):
    found = group(f"{fields}, preBootstrapCommands: [echo first], maxPodsPerNode: 20")
    assert found["if_new"]["image_parameter"] == f"/aws/service/canonical/ubuntu/{parameter}/ami-id"
    first, rest = found["if_new"]["user_data"].split("/etc/eks/bootstrap.sh shop ")
    assert "echo first" in first and "--max-pods=20" in rest
    assert not found.keys() & {"ami_type", "image_id", "user_data"}


def test_older_files_name_the_image_as_eksctl_then_did():
    assert group("ami: auto, amiFamily: AmazonLinux2") == group("amiFamily: AmazonLinux2")
    assert group("ami: ami-1, overrideBootstrapCommand: /etc/eks/bootstrap.sh shop")["ami_type"] == "CUSTOM"
