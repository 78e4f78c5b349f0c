"""Adds and removes one cluster's entries in a kubeconfig document. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._core.errors import InputError
from .._core.values import Json
from .._kube.kubeconfig.parser import SECTIONS

# Stored format: a user entry with this prefix, and each context that uses it, is this collection's.
USER_PREFIX = "nodeready.aws/"
# Stored format: the extension in which a context that was taken over keeps the values that it had.
_PREVIOUS = "nodeready.aws/previous"
_REPLACED_BY_CA_DATA = ("certificate-authority", "insecure-skip-tls-verify")


@dataclass(frozen=True)
class Access:
    """Holds what the cluster, context and user entries of one cluster must say."""

    arn: str
    context: str
    server: str
    authority: str
    user: Json = field(repr=False)
    namespace: str | None = None


def entry(document: Json, section: str, name: str) -> Json:
    """Return the body of the named entry in a section, or {} if there is none."""
    named = (item for item in document.get(section) or [] if str(item.get("name")) == name)
    return next((item.get(SECTIONS[section]) or {} for item in named), {})


def leads_to(context: Json, arn: str) -> bool:
    """Return whether the context uses one of the two names that this cluster's entry can have."""
    return context.get("cluster") in (arn, USER_PREFIX + arn)


def is_foreign(context: Json) -> bool:
    """Return whether the context exists and another tool wrote it."""
    return bool(context) and not _is_ours(context)


def with_access(document: Json, access: Access, *, make_current: bool) -> Json:
    """Add or update the cluster's entries. What the user has added to them, such as a proxy-url, stays.

    Another tool's context of the same name and cluster is taken over, and `without_access` gives it back.
    """
    context = entry(document, "contexts", access.context)
    if is_foreign(context) and not leads_to(context, access.arn):
        raise InputError(
            f"The kubeconfig's context {access.context} belongs to the cluster {context.get('cluster')}: "
            "choose another context name, or rename that one."
        )
    cluster_name, cluster = _cluster_entry(document, access)
    user = USER_PREFIX + access.context
    settings = {"cluster": cluster_name, "user": user, **({"namespace": access.namespace} if access.namespace else {})}
    updated = {"apiVersion": "v1", "kind": "Config", **document}
    _put(updated, "clusters", cluster_name, cluster)
    for item in document.get("contexts") or []:
        if _is_ours(_body(item)) and leads_to(_body(item), access.arn):
            _put(updated, "contexts", str(item.get("name")), {**_body(item), "cluster": cluster_name})
    _put(updated, "contexts", access.context, _overwritten(context, settings))
    _put(updated, "users", user, access.user)
    if make_current or str(updated.get("current-context") or "") in ("", access.context):
        updated["current-context"] = access.context
    return updated


def without_access(document: Json, arn: str, context: str | None) -> Json:
    """Drop this collection's contexts for the cluster (or the named one), and the entries that only they used.

    A context that was taken over gets its earlier values back instead.
    """
    contexts, clusters, users, dropped = [], set(), set(), set()
    for item in document.get("contexts") or []:
        name, body = str(item.get("name")), _body(item)
        if not leads_to(body, arn) or context not in (None, name):
            contexts.append(item)
            continue
        # Both can be left over from a context of ours that another tool has written over.
        clusters.add(USER_PREFIX + arn)
        users.add(USER_PREFIX + name)
        if not _is_ours(body):
            contexts.append(item)
            continue
        clusters.add(body["cluster"])
        users.add(body["user"])
        if _previous(body):
            contexts.append({**item, "context": _given_back(body)})
        else:
            dropped.add(name)
    updated = {**document, "contexts": contexts} if users else dict(document)
    for section, names in (("clusters", clusters), ("users", users)):
        unused = names - _references(contexts, SECTIONS[section])
        if document.get(section):
            updated[section] = [item for item in document[section] if str(item.get("name")) not in unused]
    if str(document.get("current-context")) in dropped:
        updated["current-context"] = ""
    return updated


