"""The role's step for Fargate profiles."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import ClassVar

from ..._core.values import Json
from ..._fargate.spec import FARGATE_OPTIONS, parse_profile, parse_profiles
from ..._fargate.task import needs_role, predict_profiles
from ..forecast import Forecast
from ..groups import with_tags
from ..listed import parse_list
from ..step import Call, Calls, Step


class Fargate(Step):
    """Converges the listed profiles. A new one that names no IAM role gets the one that the role makes."""

    tag = "eks_fargate"
    variables: ClassVar[Json] = {
        "eks_fargate_profiles": {"type": "list", "elements": "dict", "context": {"options": FARGATE_OPTIONS}}
    }

    def parse(self, variables: Json) -> None:
        listed = parse_list(
            "fargate_profiles",
            variables,
            self.faults,
            options=FARGATE_OPTIONS,
            parse=parse_profile,
            check_together=parse_profiles,
            completed=partial(with_tags, tags=self.spec.tags),
        )
        self._entries, self._profiles = listed.entries, listed.specs

    def foresee(self, forecast: Forecast) -> None:
        for index, profile in enumerate(self._profiles):
            if self.faults.attempt(partial(needs_role, forecast.aws, forecast.cluster, profile)):
                arn = self._entries[index]["role_arn"] = forecast.roles.need("fargate")
                self._profiles[index] = replace(profile, role_arn=arn)
        forecast.profiles = self._profiles
        named = {name for each in self._profiles for name in (each.name, each.replaces)}
        listing = partial(forecast.aws.optional().items, "eks", "ListFargateProfiles", "fargateProfileNames")
        forecast.drift.to_purge(
            "fargate_profiles", lambda: set(listing(clusterName=self.spec.name)) - named, purge=False
        )

    def plan(self, forecast: Forecast) -> list[str]:
        return predict_profiles(
            forecast.aws,
            self.spec.name,
            forecast.cluster,
            self._profiles,
            network=forecast.control_plane.described["resourcesVpcConfig"],
            ignore=self.spec.ignore,
            planned_roles=forecast.roles.planned(),
        )

    def calls(self, forecast: Forecast) -> Calls:
        # Deletions go last, so that pods have a place.
        entries = sorted(self._entries, key=lambda entry: entry.get("state") == "absent")
        return {
            "fargate_profiles": [
                Call({**each, **self.spec.limits, "wait": True}, label=each["name"]) for each in entries
            ]
        }
