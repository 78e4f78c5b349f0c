"""Finds the groups in EKS behind a task's names, and turns a change that calls for it into a replacement."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from .._aws.errors import AwsDenied
from .._aws.held_sizes import is_stopped
from .._core.context import Context, Reporter
from .._core.errors import InputError
from .._core.parallel import parallel_map
from .._core.text import join_names
from .._core.values import Json
from .plan.planner import GroupPlanner
from .scope import Scope
from .spec.images import CUSTOM
from .spec.naming import next_name
from .spec.nodegroup import Defaults, NodegroupSpec
from .spec.scaling import desired_size
from .watch.verdict import FAILED

_PlannerFor = Callable[[Json], GroupPlanner]


@dataclass(frozen=True)
class Resolved:
    """Holds one listed group under its name in EKS, and the further groups that go once it is healthy."""

    spec: NodegroupSpec
    # Its other generations that are converged as if they were listed.
    beside: list[NodegroupSpec] = field(default_factory=list)
    # Those that go, beyond the one that `spec.replaces` names.
    surplus: list[NodegroupSpec] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The names in EKS of all the groups that this entry speaks for."""
        named = (self.spec.name, self.spec.replaces, *(each.name for each in (*self.beside, *self.surplus)))
        return list(filter(None, named))


def resolve_names(
    context: Context, scope: Scope, groups: Sequence[NodegroupSpec], defaults: Defaults
) -> list[Resolved]:
    """Return each group as it is named in EKS. Raise InputError if two of them turn out to be one."""
    try:
        taken = {*scope.group_names(), *(group.name for group in groups)}
    except AwsDenied as error:
        if asked := [group.name for group in groups if group.may_be_succeeded]:
            raise InputError(
                f"Replacing {join_names(asked)} under the same name needs the list of groups: {error}"
            ) from error
        if missing := [group.name for group in groups if scope.describe(group.name) is None]:
            context.warn(f"Node group {join_names(missing)} was not looked for under a numbered name. {error}")
        return [Resolved(group) for group in groups]
    resolved = parallel_map(lambda group: _resolve(context, scope, group, defaults, taken), groups)
    claims = Counter(name for each in resolved for name in each.names)
    if twice := [name for name, count in claims.items() if count > 1]:
        raise InputError(
            f"Node group {join_names(twice)} is meant twice: by that name, and by the name of the group that it "
            "replaced. Keep the latter."
        )
    return resolved


def _resolve(context: Context, scope: Scope, spec: NodegroupSpec, defaults: Defaults, taken: set[str]) -> Resolved:
    own = scope.generations(spec.name, always=spec.may_be_succeeded)
    if not spec.runs:
        # A twin that has failed cannot be scaled, and must not keep the group that serves from being stopped.
        meant = [group for group in own if not spec.hold or group["status"] not in FAILED] or own
        first, *others = [_named(spec, group["nodegroupName"]) for group in reversed(meant)] or [spec]
        return Resolved(first, others)

    def planner_for(group: Json) -> GroupPlanner:
        quiet = replace(context, reporter=Reporter(context.progress))
        return GroupPlanner(quiet, scope, _named(spec, group["nodegroupName"]), defaults)

    chosen, beside, old = spec, list[NodegroupSpec](), list[str]()
    if own and spec.may_be_succeeded:
        chosen, old = _choose(spec, own, taken, planner_for)
    elif own:
        chosen, beside = _keep_all(context, spec, own, planner_for)
    if spec.replaces:
        replaced = [group["nodegroupName"] for group in scope.generations(spec.replaces)] or [spec.replaces]
        old += [name for name in replaced if not old or scope.describe(name)]
    gone = NodegroupSpec("", present=False, drain=spec.drain, ignore=spec.ignore)
    surplus = [replace(gone, name=name) for name in old[1:]]
    return Resolved(replace(chosen, replaces=next(iter(old), None)), beside, surplus)


def _choose(
    spec: NodegroupSpec, own: list[Json], taken: set[str], planner_for: _PlannerFor
) -> tuple[NodegroupSpec, list[str]]:
    """Return the generation that the task describes, which may be a new one, and the names of those that go.

    The newest that fits is kept. So a killed replacement resumes, and one that is taken back runs in reverse.
    """
    names = [group["nodegroupName"] for group in own]
    staying = [group for group in reversed(own) if group["status"] != "DELETING"]
    name = (staying or own)[0]["nodegroupName"]

    def fits(group: Json) -> bool:
        # A lone group without nodes has nothing to drain, so EKS may as well roll it.
        is_drained = spec.blue_green and (len(staying) > 1 or desired_size(group) > 0)
        return _fits(planner_for(group), group, immutable=spec.replace_on_change, rolled=is_drained)

    if staying and not (spec.recreate_failed and staying[0]["status"] in FAILED):
        fitting = (group["nodegroupName"] for group in staying if fits(group))
        name = next(fitting, None) or next_name(spec.name, names, taken)
    old = [each for each in names if each != name]
    return replace(_named(spec, name), succeeds=bool(old)), old


def _keep_all(
    context: Context, spec: NodegroupSpec, own: list[Json], planner_for: _PlannerFor
) -> tuple[NodegroupSpec, list[NodegroupSpec]]:
    """Return the generation to converge for a task that replaces none, and the others that have nodes.

    It is the oldest that the task describes, since a twin has yet to prove itself. The others only lose their marks.
    """
    staying = [group for group in own if group["status"] != "DELETING"]
    working = [group for group in staying if group["status"] not in FAILED]
    if len(staying) <= 1:
        return _named(spec, (staying or own)[0]["nodegroupName"]), []
    fitting = (group for group in working if _fits(planner_for(group), group, immutable=True, rolled=True))
    chosen = next(fitting, (working or staying)[-1])
    names = join_names(group["nodegroupName"] for group in staying)
    context.warn(
        f"The replacement of node group {spec.name} has not finished, so {names} exist, and this task changes only "
        f"{chosen['nodegroupName']}. To finish it, or to go back to the old release, "
        "run it with roll: blue_green or on_immutable_change: replace."
    )
    others = (group for group in working if group is not chosen and not is_stopped(group))
    return _named(spec, chosen["nodegroupName"]), [
        NodegroupSpec(
            each["nodegroupName"], version=None if each["amiType"] == CUSTOM else each["version"], ignore=spec.ignore
        )
        for each in others
    ]


def _fits(planner: GroupPlanner, group: Json, *, immutable: bool, rolled: bool) -> bool:
    """Return whether the task needs no other group, for an `immutable` change or for one that is `rolled` out."""
    try:
        if planner.immutable_changes(group):
            return not immutable
        return not (rolled and planner.roll_reasons(group))
    except InputError:
        return True  # Planning that group meets the same refusal, and reports it as the group's own.


def _named(spec: NodegroupSpec, in_eks: str) -> NodegroupSpec:
    return spec if in_eks == spec.name else replace(spec, name=in_eks, alias=spec.name)
