"""Installs or upgrades a release: renders it, judges all that it would do, and only then writes."""

from __future__ import annotations

from dataclasses import replace

from .._chart.chart import CRD, defined_by
from .._chart.checks.record import whole_record_finding
from .._chart.gate import await_gate
from .._chart.manifests import Manifest
from .._chart.redaction import Redactor
from .._core.checks import enforce
from .._core.context import Context
from .._core.errors import InputError, NodereadyError
from .._core.findings import ERROR, WARNING, Finding
from .._core.secrets import remember
from .._core.text import join_names, one_line, sentence
from .._core.values import Json
from .._core.writes import Clearance, judge
from .._health.options import GateOptions, OwnInstall
from .._kube import kinds
from .._kube.errors import KubeDenied
from .changes import by_name, diffs, earlier_secrets, name_of, same_but_for_chance, same_inputs
from .definition_checks import Applier
from .definitions import APPLY_DEFINITIONS, Definitions
from .drift import Drift, DriftReader, clash_finding
from .handover import Handover
from .install import Installer, InstallFailed
from .losses import RUN_HELM, Losses
from .mending import MEND, Mending, mend
from .release import DESCRIPTION, Release, accepted
from .removals import Removals
from .render import record_of
from .undo import Undo
from .upkeep import read_drift, repair

CODES = {
    "lookup_unchecked": """
        In check mode: the chart was rendered with `lookup` finding nothing, as helm cannot render it against the
        cluster before its definitions exist. A real run renders and judges it again once they do.
    """,
}
# What these leave open is settled by the watch.
_QUIET = ("admission_unchecked", "helm_may_wait", "lookup_unchecked", "reference_missing")


