"""Helm releases that have failed or are stuck, and objects of a release that no longer exist. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..._core.findings import PERMANENT, Finding
from ..._core.text import join_names
from ..._health.checks.helm_release import check_release
from ..._health.options import GateOptions
from ..._health.snapshot import Release, Snapshot
from ..._helm.record import StoredObject, latest
from ..._kube import kinds
from ..._kube.records import object_ref
from ..census import Census
from ..patience import error, too_young
from .jobs import job_finding

CODES = {
    "release_object_missing": """
        An object of a deployed release has been deleted, or its CustomResourceDefinition has. Jobs and pods, which are
        meant to end, do not count.
    """,
}


def release_findings(snapshot: Snapshot, census: Census, stopped: Mapping[str, Finding]) -> Iterator[Finding]:
    """Report each release whose last revision is not deployed. `stopped` holds what stops each owner's pods."""
    causes: dict[str, list[Finding]] = defaultdict(list)
    for workload in snapshot.workloads:
        causes[workload.release] += filter(None, [stopped.get(workload.ref)])
    # A hook does not say whose it is.
    hooks: dict[str, list[Finding]] = defaultdict(list)
    for job in census.hooks:
        cause = job_finding(job, census) if job.failure else stopped.get(job.owner)
        hooks[job.workload.namespace] += filter(None, [cause])
    for (namespace, name), revisions in sorted(census.releases.items()):
        last = latest(revisions)
        if last and last.status == "failed":
            ever = any(each.status in ("deployed", "superseded") for each in revisions)
            message = f"Revision {last.revision} has failed{'' if ever else ', and none has ever been deployed'}."
            remedy = f"`helm -n {namespace} history {name}` gives helm's error. Remove its cause, and upgrade again."
            finding = error("release_failed", f"Release/{namespace}/{name}", message, remedy)
            yield finding.because(causes[f"{namespace}/{name}"] or hooks[namespace])
        options = GateOptions(namespace=namespace, release_name=name)
        for each in check_release(Snapshot(now=snapshot.now, release=Release(revisions)), options).findings:
            if each.code == "helm_release_stuck":
                yield each if each.grace == PERMANENT else too_young(each)


def missing_objects(snapshot: Snapshot, census: Census) -> dict[str, list[Finding]]:
    """Return a finding for each object that a release has lost, by 'NAMESPACE/NAME' of the release."""
    inventory, found = census.inventory, defaultdict(list)
    listed = {(kind.group, kind.kind): names for kind, names in inventory.objects.items()}
    defined = {(each.kind.group, each.kind.kind) for each in snapshot.definitions}
    custom_groups = {group for group, _kind in defined}
    served = {each.group for each in snapshot.api_services}
    ending = {each.name for each in inventory.deletions if each.kind == kinds.NAMESPACES}

    def loss(obj: StoredObject) -> tuple[str, str] | None:
        """Return the object's name in a finding and what has become of it, if it is known to be gone."""
        group = obj.api_version.rpartition("/")[0]
        names = listed.get((group, obj.kind))
        if names is None:
            # A group without a dot, or one that is served, may have dropped the kind in a Kubernetes upgrade.
            is_custom = "." in group and (group not in served or group in custom_groups)
            if (
                is_custom
                and (group, obj.kind) not in defined
                and not snapshot.unreadable(kinds.DEFINITIONS.plural, kinds.API_SERVICES.plural)
            ):
                return obj.ref, "its CustomResourceDefinition no longer exists, so install that first"
            return None
        if obj.kind == "Job" or not obj.name or (obj.namespace, obj.name) in names or ("", obj.name) in names:
            return None
        is_global = not next(iter(names), (obj.namespace,))[0]
        return object_ref(obj.kind, "" if is_global else obj.namespace, obj.name), "it no longer exists"

    for (namespace, name), objects in sorted(census.manifests.items()):
        last = latest(census.releases[namespace, name])
        for ref, fate in filter(None, (loss(x) for x in objects or () if ending.isdisjoint((x.namespace, namespace)))):
            rollback = f"`helm -n {namespace} rollback {name} {last.revision if last else ''}`"
            remedy = (
                f"{rollback} makes it anew, and also undoes other changes by hand. If it is meant to be gone, take it "
                "out of the release."
            )
            message = f"The release {namespace}/{name} holds it, but {fate}."
            found[f"{namespace}/{name}"].append(error("release_object_missing", ref, message, remedy))
    return found


def unread_manifests(census: Census) -> str:
    """Return why some releases' objects were not looked for, or ''."""
    names = ["/".join(release) for release, objects in census.manifests.items() if objects is None]
    return f"The manifest of {join_names(names)} could not be read." if names else ""
