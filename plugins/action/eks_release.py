"""Runs eks_release through the collection's action plugin."""

from __future__ import annotations

from ..modules.eks_release import TASK
from ..plugin_utils._action import EksAction


class ActionModule(EksAction):
    module_task = TASK
    diffs_earlier_runs = True
