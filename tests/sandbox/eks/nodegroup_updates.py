"""Updates of a node group: its configuration in place, its version by replacing the nodes."""

import contextlib
import re

from ..kube.client import UNREACHABLE, KubeError
from ..kube.kubelet import owner_kind
from . import nodegroup_rules as rules
from .api import in_use, invalid, invalid_request, issue, operation
from .fleet import Blueprint
from .versions import VERSIONS, may_roll_back, minor

_ISSUES_THAT_ALLOW_A_ROLL = (
    "AsgInstanceLaunchFailures",
    "InstanceLimitExceeded",
    "InsufficientFreeAddresses",
    "ClusterUnreachable",
    "Ec2LaunchTemplateVersionMismatch",
)
_SIZE_PARAMS = {"minSize": "MinSize", "maxSize": "MaxSize", "desiredSize": "DesiredSize"}


def _idle_group(request):
    group = request.nodegroup()
    if group.status not in ("ACTIVE", "DEGRADED"):
        raise in_use(f"Nodegroup cannot be updated as it is currently not in Active State: {group.status}")
    return group


def _finish(group, update, changes, failure):
    with group.eks.lock:
        if not failure:
            group.record.update(changes)
            if not group.record.get("taints"):
                group.record.pop("taints", None)
            if group.heals_on_update:
                group.set_status("UPDATING", [])
        group.end_update(update, "DEGRADED" if group.issues else "ACTIVE", failure)


def _changed_labels(live, delta):
    added, removed = delta.get("addOrUpdateLabels", {}), delta.get("removeLabels", [])
    if not added and not removed:
        raise invalid("The labels of an update need something to add, update or remove.")
    if added.keys() & set(removed):
        raise invalid("A label cannot be both added and removed in one update.")
    rules.check_labels(added)
    return {key: value for key, value in {**live, **added}.items() if key not in removed}


def _changed_taints(live, delta):
    added, removed = delta.get("addOrUpdateTaints", []), delta.get("removeTaints", [])
    if not added and not removed:
        raise invalid("The taints of an update need something to add, update or remove.")
    if set(map(rules.taint_identity, added)) & set(map(rules.taint_identity, removed)):
        raise invalid("A taint cannot be both added and removed in one update.")
    replaced = set(map(rules.taint_identity, added + removed))
    taints = [taint for taint in live if rules.taint_identity(taint) not in replaced] + added
    rules.check_taints(taints)
    return taints


def _config_params(request):
    labels, taints = request.get("labels", {}), request.get("taints", {})
    params = {
        **{_SIZE_PARAMS[key]: size for key, size in request.get("scalingConfig", {}).items()},
        **{key[0].upper() + key[1:]: value for key, value in request.get("updateConfig", {}).items()},
        "LabelsToAdd": labels.get("addOrUpdateLabels"),
        "LabelsToRemove": labels.get("removeLabels"),
        "TaintsToAdd": taints.get("addOrUpdateTaints"),
        "TaintsToRemove": taints.get("removeTaints"),
        "NodeRepairConfig": request.get("nodeRepairConfig"),
        "WarmPoolEnabled": request.get("warmPoolConfig", {}).get("enabled"),
    }
    return {name: value for name, value in params.items() if value is not None}


@operation
def update_nodegroup_config(request):
    group = _idle_group(request)
    record, changes = group.record, {}
    rules.check_configs(request.params, record["amiType"])
    if request.get("scalingConfig"):
        changes["scalingConfig"] = {**record["scalingConfig"], **request["scalingConfig"]}
        rules.check_scaling(changes["scalingConfig"])
    if "labels" in request.params:
        changes["labels"] = _changed_labels(record["labels"], request["labels"])
    if "taints" in request.params:
        changes["taints"] = _changed_taints(record.get("taints", []), request["taints"])
    changes.update({field: request[field] for field in ("updateConfig", "nodeRepairConfig") if request.get(field)})
    if request.get("warmPoolConfig"):
        changes["warmPoolConfig"] = {**record.get("warmPoolConfig", {}), **request["warmPoolConfig"]}
    if not changes:
        raise invalid("The request has nothing to update.")
    group.set_status("UPDATING")
    return group.begin_update("ConfigUpdate", _config_params(request), _configure, changes)


