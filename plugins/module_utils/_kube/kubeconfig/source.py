"""What a string that should name a kubeconfig is: a file, a list of files, or content that must not be quoted."""

from __future__ import annotations

import base64
import os
import re
from enum import Enum

_KEYS = re.compile(
    r"(apiVersion|current-context|client-key-data)\\?[\"']?:"
    r"|(clusters|contexts|users)\\?[\"']?:(\s|\\[nr])*[-\[]"
    r"|(token|password|secret|server|proxy-url)\\?[\"']?: "
)
_BASE64 = re.compile(r"[\w+/-]+={0,2}", re.ASCII)
# Base64 of anything else, such as a compressed kubeconfig. No relative path is this long and this plain.
_LONG_BASE64 = re.compile(r"(?=.*[A-Z])(?=.*[0-9])(?!/)[A-Za-z0-9+/]{100,}={0,2}")
_TOKEN = re.compile(r"k8s-aws-v1\.[\w-]{20}|eyJ[\w-]{8,}\.[\w-]{8,}\.")


class Form(Enum):
    """Tells what a string holds. Each value completes the sentence 'The option is ...'."""

    PATH = "a path"
    TEXT = "a kubeconfig's text"
    ONE_LINE = "a kubeconfig's text with its line breaks lost"
    BASE64 = "base64"
    TOKEN = "a token"


def form_of(source: str) -> Form:
    """Return whether the string is a path, or which kind of content it is. Only a path may be shown."""
    source = source.strip().removeprefix("\ufeff").lstrip()
    if os.path.lexists(source):
        return Form.PATH
    if _is_base64(source):
        return Form.BASE64
    if source.startswith(("{", "[")) or re.search(r"[\0\r\n]", source):
        return Form.TEXT
    if _KEYS.search(source):
        return Form.ONE_LINE
    return Form.TOKEN if _TOKEN.search(source) else Form.PATH


def listed_files(path: str) -> list[str]:
    """Return the absolute paths that a value of $KUBECONFIG names, in order, without blanks and repeats.

    A colon separates nothing if it is in the name of a file or folder that exists.
    """
    whole = os.path.expanduser(path)
    up_to_last_colon = re.match(r"(?s).*:[^/]*", whole)
    parts = path.split(":") if up_to_last_colon and not _holds(up_to_last_colon[0], whole) else [path]
    return list(dict.fromkeys(os.path.abspath(os.path.expanduser(part)) for part in parts if part))


def _holds(start: str, whole: str) -> bool:
    # A folder whose name ends in a colon is what a tool leaves that took the list /a:/b for one path.
    return os.path.lexists(whole if start.endswith(":") else start)


def _is_base64(source: str) -> bool:
    packed = "".join(source.replace("\\n", "").split()).strip("\"'")
    if not _BASE64.fullmatch(packed):
        return False
    digits = packed.rstrip("=")
    decoded = base64.urlsafe_b64decode(digits[: len(digits) // 4 * 4]).decode(errors="replace")
    return bool(_KEYS.search(decoded.replace("\0", "")) or _LONG_BASE64.fullmatch(packed))
