"""The versions of an add-on that EKS offers, and whether the installed ones suit another Kubernetes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.parallel import parallel_map
from .._core.values import Json, JsonView, given
from .session import Aws

CODES = {
    "addon_incompatible": """
        The installed version of an add-on is not offered for the Kubernetes of an upgrade or a rollback. A warning that
        names the version to move to. Before an upgrade, it is an error if EKS offers none.
    """,
}


@dataclass(frozen=True)
class Offer:
    """Lists an add-on's versions, newest first, for one Kubernetes version or with None for any."""

    kubernetes: str | None
    versions: list[str]
    default: str | None

    @classmethod
    def of(cls, kubernetes: str | None, addons: Iterable[Json]) -> Offer:
        """Return the offer in a DescribeAddonVersions reply. It has no default unless `kubernetes` is given."""
        fits = {
            release["addonVersion"]: kubernetes and fit.get("defaultVersion")
            for addon in addons
            for release in addon.get("addonVersions") or []
            for fit in release.get("compatibilities") or []
            if kubernetes in (None, fit.get("clusterVersion"))
        }
        versions = sorted(fits, key=version_key, reverse=True)
        return cls(kubernetes, versions, next((version for version in versions if fits[version]), None))

    @property
    def scope(self) -> str:
        """' for Kubernetes VERSION', for a message, or ''."""
        return f" for Kubernetes {self.kubernetes}" if self.kubernetes else ""


def version_key(version: str) -> list[int]:
    """Return a key that sorts v1.9.0-eksbuild.10 before v1.10.0-eksbuild.2."""
    return [int(number) for number in re.findall(r"\d+", version)]


def read_offer(aws: Aws, name: str, kubernetes: str | None) -> Offer:
    """Return the add-on's versions for this Kubernetes version, or with None for any. There may be none."""
    query = given(addonName=name, kubernetesVersion=kubernetes)
    return Offer.of(kubernetes, aws.items("eks", "DescribeAddonVersions", "addons", **query))


def check_addon_versions(aws: Aws, addons: Iterable[JsonView], target: str) -> Iterator[Finding]:
    """Report the add-ons whose version EKS does not offer for `target`."""
    for addon, offer in parallel_map(lambda each: (each, read_offer(aws, each["addonName"], target)), addons):
        ref, version = f"Addon/{addon['addonName']}", addon["addonVersion"]
        if not offer.versions:
            remedy = "Wait until its publisher offers one, or remove the add-on."
            yield Finding(
                "addon_incompatible", ERROR, ref, f"EKS offers no version of it for {target}.", remedy, PERMANENT
            )
        elif version not in offer.versions:
            remedy = f"Move it to {offer.default or offer.versions[0]} once the control plane runs {target}."
            remedy += " In an upgrade, the role does that for its own."
            yield Finding(
                "addon_incompatible", WARNING, ref, f"Its {version} is not offered for {target}.", remedy, PERMANENT
            )
