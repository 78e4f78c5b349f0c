"""A release's chart and values: where they come from, and one digest of them all."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Sequence
from functools import cached_property, reduce
from pathlib import Path

from .._core.errors import InputError
from .._core.limits import MOST_VALUES_BYTES
from .._core.secrets import remember_within
from .._core.text import one_line, sentence
from .._core.values import Json, laid_over
from .._core.yaml_writer import dump
from .chart_files import read_chart
from .program import Helm
from .pull import pull, transport_flags
from .set_values import Assignment, assigned
from .spec import ReleaseSpec
from .values import parse_values

# Stored format: the part of an address that its digest leaves out, so that a new password makes no revision.
_LOGIN = re.compile(r"(?<=://)[^\s/@:]*:[^\s/]+(?=@)")
# The files that helm applies from the crds/ of a chart or a subchart.
_IN_CRDS = re.compile(r"(/charts/[^/]+)*/crds/.*\.(json|ya?ml)", re.IGNORECASE)
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_NEWER_FLAGS = (
    ("skip_schema_validation", "--skip-schema-validation", (3, 16)),
    ("take_ownership", "--take-ownership", (3, 17)),
)
_LOOKS_LIKE_A_PATH = re.compile(r"[./~].*|[^:]*\.(tgz|tar\.gz)|[^/:]*")


def local_chart(spec: ReleaseSpec) -> Path | None:
    """Return the chart's folder or archive, or None if helm has to fetch it. Raise InputError if it is missing."""
    path = Path(os.path.expanduser(spec.chart_ref)).absolute()
    if spec.chart_repo_url or "://" in spec.chart_ref:
        return None
    if os.path.isfile(path) or os.path.isfile(path / "Chart.yaml"):
        return path
    if os.path.isdir(path):
        raise InputError(f"chart_ref of release {spec.name} is the folder {path}, which has no Chart.yaml.")
    if _LOOKS_LIKE_A_PATH.fullmatch(spec.chart_ref):
        raise InputError(
            f"chart_ref of release {spec.name} is {spec.chart_ref}, but there is no {path}. "
            "For a chart in a repository, also give chart_repo_url."
        )
    return None


def read_values_files(spec: ReleaseSpec, helm: Helm | None = None) -> list[Json]:
    """Return the values of each file, as `helm` would read it. Raise InputError for one that will not do."""
    layers = []
    for name in spec.values_files:
        label = f"The values file {name} of release {spec.name}"
        if "://" in name:
            raise InputError(f"{label} is a URL. Download it first, so that a change of it can be noticed.")
        content = _read(name, label)
        values = parse_values(content, label)
        # Helm 4 ends a file's last line itself, which shows in a block scalar.
        is_open = helm and not content.endswith((b"\n", b"\0"))
        ended = parse_values(content + b"\n", label) if is_open else values
        layers.append(ended if helm and ended != values and helm.major >= 4 else values)
    return layers


def read_set_values(spec: ReleaseSpec) -> list[Assignment]:
    """Return `set_values` with the content of each file in place of its name. Raise InputError."""

    def read(name: str) -> str:
        return _read(name, f"The file {name} in set_values of release {spec.name}").decode(errors="replace")

    return [Assignment(each.path, read(each.value)) if each.is_file else each for each in spec.set_values]


def _read(name: str, label: str) -> bytes:
    try:
        with open(os.path.expanduser(name), "rb") as file:
            content = file.read(MOST_VALUES_BYTES + 1)
    except OSError as error:
        raise InputError(f"{label} cannot be read: {error.strerror}.") from None
    if len(content) > MOST_VALUES_BYTES:
        raise InputError(f"{label} is larger than the limit of {MOST_VALUES_BYTES // 2**20} MiB.")
    return content


def update_sources(helm: Helm, specs: Sequence[ReleaseSpec]) -> None:
    """Update helm's lists of charts and the subcharts in a folder, each once, where that is asked for."""
    if any(each.update_repo_cache for each in specs):
        helm.run(["repo", "update"])  # A repository that is down matters only to a chart that is fetched from it.
    charts = {local_chart(each): each for each in specs if each.dependency_update}
    for path, spec in charts.items():
        if (
            path
            and path.is_dir()
            and (ran := helm.run(["dependency", "update", str(path), *transport_flags(spec)])).status
        ):
            raise InputError(f"The dependencies of {spec.chart_ref} cannot be updated: {sentence(one_line(ran.error))}")


