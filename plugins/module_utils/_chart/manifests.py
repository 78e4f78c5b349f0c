"""The `manifests` option as Kubernetes objects. Pure."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from .._core.errors import InputError
from .._core.limits import MOST_MANIFEST_BYTES, require_size
from .._core.option_names import typed
from .._core.secrets import disclose, remember_within
from .._core.values import Json, JsonView
from .._core.yaml_reader import YamlError, documents

T = TypeVar("T")

MANIFESTS_OPTION: Json = {
    "type": "raw",
    "no_log": True,
    "context": {"blank": "refused", "document": True, "most": MOST_MANIFEST_BYTES},
}
MOST_OBJECTS = 20_000
# What helm prints above the YAML when it fetches a chart, or when its warnings are captured too.
_HELM_NOTICES = re.compile(r"(?:(?:(?:Pulled|Digest|WARNING|Warning): |level=|\w+\.go:\d+: ).*\n|[ \t]*\n)*")
_SOURCE = re.compile(r"^# Source: (.*)", re.MULTILINE)
_API_VERSION = re.compile(r"([a-z0-9][-.a-z0-9]*/)?[a-z0-9][-a-z0-9]*")
_KIND = re.compile(r"[A-Za-z][-A-Za-z0-9]*")
_TOP_LEVEL_KIND = re.compile(r"^kind: ", re.MULTILINE)
_BUILT_IN_GROUP = re.compile(
    r"[a-z]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events"
    r"|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io"
)
# A Secret also holds names and settings, and is masked with more care by the Redactor. A definition holds only prose.
_UNSEARCHED = ("Secret", "CustomResourceDefinition")
_TOO_MANY = f"holds more than the limit of {MOST_OBJECTS:,} objects."
_HINT = "Pass what `helm template` prints, such as a registered result's stdout, or a list of objects."


@dataclass(frozen=True, eq=False)
class Manifest:
    """One Kubernetes object, as helm rendered it."""

    raw: JsonView = field(repr=False)
    # The file that helm says it came from, or ''.
    source: str = ""

    @property
    def kind(self) -> str:
        """Return the object's kind, without its API group."""
        return str(self.raw["kind"])

    @property
    def api_version(self) -> str:
        """Return 'GROUP/VERSION', or only the version for the core group."""
        return str(self.raw["apiVersion"])

    @property
    def group(self) -> str:
        """Return the API group, which is '' for the core group."""
        return self.api_version.rpartition("/")[0]

    @property
    def metadata(self) -> JsonView:
        """Return the metadata, or an empty mapping if it is missing or malformed."""
        return mapping_at(self.raw, "metadata")

    @property
    def name(self) -> str:
        """Return metadata.name, or generateName if there is none."""
        return str(self.metadata.get("name") or self.metadata.get("generateName"))

    @property
    def hooks(self) -> frozenset[str]:
        """Return the helm events at which it is created. The set is empty for an ordinary object."""
        return self._listed("helm.sh/hook")

    @property
    def delete_policies(self) -> frozenset[str]:
        """Return when helm deletes it if it is a hook. The default is before-hook-creation."""
        return self._listed("helm.sh/hook-delete-policy") or frozenset({"before-hook-creation"})

    def _listed(self, annotation: str) -> frozenset[str]:
        listed = str(mapping_at(self.metadata, "annotations").get(annotation) or "")
        return frozenset(word.strip().lower() for word in listed.split(",")) - {""}

    @property
    def built_in(self) -> bool:
        """Return whether its API group is Kubernetes' own. A custom kind may have the name of a built-in one."""
        return bool(_BUILT_IN_GROUP.fullmatch(self.group))

    @property
    def from_crds(self) -> bool:
        """Return whether helm's Source comment shows that it comes from crds/."""
        return "/crds/" in self.source.replace("\\", "/") and not self.templated

    @property
    def templated(self) -> bool:
        """Return whether helm's Source comment shows that it comes from templates/."""
        return "/templates/" in self.source.replace("\\", "/").rpartition("/charts/")[2]


def mapping_at(raw: JsonView, *keys: str) -> JsonView:
    """Return the mapping under these nested keys, or an empty one if it is absent or not a mapping."""
    for key in keys:
        found = raw.get(key)
        raw = found if isinstance(found, Mapping) else {}
    return raw


