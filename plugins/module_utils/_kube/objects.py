"""Records of the smaller objects that the gate reads. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .._core.text import one_line
from .._core.values import JsonView, timestamp
from .kinds import Kind, custom_kind
from .records import conditions, object_ref
from .selectors import Selector

EBS = "ebs.csi.aws.com"


@dataclass(frozen=True, slots=True)
class Namespace:
    """Holds a namespace's labels, and whether it is being deleted."""

    name: str
    labels: Mapping[str, str] = field(default_factory=dict)
    terminating: bool = False

    @classmethod
    def parse(cls, raw: JsonView) -> Namespace:
        """Return the record of the API's object, of which only the metadata is read."""
        metadata = raw["metadata"]
        return cls(metadata["name"], metadata.get("labels") or {}, "deletionTimestamp" in metadata)


@dataclass(frozen=True, slots=True)
class Service:
    """Holds what a Service selects, its ports, and where its ready endpoints are."""

    namespace: str
    name: str
    # None where endpoints are kept by hand.
    selector: Selector | None = None
    # Service port to the port that the pods listen on.
    ports: Mapping[int, int | str] = field(default_factory=dict)
    external: bool = False
    # The node of each ready endpoint, '' where it names none.
    endpoint_nodes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, raw: JsonView, slices: Iterable[JsonView]) -> Service:
        """Return the record of a Service and its EndpointSlices, which resolve named ports."""
        spec, slices = raw["spec"], list(slices)
        resolved = {port.get("name", ""): port.get("port") for each in slices for port in each.get("ports") or ()}
        return cls(
            namespace=raw["metadata"]["namespace"],
            name=raw["metadata"]["name"],
            selector=Selector.of(spec["selector"]) if spec.get("selector") else None,
            ports={
                port["port"]: resolved.get(port.get("name", "")) or port.get("targetPort", port["port"])
                for port in spec.get("ports") or ()
            },
            external=spec.get("type") == "ExternalName",
            endpoint_nodes=tuple(
                endpoint.get("nodeName", "")
                for each in slices
                for endpoint in each.get("endpoints") or ()
                if endpoint.get("conditions", {}).get("ready") is not False
            ),
        )


@dataclass(frozen=True, slots=True)
class Event:
    """Holds what happened to an object, how often, and when it last did."""

    reason: str
    # The uid of the object it is about.
    subject: str
    message: str
    count: int = 1
    last_seen: float = 0.0
    # Of a pod's event: the container that it is about, or ''.
    container: str = ""
    # The object as a finding names it.
    about: str = ""
    first_seen: float = 0.0

    @classmethod
    def parse(cls, raw: JsonView) -> Event:
        """Return the record of a core/v1 Event, with its message as one safe line."""
        involved, series = raw.get("involvedObject", {}), raw.get("series") or {}
        created = raw["metadata"].get("creationTimestamp")
        return cls(
            reason=raw.get("reason", ""),
            subject=involved.get("uid", ""),
            message=one_line(raw.get("message", "")),
            count=raw.get("count") or series.get("count") or 1,
            last_seen=timestamp(raw.get("lastTimestamp") or series.get("lastObservedTime") or created),
            container=(involved.get("fieldPath") or "").partition("{")[2].removesuffix("}"),
            about=object_ref(*(involved.get(key, "") for key in ("kind", "namespace", "name"))),
            first_seen=timestamp(raw.get("firstTimestamp") or created),
        )


def by_subject(events: Iterable[Event]) -> dict[str, list[Event]]:
    """Return the events of each object, by its uid, the latest first."""
    found: dict[str, list[Event]] = {}
    for event in sorted(events, key=lambda each: -each.last_seen):
        found.setdefault(event.subject, []).append(event)
    return found


@dataclass(frozen=True, slots=True)
class ApiService:
    """Holds whether an API is available, and the Service behind it."""

    name: str
    # 'NAMESPACE/NAME', or '' for an API that the API server serves itself.
    service: str = ""
    available: bool = True
    reason: str = ""

    @classmethod
    def parse(cls, raw: JsonView) -> ApiService:
        """Return the record of an APIService. It counts as available unless its condition says otherwise."""
        service, state = raw["spec"].get("service"), conditions(raw).get("Available", {})
        return cls(
            name=raw["metadata"]["name"],
            service=f"{service['namespace']}/{service['name']}" if service else "",
            available=state.get("status") != "False",
            reason=one_line(state.get("message") or state.get("reason", "")),
        )

    @property
    def group(self) -> str:
        """The API group that it serves."""
        return self.name.partition(".")[2]


@dataclass(frozen=True, slots=True)
class Definition:
    """Holds the kind that a CustomResourceDefinition defines, in the version that is read without a conversion."""

    name: str
    kind: Kind
    # Whether its schema lets an object have status.conditions.
    has_conditions: bool = True
    # Whether another version than that one is served or stored.
    is_converted: bool = False
    deleting: bool = False

    @classmethod
    def parse(cls, raw: JsonView) -> Definition:
        """Return the record of the API's object."""
        spec, versions = raw["spec"], raw["spec"]["versions"]
        served = [each for each in versions if each.get("served")]
        version = max(served or versions, key=lambda each: bool(each.get("storage")))
        schema = version.get("schema", {}).get("openAPIV3Schema", {})
        status = schema.get("properties", {}).get("status", schema)
        in_use = {*(each["name"] for each in served), *(raw.get("status", {}).get("storedVersions") or ())}
        return cls(
            name=raw["metadata"]["name"],
            kind=custom_kind(spec, version["name"]),
            has_conditions="conditions" in status.get("properties", {})
            or bool(status.get("x-kubernetes-preserve-unknown-fields")),
            is_converted=len(in_use) > 1,
            deleting="deletionTimestamp" in raw["metadata"],
        )


def driver_of_volume(volume: JsonView) -> str:
    """Return the CSI driver of a PersistentVolume, or ''. An in-tree EBS volume counts as the EBS driver's."""
    spec = volume["spec"]
    return EBS if "awsElasticBlockStore" in spec else str(spec.get("csi", {}).get("driver", ""))