class Upgrade:
    """Holds a chart as it renders against the cluster now. The constructor writes nothing."""

    def __init__(self, release: Release) -> None:
        self._release, self._spec, self._target = release, release.spec, release.target
        self._verb = "upgraded" if release.history.exists else "installed"
        self._refusal = f"Release {self._spec.name} was not {self._verb}."
        renderer = release.renderer()
        self.crds = [] if self._spec.skip_crds else renderer.crds()
        before = [*release.stored, *(release.stored_crds if self.crds else ())]
        applier = Applier(self._spec.ref, *release.source.chart, before)
        self._definitions = Definitions(self._target, self.crds, applier)
        # Where they are left to helm, it installs them only with a release's first revision.
        self._left_to_helm = self.crds if self._definitions.skipped and not release.history.exists else []
        self.rendered = renderer.render(self._coming)
        applier.after = self.rendered.manifests
        self._drift, self._clashes, self._takes_drift = Drift(), list[Mending](), False
        self._handover = Handover()

    @property
    def _coming(self) -> list[Manifest]:
        changing = [*(each.obj.manifest for each in self._definitions.changes), *self._left_to_helm]
        return [each for each in changing if each.kind == CRD]

    @property
    def is_needless(self) -> bool:
        """Whether a release that was made otherwise is as wanted, but for what the chart draws at random."""
        release, history = self._release, self._release.history
        if history.status != "deployed" or not same_inputs(history.record, self.rendered.record):
            return False
        # Helm's record holds no subchart, but our digest does.
        is_ours = history.description.startswith(DESCRIPTION)
        is_other_chart = is_ours and not history.description.startswith(DESCRIPTION + release.source.digests()[0])
        stored, wanted = by_name(release.stored), by_name(self.rendered.manifests)
        if is_other_chart or stored == wanted:
            return stored == wanted and not (is_other_chart and self._definitions.changes)
        return same_but_for_chance(stored, wanted, by_name(release.renderer().render().manifests))

    def predict(self) -> None:
        """Note the change and its diff, and judge only what it would lose."""
        self._look_at_live_objects()
        self._judge_writes()
        self._release.outcome.update(changed=True, action=self._action)

    @property
    def _action(self) -> str:
        return "upgrade" if self._release.history.exists else "install"

    def apply(self, ignore: list[Json]) -> None:
        """Judge it, with these findings accepted, and unless in check mode, install it."""
        release, context = self._release, self._release.context
        self._look_at_live_objects()
        self._require_namespace()
        clearance = self._judge_writes()
        prepares = bool(self._definitions.changes or self._clashes) and not context.check_mode
        # The gate meets the fields that are yet to be removed, and objects whose definitions are yet to change.
        clashing = [{"code": "admission_denied", "object": each.obj.ref} for each in self._clashes]
        judges_twice = prepares and (bool(self._clashes) or self._depends_on_definitions)
        self._gate(_muted(context) if judges_twice else context, [*ignore, *clashing], is_final=not judges_twice)
        if prepares:
            self._prepare(clearance)
        if judges_twice:
            self.rendered = release.renderer().render()
            clearance = self._judge_again(clearance)
            self._gate(context, ignore, is_final=True)
        outcome = release.outcome
        outcome["findings"] += clearance.report.findings_result()
        outcome["verified"] &= self._spec.wait and not self._definitions.skipped
        message = f"{release.done(self._verb)}{accepted(clearance)} {outcome['msg']}"
        outcome.update(
            changed=True, action=self._action, msg=message + ("" if self._spec.wait else " It is not waited for.")
        )
        if not context.check_mode:
            with clearance.sending():
                self._run_helm()

    def _look_at_live_objects(self) -> None:
        release, spec, wanted = self._release, self._spec, self.rendered.manifests
        if release.history.exists:
            leaving = Removals("upgrade", spec.namespace, release.base.manifests, wanted).dropped
            self._handover = Handover.read(self._target, spec.ref, release.base, leaving)
        if release.history.exists or spec.take_ownership:
            reader = DriftReader(self._target, spec)
            self._drift = read_drift(release, reader)
            self._clashes = [] if spec.force else reader.clashes(wanted)
            self._takes_drift = spec.repairs_drift and reader.only_drift_conflicts(wanted, self._drift)
        if release.context.diff_mode:
            remember(*earlier_secrets(release.history.record.get("config"), release.source.values))
            before, after = self._definitions.sides()
            stored, others = self._drift.as_live(by_name(release.stored)), by_name(self._handover.others)
            stored = {name: raw for name, raw in stored.items() if name not in others}
            if spec.objects:
                remember(*earlier_secrets(stored, by_name(wanted), within=True))
            release.outcome["diff"] = diffs(spec.ref, before | stored, after | by_name(wanted))

    def _require_namespace(self) -> None:
        spec, context = self._spec, self._release.context
        is_brought = any((each.kind, each.name) == ("Namespace", spec.namespace) for each in self.crds)
        if spec.create_namespace or self._release.history.exists or is_brought:
            return
        try:
            if self._target.kube.find(kinds.NAMESPACES.path(name=spec.namespace)):
                return
        except KubeDenied:
            return
        problem = f"There is no namespace {spec.namespace} for release {spec.name}"
        if not context.check_mode:
            raise InputError(f"{problem}: set create_namespace to true, or correct the name.")
        context.warn(f"{problem}. Check mode assumes that an earlier task makes it.")

    def _judge_writes(self) -> Clearance:
        """Raise InputError if the upgrade would delete or overwrite what the task does not name."""
        release, spec, kube, wanted = self._release, self._spec, self._target.kube, self.rendered.manifests
        stored, before = by_name(release.stored), self._handover.own
        templated = [x for x in wanted if x.kind == CRD and not x.hooks and stored.get(name_of(x)) != x.raw]
        checks = Losses(kube, spec, Removals(self._action, spec.namespace, before, wanted)).checks()
        checks |= self._definitions.checks(templated)
        if self._clashes and not spec.force_conflicts:
            checks["live_objects"] = lambda: map(clash_finding, self._clashes)
        clearance = judge(release.context, [RUN_HELM, APPLY_DEFINITIONS, MEND], checks, spec.ignore, self._refusal)
        self._definitions.require_valid()
        if self._definitions.skipped:
            release.context.warn(self._definitions.skipped)
        return clearance

    def _judge_again(self, first: Clearance) -> Clearance:
        """What the chart renders may have changed with the definitions."""
        self._clashes = []
        second = self._judge_writes()
        return second if second.report.findings else first

    @property
    def _depends_on_definitions(self) -> bool:
        groups = {defined_by(each)[0] for each in self._coming}
        has_others = any(each.obj.kind != CRD for each in self._definitions.changes)
        return has_others or self.rendered.blind or any(each.group in groups for each in self.rendered.manifests)

    def _prepare(self, clearance: Clearance) -> None:
        """Make the writes that go before helm's."""
        release, context = self._release, self._release.context
        if self._definitions.changes:
            with self._target.defining:
                # Another release of the task may have changed the same ones meanwhile.
                now = self._definitions.again()
                with judge(context, [APPLY_DEFINITIONS], now.checks(), self._spec.ignore, self._refusal).sending():
                    context.progress(
                        f"{self._spec.name}: applying {join_names(x.obj.ref for x in self._definitions.changes)}"
                    )
                    release.outcome["changed"] = True
                    now.apply(context)
            self._definitions.changes = []
        with clearance.sending():
            for each in self._clashes:
                release.outcome["changed"] = True
                mend(self._target.kube, each, server_side=release.history.is_server_side)

    @property
    def _own_install(self) -> OwnInstall:
        spec, history = self._spec, self._release.history
        is_kept = history.is_server_side or not history.exists
        server_side = self._target.helm.major == 4 and (is_kept if spec.server_side is None else spec.server_side)
        force = server_side and (spec.force_conflicts or self._takes_drift)
        return OwnInstall(server_side, force, spec.take_ownership, strict=bool(spec.objects))

    def _gate(self, context: Context, ignore: list[Json], *, is_final: bool) -> None:
        release, spec, rendered, ref = self._release, self._spec, self.rendered, f"Release/{self._spec.ref}"
        size = whole_record_finding(record_of(rendered, release.source), ref)
        if size and size.severity == ERROR:
            enforce(context, {"record": lambda: [size]}, ignore, self._refusal)
        doubts = [replace(size, severity=WARNING, undecided=True)] if size else []
        if rendered.blind:
            message, remedy = "It was rendered with lookup finding nothing.", "A real run looks again."
            doubts.append(Finding("lookup_unchecked", WARNING, ref, message, remedy, undecided=True))
        options = GateOptions(
            spec.namespace,
            spec.name,
            has_manifests=True,
            ignore=ignore,
            require_verified=spec.require_verified and is_final,
            helm_version=self._target.helm.major,
            check_images=spec.check_images,
            own_install=self._own_install,
            quiet=(*_QUIET, *(["storage_unavailable"] if spec.objects else ())) if spec.wait else (),
        )
        observer, manifests = self._target.observer.another(context), [*self._coming, *rendered.manifests]
        try:
            release.outcome |= await_gate(
                context, observer, options, manifests, images=self._target.images, explain=lambda snapshot: doubts
            )
        except NodereadyError as error:
            cure = (
                "\nIf no helm is still running, clear_pending: true goes on." if release.history.is_unfinished else ""
            )
            cure += f"\n{self._definitions.skipped}" if self._left_to_helm else ""
            raise NodereadyError(f"{self._refusal} {error}{cure}", **error.result) from error
        is_excused = any(x["ignored"] for x in release.outcome["findings"]) or (
            spec.clear_pending and context.check_mode
        )
        if rendered.refusal and not is_excused and not self._coming:
            said = sentence(one_line(Redactor(rendered.manifests)(rendered.refusal)))
            raise InputError(f"Release {spec.name} was not {self._verb}, as helm's dry-run fails: {said}")

    def _run_helm(self) -> None:
        release, spec, manifests = self._release, self._spec, self.rendered.manifests
        context, own = release.context, self._own_install
        self._handover.record(self._target)
        installer = Installer(context, self._target, spec, release.history)
        undo = Undo(context, self._target, spec, release.history, manifests) if spec.atomic else None
        flags = [f"--description={release.description}", *(["--force-conflicts"] if own.force_conflicts else [])]
        flags += [] if self._definitions.skipped else ["--skip-crds"]
        try:
            lacks_address = any(each["code"] == "load_balancer_unavailable" for each in release.outcome["findings"])
            installer.install([*release.source.arguments(), *flags], manifests, lacks_address=lacks_address)
        except InstallFailed as error:
            if undo and (undone := undo.run(installer)):
                error.args = (f"{error}\n{undone}",)
            raise
        finally:
            release.read_again()
        # Helm 3 sends a custom resource only what has changed between two revisions.
        if self._drift.found and spec.repairs_drift and not own.server_side:
            repair(release, [each for each in read_drift(release).found if each.is_repairable])


def _muted(context: Context) -> Context:
    return replace(context, reporter=replace(context.reporter, warnings=[]))
