"""Keeps the tags of a group's Auto Scaling group in step with the group, which EKS does not do."""

from __future__ import annotations

from collections.abc import Collection

from .._aws.errors import AwsDenied
from .._aws.tag_lists import tags_of
from .._core.context import Context
from .._core.errors import ServiceError
from .._core.tags import MOST_TAGS, MapChange, count_tags
from .._core.text import join_names
from .._core.values import Json
from .._core.wait import retry
from .._core.writes import as_named
from .plan.scaling_group_tags import tag_change, tags_for
from .scope import Scope
from .writes import UNTAG_SCALING_GROUP

_RESEND_SECONDS = 20.0


class ScalingGroupTags:
    """Plans and writes the tags of one Auto Scaling group. A caller who may not gets a warning."""

    def __init__(self, context: Context, scope: Scope, name: str) -> None:
        self._context, self._scope, self._name = context, scope, name
        self._change = MapChange({}, [])
        self._live: Json = {}
        self.changed = False

    @property
    def lines(self) -> list[str]:
        """The plan's lines."""
        changes = (("set", self._change.put), ("remove", self._change.remove))
        return [f"{verb} the Auto Scaling group's tag {join_names(keys)}" for verb, keys in changes if keys]

    def plan(self, before: Json, after: Json, parts: Collection[str]) -> None:
        """Compare the tags with what these parts of the group call for, before and after its update."""
        had, wanted = tags_for(before, parts), tags_for(after, parts)
        try:
            found = self._scope.account.scaling_group(before) if had or wanted else None
        except AwsDenied as error:
            self._skip(error)
            return
        if found is None:
            return
        self._live, live = found, tags_of(found)
        change = tag_change(live, had, wanted)
        room = MOST_TAGS - count_tags(live) + len(change.remove)
        if surplus := [key for key in change.put if key not in live][max(0, room) :]:
            self._context.warn(
                f"The Auto Scaling group of {self._name} does not get the tag {join_names(surplus)}, as AWS allows "
                f"{MOST_TAGS} with EKS's own."
            )
        self._change = MapChange({key: value for key, value in change.put.items() if key not in surplus}, change.remove)

    def apply(self) -> None:
        """Write what was planned. A new tag is not passed on to instances, where it would override `instance_tags`."""
        named = {"ResourceId": self._live.get("AutoScalingGroupName"), "ResourceType": "auto-scaling-group"}
        passed_on = {each["Key"] for each in self._live.get("Tags") or () if each.get("PropagateAtLaunch")}
        put = [
            {**named, "Key": key, "Value": value, "PropagateAtLaunch": key in passed_on}
            for key, value in self._change.put.items()
        ]

        def write() -> None:
            if remove := [{**named, "Key": key} for key in self._change.remove]:
                self._scope.aws.call("autoscaling", "DeleteTags", Tags=remove)
            if put:
                self._scope.aws.call("autoscaling", "CreateOrUpdateTags", Tags=put)

        try:
            with as_named(UNTAG_SCALING_GROUP).sending():
                retry(write, self._context.deadline, _resend_seconds)
        except AwsDenied as error:
            self._skip(error)
        self.changed |= bool(self._change)

    def _skip(self, error: AwsDenied) -> None:
        self._change = MapChange({}, [])
        self._context.warn(f"Tagging the Auto Scaling group of {self._name} was skipped. {error}")


def _resend_seconds(error: Exception) -> float:
    return _RESEND_SECONDS if isinstance(error, ServiceError) and error.maybe_applied else 0.0
