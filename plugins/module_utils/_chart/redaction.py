"""Keeps the values of a chart's Secrets out of text that the API server or a webhook sends back. Pure."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from urllib.parse import quote

from .._core.secrets import MASK
from .._core.values import leaves
from .manifests import Manifest, mapping_at

# A shorter value is masked only as a whole word, or '1' would be masked everywhere.
_SHORT = 4
# Any run of this many characters from a value is masked, since messages often cut or reformat what they quote.
_FRAGMENT = 10
_MOST_CHARACTERS = 1000
# The API server's own words, which say nothing of a value that happens to hold them too.
_FRAME = re.compile(
    r" is (forbidden|invalid): |^admission webhook |denied the request: |failed calling webhook |Invalid value: "
)
_POD_SECURITY = re.compile(r'^pods "[^"]*" is forbidden: violates PodSecurity "[^"]*"')
# Where a webhook or a policy speaks, it may quote what it has read from the cluster.
_OTHERS_SPEAK = re.compile(r"webhook|AdmissionPolicy")
# A password within a larger value, such as an address or a file of settings. A program may print it alone.
_INNER = re.compile(
    rb"://[^\s/@:]*:([^\s/]+)@|(?:pass|pwd|secret|token|key)\w{0,20}[\"']? ?[:=] ?[\"']?([^\s\"',;&]{4,})",
    re.IGNORECASE,
)
_PROSE = re.compile(r"[a-z]*( [a-z]*)+")


class Redactor:
    """Call it with a text to mask the values of the manifests' Secrets. It also shortens a long text."""

    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self._secrets = [each.raw for each in manifests if each.kind == "Secret"]

    def __call__(self, text: str, created: Mapping[str, object] | None = None) -> str:
        """Return the text masked. `created` is the object whose creation it answers, if it is such an answer."""
        text = text[: 4 * _MOST_CHARACTERS]
        hidden = [False] * len(text)
        spans = list(self._spans(text)) if text else []
        may_quote = _may_quote(text, created if spans else None)
        for start, end in spans:
            if may_quote(text[start:end]):
                hidden[start:end] = [True] * (end - start)
        for start, end in _fixed_words(text):
            hidden[start:end] = [False] * (end - start)
        runs = groupby(zip(text[:_MOST_CHARACTERS], hidden, strict=False), key=lambda pair: pair[1])
        return "".join(MASK if secret else "".join(pair[0] for pair in run) for secret, run in runs)

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each short value, and of each fragment of a long one, in the text."""
        for value in self._spellings:
            if len(value) < _FRAGMENT and value in text:
                pattern = re.escape(value) if len(value) >= _SHORT else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
                yield from (found.span() for found in re.finditer(pattern, text))
        for start in range(min(_MOST_CHARACTERS, len(text) - _FRAGMENT + 1)):
            if text[start : start + _FRAGMENT] in self._joined:
                yield start, start + _FRAGMENT

    @cached_property
    def _joined(self) -> str:
        return "\0".join(self._spellings)

    @cached_property
    def _spellings(self) -> set[str]:
        values: set[bytes] = set()
        for secret in self._secrets:
            # `{password:hunter2}`, without its space, is a key that has no value.
            keys = [key for name in ("data", "stringData") for key in mapping_at(secret, name) if ":" in key]
            values.update(text.encode(errors="replace") for text in (*keys, *_leaf_texts(secret.get("stringData"))))
            for text in _leaf_texts(secret.get("data")):
                values.add(text.encode(errors="replace"))
                with contextlib.suppress(ValueError):
                    values.add(base64.b64decode(text))
        inner = {found[1] or found[2] for value in values for found in _INNER.finditer(value)}
        values |= inner - {b"true", b"false", b"null"}
        return {spelling.strip() for value in values for spelling in _spell(value)} - {""}


def without_values(text: str, values: object) -> str:
    """Return helm's error with a chart's values masked. A short one is masked only between quotes."""
    strings = [each for each in _leaf_texts(values) if each.strip()]
    listed = [form for each in strings for form in ([each] if len(each) > _SHORT + 1 else [f"'{each}'", f'"{each}"'])]
    return Redactor([Manifest({"kind": "Secret", "stringData": {"values": listed}})])(text)


def _may_quote(text: str, created: Mapping[str, object] | None) -> Callable[[str], bool]:
    """Return a test of whether a part of the answer can be a quoted value, rather than a chance likeness to one."""
    if created is None or created.get("kind") == "Secret":
        return lambda part: True
    sent = "\0".join(spelling for leaf in _leaf_texts(created) for spelling in _spell(leaf.encode(errors="replace")))
    others_speak = bool(_OTHERS_SPEAK.search(text))
    return lambda part: part in sent or (others_speak and not _PROSE.fullmatch(part))


def _fixed_words(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of what the API server always says. Pod Security puts all else between quotes."""
    yield from (found.span() for found in _FRAME.finditer(text))
    if _POD_SECURITY.match(text):
        yield from (found.span(1) for found in re.finditer(r'([^"]*)(?:"(?:[^"\\]|\\.)*"?)?', text))


def _spell(value: bytes) -> Iterator[str]:
    """Yield the forms in which a message may quote the value."""
    text = value.decode(errors="replace")
    escaped = json.dumps(text, ensure_ascii=False)[1:-1]
    yield from (text, escaped, json.dumps(text)[1:-1], base64.b64encode(value).decode())
    yield re.sub(r"[<>&]", lambda found: f"\\u{ord(found[0]):04x}", escaped)  # Go's JSON.
    if len(value) <= _MOST_CHARACTERS:
        yield from (quote(value, safe=""), " ".join(map(str, value)))  # The latter is how Go prints bytes.


def _leaf_texts(value: object) -> Iterator[str]:
    return (each if isinstance(each, str) else json.dumps(each) for each in leaves(value) if each is not None)
