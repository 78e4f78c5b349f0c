"""For each module, tasks that between them state every option. Each is applied before the sweep tries its slips.

A function has the name of its module, and takes fixtures.
"""

import json
from pathlib import Path

import botocore.httpsession
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from tests.sandbox import CHARTS
from tests.support.gateways import nat_subnets
from tests.support.modules import succeeds

TAGS = {"team": "shop"}
READ_ONLY = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
STATEMENT = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}


def boundary(sandbox):
    return sandbox.client("iam").create_policy(PolicyName="most", PolicyDocument=json.dumps(STATEMENT))["Policy"]["Arn"]


def key(sandbox):
    return sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]


def fargate_role(sandbox):
    return sandbox.role("pods", "eks-fargate-pods.amazonaws.com", ["AmazonEKSFargatePodExecutionRolePolicy"])


def workload_role(sandbox, name="workload"):
    return sandbox.role(name, "pods.eks.amazonaws.com", ["AmazonEKS_CNI_Policy"])


def bare(sandbox, name="ci", **options):
    sandbox.create_cluster(name, kubernetes=False, **options)
    return {"cluster_name": name}


def ready(sandbox):
    cluster = sandbox.create_cluster("ci")
    cluster.add_nodegroup("general")
    cluster.wait_for_dns()
    return {"cluster_name": "ci"}


def eks_access_entry(sandbox, monkeypatch):
    user, session = sandbox.add_user("dev"), sandbox.add_role_session("deploy")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(Path("credentials").resolve()))
    Path("credentials").write_text(
        f"[dev]\naws_access_key_id={user.access_key}\naws_secret_access_key={user.secret_key}\n"
    )
    entry = {
        **bare(sandbox),
        "principal_arn": user.iam_arn,
        "type": "STANDARD",
        "username": "dev",
        "kubernetes_groups": ["readers"],
        "access_policies": [{"policy": "AmazonEKSViewPolicy", "namespaces": ["shop"]}],
        "tags": TAGS,
        "ignore": [{"code": "last_admin_removed", "object": "dev"}],
    }
    yield {
        **entry,
        "access_key": session.access_key,
        "secret_key": session.secret_key,
        "session_token": session.session_token,
    }
    yield {
        **entry,
        "profile": "dev",
        "access_key": "",
        "secret_key": "",
        "endpoint_url": sandbox.url,
        "aws_ca_bundle": botocore.httpsession.get_cert_path(True),
        "aws_config": {"read_timeout": 20},
    }


def eks_addon(sandbox):
    cluster = ready(sandbox)
    sandbox.cluster("ci").add_addon("eks-pod-identity-agent")
    identity = [{"service_account": "aws-node", "role_arn": workload_role(sandbox)}]
    yield {**cluster, "name": "vpc-cni", "pod_identity": identity, "resolve_conflicts": "OVERWRITE", "tags": TAGS}
    yield {
        **cluster,
        "name": "coredns",
        "version": "latest",
        "resolve_conflicts": "OVERWRITE",
        "configuration": {"replicaCount": 3},
        "service_account_role_arn": workload_role(sandbox, "dns"),
    }


def eks_addons(sandbox):
    yield {**ready(sandbox), "addons": [{"name": "eks-pod-identity-agent"}], "cluster_version": "1.34"}


def control_plane(sandbox):
    return {
        "version": "1.34",
        "role_arn": sandbox.cluster_role(),
        "subnets": sandbox.subnets,
        "security_groups": [sandbox.security_group],
        "endpoint_public_access": True,
        "endpoint_private_access": True,
        "logging": ["audit"],
        "authentication_mode": "API",
        "encryption_key_arn": key(sandbox),
        "deletion_protection": True,
        "service_ipv4_cidr": "172.21.0.0/16",
        "ip_family": "ipv4",
        "support_type": "EXTENDED",
        "log_retention_days": 400,
        "creator_admin": True,
        "zonal_shift": True,
        "control_plane_tier": "tier-xl",
        "tags": TAGS,
    }


def eks_cluster(sandbox):
    sandbox.kubernetes = False
    settings = control_plane(sandbox)
    yield {"name": "ci", **settings, "initial_tags": {"born": "here"}, "bootstrap_self_managed_addons": False}
    yield {
        "name": "auto",
        "role_arn": succeeds("eks_iam_role", cluster_name="auto", purpose="cluster", auto_mode=True)["arn"],
        "subnets": sandbox.subnets,
        "auto_mode": True,
        "auto_mode_node_pools": ["system"],
        "auto_mode_node_role_arn": sandbox.node_role(),
    }


