"""Reads what a group's plan depends on, makes the plan, and refuses one that is certain to fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._aws.errors import AwsDenied
from ..._aws.held_sizes import own_sizes
from ..._aws.vpc import BALANCER_TAGS
from ..._core.checks import run_checks
from ..._core.context import Context
from ..._core.errors import InputError
from ..._core.report import Report, build_report
from ..._core.steps import Step
from ..._core.values import Json, minor
from ..preflight.checks import Preflight, machines_of
from ..scope import Scope
from ..spec.images import CUSTOM, is_older_release
from ..spec.launch_templates import LaunchTemplate, LaunchTemplateRef
from ..spec.nodegroup import Defaults, NodegroupSpec
from ..spec.successor import beside_template, successor_of
from ..spec.template_options import TemplateOptions
from ..spec.zones import is_in, subnets_in, without_subnet
from ..template.draft import Draft
from ..template.own import OwnTemplate
from ..template.ownership import owns_template
from .create import creation, creation_on, launched_types
from .immutable import Change, immutable_changes, refuse_immutable_changes
from .steps import CREATE, GroupPlan
from .update import plan_hold, plan_update, roll_reasons


class GroupPlanner:
    """Plans one node group's creation or update, with the launch template and role that it reads from AWS.

    `$Latest` is resolved once, so that a template version made during the run does not start a second roll.
    """

    def __init__(self, context: Context, scope: Scope, spec: NodegroupSpec, defaults: Defaults) -> None:
        self.spec = spec
        self._context, self._scope, self._defaults = context, scope, defaults
        self._template: LaunchTemplate | None = None
        self.own = OwnTemplate(context, scope, spec)

    def create(self, predecessor: Json | None) -> Step:
        """Return the step that creates the group.

        What the task leaves out comes from the task's defaults, then the group it replaces, then the cluster.
        """
        spec, defaults, inherited = self.spec, self._defaults, predecessor or {}
        if predecessor and spec.succeeds:
            has_own = owns_template(self._scope.name, predecessor)
            spec = successor_of(spec, predecessor, owns_template=has_own)
            if spec.blue_green and not has_own:  # A roll changes only what it is asked to.
                defaults = replace(defaults, template=TemplateOptions())
        template = self._template = self._template_to_create_with(spec.template)
        if predecessor and spec.succeeds:
            spec = beside_template(spec, self.spec, predecessor, template)
        role = spec.node_role or defaults.node_role or inherited.get("nodeRole")
        if not role:
            raise InputError(f"node_role is needed to create node group {spec.name}.")
        spec = replace(
            spec, node_role=self._role_arn(role), subnets=self._subnets(spec, inherited.get("subnets") or ())
        )
        machines = machines_of(self._scope, launched_types(spec.instance_types, template, bool(spec.template)))
        draft = self.own.for_creation(spec, defaults.template, predecessor)
        self._template = draft.template if draft else template
        sizes = own_sizes(predecessor) if predecessor else None

        def step_of(spec: NodegroupSpec) -> Step:
            return creation_on(draft, spec, machines, sizes) if draft else creation(spec, template, machines, sizes)

        ami_type = (step_of(spec).after or {}).get("amiType")
        self._require_control_plane(spec.version or (None if ami_type == CUSTOM else defaults.version), exactly=True)
        if predecessor and spec.succeeds and spec.blue_green and ami_type != CUSTOM:
            spec = self._with_image_of(predecessor, spec, ami_type)
        return step_of(self._with_latest(spec, ami_type, spec.version or self._scope.cluster["version"], inherited))

    def update(self, live: Json) -> GroupPlan:
        """Return the plan that updates the live group. Raise InputError if EKS would refuse it."""
        if self.spec.hold:
            return plan_hold(self.spec, live)
        refuse_immutable_changes(self.spec, live, self.immutable_changes(live))
        spec, moved_to, draft = self._wanted(live)
        self._template = draft.template if draft else moved_to
        plan = plan_update(spec, self.own.described(live), moved_to, draft)
        wanted = self._defaults.version
        if wanted and self.spec.release_version and self.spec.version and minor(self.spec.version) < minor(wanted):
            self._context.warn(
                f"Node group {spec.alias or spec.name} does not go to Kubernetes {wanted}, since its release_version "
                f"pins {spec.release_version}. Pin a release for {wanted}, or use latest."
            )
        if spec.version != live.get("version"):
            self._require_control_plane(spec.version, exactly=False)
        return plan

    def roll_reasons(self, live: Json) -> list[str]:
        """Return a phrase for each change of the live group that takes new nodes."""
        spec, moved_to, draft = self._wanted(live)
        return roll_reasons(spec, live, moved_to, draft)

    def _wanted(self, live: Json) -> tuple[NodegroupSpec, LaunchTemplate | None, Draft | None]:
        """Return the spec with its version and release, and the template version or draft to move to."""
        spec = self._beside_own_template(live)
        if not spec.version and live.get("amiType") != CUSTOM:
            spec = replace(spec, version=self._defaults.version)
        spec = self._with_latest(spec, live.get("amiType"), spec.version or live.get("version"), live)
        return spec, self._template_to_move_to(live), self.own.for_update(live)

    def _with_latest(self, spec: NodegroupSpec, ami_type: str | None, version: str | None, live: Json) -> NodegroupSpec:
        """Return the spec with the release that `latest` means. It never goes back, though AWS's advice may."""
        # Where the type or the version is not known yet, EKS gives a new group the newest anyway.
        if not (spec.latest_release and ami_type and version):
            return spec
        if ami_type == CUSTOM:
            self._context.warn(f"release_version: latest leaves node group {spec.name} alone, as it has its own image.")
            return spec
        try:
            newest = self._scope.account.release(ami_type, version)
        except AwsDenied as error:
            raise InputError(f"release_version: latest cannot be resolved: {error}") from error
        if not (newest and newest.name):
            raise InputError(
                f"release_version: latest cannot be resolved, as AWS lists no {ami_type} image for Kubernetes "
                f"{version} in {self._scope.aws.region}. Check ami_type and the version."
            )
        is_same = (live.get("amiType"), live.get("version")) == (ami_type, version)
        stays = is_same and is_older_release(newest.name, live["releaseVersion"])
        return replace(spec, release_version=live["releaseVersion"] if stays else newest.name)

    def _with_image_of(self, old: Json, spec: NodegroupSpec, ami_type: str | None) -> NodegroupSpec:
        """As in EKS's roll, the Kubernetes version and the release stay unless the task moves them."""
        version, current = spec.version or self._defaults.version or old["version"], self._scope.cluster["version"]
        if old.get("amiType") == CUSTOM:
            return spec
        if minor(version) < minor(current):
            raise InputError(
                f"Node group {spec.alias} runs Kubernetes {version}, but EKS creates groups only at the cluster's "
                f"version, {current}. Upgrade the group to that, or use roll: eks."
            )
        is_same = (old.get("amiType"), old["version"]) == (ami_type, version)
        return replace(spec, release_version=spec.release_version or (old["releaseVersion"] if is_same else None))

    def immutable_changes(self, live: Json) -> list[str]:
        """Return a phrase for each change that the task asks for and EKS cannot make in the live group."""
        others = [*self.own.immutable_changes(live), *self._zone_changes(live)]
        return immutable_changes(self._beside_own_template(live), live, self._template_to_move_to(live), others)

    def preflight(self, plan: GroupPlan, replaced: Json | None = None) -> Report:
        """Run the checks for this plan, and return their report. `replaced` is the group that a new one replaces."""
        checks = Preflight(self._scope, self.spec, plan, self._template, lenient=self._lenient)
        chosen = checks.before_creating() if plan.does(CREATE) else checks.before_updating()
        if self.own.draft:
            chosen |= checks.of_own_template(self.own.draft.contents)
            if not plan.does(CREATE):
                self.own.require_rights()
        if replaced and plan.does(CREATE):
            chosen["inheritance"] = lambda: checks.losses(replaced)
        return build_report(run_checks(chosen), list(self.spec.ignore))

    @property
    def _lenient(self) -> bool:
        """Check mode cannot see what the tasks before this one would have done, unless it is told."""
        return self._context.check_mode and self._scope.expected is None

    def _beside_own_template(self, live: Json) -> NodegroupSpec:
        """Return the spec as it is compared with the group itself: narrowed to its zones, and less its own template."""
        spec = self.spec
        if spec.zones and spec.subnets:
            spec = replace(spec, subnets=self._subnets(spec, ()))
        if spec.template_options.image_id and live.get("amiType") == CUSTOM:
            spec = replace(spec, ami_type=None)  # It only names the image's family.
        if not owns_template(self._scope.name, live):
            return replace(spec, ssh_key=None, ssh_sources=None) if self.own.has_key_already(live) else spec
        return replace(spec, disk_size=None, ssh_key=None, ssh_sources=None)

    def _subnets(self, spec: NodegroupSpec, inherited: Sequence[str]) -> tuple[str, ...]:
        """Return a new group's subnets. For a zone that the inherited ones lack, those of the task or cluster serve."""
        account, usual = self._scope.account, self._defaults.subnets or self._scope.network.get("subnetIds") or ()
        typed = self._subnets_of_type(spec.subnet_type, usual) if spec.subnet_type else ()
        usual, for_new = typed or usual, None if spec.succeeds else typed or self._defaults.subnets
        ids = list(spec.subnets or for_new or inherited or usual)
        if not spec.zones or not ids:
            return tuple(ids)
        if (
            ids == list(inherited)
            and not spec.subnets
            and (lacking := without_subnet(spec.zones, account.subnets(ids)))
        ):
            ids += [each["SubnetId"] for each in account.subnets(usual) if is_in(each, lacking)]
        return subnets_in(spec.zones, ids, account.subnets(ids))

    def _subnets_of_type(self, kind: str, usual: Sequence[str]) -> Sequence[str]:
        """Return the VPC's subnets with the tag of that type, or else those of the usual ones that are of it."""
        account, vpc_id = self._scope.account, self._scope.network.get("vpcId")
        if not vpc_id:  # The role has yet to make it.
            return ()
        found = account.tagged_subnets(vpc_id, BALANCER_TAGS[kind]) or [
            each["SubnetId"] for each in account.subnets(usual) if each["MapPublicIpOnLaunch"] == (kind == "public")
        ]
        if not found:
            raise InputError(
                f"subnet_type is {kind}, but the cluster has no such subnet, and none of {vpc_id} has the tag "
                f"{BALANCER_TAGS[kind]}. Give the group its subnets."
            )
        return found

    def _zone_changes(self, live: Json) -> list[Change]:
        zones = self.spec.zones
        if not zones or self.spec.subnets:
            return []
        subnets = self._scope.account.subnets(live["subnets"])
        same = all(is_in(each, zones) for each in subnets) and not without_subnet(zones, subnets)
        return [] if same else [("zones", [each["AvailabilityZone"] for each in subnets], zones)]

    def _template_to_create_with(self, ref: LaunchTemplateRef | None) -> LaunchTemplate | None:
        try:
            return self._read_template(ref) if ref else None
        except AwsDenied:
            return None

    def _template_to_move_to(self, live: Json) -> LaunchTemplate | None:
        ref, current = self.spec.template, live.get("launchTemplate") or {}
        if not ref or not ref.names(current) or ref.version in (None, current.get("version")):
            return None
        try:
            return self._read_template(ref)
        except AwsDenied as error:
            if not (ref.version or "").isdecimal():
                raise InputError(f"launch_template.version {ref.version} cannot be resolved: {error}") from error
            # Nothing can be checked, so EKS is left to judge that version.
            image = {"ImageId": "unknown"} if live.get("amiType") == CUSTOM else {}
            return LaunchTemplate(current["id"], current.get("name", ""), ref.version or "", image)

    def _read_template(self, ref: LaunchTemplateRef) -> LaunchTemplate | None:
        template = self._scope.account.template(ref)
        if template is None:
            version = f" with a version {ref.version}" if (ref.version or "").isdecimal() else ""
            self._refuse_unless_planned(f"There is no launch template {ref}{version} in {self._scope.aws.region}.")
        return template

    def _require_control_plane(self, version: str | None, *, exactly: bool) -> None:
        scope, current = self._scope, self._scope.cluster["version"]
        if current is None:  # A cluster that is only planned, and gets a default that cannot be read.
            return
        if version and minor(version) > minor(current):
            self._refuse_unless_planned(
                f"Node group {self.spec.name} cannot run Kubernetes {version} while cluster {scope.name} runs "
                f"{current}: upgrade the cluster first."
            )
        elif version and exactly and version != current:
            raise InputError(
                f"EKS creates groups only at the cluster's version, {current}, but node group {self.spec.name} "
                f"asks for {version}."
            )

    def _refuse_unless_planned(self, problem: str) -> None:
        if not self._lenient:
            raise InputError(problem)
        self._context.warn(f"{problem} Check mode assumes that an earlier task sees to that.")

    def _role_arn(self, role: str) -> str:
        if role.startswith("arn:"):
            return role
        try:
            found = self._scope.account.role(role)
        except AwsDenied:
            found = None
        aws = self._scope.aws
        return str(found["Arn"]) if found else f"arn:{aws.partition}:iam::{aws.identity()['Account']}:role/{role}"
