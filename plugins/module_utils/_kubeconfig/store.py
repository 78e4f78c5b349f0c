"""The kubeconfig file: edited under a lock, replaced in one step, readable by its owner only."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import InputError, NodereadyError
from .._core.files import PRIVATE_MODE, locked, replace_file
from .._core.values import Json
from .._core.wait import Deadline
from .._core.yaml_writer import dump
from .._kube.kubeconfig.entry import read_bounded
from .document import parse
from .entries import is_empty
from .location import one_file, require_chmod, require_replaceable


@dataclass(frozen=True)
class Edit:
    """Holds the document before and after a change. `changed` is also true if only the file's mode changes."""

    before: Json
    after: Json
    changed: bool


def edit_file(path: str, change: Callable[[Json], Json], deadline: Deadline, *, check_mode: bool, add: bool) -> Edit:
    """Apply `change` to the file. Check mode writes nothing, and fails where the write would.

    A symlink is followed and kept. Unless `add` is set, a file that needs no edit is not touched at all.
    """
    path = one_file(path)
    target = Path(os.path.realpath(path))
    try:
        edit = _plan(target, change, add)
        if check_mode or not edit.changed:
            return edit
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(target.parent, deadline):
            edit = _plan(target, change, add)  # Another run may have written in the meantime.
            if edit.changed:
                _apply(target, edit, keep_file=os.path.islink(path))
            return edit
    except OSError as error:
        cause = (
            "a part of its path is a file, not a folder" if isinstance(error, NotADirectoryError) else error.strerror
        )
        raise NodereadyError(f"The kubeconfig {path} cannot be updated: {cause}.") from error


def _plan(target: Path, change: Callable[[Json], Json], add: bool) -> Edit:
    """Read the file and return the edit. Raise the OSError that making it would meet."""
    mode = _mode_of(target, add)
    if mode is not None and not stat.S_ISREG(mode):
        raise InputError(f"{target} is not a regular file: path must name the kubeconfig itself.")
    before = {} if mode is None else parse(read_bounded(target), str(target))
    after = change(before)
    exposed = add and bool((mode or 0) & 0o077)
    if after != before:
        require_replaceable(target)
    elif exposed:
        require_chmod(target)
    return Edit(before, after, after != before or exposed)


def _mode_of(target: Path, add: bool) -> int | None:
    """Return None if there is no such file. Beneath a regular file there is nothing to remove, and no way to add."""
    try:
        return target.stat().st_mode
    except OSError as error:
        if isinstance(error, FileNotFoundError) or (isinstance(error, NotADirectoryError) and not add):
            return None
        raise


def _apply(target: Path, edit: Edit, *, keep_file: bool) -> None:
    """Write the document, delete a file that is left empty, or only make the file private."""
    if edit.after == edit.before:
        target.chmod(PRIVATE_MODE)
    elif is_empty(edit.after) and not keep_file:
        target.unlink()
    else:
        replace_file(target, dump(edit.after))
