"""The Kubernetes versions that EKS offers in a region."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from .._aws.cluster_settings import cluster_settings
from .._aws.retries import CHECK_SECONDS
from .._aws.session import Aws
from .._core.errors import ServiceError
from .._core.findings import ERROR, PERMANENT, WARNING, Finding
from .._core.option_names import typed
from .._core.values import Json, minor

CODES = {
    "version_not_offered": """
        EKS does not offer `version` in this region. Without `eks:DescribeClusterVersions`, or with a botocore that
        lacks it, the versions that the kube-proxy add-on supports are used. Those may include retired ones.
    """,
    "extended_support": """
        A warning: the cluster is to be made or kept at a version whose standard support has ended. Its control plane
        then costs $0.60 an hour in place of $0.10, about $365 more a month. After extended support, EKS upgrades it
        unasked. The remedy names the oldest version in standard support.
    """,
    "support_ending": """
        A warning of the doctor's: standard support for the cluster's version ends within 90 days. EKS then charges six
        times as much or, with `support_type: standard`, upgrades the control plane.
    """,
    "standard_support_ended": """
        The cluster would have `support_type: standard` at a version whose standard support has ended, which EKS
        refuses. Upgrade first, or in the same task. A rollback to such a version needs `support_type: extended`.
    """,
}
_NOTICE_SECONDS = 90 * 86400


def check_version(aws: Aws, version: str, current: str = "0.0") -> Iterator[Finding]:
    """Yield an error if EKS does not offer this version in the region. The remedy leaves out those before `current`."""
    offered = sorted(_offered(aws), key=minor)
    if offered and version not in offered:
        yield Finding(
            "version_not_offered",
            ERROR,
            f"Version/{version}",
            f"EKS does not offer Kubernetes {version} in {aws.region}.",
            f"Choose one of {', '.join([x for x in offered if minor(x) >= minor(current)] or offered)}.",
            PERMANENT,
        )


def check_support(aws: Aws, name: str, version: str | None, *, needs_standard: bool = False) -> Iterator[Finding]:
    """Warn if the version, or with None the default one, is out of standard support. `needs_standard` refuses it."""
    listed = _versions(aws)
    found = next(
        (each for each in listed if each["clusterVersion"] == version or (not version and each.get("defaultVersion"))),
        {},
    )
    if found.get("versionStatus") not in ("EXTENDED_SUPPORT", "UNSUPPORTED"):
        return
    standard, last = (
        f" on {day:%Y-%m-%d}" if (day := found.get(f"endOf{kind}SupportDate")) else ""
        for kind in ("Standard", "Extended")
    )
    message = (
        f"Standard support for Kubernetes {found['clusterVersion']} ended{standard}, "
        "so its control plane costs $0.60 an hour in place of $0.10."
    )
    if found["versionStatus"] == "UNSUPPORTED":
        message += f" Extended support ended{last}, and EKS may upgrade it at any time."
    cheap = min(
        (each["clusterVersion"] for each in listed if each.get("versionStatus") == "STANDARD_SUPPORT"),
        key=minor,
        default="",
    )
    remedy = f"Use {cheap} or later." if cheap else "Use a version in standard support."
    if needs_standard:
        message = (
            f"Its {typed('support_type')} would be standard, but that ended for {found['clusterVersion']}{standard}."
        )
        remedy += f" Or set {typed('support_type')} to extended, which costs $0.60 an hour in place of $0.10."
        yield Finding("standard_support_ended", ERROR, f"Cluster/{name}", message, remedy, PERMANENT)
        return
    yield Finding("extended_support", WARNING, f"Cluster/{name}", message, remedy, PERMANENT)


def support_ending(aws: Aws, cluster: Json) -> Iterator[Finding]:
    """Warn if the standard support of the cluster's version is about to end."""
    found = next((each for each in _versions(aws) if each["clusterVersion"] == cluster["version"]), {})
    end = found.get("endOfStandardSupportDate")
    if found.get("versionStatus") == "STANDARD_SUPPORT" and end and end.timestamp() - time.time() < _NOTICE_SECONDS:
        upgrades = cluster_settings(cluster)["support_type"] == "standard"
        then = "EKS then upgrades it" if upgrades else "Its control plane then costs $0.60 an hour in place of $0.10"
        message = f"Standard support for Kubernetes {cluster['version']} ends on {end:%Y-%m-%d}. {then}."
        remedy = "Upgrade before that. The doctor's upgrade_to rehearses it."
        yield Finding("support_ending", WARNING, f"Cluster/{cluster['name']}", message, remedy, PERMANENT)


def default_version(aws: Aws) -> str | None:
    """Return the version of a new cluster that states none, or None if EKS cannot be asked.

    It is EKS's default or, if that has left standard support, the oldest that has not.
    """
    listed = _listed(aws.optional(CHECK_SECONDS))
    listed.sort(key=lambda each: (not each.get("defaultVersion"), minor(each["clusterVersion"])))
    standard = [each for each in listed if each.get("versionStatus") == "STANDARD_SUPPORT"]
    return next((str(each["clusterVersion"]) for each in standard or listed), None)


def _offered(aws: Aws) -> set[str]:
    """Ask EKS for its list. Failing that, take the versions that kube-proxy is built for, retired ones included."""
    if listed := _listed(aws):
        return {entry["clusterVersion"] for entry in listed if entry.get("versionStatus") != "UNSUPPORTED"}
    return {
        compatibility["clusterVersion"]
        for addon in aws.items("eks", "DescribeAddonVersions", "addons", addonName="kube-proxy")
        for build in addon.get("addonVersions") or ()
        for compatibility in build.get("compatibilities") or ()
    }


def _listed(aws: Aws) -> list[Json]:
    """Return EKS's list of versions, or [] if this botocore or this caller cannot ask for it."""
    with contextlib.suppress(ServiceError):
        return _versions(aws)
    return []


def _versions(aws: Aws) -> list[Json]:
    return aws.items("eks", "DescribeClusterVersions", "clusterVersions", includeAll=True)
