"""The role's step for the default StorageClass. The add-ons' step installs the driver."""

from __future__ import annotations

from typing import ClassVar

from ..._core.values import Json
from ..._storage.plan import fits_class
from ..._storage.task import predict_storage
from ..forecast import Forecast
from ..step import Call, Calls, Step


class Storage(Step):
    """Provides a default class, whose volumes get eks_tags."""

    tag = "eks_storage"
    variables: ClassVar[Json] = {"eks_storage": {"type": "bool"}}

    def parse(self, variables: Json) -> None:
        self._stated = variables["eks_storage"]

    def foresee(self, forecast: Forecast) -> None:
        forecast.storage = self._stated

    def plan(self, forecast: Forecast) -> list[str]:
        return predict_storage(forecast.aws, forecast.cluster) if forecast.wants_storage else []

    def calls(self, forecast: Forecast) -> Calls:
        tags = {key: value for key, value in self.spec.tags.items() if fits_class(key, value)}
        return {"storage": Call({"volume_tags": tags}) if forecast.wants_storage else None}
