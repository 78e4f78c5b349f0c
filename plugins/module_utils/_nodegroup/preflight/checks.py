"""Reads what each preflight check needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ..._aws.cluster_settings import cluster_security_group
from ..._aws.errors import AwsDenied, AwsError
from ..._aws.routes import Routing
from ..._aws.vcpus import is_standard
from ..._core.checks import Checks
from ..._core.errors import ServiceError
from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.parallel import parallel_map
from ..._core.values import Json
from ..._health.checks.node_roles import authentication_mode, stale_node_entry
from ..._health.checks.nodes import group_ref
from ..._health.snapshot import Snapshot
from ..._health.system import cnis
from ..._kube import kinds
from ..._kube.aws_auth import RoleMappings
from ..._kube.errors import KubeUnreachable
from ..._kube.records import SYSTEM_NAMESPACE, Node, Workload
from ..plan.create import launched_types
from ..plan.steps import CREATE, ROLL, GroupPlan
from ..scope import Scope
from ..spec.images import CUSTOM, Machine
from ..spec.launch_templates import LaunchTemplate, LaunchTemplateRef
from ..spec.nodegroup import NodegroupSpec, role_name, same_role
from ..spec.scaling import desired_size
from ..template.contents import SETTINGS_MEMBER, TemplateContents
from ..template.ownership import template_name
from ..template.store import find_placement_group
from .cni import missing_cni
from .degraded import check_rollable
from .fabric import check_efa, check_efa_rules, check_placement
from .image import (
    check_ami_type,
    check_architecture,
    check_free_plan,
    check_image_version,
    check_instance_types,
    check_size,
)
from .labels import check_labels
from .losses import settings_lost
from .network import NodeNetwork, check_routes, check_subnets
from .own_template import (
    check_key,
    check_key_policy,
    check_metadata,
    check_own_image,
    check_security_groups,
    security_groups_of,
)
from .release import check_release
from .role import CNI_POLICY, check_policies, check_trust, missing_role
from .supply import check_max_pods, check_offerings, check_vcpus
from .template import check_template
from .vpc import check_dns, check_gateways

CODES = {
    "ssh_key_missing": "Error. `remote_access.ec2_ssh_key` names no key pair of this account and region.",
    "ssh_open_to_all": "Warning. With a key and no `source_sg`, EKS opens the SSH port to 0.0.0.0/0.",
}


def machines_of(scope: Scope, instance_types: Iterable[str]) -> list[Machine]:
    """Return each instance type as EC2 describes it, or as its name suggests if EC2 cannot say."""

    def describe(name: str) -> Machine:
        try:
            return scope.account.machine(name) or Machine.guess(name)
        except ServiceError:
            return Machine.guess(name)

    return parallel_map(describe, instance_types)


class Preflight:
    """Judges a group as a plan would leave it."""

    def __init__(
        self, scope: Scope, spec: NodegroupSpec, plan: GroupPlan, template: LaunchTemplate | None, *, lenient: bool
    ) -> None:
        self._scope, self._spec, self._plan, self._template = scope, spec, plan, template
        self._group: Json = plan.after or {}
        self._lenient = lenient

    def before_creating(self) -> Checks:
        """Return the checks of a new group: labels, image, supply, role, network, launch template, SSH and CNI."""
        return {
            "labels": lambda: self._labels(self._group.get("labels") or ()),
            "image": self._image,
            **self._release(),
            "free_plan": lambda: check_free_plan(self._instance_types(), self._scope.account.free_plan_types()),
            "size": lambda: check_size(self._instance_types()),
            "vcpu_quota": self._vcpus,
            "zones": self._offerings,
            "node_role": self._node_role,
            "access_entry": self._access_entry,
            "subnets": self._subnets,
            "vpc_dns": self._vpc_dns,
            "launch_template": self._launch_template,
            "remote_access": self._remote_access,
            "cni": self._cni,
        }

    def before_updating(self) -> Checks:
        """Return the checks of an update: the new labels or, before a roll, health, all labels, image and the template.

        A label that the group already has only matters to new nodes.
        """
        labels, old = self._group.get("labels") or {}, (self._plan.before or {}).get("labels") or {}
        if not self._plan.does(ROLL):
            return {"labels": lambda: self._labels(key for key in labels if key not in old)}
        return {
            "health": lambda: check_rollable(self._plan.before or {}),
            "labels": lambda: self._labels(labels),
            "image": self._image,
            **self._release(),
            "launch_template": self._launch_template,
        }

    def _release(self) -> Checks:
        release, ami_type = self._spec.release_version, self._group.get("amiType")
        if not (release and ami_type and (version := self._group.get("version") or self._scope.cluster["version"])):
            return {}
        return {"release": lambda: check_release(self._scope.account, ami_type, version, release)}

    def of_own_template(self, contents: TemplateContents) -> Checks:
        """Return the checks of what a new version of the group's own template refers to."""
        account, image, key = self._scope.account, contents.image_id, contents.volume.get("KmsKeyId")
        checks: Checks = {"metadata_options": lambda: check_metadata(contents, group_ref(self._spec.name))}
        if image:
            checks["image_id"] = lambda: check_own_image(
                contents, account.image(image), machines_of(self._scope, self._instance_types())
            )
        if groups := security_groups_of(contents):
            vpc_id = self._scope.network.get("vpcId")
            checks["security_groups"] = lambda: check_security_groups(contents, account.security_groups(groups), vpc_id)
        if key:
            checks["volume_key"] = lambda: self._volume_key(key)
        elif contents.volume.get("Encrypted") and self._plan.does(CREATE):
            checks["volume_key"] = lambda: self._volume_key(account.default_volume_key())
        if contents.efa:
            checks["efa"] = lambda: self._efa(contents)
        if (near := contents.placement_group) and near != template_name(self._scope.name, self._spec.name):
            checks["placement_group"] = lambda: check_placement(
                near, find_placement_group(self._scope.aws, near), self._zones()
            )
        if most := contents.kubelet.get("maxPods"):
            checks["max_pods"] = lambda: self._max_pods(int(most))
        if not self._plan.does(CREATE):
            checks["remote_access"] = self._remote_access
        return checks

    def losses(self, replaced: Json) -> Iterator[Finding]:
        """Find the settings that the replaced group has and the new one will not."""
        used, template = replaced.get("launchTemplate") or {}, None
        # Unread, the template is still named as lost.
        with suppress(AwsDenied):
            ref = LaunchTemplateRef.parse(used)
            template = self._scope.account.template(ref) if ref else None
        spec = self._spec
        listed = [
            name
            for name in ("labels", "taints", "tags")
            if getattr(spec, name) is not None and getattr(spec, f"purge_{name}")
        ]
        scaling_group = None
        with suppress(AwsDenied):
            scaling_group = self._scope.account.scaling_group(replaced)
        old, cluster_group = {**replaced, "scalingGroup": scaling_group}, cluster_security_group(self._scope.cluster)
        return settings_lost(old, template, self._group, self._template, listed, cluster_group)

    def _vcpus(self) -> Iterable[Finding]:
        names, size = self._instance_types(), desired_size(self._group)
        if (
            not (size and names and all(map(is_standard, names)))
            or self._group.get("capacityType", "ON_DEMAND") != "ON_DEMAND"
        ):
            return ()
        least = min(each.cpus for each in machines_of(self._scope, names))
        return check_vcpus(*self._scope.account.vcpus_after(self._spec.name, size * least))

    def _zones(self) -> list[str]:
        if ids := self._group.get("subnets"):
            return sorted({each["AvailabilityZone"] for each in self._scope.account.subnets(ids)})
        expected = self._scope.expected
        return [each for each in (expected.zones if expected else ()) if each in (self._spec.zones or [each])]

    def _offerings(self) -> Iterable[Finding]:
        names, zones = self._instance_types(), self._zones()
        return check_offerings(names, zones, self._scope.account.offerings(zones, names)) if zones and names else ()

    def _efa(self, contents: TemplateContents) -> Iterator[Finding]:
        scope = self._scope
        machines = list(filter(None, map(scope.account.machine, self._instance_types())))
        subnets = scope.account.subnets(self._group["subnets"]) if self._group.get("subnets") else ()
        is_public = (
            any(x.get("MapPublicIpOnLaunch") for x in subnets) if subnets else self._spec.subnet_type == "public"
        )
        yield from check_efa(group_ref(self._spec.name), machines, self._zones(), is_public=is_public)
        # The role adds the rule in an earlier step.
        if not scope.expected and (own := cluster_security_group(scope.cluster)):
            found = check_efa_rules(scope.account.security_groups([own, *contents.security_groups]))
            yield from (replace(each, severity=WARNING if self._lenient else ERROR) for each in found)

    def _max_pods(self, most: int) -> Iterable[Finding]:
        """Only the VPC CNI, with IPv4 and without prefixes, takes one address of an interface for each pod."""
        scope = self._scope
        if not scope.exists or scope.cluster.get("kubernetesNetworkConfig", {}).get("ipFamily") == "ipv6":
            return ()  # The role's group is checked again once its cluster and the CNI are there.
        if reason := scope.watch.unreachable():
            raise KubeUnreachable(reason)
        cni = scope.watch.kube.find(kinds.DAEMON_SETS.path(SYSTEM_NAMESPACE, "aws-node"))
        containers = cni["spec"]["template"]["spec"]["containers"] if cni else ()
        settings = {each["name"]: each.get("value") for container in containers for each in container.get("env") or ()}
        if not cni or settings.get("ENABLE_PREFIX_DELEGATION") == "true":
            return ()
        return check_max_pods(most, machines_of(scope, self._instance_types()))

    def _volume_key(self, name: str | None) -> Iterator[Finding]:
        if name is None:
            return
        key = self._scope.account.key(name)
        yield from check_key(name, key, self._scope.aws.region)
        if key and key.get("KeyManager") != "AWS":
            yield from check_key_policy(name, self._scope.account.key_policy(key["Arn"]))

    def _labels(self, keys: Iterable[str]) -> Iterator[Finding]:
        return check_labels(keys, custom_image=self._group.get("amiType") == CUSTOM)

    def _image(self) -> Iterator[Finding]:
        ami_type = self._group.get("amiType")
        if self._plan.does(CREATE):
            yield from check_ami_type(
                ami_type, self._scope.aws.client("eks").meta.service_model.shape_for("AMITypes").enum
            )
        if version := self._group.get("version") or self._scope.cluster["version"]:
            yield from check_image_version(ami_type, version)
        names = self._instance_types()
        machines = machines_of(self._scope, names)
        yield from check_architecture(ami_type, machines)
        unknown = [name for name in names if self._scope.account.machine(name) is None]
        yield from check_instance_types(unknown, self._scope.aws.region)

    def _instance_types(self) -> list[str]:
        return launched_types(self._group.get("instanceTypes"), self._template, "launchTemplate" in self._group)

    def _node_role(self) -> Iterator[Finding]:
        name, expected = role_name(self._group["nodeRole"]), self._scope.expected
        if expected and any(same_role(self._group["nodeRole"], each) for each in expected.roles):
            return
        role = self._scope.account.role(name)
        if role is None:
            # In check mode, an earlier task may only have planned to make it.
            yield replace(missing_role(name), severity=WARNING if self._lenient else ERROR)
            return
        yield from check_trust(name, role["AssumeRolePolicyDocument"])
        policies = self._scope.account.policies(name)
        cni_needs_role = CNI_POLICY in policies.lacks() and self._cni_uses_node_role()
        yield from check_policies(name, policies, cni_needs_role=cni_needs_role)

    def _access_entry(self) -> Iterator[Finding]:
        scope, mode = self._scope, authentication_mode(self._scope.cluster)
        if not scope.exists or "API" not in mode:
            return
        try:
            stale = scope.account.stale_entry(scope.name, self._group["nodeRole"])
        except AwsError as error:
            if error.code != "InvalidRequestException":  # The cluster has yet to leave CONFIG_MAP.
                raise
            return
        if stale:
            mapped: RoleMappings | None = RoleMappings()
            if "CONFIG_MAP" in mode:
                mapped = None if scope.watch.unreachable() else scope.watch.snapshot().mapped_roles
            yield stale_node_entry(group_ref(self._spec.name), stale, mapped, WARNING if self._lenient else ERROR)

    def _cni_uses_node_role(self) -> bool:
        scope = self._scope
        if scope.expected and (scope.expected.cni == "own_role" or not scope.exists):
            return scope.expected.cni == "node_role"
        try:
            if not scope.watch.unreachable():
                account = scope.watch.kube.find(kinds.SERVICE_ACCOUNTS.path(SYSTEM_NAMESPACE, "aws-node"))
                if account is None or "eks.amazonaws.com/role-arn" in (account["metadata"].get("annotations") or {}):
                    return False
            named = {"clusterName": scope.name, "namespace": "kube-system", "serviceAccount": "aws-node"}
            return not scope.aws.items("eks", "ListPodIdentityAssociations", "associations", **named)
        except ServiceError:
            return True

    def _subnets(self) -> Iterator[Finding]:
        scope, template, subnet_ids = self._scope, self._template, self._group.get("subnets")
        if not subnet_ids:  # An assumed cluster whose own subnets were refused.
            return
        vpc_id = scope.network.get("vpcId")
        found = scope.account.subnets(subnet_ids)
        yield from check_subnets(subnet_ids, found, vpc_id, desired_size(self._group))
        unread = "launchTemplate" in self._group and template is None
        customised = template is not None and (template.custom_image or template.user_data_mentions("proxy"))
        ipv6 = scope.cluster.get("kubernetesNetworkConfig", {}).get("ipFamily") == "ipv6"
        public_address, account = template.public_address if template else None, scope.cluster["arn"].split(":")[4]
        network = NodeNetwork(scope.network, public_address, unread or customised or ipv6, account)
        if vpc_id:
            inside = [subnet for subnet in found if subnet["VpcId"] == vpc_id]
            routing = scope.account.routing(vpc_id)
            yield from check_routes(inside, routing, network)
            yield from check_gateways(inside, routing, self._gateway_subnets(routing), network)

    def _gateway_subnets(self, routing: Routing) -> dict[str, Json]:
        ids = {each["NatGatewayId"]: each["SubnetId"] for each in routing.nat_gateways if each.get("SubnetId")}
        found = {each["SubnetId"]: each for each in self._scope.account.subnets(sorted(ids.values()))} if ids else {}
        return {gateway: found[name] for gateway, name in ids.items() if name in found}

    def _vpc_dns(self) -> Iterable[Finding]:
        scope, vpc_id = self._scope, self._scope.network.get("vpcId")
        if not vpc_id or not (lacking := scope.account.lacking_dns(vpc_id)):
            return ()
        seen = scope.exists and not scope.watch.unreachable()
        return check_dns(vpc_id, lacking, has_nodes=seen and any(node.ready for node in scope.watch.snapshot().nodes))

    def _launch_template(self) -> Iterable[Finding]:
        # Asking again raises what kept the template from being read, which marks the check as skipped.
        ref = self._spec.template
        template = self._template or (self._scope.account.template(ref) if ref and self._plan.before is None else None)
        if template is None:
            return ()
        cluster_group = self._scope.network.get("clusterSecurityGroupId")
        # Not the live group's types, which may only echo its template's.
        return check_template(template, self._spec.instance_types, cluster_group)

    def _remote_access(self) -> Iterator[Finding]:
        creates = self._plan.does(CREATE) or "remote_access" not in (self._plan.before or {}).get(SETTINGS_MEMBER, {})
        if self._spec.ssh_key and not self._spec.ssh_sources and creates:
            yield Finding(
                "ssh_open_to_all",
                WARNING,
                group_ref(self._spec.name),
                "With an SSH key and no source_sg, EKS opens the nodes' SSH port to 0.0.0.0/0.",
                "Set remote_access.source_sg.",
                PERMANENT,
            )
        if (key := self._spec.ssh_key) and not self._spec.ssh_public_key and not self._scope.account.has_key_pair(key):
            message, remedy = f"EC2 has no such key pair in {self._scope.aws.region}.", "Check its name, or import it."
            yield Finding(
                "ssh_key_missing", WARNING if self._lenient else ERROR, f"KeyPair/{key}", message, remedy, PERMANENT
            )

    def _cni(self) -> Iterable[Finding]:
        scope = self._scope
        if scope.expected and scope.expected.cni:
            return ()
        if not scope.exists:
            return [missing_cni(scope.name, [], desired_size(self._group))]
        if reason := scope.watch.unreachable():
            raise KubeUnreachable(reason)
        daemons = scope.watch.kube.items(kinds.DAEMON_SETS.path(), lambda raw: Workload.parse("DaemonSet", raw))
        if cnis(Snapshot(workloads=tuple(daemons))):
            return ()
        with suppress(AwsDenied):
            addon = scope.aws.find("eks", "DescribeAddon", "addon", clusterName=scope.name, addonName="vpc-cni")
            if addon and addon["status"] == "CREATING":
                return ()
        nodes = scope.watch.kube.items(kinds.NODES.path(), Node.parse)
        return [missing_cni(scope.name, nodes, desired_size(self._group))]