def _configure(job, group, update, changes):
    job.last("update")
    failure = group.injected_issues("update")
    if not failure and group.cluster.simulation and changes.keys() & {"labels", "taints"}:
        for instance in [each for each in group.fleet.instances if each.joined]:
            if not job.until(lambda name=instance.name: _relabel(group, name, changes), "drain_timeout"):
                failure = [issue("ClusterUnreachable", "The nodes could not be updated.", [instance.id])]
                break
    _finish(group, update, changes, failure)


def _relabel(group, name, changes):
    """Apply the difference alone, so that a taint removed by hand stays removed. Return whether that worked."""
    kube, record = group.cluster.simulation.kube, group.record
    labels = {**dict.fromkeys(record["labels"]), **changes["labels"]} if "labels" in changes else {}
    old = rules.kubernetes_taints(record.get("taints", []))
    new = rules.kubernetes_taints(changes["taints"]) if "taints" in changes else old
    added = [taint for taint in new if taint not in old]
    dropped = {rules.taint_identity(taint) for taint in old + new if (taint in old) != (taint in new)}
    with contextlib.suppress(KubeError, *UNREACHABLE):
        if node := kube.find("Node", name):
            kept = [taint for taint in node["spec"].get("taints", []) if rules.taint_identity(taint) not in dropped]
            metadata = {"labels": labels, "resourceVersion": node["metadata"]["resourceVersion"]}
            kube.patch(node, {"metadata": metadata, "spec": {"taints": kept + added}})
        return True
    return False


def _wanted_template(request, group):
    live = group.fleet.blueprint
    if "launchTemplate" not in request.params:
        return live.template, live.template_data
    if live.template is None:
        raise invalid("A launch template cannot be added to a node group that was created without one.")
    template, data = rules.resolve_launch_template(request, request["launchTemplate"])
    if template["id"] != live.template["id"]:
        raise invalid("The launch template ID or name must match the one the node group was created with.")
    if bool(data.get("ImageId")) != (group.record["amiType"] == "CUSTOM"):
        raise invalid("A node group cannot switch to or from a custom AMI.")
    rules.check_template_conflicts({"instanceTypes": group.record.get("instanceTypes"), **request.params}, data)
    vpc_id = group.cluster.record["resourcesVpcConfig"]["vpcId"]
    rules.check_template_contents(request, data, group.record["amiType"], vpc_id)
    return template, data


def _wanted_release(request, group, data):
    record = group.record
    if record["amiType"] == "CUSTOM":
        rules.check_template_conflicts(request.params, data)
        return record["version"], data["ImageId"]
    cluster_version = group.cluster.record["version"]
    version = request.get("version", cluster_version)
    forward = version in VERSIONS and minor(record["version"]) <= minor(version) <= minor(cluster_version)
    if not forward and not (version in VERSIONS and may_roll_back(group.cluster, version)):
        raise invalid(f"Requested Nodegroup Kubernetes version {version} is invalid for a cluster at {cluster_version}")
    rules.check_ami(record["amiType"], version)
    release = request.get("releaseVersion") or request.cloud.images.latest(version, record["amiType"])
    rules.check_release(release, version, record["amiType"])

    def numbers(text):
        return [int(part) for part in re.findall(r"\b\d+\b", text)]

    if forward and "releaseVersion" in request.params and numbers(release) < numbers(record["releaseVersion"]):
        raise invalid(f"Requested release version {release} is older than {record['releaseVersion']}.")
    return version, release


