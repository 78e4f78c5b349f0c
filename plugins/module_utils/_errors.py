"""The failures that a module reports as a sentence rather than a traceback."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any


class NodereadyError(Exception):
    """A failure with a message for the user. `result` holds return values that the failed task still gives."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result


class InputError(NodereadyError):
    """The task asks for something that cannot be done as written."""


class TransientError(NodereadyError):
    """A service did not answer properly this time. A wait carries on through these."""


class WaitTimeout(NodereadyError):
    """The deadline passed while something was still converging. If the last poll failed, that is its __cause__."""


def require_library(name: str, package: str | None = None) -> ModuleType:
    """Import a third-party library when it is first needed, so that a task pays only for those it uses."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        package = package or name.partition(".")[0]
        raise NodereadyError(
            f"The Python library {package} is missing: install it with '{sys.executable} -m pip install {package}'."
        ) from error
