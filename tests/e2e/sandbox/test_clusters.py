"""Clusters, add-ons and Fargate profiles in the EKS front."""

import json

from tests.sandbox import wait_until

from .helpers import finished, refused


def test_a_cluster_takes_one_update_of_one_kind_at_a_time(sandbox, eks, aws_cluster):
    logging = {"clusterLogging": [{"types": ["api"], "enabled": True}]}
    with refused("InvalidParameterException", "Only one type"):
        eks.update_cluster_config(name="test", logging=logging, deletionProtection=True)

    sandbox.timing.update = 60
    reply = eks.update_cluster_config(name="test", logging=logging)
    with refused("ResourceInUseException"):
        eks.update_cluster_version(name="test", version="1.35")
    sandbox.timing.update = 0

    assert finished(eks, reply)["status"] == "Successful"
    assert aws_cluster.describe()["logging"]["clusterLogging"][0] == {"types": ["api"], "enabled": True}


def test_each_kind_of_cluster_update_is_applied(sandbox, eks, aws_cluster):
    key = [{"resources": ["secrets"], "provider": {"keyArn": "arn:aws:kms:us-east-2:123456789012:key/dummy"}}]
    finished(eks, eks.associate_encryption_config(clusterName="test", encryptionConfig=key))
    auto_mode = {
        "computeConfig": {"enabled": True},
        "storageConfig": {"blockStorage": {"enabled": True}},
        "kubernetesNetworkConfig": {"elasticLoadBalancing": {"enabled": True}},
    }
    with refused("InvalidParameterException", "Auto Mode"):
        eks.update_cluster_config(name="test", computeConfig={"enabled": True})
    for change in (
        {"resourcesVpcConfig": {"endpointPrivateAccess": True}},
        {"resourcesVpcConfig": {"securityGroupIds": [sandbox.security_group]}},
        {"accessConfig": {"authenticationMode": "API"}},
        auto_mode,
    ):
        finished(eks, eks.update_cluster_config(name="test", **change))

    live = aws_cluster.describe()
    assert live["resourcesVpcConfig"]["endpointPrivateAccess"] is True
    assert live["resourcesVpcConfig"]["securityGroupIds"] == [sandbox.security_group]
    assert (live["encryptionConfig"], live["computeConfig"]) == (key, {"enabled": True})
    with refused("InvalidParameterException", "from API to"):
        eks.update_cluster_config(name="test", accessConfig={"authenticationMode": "API_AND_CONFIG_MAP"})


def test_an_upgrade_goes_one_minor_at_a_time_and_a_failed_one_ends_active(sandbox, eks):
    cluster = sandbox.create_cluster(kubernetes=False, version="1.32")
    with refused("InvalidParameterException", "from 1.32 to 1.34"):
        eks.update_cluster_version(name="test", version="1.34")

    sandbox.faults.fail_next_update("IpNotAvailable")
    update = finished(eks, eks.update_cluster_version(name="test", version="1.33"))
    assert (update["status"], update["errors"][0]["errorCode"]) == ("Failed", "IpNotAvailable")
    assert (cluster.describe()["status"], cluster.describe()["version"]) == ("ACTIVE", "1.32")

    finished(eks, eks.update_cluster_version(name="test", version="1.33"))
    assert cluster.describe()["version"] == "1.33"
    assert eks.describe_cluster_versions(defaultOnly=True)["clusterVersions"][0]["clusterVersion"] == "1.34"


