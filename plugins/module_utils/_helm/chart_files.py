"""Reads the files that helm loads from a chart's folder or archive."""

from __future__ import annotations

import io
import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from .._core.errors import InputError
from .ignore import HelmIgnore

# Helm's own limit for a chart once it is unpacked.
_MOST_CHART_BYTES = 100 * 2**20


def read_chart(path: Path, name: str) -> list[tuple[str, bytes]]:
    """Return each file's path, from '/', with its content. Raise InputError, which calls the chart `name`."""
    files, size = [], 0
    try:
        for file in _in_folder(path) if path.is_dir() else _unpacked("", path.read_bytes()):
            files.append(file)
            if (size := size + len(file[1])) > _MOST_CHART_BYTES:
                raise InputError(f"The chart {name} is larger than helm's limit of 100 MiB.")
    except (OSError, EOFError, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or "it is no folder and no whole .tgz archive"
        raise InputError(f"The chart {name} cannot be read: {cause}.") from None
    return files


def _in_folder(chart: Path) -> Iterator[tuple[str, bytes]]:
    rules_file = chart / ".helmignore"
    rules = HelmIgnore(rules_file.read_text("utf-8-sig", "replace") if rules_file.is_file() else "")

    def loaded(folder: str, names: list[str], *, is_folder: bool) -> list[str]:
        start = Path(folder).relative_to(chart)
        return sorted(name for name in names if not rules.ignores(str(start / name), is_folder=is_folder))

    for folder, folders, names in os.walk(chart, followlinks=True):
        folders[:] = [name for name in loaded(folder, folders, is_folder=True) if name != ".git"]
        for file in filter(os.path.isfile, (Path(folder, name) for name in loaded(folder, names, is_folder=False))):
            with file.open("rb") as opened:
                yield from _with_inner(f"/{file.relative_to(chart)}", opened.read(_MOST_CHART_BYTES + 1))


def _unpacked(prefix: str, archive: bytes) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        for member in opened:
            if file := opened.extractfile(member) if member.isfile() else None:
                yield from _with_inner(f"{prefix}/{member.name.partition('/')[2]}", file.read(_MOST_CHART_BYTES + 1))


def _with_inner(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield a file, or the files of a packed subchart."""
    yield from _unpacked(name, content) if re.search(r"/charts/[^/]+\.tgz$", name) else [(name, content)]
