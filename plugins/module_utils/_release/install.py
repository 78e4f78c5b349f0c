"""Runs helm's install, upgrade or uninstall under the watch, and cleans up after a failure."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import uuid4

from .._chart.checks.progress import Progress, has_yet_to_start
from .._chart.manifests import Manifest
from .._chart.observe.history import History
from .._chart.observe.listed import LISTED_LABEL
from .._core.context import Context
from .._core.errors import NodereadyError, ServiceError, WaitTimeout
from .._core.interrupts import UNDO_SECONDS
from .._core.report import Report
from .._core.values import Json
from .._core.writes import Write, as_named
from .._core.yaml_writer import dump
from .._helm.record import as_failed, with_manifest
from .._helm.spec import ReleaseSpec
from .._kube import kinds
from .._kube.client import KubeClient
from .._kube.errors import KubeConflict, KubeDenied
from .render import applied, render_flags
from .target import Target
from .watch import PermanentFailure, Watch

# Helm's own timeout lies beyond the task's, so that the task ends the wait and names the cause.
_HELM_MARGIN_SECONDS = 60
# From 4.1.1, helm's own wait fails these at a pod's first back-off, or once one has had no node for 15 s.
_FAILED_EARLY = ("Pod", "ReplicaSet", "StatefulSet")
# Stored format: the label by which a run knows the revision that it has made from one of another run.
RUN_LABEL = "nodeready.aws/run"
EDIT_RECORD = Write(
    ("PATCH secrets",),
    "A run of helm that is stopped; `clear_pending`; `atomic`; `list_name`; an object that is now another release's",
    "Helm's record of one revision is marked as failed, gets or loses a list's label, or loses what must stay.",
)


class InstallFailed(NodereadyError):
    """Helm has run, and the release did not become ready."""


class _HelmFailed(Exception):
    """Holds helm's own error."""


def edit_record(kube: KubeClient, history: History, patch: Json) -> None:
    """Patch the Secret of the newest revision."""
    metadata = history.secret["metadata"]
    with as_named(EDIT_RECORD).sending():
        kube.patch(kinds.SECRETS.path(metadata["namespace"], metadata["name"]), patch)


def drop_from_record(kube: KubeClient, history: History, objects: Collection[Manifest]) -> None:
    """Take objects out of a revision, so that helm leaves them alone."""
    own = (each.raw for each in history.manifests if not each.hooks and each not in objects)
    edit_record(kube, history, with_manifest(history.secret, "".join(f"---\n{dump(each).decode()}" for each in own)))


def mark_failed(kube: KubeClient, history: History, description: str) -> None:
    """Mark the newest revision as failed, as helm does when it is stopped. Its objects and its values stay."""
    edit_record(kube, history, as_failed(history.secret, description))


