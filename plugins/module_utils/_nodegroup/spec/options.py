"""The argument spec of one node group. Its documentation is in doc_fragments/nodegroup.py."""

from __future__ import annotations

import re
from typing import Any

from ..._core.errors import InputError
from ..._core.options import IGNORE_OPTION, NAME_OPTION
from ..._core.traits import KEEP_BLANK
from ..._core.values import Json

_INT: dict[str, Any] = {"type": "int"}
_TEXT: dict[str, Any] = {"type": "str"}
_BOOL: dict[str, Any] = {"type": "bool"}
_NAMES: dict[str, Any] = {"type": "list", "elements": "str"}

# The name of a security group may hold spaces.
_SECURITY_GROUP = r"sg-\w+"
_TAINT = re.compile(r"([^=:,\s{]+)(?:=([^=:,\s]*))?(?::([\w-]*))?")


def _written_out_taint(text: str) -> Json | None:
    """Return the options of a taint in kubectl's form, such as gpu=true:NoSchedule."""
    taint = _TAINT.fullmatch(text)
    if taint and not taint[3]:
        raise InputError(f"The taint {taint[1]} needs an effect, as in {text}:NoSchedule.")
    return taint and {"key": taint[1], "value": taint[2], "effect": taint[3]}


_REPAIR_OVERRIDE = {
    "node_monitoring_condition": {"type": "str", "required": True},
    "node_unhealthy_reason": {"type": "str", "required": True},
    "min_repair_wait_time_mins": {"type": "int", "required": True},
    "repair_action": {"type": "str", "required": True},
}

# The options of a group's own launch template that eks_nodegroups also takes as `template_defaults`.
TEMPLATE_DEFAULTS: dict[str, Any] = {
    "root_volume": {
        "type": "dict",
        "options": {
            "size": _INT,
            "type": _TEXT,
            "iops": _INT,
            "throughput": _INT,
            "encrypted": _BOOL,
            "kms_key_id": {"type": "str", "no_log": False},
        },
    },
    "metadata_options": {
        "type": "dict",
        "options": {
            "http_tokens": {"type": "str", "no_log": False},
            "http_put_response_hop_limit": _INT,
            "http_endpoint": _TEXT,
            "instance_metadata_tags": _TEXT,
        },
    },
    "instance_tags": {"type": "dict"},
}

# Apart from the switches, nothing has a default here: an omitted option leaves a live group as it is.
NODEGROUP_OPTIONS: dict[str, Any] = {
    "name": NAME_OPTION,
    "state": {"type": "str", "choices": ["present", "stopped", "absent"], "default": "present"},
    "node_role": _TEXT,
    "subnets": _NAMES,
    "zones": _NAMES,
    "subnet_type": {"type": "str", "choices": ["private", "public"]},
    "instance_types": _NAMES,
    "ami_type": _TEXT,
    "capacity_type": _TEXT,
    "disk_size": _INT,
    "remote_access": {
        "type": "dict",
        "options": {
            "ec2_ssh_key": {"type": "str", "no_log": False},
            "public_key": {"type": "str", "no_log": False},
            "source_sg": {**_NAMES, "context": {"blank": "refused", "words": _SECURITY_GROUP}},
        },
    },
    "launch_template": {"type": "dict", "options": {"id": _TEXT, "name": _TEXT, "version": _TEXT}},
    **TEMPLATE_DEFAULTS,
    "security_groups": {**_NAMES, "context": {"words": _SECURITY_GROUP}},
    "kubelet": {"type": "dict"},
    "user_data": {"type": "str", "no_log": True},
    "image_id": _TEXT,
    "placement_group": _TEXT,
    "efa": _BOOL,
    "version": {"type": "raw"},
    "release_version": _TEXT,
    "roll": {"type": "str", "choices": ["eks", "blue_green"], "default": "eks"},
    "force": {"type": "bool", "default": False},
    "allow_rollback": {"type": "bool", "default": False},
    "scaling_config": {
        "type": "dict",
        "options": {"min_size": _INT, "max_size": _INT, "desired_size": _INT, "initial_size": _INT},
    },
    "labels": {"type": "dict"},
    "purge_labels": {"type": "bool", "default": True},
    "taints": {
        "type": "list",
        "elements": "dict",
        "options": {
            "key": {"type": "str", "required": True, "no_log": False},
            "value": {"type": "raw", **KEEP_BLANK},
            "effect": {"type": "str", "required": True},
        },
        "context": {"short": _written_out_taint},
    },
    "purge_taints": {"type": "bool", "default": True},
    "tags": {"type": "dict", "aliases": ["resource_tags"]},
    "purge_tags": {"type": "bool", "default": True},
    "propagate_tags": {"type": "bool", "default": True},
    "update_config": {
        "type": "dict",
        "options": {"max_unavailable": _INT, "max_unavailable_percentage": _INT, "update_strategy": _TEXT},
    },
    "node_repair_config": {
        "type": "dict",
        "options": {
            "enabled": _BOOL,
            "max_unhealthy_node_threshold_count": _INT,
            "max_unhealthy_node_threshold_percentage": _INT,
            "max_parallel_nodes_repaired_count": _INT,
            "max_parallel_nodes_repaired_percentage": _INT,
            "node_repair_config_overrides": {"type": "list", "elements": "dict", "options": _REPAIR_OVERRIDE},
        },
    },
    "warm_pool_config": {
        "type": "dict",
        "options": {
            "enabled": _BOOL,
            "min_size": _INT,
            "max_group_prepared_capacity": _INT,
            "pool_state": _TEXT,
            "reuse_on_scale_in": _BOOL,
        },
    },
    "on_failed": {"type": "str", "choices": ["fail", "recreate"], "default": "fail"},
    "on_immutable_change": {"type": "str", "choices": ["fail", "replace"], "default": "fail"},
    "replaces": _TEXT,
    "drain": {
        "type": "dict",
        "apply_defaults": True,
        "options": {
            "delete_bare_pods": {"type": "bool", "default": False},
            "delete_emptydir_data": {"type": "bool", "default": False},
            "timeout": {"type": "int", "default": 900},
        },
    },
    "ignore": IGNORE_OPTION,
}
# Of an option that lists groups. EKS's default quota is 30.
NODEGROUPS_TRAITS: Json = {"short": "name", "most": 500}

TASK_OPTIONS: dict[str, Any] = {
    "cluster_name": NAME_OPTION,
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 3600},
}
