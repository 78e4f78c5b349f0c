"""What a step of the role is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .._core.values import Json
from .faults import Faults
from .forecast import Forecast
from .spec import RoleSpec
from .teardown import Teardown

NETWORK, IAM, CLUSTER = "eks_network", "eks_iam", "eks_cluster"


@dataclass(frozen=True)
class Call:
    """Holds the options of one of the role's tasks."""

    options: Json
    # The task's result, where the plan knows it. The module then does not run.
    result: Json | None = None
    # What Ansible shows for an item of a loop.
    label: str = ""


# By the names that the role's YAML uses. A list is a loop, and None is a task that is not needed.
Calls = dict[str, Call | list[Call] | None]


class Step:
    """Takes one part of the cluster from the role's variables to the options of its tasks.

    All steps are parsed. Then they `foresee`, last step first, since each tells the earlier ones what it needs. Then
    they `plan` in order, each on the cluster as the earlier ones will leave it. Nothing here writes.
    """

    tag: ClassVar[str]
    # Their argument spec. The role's own is made from these by `make generate`.
    variables: ClassVar[Json] = {}
    # A teardown or a stop reads only these, since a mistake in the others must not keep a cluster alive.
    teardown_variables: ClassVar[tuple[str, ...]] = ()
    # The tags of the steps that make what this one may fail without.
    needs: ClassVar[tuple[str, ...]] = (NETWORK, IAM, CLUSTER)
    # Whether the later steps cannot be judged without its plan. It is then planned even if the tags leave it out.
    is_foundation: ClassVar[bool] = False

    def __init__(self, spec: RoleSpec, variables: Json, faults: Faults) -> None:
        self.spec, self.faults = spec, faults
        self.parse(variables)

    def parse(self, variables: Json) -> None:
        """Keep what the step's variables mean. Note each mistake in `faults`, and go on without that entry. Pure."""

    def foresee(self, forecast: Forecast) -> None:
        """Note in the forecast what the step will leave, and ask for the IAM roles that it needs."""

    def plan(self, forecast: Forecast) -> list[str]:
        """Return a line for each change. Raise, or note in `faults`, all that the step's modules would refuse."""
        return []

    def calls(self, forecast: Forecast) -> Calls:
        """Return the step's tasks, once every step is planned."""
        return {}

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        """Return the changes and the tasks that remove what the step has made."""
        return [], {}
