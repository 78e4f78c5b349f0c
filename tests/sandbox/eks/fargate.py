"""Fargate profiles, as records only: no pod runs on Fargate."""

import time
import uuid

from .api import in_use, invalid, not_found, operation, pick
from .state import ClusterPart


def _profile(request):
    profile = request.cluster().fargate_profiles.get(request["fargateProfileName"])
    if profile is None:
        raise not_found(f"No Fargate Profile found with name: {request['fargateProfileName']}.")
    return profile


def _check_none_deleting(cluster):
    for profile in cluster.fargate_profiles.values():
        if profile.status == "DELETING":
            raise in_use(f"Cluster {cluster.name} currently has Fargate profile {profile.name} in status DELETING")


@operation
def create_fargate_profile(request):
    cluster, name = request.usable_cluster(), request["fargateProfileName"]
    if name in cluster.fargate_profiles:
        raise in_use(f"A Fargate Profile already exists with this name in this cluster: {name}")
    _check_none_deleting(cluster)
    selectors = request.get("selectors", [])
    if not 1 <= len(selectors) <= 5 or not all(selector.get("namespace") for selector in selectors):
        raise invalid("A Fargate profile needs one to five selectors, each with a namespace.")
    record = {
        "fargateProfileArn": request.eks.arn(f"fargateprofile/{cluster.name}/{name}/{uuid.uuid4()}"),
        "createdAt": time.time(),
        "status": "CREATING",
        "subnets": request.get("subnets", cluster.record["resourcesVpcConfig"]["subnetIds"]),
        "tags": request.get("tags", {}),
        "health": {"issues": []},
        **pick(request.params, "fargateProfileName", "clusterName", "podExecutionRoleArn", "selectors"),
    }
    cluster.fargate_profiles[name] = ClusterPart(cluster, name, record)
    cluster.fargate_profiles[name].start(_create)
    return {"fargateProfile": record}


def _create(job, profile):
    job.last("create")
    profile.set_status("ACTIVE")


@operation
def describe_fargate_profile(request):
    return {"fargateProfile": _profile(request).record}


@operation
def list_fargate_profiles(request):
    return request.page("fargateProfileNames", sorted(request.cluster().fargate_profiles))


@operation
def delete_fargate_profile(request):
    profile = _profile(request)
    _check_none_deleting(profile.cluster)
    profile.cancel_jobs()
    profile.set_status("DELETING")
    profile.start(_delete)
    return {"fargateProfile": profile.record}


def _delete(job, profile):
    job.last("delete")
    with profile.eks.lock:
        del profile.cluster.fargate_profiles[profile.name]
