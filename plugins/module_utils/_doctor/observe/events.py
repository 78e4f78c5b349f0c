"""Reads the cluster's warnings."""

from __future__ import annotations

import re

from ..._chart.observe.reads import Reads
from ..._core.parallel import parallel_map
from ..._core.values import Json
from ..._health.pod_faults import SETUP_EVENTS
from ..._kube import kinds
from ..._kube.objects import Event
from ..checks.recurring import LEAST_COUNT

_OF_WORKLOADS = (*SETUP_EVENTS, "FailedCreate", "FailedPostStartHook", "ProvisioningFailed", "Unhealthy")
# Their own status says whether a warning still holds.
_JUDGED_BY_STATUS = (
    *("DaemonSet", "Deployment", "Endpoints", "HorizontalPodAutoscaler", "Job", "PersistentVolumeClaim", "Pod"),
    *("ReplicaSet", "StatefulSet"),
)
# An audit of a policy, a Job started by hand, traffic that crosses zones, and a lost race for a write.
_ROUTINE = re.compile(
    r"^(PolicyViolation|UnexpectedJob|TopologyAwareHintsDisabled|FailedToUpdateEndpoint\w*) "
    r"|the object has been modified"
)
_SUCCESS = re.compile(r"Success|Succeeded|^(Created|Ensured|Issued|Ready|Synced|Updated|Valid)")
_MOST_FOLLOWED = 50


def read_warnings(reads: Reads) -> tuple[list[Event], dict[str, Event]]:
    """Return those that tell why pods do not run, and by each other object its latest, of repeated ones if any."""

    def parse(raw: Json) -> tuple[Event | None, Event | None]:
        event = Event.parse(raw)
        if raw.get("involvedObject", {}).get("kind") in _JUDGED_BY_STATUS:
            return event if event.reason in _OF_WORKLOADS else None, None
        return None, None if _ROUTINE.search(f"{event.reason} {event.message}") else event

    found = reads.items(kinds.EVENTS, parse, fields="type=Warning")
    others = sorted(
        (other for _own, other in found if other), key=lambda each: (each.count >= LEAST_COUNT, each.last_seen)
    )
    latest = {each.about: each for each in others}
    followed = sorted((each for each in latest.values() if each.count > 1), key=lambda each: -each.last_seen)
    made_good = parallel_map(lambda each: each.about if _is_made_good(reads, each) else "", followed[:_MOST_FOLLOWED])
    return [own for own, _other in found if own], {ref: x for ref, x in latest.items() if ref not in made_good}


def _is_made_good(reads: Reads, warning: Event) -> bool:
    """Return whether the object's controller has since told of a success."""
    namespace = warning.about.split("/")[1] if warning.about.count("/") > 1 else ""
    fields = f"type=Normal,involvedObject.uid={warning.subject}"
    later = reads.items(kinds.EVENTS, Event.parse, namespace, fields=fields) if warning.subject else ()
    return any(each.last_seen > warning.last_seen and _SUCCESS.search(each.reason) for each in later)
