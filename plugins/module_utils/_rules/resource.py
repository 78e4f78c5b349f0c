"""The rules of a cluster's security group, for the driver."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._aws.session import Aws
from .._core.resource import Resource
from .._core.steps import Plan, Step
from .._core.tags import CLUSTER_TAG
from .._core.values import Json, given
from .plan import OF_EKS, LiveRule, going, live_rules, plan_rules
from .spec import SELF, Rule, RuleSpec

Rules = dict[Rule, LiveRule]


def read_rules(aws: Aws, group: str) -> Rules:
    """Return a security group's rules."""
    filters = [{"Name": "group-id", "Values": [group]}]
    return live_rules(aws.items("ec2", "DescribeSecurityGroupRules", "SecurityGroupRules", Filters=filters))


class GroupRules(Resource[Rules]):
    """Adds and revokes rules. Without a `group`, the cluster is yet to be made, and taken to get EKS's rules."""

    def __init__(
        self,
        aws: Aws,
        cluster: str,
        group: str | None,
        wanted: Sequence[RuleSpec],
        tags: Mapping[str, str],
        *,
        purge: bool,
    ) -> None:
        self.subject = f"security group of cluster {cluster}"
        self.wanted = [replace(x, rule=x.rule._replace(peer=SELF)) if x.rule.peer == group else x for x in wanted]
        self._aws, self._group, self._purge = aws, group, purge
        # Stored format.
        self._tags = {**tags, CLUSTER_TAG: cluster}

    def going(self, live: Rules | None) -> list[Rule]:
        """Return the rules that the task revokes."""
        return going(self.wanted, live or {}, purge=self._purge)

    def read(self) -> Rules:
        if self._group:
            return read_rules(self._aws, self._group)
        read_rules(self._aws, "sg-00000000")  # So that a caller who may not is told before the cluster is made.
        return {each: LiveRule("", "", False) for each in OF_EKS if not (each.is_egress and each.peer == SELF)}

    def plan(self, live: Rules | None) -> Plan:
        return plan_rules(self.wanted, live or {}, self._group or "", self._tags, purge=self._purge)

    def send(self, step: Step, live: Rules | None) -> None:
        self._aws.call("ec2", step.operation, GroupId=self._group, **step.request)

    def result(self, live: Rules | None, plan: Plan) -> Json:
        return {**given(security_group_id=self._group), "rules": sorted(plan.after["rules"])}

    def summary(self, live: Rules | None, plan: Plan) -> str:
        return f"{self.subject}: {', '.join(plan.lines)}"
