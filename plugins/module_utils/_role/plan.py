"""What the role does to a cluster, from its variables and what exists. Pure, so that the role needs no Jinja logic."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .._addon.spec import DEFAULT, AddonSpec
from .._aws.held_sizes import SIZES_TAG, own_sizes
from .._cluster.spec import ClusterSpec
from .._core.errors import InputError, ServiceError
from .._core.values import Json, given, minor
from .._iam.presets import EBS_SERVICE_ACCOUNT
from .._kube.selectors import live_taints
from .._nodegroup.spec.nodegroup import NodegroupSpec
from .._nodegroup.spec.scaling import desired_size
from .._nodegroup.watch.verdict import lacked_service_role

# Stored format: the tag of a cluster that the role created.
OWNER_TAG = {"nodeready.aws/created-by": "role"}
# Stored format: the tag of a cluster that gets the role's defaults, but that it did not create.
ADOPTED_TAG = {"nodeready.aws/adopted-by": "role"}
DEFAULT_GROUP: Json = {"name": "general", "scaling_config": {"min_size": 1, "max_size": 3, "initial_size": 2}}

EBS_DRIVER, IDENTITY_AGENT = "aws-ebs-csi-driver", "eks-pod-identity-agent"
METRICS_SERVER = "metrics-server"
BASE_ADDONS = ("vpc-cni", "kube-proxy", "coredns")
# DaemonSets, which nodes need or which need no nodes. Every other add-on is DEGRADED until there are nodes.
_BEFORE_NODES = ("vpc-cni", "kube-proxy", IDENTITY_AGENT)
_FOLLOW_THE_CLUSTER = (*BASE_ADDONS, IDENTITY_AGENT, EBS_DRIVER)


@dataclass(frozen=True)
class Live:
    """Holds the cluster, node groups and add-ons as they are before the role runs."""

    # As cluster_settings returns it, or None when there is no cluster.
    cluster: Json | None = None
    # DescribeNodegroup replies by name.
    groups: Mapping[str, Json] = field(default_factory=dict)
    # DescribeAddon replies by name.
    addons: Mapping[str, Json] = field(default_factory=dict)
    # Why `addons` is empty, if they could not be listed.
    addons_denied: ServiceError | None = None
    # Whether this run is asked to adopt it.
    adopting: bool = False
    # Of the role's own add-ons: those whose work something else does, and the self-managed ones that it takes over.
    foreign: frozenset[str] = frozenset()
    taken_over: frozenset[str] = frozenset()

    @property
    def created(self) -> bool:
        """Whether the role created the cluster, or is about to."""
        return self.cluster is None or (self._has(OWNER_TAG) and not self._has(ADOPTED_TAG))

    @property
    def adopted(self) -> bool:
        """Whether the role did not create the cluster, but has adopted it or does so in this run."""
        return not self.created and (self.adopting or self._has(ADOPTED_TAG))

    @property
    def owned(self) -> bool:
        """Whether the role's defaults apply."""
        return self.created or self.adopted

    def _has(self, tag: Mapping[str, str]) -> bool:
        return bool(self.cluster and tag.items() <= self.cluster["tags"].items())


def has_auto_mode(spec: ClusterSpec, live: Live) -> bool:
    """Return whether the cluster will use Auto Mode: as stated, or else as it does now."""
    return bool(live.cluster and live.cluster["auto_mode"]) if spec.auto_mode is None else spec.auto_mode


def default_groups(live: Live, *, auto_mode: bool) -> list[Json]:
    """Return the node groups for a role that was given no list.

    Once the default group exists only its name is stated, so that later changes to it stay.
    """
    if not live.owned:
        return []
    if found := live.groups.get(DEFAULT_GROUP["name"]):
        return [DEFAULT_GROUP if lacked_service_role(found) else {"name": DEFAULT_GROUP["name"]}]
    return [] if live.groups or auto_mode else [DEFAULT_GROUP]


def size_afterwards(group: NodegroupSpec, live: Json | None) -> int:
    """Return the group's desired size once the role has created or updated it."""
    if group.hold:
        return 0
    return (group.scaling.applied_to(own_sizes(live)) if live else group.scaling.at_creation())["desiredSize"]


def scaled_to_zero(groups: list[NodegroupSpec], live: Live) -> bool:
    """Return whether groups are listed, and all of them will have a desired size of 0."""
    return bool(groups) and not any(size_afterwards(group, live.groups.get(group.name)) for group in groups)


