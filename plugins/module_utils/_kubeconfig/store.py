"""The kubeconfig file: edited under a lock, replaced in one step, readable by its owner only."""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .._errors import InputError, NodereadyError
from .._wait import Deadline, retry
from .document import Json, parse, render
from .entries import is_empty

_MODE = 0o600


@dataclass(frozen=True)
class Edit:
    before: Json
    after: Json
    changed: bool


def edit_file(path: str, change: Callable[[Json], Json], deadline: Deadline, *, check_mode: bool, add: bool) -> Edit:
    """A symlink is followed and kept. Unless `add` is set, a file that needs no edit is not touched at all."""
    target = Path(os.path.realpath(path))
    try:
        if check_mode or not (add or target.exists()):
            return _plan(target, change, add)
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(target.parent, deadline):
            edit = _plan(target, change, add)
            if edit.changed:
                _apply(target, edit, keep_file=os.path.islink(path))
            return edit
    except OSError as error:
        raise NodereadyError(f"The kubeconfig {path} cannot be updated: {error.strerror}.") from error


def _plan(target: Path, change: Callable[[Json], Json], add: bool) -> Edit:
    exists = target.exists()
    if exists and not target.is_file():
        raise InputError(f"{target} is not a regular file: path must name the kubeconfig itself.")
    before = parse(target.read_bytes(), str(target)) if exists else {}
    after = change(before)
    exposed = add and exists and stat.S_IMODE(target.stat().st_mode) & 0o077
    return Edit(before, after, after != before or bool(exposed))


def _apply(target: Path, edit: Edit, *, keep_file: bool) -> None:
    if edit.after == edit.before:
        target.chmod(_MODE)
    elif is_empty(edit.after) and not keep_file:
        target.unlink()
    else:
        _replace(target, render(edit.after))


def _replace(target: Path, content: bytes) -> None:
    # Under the lock one name is enough, and the next run clears what a killed one left.
    draft = target.with_name(f".{target.name}.nodeready")
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, _MODE)) as file:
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
def _locked(directory: Path, deadline: Deadline) -> Iterator[None]:
    """The directory is locked, as the file gets replaced and a lock file would outlive a killed run."""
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
