"""The checks of `upgrade_to`, each with its reads. One whose reads are denied is skipped."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from math import inf

from ..._aws.addon_versions import check_addon_versions
from ..._aws.session import Aws
from ..._cluster.hazards import Hazards
from ..._cluster.readiness import blocking_insights
from ..._cluster.versions import check_version
from ..._core.cache import Cache
from ..._core.checks import Checks, run_checks
from ..._core.context import Context
from ..._core.errors import InputError
from ..._core.findings import ERROR, WARNING, Check, Finding
from ..._core.values import Json, minor
from ..._health.checks.deadlock import deadlock_risks
from ..._health.observe.observer import Observer
from ..._health.snapshot import NO_AWS, AwsState, Snapshot
from ..._health.workloads import stops_pods_of
from ..._kube import kinds
from ..._nodegroup.replace.evictable import EvictablePod, blocking_budgets, failing_job, pinned, undrainable
from ..._nodegroup.replace.group_pods import GroupPods
from ..._nodegroup.spec.nodegroup import DrainRules
from ..._scheduling.pods import UNFINISHED
from .removed_apis import check_stored
from .surge import check_room, check_surge
from .versions import check_images, check_kubelets, check_steps, next_minor

_OF_AWS = ("version", "insights", "addon_versions", "nodegroup_versions", "surge")
_OF_KUBERNETES = (
    "kubelet_versions",
    "removed_apis",
    "disruption_budgets",
    "immovable_pods",
    "room",
    "webhook_deadlocks",
)


def rehearse(context: Context, observer: Observer, snapshot: Snapshot | None, target: str) -> list[Check]:
    """Return the checks. `snapshot` is None if Kubernetes cannot be read. Raise InputError for an older version."""
    cluster = observer.cluster
    current = cluster["version"] if cluster else _server_version(observer) if snapshot else target
    if minor(target) < minor(current):
        raise InputError(f"upgrade_to is {target}, but cluster {observer.name} runs {current} already.")
    step = min(next_minor(current), target, key=minor)
    state = snapshot.aws if snapshot else observer.aws_state()
    checks = _of_aws(context, observer.aws.optional(), state, step, target) if state and observer.aws else {}
    checks |= _InKubernetes(observer, snapshot).checks(current, step, target) if snapshot else {}
    skipped = {**dict.fromkeys(_OF_AWS, NO_AWS), **dict.fromkeys(_OF_KUBERNETES, "Kubernetes could not be read.")}
    ran = {check.name: check for check in run_checks(checks)}
    if "version" in ran and any(each.code == "version_not_offered" for each in ran["version"].findings):
        ran["addon_versions"] = Check("addon_versions", skipped=f"EKS does not offer {target}.")
    seen = snapshot or Snapshot(aws=state)
    blind = {
        **dict.fromkeys(
            ("nodegroup_versions", "surge", "room"), seen.unreadable("eks:ListNodegroups", "eks:DescribeNodegroup")
        ),
        "addon_versions": seen.unreadable("eks:ListAddons", "eks:DescribeAddon"),
        "kubelet_versions": seen.unreadable("nodes"),
        "webhook_deadlocks": seen.unreadable(
            kinds.MUTATING_WEBHOOKS.plural, kinds.VALIDATING_WEBHOOKS.plural, "services"
        ),
    }
    found = [ran.get(name, Check(name, skipped=reason)) for name, reason in skipped.items()]
    return [
        replace(each, name=f"upgrade_{each.name}", skipped=each.skipped or blind.get(each.name, "")) for each in found
    ]


def _server_version(observer: Observer) -> str:
    return ".".join(re.findall(r"\d+", observer.kube.get(kinds.VERSION_PATH)["gitVersion"])[:2])


def _of_aws(context: Context, aws: Aws, state: AwsState, step: str, target: str) -> Checks:
    cluster = dict(state.cluster)
    ref, moves = f"Cluster/{cluster['name']}", step != cluster["version"]
    outdated = Hazards(aws, cluster, context.deadline).outdated_groups
    return {
        "version": lambda: (
            [*check_version(aws, target, cluster["version"])] or check_steps(ref, cluster["version"], target)
        ),
        "insights": lambda: blocking_insights(aws, cluster, step, force=False) if moves else (),
        "addon_versions": partial(check_addon_versions, aws, state.addons, target),
        "nodegroup_versions": lambda: chain(check_images(state.groups, target), outdated() if moves else ()),
        "surge": partial(check_surge, aws.impatient(), state.groups),
    }


class _InKubernetes:
    def __init__(self, observer: Observer, snapshot: Snapshot) -> None:
        self._kube, self._snapshot, self._reader = observer.kube, snapshot, GroupPods(observer.kube, "")
        self._cache = Cache(self._kube.deadline.clock)

    def checks(self, current: str, step: str, target: str) -> Checks:
        """Return the checks that read Kubernetes."""
        snapshot = self._snapshot
        groups = snapshot.aws.groups if snapshot.aws else {}
        return {
            "kubelet_versions": partial(check_kubelets, snapshot.nodes, snapshot.ref, step),
            "removed_apis": partial(self._removed_apis, current, target),
            "disruption_budgets": self._budgets,
            "immovable_pods": self._immovable,
            "room": lambda: check_room(self._reader, groups, self._pods(), list(snapshot.nodes)),
            "webhook_deadlocks": self._deadlocks,
        }

    def _pods(self) -> list[EvictablePod]:
        def slim(raw: Json) -> EvictablePod | None:
            found = EvictablePod.parse(raw)
            return replace(found, raw={}) if found and found.pod.node_name else None

        read = partial(self._kube.cached_items, kinds.PODS.path(), slim, fields=UNFINISHED)
        return self._cache.get("pods", inf, lambda: list(filter(None, read())))

    def _removed_apis(self, current: str, target: str) -> Iterator[Finding]:
        def judge(secret: Json) -> list[Finding]:
            return list(check_stored(secret, current, target))

        return chain(*self._kube.items(kinds.SECRETS.path(), judge, labels="owner=helm,status in (deployed,failed)"))

    def _budgets(self) -> Iterator[Finding]:
        budgets, pods = defaultdict(list), defaultdict(list)
        for budget in self._reader.budgets():
            budgets[budget.namespace].append(budget)
        for each in self._pods() if budgets else ():
            pods[each.pod.namespace].append(each)
        for namespace, own in budgets.items():
            yield from blocking_budgets(pods[namespace], own, "a roll would be given up")

    def _immovable(self) -> Iterator[Finding]:
        """Only warnings: a roll refuses these for its own group's nodes, and by that group's rules."""
        pods = self._pods()
        for finding in undrainable(pods, DrainRules(delete_emptydir_data=True)):
            yield replace(finding, severity=WARNING, remedy="Move it yourself first, unless it can be lost.")
        terms = {claim: reach.terms for claim, reach in self._reader.volumes(pods).items() if reach.terms}
        yield from (replace(each, severity=WARNING) for each in pinned(pods, terms, []))
        running: dict[str, int] = defaultdict(int)
        for each in (each for each in pods if each.pod.owner_kind == "Job"):
            running[each.pod.owner] += 1
        for job in self._kube.items(kinds.JOBS.path(), dict) if running else ():
            yield from (replace(each, severity=WARNING) for each in failing_job(job, running))

    def _deadlocks(self) -> Iterator[Finding]:
        """A risk is an error where the webhook has one pod, and is asked about that pod's successor."""
        snapshot, lone = self._snapshot, set()
        for webhook in snapshot.webhooks:
            service = snapshot.services.get(webhook.service) if webhook.service else None
            backend = snapshot.backend_of(service) if service else None
            if backend and backend.desired == 1 and stops_pods_of(snapshot, webhook, backend):
                lone.add(webhook.ref)
        for risk in deadlock_risks(snapshot):
            message = f"Its backend has one pod, whose successor it may refuse once a roll evicts it. {risk.message}"
            yield replace(risk, severity=ERROR, message=message) if risk.object in lone else risk
