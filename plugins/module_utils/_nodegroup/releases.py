"""Reads which releases of its node images AWS has published."""

from __future__ import annotations

import json
from datetime import datetime
from typing import NamedTuple

from .._aws.session import Aws
from .spec.images import BOTTLEROCKET, family_of
from .spec.releases import parameter_name


class Release(NamedTuple):
    """A release as EKS names it, and when its parameter was last written."""

    name: str | None
    published: datetime


def read_release(aws: Aws, ami_type: str, version: str, release: str | None = None) -> Release | None:
    """Return the named release, or else the newest, for a Kubernetes version. Return None if AWS lists none."""
    name = parameter_name(ami_type, version, release)
    found = aws.find("ssm", "GetParameter", "Parameter", Name=name) if name else None
    if found is None:
        return None
    value = found["Value"]
    is_plain = family_of(ami_type) == BOTTLEROCKET
    return Release(value if is_plain else json.loads(value).get("release_version", release), found["LastModifiedDate"])
