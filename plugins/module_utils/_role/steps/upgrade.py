"""What must hold before the control plane moves, since only a rollback by hand undoes that."""

from __future__ import annotations

from dataclasses import replace

from ..._aws.session import Aws
from ..._chart.gate import await_gate
from ..._chart.manifests import read_manifests
from ..._core.errors import NodereadyError
from ..._core.values import Json
from ..._health.observe.observer import Observer
from ..._health.options import parse_gate_options
from ..forecast import Forecast
from ..spec import RoleSpec
from ..step import CLUSTER, Call, Calls, Step

_NO_ACCESS_CODES = frozenset({"access_denied", "api_unavailable"})
# The preflight knows which groups roll, with which images, and what is forced.
_JUDGED_BEFORE = ("ami_unsupported", "disruption_blocked", "nodegroup_version_behind", "upgrade_blocked")


def require_green_gate(aws: Aws, spec: RoleSpec, options: Json, *, wait: bool, access_changes: bool) -> None:
    """Run the gate with these options. A cluster that only this run will open to the caller cannot be judged yet."""
    context = replace(aws.context, deadline=aws.context.deadline.anew(spec.gate_timeout))
    manifests = options.get("manifests")
    try:
        gate = parse_gate_options({"min_nodes": 1, **options, "wait": wait and not access_changes})
        observer = Observer(context, spec.cluster.name, Aws(aws.options, context))
        await_gate(context, observer, gate, () if manifests is None else read_manifests(manifests))
    except NodereadyError as error:
        findings = [each for each in error.result.get("findings", ()) if each["severity"] == "error"]
        if access_changes and any(each["code"] in _NO_ACCESS_CODES for each in findings):
            context.warn(f"The gate before the upgrade was skipped, as this run changes who has access. {error}")
        elif access_changes and wait:
            require_green_gate(aws, spec, options, wait=True, access_changes=False)
        else:
            raise NodereadyError(f"An upgrade needs a green gate first. {error}", findings=findings) from error


class Upgrade(Step):
    """Demands a green gate in the plan, and has the doctor rehearse the upgrade before the role's first write."""

    tag, needs = CLUSTER, ()

    def plan(self, forecast: Forecast) -> list[str]:
        if forecast.control_plane.moves:
            changes_access = forecast.control_plane.changes_access or forecast.changes_caller_access
            options = forecast.gate_options().early
            require_green_gate(forecast.aws, self.spec, options, wait=not self.faults, access_changes=changes_access)
        return []

    def calls(self, forecast: Forecast) -> Calls:
        if not (forecast.control_plane.moves and forecast.is_upgrading):
            return {}
        # The doctor leaves to the plan what that has judged with more knowledge.
        ignore = [*self.spec.ignore, *({"code": code} for code in (*_JUDGED_BEFORE, *sorted(_NO_ACCESS_CODES)))]
        ignore += [{"code": "addon_incompatible", "object": f"Addon/{addon['name']}"} for addon in forecast.addons]
        options = {"upgrade_to": self.spec.cluster.version, "upgrade_only": True, "ignore": ignore}
        return {"rehearsal": Call({**options, "wait_timeout": self.spec.gate_timeout})}
