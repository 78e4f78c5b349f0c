"""The nodes from which a volume can be used."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.values import JsonView
from .._kube.records import Node
from .._kube.selectors import NodeTerm, Requirement, Selector, parse_node_terms, terms_match

_ZONE_LABELS = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}


@dataclass(frozen=True, slots=True)
class Reach:
    """The limits that a volume or a StorageClass puts on the node of a pod that uses it."""

    # Completes "the node cannot use ...".
    what: str
    terms: tuple[NodeTerm, ...] | None = None
    # The zone and region labels of an older volume, with the values that each allows.
    zones: tuple[tuple[str, frozenset[str]], ...] = ()
    node_names: frozenset[str] | None = None

    @classmethod
    def of_volume(cls, volume: JsonView) -> Reach:
        """Read a PersistentVolume's node affinity, and its zone and region labels."""
        terms = parse_node_terms((volume["spec"].get("nodeAffinity") or {}).get("required"))
        labels = {key: value for key, value in (volume["metadata"].get("labels") or {}).items() if key in _ZONE_LABELS}
        where = " or ".join(map(str, terms or ())) or str(Selector.of(labels))
        zones = tuple((key, frozenset(value.split("__"))) for key, value in labels.items())
        return cls(f"volume {volume['metadata']['name']} ({where})", terms, zones)

    @classmethod
    def of_class(cls, storage_class: JsonView) -> Reach:
        """Read a StorageClass's allowedTopologies, which limit the volumes that it will provision."""
        terms = tuple(
            NodeTerm(
                Selector(tuple(Requirement(each["key"], "In", tuple(each["values"])) for each in term)), Selector()
            )
            for term in (raw.get("matchLabelExpressions") or () for raw in storage_class.get("allowedTopologies") or ())
        )
        where = " or ".join(map(str, terms))
        return cls(f"StorageClass {storage_class['metadata']['name']} ({where})", terms or None)

    @property
    def is_zonal(self) -> bool:
        """Whether it is tied to a zone, by Kubernetes' label or by a driver's."""
        keys = (each.key for term in self.terms or () for each in term.labels.requirements)
        return bool(self.zones) or any(key.endswith("/zone") for key in keys)

    def includes(self, node: Node) -> bool:
        """Return whether a pod on this node can use the volume."""
        named = self.node_names is None or node.name in self.node_names
        return named and terms_match(self.terms, node.name, node.labels) and self._in_zone(node)

    def _in_zone(self, node: Node) -> bool:
        if not self.zones or _ZONE_LABELS.keys().isdisjoint(node.labels):
            return True
        return all(node.labels.get(key, node.labels.get(_ZONE_LABELS[key])) in values for key, values in self.zones)
