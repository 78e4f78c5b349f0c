"""A list of releases: its entries, their defaults and their `needs`. Pure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from .._core.errors import InputError
from .._core.limits import MOST_VALUES_BYTES
from .._core.options import valid_options, validated
from .._core.spellings import respelt
from .._core.text import did_you_mean, join_names
from .._core.traits import REFUSE_BLANK, SPARSE, canonical
from .._core.values import Json, as_text, laid_over
from .._core.yaml_reader import YamlError, first_document
from .spec import CHART_OPTIONS, RELEASE_OPTIONS, ReleaseSpec, parse_release
from .values import parse_values

_ENTRY_OPTIONS = {
    **RELEASE_OPTIONS,
    "needs": {"type": "list", "elements": "str", **SPARSE},
    "wait_timeout": {"type": "int", "aliases": ["timeout"], **REFUSE_BLANK},
}
RELEASES_OPTION: Json = {
    "type": "raw",
    "no_log": True,
    "context": {"document": True, "most": MOST_VALUES_BYTES, "options": _ENTRY_OPTIONS},
}
DEFAULTS_OPTION: Json = RELEASES_OPTION
_LIST: Json = {"type": "list", "elements": "dict", "context": {"short": "name", "most": 200}}
_OF_ONE_RELEASE = ("name", "state", "objects", "needs")
# A release that states one of these gets no default for the other.
_SYNONYMS = {"crds": "skip_crds", "skip_crds": "crds"}


def read_entries(option: object, label: str, *, purges: bool = False) -> list[Json]:
    """Return the entries of a list as they were given. Raise InputError for anything but a list of mappings."""
    listed = _document(option, label)
    if purges and listed in (None, "", {}):
        raise InputError(f"{label} holds no list, and a purge needs one. [] keeps no release.")
    entries = respelt({label: listed or []}, {label: _LIST}).get(label, [])
    if not isinstance(entries, list):
        raise InputError(f"{label} must be a list of mappings, each with the options of eks_release.")
    return entries


def read_defaults(option: object, label: str, chosen: Callable[[Json], Json] = dict) -> Json:
    """Return the options that every release starts from, or those of them that are `chosen`. Raise InputError."""
    stated = _document(option, label) or {}
    if not isinstance(stated, dict):
        raise InputError(f"{label} must be a mapping with options of eks_release.")
    try:
        defaults = canonical(respelt(chosen(stated), _ENTRY_OPTIONS), _ENTRY_OPTIONS)
        if own := [name for name in _OF_ONE_RELEASE if name in defaults]:
            raise InputError(f"{join_names(own)} belongs to one release: state it in the list.")
        parse_release(
            valid_options({"name": "any", "namespace": "any", "chart_ref": "any", **defaults}, _ENTRY_OPTIONS)
        )
    except InputError as error:
        raise InputError(f"{label} is not valid: {error}") from None
    return defaults


def over_defaults(entry: Json, defaults: Json) -> Json:
    """Return a release's options laid over the defaults. Values are merged, and lists replaced."""
    own = {name: value for name, value in canonical(entry, _ENTRY_OPTIONS).items() if value is not None}
    displaced = {*(CHART_OPTIONS if "objects" in own else ()), *(_SYNONYMS.get(name) for name in own)}
    # Helm would look for any other kind of chart in the repository.
    if "/" in str(own.get("chart_ref")):
        displaced.add("chart_repo_url")
    merged = {**{name: value for name, value in defaults.items() if name not in displaced}, **own}
    # What all releases share lies beneath one's own files too.
    if "values" in merged and "values" in defaults:
        label = f"values of release {own.get('name')}"
        beneath = (parse_values(each, label) for each in (defaults["values"], merged.get("base_values")))
        merged["base_values"] = laid_over(*beneath)
        merged["values"] = own.get("values")
    return merged


def parse_releases(entries: list[Json], label: str, ignore: Sequence[Json] = ()) -> list[ReleaseSpec]:
    """Return the specs of a list, with `needs` resolved. Raise InputError with the faults of all entries."""
    specs: dict[str, ReleaseSpec] = {}
    faults = []
    for number, entry in enumerate(validated(entries, _ENTRY_OPTIONS, label), start=1):
        try:
            spec = parse_release(entry)
            if spec.ref in specs:
                raise InputError(f"release {spec.ref} is listed twice.")
            specs[spec.ref] = replace(spec, ignore=(*spec.ignore, *ignore))
        except InputError as error:
            faults.append(f"Entry {number} of {label} is not valid: {error}")
    if faults:
        raise InputError("\n".join(faults))
    specs = {
        ref: replace(spec, needs=tuple(_needed(spec, name, specs) for name in spec.needs))
        for ref, spec in specs.items()
    }
    try:
        TopologicalSorter({ref: spec.needs for ref, spec in specs.items()}).prepare()
    except CycleError as error:
        raise InputError(f"In {label}, a release needs itself: {' needs '.join(reversed(error.args[1]))}.") from None
    return list(specs.values())


def _needed(spec: ReleaseSpec, name: str, specs: dict[str, ReleaseSpec]) -> str:
    found = [each for each in specs.values() if name in (each.name, each.ref)]
    if not found:
        hint = did_you_mean(name, (each.name for each in specs.values()))
        raise InputError(f"Release {spec.name} needs {name}, which is not in the list.{hint}")
    if found[1:]:
        raise InputError(f"Release {spec.name} needs {name}: write which, of {join_names(each.ref for each in found)}.")
    if spec.present and not found[0].present:
        raise InputError(f"Release {spec.name} needs {name}, whose state is absent.")
    return found[0].ref


def _document(option: object, label: str) -> object:
    try:
        return first_document(as_text(option))
    except YamlError as error:
        raise InputError(f"{label} {error}.") from None
