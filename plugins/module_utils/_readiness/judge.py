"""Runs the checks in the order of cause and effect, so that each can link its findings to earlier ones. Pure."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .addons import check_addons
from .admission import check_admission
from .apis import check_aggregated_apis
from .deadlock import deadlock_risks, find_deadlocks
from .dns import check_dns
from .findings import ERROR, PERMANENT, Check, Finding
from .helm import check_release
from .network import check_cni
from .nodegroups import judge_groups
from .nodes import check_nodes
from .pinning import check_pinned_pods
from .snapshot import Snapshot, Wanted
from .system import nodes_expected
from .webhooks import Probed, judge_webhooks, slow_webhooks, unblock_leftovers
from .workloads import Upstream

CHECK_NAMES = (
    "access",
    "nodegroups",
    "addons",
    "nodes",
    "cni",
    "dns",
    "webhooks",
    "conversion_webhooks",
    "admission",
    "pinned_pods",
    "aggregated_apis",
    "helm_release",
)
_NO_AWS = "No cluster_name was given, so AWS was not asked."
_AWS_EXPLANATIONS = (
    "autoscaling:DescribeAutoScalingGroups",
    "autoscaling:DescribeScalingActivities",
    "cloudformation:ListStacks",
    "eks:DescribeNodegroup",
    "eks:ListAccessEntries",
    "eks:ListFargateProfiles",
    "eks:ListNodegroups",
)


@dataclass(frozen=True)
class Probing:
    probed: Probed = ()
    # The API server's error for a read that needs converting, by CustomResourceDefinition.
    conversion_errors: Mapping[str, str] = field(default_factory=dict)
    # The dry-runs of a chart. Here they only show which webhooks are down, and whether that matters.
    rehearsed: Probed = ()


def asleep(snapshot: Snapshot, wanted: Wanted) -> bool:
    """Whether the cluster is scaled to zero, and the task accepts that."""
    return wanted.min_nodes == 0 and not snapshot.nodes and not nodes_expected(snapshot)


def judge(snapshot: Snapshot, wanted: Wanted, probing: Probing) -> list[Check]:
    probed = [*probing.probed, *probing.rehearsed]
    groups = judge_groups(snapshot, wanted)
    pinned = check_pinned_pods(snapshot, wanted)
    deadlocks = [] if asleep(snapshot, wanted) or "pods" in snapshot.denied else find_deadlocks(snapshot)

    # A webhook can stop the CNI and so the nodes, and missing nodes can stop a webhook. Webhooks are
    # therefore judged twice: first for what they block, then for why they are down.
    upstream = Upstream(pinned=pinned.findings)
    broken = judge_webhooks(snapshot, probed, deadlocks, upstream, probing.conversion_errors)
    upstream = replace(upstream, webhooks=broken)
    cni = check_cni(snapshot, upstream)
    nodes = check_nodes(snapshot, wanted, cni.findings, {name: _explaining(each) for name, each in groups.items()})
    upstream = replace(upstream, nodes=_why_no_node_serves(nodes.findings))
    broken = judge_webhooks(snapshot, probed, deadlocks, upstream, probing.conversion_errors)
    upstream = replace(upstream, webhooks=broken)

    return [
        Check("access"),
        _groups_check(snapshot, groups),
        check_addons(snapshot) if snapshot.aws else Check("addons", skipped=_NO_AWS, bears_on_install=False),
        nodes,
        cni,
        check_dns(snapshot, upstream),
        *_webhook_checks(snapshot, probed, broken),
        check_admission(snapshot, wanted, probing.probed, broken),
        pinned,
        check_aggregated_apis(snapshot),
        check_release(snapshot, wanted),
    ]


def _explaining(findings: list[Finding]) -> list[Finding]:
    """Of a group's findings, those that can account for missing nodes."""
    return [each for each in findings if each.code != "stack_failed"]


def _why_no_node_serves(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    shortages = [each for each in findings if each.code in ("no_nodes", "too_few_nodes", "nodes_not_ready")]
    errors = [each for each in shortages if each.severity == ERROR]
    return tuple(errors or shortages)


def _groups_check(snapshot: Snapshot, groups: Mapping[str, list[Finding]]) -> Check:
    findings = tuple(finding for each in groups.values() for finding in each)
    skipped = snapshot.unreadable(*_AWS_EXPLANATIONS) if snapshot.aws else _NO_AWS
    return Check("nodegroups", findings, skipped, bears_on_install=False)


def _webhook_checks(snapshot: Snapshot, probed: Probed, broken: Mapping[tuple[str, str], Finding]) -> list[Check]:
    # A configuration may hold several webhooks, and is reported once, by its gravest.
    gravest = sorted(broken.values(), key=lambda each: (each.severity != ERROR, each.grace != PERMANENT))
    conversion = tuple(each for each in gravest if each.object.startswith("CustomResourceDefinition/"))
    deadlocked = {each.object for each in gravest if each.code == "webhook_deadlock"}
    admission = (
        *(each for each in gravest if each not in conversion),
        *(risk for risk in deadlock_risks(snapshot) if risk.object not in deadlocked),
        *slow_webhooks(snapshot, probed),
        *unblock_leftovers(snapshot),
    )
    unreadable = snapshot.unreadable("mutatingwebhookconfigurations", "validatingwebhookconfigurations", "namespaces")
    return [
        Check("webhooks", admission, unreadable),
        Check(
            "conversion_webhooks", conversion, snapshot.unreadable("customresourcedefinitions"), bears_on_install=False
        ),
    ]
