"""The tags of a group's Auto Scaling group: its own, and what tells Cluster Autoscaler of a node to come. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..._core.tags import OWNED_PREFIXES, MapChange
from ..._core.values import JsonView
from ..._kube.records import NODEGROUP_LABEL
from ..._kube.selectors import live_taints
from ..spec.nodegroup import NodegroupSpec
from ..template.contents import SETTINGS_MEMBER

_AUTOSCALER = "k8s.io/cluster-autoscaler/"
_NODE = f"{_AUTOSCALER}node-template/"
# EKS sets some of these itself, and its own work depends on them.
_NEVER_REMOVED = (_AUTOSCALER, "kubernetes.io/cluster/")
_EFFECTS = ("PreferNoSchedule", "NoSchedule", "NoExecute")
PARTS = frozenset({"tags", "labels", "taints", "zero"})


def stated_parts(spec: NodegroupSpec) -> frozenset[str]:
    """Return the parts of a live group that the task speaks of, and so keeps in step. A successor gets all."""
    if not spec.propagate_tags:
        return frozenset()
    stated = {name for name in ("tags", "labels", "taints") if getattr(spec, name) is not None}
    return PARTS if spec.succeeds else frozenset(stated | (PARTS - {"tags"} if spec.scaling.minimum == 0 else set()))


def tags_for(group: JsonView, parts: Collection[str]) -> dict[str, str]:
    """Return the tags that these parts of the group call for. One that the user gives wins over a derived one."""
    labels, tags = dict(group.get("labels") or {}) if "labels" in parts else {}, {}
    if "zero" in parts and group["scalingConfig"]["minSize"] == 0:
        labels[NODEGROUP_LABEL] = group["nodegroupName"]
        labels["eks.amazonaws.com/capacityType"] = group.get("capacityType", "ON_DEMAND")
        if size := group.get("diskSize") or group.get(SETTINGS_MEMBER, {}).get("root_volume", {}).get("size"):
            # Not GiB, since the system takes its share.
            tags[f"{_NODE}resources/ephemeral-storage"] = f"{size}G"
    tags |= {f"{_NODE}label/{key}": value for key, value in labels.items()}
    if "taints" in parts:
        # A key has one tag, so its strictest effect stands for all.
        taints = sorted(live_taints(group), key=lambda each: _EFFECTS.index(each.effect))
        tags |= {f"{_NODE}taint/{each.key}": f"{each.value}:{each.effect}" for each in taints}
    own = (group.get("tags") or {}).items()
    return tags | {
        key: value for key, value in own if key in tags or ("tags" in parts and not key.startswith(OWNED_PREFIXES))
    }


def tag_change(live: Mapping[str, str], before: Mapping[str, str], after: Mapping[str, str]) -> MapChange:
    """Return what brings the `live` tags from those called for `before` to those `after`. Others' tags stay."""
    dropped = (key for key in before if key not in after and key in live)
    remove = [key for key in dropped if key.startswith(_NODE) or not key.startswith(_NEVER_REMOVED)]
    return MapChange({key: value for key, value in after.items() if live.get(key) != value}, sorted(remove))
