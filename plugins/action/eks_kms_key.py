"""Runs eks_kms_key through the collection's action plugin."""

from __future__ import annotations

from ..modules.eks_kms_key import TASK
from ..plugin_utils._action import EksAction


class ActionModule(EksAction):
    module_task = TASK
