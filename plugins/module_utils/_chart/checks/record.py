"""Whether helm's record of the release fits into the one Secret that holds it. Pure."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Sequence

from ..._core.findings import ERROR, PERMANENT, WARNING, Finding
from ..._core.values import JsonView
from ..._helm.record import MOST_RECORD_BYTES, record_bytes
from ..manifests import Manifest

CODES = {
    "release_too_large": """
        Helm keeps the manifests, the chart's own files and the values in one Secret, compressed and encoded, and a
        Secret holds 1 MiB. It is an error if the manifests alone are over that. It is a warning if they would be with
        the files that they were made from, whose size is estimated. A subchart's files are not stored. `eks_release`
        measures the whole record, values included.
    """,
}

# The objects are measured as JSON, and helm's YAML may compress a little better.
_MARGIN = 1.05
# Text below this size fits, however badly it compresses.
_SURELY_FITS = MOST_RECORD_BYTES // 4
_REMEDY = "Split the chart, or move large files and values out. With HELM_DRIVER=sql, which has no limit, ignore this."


def record_finding(manifests: Sequence[Manifest], ref: str) -> Finding | None:
    """Return a finding if the record is, or may be, too large. Hooks of every kind count, as helm stores them all."""
    texts = {each: json.dumps(each.raw, ensure_ascii=False).encode(errors="replace") for each in manifests}
    if sum(map(len, texts.values())) < _SURELY_FITS:
        return None
    own = [each for each in manifests if "/charts/" not in each.source]
    rendered = record_bytes(b"".join(text for each, text in texts.items() if not each.from_crds))
    least = rendered + _as_files(texts[each] for each in own if each.from_crds)
    likely = least + _as_files(texts[each] for each in own if not each.from_crds)
    return _finding(ref, least, likely)


def whole_record_finding(record: JsonView, ref: str) -> Finding | None:
    """Return the same for helm's own record, with its chart and its values."""
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    size = record_bytes(text) if len(text) >= _SURELY_FITS else 0
    return _finding(ref, size, size)


def _finding(ref: str, least: int, likely: int) -> Finding | None:
    if least > MOST_RECORD_BYTES * _MARGIN:
        message = f"Helm's record of it would take at least {least / 2**20:.1f} MiB, and its Secret holds 1 MiB."
        return Finding("release_too_large", ERROR, ref, message, _REMEDY, PERMANENT)
    if likely > MOST_RECORD_BYTES / _MARGIN:
        message = (
            f"With the chart's files, helm's record of it may take {likely / 2**20:.1f} MiB. A Secret holds 1 MiB."
        )
        return Finding("release_too_large", WARNING, ref, message, _REMEDY, undecided=True)
    return None


def _as_files(texts: Iterable[bytes]) -> int:
    """Return what these take as a chart's files, which the record holds in base64."""
    return record_bytes(base64.b64encode(b"".join(texts)))
