"""The spread constraints under which a drain could not finish. Pure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..._core.findings import ERROR, PERMANENT, Finding
from ..._core.text import counted
from ..._kube.records import HOSTNAME_LABEL, Node
from ..._scheduling.terms import hard_spreads
from ..spec.scaling import desired_size
from .aftermath import Aftermath
from .evictable import EvictablePod
from .moves import Move

CODES = {
    "spread_blocks_drain": """
        Error. A workload must be spread evenly over hosts, and the scheduler counts a drained node as one with no pod.
        So each new node takes only `maxSkew` of its pods, which is too few. Give the constraint
        `nodeTaintsPolicy: Honor`.
    """,
}


def blocking_spreads(
    evictables: Sequence[EvictablePod],
    moves: Mapping[str, Move],
    nodes: Sequence[Node],
    group: str,
    aftermath: Aftermath,
) -> Iterator[Finding]:
    """Refuse each workload with more pods on the group than the other nodes can take while the old ones exist."""
    moving = [each for each in evictables if each.pod.owner in moves and not each.pod.deleting]
    counts = Counter(each.pod.owner for each in moving)
    replaced = {*aftermath.leaving, group, *(each["nodegroupName"] for each in aftermath.planned)}
    for owner, sample in {each.pod.owner: each for each in moving}.items():
        for spread in hard_spreads(sample.raw["spec"], sample.pod.labels):
            if spread.key != HOSTNAME_LABEL or spread.honours_taints or not spread.selector.matches(sample.pod.labels):
                continue
            selected = [node.group for node in nodes if sample.pod.placement.selects(node)]
            hosts = sum(name not in replaced for name in selected) + sum(map(desired_size, aftermath.planned))
            # With a surge of a pod for each old node, none need be empty while the last successors are placed.
            if counts[owner] > hosts * spread.max_skew and moves[owner].surge < selected.count(group):
                message = (
                    f"Its spread over hosts counts the drained nodes too, so the {counted(hosts, 'other node')} would "
                    f"take only {hosts * spread.max_skew} of its {counts[owner]} pods."
                )
                remedy = (
                    "Give the constraint nodeTaintsPolicy: Honor, or ScheduleAnyway. Or add nodes, or use roll: eks."
                )
                yield Finding("spread_blocks_drain", ERROR, owner, message, remedy, PERMANENT)
