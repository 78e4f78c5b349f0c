"""Reads what a crashed container said last, with the Secrets of its pod masked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..._core.errors import ServiceError
from ..._core.parallel import parallel_map
from ..._core.secrets import MASK, remember_within
from ..._core.text import one_line
from ..._core.values import JsonView
from ..._kube import kinds
from ..._kube.client import KubeClient
from ..._kube.containers import ContainerState
from ..checks.progress import FIX_THE_LOG
from ..manifests import Manifest
from ..redaction import Redactor
from ..references import SECRET, references_of

_LINES = 15
_SECONDS = 3.0
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A setting that a program prints as JSON or YAML. A plain word after the colon is more likely the rest of a sentence.
_SETTING = re.compile(
    r"""(?i)((?:passw(?:or)?d|secret|token|api_?key|access_?key)["']?: ?)("[^"]+"|'[^']+'|(?=\S*\d)[^\s"']{6,})"""
)


class LastWords(NamedTuple):
    """Holds the text for the end of a message, and the advice that suits it, which is '' if nothing was read."""

    text: str = ""
    advice: str = ""
    # The container's own lines, masked.
    lines: tuple[str, ...] = ()


WITHHELD = LastWords(" Its log is not shown, as the Secrets to mask in it could not be read.")


def read_redactor(
    kube: KubeClient, pods: Iterable[JsonView], manifests: Sequence[Manifest] = (), more: Iterable[tuple[str, str]] = ()
) -> Redactor | None:
    """Return what masks the Secrets of the pods, the manifests and `more`, or None if one could not be read."""
    names = set(more)
    for pod in pods:
        remember_within(pod["spec"])
        used = references_of(pod["spec"], pod["metadata"]["namespace"])
        names |= {(each.namespace, each.name) for each in used if each.kind == SECRET}
    try:
        live = parallel_map(lambda key: kube.find(kinds.SECRETS.path(*key)), sorted(names))
    except ServiceError:
        return None
    return Redactor([*manifests, *map(Manifest, filter(None, live))])


def read_last_words(
    kube: KubeClient, pod: JsonView, container: ContainerState, redact: Callable[[str], str] | None
) -> LastWords:
    """Return the end of the container's log, or else its termination message. One that never ran has neither."""
    if container.crash is None or container.crash.reason == "StartError":
        return LastWords()
    if redact is None:
        return WITHHELD
    path = f"{kinds.PODS.path(pod['metadata']['namespace'], pod['metadata']['name'])}/log"
    # The kubelet serves the last run until the next has begun, and from then on as the previous one.
    query = {"tailLines": _LINES, "limitBytes": 65536, "container": container.name}
    try:
        log = kube.text(path, {**query, "previous": "true" if container.running else ""}, _SECONDS)
    except ServiceError as error:
        return LastWords(f" Its log could not be read: {error}")
    for lead, text, advice in (
        ("Its log ends:", log, FIX_THE_LOG),
        ("Its termination message:", container.crash.message, "Fix what its message says."),
    ):
        if lines := tuple(_cleaned(line, redact) for line in text.splitlines()[-_LINES:] if line.strip()):
            return LastWords("".join([f" {lead}", *(f"\n    | {one_line(x, 300)}" for x in lines)]), advice, lines)
    return LastWords(" It wrote no log.", "Check its command, its arguments and its variables.")


def _cleaned(line: str, redact: Callable[[str], str]) -> str:
    """Colours go first, as one may lie in the middle of a secret."""
    return _SETTING.sub(rf"\1{MASK}", redact(_COLOUR.sub("", line)))
