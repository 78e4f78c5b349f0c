"""Records of objects of any kind: that they exist, are being deleted, or say that they are not Ready. Pure."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from .._chart.manifests import list_at, mapping_at
from .._core.text import join_names, one_line
from .._core.values import JsonView, timestamp
from .._kube.kinds import Kind
from .._kube.records import conditions, object_ref

# The conditions whose status False means that the object does not work. The last two are the Gateway API's.
_VERDICTS = ("Ready", "Synced", "Accepted", "Programmed")
_MOST_DEPTH = 4
_ON_PURPOSE = re.compile(r"Completed|Disabled$|Halted|Hibernat|Paused|Stopped|Succeeded|Suspend")


@dataclass(frozen=True, slots=True)
class Deletion:
    """Holds an object that has been asked to go."""

    kind: Kind
    namespace: str
    name: str
    # When it was due to be gone.
    since: float
    # Each finalizer, with the field manager that set it or ''.
    finalizers: tuple[tuple[str, str], ...] = ()
    # Of a namespace: by their type, the messages of the conditions that hold it.
    obstacles: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, kind: Kind, raw: JsonView) -> Deletion | None:
        """Return the record, or None if the object is not being deleted."""
        metadata = raw["metadata"]
        if "deletionTimestamp" not in metadata:
            return None
        managers = {
            key: entry.get("manager", "")
            for entry in metadata.get("managedFields") or ()
            for key in mapping_at(entry, "fieldsV1", "f:metadata", "f:finalizers")
        }
        held = conditions(raw).values() if kind.kind == "Namespace" else ()
        return cls(
            kind,
            metadata.get("namespace", ""),
            metadata["name"],
            timestamp(metadata["deletionTimestamp"]),
            tuple((each, managers.get(f'v:"{each}"', "")) for each in metadata.get("finalizers") or ()),
            {each["type"]: one_line(each.get("message", "")) for each in held if each["status"] == "True"},
        )

    @property
    def ref(self) -> str:
        """The object as a finding names it."""
        return object_ref(self.kind.kind, self.namespace, self.name)


@dataclass(frozen=True, slots=True)
class Unready:
    """Holds a custom resource that says that it does not work."""

    kind: Kind
    namespace: str
    name: str
    # Such as 'Ready=False (DoesNotExist): Issuing certificate'.
    says: str
    since: float
    # The kind, or '', and the name of each object that its spec refers to.
    references: tuple[tuple[str, str], ...] = ()
    # The Secret that it is meant to make, or ''.
    secret: str = ""
    # The uid of its controller.
    owner: str = ""
    # Whether it only says that it does not know.
    is_unknown: bool = False

    @classmethod
    def parse(cls, kind: Kind, raw: JsonView) -> Unready | None:
        """Return the record, or None if it is well, off on purpose or being deleted. Any field may have any shape."""
        metadata, spec = raw["metadata"], mapping_at(raw, "spec")
        verdicts = verdicts_of(raw)
        failing = (x for status in ("False", "Unknown") for x in verdicts if str(x["status"]) == status)
        condition = next((x for x in failing if not _ON_PURPOSE.search(str(x.get("reason")))), None)
        if not condition or "deletionTimestamp" in metadata or _is_off(spec):
            return None
        since = 0.0
        with suppress(ValueError):
            since = timestamp(str(condition.get("lastTransitionTime")))
        since = since if since > 0 else timestamp(metadata["creationTimestamp"])
        reason, message = condition.get("reason"), condition.get("message")
        says = f"{condition['type']}={condition['status']}{f' ({reason})' if reason else ''}"
        owners = (each["uid"] for each in metadata.get("ownerReferences") or () if each.get("controller"))
        namesake = metadata["name"] if kind.kind in ("ExternalSecret", "SealedSecret") else ""
        return cls(
            kind,
            metadata.get("namespace", ""),
            metadata["name"],
            one_line(f"{says}: {message}" if message else says),
            since,
            tuple(_references(spec)),
            str(spec.get("secretName", "") if kind.kind == "Certificate" else "")
            or (namesake and str(mapping_at(spec, "target").get("name") or namesake)),
            next(owners, ""),
            condition["status"] == "Unknown",
        )

    @property
    def ref(self) -> str:
        """The object as a finding names it."""
        return object_ref(self.kind.kind, self.namespace, self.name)


def verdicts_of(raw: JsonView) -> list[JsonView]:
    """Return the conditions that say whether an object works. A route has them for each of its parents."""
    status = mapping_at(raw, "status")
    found = (x for each in (status, *list_at(status, "parents", dict)) for x in list_at(each, "conditions", dict))
    return [each for each in found if each.get("type") in _VERDICTS and "status" in each]


def _is_off(spec: JsonView) -> bool:
    is_held = spec.get("suspend") is True or spec.get("paused") is True
    return is_held or spec.get("replicas") == 0 or spec.get("runStrategy") == "Halted"


def _references(spec: JsonView, depth: int = 1) -> Iterator[tuple[str, str]]:
    for key, value in spec.items():
        if isinstance(value, dict) and key.endswith("Ref") and "name" in value:
            yield str(value.get("kind") or ""), str(value["name"])
        elif isinstance(value, dict) and depth < _MOST_DEPTH:
            yield from _references(value, depth + 1)


@dataclass(frozen=True)
class Inventory:
    """Holds what was seen of every kind that was listed."""

    # By kind: the uid of each object, by its namespace and name.
    objects: Mapping[Kind, Mapping[tuple[str, str], str]] = field(default_factory=dict)
    deletions: tuple[Deletion, ...] = ()
    unready: tuple[Unready, ...] = ()
    denied: Collection[Kind] = ()
    # By kind: why its list failed otherwise.
    failed: Mapping[Kind, str] = field(default_factory=dict)

    def unseen(self, among: Collection[Kind] | None = None) -> str:
        """Return why these kinds, or else any, were not listed, or ''."""
        denied, failed = ([x for x in kinds if among is None or x in among] for kinds in (self.denied, self.failed))
        reasons = [f"The caller may not list {join_names(each.plural for each in denied)}."] if denied else []
        if failed:
            reasons.append(f"Listing {join_names(each.plural for each in failed)} failed. {self.failed[failed[0]]}")
        return " ".join(reasons)
