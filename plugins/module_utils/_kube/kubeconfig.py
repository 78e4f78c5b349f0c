"""A Kubernetes client from a kubeconfig. The kubernetes library resolves its credentials, exec plugins included."""

from __future__ import annotations

import logging
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._errors import InputError, NodereadyError, require_library
from .._text import sentence, some
from .._wait import Deadline
from .client import KubeClient
from .transport import Endpoint

_SECRET_KEYS = frozenset({"token", "password", "client-key-data", "env", "auth-provider", "proxy-url"})
_SECRET_FLAG = re.compile(r"--?[\w-]*(secret|token|password|key)", re.IGNORECASE)


def connect_kubeconfig(source: object, context: str | None, deadline: Deadline) -> KubeClient:
    """`source` is a path, the file's text, or its content as a mapping."""
    document, folder = _read(source)
    entry = _named(document, "contexts", "context", context or document.get("current-context"))
    cluster = _named(document, "clusters", "cluster", entry.get("cluster"))
    user = _named(document, "users", "user", entry["user"]) if entry.get("user") else {}
    if not str(cluster.get("server", "")).startswith(("https://", "http://")):
        raise InputError(f"The kubeconfig's cluster {entry['cluster']} has no server URL.")
    credentials = _Credentials(cluster, user, folder)
    settings = credentials.settings
    endpoint = Endpoint(
        server=cluster["server"].rstrip("/"),
        authorization=credentials.authorization,
        ca_pem=Path(settings.ssl_ca_cert).read_text(errors="replace") if settings.ssl_ca_cert else None,
        client_certificate=(settings.cert_file, settings.key_file) if settings.cert_file else None,
        verify=not cluster.get("insecure-skip-tls-verify"),
        server_name=cluster.get("tls-server-name"),
        proxy=cluster.get("proxy-url"),
        headers={"Impersonate-User": user["as"]} if user.get("as") else {},
    )
    return KubeClient(endpoint, deadline)


def harmless_values(source: object) -> set[str]:
    """What no_log need not mask in a kubeconfig option: a path, or all of a mapping but its credentials.

    Left masked, words such as 'v1' and the cluster's name would be starred out wherever they occur in a result.
    """
    if isinstance(source, str):
        return set() if _is_text(source) else {source}
    leaves = list(_leaves(source, secret=False))
    return {text for text, _secret in leaves} - {text for text, secret in leaves if secret}


def _leaves(value: object, secret: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, key != "name" and (secret or key in _SECRET_KEYS))
    elif isinstance(value, list):
        for before, item in zip(["", *value], value, strict=False):
            flagged = _SECRET_FLAG.fullmatch(str(before)) or _SECRET_FLAG.fullmatch(str(item).partition("=")[0])
            yield from _leaves(item, secret or bool(flagged))
    else:
        yield str(value), secret


def _is_text(source: str) -> bool:
    return "\n" in source.strip() or source.lstrip().startswith("{")


def _read(source: object) -> tuple[Mapping[str, Any], str]:
    document, folder, name = source, os.getcwd(), "The kubeconfig"
    if isinstance(source, str):
        content: str | bytes = source
        if not _is_text(source):
            path = Path(os.path.expandvars(source.strip())).expanduser().absolute()
            folder, name = str(path.parent), f"The kubeconfig {path}"
            try:
                content = path.read_bytes()
            except OSError as error:
                raise InputError(f"{name} cannot be read: {error.strerror}.") from error
        yaml = require_library("yaml", "PyYAML")
        try:
            document = next((each for each in yaml.safe_load_all(content) if each), None)
        except yaml.YAMLError as error:
            # The parser's own message quotes the line, which may hold a token.
            mark = getattr(error, "problem_mark", None)
            raise InputError(f"{name} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    if not isinstance(document, Mapping):
        raise InputError(f"{name} is empty or is not a kubeconfig.")
    return document, folder


def _named(document: Mapping[str, Any], section: str, key: str, name: object) -> dict[str, Any]:
    listed = document.get(section)
    entries = {
        str(each.get("name")): each.get(key) or {}
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, Mapping)
    }
    if name and isinstance(entries.get(str(name)), Mapping):
        return dict(entries[str(name)])
    problem = f"has no {key} named {name}" if name else f"selects no {key}"
    raise InputError(f"The kubeconfig {problem}; it has {some(entries, 10) or 'none'}.")


class _Credentials:
    def __init__(self, cluster: dict[str, Any], user: dict[str, Any], folder: str) -> None:
        self._document = {
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": cluster}],
            "users": [{"name": "only", "user": user}],
        }
        self._folder = folder
        self._lock = threading.Lock()
        self.settings = self._load()

    def authorization(self, renew: bool) -> str | None:
        with self._lock:
            if renew:
                self.settings = self._load()
            # Which key holds the header depends on the library's version.
            keys = self.settings.api_key
            return str(keys.get("BearerToken") or keys.get("authorization") or "") or None

    def _load(self) -> Any:
        config = require_library("kubernetes.config.kube_config")
        settings = require_library("kubernetes.client").Configuration()
        with _logged_errors() as problems:
            try:
                config.KubeConfigLoader(self._document, config_base_path=self._folder).load_and_set(settings)
            except (config.ConfigException, OSError, TypeError, ValueError) as error:
                problems.append(str(error))
        if problems:
            raise NodereadyError(f"The kubeconfig's credentials cannot be loaded: {sentence(problems[0])}")
        return settings


@contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """The library only logs a failing exec plugin, and would go on without credentials."""
    messages: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())

    handler = Collector(logging.ERROR)
    logging.getLogger().addHandler(handler)
    try:
        yield messages
    finally:
        logging.getLogger().removeHandler(handler)
