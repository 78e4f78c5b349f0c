"""The one scrub for all that leaves a task: it masks what was marked as secret, and whatever is shaped like one."""

from __future__ import annotations

import base64
import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from .secret_marks import BARE_PASSWORD, LOGIN, SECRET_QUERY, holds_secret, is_value, secrets_in

MASK = "********"
# A message may cut, escape or wrap what it quotes, so any run of this many characters from a secret is masked.
_FRAGMENT = 12
# Each such run holds a whole block of its secret. A set of all runs would take 100 times the secrets' memory.
_BLOCK = _FRAGMENT // 2
# A shorter secret is masked only as a whole word, and one below _SHORTEST only under its key.
_INSIDE_WORDS, _SHORTEST = 6, 4
_SHORTEST_LINE = 10
# In each, the group is the secret.
_SHAPES = re.compile(
    "|".join(
        [
            r"k8s-aws-v1\.([\w=-]+)",
            r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
            r"\b(?:Bearer|Basic) (?=[a-zA-Z]*[^a-zA-Z\s.,])([^\s'\"]{8,})",
            LOGIN,
            BARE_PASSWORD,
            SECRET_QUERY,
            r"(?i:X-Amz-(?:Security-Token|Signature)[=:] ?)([^\s&'\"]+)",
            r"(?i:(?:secret_?access_?key|session_?token|client-?key-?data)\\?['\"]? ?[=:] ?\\?['\"]?)([^\s'\",]{16,})",
            r"(?i:(?:passw(?:or)?d|api[_-]?key|token)=)([^\s&;'\"]+)",
            # The tokens of GitHub, GitLab, Slack and Stripe, and the address of a Slack webhook.
            r"\b(?:gh[opsru]_|github_pat_|glpat-|xox[abprs]-|[rs]k_live_)([\w-]{16,})",
            r"hooks\.slack\.com/services/([\w/]+)",
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----([^-]*)",
        ]
    )
)
_LONG_WORD = re.compile(rf"\S{{{_FRAGMENT},}}")
# Text for people, in which a part of a secret is masked too. In data that would spoil names that resemble one.
_PROSE_KEYS = frozenset({"after", "before", "message", "msg", "prepared", "reason", "remedy", "warnings"})
# Our own fixed words, on which playbooks decide.
_FIXED_KEYS = frozenset({"check", "code", "severity", "status"})

Span = tuple[int, int]


class Marked:
    """Holds the secrets that a process has handled. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._secrets: set[str] = set()
        self._public: set[str] = set()
        self._index: _Index | None = None

    def add(self, secrets: Iterable[str] = (), public: Iterable[str] = ()) -> None:
        """Add secrets, and names that stay readable even if a secret is equal to one."""
        with self._lock:
            before = len(self._secrets), len(self._public)
            self._secrets.update(secrets)
            self._public.update(public)
            if before != (len(self._secrets), len(self._public)):
                self._index = None

    def spans(self, text: str, *, parts: bool) -> Iterator[Span]:
        """Yield where the text holds a secret, or with `parts` a long piece of one, unless inside a public name."""
        with self._lock:
            index = self._index = self._index or _Index(self._secrets - self._public)
            public = tuple(self._public)
        for start, end in index.spans(text, parts=parts):
            if not any(name in text[max(0, end - len(name)) : start + len(name)] for name in public):
                yield start, end


class _Index:
    """Finds the secrets in a text, in time that grows only with the text."""

    def __init__(self, secrets: Iterable[str]) -> None:
        shown = {form for secret in secrets for form in forms(secret)}
        self._long = {form for form in shown if _LONG_WORD.fullmatch(form)}
        self._joined = " ".join(self._long)
        self._blocks = {form[at : at + _BLOCK] for form in self._long for at in range(0, len(form), _BLOCK)}
        patterns = map(_pattern, sorted(shown - self._long, key=len, reverse=True))
        self._others = re.compile("|".join(patterns) or r"(?!)")

    def spans(self, text: str, *, parts: bool) -> Iterator[Span]:
        """Yield as Marked.spans does."""
        yield from (found.span() for found in self._others.finditer(text))
        for word in _LONG_WORD.finditer(text) if self._long else ():
            for start, end in _merged(self._fragments(text, *word.span())):
                if parts or any(secret in text[start:end] for secret in self._long):
                    yield start, end

    def _fragments(self, text: str, start: int, end: int) -> Iterator[Span]:
        hits = (at for at in range(start, end - _BLOCK + 1) if text[at : at + _BLOCK] in self._blocks)
        near = {each for at in hits for each in range(max(start, at - _BLOCK), min(at, end - _FRAGMENT) + 1)}
        return ((at, at + _FRAGMENT) for at in near if text[at : at + _FRAGMENT] in self._joined)


def _pattern(form: str) -> str:
    """A plain word, such as the password postgres, is also a part of many names."""
    if form.isalpha() and form.islower():
        return rf"(?<![\w-]){re.escape(form)}(?![\w-])"
    return re.escape(form) if len(form) >= _INSIDE_WORDS else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"


def forms(secret: str) -> set[str]:
    """Return the ways in which a secret shows in a template or a message: whole or by lines, escaped or encoded."""
    whole, data = secret.strip(), secret.encode(errors="replace")
    if len(whole) < _SHORTEST:
        return set()
    lines = {line.strip() for line in whole.splitlines() if len(line.strip()) >= _SHORTEST_LINE}
    plain = lines if "\n" in whole else {whole, json.dumps(whole)[1:-1], quote(data.strip(), safe="")}
    return {*plain, base64.b64encode(data).decode()}


def _merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined


MARKED = Marked()


def remember(*secrets: object) -> None:
    """Mask these values from now on. Whoever loads a credential calls this before anything can fail with it."""
    MARKED.add(secrets=(str(each) for each in secrets if each))


def remember_within(data: object) -> None:
    """Mask from now on what is secret in a user's nested data, by its keys and its addresses."""
    MARKED.add(secrets=secrets_in(data))


def disclose(*names: object) -> None:
    """Keep these names readable. A password that is also the release's name would otherwise blank every message."""
    MARKED.add(public=filter(None, (str(each or "").strip() for each in names)))


def scrub(text: str, *, parts: bool = True) -> str:
    """Return the text with every secret in it masked, and with `parts` every long piece of one."""
    shaped = (found.span(found.lastindex or 0) for found in _SHAPES.finditer(text))
    pieces, position = [], 0
    for start, end in _merged([*shaped, *MARKED.spans(text, parts=parts)]):
        pieces += [text[position:start], MASK]
        position = end
    return "".join([*pieces, text[position:]])


def scrubbed(value: Any, key: object = None, *, is_secret: bool = False) -> Any:
    """Return nested data with every secret masked, and whatever stands under a secret's key."""
    if isinstance(value, Mapping):
        return {
            scrubbed(name): scrubbed(item, name, is_secret=holds_secret(value, name, beneath_secret=is_secret))
            for name, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [scrubbed(item, key, is_secret=is_secret) for item in value]
    if is_secret and is_value(value):
        return value if str(value).startswith(MASK) else MASK
    if not isinstance(value, str) or (key in _FIXED_KEYS and value.isidentifier()):
        return value
    return scrub(value, parts=key in _PROSE_KEYS)
