"""Finds the secrets in a user's data: by the keys that they stand under, and by their place in an address. Pure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import unquote

# What stands before the @ of an address. After a colon that starts no port, it may hold a slash.
LOGIN = r"://(?:([^\s/:]{0,256}:(?!\d+/)[^\s'\"]{0,1024})@(?!sha\d{3}:)|([^\s/'\"]{1,1024})@)"
# The same without a scheme, as in an image's name or the address of a database.
BARE_PASSWORD = r"(?<![\w.:/-])[\w.-]{1,256}:([^\s/@:]{1,1024})@[\w.-]{1,256}(?::\d+)?[/(]"
SECRET_QUERY = r"(?i:[?&][\w-]{0,64}(?:auth|code|cred|jwt|key|pass|secret|sig|token)[\w-]{0,64}=)([^\s&#'\"]+)"

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORDS = frozenset({"authorization", "creds", "dsn", "pass", "pw", "pwd", "psk", "salt"})
_SECRET_ENDINGS = tuple(
    f"{word}{plural}"
    for word in ("credential", "passphrase", "passwd", "password", "secret", "apikey", "secretkey", "privatekey")
    for plural in ("", "s")
)
_KINDS_OF_KEY = frozenset(
    {"access", "account", "admin", "api", "app", "auth", "client", "encryption", "fernet", "licence", "license"}
    | {"master", "private", "routing", "secret", "service", "session", "shared", "signing", "ssh", "tls"}
)
# These may follow a secret's name, as in passwordHash.
_FORMS = frozenset({"b", "base", "data", "hash", "plain", "str", "string", "text", "value"})
# With one of these, a key names a Secret or switches something, as existingSecret does.
_REFERRING = frozenset({"automount", "create", "enable", "existing", "from", "pull", "ref", "use"})
# Beneath a secret's key, those that end so are not secret.
_DESCRIBING = frozenset(
    {"annotations", "class", "enabled", "file", "host", "key", "keys", "kind", "labels", "method", "mode", "name"}
    | {"names", "namespace", "path", "port", "provider", "ref", "region", "type", "user", "username", "version"}
)
# In the name of an environment variable: the kinds of key that are no secret, and what may follow PASSWORD.
_NOT_SECRET_KEYS = frozenset({"cache", "label", "partition", "primary", "public", "sort", "tag", "topology"})
_SETTINGS = frozenset({"age", "encryption", "length", "policy", "required", "url"})
_IN_TEXT = re.compile("|".join([LOGIN, BARE_PASSWORD, SECRET_QUERY, r"\b(?:Bearer|Basic) ([\w+/=.~-]{8,})"]))
# A setting in a file or a script: KEY=VALUE, KEY: VALUE or --KEY VALUE.
_SETTING = re.compile(
    r"""(?<![\w.:-])(?:(--[\w-]{1,64})[ =]|([\w.-]{1,128})["']?[ \t]*[:=])"""
    r"""(?=[ \t]*(?:"([^"\n]{1,4096})"|'([^'\n]{1,4096})'|([^\s"',;&]{1,4096})))"""
)
_MAY_HOLD_SETTING = re.compile(r"(?i)authoriz|cred|dsn|key|pass|psk|pw|salt|secret|token")
# A switch, a path, or a place for a value that comes from elsewhere.
_NO_VALUE = re.compile(
    r"(?i)(true|false|yes|no|null|none|bearer|basic|[|>][-+]?|[{\[]\s*"
    r"|[\w./~-]*\.(crt|json|key|pem|txt|ya?ml)|\$[({]?\w+[)}]?|\{\{.*)\Z"
)
_WHOLE_ADDRESS = re.compile(r"\s*[a-zA-Z][\w+.-]*://([^\n/:]*:(?!\d+/)[^\n]*)@(?!sha\d{3}:)")


@lru_cache(maxsize=4096)
def is_secret_key(key: str) -> bool:
    """Return whether a key of this name holds a secret, as adminPassword and API_KEY do, and secretName does not."""
    words = [word.lower() for word in _WORDS.findall(key)]
    while words[1:] and words[-1] in _FORMS:
        words.pop()
    if not words or _REFERRING.intersection(words[:-1]):
        return False
    if words[-2:] == ["webhook", "url"] or (key.isupper() and words[1:] and words[-1] == "key"):
        return not _NOT_SECRET_KEYS.intersection(words)
    if key.isupper() and "password" in words[1:-1]:
        return words[-1] not in _DESCRIBING | _SETTINGS
    if words[-1] == "key":
        # EKS's ec2SshKey is the name of a key pair.
        return bool(words[1:]) and words != ["ec", "ssh", "key"] and words[-2] in _KINDS_OF_KEY
    return words[-1] in _SECRET_WORDS or words[-1].endswith((*_SECRET_ENDINGS, "token"))


def holds_secret(mapping: Mapping[object, object], key: object, *, beneath_secret: bool) -> bool:
    """Return whether a mapping's value for this key is secret. A variable's `value` goes by its `name`."""
    label = str(mapping.get("name", key) if key == "value" else key)
    if is_secret_key(label):
        return True
    words = _WORDS.findall(label)
    return beneath_secret and not (words and words[-1].lower() in _DESCRIBING)


def is_value(scalar: object) -> bool:
    """Return whether a scalar under a secret's key can be the secret itself, rather than a switch or a reference."""
    return scalar is not None and scalar != "" and not _NO_VALUE.match(str(scalar))


def secrets_in(value: object, *, is_secret: bool = False) -> Iterator[str]:
    """Yield each secret in nested data. With `is_secret`, the data stands under a secret's key."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from secrets_in(item, is_secret=holds_secret(value, key, beneath_secret=is_secret))
    elif isinstance(value, list):
        for before, item in zip([None, *value], value, strict=False):
            follows_flag = isinstance(before, str) and before.startswith("--") and is_secret_key(before)
            yield from secrets_in(item, is_secret=is_secret or (follows_flag and not str(item).startswith("-")))
    else:
        if is_secret and is_value(value):
            yield str(value)
        if isinstance(value, str):
            yield from _secrets_in_text(value)


def _secrets_in_text(text: str) -> Iterator[str]:
    for match in (*_IN_TEXT.finditer(text), _WHOLE_ADDRESS.match(text)):
        if match:
            found = match[match.lastindex or 0]
            yield from {each for part in (found, found.partition(":")[2]) for each in (part, unquote(part)) if each}
    for match in _SETTING.finditer(text) if _MAY_HOLD_SETTING.search(text) else ():
        value = match[3] or match[4] or match[5]
        if is_secret_key(match[1] or match[2]) and is_value(value):
            yield value


def query_of(address: str) -> list[str]:
    """Return the query of an address, and each long value in it."""
    query = address.strip().partition("?")[2]
    values = (pair.partition("=")[2] for pair in query.split("&"))
    return [query, *(each for value in values if len(value) >= 8 for each in (value, unquote(value)))]


def split_login(address: str) -> tuple[str, str]:
    """Return an address without its login, and the login, which may be ''."""
    found = _WHOLE_ADDRESS.match(address) or re.search(LOGIN, address)
    if not found:
        return address, ""
    start, end = found.span(found.lastindex or 0)
    return address[:start] + address[end + 1 :], address[start:end]


def has_credentials(text: str) -> bool:
    """Return whether the text holds an address with a login or a query."""
    return bool(split_login(text)[1] or re.search(r"://\S*\?", text))
