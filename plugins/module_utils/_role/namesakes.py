"""Looks for a cluster of the role's name elsewhere, when only the environment has chosen the region or the account."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from concurrent.futures import wait

from .._aws.lookup import find_cluster
from .._aws.session import Aws
from .._core.checks import enforce
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.parallel import start_each
from .._core.text import join_names
from .._kubeconfig.task import clusters_in
from .spec import RoleSpec

CODES = {
    "cluster_elsewhere": """
        The role would create a cluster in a region or account that only the environment chose, and one of that name
        exists in another region, or in the kubeconfig under another account. Say which is meant with `eks_region`, or
        with `eks_account` or `eks_profile`. A teardown that finds no cluster only warns.
    """,
}
_OTHER_REGIONS_SECONDS = 5.0


def check_namesakes(aws: Aws, spec: RoleSpec, unstated: Collection[str], path: str | None, *, creating: bool) -> None:
    """Raise InputError if a second cluster of this name would be made.

    `unstated` names the target's options that only the environment has chosen. `path` is the kubeconfig's.
    """
    name, account = spec.cluster.name, aws.identity()["Account"]

    def finding(where: str, variable: str) -> Finding:
        message = f"There is none in {aws.region} of account {account}, but there is one {where}."
        remedy = f"Set {variable} to the one that you mean."
        return Finding(
            "cluster_elsewhere", ERROR if creating else WARNING, f"Cluster/{name}", message, remedy, PERMANENT
        )

    def namesakes() -> Iterator[Finding]:
        if "region" in unstated and (regions := _regions_with(aws, name)):
            yield finding(f"in {join_names(regions)}", "eks_region")
        elif "account" in unstated and "profile" in unstated and path:
            arns = (arn for arn in clusters_in(path) if arn.endswith(f":cluster/{name}"))
            if others := [arn for arn in arns if arn.split(":")[4] != account]:
                yield finding(f"in the kubeconfig {path}: {join_names(others)}", "eks_account or eks_profile")

    enforce(aws.context, {"namesakes": namesakes}, spec.ignore, f"Cluster {name} was not created.")


def _regions_with(aws: Aws, name: str) -> list[str]:
    """A region that is not enabled refuses the read, and one that is out of reach is not waited for."""
    regions = sorted(set(aws.session.get_available_regions("eks", aws.partition)) - {aws.region})
    limit = aws.context.deadline.within(_OTHER_REGIONS_SECONDS)
    reads = start_each(lambda region: find_cluster(aws.in_region(region, limit), name), regions, len(regions))
    done = wait(reads, limit.remaining).done
    return [
        region
        for region, read in zip(regions, reads, strict=True)
        if read in done and not read.exception() and read.result()
    ]
