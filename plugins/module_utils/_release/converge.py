"""One release, from what helm has stored to the task's result."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .._chart.manifests import Manifest
from .._chart.observe.history import History
from .._chart.observe.listed import LISTED_LABEL
from .._core.context import Context
from .._core.errors import InputError, NodereadyError
from .._core.values import Json
from .._helm.spec import ReleaseSpec
from .._kube.errors import KubeDenied
from .install import edit_record, mark_failed
from .release import Release
from .target import Target
from .uninstall import uninstall
from .upgrade import Upgrade
from .upkeep import keep_up


class ReleaseConvergence:
    """Takes one release to its wanted state. The constructor reads and fetches, and only `apply` writes."""

    def __init__(self, context: Context, target: Target, spec: ReleaseSpec) -> None:
        self.spec = spec
        self.release = Release(context, target, spec, History.read(target.kube, spec.namespace, spec.name))
        self.is_current = spec.present and self.release.is_current
        self._foreseen: Upgrade | None = None
        if spec.present and not self.is_current:
            self.release.source.fetch()

    def foresee(self) -> Sequence[Manifest]:
        """Return the objects that it will have, as far as they can be rendered before any other release has changed."""
        if not self.spec.present:
            return ()
        if self.is_current:
            return [*self.release.stored_crds, *self.release.stored]
        with suppress(InputError):
            self._foreseen = Upgrade(self.release)
            return [*self._foreseen.crds, *self._foreseen.rendered.manifests]
        return ()

    def apply(self, *, follows_changes: bool = False) -> Json:
        """Converge it and return the result, which a failure carries too.

        With `follows_changes`, what it depends on has changed or, in check mode, would have.
        """
        release = self.release
        if self.spec.wait_timeout is not None:
            release.context = replace(release.context, deadline=release.context.deadline.within(self.spec.wait_timeout))
        try:
            if not self.spec.present:
                uninstall(release)
            elif self.is_current:
                self._keep_up()
            elif follows_changes and release.context.check_mode:
                self._predict()
            else:
                self._upgrade(None if follows_changes else self._foreseen)
        except NodereadyError as error:
            raise NodereadyError(
                str(error), **{**release.result(), "ready": False, "verified": False, **error.result}
            ) from error
        return release.result()

    def _keep_up(self) -> None:
        release, listed = self.release, self.spec.listed
        if release.history.labels.get(LISTED_LABEL, "") != listed and not release.context.check_mode:
            with suppress(KubeDenied):  # Its next revision has it right.
                edit_record(
                    release.target.kube, release.history, {"metadata": {"labels": {LISTED_LABEL: listed or None}}}
                )
        keep_up(release)

    def _predict(self) -> None:
        release, why = self.release, "It cannot be judged before the changes that go before it."
        try:
            upgrade = self._foreseen or Upgrade(release)
        except InputError as error:
            if not release.source.reads_the_cluster:
                raise
            action = "upgrade" if release.history.exists else "install"
            release.outcome.update(changed=True, action=action, msg=f"{why} {error}")
            release.context.warn(f"What would change in release {self.spec.name} is not known. {error}")
            return
        if upgrade.is_needless:
            self._keep_up()
        else:
            upgrade.predict()
            release.outcome["msg"] = why
            release.context.warn(f"Release {self.spec.name} was not gated, as other changes go before it.")

    def _upgrade(self, foreseen: Upgrade | None) -> None:
        release, spec, ignore = self.release, self.spec, list(self.spec.ignore)
        history = release.history
        if spec.clear_pending and history.is_unfinished:
            release.context.warn(
                f"Revision {history.revision} of release {spec.name} is {history.status}, and is marked as failed."
            )
            if release.context.check_mode:
                ignore.append({"code": "helm_release_stuck"})
            else:
                mark_failed(release.target.kube, history, "Cleared by nodeready.aws")
                release.read_again()
                foreseen = None
        upgrade = foreseen or Upgrade(release)
        if upgrade.is_needless:
            self._keep_up()
        else:
            upgrade.apply(ignore)
