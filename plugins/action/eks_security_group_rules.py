"""Runs eks_security_group_rules through the collection's action plugin."""

from __future__ import annotations

from ..modules.eks_security_group_rules import TASK
from ..plugin_utils._action import EksAction


class ActionModule(EksAction):
    module_task = TASK
