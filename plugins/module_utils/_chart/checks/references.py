"""Whether the Secrets and ConfigMaps that a pod needs, and their keys, are there when it starts. Pure."""

from __future__ import annotations

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.text import did_you_mean, join_names, sentence
from ..._core.values import JsonView
from ..._health.pod_faults import RESTART_GRACE
from ..chart import ChartObject, Stage
from ..context import ChartContext
from ..manifests import mapping_at
from ..pod_templates import PodTemplate
from ..references import SECRET, TOKEN_TYPE, Reference, Source, references_of
from .makers import Makers, in_time

CODES = {
    "reference_missing": """
        A pod needs a Secret or ConfigMap, or a key of one, that will not be there when it starts, so the kubelet holds
        it back. It is a warning where a hook, an operator or a custom resource of the chart may make it in time, and
        for an image pull secret, which a public image does without. If a live Certificate, ExternalSecret or
        SealedSecret is meant to make it, the gate waits 60 s.
    """,
}


@dataclass(frozen=True)
class Lack:
    """A reference that the kubelet will not be able to resolve, or may not."""

    reference: Reference
    user: ChartObject
    # What the object will hold when the pod starts.
    source: Source
    # Why it may turn out well all the same, as a sentence. With none, the pod is sure to be held back.
    hope: str = ""
    # What would make it, but only after helm has waited for the pod.
    late: ChartObject | None = None
    # Whether it exists now, and the upgrade deletes it.
    dropped: bool = False


class References:
    """Resolves pods' references against the cluster as it will be during the install."""

    def __init__(self, context: ChartContext, sources: Mapping[str, Source], templates: Sequence[PodTemplate]) -> None:
        self._context, self._sources = context, sources
        self._makers = Makers(context.chart, templates)
        # The objects that were needed and that the caller may not read.
        self.unread: set[str] = set()

    def lacks(self, user: ChartObject, spec: JsonView, stated: JsonView | None = None) -> list[Lack]:
        """Return what a pod with this spec will lack. `stated` is its spec before admission, if that may differ."""
        own = references_of(spec if stated is None else stated, user.namespace)
        added = [each for each in references_of(spec, user.namespace) if each not in own and each.route != "pull"]
        found = []
        for reference in (each for each in (*own, *added) if not each.optional):
            source = self._at_start(reference, user)
            if source.exists is None:
                self.unread.add(reference.ref)
            elif not source.has(reference):
                found.append(self._lack(reference, user, source, reference in added))
        return found

    def lacks_now(self, user: ChartObject, spec: JsonView) -> bool:
        """Return whether a pod with this spec is held back at present."""
        needed = (each for each in references_of(spec, user.namespace) if not each.optional and each.route != "pull")
        return any((live := self._live(each)).exists is not None and not live.has(each) for each in needed)

    def changed(self, user: ChartObject, spec: JsonView, routes: Sequence[str]) -> list[str]:
        """Name the objects that the pod uses by these routes, and to which the install gives other values."""
        used = (each for each in references_of(spec, user.namespace) if each.route in routes)
        return [each.ref for each in used if self._at_start(each, user).digests != self._live(each).digests]

    def _live(self, reference: Reference) -> Source:
        return self._sources.get(reference.ref, Source())

    def _at_start(self, reference: Reference, user: ChartObject) -> Source:
        """Return the object as it will be when `user` has been applied."""
        context, live = self._context, self._live(reference)
        own = context.chart.find(reference.kind, reference.name, reference.namespace, user)
        if self._dropped(reference, user) and not (own and own.stage is Stage.AFTER):
            return Source()
        if own is None or (not live.exists and self._unknown_account(own)):
            return live
        brought = Source.parse(own.manifest.raw)
        if own.is_hook:
            return brought
        if live.exists is None and not brought.has(reference):
            return live
        # A key that helm did not write stays, and so does one that it wrote as stringData.
        stored = context.stored_content(own)
        removed = {*mapping_at(stored, "data"), *mapping_at(stored, "binaryData")}
        kept = {key: digest for key, digest in live.digests.items() if key not in removed}
        return replace(brought, digests={**kept, **brought.digests}, binary=brought.binary | live.binary)

    def _dropped(self, reference: Reference, user: ChartObject) -> bool:
        live = self._live(reference)
        return (
            bool(live.exists) and user.stage is not Stage.BEFORE and self._context.drops(reference.ref, live.metadata)
        )

    def _unknown_account(self, secret: ChartObject) -> str:
        """Return the ServiceAccount that a token Secret is for, if that is not the chart's own. Otherwise ''."""
        name = str(mapping_at(secret.content, "metadata", "annotations").get("kubernetes.io/service-account.name", ""))
        known = name == "default" or self._context.chart.find("ServiceAccount", name, secret.namespace)
        return "" if known or secret.content.get("type") != TOKEN_TYPE else name

    def _lack(self, reference: Reference, user: ChartObject, source: Source, added: bool) -> Lack:
        lack = Lack(reference, user, source, dropped=self._dropped(reference, user))
        own = self._context.chart.find(reference.kind, reference.name, reference.namespace)
        if own and (account := self._unknown_account(own)):
            return replace(lack, hope=f"The chart's own stays only if ServiceAccount {account} exists.")
        if reference.route == "pull":
            return replace(lack, hope="An image that needs no credentials is pulled all the same.")
        if source.copied or (added and self._context.lacks_namespace(reference.namespace)):
            return replace(lack, hope="A controller may put it into the namespace once that exists.")
        makers = list(self._makers.of(reference, user, bool(source.exists)))
        if early := [each for each in makers if in_time(each, user)]:
            # A hook is a better guess than an operator that may write any Secret.
            likeliest = min(early, key=lambda each: (each.manifest.built_in, not each.is_hook))
            return replace(lack, hope=f"The chart's {likeliest.ref} may provide it.")
        late = own if own and not own.exists_for(user) and Source.parse(own.manifest.raw).has(reference) else None
        return replace(lack, late=late or next(iter(makers), None))


