"""Which finding follows from which, and what each cause stops. Pure."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from .._addon.catalog import SETTINGS_OBJECTS
from .._core.findings import ERROR, Finding
from .._core.report import Key
from .._core.text import counted, join_names
from .._health.snapshot import Snapshot
from .census import Census
from .checks.identities import Chains
from .checks.stuck import Causes
from .checks.traffic import Traffic
from .patience import is_young

# What some pod must run for, and so follows from a cluster's having no node.
_NEEDS_A_NODE = (
    *("addon_degraded", "api_unavailable", "autoscaler_inactive", "deletion_stuck", "job_failed"),
    *("resource_not_ready", "webhook_unavailable"),
)


class Links:
    """Collects links from all checks, and `applied` then gives a finding those that are its own."""

    def __init__(self, snapshot: Snapshot, census: Census, of_the_gate: Iterable[Finding]) -> None:
        self._snapshot, self._census = snapshot, census
        # By a cause: how many pods of each owner it stops. What else it bears on has 0.
        self.affected: dict[Key, Counter[str]] = defaultdict(Counter)
        # By the owner of pods: what stops them. And each such cause, by its key.
        self.stopped: dict[str, Finding] = {}
        self.of_workloads: dict[Key, Finding] = {}
        # By an object: the cause of any other finding about it.
        self.undermined: dict[str, Finding] = {}
        self._follows: dict[Key, Finding] = {}
        self._last_words: dict[Key, str] = {}
        shortages = (each for each in of_the_gate if each.code in ("no_nodes", "nodes_not_ready"))
        self._no_node = None if any(node.ready for node in snapshot.nodes) else next(shortages, None)

    def bears_on(self, cause: Finding, refs: Iterable[str]) -> None:
        """Note objects that the cause harms, although it stops no pod of theirs."""
        self.affected[cause.key].update({ref: 0 for ref in refs if ref != cause.object})

    def follow_pods(self, causes: Causes, chains: Chains) -> None:
        """Find what stops the pods of each owner, and what follows from that."""
        snapshot = self._snapshot
        of_pods = [(pod, cause) for pod in snapshot.pods if (cause := causes.of_pod(pod)) and not is_young(cause)]
        found: list[tuple[str, int, Finding | None]] = [(pod.owner, 1, cause) for pod, cause in of_pods]
        short = (each for each in snapshot.workloads if each.created_pods < each.desired or each.failure)
        found += [(x.ref, max(x.desired - x.created_pods, 1), causes.of_workload(x)) for x in short]
        lacking = (each for each in snapshot.workloads if each.ready < each.desired)
        found += [(each.ref, each.desired - each.ready, causes.of_rejections(each)) for each in lacking]
        for owner, pods, cause in found:
            if cause:
                self.stopped[owner] = self.of_workloads[cause.key] = cause
                for each in (cause, *cause.causes):
                    self.affected[each.key][owner] += pods
        of_agent = next(filter(None, (self.stopped.get(each.ref) for each in chains.agents if not each.ready)), None)
        for pod, cause in of_pods:
            if pod.container.crash and (words := self._census.last_words.get(pod.owner)):
                self._last_words.setdefault(cause.key, words.text)
            if pod.container.crash and of_agent and chains.needs_agent(pod):
                self._follows[cause.key] = of_agent
        for workload in snapshot.workloads:
            if workload.desired and (link := chains.broken.get((workload.namespace, workload.service_account))):
                self.bears_on(link, [workload.ref])
        # What the gate says of a workload follows from the cause of its pods.
        for owner, cause in self.stopped.items():
            self._follows |= {effect.key: cause for effect in causes.explaining(owner) if not effect.causes}
            self._follows["addon_degraded", f"Addon/{owner.rpartition('/')[2]}"] = cause
        for addon, objects in SETTINGS_OBJECTS.items():
            for owner in self.stopped.keys() & {f"{kind}/kube-system/{name}" for kind, name in objects}:
                self._follows["addon_degraded", f"Addon/{addon}"] = self.stopped[owner]

    def follow_services(self, traffic: Traffic, warnings: Iterable[Finding]) -> None:
        """Note why a webhook or an aggregated API is down, and what is behind a route that a controller warns of."""
        served = [(("webhook_unavailable", x.ref), x.service) for x in self._snapshot.webhooks if x.service]
        for api in self._snapshot.api_services:
            namespace, _slash, name = api.service.partition("/")
            served.append((("api_unavailable", f"APIService/{api.name}"), (namespace, name)))
        for key, service in served:
            if cause := traffic.cause_of(service) or self.undermined.get(f"Service/{'/'.join(service)}"):
                self._follows.setdefault(key, cause)
        backends = {each.ref: each.backends for each in self._census.routes.routes}
        for finding in warnings:
            for namespace, name, _port in backends.get(finding.object, ()):
                self.bears_on(finding, [f"Service/{namespace}/{name}", *traffic.routes_to[namespace, name][:100]])

    def applied(self, finding: Finding) -> Finding:
        """Return the finding with its cause, what it stops, and the log of its crash."""
        no_node = self._no_node if finding.code in _NEEDS_A_NODE and not finding.causes else None
        candidates = (self._follows.get(finding.key), self.undermined.get(finding.object), no_node)
        if cause := next((each for each in candidates if each and not _follows_from(each, finding.key)), None):
            finding = finding.because([cause])
        if harmed := self.affected.get(finding.key):
            impact = "" if finding.causes and finding.code.startswith("pod_") else _impact(finding.object, harmed)
            finding = replace(finding, severity=ERROR, message=finding.message + impact)
        return replace(finding, message=finding.message + self._last_words.get(finding.key, ""))


def _follows_from(finding: Finding, key: Key) -> bool:
    """A link to such a finding would close a circle, as in a deadlock, and hide its root."""
    return finding.key == key or any(_follows_from(each, key) for each in finding.causes)


def _impact(ref: str, harmed: Mapping[str, int]) -> str:
    pods, owners = sum(harmed.values()), [name for name, count in harmed.items() if count]
    claims = {name for name in harmed if name.startswith("PersistentVolumeClaim/")}
    parts = [counted(pods, "pod") + ("" if owners == [ref] else f" of {join_names(owners, 5)}")] if pods else []
    parts += [counted(len(claims), "claim")] if claims else []
    others = harmed.keys() - {*owners, *claims}
    stops = f" That stops {', and '.join(parts)}." if parts else ""
    return stops + (f" It bears on {join_names(others, 5)}." if others else "")
