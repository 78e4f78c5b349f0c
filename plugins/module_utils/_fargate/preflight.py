"""Reads what the checks of Fargate profiles need, and runs them before any write."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf

from .._aws.lookup import all_fargate_profiles
from .._aws.principals import read_principal
from .._aws.routes import Routing
from .._aws.session import Aws
from .._aws.vpc import read_routing, read_subnets
from .._core.cache import Cache
from .._core.checks import Checks
from .._core.convergence import Convergence
from .._core.errors import InputError, ServiceError
from .._core.findings import Finding
from .._core.report import Ignore
from .._core.steps import Effect
from .._core.text import join_names
from .._core.values import Json
from .._core.writes import Clearance, Write, judge
from .._kube.connect import connect_eks
from . import checks
from .pods import check_leaving, stranded
from .resource import FargateProfile
from .spec import in_order

_KUBERNETES_SECONDS = 10.0
DELETE_PROFILE = Write(
    ("eks:DeleteFargateProfile",),
    "A profile's `state: absent` or `replaces`; a profile that failed to be created",
    "The profile goes. One that is replaced stays until the new one is ACTIVE and healthy.",
    {
        "fargate_pods_stranded": "pods that would not come back",
        "fargate_pods_restart": "pods that would all stop at once",
    },
)


class ProfileChecks:
    """Checks the plans for one cluster's profiles.

    `cluster` is None if it is only planned. `network` is its resourcesVpcConfig as it will be, which lacks the VPC if
    that is only planned too. `is_planned` says whether an earlier task makes or mends a role.
    """

    def __init__(
        self, aws: Aws, name: str, cluster: Json | None, network: Json, is_planned: Callable[[str], bool]
    ) -> None:
        self._aws, self._name, self._cluster, self._network = aws, name, cluster, network
        self._is_planned = is_planned
        self._cache = Cache(aws.context.deadline.clock)

    def private_subnets(self) -> list[str]:
        """Return the cluster's private subnets, or none if its network is only planned. Raise if it has none."""
        if not self._network.get("vpcId"):
            return []
        try:
            found = checks.private_subnets(self._network["subnetIds"], self._routing())
        except ServiceError as error:
            raise InputError(f"Give subnets, as the cluster's private ones cannot be found. {error}") from None
        if not found:
            raise InputError(
                f"Fargate takes only private subnets, and all those of cluster {self._name} route to an internet "
                f"gateway: {join_names(self._network['subnetIds'])}. Give subnets, with private ones of its VPC."
            )
        return found

    def enforce(self, ignore: Ignore, planned: Sequence[Convergence[FargateProfile]]) -> Clearance:
        """Return the clearance, or raise InputError for an error that is not ignored."""
        needed: Checks = {}
        # By name, whether it is replaced.
        leaving: dict[str, bool] = {}
        arriving: list[Json] = []
        for each in planned:
            wanted, after = each.resource.wanted, each.plan.after
            arriving += after.get("selectors", ())
            if each.plan.has(Effect.CREATE):
                needed[f"selectors of {wanted.name}"] = partial(checks.check_selectors, wanted.name, after["selectors"])
                needed[f"role of {wanted.name}"] = partial(self._role, wanted.name, after["role_arn"])
                needed[f"subnets of {wanted.name}"] = partial(self._subnets, after["subnets"])
                if wanted.replaces and not each.resource.replaced:
                    self._aws.context.warn(
                        f"There is no Fargate profile {wanted.replaces} for {wanted.name} to replace."
                    )
            if wanted.replaces and each.plan.has(Effect.UPDATE):
                leaving[wanted.replaces] = True
            elif not wanted.present and each.plan.steps:
                leaving[wanted.name] = False
        needed |= {f"pods of {name}": partial(self._pods, name, leaving, arriving) for name in leaving}
        return judge(self._aws.context, [DELETE_PROFILE], needed, ignore, "No Fargate profile was changed.")

    def _routing(self) -> Routing:
        return self._cache.get("routing", inf, lambda: read_routing(self._aws, self._network["vpcId"]))

    def _role(self, profile: str, arn: str) -> Iterator[Finding]:
        aws, account = self._aws, self._aws.identity()["Account"]
        if not arn.startswith(f"arn:{aws.partition}:iam::{account}:"):
            yield checks.role_fault(arn, f"but EKS takes only roles of the cluster's own account, {account}")
            return
        planned, deadline = self._is_planned(arn), aws.context.deadline
        if role := read_principal(aws, "Role", arn.rpartition("/")[2], deadline.within(0) if planned else deadline):
            start = f"arn:{aws.partition}:eks:{aws.region}:{account}:fargateprofile/{self._name}/{profile}"
            yield from checks.check_role(arn, role, start)
        elif not planned:
            yield checks.role_fault(arn, "but there is no such role")

    def _subnets(self, ids: Sequence[str]) -> Iterator[Finding]:
        if vpc := self._network.get("vpcId"):
            found = read_subnets(self._aws, ids)
            yield from checks.check_subnets(ids, found, vpc)
            inside = [each for each in found if each["VpcId"] == vpc]
            yield from checks.check_routes(inside, self._routing(), self._network, self._aws.identity()["Account"])

    def _pods(self, name: str, leaving: dict[str, bool], arriving: list[Json]) -> Iterator[Finding]:
        aws, staying, unmatched = self._aws, list(arriving), True
        try:
            profiles = {each["fargateProfileName"]: each for each in all_fargate_profiles(aws, self._name)}
            for other, profile in profiles.items():
                staying += (
                    in_order(profile["selectors"]) if other not in leaving and profile["status"] == "ACTIVE" else ()
                )
            unmatched = any(each not in staying for each in in_order(profiles.get(name, {}).get("selectors", ())))
            kube = connect_eks(aws, self._cluster or {}, aws.context.deadline.within(_KUBERNETES_SECONDS))
            yield from check_leaving(kube, name, staying)
        except ServiceError:
            if leaving[name] and unmatched:
                message = "Its pods cannot be read, and no profile that stays is known to have all its selectors."
                yield stranded(name, message)
            raise
