"""The role's step for IAM roles. The other steps say which they need."""

from __future__ import annotations

from typing import ClassVar

from ..._aws.session import Aws
from ..._core.errors import InputError
from ..._core.parallel import start_each
from ..._core.traits import SPARSE
from ..._core.values import Json, given, names
from ..._iam.presets import IDENTITY_PURPOSES
from ..._iam.spec import IamRoleSpec
from ..._iam.task import predict_role
from ..forecast import Forecast
from ..step import IAM, Call, Calls, Step
from ..teardown import Teardown

_OF_NODES = ("node", "auto_node")


class Iam(Step):
    """Makes or completes the roles of the control plane, the nodes, Fargate and the EBS driver."""

    tag, needs, is_foundation = IAM, (), True
    variables: ClassVar[Json] = {
        name: {"type": "list", "elements": "str", **SPARSE} for name in ("eks_node_policies", "eks_cluster_policies")
    }

    def parse(self, variables: Json) -> None:
        self._node_policies = list(names(variables["eks_node_policies"]) or ())
        self._cluster_policies = list(names(variables["eks_cluster_policies"]) or ())
        for policies, role in (("eks_node_policies", "eks_node_role_arn"), ("eks_cluster_policies", "eks_role_arn")):
            if names(variables[policies]) and variables[role]:
                self.faults.add(InputError(f"{policies} cannot go onto {role}, which the role never changes."))

    def foresee(self, forecast: Forecast) -> None:
        family = (forecast.live.cluster or {}).get("ip_family") or self.spec.cluster.ip_family
        for options in forecast.roles.options.values():
            options |= given(auto_mode=forecast.auto_mode, cni_policy=forecast.cni_policy, ip_family=family)
            if self._node_policies and options["purpose"] in _OF_NODES:
                options["extra_policies"] = [*self._node_policies, *options.get("extra_policies", ())]
        forecast.roles.options["cluster"] |= given(extra_policies=self._cluster_policies or None)

    def plan(self, forecast: Forecast) -> list[str]:
        aws, roles = forecast.aws, forecast.roles
        if self._node_policies and not any(roles.spec(key).purpose in _OF_NODES for key in roles.wanted()):
            aws.context.warn("eks_node_policies has no effect, as the role has made none of this cluster's node roles.")
        return self._predict(aws, [roles.spec(key) for key in roles.unfinished if roles.is_readable(key)], present=True)

    def calls(self, forecast: Forecast) -> Calls:
        return self._calls([forecast.roles.options[key] for key in forecast.roles.unfinished])

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        own = [role for role in teardown.iam_roles if role.spec.purpose not in IDENTITY_PURPOSES]
        changes = self._predict(teardown.aws, [role.spec for role in own], present=False)
        return changes, self._calls([role.removal for role in own])

    def _predict(self, aws: Aws, roles: list[IamRoleSpec], *, present: bool) -> list[str]:
        jobs = start_each(lambda role: predict_role(aws, role, present=present, ignore=self.spec.ignore), roles)
        return [line for job in jobs for line in self.faults.attempt(job.result) or ()]

    def _calls(self, roles: list[Json]) -> Calls:
        return {"iam_roles": [Call({**each, "ignore": self.spec.ignore}, label=each["purpose"]) for each in roles]}
