"""Whether a KMS key can encrypt a cluster's secrets or a volume. Pure."""

from __future__ import annotations

from .._core.values import JsonView

_USABLE_STATES = ("Enabled", "Updating")


def key_fault(key: JsonView | None, region: str) -> str:
    """Return a sentence on why the key that DescribeKey gave is of no use in the region, or ''."""
    if key is None or f":{region}:" not in key["Arn"]:
        return f"KMS has no such key in {region}."
    if key["KeyState"] not in _USABLE_STATES:
        return f"The key is {key['KeyState']}."
    if key.get("KeySpec", "SYMMETRIC_DEFAULT") != "SYMMETRIC_DEFAULT":
        return f"The key is {key['KeySpec']}, and not a symmetric one."
    return ""