def eks_cluster_info(sandbox):
    yield {"name": bare(sandbox)["cluster_name"]}


def eks_cluster_ready(sandbox):
    yield {
        **ready(sandbox),
        "nodegroups": ["general"],
        "architecture": "amd64",
        "release_name": "app",
        "manifests": yaml.safe_dump(CONFIG_MAP),
        "helm_version": "4",
        "reports": ["report.json"],
        "wait": False,
    }
    yield {"kubeconfig": str(sandbox.cluster("ci").kubeconfig), "wait": False}


def eks_doctor(sandbox):
    yield {**ready(sandbox), "reports": ["report.json"]}


def eks_fargate_profile(sandbox):
    private = nat_subnets(sandbox)
    profile = {
        **bare(sandbox, resourcesVpcConfig={"subnetIds": [*sandbox.subnets, *private]}),
        "role_arn": fargate_role(sandbox),
        "subnets": private[:1],
        "selectors": [{"namespace": "jobs", "labels": {"on": "fargate"}}],
        "tags": TAGS,
    }
    yield {**profile, "name": "jobs", "replaces": "older"}


def eks_iam_role(sandbox):
    role = {"cluster_name": "ci", "path": "/eks/", "permissions_boundary": boundary(sandbox), "tags": TAGS}
    rights = {"presets": ["xray"], "inline_policy": STATEMENT, "extra_policies": [READ_ONLY], "ip_family": "ipv6"}
    yield {**role, **rights, "purpose": "node", "nodegroup": "general"}


def eks_kms_key(sandbox):
    yield {"cluster_name": "ci", "tags": TAGS}


def eks_kubeconfig(sandbox):
    yield {**bare(sandbox), "path": "kubeconfig", "namespace": "shop"}


def eks_nodegroup(sandbox):
    ec2 = sandbox.client("ec2")
    sizes = {"min_size": 0, "max_size": 3, "desired_size": 0}
    group = {**ready(sandbox), "node_role": sandbox.node_role(), "scaling_config": sizes}
    override = {
        "node_monitoring_condition": "NetworkingReady",
        "node_unhealthy_reason": "InterfaceNotUp",
        "min_repair_wait_time_mins": 10,
        "repair_action": "Reboot",
    }
    yield {
        **group,
        "name": "plain",
        "subnets": sandbox.subnets[:1],
        "instance_types": ["m5.large"],
        "ami_type": "AL2023_x86_64_STANDARD",
        "capacity_type": "ON_DEMAND",
        "disk_size": 50,
        "remote_access": {
            "ec2_ssh_key": ec2.create_key_pair(KeyName="ops")["KeyName"],
            "source_sg": [sandbox.security_group],
        },
        "version": "1.34",
        "release_version": "1.34.1-20251120",
        "labels": TAGS,
        "taints": [{"key": "gpu", "value": "a", "effect": "NO_SCHEDULE"}],
        "tags": TAGS,
        "update_config": {"max_unavailable": 2, "update_strategy": "MINIMAL"},
        "node_repair_config": {
            "enabled": True,
            "max_unhealthy_node_threshold_count": 2,
            "max_parallel_nodes_repaired_count": 2,
            "node_repair_config_overrides": [override],
        },
        "warm_pool_config": {
            "enabled": True,
            "max_group_prepared_capacity": 3,
            "pool_state": "RUNNING",
            "reuse_on_scale_in": True,
        },
        "replaces": "older",
        "drain": {"timeout": 60},
    }
    public_key = ed25519.Ed25519PrivateKey.generate().public_key()
    openssh = public_key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()
    yield {
        **group,
        "name": "tuned",
        "zones": [f"{sandbox.region}a"],
        "scaling_config": {"min_size": 0, "max_size": 3, "initial_size": 1},
        "root_volume": {
            "size": 50,
            "type": "gp3",
            "iops": 4000,
            "throughput": 200,
            "encrypted": True,
            "kms_key_id": key(sandbox),
        },
        "metadata_options": {
            "http_tokens": "optional",
            "http_put_response_hop_limit": 3,
            "http_endpoint": "enabled",
            "instance_metadata_tags": "enabled",
        },
        "instance_tags": TAGS,
        "security_groups": [sandbox.security_group],
        "kubelet": {"maxPods": 11},
        "user_data": "#!/bin/bash\necho hello\n",
        "remote_access": {"public_key": openssh, "source_sg": [sandbox.security_group]},
        "update_config": {"max_unavailable_percentage": 25},
        "node_repair_config": {
            "enabled": True,
            "max_unhealthy_node_threshold_percentage": 30,
            "max_parallel_nodes_repaired_percentage": 20,
        },
    }
    image = ec2.register_image(Name="own", Architecture="x86_64", RootDeviceName="/dev/xvda")["ImageId"]
    ec2.create_placement_group(GroupName="near", Strategy="spread")
    ec2.create_tags(Resources=sandbox.subnets[:1], Tags=[{"Key": "kubernetes.io/role/elb", "Value": "1"}])
    yield {**group, "name": "fabric", "instance_types": ["c5n.9xlarge"], "efa": True, "subnet_type": "public"}
    yield {
        **group,
        "name": "own-image",
        "image_id": image,
        "ami_type": "AL2023_x86_64_STANDARD",
        "placement_group": "near",
    }
    template = ec2.create_launch_template(LaunchTemplateName="theirs", LaunchTemplateData={"InstanceType": "m5.large"})
    template = template["LaunchTemplate"]["LaunchTemplateId"]
    ec2.create_launch_template_version(LaunchTemplateId=template, LaunchTemplateData={"InstanceType": "m5.xlarge"})
    yield {**group, "name": "by-id", "launch_template": {"id": template, "version": "2"}}
    yield {**group, "name": "by-name", "launch_template": {"name": "theirs"}}