def nodes_expected(groups: list[NodegroupSpec], live: Live, *, auto_mode: bool) -> bool:
    """Whether an add-on's pods will have somewhere to run. If not, the gate says why sooner than EKS gives up."""
    named = {group.name for group in groups}
    taints = [live_taints(found) for name, found in live.groups.items() if name not in named and desired_size(found)]
    for group in groups:
        found = live.groups.get(group.name)
        if size_afterwards(group, found):
            taints.append(live_taints(found or {}) if group.taints is None else list(group.taints))
    return auto_mode or any(
        all(taint.effect == "PreferNoSchedule" or taint.key == "CriticalAddonsOnly" for taint in of_group)
        for of_group in taints
    )


def node_subnets(groups: list[NodegroupSpec], live: Live, default: Sequence[str]) -> list[str]:
    """Return the subnets that managed nodes will be in. `default` is for a new group that has no others."""
    staying = live.groups.keys() - {group.replaces for group in groups}
    found = [live.groups[name]["subnets"] for name in staying]
    found += [
        group.subnets or live.groups.get(group.replaces or "", {}).get("subnets") or default
        for group in groups
        if group.name not in live.groups
    ]
    return sorted({subnet for subnets in found for subnet in subnets})


def left_behind(version: str | None, groups: list[NodegroupSpec], live: Live) -> list[str]:
    """The unlisted groups that an upgrade of the control plane does not take along."""
    if version is None or live.cluster is None or live.cluster["version"] == version:
        return []
    return sorted(live.groups.keys() - {name for group in groups for name in (group.name, group.replaces)})


def held_groups(named: Collection[str | None], live: Live) -> list[Json]:
    """Return an entry for each unlisted group that a stop holds, which only gives it its sizes back."""
    return [
        {"name": name, **given(version=None if group.get("amiType") == "CUSTOM" else group.get("version"))}
        for name, group in live.groups.items()
        if name not in named and SIZES_TAG in (group.get("tags") or {})
    ]


def versions_behind(version: str | None, groups: Iterable[tuple[str, str | None, str]]) -> list[str]:
    """Return a sentence for each group, given as its name, its version and why, that stays below the control plane."""
    return [
        f"Node group {name} stays on Kubernetes {own}, behind the control plane's {version}, since {why}."
        for name, own, why in groups
        if version and own and minor(own) < minor(version)
    ]


def awaits_cni(listed: list[Json]) -> bool:
    """Without vpc-cni, nodes may stay NotReady until the helm install that follows the role."""
    return any(addon["name"] == "vpc-cni" and addon.get("state") == "absent" for addon in listed)


def is_upgrading(version: str | None, groups: list[NodegroupSpec], live: Live) -> bool:
    """Return whether the cluster, or a group that follows it, is below `version`, as in an interrupted upgrade."""
    if version is None or live.cluster is None:
        return False
    return any(minor(current) < minor(version) for current in [live.cluster["version"], *_following(groups, live)])


def addons_follow_version(version: str | None, groups: list[NodegroupSpec], live: Live) -> bool:
    """Return whether add-ons move to EKS's default version: in an upgrade, or where one may have been interrupted.

    Any group that is at the version shows that none was.
    """
    if is_upgrading(version, groups, live):
        return True
    reached = [group.get("version") for group in live.groups.values() if group.get("amiType") != "CUSTOM"]
    return bool(version and live.cluster and version not in reached)


def needs_node_role(groups: list[NodegroupSpec], live: Live) -> bool:
    """Return whether a new group neither states a role nor can keep that of the group it replaces."""
    return any(not group.node_role and not {group.name, group.replaces} & live.groups.keys() for group in groups)


def cni_has_identity(listed: list[AddonSpec], live: Live) -> bool:
    """Return whether vpc-cni will have its own IAM role, so that the node role can do without the CNI's policy."""
    spec = next((addon for addon in listed if addon.name == "vpc-cni"), AddonSpec("vpc-cni"))
    found = live.addons.get("vpc-cni", {})
    pod_identity = found.get("podIdentityAssociations") if spec.pod_identity is None else spec.pod_identity
    return spec.present and bool(pod_identity or spec.service_account_role_arn or found.get("serviceAccountRoleArn"))


def wants_driver(storage: bool, listed: list[Json], live: Live, *, auto_mode: bool) -> bool:
    """Return whether the role installs the EBS CSI driver. Auto Mode and a self-managed driver make it needless."""
    unwanted = any(addon["name"] == EBS_DRIVER and addon.get("state") == "absent" for addon in listed)
    return storage and not auto_mode and not unwanted and EBS_DRIVER not in live.foreign


