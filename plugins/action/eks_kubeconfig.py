"""Tells the module which AWS variables come from the `environment` keyword, which it cannot see for itself."""

from __future__ import annotations

import os
from typing import Any

from ansible.plugins.action.normal import ActionModule as NormalAction

from ..module_utils._kubeconfig.credentials import TASK_VARIABLES


class ActionModule(NormalAction):
    def run(self, tmp: Any = None, task_vars: Any = None) -> Any:
        of_task: dict[str, Any] = {}
        self._compute_environment_string(of_task)  # type: ignore[no-untyped-call]
        local = self._connection.transport.rpartition(".")[2] == "local"
        # A task that only repeats what the controller has in its own environment adds nothing that helm would lack.
        names = [
            name
            for name, value in of_task.items()
            if name.startswith("AWS_") and not (local and os.environ.get(name) == str(value))
        ]
        original = self._task.environment
        inherited = original if isinstance(original, list) else [original] if original else []
        self._task.environment = [*inherited, {TASK_VARIABLES: ",".join(names)}]
        try:
            return super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
        finally:
            self._task.environment = original
