"""The role's identities, Fargate profiles and purges, and an eksctl file in place of its variables."""

import pytest

from tests.support.modules import fails, succeeds

from ..identity.support import APP, READ, associated, launch_as_karpenter
from .support import PLAYBOOK, passed, variables, whole_account

NAME = {"eks_cluster_name": "ci"}
EKSCTL = """
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: ci, region: us-east-2, tags: {team: shop}}
iam:
  withOIDC: true
  serviceAccounts:
    - metadata: {name: external-dns, namespace: dns}
      wellKnownPolicies: {externalDNS: true}
managedNodeGroups:
  - {name: web, instanceType: m6i.large, desiredCapacity: 2, volumeSize: 40, privateNetworking: true}
"""


@pytest.mark.timeout(900)
def test_karpenter_irsa_and_fargate_come_and_go_with_the_cluster(sandbox, playbook):
    before = whole_account(sandbox)
    stated = {
        **NAME,
        "eks_storage": False,
        "eks_orphans": "fail",
        "eks_pod_identities": [{"preset": "karpenter"}, {**APP, "method": "irsa", "inline_policy": [READ]}],
        "eks_fargate_profiles": [{"name": "jobs", "selectors": [{"namespace": "jobs"}]}],
    }
    predicted = passed(playbook(PLAYBOOK, "--check", vars=stated)).output
    for line in ("create OIDC provider", "create SQS queue", "create Fargate profile jobs", "eks-pod-identity-agent"):
        assert line in predicted
    assert sandbox.calls.writes == []
    passed(playbook(PLAYBOOK, vars=stated))
    cluster = sandbox.cluster("ci")
    assert associated(sandbox) == ["kube-system/karpenter"]
    assert (
        "eks.amazonaws.com/role-arn" in cluster.kube.get("ServiceAccount", "catalog", "shop")["metadata"]["annotations"]
    )
    sandbox.calls.clear()
    again = passed(playbook(PLAYBOOK, vars=stated))
    assert (again.changed, sandbox.calls.writes, "Not in eks_" in again.output) == (0, [], False)

    (role,) = (name for name in whole_account(sandbox) if name.endswith("karpenter-node"))
    instance = launch_as_karpenter(sandbox, role, cluster.nodegroup("general")["subnets"][0])
    absent = {**NAME, "eks_state": "absent", "eks_orphans": "fail"}
    assert f"Karpenter's instances {instance}" in passed(playbook(PLAYBOOK, "--check", vars=absent)).output
    passed(playbook(PLAYBOOK, vars=absent))
    assert whole_account(sandbox) == before


@pytest.mark.timeout(600)
def test_a_cluster_can_have_only_fargate(sandbox, playbook):
    selectors = [{"namespace": "default"}, {"namespace": "kube-system"}]
    stated = {**NAME, "eks_nodegroups": [], "eks_fargate_profiles": [{"name": "all", "selectors": selectors}]}
    passed(playbook(PLAYBOOK, vars=stated))
    kinds = {node["metadata"]["labels"]["eks.amazonaws.com/compute-type"] for node in sandbox.cluster("ci").nodes()}
    assert kinds == {"fargate"}


def test_what_cannot_work_on_fargate_alone_is_refused_before_any_write(sandbox):
    profiles = [{"name": "jobs", "selectors": [{"namespace": "jobs"}]}]
    refused = fails("eks_plan", name="ci", nodegroups=[], fargate_profiles=profiles, pod_identities=["external_dns"])
    assert {each["code"] for each in refused["findings"]} >= {"dns_not_ready", "no_nodes", "identity_on_fargate"}


@pytest.mark.timeout(600)
def test_what_is_not_listed_is_named_and_goes_only_with_its_purge(sandbox, playbook):
    stated = variables(sandbox, eks_storage=False, eks_addons=[], eks_access_entries=[], eks_pod_identities=[])
    passed(playbook(PLAYBOOK, vars=stated))
    eks, former = sandbox.client("eks"), sandbox.role("former", "pods.eks.amazonaws.com", [])
    eks.create_access_entry(clusterName="ci", principalArn=former)
    eks.create_pod_identity_association(clusterName="ci", namespace="old", serviceAccount="app", roleArn=former)
    succeeds("eks_addon", cluster_name="ci", name="aws-ebs-csi-driver", wait=False)
    entries = set(eks.list_access_entries(clusterName="ci")["accessEntries"])
    assert succeeds("eks_plan", name="ci", nodegroups=[], storage=False)["unlisted"] == sorted(
        [
            f"Not in eks_access_entries: {former}",
            "Not in eks_nodegroups: general",
            "Not in eks_addons: aws-ebs-csi-driver",
            "Not in eks_pod_identities: old/app",
        ]
    )
    sandbox.calls.clear()
    assert "Not in eks_addons: aws-ebs-csi-driver" in passed(playbook(PLAYBOOK, vars=stated)).output
    undefined = playbook(PLAYBOOK, vars=variables(sandbox, eks_purge_addons=True))
    assert "eks_purge_addons needs eks_addons" in undefined.output and sandbox.calls.writes == []

    purges = {f"eks_purge_{kind}": True for kind in ("addons", "access_entries", "pod_identities")}
    assert "Not in eks_" not in passed(playbook(PLAYBOOK, vars={**stated, **purges})).output
    assert sandbox.calls.writes.operations == ["DeleteAccessEntry", "DeletePodIdentityAssociation", "DeleteAddon"]
    assert entries - set(eks.list_access_entries(clusterName="ci")["accessEntries"]) == {former}


