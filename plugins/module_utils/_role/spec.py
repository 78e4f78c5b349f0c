"""The role's variables that several steps read, parsed. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from .._aws.variables import TARGET_OPTIONS
from .._cluster.spec import SETTING_OPTIONS, ClusterSpec, parse_cluster
from .._core.errors import InputError
from .._core.options import IGNORE_OPTION, NAME_OPTION
from .._core.report_files import REPORTS_OPTION
from .._core.tags import OWN_PREFIX
from .._core.traits import REFUSE_BLANK
from .._core.values import Json, given, text
from .faults import Faults

T = TypeVar("T")

SHARED_VARIABLES: Json = {
    "eks_cluster_name": NAME_OPTION,
    "eks_eksctl_config": {"type": "str"},
    "eks_eksctl_as_managed": {"type": "bool", "default": False},
    "eks_defaults_of": {"type": "str", "choices": ["role", "eksctl"]},
    "eks_state": {"type": "str", "choices": ["present", "stopped", "absent"], "default": "present"},
    **{f"eks_{option}": {"type": "str", **REFUSE_BLANK} for option in TARGET_OPTIONS},
    **{f"eks_{option}": {**spec, "aliases": []} for option, spec in SETTING_OPTIONS.items()},
    "eks_force_upgrade": {"type": "bool", "default": False},
    "eks_delete_log_group": {"type": "bool", "default": False},
    "eks_adopt": {"type": "bool", "default": False},
    "eks_confirm_delete": {"type": "str"},
    "eks_permissions_boundary": {"type": "str"},
    "eks_iam_path": {"type": "str"},
    "eks_ignore": IGNORE_OPTION,
    "eks_reports": REPORTS_OPTION,
    "eks_wait_timeout": {"type": "int", "default": 3600},
    "eks_gate_timeout": {"type": "int", "default": 600},
}


@dataclass(frozen=True)
class RoleSpec:
    """Holds the variables against which every step is judged."""

    # Without the settings that are not valid, which `refused` names.
    cluster: ClusterSpec
    refused: frozenset[str]
    # eks_tags as they go onto all but the cluster itself.
    tags: dict[str, str]
    adopt: bool
    confirm_delete: str | None
    # The path and boundary of every IAM role that the role makes, as options.
    iam: Json
    ignore: list[Json]
    wait_timeout: int
    gate_timeout: int
    # Whether what is new gets eksctl's defaults.
    like_eksctl: bool = False
    # The tags of the steps that this run leaves out.
    skipped: frozenset[str] = frozenset()
    # The variables that look like they say which network is meant, and do not.
    stray_network_variables: Sequence[str] = ()

    @property
    def name(self) -> str:
        """The cluster's name."""
        return self.cluster.name

    @property
    def limits(self) -> Json:
        """The options that nearly every task gets."""
        return {"ignore": self.ignore, "wait_timeout": self.wait_timeout}


def parse_spec(variables: Json, faults: Faults) -> RoleSpec:
    """Parse the shared variables, and add each mistake to `faults`.

    Raise at once only if the name or the version is not valid, since everything is judged against those.
    """
    name = variables["eks_cluster_name"]
    has_name = faults.attempt(lambda: parse_cluster({"name": name}))
    stated = {option: variables[f"eks_{option}"] for option in SETTING_OPTIONS}
    usable = {
        option: value
        for option, value in stated.items()
        if faults.attempt(partial(parse_cluster, {"name": "any", option: value}))
    }
    for variable in ("eks_wait_timeout", "eks_gate_timeout"):
        if variables[variable] < 0:
            faults.add(InputError(f"{variable} is {variables[variable]}, but it must be 0 or more seconds."))
    if not has_name or "version" not in usable:
        faults.raise_any()
    ignore = [given(**entry) for entry in variables["eks_ignore"] or ()]
    requests = {"force": variables["eks_force_upgrade"], "delete_log_group": variables["eks_delete_log_group"]}
    cluster = parse_cluster({"name": name, "ignore": ignore, **usable, **requests})
    return RoleSpec(
        cluster=cluster,
        refused=frozenset(stated.keys() - usable.keys()),
        tags={key: value for key, value in (cluster.tags or {}).items() if not key.startswith(OWN_PREFIX)},
        adopt=variables["eks_adopt"],
        confirm_delete=text(variables["eks_confirm_delete"]),
        iam=given(path=variables["eks_iam_path"], permissions_boundary=variables["eks_permissions_boundary"]),
        ignore=ignore,
        wait_timeout=variables["eks_wait_timeout"],
        gate_timeout=variables["eks_gate_timeout"],
        like_eksctl=variables["eks_defaults_of"] == "eksctl",
    )
