"""The rights of the EBS driver's role, which depend on the driver's version and on the account."""

from __future__ import annotations

import re

from .._addon.spec import AddonSpec
from .._aws.addon_versions import read_offer
from .._aws.ebs import default_ebs_key
from .._aws.retries import CHECK_SECONDS
from .._aws.session import Aws
from .._cluster.versions import default_version
from .._core.errors import ServiceError
from .._core.values import Json
from .._iam.controllers.catalog import key_statements
from .forecast import Forecast
from .plan import EBS_DRIVER

# The first that tags its volumes with the cluster's name.
_FIRST_TO_TAG = (1, 58)


def driver_options(forecast: Forecast, listed: AddonSpec | None) -> Json:
    """Return the options of eks_iam_role for the driver. A cluster that exists may have volumes without the tag."""
    aws, options = forecast.aws.optional(CHECK_SECONDS), dict[str, object]()
    try:
        if forecast.cluster is None and aws.partition == "aws" and _version(aws, forecast, listed) >= _FIRST_TO_TAG:
            options["own_volumes_only"] = True
    except ServiceError as error:
        aws.context.warn(f"The EBS driver's role is not kept to its cluster, as its version is not known. {error}")
    try:
        if key := default_ebs_key(aws):
            options["inline_policy"] = {"Version": "2012-10-17", "Statement": key_statements(key)}
    except ServiceError as error:
        aws.context.warn(f"The check of the account's default key for EBS was skipped. {error}")
    return options


def _version(aws: Aws, forecast: Forecast, listed: AddonSpec | None) -> tuple[int, ...]:
    """Return the version that is stated, or else EKS's default, or () if there is none."""
    stated = _numbers((listed and listed.version) or "")
    if not stated and (kubernetes := forecast.spec.cluster.version or default_version(aws)):
        return _numbers(read_offer(aws, EBS_DRIVER, kubernetes).default or "")
    return stated


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
