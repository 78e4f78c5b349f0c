"""The role's step for the device plugins of groups with GPUs or EFA."""

from __future__ import annotations

from collections import defaultdict
from typing import ClassVar

from ..._chart.local_inputs import check_locally
from ..._core.errors import InputError, ServiceError
from ..._core.text import join_names
from ..._core.values import Json
from ..._helm.release_list import parse_releases
from ..._kube import kinds
from ..._kube.connect import connect_eks
from ..._nodegroup.spec.images import NVIDIA as OF_NVIDIA
from ..._nodegroup.spec.images import Machine
from ..device_plugins import EFA, NVIDIA, instance_types_of, lacks_nvidia_plugin
from ..forecast import Forecast
from ..plan import has_nodes
from ..step import Call, Calls, Step
from .nodegroups import Nodegroups

_READ_SECONDS = 15.0


class Devices(Step):
    """Installs each plugin that a listed group needs, unless the cluster has or gets another for that device."""

    tag = Nodegroups.tag
    variables: ClassVar[Json] = {"eks_device_plugins": {"type": "bool"}}

    def parse(self, variables: Json) -> None:
        stated = variables["eks_device_plugins"]
        self._is_on = self.spec.like_eksctl if stated is None else stated
        self._releases: list[Json] = []
        self._changes: list[str] = []

    def plan(self, forecast: Forecast) -> list[str]:
        if not (self._is_on and (needed := _needed(forecast))):
            return []
        try:
            running = _daemon_sets(forecast)
        except ServiceError as error:
            forecast.aws.context.warn(f"No device plugin is installed, as the cluster may have one. {error}")
            return []
        others = " ".join({*running, *forecast.charts} - {NVIDIA.name, EFA.name})
        chosen = [each for each in (NVIDIA, EFA) if each.name in needed and not any(x in others for x in each.signs)]
        # No type is taken away, as a group that is not listed, or is still to be drained, may have it.
        self._releases = [each.release(needed[each.name] | running.get(each.name, set())) for each in chosen]
        try:
            if chosen:
                check_locally(parse_releases(self._releases, "releases"), None)
        except InputError as error:
            raise InputError(f"The device plugins are releases. {error} Or set eks_device_plugins: false.") from None
        new = {each.name: needed[each.name] - running.get(each.name, set()) for each in chosen}
        self._changes = [f"run {name} on {join_names(types)}" for name, types in new.items() if types]
        return self._changes

    def calls(self, forecast: Forecast) -> Calls:
        if not self._releases or (forecast.check_mode and forecast.changes_the_cluster):
            return {}
        # The nodes may have rights to these images that the controller lacks.
        releases = [{**each, "check_images": False} for each in self._releases]
        call = Call(dict(self.spec.limits, releases=releases))
        # Pods that leave an old group need the devices of the new one at once. But a release needs nodes.
        moves_pods = any(each.spec.replaces or each.spec.may_be_succeeded for each in forecast.outcomes)
        is_early = self._changes and moves_pods and has_nodes(forecast.live)
        return {"early_device_plugins" if is_early else "device_plugins": call}


def _needed(forecast: Forecast) -> dict[str, set[str]]:
    """Return the instance types that each plugin has to run on, by its name."""
    needed, unserved = defaultdict[str, set[str]](set), list[str]()
    for outcome in (each for each in forecast.outcomes if each.spec.present and not each.error):
        types, image = outcome.result.get("instance_types") or (), outcome.result.get("ami_type") or ""
        accelerated = {name: kind for name in types if (kind := Machine.guess(name).accelerator)}
        if lacks_nvidia_plugin(image) and {*accelerated.values()} == {OF_NVIDIA}:
            needed[NVIDIA.name] |= accelerated.keys()
        elif (accelerated or lacks_nvidia_plugin(image)) and not image.startswith("BOTTLEROCKET"):
            unserved += [] if outcome.spec.name in forecast.live.groups else [outcome.spec.name]
        if outcome.spec.template_options.efa:
            needed[EFA.name].update(types)
    if unserved:
        forecast.aws.context.warn(
            f"The accelerators of {join_names(unserved)} need their maker's device plugin: list it in eks_releases. "
            "The role has one only for the NVIDIA types in instance_types, on Amazon Linux."
        )
    return needed


def _daemon_sets(forecast: Forecast) -> dict[str, set[str]]:
    """Return the names of all DaemonSets, each with the instance types that it is kept to."""
    if forecast.cluster is None:
        return {}
    kube = connect_eks(forecast.aws, forecast.cluster, forecast.aws.context.deadline.within(_READ_SECONDS))
    return dict(kube.items(kinds.DAEMON_SETS.path(), lambda raw: (raw["metadata"]["name"], instance_types_of(raw))))
