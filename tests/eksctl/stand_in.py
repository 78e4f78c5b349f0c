"""Makes, through the API, a cluster like the one that eksctl makes from a file. It shares no code with the converter.

Its settings follow eksctl's source. It knows the fields that public files mostly use, and makes no self-managed group.
"""

import base64
import json
from pathlib import Path

from tests.support.gateways import nat_subnets

LOG_TYPES = ["api", "audit", "authenticator", "controllerManager", "scheduler"]
EFFECTS = {"NoSchedule": "NO_SCHEDULE", "PreferNoSchedule": "PREFER_NO_SCHEDULE", "NoExecute": "NO_EXECUTE"}
AUTO_MODE = [f"AmazonEKS{each}Policy" for each in ("Cluster", "Compute", "BlockStorage", "LoadBalancing", "Networking")]
PLUGIN = {"name": "nvidia-device-plugin-ds"}


def stated(**members):
    return {name: value for name, value in members.items() if value not in (None, [], {})}


def part(config, *path):
    for name in path:
        config = config.get(name) or {}
    return config


class StandIn:
    def __init__(self, sandbox, config, version):
        self.sandbox, self.config, self.version = sandbox, config, version
        self.name, self.ec2, self.eks = config["metadata"]["name"], sandbox.client("ec2"), sandbox.client("eks")
        self.subnets = {"elb": list(sandbox.subnets), "internal-elb": nat_subnets(sandbox)}
        more = set(config.get("availabilityZones") or ()) - {sandbox.region + each for each in "ab"}
        for role, ids in self.subnets.items():
            ids += [self._subnet_like(ids[0], zone) for zone in sorted(more)]
            self.ec2.create_tags(Resources=ids, Tags=[{"Key": f"kubernetes.io/role/{role}", "Value": "1"}])
        self.cluster = self._control_plane()
        self.provider = self._provider() if part(config, "iam", "withOIDC") else None
        for group in config.get("managedNodeGroups") or ():
            self._group(group)
        self._addons()
        for account in part(config, "iam", "serviceAccounts"):
            self._service_account(account)

    def _control_plane(self):
        config, sandbox = self.config, self.sandbox
        endpoints, logs = part(config, "vpc", "clusterEndpoints"), part(config, "cloudWatch", "clusterLogging")
        types = LOG_TYPES if {"*", "all"} & {*logs.get("enableTypes", ())} else logs.get("enableTypes")
        more = {}
        if part(config, "autoModeConfig", "enabled"):
            pools = config["autoModeConfig"].get("nodePools", ["general-purpose", "system"])
            more = {
                "roleArn": sandbox.role("eksctl-auto", "eks.amazonaws.com", AUTO_MODE),
                "computeConfig": stated(enabled=True, nodePools=pools, nodeRoleArn=pools and sandbox.node_role("auto")),
                "storageConfig": {"blockStorage": {"enabled": True}},
                "kubernetesNetworkConfig": {"elasticLoadBalancing": {"enabled": True}},
            }
        tags = {key: str(value) for key, value in part(config, "metadata", "tags").items()}
        cluster = sandbox.create_cluster(
            self.name,
            version=self.version,
            tags={**tags, "alpha.eksctl.io/cluster-name": self.name},
            accessConfig={
                "authenticationMode": part(config, "accessConfig", "authenticationMode") or "API_AND_CONFIG_MAP"
            },
            resourcesVpcConfig=stated(
                subnetIds=[each for ids in self.subnets.values() for each in ids],
                endpointPublicAccess=endpoints.get("publicAccess", True),
                endpointPrivateAccess=endpoints.get("privateAccess", False),
                publicAccessCidrs=part(config, "vpc", "publicAccessCIDRs"),
            ),
            bootstrapSelfManagedAddons=False,
            **stated(logging=types and {"clusterLogging": [{"types": types, "enabled": True}]}),
            **more,
        )
        if days := logs.get("logRetentionInDays"):
            group = f"/aws/eks/{self.name}/cluster"
            sandbox.client("logs").put_retention_policy(logGroupName=group, retentionInDays=days)
        if not more:
            for name in ("vpc-cni", "kube-proxy"):
                self._addon(cluster, name)
        return cluster

    def _provider(self):
        issuer = self.cluster.describe()["identity"]["oidc"]["issuer"]
        made = self.sandbox.client("iam").create_open_id_connect_provider(
            Url=issuer, ClientIDList=["sts.amazonaws.com"]
        )
        return made["OpenIDConnectProviderArn"]

    def _irsa_role(self, namespace, account, policies, name=None):
        subject = {f"{self.provider.partition('/')[2]}:sub": f"system:serviceaccount:{namespace}:{account}"}
        statement = {
            "Effect": "Allow",
            "Principal": {"Federated": self.provider},
            "Condition": {"StringEquals": subject},
        }
        trust = {"Version": "2012-10-17", "Statement": [{**statement, "Action": "sts:AssumeRoleWithWebIdentity"}]}
        iam, name = self.sandbox.client("iam"), name or f"eksctl-{account}"[:64]
        arn = iam.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(trust))["Role"]["Arn"]
        for policy in policies:
            iam.attach_role_policy(RoleName=name, PolicyArn=f"arn:aws:iam::aws:policy/{policy}")
        return arn

    def _addon(self, cluster, name, **more):
        listed = next((each for each in self.config.get("addons") or () if each["name"] == name), {})
        version = listed.get("version")
        if version == "latest":
            (offer,) = self.eks.describe_addon_versions(addonName=name, kubernetesVersion=self.version)["addons"]
            version = offer["addonVersions"][0]["addonVersion"]
        options = stated(addonVersion=version, configurationValues=listed.get("configurationValues"), **more)
        cluster.add_addon(name, **options)

    def _addons(self):
        names = {"coredns", "metrics-server"} - (
            {"coredns"} if part(self.config, "autoModeConfig", "enabled") else set()
        )
        names |= {each["name"] for each in self.config.get("addons") or ()}
        for name in sorted(names - {*self.eks.list_addons(clusterName=self.name)["addons"]}):
            has_role = name == "aws-ebs-csi-driver" and self.provider
            rights = ("kube-system", "ebs-csi-controller-sa", ["service-role/AmazonEBSCSIDriverPolicy"], "eksctl-ebs")
            self._addon(self.cluster, name, serviceAccountRoleArn=self._irsa_role(*rights) if has_role else None)

    def _service_account(self, account):
        name, namespace = account["metadata"]["name"], account["metadata"].get("namespace", "default")
        arn = account.get("attachRoleARN") or self._irsa_role(namespace, name, [], account.get("roleName"))
        if not account.get("roleOnly"):
            labels = {**part(account, "metadata", "labels"), "app.kubernetes.io/managed-by": "eksctl"}
            metadata = {"name": name, "namespace": namespace, "labels": labels}
            metadata["annotations"] = {**part(account, "metadata", "annotations"), "eks.amazonaws.com/role-arn": arn}
            self.cluster.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
            self.cluster.kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})

    def _key_pair(self, group):
        ssh = part(group, "ssh")
        if "publicKeyName" in ssh or not (ssh.get("allow") or "publicKeyPath" in ssh):
            return ssh.get("publicKeyName")
        key = Path(ssh.get("publicKeyPath", "~/.ssh/id_rsa.pub")).expanduser().read_bytes()
        name = f"eksctl-{self.name}-nodegroup-{group['name']}-00:11"
        return self.ec2.import_key_pair(KeyName=name, PublicKeyMaterial=key)["KeyName"]

    def _template(self, group, tags):
        kind = group.get("volumeType", "gp3")
        speed = {"Iops": group.get("volumeIOPS", 3000), "Throughput": group.get("volumeThroughput", 125)}
        volume = stated(VolumeSize=group.get("volumeSize", 80), VolumeType=kind, Encrypted=group.get("volumeEncrypted"))
        tags = {"Name": f"{self.name}-{group['name']}-Node", **tags}
        commands = group.get("preBootstrapCommands") or ()
        parts = "".join(f"--part\nContent-Type: text/x-shellscript\n\n#!/bin/bash\n{each}\n" for each in commands)
        if most := group.get("maxPodsPerNode"):
            spec = {"cluster": {"name": ""}, "kubelet": {"config": {"maxPods": most}}}
            config = {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}
            parts += f"--part\nContent-Type: application/node.eks.aws\n\n{json.dumps(config)}\n"
        text = f"MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=part\n\n{parts}--part--\n"
        device = "/dev/xvdb" if group.get("amiFamily") == "Bottlerocket" else "/dev/xvda"
        data = stated(
            BlockDeviceMappings=[{"DeviceName": device, "Ebs": volume | (speed if kind == "gp3" else {})}],
            MetadataOptions={
                "HttpTokens": "required" if group.get("disableIMDSv1", True) else "optional",
                "HttpPutResponseHopLimit": 1 if group.get("disablePodIMDS") else 2,
            },
            SecurityGroupIds=[self.cluster.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]],
            TagSpecifications=[
                {"ResourceType": kind, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}
                for kind in ("instance", "volume", "network-interface")
            ],
            Placement=stated(GroupName=part(group, "placement", "groupName")),
            KeyName=self._key_pair(group),
            UserData=base64.b64encode(text.encode()).decode() if parts else None,
        )
        made = self.ec2.create_launch_template(LaunchTemplateName=f"eksctl-{group['name']}", LaunchTemplateData=data)
        return {"id": made["LaunchTemplate"]["LaunchTemplateId"], "version": "1"}

    def _group(self, group):
        name, types = group["name"], group.get("instanceTypes") or [group.get("instanceType", "m5.large")]
        size = group.get("desiredCapacity", group.get("minSize", 2))
        own = {"alpha.eksctl.io/cluster-name": self.name, "alpha.eksctl.io/nodegroup-name": name}
        tags = {key: str(value) for key, value in part(group, "tags").items()} | own
        described = self.ec2.describe_instance_types(InstanceTypes=types[:1])["InstanceTypes"][0]
        has_gpus, is_arm = "GpuInfo" in described, "arm64" in described["ProcessorInfo"]["SupportedArchitectures"]
        family = {"Bottlerocket": "BOTTLEROCKET_{}", "AmazonLinux2": "AL2_{}"}.get(group.get("amiFamily"))
        family = family or f"AL2023_{{}}_{'NVIDIA' if has_gpus else 'STANDARD'}"
        self.cluster.add_nodegroup(
            name,
            nodeRole=self.sandbox.node_role(f"eksctl-{name}"),
            subnets=self._subnets_of(group),
            scalingConfig={
                "minSize": group.get("minSize", size),
                "maxSize": group.get("maxSize", size or 1),
                "desiredSize": size,
            },
            instanceTypes=types,
            amiType=family.format("ARM_64" if is_arm else "x86_64"),
            capacityType="SPOT" if group.get("spot") else "ON_DEMAND",
            launchTemplate=self._template(group, tags),
            labels={key: str(value) for key, value in part(group, "labels").items()} | own,
            tags={**self.cluster.describe()["tags"], **tags},  # CloudFormation adds those of the stack.
            **stated(
                taints=[{**each, "effect": EFFECTS[each["effect"]]} for each in group.get("taints") or ()],
                updateConfig=group.get("updateConfig"),
            ),
        )
        if has_gpus:
            pod = {"containers": [{"name": "plugin", "image": "registry.sandbox.invalid/plugin:1"}]}
            spec = {"selector": {"matchLabels": PLUGIN}, "template": {"metadata": {"labels": PLUGIN}, "spec": pod}}
            metadata = {"name": "nvidia-device-plugin-daemonset", "namespace": "kube-system"}
            self.cluster.kube.apply({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec})

    def _subnets_of(self, group):
        usual = self.subnets["internal-elb" if group.get("privateNetworking") else "elb"]
        if zones := group.get("availabilityZones"):
            return [self._subnet_like(usual[0], zone) for zone in zones]
        return usual[:1] if group.get("placement") else usual

    def _subnet_like(self, other, zone):
        routed = [{"Name": "association.subnet-id", "Values": [other]}]
        table = self.ec2.describe_route_tables(Filters=routed)["RouteTables"][0]["RouteTableId"]
        block = f"10.0.{64 + len(self.ec2.describe_subnets()['Subnets'])}.0/24"
        made = self.ec2.create_subnet(VpcId=self.sandbox.vpc_id, CidrBlock=block, AvailabilityZone=zone)
        subnet = made["Subnet"]["SubnetId"]
        self.ec2.modify_subnet_attribute(SubnetId=subnet, MapPublicIpOnLaunch={"Value": other in self.subnets["elb"]})
        self.ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
        return subnet
