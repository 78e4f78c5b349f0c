"""Creating, describing and deleting managed node groups."""

import re
import time
import uuid

from ..aws.protocol import AwsError
from . import access
from . import nodegroup_rules as rules
from .api import in_use, invalid, invalid_request, issue, operation, pick, timestamps
from .fleet import Blueprint, Fleet
from .node_network import describe_subnets
from .state import ClusterPart

_MAX_GROUPS = 30
_NO_SERVICE_ROLE = issue(
    "AccessDenied", "Amazon EKS Nodegroups was unable to assume the service-linked role in your account"
)


def _image_and_types(request, cluster):
    """The fields of the record that describe the machines, and the blueprint of those."""
    template, data = None, {}
    if "launchTemplate" in request.params:
        template, data = rules.resolve_launch_template(request, request["launchTemplate"])
        rules.check_template_conflicts(request.params, data)
    ami_type = "CUSTOM" if data.get("ImageId") else request.get("amiType", "AL2023_x86_64_STANDARD")
    if ami_type == "CUSTOM" and not data.get("ImageId"):
        raise invalid("The AMI type CUSTOM needs a launch template with an image id.")
    rules.check_template_contents(request, data, ami_type, cluster.record["resourcesVpcConfig"]["vpcId"])
    version = cluster.record["version"]
    if request.get("version", version) != version:
        raise invalid(f"Nodegroup Kubernetes version should be equal to cluster Kubernetes version {version}")
    rules.check_ami(ami_type, version)
    release = data.get("ImageId") or request.get("releaseVersion") or request.cloud.images.latest(version, ami_type)
    rules.check_release(release, version, ami_type)
    names = [data["InstanceType"]] if data.get("InstanceType") else request.get("instanceTypes") or ["t3.medium"]
    if len(names) > 20:
        raise invalid("A node group can have at most 20 instance types.")
    types = rules.describe_instance_types(request, names, ami_type)
    fields = {"version": version, "releaseVersion": release, "amiType": ami_type}
    if not data.get("InstanceType"):
        fields["instanceTypes"] = names
    if template:
        fields["launchTemplate"] = template
    else:
        fields["diskSize"] = request.get("diskSize", 50 if ami_type.startswith("WINDOWS") else 20)
    return fields, Blueprint(version, types[names[0]], template, data)


@operation
def create_nodegroup(request):
    cluster, name = request.cluster(), request["nodegroupName"]
    if cluster.status != "ACTIVE":
        raise invalid_request(f"Cluster '{cluster.name}' is not in ACTIVE status")
    if not re.fullmatch(r"[0-9A-Za-z][\w-]{0,62}", name, re.ASCII):
        raise invalid("The nodegroup name parameter contains invalid characters or is longer than 63.")
    if name in cluster.nodegroups:
        raise in_use(f"NodeGroup already exists with name {name} and cluster name {cluster.name}")
    if len(cluster.nodegroups) >= _MAX_GROUPS:
        raise AwsError("ResourceLimitExceededException", f"A cluster can have at most {_MAX_GROUPS} node groups.")
    untrusted = (
        "Following required service principals [ec2.amazonaws.com] were not found in the trust relationships "
        f"of nodeRole {request['nodeRole']}"
    )
    request.pass_role(request["nodeRole"], "ec2.amazonaws.com", untrusted)
    scaling = request.get("scalingConfig") or {"minSize": 1, "maxSize": 2, "desiredSize": 2}
    rules.check_scaling(scaling)
    rules.check_labels(request.get("labels", {}))
    rules.check_taints(request.get("taints", []))
    if "remoteAccess" in request.params and "ec2SshKey" not in request["remoteAccess"]:
        raise invalid("ec2SshKey in remoteAccess can't be empty")
    fields, blueprint = _image_and_types(request, cluster)
    rules.check_configs(request.params, fields["amiType"])
    subnets = describe_subnets(request, cluster)
    if "launchTemplate" in request.params:
        request.demand("ec2:RunInstances", "ec2:CreateTags")
    role_made = request.service_role("eks-nodegroup.amazonaws.com")
    record = {
        "nodegroupArn": request.eks.arn(f"nodegroup/{cluster.name}/{name}/{uuid.uuid4()}"),
        "status": "CREATING",
        "capacityType": request.get("capacityType", "ON_DEMAND"),
        "scalingConfig": scaling,
        "health": {"issues": []},
        "updateConfig": request.get("updateConfig") or {"maxUnavailable": 1},
        "labels": request.get("labels", {}),
        "tags": request.get("tags", {}),
        **({"taints": request["taints"]} if request.get("taints") else {}),
        **pick(request.params, "nodegroupName", "clusterName", "subnets", "nodeRole", "remoteAccess"),
        **pick(request.params, "nodeRepairConfig", "warmPoolConfig"),
        **fields,
        **timestamps(),
    }
    group = cluster.nodegroups[name] = ClusterPart(cluster, name, record)
    group.fleet = Fleet(group, blueprint, subnets)
    group.heals_on_update = False
    group.start(_create, time.monotonic() - role_made >= request.cloud.timing.service_role_lag)
    return {"nodegroup": record}


def _subnets_without_public_addresses(fleet):
    interfaces = fleet.blueprint.template_data.get("NetworkInterfaces", [])
    ids = [each["SubnetId"] for each in fleet.subnets if each["Public"] and not each["MapPublicIpOnLaunch"]]
    if not ids or any(interface.get("AssociatePublicIpAddress") for interface in interfaces):
        return None
    message = (
        f"One or more Amazon EC2 Subnets of [{', '.join(ids)}] for node group {fleet.group.name} does not "
        "automatically assign public IP addresses to instances launched into it."
    )
    return [issue("Ec2SubnetInvalidConfiguration", message, ids)]


def _create(job, group, has_service_role):
    fleet, failure = group.fleet, [_NO_SERVICE_ROLE]
    if has_service_role:
        failure = group.injected_issues("nodegroup") or _subnets_without_public_addresses(fleet)
        access.map_node_role(group.cluster, group.record["nodeRole"])
        fleet.create()
    if not failure:
        group.start(lambda keeper, _: fleet.keep(keeper))
        if not job.until(fleet.settled, "join_timeout"):
            failure = fleet.failure()
    job.last("create")
    with group.eks.lock:
        if group.status == "CREATING" and not group.pinned:
            group.set_status("CREATE_FAILED" if failure else "ACTIVE", failure)


@operation
def describe_nodegroup(request):
    return {"nodegroup": request.nodegroup().record}


@operation
def list_nodegroups(request):
    return request.page("nodegroups", sorted(request.cluster().nodegroups))


@operation
def delete_nodegroup(request):
    group = request.nodegroup()
    if group.updating:
        raise in_use(f"Nodegroup {group.name} cannot be deleted while it has an update in progress")
    if group.status != "DELETING" or group.pinned:
        group.pinned = False
        group.set_status("DELETING", [])
        group.start(_delete, group.cancel_jobs())
    return {"nodegroup": group.record}


def _delete(job, group, cancelled):
    for each in cancelled:
        each.join()
    job.last("delete")
    if failure := group.injected_issues("delete"):
        group.set_status("DELETE_FAILED", failure)
        return
    group.fleet.destroy()
    cluster, role = group.cluster, group.record["nodeRole"]
    with group.eks.lock:
        del cluster.nodegroups[group.name]
        if all(other.record["nodeRole"] != role for other in cluster.nodegroups.values()):
            access.unmap_node_role(cluster, role)
