"""How EC2 and Elastic Load Balancing refuse to delete a thing that another still holds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._core.errors import ServiceError
from .errors import AwsError

_CODES = (
    "DependencyViolation",
    "InvalidIPAddress.InUse",
    "InvalidNetworkInterface.InUse",
    "ResourceInUse",
    "VolumeInUse",
)
# For a while after its NAT gateway has gone, EC2 refuses an address in the words for bad credentials.
_STILL_ASSOCIATED = ("ec2:ReleaseAddress", "AuthFailure")


class StillUsed(ServiceError):
    """A deletion was refused for now. What held the thing may have been deleted a moment ago."""


@contextmanager
def explaining_use(doing: str) -> Iterator[None]:
    """Raise such a refusal as StillUsed. `doing` is like 'deleting subnet subnet-1'."""
    try:
        yield
    except AwsError as error:
        if error.code not in _CODES and (error.action, error.code) != _STILL_ASSOCIATED:
            raise
        raise StillUsed(
            f"{doing[0].upper()}{doing[1:]} has to wait, as something still uses it ({error.code})."
        ) from None
