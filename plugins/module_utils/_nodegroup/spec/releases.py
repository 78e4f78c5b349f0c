"""The releases of AWS's node images, and the public SSM parameters that name them. Pure."""

from __future__ import annotations

import re
from datetime import datetime, timezone

from ..._core.errors import InputError
from ..._core.values import text
from .images import AL2, AL2023, ARM, BOTTLEROCKET, WINDOWS, architecture_of, family_of

LATEST = "latest"
_LINUX = re.compile(r"\d+\.\d+\.\d+-(20\d\d)(\d\d)(\d\d)"), "1.34.2-20260120"
_WINDOWS = re.compile(r"\d+\.\d+-(20\d\d)\.(\d\d)\.(\d\d)"), "1.34-2026.01.20"
_FORMS = {
    AL2023: _LINUX,
    AL2: _LINUX,
    BOTTLEROCKET: (re.compile(r"\d+\.\d+\.\d+-[0-9a-f]{8}"), "1.52.0-b7ac6e1a"),
    WINDOWS: _WINDOWS,
}


def parse_release(value: str | None) -> str | None:
    """Return the option's value. Raise InputError if no family of images names a release like that."""
    release = text(value)
    if release and not any(form.fullmatch(release) for form, _example in _FORMS.values()):
        examples = ", ".join(dict.fromkeys(example for _form, example in _FORMS.values()))
        advice = " An AMI's id goes into image_id." if release.startswith("ami-") else ""
        raise InputError(f"release_version is {release!r}, but it must be {LATEST}, or like one of {examples}.{advice}")
    return release


def usual_form(ami_type: str, release: str) -> str:
    """Return an example of the family's releases if this one is not like them, and else ''."""
    form, example = _FORMS.get(family_of(ami_type), (re.compile(".*"), ""))
    return "" if form.fullmatch(release) else example


def release_date(ami_type: str, release: str) -> datetime | None:
    """Return the day in a release's name. Bottlerocket's have none."""
    found = (
        None if family_of(ami_type) == BOTTLEROCKET else _LINUX[0].fullmatch(release) or _WINDOWS[0].fullmatch(release)
    )
    try:
        return datetime(int(found[1]), int(found[2]), int(found[3]), tzinfo=timezone.utc) if found else None
    except ValueError:
        return None


def parameter_name(ami_type: str, version: str, release: str | None = None) -> str | None:
    """Return the parameter of this release, or of the newest. Windows has only the latter, and a custom image none."""
    family, architecture = family_of(ami_type), architecture_of(ami_type)
    words = [word for word in ami_type.lower().split("_")[1:] if word not in ("x86", "arm", "64")]
    if family == BOTTLEROCKET:
        variant = "-".join(["aws-k8s", version, *words])
        return f"/aws/service/bottlerocket/{variant}/{architecture}/{release or LATEST}/image_version"
    if family == WINDOWS and not release:
        edition = "-English-".join(word.title() for word in reversed(words))
        return f"/aws/service/ami-windows-latest/Windows_Server-{edition}-EKS_Optimized-{version}"
    if family == AL2023:
        flavour = f"{architecture}/{'-'.join(words)}"
        folder, stem = f"amazon-linux-2023/{flavour}", f"amazon-eks-node-al2023-{flavour.replace('/', '-')}"
    elif family == AL2:
        flavour = "-arm64" if architecture == ARM else "-gpu" if words else ""
        folder, stem = f"amazon-linux-2{flavour}", f"amazon-eks{flavour}-node"
    else:
        return None
    leaf = f"{stem}-{version}-v{release.partition('-')[2]}" if release else "recommended"
    return f"/aws/service/eks/optimized-ami/{version}/{folder}/{leaf}"
