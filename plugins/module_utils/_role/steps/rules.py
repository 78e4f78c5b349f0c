"""The role's step for the rules of the cluster's security group."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

from ..._core.options import validated
from ..._core.values import Json
from ..._rules.spec import RULE_OPTIONS, parse_entry, parse_rules
from ..._rules.task import predict_rules
from ..forecast import Forecast
from ..listed import parse_list
from ..step import CLUSTER, Call, Calls, Step

_KIND = "security_group_rules"
# EKS gives it only to clusters that were made with Kubernetes 1.33 or later.
_FOR_EFA = {"to": ["self"], "protocol": "all"}


class Rules(Step):
    """Converges the listed rules before any step speaks to Kubernetes, as one of them may be the way in."""

    tag = CLUSTER
    variables: ClassVar[Json] = {
        f"eks_{_KIND}": {"type": "list", "elements": "dict", "context": {"options": RULE_OPTIONS}},
        f"eks_purge_{_KIND}": {"type": "bool", "default": False},
    }

    def parse(self, variables: Json) -> None:
        self._changes: list[str] = []
        self._listed = parse_list(
            _KIND, variables, self.faults, options=RULE_OPTIONS, parse=parse_entry, check_together=parse_rules
        )

    def plan(self, forecast: Forecast) -> list[str]:
        spec, listed = self.spec, self._listed
        self._entries = listed.entries + [_FOR_EFA] * any(each.template_options.efa for each in forecast.groups)
        if not listed.is_given and not self._entries:
            return []
        self._changes, unlisted = predict_rules(
            forecast.aws,
            spec.name,
            forecast.cluster,
            parse_rules(validated(self._entries, RULE_OPTIONS, f"eks_{_KIND}")),
            tags=spec.tags,
            purge=listed.purge,
            ignore=spec.ignore,
        )
        forecast.drift.note(_KIND, unlisted if listed.is_given and not listed.purge else ())
        if self._changes and not forecast.control_plane.described["resourcesVpcConfig"]["endpointPublicAccess"]:
            forecast.control_plane = replace(forecast.control_plane, changes_access=True)
        return self._changes

    def calls(self, forecast: Forecast) -> Calls:
        options = {"rules": self._entries, "purge": self._listed.purge, "tags": self.spec.tags}
        return {"rules": Call({**self.spec.limits, **options}) if self._changes else None}
