"""Polling with a deadline, and the sandbox's own error."""

import time


class SandboxError(Exception):
    """The sandbox could not do what was asked."""


def wait_until(condition, timeout=30.0, what=None, interval=0.05):
    """Return the first truthy result of `condition()`, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what or getattr(condition, '__qualname__', 'a condition')}.")
        time.sleep(interval)
    return result