def test_deletion_waits_for_protection_groups_and_profiles(sandbox, eks):
    cluster = sandbox.create_cluster(kubernetes=False, deletionProtection=True)
    cluster.add_nodegroup("general", size=1)
    profile = {"clusterName": "test", "fargateProfileName": "default"}
    eks.create_fargate_profile(**profile, podExecutionRoleArn=sandbox.node_role(), selectors=[{"namespace": "a"}])

    with refused("InvalidRequestException", "deletion protection"):
        eks.delete_cluster(name="test")
    finished(eks, eks.update_cluster_config(name="test", deletionProtection=False))
    with refused("ResourceInUseException", "nodegroups attached"):
        eks.delete_cluster(name="test")
    eks.delete_nodegroup(clusterName="test", nodegroupName="general")
    eks.delete_fargate_profile(**profile)
    wait_until(lambda: not eks.list_nodegroups(clusterName="test")["nodegroups"])
    wait_until(lambda: not eks.list_fargate_profiles(clusterName="test")["fargateProfileNames"])
    eks.delete_cluster(name="test")

    wait_until(lambda: not eks.list_clusters()["clusters"])
    assert sandbox.client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"] == []
    assert sandbox.client("ec2").describe_launch_templates()["LaunchTemplates"] == []


def test_tags_follow_the_arn(eks, aws_cluster):
    arn = aws_cluster.add_nodegroup("general", size=0, tags={"Old": "1"})["nodegroupArn"]
    eks.tag_resource(resourceArn=arn, tags={"Cost Centre": "a/b"})
    eks.untag_resource(resourceArn=arn, tagKeys=["Old", "not there"])

    assert aws_cluster.nodegroup("general")["tags"] == {"Cost Centre": "a/b"}


def test_adopting_a_self_managed_addon_needs_overwrite_and_dns_needs_nodes(eks, cluster):
    conflict = cluster.add_addon("kube-proxy", resolveConflicts="NONE")
    assert (conflict["status"], conflict["health"]["issues"][0]["code"]) == ("CREATE_FAILED", "ConfigurationConflict")
    assert cluster.add_addon("vpc-cni")["status"] == "ACTIVE"
    assert cluster.add_addon("coredns")["status"] == "DEGRADED"

    cluster.add_node("one")

    wait_until(lambda: cluster.addon("coredns")["status"] == "ACTIVE")


def test_an_addon_update_meets_edits_made_by_hand(eks, cluster):
    cluster.add_node("one")
    cluster.add_addon("coredns")
    path = cluster.kube.path("Deployment", "coredns", "kube-system")
    cluster.kube.patch(path, {"spec": {"replicas": 1}})
    newest = eks.describe_addon_versions(addonName="coredns", kubernetesVersion="1.34")["addons"][0]["addonVersions"][0]
    change = {"addonVersion": newest["addonVersion"], "configurationValues": json.dumps({"replicaCount": 3})}

    def update(**more):
        return finished(
            eks, eks.update_addon(clusterName="test", addonName="coredns", **change, **more), addonName="coredns"
        )

    assert update()["errors"][0]["errorCode"] == "ConfigurationConflict"
    assert update(resolveConflicts="OVERWRITE")["status"] == "Successful"
    assert cluster.kube.get(path)["spec"]["replicas"] == 3
    assert cluster.addon("coredns")["addonVersion"] == newest["addonVersion"]

    eks.delete_addon(clusterName="test", addonName="coredns")
    wait_until(lambda: not eks.list_addons(clusterName="test")["addons"])
    assert cluster.kube.find(path) is None


def test_an_addon_owns_its_pod_identity(eks, aws_cluster):
    addon = aws_cluster.add_storage()

    [summary] = eks.list_pod_identity_associations(clusterName="test")["associations"]
    assert (summary["ownerArn"], [summary["associationArn"]]) == (addon["addonArn"], addon["podIdentityAssociations"])
    described = eks.describe_addon_configuration(addonName=addon["addonName"], addonVersion=addon["addonVersion"])
    assert described["podIdentityConfiguration"][0]["serviceAccount"] == summary["serviceAccount"]

    reply = eks.update_addon(clusterName="test", addonName=addon["addonName"], podIdentityAssociations=[])
    finished(eks, reply, addonName=addon["addonName"])
    assert eks.list_pod_identity_associations(clusterName="test")["associations"] == []
