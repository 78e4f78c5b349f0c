"""Parses and validates the gate's options."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from .._core.errors import InputError
from .._core.option_names import typed
from .._core.report import Ignore
from .._helm.spec import NAMESPACE, RELEASE_NAME

_HELM_VERSION = re.compile(r"v?([34])(\.\S+)?")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class OwnInstall:
    """Tells how eks_release will run helm. It applies crds/ itself, and remedies name its options."""

    server_side: bool = False
    force_conflicts: bool = False
    take_ownership: bool = False
    # Whether an unknown field is refused under Helm 3 too.
    strict: bool = False


@dataclass(frozen=True)
class GateOptions:
    """What the cluster must be ready for, and which findings are accepted."""

    namespace: str = "default"
    release_name: str = ""
    nodegroups: tuple[str, ...] = ()
    min_nodes: int = 1
    architecture: str = ""
    # With manifests, their own pods decide which taints matter.
    has_manifests: bool = False
    # The node group modules want a group's desired size Ready; the gate, its minimum.
    full_size: bool = False
    ignore: Ignore = None
    wait: bool = True
    require_verified: bool = False
    # 3 or 4. None if the verdict must hold for both.
    helm_version: int | None = None
    check_images: bool = False
    own_install: OwnInstall | None = None
    # The codes of warnings that stay in the findings and are not shown, as nobody could act on them.
    quiet: tuple[str, ...] = ()


def parse_gate_options(params: dict[str, Any]) -> GateOptions:
    """Return the options in `params`. Raise InputError for a bad namespace, release name or `min_nodes`."""
    namespace = (params.get("namespace") or "default").strip()
    release = (params.get("release_name") or "").strip()
    if not NAMESPACE.fullmatch(namespace):
        raise InputError(
            f"{typed('namespace')} {namespace!r} is not valid: it takes up to 63 lower-case letters, digits and '-'."
        )
    if release and not RELEASE_NAME.fullmatch(release):
        raise InputError(
            f"{typed('release_name')} {release!r} is not valid: it takes up to 53 lower-case letters, digits, '-' and "
            f"'.'."
        )
    if params["min_nodes"] < 0:
        raise InputError(f"{typed('min_nodes')} is {params['min_nodes']}, but it must be 0 or more.")
    architecture = params.get("architecture") or ""
    return GateOptions(
        namespace=namespace,
        release_name=release,
        nodegroups=tuple(dict.fromkeys(name.strip() for name in params.get("nodegroups") or () if name.strip())),
        min_nodes=params["min_nodes"],
        architecture=_ARCHITECTURES.get(architecture, architecture),
        has_manifests=params.get("manifests") is not None,
        ignore=params.get("ignore"),
        wait=params.get("wait", True),
        require_verified=bool(params.get("require_verified")),
        check_images=bool(params.get("check_images")),
        helm_version=_helm_version(params.get("helm_version")),
    )


def _helm_version(given: object) -> int | None:
    """Return the major version in 3, '4.2' or what `helm version --short` prints, or None if none is given."""
    spelt = str(given if given is not None else "").strip()
    found = _HELM_VERSION.fullmatch(spelt)
    if spelt and not found:
        raise InputError(f"{typed('helm_version')} is {spelt!r}, but it must be 3 or 4, or a version such as v4.2.0.")
    return int(found[1]) if found else None
