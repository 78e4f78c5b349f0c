"""Watches one group in EKS and Kubernetes, and waits for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

from ..._aws.errors import AwsDenied, AwsNotFound
from ..._aws.writes import problems
from ..._core.context import Context
from ..._core.errors import NodereadyError
from ..._core.findings import SHORT_GRACE
from ..._core.parallel import parallel_map
from ..._core.text import counted, sentence
from ..._core.values import Json
from ..._core.wait import AWS_POLL_SECONDS, KUBERNETES_POLL_SECONDS, Clock, Deadline, Pending, retry, wait_for
from ..._health.group_watch import GroupHealth
from ..replace.group_pods import outage_retry_seconds
from ..scope import Scope
from ..spec.scaling import desired_size
from .verdict import BUSY, FAILED, is_broken, is_done

T = TypeVar("T")

# How long EKS may go on describing a group as it was before a write.
CATCH_UP_SECONDS = 20.0
_EAGER_SECONDS = 15.0


class GroupBroken(NodereadyError):
    """A node group has failed, or is unhealthy for a reason that waiting will not remove."""


class UpdateFailed(NodereadyError):
    """An update ended without success. `kind` is its type in EKS, and `codes` are its error codes."""

    def __init__(self, group: str, update: Json) -> None:
        errors = update.get("errors") or []
        affected = sorted({name for error in errors for name in error.get("resourceIds") or ()})
        where = f" It concerns {', '.join(affected[:5])}." if affected else ""
        super().__init__(
            f"Update {update['id']} of node group {group} ended as {update['status']}: {problems(errors)}{where}"
        )
        self.kind: str = update.get("type", "")
        self.codes = {error.get("errorCode") for error in errors}


class _Paced(Generic[T]):
    """An AWS read inside a loop that polls Kubernetes faster: often at first, then every AWS_POLL_SECONDS."""

    def __init__(self, read: Callable[[], T], clock: Clock) -> None:
        self._read, self._clock = read, clock
        self._started = self._due = clock.now()
        self._eager_until = float("inf")
        self._value: T

    def __call__(self, *, imminent: bool = False) -> T:
        """While a change is `imminent`, every call reads, though only for a short while."""
        now = self._clock.now()
        self._eager_until = min(self._eager_until, now + _EAGER_SECONDS) if imminent else self._eager_until
        if now >= self._due or (imminent and now < self._eager_until):
            self._value = self._read()
            self._due = now + min(AWS_POLL_SECONDS, now - self._started) - KUBERNETES_POLL_SECONDS / 10
        return self._value


class GroupWaiter:
    """Polls one node group until it is ready, idle, updated or gone, and raises GroupBroken on a permanent cause.

    `group` and `health` are what was last seen.
    """

    def __init__(
        self, context: Context, scope: Scope, name: str, ignore: Iterable[Mapping[str, Any]] = (), *, wait: bool = True
    ) -> None:
        self._task_waits = wait
        self.name = name
        self.group: Json | None = None
        self.health: GroupHealth | None = None
        self._context, self._scope = context, scope
        self._watch = scope.watch.group(name, list(ignore))
        # By ARN, until when EKS may still describe what was there before a group that was seen CREATING.
        self._new_until: dict[str, Deadline] = {}

    def read(self) -> Json | None:
        """Describe the group again, and keep the reply in `group`. Return None if it does not exist."""
        described = self._scope.describe(self.name)
        if not self._predates_creation(described):
            self.group = described
        return self.group

    def _predates_creation(self, described: Json | None) -> bool:
        """Whether a reply that lacks the group which was just created is taken for a lagging read."""
        known = self.group
        if known is None or known["status"] == "DELETING":
            self._new_until.clear()
            return False
        arn = known["nodegroupArn"]
        if known["status"] == "CREATING":
            self._new_until.setdefault(arn, self._context.deadline.within(CATCH_UP_SECONDS))
        is_new = arn in self._new_until and not self._new_until[arn].expired
        return is_new and (described or {}).get("nodegroupArn") != arn

    def observe(self) -> GroupHealth:
        """Judge the group as last read, with its nodes as they are now, and keep the result in `health`."""
        self.health = retry(lambda: self._watch.look(self.group), self._context.deadline, outage_retry_seconds)
        return self.health

    def broken(self) -> GroupBroken:
        """Return the error to raise, which gives the group's status and the cause."""
        health = self.health or self.observe()
        state = f"is {self.group['status']}" if self.group else "does not exist"
        if self.group and self.group["status"] not in FAILED:
            state = "is not healthy" if self.group["status"] not in BUSY else f"{state} and will not become healthy"
        # The findings can be ignored, but a failed group cannot.
        why = health.report.explain() if health.report.errors else problems(_issues(self.group))
        return GroupBroken(f"Node group {self.name} {state}. {why}")

    def until_healthy(self, *, just_updated: bool = False) -> None:
        """Wait until the group is ready. With `just_updated`, a cause from before the update gets time to clear."""
        if self.group and is_done(self.group, self.observe()):
            return
        grace = self._context.deadline.within(SHORT_GRACE if just_updated else 0)

        def poll(group: Json) -> Pending | None:
            health = self.observe()
            if is_done(group, health):
                return None
            if health.report.permanently_failed and grace.expired:
                raise self.broken()
            return Pending(health.status)

        self._while_it_exists(f"node group {self.name} to be ready", poll)

    def until_idle(self) -> bool:
        """Wait out whatever is in flight. False when a task that does not wait meets a cause inside Kubernetes."""
        if self.group and self.group["status"] == "UPDATING":
            for update_id in self._updates_in_flight():
                self.until_updated(update_id)

        def poll(group: Json) -> Pending | bool:
            if group["status"] not in BUSY:
                return True
            health = self.observe()
            if group["status"] == "CREATING" and (health.report.permanently_failed or is_done(group, health)):
                if health.report.permanently_failed and (self._task_waits or is_broken(health)):
                    raise self.broken()
                return False
            return Pending(health.status)

        return self._while_it_exists(f"the operation in flight on node group {self.name}", poll)

    def until_updated(self, update_id: str) -> None:
        """Wait until the update succeeds, or raise UpdateFailed. The group itself returns to ACTIVE either way."""
        # What was wrong already may be just what the update fixes, so then only EKS can call it failed.
        was_healthy = not self.observe().report.errors
        paced = _Paced(lambda: self._update(update_id), self._context.deadline.clock)
        unseen = self._context.deadline.within(CATCH_UP_SECONDS)

        def poll(group: Json) -> Pending | None:
            try:
                update = paced()
            except AwsNotFound:
                if unseen.expired:
                    raise
                return Pending(f"{self.name}: waiting for EKS to list update {update_id}")
            if update["status"] == "Successful":
                return None
            if update["status"] != "InProgress":
                raise UpdateFailed(self.name, update)
            health = self.observe()
            if was_healthy and health.report.permanently_failed and (self._task_waits or is_broken(health)):
                raise self.broken()
            return Pending(health.status)

        self._while_it_exists(f"update {update_id} of node group {self.name}", poll)

    def until_shown(self, shown: Callable[[Json], bool], what: str) -> None:
        """Wait until EKS describes the group with an accepted change, which a later run would otherwise send again."""
        grace = self._context.deadline.within(CATCH_UP_SECONDS)

        def poll(group: Json) -> Pending | None:
            if shown(group):
                return None
            if grace.expired:
                raise NodereadyError(
                    f"EKS accepted a change to node group {self.name} but does not show it: {sentence(what)}"
                )
            return Pending(f"{self.name}: waiting for EKS to show the change")

        self._while_it_exists(f"node group {self.name} to show its change", poll)

    def until_empty(self) -> bool:
        """Wait until the group's nodes are gone. Return False as soon as it asks for nodes again."""
        self._scope.watch.forget()

        def poll(group: Json) -> Pending | bool:
            if nodes := () if desired_size(group) else self.observe().nodes:
                return Pending(f"{self.name}: waiting for {counted(len(nodes), 'node')} to go")
            return not desired_size(group)

        return self._while_it_exists(f"the nodes of node group {self.name} to go", poll)

    def until_gone(self) -> None:
        """Wait until the group is deleted. Raise GroupBroken if EKS reports DELETE_FAILED."""
        deleted = (self.group or {}).get("nodegroupArn")

        def poll() -> Pending | None:
            group = self.read()
            # Another run may have made a new group of this name since.
            if group is None or group.get("nodegroupArn") != deleted:
                return None
            if group["status"] == "DELETE_FAILED":
                self.observe()
                raise self.broken()
            return Pending(f"{self.name}: deleting")

        self._wait(f"node group {self.name} to be deleted", poll, AWS_POLL_SECONDS)

    def _while_it_exists(self, what: str, poll: Callable[[Json], T | Pending]) -> T:
        read = _Paced(self.read, self._context.deadline.clock)

        def guarded() -> T | Pending:
            # EKS calls a new group ACTIVE soon after its nodes are Ready.
            creating = bool(self.group and self.group["status"] == "CREATING")
            group = read(
                imminent=creating and bool(self.health and self.health.ready_nodes and self.health.report.ready)
            )
            if group is None or group["status"] == "DELETING":
                raise NodereadyError(f"Node group {self.name} was deleted by someone else while this task waited.")
            if group["status"] in FAILED:
                self.observe()
                raise self.broken()
            return poll(group)

        return self._wait(what, guarded, KUBERNETES_POLL_SECONDS)

    def _wait(self, what: str, poll: Callable[[], T | Pending], interval: float) -> T:
        return wait_for(what, poll, self._context.deadline, interval=interval, progress=self._context.progress)

    def _updates_in_flight(self) -> list[str]:
        """Without the permission to list them, the group's status has to do."""
        try:
            ids = self._scope.aws.items(
                "eks", "ListUpdates", "updateIds", name=self._scope.name, nodegroupName=self.name
            )
            return [update["id"] for update in parallel_map(self._update, ids) if update["status"] == "InProgress"]
        except (AwsDenied, AwsNotFound):
            return []

    def _update(self, update_id: str) -> Json:
        named = {"name": self._scope.name, "nodegroupName": self.name, "updateId": update_id}
        update: Json = self._scope.aws.call("eks", "DescribeUpdate", **named)["update"]
        return update


def _issues(group: Json | None) -> list[Json]:
    return list((group or {}).get("health", {}).get("issues") or ())
