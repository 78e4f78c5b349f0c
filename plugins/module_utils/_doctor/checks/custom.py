"""Custom resources that say that they are not Ready. Pure."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ..._core.findings import ERROR, WARNING, Finding
from ..._core.text import duration, sentence
from ..._health.snapshot import Snapshot
from ..inventory import Inventory, Unready
from ..patience import error, unless_young

CODES = {
    "resource_not_ready": """
        A custom resource has said for five minutes that it is not Ready, Synced, Accepted or Programmed. The message
        gives its own words. A warning if it does not know. One that is off on purpose does not count, nor does one
        whose controlling resource has such a condition itself.
    """,
}


def unready_resources(snapshot: Snapshot, inventory: Inventory) -> dict[Unready, Finding]:
    """Return the finding of each. One that refers to another, as a Certificate does to its issuer, follows from it."""
    found = {x: _finding(x, snapshot.now - x.since) for x in inventory.unready}
    by_name: dict[tuple[str, str], list[Unready]] = defaultdict(list)
    for resource, finding in found.items():
        by_name[resource.namespace, resource.name] += [resource] if finding.severity == ERROR else []

    def causes(resource: Unready) -> list[Finding]:
        return [
            found[other]
            for kind, name in resource.references
            for namespace in (resource.namespace, "")
            for other in by_name.get((namespace, name), ())
            if other is not resource and kind in ("", other.kind.kind)
        ]

    return {
        resource: each.because(causes(resource)) if each.severity == ERROR else each for resource, each in found.items()
    }


def _finding(resource: Unready, age: float) -> Finding:
    place = f"-n {resource.namespace} " if resource.namespace else ""
    describe = f"kubectl {place}describe {resource.kind.plural}.{resource.kind.group} {resource.name}"
    message = f"For {duration(age)} it has said {sentence(resource.says)}"
    remedy = f"Remove the cause that it names. Its events may say more: {describe}"
    finding = error("resource_not_ready", resource.ref, message, remedy)
    return unless_young(replace(finding, severity=WARNING, undecided=True) if resource.is_unknown else finding, age)
