"""The role's step for the gate."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from ..._chart.manifests import MANIFESTS_OPTION, read_manifests
from ..._core.checks import Checks, enforce
from ..._core.values import Json, given
from ..._health.options import parse_gate_options
from .. import plan
from ..first_gate import certain_failures, certain_on_fargate
from ..forecast import Forecast
from ..gates import GateVariables
from ..step import Call, Calls, Step


class Gate(Step):
    """Checks that the next helm install will work."""

    tag = "eks_gate"
    variables: ClassVar[Json] = {
        "eks_namespace": {"type": "str"},
        "eks_release_name": {"type": "str"},
        "eks_manifests": MANIFESTS_OPTION,
        "eks_min_nodes": {"type": "int"},
        "eks_require_verified": {"type": "bool", "default": False},
        "eks_helm_version": {"type": "raw"},
    }

    def parse(self, variables: Json) -> None:
        stated = given(**{name.removeprefix("eks_"): variables[name] for name in self.variables})
        for option in stated.keys() - {"manifests"}:
            self.faults.attempt(partial(parse_gate_options, {"min_nodes": 0, option: stated[option]}))
        if "manifests" in stated:
            self.faults.attempt(lambda: read_manifests(stated["manifests"]))
        for_the_last: Json = {name: stated.pop(name) for name in ("require_verified", "helm_version") if name in stated}
        self._stated = GateVariables(stated, for_the_last)

    def foresee(self, forecast: Forecast) -> None:
        forecast.gate = self._stated
        if self._stated.for_the_last["require_verified"] and self.tag in self.spec.skipped:
            forecast.aws.context.warn("eks_require_verified has no effect, as the tags leave out eks_gate.")

    def plan(self, forecast: Forecast) -> list[str]:
        if forecast.cluster is None and not forecast.auto_mode and not plan.awaits_cni(forecast.addons):
            self._refuse_certain_failure(forecast)
        return []

    def _refuse_certain_failure(self, forecast: Forecast) -> None:
        gate = forecast.gate_options().last
        dns = any(
            addon["name"] == "coredns" and addon.get("state") != "absent" and not addon.get("configuration")
            for addon in forecast.addons
        )
        checks: Checks = {"gate": lambda: certain_failures(forecast.groups, gate, installs_dns=dns)}
        if forecast.is_only_fargate:
            checks["fargate"] = lambda: certain_on_fargate(
                forecast.profiles, forecast.identities, gate, installs_dns=dns
            )
        # The gate's own objects are not known yet, so a code that is ignored for any object counts.
        ignore = [{"code": entry["code"]} for entry in self.spec.ignore]
        enforce(forecast.aws.context, checks, ignore, "The gate would fail on the new cluster.")

    def calls(self, forecast: Forecast) -> Calls:
        # Check mode would judge the cluster as it is, not as it will be.
        return (
            {} if forecast.check_mode and forecast.changes_the_cluster else {"gate": Call(forecast.gate_options().last)}
        )