class Installer:
    """Takes one release through a run of helm. It raises with the evidence, and never leaves the release pending."""

    def __init__(self, context: Context, target: Target, spec: ReleaseSpec, before: History) -> None:
        self._context, self._target, self._spec, self._before = context, target, spec, before
        self._run_id = uuid4().hex

    def has_made(self, history: History) -> bool:
        """Return whether the newest revision is that of this run's `install`. A later one inherits its label."""
        return history.revision == self._before.revision + 1 and history.labels.get(RUN_LABEL) == self._run_id

    def install(self, arguments: Sequence[str], manifests: Sequence[Manifest], *, lacks_address: bool) -> None:
        """Install or upgrade. `lacks_address` says that a load balancer may get none, which Helm 3's wait demands."""
        spec, is_helm4 = self._spec, self._target.helm.major == 4
        # Helm waits for hooks in any case.
        watched = [each for each in manifests if spec.wait or each.hooks]
        watch = self._watch(watched, "upgrade" if self._before.exists else "install")
        is_legacy = is_helm4 and not lacks_address and any(x.kind in _FAILED_EARLY and not x.hooks for x in manifests)
        flags = [*_stated_flags(spec, is_helm4=is_helm4), "--reset-values", f"--labels={RUN_LABEL}={self._run_id}"]
        if spec.listed or (self._before.exists and LISTED_LABEL in self._before.labels):
            flags.append(f"--labels={LISTED_LABEL}={spec.listed or 'null'}")
        # For plain objects the watch alone waits. Helm would wait for a claim whose pod is yet to come.
        flags += ["--wait=legacy" if is_legacy else "--wait"] if spec.wait and not spec.objects else []
        # Helm 4 would apply its own idea of the namespace over one that exists.
        flags += ["--create-namespace"] if spec.create_namespace and self._lacks_namespace() else []
        ended = False
        try:
            with self._closing(self.has_made):
                self._run(["upgrade", "--install", *arguments, *flags], watch)
                ended, for_all = True, is_legacy or bool(spec.objects)
                if spec.wait:
                    watch.wait_for(_is_workload if for_all else has_yet_to_start, custom_resources=for_all)
            return
        except _HelmFailed as error:
            lead = f"Helm failed to install release {spec.name}: {watch.said(str(error))}"
            report = watch.report(str(error))
        except (PermanentFailure, WaitTimeout) as cause:
            end = (
                "although helm did not wait for it. Its revision is marked as failed"
                if ended
                else "so helm was stopped"
            )
            lead, report = self._unready(watch, cause, end)
        raise InstallFailed("\n".join(filter(None, [lead, report.explain()])), findings=report.findings_result())

    def _unready(self, watch: Watch, cause: Exception, end: str) -> tuple[str, Report]:
        is_late = isinstance(cause, WaitTimeout)
        waited, report = watch.timeout_report() if is_late else ("", watch.report())
        state = f"was not ready after {self._context.deadline.seconds:.0f} s" if is_late else "will not become ready"
        return f"Release {self._spec.name} {state}, {end}.{waited}", report

    @contextmanager
    def watching(self, manifests: Sequence[Manifest]) -> Iterator[None]:
        """After a block that writes without helm, wait until the release is ready. Raise with the evidence."""
        watch = self._watch([each for each in manifests if not each.hooks], "upgrade")
        yield
        try:
            if self._spec.wait:
                watch.wait_for(_is_workload)
        except (PermanentFailure, WaitTimeout) as cause:
            lead, report = self._unready(watch, cause, "although it was repaired")
            message = "\n".join(filter(None, [lead, report.explain()]))
            raise NodereadyError(message, findings=report.findings_result()) from None

    def _lacks_namespace(self) -> bool:
        kube, name = self._target.kube, self._spec.namespace
        with suppress(KubeDenied):
            return kube.find(kinds.NAMESPACES.path(name=name)) is None
        with suppress(KubeDenied, KubeConflict):
            return bool(kube.dry_run("POST", kinds.NAMESPACES.path(), {"metadata": {"name": name}}))
        return False

    def uninstall(self, *, keep_history: bool) -> None:
        """Uninstall, and wait until the objects are gone."""
        spec, watch = self._spec, self._watch(applied(self._spec, self._before.manifests), "delete")
        flags = {"--wait": spec.wait, "--keep-history": keep_history, "--no-hooks": spec.disable_hook}
        command = ["uninstall", spec.name, f"--namespace={spec.namespace}", *(x for x, is_on in flags.items() if is_on)]
        waited = None
        try:
            with self._closing(lambda history: history.status == "uninstalling"):
                self._run(command, watch)
            return
        except _HelmFailed as error:
            lead = f"Helm failed to uninstall release {spec.name}: {watch.said(str(error))}"
            report = watch.report(str(error))
        except PermanentFailure:
            lead, report = f"Release {spec.name} was not uninstalled, as a hook fails.", watch.report()
        except WaitTimeout:
            waited, report = watch.timeout_report()
            lead = f"Release {spec.name} was not gone after {self._context.deadline.seconds:.0f} s.{waited}"
        is_hook = not report.ready and (waited is None or not watch.report().ready)
        way_out = "To do without its hooks, uninstall it with disable_hook: true." if is_hook else ""
        raise NodereadyError(
            "\n".join(filter(None, [lead, report.explain(), way_out])), findings=report.findings_result()
        )

    def _watch(self, manifests: Sequence[Manifest], operation: str) -> Watch:
        context = self._context
        kube = self._target.kube.until(context.deadline)
        return Watch(context, kube, self._target.observer.another(context), self._spec, manifests, operation)

    def _run(self, command: Sequence[str], watch: Watch) -> None:
        deadline = self._context.deadline
        timeout = f"--timeout={int(deadline.remaining) + _HELM_MARGIN_SECONDS}s"
        outcome = self._target.helm.run([*command, timeout], deadline, watch.meanwhile)
        if outcome.status:
            raise _HelmFailed(outcome.error)

    @contextmanager
    def _closing(self, is_ours: Callable[[History], bool]) -> Iterator[None]:
        """Whatever ends the block early, this run's revision is not proven, even if helm has called it deployed."""
        with self._context.deadline.interrupts.undo_block():
            try:
                yield
            except BaseException:
                self._close(is_ours)
                raise

    def _close(self, is_ours: Callable[[History], bool]) -> None:
        kube = self._target.kube.until(self._context.deadline.for_undoing(UNDO_SECONDS / 3))
        try:
            history = History.read(kube, self._spec.namespace, self._spec.name)
            if is_ours(history) and (history.is_unfinished or history.status == "deployed"):
                mark_failed(kube, history, "Stopped by nodeready.aws")
        except ServiceError as error:
            self._context.warn(f"The last revision of release {self._spec.name} could not be marked as failed. {error}")

    def roll_back(self, good: History) -> None:
        """Roll back. Helm does not wait, as it records nothing if it is stopped during a rollback."""
        spec, watch = self._spec, self._watch(good.manifests, "rollback")
        command = ["rollback", spec.name, str(good.revision), f"--namespace={spec.namespace}"]
        command += ["--no-hooks"] if spec.disable_hook else []
        try:
            with self._closing(lambda history: history.status == "pending-rollback"):
                self._run(command, watch)
            watch.wait_for(_is_workload)
            return
        except _HelmFailed as error:
            lead, report = f"Helm failed: {watch.said(str(error))}", watch.report(str(error))
        except (PermanentFailure, WaitTimeout):
            waited, report = watch.timeout_report()
            lead = f"That revision is not ready either.{waited}"
        raise NodereadyError("\n".join(filter(None, [lead, report.explain()])))


def _stated_flags(spec: ReleaseSpec, *, is_helm4: bool) -> list[str]:
    """Return the flags of an upgrade that only pass on the task's options."""
    flags = {
        "--no-hooks": spec.disable_hook,
        "--force-replace" if is_helm4 else "--force": spec.force,
        f"--server-side={str(spec.server_side).lower()}": is_helm4 and spec.server_side is not None,
        f"--history-max={spec.history_max}": spec.history_max is not None,
    }
    return [*render_flags(spec), *(flag for flag, is_on in flags.items() if is_on)]


def _is_workload(progress: Progress) -> bool:
    is_paused = (progress.live or {}).get("spec", {}).get("paused")
    return not progress.obj.is_hook and progress.obj.kind != "PersistentVolumeClaim" and not is_paused
