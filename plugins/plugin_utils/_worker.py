"""Runs a task inside Ansible's worker process, with the guards that a module would have."""

from __future__ import annotations

import contextlib
import grp
import logging
import os
import pwd
import signal
import stat
import warnings
from collections.abc import Iterator
from typing import Any

from ansible.release import __version__ as core_version
from ansible.utils import unsafe_proxy

from ..module_utils._core.interrupts import Interrupts
from ..module_utils._core.task import Progress, Task
from ..module_utils._core.values import Json, minor

# Imports only. A session or a thread would not survive the fork.
with contextlib.suppress(ImportError):
    import botocore.session  # noqa: F401  # pylint: disable=unused-import


def run_in_worker(
    task: Task, arguments: Json, playbook: int, progress: Progress | None, *, check_mode: bool, diff_mode: bool
) -> Any:
    """Run the task and return its result. Raise InputError for an argument that is not valid."""
    params, interrupts = task.read(arguments), Interrupts(parents=[playbook], alarm=True)
    with _libraries_silenced():
        result = task.run(params, interrupts, progress, check_mode=check_mode, diff_mode=diff_mode)
    if interrupts.signal_number:
        # What was temporary is undone, so the worker may now end as Ansible meant it to.
        signal.raise_signal(interrupts.signal_number)
    if not result["warnings"]:
        del result["warnings"]
    return as_data({**result, **_file_details(result.get("path"))})


def as_data(result: Json) -> Any:
    """Return a result none of whose text Ansible takes for a template."""
    # From 2.19 on, no text is a template unless it is marked as one.
    return unsafe_proxy.wrap_var(result) if minor(core_version) < (2, 19) else result


def _file_details(path: Any) -> Json:
    """Return the keys that AnsibleModule adds to a result whose `path` exists."""
    if path is None or not os.path.exists(path):
        return {}
    found = os.lstat(path)
    kinds = {stat.S_IFLNK: "link", stat.S_IFDIR: "directory"}
    details = {
        "uid": found.st_uid,
        "gid": found.st_gid,
        "owner": str(found.st_uid),
        "group": str(found.st_gid),
        "mode": f"0{stat.S_IMODE(found.st_mode):03o}",
        "state": kinds.get(stat.S_IFMT(found.st_mode), "hard" if found.st_nlink > 1 else "file"),
        "size": found.st_size,
    }
    with contextlib.suppress(KeyError):
        details["owner"] = pwd.getpwuid(found.st_uid).pw_name
    with contextlib.suppress(KeyError):
        details["group"] = grp.getgrgid(found.st_gid).gr_name
    if os.path.exists("/sys/fs/selinux/enforce"):
        with contextlib.suppress(OSError):
            details["secontext"] = os.getxattr(path, "security.selinux", follow_symlinks=False).rstrip(b"\0").decode()
    return details


@contextlib.contextmanager
def _libraries_silenced() -> Iterator[None]:
    """Keep what libraries log, which may hold a credential, out of Ansible's own log and output."""
    root = logging.getLogger()
    handlers, root.handlers = root.handlers, [logging.NullHandler()]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        root.handlers = handlers
