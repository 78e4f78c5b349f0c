"""A node group's Auto Scaling group: it launches instances, and registers those that can join as nodes."""

import contextlib
import time
import uuid
from dataclasses import dataclass, field

from botocore.exceptions import ClientError

from ..kube.client import UNREACHABLE, KubeError
from ..kube.kubelet import Machine
from ..kube.statuses import ZONE_LABEL, node_manifest, now
from . import authentication, user_data
from .api import issue
from .nodegroup_rules import kubelet_refuses, kubernetes_taints

_STOCK_IMAGE = "ami-0e4b5a1d0c0ffee00"
_LAUNCH_RETRY = 1.0
_NOT_FREE = (
    "Could not launch On-Demand Instances. InvalidParameterCombination - The specified instance type is not eligible "
    "for Free Tier. Launching EC2 instance failed."
)
_UNMAPPED = issue(
    "AccessDenied",
    "Your worker nodes do not have access to the cluster. Verify if the node instance role is present and "
    "correctly configured in the aws-auth ConfigMap or has an access entry.",
)


@dataclass(eq=False)
class Blueprint:
    """What new instances are made from. A roll replaces those made from another."""

    version: str
    instance_type: dict
    template: dict | None
    template_data: dict


@dataclass(eq=False)
class Instance:
    id: str
    name: str
    address: str
    subnet: dict
    blueprint: Blueprint
    launched: float = field(default_factory=time.monotonic)
    joined: bool = False
    retired: bool = False
    reclaimed: bool = False  # EC2 wants this Spot instance back. It stays until its replacement is Ready.


def _volume_fault(data):
    """EC2 stores any volume in a template, and judges it at launch."""
    for volume in (each.get("Ebs", {}) for each in data.get("BlockDeviceMappings", [])):
        kind = volume.get("VolumeType", "gp2")
        for member, types in (("Iops", ("gp3", "io1", "io2")), ("Throughput", ("gp3",))):
            if member in volume and kind not in types:
                return f"The parameter {member.lower()} is not supported for {kind} volumes"
        if kind in ("io1", "io2") and "Iops" not in volume:
            return f"The parameter iops must be specified for {kind} volumes"
        if "KmsKeyId" in volume and not volume.get("Encrypted"):
            return "The parameter KmsKeyId requires the parameter Encrypted to be set"
    return None


def _allocatable(instance_type, max_pods=None):
    network = instance_type["NetworkInfo"]
    pods = max_pods or min(network["MaximumNetworkInterfaces"] * (network["Ipv4AddressesPerInterface"] - 1) + 2, 110)
    cores = instance_type["VCpuInfo"]["DefaultVCpus"]
    memory = int(instance_type["MemoryInfo"]["SizeInMiB"] * 0.955) - (255 + 11 * pods) - 100
    # EKS's images reserve 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
    reserved = int(sum([60, 10, 5, 5, *[2.5] * cores][:cores]))
    resources = {"cpu": f"{cores * 1000 - reserved}m", "memory": f"{memory}Mi", "pods": str(pods)}
    gpus = sum(gpu["Count"] for gpu in instance_type.get("GpuInfo", {}).get("Gpus", []))
    return {**resources, "nvidia.com/gpu": str(gpus)} if gpus else resources


