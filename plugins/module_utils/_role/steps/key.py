"""The role's step for a KMS key of the cluster's own."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import ClassVar

from ..._core.errors import InputError
from ..._core.values import Json
from ..._key.task import predict_key, predict_key_deletion
from ..forecast import Forecast
from ..step import CLUSTER, Call, Calls, Step
from ..teardown import Teardown

_CREATE, _DELETE = "eks_create_encryption_key", "eks_delete_encryption_key"


class Key(Step):
    """Makes the key that encrypts the cluster's secrets. A teardown keeps it unless it is asked not to."""

    tag, needs, is_foundation = CLUSTER, (), True
    variables: ClassVar[Json] = {name: {"type": "bool", "default": False} for name in (_CREATE, _DELETE)}
    teardown_variables = (_DELETE,)

    def parse(self, variables: Json) -> None:
        self._creates, self._deletes, self._changes = variables[_CREATE], variables[_DELETE], list[str]()
        if self._creates and self.spec.cluster.encryption_key_arn:
            self._creates = False
            self.faults.add(InputError(f"{_CREATE} and eks_encryption_key_arn each give the cluster a key: keep one."))

    def plan(self, forecast: Forecast) -> list[str]:
        aws, name = forecast.aws, self.spec.name
        found = self.faults.attempt(partial(predict_key, aws, name, self.spec.tags)) if self._creates else None
        if found is None:
            return []
        arn, changes = found
        if (used := (forecast.live.cluster or {}).get("encryption_key_arn")) not in (None, arn):
            remedy = f"Take {_CREATE} out, or make a new cluster."
            self.faults.add(InputError(f"Cluster {name} is encrypted with {used}, which EKS cannot swap. {remedy}"))
            return []
        forecast.new_key = None if arn else f"arn:{aws.partition}:kms:{aws.region}:{aws.identity()['Account']}:key/new"
        forecast.cluster_spec = replace(forecast.cluster_spec, encryption_key_arn=arn or forecast.new_key)
        self._changes = changes
        return changes

    def calls(self, forecast: Forecast) -> Calls:
        return {"key": Call({"tags": self.spec.tags}) if self._changes else None}

    def teardown(self, teardown: Teardown) -> tuple[list[str], Calls]:
        if not self._deletes:
            return [], {}
        arn, changes = predict_key_deletion(teardown.aws, self.spec.name, self.spec.ignore)
        if arn is None:
            teardown.aws.context.warn(f"{_DELETE} deletes nothing, as the role has no key for {self.spec.name}.")
            return [], {}
        teardown.going.add(arn)
        return changes, {"key": None if teardown.outlasts_the_run else Call({**self.spec.limits, "state": "absent"})}