@operation
def update_nodegroup_version(request):
    group = _idle_group(request)
    if any(each["code"] not in _ISSUES_THAT_ALLOW_A_ROLL for each in group.issues):
        raise invalid_request(f"Nodegroup health has issues other than [ {', '.join(_ISSUES_THAT_ALLOW_A_ROLL)} ]")
    template, data = _wanted_template(request, group)
    if template:
        request.demand("ec2:RunInstances", "ec2:CreateTags")
    version, release = _wanted_release(request, group, data)
    name = data.get("InstanceType") or group.fleet.blueprint.instance_type["InstanceType"]
    instance_type = rules.describe_instance_types(request, [name], group.record["amiType"])[name]
    changes = {"version": version, "releaseVersion": release}
    params = {"Version": version, "ReleaseVersion": release}
    if template:
        changes["launchTemplate"] = template
        params.update(LaunchTemplateName=template["name"], LaunchTemplateVersion=template["version"])
    group.set_status("UPDATING")
    blueprint = Blueprint(version, instance_type, template, data)
    return group.begin_update("VersionUpdate", params, _roll, changes, blueprint, request.get("force", False))


def _roll(job, group, update, changes, blueprint, force):
    failure = group.injected_issues("update")
    if not failure and any(group.record[field] != value for field, value in changes.items()):
        failure = _replace_nodes(job, group, blueprint, force)
    job.last("update")
    _finish(group, update, changes, failure)


def _replace_nodes(job, group, blueprint, force):
    """Replace one node at a time, with one to spare. Return the issues that stopped it, if any."""
    fleet, failure = group.fleet, None

    def resize(by):
        for key in ("desiredSize", "maxSize"):
            group.record["scalingConfig"][key] = max(group.record["scalingConfig"][key] + by, 0)

    def replacements_ready():
        instances = list(fleet.instances)
        usable = all(fleet.is_ready(each) for each in instances if each.blueprint is blueprint)
        return fleet.at_size() and usable and not any(each.retired for each in instances)

    with group.eks.lock:
        previous, fleet.blueprint = fleet.blueprint, blueprint
        outdated = list(fleet.instances)
        if not outdated:
            return None
        resize(+1)
    for instance in outdated:
        if not job.until(replacements_ready, "join_timeout"):
            message = "Couldn't proceed with upgrade process as new nodes are not joining node group " + group.name
            failure = [issue("NodeCreationFailure", message)]
        elif not _drain(job, group.cluster.simulation, instance.name, force):
            message = f"Reached max retries while trying to evict pods from nodes in node group {group.name}"
            failure = [issue("PodEvictionFailure", message, [instance.name])]
        with group.eks.lock:
            if failure:
                fleet.blueprint = previous
            instance.retired = not failure
            if failure or instance is outdated[-1]:
                resize(-1)
                break
    job.until(fleet.at_size, "drain_timeout")
    return failure


def _drain(job, simulation, name, force):
    if simulation is None:
        return True
    kube = simulation.kube

    def cordon(on):
        with contextlib.suppress(KubeError, *UNREACHABLE):
            kube.patch(f"/api/v1/nodes/{name}", {"spec": {"unschedulable": on}})

    def evicted():
        pods = [pod for pod in simulation.kubelet.pods.all() if pod["spec"].get("nodeName") == name]
        pods = [pod["metadata"] for pod in pods if owner_kind(pod) != "DaemonSet"]
        refused = False
        for pod in [each for each in pods if "deletionTimestamp" not in each]:
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["name"]}}
            try:
                kube.create(f"/api/v1/namespaces/{pod['namespace']}/pods/{pod['name']}/eviction", eviction)
            except (KubeError, *UNREACHABLE) as error:
                refused = refused or getattr(error, "status", None) != 404
        if refused:
            job.sleep(0.2)
        return not refused

    cordon(True)
    if job.until(evicted, "drain_timeout") or force:
        return True
    cordon(False)
    return False
