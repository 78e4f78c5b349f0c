"""Writes the role's plan to the files of eks_reports, anew after each of its tasks.

The clusters of one run that name the same file share it. Their parts are kept in Ansible's temporary folder.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from ansible import constants

from ..module_utils._core.diffs import listed_diffs
from ..module_utils._core.errors import InputError
from ..module_utils._core.report_files import parse_reports
from ..module_utils._core.values import Json, JsonView, as_text
from ..module_utils._role.plan_page import plan_page


def report_files(names: Sequence[str] | None, folder: str) -> list[str]:
    """Return the files for a plan. JUnit is for the doctor, which reads the same variable. Raise InputError."""
    files = parse_reports(os.path.join(folder, os.path.expanduser(each)) for each in names or ())
    return [str(each) for each in files if each.suffix.lower() != ".xml"]


def begin(files: Sequence[str], name: str, planned: JsonView, *, check_mode: bool) -> Json:
    """Start a cluster's part with the result of eks_plan, and return what its tasks `add` to."""
    report = {"files": list(files), "key": f"{name} {planned.get('region')} {planned.get('account')}"}
    steps = (planned.get("steps") or {}).values()
    part = {
        "name": name,
        **{key: planned.get(key) for key in ("region", "account")},
        "check_mode": check_mode,
        "changes": planned.get("changes", []),
        "unlisted": [line for key in ("unlisted", "behind", "billed") for line in planned.get(key, ())],
        "warnings": planned.get("warnings", []),
        "diffs": [],
        "failure": planned["msg"] if planned.get("failed") else "",
        "waiting": sum(len(each) if isinstance(each, list) else 1 for each in steps),
    }
    _update(report, lambda _old: part)
    return report


def add(report: JsonView, result: JsonView, changes: Sequence[str]) -> None:
    """Add the result of a task, with the changes that the plan could not know."""

    def with_result(part: Json) -> Json:
        return part | {
            "changes": [*part["changes"], *changes],
            "warnings": [*part["warnings"], *result.get("warnings", ())],
            "diffs": [*part["diffs"], *listed_diffs(result)],
            "failure": part["failure"] or (result["msg"] if result.get("failed") else ""),
            "waiting": part["waiting"] - 1,
        }

    _update(report, with_result)


def _update(report: JsonView, changed: Callable[[Json], Json]) -> None:
    with open(Path(vars(constants)["DEFAULT_LOCAL_TMP"], "nodeready-plans.json"), "a+", encoding="utf-8") as store:
        fcntl.flock(store, fcntl.LOCK_EX)
        store.seek(0)
        parts = json.loads(store.read() or "{}")
        old = parts.get(report["key"], {}).get("part", {})
        parts[report["key"]] = {"files": report["files"], "part": json.loads(as_text(changed(old)))}
        store.truncate(0)
        store.write(json.dumps(parts))
        store.flush()
        for file in map(Path, report["files"]):
            plans = [each["part"] for _key, each in sorted(parts.items()) if str(file) in each["files"]]
            content = plan_page(plans) if file.suffix.lower() == ".md" else json.dumps({"clusters": plans}, indent=2)
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(content, "utf-8", "replace")
            except OSError as error:
                raise InputError(f"The report {file} cannot be written: {error.strerror}.") from None
