"""What helm refuses about its own record of a release: one that is pending, damaged, or holds a removed API. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.findings import CONVERGING, ERROR, PERMANENT, Check, Finding
from ..._core.text import duration, join_names
from ..._helm.record import Revision, latest, secret_name, upgrade_base
from ..options import GateOptions
from ..snapshot import Release, Snapshot

CODES = {
    "helm_release_stuck": """
        The latest revision of `release_name` is pending or uninstalling, so helm refuses to start anything else. One
        younger than helm's default timeout of 5 minutes may still be running, and is waited for.
    """,
    "helm_record_unusable": """
        Helm cannot upgrade from what it has stored of `release_name`, whatever the new chart holds. The stored manifest
        has a kind that the cluster no longer serves, the record cannot be decoded, or no revision is deployed or
        failed.
    """,
}

# Helm's default --timeout. A younger record may belong to a helm that is still at work.
_HELM_TIMEOUT_SECONDS = 300


def check_release(snapshot: Snapshot, options: GateOptions) -> Check:
    """Report what in the release's record makes helm refuse the next `upgrade --install`."""
    if not options.release_name:
        return Check("helm_release", skipped="No release_name was given.", bears_on_install=False)
    release = snapshot.release
    last = latest(release.revisions)
    if last is None or last.status == "uninstalled":
        return Check("helm_release", skipped=snapshot.unreadable("secrets"))
    if last.status.startswith("pending-") or last.status == "uninstalling":
        return Check.of("helm_release", [_stuck(snapshot, options, last)])
    findings = tuple(_unusable(release, options, last))
    unread = not findings and not (release.stored and release.stored.complete)
    return Check("helm_release", findings, "The manifest that helm has stored could not be read." if unread else "")


def _stuck(snapshot: Snapshot, options: GateOptions, last: Revision) -> Finding:
    name, helm = options.release_name, f"helm -n {options.namespace}"
    age = snapshot.now - last.since
    good = [each.revision for each in snapshot.release.revisions if each.status in ("deployed", "superseded")]
    if good and last.status != "uninstalling":
        other = f"`{helm} rollback {name} {max(good)}` also ends it, but deletes the objects added since then"
    else:
        other = f"`{helm} uninstall {name}` also ends it, but deletes the release's objects"
    began = "whose uninstall began" if last.status == "uninstalling" else "made"
    return Finding(
        "helm_release_stuck",
        ERROR,
        _ref(options),
        f"Revision {last.revision}, {began} {duration(age)} ago, is {last.status}, so helm will start nothing else.",
        f"If no helm is still running, run {_drop(options, last)} {other}, claims and their data included.",
        PERMANENT if age > _HELM_TIMEOUT_SECONDS else CONVERGING,
    )


def _unusable(release: Release, options: GateOptions, last: Revision) -> Iterator[Finding]:
    def error(message: str, remedy: str) -> Finding:
        return Finding("helm_record_unusable", ERROR, _ref(options), message, remedy, PERMANENT)

    stored = release.stored
    if upgrade_base(release.revisions) is None:
        message = f"No revision is deployed, and revision {last.revision} has the status {last.status or 'none'}."
        yield error(message, f"Run {_drop(options, last)}")
    elif stored and not stored.readable and stored.revision == last.revision:
        message = f"The record of revision {last.revision} cannot be decoded, and helm cannot write it anew."
        yield error(message, f"Run {_drop(options, last)}")
    elif stored and release.unserved:
        removed = join_names(f"{each.kind} in {each.api_version}" for each in release.unserved)
        message = f"Revision {stored.revision} holds {removed}, which the cluster no longer serves."
        remedy = (
            "For a custom kind, install its definition again. For one of Kubernetes' own, the helm plugin mapkubeapis "
            f"rewrites the record. Or run `kubectl -n {options.namespace} delete secret -l "
            f"owner=helm,name={options.release_name}`. That drops the release's history and stored values. Every "
            "object stays, and the next `helm upgrade --install` adopts those that the chart still has."
        )
        yield error(message, remedy)


def _drop(options: GateOptions, revision: Revision) -> str:
    return (
        f"`kubectl -n {options.namespace} delete secret {secret_name(options.release_name, revision.revision)}`. "
        "That drops only helm's record of this revision, with its values, and every object stays for the next "
        "`helm upgrade --install`."
    )


def _ref(options: GateOptions) -> str:
    return f"Release/{options.namespace}/{options.release_name}"
