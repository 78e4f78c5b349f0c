"""The writes that take nodes away or replace them, and what can go with each. Pure."""

from __future__ import annotations

from .._core.writes import Write

# EKS and Kubernetes promise an emptyDir volume no longer a life than its pod's, so only a drain of ours asks.
_WITH_A_NODE = {
    "bare_pod": "pods that no controller starts again",
    "job_would_fail": "Jobs with no retry left",
    "pinned_to_leaving_node": "pods and local volumes that are tied to a node",
}
_BUDGETS = {"disruption_blocked": "pods whose budget allows no eviction"}
_DEADLOCK = {"webhook_deadlock_risk": "the way back from no nodes"}
_SHARED_ROLE = {"node_role_shared": "the access of self-managed nodes with its role"}
_NO_ROOM = {"pods_do_not_fit": "workloads that no other node suits"}
_SCRATCH = {"emptydir_data": "data in emptyDir volumes"}

CONFIGURE_GROUP = Write(
    ("eks:UpdateNodegroupConfig",),
    "A group's sizes, labels or taints; `state: stopped`",
    "A smaller size ends nodes, and a `NO_EXECUTE` taint evicts pods.",
    {**_WITH_A_NODE, **_BUDGETS, **_DEADLOCK, **_NO_ROOM, **_SCRATCH},
)
ROLL_GROUP = Write(
    ("eks:UpdateNodegroupVersion",),
    "A group's version, release or launch template",
    "EKS drains and replaces every node. It keeps to disruption budgets unless the group has `force`.",
    {**_WITH_A_NODE, "volume_zone_at_risk": "the last node in a volume's zone"},
)
DELETE_GROUP = Write(
    ("eks:DeleteNodegroup",),
    "A group's `state: absent`; `purge` with an empty list",
    "The group goes with its nodes, unless another group of the task has failed.",
    {**_WITH_A_NODE, **_BUDGETS, **_DEADLOCK, **_NO_ROOM, **_SHARED_ROLE},
)
RETIRE_GROUP = Write(
    ("POST pods/eviction", "eks:DeleteNodegroup"),
    "`replaces`, `on_immutable_change: replace`, `roll: blue_green`, `purge`",
    "The old group is drained as fast as its workloads recover, and then goes.",
    {
        **_WITH_A_NODE,
        **_SCRATCH,
        **_NO_ROOM,
        **_SHARED_ROLE,
        **_DEADLOCK,
        "volume_zone_at_risk": "the last node in a volume's zone",
        "last_nodes": "the cluster's last nodes",
        "replaces_missing": "other groups, where `replaces` is misspelt",
        "settings_lost": "settings that the new group does not state",
    },
)
RECREATE_GROUP = Write(
    ("eks:DeleteNodegroup",),
    "`on_failed: recreate`; a group that failed on its service-linked role",
    "A group goes that never came up and runs only DaemonSet pods. Its successor has passed the preflight.",
)
MARK_NODES = Write(
    ("PATCH nodes", "DELETE configmaps"),
    "A drain or a roll",
    "The collection's own cordons and [marks](../maintainers/stored-formats.md#drains-rolls-and-stops) "
    "are set and lifted.",
)
DETACH_PODS = Write(
    ("PATCH pods",),
    "A drain",
    "A Deployment's pod is taken out of its ReplicaSet until its successor is Ready, or given back.",
)
HOLD_MAXIMUM = Write(
    ("eks:UpdateNodegroupConfig",),
    "A drain",
    "The old group's `max_size` is lowered to its present size, or given back. No node goes.",
)
UNTAG_SCALING_GROUP = Write(
    ("autoscaling:DeleteTags",),
    "`purge_tags`, `purge_labels`, `purge_taints`",
    "What the task takes from the group goes from its Auto Scaling group's tags too. Others' tags stay.",
)
DELETE_TEMPLATE = Write(
    ("ec2:DeleteLaunchTemplate", "ec2:DeleteSecurityGroup", "ec2:DeleteKeyPair", "ec2:DeletePlacementGroup"),
    "A group's deletion",
    "What has the group's name and tags goes. What others use stays, with a warning.",
    {"template_in_use": "the launches of other clusters' groups, and of Auto Scaling groups"},
)
