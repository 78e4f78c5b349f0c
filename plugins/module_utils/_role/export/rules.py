"""The rules of the cluster's security group as entries of eks_security_group_rules. Pure."""

from __future__ import annotations

from collections import defaultdict

from ..._core.values import Json, filled
from ..._rules.plan import OF_EKS
from ..._rules.spec import ALL, RULE_OPTIONS
from .draft import Draft

# The load balancer controller marks its rules so, and takes them away again.
_OF_A_CONTROLLER = ("elbv2.k8s.aws/", "kubernetes.io/rule/")


def rule_entries(draft: Draft) -> list[Json]:
    """Return an entry for each peer, protocol and description. What EKS or a controller looks after is left out."""
    ports = defaultdict[tuple[str, ...], list[int | str]](list)
    for rule, live in sorted(draft.survey.rules.items()):
        if rule in OF_EKS or live.description.startswith(_OF_A_CONTROLLER):
            continue
        has_ports = rule.protocol in ("tcp", "udp")
        if has_ports or (rule.protocol in RULE_OPTIONS["protocol"]["choices"] and rule.ports == ALL):
            stated = [int(rule.ports) if rule.ports.isdecimal() else rule.ports] * has_ports
            ports["to" if rule.is_egress else "from", rule.peer, rule.protocol, live.description] += stated
        else:
            draft.left_out.append(f"The security group's rule for {rule}.")
    return [
        filled(**{way: peer}, protocol=None if protocol == "tcp" else protocol, ports=listed, description=text or None)
        for (way, peer, protocol, text), listed in ports.items()
    ]
