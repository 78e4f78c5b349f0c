"""A Kubernetes client from a kubeconfig, or from a list of them that is merged as client-go merges it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote, urlsplit

from ..._core.errors import InputError
from ..._core.secrets import remember_within
from ..._core.text import join_names
from ..._core.wait import Deadline
from ..._core.yaml_reader import YamlError
from ..client import KubeClient
from ..transport import Endpoint, basic_login
from .credentials import Credentials, impersonation
from .entry import Entry, read_bounded
from .parser import SECTIONS, parse_kubeconfig
from .rules import cluster_faults, server_url, user_faults, uses_tls
from .schema import load_faults
from .source import Form, form_of, listed_files

_REMEDIES = {
    Form.BASE64: "Decode it with the b64decode filter.",
    Form.ONE_LINE: "Keep the line breaks (in YAML, use | rather than >), or give the file's path.",
    Form.TOKEN: "Give a whole kubeconfig, or its path.",
}


def connect_kubeconfig(source: object, context: str | None, deadline: Deadline) -> KubeClient:
    """Return a client for the context, or for the current one. Raise InputError if the kubeconfig cannot be used.

    `source` is a path, a list of paths as in $KUBECONFIG, the file's text, or its content as a mapping.
    """
    files = _read(source)
    current = next(filter(None, (file.content.get("current-context") for file in files)), None)
    selected = _named(files, "contexts", context or current).content
    cluster = _named(files, "clusters", selected.get("cluster"))
    _refuse(f"The kubeconfig's cluster {selected['cluster']}", cluster_faults(cluster.content))
    tls = uses_tls(cluster.content)
    # Where credentials are sent, a user that is missing explains more than the refusal that would follow.
    user = _named(files, "users", selected.get("user"), required=tls and bool(selected.get("user")))
    _refuse(f"The kubeconfig's user {selected.get('user')}", user_faults(user.content, tls=tls))
    return KubeClient(_endpoint(cluster, user, deadline), deadline, selected.get("namespace") or "")


def _endpoint(cluster: Entry, user: Entry, deadline: Deadline) -> Endpoint:
    url = server_url(cluster.content) or urlsplit("")
    authority = cluster.data("certificate-authority").decode(errors="replace")
    credentials = Credentials(cluster, user if url.scheme == "https" else Entry({}), deadline)
    # Go sends a login in the URL in place of any token.
    login = None if url.username is None else basic_login(unquote(url.username), unquote(url.password or ""))
    return Endpoint(
        server=f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}",
        authorization=lambda renew: login or credentials.authorization(renew),
        ca_pem=authority,
        client_pem=credentials.client_pem,
        verify=not cluster.content.get("insecure-skip-tls-verify"),
        server_name=cluster.content.get("tls-server-name"),
        proxy=cluster.content.get("proxy-url"),
        headers=tuple(impersonation(user.content)),
    )


def _refuse(subject: str, faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        raise InputError(f"{subject} is one that helm refuses: {fault}.")


def _read(source: object) -> list[Entry]:
    """Return the kubeconfigs that `source` names or holds. Raise InputError if it is mangled or empty."""
    if isinstance(source, Mapping):
        remember_within(source)
        _refuse("The kubeconfig", load_faults(source))
        return [Entry(source)]
    if not isinstance(source, str):
        raise InputError(f"kubeconfig must be a path, text or a dictionary, but its type is {type(source).__name__}.")
    form = form_of(source)
    if form in _REMEDIES:
        raise InputError(f"kubeconfig is {form.value}. {_REMEDIES[form]}")
    files = [_parse(source, "The kubeconfig")] if form is Form.TEXT else _read_files(source)
    if not any(file.content for file in files):
        raise InputError(f"The kubeconfig{'' if form is Form.TEXT else f' {source.strip()}'} is empty.")
    return files


def _read_files(source: str) -> list[Entry]:
    """Return the files of a path or list. As in client-go, a file of a list may be missing, but not all of them."""
    paths, files = listed_files(os.path.expandvars(source.strip())), []
    for path in paths:
        try:
            files.append(_parse(read_bounded(path), f"The kubeconfig {path}", path))
        except OSError as error:
            if len(paths) == 1 or not isinstance(error, FileNotFoundError):
                raise InputError(f"The kubeconfig {path} cannot be read: {error.strerror}.") from error
    if paths and not files:
        raise InputError(f"kubeconfig is a list of files, and none of them exists: {join_names(paths)}.")
    return files


def _parse(content: str | bytes, name: str, file: str = "") -> Entry:
    try:
        document = parse_kubeconfig(content)
    except YamlError as error:
        raise InputError(f"{name} {error}.") from None
    _refuse(name, load_faults(document))
    return Entry(document, file)


def _named(files: Sequence[Entry], section: str, name: str | None, *, required: bool = True) -> Entry:
    """Return the entry of that name from the first file that has one. One that is not required may be missing."""
    key = SECTIONS[section]
    entries = {
        each.get("name") or "": Entry(each.get(key) or {}, file.file, each.get("name") or "")
        for file in reversed(files)
        for each in file.content.get(section) or ()
        if each
    }
    if (name and name in entries) or not required:
        return entries.get(name or "", Entry({}))
    problem = f"has no {key} named {name}" if name else f"selects no {key}"
    raise InputError(f"The kubeconfig {problem}; it has {join_names(entries, 10) or 'none'}.")
