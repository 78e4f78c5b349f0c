"""Runs eks_nodegroups through the collection's action plugin."""

from __future__ import annotations

from ..modules.eks_nodegroups import TASK
from ..plugin_utils._action import EksAction


class ActionModule(EksAction):
    module_task = TASK
