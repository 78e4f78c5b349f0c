"""Rewrites a private file safely: under a lock, and in one step."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from .errors import NodereadyError
from .wait import Deadline, retry

PRIVATE_MODE = 0o600
# Characters of the file's name that go into its draft's, which must not get too long.
_DRAFT_NAME = 60


def replace_file(target: Path, content: bytes) -> None:
    """Give the file this content, readable by its owner only. Call it with the folder `locked`."""
    # Under the lock one name is enough, and the next run clears what a killed one left.
    draft = target.with_name(f".{target.name[:_DRAFT_NAME]}.nodeready")
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE_MODE)) as file:
            if target.exists():
                # Under become, the file must stay its owner's.
                with contextlib.suppress(PermissionError):
                    os.fchown(file.fileno(), target.stat().st_uid, target.stat().st_gid)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(directory: Path, deadline: Deadline) -> Iterator[None]:
    """Lock the directory, since the file gets replaced and a lock file would outlive a killed run."""
    handle = os.open(directory, os.O_RDONLY)
    try:
        try:
            retry(
                lambda: fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB),
                deadline,
                lambda error: deadline.seconds if isinstance(error, BlockingIOError) else 0.0,
            )
        except BlockingIOError as error:
            raise NodereadyError(f"Another process keeps {directory} locked, so nothing was written.") from error
        except OSError:
            pass  # NFS cannot lock a directory. The replacement is still atomic.
        yield
    finally:
        os.close(handle)
