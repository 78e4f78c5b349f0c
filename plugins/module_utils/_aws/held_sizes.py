"""The sizes that a node group remembers while it is held at others: by a stop, or by its drain. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._core.values import JsonView

# Stored format: the group's tag, such as 'desiredSize=2 maxSize=3 minSize=1'. A drain remembers only maxSize.
SIZES_TAG = "nodeready.aws/sizes"
# EKS takes no maximum of 0.
STOPPED_SIZES = {"minSize": 0, "maxSize": 1, "desiredSize": 0}


def sizes_text(sizes: Mapping[str, int]) -> str:
    """Return the value of SIZES_TAG."""
    return " ".join(f"{name}={size}" for name, size in sorted(sizes.items()))


def remembered_sizes(group: JsonView) -> dict[str, int]:
    """Return what the group's SIZES_TAG holds."""
    stored = (group.get("tags") or {}).get(SIZES_TAG, "")
    return {name: int(size) for name, size in re.findall(r"\b((?:min|max|desired)Size)=(\d{1,6})\b", stored)}


def own_sizes(group: JsonView) -> dict[str, int]:
    """Return the sizes that the group has when it is not held. What someone has raised meanwhile is not lowered."""
    live, remembered = group["scalingConfig"], remembered_sizes(group)
    if live["maxSize"] > STOPPED_SIZES["maxSize"]:
        remembered.pop("desiredSize", None)  # It has been started, so its size is a later decision.
    sizes = {name: max(live[name], remembered.get(name, 0)) for name in STOPPED_SIZES}
    return {**sizes, "maxSize": max(sizes.values())}


def is_stopped(group: JsonView) -> bool:
    """Return whether a stop holds the group at no nodes."""
    return "desiredSize" in remembered_sizes(group) and not group["scalingConfig"]["desiredSize"]
