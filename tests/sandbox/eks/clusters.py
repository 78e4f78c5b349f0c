"""Creating, describing and deleting clusters."""

import contextlib
import functools
import ipaddress
import re
import time
import uuid
import zlib

from botocore.exceptions import ClientError

from ..aws.protocol import AwsError
from ..kube.certificates import Authority
from ..kube.client import UNREACHABLE, KubeError
from ..kube.control_plane import SERVICE_CIDR
from ..kube.simulation import Simulation
from ..loopback import HOST, dead_port
from . import access, addons, authentication, pod_identity, workloads
from .api import in_use, invalid, invalid_request, issue, operation, pick
from .state import Cluster
from .versions import DEFAULT_VERSION, SUPPORT, VERSIONS, is_offered, minor

LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")
_REFUSED_ZONES = ("use1-az3", "usw1-az2", "cac1-az3")
_KEPT_AS_GIVEN = ("encryptionConfig", "computeConfig", "storageConfig", "zonalShiftConfig", "remoteNetworkConfig")


def merged_logging(current, change):
    enabled = dict.fromkeys(LOG_TYPES, False)
    for setup in [*current.get("clusterLogging", []), *change.get("clusterLogging", [])]:
        enabled.update(dict.fromkeys(setup.get("types", []), setup.get("enabled", False)))
    setups = [{"types": [kind for kind in LOG_TYPES if enabled[kind] == on], "enabled": on} for on in (True, False)]
    return {"clusterLogging": [setup for setup in setups if setup["types"]]}


def deliver_logs(cluster):
    """A cluster that logs makes its log group whenever that is missing, up to its last moment."""
    if any(setup["enabled"] for setup in cluster.record["logging"]["clusterLogging"]):
        with contextlib.suppress(ClientError):
            logs = cluster.cloud.client("logs", cluster.eks.region)
            logs.create_log_group(logGroupName=f"/aws/eks/{cluster.name}/cluster")


def check_support(version, policy):
    if policy.get("supportType") == "STANDARD" and SUPPORT[version][0] != "STANDARD_SUPPORT":
        raise invalid(f"Kubernetes version {version} is only supported by the EXTENDED support type.")


def _addressing(request):
    asked = request.get("kubernetesNetworkConfig", {})
    if asked.get("ipFamily") != "ipv6":
        return {
            "serviceIpv4Cidr": SERVICE_CIDR,
            "ipFamily": "ipv4",
            "elasticLoadBalancing": {"enabled": False},
            **asked,
        }
    if "serviceIpv4Cidr" in asked or request.cloud.partition == "aws-cn":
        raise invalid("ipFamily ipv6 cannot be used with serviceIpv4Cidr, or in this region.")
    return {"serviceIpv6Cidr": "fd30:1c53:5f8a::/108", "elasticLoadBalancing": {"enabled": False}, **asked}


def check_network(request, config, addressing):
    """Refuse an unusable VPC configuration, and return the VPC's id."""
    subnets = request.ec2("describe_subnets", SubnetIds=config["subnetIds"])["Subnets"] if config["subnetIds"] else []
    if len({subnet["AvailabilityZone"] for subnet in subnets}) < 2:
        raise invalid("Subnets specified must be in at least two different AZs")
    for zone in (subnet["AvailabilityZone"] for subnet in subnets if subnet["AvailabilityZoneId"] in _REFUSED_ZONES):
        message = f"EKS does not support creating control plane instances in {zone}, the targeted availability zone."
        raise AwsError("UnsupportedAvailabilityZoneException", message)
    vpc_ids = {subnet["VpcId"] for subnet in subnets}
    if len(vpc_ids) > 1:
        raise invalid("Subnets specified must belong to the same VPC")
    if addressing["ipFamily"] == "ipv6" and not all(subnet.get("Ipv6CidrBlockAssociationSet") for subnet in subnets):
        raise invalid("Subnets specified must have an IPv6 CIDR block when ipFamily is ipv6")
    if config["securityGroupIds"]:
        groups = request.ec2("describe_security_groups", GroupIds=config["securityGroupIds"])["SecurityGroups"]
        if {group["VpcId"] for group in groups} != vpc_ids:
            raise invalid("Security groups specified must belong to the VPC of the subnets")
    if not config["endpointPublicAccess"] and not config["endpointPrivateAccess"]:
        raise invalid("Private and public endpoint access cannot be false")
    for block in config["publicAccessCidrs"]:
        try:
            ipaddress.ip_network(block)
        except ValueError:
            raise invalid(f"The following CIDRs are invalid in publicAccessCidrs: [{block}]") from None
    return vpc_ids.pop()


