"""A node group that the task holds at no nodes."""

from __future__ import annotations

from contextlib import suppress

from .._aws.errors import AwsError
from .._core.errors import InputError, NodereadyError
from .._core.text import did_you_mean
from .converge import GroupConvergence
from .plan.steps import GroupPlan
from .replace.aftermath import Aftermath
from .watch.verdict import FAILED


class StoppedGroup(GroupConvergence):
    """Remembers a group's sizes, and scales it to zero. Nothing else of it is changed."""

    @property
    def removed(self) -> None:
        """No group is deleted."""

    def _prepare(self) -> None:
        live, name = self._waiter.read(), self.spec.name
        if live is None:
            names: list[str] = []
            with suppress(AwsError):
                names = self._scope.group_names()
            raise InputError(f"There is no node group {name} to stop.{did_you_mean(name, names)}")
        self.plan = GroupPlan(live)
        if live["status"] in FAILED:
            raise NodereadyError(f"Node group {name} is {live['status']}, so EKS cannot scale it. Delete it instead.")
        if live["status"] != "DELETING":
            self.plan = self._planner.update(live)

    def _begin(self) -> None:
        if self.plan.steps:
            self._writer.begin_update(self._planner)

    def _apply(self, aftermath: Aftermath) -> None:
        if (self.plan.before or {})["status"] == "DELETING":
            return
        self._writer.update(self._planner, wait=self._wait)
        # An autoscaler may ask for a node in the moment before its own pod goes.
        while self._wait and not self._waiter.until_empty():
            self._writer.update(self._planner, wait=True)
