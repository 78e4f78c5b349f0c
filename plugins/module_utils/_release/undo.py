"""What `atomic` does after a failed install or upgrade. It removes only what that run has made."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .._chart.manifests import Manifest
from .._chart.observe.history import History
from .._core.context import Context
from .._core.errors import NodereadyError
from .._core.parallel import parallel_map
from .._core.text import join_names
from .._core.writes import judge
from .._helm.record import latest
from .._helm.spec import ReleaseSpec
from .._kube import kinds
from .._kube.errors import KubeDenied
from .._kube.records import helm_release
from .cascade import Key, Live, key_of
from .install import Installer, drop_from_record
from .live_objects import LiveObjects
from .losses import UNDO_HELM, Losses
from .removals import Removals
from .target import Target

_UNDO_SECONDS = 300.0


class Undo:
    """Notes what exists before helm runs, and afterwards rolls the release back, or uninstalls a first install."""

    def __init__(
        self, context: Context, target: Target, spec: ReleaseSpec, before: History, wanted: Sequence[Manifest]
    ) -> None:
        self._context, self._target, self._spec, self._before = context, target, spec, before
        good = latest(each for each in before.revisions if each.status in ("deployed", "superseded"))
        self._good = (
            History.read(target.kube, spec.namespace, spec.name, lambda revisions: good)
            if good and before.exists
            else History()
        )
        objects, keys = LiveObjects(target.kube), [self._key(each) for each in self._removals(wanted).dropped]
        self._taken_over = {key for key, live in zip(keys, parallel_map(objects.find, keys), strict=True) if live}
        self._old_claims: set[str] | None = None
        with suppress(KubeDenied):
            places = {spec.namespace, *(self._key(each)[2] for each in wanted)}
            self._old_claims = {
                each.metadata["uid"] for place in places for each in objects.of_kind(kinds.CLAIMS, place)
            }

    def run(self, installer: Installer) -> str:
        """Undo what `installer` has done, and return sentences on how that went."""
        spec, before = self._spec, self._before
        context = replace(self._context, deadline=self._context.deadline.anew(_UNDO_SECONDS))
        kube = self._target.kube.until(context.deadline)
        done = f"rolled back to revision {self._good.revision}" if before.exists else "uninstalled"
        try:
            failed = History.read(kube, spec.namespace, spec.name)
            if not installer.has_made(failed):
                return (
                    ""
                    if failed.revision == before.revision
                    else "Nothing was undone, as another run has made the last revision."
                )
            if before.exists and not self._good.exists:
                return "It was not rolled back, as no earlier revision had worked."
            context.progress(f"{spec.name}: being {done}")
            staying = [each for each in failed.manifests if not each.hooks and self._key(each) in self._taken_over]
            if staying:
                drop_from_record(kube, failed, staying)
            self._undo(context, History.read(kube, spec.namespace, spec.name) if staying else failed)
        except NodereadyError as error:
            return f"It could not be {done}. {error}"
        names = join_names((f"{each.kind}/{each.name}" for each in staying), 10)
        return f"It was {done}." + (f" What was there before stays: {names}." if staying else "")

    def _undo(self, context: Context, failed: History) -> None:
        kube, removals = self._target.kube.until(context.deadline), self._removals(failed.manifests)
        checks = Losses(kube, self._spec, removals, self._is_new).checks()
        clearance = judge(
            context, [UNDO_HELM], checks, self._spec.ignore, "That would delete what this run did not make."
        )
        undoing = Installer(context, self._target, self._spec, failed)
        with clearance.sending():
            if self._before.exists:
                undoing.roll_back(self._good)
            else:
                undoing.uninstall(keep_history=bool(self._before.revisions))

    def _removals(self, failed: Sequence[Manifest]) -> Removals:
        operation = "rollback" if self._before.exists else "delete"
        return Removals(operation, self._spec.namespace, failed, self._good.manifests)

    def _key(self, manifest: Manifest) -> Key:
        return key_of(manifest, self._spec.namespace)

    def _is_new(self, live: Live) -> bool:
        if live.kind == "PersistentVolumeClaim":
            return self._old_claims is not None and live.metadata["uid"] not in self._old_claims
        # What the failed revision still lists was not there before.
        return helm_release(live.metadata) == self._spec.ref