def check_auto_mode(request, authentication_mode):
    compute = request.get("computeConfig", {})
    switches = {
        compute.get("enabled"),
        request.get("storageConfig", {}).get("blockStorage", {}).get("enabled"),
        request.get("kubernetesNetworkConfig", {}).get("elasticLoadBalancing", {}).get("enabled"),
    }
    if request.operation == "CreateCluster":
        switches = set(map(bool, switches))
    if len(switches) > 1:
        raise invalid(
            "For EKS Auto Mode, please ensure that all required configs, including computeConfig, "
            "kubernetesNetworkConfig, and blockStorage are all either fully enabled or fully disabled."
        )
    if compute.get("enabled") and authentication_mode == "CONFIG_MAP":
        raise invalid("EKS Auto Mode requires the authentication mode API or API_AND_CONFIG_MAP.")
    if compute.get("nodePools") and "nodeRoleArn" not in compute:
        raise invalid("When Compute Config nodePools is not empty, nodeRoleArn must be provided.")
    if "nodeRoleArn" in compute:
        request.pass_role(compute["nodeRoleArn"], "ec2.amazonaws.com")


def make_instance_profile(cluster):
    """Auto Mode puts its node role in an instance profile, which outlives the cluster."""
    if role := cluster.record.get("computeConfig", {}).get("nodeRoleArn"):
        iam, name = cluster.cloud.client("iam"), f"eks-{cluster.eks.region}-{cluster.name}-{zlib.crc32(role.encode())}"
        with contextlib.suppress(ClientError):
            iam.create_instance_profile(InstanceProfileName=name)
        with contextlib.suppress(ClientError):
            iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=role.rpartition("/")[2])


def _create_security_group(request, vpc_id):
    name = request["name"]
    group_name = f"eks-cluster-sg-{name}-{uuid.uuid4().int % 10**9}"
    tags = {"Name": group_name, "aws:eks:cluster-name": name, f"kubernetes.io/cluster/{name}": "owned"}
    group_id = request.ec2(
        "create_security_group",
        GroupName=group_name,
        Description="EKS created security group",
        VpcId=vpc_id,
        TagSpecifications=[
            {"ResourceType": "security-group", "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}
        ],
    )["GroupId"]
    from_itself = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group_id}]}
    request.ec2("authorize_security_group_ingress", GroupId=group_id, IpPermissions=[from_itself])
    if minor(request.get("version", DEFAULT_VERSION)) >= 33:  # For EFA.
        request.ec2("authorize_security_group_egress", GroupId=group_id, IpPermissions=[from_itself])
    return group_id


@operation
def create_cluster(request):
    name, version = request["name"], request.get("version", DEFAULT_VERSION)
    if not re.fullmatch(r"[0-9A-Za-z][\w-]*", name, re.ASCII):
        raise invalid("The cluster name parameter contains invalid characters.")
    if name in request.eks.clusters:
        raise in_use(f"Cluster already exists with name: {name}")
    if version not in VERSIONS or not (is_offered(version) or request.caller.internal):
        raise invalid(f"unsupported Kubernetes version {version}")
    request.pass_role(request["roleArn"], "eks.amazonaws.com")
    request.service_role("eks.amazonaws.com")
    if request.get("encryptionConfig"):
        request.demand("kms:DescribeKey", "kms:CreateGrant")
    network = {"subnetIds": [], "securityGroupIds": [], "endpointPublicAccess": True, "endpointPrivateAccess": False}
    network.update(request["resourcesVpcConfig"])
    addressing = _addressing(request)
    everyone = ["0.0.0.0/0", "::/0"] if addressing["ipFamily"] == "ipv6" else ["0.0.0.0/0"]
    network["publicAccessCidrs"] = network.get("publicAccessCidrs") or everyone
    network["vpcId"] = check_network(request, network, addressing)
    check_support(version, request.get("upgradePolicy", {}))
    mode = request.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")
    creator_is_admin = request.get("accessConfig", {}).get("bootstrapClusterCreatorAdminPermissions", True)
    if mode == "CONFIG_MAP" and not creator_is_admin:
        raise invalid("bootstrapClusterCreatorAdminPermissions must be true if the authentication mode is CONFIG_MAP")
    check_auto_mode(request, mode)
    self_managed = request.get("bootstrapSelfManagedAddons", True)
    if self_managed and request.get("computeConfig", {}).get("enabled"):
        if "bootstrapSelfManagedAddons" in request.params:
            raise invalid("When EKS Auto Mode is enabled, bootstrapSelfManagedAddons must be set to false.")
        self_managed = False
    network["clusterSecurityGroupId"] = _create_security_group(request, network["vpcId"])
    record = {
        "name": name,
        "arn": request.eks.arn(f"cluster/{name}"),
        "createdAt": time.time(),
        "version": version,
        "platformVersion": "eks.1",
        "roleArn": request["roleArn"],
        "resourcesVpcConfig": network,
        "kubernetesNetworkConfig": addressing,
        "logging": merged_logging({}, request.get("logging", {})),
        "status": "CREATING",
        "certificateAuthority": {},
        "tags": request.get("tags", {}),
        "health": {"issues": []},
        "accessConfig": {"authenticationMode": mode},
        "upgradePolicy": request.get("upgradePolicy", {"supportType": "EXTENDED"}),
        "deletionProtection": request.get("deletionProtection", False),
        **pick(request.params, *_KEPT_AS_GIVEN, "controlPlaneScalingConfig"),
    }
    cluster = Cluster(request.eks, record, request.caller.iam_arn if creator_is_admin else None)
    request.eks.clusters[name] = cluster
    cluster.self_managed.update(workloads.SELF_MANAGED if self_managed else ())
    access.add_built_in_entries(cluster)
    make_instance_profile(cluster)
    deliver_logs(cluster)
    cluster.start(_create, request.cloud.kubernetes, self_managed)
    return {"cluster": record}