def eks_nodegroup_info(sandbox):
    cluster = bare(sandbox)
    sandbox.cluster("ci").add_nodegroup("general")
    yield {**cluster, "names": ["general"]}


def eks_nodegroups(sandbox):
    yield {
        **ready(sandbox),
        "nodegroups": [{"name": "general"}, {"name": "batch"}],
        "purge": True,
        "node_role": sandbox.node_role(),
        "subnets": sandbox.subnets[:1],
        "version": "1.34",
        "template_defaults": {"root_volume": {"size": 50}},
    }


def eks_oidc_provider(sandbox):
    yield {**bare(sandbox), "tags": TAGS}


def eks_orphans(sandbox):
    yield bare(sandbox)


def eks_pod_identities(sandbox):
    cluster = ready(sandbox)
    sandbox.cluster("ci").add_addon("eks-pod-identity-agent")
    yield {
        **cluster,
        "pod_identities": [{"namespace": "default", "service_account": "app", "policies": [READ_ONLY]}],
        "purge": True,
        "path": "/eks/",
        "permissions_boundary": boundary(sandbox),
        "tags": TAGS,
        "settle_seconds": 0,
    }


def eks_pod_identity(sandbox):
    identity = {**ready(sandbox), "namespace": "default", "settle_seconds": 0}
    sandbox.cluster("ci").add_addon("eks-pod-identity-agent")
    yield {
        **identity,
        "service_account": "made",
        "preset": ["external_dns"],
        "policies": [READ_ONLY],
        "inline_policy": STATEMENT,
        "role_name": "made",
        "path": "/eks/",
        "permissions_boundary": boundary(sandbox),
        "tags": TAGS,
        "create_service_account": True,
        "service_account_labels": TAGS,
        "service_account_annotations": TAGS,
        "helm_release": "app",
    }
    roles = {"role_arn": workload_role(sandbox), "target_role_arn": workload_role(sandbox, "target")}
    yield {**identity, "service_account": "given", **roles}
    nodes = {"node_policies": [READ_ONLY], "node_subnets": sandbox.subnets[:1]}
    yield {**identity, "service_account": "karpenter", "preset": ["karpenter"], **nodes}


def release():
    return {"name": "app", "namespace": "default", "check_images": False, "values": {"replicas": 1}}


def eks_release(sandbox, chart_repository):
    yield {**ready(sandbox), **release(), "chart_ref": "web", "chart_repo_url": chart_repository, "binary_path": "helm"}


def eks_releases(sandbox):
    first = {**release(), "chart_ref": str(CHARTS / "web")}
    releases = [{**first, "name": "front", "needs": ["app"]}, first]
    yield {**ready(sandbox), "releases": releases, "binary_path": "helm", "list_name": "ours", "purge": True}


def eks_export(sandbox):
    yield {**bare(sandbox), "dest": "ci.yml"}