def own_clusters(document: Json) -> list[str]:
    """Return the ARNs of the clusters that this collection's contexts lead to."""
    bodies = filter(_is_ours, map(_body, document.get("contexts") or []))
    names = {str(each.get("cluster")).removeprefix(USER_PREFIX) for each in bodies}
    return sorted(name for name in names if name.startswith("arn:"))


def is_empty(document: Json) -> bool:
    """Return whether the document holds nothing but its apiVersion and kind."""
    return not any(value for key, value in document.items() if key not in ("apiVersion", "kind"))


def outline(document: Json) -> Json:
    """Return what a diff may show: names and servers, and no credential of any user."""

    def by_name(section: str, *members: str) -> Json:
        names = (str(item.get("name")) for item in document.get(section) or [])
        return {
            name: {key: str(value) for key, value in entry(document, section, name).items() if key in members}
            for name in names
        }

    return {
        "current-context": str(document.get("current-context") or ""),
        "clusters": by_name("clusters", "server"),
        "contexts": by_name("contexts", "cluster", "user", "namespace"),
        "users": {name: sorted(map(str, entry(document, "users", name))) for name in by_name("users")},
    }


def _cluster_entry(document: Json, access: Access) -> tuple[str, Json]:
    """Return the name and body of the cluster's entry.

    The name is the ARN, as with the AWS CLI. Another tool's entry of that name is shared if it is right as it is.
    Otherwise it is left alone, and a copy under our prefix is corrected.
    """
    own_name = USER_PREFIX + access.arn
    own, shared = entry(document, "clusters", own_name), entry(document, "clusters", access.arn)
    body = {key: value for key, value in (own or shared).items() if key not in _REPLACED_BY_CA_DATA}
    body.update({"server": access.server, "certificate-authority-data": access.authority})
    contexts = [_body(item) for item in document.get("contexts") or []]
    users = [each for each in contexts if access.arn in (each.get("cluster"), _previous(each).get("cluster"))]
    only_ours = all(_is_ours(each) and not _previous(each) for each in users)
    may_use = not shared or (users and (only_ours or body == shared))
    return (access.arn if may_use and not own else own_name), body


def _overwritten(context: Json, settings: Json) -> Json:
    """Return the context with these settings. If it is another tool's, note the values that they replace."""
    if not is_foreign(context) and not _previous(context):
        return {**context, **settings}
    previous = {**{key: context.get(key) or "" for key in settings}, **_previous(context)}
    note = {"name": _PREVIOUS, "extension": previous}
    return {**context, **settings, "extensions": [*_other_extensions(context), note]}


def _given_back(context: Json) -> Json:
    earlier = {**_previous(context), "extensions": _other_extensions(context)}
    return {key: value for key, value in {**context, **earlier}.items() if value or key not in earlier}


def _previous(context: Json) -> Json:
    """Return the values that the context had before it was taken over, or {}.

    They count only while the context is ours: `kubectl config set-context` may have taken it back.
    """
    notes = (each.get("extension") for each in _extensions(context) if _is_note(each) and _is_ours(context))
    return next((note for note in notes if isinstance(note, dict)), {})


def _other_extensions(context: Json) -> list[Any]:
    return [each for each in _extensions(context) if not _is_note(each)]


def _extensions(context: Json) -> list[Any]:
    listed = context.get("extensions")
    return listed if isinstance(listed, list) else []


def _is_note(extension: object) -> bool:
    return isinstance(extension, dict) and extension.get("name") == _PREVIOUS


def _is_ours(context: Json) -> bool:
    return str(context.get("user")).startswith(USER_PREFIX)


def _body(item: Json) -> Json:
    return item.get("context") or {}


def _references(contexts: list[Json], member: str) -> set[str]:
    """Return the names that the contexts use, or will use again when they are given back."""
    return {str(each.get(member)) for item in contexts for each in (_body(item), _previous(_body(item)))}


def _put(document: Json, section: str, name: str, body: Json) -> None:
    items = list(document.get(section) or [])
    index = next((index for index, item in enumerate(items) if str(item.get("name")) == name), len(items))
    items[index : index + 1] = [{"name": name, SECTIONS[section]: body}]
    document[section] = items