class Fleet:
    def __init__(self, group, blueprint, subnets):
        self.group, self.blueprint, self.subnets = group, blueprint, subnets
        self.name = f"eks-{group.name}-{uuid.uuid4()}"
        self.instances = []
        self.launch_error = None
        self._cloud, self._cluster, self._region = group.cloud, group.cluster, group.eks.region
        self._ec2 = self._cloud.client("ec2", self._region)
        self._next_launch = 0
        self._shown = None
        self._created = False

    @property
    def _tags(self):
        return {
            "eks:cluster-name": self._cluster.name,
            "eks:nodegroup-name": self.group.name,
            "k8s.io/cluster-autoscaler/enabled": "true",
            f"k8s.io/cluster-autoscaler/{self._cluster.name}": "owned",
            f"kubernetes.io/cluster/{self._cluster.name}": "owned",
        }

    def _security_groups(self):
        data = self.blueprint.template_data
        on_interfaces = [group for each in data.get("NetworkInterfaces", []) for group in each.get("Groups", [])]
        own = data.get("SecurityGroupIds") or on_interfaces
        return own or [self._cluster.record["resourcesVpcConfig"]["clusterSecurityGroupId"]]

    def create(self):
        data = {"ImageId": _STOCK_IMAGE, "InstanceType": self.blueprint.instance_type["InstanceType"]}
        data["SecurityGroupIds"] = self._security_groups()
        self._ec2.create_launch_template(LaunchTemplateName=self.name[-40:], LaunchTemplateData=data)
        self._cloud.client("autoscaling", self._region).create_auto_scaling_group(
            AutoScalingGroupName=self.name,
            LaunchTemplate={"LaunchTemplateName": self.name[-40:], "Version": "1"},
            MinSize=0,
            MaxSize=0,
            VPCZoneIdentifier=",".join(subnet["SubnetId"] for subnet in self.subnets),
            Tags=[{"Key": key, "Value": value, "PropagateAtLaunch": True} for key, value in self._tags.items()],
        )
        self._created = True
        with self.group.eks.lock:
            self.group.record["resources"] = {"autoScalingGroups": [{"name": self.name}]}

    def destroy(self):
        for instance in list(self.instances):
            self._terminate(instance)
        if self._created:
            self._show({"minSize": 0, "maxSize": 0, "desiredSize": 0})
            with contextlib.suppress(ClientError):
                self._cloud.client("autoscaling", self._region).delete_auto_scaling_group(
                    AutoScalingGroupName=self.name
                )
                self._ec2.delete_launch_template(LaunchTemplateName=self.name[-40:])

    def is_ready(self, instance):
        simulation = self._cluster.simulation
        return instance.joined and (simulation is None or simulation.kubelet.node_ready(instance.name))

    def at_size(self):
        return len(self.instances) == self.group.record["scalingConfig"]["desiredSize"]

    def settled(self):
        return self.at_size() and all(self.is_ready(each) and not each.retired for each in list(self.instances))

    def failure(self):
        """The health issues of a fleet that has not settled in time."""
        if self.launch_error:
            return [issue("AsgInstanceLaunchFailures", self.launch_error, [self.name])]
        if absent := [each.id for each in self.instances if not each.joined]:
            return [issue("NodeCreationFailure", "Instances failed to join the kubernetes cluster", absent)]
        unready = [each.id for each in self.instances if not self.is_ready(each)]
        return [issue("NodeCreationFailure", "Unhealthy nodes in the kubernetes cluster", unready)]

    def keep(self, job):
        while True:
            with contextlib.suppress(KubeError, *UNREACHABLE):
                self._converge(job)
            job.sleep()

    def _converge(self, job):
        with self.group.eks.lock:
            scaling = dict(self.group.record["scalingConfig"])
            staying = [each for each in self.instances if not each.retired and not each.reclaimed]
            del staying[scaling["desiredSize"] :]
            replaced = sum(map(self.is_ready, staying)) == scaling["desiredSize"]
            reclaimed = [] if replaced else [each for each in self.instances if each.reclaimed]
        for instance in [each for each in self.instances if each not in staying and each not in reclaimed]:
            self._terminate(instance)
        while len(self.instances) - len(reclaimed) < scaling["desiredSize"] and time.monotonic() > self._next_launch:
            job.sleep(0)
            self._launch()
        self._show(scaling)
        mapped = authentication.node_role_mapped(self._cluster, self.group.record["nodeRole"])
        for instance in self.instances:
            booted = time.monotonic() - instance.launched >= self._cloud.timing.node_boot
            if not instance.joined and booted and mapped and self._can_join(instance):
                self._join(instance)
        self._report_mapping(mapped)

    def _report_mapping(self, mapped):
        group = self.group
        unmapped = [{**_UNMAPPED, "resourceIds": [group.record["nodeRole"]]}]
        with group.eks.lock:
            if group.status == "ACTIVE" and not mapped and not group.pinned:
                group.set_status("DEGRADED", unmapped)
            elif group.status == "DEGRADED" and mapped and group.issues == unmapped:
                group.set_status("ACTIVE", [])

    def _show(self, scaling):
        shown = (scaling, [each.id for each in self.instances])
        if shown != self._shown:
            self._cloud.moto.show_scaling_group(self._region, self.name, *shown)
            self._shown = shown

    def _record_activity(self, description, error=None):
        activity = {
            "ActivityId": str(uuid.uuid4()),
            "AutoScalingGroupName": self.name,
            "Description": f"{description}.  Status Reason: {error}" if error else description,
            "Cause": "A difference between desired and actual capacity.",
            "StartTime": now(),
            "EndTime": now(),
            "Progress": 100,
            "StatusCode": "Failed" if error else "Successful",
            **({"StatusMessage": error} if error else {}),
        }
        self._cloud.scaling_activities.setdefault(self.name, []).append(activity)

    def _launch(self):
        """Start one instance, in the emptiest subnet that can take it. A roll keeps the zones, as on EKS."""

        def surplus(subnet):
            return sum(
                1 if each.blueprint is self.blueprint else -1 for each in self.instances if each.subnet is subnet
            )

        for subnet in sorted(self.subnets, key=surplus):
            fault = self._cloud.faults.take("launch", name=self.group.name, zone=subnet["AvailabilityZone"])
            self.launch_error = fault.details["message"] if fault else self._run_instance(subnet)
            if not self.launch_error:
                self._record_activity(f"Launching a new EC2 instance: {self.instances[-1].id}")
                return
            self._record_activity("Launching a new EC2 instance", self.launch_error)
        self._next_launch = time.monotonic() + _LAUNCH_RETRY

    def _run_instance(self, subnet):
        """Return why the launch failed, if it did."""
        blueprint = self.blueprint
        if self._cloud.free_plan and not blueprint.instance_type.get("FreeTierEligible"):
            return _NOT_FREE
        data = blueprint.template_data
        if fault := _volume_fault(data):
            return f"{fault}. Launching EC2 instance failed."
        if name := data.get("Placement", {}).get("GroupName"):
            found = self._ec2.describe_placement_groups(Filters=[{"Name": "group-name", "Values": [name]}])
            if not found["PlacementGroups"]:
                return f"The placement group '{name}' is unknown. Launching EC2 instance failed."
        specified = [each for each in data.get("TagSpecifications", []) if each["ResourceType"] == "instance"]
        own = {tag["Key"]: tag.get("Value", "") for each in specified for tag in each["Tags"]}
        tags = {**own, **self._tags, "aws:autoscaling:groupName": self.name}
        try:
            started = self._ec2.run_instances(
                ImageId=blueprint.template_data.get("ImageId", _STOCK_IMAGE),
                InstanceType=blueprint.instance_type["InstanceType"],
                MinCount=1,
                MaxCount=1,
                SubnetId=subnet["SubnetId"],
                SecurityGroupIds=self._security_groups(),
                MetadataOptions={**self._usual_metadata(), **data.get("MetadataOptions", {})},
                TagSpecifications=[
                    {"ResourceType": "instance", "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}
                ],
            )["Instances"][0]
        except ClientError as error:
            return f"{error.response['Error']['Message']}. Launching EC2 instance failed."
        address = started["PrivateIpAddress"]
        name = f"ip-{address.replace('.', '-')}.{self._region}.compute.internal"
        self.instances.append(Instance(started["InstanceId"], name, address, subnet, blueprint))
        return None

    def _usual_metadata(self):
        is_closed = self.group.record["amiType"].startswith("AL2023") and not self.blueprint.template
        return {"HttpPutResponseHopLimit": 1 if is_closed else 2, "HttpEndpoint": "enabled"}

    def _terminate(self, instance):
        if self._cluster.simulation:
            self._cluster.simulation.kube.delete("Node", instance.name)
        # moto would replace an instance that it still counts as the group's.
        self._cloud.moto.show_scaling_group(self._region, self.name, {"minSize": 0, "maxSize": 0, "desiredSize": 0}, [])
        self._shown = None
        with contextlib.suppress(ClientError):
            self._ec2.terminate_instances(InstanceIds=[instance.id])
        self._record_activity(f"Terminating EC2 instance: {instance.id}")
        self.instances.remove(instance)

    def _can_join(self, instance):
        data = instance.blueprint.template_data
        no_metadata = data.get("MetadataOptions", {}).get("HttpEndpoint") == "disabled"
        not_bootstrapped = no_metadata or (data.get("ImageId") and not user_data.joins(data, self._cluster.record))
        bad_label = any(map(kubelet_refuses, self.group.record.get("labels", {})))
        held = self._cloud.faults.take("never_join", name=self.group.name)
        return not (not_bootstrapped or bad_label or held or instance.subnet["Isolated"])

    def _join(self, instance):
        if simulation := self._cluster.simulation:
            with contextlib.suppress(KubeError):
                simulation.kube.get("Node", instance.name)
                instance.joined = True  # An earlier attempt got through without a reply.
                return
            machine = Machine(role=self.group.record["nodeRole"], reaches_eks_auth=instance.subnet["ReachesEksAuth"])
            simulation.kubelet.register(self._node(instance), machine)
        instance.joined = True

    def _node(self, instance):
        record, blueprint, zone = self.group.record, instance.blueprint, instance.subnet["AvailabilityZone"]
        is_arm = "arm64" in blueprint.instance_type["ProcessorInfo"]["SupportedArchitectures"]
        labels = {
            **record.get("labels", {}),
            "eks.amazonaws.com/nodegroup": self.group.name,
            "eks.amazonaws.com/nodegroup-image": blueprint.template_data.get("ImageId", _STOCK_IMAGE),
            "eks.amazonaws.com/capacityType": record["capacityType"],
            "kubernetes.io/arch": "arm64" if is_arm else "amd64",
            "kubernetes.io/os": "windows" if record["amiType"].startswith("WINDOWS") else "linux",
            "node.kubernetes.io/instance-type": blueprint.instance_type["InstanceType"],
            "topology.kubernetes.io/region": self._region,
            ZONE_LABEL: zone,
        }
        if blueprint.template:
            labels["eks.amazonaws.com/sourceLaunchTemplateId"] = blueprint.template["id"]
            labels["eks.amazonaws.com/sourceLaunchTemplateVersion"] = blueprint.template["version"]
        return node_manifest(
            instance.name,
            instance.address,
            labels=labels,
            taints=kubernetes_taints(record.get("taints", [])),
            allocatable=_allocatable(blueprint.instance_type, user_data.max_pods(blueprint.template_data)),
            provider_id=f"aws:///{zone}/{instance.id}",
            version=blueprint.version,
        )
