# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._install.manifests import as_text
from ..plugin_utils._progress import ProgressAction


class ActionModule(ProgressAction):
    def run(self, tmp: Any = None, task_vars: Any = None) -> Any:
        manifests = self._task.args.get("manifests")
        if manifests is not None:
            self._task.args = {**self._task.args, "manifests": as_text(manifests)}
        return super().run(tmp, task_vars)
