"""The role's step for node groups: which groups, with which IAM roles, and what will be done to them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import ClassVar

from ..._core.errors import InputError
from ..._core.options import valid_options, validated
from ..._core.spellings import respelt
from ..._core.text import join_names
from ..._core.traits import SPARSE, by_name
from ..._core.values import Json, given, names, role_arn
from ..._nodegroup.batch import converge_in, require_distinct
from ..._nodegroup.cleanup import leftovers_of
from ..._nodegroup.scope import expected_scope
from ..._nodegroup.spec.images import CUSTOM
from ..._nodegroup.spec.nodegroup import BatchOptions, Defaults, NodegroupSpec, parse_nodegroup
from ..._nodegroup.spec.options import NODEGROUP_OPTIONS, NODEGROUPS_TRAITS
from ..._nodegroup.task import batch_result
from ..._nodegroup.writes import DELETE_GROUP
from .. import plan
from ..adoption import may_have_nodes
from ..forecast import Forecast
from ..groups import GROUP_OPTIONS, check_defaults, over_defaults, template_defaults, with_tags
from ..iam_roles import group_key
from ..listed import parse_list
from ..live import names_if_readable
from ..new_groups import narrowed_zones, with_wishes
from ..step import NETWORK, Call, Calls, Step
from ..teardown import Teardown

# A teardown names the cluster, and so all that runs in it.
_IN_THE_CLUSTER = [{"code": code} for code in DELETE_GROUP.losses]
_OF_THE_MODULE = by_name(NODEGROUP_OPTIONS)


class Nodegroups(Step):
    """Converges the groups of eks_nodegroups, or else the role's default one."""

    tag = "eks_nodegroups"
    variables: ClassVar[Json] = {
        "eks_nodegroups": {
            "type": "list",
            "elements": "dict",
            "context": {**NODEGROUPS_TRAITS, "options": GROUP_OPTIONS},
        },
        "eks_nodegroup_defaults": {"type": "dict", "context": {"options": GROUP_OPTIONS}},
        "eks_purge_nodegroups": {"type": "bool", "default": False},
        "eks_node_role_arn": {"type": "str"},
        "eks_node_subnets": {"type": "list", "elements": "str", **SPARSE},
        "eks_webhook_unblock": {"type": "bool", "default": False},
    }
    teardown_variables = ("eks_webhook_unblock",)

    def parse(self, variables: Json) -> None:
        self._defaults = self.faults.attempt(lambda: _parse_defaults(variables["eks_nodegroup_defaults"] or {})) or {}
        self._listed = parse_list(
            "nodegroups",
            variables,
            self.faults,
            options=GROUP_OPTIONS,
            parse=_parse_group,
            check_together=lambda entries: require_distinct(list(map(parse_nodegroup, entries))),
            completed=partial(over_defaults, defaults=self._defaults),
        )
        self._node_role = self.faults.attempt(lambda: role_arn(variables["eks_node_role_arn"], "eks_node_role_arn"))
        self._subnets, self._unblocks = names(variables["eks_node_subnets"]), variables["eks_webhook_unblock"]

    def foresee(self, forecast: Forecast) -> None:
        listed, live = self._listed, forecast.live
        entries = listed.entries if listed.is_given else self._default_entries(forecast)
        self._wishes = {each["name"].strip(): each["if_new"] or {} for each in validated(entries, GROUP_OPTIONS, "")}
        self._entries = [self._with_own_role(forecast, with_tags(entry, self.spec.tags)) for entry in entries]
        named = {str(entry.get(key)).strip() for entry in entries for key in ("name", "replaces")}
        self._unlisted = live.groups.keys() - named
        self._entries += [] if listed.purge else plan.held_groups(named, live)
        self._groups = list(map(self._parsed, self._entries))
        forecast.groups = [group for group in self._groups if group.present]
        forecast.node_subnets, forecast.lists_no_group = self._subnets, listed.is_given and not entries
        # A role made earlier is passed on too: a failed group that is recreated needs it again.
        if not self._node_role and (plan.needs_node_role(forecast.groups, live) or forecast.roles.is_made("node")):
            self._node_role = forecast.roles.need("node")
        if self._defaults and not entries and not listed.is_given and live.groups:
            forecast.aws.context.warn("eks_nodegroup_defaults applies to no group: list them in eks_nodegroups.")
        if not listed.purge_asked:
            forecast.drift.note("nodegroups", self._unlisted)
            if behind := join_names(plan.left_behind(self.spec.cluster.version, forecast.groups, live)):
                forecast.aws.context.warn(
                    f"The upgrade leaves out node group {behind}, which eks_nodegroups does not list."
                )

    def _parsed(self, entry: Json) -> NodegroupSpec:
        group = parse_nodegroup(valid_options(entry, NODEGROUP_OPTIONS))
        return replace(group, ignore=(*group.ignore, *self.spec.ignore))

    def _default_entries(self, forecast: Forecast) -> list[Json]:
        live, cluster = forecast.live, forecast.cluster
        if cluster and live.adopted and not live.groups and may_have_nodes(forecast.aws, cluster):
            return []
        return [{**entry, **self._defaults} for entry in plan.default_groups(live, auto_mode=forecast.auto_mode)]

    def _with_own_role(self, forecast: Forecast, entry: Json) -> Json:
        """Return the group's options with the role that its `iam` asks for, in place of that option."""
        options, roles = valid_options(entry, GROUP_OPTIONS), forecast.roles
        name, entry = (
            options["name"].strip(),
            {option: value for option, value in entry.items() if option in _OF_THE_MODULE},
        )
        if not options["iam"] or options["state"] != "present":
            return entry
        roles.add_group(name, options["iam"])
        current = forecast.live.groups.get(name, {}).get("nodeRole")
        if (
            current in (None, roles.arn("node"), roles.arn(group_key(name)))
            or options["on_immutable_change"] == "replace"
        ):
            is_new = current != roles.arn(group_key(name)) and (
                not current or options["on_immutable_change"] == "replace"
            )
            if is_new and not options["launch_template"]:
                # Pods are one hop further from the metadata service, where they get the role's credentials.
                entry["metadata_options"] = {"http_put_response_hop_limit": 2, **entry.get("metadata_options", {})}
            return {**entry, "node_role": roles.need(group_key(name))}
        forecast.aws.context.warn(
            f"Node group {name} keeps its role {current}, which the role did not make, so its iam option is not "
            "applied. To give it a role with those rights, set its on_immutable_change to replace."
        )
        return entry

    def _shared(self, forecast: Forecast) -> Json:
        """Return the options of eks_nodegroups that hold for all groups."""
        spec = self.spec
        eksctl_cluster = spec.name if spec.like_eksctl else ""
        defaults = template_defaults(spec.tags, owned=forecast.live.owned, eksctl_cluster=eksctl_cluster)
        return given(
            node_role=self._node_role,
            # Unstated, a new group takes those of the group that it replaces, or else the cluster's.
            subnets=self._subnets or forecast.control_plane.group_subnets,
            version=forecast.control_plane.stated_version,
            template_defaults=defaults or None,
        )

    def plan(self, forecast: Forecast) -> list[str]:
        # An unhealthy group is left to its own task, so that it does not hold up its replacement.
        context = forecast.aws.context
        self._follows_changes = bool(forecast.lines(leaving_out=[NETWORK])) or self._unblocks
        if not self._groups and not self._listed.purge:
            self._note_versions(forecast)
            return []
        for index, group in enumerate(self._groups):
            if group.runs and group.name not in forecast.live.groups:
                self._entries[index] = self._as_new(forecast, self._entries[index], group.name)
                self._groups[index] = self._parsed(self._entries[index])
        scope = expected_scope(context, forecast.aws, self.spec.name, forecast.cluster, forecast.expected())
        options = BatchOptions(
            Defaults.parse(self._shared(forecast)), True, self._listed.purge, tuple(self.spec.ignore)
        )
        forecast.outcomes = converge_in(context, scope, self._groups, options)
        for outcome in forecast.outcomes:
            if outcome.error:
                message = f"{outcome.spec.name}: {outcome.error}"
                self.faults.add(InputError(message, findings=outcome.result["findings"]))
            for check in outcome.result["checks"]:
                if check["status"] == "skipped":
                    context.warn(f"The node group check {check['name']} was skipped. {check['reason']}")
        self._note_versions(forecast)
        self._keep_releases(forecast)
        return [f"{each.spec.name}: {line}" for each in forecast.outcomes for line in each.result["plan"]]

    def _keep_releases(self, forecast: Forecast) -> None:
        """Give the task the releases that `latest` meant for the plan, in case AWS publishes another meanwhile."""
        planned = {each.spec.name: each.result for each in forecast.outcomes if each.spec.latest_release}
        for entry, group in zip(self._entries, self._groups, strict=True):
            result = planned.get(group.name, {})
            if result.get("release_version") and result.get("ami_type") != CUSTOM:
                entry["release_version"] = result["release_version"]

    def _note_versions(self, forecast: Forecast) -> None:
        def why(group: NodegroupSpec) -> str:
            if group.release_version and group.version:
                return f"its release_version pins {group.release_version}"
            return (
                "it is stopped"
                if group.hold
                else "it states that version"
                if group.version
                else "eks_version is not set"
            )

        unlisted = {} if self._listed.purge else {name: forecast.live.groups[name] for name in sorted(self._unlisted)}
        groups = [
            (name, group.get("version"), "eks_nodegroups does not list it")
            for name, group in unlisted.items()
            if group.get("amiType") != CUSTOM
        ]
        groups += [
            (each.spec.name, each.result.get("version"), why(each.spec))
            for each in forecast.outcomes
            if each.spec.present and each.spec.name not in unlisted and each.result.get("ami_type") != CUSTOM
        ]
        forecast.behind = plan.versions_behind(forecast.control_plane.described.get("version"), groups)

    def _as_new(self, forecast: Forecast, entry: Json, name: str) -> Json:
        """Return the options of a group that is yet to be made."""
        try:
            group = self._parsed(entry := with_wishes(forecast, entry, self._wishes[name]))
        except InputError as error:
            raise InputError(f"Node group {name} cannot be made. {error}") from None
        named = {each for each in group.zones or () if each.startswith(forecast.aws.region)}
        if forecast.awaits_subnets and (outside := named - {*forecast.zones}):
            raise InputError(
                f"Node group {name} names the zone {join_names(outside)}, but the new network is in "
                f"{join_names(forecast.zones, 6)}."
            )
        options, most = group.template_options, None
        if options.efa or (options.placement_group and self.spec.like_eksctl):
            most = 1
        elif not (self._listed.is_given or self._subnets):
            # The default group. A volume in a zone without a node is of no use.
            most = plan.size_afterwards(group, None) or None
        if group.zones or group.subnets or not (most or (self.spec.like_eksctl and not group.replaces)):
            return entry
        return {**entry, **given(zones=narrowed_zones(forecast, group, most))}

    def calls(self, forecast: Forecast) -> Calls:
        gate, unblocks = forecast.upgrade_gate(), self._unblocks and forecast.cluster
        calls: Calls = {
            "gate_before_nodes": Call(gate) if gate else None,
            "unblock": Call({"wait_timeout": self.spec.gate_timeout}) if unblocks else None,
        }
        if not self._groups and not self._listed.purge:
            return calls
        options = {**self.spec.limits, **self._shared(forecast), "nodegroups": self._entries}
        if self._unblocks and not forecast.check_mode:
            calls["start_nodegroups"] = Call({**options, "wait": False})
        # In check mode, only the plan knows the cluster as the earlier steps would have left it.
        known = batch_result(forecast.outcomes) if forecast.check_mode and self._follows_changes else None
        return {**calls, "nodegroups": Call({**options, "wait": True, "purge": self._listed.purge}, known)}

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        aws, spec = teardown.aws, self.spec
        groups = (
            names_if_readable(aws, "ListNodegroups", "nodegroups", clusterName=spec.name) if teardown.standing else []
        )
        leftovers = leftovers_of(aws, spec.name, spec.ignore)
        teardown.going |= {each.id for each in leftovers}
        options = {**spec.limits, "purge": True, "wait": True, "ignore": [*spec.ignore, *_IN_THE_CLUSTER]}
        changes = [*(f"delete node group {name}" for name in groups), *(each.line for each in leftovers)]
        return changes, {"nodegroups": Call(options) if teardown.cluster or leftovers else None}


def _parse_defaults(stated: Json) -> Json:
    try:
        check_defaults(stated)
        _parse_group(valid_options({**stated, "name": "any"}, GROUP_OPTIONS))
    except InputError as error:
        raise InputError(f"eks_nodegroup_defaults is not valid: {error}") from None
    return respelt(stated, GROUP_OPTIONS)


def _parse_group(options: Json) -> NodegroupSpec:
    if options["iam"] and options["node_role"]:
        raise InputError("iam is for a role that is made for the group, and node_role names another: keep one.")
    return parse_nodegroup(options)
