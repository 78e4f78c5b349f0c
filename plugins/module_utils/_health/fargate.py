"""Which pods a Fargate profile takes. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from .._core.values import JsonView

# EKS puts both on a pod that it admits for Fargate. A pod that comes with the label asks for that profile.
PROFILE_LABEL = "eks.amazonaws.com/fargate-profile"


def selects(selectors: Iterable[JsonView], namespace: str, labels: Mapping[str, str] | None) -> bool:
    """Return whether any of a profile's selectors matches such pods. With no `labels`, the namespace decides."""
    return any(
        fnmatchcase(namespace, each.get("namespace", "")) and (labels is None or _has(labels, each.get("labels") or {}))
        for each in selectors
    )


def _has(labels: Mapping[str, str], patterns: Mapping[str, str]) -> bool:
    return all(
        any(fnmatchcase(key, key_pattern) and fnmatchcase(value, pattern) for key, value in labels.items())
        for key_pattern, pattern in patterns.items()
    )


def profile_for(profiles: Iterable[JsonView], namespace: str, labels: Mapping[str, str] | None, status: str) -> str:
    """Return the name of the profile in this status that takes such pods, or ''. Of several, EKS takes the first."""
    asked = (labels or {}).get(PROFILE_LABEL)
    names = (
        str(each["fargateProfileName"])
        for each in profiles
        if each.get("status") == status and selects(each["selectors"], namespace, labels)
    )
    return min((name for name in names if asked in (None, name)), default="")


def opts_out(metadata: JsonView) -> bool:
    """Return whether a pod has the annotation that keeps it on EC2, whatever profile selects it."""
    return bool((metadata.get("annotations") or {}).get("eks.amazonaws.com/compute-type") == "ec2")
