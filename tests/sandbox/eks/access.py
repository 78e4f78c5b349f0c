"""Access entries and access policies, the latter as real RBAC bindings; and the mapping of node roles."""

import contextlib
import time
import uuid
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import yaml

from ..kube.client import UNREACHABLE, KubeError
from .api import in_use, invalid, invalid_request, not_found, operation, pick, timestamps
from .authentication import entry_group, parse_mappings, propagated, without_path

_CLUSTER_ROLES = {
    "AmazonEKSClusterAdminPolicy": "cluster-admin",
    "AmazonEKSAdminPolicy": "admin",
    "AmazonEKSAdminViewPolicy": "eks:admin-view",
    "AmazonEKSEditPolicy": "edit",
    "AmazonEKSViewPolicy": "view",
}
_TYPES = ("STANDARD", "EC2", "EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX", "HYPERPOD_LINUX")
_NODE_USERNAME = "system:node:{{EC2PrivateDNSName}}"
_RESERVED = ("system:", "eks:", "aws:", "amazon:", "iam:")
_RBAC = "rbac.authorization.k8s.io"


@dataclass
class Entry:
    record: dict
    principal_id: str | None
    since: float
    policies: dict = field(default_factory=dict)


def _policy_arn(cloud, name):
    return f"arn:{cloud.partition}:eks::aws:cluster-access-policy/{name}"


def _default_username(arn):
    account, _, name = arn.partition(":role/")
    session = f"{account.replace(':iam:', ':sts:')}:assumed-role/{name.rpartition('/')[2]}/{{{{SessionName}}}}"
    return session if name else arn


def _add_entry(cluster, arn, kind="STANDARD", since=0.0, **fields):
    standard = kind == "STANDARD"
    resource = f"access-entry/{cluster.name}/{arn.split(':')[-1]}/{uuid.uuid4()}"
    record = {
        "clusterName": cluster.name,
        "principalArn": arn,
        "accessEntryArn": cluster.eks.arn(resource),
        "type": kind,
        "username": _default_username(arn) if standard else _NODE_USERNAME,
        "kubernetesGroups": [] if standard else ["system:nodes"],
        "tags": {},
        **timestamps(),
        **fields,
    }
    cluster.access_entries[arn] = Entry(record, cluster.cloud.moto.principal_id(arn), since)
    return cluster.access_entries[arn]


def add_built_in_entries(cluster):
    """What EKS adds once a cluster has access entries: its creator, and the roles of its node groups."""
    if cluster.authentication_mode == "CONFIG_MAP":
        return
    if cluster.creator:
        arn = _policy_arn(cluster.cloud, "AmazonEKSClusterAdminPolicy")
        scope = {"type": "cluster", "namespaces": []}
        policy = {"policyArn": arn, "accessScope": scope, "associatedAt": time.time(), "modifiedAt": time.time()}
        _add_entry(cluster, cluster.creator).policies[arn] = (policy, 0.0)
    for group in cluster.nodegroups.values():
        _add_entry(cluster, group.record["nodeRole"], "EC2_LINUX")
    _sync_now(cluster)


def _edit_aws_auth(cluster, role, mapping):
    kube = cluster.simulation.kube
    live = kube.find("ConfigMap", "aws-auth", "kube-system")
    if live or mapping:
        roles = parse_mappings((live or {}).get("data", {}).get("mapRoles", ""))
        roles = [each for each in roles if each.get("rolearn") != without_path(role)] + ([mapping] if mapping else [])
        metadata = {"name": "aws-auth", "namespace": "kube-system"}
        data = {"mapRoles": yaml.safe_dump(roles)}
        kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}, manager="eks")


def map_node_role(cluster, role):
    with cluster.eks.lock:
        if cluster.authentication_mode != "CONFIG_MAP":
            if role not in cluster.access_entries:
                _add_entry(cluster, role, "EC2_LINUX")
        elif cluster.simulation:
            groups = ["system:bootstrappers", "system:nodes"]
            with contextlib.suppress(KubeError, *UNREACHABLE):
                _edit_aws_auth(
                    cluster, role, {"rolearn": without_path(role), "username": _NODE_USERNAME, "groups": groups}
                )


def unmap_node_role(cluster, role):
    cluster.access_entries.pop(role, None)
    if cluster.simulation:
        with contextlib.suppress(KubeError, *UNREACHABLE):
            _edit_aws_auth(cluster, role, None)


def _wanted_bindings(cluster):
    """Each binding as (namespace, the namespace's uid, group, cluster role)."""
    namespaces = [each["metadata"] for each in cluster.simulation.namespaces.all()]
    for arn, entry in cluster.access_entries.items():
        for policy, since in entry.policies.values():
            if not propagated(cluster, since):
                continue
            grant, scope = (entry_group(arn), _CLUSTER_ROLES[policy["policyArn"].split("/")[-1]]), policy["accessScope"]
            if scope["type"] == "cluster":
                yield None, None, *grant
            for each in namespaces:
                named = any(fnmatchcase(each["name"], pattern) for pattern in scope["namespaces"])
                if named and "deletionTimestamp" not in each:
                    yield each["name"], each["uid"], *grant