def test_a_purge_that_cannot_see_is_refused_and_a_report_says_so(sandbox):
    sandbox.create_cluster("ci", kubernetes=False)
    sandbox.faults.deny("eks", "ListAccessEntries")
    assert "eks_access_entries was not looked for" in succeeds("eks_plan", name="ci")["unlisted"][0]
    assert "needs the list of what exists" in fails("eks_plan", name="ci", purge_access_entries=True)["msg"]


@pytest.mark.timeout(600)
def test_an_eksctl_file_is_all_that_it_takes(sandbox, playbook, tmp_path):
    before, file = whole_account(sandbox), tmp_path / "cluster.yaml"
    stated = {"eks_eksctl_config": str(file)}
    file.write_text(f"{EKSCTL}outpost: {{controlPlaneInstanceType: m5.large}}\n")
    sandbox.calls.clear()
    assert "outpost:" in playbook(PLAYBOOK, vars=stated).output and sandbox.calls == []
    file.write_text(EKSCTL.replace("\n", "\r\n"), encoding="utf-16")
    assert "[WARNING]: With no metadata.version" in passed(playbook(PLAYBOOK, vars=stated)).output
    cluster = sandbox.cluster("ci")
    assert (cluster.describe()["tags"]["team"], len(cluster.nodes("web"))) == ("shop", 2)
    assert cluster.kube.get("ServiceAccount", "external-dns", "dns")
    network = sandbox.client("ec2").describe_vpcs(VpcIds=[cluster.describe()["resourcesVpcConfig"]["vpcId"]])
    assert network["Vpcs"][0]["CidrBlock"] == "192.168.0.0/16"
    assert passed(playbook(PLAYBOOK, vars=stated)).changed == 0
    assert (
        "Not in eks_pod_identities: dns/external-dns" in succeeds("eks_plan", name="ci", pod_identities=[])["unlisted"]
    )
    file.write_text(EKSCTL.partition("  - {name: web")[0])
    assert "needs eks_nodegroups" in playbook(PLAYBOOK, vars={**stated, "eks_purge_nodegroups": True}).output
    passed(playbook(PLAYBOOK, vars={**stated, "eks_state": "absent"}))
    assert whole_account(sandbox) == before


def test_what_only_shapes_something_new_leaves_eksctls_own_cluster_alone(sandbox, playbook, tmp_path):
    sandbox.timing.instant()
    cluster, file = sandbox.create_cluster("ci", tags={"alpha.eksctl.io/cluster-name": "ci"}), tmp_path / "cluster.yaml"
    labels = {"alpha.eksctl.io/cluster-name": "ci", "alpha.eksctl.io/nodegroup-name": "web"}
    cluster.add_nodegroup("web", 2, instanceTypes=["m5.large"], labels=labels)
    network = "availabilityZones: [us-east-2a, us-east-2b]\nvpc: {cidr: 10.9.0.0/16, nat: {gateway: HighlyAvailable}}\n"
    head = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: ci, region: us-east-2}\n"
    file.write_text(f"{head}{network}managedNodeGroups: [{{name: web}}]\n")
    sandbox.calls.clear()
    passed(playbook(PLAYBOOK, vars={"eks_eksctl_config": str(file)}))
    assert sandbox.calls.writes == []

    file.write_text(f"{file.read_text()}nodeGroups: [{{name: db, desiredCapacity: 1}}]\n")
    passed(playbook(PLAYBOOK, vars={"eks_eksctl_config": str(file), "eks_eksctl_as_managed": "yes"}))
    (made,) = (each for each in sandbox.calls.named("CreateLaunchTemplate") if not each.params.get("DryRun"))
    data = made.params["LaunchTemplateData"]
    assert data["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"] == 80
    assert data["MetadataOptions"]["HttpPutResponseHopLimit"] == 2
