"""The fields of a Pod that RunningPodParser reads, by their numbers in the core/v1 API's generated.proto."""

from __future__ import annotations

from .._core.values import Json
from .._kube.protobuf import Field, mapping, message, signed

_QUANTITY = message({1: Field("string")})
_CONDITION = message({1: Field("type"), 5: Field("reason")})


def _quantity(data: bytes) -> str:
    return str(_QUANTITY(data)["string"])


def _resize_condition(data: bytes) -> Json:
    return _CONDITION(data) if b"PodResizePending" in data else {"type": ""}


_RESOURCES = message({1: mapping("limits", _quantity), 2: mapping("requests", _quantity)}, shared=True)
_PORT = message(
    {2: Field("hostPort", int), 3: Field("containerPort", int), 4: Field("protocol"), 5: Field("hostIP")}, shared=True
)
_CONTAINER = message(
    {1: Field("name"), 6: Field("ports", _PORT, list), 8: Field("resources", _RESOURCES), 24: Field("restartPolicy")}
)
_REQUIREMENT = message({1: Field("key"), 2: Field("operator"), 3: Field("values", many=list)})
_SELECTOR = message({1: mapping("matchLabels"), 2: Field("matchExpressions", _REQUIREMENT, list)})
_TERM = message(
    {
        1: Field("labelSelector", _SELECTOR),
        2: Field("namespaces", many=list),
        3: Field("topologyKey"),
        4: Field("namespaceSelector", _SELECTOR),
        5: Field("matchLabelKeys", many=list),
        6: Field("mismatchLabelKeys", many=list),
    }
)
_ANTI_AFFINITY = message({1: Field("requiredDuringSchedulingIgnoredDuringExecution", _TERM, list)}, shared=True)
# A volume's source is a message of its own here, and merged into the volume in JSON.
_VOLUME = message({2: Field("source", message({10: Field("persistentVolumeClaim", message({1: Field("claimName")}))}))})
_OWNER = message({1: Field("kind"), 3: Field("name"), 6: Field("controller", bool)}, shared=True)
METADATA = message(
    {
        1: Field("name"),
        3: Field("namespace"),
        9: Field("deletionTimestamp", bool),
        11: mapping("labels"),
        13: Field("ownerReferences", _OWNER, list),
    }
)
_SPEC = message(
    {
        1: Field("volumes", lambda data: _VOLUME(data)["source"], list),
        2: Field("containers", _CONTAINER, list),
        10: Field("nodeName"),
        11: Field("hostNetwork", bool),
        18: Field("affinity", message({3: Field("podAntiAffinity", _ANTI_AFFINITY)})),
        20: Field("initContainers", _CONTAINER, list),
        25: Field("priority", signed),
        32: mapping("overhead", _quantity),
        40: Field("resources", _RESOURCES),
    }
)
_CONTAINER_STATUS = message(
    {1: Field("name"), 10: mapping("allocatedResources", _quantity), 11: Field("resources", _RESOURCES)}
)
_STATUS = message(
    {
        1: Field("phase"),
        2: Field("conditions", _resize_condition, list),
        8: Field("containerStatuses", _CONTAINER_STATUS, list),
        10: Field("initContainerStatuses", _CONTAINER_STATUS, list),
        11: Field("nominatedNodeName"),
    }
)
read_pod_fields = message({1: Field("metadata", METADATA), 2: Field("spec", _SPEC), 3: Field("status", _STATUS)})
