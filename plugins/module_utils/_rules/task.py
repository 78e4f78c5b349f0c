"""What eks_security_group_rules does, and the prediction of it that the role's preflight uses."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from .._aws.cluster_settings import cluster_security_group
from .._aws.lookup import find_cluster, require_cluster
from .._aws.session import Aws
from .._aws.target import connect_aws
from .._core.checks import Checks
from .._core.context import Context
from .._core.convergence import Convergence
from .._core.driver import converge
from .._core.errors import InputError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.report import Ignore
from .._core.tags import parse_tags
from .._core.values import Json, cluster_name
from .._core.writes import Clearance, Write, judge
from .plan import OF_EKS, unlisted
from .resource import GroupRules
from .spec import Rule, RuleSpec, parse_rules

CODES = {
    "rule_peer_missing": """
        A new rule names a security group or prefix list that this account does not have in the region. Ignore it for a
        group of another account, in a peered VPC.
    """,
    "cluster_traffic_cut": """
        A rule that EKS gave the cluster's security group would go. Nodes reach each other, the control plane and their
        images through those. Ignore it once narrower rules allow that.
    """,
}

CHANGE_RULES = Write(
    ("ec2:ModifySecurityGroupRules", "ec2:RevokeSecurityGroupEgress", "ec2:RevokeSecurityGroupIngress"),
    "A rule's `description` or `state: absent`; a purge of rules",
    "The rule changes or goes, after new ones are added. A purge takes only rules with the collection's ownership tag.",
    {"cluster_traffic_cut": "the traffic of nodes and the control plane"},
)


def manage_rules(params: Json, context: Context) -> Json:
    """Converge the rules that the options list."""
    name, wanted = cluster_name(params["cluster_name"]), parse_rules(params["rules"])
    tags, aws = parse_tags(params["tags"], "tags") or {}, connect_aws(params, context)
    # In check mode an earlier task may only have planned the cluster.
    cluster = find_cluster(aws, name) if context.check_mode else require_cluster(aws, name)
    group = cluster_security_group(cluster or {})
    if not group and not context.check_mode:
        raise InputError(f"Cluster {name} has no security group yet. Wait until it is ACTIVE, as eks_cluster does.")
    rules = GroupRules(aws, name, group, wanted, tags, purge=params["purge"])
    return converge(context, rules, partial(_preflight, aws, params["ignore"]))


def predict_rules(
    aws: Aws,
    name: str,
    cluster: Json | None,
    wanted: Sequence[RuleSpec],
    *,
    tags: Mapping[str, str],
    purge: bool,
    ignore: Ignore,
) -> tuple[list[str], list[str]]:
    """Return a line for what the module would change, and the collection's rules that are not listed, or raise."""
    rules = GroupRules(aws, name, cluster_security_group(cluster or {}), wanted, tags, purge=purge)
    planned = Convergence(aws.context, rules)
    _preflight(aws, ignore, [planned])
    changes = [rules.summary(planned.live, planned.plan)] if planned.plan.steps else []
    return changes, list(map(str, unlisted(rules.wanted, planned.live or {})))


def _preflight(aws: Aws, ignore: Ignore, planned: Sequence[Convergence[GroupRules]]) -> Clearance:
    rules, live = planned[0].resource, planned[0].live or {}
    peers = {each.rule.peer for each in rules.wanted if each.present and each.rule not in live}
    checks: Checks = {
        "for the rules of EKS": partial(_cut, [each for each in rules.going(live) if each in OF_EKS]),
        "for the groups and prefix lists of rules": partial(_missing, aws, peers),
    }
    return judge(aws.context, [CHANGE_RULES], checks, ignore, "No rule was changed.")


def _cut(rules: Sequence[Rule]) -> Iterator[Finding]:
    for rule in rules:
        message = f"The nodes and the control plane rest on the rule for {rule}."
        remedy = "List it as present. If narrower rules carry that traffic, ignore this code."
        yield Finding("cluster_traffic_cut", ERROR, f"Rule/{rule}", message, remedy, PERMANENT)


def _missing(aws: Aws, peers: Collection[str]) -> Iterator[Finding]:
    groups, lists = ({each for each in peers if each.startswith(start)} for start in ("sg-", "pl-"))
    if groups:
        filters = [{"Name": "group-id", "Values": sorted(groups)}]
        groups -= {x["GroupId"] for x in aws.items("ec2", "DescribeSecurityGroups", "SecurityGroups", Filters=filters)}
    if lists:
        lists -= {x["PrefixListId"] for x in aws.items("ec2", "DescribeManagedPrefixLists", "PrefixLists")}
    for peer in sorted(groups | lists):
        kind = "SecurityGroup" if peer in groups else "PrefixList"
        message = f"This account has none of that id in {aws.region}."
        yield Finding("rule_peer_missing", ERROR, f"{kind}/{peer}", message, "Check the id.", PERMANENT)
