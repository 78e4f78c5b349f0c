"""The role's step for the kubeconfig."""

from __future__ import annotations

import os
from typing import ClassVar

from ..._aws.session import Aws
from ..._core.traits import KEEP_BLANK, REFUSE_BLANK
from ..._core.values import Json, given
from ..._kubeconfig.task import predict_kubeconfig
from ..forecast import Forecast
from ..step import CLUSTER, NETWORK, Call, Calls, Step
from ..teardown import Teardown


class Kubeconfig(Step):
    """Writes the cluster into a kubeconfig, unless eks_kubeconfig is blank or false."""

    tag, needs = "eks_kubeconfig", (NETWORK, CLUSTER)
    variables: ClassVar[Json] = {
        "eks_kubeconfig": {"type": "path", **KEEP_BLANK},
        "eks_kubeconfig_auth": {"type": "str", "choices": ["auto", "exec", "token"], "default": "auto"},
        "eks_kubeconfig_context": {"type": "str", **REFUSE_BLANK},
    }
    teardown_variables = ("eks_kubeconfig",)

    def parse(self, variables: Json) -> None:
        self._path = kubeconfig_path(variables)
        self._options = {"auth": variables["eks_kubeconfig_auth"], "context": variables["eks_kubeconfig_context"]}

    def plan(self, forecast: Forecast) -> list[str]:
        changes = self._would_change(forecast.aws, forecast.cluster, present=True)
        return [f"write the kubeconfig {self._path}"] if changes else []

    def calls(self, forecast: Forecast) -> Calls:
        return {"kubeconfig": Call(given(path=self._path, **self._options)) if self._path else None}

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        changes = self._would_change(teardown.aws, teardown.cluster, present=False)
        lines = [f"remove the cluster from the kubeconfig {self._path}"] if changes else []
        return lines, {"kubeconfig": Call({"state": "absent", "path": self._path}) if self._path else None}

    def _would_change(self, aws: Aws, cluster: Json | None, *, present: bool) -> bool:
        if not self._path:
            return False
        return bool(predict_kubeconfig(aws, self.spec.name, cluster, path=self._path, present=present, **self._options))


def kubeconfig_path(variables: Json) -> str | None:
    """Return the path of the kubeconfig, or None if none is written."""
    word = str(variables["eks_kubeconfig"]).lower()
    if word in ("none", "true", "yes"):
        return os.path.expanduser(f"~/.kube/eks-{variables['eks_cluster_name']}")
    return None if word in ("", "false", "no") else str(variables["eks_kubeconfig"])
