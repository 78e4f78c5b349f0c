"""Uninstalls a release, and says what stays of it."""

from __future__ import annotations

from .._core.text import join_names
from .._core.writes import judge
from . import remains
from .changes import by_name, diffs
from .handover import Handover
from .install import Installer
from .losses import RUN_HELM, Losses
from .release import Release, accepted
from .removals import Removals
from .render import applied


def uninstall(release: Release) -> None:
    """Raise InputError if that would delete what the task does not name."""
    spec, context, kube = release.spec, release.context, release.target.kube
    release.outcome.update(kept={"claims": [], "definitions": []})
    if not release.history.exists:
        release.outcome.update(msg=f"There is no release {spec.name} in namespace {spec.namespace}.")
        return
    handover = Handover.read(release.target, spec.ref, release.history, [x for x in release.stored if not x.hooks])
    manifests = applied(spec, handover.own)
    losses = Losses(kube, spec, Removals("delete", spec.namespace, manifests, ()))
    clearance = judge(context, [RUN_HELM], losses.checks(), spec.ignore, f"Release {spec.name} was not uninstalled.")
    if losses.released:
        context.warn(
            f"Uninstalling release {spec.name} leaves the volume {join_names(losses.released, 10)}, which is "
            f"billed until it is deleted."
        )
    claims = remains.kept_claims(kube, manifests, spec.namespace)
    definitions = remains.kept_definitions(release.history.record, manifests)
    if claims:
        context.warn(
            f"Uninstalling release {spec.name} leaves the claim {join_names(claims, 10)}, "
            "whose volumes are billed until they are deleted."
        )
    stay = f" Its definitions stay: {join_names(definitions, 10)}." if definitions else ""
    release.outcome.update(
        changed=True,
        action="uninstall",
        msg=release.done("uninstalled") + accepted(clearance) + stay,
        kept={"claims": claims, "definitions": definitions},
        findings=clearance.report.findings_result(),
    )
    if context.diff_mode:
        release.outcome["diff"] = diffs(spec.ref, by_name(each for each in manifests if not remains.is_kept(each)), {})
    if not context.check_mode:
        context.progress(f"{spec.name}: uninstalling")
        try:
            handover.record(release.target)
            with clearance.sending():
                Installer(context, release.target, spec, release.history).uninstall(keep_history=spec.keep_history)
        finally:
            release.read_again()
