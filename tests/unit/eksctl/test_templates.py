import pytest

from .support import group, refused_in_group


def test_what_the_file_states_goes_into_the_template():
    entry = group(
        "volumeSize: 100, volumeType: io1, volumeKmsKeyID: key, volumeEncrypted: true, volumeName: /dev/xvda, "
        "instancePrefix: eu, tags: {Team: a}, securityGroups: {attachIDs: [sg-1]}, maxPodsPerNode: 50, "
        "ssh: {publicKeyName: ops, sourceSecurityGroupIds: [sg-2]}"
    )
    assert entry["root_volume"] == {"size": 100, "type": "io1", "iops": 100, "encrypted": True, "kms_key_id": "key"}
    assert entry["instance_tags"] == {"Name": "eu-shop-web-Node", "Team": "a"}
    assert (entry["security_groups"], entry["kubelet"]) == (["sg-1"], {"maxPods": 50})
    assert entry["remote_access"] == {"ec2_ssh_key": "ops", "source_sg": ["sg-2"]}


@pytest.mark.parametrize(
    ("fields", "tokens", "hops"),
    [
        ("disableIMDSv1: true", "required", 2),
        ("disableIMDSv1: false", "optional", 2),
        ("disablePodIMDS: false", "required", 2),
        ("disableIMDSv1: false, disablePodIMDS: true", "required", 1),
        ("iam: {withAddonPolicies: {externalDNS: true}}", "required", 2),
    ],
)
def test_metadata_is_as_in_eksctl(fields, tokens, hops):
    assert group(fields)["metadata_options"] == {"http_tokens": tokens, "http_put_response_hop_limit": hops}


def test_efa_is_an_option_of_the_groups_own_template():
    assert group("efaEnabled: true")["efa"] is True
    assert "efa" not in group("efaEnabled: false")


def test_a_template_of_the_user_decides_the_instance_type():
    entry = group("launchTemplate: {id: lt-1, version: 3}, tags: {a: b}, amiFamily: AmazonLinux2023, volumeType: gp3")
    assert entry["launch_template"] == {"id": "lt-1", "version": "3"}
    assert not entry.keys() & {"instance_types", "instance_tags", "ami_type", "root_volume"}


def test_a_key_is_idle_while_ssh_is_off():
    assert "remote_access" not in group("ssh: {allow: false, publicKeyPath: ~/.ssh/id_rsa.pub}")
    assert group("ssh: {allow: true}")["remote_access"] == {"public_key": "~/.ssh/id_rsa.pub"}
    assert group("ssh: {publicKeyPath: id.pub}")["remote_access"] == {"public_key": "id.pub"}


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ("ssh: {publicKeyPath: ~/.ssh/id.pub, publicKeyName: ops}", "ssh.publicKeyPath"),
        ("ssh: {allow: false, publicKeyName: ops}", "ssh.publicKeyName"),
        ("volumeName: /dev/xvda, amiFamily: Bottlerocket", "volumeName"),
        ("launchTemplate: {version: 1}", "launchTemplate.id"),
        ("launchTemplate: {id: lt-1}, volumeEncrypted: true", "volumeEncrypted"),
        ("launchTemplate: {id: lt-1}, disableIMDSv1: false", "disableIMDSv1"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fields, path):
    assert refused_in_group(fields) == [path]
