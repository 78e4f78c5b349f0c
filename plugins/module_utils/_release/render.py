"""Renders a chart as the install will: with the cluster's version and APIs, its objects, and the release's past."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .._chart.chart import defined_by
from .._chart.manifests import Manifest, list_at, mapping_at, read_objects
from .._chart.redaction import without_values
from .._core.errors import InputError
from .._core.text import one_line, sentence
from .._core.values import Json, JsonView
from .._core.yaml_reader import needs_quotes
from .._helm.program import HelmOutput
from .._helm.record import manifest_of
from .._helm.source import Source, is_in_crds
from .._helm.spec import ReleaseSpec
from .._kube import kinds
from .._kube.discovery import discover
from .schemas import served
from .target import Target

_SERVER = "--dry-run=server"


@dataclass(frozen=True)
class Rendered:
    """Holds the objects that helm would apply, without those of crds/."""

    manifests: tuple[Manifest, ...] = field(repr=False)
    # Helm's own record of the dry-run, if that worked.
    record: Json = field(default_factory=dict, repr=False)
    # Why helm's dry-run failed although the chart renders. The gate usually says that better.
    refusal: str = field(default="", repr=False)
    # Whether `lookup` had to find nothing.
    blind: bool = False


class Renderer:
    """Runs helm for one look at the cluster. Its methods raise InputError if the chart does not render."""

    def __init__(self, target: Target, spec: ReleaseSpec, source: Source, *, upgrade: bool) -> None:
        self._target, self._spec, self._source, self._upgrade = target, spec, source, upgrade

    def crds(self) -> list[Manifest]:
        """Return the objects in crds/. Only helm knows which subcharts the values turn on."""
        files = [(name, content) for name, content in self._source.files if is_in_crds(name)]
        if not any(name.startswith("/charts/") for name, _content in files):
            return crds_in(files, self._spec.name)
        for flags in ([], [_SERVER]):  # A chart may insist on a lookup.
            if not (outcome := self._template((), "--include-crds", *flags)).status:
                return _each_once(each for each in self._parsed(outcome.stdout) if each.from_crds)
        raise self._failure(outcome.error)

    def render(self, coming: Sequence[Manifest] = ()) -> Rendered:
        """Return the chart's objects, as they will be once the definitions that are `coming` are there."""
        source, flags, refusal = self._source, render_flags(self._spec), ""
        added = {api for each in coming for api in _apis_of(each)}
        # Helm's dry-run knows only the kinds that are served.
        if not added or added <= self._apis:
            command = ["upgrade", "--install", *source.arguments(), *flags, "--reset-values", "--skip-crds"]
            if not (outcome := self._target.helm.run([*command, _SERVER, "--output=json"])).status:
                record = json.loads(outcome.stdout[outcome.stdout.index("{") :])
                return Rendered(self._parsed(manifest_of(record)), record)
            refusal = outcome.error
        for server in ([_SERVER], []) if source.uses_lookup else ([],):
            if not (outcome := self._template(added, *flags, *server)).status:
                return Rendered(self._parsed(outcome.stdout), refusal=refusal, blind=source.uses_lookup and not server)
        raise self._failure(refusal or outcome.error)

    @cached_property
    def _apis(self) -> set[str]:
        """What .Capabilities.APIVersions holds: each group and version, alone and with each of its kinds."""
        found = discover(self._target.kube)
        return {*found, *(f"{version}/{each['kind']}" for version, resources in found.items() for each in resources)}

    def _template(self, more_apis: Iterable[str], *flags: str) -> HelmOutput:
        known = [f"--kube-version={self._target.kube.get(kinds.VERSION_PATH)['gitVersion']}"]
        known += (f"--api-versions={each}" for each in sorted({*self._apis, *more_apis}))
        known += ["--is-upgrade"] if self._upgrade else []
        return self._target.helm.run(["template", *self._source.arguments(), *known, *flags])

    def _failure(self, error: str) -> InputError:
        said = sentence(one_line(without_values(error, self._source.values), 1500))
        return InputError(f"The chart of release {self._spec.name} does not render: {said}")

    def _parsed(self, text: str) -> tuple[Manifest, ...]:
        name = self._spec.name
        hint = "It does not quote the release's name, which YAML reads as no string." if needs_quotes(name) else ""
        found = read_objects(text, f"what the chart of release {name} renders", hint)
        return tuple(applied(self._spec, found))


def render_flags(spec: ReleaseSpec) -> list[str]:
    """Return the flags that change what helm applies."""
    return [f"--post-renderer={spec.post_renderer}"] if spec.post_renderer else []


def applied(spec: ReleaseSpec, manifests: Iterable[Manifest]) -> list[Manifest]:
    """Return the objects without the hooks, if those are turned off."""
    return [each for each in manifests if not (spec.disable_hook and each.hooks)]


def crds_in(files: Iterable[tuple[str, bytes]], release: str) -> list[Manifest]:
    """Return the objects in those of a chart's files that lie in crds/."""
    return _each_once(
        Manifest(each.raw, name)
        for name, content in files
        if is_in_crds(name)
        for each in read_objects(content.decode(errors="replace"), f"{name[1:]} of release {release}")
    )


def recorded_files(record: JsonView) -> list[tuple[str, bytes]]:
    """Return the files of crds/ in helm's record, which holds no subchart."""
    files = ((f"/{each['name']}", each["data"]) for each in list_at(mapping_at(record, "chart"), "files", dict))
    return [(name, base64.b64decode(data or "")) for name, data in files if is_in_crds(name)]


def _each_once(manifests: Iterable[Manifest]) -> list[Manifest]:
    """Helm keeps the first of two that have one name."""
    found: dict[tuple[str, str, str], Manifest] = {}
    for each in manifests:
        found.setdefault((each.kind, each.metadata.get("namespace") or "", each.name), each)
    return list(found.values())


def _apis_of(definition: Manifest) -> list[str]:
    group, kind = defined_by(definition)
    return [api for version in served(definition.raw) for api in (f"{group}/{version}", f"{group}/{version}/{kind}")]


def record_of(rendered: Rendered, source: Source) -> Json:
    """Return helm's record of the release: that of its dry-run, or else the parts of it that take room."""
    own = [base64.b64encode(content).decode() for name, content in source.files if not name.startswith("/charts/")]
    return rendered.record or {"chart": own, "config": source.values, "manifest": [x.raw for x in rendered.manifests]}
