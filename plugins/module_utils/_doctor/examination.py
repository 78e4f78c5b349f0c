"""What is wrong now: the gate's checks and the doctor's own, with each symptom linked to its cause. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from .._core.findings import ERROR, Check, Finding
from .._health.evidence import Evidence, Probing
from .._health.options import GateOptions
from .._health.registry import CHECKS
from .._health.snapshot import NO_AWS, Snapshot
from .._health.workloads import Upstream
from .._kube.objects import by_subject
from .census import Census
from .checks.autoscalers import autoscaler_findings
from .checks.claims import stuck_claims
from .checks.custom import unready_resources
from .checks.deletions import Deletions
from .checks.identities import Chains
from .checks.jobs import job_finding
from .checks.recurring import recurring_warnings
from .checks.releases import missing_objects, release_findings, unread_manifests
from .checks.routine import for_running_cluster, is_leaving, without_routine
from .checks.stuck import Causes, starting
from .checks.traffic import Traffic
from .links import Links
from .patience import is_young

# No install is in question, so no node need be open to one.
OPTIONS = GateOptions(min_nodes=0)
_OF_AWS = ("control_plane", "nodegroups", "addons")
_OF_KUBERNETES = (
    *("nodes", "cni", "dns", "webhooks", "conversion_webhooks", "aggregated_apis"),
    *("default_storage", "pinned_pods", "pod_slots"),
)
_OWN = (
    *("identities", "claims", "workloads", "custom_resources", "traffic", "deletions", "autoscalers", "releases"),
    "events",
)


class Examination:
    """Holds the `checks`, what is too `young` to judge, and in `affected` how many pods of whom each cause stops."""

    def __init__(self, snapshot: Snapshot, census: Census) -> None:
        self._snapshot = snapshot = without_routine(snapshot, census.inventory)
        self._census = census
        evidence = Evidence(snapshot, OPTIONS, Probing())
        checks = _of_the_gate(evidence, (*_OF_AWS, *_OF_KUBERNETES))
        found = [finding for check in checks for finding in check.findings]
        young, known = {x.key: x for x in found if is_young(x)}, [x for x in found if not is_young(x)]
        not_ready = {name: young.get(each.key, each) for name, each in evidence.upstream.not_ready.items()}
        self._links = links = Links(snapshot, census, known)
        checks += self._of_pods(replace(evidence.upstream, not_ready=not_ready), known)
        checks += self._beyond_pods(known)
        self.affected = links.affected
        self.young = [each for check in checks for each in check.findings if is_young(each)]
        self.checks = [
            replace(check, findings=tuple(links.applied(each) for each in check.findings if not is_young(each)))
            for check in checks
        ]

    def _of_pods(self, upstream: Upstream, known: Sequence[Finding]) -> Iterator[Check]:
        snapshot, census, links = self._snapshot, self._census, self._links
        events, chains = by_subject(snapshot.events), Chains(snapshot, census)
        claims = stuck_claims(snapshot, census, upstream, {uid: x[0].message for uid, x in events.items()})
        for claim, cause in claims.items():
            links.bears_on(cause, [claim.ref])
        by_name = {(claim.namespace, claim.name): cause for claim, cause in claims.items()}
        causes = Causes(snapshot, census, upstream, [*known, *claims.values()], by_name, events, chains)
        links.follow_pods(causes, chains)
        stopping = sorted(links.of_workloads.values(), key=lambda each: -links.affected[each.key].total())
        broken = (link for each in stopping if each.code in ("pod_crashing", "pod_not_ready") for link in each.causes)
        unread = snapshot.unreadable("serviceaccounts") or census.identities.unread if snapshot.aws else NO_AWS
        yield Check("identities", (*chains.broken.values(), *broken, *chains.unread()), unread, bool(snapshot.aws))
        yield Check("claims", tuple(claims.values()), snapshot.unreadable("persistentvolumeclaims"))
        jobs = (job_finding(job, census) for job in census.failed_jobs if not job.is_hook)
        unread = snapshot.unreadable("pods", "deployments", "statefulsets", "jobs", "cronjobs", "events")
        yield Check("workloads", (*stopping, *jobs, *starting(snapshot, links.stopped)), unread)

    def _beyond_pods(self, of_the_gate: Sequence[Finding]) -> Iterator[Check]:
        snapshot, census, links, inventory = self._snapshot, self._census, self._links, self._census.inventory
        lost, custom = missing_objects(snapshot, census), unready_resources(snapshot, inventory)
        missing = [each for found in lost.values() for each in found]
        makers = ((x, each) for x, each in custom.items() if x.secret and each.severity == ERROR)
        links.undermined = {f"Secret/{x.namespace}/{x.secret}": each for x, each in makers}
        links.undermined |= {each.object: each for each in missing}
        known = {**{each.object: each for each in of_the_gate}, **links.undermined, **links.stopped}
        traffic = Traffic(snapshot, census, links.stopped, lost)
        of_traffic = tuple(traffic.findings())
        explained = {each.object for each in (*of_traffic, *custom.values()) if not is_young(each)}
        explained |= {f"Node/{node.name}" for node in snapshot.nodes if not node.ready or is_leaving(snapshot, node)}
        explained |= {*links.stopped, *(job.owner for job in census.failed_jobs)}
        recurring = tuple(recurring_warnings(census, snapshot.now, explained))
        links.follow_services(traffic, recurring)
        unread = snapshot.unreadable("customresourcedefinitions")
        unread = unread or inventory.unseen({each.kind for each in snapshot.definitions})
        yield Check("custom_resources", tuple(custom.values()), unread)
        unread = snapshot.unreadable("services", "endpointslices", "ingresses", "ingressclasses")
        yield Check("traffic", of_traffic, unread)
        yield Check("deletions", tuple(Deletions(snapshot, inventory, known).findings()), inventory.unseen())
        scaling = autoscaler_findings(snapshot, census.autoscalers, known)
        yield Check("autoscalers", tuple(scaling), snapshot.unreadable("horizontalpodautoscalers"))
        releases = (*missing, *release_findings(snapshot, census, links.stopped))
        yield Check("releases", releases, snapshot.unreadable("secrets") or unread_manifests(census))
        yield Check("events", recurring, snapshot.unreadable("events"))


def _of_the_gate(evidence: Evidence, names: Iterable[str]) -> list[Check]:
    """Return the gate's checks. Whatever the caller is denied bears on health, but a cluster need not be on EKS."""
    snapshot = evidence.snapshot
    bearing = {**dict.fromkeys(_OF_AWS, bool(snapshot.aws)), "conversion_webhooks": True, "aggregated_apis": True}
    checks = (for_running_cluster(snapshot, CHECKS[name].check(evidence)) for name in names)
    return [replace(each, bears_on_install=bearing.get(each.name, each.bears_on_install)) for each in checks]


def without_kubernetes(snapshot: Snapshot) -> list[Check]:
    """Return the checks of a cluster of which only AWS could be asked."""
    return [
        *_of_the_gate(Evidence(snapshot, OPTIONS, Probing()), _OF_AWS),
        *(Check(name, skipped="Kubernetes could not be read.") for name in (*_OF_KUBERNETES, *_OWN)),
    ]
