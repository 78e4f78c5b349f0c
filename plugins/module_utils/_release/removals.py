"""What one run of helm deletes by itself, from the manifests before and after it. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._chart.chart import CRD
from .._chart.manifests import Manifest, mapping_at
from .cascade import Key, has_keep_mark, key_of

_DELETING_POLICIES = {"before-hook-creation", "hook-succeeded"}


@dataclass(frozen=True)
class Removals:
    """Holds the objects that helm deletes in one install, upgrade, rollback or delete."""

    operation: str
    namespace: str
    before: Sequence[Manifest]
    after: Sequence[Manifest]

    @property
    def dropped(self) -> list[Manifest]:
        """The objects that leave the release, also those that move to crds/ or to a hook.

        An uninstall looks for the mark that keeps one in its own record. Other operations look on the live object.
        """
        staying = {self._key(each) for each in self.after if not each.hooks and not each.from_crds}
        leaving = (each for each in self.before if not each.hooks and self._key(each) not in staying)
        return [each for each in leaving if not (self.operation == "delete" and has_keep_mark(each.metadata))]

    @property
    def hooks(self) -> list[Manifest]:
        """The hooks that helm deletes in order to make them anew, or once they have run. It spares definitions."""
        events = {f"pre-{self.operation}", f"post-{self.operation}"}
        listed = self.before if self.operation == "delete" else self.after
        return [
            each
            for each in listed
            if each.hooks & events and each.delete_policies & _DELETING_POLICIES and each.kind != CRD
        ]

    @property
    def scaled_down(self) -> list[tuple[Manifest, int]]:
        """Each StatefulSet that deletes the claims of pods which it no longer has, with its first ordinal past them."""
        stated = {self._key(each) for each in self.before if "replicas" in mapping_at(each.raw, "spec")}
        found = []
        for each in (each for each in self.after if (each.group, each.kind) == ("apps", "StatefulSet")):
            spec = mapping_at(each.raw, "spec")
            # A count that the chart no longer states goes back to 1.
            replicas = spec.get("replicas", 1 if self._key(each) in stated else None)
            policy = mapping_at(spec, "persistentVolumeClaimRetentionPolicy").get("whenScaled")
            if policy == "Delete" and isinstance(replicas, int):
                found.append((each, (mapping_at(spec, "ordinals").get("start") or 0) + replicas))
        return found

    def _key(self, manifest: Manifest) -> Key:
        group, kind, namespace, name = key_of(manifest, self.namespace)
        # Helm passes over a namespace that a chart states for these.
        return group, kind, "" if kind in (CRD, "Namespace", "PersistentVolume") else namespace, name