def _start_kubernetes(cluster, self_managed):
    plane = cluster.cloud.planes.acquire()
    has_identity = functools.partial(pod_identity.has_identity, cluster)
    cluster.simulation = Simulation(plane, has_identity, cluster.cloud.report_error)
    plane.authenticator = functools.partial(authentication.authenticate, cluster)
    plane.kube.apply(workloads.built_in(cluster.record["version"], self_managed), manager="eks")
    access.sync_bindings(cluster)


def _create(job, cluster, kubernetes, self_managed):
    failure = cluster.injected_issues("cluster")
    if kubernetes and not failure:
        try:
            _start_kubernetes(cluster, self_managed)
        except Exception as error:
            cluster.set_status("FAILED", [issue("InternalFailure", f"The sandbox has no control plane: {error}")])
            raise
    job.last("create")
    if failure:
        cluster.set_status("FAILED", failure)
        return
    authority = cluster.simulation.plane.authority if kubernetes else Authority("kubernetes")
    issuer = f"https://oidc.eks.{cluster.eks.region}.sandbox.invalid/id/{uuid.uuid4().hex.upper()}"
    with cluster.eks.lock:
        cluster.record.update(certificateAuthority={"data": authority.bundle}, identity={"oidc": {"issuer": issuer}})
        publish_endpoint(cluster)
        if not cluster.pinned:
            cluster.set_status("ACTIVE")
    for work in cluster.cloud.on_new_cluster if kubernetes else ():
        cluster.start(work)
    while True:
        job.sleep(0.1)
        with contextlib.suppress(KubeError, *UNREACHABLE):
            access.sync_bindings(cluster)
        addons.refresh_health(cluster)


def dead_endpoint(cluster, silent):
    if silent not in cluster.dead_ports:
        cluster.dead_ports[silent] = dead_port(silent)
    return f"https://{HOST}:{cluster.dead_ports[silent].getsockname()[1]}"


def publish_endpoint(cluster):
    if cluster.endpoint_override:
        endpoint = cluster.endpoint_override
    elif cluster.simulation and cluster.record["resourcesVpcConfig"]["endpointPublicAccess"]:
        endpoint = cluster.simulation.plane.url
    else:
        endpoint = dead_endpoint(cluster, silent=cluster.simulation is not None)
    cluster.record["endpoint"] = endpoint


@operation
def describe_cluster(request):
    return {"cluster": request.cluster().record}


@operation
def list_clusters(request):
    return request.page("clusters", sorted(request.eks.clusters))


@operation
def delete_cluster(request):
    cluster = request.cluster()
    if cluster.record["deletionProtection"] and cluster.record["status"] != "FAILED":
        raise invalid_request("The cluster has deletion protection enabled. Disable it before deleting the cluster.")
    if cluster.nodegroups:
        raise in_use("Cluster has nodegroups attached")
    if cluster.fargate_profiles:
        raise in_use("Cluster has Fargate profiles attached")
    if cluster.capabilities:
        raise in_use("Cluster has capabilities attached")
    if cluster.status in ("CREATING", "UPDATING") or cluster.updating:
        raise in_use(f"Cannot delete because cluster {cluster.name} currently has an operation in progress")
    if cluster.status != "DELETING" or cluster.pinned:
        cluster.pinned = False
        cluster.set_status("DELETING")
        cluster.start(_delete, [job for each in (cluster, *cluster.addons.values()) for job in each.cancel_jobs()])
    return {"cluster": cluster.record}


def _delete(job, cluster, cancelled):
    for each in cancelled:
        each.join()
    job.last("delete")
    cluster.release()
    deliver_logs(cluster)
    with contextlib.suppress(ClientError):
        group_id = cluster.record["resourcesVpcConfig"]["clusterSecurityGroupId"]
        cluster.cloud.client("ec2", cluster.eks.region).delete_security_group(GroupId=group_id)
    with cluster.eks.lock:
        del cluster.eks.clusters[cluster.name]
