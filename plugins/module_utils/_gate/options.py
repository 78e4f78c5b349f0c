"""The gate's options as a Wanted, with bad ones refused."""

from __future__ import annotations

import re
from typing import Any

from .._errors import InputError
from .._readiness.snapshot import Wanted

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_RELEASE = re.compile(r"[a-z0-9]([-.a-z0-9]{0,51}[a-z0-9])?")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def read_wanted(params: dict[str, Any]) -> Wanted:
    namespace = (params.get("namespace") or "default").strip()
    release = (params.get("release_name") or "").strip()
    if not _NAMESPACE.fullmatch(namespace):
        raise InputError(f"namespace {namespace!r} is not valid: it takes up to 63 lower-case letters, digits and '-'.")
    if release and not _RELEASE.fullmatch(release):
        raise InputError(
            f"release_name {release!r} is not valid: it takes up to 53 lower-case letters, digits, '-' and '.'."
        )
    if params["min_nodes"] < 0:
        raise InputError(f"min_nodes is {params['min_nodes']}, but it must be 0 or more.")
    architecture = params.get("architecture") or ""
    return Wanted(
        namespace=namespace,
        release_name=release,
        nodegroups=tuple(dict.fromkeys(name.strip() for name in params.get("nodegroups") or () if name.strip())),
        min_nodes=params["min_nodes"],
        architecture=_ARCHITECTURES.get(architecture, architecture),
        has_manifests=params.get("manifests") is not None,
    )
