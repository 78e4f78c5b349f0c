"""Why claims get no volume. Pure."""

from __future__ import annotations

from collections.abc import Mapping

from ..._core.findings import ERROR, Finding
from ..._core.text import duration, sentence
from ..._health.snapshot import Snapshot
from ..._health.storage import INSTALL_EBS, NO_PROVISIONER, driver_of, judge_driver
from ..._health.workloads import Upstream
from ..census import Census, Claim
from ..patience import STARTING_SECONDS, error


def stuck_claims(
    snapshot: Snapshot, census: Census, upstream: Upstream, events: Mapping[str, str]
) -> dict[Claim, Finding]:
    """Return the root cause of each claim that is stuck. `events` holds the latest message by uid."""
    used = {(pod.namespace, name) for pod in snapshot.pods for name in pod.claims}
    blind = snapshot.unreadable("storageclasses", "csidrivers", "csinodes", "deployments")
    in_use = {} if blind else {x.storage_class: census.classes.get(x.storage_class or "") for x in census.claims}
    of_drivers = {
        name: judge_driver(snapshot, census.drivers, found, upstream)
        for name, found in in_use.items()
        if found and driver_of(found) != NO_PROVISIONER
    }

    def cause(claim: Claim) -> Finding | None:
        name, age = claim.storage_class, snapshot.now - claim.created
        storage_class, is_used = census.classes.get(name or ""), (claim.namespace, claim.name) in used
        if claim.phase == "Lost":
            return _error(claim.ref, "Its volume has been deleted.", "Restore the data into a new claim.")
        if not blind and name and storage_class is None:
            return _error(f"StorageClass/{name}", "It does not exist.", "Create it, or make the claims with another.")
        if not blind and name is None:
            return _error("StorageClass/(default)", "No class is the default.", INSTALL_EBS)
        waits_for_pod = blind or (storage_class or {}).get("volumeBindingMode") == "WaitForFirstConsumer"
        if (of_driver := of_drivers.get(name)) and of_driver.severity == ERROR and (is_used or not waits_for_pod):
            return of_driver
        if age > STARTING_SECONDS and (claim.has_node or not waits_for_pod):
            said = f" {sentence(events[claim.uid])}" if claim.uid in events else ""
            remedy = f"See why: kubectl -n {claim.namespace} describe pvc {claim.name}"
            return _error(claim.ref, f"It has had no volume for {duration(age)}.{said}", remedy)
        return None

    return {claim: found for claim in census.claims if (found := cause(claim))}


def _error(ref: str, message: str, remedy: str) -> Finding:
    return error("storage_unavailable", ref, message, remedy)
