"""Whether EKS offers an add-on of a given name."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .._aws.addon_versions import Offer, read_offer
from .._aws.session import Aws
from .._core.errors import InputError, ServiceError
from .._core.findings import PERMANENT, WARNING, Finding
from .._core.text import did_you_mean
from .._core.values import given
from .catalog import KNOWN_NAMES

CODES = {
    "addon_unknown": """
        Warning. The add-on should be absent, but EKS neither has nor offers one of that name. The name is probably
        mistyped.
    """,
}


def require_offer(aws: Aws, name: str, kubernetes: str | None) -> Offer:
    """Return the add-on's versions for this Kubernetes version, or for any. Raise InputError if there are none."""
    offer = read_offer(aws, name, kubernetes)
    if not offer.versions:
        raise InputError(f"EKS has no add-on named {name}{offer.scope}.{_suggestion(aws, name, kubernetes)}")
    return offer


def unknown_name(aws: Aws, name: str, kubernetes: str | None) -> Iterator[Finding]:
    """Warn if EKS offers no add-on of this name, as one that should be absent is then probably mistyped."""
    if not read_offer(aws, name, None).versions:
        message = (
            f"No add-on of this name is installed or offered, so none is removed.{_suggestion(aws, name, kubernetes)}"
        )
        yield Finding("addon_unknown", WARNING, f"Addon/{name}", message, "Check the name.", PERMANENT)


def _suggestion(aws: Aws, name: str, kubernetes: str | None) -> str:
    names = set(KNOWN_NAMES)
    with contextlib.suppress(ServiceError):
        offered = aws.items("eks", "DescribeAddonVersions", "addons", **given(kubernetesVersion=kubernetes))
        names.update(addon["addonName"] for addon in offered)
    return "" if name in names else did_you_mean(name, names)