def list_at(raw: JsonView, key: str, of: type[T]) -> list[T]:
    """Return the items of this type in the list under the key. Return none if it is absent or not a list."""
    listed = raw.get(key)
    return [each for each in listed if isinstance(each, of)] if isinstance(listed, list) else []


def read_manifests(text: str) -> tuple[Manifest, ...]:
    """Return the objects of the option `manifests`, of which there must be some."""
    if not (found := read_objects(text, typed("manifests"), _HINT)):
        raise InputError(f"{typed('manifests')} holds no objects. {_HINT}")
    return found


def read_objects(text: str, label: str, hint: str = "", *, unique_keys: bool = False) -> tuple[Manifest, ...]:
    """Parse YAML or JSON into objects, with lists flattened. Raise InputError, which calls the text `label`."""
    require_size(text, label, MOST_MANIFEST_BYTES)
    if "\0" in text[:8]:
        raise InputError(f"{label} looks like UTF-16, as PowerShell's > writes it. Save it as UTF-8.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    notices = _HELM_NOTICES.match(text)
    skipped = notices.end() if notices else 0
    text = "\n" * text.count("\n", 0, skipped) + text[skipped:]
    if any(islice(_TOP_LEVEL_KIND.finditer(text), MOST_OBJECTS, None)):
        raise InputError(f"{label} {_TOO_MANY}")
    lines, sources = _sources(text)
    found: list[Manifest] = []
    previous = 0
    for line, document in _load(text, label, unique_keys):
        index = bisect_left(lines, line) - 1
        # Helm names a file under crds/ once, however many documents it holds.
        inherited = found[-1].source if found and found[-1].from_crds else ""
        source = sources[index] if index >= 0 and lines[index] >= previous else inherited
        found += (Manifest(raw, source) for raw in _objects(document, f"the document at line {line}", label, hint))
        if len(found) > MOST_OBJECTS:
            raise InputError(f"{label} {_TOO_MANY}")
        previous = line
    disclose(*(each.name for each in found))
    remember_within([each.raw for each in found if each.kind not in _UNSEARCHED])
    return tuple(found)


def _sources(text: str) -> tuple[list[int], list[str]]:
    """Return the line numbers and file names of helm's `# Source:` comments."""
    lines, names, line, position = [], [], 1, 0
    for comment in _SOURCE.finditer(text):
        line += text.count("\n", position, comment.start())
        position = comment.start()
        lines.append(line)
        names.append(comment[1].strip())
    return lines, names


def _objects(document: Any, where: str, label: str, hint: str) -> Iterator[JsonView]:
    """Yield the objects in a document or list. Raise InputError for anything else that is not empty."""
    is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document
    items = (document["items"] or []) if is_list else document
    if isinstance(items, list):
        for number, item in enumerate(items, 1):
            if is_list and isinstance(item, dict):  # The API leaves the type off the items of a typed list.
                item = {"apiVersion": document.get("apiVersion"), "kind": document["kind"].removesuffix("List"), **item}
            yield from _objects(item, f"item {number} of {where}", label, hint)
    elif document not in (None, {}):
        if fault := _fault(document):
            raise InputError(f"In {label}, {where} {fault}. {hint}".strip())
        yield document


def _fault(document: Any) -> str:
    """Return why the document is not a usable Kubernetes object, or ''."""
    if not isinstance(document, dict):
        return "is not a Kubernetes object"
    for key, pattern in (("apiVersion", _API_VERSION), ("kind", _KIND)):
        if not isinstance(document.get(key), str) or not pattern.fullmatch(document[key]):
            return f"has no valid {key}"
    metadata = mapping_at(document, "metadata")
    if not isinstance(metadata.get("name") or metadata.get("generateName"), str):
        return "has no metadata.name that is a string"
    return "" if isinstance(metadata.get("namespace") or "", str) else "has a metadata.namespace that is not a string"


def _load(text: str, label: str, unique_keys: bool) -> list[tuple[int, Any]]:
    try:
        return list(islice(documents(text, unique_keys=unique_keys), MOST_OBJECTS + 1))
    except YamlError as error:
        raise InputError(f"{label} {error}.") from None