def reference_findings(lacks: Iterable[Lack]) -> Iterator[Finding]:
    """Yield one finding for each object that is missing or lacks keys, however many pods need it."""
    by_object: dict[str, list[Lack]] = defaultdict(list)
    for lack in lacks:
        by_object[lack.reference.ref].append(lack)
    for ref, alike in by_object.items():
        alike = [each for each in alike if not each.hope] or alike
        first, keys = alike[0], sorted({each.reference.key for each in alike} - {""})
        users = join_names(refs := tuple(each.user.ref for each in alike))
        if first.source.exists:
            hint = did_you_mean(keys[0], first.source.digests.keys() - keys)
            message = f"It has no key {join_names(keys, 5)}, which the pods of {users} need.{hint}"
        else:
            message = f"The pods of {users} need it, but it {_why_absent(first)}."
        if first.hope:
            remedy = f"If it does not: {_remedy(first, keys)}" if first.reference.route != "pull" else _PULL_REMEDY
            yield Finding("reference_missing", WARNING, ref, f"{message} {first.hope}", remedy, undecided=True)
        elif maker := first.source.maker:
            message += f" {maker} is meant to make it, and says: {sentence(first.source.maker_says or 'nothing yet')}"
            yield Finding(
                "reference_missing", ERROR, ref, message, f"See why {maker} does not.", RESTART_GRACE, subjects=refs
            )
        else:
            yield Finding("reference_missing", ERROR, ref, message, _remedy(first, keys), PERMANENT, subjects=refs)


_PULL_REMEDY = "Create it with `kubectl create secret docker-registry`, or take it out of imagePullSecrets."


def _why_absent(lack: Lack) -> str:
    if lack.dropped:
        return "will not exist: helm deletes it, as it is no longer among the release's own objects"
    if lack.late is None:
        return "will not exist" if lack.hope else "will not exist, and nothing in the chart makes it"
    if lack.late.install_order <= lack.user.install_order:
        return "is a hook that helm has deleted by then"
    maker = "it" if lack.late.ref == lack.reference.ref else f"{lack.late.ref}, which may make it,"
    return f"does not exist yet: helm applies {maker} only after it has waited for those pods"


def _remedy(lack: Lack, keys: Sequence[str]) -> str:
    reference, late = lack.reference, lack.late
    if lack.dropped:
        return "Keep it among the chart's ordinary objects, or annotate it with helm.sh/resource-policy=keep."
    if late and late.install_order <= lack.user.install_order:
        return "Take hook-succeeded out of its helm.sh/hook-delete-policy."
    if late:
        order = "with a lower helm.sh/hook-weight" if lack.user.is_hook else "for pre-install and pre-upgrade"
        return f"Make {late.ref} a hook {order}."
    kubectl, is_secret = ["kubectl", "-n", reference.namespace], reference.kind == SECRET
    if lack.source.exists:
        patch = json.dumps({"stringData" if is_secret else "data": dict.fromkeys(keys, "VALUE")})
        command = [*kubectl, "patch", reference.kind.lower(), reference.name, "-p", patch]
        return f"Correct the key in the chart's values, or add it: `{shlex.join(command)}`"
    create = ["secret", "generic"] if is_secret else ["configmap"]
    command = [*kubectl, "create", *create, reference.name, *(f"--from-literal={key}=VALUE" for key in keys)]
    return f"Correct the name in the chart's values, or create it first: `{shlex.join(command)}`"