def is_in_crds(name: str) -> bool:
    """Return whether helm applies this file of a chart, named from '/', before the templates."""
    return bool(_IN_CRDS.fullmatch(name))


class Source:
    """Holds what helm installs from. Values are read at once, and a remote chart only if it is needed.

    `earlier` holds the last revision's values, and `chart` is one that was made for the release.
    """

    def __init__(self, spec: ReleaseSpec, helm: Helm, folder: str, earlier: Json, chart: Path | None = None) -> None:
        self._spec, self._helm, self._folder = spec, helm, tempfile.mkdtemp(dir=folder)
        self._local = chart or local_chart(spec)
        layers = [earlier if spec.reuse_values else {}, spec.base_values, *read_values_files(spec, helm), spec.values]
        self.values: Json = reduce(laid_over, layers, {})
        for each in read_set_values(spec):
            self.values = assigned(self.values, each.path, each.value)
            remember_within(assigned({}, each.path, each.value))
        self._values_file = Path(self._folder, "values.yaml")
        self._values_file.write_bytes(dump(self.values))
        self._path = self._local

    @property
    def is_at_hand(self) -> bool:
        """Whether the chart is on this machine already."""
        return self._path is not None

    @property
    def path(self) -> Path:
        """The chart on this machine."""
        self._path = self._path or pull(self._helm, self._spec, Path(self._folder))
        return self._path

    def fetch(self) -> None:
        """Get the chart now. Raise InputError if it cannot be had, or if it or helm has the wrong version."""
        self.arguments()
        spec, version = self._spec, self.chart[1]
        # Helm takes a path or an address as it is, and ignores the version.
        is_fixed = self._local or spec.chart_ref.startswith(("http://", "https://"))
        if spec.chart_version and is_fixed and version.lstrip("v") != spec.chart_version.lstrip("v"):
            raise InputError(
                f"chart_version of release {spec.name} is {spec.chart_version}, but {spec.chart_ref} is {version}. "
                "For a chart that is given by its path or address, give its exact version or none."
            )

    @cached_property
    def chart(self) -> tuple[str, str]:
        """The chart's own name and version."""
        metadata = parse_values(dict(self.files).get("/Chart.yaml", b""), f"Chart.yaml of {self._spec.chart_ref}")
        return str(metadata.get("name")), str(metadata.get("version"))

    def digests(self) -> tuple[str, str]:
        """Return a digest of the chart and one of the values. A remote chart of an exact version does not change."""
        spec, chart = self._spec, hashlib.sha256()
        if self._local is None and _EXACT_VERSION.fullmatch(spec.chart_version):
            parts = [_LOGIN.sub("", each).encode() for each in (spec.chart_repo_url, spec.chart_ref)]
        else:
            parts = [part for name, content in self.files for part in (name.encode(errors="replace"), content)]
        parts += [spec.post_renderer.encode()] if spec.post_renderer else []
        for part in (*parts, spec.chart_version.encode()):
            chart.update(hashlib.sha256(part).digest())
        return chart.hexdigest()[:32], hashlib.sha256(self._values_file.read_bytes()).hexdigest()[:32]

    def arguments(self) -> list[str]:
        """Return helm's arguments for the release. The values are in a private file, so no other process sees them."""
        spec, flags, version = self._spec, [], self._helm.version
        for option, flag, since in _NEWER_FLAGS:
            if getattr(spec, option) and version < since:
                raise InputError(f"{option} of release {spec.name} needs Helm {since[0]}.{since[1]} or later.")
            flags += [flag] if getattr(spec, option) else []
        return [spec.name, str(self.path), f"--namespace={spec.namespace}", f"--values={self._values_file}", *flags]

    @property
    def uses_lookup(self) -> bool:
        """Whether a template may read the cluster."""
        return any("/templates/" in name and b"lookup " in content for name, content in self.files)

    @property
    def reads_the_cluster(self) -> bool:
        """Whether the cluster's objects, version or APIs may decide whether it renders."""
        words = (b"Capabilities", b"kubeVersion")
        return self.uses_lookup or any(word in content for _name, content in self.files for word in words)

    @cached_property
    def files(self) -> list[tuple[str, bytes]]:
        """The files that helm loads, with those of its subcharts."""
        return read_chart(self.path, self._spec.chart_ref)
