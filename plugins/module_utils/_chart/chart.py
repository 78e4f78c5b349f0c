"""What one install or upgrade makes, where, and in which stage. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from .._core.values import JsonView
from .._kube.kinds import api_path
from .._scheduling.quantities import QuantityError
from .manifests import Manifest, mapping_at

CRD = "CustomResourceDefinition"
# What reading an object of the wrong shape raises. The API server's dry-run says what is wrong with it.
MALFORMED = (AttributeError, KeyError, QuantityError, TypeError, ValueError)
_WEIGHT = re.compile(r"[-+]?[0-9]{1,18}")


class Stage(IntEnum):
    """When helm applies an object: as a pre hook, with the release itself, or as a post hook."""

    BEFORE = 0
    MAIN = 1
    AFTER = 2


class Resource(NamedTuple):
    """How the API server serves a kind, as discovery reports it."""

    plural: str
    namespaced: bool


# By apiVersion, then kind.
Served = Mapping[str, Mapping[str, Resource]]


@dataclass(frozen=True, eq=False)
class ChartObject:
    """One manifest, with the namespace and the stage in which helm applies it."""

    manifest: Manifest
    # '' for a cluster-scoped object.
    namespace: str
    stage: Stage
    # None where the cluster does not serve its kind.
    resource: Resource | None

    @property
    def kind(self) -> str:
        """Return the manifest's kind, without its API group."""
        return self.manifest.kind

    @property
    def name(self) -> str:
        """Return the manifest's name, or its generateName if it has none."""
        return self.manifest.name

    @property
    def ref(self) -> str:
        """Return 'KIND/NAMESPACE/NAME' for messages, or 'KIND/NAME' if it is cluster-scoped."""
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))

    @property
    def is_hook(self) -> bool:
        """Return whether helm applies it before or after the release's own objects."""
        return self.stage is not Stage.MAIN

    @property
    def install_order(self) -> tuple[Stage, int, str]:
        """Return a sort key. Helm runs hooks one by one, by weight and then name, and applies the rest together."""
        if not self.is_hook:
            return self.stage, 0, ""
        weight = str(mapping_at(self.manifest.metadata, "annotations").get("helm.sh/hook-weight"))
        return self.stage, int(weight) if _WEIGHT.fullmatch(weight) else 0, self.name

    def exists_for(self, other: ChartObject) -> bool:
        """Return whether it exists when helm applies `other`. A hook-succeeded hook is deleted after its stage."""
        deleted = self.is_hook and self.stage < other.stage and "hook-succeeded" in self.manifest.delete_policies
        return self.install_order <= other.install_order and not deleted

    @cached_property
    def content(self) -> JsonView:
        """Return the object without its nulls, which Kubernetes reads as absent."""
        content: JsonView = _without_nulls(self.manifest.raw)
        return content

    def collection(self, namespace: str) -> str:
        """Return the API path for creating an object of its kind in `namespace`, which is '' for cluster scope."""
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{api_path(self.manifest.api_version)}{scope}/{self.resource.plural if self.resource else ''}"

    @property
    def path(self) -> str:
        """Return the API path of the object itself."""
        return f"{self.collection(self.namespace)}/{quote(self.name, safe=':')}"


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value if item is not None] if isinstance(value, list) else value


@dataclass(frozen=True)
class Chart:
    """The objects that one install or upgrade applies."""

    objects: tuple[ChartObject, ...] = ()
    upgrade: bool = False
    # By (group, kind): the CustomResourceDefinitions that it contains.
    definitions: Mapping[tuple[str, str], Manifest] = field(default_factory=dict)
    # Copies of an object that comes again later. They are not in `objects`.
    repeated: tuple[ChartObject, ...] = ()

    @classmethod
    def of(
        cls, manifests: Iterable[Manifest], served: Served, namespace: str, upgrade: bool = False, operation: str = ""
    ) -> Chart:
        """Give each manifest its stage and namespace. Leave out hooks that this install or upgrade does not run.

        `operation` names another, as hooks do: 'delete' or 'rollback'.
        """
        operation = operation or ("upgrade" if upgrade else "install")
        staged = [(each, stage) for each in manifests for stage in _stages(each, operation)]
        definitions = {defined_by(each): each for each, _stage in staged if each.kind == CRD}
        objects = []
        for manifest, stage in staged:
            resource = served.get(manifest.api_version, {}).get(manifest.kind)
            definition = definitions.get((manifest.group, manifest.kind))
            scope = mapping_at(definition.raw, "spec").get("scope") if definition else None
            namespaced = resource.namespaced if resource else scope != "Cluster"
            own_namespace = (manifest.metadata.get("namespace") or namespace) if namespaced else ""
            objects.append(ChartObject(manifest, own_namespace, stage, resource))
        last = {(obj.manifest.group, obj.ref): obj for obj in objects if not obj.is_hook}
        named = (obj for obj in objects if not obj.is_hook and obj.manifest.metadata.get("name"))
        repeated = dict.fromkeys(obj for obj in named if last[obj.manifest.group, obj.ref] is not obj)
        return cls(tuple(obj for obj in objects if obj not in repeated), upgrade, definitions, tuple(repeated))

    @cached_property
    def _by_kind(self) -> Mapping[str, list[ChartObject]]:
        found: dict[str, list[ChartObject]] = {}
        for obj in self.objects:
            if obj.manifest.built_in:
                found.setdefault(obj.kind, []).append(obj)
        return found

    @cached_property
    def _by_name(self) -> Mapping[tuple[str, str, str], list[ChartObject]]:
        found: dict[tuple[str, str, str], list[ChartObject]] = {}
        for obj in self.all_of(*self._by_kind):
            found.setdefault((obj.kind, obj.namespace, obj.name), []).append(obj)
        return found

    def all_of(self, *kinds: str) -> list[ChartObject]:
        """Return its objects of these built-in kinds."""
        return [obj for kind in kinds for obj in self._by_kind.get(kind, ())]

    def find(self, kind: str, name: str, namespace: str = "", by: ChartObject | None = None) -> ChartObject | None:
        """Return the chart's object of a built-in kind, or None. With `by`, it must exist when helm applies that."""
        found = self._by_name.get((kind, namespace, name), ())
        return next((each for each in found if by is None or each.exists_for(by)), None)

    def definition_of(self, obj: ChartObject) -> Manifest | None:
        """Return the chart's own CustomResourceDefinition for the object's kind, or None."""
        return self.definitions.get((obj.manifest.group, obj.kind))


def _stages(manifest: Manifest, operation: str) -> list[Stage]:
    if not manifest.hooks:
        return [Stage.MAIN]
    events = {Stage.BEFORE: f"pre-{operation}", Stage.AFTER: f"post-{operation}"}
    return [stage for stage, event in events.items() if event in manifest.hooks]


def defined_by(definition: Manifest) -> tuple[str, str]:
    """Return the group and the kind that a CustomResourceDefinition defines."""
    spec = mapping_at(definition.raw, "spec")
    return str(spec.get("group")), str(mapping_at(spec, "names").get("kind"))
