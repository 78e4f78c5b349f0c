"""The role's step for add-ons: its own, and those that the user lists."""

from __future__ import annotations

from collections.abc import Collection
from typing import ClassVar

from ..._addon.spec import ADDON_OPTIONS, ADDONS_TRAITS, parse_addon, parse_addons
from ..._addon.task import predict_addons
from ..._core.options import validated
from ..._core.traits import REFUSE_BLANK
from ..._core.values import Json, given
from .. import plan
from ..adoption import judged_edits, with_what_runs
from ..ebs_driver import driver_options
from ..forecast import Forecast
from ..groups import with_tags
from ..listed import parse_list
from ..plan import Live
from ..step import Call, Calls, Step


class Addons(Step):
    """Converges the add-ons that nodes need before the groups, and the others after them."""

    tag = "eks_addons"
    variables: ClassVar[Json] = {
        "eks_addons": {"type": "list", "elements": "dict", "default": [], "context": ADDONS_TRAITS},
        "eks_purge_addons": {"type": "bool", "default": False},
        "eks_metrics_server": {"type": "bool", **REFUSE_BLANK},
    }

    def parse(self, variables: Json) -> None:
        self._listed = listed = parse_list(
            "addons", variables, self.faults, options=ADDON_OPTIONS, parse=parse_addon, check_together=parse_addons
        )
        self._metrics = variables["eks_metrics_server"]
        self._entries = [
            {**entry, "name": addon.name} for entry, addon in zip(listed.entries, listed.specs, strict=True)
        ]

    def foresee(self, forecast: Forecast) -> None:
        storage, auto_mode = forecast.wants_storage, forecast.auto_mode
        metrics = bool(self._metrics) and forecast.live.created
        if forecast.cluster and not forecast.live.addons_denied:
            own = plan.own_addons(
                storage, self._entries, forecast.live, auto_mode=auto_mode, agent=forecast.needs_agent
            ) | ({plan.METRICS_SERVER} if metrics else set())
            forecast.live = with_what_runs(
                forecast.aws, self.spec, forecast.cluster, forecast.live, own, self._listed.specs, self.faults
            )
        live = forecast.live
        self._ignore = [*self.spec.ignore, *judged_edits(live)]
        forecast.cni_policy = not plan.cni_has_identity(self._listed.specs, live)
        driver = plan.wants_driver(storage, self._entries, live, auto_mode=auto_mode)
        # In eksctl, a listed driver gets its rights with or without a StorageClass.
        is_new = any(x.name == plan.EBS_DRIVER and x.present and x.name not in live.addons for x in self._listed.specs)
        driver |= self.spec.like_eksctl and is_new
        needs_role = driver and plan.driver_needs_role(self._entries, live, role_made=forecast.roles.is_made("ebs_csi"))
        if needs_role:
            stated = next((each for each in self._listed.specs if each.name == plan.EBS_DRIVER), None)
            if options := driver_options(forecast, stated):
                forecast.roles.amend("ebs_csi", **options)
        chosen = plan.choose_addons(
            self._entries,
            live,
            auto_mode=auto_mode,
            driver=driver,
            driver_role=forecast.roles.need("ebs_csi") if needs_role else None,
            follow=plan.addons_follow_version(self.spec.cluster.version, forecast.groups, live),
            agent=forecast.needs_agent,
            metrics=metrics,
        )
        # In another's cluster, an add-on that only follows the version is not the role's to tag. eksctl tags none.
        named = set() if self.spec.like_eksctl else {addon["name"] for addon in self._entries}
        others = () if live.owned else live.addons.keys() - named
        forecast.addons = [addon if addon["name"] in others else with_tags(addon, self.spec.tags) for addon in chosen]
        unlisted = forecast.drift.to_purge("addons", lambda: _unlisted(live, chosen), purge=self._listed.purge)
        forecast.addons += [{"name": name, "state": "absent"} for name in unlisted]

    def plan(self, forecast: Forecast) -> list[str]:
        control = forecast.control_plane
        subnets = forecast.node_subnets or control.group_subnets or control.described["resourcesVpcConfig"]["subnetIds"]
        return predict_addons(
            forecast.aws,
            forecast.cluster,
            parse_addons(validated(forecast.addons, ADDON_OPTIONS, "eks_addons")),
            kubernetes=control.version,
            node_subnets=plan.node_subnets(forecast.groups, forecast.live, subnets),
            ignore=self._ignore,
            planned_roles=forecast.roles.planned(),
        )

    def calls(self, forecast: Forecast) -> Calls:
        live, gate = forecast.live, forecast.upgrade_gate()
        before, after = plan.split_addons(forecast.addons, live, upgrading=forecast.is_upgrading)
        has_room = plan.nodes_expected(forecast.groups, live, auto_mode=forecast.auto_mode)

        def call(addons: list[Json], *, wait: bool) -> Call | None:
            version = given(cluster_version=forecast.control_plane.stated_version)
            options = {**self.spec.limits, **version, "ignore": self._ignore, "addons": addons, "wait": wait}
            are_active = all(live.addons.get(each["name"], {}).get("status") == "ACTIVE" for each in addons)
            return Call(options, forecast.result_if_unchanged() if are_active else None) if addons else None

        return {
            "gate_before_addons": Call(gate) if gate else None,
            "early_addons": call(before, wait=True),
            "late_addons": call(after, wait=has_room and not plan.awaits_cni(forecast.addons)),
        }


def _unlisted(live: Live, chosen: list[Json]) -> Collection[str]:
    if live.addons_denied:
        raise live.addons_denied
    return live.addons.keys() - {*plan.BASE_ADDONS, plan.IDENTITY_AGENT, *(addon["name"] for addon in chosen)}