def _binding(namespace, _, group, role):
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
        "metadata": {"name": f"{group}:{role}", **({"namespace": namespace} if namespace else {})},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"apiGroup": _RBAC, "kind": "Group", "name": group}],
    }


def sync_bindings(cluster):
    with cluster.eks.lock:
        if cluster.simulation is None:
            return
        kube, wanted = cluster.simulation.kube, set(_wanted_bindings(cluster))
        for key in cluster.bindings.keys() - wanted:
            kube.delete(cluster.bindings[key])
            del cluster.bindings[key]
        for key in wanted - cluster.bindings.keys():
            cluster.bindings[key] = kube.apply(_binding(*key), manager="eks")


def _sync_now(cluster):
    with contextlib.suppress(KubeError, *UNREACHABLE):  # The cluster's own job tries again.
        sync_bindings(cluster)


def _cluster(request):
    cluster = request.usable_cluster()
    if cluster.authentication_mode == "CONFIG_MAP":
        raise invalid_request(
            "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] "
            "to perform this operation."
        )
    return cluster


def _entry(request):
    entry = _cluster(request).access_entries.get(request["principalArn"])
    if entry is None:
        raise not_found("The specified principalArn could not be found.")
    return entry


def _identity_fields(request, kind):
    fields = pick(request.params, "username", "kubernetesGroups")
    if kind != "STANDARD" and any(fields.values()):
        raise invalid(f"The username and kubernetesGroups cannot be set for an access entry of type {kind}.")
    if fields.get("username", "").startswith(_RESERVED):
        raise invalid(f"The username must not start with one of {list(_RESERVED)}.")
    for group in fields.get("kubernetesGroups", []):
        if group.startswith("system:"):
            raise invalid(f"The kubernetes group name {group} is invalid, it cannot start with system:")
    return fields if kind == "STANDARD" else {}


@operation
def create_access_entry(request):
    cluster, arn, kind = _cluster(request), request["principalArn"], request.get("type", "STANDARD")
    if arn in cluster.access_entries:
        raise in_use("The specified access entry resource is already in use on this cluster.")
    if kind not in _TYPES:
        raise invalid(f"The type must be one of {list(_TYPES)}.")
    in_account = f"::{request.cloud.account_id}:" in arn
    known = request.sees_principal(arn) or arn == request.cloud.owner.arn or arn.endswith(":root")
    if ":iam::" not in arn or (in_account and not known) or (kind != "STANDARD" and ":role/" not in arn):
        raise invalid("The specified principalArn is invalid: invalid principal.")
    fields = {**_identity_fields(request, kind), **pick(request.params, "tags")}
    return {"accessEntry": _add_entry(cluster, arn, kind, time.time(), **fields).record}


@operation
def describe_access_entry(request):
    return {"accessEntry": _entry(request).record}


@operation
def update_access_entry(request):
    record = _entry(request).record
    record.update(_identity_fields(request, record["type"]), modifiedAt=time.time())
    return {"accessEntry": record}


@operation
def delete_access_entry(request):
    _entry(request)
    del request.cluster().access_entries[request["principalArn"]]
    _sync_now(request.cluster())
    return {}


@operation
def list_access_entries(request):
    policy, entries = request.get("associatedPolicyArn"), _cluster(request).access_entries
    return request.page(
        "accessEntries", sorted(arn for arn in entries if not policy or policy in entries[arn].policies)
    )


@operation
def list_access_policies(request):
    policies = [{"name": name, "arn": _policy_arn(request.cloud, name)} for name in sorted(_CLUSTER_ROLES)]
    return request.page("accessPolicies", policies)


@operation
def associate_access_policy(request):
    entry, arn, scope = _entry(request), request["policyArn"], {"namespaces": [], **request["accessScope"]}
    if arn not in [_policy_arn(request.cloud, name) for name in _CLUSTER_ROLES]:
        raise not_found("The specified policyArn could not be found.")
    if entry.record["type"] not in ("STANDARD", "EC2"):
        raise invalid("This operation can only be performed on Access Entries with a type of STANDARD.")
    if "type" not in scope or (scope["type"] == "namespace") != bool(scope["namespaces"]):
        raise invalid("An accessScope has namespaces if, and only if, its type is namespace.")
    policy = {"policyArn": arn, "accessScope": scope, "associatedAt": time.time(), "modifiedAt": time.time()}
    entry.policies[arn] = (policy, time.time())
    _sync_now(request.cluster())
    return {**pick(request.params, "clusterName", "principalArn"), "associatedAccessPolicy": policy}


@operation
def disassociate_access_policy(request):
    if _entry(request).policies.pop(request["policyArn"], None) is None:
        raise not_found("The specified policyArn is not associated with the access entry.")
    _sync_now(request.cluster())
    return {}


@operation
def list_associated_access_policies(request):
    page = request.page("associatedAccessPolicies", [policy for policy, _ in _entry(request).policies.values()])
    return {**pick(request.params, "clusterName", "principalArn"), **page}
