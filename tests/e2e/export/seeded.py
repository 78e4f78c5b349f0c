"""Makes a cluster at random through the API alone, as any other tool would."""

import base64
import json
import random

from tests.support.gateways import nat_subnets

SECRET = "hunter2-Zq81"
_TEXTS = ("shop", "a b", "true", "007", "1.10", "Grüße")
_TYPES = (["t3.medium"], ["m5.large"], ["m5.large", "m5.xlarge"], ["m6g.large"])
_POD_ROLE = "pods.eks.amazonaws.com", ["AmazonEKS_CNI_Policy"]


class Seeded:
    """`stated` holds texts that an export must have, or it would change nothing by saying nothing."""

    def __init__(self, sandbox, seed):
        self._sandbox, self._random, self._eks = sandbox, random.Random(seed), sandbox.client("eks")
        self._subnets, self.stated = nat_subnets(sandbox), []
        self._shared = self._some({"CostCenter": "42"})
        self.cluster = self._control_plane()
        for number in range(self._random.randint(1, 3)):
            self._group(f"group-{number}", size=self._random.randint(0, 2) if number else 2)
        if self._maybe() and self.cluster.describe()["version"] == "1.34":
            # Its groups stay behind.
            self._eks.update_cluster_version(name="ci", version="1.35")
            self.cluster.wait(lambda: self.cluster.describe()["status"] == "ACTIVE", "the upgrade")
        self._addons()
        self._access()
        self._workloads()
        self.cluster.wait_for_dns()

    def _maybe(self, chance=0.4):
        return self._random.random() < chance

    def _some(self, members, chance=0.4):
        return {name: value for name, value in members.items() if self._maybe(chance)}

    def _tags(self):
        own = self._some({"team": self._random.choice(_TEXTS), "apiToken": SECRET, "Terraform": "true"}, 0.25)
        return {"tags": {**self._shared, **own}} if own or self._shared else {}

    def _control_plane(self):
        sandbox, choice = self._sandbox, self._random.choice
        self._mode = choice(["CONFIG_MAP", "API_AND_CONFIG_MAP", "API", "API"])
        key = sandbox.client("kms").create_key()["KeyMetadata"]["Arn"]
        network = {
            "securityGroupIds": [sandbox.security_group],
            "endpointPrivateAccess": True,
            "publicAccessCidrs": ["0.0.0.0/0", "203.0.113.0/24"],
        }
        settings = {
            "logging": {"clusterLogging": [{"enabled": True, "types": ["api", "audit"]}]},
            "encryptionConfig": [{"resources": ["secrets"], "provider": {"keyArn": key}}],
            "deletionProtection": True,
            "kubernetesNetworkConfig": {"serviceIpv4Cidr": "172.21.0.0/16"},
            "upgradePolicy": {"supportType": "STANDARD"},
            "zonalShiftConfig": {"enabled": True},
        }
        chosen = self._some(settings)
        self.stated += [key] if "encryptionConfig" in chosen else []
        return sandbox.create_cluster(
            "ci",
            version="1.35" if "upgradePolicy" in chosen else choice(["1.34", "1.35"]),
            accessConfig={"authenticationMode": self._mode},
            resourcesVpcConfig={"subnetIds": [*sandbox.subnets, *self._subnets], **self._some(network)},
            **chosen,
            **self._tags(),
        )

    def _group(self, name, size):
        sandbox, choice, ec2 = self._sandbox, self._random.choice, self._sandbox.client("ec2")
        settings = {
            "capacityType": "SPOT",
            "labels": {"tier": choice(["web", "true", "007"]), "example.test/pool": name},
            "updateConfig": choice([{"maxUnavailable": 2}, {"maxUnavailablePercentage": 25}]),
            "nodeRepairConfig": {"enabled": True},
            "subnets": self._subnets,
            "nodeRole": sandbox.node_role(name),
        }
        options = self._some(settings) | self._tags() | {"instanceTypes": choice(_TYPES)}
        arm = options["instanceTypes"] == ["m6g.large"]
        options["amiType"] = choice(
            ["AL2023_ARM_64_STANDARD", "BOTTLEROCKET_ARM_64"]
            if arm
            else ["AL2023_x86_64_STANDARD", "BOTTLEROCKET_x86_64"]
        )
        if name != "group-0":
            options |= self._some({"taints": [{"key": "gpu", **self._some({"value": "a"}), "effect": "NO_SCHEDULE"}]})
        if self._maybe():
            script = f'[settings]\nmotd = "{SECRET}"\n' if "BOTTLE" in options["amiType"] else ""
            data = {
                "MetadataOptions": {"HttpTokens": "required"},
                **({"UserData": base64.b64encode(script.encode()).decode()} if script else {}),
            }
            data |= {"InstanceType": options.pop("instanceTypes")[0]} if self._maybe() else {}
            template = ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)["LaunchTemplate"]
            options["launchTemplate"] = {"id": template["LaunchTemplateId"], "version": "1"}
            self.stated.append(template["LaunchTemplateId"])
        else:
            options |= self._some(
                {"diskSize": 80, "remoteAccess": {"ec2SshKey": ec2.create_key_pair(KeyName=name)["KeyName"]}}
            )
        sizes = {
            "minSize": self._random.randint(0, size),
            "maxSize": size + self._random.randint(1, 5),
            "desiredSize": size,
        }
        assert self.cluster.add_nodegroup(name, scalingConfig=sizes, **options)["status"] == "ACTIVE"
        self.stated += [f"name: {name}", f"max_size: {sizes['maxSize']}", *options.get("labels", ())]

    def _addons(self):
        version = self.cluster.describe()["version"]
        self._has_agent = self._maybe(0.6)
        names = [*self._some(dict.fromkeys(("vpc-cni", "kube-proxy", "coredns")), 0.6)]
        for name in [*(["eks-pod-identity-agent"] if self._has_agent else ()), *names]:
            (offer,) = self._eks.describe_addon_versions(addonName=name, kubernetesVersion=version)["addons"]
            options = self._some({"addonVersion": self._random.choice(offer["addonVersions"])["addonVersion"]})
            if name == "coredns" and self._maybe():
                own = {"podAnnotations": self._random.choice([{"note": "{{ 1 + 1 }}"}, {"password": SECRET}, {}])}
                options["configurationValues"] = json.dumps({"replicaCount": 2, **own})
            if name == "vpc-cni" and self._has_agent and self._maybe():
                role = self._sandbox.role("cni", *_POD_ROLE)
                options["podIdentityAssociations"] = [{"serviceAccount": "aws-node", "roleArn": role}]
                self.stated.append(role)
            self.cluster.add_addon(name, **options, **self._tags())
            self.stated.append(name)

    def _access(self):
        for name in self._some(dict.fromkeys(("dev", "ops"))) if self._mode != "CONFIG_MAP" else ():
            arn = (
                self._sandbox.role(name, "ec2.amazonaws.com") if self._maybe() else self._sandbox.add_user(name).iam_arn
            )
            key = {"clusterName": "ci", "principalArn": arn}
            names = {
                "username": f"{name}:{{{{SessionName}}}}" if ":role/" in arn else name,
                "kubernetesGroups": ["a", "b"],
            }
            self._eks.create_access_entry(**key, **self._some(names), **self._tags())
            for policy in self._some(dict.fromkeys(("AmazonEKSViewPolicy", "AmazonEKSEditPolicy"))):
                scope = {"type": "namespace", "namespaces": ["shop", "dev-*"]} if self._maybe() else {"type": "cluster"}
                self._eks.associate_access_policy(
                    **key, policyArn=f"arn:aws:eks::aws:cluster-access-policy/{policy}", accessScope=scope
                )
                self.stated.append(policy)
            self.stated.append(arn)

    def _workloads(self):
        for name in self._some(dict.fromkeys(("catalog", "orders"))) if self._has_agent else ():
            role = self._sandbox.role(name, *_POD_ROLE)
            more = self._some(
                {"disableSessionTags": True, "targetRoleArn": "arn:aws:iam::111122223333:role/target"}, 0.25
            )
            self._eks.create_pod_identity_association(
                clusterName="ci", namespace="shop", serviceAccount=name, roleArn=role, **more, **self._tags()
            )
            self.stated.append(role)
        if self._maybe(0.3):
            role = self._sandbox.role(
                "pods", "eks-fargate-pods.amazonaws.com", ["AmazonEKSFargatePodExecutionRolePolicy"]
            )
            selectors = [{"namespace": "jobs", **self._some({"labels": {"on": "fargate"}})}]
            key = {"clusterName": "ci", "fargateProfileName": "jobs"}
            self._eks.create_fargate_profile(
                **key, podExecutionRoleArn=role, subnets=self._subnets, selectors=selectors, **self._tags()
            )
            self.cluster.wait(
                lambda: self._eks.describe_fargate_profile(**key)["fargateProfile"]["status"] == "ACTIVE", "the profile"
            )
            self.stated.append(role)
