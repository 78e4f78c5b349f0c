"""Looks after a release that needs no new revision: it repairs drift, and says if what runs is not well."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from .._chart.dry_runs import as_helm_sends
from .._chart.manifests import Manifest, mapping_at
from .._chart.observe.progress import ProgressReader
from .._chart.redaction import Redactor
from .._core.checks import skipped_lines
from .._core.errors import InputError, NodereadyError, ServiceError
from .._core.findings import WARNING, Check, Finding
from .._core.report import build_report, is_accepted
from .._core.text import join_names
from .._core.writes import judge
from .._health.options import GateOptions
from .._helm.source import is_in_crds
from .changes import by_name, diffs
from .definition_checks import Applier
from .definitions import APPLY_DEFINITIONS, Definitions
from .drift import Drift, Drifted, DriftReader
from .install import RUN_LABEL, Installer
from .losses import Losses
from .mending import MEND, make_anew, mend
from .release import Release
from .removals import Removals


def keep_up(release: Release) -> None:
    """Repair what has drifted, or warn of it."""
    spec, context, outcome = release.spec, release.context, release.outcome
    drift, definitions = read_drift(release), _definitions(release)
    if definitions.changes and spec.repairs_drift and not context.check_mode:
        with (
            release.target.defining,
            judge(
                context,
                [APPLY_DEFINITIONS],
                definitions.checks(),
                spec.ignore,
                f"Release {spec.name} was not repaired.",
            ).sending(),
        ):
            definitions = _without_ignored(release, definitions.again())
            outcome["changed"] |= bool(definitions.changes)
            definitions.apply(context)
        drift = read_drift(release)
    repairs = [each for each in drift.found if each.is_repairable and spec.repairs_drift]
    left = [drift.finding(each) for each in drift.found if each not in repairs]
    if not spec.repairs_drift:
        left += (_outdated(each.obj.ref) for each in definitions.changes)
        definitions.changes = []
    names = join_names([*(x.obj.ref for x in repairs), *(x.obj.ref for x in definitions.changes)], 10)
    if names:
        if context.diff_mode:
            stated, (before, after) = by_name(release.stored), definitions.sides()
            outcome["diff"] = diffs(spec.ref, before | replace(drift, found=repairs).as_live(stated), after | stated)
        repair(release, repairs)
        outcome.update(changed=True, action="repair")
    # In check mode, what would be repaired is still as it was.
    unready = [] if names and context.check_mode else _unready(release)
    checks = [
        Check("drift", tuple(left), f"{drift.skipped} {definitions.skipped}".strip()),
        Check.of("release_pods", unready),
    ]
    report = build_report(checks, spec.ignore)
    for line in (*report.warning_lines(), *skipped_lines(report)):
        context.warn(line)
    outcome.update(
        verified=report.verified and not report.findings,
        checks=report.checks_result(),
        findings=report.findings_result(),
        msg=f"{release.done('repaired')} {names} had drifted." if names else "Unchanged.",
    )


def read_drift(release: Release, reader: DriftReader | None = None) -> Drift:
    """Compare the live objects with the newest revision."""
    reader = reader or DriftReader(release.target, release.spec)
    return reader.read(release.stored, cache(lambda: release.renderer().render().manifests))


def repair(release: Release, repairs: Sequence[Drifted]) -> None:
    """Judge the repairs and, unless in check mode, make them and wait for the release as after an upgrade."""
    spec, context, target, history = release.spec, release.context, release.target, release.history
    changing = [each.obj.manifest for each in repairs]
    checks = Losses(target.kube, spec, Removals("repair", spec.namespace, changing, changing)).checks()
    clearance = judge(context, [MEND], checks, spec.ignore, f"Release {spec.name} was not repaired.")
    if context.check_mode:
        return

    def send(drifted: Sequence[Drifted]) -> None:
        for each in drifted:
            context.progress(f"{spec.name}: repairing {each.obj.ref}")
            try:
                if each.mending:
                    mend(target.kube, each.mending, server_side=history.is_server_side)
                else:
                    body = as_helm_sends(each.obj, GateOptions(spec.namespace, spec.name))
                    make_anew(target.kube, each.obj, body, server_side=history.is_server_side)
            except ServiceError as error:
                said = Redactor(release.stored)(str(error))
                raise NodereadyError(f"{each.obj.ref} of release {spec.name} could not be repaired. {said}") from None
            release.outcome["changed"] = True

    # A custom resource may need a webhook that the others bring back.
    for built_in in (True, False):
        if drifted := [each for each in repairs if each.obj.manifest.built_in is built_in]:
            with clearance.sending(), Installer(context, target, spec, history).watching(release.stored):
                send(drifted)


def _definitions(release: Release) -> Definitions:
    metadata = mapping_at(release.history.record, "chart", "metadata")
    applier = Applier(release.spec.ref, str(metadata.get("name")), str(metadata.get("version")))
    manifests: Sequence[Manifest] = () if release.spec.skip_crds else release.stored_crds
    skipped = ""
    if not release.spec.skip_crds and _needs_the_chart(release):
        try:
            manifests = release.renderer().crds()
        except InputError as error:
            skipped = f"The definitions of its subcharts were not compared. {error}"
    definitions = _without_ignored(release, Definitions(release.target, manifests, applier, repairs=True))
    definitions.skipped = definitions.skipped or skipped
    return definitions


def _needs_the_chart(release: Release) -> bool:
    """Helm's record holds no subchart. A remote chart is fetched only if their crds/ were never applied."""
    source, history = release.source, release.history
    if source.is_at_hand:
        return any(name.startswith("/charts/") and is_in_crds(name) for name, _content in source.files)
    has_subcharts = mapping_at(history.record, "chart", "metadata").get("dependencies")
    return bool(has_subcharts) and RUN_LABEL not in history.labels


def _without_ignored(release: Release, definitions: Definitions) -> Definitions:
    definitions.changes = [x for x in definitions.changes if not is_accepted(_outdated(x.obj.ref), release.spec.ignore)]
    return definitions


def _outdated(ref: str) -> Finding:
    message = "It is missing, or is not as the chart's crds/ has it."
    return Finding("release_drifted", WARNING, ref, message, "Set drift to repair, which is the default.")


def _unready(release: Release) -> list[Finding]:
    spec = release.spec
    reader = ProgressReader(release.target.kube, [x for x in release.stored if not x.hooks], spec.namespace, "upgrade")
    unready, faults = reader.findings_now(only_unready=True)
    explained = {each.object: replace(each, severity=WARNING) for each in faults}
    remedy = "If it stays so, see why with eks_doctor."
    return [
        explained.get(each.obj.ref) or Finding("release_failing", WARNING, each.obj.ref, "It is not ready.", remedy)
        for each in unready
        # A claim without a consumer waits for one, which is no fault. What is gone has drifted.
        if each.live and each.obj.kind != "PersistentVolumeClaim"
    ]
