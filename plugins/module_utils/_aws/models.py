"""botocore's descriptions of the services, read once for all sessions of a process and the workers that it forks."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any

from .._core.errors import require_library


@functools.cache
def model_loader(data_path: str | None) -> Any:
    """Return the loader for a value of botocore's setting data_path. It keeps what it has read."""
    return require_library("botocore.loaders").create_loader(data_path)


def read_ahead(*services: str) -> None:
    """Read what the clients of these services will ask for. A fault is left to the task that meets it."""
    with contextlib.suppress(Exception):
        loader = model_loader(os.environ.get("AWS_DATA_PATH"))
        loader.load_data("endpoints")
        for service in services:
            for part in ("service-2", "endpoint-rule-set-1", "paginators-1"):
                loader.load_service_model(service, part)
