"""The one record of the cluster as the role's steps will leave it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .._access.spec import AccessEntrySpec
from .._aws.expected import Expected
from .._aws.session import Aws
from .._cluster.spec import ClusterSpec
from .._core.values import Json
from .._fargate.spec import ProfileSpec
from .._identity.spec import IdentitySpec
from .._kube.records import SYSTEM_NAMESPACE
from .._nodegroup.outcome import GroupOutcome
from .._nodegroup.spec.nodegroup import NodegroupSpec
from . import plan
from .control_plane import ControlPlane
from .drift import Drift
from .gates import Gates, GateVariables, gate_options
from .iam_roles import Roles
from .plan import Live
from .spec import RoleSpec


@dataclass
class Forecast:
    """Holds what exists, and what each step has added for the others. The comments name the step that sets a field."""

    aws: Aws
    spec: RoleSpec
    # DescribeCluster's reply, or None if there is no cluster, or it is being deleted.
    cluster: Json | None
    live: Live
    roles: Roles
    drift: Drift
    # Whether the role runs in check mode. Its plan always does.
    check_mode: bool
    # The lines of each planned step's changes, by its tag.
    changes: dict[str, list[str]] = field(default_factory=dict)

    # network: the cluster's settings with what the network decides, and whether the subnets have yet to be made.
    cluster_spec: ClusterSpec = field(init=False)
    network_tags: dict[str, str] = field(default_factory=dict)
    awaits_subnets: bool = False
    zones: Sequence[str] = ()
    # key: what stands for the ARN of one that is yet to be made.
    new_key: str | None = None
    # control_plane
    control_plane: ControlPlane = field(init=False)
    # access: the entries, and whether the caller's own changes.
    access_entries: list[AccessEntrySpec] = field(default_factory=list)
    changes_caller_access: bool = False
    # addons: their options, and whether the node role needs the CNI's policy.
    addons: list[Json] = field(default_factory=list)
    cni_policy: bool = True
    # identities, and their results once they are planned and could be read.
    identities: list[IdentitySpec] = field(default_factory=list)
    identity_results: list[Json] | None = None
    # fargate
    profiles: list[ProfileSpec] = field(default_factory=list)
    # nodegroups: those that are to exist, and what the step will do to each.
    groups: list[NodegroupSpec] = field(default_factory=list)
    outcomes: list[GroupOutcome] = field(default_factory=list)
    node_subnets: tuple[str, ...] | None = None
    lists_no_group: bool = False
    behind: list[str] = field(default_factory=list)
    # storage: eks_storage.
    storage: bool | None = None
    # gate
    gate: GateVariables = field(default_factory=GateVariables)
    # releases: their names, and those of their charts.
    charts: Collection[str] = ()

    def __post_init__(self) -> None:
        self.cluster_spec = self.spec.cluster

    @property
    def auto_mode(self) -> bool:
        """Whether the cluster will use Auto Mode."""
        return plan.has_auto_mode(self.spec.cluster, self.live)

    @property
    def is_upgrading(self) -> bool:
        """Whether the cluster, or a group that follows it, is below eks_version."""
        return plan.is_upgrading(self.spec.cluster.version, self.groups, self.live)

    @property
    def is_only_fargate(self) -> bool:
        """Whether the cluster will have profiles, and no other place for pods."""
        has_no_nodes = self.lists_no_group and not self.live.groups and not self.auto_mode
        return has_no_nodes and any(each.present for each in self.profiles)

    @property
    def wants_storage(self) -> bool:
        """Whether storage is set up: as eks_storage says, or else if the role's own cluster can attach volumes."""
        return self.live.owned and not self.is_only_fargate if self.storage is None else self.storage

    @property
    def needs_agent(self) -> bool:
        """Whether a listed identity works through the Pod Identity agent."""
        return any(each.present and not each.is_irsa for each in self.identities)

    @property
    def changes_the_cluster(self) -> bool:
        """Whether a step that is planned so far changes what the gate would see."""
        return bool(self.lines(leaving_out=("eks_network", "eks_iam", "eks_kubeconfig")))

    def lines(self, leaving_out: Collection[str] = ()) -> list[str]:
        """Return the changes that are planned so far, of the steps that will run."""
        left_out = {*self.spec.skipped, *leaving_out}
        return [line for tag, lines in self.changes.items() if tag not in left_out for line in lines]

    def expected(self) -> Expected:
        """Return what the modules' own checks may take as done by the steps before theirs."""
        staying = {addon["name"]: addon for addon in self.addons if addon.get("state") != "absent"}
        accounts = [each["service_account"] for addon in staying.values() for each in addon.get("pod_identity") or ()]
        return Expected(
            cluster=self.control_plane.described,
            authentication_mode=self.control_plane.authentication_mode,
            zones=self.zones,
            roles=self.roles.planned(),
            cni=("node_role" if self.cni_policy else "own_role") if "vpc-cni" in staying else None,
            agent=self.auto_mode or plan.IDENTITY_AGENT in {*staying, *self.live.foreign},
            # Nearly all add-ons run there. Another's clash shows when its step has run.
            addon_accounts=[f"{SYSTEM_NAMESPACE}/{name}" for name in accounts],
        )

    def gate_options(self) -> Gates:
        """Return the options of the role's gates. The steps up to storage must have been planned."""
        there = {*self.live.addons, *self.live.taken_over}
        adds_addons = any(addon["name"] not in there and addon.get("state") != "absent" for addon in self.addons)
        adds = adds_addons or bool(self.changes.get("eks_storage"))
        return gate_options(self.spec, self.gate, self.live, self.groups, self.outcomes, adds=adds)

    def upgrade_gate(self) -> Json | None:
        """Return the options of a gate between two steps of an upgrade, or None if there is to be none."""
        # Check mode would judge the cluster as it is, not as it will be.
        is_needed = self.is_upgrading and plan.has_nodes(self.live) and not self.check_mode
        return self.gate_options().early if is_needed else None

    def result_if_unchanged(self) -> Json | None:
        """Return the result of a task that only writes, if the whole run has nothing to write."""
        return None if self.lines() else {"changed": False}
