"""Whatever a teardown leaves in the account is named, unless AWS bills nothing for its kind."""

from tests.e2e.network.support import add_balancers, add_volume, inventory, tag_list
from tests.e2e.role.support import PLAYBOOK, passed, whole_account
from tests.support.modules import succeeds

FREE = {"Subnets", "RouteTables", "InternetGateways", "SecurityGroups", "NetworkInterfaces", "TargetGroups"}
# These are billed, and named by their network.
IN_A_NETWORK = {"NatGateways", "Addresses", "VpcEndpoints"}


def test_a_teardown_names_all_that_stays_and_is_billed(sandbox, playbook):
    sandbox.timing.instant()
    before, ec2 = whole_account(sandbox), sandbox.client("ec2")
    network = succeeds("eks_vpc", name="shared")
    key = sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
    variables = {
        "eks_cluster_name": "ci",
        "eks_subnets": network["private_subnets"],
        "eks_logging": ["audit"],
        "eks_encryption_key_arn": key,
        "eks_storage": False,
    }
    passed(playbook(PLAYBOOK, vars=variables, timeout=300))
    add_balancers(sandbox, "ci", network["vpc_id"], network["public_subnets"])
    volume = add_volume(sandbox, "ci")
    owned = {"kubernetes.io/cluster/ci": "owned"}
    of_claim = [{"ResourceType": "snapshot", "Tags": tag_list({**owned, "CSIVolumeSnapshotName": "nightly"})}]
    snapshot = ec2.create_snapshot(VolumeId=volume, TagSpecifications=of_claim)["SnapshotId"]
    ec2.run_instances(
        ImageId=ec2.register_image(Name="own", RootDeviceName="/dev/xvda")["ImageId"],
        MinCount=1,
        MaxCount=1,
        SubnetId=network["private_subnets"][0],
        TagSpecifications=[{"ResourceType": "instance", "Tags": tag_list({**owned, "karpenter.sh/nodepool": "a"})}],
    )

    gone = {"eks_cluster_name": "ci", "eks_state": "absent", "eks_confirm_delete": "ci"}
    last_words = passed(playbook(PLAYBOOK, vars=gone, timeout=300)).output.rpartition("Say what stays and is billed")[2]

    kinds = inventory(sandbox)
    billed = {each for each in whole_account(sandbox) - before if kinds.get(each) not in FREE | IN_A_NETWORK}
    # An instance's own disk is named by the instance.
    billed -= {each["VolumeId"] for each in ec2.describe_volumes()["Volumes"] if each["Attachments"]}
    assert {volume, network["vpc_id"], "ci-alb", "/aws/eks/ci/cluster"} < billed
    assert [each for each in (*billed, snapshot, key) if each not in last_words] == []
