"""Looks for the data, and the objects of others, that a run of helm would delete."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from .._chart.chart import CRD
from .._chart.manifests import Manifest, list_at, mapping_at
from .._core.checks import Checks
from .._core.errors import NodereadyError, ServiceError
from .._core.findings import ERROR, PERMANENT, Finding
from .._core.text import counted, join_names
from .._core.values import JsonView
from .._core.writes import Write
from .._helm.spec import ReleaseSpec
from .._kube import kinds
from .._kube.client import KubeClient
from .._kube.errors import KubeDenied
from .._kube.records import helm_release
from .cascade import Cascade, KeySet, Live, has_keep_mark, key_of
from .live_objects import LiveObjects
from .removals import Removals

CODES = {
    "volume_deleted": """
        An upgrade or an uninstall would delete a claim that has a volume, a PersistentVolume or a snapshot, and so its
        data: directly, with its owner, namespace or definition, as a hook, or by scaling a StatefulSet down. After an
        upgrade this is often a misspelt key in the values. To keep a claim of the chart, annotate it with
        `helm.sh/resource-policy=keep`. To lose it, ignore this code with the claim as the `object`.
    """,
    "uninstall_deletes_objects": """
        An upgrade or an uninstall would delete a Namespace or a CustomResourceDefinition, and with it objects that the
        release did not bring. Delete or move those first, or ignore this code.
    """,
}
LOSSES = {"volume_deleted": "claims, volumes and snapshots", "uninstall_deletes_objects": "the objects of others"}
RUN_HELM = Write(
    ("helm upgrade", "helm uninstall"),
    "`eks_release`",
    "The objects that the chart no longer has go, and hooks are made anew. With `state: absent` all its objects go.",
    LOSSES,
)
UNDO_HELM = Write(
    ("helm rollback", "helm uninstall"),
    "`atomic`",
    "Only what this run made goes. An object that it took over stays, and a revision of another run is left alone.",
    LOSSES,
)
_CLAIM = "PersistentVolumeClaim"
# Kubernetes and common controllers put these in every namespace, or keep only passing state in them.
_AUTOMATIC_KINDS = ("Endpoints", "EndpointSlice", "Lease")
_AUTOMATIC = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"), ("ConfigMap", "istio-ca-root-cert")}


class Losses:
    """Follows the deletions of one run of helm through the cluster. Data for which `is_new` holds is no loss."""

    def __init__(
        self,
        kube: KubeClient,
        spec: ReleaseSpec,
        removals: Removals,
        is_new: Callable[[Live], bool] = lambda live: False,
    ) -> None:
        self._objects, self._spec, self._removals, self._is_new = LiveObjects(kube), spec, removals, is_new
        dropped, hooks = removals.dropped, removals.hooks
        self._leaving = [*dropped, *hooks]
        self._dropped, self._hooks = self._keys(dropped), self._keys(hooks)
        self._listed = self._keys([*removals.before, *removals.after])
        self._cause = "Uninstalling" if removals.operation == "delete" else f"The {removals.operation}"
        # The claims that go although their volumes stay.
        self.released: list[str] = []

    def checks(self) -> Checks:
        """Return the checks, of which there are none if nothing is deleted."""
        if not self._leaving and not self._removals.scaled_down:
            return {}
        return {
            "volumes": partial(self._answered, self._data),
            "custom_resources": partial(self._answered, self._objects_of_others),
        }

    def _answered(self, check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
        """A denied check is skipped. One that a failing cluster leaves unanswered is not: helm may get through."""
        try:
            yield from check()
        except KubeDenied:
            raise
        except ServiceError as error:
            raise NodereadyError(f"What release {self._spec.name} would delete could not be read. {error}") from error

    def _keys(self, manifests: Iterable[Manifest]) -> KeySet:
        return KeySet(key_of(each, self._spec.namespace) for each in manifests)

    def _is_deleted(self, live: Live) -> bool:
        is_kept = self._removals.operation != "delete" and has_keep_mark(live.metadata)
        return live in self._hooks or (live in self._dropped and not is_kept)

    def _is_listed(self, live: Live) -> bool:
        labels = mapping_at(live.metadata, "labels")
        is_record = (live.key[2], labels.get("owner"), labels.get("name")) == (
            self._spec.namespace,
            "helm",
            self._spec.name,
        )
        return live in self._listed or helm_release(live.metadata) == self._spec.ref or is_record

    def _going(self, kind: str) -> list[Live]:
        found = (self._objects.find(key_of(each, "")) for each in self._leaving if each.built_in and each.kind == kind)
        return [each for each in found if each and self._is_deleted(each)]

    @cached_property
    def _cascade(self) -> Cascade:
        specs = (each.raw["spec"] for each in self._going(CRD))
        return Cascade(
            self._is_deleted,
            self._is_listed,
            self._objects.owner,
            frozenset(each.key[3] for each in self._going("Namespace")),
            frozenset((each["group"], each["names"]["kind"]) for each in specs),
        )

    def _data(self) -> Iterator[Finding]:
        """What a chart itself lists is refused even if it cannot be read."""
        try:
            yield from self._volumes()
        except KubeDenied:
            for each in (each for each in self._removals.dropped if each.kind == _CLAIM):
                yield self._lost("/".join(key_of(each, self._spec.namespace)[1:]), "it, and any volume that it has")
            raise

    def _volumes(self) -> Iterator[Finding]:
        cascade, namespaces = self._cascade, self._namespaces()
        for claim in (each for place in namespaces for each in self._objects.of_kind(kinds.CLAIMS, place, whole=True)):
            volume = claim.raw["spec"].get("volumeName")
            if volume and not self._is_scratch(claim) and (cascade.goes(claim) or self._is_scaled_away(claim)):
                yield from self._of_claim(claim, volume)
        for volume in self._going("PersistentVolume"):
            if volume.raw["spec"].get("persistentVolumeReclaimPolicy") == "Delete" and not self._is_new(volume):
                yield self._lost(volume.ref, "it with its data")
        # A caller who may not list a kind is denied even if the cluster does not serve it.
        for place in namespaces if self._objects.serves(kinds.SNAPSHOTS) else ():
            for snapshot in self._objects.of_kind(kinds.SNAPSHOTS, place):
                if cascade.goes(snapshot) and not self._is_new(snapshot):
                    yield self._lost(snapshot.ref, "this snapshot")

    def _namespaces(self) -> Collection[str]:
        """Return where data can go, with '' for everywhere. A definition's objects can be anywhere."""
        if self._cascade.kinds:
            return [""]
        changed = (*self._leaving, *(each for each, _first in self._removals.scaled_down))
        return sorted({*self._cascade.namespaces, *(key_of(each, self._spec.namespace)[2] for each in changed)})

    def _is_scratch(self, claim: Live) -> bool:
        """The claim of an ephemeral volume belongs to its pod."""
        owners = claim.metadata.get("ownerReferences") or ()
        return self._is_new(claim) or any(each["kind"] == "Pod" for each in owners)

    def _is_scaled_away(self, claim: Live) -> bool:
        stem, _dash, ordinal = claim.metadata["name"].rpartition("-")
        for manifest, first in self._removals.scaled_down if ordinal.isdecimal() else ():
            key = key_of(manifest, self._spec.namespace)
            templates = list_at(mapping_at(manifest.raw, "spec"), "volumeClaimTemplates", dict)
            stems = {f"{mapping_at(each, 'metadata').get('name')}-{manifest.name}" for each in templates}
            if key[2] == claim.key[2] and stem in stems and (live := self._objects.find(key)):
                start = mapping_at(live.raw, "spec", "ordinals").get("start") or 0
                return first <= int(ordinal) < start + live.raw["spec"]["replicas"]
        return False

    def _of_claim(self, claim: Live, name: str) -> Iterator[Finding]:
        spec: JsonView = {}
        with suppress(KubeDenied):
            spec = (
                mapping_at(volume.raw, "spec")
                if (volume := self._objects.find(("", "PersistentVolume", "", name)))
                else {}
            )
        known_as = mapping_at(spec, "csi").get("volumeHandle") or name
        if spec.get("persistentVolumeReclaimPolicy") != "Retain":
            yield self._lost(claim.ref, f"it, and its volume {known_as} with all its data", claim)
        elif self._removals.operation != "delete":
            yield self._lost(claim.ref, f"it. Its volume {known_as} is retained, but no pod would have it", claim)
        else:
            self.released.append(f"{known_as} (claim {'/'.join(claim.key[2:])})")

    def _lost(self, ref: str, what: str, claim: Live | None = None) -> Finding:
        remedy = "Check the values for a key that is misspelt or missing."
        if self._removals.operation == "delete":
            remedy = "To keep the data, set its volume's reclaim policy to Retain."
        elif claim and claim in self._dropped:
            namespace, name = claim.key[2:]
            remedy += f" To keep it unused: `kubectl -n {namespace} annotate pvc {name} helm.sh/resource-policy=keep`."
        remedy += f" To let it go, ignore volume_deleted for {ref}."
        return Finding("volume_deleted", ERROR, ref, f"{self._cause} would delete {what}.", remedy, PERMANENT)

    def _objects_of_others(self) -> Iterator[Finding]:
        for definition in self._going(CRD):
            spec = definition.raw["spec"]
            version = min(spec["versions"], key=lambda each: (not each["served"], not each["storage"]))["name"]
            yield from self._others_in(definition, "crd", self._objects.of_kind(kinds.custom_kind(spec, version)))
        for namespace in self._going("Namespace"):
            yield from self._others_in(namespace, "namespace", self._objects.in_namespace(namespace.key[3]))

    def _others_in(self, holder: Live, noun: str, objects: Iterable[Live]) -> Iterator[Finding]:
        def is_others(each: Live) -> bool:
            is_automatic = each.kind in _AUTOMATIC_KINDS or (each.kind, each.key[3]) in _AUTOMATIC
            # A claim is data, whoever's it is.
            return not is_automatic and each.kind != _CLAIM and not self._cascade.is_own(each)

        if others := [each.ref for each in objects if is_others(each)]:
            which = f"{counted(len(others), 'object')} of others: {join_names(others)}"
            message = f"{self._cause} would delete it, and so {which}."
            remedy = "Delete or move those first, if they are no longer needed."
            if self._removals.operation != "delete" and holder in self._dropped:
                remedy = f"To keep it: kubectl annotate {noun} {holder.key[3]} helm.sh/resource-policy=keep"
            yield Finding("uninstall_deletes_objects", ERROR, holder.ref, message, remedy, PERMANENT)
