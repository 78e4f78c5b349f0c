"""Which releases of a list wait for which, beyond their `needs`. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._chart.chart import CRD, ChartObject, defined_by
from .._chart.checks.own_admission import webhooks_of
from .._chart.manifests import mapping_at
from .._chart.pod_templates import WORKLOAD_KINDS
from .._kube.webhooks import MUTATING, VALIDATING, Match, Request, Webhook
from .cascade import Key


@dataclass(frozen=True)
class Member:
    """Holds one release of a list, with its objects."""

    ref: str
    needs: Sequence[str]
    objects: Sequence[ChartObject] = field(repr=False)
    # The namespace that it makes if that is missing, or ''.
    creates: str = ""
    # The objects of its last revision, and those that it would take from another release.
    has: frozenset[Key] = frozenset()
    takes: frozenset[Key] = frozenset()

    @cached_property
    def webhooks(self) -> list[Webhook]:
        """Those that refuse a write until their backend runs."""
        configurations = (obj for obj in self.objects if obj.kind in (MUTATING, VALIDATING))
        return [webhook for obj in configurations for webhook in webhooks_of(obj) if webhook.fail_closed]

    @cached_property
    def plurals(self) -> dict[tuple[str, str], str]:
        """The kinds that it defines, each with its name in a request."""
        definitions = (obj.manifest for obj in self.objects if obj.kind == CRD)
        return {defined_by(each): str(mapping_at(each.raw, "spec", "names").get("plural")) for each in definitions}

    @cached_property
    def namespaces(self) -> set[str]:
        """Those that it makes."""
        return {self.creates, *(obj.name for obj in self.objects if obj.kind == "Namespace")} - {""}


@dataclass(frozen=True)
class Waits:
    """Holds the releases that one cannot do without, and those whose webhooks it would meet."""

    uses: tuple[str, ...] = ()
    meets: tuple[str, ...] = ()


def implied_waits(members: Sequence[Member]) -> dict[str, Waits]:
    """Return the waits of each. Where two would wait for each other, `needs` decides, and then the list's order."""
    edges = {each.ref: set(each.needs) for each in members}
    plurals = {kind: plural for each in members for kind, plural in each.plurals.items()}
    found = {each.ref: Waits() for each in members}
    # The last release yields first.
    pairs = [(one, other) for one in reversed(members) for other in members if other is not one]
    for name, holds in (("uses", _uses), ("meets", _meets)):
        for one, other in pairs:
            if holds(one, other, plurals) and not _reaches(edges, other.ref, one.ref):
                edges[one.ref].add(other.ref)
                found[one.ref] = replace(found[one.ref], **{name: (*getattr(found[one.ref], name), other.ref)})
    return found


def _uses(one: Member, other: Member, _plurals: Mapping[tuple[str, str], str]) -> bool:
    kinds, namespaces = other.plurals.keys() - one.plurals.keys(), other.namespaces - one.namespaces
    # What is to be handed over must be the other's before this one lets go of it.
    return bool(one.has & other.takes) or any(
        (obj.manifest.group, obj.kind) in kinds or obj.namespace in namespaces for obj in one.objects
    )


def _meets(one: Member, other: Member, plurals: Mapping[tuple[str, str], str]) -> bool:
    requests = (request for obj in one.objects for request in _requests(obj, plurals)) if other.webhooks else ()
    return any(webhook.match(request) is not Match.NO for request in requests for webhook in other.webhooks)


def _requests(obj: ChartObject, plurals: Mapping[tuple[str, str], str]) -> Iterator[Request]:
    group, version = obj.manifest.api_version.rpartition("/")[::2]
    plural = obj.resource.plural if obj.resource else plurals.get((group, obj.kind), "")
    labels = mapping_at(obj.content, "metadata", "labels")
    for operation in ("CREATE", "UPDATE"):
        yield Request(
            plural, obj.namespace, {**labels, "app.kubernetes.io/managed-by": "Helm"}, None, operation, group, version
        )
    if obj.kind in WORKLOAD_KINDS:
        yield Request("pods", obj.namespace, mapping_at(obj.content, "spec", "template", "metadata", "labels"))


def _reaches(edges: Mapping[str, set[str]], start: str, end: str) -> bool:
    seen, waiting = {start}, [start]
    while waiting:
        new = edges.get(waiting.pop(), set()) - seen
        seen |= new
        waiting += new
    return end in seen
