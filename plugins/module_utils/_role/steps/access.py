"""The role's step for access entries."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from ..._access.spec import ENTRIES_TRAITS, ENTRY_OPTIONS, parse_entries, parse_entry
from ..._access.task import is_caller, predict_entries
from ..._aws.arns import principal_key
from ..._aws.session import Aws
from ..._core.options import validated
from ..._core.parallel import parallel_map
from ..._core.values import Json
from ..forecast import Forecast
from ..groups import with_tags
from ..listed import parse_list
from ..step import Call, Calls, Step


class Access(Step):
    """Converges the listed entries, and purges the others on request."""

    tag = "eks_access"
    variables: ClassVar[Json] = {
        "eks_access_entries": {"type": "list", "elements": "dict", "default": [], "context": ENTRIES_TRAITS},
        "eks_purge_access_entries": {"type": "bool", "default": False},
    }

    def parse(self, variables: Json) -> None:
        self._listed = parse_list(
            "access_entries",
            variables,
            self.faults,
            options=ENTRY_OPTIONS,
            parse=parse_entry,
            check_together=parse_entries,
            completed=partial(with_tags, tags=self.spec.tags),
        )

    def foresee(self, forecast: Forecast) -> None:
        unlisted = forecast.drift.to_purge(
            "access_entries", partial(self._unlisted, forecast), purge=self._listed.purge
        )
        self._entries = [*self._listed.entries, *({"principal_arn": arn, "state": "absent"} for arn in unlisted)]
        forecast.access_entries = parse_entries(validated(self._entries, ENTRY_OPTIONS, "eks_access_entries"))

    def plan(self, forecast: Forecast) -> list[str]:
        changes = predict_entries(
            forecast.aws,
            self.spec.name,
            forecast.cluster,
            forecast.access_entries,
            authentication_mode=forecast.control_plane.authentication_mode,
            creator_admin=self.spec.cluster.creator_admin is not False,
            ignore=self.spec.ignore,
            planned_roles=forecast.roles.planned(),
        )
        forecast.changes_caller_access = any(is_caller(forecast.aws, principal) for principal in changes)
        return list(changes.values())

    def calls(self, forecast: Forecast) -> Calls:
        leaving = forecast.control_plane.leave_aws_auth
        return {
            "access_entries": [
                Call({**entry, "ignore": self.spec.ignore}, label=entry["principal_arn"]) for entry in self._entries
            ],
            "leave_aws_auth": Call({**self.spec.limits, "wait": True, **leaving}) if leaving else None,
        }

    def _unlisted(self, forecast: Forecast) -> list[str]:
        """The caller's own entry stays, and so do those of nodes, of EKS itself and of its capabilities."""
        aws, live, cluster = forecast.aws, forecast.live, {"clusterName": self.spec.name}
        if (live.cluster or {}).get("authentication_mode") == "CONFIG_MAP":
            return []
        known = [aws.identity()["Arn"], *(each.principal for each in self._listed.specs)]
        kept = set(map(principal_key, [*known, *(group["nodeRole"] for group in live.groups.values())]))
        listed = aws.items("eks", "ListAccessEntries", "accessEntries", **cluster)
        others = [arn for arn in listed if principal_key(arn) not in kept and ":role/aws-service-role/" not in arn]
        entries = parallel_map(
            lambda arn: aws.find("eks", "DescribeAccessEntry", "accessEntry", principalArn=arn, **cluster), others
        )
        people = [each["principalArn"] for each in entries if each and each["type"] == "STANDARD"]
        of_capabilities = _capability_roles(aws, self.spec.name) if people and self._listed.purge else ()
        return [arn for arn in people if principal_key(arn) not in of_capabilities]


def _capability_roles(aws: Aws, cluster: str) -> set[tuple[str, str, str]]:
    found = (
        aws.find("eks", "DescribeCapability", "capability", capabilityName=each["capabilityName"], clusterName=cluster)
        for each in aws.items("eks", "ListCapabilities", "capabilities", clusterName=cluster)
    )
    return {principal_key(each["roleArn"]) for each in found if each}
