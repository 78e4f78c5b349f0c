"""The `reports` option: files that hold a task's verdict, whether the task passes or fails."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from datetime import datetime, timezone
from pathlib import Path

from .errors import InputError, NodereadyError
from .report_formats import as_json, as_junit, as_markdown
from .secrets import scrubbed
from .values import Json

REPORTS_OPTION: Json = {"type": "list", "elements": "path", "context": {"sparse": True, "words": ""}}
_FORMATS = {".md": as_markdown, ".xml": as_junit, ".json": as_json}


def parse_reports(paths: Iterable[str] | None) -> list[Path]:
    """Return the paths. Raise InputError for one that has no known format, or that cannot be written."""
    files = [Path(each.strip()).absolute() for each in paths or () if each.strip()]
    for file in files:
        if file.suffix.lower() not in _FORMATS:
            raise InputError(f"reports names {file.name}, but a report ends in .md, .xml for JUnit, or .json.")
        there = next(each for each in (file, *file.parents) if os.path.exists(each))
        if there.is_dir() == (there == file) or not os.access(there, os.W_OK):
            raise InputError(f"The report {file} cannot be written, because of {there}.")
    return files


def with_reports(files: Iterable[Path], title: str, judge: Callable[[], Json]) -> Json:
    """Return or raise what `judge` does, after writing it to the files. It gives `findings` and `checks` either way."""
    try:
        result = judge()
    except NodereadyError as error:
        _write(files, title, {**error.result, "msg": str(error)})
        raise
    _write(files, title, result)
    return result


def _write(files: Iterable[Path], title: str, result: Json) -> None:
    dated = {"time": datetime.now(timezone.utc).isoformat(timespec="seconds"), **result}
    for file in files:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(_FORMATS[file.suffix.lower()](*scrubbed([title, dated])), "utf-8", "replace")
        except OSError as error:
            message = f"The report {file} cannot be written: {error.strerror}. {result['msg']}"
            raise NodereadyError(message, **{key: each for key, each in result.items() if key != "msg"}) from None