def own_addons(storage: bool, listed: list[Json], live: Live, *, auto_mode: bool, agent: bool) -> set[str]:
    """The add-ons that the role would install without being told to. `agent` is whether identities need that one."""
    base = BASE_ADDONS if live.owned and not auto_mode else ()
    driver = (EBS_DRIVER, IDENTITY_AGENT) if wants_driver(storage, listed, live, auto_mode=auto_mode) else ()
    own = {*base, *driver, *([IDENTITY_AGENT] if agent and not auto_mode else ())}
    return own - {addon["name"] for addon in listed if addon.get("state") == "absent"}


def driver_needs_role(listed: list[Json], live: Live, *, role_made: bool) -> bool:
    """Return whether the EBS CSI driver gets the role's IAM role: not if it has another, or works without one."""
    options = ("pod_identity", "service_account_role_arn")
    if any(addon["name"] == EBS_DRIVER and any(addon.get(option) for option in options) for addon in listed):
        return False
    found = live.addons.get(EBS_DRIVER, {})
    if found.get("serviceAccountRoleArn"):
        return False
    return role_made or not (found.get("podIdentityAssociations") or found.get("status") == "ACTIVE")


def choose_addons(
    listed: list[Json],
    live: Live,
    *,
    auto_mode: bool,
    driver: bool,
    driver_role: str | None,
    follow: bool,
    agent: bool = False,
    metrics: bool = False,
) -> list[Json]:
    """The role's own add-ons, overlaid option by option with those that the user lists."""
    own: dict[str, Json] = {name: {} for name in BASE_ADDONS if live.owned and not auto_mode}
    if follow:
        own.update({name: {} for name in _FOLLOW_THE_CLUSTER if name in live.addons})
    if metrics:
        own[METRICS_SERVER] = {}
    if driver:
        own[EBS_DRIVER] = {}
    if driver_role:
        own[EBS_DRIVER] = {"pod_identity": [{"service_account": EBS_SERVICE_ACCOUNT, "role_arn": driver_role}]}
    staying = [addon for addon in [*own.values(), *listed] if addon.get("state") != "absent"]
    if not auto_mode and (agent or any(addon.get("pod_identity") for addon in staying)):
        own[IDENTITY_AGENT] = {}
    own = {name: options for name, options in own.items() if name not in live.foreign}
    by_name = {addon["name"]: addon for addon in listed}
    return [
        {
            "name": name,
            "resolve_conflicts": "OVERWRITE" if name in live.taken_over else "PRESERVE",
            # The gate names the cause better than an add-on's status, but has no reason to look at the driver.
            "allow_degraded": name != EBS_DRIVER,
            **given(version=DEFAULT if follow else None),
            **own.get(name, {}),
            **by_name.get(name, {}),
        }
        for name in {**own, **by_name}
    ]


def split_addons(addons: list[Json], live: Live, *, upgrading: bool) -> tuple[list[Json], list[Json]]:
    """Those before the node groups and those after. In an upgrade, what already runs goes before the nodes roll."""
    early = {*_BEFORE_NODES, *(live.addons if upgrading and has_nodes(live) else ())}
    before = [addon for addon in addons if addon["name"] in early and addon.get("state") != "absent"]
    return before, [addon for addon in addons if addon not in before]


def has_nodes(live: Live) -> bool:
    """Return whether the cluster uses Auto Mode, or has a managed group with a desired size above 0."""
    running = any(desired_size(group) for group in live.groups.values())
    return running or bool(live.cluster and live.cluster["auto_mode"])


def require_confirmation(name: str, confirmation: str | None, live: Live) -> None:
    """Raise InputError if the confirmation names another cluster, or is missing for one the role did not create."""
    if confirmation not in (None, name):
        raise InputError(f"eks_confirm_delete is {confirmation!r}, but the cluster to delete is {name}.")
    if not live.created and confirmation is None:
        raise InputError(
            f"Cluster {name} was not created by this role, so nothing was deleted: "
            f"to delete it with all its node groups, set eks_confirm_delete to {name}."
        )


def _following(groups: list[NodegroupSpec], live: Live) -> list[str]:
    """The versions of the live groups that take theirs from the role."""
    found = (live.groups.get(group.name) for group in groups if group.version is None and group.runs)
    return [group["version"] for group in found if group and group.get("version") and group.get("amiType") != "CUSTOM"]
