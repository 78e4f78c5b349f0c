"""Reads what decides how each workload moves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ..._core.context import Context
from ..._core.errors import TransientError
from ..._core.parallel import parallel_map
from ..._core.text import one_line
from ..._core.values import Json
from ..._kube import kinds
from ..._kube.errors import KubeDenied, KubeError
from ..._kube.records import Node
from ..._scheduling.pods import UNFINISHED
from ..._scheduling.quotas import Quota, pod_usage
from .evictable import EvictablePod
from .group_pods import GroupPods
from .moves import Move, Namespace, move_of
from .pod_writes import try_detaching


class MoveReader:
    """Decides once for each workload. `excused` gives the reason why the task does not wait for one, or ''."""

    def __init__(
        self, context: Context, group_pods: GroupPods, nodes: Collection[Node], excused: Callable[[str], str]
    ) -> None:
        self._context, self._group_pods, self._nodes, self._excused = context, group_pods, nodes, excused
        self._known: dict[str, Move] = {}

    def of(self, evictables: Iterable[EvictablePod]) -> dict[str, Move]:
        """Return the move of each workload of these pods."""
        samples = {each.pod.owner: each for each in evictables if each.pod.owner_kind and not each.pod.deleting}
        new = [each for owner, each in samples.items() if owner not in self._known]
        names = sorted({each.pod.namespace for each in new if each.pod.owner_kind == "Deployment"})
        namespaces = dict(zip(names, parallel_map(self._namespace, names), strict=True))
        moves = parallel_map(lambda each: self._move(each, namespaces.get(each.pod.namespace)), new)
        self._known |= {each.pod.owner: move for each, move in zip(new, moves, strict=True)}
        return {owner: self._known[owner] for owner in samples}

    def _move(self, evictable: EvictablePod, namespace: Namespace | None) -> Move:
        if namespace is None and evictable.pod.owner_kind == "Deployment":
            return Move(pause="the caller may not read its namespace")
        move = move_of(evictable, namespace or Namespace({}, {}), self._nodes)
        reason = move.surge and (self._excused(evictable.pod.owner) or self._refusal(evictable))
        return Move(pause=reason) if reason else move

    def _refusal(self, evictable: EvictablePod) -> str:
        """RBAC or an admission policy may forbid the change to the pod."""
        try:
            try_detaching(self._group_pods.kube, evictable)
        except KubeError as error:
            if isinstance(error, TransientError):
                raise
            return f"the API server refuses to patch its pods: {one_line(error.detail, 200)}"
        return ""

    def _namespace(self, name: str) -> Namespace | None:
        def listed(kind: kinds.Kind) -> dict[str, Json]:
            return {each["metadata"]["name"]: each for each in self._group_pods.items(kind.path(name), dict)}

        try:
            quotas = [Quota.parse(name, raw, raw) for raw in listed(kinds.RESOURCE_QUOTAS).values()]
            services = list(listed(kinds.SERVICES).values())
            return Namespace(listed(kinds.DEPLOYMENTS), listed(kinds.CLAIMS), services, self._at_rest(name, quotas))
        except KubeDenied as error:
            self._context.warn(f"The check for pods that can move with no gap was skipped in {name}. {error}")
            return None

    def _at_rest(self, namespace: str, quotas: list[Quota]) -> list[Quota]:
        """Return the quotas without what a drain under way, or a killed one, takes of them for the moment."""
        path = kinds.PODS.path(namespace)
        pods = self._group_pods.items(path, EvictablePod.parse, fields=UNFINISHED) if quotas else []
        passing = [each.raw for each in pods if each and (each.pod.detached or each.pod.deleting)]

        def credited(quota: Quota) -> Quota:
            used = Counter(quota.used)
            for pod in filter(quota.covers, passing):
                used.subtract(pod_usage(pod))
            return replace(quota, used=used)

        return list(map(credited, quotas))
