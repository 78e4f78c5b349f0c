"""Where Helm 3 and Helm 4 differ, and what a fault that only one of them meets amounts to. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .context import ChartContext

CODES = {
    "helm_version_matters": """
        Only one of Helm 3 and Helm 4 would fail. With `helm_version` it is an error or no finding, and without it a
        warning. [Manifests](manifests.md#helm-3-and-helm-4) lists the differences.
    """,
}


def runs(context: ChartContext, version: int) -> bool | None:
    """Return whether the install is made by this major version of helm, or None if either may make it."""
    given = context.options.helm_version
    return None if given is None else given == version


def server_side(context: ChartContext) -> bool | None:
    """Return whether helm applies objects on the server, or None. Helm 4 keeps to the method of an older release."""
    if own := context.options.own_install:
        return own.server_side
    stored = context.snapshot.release.stored
    return False if stored and stored.readable and not stored.server_side else runs(context, 4)


def client_side(context: ChartContext) -> bool | None:
    """Return whether helm creates and patches objects, as Helm 3 does, or None."""
    applies = server_side(context)
    return None if applies is None else not applies


def only_if(met: bool | None, ref: str, message: str, remedy: str) -> Iterator[Finding]:
    """Yield an error if the install is sure to meet the fault, and a warning if that turns on helm's version."""
    if met:
        yield Finding("helm_version_matters", ERROR, ref, message, remedy, PERMANENT)
    elif met is None:
        remedy = f"{remedy} If you use the other helm, say so with helm_version."
        yield Finding("helm_version_matters", WARNING, ref, message, remedy, undecided=True)
