"""The role's step for the control plane: its options, its checks, and the cluster as it will leave it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._access.rights import admin_policy
from ..._access.spec import AccessEntrySpec
from ..._access.task import is_caller
from ..._aws.cluster_settings import cluster_settings
from ..._aws.session import Aws
from ..._cluster.aws_auth import Mapped
from ..._cluster.creator import creator_without_access
from ..._cluster.log_group import plan_log_group, predict_log_deletion, read_log_group
from ..._cluster.network import resolve_network, subnets_vpc
from ..._cluster.plan import refuse_protected
from ..._cluster.preflight import check_cluster, refuse_capabilities, require_offered_version
from ..._cluster.spec import SETTING_OPTIONS, ClusterSpec
from ..._cluster.updates import create_request, plan_tags, plan_updates, settings_after
from ..._cluster.versions import default_version
from ..._core.checks import Checks, enforce
from ..._core.context import Context
from ..._core.errors import NodereadyError
from ..._core.values import Json, given
from ..._vpc.parts import NETWORK_TAG
from ..control_plane import ControlPlane
from ..faults import Faults
from ..forecast import Forecast
from ..live import no_such_cluster
from ..plan import ADOPTED_TAG, OWNER_TAG, Live
from ..spec import RoleSpec
from ..step import CLUSTER, IAM, NETWORK, Call, Calls, Step
from ..teardown import Teardown

_NEW = {"authentication_mode": "API_AND_CONFIG_MAP"}
_ACCESS = ("endpoint_public_access", "endpoint_private_access", "public_access_cidrs", "authentication_mode")


class Cluster(Step):
    """Creates or updates the control plane. Its variables are among the shared ones."""

    tag, needs, is_foundation = CLUSTER, (NETWORK, IAM), True

    def foresee(self, forecast: Forecast) -> None:
        wanted, live = self.spec.cluster, forecast.live
        current, pools = live.cluster or cluster_settings({}), wanted.auto_mode_node_pools
        uses_pools = bool(pools) if pools is not None or current["auto_mode"] else True
        has_role = wanted.auto_mode_node_role_arn or (current["auto_mode"] and current["auto_mode_node_role_arn"])
        if live.cluster is None and not wanted.role_arn:
            wanted = replace(wanted, role_arn=forecast.roles.need("cluster"))
        if forecast.auto_mode and uses_pools and not has_role:
            wanted = replace(wanted, auto_mode_node_role_arn=forecast.roles.need("auto_node"))
        forecast.cluster_spec = wanted

    def plan(self, forecast: Forecast) -> list[str]:
        aws, cluster, live, spec, faults = forecast.aws, forecast.cluster, forecast.live, self.spec, self.faults
        current = live.cluster or cluster_settings({})
        wanted = self._with_valid_version(aws, _for_whose_cluster(aws.context, forecast.cluster_spec, live), live)
        if cluster is None and not wanted.version:
            wanted = replace(wanted, initial_version=default_version(aws))
        resolved = faults.attempt(partial(resolve_network, aws, wanted, cluster))
        wanted = resolved or replace(wanted, subnets=None, security_groups=None)

        # Those whom only aws-auth maps get their entries before the mode becomes API.
        entering = [Mapped(entry.principal).ref for entry in forecast.access_entries if entry.present]
        entries_first = (
            bool(cluster and entering) and wanted.authentication_mode == "API" != current["authentication_mode"]
        )
        ignore = [*spec.ignore, *({"code": "access_entry_missing", "object": ref} for ref in entering if entries_first)]
        planned = [*forecast.roles.planned(), *filter(None, [forecast.new_key])]
        faults.attempt(partial(check_cluster, aws, replace(wanted, ignore=ignore), cluster, planned=planned))
        self._options = given(
            **{option: getattr(wanted, option) for option in SETTING_OPTIONS}, force=wanted.force or None
        ) | (_NEW if entries_first else {})
        if cluster is None and wanted.creator_admin is False:
            faults.attempt(partial(_require_caller_listed, aws, spec, forecast.access_entries))
            self._options["ignore"] = [*spec.ignore, {"code": "creator_without_access"}]

        logs = faults.attempt(lambda: plan_log_group(wanted, read_log_group(aws, wanted)).lines) or []
        changes, after = _predict(wanted, live, faults)
        version = wanted.version or current["version"] or wanted.initial_version
        forecast.control_plane = ControlPlane(
            described=given(version=version, resourcesVpcConfig=_network(aws, cluster, after)),
            version=version,
            stated_version=wanted.version,
            group_subnets=tuple(forecast.cluster_spec.subnets or ()) or None if resolved else None,
            authentication_mode=wanted.authentication_mode or (current if cluster else _NEW)["authentication_mode"],
            moves=bool(cluster) and version != current["version"],
            changes_access=any(after[key] != current[key] for key in _ACCESS),
            leave_aws_auth={"authentication_mode": "API", "ignore": ignore} if entries_first else None,
        )
        return [*(f"cluster {spec.name}: {line}" for line in logs), *changes]

    def _with_valid_version(self, aws: Aws, wanted: ClusterSpec, live: Live) -> ClusterSpec:
        """Note a version that is refused, and go on without it."""
        try:
            if wanted.version and wanted.version != (live.cluster or {}).get("version"):
                require_offered_version(aws, wanted.version, self.spec.ignore)
                if live.cluster:
                    plan_updates(ClusterSpec(wanted.name, wanted.version), live.cluster)
        except NodereadyError as error:
            self.faults.add(error)
            return replace(wanted, version=None)
        return wanted

    def calls(self, forecast: Forecast) -> Calls:
        fixed = {"name": self.spec.name, "wait": True, "bootstrap_self_managed_addons": False}
        options = {**self.spec.limits, **self._options, **fixed, "initial_tags": {**OWNER_TAG, **forecast.network_tags}}
        if not forecast.awaits_subnets:
            options.setdefault("subnets", None)  # Otherwise its task takes those of the network's result.
        if forecast.new_key:
            options.pop("encryption_key_arn")  # Its task takes that of the key's result.
        return {"cluster": Call(options)}

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        aws, wanted, cluster, faults = teardown.aws, self.spec.cluster, teardown.standing, self.faults
        if cluster:
            faults.attempt(lambda: refuse_protected(cluster, wanted))
            faults.attempt(lambda: refuse_capabilities(aws, wanted.name))
        elif teardown.cluster is None:
            aws.context.warn(f"{no_such_cluster(aws, wanted.name)} No cluster was deleted.")
        logs = predict_log_deletion(aws, wanted.name, delete=True) if wanted.delete_log_group else []
        options = {"state": "absent", "delete_fargate_profiles": True, "wait_timeout": self.spec.wait_timeout}
        options |= given(deletion_protection=wanted.deletion_protection)
        whole = {**options, "wait": True, **given(delete_log_group=wanted.delete_log_group or None)}
        changes = [f"delete cluster {wanted.name}", *logs] if cluster else logs
        has_network = cluster and NETWORK_TAG in cluster.get("tags", {}) and not teardown.check_mode
        return changes, {
            "start_cluster": Call({**options, "wait": False}) if has_network else None,
            "cluster": Call(whole) if teardown.cluster or logs else None,
        }


def _network(aws: Aws, cluster: Json | None, after: Json) -> Json:
    """Return the resourcesVpcConfig of the cluster with the settings `after`."""
    return dict((cluster or {}).get("resourcesVpcConfig", {})) | given(
        vpcId=None if cluster else subnets_vpc(aws, after["subnets"]),
        subnetIds=after["subnets"],
        endpointPublicAccess=after["endpoint_public_access"],
        endpointPrivateAccess=after["endpoint_private_access"],
        publicAccessCidrs=after["public_access_cidrs"],
    )


def _require_caller_listed(aws: Aws, spec: RoleSpec, entries: list[AccessEntrySpec]) -> None:
    """Raise InputError unless an access entry makes the caller an administrator, as the later steps need."""
    admins = (
        entry.principal
        for entry in entries
        if entry.present and (admin_policy(entry.principal), None) in (entry.policies or {}).items()
    )
    if not any(is_caller(aws, principal) for principal in admins):
        checks: Checks = {"creator": partial(creator_without_access, aws, spec.cluster.name, needs_access=True)}
        enforce(aws.context, checks, spec.ignore, f"Cluster {spec.cluster.name} was not created.")


def _for_whose_cluster(context: Context, cluster_spec: ClusterSpec, live: Live) -> ClusterSpec:
    """Return the settings as they apply to a cluster that the role may not have created."""
    by_tag = OWNER_TAG.items() <= (cluster_spec.tags or {}).items()
    if not live.created:
        # There, eks_subnets only says where new groups go.
        cluster_spec = replace(cluster_spec, subnets=None)
        if live.adopting or by_tag:
            cluster_spec = replace(cluster_spec, tags={**(cluster_spec.tags or {}), **ADOPTED_TAG})
        if by_tag:
            context.warn("eks_tags holds the role's own tag. Use eks_adopt instead, which also takes over the add-ons.")
    return cluster_spec


def _predict(cluster_spec: ClusterSpec, live: Live, faults: Faults) -> tuple[list[str], Json]:
    """Return the changes, and the settings afterwards. Subnets that are missing or refused are already noted."""
    if live.cluster is None:
        request = faults.attempt(
            partial(create_request, replace(cluster_spec, subnets=cluster_spec.subnets or ["unknown"]))
        )
        chosen = cluster_spec.version or cluster_spec.initial_version
        version = f" with Kubernetes {chosen}" if chosen else ""
        return [f"create cluster {cluster_spec.name}{version}"], {
            **cluster_settings(request or {}),
            "subnets": cluster_spec.subnets or [],
        }
    steps = faults.attempt(partial(plan_updates, cluster_spec, live.cluster)) or []
    summaries = [
        *(step.summary for step in steps),
        *(["changing tags"] if plan_tags(cluster_spec, live.cluster) else ()),
    ]
    after = settings_after(live.cluster, steps)
    return [f"cluster {cluster_spec.name}: {summary}" for summary in summaries], after
