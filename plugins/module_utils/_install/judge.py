"""The checks of a chart, from what was read and what the dry-runs answered. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._readiness.findings import Check
from .._text import some
from .facts import Facts
from .objects import check_objects
from .quota import check_quota
from .rollout import plan_rollouts
from .room import check_room
from .storage import Volumes
from .templates import read_templates
from .trials import Reply, plan_trials

_CHECKS = ("manifests", "quota", "storage", "scheduling")


def not_judged(reason: str) -> list[Check]:
    return [Check(name, skipped=reason) for name in _CHECKS]


class Install:
    """One look's dry-runs, and what their replies mean."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        templates, self._malformed = read_templates(facts)
        self.trials = plan_trials(facts, templates)

    def checks(self, replies: Sequence[Reply | None], cluster_checks: Sequence[Check]) -> list[Check]:
        """`replies` are in the order of `trials`, with None for one that has not come."""
        facts, tried = self._facts, list(zip(self.trials, replies, strict=True))
        earlier = [finding for check in cluster_checks for finding in check.findings]
        rollouts = plan_rollouts(facts, tried)
        objects = check_objects(facts, tried, {each.part for each in rollouts if not each.new_pods}, earlier)
        if any(reply is None and trial.probe.paths for trial, reply in tried):
            return [objects, *not_judged("Not every dry-run had been answered.")[1:]]
        volumes = Volumes(facts, rollouts, tried)
        room = check_room(facts, rollouts, volumes, earlier)
        if self._malformed:
            unread = f"{some(part.ref for part in self._malformed)}: its pod template cannot be read."
            room = replace(room, skipped=f"{room.skipped} {unread}".strip())
        return [objects, check_quota(facts, rollouts, volumes, tried), volumes.check(), room]