def rules(sandbox):
    vpn = {"from": ["10.8.0.0/16", sandbox.security_group], "ports": ["443", "8000-8080"], "description": "VPN"}
    return [vpn, {"to": ["10.9.0.0/16"], "protocol": "udp", "ports": ["53"]}]


def eks_security_group_rules(sandbox):
    yield {**bare(sandbox), "rules": rules(sandbox), "purge": True, "tags": TAGS}
    yield {**bare(sandbox, "other"), "rules": rules(sandbox)[::-1], "purge": True}


def eks_storage_class(sandbox):
    cluster = ready(sandbox)
    sandbox.cluster("ci").add_storage()
    yield {**cluster, "volume_tags": TAGS}


def eks_vpc(sandbox):
    zones = [f"{sandbox.region}a", f"{sandbox.region}c"]
    yield {
        "name": "ci",
        "cidr": "10.8.0.0/16",
        "zones": zones,
        "nat": "per_zone",
        "ipv6": True,
        "endpoints": ["s3", "sts"],
        "tags": TAGS,
    }


def eks_webhook_unblock(sandbox):
    yield ready(sandbox)


def role(sandbox):
    private = nat_subnets(sandbox)
    settings = {**control_plane(sandbox), "subnets": [*sandbox.subnets, *private]}
    yield {
        **{f"eks_{name}": value for name, value in settings.items()},
        "eks_cluster_name": "ci",
        "eks_node_policies": [READ_ONLY],
        "eks_node_subnets": private,
        "eks_security_group_rules": rules(sandbox),
        "eks_purge_security_group_rules": True,
        "eks_device_plugins": True,
        "eks_metrics_server": True,
        "eks_permissions_boundary": boundary(sandbox),
        "eks_iam_path": "/eks/",
        "eks_defaults_of": "role",
        "eks_nodegroups": [
            {"name": "shop", "iam": {"policies": [READ_ONLY], "presets": ["xray"], "inline_policy": STATEMENT}},
            {"name": "batch"},
        ],
        "eks_nodegroup_defaults": {"labels": TAGS, "scaling_config": {"min_size": 1, "max_size": 2, "desired_size": 1}},
        "eks_addons": [{"name": "coredns"}],
        "eks_access_entries": [
            {"principal_arn": sandbox.add_user("dev").iam_arn, "access_policies": [{"policy": "AmazonEKSViewPolicy"}]}
        ],
        "eks_pod_identities": [{"namespace": "default", "service_account": "app", "policies": [READ_ONLY]}],
        **{f"eks_purge_{each}": True for each in ("nodegroups", "addons", "access_entries", "pod_identities")},
        "eks_oidc_provider": True,
        "eks_fargate_profiles": [{"name": "jobs", "selectors": [{"namespace": "jobs"}]}],
        "eks_storage": True,
        "eks_kubeconfig": str(Path("kubeconfig").resolve()),
        "eks_kubeconfig_context": "shop",
        "eks_namespace": "default",
        "eks_release_name": "app",
        "eks_releases": [{**release(), "chart_ref": str(CHARTS / "web")}],
        "eks_release_defaults": {"settle": 0},
        "eks_reports": ["plan.md"],
        "eks_ignore": [{"code": "last_admin_removed"}],
        "eks_min_nodes": 2,
        "eks_helm_version": "4",
        "eks_confirm_delete": "ci",
    }
    image = sandbox.client("ec2").register_image(Name="own", Architecture="x86_64", RootDeviceName="/dev/xvda")
    sandbox.publish_parameter("/images/ubuntu", image["ImageId"])
    if_new = {"min_size": 1, "max_size": 2, "vcpus": 2, "memory_mib": 8192, "gpus": 0, "architecture": "amd64"}
    if_new |= {"image_parameter": "/images/ubuntu", "user_data": "#!/bin/bash\n/etc/eks/bootstrap.sh auto\n"}
    yield {
        "eks_cluster_name": "auto",
        "eks_subnets": sandbox.subnets,
        "eks_auto_mode": True,
        "eks_create_encryption_key": True,
        "eks_security_group_rules": rules(sandbox)[::-1],
        "eks_cluster_policies": [READ_ONLY],
        "eks_auto_mode_node_pools": ["system"],
        "eks_auto_mode_node_role_arn": sandbox.node_role("auto"),
        "eks_node_role_arn": sandbox.node_role(),
        "eks_nodegroups": [{"name": "general"}, {"name": "ubuntu", "if_new": if_new}],
        "eks_addons": [{"name": name} for name in ("vpc-cni", "kube-proxy", "coredns")],
    }
