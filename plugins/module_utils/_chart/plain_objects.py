"""The `objects` option, and the chart that makes a release of it."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .._core.errors import InputError
from .._core.text import join_names
from .._core.values import as_text
from .._helm.spec import ReleaseSpec
from .chart import CRD
from .manifests import Manifest, read_objects

_HINT = "Give a list of objects, or their YAML, such as lookup('file', 'objects.yml')."
# Helm drops '<no value>' from what it renders, and YAML takes the others only if they are escaped.
_ESCAPED = re.compile("[<\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# Stored format: these files decide the digest by which a release is known to be unchanged.
_CHART = {
    "Chart.yaml": "apiVersion: v2\nname: objects\nversion: 1.0.0\n",
    "templates/objects.yaml": '{{ .Files.Get "objects.yaml" }}\n',
}


def plain_objects(spec: ReleaseSpec) -> list[Manifest]:
    """Return a release's objects. A list may hold objects and texts. Raise InputError."""
    label, parts = f"objects of release {spec.name}", [(spec.objects, True)]
    with suppress(ValueError):
        listed = json.loads(spec.objects)
        # Texts are read by themselves, and so is whatever may be empty.
        is_mixed = isinstance(listed, list) and not all(isinstance(each, dict) and each for each in listed)
        parts = [(as_text(each), isinstance(each, str)) for each in listed] if is_mixed else [(spec.objects, False)]
    found: list[Manifest] = []
    for number, (part, is_typed) in enumerate(parts, start=1):
        name = f"entry {number} of {label}" if parts[1:] else label
        # Two objects with no --- between them would be read as the second alone.
        if not (objects := read_objects(part, name, _HINT, unique_keys=is_typed)):
            raise InputError(f"There is no object in {name}. To remove the release, set its state to absent.")
        found += objects
    names = Counter((x.group, x.kind, x.metadata.get("namespace") or spec.namespace, x.name) for x in found)
    if twice := [f"{kind}/{name}" for (_group, kind, _namespace, name), count in names.items() if count > 1]:
        raise InputError(f"{label} holds {join_names(twice)} twice.")
    return found


def write_chart(spec: ReleaseSpec, folder: Path) -> Path:
    """Write a chart whose template only quotes a file, so that no text of the objects is read as a template.

    What helm needs before it can look at the rest goes into crds/: definitions, and the release's own namespace.
    """
    objects = plain_objects(spec)
    first = [x for x in objects if x.built_in and (x.kind == CRD or (x.kind, x.name) == ("Namespace", spec.namespace))]
    files = {**_CHART, "objects.yaml": _stream([each for each in objects if each not in first])}
    for name, content in (files | ({"crds/first.yaml": _stream(first)} if first else {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8", "replace")
    return folder


def _stream(objects: Sequence[Manifest]) -> str:
    text = "".join(f"---\n{json.dumps(each.raw, ensure_ascii=False, indent=1, sort_keys=True)}\n" for each in objects)
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
