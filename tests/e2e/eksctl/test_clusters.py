"""Whole eksctl files: on a new cluster, and on one like eksctl's own."""

import pytest
import yaml

from ansible_collections.nodeready.aws.plugins.module_utils._eksctl.convert import convert
from tests.eksctl.stand_in import StandIn
from tests.support.modules import fails, succeeds

from ..role.support import PLAYBOOK, passed, whole_account

HEAD = """apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: ci, region: us-east-2, version: '1.34', tags: {cost: ml}}
"""
UBUNTU = "/aws/service/canonical/ubuntu/eks/24.04/1.34/stable/current/amd64/hvm/ebs-gp3/ami-id"
GPU = "{name: gpu, instanceType: g4dn.8xlarge, desiredCapacity: 1, taints: [{key: gpu, value: a, effect: NoSchedule}]"


def nodes_of(cluster, app):
    pods = cluster.kube.list("Pod", "kube-system", labelSelector=f"app.kubernetes.io/name={app}")
    return [each["spec"]["nodeName"] for each in pods]


@pytest.mark.timeout(900)
def test_a_new_cluster_gets_eksctls_defaults_and_its_gpus_and_adapters_their_plugins(sandbox, playbook, tmp_path):
    sandbox.timing.instant()
    ec2, file = sandbox.client("ec2"), tmp_path / "cluster.yaml"
    image = ec2.register_image(Name="ubuntu", Architecture="x86_64", RootDeviceName="/dev/sda1")["ImageId"]
    sandbox.publish_parameter(UBUNTU, image)
    web = "{name: web, amiFamily: Ubuntu2404, desiredCapacity: 3, tags: {team: shop}}"
    file.write_text(f"{HEAD}vpc: {{nat: {{gateway: Disable}}}}\nmanagedNodeGroups: [{web}, {GPU}, efaEnabled: true}}]")
    before, stated = whole_account(sandbox), {"eks_eksctl_config": str(file)}
    passed(playbook(PLAYBOOK, vars=stated))
    cluster = sandbox.cluster("ci")
    (gpu,) = (each["metadata"]["name"] for each in cluster.nodes("gpu"))
    assert [nodes_of(cluster, f"nodeready-{each}-device-plugin") for each in ("nvidia", "efa")] == [[gpu], [gpu]]
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    assert cluster.nodegroup("web")["scalingConfig"] == {"minSize": 3, "maxSize": 3, "desiredSize": 3}
    named = [{"Name": "tag:Name", "Values": ["ci-web-Node"]}]
    instances = [x for each in ec2.describe_instances(Filters=named)["Reservations"] for x in each["Instances"]]
    assert [(each["ImageId"], "PublicIpAddress" in each) for each in instances] == [(image, True)] * 3
    assert not ec2.describe_nat_gateways()["NatGateways"]
    assert [each["VpcEndpointType"] for each in ec2.describe_vpc_endpoints()["VpcEndpoints"]] == ["Gateway"]

    sandbox.publish_parameter(UBUNTU, "ami-0123456789abcdef0")
    assert passed(playbook(PLAYBOOK, vars=stated)).changed == 0
    other = {"name": "gpu", "instance_types": ["g5.8xlarge"], "subnet_type": "public"}
    planned = succeeds(
        "eks_plan", name="ci", device_plugins=True, nodegroups=[other | {"on_immutable_change": "replace"}]
    )
    assert "run nodeready-nvidia-device-plugin on g5.8xlarge" in planned["changes"]
    assert "['g4dn.8xlarge', 'g5.8xlarge']" in str(planned["steps"]["early_device_plugins"])
    private = fails("eks_plan", name="ci", nodegroups=[{"name": "db"}])
    assert "no way out for node group db" in private["msg"]
    passed(playbook(PLAYBOOK, vars={**stated, "eks_state": "absent"}))
    assert whole_account(sandbox) == before and not ec2.describe_placement_groups()["PlacementGroups"]


def test_eksctls_own_cluster_keeps_its_plugin_and_its_identities(sandbox):
    sandbox.timing.instant()
    text = f"""{HEAD}
iam:
  withOIDC: true
  serviceAccounts: [{{metadata: {{name: dns, namespace: dns}}, wellKnownPolicies: {{externalDNS: true}}}}]
addons:
  - {{name: vpc-cni, version: latest}}
  - {{name: aws-ebs-csi-driver, wellKnownPolicies: {{ebsCSIController: true}}}}
managedNodeGroups:
  - {GPU}}}
  - {{name: web, privateNetworking: true, preBootstrapCommands: [echo hello], maxPodsPerNode: 20}}
"""
    StandIn(sandbox, yaml.safe_load(text), "1.34")
    variables = {**convert(text).variables, "eks_kubeconfig": ""}
    planned = succeeds("eks_plan", variables=variables)
    assert planned["changes"] == [] and "dns/dns keeps an IAM role" in str(planned["warnings"])
    assert "would take away" in fails("eks_plan", variables={**variables, "eks_purge_pod_identities": True})["msg"]
    adopted = succeeds("eks_plan", variables={**variables, "eks_adopt": True})
    assert "update ServiceAccount dns/dns" in str(adopted["changes"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("availabilityZones: [us-east-2c]", "names the zone us-east-2c, but the new network is in"),
        ("instanceType: p4d.24xlarge, efaEnabled: true", "gets no public address"),
        ("instanceSelector: {vCPUs: 3}", "No current instance type in us-east-2 has vcpus 3"),
        ("amiFamily: Ubuntu2204", "there is no such image"),
    ],
)
def test_a_group_that_cannot_work_is_refused_before_the_network_is_made(sandbox, fields, cause):
    text = f"{HEAD}availabilityZones: [us-east-2a, us-east-2b]\nmanagedNodeGroups: [{{name: web, {fields}}}]"
    assert cause in fails("eks_plan", variables=convert(text).variables)["msg"]
