"""Failures of the Kubernetes API."""

from __future__ import annotations

from typing import Any

from .._errors import NodereadyError, TransientError
from .._text import sentence


class KubeError(NodereadyError):
    """The API server refused a request. `detail` is its own text, and `details` the Status's member of that name."""

    def __init__(self, request: str, status: int, detail: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(f"Kubernetes answered {request} with {status}: {sentence(detail)}")
        self.status = status
        self.detail = detail
        self.details = details or {}


class KubeDenied(KubeError):
    """401 (the caller is unknown) or 403 (it may not do this)."""


class KubeBusy(KubeError, TransientError):
    """429, or a fault in the API server."""


class KubeUnreachable(TransientError):
    """No reply came. `timed_out` tells silence from a refused or broken connection."""

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out


class KubeUntrusted(NodereadyError):
    """The API server's certificate was not accepted."""
